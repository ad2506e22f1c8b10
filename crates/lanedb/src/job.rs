//! The MPI or Slurm job that this process is part of.

use std::ffi::OsString;
use std::fs::File;
use std::sync::mpsc;
use std::time::Duration;

use clap::{Arg, ArgMatches, value_parser};

/// MPI's come first: inside a Slurm allocation, all that `mpirun` starts on a node inherit one `SLURM_PROCID`.
const RANK_VARIABLES: [&str; 5] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "SLURM_PROCID"];

/// In the same order.
const SIZE_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_NTASKS"];

/// What tells one job from another under PMIx, PMI and Slurm.
const JOB_VARIABLES: [&str; 4] = ["PMIX_NAMESPACE", "PMI_JOBID", "SLURM_JOB_ID", "SLURM_STEP_ID"];

/// The longest that a rank with findings waits for the others.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn rank() -> Option<u32> {
    RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.trim().parse().ok())
}

/// How many ranks there are.
pub fn size() -> Option<u32> {
    SIZE_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.trim().parse().ok())
}

/// `--job`, which takes the rest of the command line.
pub fn flag() -> Arg {
    let flag = Arg::new("job").long("job").value_names(["LAUNCHER", "ARG"]).num_args(1..).allow_hyphen_values(true);
    flag.value_parser(value_parser!(OsString)).help("A command that runs `lanedb rank PROGRAM` for each rank of a job")
}

/// The words after [`flag`], if it was given.
pub fn launcher(arguments: &ArgMatches) -> Option<Vec<OsString>> {
    arguments.get_many("job").map(|words| words.cloned().collect())
}

/// A name that the job's ranks agree on. Where the launcher gives none, those on one node have the same parent.
pub fn name() -> String {
    let values: Vec<String> = JOB_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).collect();
    if values.is_empty() { std::os::unix::process::parent_id().to_string() } else { values.join("-") }
}

/// Shows the job's other ranks on this node that this one has yet to report.
///
/// `mpirun` kills all ranks as soon as one fails, and that would cost them their reports. So each holds a shared lock on
/// the job's session folder, and one that is about to fail first waits until nobody does.
pub struct Membership(File);

impl Membership {
    pub fn join() -> Option<Membership> {
        let folder = File::open(std::env::var_os("PMIX_SERVER_TMPDIR")?).ok()?;
        folder.lock_shared().ok().map(|()| Membership(folder))
    }

    pub fn await_others(self) {
        if self.0.unlock().is_ok() {
            let (sender, receiver) = mpsc::channel();
            std::thread::spawn(move || sender.send(self.0.lock()));
            let _ = receiver.recv_timeout(PATIENCE);
        }
    }
}
