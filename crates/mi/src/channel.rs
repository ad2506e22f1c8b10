//! One client's descriptors, and the order of records and prompts on them.
//!
//! A command's result is `^running` from the moment that it lets the program go. Unless `mi-async` is on, no more input
//! is then read until the program stops, and a second prompt says when that is.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError};

use lanedb_engine::{Notice, Wakeup, saved_text};
use lanedb_session::{Error, Event, Frontend, Result, Session, Signals, Streams};

use crate::client::Client;
use crate::commands::{self, Effect};
use crate::describe::group;
use crate::stops::Stops;
use crate::syntax::{Fields, Request, address, quoted, stream_records};

/// Where records go. The threads that pass on the program's output write here too.
#[derive(Clone)]
struct Writer(Arc<Mutex<Option<File>>>);

impl Writer {
    fn write(&self, record: &str) {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.take_if(|file| file.write_all(format!("{record}\n").as_bytes()).is_err());
    }

    fn is_closed(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_none()
    }
}

/// A command that has no result yet.
struct Unanswered {
    token: String,
    effect: Effect,
}

pub struct Channel {
    client: Client,
    input: File,
    /// What has been read and not yet served, and how many whole lines that is.
    unread: RefCell<VecDeque<u8>>,
    lines: Cell<usize>,
    has_ended: Cell<bool>,
    writer: Writer,
    /// Only the session's first front end has these.
    signals: Option<Signals>,
    streams: RefCell<Option<Streams>>,
    unanswered: RefCell<Option<Unanswered>>,
    /// How many of its commands are running, one inside another.
    depth: Cell<usize>,
    /// Whether input waits until the program stops.
    blocked: Cell<bool>,
    stops: RefCell<Stops>,
}

impl Channel {
    pub fn new(client: Client, input: File, output: File, signals: Option<Signals>) -> Channel {
        let writer = Writer(Arc::new(Mutex::new(Some(output))));
        let (unread, lines, has_ended, streams, unanswered, depth, blocked, stops) = Default::default();
        Channel { client, input, unread, lines, has_ended, writer, signals, streams, unanswered, depth, blocked, stops }
    }

    pub fn greet(&self, session: &mut Session) {
        self.client.told.borrow_mut().accept_breakpoints(session);
        self.catch_up(session);
    }

    pub fn prompt(&self) {
        self.writer.write("(gdb) ");
    }

    pub fn take_leave(&self, session: &mut Session) {
        self.flush_streams();
        self.catch_up(session);
    }

    /// Ctrl-C stops the program, as it does on a console.
    pub fn take_signal(&self, session: &mut Session) -> Result {
        match self.signals.as_ref().map_or(Ok(()), Signals::take) {
            Err(Error::Interrupted) if session.debugger.is_running() => Ok(session.debugger.interrupt(true)?),
            outcome => outcome,
        }
    }

    pub fn is_serving(&self) -> bool {
        self.unanswered.borrow().is_some()
    }

    fn stream(&self, mark: char, text: &str) {
        stream_records(mark, text).iter().for_each(|record| self.writer.write(record));
    }

    fn flush_streams(&self) {
        self.streams.borrow().iter().for_each(Streams::flush);
    }

    /// Writes the notifications that have been prepared.
    fn flush(&self) {
        self.client.told.borrow_mut().take_records().iter().for_each(|record| self.writer.write(record));
    }

    fn effect(&self) -> Option<Effect> {
        self.unanswered.borrow().as_ref().map(|command| command.effect)
    }

    fn catch_up(&self, session: &Session) {
        let mut told = self.client.told.borrow_mut();
        match self.effect() {
            Some(Effect::Breakpoints) => told.accept_breakpoints(session),
            Some(Effect::Console) | None => {}
            Some(_) => told.selection = session.debugger.selection().ok(),
        }
        told.catch_up(session, self.client.dialect.get());
        told.forget_deleted_breakpoints(session);
        told.update_selection(session);
        drop(told);
        self.flush();
    }

