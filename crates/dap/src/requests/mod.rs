//! The requests, one family a file. A handler takes its arguments as a type, and gives the response's body.
//!
//! The types are `dapts`'s, but for the arguments that are lanedb's own, and those with an `offset` or an
//! `instructionOffset`: `dapts` makes these unsigned, and editors send negative ones.

mod breakpoints;
mod console;
mod evaluate;
mod events;
mod lifecycle;
mod memory;
mod running;
mod stack;
mod threads;
mod variables;
mod watchpoints;

use std::collections::BTreeMap;
use std::path::PathBuf;

use dapts::{IEvent, Request};
use lanedb_engine::Selection;
use lanedb_session::{Error, Result, Session, Streams};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

pub use console::ConsoleInput;

use self::breakpoints::Requested;
use self::lifecycle::{Editor, Progress};
use self::variables::Node;
use crate::client::{Client, event_of};
use crate::handles::Handles;
use crate::terminal::Terminal;

/// What the editor has asked for and been told.
pub struct Adapter {
    client: Client,
    editor: Editor,
    progress: Progress,
    streams: Option<Streams>,
    /// The program's standard input.
    input: Option<PathBuf>,
    /// The editor's terminal, if the program has that instead.
    terminal: Option<Terminal>,
    /// The program, if it was launched and the editor wants it to outlive the session.
    pub left_running: Option<u32>,
    requested: Vec<Requested>,
    /// Each breakpoint as the editor last heard of it.
    breakpoints: BTreeMap<u32, dapts::Breakpoint>,
    /// The process that the editor last heard of, and whether it heard that it runs.
    pid: Option<u32>,
    running: bool,
    /// Whether the editor has asked for a pause that has yet to be reported.
    pausing: bool,
    /// The editor's frame at the last line of the console.
    console_frame: Option<Selection>,
    frames: Handles<Selection>,
    nodes: Handles<Node>,
    /// Events that go out after the response to the request in hand.
    events: Vec<dapts::Event>,
}

/// The arguments of a request that needs none.
#[derive(Deserialize)]
struct NoArguments {}

impl Adapter {
    pub fn new(client: Client) -> Adapter {
        let (editor, progress, streams, input, requested, breakpoints, frames, nodes, events) = Default::default();
        let (pid, running, pausing, console_frame) = (None, false, false, None);
        Adapter {
            client,
            editor,
            progress,
            streams,
            input,
            terminal: None,
            left_running: None,
            requested,
            breakpoints,
            pid,
            running,
            pausing,
            console_frame,
            frames,
            nodes,
            events,
        }
    }

    pub fn handle(&mut self, session: &mut Session, request: &Request) -> Result<Json> {
        let call = Call { adapter: self, session, request };
        match request.command.as_str() {
            "initialize" => call.to(lifecycle::initialize),
            "launch" => call.to(lifecycle::launch),
            "attach" => call.to(lifecycle::attach),
            "configurationDone" => call.to(lifecycle::configuration_done),
            "terminate" => call.to(lifecycle::terminate),
            "disconnect" => call.to(lifecycle::disconnect),
            "modules" => call.to(lifecycle::modules),
            "setBreakpoints" => call.to(breakpoints::set_lines),
            "setFunctionBreakpoints" => call.to(breakpoints::set_functions),
            "setInstructionBreakpoints" => call.to(breakpoints::set_instructions),
            "setExceptionBreakpoints" => call.to(breakpoints::set_exceptions),
            "dataBreakpointInfo" => call.to(watchpoints::describe),
            "setDataBreakpoints" => call.to(watchpoints::set),
            "continue" => call.to(running::resume),
            "next" => call.to(running::next),
            "stepIn" => call.to(running::step_in),
            "stepOut" => call.to(running::step_out),
            "stepBack" => call.to(running::step_back),
            "reverseContinue" => call.to(running::reverse_continue),
            "pause" => call.to(running::pause),
            "threads" => call.to(threads::list),
            "focus" => call.to(threads::focus),
            "stackTrace" => call.to(stack::trace),
            "exceptionInfo" => call.to(stack::exception),
            "source" => Err(refusal("The source file is not on this machine.")),
            "scopes" => call.to(variables::scopes),
            "variables" => call.to(variables::list),
            "setVariable" => call.to(variables::set),
            "evaluate" => call.to(evaluate::evaluate),
            "setExpression" => call.to(evaluate::assign),
            "completions" => call.to(evaluate::complete),
            "readMemory" => call.to(memory::read),
            "writeMemory" => call.to(memory::write),
            "disassemble" => call.to(memory::disassemble),
            command => Err(refusal(format!("lanedb does not support the request `{command}`."))),
        }
    }

    fn tell<E: IEvent>(&mut self, body: E::Body) {
        self.events.push(event_of::<E>(body));
    }
}

struct Call<'a> {
    adapter: &'a mut Adapter,
    session: &'a mut Session,
    request: &'a Request,
}

impl Call<'_> {
    fn to<A: DeserializeOwned, B: Serialize>(
        self,
        handler: fn(&mut Adapter, &mut Session, A) -> Result<B>,
    ) -> Result<Json> {
        let (Request { command, arguments, .. }, none) = (self.request, json!({}));
        let arguments = A::deserialize(if arguments.is_null() { &none } else { arguments });
        let arguments = arguments.map_err(|error| refusal(format!("Bad arguments for `{command}`: {error}.")))?;
        Ok(json!(handler(self.adapter, self.session, arguments)?))
    }
}

fn refusal(sentence: impl Into<String>) -> Error {
    Error::Message(sentence.into())
}

/// The thread with the protocol's id.
fn thread_number(id: u64) -> Result<u32> {
    id.try_into().map_err(|_| refusal(format!("Unknown thread {id}.")))
}

/// The range of `count` items from `start` on, out of `length`. The protocol's count of 0 means all.
fn page(start: Option<u64>, count: Option<u64>, length: u64) -> std::ops::Range<u64> {
    let start = start.unwrap_or(0);
    let end = count.filter(|&count| count > 0).map_or(length, |count| start.saturating_add(count).min(length));
    start.min(end)..end
}
