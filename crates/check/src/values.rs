//! The events of a wave's registers: where marks are made other than by a load, and where they are used.

use std::hash::BuildHasher;
use std::ops::Range;

use lanedb_machine::LaneMask;
use lanedb_machine::taint::{Label, Labels, NonFinite, NonFiniteWay, Propagation, Selection};
use lanedb_target::{FindingKind, Role, Signal, Trace};
use rustc_hash::FxBuildHasher;

use crate::detector::{Detector, group_of};
use crate::origins::{Origin, Source};
use crate::sites::CallStack;
use crate::{Verdict, WaveView, explain, lock};

/// What stands for the call of a math function that an instruction is part of.
fn math_call_key(stack: &CallStack) -> Option<u64> {
    let trace = &stack.trace;
    (trace.math_frames > 0).then(|| FxBuildHasher.hash_one(&trace.frames[trace.math_frames..]))
}

/// Whether a floating-point instruction has no line, or has that of a comparison which came before it in the code.
fn has_lost_its_line(trace: &Trace) -> bool {
    let column = trace.source().filter(|_| trace.blamed == 0).and_then(|source| source.column.checked_sub(1));
    let rest = trace.text.as_ref().zip(column).and_then(|(text, column)| text.get(column as usize..));
    trace.approximate || rest.is_some_and(|rest| rest.starts_with(['=', '!', '<', '>', '&', '|']))
}

impl Detector {
    /// In each lane, a bit for each byte that has the label of the last access's [`Verdict`].
    pub fn marked_bytes(&self) -> &[u64; LaneMask::WIDTH] {
        &self.world.marked_bytes
    }

    /// Marked values decide where a wave goes, or which of its lanes run.
    pub fn used(&mut self, wave: &WaveView<'_>, lanes: LaneMask, labels: &Labels) -> Option<Signal> {
        let (run, group) = group_of(&mut self.runs, wave.dispatch, wave.group)?;
        self.world.blame_origins(run, group, wave.index, LaneMask(lanes.0 & wave.used_lanes.0), labels)
    }

    /// These lanes shuffle from lanes that are off. Gives the mark for what they get.
    pub fn absent_lanes(&mut self, wave: &WaveView<'_>, lanes: LaneMask) -> Option<Label> {
        self.gives_up_skimming();
        let (run, group) = group_of(&mut self.runs, wave.dispatch, wave.group)?;
        let stack = self.world.sites.stack_of(&run.dispatch.module, wave);
        (self.world.looks_for_bugs(run) && stack.trace.role != Role::Library).then(|| {
            let (index, origin) = group.waves[wave.index].origins.entry(stack.id, &stack, || Source::AbsentLane);
            origin.lanes.0 |= lanes.0;
            Label { propagation: Propagation::Computed, origin: index }
        })
    }

    /// Whether it is to be told of [`non_finite`](Detector::non_finite) results.
    pub fn watches_floats(&self) -> bool {
        self.world.options.nan
    }

    /// The origin that stands for the call of a math function which a wave is in, if floats are watched.
    pub fn math_call(&mut self, wave: &WaveView<'_>) -> Option<u32> {
        if self.is_skimming() {
            let module = &self.runs.first()?.facts.dispatch.module;
            return math_call_key(&self.world.sites.stack_of(module, wave)).map(|_| 0);
        }
        let (run, group) = group_of(&mut self.runs, wave.dispatch, wave.group).filter(|_| self.world.options.nan)?;
        let stack = self.world.sites.stack_of(&run.dispatch.module, wave);
        Some(group.waves[wave.index].origins.entry(math_call_key(&stack)?, &stack, || Source::MathCall).0)
    }

