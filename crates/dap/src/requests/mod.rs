//! The requests, one family a file. A handler takes its arguments as a type, and gives the response's body.

mod breakpoints;
mod evaluate;
mod lifecycle;
mod memory;
mod running;
mod scopes;
mod stack;
mod threads;
mod variables;
mod watchpoints;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

pub use breakpoints::{Group, Placed};
pub use evaluate::interpolate;
pub use lifecycle::{Editor, Progress};
pub use scopes::Node;
pub use variables::preview;

use crate::error::{Result, refusal};
use crate::session::Session;

/// The arguments of a request that needs none.
#[derive(Deserialize)]
pub struct NoArguments {}

pub fn handle(session: &mut Session, command: &str, arguments: Json) -> Result<Json> {
    let call = Call { session, command, arguments };
    match command {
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
        "scopes" => call.to(scopes::list),
        "variables" => call.to(variables::list),
        "setVariable" => call.to(variables::set),
        "evaluate" => call.to(evaluate::evaluate),
        "setExpression" => call.to(evaluate::assign),
        "completions" => call.to(evaluate::complete),
        "readMemory" => call.to(memory::read),
        "writeMemory" => call.to(memory::write),
        "disassemble" => call.to(memory::disassemble),
        _ => Err(refusal(format!("lanedb does not support the request `{command}`."))),
    }
}

struct Call<'a> {
    session: &'a mut Session,
    command: &'a str,
    arguments: Json,
}

impl Call<'_> {
    fn to<A: DeserializeOwned>(self, handler: fn(&mut Session, A) -> Result<Json>) -> Result<Json> {
        let arguments = if self.arguments.is_null() { json!({}) } else { self.arguments };
        let wrong = |error| refusal(format!("Bad arguments for `{}`: {error}.", self.command));
        handler(self.session, A::deserialize(arguments).map_err(wrong)?)
    }
}

/// The range of `count` items from `start` on, out of `length`. The protocol's count of 0 means all.
fn page(start: u64, count: u64, length: u64) -> std::ops::Range<u64> {
    let end = if count == 0 { length } else { start.saturating_add(count).min(length) };
    start.min(end)..end
}
