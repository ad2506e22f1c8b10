//! The program that `lanedb exec` or `lanedb check` runs, and the signals that are meant for it.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{Arg, ArgMatches, value_parser};
use lanedb_target::plain_words;
use lanedb_vgpu::{Server, Service, VirtualGpu};
use lanedb_wire::variables;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, kill, raise, signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::descendants::Descendants;
use super::environment::{self, Environment};
use super::{core_setting, device_settings, monitor};

/// Signals that end a run when they are sent to lanedb. The program and all that it has started get them.
const ENDING: [Signal; 4] = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM];

/// Signals that only the program gets.
const PASSED_ON: [Signal; 2] = [Signal::SIGUSR1, Signal::SIGUSR2];

/// A program and its arguments, which end lanedb's own.
pub fn program_argument() -> Arg {
    let words = Arg::new("command").value_names(["PROGRAM", "ARG"]).required(true).num_args(1..).trailing_var_arg(true);
    words.value_parser(value_parser!(OsString)).help("The program and its arguments")
}

/// The signals that lanedb takes for the program.
pub struct Signals {
    arriving: SignalFd,
    original_mask: SigSet,
}

impl Signals {
    /// Call it before any thread starts, so that all have them blocked.
    pub fn block() -> Result<Signals> {
        let watched: SigSet = ENDING.into_iter().chain(PASSED_ON).chain([Signal::SIGCHLD]).collect();
        let original_mask = watched.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let arriving = SignalFd::with_flags(&watched, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
        // Were it ignored, as whoever started lanedb may have had it, the child would vanish with its status.
        // SAFETY: the default action runs no handler.
        unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
        Ok(Signals { arriving, original_mask })
    }
}

/// The program of [`program_argument`], which is served until this is dropped.
pub struct Child {
    /// The process, or the status that a shell gives one that can't be started.
    process: Result<process::Child, ExitStatus>,
    signals: SignalFd,
    descendants: Descendants,
    /// The last signal that came to end the run.
    interruption: Option<Signal>,
    _server: Server,
}

impl Child {
    /// Starts it with more in its environment.
    pub fn start(
        arguments: &ArgMatches,
        additions: Environment,
        signals: Signals,
        gpu: VirtualGpu,
        service: Service,
    ) -> Result<Child> {
        let mut environment: Environment =
            std::env::vars_os().chain(device_settings(arguments)).chain(additions).collect();
        environment.extend(core_setting(arguments)?);
        let monitor = monitor(&gpu, &environment)?;
        let server = Server::start(gpu, service)?;
        environment::direct_to(&mut environment, server.name(), true)?;
        let descendants = Descendants::new(format!("{}={}", variables::SOCKET, server.name()).into_bytes());

        let words: Vec<&OsString> = arguments.get_many("command").into_iter().flatten().collect();
        crate::compile::warn_if_for_nvidia(words[0].as_ref());
        let process = spawn(&words, environment, signals.original_mask).map_err(|error| {
            eprintln!("lanedb: can't run {}: {}", words[0].display(), plain_words(&error));
            ExitStatus::from_raw(if error.kind() == ErrorKind::NotFound { 127 } else { 126 } << 8)
        });
        if let Ok(Err(error)) = process.as_ref().map(|process| monitor.start(process.id())) {
            eprintln!("lanedb: no debugger will reach the program's kernels: {error}");
        }
        Ok(Child { process, signals: signals.arriving, descendants, interruption: None, _server: server })
    }

    /// The last signal that was sent to lanedb to end the run.
    pub fn interruption(&self) -> Option<Signal> {
        self.interruption
    }

    /// Waits until the GPU has done with it, and gives what it may have left running.
    pub fn stop_serving(self) -> Descendants {
        self.descendants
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
        let (status, pid) = (child.try_wait()?, Pid::from_raw(child.id() as i32));
        if status.is_none() {
            // If it is interrupted, the caller comes again.
            let _ = poll(&mut [PollFd::new(self.signals.as_fd(), PollFlags::POLLIN)], timeout);
        }
        while let Some(arrived) = self.signals.read_signal()? {
            let signal = Signal::try_from(arrived.ssi_signo as i32)?;
            // What the terminal sends reaches them without help, as they share a process group.
            let is_from_process = arrived.ssi_code <= 0;
            if ENDING.contains(&signal) && !is_ignored(signal) {
                self.interruption = Some(signal);
                self.descendants.signal(signal, is_from_process);
            } else if signal != Signal::SIGCHLD && is_from_process && status.is_none() {
                kill(pid, signal)?;
            }
        }
        if let Some(signal) = self.interruption.filter(|_| status.is_some()) {
            self.descendants.end(signal);
        }
        Ok(status)
    }
}

/// Whether lanedb was started to ignore a signal, as `nohup` and a shell's `&` have it.
fn is_ignored(signal: Signal) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and with no new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn spawn(words: &[&OsString], environment: Environment, mask: SigSet) -> io::Result<process::Child> {
    // A debugger takes a bare name to be in the current folder, so that is tried after the path.
    let on_path = || std::env::split_paths(&std::env::var_os("PATH")?).find(|folder| folder.join(words[0]).is_file());
    let here = std::path::Path::new(".").join(words[0]);
    let mut command =
        process::Command::new(if here.is_file() && on_path().is_none() { here.as_os_str() } else { words[0] });
    command.arg0(words[0]).args(&words[1..]).envs(environment);
    let lanedb = libc::c_ulong::from(process::id());
    let prepare = move || {
        // Yama would refuse the child of lanedb's that writes a core. Without Yama this fails, and isn't needed.
        // SAFETY: the call takes only numbers.
        unsafe { libc::prctl(libc::PR_SET_PTRACER, lanedb, 0, 0, 0) };
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        Ok(mask.thread_set_mask()?)
    };
    // SAFETY: `prepare` makes three system calls, and takes no lock and no memory.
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
