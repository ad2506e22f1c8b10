//! Starting Python, and calling into it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;

use lanedb_engine::{Debugger, plain_words};
use lanedb_render::Options;
use serde_json::{Value as Json, json};

use crate::handles::Handles;
use crate::link::{Link, Message};
use crate::serve::{Scope, Server};
use crate::state::Told;
use crate::{Error, Host, Result};

/// The choices of `set python print-stack`.
pub const PRINT_STACK: &[&str] = &["message", "full", "none"];

/// After so many of Ctrl-C in one call, the script is taken to be stuck where Python sees no signal.
const MOST_INTERRUPTS: u32 = 3;

/// The most calls inside one another, as when a printer prints a value of its own type.
const DEEPEST: usize = 100;

/// A session's Python, which may not have been started.
pub struct Python {
    /// How much to say of an exception: an index into [`PRINT_STACK`].
    pub print_stack: Cell<usize>,
    link: RefCell<Option<Rc<Link>>>,
    cancel: RefCell<Option<OwnedFd>>,
    pub(crate) handles: RefCell<Handles>,
    pub(crate) told: RefCell<Told>,
    /// The names of the scripts' convenience functions.
    pub(crate) functions: RefCell<BTreeSet<String>>,
    /// The session's print settings, and then those of each printer that is running.
    pub(crate) options: RefCell<Vec<Options>>,
    /// What scripts printed while an expression had the session busy, and whether each piece is an error.
    pub(crate) set_aside: RefCell<Vec<(String, bool)>>,
    /// The hooks that had anything registered when the last script ended.
    wanted: RefCell<Vec<String>>,
    /// How many calls are waiting for their answers.
    depth: Cell<usize>,
    pub(crate) refusal_text: fn(&lanedb_engine::Error) -> String,
}

impl Python {
    /// One that the expressions and printing of `debugger` consult. `refusal_text` words the debugger's errors.
    pub fn new(debugger: &Debugger, refusal_text: fn(&lanedb_engine::Error) -> String) -> Rc<Python> {
        let python = Rc::new(Python {
            print_stack: Cell::new(0),
            link: RefCell::default(),
            cancel: RefCell::default(),
            handles: RefCell::default(),
            told: RefCell::default(),
            functions: RefCell::default(),
            options: RefCell::new(vec![Options::default()]),
            set_aside: RefCell::default(),
            wanted: RefCell::default(),
            depth: Cell::new(0),
            refusal_text,
        });
        debugger.store.extend(python.clone());
        lanedb_render::install_printers(&debugger.store, python.clone());
        python
    }

    /// Whether a script has needed it.
    pub fn is_running(&self) -> bool {
        self.link.borrow().is_some()
    }

    /// Whether a script is waiting for the debugger.
    pub(crate) fn is_in_script(&self) -> bool {
        self.depth.get() > 0
    }

    /// Whether the hook with this name may have work to do.
    pub(crate) fn wants(&self, hook: &str) -> bool {
        self.is_in_script() || self.is_registered(hook)
    }

    pub(crate) fn is_registered(&self, hook: &str) -> bool {
        self.wanted.borrow().iter().any(|wanted| wanted == hook)
    }

    /// Starts the user's Python, unless it is running.
    pub fn start(&self, host: &mut dyn Host) -> Result {
        if self.is_running() {
            return Ok(());
        }
        let program = std::env::var_os("LANEDB_PYTHON").unwrap_or_else(|| "python3".into());
        let link = Link::start(&program, host.child_streams()?).map_err(|error| {
            Error::new(format!(
                "Scripts need Python 3.8 or later, and {program:?} did not start: {}.\n\
                 Install it, or name another in the environment variable LANEDB_PYTHON.",
                plain_words(&error)
            ))
        })?;
        self.link.replace(Some(Rc::new(link)));
        self.cancel.replace(host.debugger().cancel.as_ref().and_then(|fd| fd.try_clone().ok()));
        self.synchronize(host)
    }

    /// Ends Python, and forgets all that it had.
    pub(crate) fn stop(&self) {
        self.link.take();
        self.handles.take();
        self.told.take();
        self.functions.take();
        self.wanted.take();
    }

    /// Prints what scripts wrote from inside expressions.
    pub fn flush(&self, host: &dyn Host) {
        self.set_aside.take().iter().for_each(|(text, is_error)| host.write(text, *is_error));
    }

    /// Calls a function of the package's `_serve` module, and serves its requests until it returns.
    pub(crate) fn call<'a>(&'a self, scope: Scope<'a>, function: &str, arguments: Json) -> Result<Json> {
        let link = self.link.borrow().clone().ok_or_else(|| Error::new("Python is no longer running."))?;
        if self.depth.get() == DEEPEST {
            return Err(Error::new("Scripts and the debugger have called each other too deeply."));
        }
        let request = json!([function, arguments, PRINT_STACK[self.print_stack.get()]]);
        self.depth.update(|depth| depth + 1);
        let answer = self.converse(&link, &mut Server { python: self, scope }, request);
        self.depth.update(|depth| depth - 1);
        answer.unwrap_or_else(|_| {
            let status = link.kill();
            self.stop();
            Err(Error::new(format!("Python has ended ({status}), and what scripts had defined is gone.")))
        })
    }

    /// The outer error is the link's.
    fn converse(&self, link: &Link, server: &mut Server<'_>, request: Json) -> std::io::Result<Result<Json>> {
        link.send(&Message::Call(request, Vec::new()))?;
        let (mut interrupts, mut cancellable) = (0, true);
        loop {
            let message = link.receive(self.cancel.borrow().as_ref().filter(|_| cancellable).map(AsFd::as_fd))?;
            let (outcome, wanted) = match message {
                Some(Message::Return(answer, wanted)) => (Ok(answer), wanted),
                Some(Message::Raise(kind, text, wanted)) => (Err(raised(&kind, text)), wanted),
                Some(Message::Write(text, is_error)) => {
                    server.write(text, is_error);
                    continue;
                }
                Some(Message::Call(request, dropped)) => {
                    self.handles.borrow_mut().release(&dropped);
                    link.send(&server.serve(request).map_or_else(raising, |answer| Message::Return(answer, None)))?;
                    continue;
                }
                None => {
                    interrupts += 1;
                    // The descriptor stays readable until the session has taken the signal.
                    match server.scope.host().map(|host| host.check_interrupt()) {
                        Ok(Err(Error::Exit(status))) => {
                            link.kill();
                            self.stop();
                            return Ok(Err(Error::Exit(status)));
                        }
                        Ok(Err(_)) if interrupts == MOST_INTERRUPTS => return Err(std::io::ErrorKind::TimedOut.into()),
                        Ok(Err(_)) => {}
                        _ => cancellable = false,
                    }
                    link.interrupt();
                    continue;
                }
            };
            if let Some(wanted) = wanted {
                self.wanted.replace(wanted);
            }
            return Ok(outcome);
        }
    }
}

fn raised(kind: &str, text: String) -> Error {
    match kind {
        "interrupt" => Error::Interrupted,
        "exit" => Error::Exit(text.parse().unwrap_or(1)),
        _ => Error::Message(text),
    }
}

fn raising(error: Error) -> Message {
    let (kind, text) = match error {
        Error::Message(text) => ("error", text),
        Error::Memory(text) => ("memory", text),
        Error::Interrupted => ("interrupt", String::new()),
        Error::Exit(status) => ("exit", status.to_string()),
    };
    Message::Raise(kind.to_owned(), text, None)
}