    fn fill(&self) {
        let mut bytes = [0; 4096];
        match (&self.input).read(&mut bytes) {
            Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
            Ok(0) | Err(_) => self.has_ended.set(true),
            Ok(count) => {
                self.lines.update(|lines| lines + bytes[..count].iter().filter(|&&byte| byte == b'\n').count());
                self.unread.borrow_mut().extend(&bytes[..count]);
            }
        }
    }

    fn next_line(&self) -> Option<String> {
        let mut unread = self.unread.borrow_mut();
        let length = match self.lines.get() {
            0 => Some(unread.len()).filter(|&length| length > 0 && self.has_ended.get())?,
            _ => unread.iter().position(|&byte| byte == b'\n')? + 1,
        };
        self.lines.update(|lines| lines.saturating_sub(1));
        Some(saved_text(&unread.drain(..length).collect::<Vec<_>>()).trim_end_matches(['\r', '\n']).to_owned())
    }

    /// Runs a command that is an argument of the one being served, and gives it a result of its own.
    pub fn execute_within(&self, session: &mut Session, line: &str) -> Result {
        let outer = self.unanswered.take();
        let outcome = self.execute(session, line);
        self.unanswered.replace(outer);
        outcome.map(drop)
    }

    /// Says whether the command has had its prompt.
    fn execute(&self, session: &mut Session, line: &str) -> Result<bool> {
        let (request, began) = (Request::parse(line), self.client.timed.get().then(commands::timings));
        let effect = commands::effect(&request);
        if request.name.is_none() {
            self.stream('&', &format!("{}\n", request.rest));
        }
        self.unanswered.replace(Some(Unanswered { token: request.token.to_owned(), effect }));
        self.depth.update(|depth| depth + 1);
        let mut outcome = commands::execute(session, &self.client, &request, true);
        self.depth.update(|depth| depth - 1);
        session.announce_writes();
        // A function that an expression called may have stopped or ended the program.
        while effect != Effect::Interrupts
            && !session.debugger.is_running()
            && let Some(notice) = session.debugger.take_notice()
        {
            session.handle_notice(notice)?;
        }
        self.flush_streams();
        self.catch_up(session);
        let is_unanswered = self.unanswered.take().is_some();
        match &outcome {
            &Err(Error::Exit(status)) => {
                self.writer.write(&format!("{}^exit", request.token));
                return Err(Error::Exit(status));
            }
            Err(error) if effect != Effect::Console && !is_unanswered => self.stream('&', &format!("{error}\n")),
            _ => {}
        }
        if let Some(began) = began.filter(|_| self.client.timed.get()) {
            outcome = outcome.map(|fields| fields.with("time", commands::time_since(began)));
        }
        if is_unanswered {
            self.writer.write(&commands::result_record(&request, outcome));
        }
        Ok(!is_unanswered)
    }

    fn on_resumed(&self, session: &mut Session) {
        self.catch_up(session);
        let command = self.unanswered.take();
        if let Some(Unanswered { token, .. }) = &command {
            self.writer.write(&format!("{token}^running"));
            self.blocked.set(!session.options.mi_async);
        }
        let by_console = command.as_ref().is_none_or(|command| command.effect == Effect::Console);
        self.stops.borrow_mut().resume(session, &mut self.client.told.borrow_mut(), by_console);
        self.flush();
        if command.is_some() {
            self.prompt();
        }
    }

    fn on_idle(&self, session: &mut Session) {
        self.stops.borrow_mut().settle(session, &self.client);
        self.catch_up(session);
        if self.blocked.get() && !self.stops.borrow().is_awaited && self.depth.get() == 0 {
            self.blocked.set(false);
            self.prompt();
        }
    }
}

impl Frontend for Channel {
    fn event(&self, event: Event) {
        self.flush_streams();
        match event {
            // The console's commands that others are made of have their own words for what the result says.
            Event::Text(_) if self.effect().is_some_and(|effect| !effect.prints()) => {}
            Event::Report(text) => self.stops.borrow_mut().hold(text, true),
            Event::Text(text) if self.stops.try_borrow().is_ok_and(|stops| stops.is_holding()) => {
                self.stops.borrow_mut().hold(text, false)
            }
            Event::Text(text) => self.stream('~', &text),
            Event::Error(text) => self.stream('&', &text),
            _ => {}
        }
    }

