//! Data breakpoints.

use lanedb_engine::{BreakpointRequest, Selection, WatchKind, WatchRequest};
use lanedb_expr::Expression;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::breakpoints::{Group, List, Place};
use crate::error::{Refusal, Result, refusal};
use crate::session::Session;

/// What a `dataId` holds: an expression, and the thread, lane and level that it is meant in.
#[derive(Deserialize, Serialize)]
struct DataId(String, u32, u32, usize);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Describe {
    variables_reference: Option<usize>,
    /// A child of that reference, or with none an expression.
    name: String,
    frame_id: Option<usize>,
}

pub fn describe(session: &mut Session, arguments: Describe) -> Result<Json> {
    Ok(match identify(session, arguments) {
        Ok(id) => json!({
            "dataId": serde_json::to_string(&id)?,
            "description": id.0,
            "accessTypes": ["write", "read", "readWrite"],
        }),
        Err(Refusal(reason)) => json!({"dataId": null, "description": reason}),
    })
}

fn identify(session: &Session, arguments: Describe) -> Result<DataId> {
    let (at, text, meant) = match arguments.variables_reference.filter(|&reference| reference > 0) {
        Some(reference) => {
            let node = session.nodes.get(reference)?;
            let child = session.child(&node, &arguments.name)?;
            let path = child.path.ok_or_else(|| refusal("It has no name to be watched by."))?;
            (node.at, path, Some(child.value?))
        }
        None => (session.viewpoint(arguments.frame_id)?, arguments.name, None),
    };
    let at = at.ok_or(lanedb_engine::Error::NoStack)?;
    let value = session.evaluate_at(Some(at), |evaluator| Ok(evaluator.evaluate(&Expression::parse(&text)?)?))?;
    match value.address() {
        None => Err(refusal("Only what is in memory can be watched.")),
        address if meant.is_some_and(|meant| meant.address() != address) => {
            Err(refusal(format!("`{text}` means another variable here.")))
        }
        Some(_) => Ok(DataId(text, at.thread, at.lane, at.level)),
    }
}

#[derive(Clone, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Watched {
    data_id: String,
    access_type: Option<String>,
}

pub fn set(session: &mut Session, list: List<Watched>) -> Result<Json> {
    session
        .replace_breakpoints(Group::Data, list.breakpoints.into_iter().map(|wanted| wanted.map(Place::Data)).collect())
}

impl Session {
    /// A variable is watched while it lives. An element or a member is watched at its present address, so that a
    /// kernel's `out[3]` outlives the wave that it was named in.
    pub(super) fn add_watchpoint(&mut self, watched: &Watched, options: BreakpointRequest) -> Result<u32> {
        let DataId(text, thread, lane, level) =
            serde_json::from_str(&watched.data_id).map_err(|_| refusal("That is not one of lanedb's data ids."))?;
        let kind = match watched.access_type.as_deref() {
            None | Some("write") => WatchKind::Write,
            Some("read") => WatchKind::Read,
            Some("readWrite") => WatchKind::Access,
            Some(other) => return Err(refusal(format!("`{other}` is not a kind of access."))),
        };
        let (at, expression) = (Selection { thread, lane, level }, Expression::parse(&text)?);
        let by_location =
            self.evaluate_at(Some(at), |evaluator| Ok(evaluator.variable_named(&expression).is_none()))?;
        let selected = self.debugger.selection()?;
        self.debugger.select(at)?;
        let added = self.debugger.add_watchpoint(WatchRequest { expression, kind, by_location }, options);
        self.debugger.select(selected)?;
        Ok(added?)
    }
}
