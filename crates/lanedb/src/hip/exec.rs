//! `lanedb exec`: runs a program as its child, and otherwise stays out of sight.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, ExitCode, ExitStatus};

use anyhow::Result;
use clap::{Arg, ArgMatches, Command, value_parser};
use lanedb_vgpu::{Server, Service, VirtualGpu};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, kill, raise, signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::environment::{self, Environment};
use super::{devices_flag, devices_setting, options};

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
    let service = Service { progress: true, ..Service::default() };
    Ok(imitate(run(arguments, service, VirtualGpu::new)?))
}

/// Runs the program of [`program_argument`] to its end, on the GPU that `make` builds. One that can't be started has
/// the status that a shell would give it.
pub fn run(
    arguments: &ArgMatches,
    service: Service,
    make: impl FnOnce(lanedb_vgpu::Options) -> VirtualGpu,
) -> Result<ExitStatus> {
    let mut environment: Environment = std::env::vars_os().chain(devices_setting(arguments)).collect();
    let watched: SigSet = PASSED_ON.into_iter().chain([Signal::SIGCHLD]).collect();
    let original_mask = watched.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let signals = SignalFd::with_flags(&watched, SfdFlags::SFD_CLOEXEC)?;
    // Were it ignored, as whoever started lanedb may have had it, the child would vanish with its status.
    // SAFETY: the default action runs no handler.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
    let server = Server::start(make(options(&environment)?), service)?;
    environment::direct_to(&mut environment, server.name())?;

    let words: Vec<&OsString> = arguments.get_many("command").into_iter().flatten().collect();
    match spawn(&words, environment, original_mask) {
        Ok(child) => Ok(wait(child, &signals)?),
        Err(error) => {
            eprintln!("lanedb: can't run {}: {error}", words[0].display());
            Ok(ExitStatus::from_raw(if error.kind() == ErrorKind::NotFound { 127 } else { 126 } << 8))
        }
    }
}

fn spawn(words: &[&OsString], environment: Environment, mask: SigSet) -> io::Result<Child> {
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

fn wait(mut child: Child, signals: &SignalFd) -> io::Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let Ok(Some(arrived)) = signals.read_signal() else { continue };
        // What the terminal sends reaches the program without help, as they share a process group.
        if arrived.ssi_code <= 0
            && let Ok(signal) = Signal::try_from(arrived.ssi_signo as i32)
            && PASSED_ON.contains(&signal)
        {
            kill(Pid::from_raw(child.id() as i32), signal)?;
        }
    }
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
