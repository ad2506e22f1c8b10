//! `gdb.Inferior`, its threads and their lanes.

use lanedb_engine::{InferiorId, Selection, Thread};
use lanedb_expr::{Evaluator, Primitive, TypeExt, Value};
use lanedb_machine::Address;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Server;
use super::values::{decode, encode};
use crate::Result;
use crate::handles::Operand;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Makes this the current inferior. The other requests are about the current one.
    Select(u32),
    Arguments,
    SetArguments(String),
    /// Sets a variable, or unsets it, or with no name unsets all.
    SetEnvironment(Option<String>, Option<String>),
    Read(Operand, u64, u64),
    Write(Operand, String),
    /// The threads of the inferior with this number.
    Threads(u32),
    Thread(u32),
    SelectedThread,
    /// Selects a thread, and perhaps another of its lanes.
    Switch(u32, Option<u32>),
    Rename(u32, Option<String>),
    ActiveLanes(u32),
}

impl Server<'_> {
    pub(super) fn inferior_request(&mut self, request: Request) -> Result<Json> {
        let refusal = self.python.refusal_text;
        let refused = |error| crate::Error::new(refusal(&error));
        Ok(match request {
            Request::Select(number) => {
                json!(self.changing(|host| host.debugger().select_inferior(InferiorId(number)).map_err(refused))?)
            }
            Request::Arguments => self.ask(|debugger| Ok(json!(debugger.settings.arguments)))?,
            Request::SetArguments(arguments) => {
                self.scope.host()?.debugger().settings.arguments = arguments;
                Json::Null
            }
            Request::SetEnvironment(name, value) => {
                let environment = &mut self.scope.host()?.debugger().settings.environment;
                match (name, value) {
                    (Some(name), Some(value)) => drop(environment.insert(name.into(), value.into())),
                    (Some(name), None) => drop(environment.remove(std::ffi::OsStr::new(&name))),
                    (None, _) => environment.clear(),
                }
                Json::Null
            }
            Request::Read(start, skipped, length) => self.inspect(start, |evaluator, start| {
                let bytes = Value::at(
                    Primitive::UnsignedChar.ty().array(Some(length)),
                    address(evaluator, &start)?.plus(skipped),
                );
                Ok(encode(evaluator.fetch(&bytes)?.bytes()?))
            })?,
            Request::Write(start, bytes) => self.inspect(start, |evaluator, start| {
                let bytes = decode(&bytes)?;
                let ty = Primitive::UnsignedChar.ty().array(Some(bytes.len() as u64));
                evaluator.assign(&Value::at(ty.clone(), address(evaluator, &start)?), &Value::from_bytes(ty, bytes))?;
                Ok(Json::Null)
            })?,
            Request::Threads(owner) => self.ask(|debugger| {
                let own = debugger.threads().into_iter().filter(|thread| thread.inferior.0 == owner);
                Ok(own.map(|thread| thread.number).collect())
            })?,
            Request::Thread(number) => json!(self.ask(|debugger| debugger.thread(number)).ok().map(describe)),
            Request::SelectedThread => json!(self.ask(|debugger| debugger.selection()).ok().map(|at| at.thread)),
            Request::Switch(thread, lane) => {
                let debugger = self.scope.host()?.debugger();
                let lane = lane.unwrap_or(debugger.thread(thread).map_err(refused)?.lane);
                let at = debugger.shown_frame(thread, lane).unwrap_or(Selection { thread, lane, level: 0 });
                json!(debugger.select(at).map_err(refused)?)
            }
            Request::Rename(number, name) => {
                json!(self.scope.host()?.debugger().name_thread(number, name).map_err(refused)?)
            }
            Request::ActiveLanes(number) => self.ask(|debugger| Ok(debugger.active_lanes(number)?.iter().collect()))?,
        })
    }
}

/// A pointer says which memory it means. A number means what a plain pointer in the program would.
fn address(evaluator: &Evaluator<'_>, start: &Value) -> Result<Address> {
    let is_number = lanedb_expr::Numeric::of(start.ty()).is_some() && start.ty().pointee().is_none();
    let pointer = if is_number { evaluator.convert(&Primitive::Char.ty().pointer(), start)? } else { start.clone() };
    Ok(evaluator.address(&pointer)?)
}

fn describe(thread: Thread) -> Json {
    let lanes = 0..thread.used_lanes;
    json!({
        "local": thread.local,
        "target_id": thread.target_id,
        "name": thread.name,
        "running": thread.running,
        "exited": thread.exited,
        "lane": thread.lane,
        "lanes": thread.used_lanes,
        "group": thread.position.map(|position| position.group),
        "work_items": thread.position.map(|position| lanes.map(|lane| position.work_item(lane)).collect::<Vec<_>>()),
    })
}
