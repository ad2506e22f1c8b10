//! What the debugger asks of scripts.

use std::path::Path;

use lanedb_engine::{Cause, ExitStatus, HitDetail, Notice, Stop, signal_name};
use lanedb_expr::{Effect, Evaluator, Extension, Value};
use lanedb_render::{Item, Options, Pretty, PrettyRequest, Printers};
use lanedb_symbols::{ObjectFile, Type};
use serde::Deserialize;
use serde_json::{Value as Json, from_value, json};

use crate::handles::Operand;
use crate::serve::Scope;
use crate::{Host, Python, Result};

/// Python to run.
#[derive(Clone, Copy, Debug)]
pub enum Script<'a> {
    /// Statements.
    Text(&'a str),
    /// A file of them.
    File(&'a Path),
    /// A statement whose value is printed, or with none a prompt for more.
    Interactive(&'a str),
}

/// How to complete the argument of a script's command.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Completion {
    /// To one of these words.
    Words(Vec<String>),
    /// As a file's name.
    File,
    /// As a place in the code.
    Location,
    /// As a command.
    Command,
    /// As an expression.
    Expression,
}

impl Python {
    fn call_from(&self, host: &mut dyn Host, function: &str, arguments: Json) -> Result<Json> {
        self.synchronize(host)?;
        self.call(Scope::Session(host), function, arguments)
    }

    /// Runs a script. It belongs to `object`, if it was loaded for one.
    pub fn run(&self, host: &mut dyn Host, script: Script<'_>, object: Option<&ObjectFile>) -> Result {
        self.start(host)?;
        let object = object.map(|object| self.handles.borrow_mut().objects.number(object));
        let (function, text) = match script {
            Script::Text(text) => ("run_text", text.into()),
            Script::File(path) => ("run_file", path.to_string_lossy()),
            Script::Interactive(text) => ("interact", text.into()),
        };
        self.call_from(host, function, json!([text, object])).map(drop)
    }

    /// Runs the command with this full name, which a script or the package has defined.
    pub fn invoke(&self, host: &mut dyn Host, name: &str, arguments: &str, typed: bool) -> Result {
        self.start(host)?;
        self.call_from(host, "invoke", json!([name, arguments, typed])).map(drop)
    }

    /// How to complete the `word` at the end of that command's `arguments`.
    pub fn complete(&self, evaluator: &Evaluator<'_>, name: &str, arguments: &str, word: &str) -> Result<Completion> {
        Ok(from_value(self.call(Scope::Expression(evaluator), "complete", json!([name, arguments, word]))?)?)
    }

    /// The value of a script's parameter, as the `set` command with this full name would take it.
    pub fn parameter_text(&self, host: &mut dyn Host, name: &str) -> Result<String> {
        Ok(from_value(self.call_from(host, "parameter_text", json!([name]))?)?)
    }

    /// Whether the script of the breakpoint with this number wants the selected lane to stop.
    pub fn should_stop(&self, host: &mut dyn Host, number: u32) -> Result<bool> {
        Ok(self.call_from(host, "should_stop", json!([number.cast_signed()]))? != false)
    }

    /// What a type printer calls `ty`.
    pub fn type_name(&self, evaluator: &Evaluator<'_>, ty: &Type) -> Option<String> {
        let number = self.wants("type_printers").then(|| self.handles.borrow_mut().type_number(ty))?;
        from_value(self.call(Scope::Expression(evaluator), "type_name", json!([number])).ok()?).ok()
    }

    /// Tells scripts that the program has been let go.
    pub fn resumed(&self, host: &mut dyn Host) -> Result {
        if self.wants("cont") { self.call(Scope::Session(host), "resumed", json!([])).map(drop) } else { Ok(()) }
    }

    /// Tells scripts of a stop or an exit.
    pub fn notify(&self, host: &mut dyn Host, notice: &Notice) -> Result {
        match notice {
            _ if !self.is_running() => return Ok(()),
            Notice::Stopped(stop) => {
                let hits = if let Cause::Hits { hits, .. } = &stop.cause { &hits[..] } else { &[] };
                self.synchronize_at(host, hits)?;
                let numbers: Json = hits.iter().map(|hit| hit.breakpoint.number.cast_signed()).collect();
                let thread = host.debugger().is_non_stop().then_some(stop.at.thread);
                self.call(Scope::Session(host), "stopped", json!([details(stop), numbers, thread]))?;
            }
            Notice::Exited { inferior, pid, status, .. } => {
                let code = if let ExitStatus::Code(code) = status { Some(code) } else { None };
                self.call_from(host, "exited", json!([inferior.0, pid, code]))?;
            }
            _ => return Ok(()),
        }
        self.synchronize(host)
    }

    /// Gives scripts their turn before the `prompt` is shown. One may give another in its place.
    pub fn before_prompt(&self, host: &mut dyn Host, prompt: &str) -> Result<Option<String>> {
        if self.is_running() {
            Ok(from_value(self.call_from(host, "before_prompt", json!([prompt]))?)?)
        } else {
            Ok(None)
        }
    }

    /// Tells scripts that the debugger is exiting with this status, and ends Python.
    pub fn finish(&self, host: &mut dyn Host, status: i32) {
        if self.is_running() {
            // The debugger exits whatever they do.
            let _ = self.call_from(host, "finish", json!([status]));
        }
        self.stop();
    }

    fn lend_all(&self, values: &[Value]) -> Json {
        values.iter().map(|value| self.handles.borrow_mut().lend(value.clone(), None)).collect()
    }

    fn value_in(&self, answer: Json) -> Result<Value> {
        Ok(self.handles.borrow().value(&from_value(answer)?)?.0)
    }
}

/// The fields of GDB/MI's record of a stop that say why it was made.
fn details(stop: &Stop) -> Json {
    match &stop.cause {
        Cause::Hits { hits, .. } => match hits[0].detail {
            HitDetail::Changed { .. } => json!({"reason": "watchpoint-trigger"}),
            HitDetail::Touched(_) => json!({"reason": "access-watchpoint-trigger"}),
            HitDetail::OutOfScope => json!({"reason": "watchpoint-scope"}),
            _ => json!({"reason": "breakpoint-hit", "bkptno": hits[0].breakpoint.number.cast_signed()}),
        },
        Cause::Signal(signal) => {
            json!({"reason": "signal-received", "signal-name": signal_name(signal.number).to_string()})
        }
        Cause::Stepped { .. } => json!({"reason": "end-stepping-range"}),
        Cause::Finished(_) => json!({"reason": "function-finished"}),
        Cause::Reached => json!({"reason": "location-reached"}),
        _ => json!({}),
    }
}

impl Extension for Python {
    fn call_function(
        &self,
        evaluator: &Evaluator<'_>,
        name: &str,
        arguments: &[Value],
    ) -> Option<lanedb_expr::Result<Value>> {
        // GDB has this one in Python. It needs none here, but prints, which expressions by themselves can't.
        if let ("_as_string", [value]) = (name, arguments) {
            return Some(Ok(Value::string(lanedb_render::value(evaluator, value, &self.options.borrow()[0].clone()))));
        }
        self.functions.borrow().get(name)?;
        if evaluator.wants_types_only() {
            return Some(Ok(Value::int(0)));
        }
        let answer = self.call(Scope::Expression(evaluator), "call_function", json!([name, self.lend_all(arguments)]));
        Some(answer.and_then(|answer| self.value_in(answer)).map_err(Into::into))
    }

    fn call_method(
        &self,
        evaluator: &Evaluator<'_>,
        object: &Value,
        name: &str,
        arguments: &[Value],
    ) -> Option<lanedb_expr::Result<Value>> {
        if !self.is_registered("xmethods") {
            return None;
        }
        let operands = self.lend_all(&[std::slice::from_ref(object), arguments].concat());
        match self.call(
            Scope::Expression(evaluator),
            "call_method",
            json!([name, operands, evaluator.wants_types_only()]),
        ) {
            Ok(Json::Null) => None,
            answer => Some(answer.and_then(|answer| self.value_in(answer)).map_err(Into::into)),
        }
    }

    fn observe(&self, evaluator: &Evaluator<'_>, effect: Effect) {
        let (event, arguments) = match effect {
            Effect::WroteMemory(address, length) => ("memory_changed", json!([address.offset, length])),
            Effect::WroteRegister(register) => ("register_changed", json!([register.0])),
            Effect::Calling(function) => ("inferior_call", json!([function, false])),
            Effect::Called(function) => ("inferior_call", json!([function, true])),
        };
        if self.wants(event) {
            // A listener's exception has been printed, and changes nothing of the expression.
            let _ = self.call(Scope::Expression(evaluator), event, arguments);
        }
    }
}

/// An [`Item`], as Python sends it.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SentItem {
    Text(String),
    Value(Operand),
    Characters(Operand),
}

