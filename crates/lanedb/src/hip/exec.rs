//! `lanedb exec`: runs a program as its child, and otherwise stays out of sight.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, ExitCode, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{Arg, ArgMatches, Command, value_parser};
use lanedb_target::plain_words;
use lanedb_vgpu::{Server, Service, VirtualGpu};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, kill, raise, signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::environment::{self, Environment};
use super::{devices_flag, devices_setting, options};
use crate::check::FaultReporter;

/// Signals that are meant for the program when they are sent to lanedb.
const PASSED_ON: [Signal; 6] =
    [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, Signal::SIGUSR1, Signal::SIGUSR2];

/// Its arguments.
pub fn exec_command() -> Command {
    Command::new("exec").about("Run a HIP program on the virtual GPU").arg(devices_flag()).arg(program_argument())
}

/// A program and its arguments, which end lanedb's own.
pub fn program_argument() -> Arg {
    let words = Arg::new("command").value_names(["PROGRAM", "ARG"]).required(true).num_args(1..).trailing_var_arg(true);
    words.value_parser(value_parser!(OsString)).help("The program and its arguments")
}

/// Runs the program, and ends as it does.
pub fn exec(arguments: &ArgMatches) -> Result<ExitCode> {
    let service = Service {
        progress: super::progress(),
        supervisor: Some(Arc::new(FaultReporter::default())),
        ..Service::default()
    };
    Ok(imitate(Child::start(arguments, Environment::new(), service, VirtualGpu::new)?.wait()?))
}

/// The program of [`program_argument`], which is served until this is dropped.
pub struct Child {
    /// The process, or the status that a shell gives one that can't be started.
    process: Result<process::Child, ExitStatus>,
    signals: SignalFd,
    _server: Server,
}

impl Child {
    /// Starts it with more in its environment, on the GPU that `make` builds.
    pub fn start(
        arguments: &ArgMatches,
        additions: Environment,
        service: Service,
        make: impl FnOnce(lanedb_vgpu::Options) -> VirtualGpu,
    ) -> Result<Child> {
        let mut environment: Environment =
            std::env::vars_os().chain(devices_setting(arguments)).chain(additions).collect();
        let watched: SigSet = PASSED_ON.into_iter().chain([Signal::SIGCHLD]).collect();
        let original_mask = watched.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let signals = SignalFd::with_flags(&watched, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
        // Were it ignored, as whoever started lanedb may have had it, the child would vanish with its status.
        // SAFETY: the default action runs no handler.
        unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
        let server = Server::start(make(options(&environment)?), service)?;
        environment::direct_to(&mut environment, server.name())?;

        let words: Vec<&OsString> = arguments.get_many("command").into_iter().flatten().collect();
        let process = spawn(&words, environment, original_mask).map_err(|error| {
            eprintln!("lanedb: can't run {}: {}", words[0].display(), plain_words(&error));
            ExitStatus::from_raw(if error.kind() == ErrorKind::NotFound { 127 } else { 126 } << 8)
        });
        Ok(Child { process, signals, _server: server })
    }

    /// Its process id, if it could be started.
    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().ok().map(process::Child::id)
    }

    /// Waits for its end, and passes signals on meanwhile.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.attend(PollTimeout::NONE)? {
                return Ok(status);
            }
        }
    }

    /// Waits as [`wait`](Child::wait) does. If that takes longer than `limit`, it calls `last_look` and kills it.
    pub fn wait_or_kill(&mut self, limit: Duration, last_look: impl FnOnce()) -> io::Result<ExitStatus> {
        let start = Instant::now();
        while let Some(left) = limit.checked_sub(start.elapsed()) {
            if let Some(status) = self.attend(left.try_into().unwrap_or(PollTimeout::MAX))? {
                return Ok(status);
            }
        }
        last_look();
        self.process.iter_mut().try_for_each(process::Child::kill)?;
        self.wait()
    }

    /// Gives its status if it has ended, and else waits for one signal.
    fn attend(&mut self, timeout: PollTimeout) -> io::Result<Option<ExitStatus>> {
        let child = match &mut self.process {
            Ok(child) => child,
            Err(status) => return Ok(Some(*status)),
        };
        let status = child.try_wait()?;
        // What the terminal sends reaches the program without help, as they share a process group.
        if status.is_none()
            && poll(&mut [PollFd::new(self.signals.as_fd(), PollFlags::POLLIN)], timeout).is_ok()
            && let Ok(Some(arrived)) = self.signals.read_signal()
            && arrived.ssi_code <= 0
            && let Ok(signal) = Signal::try_from(arrived.ssi_signo as i32)
            && PASSED_ON.contains(&signal)
        {
            kill(Pid::from_raw(child.id() as i32), signal)?;
        }
        Ok(status)
    }
}

fn spawn(words: &[&OsString], environment: Environment, mask: SigSet) -> io::Result<process::Child> {
    // A debugger takes a bare name to be in the current folder, so that is tried after the path.
    let on_path = || std::env::split_paths(&std::env::var_os("PATH")?).find(|folder| folder.join(words[0]).is_file());
    let here = std::path::Path::new(".").join(words[0]);
    let mut command =
        process::Command::new(if here.is_file() && on_path().is_none() { here.as_os_str() } else { words[0] });
    command.arg0(words[0]).args(&words[1..]).envs(environment);
    let prepare = move || {
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        Ok(mask.thread_set_mask()?)
    };
    // SAFETY: `prepare` makes two system calls, and takes no lock and no memory.
    unsafe { command.pre_exec(prepare) }.spawn()
}

/// Ends lanedb by the signal that killed the program, so that its parent sees the same, or gives its exit code.
pub fn imitate(status: ExitStatus) -> ExitCode {
    if let Some(fatal) = status.signal().and_then(|number| Signal::try_from(number).ok()) {
        // If any of this fails, the exit code below says the same. The only core worth having is the program's.
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        let _ = nix::sys::prctl::set_dumpable(false);
        // SAFETY: the default action runs no handler.
        let _ = unsafe { signal(fatal, SigHandler::SigDfl) };
        let _ = SigSet::from(fatal).thread_unblock().and_then(|()| raise(fatal));
    }
    ExitCode::from(status.code().or(status.signal().map(|number| 128 + number)).unwrap_or(1) as u8)
}
