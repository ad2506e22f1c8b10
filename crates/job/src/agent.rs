//! The session of one rank, whose user is the console.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lanedb_engine::{Debugger, Notice, Wakeup};
use lanedb_session::{Error, Event, Frontend, Result, Session, Startup};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::network::{Inbox, Piece, Receiver, Request, Sender, Stack, State, ToConsole, ToRank, Update};

/// Text is sent before the command is over once there is this much.
const MOST_HELD: usize = 4 << 20;

struct Agent {
    link: RefCell<Sender>,
    /// `None` says that the console is lost.
    inbox: Inbox<Option<ToRank>>,
    interrupted: Arc<AtomicBool>,
    is_orphan: Cell<bool>,
    text: RefCell<Vec<Piece>>,
    /// The process that was started.
    pid: Cell<Option<u32>>,
    /// What the console was last told.
    state: RefCell<State>,
    breakpoints: RefCell<String>,
}

/// Debugs the program of `startup` for the console at the other end of a link, and gives the status to exit with. If
/// the console is lost, the program runs on to its end.
pub fn serve(debugger: Debugger, startup: &Startup, (sender, mut receiver): (Sender, Receiver)) -> Result<i32> {
    let agent = Rc::new(Agent {
        link: sender.into(),
        inbox: Inbox::new()?,
        interrupted: Arc::default(),
        is_orphan: false.into(),
        text: RefCell::default(),
        pid: None.into(),
        state: State::NotStarted.into(),
        breakpoints: RefCell::default(),
    });
    let (post, interrupted) = (agent.inbox.poster(), agent.interrupted.clone());
    std::thread::spawn(move || {
        while let Ok(message) = receiver.receive() {
            interrupted.fetch_or(matches!(message, ToRank::Interrupt), Ordering::Relaxed);
            post(Some(message));
        }
        post(None);
    });
    let mut session = Session::new(debugger, agent.clone());
    // Every MPI library starts threads, at times that differ from rank to rank.
    session.options.thread_events = false;
    startup.serve(&mut session, |session| {
        session.options.batch = true;
        agent.text.borrow_mut().retain(|piece| piece.is_error);
        let outcome = agent.converse(session);
        if agent.is_orphan.get() {
            release(session)?;
        }
        outcome
    });
    Ok(match agent.pid.get().map(|pid| waitpid(Pid::from_raw(pid as i32), None)) {
        Some(Ok(WaitStatus::Exited(_, status))) => status,
        Some(Ok(WaitStatus::Signaled(_, signal, _))) => 128 + signal as i32,
        _ => session.child_status.unwrap_or(0),
    })
}

/// Lets every process run on, so that none is left stopped with nobody to continue it.
fn release(session: &mut Session) -> Result {
    while let Some(inferior) = session.debugger.inferiors().into_iter().rfind(|it| it.pid.is_some()) {
        session.debugger.detach_inferior(inferior.id)?;
    }
    Ok(())
}

impl Agent {
    fn converse(&self, session: &mut Session) -> Result {
        loop {
            session.attempt(&|session| match self.wait(session) {
                Ok(Some(notice)) => session.handle_notice(notice),
                Err(Error::Interrupted) if session.debugger.is_running() => Ok(session.debugger.interrupt(true)?),
                Ok(None) | Err(Error::Interrupted) => Ok(()),
                Err(error) => Err(error),
            })?;
        }
    }

    fn answer(&self, session: &mut Session, number: u64, request: Request) -> Result {
        let stacks = RefCell::new(Vec::new());
        let succeeded = session.attempt(&|session| match &request {
            Request::Run(lines) => session.run_text(&lines.join("\n")),
            Request::Restore(lines) => {
                session.run_past_errors(lines)?;
                self.text.borrow_mut().retain(|piece| piece.is_error);
                Ok(())
            }
            Request::Stacks => {
                let all = session.thread_stacks()?.into_iter();
                stacks.borrow_mut().extend(all.map(|stack| Stack {
                    is_wave: stack.is_wave,
                    is_cuda: stack.is_cuda,
                    calls: stack.calls,
                }));
                Ok(())
            }
        })?;
        let script = session.breakpoint_script()?;
        let breakpoints = (self.breakpoints.replace(script.clone()) != script).then_some(script);
        let (text, state, answers) = (self.text.take(), self.state(session), Some((number, succeeded)));
        self.send(Update { text, state, answers, stacks: stacks.take(), breakpoints });
        Ok(())
    }

    fn send_news(&self, state: State) {
        if !self.text.borrow().is_empty() || state != *self.state.borrow() {
            self.send(Update { text: self.text.take(), state, answers: None, stacks: Vec::new(), breakpoints: None });
        }
    }

    fn send(&self, update: Update) {
        self.state.replace(update.state.clone());
        // The thread that reads finds out if the link is gone.
        let _ = self.link.borrow_mut().send(&ToConsole::Update(update));
    }

    fn state(&self, session: &Session) -> State {
        self.pid.set(self.pid.get().or(session.debugger.pid()));
        match (self.pid.get(), session.debugger.pid(), session.child_status) {
            (None, ..) => State::NotStarted,
            _ if session.debugger.is_running() => State::Running,
            (_, Some(_), _) => State::Stopped(session.whereabouts().unwrap_or_else(|_| "??".into())),
            (_, _, Some(status)) => State::Exited(status),
            (Some(pid), ..) if Path::new(&format!("/proc/{pid}")).exists() => State::Detached,
            _ => State::Killed,
        }
    }
}

impl Frontend for Agent {
    fn event(&self, event: Event) {
        let (text, is_error) = match event {
            Event::Text(text) | Event::Report(text) => (text, false),
            Event::Error(text) => (text, true),
            _ => return,
        };
        let mut pieces = self.text.borrow_mut();
        match pieces.last_mut().filter(|last| last.is_error == is_error) {
            Some(last) => last.text += &text,
            None => pieces.push(Piece { text, is_error }),
        }
        if pieces.last().is_some_and(|last| last.text.len() > MOST_HELD) {
            drop(pieces);
            let state = self.state.borrow().clone();
            self.send_news(state);
        }
    }

    fn observe(&self, session: &mut Session, event: &Event) {
        if matches!(event, Event::Idle) {
            self.send_news(self.state(session));
        }
    }

    fn check_interrupt(&self) -> Result {
        let is_interrupted =
            self.interrupted.load(Ordering::Relaxed) && self.interrupted.swap(false, Ordering::Relaxed);
        if is_interrupted { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn wait(&self, session: &mut Session) -> Result<Option<Notice>> {
        if let Some(Wakeup::Notice(notice)) = session.wait(&[self.inbox.fd()])? {
            return Ok(Some(notice));
        }
        match self.inbox.take() {
            Some(Some(ToRank::Ask(number, request))) => self.answer(session, number, request)?,
            Some(Some(ToRank::Interrupt)) => self.check_interrupt()?,
            Some(Some(ToRank::Quit)) => return Err(Error::Exit(0)),
            Some(None) => {
                self.is_orphan.set(true);
                return Err(Error::Exit(0));
            }
            Some(Some(_)) | None => {}
        }
        Ok(None)
    }
}
