//! How each [`Movement`] starts a [`Step`], and what is reported when it ends.

use std::time::Instant;

use lanedb_expr::{Value, is_returned_in_memory};
use lanedb_symbols::{Function, Language, TypeKind};
use lanedb_target::{ModuleKind, Motion, StopReason};

use crate::breakpoint::BEGIN_CATCH;
use crate::debugger::Debugger;
use crate::error::{Error, Result};
use crate::ids::ThreadKey;
use crate::inferior::control::{Arrival, ExpectedResult, Goal, Next, NonLocalExits, Origin, Step};
use crate::inferior::stack::Stack;
use crate::inferior::{Frame, Movement};
use crate::module::LoadedModule;
use crate::notice::{Cause, Returned};
use crate::settings::Settings;

/// The end of a step.
pub(super) struct Completion {
    pub cause: Cause,
    /// How many of the inlined calls there the lane is not shown to have entered.
    pub hidden: Option<usize>,
}

/// Entering an inlined call that starts where the lane is takes no instruction. Gives how many stay hidden.
pub(super) fn inlined_call_entered(frame: &Frame, movement: &Movement, settings: &Settings) -> Option<usize> {
    let enters = frame.level == 0 && matches!(movement, Movement::Line { enter_calls: true });
    frame.inline_depth.checked_sub(1).filter(|&inner| enters && !settings.skips(&frame.machine.functions[inner]))
}

impl Debugger {
    pub(super) fn plan_step(&self, selected: &Frame, movement: &Movement) -> Result<Step> {
        let (process, thread, lane) = (self.process()?, selected.stack.thread, selected.stack.lane);
        let here = Arrival::new(process, &self.settings, selected.stack.clone());
        process.host()?;
        let start = match movement {
            Movement::Finish | Movement::To { .. } => selected.clone(),
            // A wave that was stopped in the toolchain's code is shown, and stepped, in the user's.
            Movement::Line { .. } | Movement::LaterLine if selected.level > 0 => self.users_frame(thread, lane)?,
            _ => self.frames_of(thread, lane)?.next().ok_or(Error::NoStack)?,
        };
        let origin = Origin::of(process, &start);
        let through_line = || origin.through_line(&here);
        let (goal, motion) = match movement {
            &Movement::Line { enter_calls } => (Goal::Line { enter_calls, beyond: None }, through_line()),
            Movement::LaterLine => (Goal::Line { enter_calls: false, beyond: Some(start.pc()) }, through_line()),
            &Movement::Instruction { over_calls } => (Goal::Instruction { over_calls }, Motion::Instruction),
            Movement::Finish => {
                self.caller_of(&start).ok_or(Error::OutermostFrame)?;
                let returns = start.function().filter(|_| !start.is_inlined());
                // A kernel of numba-dpex's has no result, and is called in its runtime's own way.
                let of_numbas = returns.filter(|_| self.work_item(&start).is_none()).and_then(Function::result_pointer);
                let returns = of_numbas.or_else(|| returns.map(Function::return_type));
                let returns = returns.filter(|ty| !matches!(ty.stripped().kind(), TypeKind::Void));
                let returns = returns.map(|ty| {
                    let address =
                        start.stack.result_address(start.machine.index).filter(|_| is_returned_in_memory(&ty));
                    ExpectedResult { ty, address }
                });
                (Goal::Return(returns), if start.is_inlined() { through_line() } else { origin.out_of(&here) })
            }
            Movement::To { places, in_callees } => {
                let addresses = places.iter().filter(|place| place.target == thread.target).map(|place| place.address);
                (Goal::Places { addresses: addresses.collect(), in_callees: *in_callees }, origin.out_of(&here))
            }
        };
        let follows_lane = self.settings.follow_lane && !matches!(goal, Goal::Instruction { .. });
        // One instruction can't skip a return.
        let may_unwind = thread.is_host() && !matches!(goal, Goal::Instruction { over_calls: false });
        let exits = if may_unwind { self.exits() } else { NonLocalExits::default() };
        let began_in_python = matches!(goal, Goal::Line { .. }) && start.language() == Some(Language::Python);
        Ok(Step {
            began_in_python,
            lane,
            began: Instant::now(),
            follows_lane,
            goal,
            origin,
            motion,
            left_frame: false,
            exits,
        })
    }

    fn exits(&self) -> NonLocalExits {
        // Only that library has them, or a program that is statically linked with it.
        let addresses = |library: &str, names: &[&str]| {
            let modules = self
                .modules()
                .iter()
                .filter(|module| module.kind == ModuleKind::Executable || module.name.contains(library));
            let addresses = modules.flat_map(|LoadedModule { symbols, .. }| {
                names
                    .iter()
                    .flat_map(|name| symbols.object.symbols_named(name))
                    .map(|symbol| symbols.address(symbol.address))
            });
            addresses.collect()
        };
        let jumps = addresses("/libc.so", &["longjmp", "siglongjmp", "__longjmp_chk"]);
        NonLocalExits { catches: addresses("c++", &[BEGIN_CATCH]), jumps, landing: None }
    }

    /// Shows a stop to the thread's step, if it has one.
    pub(super) fn advance_step(
        &mut self,
        thread: ThreadKey,
        pc: u64,
        reason: &StopReason,
    ) -> Result<Option<Completion>> {
        let Some(mut step) = self.process_mut()?.control.steps.remove(&thread) else { return Ok(None) };
        let completion = self.progress(&mut step, thread, pc, reason);
        self.process_mut()?.control.steps.insert(thread, step);
        completion
    }

    fn progress(&self, step: &mut Step, thread: ThreadKey, pc: u64, reason: &StopReason) -> Result<Option<Completion>> {
        let process = self.process()?;
        let absent = step.follows_lane && !process.active_lanes(thread)?.contains(step.lane);
        if absent || !step.has_arrived(pc, reason) {
            return Ok(None);
        }
        let stack = process.stack(thread, step.lane)?;
        let shown = match step.next(&Arrival::new(process, &self.settings, stack.clone())) {
            Next::Stop(shown) => shown,
            Next::Go(motion) => {
                step.motion = motion;
                return Ok(None);
            }
        };
        let cause = match &step.goal {
            Goal::Return(result) => Cause::Finished(result.as_ref().map(|result| self.returned(&stack, result))),
            Goal::Places { .. } => Cause::Reached,
            _ => Cause::Stepped { new_frame: step.left_frame },
        };
        let hidden = shown.map(|shown| stack.innermost().functions.len().saturating_sub(shown.max(1)));
        Ok(Some(Completion { cause, hidden }))
    }

    /// The value that a function has just returned.
    pub(super) fn returned(&self, stack: &Stack, ExpectedResult { ty, address }: &ExpectedResult) -> Returned {
        let read = || {
            let frame = self.frames_of(stack.thread, stack.lane).ok()?.next()?;
            if ty.language() == Language::Python {
                return self.numba_result(&frame, ty);
            }
            let of_call = || {
                let target = self.process().ok()?.target(stack.thread.target);
                target.result_address(stack.thread.focus(stack.lane), ty.size()?)
            };
            if let Some(address) = address.or_else(of_call) {
                return self.evaluate_in(&frame, |evaluator| evaluator.fetch(&Value::at(ty.clone(), address))).ok();
            }
            let location = stack.architecture.return_location(&lanedb_expr::shape(ty), stack.lane)?;
            self.evaluate_in(&frame, |evaluator| evaluator.returned(ty, &location)).ok()
        };
        read().map_or_else(|| Returned::Unknown(ty.clone()), Returned::Value)
    }
}
