//! Answers Python's requests. Each file has one family of them, as an enumeration that the request is read into.

mod breakpoints;
mod frames;
mod inferiors;
mod session;
mod symbols;
mod types;
mod values;

use lanedb_engine::{Debugger, Selection};
use lanedb_expr::{Evaluator, Value};
use lanedb_machine::Space;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::{Error, Host, Python, Result};

/// What a script was called from, which decides what it can reach.
pub enum Scope<'a> {
    /// A command or an event: everything.
    Session(&'a mut dyn Host),
    /// An expression that is being evaluated or printed: the program, but no commands.
    Expression(&'a Evaluator<'a>),
}

impl Scope<'_> {
    pub fn host(&mut self) -> Result<&mut dyn Host> {
        match self {
            Scope::Session(host) => Ok(&mut **host),
            Scope::Expression(_) => Err(Error::new(
                "A pretty printer, a convenience function or a completer can't run commands or change the session.",
            )),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Breakpoint(breakpoints::Request),
    Frame(frames::Request),
    Inferior(inferiors::Request),
    Session(session::Request),
    Symbol(symbols::Request),
    Type(types::Request),
    Value(values::Request),
}

pub struct Server<'a> {
    pub python: &'a Python,
    pub scope: Scope<'a>,
}

impl Server<'_> {
    pub fn serve(&mut self, request: Json) -> Result<Json> {
        let answer = match serde_json::from_value(request)? {
            Request::Breakpoint(request) => self.breakpoint_request(request),
            Request::Frame(request) => self.frame_request(request),
            Request::Inferior(request) => self.inferior_request(request),
            Request::Session(request) => self.session_request(request),
            Request::Symbol(request) => self.symbol_request(request),
            Request::Type(request) => self.type_request(request),
            Request::Value(request) => self.value_request(request),
        };
        if let Scope::Session(host) = &self.scope {
            self.python.flush(*host);
        }
        answer
    }

    pub fn write(&self, text: String, is_error: bool) {
        match &self.scope {
            Scope::Session(host) => host.write(&text, is_error),
            Scope::Expression(_) => self.python.set_aside.borrow_mut().push((text, is_error)),
        }
    }

    /// Runs `work` on the session, and then tells Python of what has changed, even if it failed.
    fn changing<T>(&mut self, work: impl FnOnce(&mut dyn Host) -> Result<T>) -> Result<T> {
        let (python, host) = (self.python, self.scope.host()?);
        let outcome = work(host);
        python.synchronize(host).and(outcome)
    }

    fn refusal(&self, error: lanedb_engine::Error) -> Error {
        match error {
            lanedb_engine::Error::Expression(error) => error.into(),
            error => Error::new((self.python.refusal_text)(&error)),
        }
    }

    /// Asks the debugger. Inside an expression there is one to ask only while there is a process.
    fn ask<T>(&mut self, question: impl FnOnce(&Debugger) -> lanedb_engine::Result<T>) -> Result<T> {
        let answer = match &mut self.scope {
            Scope::Session(host) => question(host.debugger()),
            Scope::Expression(evaluator) => {
                let (mut question, mut answer) = (Some(question), Err(lanedb_engine::Error::NoProcess));
                evaluator.context().lend_debugger(&mut |debugger| {
                    if let Some((question, debugger)) = question.take().zip(debugger.downcast_ref()) {
                        answer = question(debugger);
                    }
                });
                answer
            }
        };
        answer.map_err(|error| self.refusal(error))
    }

    /// Runs `work` in the frame `at` if that still exists, and otherwise in the script's own frame.
    fn evaluate<T>(&mut self, at: Option<Selection>, work: impl FnOnce(&Evaluator<'_>) -> Result<T>) -> Result<T> {
        let frame = at.and_then(|at| self.ask(|debugger| debugger.frame(at)).ok());
        match (&mut self.scope, frame) {
            (Scope::Session(host), Some(frame)) => host.debugger().evaluate_mut_in(&frame, work),
            (Scope::Session(host), None) => host.debugger().evaluate_mut(work),
            (Scope::Expression(_), Some(frame)) => self.ask(|debugger| Ok(debugger.evaluate_in(&frame, work)))?,
            (Scope::Expression(evaluator), None) => work(evaluator),
        }
    }

    /// The frame that a script's expressions are evaluated in. A printer or a function has that of the expression.
    fn own_frame(&mut self) -> Option<Selection> {
        self.scope.host().ok()?.debugger().selection().ok()
    }

    /// Gives Python the value that `work` makes in the frame `at`.
    fn produce(&mut self, at: Option<Selection>, work: impl FnOnce(&Evaluator<'_>) -> Result<Value>) -> Result<Json> {
        let (value, is_bound) = self.evaluate(at, |evaluator| {
            let value = work(evaluator)?;
            // One in registers can be read only while its frame lasts, and assigned to only there.
            let value =
                if value.address().is_none() && value.absence().is_none() { evaluator.fetch(&value)? } else { value };
            let is_bound = evaluator.context().lane().is_some() || value.address().is_none();
            Ok((value, is_bound))
        })?;
        Ok(self.python.handles.borrow_mut().lend(value, at.filter(|_| is_bound)))
    }

    /// The values of `operands`, and the frame to work on them in.
    fn operands(&mut self, operands: &[crate::handles::Operand]) -> Result<(Vec<Value>, Option<Selection>)> {
        let (mut values, mut frame) = (Vec::new(), None);
        for operand in operands {
            let (value, at) = self.python.handles.borrow().value(operand)?;
            // Another lane has other memory at the same address.
            let space = value.address().filter(|_| !value.is_fetched()).map_or(Space::Global, |address| address.space);
            if let Some(at) = at.filter(|_| !matches!(space, Space::Global | Space::Generic))
                && self.ask(|debugger| debugger.frame(at)).is_err()
            {
                return Err(Error::new("The value is in the memory of a lane that has moved on."));
            }
            frame = frame.or(at);
            values.push(value);
        }
        Ok((values, frame))
    }
}
