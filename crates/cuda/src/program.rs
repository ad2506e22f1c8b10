//! The program's own copy of the driver, which is told of a debugger through its variables and functions.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use lanedb_target::{
    Argument, Call, Event, Host, HostBackend, Motion, Resume, Scalar, Scope, Shape, StopReason, ThreadId,
};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol, ReadCache};
use rustc_hash::FxHashMap;

use crate::driver::identity;

/// The start of the name of the driver's file.
pub const LIBRARY: &str = "libcuda.so";
/// Whether the driver sends events to a debugger.
pub const IS_DEBUGGED: &str = "cudbgIpcFlag";
/// Whether the driver has been started, so that a debugger must attach to it.
pub const IS_RUNNING: &str = "cudbgAttachHandlerAvailable";

/// How long the driver may take over one step of attaching or detaching.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// An error is the end of a sentence.
pub type Attempt<T = ()> = Result<T, String>;

pub struct Program {
    pub pid: u32,
    path: String,
    /// It fails once the program has ended or called `exec`, so a process that gets the same id is never touched.
    memory: File,
    symbols: FxHashMap<String, u64>,
}

impl Program {
    /// `None` if the process hasn't loaded the driver, or may not be looked at.
    pub fn find(pid: u32) -> Option<Program> {
        let maps = fs::read(format!("/proc/{pid}/maps")).ok()?;
        let (base, path) = String::from_utf8_lossy(&maps).lines().find_map(|line| {
            let path = &line[line.find('/')?..];
            let base = u64::from_str_radix(line.split('-').next()?, 16).ok()?;
            path.rsplit('/').next()?.starts_with(LIBRARY).then(|| (base, path.to_owned()))
        })?;
        let memory = File::options().read(true).write(true).open(format!("/proc/{pid}/mem")).ok()?;
        let symbols = debugger_symbols(&format!("/proc/{pid}/root{path}"), base).unwrap_or_default();
        Some(Program { pid, path, memory, symbols })
    }

    fn address(&self, name: &str) -> Attempt<u64> {
        self.symbols.get(name).copied().ok_or_else(|| format!("{} has no debugger interface", self.path))
    }

    pub fn read(&self, name: &str) -> Attempt<u32> {
        let mut word = [0; 4];
        self.memory.read_exact_at(&mut word, self.address(name)?).map_err(|_| ended())?;
        Ok(u32::from_le_bytes(word))
    }

    pub fn write(&self, name: &str, value: u32) -> Attempt {
        self.memory.write_all_at(&value.to_le_bytes(), self.address(name)?).map_err(|_| ended())
    }

    /// Says which process has the debugger's copy of the driver, and what it wants to be told.
    pub fn introduce(&self, client: u32, session: u32, capabilities: u32) -> Attempt {
        let mut variables = identity(client, session).into_iter().chain([("cudbgDebuggerCapabilities", capabilities)]);
        variables.try_for_each(|(name, value)| self.write(name, value))
    }

    /// Waits for a short while until no debugger traces it. Nothing announces that.
    pub fn await_release(&self) {
        let is_traced = || crate::other_debuggers::tracer_of(format!("/proc/{}", self.pid).as_ref()).is_some();
        for _ in (0..500).take_while(|_| is_traced()) {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Calls one of the driver's functions in a program that no debugger traces, and lets the program go again.
    pub fn call(&self, hosts: &dyn HostBackend, name: &str, argument: u32) -> Attempt {
        let function = self.address(name)?;
        let shape = Shape { size: 4, scalars: vec![Scalar { offset: 0, size: 4, float: false }], ..Shape::default() };
        let call = Call {
            function,
            arguments: &[Argument::Value(shape, argument.to_le_bytes().into())],
            result: Shape::default(),
        };
        let run = || {
            let mut host = hosts.attach(self.pid)?;
            let thread = idle_thread(&*host).ok_or(lanedb_target::Error::NoThread)?;
            host.hold(thread)?;
            let frame = host.push_dummy_frame(thread, &call)?;
            host.resume(thread, Resume { motion: Motion::To(frame.return_address), ..Resume::default() })?;
            // The function may need a lock that another thread holds.
            host.set_scope(Scope::All)?;
            let has_returned = await_return(&mut *host, thread);
            host.set_scope(Scope::None)?;
            host.hold(thread)?;
            host.pop_dummy_frame(thread, true)?;
            host.resume(thread, Resume::default())?;
            host.detach().and(has_returned)
        };
        match run() {
            Ok(true) => Ok(()),
            Ok(false) => Err(format!("its driver's {name} did not return")),
            Err(error) => Err(error.to_string().trim_end_matches('.').to_owned()),
        }
    }
}

fn ended() -> String {
    "the program has ended".into()
}

fn debugger_symbols(path: &str, base: u64) -> Option<FxHashMap<String, u64>> {
    let cache = ReadCache::new(File::open(path).ok()?);
    let file = ElfFile64::<LittleEndian, _>::parse(&cache).ok()?;
    let defined = file.dynamic_symbols().filter(|symbol| symbol.is_definition());
    let named = defined.filter_map(|symbol| Some((symbol.name().ok()?, base.wrapping_add(symbol.address()))));
    Some(
        named.filter(|(name, _)| name.starts_with("cudbg")).map(|(name, address)| (name.to_owned(), address)).collect(),
    )
}

/// The driver has a thread, named `cuda` and a number, that only sleeps. Unlike the program's, it holds no lock that the
/// call may need.
fn idle_thread(host: &dyn Host) -> Option<ThreadId> {
    let is_idle = |&thread: &ThreadId| {
        let name = host.thread_info(thread).ok().and_then(|info| info.name).unwrap_or_default();
        name.strip_prefix("cuda").is_some_and(|rest| rest.len() > 8 && rest.chars().all(|it| it.is_ascii_hexdigit()))
    };
    let threads = host.threads();
    threads.iter().copied().find(is_idle).or(threads.first().copied())
}

/// Keeps the program going until `caller` is back from its call. Tells whether it came, and didn't fault or hang.
fn await_return(host: &mut dyn Host, caller: ThreadId) -> lanedb_target::Result<bool> {
    use nix::libc::{SIGABRT, SIGBUS, SIGILL, SIGSEGV};
    let deadline = Instant::now() + PATIENCE;
    loop {
        while let Some(event) = host.next_event()? {
            match event {
                Event::Stopped { thread, reason: StopReason::Signal(signal) } => {
                    if thread == caller && [SIGSEGV, SIGBUS, SIGILL, SIGABRT].contains(&signal.number) {
                        return Ok(false);
                    }
                    host.resume(thread, Resume { signal: Some(signal.number), ..Resume::default() })?;
                }
                Event::Stopped { thread, .. } if thread == caller => return Ok(true),
                Event::Stopped { thread, .. } => host.resume(thread, Resume::default())?,
                Event::Forked { pid, .. } => host.release_child(pid)?,
                Event::Exited(_) | Event::Exec { .. } => return Ok(false),
                _ => {}
            }
        }
        if !is_readable_by(host.event_fd(), deadline) {
            return Ok(false);
        }
    }
}

/// Sleeps until the descriptor is readable, or a signal comes. False once the time is up.
pub fn is_readable_by(descriptor: std::os::fd::BorrowedFd<'_>, deadline: Instant) -> bool {
    let left = deadline.checked_duration_since(Instant::now()).and_then(|left| PollTimeout::try_from(left).ok());
    left.is_some_and(|left| poll(&mut [PollFd::new(descriptor, PollFlags::POLLIN)], left) != Ok(0))
}
