//! Joining a program's driver, before it starts or later, and leaving it. The steps are those of "Attaching and
//! Detaching" in the manual of NVIDIA's debugger API.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use lanedb_target::{HostBackend, Scope};

use crate::Cuda;
use crate::api::{Api, DriverEvent, Failure};
use crate::driver::{self, Driver, Library, Recorder, Remote};
use crate::program::{Attempt, IS_DEBUGGED, IS_RUNNING, PATIENCE, Program, is_readable_by};
use crate::session::Session;

/// Be told when the GPUs stop, and of faults in warps that have exited, but not each time a context is pushed.
const CAPABILITIES: u32 = 1 << 1 | 1 << 2 | 1 << 3;
/// Let the driver go on loading functions as they are used, without which it refuses to be attached to.
const LAZY_LOADING: u32 = 1;
/// Not 0 if the program must run for the driver to finish attaching or detaching.
const MUST_RUN: &str = "cudbgResumeForAttachDetach";

fn reason(failure: Failure) -> String {
    failure.code.to_string()
}

/// Loads a copy of the driver for the program, and tells the program's copy where it is.
fn open(cuda: &Cuda, program: &Program, bell: BorrowedFd<'_>, is_attaching: bool) -> Attempt<Box<dyn Driver>> {
    static LAST_SESSION: AtomicU32 = AtomicU32::new(0);
    program.read(IS_DEBUGGED)?;
    let session = LAST_SESSION.fetch_add(1, Ordering::Relaxed) + 1;
    let bell = bell.try_clone_to_owned().map_err(|error| error.to_string())?;
    let (client, driver): (u32, Box<dyn Driver>) = if is_attaching || Library::is_busy() {
        let mut agent = (cuda.agent)();
        agent.args([program.pid, session].map(|number| number.to_string()));
        let remote = Remote::start(agent, bell)?;
        (remote.pid, Box::new(remote))
    } else {
        (std::process::id(), Box::new(Library::open(session, bell)?))
    };
    program.introduce(client, session, if is_attaching { CAPABILITIES | LAZY_LOADING } else { CAPABILITIES })?;
    let Some(file) = &cuda.record else { return Ok(driver) };
    Ok(Box::new(Recorder::new(driver, file).map_err(|why| format!("{}: {why}", file.display()))?))
}

/// A session with a program whose driver is about to start.
pub fn start(cuda: &Cuda, program: &Program, bell: BorrowedFd<'_>, scope: Scope) -> Attempt<Session> {
    let api = Api::start(open(cuda, program, bell, false)?).map_err(reason)?;
    program.write(IS_DEBUGGED, 1)?;
    Ok(Session::new(api, Some(program.pid), scope))
}

/// A session with a program that is running, and whose GPUs are then stopped.
pub fn attach(cuda: &Cuda, program: &Program, bell: BorrowedFd<'_>) -> Attempt<Session> {
    const AS_ATTACH: u32 = 2;
    let driver = open(cuda, program, bell, true)?;
    program.call(&*cuda.hosts, "cudbgApiInit", AS_ATTACH)?;
    let mut session = Session::new(Api::start(driver).map_err(reason)?, Some(program.pid), Scope::None);
    let mut finish = || {
        session.api.begin_attach().map_err(reason)?;
        if program.read(MUST_RUN)? == 0 {
            return Err("its driver would not be attached to".to_owned());
        }
        let mut silence = Silence::new(bell);
        loop {
            let (events, is_awaited) = session.api.take_events().map_err(reason)?;
            let is_complete = events.contains(&DriverEvent::AttachComplete);
            silence.note(&events);
            events.into_iter().try_for_each(|event| session.handle(event)).map_err(|error| error.to_string())?;
            if is_awaited {
                session.api.acknowledge().map_err(reason)?;
            }
            if is_complete {
                program.write(IS_DEBUGGED, 1)?;
                return session.suspend().map_err(|error| error.to_string());
            }
            silence.wait(program)?;
        }
    };
    match finish() {
        Ok(()) => Ok(session),
        Err(why) => {
            session.leave(program, &*cuda.hosts, bell);
            Err(why)
        }
    }
}

