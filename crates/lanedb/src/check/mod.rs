//! `lanedb check` and `lanedb env --check`.
//!
//! `lanedb check` serves and checks its own child. Any other HIP program in a checked environment starts a lanedb of its
//! own, which finds the flags in a variable. That one reports by itself, and [hands its results up](collect) if there is
//! a `lanedb check` above it.

mod collect;
mod flags;
mod job;
mod report;
mod serve;

use std::process::{ExitCode, ExitStatus};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use clap::{ArgMatches, Command};
use lanedb_attribution::SourceAnnotator;
use lanedb_vgpu::{Checker, Fault, Options, Schedule, Service, Supervisor, VirtualGpu};

use self::collect::Collector;
use self::flags::Flags;
use self::report::Report;
use crate::hip::{self, Child};

pub use flags::{environment_flags, environment_setting};
pub use report::FaultReporter;
pub use serve::serve;

/// Its arguments.
pub fn command() -> Command {
    let command = Command::new("check").about("Run a HIP program on the virtual GPU, and report its kernels' bugs");
    command.args(flags::arguments()).arg(hip::devices_flag()).arg(hip::program_argument())
}

/// Runs the program, reports, and fails if there is anything to report.
pub fn check(arguments: &ArgMatches) -> Result<ExitCode> {
    let flags = Flags::from_arguments(arguments)?;
    flags.prepare_json()?;
    let (job, collector) = (job::Membership::join(), Collector::new(flags.timeout)?);
    let mut environment = collector.environment();
    environment.extend([flags.setting()]);

    let checked = OnceLock::new();
    let service = Service {
        launch_sites: true,
        progress: crate::hip::progress(),
        supervisor: Some(Arc::new(Silent)),
        asks_at_exit: false,
    };
    let make = |options| checked.get_or_init(|| checked_gpu(options, &flags)).0.clone();
    let mut child = Child::start(arguments, environment, service, make)?;
    let mut timed_out = false;
    let status = match flags.timeout {
        None => child.wait()?,
        Some(limit) => child.wait_or_kill(limit, || {
            timed_out = true;
            checked.get().iter().for_each(|(gpu, checker)| checker.note_timeout(gpu));
        })?,
    };
    let pid = child.pid();
    drop(child);

    let results = checked.get().map(|(_, checker)| checker.results()).unwrap_or_default();
    let mut report = Report::new(results, timed_out, &flags);
    collector.finish().into_iter().for_each(|part| report.absorb(part));
    report.require_a_kernel(&flags, pid.is_some());
    report.print(true);
    report.save(&flags, pid.unwrap_or_else(std::process::id))?;
    Ok(conclude(status, report.has_failed(), job))
}

fn conclude(status: ExitStatus, has_failed: bool, job: Option<job::Membership>) -> ExitCode {
    if let Some(job) = job.filter(|_| has_failed && status.success()) {
        job.await_others();
    }
    match status.code() {
        Some(code @ 1..) => ExitCode::from(code as u8),
        _ if has_failed => ExitCode::FAILURE,
        _ => hip::imitate(status),
    }
}

fn checked_gpu(options: Options, flags: &Flags) -> (VirtualGpu, Checker) {
    let gpu = VirtualGpu::new(Options { schedule: Schedule::Deterministic { seed: flags.seed }, ..options });
    let checker = Checker::install(&gpu, flags.options.clone(), Arc::new(SourceAnnotator::default()));
    (gpu, checker)
}

/// The checker has every fault, and the report comes when the program has ended.
struct Silent;

impl Supervisor for Silent {
    fn faulted(&self, _fault: &Fault) -> String {
        String::new()
    }
}
