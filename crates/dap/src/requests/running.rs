//! Letting the program go, and stopping it.

use dapts::{ContinueResponse, NextArguments, SteppingGranularity};
use lanedb_engine::{Debugger, Movement};
use lanedb_session::{Result, Session};

use super::{Adapter, NoArguments, refusal, thread_number};

/// What lanedb uses of every stepping request is what `next` has.
type Step = NextArguments;

fn movement(step: &Step, enter_calls: bool) -> Movement {
    match step.granularity {
        Some(SteppingGranularity::Instruction) => Movement::Instruction { over_calls: !enter_calls },
        _ => Movement::Line { enter_calls },
    }
}

pub fn resume(adapter: &mut Adapter, session: &mut Session, _: NoArguments) -> Result<ContinueResponse> {
    adapter.resume(session, Debugger::resume)?;
    Ok(ContinueResponse { all_threads_continued: Some(!session.debugger.is_non_stop()) })
}

pub fn next(adapter: &mut Adapter, session: &mut Session, step: Step) -> Result {
    adapter.step(session, &step, |debugger| debugger.step(&movement(&step, false)))
}

pub fn step_in(adapter: &mut Adapter, session: &mut Session, step: Step) -> Result {
    adapter.step(session, &step, |debugger| debugger.step(&movement(&step, true)))
}

pub fn step_out(adapter: &mut Adapter, session: &mut Session, step: Step) -> Result {
    adapter.step(session, &step, |debugger| debugger.step(&Movement::Finish))
}

pub fn step_back(adapter: &mut Adapter, session: &mut Session, step: Step) -> Result {
    require_recording(session)?;
    adapter.step(session, &step, |debugger| debugger.reverse_step(&movement(&step, false)))
}

pub fn reverse_continue(adapter: &mut Adapter, session: &mut Session, step: Step) -> Result {
    require_recording(session)?;
    adapter.step(session, &step, Debugger::reverse_continue)
}

fn require_recording(session: &Session) -> Result {
    let advice = || refusal("Going back needs `\"record\": true` in the launch configuration.");
    session.debugger.history_options().record.then_some(()).ok_or_else(advice)
}

pub fn pause(adapter: &mut Adapter, session: &mut Session, _: NoArguments) -> Result {
    adapter.pausing = session.debugger.is_running();
    Ok(session.debugger.interrupt(true)?)
}

impl Adapter {
    /// Lets the program go. The editor asked for that, so it gets no `continued` event.
    pub(super) fn resume(
        &mut self,
        session: &mut Session,
        resume: impl FnOnce(&mut Debugger) -> lanedb_engine::Result,
    ) -> Result {
        session.resume_quietly(resume)?;
        self.running = true;
        Ok(())
    }

    /// Makes a move from the frame that the editor shows of the thread.
    fn step(
        &mut self,
        session: &mut Session,
        step: &Step,
        make: impl FnOnce(&mut Debugger) -> lanedb_engine::Result,
    ) -> Result {
        session.debugger.select(session.top_frame(thread_number(step.thread_id)?)?)?;
        self.resume(session, make)
    }
}
