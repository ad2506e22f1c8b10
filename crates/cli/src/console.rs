//! The front end that talks on standard input and output.

use std::cell::RefCell;
use std::io::{IsTerminal, Write, stderr, stdin};
use std::os::fd::AsFd;

use lanedb_engine::{Notice, Wakeup};
use lanedb_session::{Event, Frontend, Result, Session, Signals};

use crate::editor::{Reading, put};
use crate::input::Input;
use crate::job::Terminal;
use crate::screen::{Screen, Use};

pub struct Console {
    pub signals: Signals,
    input: RefCell<Input>,
    terminal: RefCell<Terminal>,
    screen: RefCell<Screen>,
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
            screen: Screen::new()?.into(),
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

    /// `is_command` says that the line is not an answer or part of a block.
    fn finish_reading(&self, session: &mut Session, is_command: bool) -> Result<Option<String>> {
        let resized = self.screen.borrow().resize_fd()?;
        loop {
            if self.screen.borrow_mut().draw(session) {
                self.input.borrow_mut().show_again();
            }
            let wait = |session: &mut Session| session.wait(&[self.signals.fd(), resized.as_fd(), stdin().as_fd()]);
            match self.interjecting(session, wait)? {
                None => self.screen.borrow_mut().is_stale = true,
                Some(Wakeup::Notice(notice)) => self.interjecting(session, |session| session.handle_notice(notice))?,
                Some(Wakeup::Ready(0)) => self.signals.take()?,
                Some(Wakeup::Ready(1)) => {}
                Some(Wakeup::Ready(_)) => match self.read(session, is_command)? {
                    None | Some(Reading::Key(_)) => {}
                    Some(Reading::Line(line)) => return Ok(Some(line)),
                    Some(Reading::End) => return Ok(None),
                    Some(Reading::Complete(text)) => self.input.borrow_mut().complete(session.complete(&text)),
                },
            }
        }
    }

    /// Takes a byte of input. The panes have the first claim on a key.
    fn read(&self, session: &mut Session, is_command: bool) -> Result<Option<Reading>> {
        let reading = self.input.borrow_mut().read();
        let Some(Reading::Key(key)) = reading else { return Ok(reading) };
        let is_at_start = is_command && !self.input.borrow().has_text();
        let usage = self.screen.borrow_mut().take_key(session, key, is_at_start);
        match usage {
            Use::Editor => return Ok(self.input.borrow_mut().press(key)),
            Use::Command(line) => {
                put(&format!("{line}\n"));
                return Ok(Some(Reading::Line(line.to_owned())));
            }
            Use::Layout(line) => {
                session.attempt(&|session| session.execute_untyped(line))?;
                self.screen.borrow_mut().is_stale = true;
            }
            Use::Taken => {}
        }
        Ok(None)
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

    fn observe(&self, session: &mut Session, event: &Event) {
        match event {
            Event::Idle => {}
            Event::Resumed => self.screen.borrow().draw_status(session),
            _ => self.screen.borrow_mut().is_stale = true,
        }
    }

    fn is_interactive(&self) -> bool {
        stdin().is_terminal()
    }

    fn read_line(&self, session: &mut Session, prompt: &str) -> Result<Option<String>> {
        self.screen.borrow_mut().is_stale = true;
        self.screen.borrow_mut().draw(session);
        self.input.borrow_mut().begin(if self.silent { "" } else { prompt }, &session.options);
        let line = self.finish_reading(session, prompt == session.options.prompt);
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
