//! The front end that talks on standard input and output.

use std::cell::RefCell;
use std::io::{IsTerminal, Write, stderr, stdin};
use std::os::fd::AsFd;

use lanedb_engine::{Notice, Wakeup};
use lanedb_session::{Event, Frontend, Result, Session};

use crate::editor::{Reading, put};
use crate::input::Input;
use crate::job::Terminal;
use crate::signals::Signals;

pub struct Console {
    pub signals: Signals,
    input: RefCell<Input>,
    terminal: RefCell<Terminal>,
    /// Whether to drop everything but errors.
    silent: bool,
}

impl Console {
    pub fn new(silent: bool) -> Result<Console> {
        Ok(Console {
            signals: Signals::install()?,
            input: RefCell::default(),
            terminal: Terminal::new().into(),
            silent,
        })
    }

    /// Reads and runs the user's commands until one ends the session.
    pub fn converse(&self, session: &mut Session) -> Result<bool> {
        loop {
            session.attempt(&|session| {
                let prompt = session.options.prompt.clone();
                let Some(line) = self.read_line(session, &prompt)? else {
                    session.output.write(format_args!("quit\n"));
                    return session.execute_fully("quit");
                };
                self.input.borrow_mut().remember(&line);
                session.execute_typed(&line)
            })?;
        }
    }

    fn finish_reading(&self, session: &mut Session) -> Result<Option<String>> {
        loop {
            match session.debugger.wait(&[self.signals.fd(), stdin().as_fd()])? {
                Wakeup::Notice(notice) => {
                    let (outcome, text) = session.capture(|session| session.handle_notice(notice));
                    self.input.borrow_mut().interject(&text, &session.output);
                    outcome?;
                }
                Wakeup::Ready(0) => self.signals.take()?,
                Wakeup::Ready(_) => {
                    let mut input = self.input.borrow_mut();
                    match input.read() {
                        None => {}
                        Some(Reading::Line(line)) => return Ok(Some(line)),
                        Some(Reading::End) => return Ok(None),
                        Some(Reading::Complete(text)) => input.complete(session.complete(&text)),
                    }
                }
            }
        }
    }
}

impl Frontend for Console {
    fn event(&self, event: Event) {
        match event {
            Event::Text(text) if !self.silent => put(&text),
            Event::Error(text) => drop(stderr().write_all(text.as_bytes())),
            _ => {}
        }
    }

    fn is_interactive(&self) -> bool {
        stdin().is_terminal()
    }

    fn read_line(&self, session: &mut Session, prompt: &str) -> Result<Option<String>> {
        self.input.borrow_mut().begin(if self.silent { "" } else { prompt }, &session.options);
        let line = self.finish_reading(session);
        self.input.borrow_mut().end();
        line
    }

    fn check_interrupt(&self) -> Result {
        self.signals.check()
    }

    fn wait(&self, session: &mut Session) -> Result<Option<Notice>> {
        match session.debugger.wait(&[self.signals.fd()])? {
            Wakeup::Notice(notice) => Ok(Some(notice)),
            Wakeup::Ready(_) => self.signals.take().map(|()| None),
        }
    }

    fn lend_terminal(&self, pid: Option<u32>) {
        match pid {
            Some(pid) => self.terminal.borrow_mut().lend(pid),
            None => self.terminal.borrow_mut().reclaim(),
        }
    }
}
