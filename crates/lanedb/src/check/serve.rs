//! The lanedb that a program starts for itself, which checks it if its environment says so.

use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use lanedb_target::plain_words;
use lanedb_vgpu::{Checker, Fault, Options, Service, Supervisor, VirtualGpu};
use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::Pid;

use super::collect::Contribution;
use super::flags::Flags;
use super::report::{FaultReporter, Report};

/// Serves the program at the other end of `socket` until it hangs up.
pub fn serve(options: Options, socket: UnixStream) -> Result<()> {
    let Some(flags) = Flags::from_environment()? else {
        let supervisor: Arc<dyn Supervisor> = Arc::new(FaultReporter::default());
        let service = Service { progress: crate::hip::progress(), supervisor: Some(supervisor), ..Service::default() };
        return Ok(lanedb_vgpu::serve(&VirtualGpu::new(options), &service, socket)?);
    };
    let (gpu, checker) = super::checked_gpu(options, &flags);
    let (pid, contribution) = (getsockopt(&socket, PeerCredentials)?.pid(), Contribution::begin());
    let timeout = contribution.as_ref().map_or(flags.timeout, Contribution::time_left);
    let reporter = Arc::new(Reporter { flags, checker, pid, contribution, printed: Mutex::default() });
    if let Some(timeout) = timeout {
        let (gpu, reporter) = (gpu.clone(), reporter.clone());
        std::thread::spawn(move || {
            std::thread::sleep(timeout);
            reporter.checker.note_timeout(&gpu);
            reporter.report(true);
            // It is still the same process, as this one ends when it hangs up.
            kill(Pid::from_raw(pid), Signal::SIGKILL)
        });
    }
    let service = Service {
        launch_sites: true,
        progress: crate::hip::progress(),
        supervisor: Some(reporter.clone()),
        asks_at_exit: true,
    };
    lanedb_vgpu::serve(&gpu, &service, socket)?;
    reporter.report(false);
    Ok(())
}

/// Reports before the program ends wherever it can, as whoever waits for the program doesn't wait for this process.
struct Reporter {
    flags: Flags,
    checker: Checker,
    pid: i32,
    contribution: Option<Contribution>,
    /// How many findings the last report had, and whether time was up.
    printed: Mutex<Option<(usize, bool)>>,
}

impl Reporter {
    /// Reports, unless nothing is new since the last time, and says whether the program must fail.
    fn report(&self, timed_out: bool) -> bool {
        let mut printed = self.printed.lock().unwrap_or_else(PoisonError::into_inner);
        let results = self.checker.results();
        let state = Some((results.findings.len(), timed_out || printed.is_some_and(|(_, timed_out)| timed_out)));
        let report = Report::new(results, timed_out, &self.flags);
        if std::mem::replace(&mut *printed, state) == state {
            return report.has_failed();
        }
        let saved = match &self.contribution {
            Some(contribution) => contribution.write(&report.json()).map_err(Into::into),
            None => report.save(&self.flags, self.pid.cast_unsigned()),
        };
        // A clean program's output stays as it is, for tests that compare it.
        report.print(self.contribution.is_none() && report.has_failed());
        saved.inspect_err(|error| eprintln!("lanedb: {}", plain_words(format_args!("{error:#}")))).is_err()
            || report.has_failed()
    }
}

impl Supervisor for Reporter {
    fn faulted(&self, _fault: &Fault) -> String {
        self.report(false);
        String::new()
    }

    fn fails_at_exit(&self) -> bool {
        // The `lanedb check` above fails in its place, and a script gets to run its other programs.
        self.report(false) && self.contribution.is_none()
    }
}
