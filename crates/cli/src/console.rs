//! The front end that talks on standard input and output.

use std::cell::RefCell;
use std::io::{IsTerminal, Write, stderr, stdin};
use std::os::fd::AsFd;

use lanedb_engine::{Notice, Wakeup};
use lanedb_session::{Event, Frontend, Result, Session, Signals};

use crate::editor::{Reading, put};
use crate::input::Input;
use crate::job::Terminal;

pub struct Console {
    pub signals: Signals,
    input: RefCell<Input>,
    terminal: RefCell<Terminal>,
    /// What has been printed while a line is being typed, and has yet to be shown above it.
    interjection: RefCell<Option<String>>,
    /// Whether to drop everything but errors.
    silent: bool,
}

impl Console {
    pub fn new(silent: bool) -> Result<Console> {
        Ok(Console {
            signals: Signals::install()?,
            input: RefCell::default(),
            terminal: Terminal::new().into(),
            interjection: RefCell::default(),
            silent,
        })
    }

    /// Reads and runs the user's commands until one ends the session.
    pub fn converse(&self, session: &mut Session) -> Result {
        loop {
            session.attempt(&|session| {
                session.before_prompt()?;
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

    /// Runs `work`, and shows what it prints above the line that is being typed.
    fn interjecting<T>(&self, session: &mut Session, work: impl FnOnce(&mut Session) -> T) -> T {
        if !self.input.borrow().has_text() {
            return work(session);
        }
        self.interjection.replace(Some(String::new()));
        let outcome = work(session);
        self.input.borrow_mut().interject(&self.interjection.take().unwrap_or_default());
        outcome
    }

    fn finish_reading(&self, session: &mut Session) -> Result<Option<String>> {
        loop {
            match self.interjecting(session, |session| session.wait(&[self.signals.fd(), stdin().as_fd()]))? {
                None => {}
                Some(Wakeup::Notice(notice)) => self.interjecting(session, |session| session.handle_notice(notice))?,
                Some(Wakeup::Ready(0)) => self.signals.take()?,
                Some(Wakeup::Ready(_)) => {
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
        match (event, &mut *self.interjection.borrow_mut()) {
            (Event::Text(text) | Event::Report(text) | Event::Error(text), Some(held)) => held.push_str(&text),
            (Event::Text(text) | Event::Report(text), None) if !self.silent => put(&text),
            (Event::Error(text), None) => drop(stderr().write_all(text.as_bytes())),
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
        match session.wait(&[self.signals.fd()])? {
            Some(Wakeup::Notice(notice)) => Ok(Some(notice)),
            Some(Wakeup::Ready(_)) => self.signals.take().map(|()| None),
            None => Ok(None),
        }
    }

    fn lend_terminal(&self, pid: Option<u32>) {
        match pid {
            Some(pid) => self.terminal.borrow_mut().lend(pid),
            None => self.terminal.borrow_mut().reclaim(),
        }
    }
}