/// A [`Pretty`], as Python sends it.
#[derive(Deserialize)]
struct SentPretty {
    summary: Option<SentItem>,
    hint: Option<String>,
    has_children: bool,
    children: Vec<(String, SentItem)>,
    more: bool,
}

impl Python {
    fn received(&self, sent: SentPretty) -> Result<Pretty> {
        let handles = self.handles.borrow();
        let item = |item| -> Result<Item> {
            Ok(match item {
                SentItem::Text(text) => Item::Text(text),
                SentItem::Value(operand) => Item::Value(handles.value(&operand)?.0),
                SentItem::Characters(operand) => Item::Characters(handles.value(&operand)?.0),
            })
        };
        let SentPretty { summary, hint, has_children, children, more } = sent;
        let children = children.into_iter().map(|(name, child)| Ok((name, item(child)?))).collect::<Result<_>>()?;
        Ok(Pretty {
            summary: summary.map(item).transpose()?,
            hint,
            has_children,
            children,
            more,
            output: String::new(),
        })
    }
}

impl Printers for Python {
    fn print(
        &self,
        evaluator: &Evaluator<'_>,
        value: &Value,
        options: &Options,
        request: &PrettyRequest<'_>,
    ) -> Option<Pretty> {
        if !self.wants("pretty_printers") && request.visualizer.is_none() {
            return None;
        }
        let (lent, earlier) = (self.handles.borrow_mut().lend(value.clone(), None), self.set_aside.borrow().len());
        let arguments = json!([lent, request.children.start, request.children.end, request.visualizer]);
        self.options.borrow_mut().push(options.clone());
        let answer = self.call(Scope::Expression(evaluator), "pretty_print", arguments);
        self.options.borrow_mut().pop();
        let sent = answer.and_then(|answer| Ok(from_value::<Option<SentPretty>>(answer)?)).transpose()?;
        let mut pretty = sent.and_then(|sent| self.received(sent)).unwrap_or_else(|error| {
            let summary = Some(Item::Text(format!("<error: {}>", lanedb_expr::Error::from(error))));
            Pretty { summary, ..Pretty::default() }
        });
        // For the user it goes where GDB has it, in the midst of the value. For a script it is no part of the value.
        if !self.is_in_script() {
            pretty.output = self.set_aside.borrow_mut().drain(earlier..).map(|(text, _)| text).collect();
        }
        Some(pretty)
    }
}
