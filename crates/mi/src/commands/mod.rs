//! The commands, one family a file.

mod breakpoints;
mod disassembly;
mod environment;
mod execution;
mod memory;
mod objects;
mod registers;
mod stack;
mod support;
mod symbols;
mod threads;

use lanedb_engine::{InferiorId, Selection};
use lanedb_session::{Result, Session};

pub use support::{time_since, timings};

use crate::client::Client;
use crate::syntax::{Context, Fields, Options, Request};
use crate::{describe, refusal};

/// What a command changes itself, and so needn't be notified of, and whether its client sees what it prints.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It is the console's, and the client hears of all that it does.
    Console,
    /// It prints.
    Text,
    Breakpoints,
    Memory,
    /// It stops the program, which the client is to hear after the result.
    Interrupts,
    Other,
}

impl Effect {
    pub fn prints(self) -> bool {
        matches!(self, Effect::Console | Effect::Text)
    }
}

/// A command's name with no dash, its effect, and what gives the fields of its result.
type Command = (&'static str, Effect, fn(&mut Call<'_>) -> Result<Fields>);

const FAMILIES: &[&[Command]] = &[
    breakpoints::FAMILY,
    disassembly::FAMILY,
    environment::FAMILY,
    execution::FAMILY,
    memory::FAMILY,
    objects::FAMILY,
    registers::FAMILY,
    stack::FAMILY,
    support::FAMILY,
    symbols::FAMILY,
    threads::FAMILY,
];

fn find(name: &str) -> Option<&'static Command> {
    FAMILIES.iter().copied().flatten().find(|command| command.0 == name)
}

pub fn effect(request: &Request<'_>) -> Effect {
    request.name.map_or(Effect::Console, |name| find(name).map_or(Effect::Other, |command| command.1))
}

/// A command that is being run.
pub struct Call<'a> {
    session: &'a mut Session,
    client: &'a Client,
    name: &'a str,
    context: Context,
    /// What follows the context.
    text: &'a str,
    /// Whether a command that lets the program go is to leave the waiting to its channel.
    in_background: bool,
}

impl Call<'_> {
    fn words(&self) -> Result<Vec<String>> {
        Options::split(self.text)
    }

    fn options(&self, known: &[&'static str]) -> Result<Options> {
        Options::parse(self.name, &self.words()?, known)
    }

    /// The words, if there are exactly so many.
    fn exactly<const COUNT: usize>(&self, usage: &str) -> Result<[String; COUNT]> {
        self.words()?.try_into().map_err(|_| self.refuse(&format!("Usage: {usage}")))
    }

    fn refuse(&self, reason: &str) -> lanedb_session::Error {
        refusal(format!("-{}: {reason}", self.name))
    }

    /// Runs a command of the console.
    fn console(&mut self, line: &str) -> Result<Fields> {
        self.session.execute_untyped(line).map(|()| Fields::new())
    }

    /// Runs the console's `command` with this one's arguments as they are.
    fn forward(&mut self, command: &str) -> Result<Fields> {
        self.console(&format!("{command} {}", self.text))
    }

    /// Selects what the context names.
    fn enter(&mut self) -> Result {
        let Context { all, group, thread, lane, frame, .. } = self.context;
        if usize::from(all) + usize::from(group.is_some()) + usize::from(thread.is_some()) > 1 {
            return Err(refusal("Cannot specify more than one of --all, --thread-group and --thread"));
        }
        let debugger = &mut self.session.debugger;
        if let Some(group) = group {
            let invalid = |_| refusal("Invalid thread group for the --thread-group option");
            debugger.select_inferior(InferiorId(group)).map_err(invalid)?;
        }
        if (thread, lane, frame) == (None, None, None) {
            return Ok(());
        }
        let number = thread.map_or_else(|| debugger.selection().map(|at| at.thread), Ok)?;
        let own = debugger.thread(number).map_err(|_| refusal(format!("Invalid thread id: {number}")))?;
        if own.exited {
            return Err(refusal(format!("Thread id: {number} has terminated")));
        }
        let (at, level) = (Selection { thread: number, lane: lane.unwrap_or(own.lane), level: 0 }, frame.unwrap_or(0));
        debugger.select(at)?;
        let at = Selection { level: level.saturating_add(describe::first_level(self.session)), ..at };
        self.session.debugger.select(at).map_err(|error| match error {
            lanedb_engine::Error::NoFrame(_) => refusal(format!("Invalid frame id: {level}")),
            other => other.into(),
        })
    }
}

fn number<T: std::str::FromStr>(word: &str) -> Result<T> {
    word.parse().map_err(|_| refusal(format!("Invalid number \"{word}\".")))
}

pub fn execute(session: &mut Session, client: &Client, request: &Request<'_>, in_background: bool) -> Result<Fields> {
    let Some(name) = request.name else { return support::run_typed(session, request.rest) };
    let (_, effect, run) = find(name).ok_or_else(|| refusal(format!("Undefined MI command: {name}")))?;
    let (context, text) = Context::parse(request.rest)?;
    let debugger = &session.debugger;
    let (inferior, before, language) =
        (debugger.current_inferior(), debugger.selection().ok(), debugger.store.language());
    // A thread remembers its lane, and `--lane` is for this command alone.
    let other = context.thread.filter(|_| context.lane.is_some()).and_then(|number| debugger.thread(number).ok());
    if let Some(name) = &context.language {
        let chosen = lanedb_session::language_named(name);
        debugger
            .store
            .set_language(Some(chosen.ok_or_else(|| refusal(format!("Invalid --language argument: {name}")))?));
    }
    let mut call = Call { session, client, name, context, text, in_background };
    let entered = call.enter();
    let place = |session: &Session| (session.debugger.current_inferior(), session.debugger.selection().ok());
    let inside = place(call.session);
    let is_borrowed = inside != (inferior, before);
    if is_borrowed {
        client.told.borrow_mut().selection = inside.1;
    }
    let outcome = entered.and_then(|()| run(&mut call));
    let debugger = &mut call.session.debugger;
    if call.context.language.is_some() {
        debugger.store.set_language(language);
    }
    let selects = matches!(name, "thread-select" | "stack-select-frame") && outcome.is_ok();
    let has_moved = place(call.session) != inside && (*effect == Effect::Console || call.session.last_stop().is_some());
    if is_borrowed && !selects && !has_moved {
        let debugger = &mut call.session.debugger;
        // Either thread may have ended or begun to run meanwhile.
        let _ = other.map(|thread| debugger.select(Selection { thread: thread.number, lane: thread.lane, level: 0 }));
        let _ = debugger.select_inferior(inferior);
        let _ = before.map(|at| debugger.select(at).or_else(|_| debugger.select(Selection { level: 0, ..at })));
        client.told.borrow_mut().selection = debugger.selection().ok();
    }
    outcome
}

/// `^done` or `^error`.
pub fn result_record(request: &Request<'_>, outcome: Result<Fields>) -> String {
    match outcome {
        Ok(fields) if request.name == Some("target-select") => fields.record(&format!("{}^connected", request.token)),
        Ok(fields) => fields.record(&format!("{}^done", request.token)),
        Err(error) => {
            let code = request.name.filter(|name| find(name).is_none()).map(|_| "undefined-command");
            Fields::one("msg", error.to_string()).maybe("code", code).record(&format!("{}^error", request.token))
        }
    }
}
