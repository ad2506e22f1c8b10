//! The MPI or Slurm job that this process is part of.

use std::fs::File;
use std::sync::mpsc;
use std::time::Duration;

/// MPI's come first: inside a Slurm allocation, all that `mpirun` starts on a node inherit one `SLURM_PROCID`.
const RANK_VARIABLES: [&str; 5] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "SLURM_PROCID"];

/// The longest that a rank with findings waits for the others.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn rank() -> Option<u32> {
    RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.trim().parse().ok())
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
            lock_within(self.0, PATIENCE);
        }
    }
}

/// Waits until no other process has a lock on `file`, and says whether that happened in time.
pub fn lock_within(file: File, patience: Duration) -> bool {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(file.lock().is_ok()));
    receiver.recv_timeout(patience).unwrap_or(false)
}
