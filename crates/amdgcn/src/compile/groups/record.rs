//! Rehearses a group in the interpreter, and translates each instruction just before that runs it. The rehearsal has waves
//! of its own and leaves out the writes to global memory, so it can be dropped at any point.

use std::collections::VecDeque;

use lanedb_jit::{Compare, Compiled, Symbol, Variables};
use lanedb_machine::Space;

use super::LONGEST_GROUP;
use crate::compile::Traces;
use crate::compile::control::Sequel;
use crate::compile::record::Translation;
use crate::compile::runner::{Shared, pointer};
use crate::compile::traces::{Parts, Reason};
use crate::execute::instruction::{Action, Body, File, Instruction};
use crate::execute::memory::parts_of;
use crate::execute::{Context, Flow, Variant, Watcher, ends_divergence};
use crate::wave::sgpr;
use crate::{Code, Launch, Wave};

/// What the translation of a group keeps track of.
#[derive(Default)]
pub(in crate::compile) struct WholeGroup {
    /// Whether a wave has been at a barrier or has written shared memory.
    pub has_shared: bool,
    /// The start of the window of each store to global memory that waits, and what that was in the rehearsal.
    pub stored: Vec<(Symbol<u64>, Option<u64>)>,
}

/// Gives the code, its parts, and [`GroupTrace::retired`](super::GroupTrace::retired).
#[cold]
pub(super) fn record(
    (code, traces): (&Code, &Traces),
    launch: &Launch,
    coordinates: [u32; 3],
    expects_exec: bool,
    context: &mut Context<'_, '_>,
) -> Option<(Compiled, Parts, Vec<u64>)> {
    let start = |index| {
        let mut wave = Wave::default();
        wave.start(launch, coordinates, index);
        (index, wave, Variables::default())
    };
    let mut waves: VecDeque<_> = (0..launch.waves_per_group()).map(start).collect();
    let first = &waves.front()?.1;
    (context.watcher == Watcher::Nobody && Variant::Plain.with_mode(first.mode) == Variant::Plain).then_some(())?;
    let mut translation = Translation::new(traces, first, Watcher::Nobody, 0);
    (translation.group, translation.expects_exec) = (Some(WholeGroup::default()), expects_exec);
    let mut retired = vec![0];
    translation.restart_at_wave(0);
    while let Some((index, mut wave, mut variables)) = waves.pop_front() {
        translation.trace.switch(&mut variables);
        if wave.retired == 0 {
            translation.start_wave(launch, &wave);
        }
        let has_ended = translation.turn(code, launch, &mut wave, context)?;
        translation.trace.switch(&mut variables);
        let group = translation.group.as_mut()?;
        group.has_shared |= !has_ended;
        if !has_ended {
            waves.push_back((index, wave, variables));
        } else if !group.has_shared || waves.is_empty() {
            group.stored.clear();
            translation.trace.commit_stores();
            translation.restart_at_wave(index + 1);
            retired.push(translation.parts.addresses.len() as u64);
        }
    }
    let end = translation.exit(0, Reason::End, None);
    translation.leave(end);
    let Translation { trace, parts, .. } = translation;
    Some((trace.compile()?, parts, retired))
}

fn writes_global(instruction: &Instruction, wave: &Wave) -> bool {
    let Body::Memory(memory) = &instruction.body else { return false };
    let parts = || parts_of(wave, (memory, instruction.subtarget.generation()), wave.exec().0);
    matches!(memory.action, Action::Store(_) | Action::Atomic(_)) && parts().iter().any(|it| it.space == Space::Global)
}

impl Translation<'_> {
    /// From now on it leaves with this many waves ended, which it gives in place of an address.
    fn restart_at_wave(&mut self, ended: usize) {
        self.fallback = (self.exit(ended as u64, Reason::Miss, None), ended as u64);
    }

    /// Gives the current wave's registers what `wave` has started with.
    fn start_wave(&mut self, launch: &Launch, wave: &Wave) {
        for number in 0..sgpr::ZERO {
            let value = match wave.sgpr(number) {
                _ if launch.varies_by_group(number) => {
                    self.trace.fixed(Shared::initial(number), u32::MAX.into()).cast()
                }
                0 => continue,
                known => Symbol::constant(known),
            };
            self.set_sgpr(number, value);
        }
        for (number, ids) in wave.vgprs.iter().enumerate().take(3) {
            let (place, ids) = (self.row(pointer::VECTORS, number), self.trace.table(|lane| ids[lane]));
            self.trace.write_row(place, ids, Symbol::constant(self.all_lanes));
        }
    }

    /// Follows a wave to its next barrier, or to its end, which gives `true`.
    fn turn(&mut self, code: &Code, launch: &Launch, wave: &mut Wave, context: &mut Context<'_, '_>) -> Option<bool> {
        let exec = self.exec();
        self.trace.activate(exec, self.fallback.0);
        loop {
            let is_short = (self.parts.addresses.len() as u64) < LONGEST_GROUP;
            (is_short && code.contains(wave.pc) && !code.has_breakpoint(wave.pc)).then_some(())?;
            self.parts.addresses.push(wave.pc);
            let instruction = code.instruction_at(wave.pc);
            let sequel = self.translate(&instruction, wave, context)?;
            self.calls.clear();
            if writes_global(&instruction, wave) {
                (wave.pc, wave.retired) = (instruction.next(), wave.retired + 1);
                continue;
            }
            match (code.block_of_one(wave.pc, Variant::Plain).run(0..1, wave, context), sequel) {
                (Flow::StopBefore | Flow::StopAfter, _) => return None,
                (flow @ (Flow::Barrier | Flow::End), _) => return Some(flow == Flow::End),
                (_, Sequel::Branch(is_taken)) => {
                    self.require(if wave.pc == instruction.next() { !is_taken } else { is_taken });
                    self.expect_exec(wave);
                }
                (_, Sequel::Jump(target)) => self.assume(target, wave.pc),
                _ if ends_divergence(&instruction.body) => self.expect_exec(wave),
                _ => self.expect_group_size(&instruction, launch, wave),
            }
        }
    }

    /// A word that is loaded as `blockDim` is likely to be that. Loops over shared memory often start from it.
    fn expect_group_size(&mut self, instruction: &Instruction, launch: &Launch, wave: &Wave) {
        let Body::Memory(memory) = &instruction.body else { return };
        let packed = launch.group_size[0] | launch.group_size[1] << 16;
        for number in memory.result.iter().filter(|it| it.file == File::Scalar).flat_map(|it| it.range()) {
            if wave.sgprs[number] == packed {
                let word = self.sgpr(number as u8);
                self.assume(word, packed);
            }
        }
    }

    /// Takes note of an access to global memory in the window at `start`. A load would pass the stores that wait, so it
    /// must be in another.
    pub fn order_in_group(&mut self, start: Symbol<u64>, seen: Option<u64>, writes: bool) -> Option<()> {
        let Some(group) = &mut self.group else { return Some(()) };
        if writes {
            group.stored.push((start, seen));
            return Some(());
        }
        for (other, other_seen) in group.stored.clone() {
            (seen.is_none() || seen != other_seen).then_some(())?;
            self.require(start.ne(&other));
        }
        Some(())
    }
}