    /// An instruction selects between a marked value and another. `condition` gives, from the code of its function, the
    /// instruction that tests which. Returns whether a value that replaces the marked one gets its mark.
    ///
    /// An optimizer that computes a statement ahead of its guard drops its line, and the frames of the functions in it.
    /// The guard's test is then all that is left to say where it was.
    pub fn selects(
        &mut self,
        wave: &WaveView<'_>,
        label: Label,
        selection: Selection,
        condition: &dyn Fn(Range<u64>) -> Option<u64>,
    ) -> bool {
        let Some((run, group)) = group_of(&mut self.runs, wave.dispatch, wave.group) else { return false };
        let (module, origin) = (&run.dispatch.module, group.waves[wave.index].origins.of_mut(label));
        let Some(Origin { stack, guard, source: Source::NonFinite(event), .. }) =
            origin.filter(|it| has_lost_its_line(&it.stack.trace))
        else {
            return false;
        };
        if selection == Selection::Replaced {
            // This is how `exp` ends.
            return stack.trace.math_frames == 0
                && ["v_exp", "v_ldexp"].iter().any(|name| event.instruction.starts_with(name));
        }
        // A guard holds for the statement that ran, and the guards of later statements don't.
        if selection == Selection::IfTrue || guard.is_none() {
            let variables = &mut self.world.variables;
            let test = || condition(variables.function(wave.pc, &run.dispatch)?.addresses.clone());
            let test = *self.world.conditions.entry((module.id.0, wave.pc)).or_insert_with(test);
            let test = test.map(|pc| self.world.sites.stack_of(module, &WaveView { pc, ..*wave }));
            *guard = test.filter(|test| !test.trace.approximate).or(guard.take());
        }
        false
    }

    /// An instruction gives a NaN or an infinity. The verdict has its mark, or a signal that stops the wave after it.
    pub fn non_finite(&mut self, wave: &WaveView<'_>, event: &NonFinite) -> Verdict {
        self.gives_up_skimming();
        self.judge_non_finite(wave, event).unwrap_or_default()
    }

    fn judge_non_finite(&mut self, wave: &WaveView<'_>, event: &NonFinite) -> Option<Verdict> {
        let (run, group) = group_of(&mut self.runs, wave.dispatch, wave.group).filter(|(run, _)| run.is_checked)?;
        let (state, stack) = (&mut group.waves[wave.index], self.world.sites.stack_of(&run.dispatch.module, wave));
        let lanes = LaneMask(event.lanes().0 & !state.misled.0);
        let (thread, is_library) =
            (run.dispatch.thread(wave.group, wave.index, lanes.first()?), stack.trace.role == Role::Library);
        // A math function is given infinities, and one that has been reported explains what comes of it.
        let is_of_infinity = event.operands.iter().any(|operand| operand.is_infinite());
        if is_of_infinity
            && (stack.trace.math_frames > 0 || lock(&self.world.tally).has_other(FindingKind::Nan, &stack.trace))
        {
            return None;
        }
        // A catchpoint has its own condition and count, so it must see every one, and as early as it is certain. The
        // steps of a division by an infinity make a NaN that they drop.
        if self.world.options.interactive && event.way == NonFiniteWay::Computed && !is_library && !is_of_infinity {
            let explanation = Some(format!("{}.", explain::non_finite(event, thread, stack.trace)));
            return Some(Verdict {
                stop: Some(Signal { number: libc::SIGFPE, lanes, explanation }),
                ..Verdict::default()
            });
        }
        let (key, propagation) = match (math_call_key(&stack), event.way) {
            (Some(call), _) => (call, Propagation::MathResult),
            (None, _) if is_library => return None,
            (None, NonFiniteWay::Computed) => (stack.id, Propagation::Computed),
            (None, _) => (stack.id, Propagation::NonFinite),
        };
        let (index, origin) = state.origins.entry(key, &stack, || Source::MathCall);
        origin.lanes.0 |= lanes.0;
        // A math function may prepare a constant that it doesn't return, so an operation says more.
        if event.way != NonFiniteWay::Selected || matches!(origin.source, Source::MathCall) {
            origin.source = Source::NonFinite(event.clone());
        }
        Some(Verdict { label: Label { propagation, origin: index }, ..Verdict::default() })
    }
}
