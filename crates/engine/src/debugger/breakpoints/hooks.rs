//! Reading the arguments of a function that a run-time library calls to mark an event.

use lanedb_expr::{Evaluator, Expression, Text, TextEnd, Value};
use lanedb_machine::Address;

use crate::debugger::Debugger;
use crate::ids::ThreadKey;
use crate::inferior::Frame;

const LONGEST_TEXT: usize = 4096;

impl Debugger {
    /// The innermost frame of a thread, if it is in the function `hook`.
    pub(super) fn frame_in_hook(&self, thread: ThreadKey, hook: &str) -> Option<Frame> {
        let frame = self.frames_of(thread, 0).ok()?.next()?;
        frame.symbol().is_some_and(|symbol| symbol.linkage_name == hook).then_some(frame)
    }
}

pub(super) fn value(evaluator: &Evaluator<'_>, text: &str) -> Option<Value> {
    evaluator.value_of(&Expression::parse(text).ok()?).ok()
}

pub(super) fn integer(evaluator: &Evaluator<'_>, text: &str) -> Option<u64> {
    evaluator.integer(&value(evaluator, text)?).ok().map(|integer| integer as u64)
}

pub(super) fn string(evaluator: &Evaluator<'_>, address: u64) -> Option<String> {
    let Text { units, end } = evaluator.text_at(Address::global(address), 1, LONGEST_TEXT);
    let bytes: Vec<u8> = units.into_iter().map(|unit| unit as u8).collect();
    (!matches!(end, TextEnd::Failed(_))).then(|| String::from_utf8_lossy(&bytes).into_owned())
}
