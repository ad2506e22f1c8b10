//! A finding as `docs/check.md` promises it.

use lanedb_machine::{Address, Space};
use lanedb_target::{Buffer, Finding, Party, Trace, TraceFrame};
use serde_json::{Value, json};

/// One element of a report's `findings`.
pub fn finding_json(finding: &Finding, rank: Option<u32>) -> Value {
    let mut value = party(finding, &finding.culprit);
    value["kind"] = finding.kind.name().into();
    value["count"] = finding.count.into();
    value["message"] = finding.message.as_str().into();
    value["rank"] = rank.into();
    value["other"] = finding.other.as_ref().map(|other| party(finding, other)).into();
    value["memory"] = finding.address.map(|address| memory(address, finding.buffer.as_ref())).into();
    value
}

fn party(finding: &Finding, party: &Party) -> Value {
    let mut value = location(&party.trace);
    value["action"] = party.action.as_str().into();
    value["kernel"] = party.thread.and(party.trace.frames.last()).map(|frame| frame.function.as_str()).into();
    value["launch"] = party.thread.map(|thread| thread.dispatch).into();
    value["launched"] = finding.launch_of(party).map(location).into();
    value["block"] = json!(party.thread.map(|thread| thread.block));
    value["thread"] = json!(party.thread.map(|thread| thread.thread));
    value
}

fn location(trace: &Trace) -> Value {
    let mut value = frame(trace.blamed_frame().unwrap_or(&TraceFrame::default()));
    value["backtrace"] = trace.frames.iter().map(frame).collect();
    value
}

/// A call that allocates or frees.
fn host_call(trace: &Trace) -> Value {
    let mut value = location(trace);
    value["caller"] = trace.wrapper_caller().map(frame).into();
    value
}

fn frame(frame: &TraceFrame) -> Value {
    let source = frame.source.as_ref();
    json!({
        "function": frame.function,
        "file": source.map_or("", |source| &source.file),
        "path": source.map(|source| source.path.to_string_lossy()).unwrap_or_default(),
        "line": source.map_or(0, |source| source.line),
        "column": source.map_or(0, |source| source.column),
    })
}

/// Addresses change from run to run, so an offset stands in wherever there is something to count from.
fn memory(address: Address, buffer: Option<&Buffer>) -> Value {
    match (address.space, buffer) {
        // These addresses have 32 bits, and a large one is a negative index.
        (Space::Local, _) => json!({ "space": "shared", "offset": address.offset as i32 }),
        (Space::PrivateLane | Space::PrivateWave, _) => json!({ "space": "private", "offset": address.offset as i32 }),
        (_, None) => json!({ "space": "global", "address": address.to_string() }),
        (_, Some(buffer)) => json!({
            "space": "global",
            "offset": address.offset.wrapping_sub(buffer.address).cast_signed(),
            "size": buffer.size,
            "allocated": buffer.allocated.as_ref().map(host_call),
            "freed": buffer.freed.as_ref().map(host_call),
        }),
    }
}
