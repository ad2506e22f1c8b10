//! Data breakpoints.

use dapts::{
    DataBreakpointAccessType as Access, DataBreakpointInfoArguments, DataBreakpointInfoResponse,
    SetBreakpointsResponse, SetDataBreakpointsArguments,
};
use lanedb_engine::{BreakpointRequest, Selection, WatchKind, WatchRequest};
use lanedb_expr::Expression;
use lanedb_session::{Result, Session};
use serde::{Deserialize, Serialize};

use super::breakpoints::{Group, Trigger, Wanted};
use super::variables::Node;
use super::{Adapter, refusal};

/// What a `dataId` holds: an expression, and the thread, lane and level that it is meant in.
#[derive(Deserialize, Serialize)]
struct DataId(String, u32, u32, usize);

pub fn describe(
    adapter: &mut Adapter,
    session: &mut Session,
    arguments: DataBreakpointInfoArguments,
) -> Result<DataBreakpointInfoResponse> {
    Ok(match identify(adapter, session, arguments) {
        Ok(id) => DataBreakpointInfoResponse {
            data_id: Some(serde_json::to_string(&id).map_err(std::io::Error::from)?),
            description: id.0,
            access_types: Some(vec![Access::Write, Access::Read, Access::ReadWrite]),
            can_persist: None,
        },
        Err(reason) => DataBreakpointInfoResponse { description: reason.to_string(), ..Default::default() },
    })
}

/// The `name` is a child of the reference, or with none an expression.
fn identify(adapter: &Adapter, session: &mut Session, arguments: DataBreakpointInfoArguments) -> Result<DataId> {
    let nameless = || refusal("It has no name to be watched by.");
    let (at, text, meant) = match arguments.variables_reference.filter(|&reference| reference > 0) {
        Some(reference) => {
            let Node::Values(at, parent, _) = adapter.nodes.get(reference.into())? else { return Err(nameless()) };
            let child = session.child(at, &parent, &arguments.name)?;
            (at, child.path.ok_or_else(nameless)?, Some(child.value?))
        }
        None => (adapter.viewpoint(session, arguments.frame_id)?, arguments.name, None),
    };
    let at = at.ok_or(lanedb_engine::Error::NoStack)?;
    let value = session.evaluate(Some(at), &Expression::parse(&text)?)?.value?;
    match value.address() {
        None => Err(refusal("Only what is in memory can be watched.")),
        address if meant.is_some_and(|meant| meant.address() != address) => {
            Err(refusal(format!("`{text}` means another variable here.")))
        }
        Some(_) => Ok(DataId(text, at.thread, at.lane, at.level)),
    }
}

pub fn set(
    adapter: &mut Adapter,
    session: &mut Session,
    arguments: SetDataBreakpointsArguments,
) -> Result<SetBreakpointsResponse> {
    let wanted = arguments.breakpoints.into_iter().map(|data| {
        Wanted::new(Trigger::Data(data.data_id, data.access_type), [data.condition, data.hit_condition, None])
    });
    adapter.replace_breakpoints(session, Group::Data, wanted.collect())
}

/// A variable is watched while it lives. An element or a member is watched at its present address, so that a kernel's
/// `out[3]` outlives the wave that it was named in.
pub(super) fn add(session: &mut Session, id: &str, access: Option<Access>, request: BreakpointRequest) -> Result<u32> {
    let DataId(text, thread, lane, level) =
        serde_json::from_str(id).map_err(|_| refusal("That is not one of lanedb's data ids."))?;
    let kind = match access {
        None | Some(Access::Write) => WatchKind::Write,
        Some(Access::Read) => WatchKind::Read,
        Some(Access::ReadWrite) => WatchKind::Access,
    };
    let (at, expression) = (Selection { thread, lane, level }, Expression::parse(&text)?);
    let by_location = session.inspect(Some(at), |evaluator| evaluator.variable_named(&expression).is_none())?;
    let selected = session.debugger.selection()?;
    session.debugger.select(at)?;
    let added = session.debugger.add_watchpoint(WatchRequest { expression, kind, by_location }, request);
    session.debugger.select(selected)?;
    Ok(added?)
}
