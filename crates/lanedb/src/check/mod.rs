//! `lanedb check` and `lanedb env --check`.
//!
//! `lanedb check` serves and checks its own child. Any other HIP program in a checked environment starts a lanedb of its
//! own, which finds the flags in a variable. That one reports by itself, and [hands its results up](collect) if there is
//! a `lanedb check` above it.

mod collect;
mod file;
mod flags;
mod numba;
mod ranks;
mod report;
mod reporter;
mod serve;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, Command};
use lanedb_job::Sender;
use nix::sys::signal::Signal;

use self::collect::Collector;
use self::flags::Flags;
use self::reporter::{Destination, Reporter, Verdict};
use crate::hip::{self, Child, Signals};
use crate::job;

pub use flags::{environment_flags, environment_settings};
pub use serve::serve;

/// Its arguments.
pub fn command() -> Command {
    let command = Command::new("check").about("Run a HIP program on the virtual GPU, and report its kernels' bugs");
    command
        .args(flags::arguments())
        .args(hip::device_flags())
        .arg(hip::core_flag())
        .arg(job::flag().conflicts_with("command"))
        .arg(hip::program_argument().required(false).required_unless_present("job"))
}

/// Runs the program or the job, reports, and fails if there is anything to report.
pub fn check(arguments: &ArgMatches) -> Result<ExitCode> {
    match job::launcher(arguments) {
        Some(launcher) => ranks::check(&Flags::from_arguments(arguments)?, &launcher),
        None => check_program(arguments, None),
    }
}

/// With a link to a job's `console`, that reports and fails in its place.
pub fn check_program(arguments: &ArgMatches, console: Option<Sender>) -> Result<ExitCode> {
    let (mut flags, is_for_job) = (Flags::from_arguments(arguments)?, console.is_some());
    flags.json.take_if(|_| is_for_job);
    flags.require_writable_json()?;
    let (signals, job) = (Signals::block()?, job::Membership::join());
    let reporter = Reporter::start(flags, hip::options_for(arguments)?)?;
    let flags = &reporter.flags;
    let report_for = |pid| reporter.report_to(flags.report_file(pid)?.map(Destination::File));
    reporter.report_to(console.map(Destination::Console))?;
    if !flags.json_has_pid() {
        report_for(0)?;
    }
    let receiver = reporter.clone();
    let collector = Collector::start(flags.timeout, move |number, part| receiver.absorb(number, part))?;
    let mut environment = collector.environment();
    environment.extend([flags.setting()]);
    let program = arguments.get_one::<OsString>("command").cloned().unwrap_or_default();
    let numba = numba::Watch::start(&program)?;
    environment.extend(numba.iter().flat_map(numba::Watch::environment));

    let mut child = Child::start(arguments, environment, signals, reporter.gpu.clone(), reporter.service())?;
    report_for(child.pid().unwrap_or_else(std::process::id))?;
    let mut timed_out = false;
    let status = match flags.timeout {
        None => child.wait()?,
        Some(limit) => child.wait_or_kill(limit, || {
            timed_out = true;
            reporter.note_timeout();
        })?,
    };
    let (has_started, interruption) = (child.pid().is_some(), child.interruption());
    let mut descendants = child.stop_serving();
    collector.finish();
    // Not before now, as the lanedb of each must first see where its waves are.
    if timed_out {
        descendants.end(Signal::SIGKILL);
    }
    if let Some(signal) = status.signal().or(interruption.map(|signal| signal as i32)) {
        reporter.note_signal(signal);
    }
    reporter.absorb_numba(numba.map(numba::Watch::finish).unwrap_or_default());
    if !is_for_job || !has_started {
        reporter.require_a_kernel(has_started);
    }
    let verdict = reporter.finish(true);
    if is_for_job {
        return Ok(hip::imitate(status));
    }
    if let Some(job) = job.filter(|_| verdict != Verdict::Clean && status.success()) {
        job.await_others();
    }
    Ok(match (status.code(), verdict) {
        (Some(code @ 1..), _) => ExitCode::from(code as u8),
        (_, Verdict::Clean) | (None, Verdict::CutShort) => hip::imitate(status),
        _ => ExitCode::FAILURE,
    })
}