    fn observe(&self, session: &mut Session, event: &Event) {
        let is_own_doing = |effect| self.effect() == Some(effect);
        match event {
            Event::Resumed => self.on_resumed(session),
            Event::Idle => self.on_idle(session),
            Event::Notice(notice) => {
                if notice.ends_command() {
                    self.flush_streams();
                }
                self.stops.borrow_mut().on_notice(session, &self.client, notice);
            }
            Event::SettingChanged { name, value } if self.effect().is_none_or(|effect| effect == Effect::Console) => {
                let fields = Fields::one("param", *name).with("value", value);
                self.client.told.borrow_mut().tell("=cmd-param-changed", fields);
            }
            &Event::MemoryChanged { address: at, length } if !is_own_doing(Effect::Memory) => {
                let module = session.debugger.module_at(at.offset).map(|module| &module.symbols);
                let is_code = module
                    .is_some_and(|module| module.object.section_at(module.file_address(at.offset)) == Some(".text"));
                let fields = Fields::one("thread-group", group(session.debugger.current_inferior()))
                    .with("addr", address(at.offset))
                    .with("len", format!("{length:#x}"))
                    .maybe("type", is_code.then_some("code"));
                self.client.told.borrow_mut().tell("=memory-changed", fields);
            }
            _ => {}
        }
        self.flush();
    }

    fn input(&self) -> Option<BorrowedFd<'_>> {
        let is_gone = self.signals.is_none() && self.has_ended.get() && self.unread.borrow().is_empty();
        let is_busy = self.is_serving() || (self.blocked.get() && !self.writer.is_closed());
        (!is_gone && !is_busy).then(|| self.input.as_fd())
    }

    fn has_read_ahead(&self) -> bool {
        self.lines.get() > 0 || self.has_ended.get() || (self.writer.is_closed() && self.signals.is_some())
    }

    fn serve(&self, session: &mut Session) -> Result {
        if !self.has_read_ahead() {
            self.fill();
        }
        let is_first = self.signals.is_some();
        match self.next_line() {
            _ if is_first && self.writer.is_closed() => return Err(Error::Exit(0)),
            Some(line) if !self.execute(session, &line)? => self.prompt(),
            None if is_first && self.has_ended.get() => return Err(Error::Exit(0)),
            _ => {}
        }
        Ok(())
    }

    fn read_line(&self, session: &mut Session, prompt: &str) -> Result<Option<String>> {
        self.stream('~', prompt);
        let cancel = session.debugger.cancel.as_ref().map(OwnedFd::try_clone).transpose()?;
        let fds: Vec<_> = [self.input.as_fd()].into_iter().chain(cancel.as_ref().map(AsFd::as_fd)).collect();
        while self.lines.get() == 0 && !self.has_ended.get() {
            match session.debugger.wait(&fds)? {
                Wakeup::Notice(notice) => session.handle_notice(notice)?,
                Wakeup::Ready(0) => self.fill(),
                Wakeup::Ready(_) => session.check_interrupt()?,
            }
        }
        Ok(self.next_line())
    }

    fn check_interrupt(&self) -> Result {
        self.signals.as_ref().map_or(Ok(()), Signals::check)
    }

    fn wait(&self, session: &mut Session) -> Result<Option<Notice>> {
        match session.wait(self.signals.as_ref().map(Signals::fd).as_slice())? {
            Some(Wakeup::Notice(notice)) => Ok(Some(notice)),
            Some(Wakeup::Ready(_)) => self.signals.as_ref().map_or(Ok(()), Signals::take).map(|()| None),
            None => Ok(None),
        }
    }

    /// A program that shared the channel could read commands, and print what passes for records.
    fn child_streams(&self) -> Result<Option<[OwnedFd; 3]>> {
        let writer = self.writer.clone();
        let pass_on = move |_, text: String| writer.write(&format!("@{}", quoted(&text)));
        let mut streams = self.streams.borrow_mut();
        let opened = streams.take().map_or_else(|| Streams::open(pass_on), Ok)?;
        Ok(Some(streams.insert(opened).for_child(File::open("/dev/null")?)?))
    }
}
