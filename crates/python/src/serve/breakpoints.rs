//! `gdb.Breakpoint`. Python reads breakpoints from its mirror, so these requests only change them.

use lanedb_engine::Breakpoint;
use lanedb_expr::Expression;
use serde::Deserialize;
use serde_json::Value as Json;

use super::Server;
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// See [`Host::set_breakpoint`](crate::Host::set_breakpoint).
    Create(String, String, bool, bool),
    Change(i32, Change),
    Delete(i32),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Enabled(bool),
    Condition(Option<String>),
    Thread(Option<u32>),
    IgnoreCount(u64),
    HitCount(u64),
    Commands(Vec<String>),
    ConsultsScript(bool),
    /// Whether the location with this index is enabled.
    Location(usize, bool),
}

impl Server<'_> {
    pub(super) fn breakpoint_request(&mut self, request: Request) -> Result<Json> {
        let refusal = self.python.refusal_text;
        let refused = |error| Error::new(refusal(&error));
        self.changing(|host| match request {
            Request::Create(command, arguments, temporary, internal) => {
                host.set_breakpoint(&command, &arguments, temporary, internal)
            }
            Request::Delete(number) => host.debugger().delete_breakpoint(number.cast_unsigned()).map_err(refused),
            Request::Change(number, change) => {
                let condition =
                    if let Change::Condition(Some(text)) = &change { Some(Expression::parse(text)?) } else { None };
                let edit = |breakpoint: &mut Breakpoint| match change {
                    Change::Enabled(enabled) => breakpoint.enabled = enabled,
                    Change::Condition(_) => breakpoint.condition = condition,
                    Change::Thread(thread) => breakpoint.thread = thread,
                    Change::IgnoreCount(count) => breakpoint.ignore = count,
                    Change::HitCount(count) => breakpoint.hits = count,
                    Change::Commands(lines) => breakpoint.commands = lines,
                    Change::ConsultsScript(consults) => breakpoint.consults_script = consults,
                    Change::Location(index, enabled) => {
                        breakpoint.locations.get_mut(index).into_iter().for_each(|location| location.enabled = enabled);
                    }
                };
                host.debugger().edit_breakpoint(number.cast_unsigned(), edit).map_err(refused)
            }
        })?;
        Ok(Json::Null)
    }
}
