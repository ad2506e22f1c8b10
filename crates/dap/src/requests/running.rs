//! Letting the program go, and stopping it.

use lanedb_engine::{Debugger, Movement};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::NoArguments;
use crate::error::{Result, refusal};
use crate::session::Session;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    thread_id: u32,
    granularity: Option<String>,
}

impl Step {
    fn movement(&self, enter_calls: bool) -> Movement {
        match self.granularity.as_deref() {
            Some("instruction") => Movement::Instruction { over_calls: !enter_calls },
            _ => Movement::Line { enter_calls },
        }
    }
}

pub fn resume(session: &mut Session, _: NoArguments) -> Result<Json> {
    session.debugger.resume()?;
    session.forget_stop();
    Ok(json!({"allThreadsContinued": true}))
}

pub fn next(session: &mut Session, step: Step) -> Result<Json> {
    go(session, step.thread_id, |debugger| debugger.step(&step.movement(false)))
}

pub fn step_in(session: &mut Session, step: Step) -> Result<Json> {
    go(session, step.thread_id, |debugger| debugger.step(&step.movement(true)))
}

pub fn step_out(session: &mut Session, step: Step) -> Result<Json> {
    go(session, step.thread_id, |debugger| debugger.step(&Movement::Finish))
}

pub fn step_back(session: &mut Session, step: Step) -> Result<Json> {
    require_recording(session)?;
    go(session, step.thread_id, |debugger| debugger.reverse_step(&step.movement(false)))
}

pub fn reverse_continue(session: &mut Session, step: Step) -> Result<Json> {
    require_recording(session)?;
    go(session, step.thread_id, Debugger::reverse_continue)
}

fn require_recording(session: &Session) -> Result {
    let advice = || refusal("Going back needs `\"record\": true` in the launch configuration.");
    session.debugger.history_options().record.then_some(()).ok_or_else(advice)
}

/// Makes a move from the frame that the editor shows of `thread`.
fn go(session: &mut Session, thread: u32, make: impl FnOnce(&mut Debugger) -> lanedb_engine::Result) -> Result<Json> {
    session.debugger.select(session.top_frame(thread)?)?;
    make(&mut session.debugger)?;
    session.forget_stop();
    Ok(Json::Null)
}

pub fn pause(session: &mut Session, _: NoArguments) -> Result<Json> {
    session.pausing = session.debugger.is_running();
    session.debugger.interrupt(true)?;
    Ok(Json::Null)
}