/// Waits for the driver's events, for as long as they keep coming.
struct Silence<'a> {
    bell: BorrowedFd<'a>,
    deadline: Instant,
}

impl<'a> Silence<'a> {
    fn new(bell: BorrowedFd<'a>) -> Silence<'a> {
        Silence { bell, deadline: Instant::now() + PATIENCE }
    }

    fn note(&mut self, events: &[DriverEvent]) {
        if !events.is_empty() {
            *self = Silence::new(self.bell);
        }
    }

    fn wait(&self, program: &Program) -> Attempt {
        program.read(IS_DEBUGGED)?;
        if !is_readable_by(self.bell, self.deadline) {
            return Err("its driver did not answer; the program may be stopped by a signal".into());
        }
        _ = nix::unistd::read(self.bell, &mut [0; 8]);
        Ok(())
    }
}

impl Session {
    /// Lets a program that no debugger traces run on as if it had had none. One that has ended needs nothing.
    pub fn leave(&mut self, program: &Program, hosts: &dyn HostBackend, bell: BorrowedFd<'_>) {
        self.unload(|_| true);
        if program.read(IS_DEBUGGED).is_ok() {
            detach(&self.api, program, hosts, bell);
            self.devices.clear();
        }
    }
}

/// Lets the GPUs run, and has the driver send no more events.
fn detach(api: &Api, program: &Program, hosts: &dyn HostBackend, bell: BorrowedFd<'_>) {
    // It fails if the program waits for none.
    _ = api.acknowledge();
    // The driver takes a warp that is still at its trap for a fault, unless it has been moved on.
    api.resume_all();
    // Most often the program has ended meanwhile. If not, its driver only keeps what it had set up.
    _ = clean_up(api, program, hosts, bell);
    for name in ["cudbgDebuggerInitialized", IS_DEBUGGED] {
        _ = program.write(name, 0);
    }
}

fn clean_up(api: &Api, program: &Program, hosts: &dyn HostBackend, bell: BorrowedFd<'_>) -> Attempt {
    await_start(api, program, bell)?;
    api.begin_detach().map_err(reason)?;
    program.call(hosts, "cudbgApiDetach", 0)?;
    let request @ 1.. = program.read(MUST_RUN)? else { return Ok(()) };
    api.clean_up(request).map_err(reason)?;
    let mut silence = Silence::new(bell);
    loop {
        let (events, is_awaited) = api.take_events().map_err(reason)?;
        if is_awaited {
            api.acknowledge().map_err(reason)?;
        }
        if events.contains(&DriverEvent::DetachComplete) {
            return Ok(());
        }
        silence.note(&events);
        silence.wait(program)?;
    }
}

/// Lets a driver that is in the middle of starting finish, as it can't be called until then. Nothing announces that.
fn await_start(api: &Api, program: &Program, bell: BorrowedFd<'_>) -> Attempt {
    const LOOKS: u32 = 1000;
    for _ in 0..LOOKS {
        if program.read(IS_RUNNING)? != 0 {
            return Ok(());
        }
        is_readable_by(bell, Instant::now() + Duration::from_millis(10));
        _ = nix::unistd::read(bell, &mut [0; 8]);
        if api.take_events().map_err(reason)?.1 {
            api.acknowledge().map_err(reason)?;
        }
    }
    Err("its driver did not start".into())
}

/// The whole life of an agent, which [`Cuda::agent`] has started with these two numbers as its last arguments.
pub fn serve(hosts: &dyn HostBackend, pid: u32, session: u32) -> io::Result<()> {
    // The driver ends the process that has loaded it when that one's parent dies, so lanedb must not be the parent.
    // SAFETY: the process has only this thread.
    if unsafe { nix::unistd::fork() }?.is_parent() {
        return Ok(());
    }
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (bell, program) = (io::stdout().as_fd().try_clone_to_owned()?, Program::find(pid));
    let abandoned = driver::serve(&socket, Library::open(session, bell.try_clone()?));
    if let (Some(library), Some(program)) = (abandoned, program) {
        // The system lets go of a dead tracer's processes only after it has closed its files.
        program.await_release();
        detach(&Api::take_over(Box::new(library)), &program, hosts, bell.as_fd());
    }
    Ok(())
}
