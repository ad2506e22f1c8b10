//! Rehearses a group in the interpreter, and translates each instruction just before that runs it. The rehearsal has waves
//! of its own and leaves out the writes to global memory, so it can be dropped at any point.

use std::collections::VecDeque;
use std::mem::take;

use lanedb_jit::{Compare, Symbol, Variables};
use lanedb_machine::Space;
use rustc_hash::FxHashMap;

use super::totals::{Reduction, combine};
use super::{FIRST_CREDIT, GroupTrace};
use crate::block::Block;
use crate::compile::Traces;
use crate::compile::control::Sequel;
use crate::compile::record::Translation;
use crate::compile::registers::POSITION;
use crate::compile::runner::{Shared, pointer};
use crate::compile::traces::Reason;
use crate::execute::instruction::{Action, Body, File, Instruction, MemoryInstruction};
use crate::execute::memory::parts_of;
use crate::execute::{Context, Flow, Variant, Watcher, ends_divergence};
use crate::wave::sgpr;
use crate::{Code, Launch, Wave};

/// What the translation of a group keeps track of.
#[derive(Default)]
pub(in crate::compile) struct WholeGroup {
    /// Whether a wave has been at a barrier or has written shared memory.
    pub has_shared: bool,
    /// The window of each store to global memory that waits.
    stored: Vec<Used>,
    /// The same for each load from global memory.
    loaded: Vec<Used>,
    writer: Writer,
}

/// The start of a window, and what that was in the rehearsal.
type Used = (Symbol<u64>, Option<u64>);

/// What writes global memory.
#[derive(Clone, Copy, Default)]
enum Writer {
    #[default]
    Nothing,
    /// Only the atomic at this address, in a window that nothing loads from.
    Reduction(u64, Reduction, Used),
    Other,
}

/// A wave that goes more often than this round a loop over memory, between two barriers, is better off with a trace of that.
const MOST_ROUNDS: u32 = 16;

/// What all waves of a rehearsal have in common.
struct Rehearsal<'a> {
    code: &'a Code,
    launch: &'a Launch,
    /// The most instructions that they may run in all.
    longest: u64,
    decoded: FxHashMap<u64, (Instruction, Block)>,
}

/// Gives `None` if the group runs more than `longest` instructions, or one that can't be compiled.
#[cold]
pub(super) fn record(
    (code, traces): (&Code, &Traces),
    (launch, coordinates): (&Launch, [u32; 3]),
    longest: u64,
    expects_exec: bool,
    context: &mut Context<'_, '_>,
) -> Option<GroupTrace> {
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
    let (mut rehearsal, mut retired) = (Rehearsal { code, launch, longest, decoded: FxHashMap::default() }, vec![0]);
    translation.restart_at_wave(0);
    while let Some((index, mut wave, mut variables)) = waves.pop_front() {
        translation.trace.switch(&mut variables);
        if wave.retired == 0 {
            translation.start_wave(launch, &wave);
        }
        let has_ended = translation.turn(&mut rehearsal, &mut wave, context)?;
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
    let Translation { trace, parts, group, .. } = translation;
    let reduction = if let Writer::Reduction(_, reduction, _) = group?.writer { Some(reduction) } else { None };
    reduction.inspect(|reduction| trace.redirect(reduction.function(), combine as *const ()));
    Some(GroupTrace { code: trace.compile()?, parts, retired, reduction, credit: FIRST_CREDIT.into() })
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
        for axis in 0..3 {
            let coordinate = self.trace.fixed(Shared::GROUP.plus(8 * axis as i32), u32::MAX.into());
            self.trace.write(POSITION.group[axis], coordinate.cast::<u32>());
            self.trace.write(POSITION.group_size[axis], Symbol::constant(wave.position.group_size[axis]));
        }
        self.trace.write(POSITION.index, Symbol::constant(wave.position.index));
        for (number, ids) in wave.vgprs.iter().enumerate().take(3) {
            let (place, ids) = (self.row(pointer::VECTORS, number), self.trace.table(|lane| ids[lane]));
            self.trace.write_row(place, ids, Symbol::constant(self.all_lanes));
        }
    }

    /// Follows a wave to its next barrier, or to its end, which gives `true`.
    fn turn(&mut self, rehearsal: &mut Rehearsal<'_>, wave: &mut Wave, context: &mut Context<'_, '_>) -> Option<bool> {
        let (&mut Rehearsal { code, launch, longest, ref mut decoded }, exec) = (rehearsal, self.exec());
        self.trace.activate(exec, self.fallback.0);
        let (mut rounds, mut has_accessed) = (0, false);
        loop {
            let is_short = (self.parts.addresses.len() as u64) < longest && rounds <= MOST_ROUNDS;
            (is_short && code.contains(wave.pc)).then_some(())?;
            if let Some(filter) = code.breakpoint_at(wave.pc) {
                self.pass_breakpoint(&*filter?, wave)?;
            }
            self.parts.addresses.push(wave.pc);
            let decode = |&pc: &u64| (code.instruction_at(pc), code.block_of_one(pc, Variant::Plain));
            let (instruction, block) = &*decoded.entry(wave.pc).or_insert_with_key(decode);
            let sequel = self.translate(instruction, wave, context)?;
            self.calls.clear();
            has_accessed |= matches!(instruction.body, Body::Memory(_));
            if writes_global(instruction, wave) {
                (wave.pc, wave.retired) = (instruction.next(), wave.retired + 1);
                continue;
            }
            match (block.run(0..1, wave, context), sequel) {
                (Flow::StopBefore | Flow::StopAfter, _) => return None,
                (flow @ (Flow::Barrier | Flow::End), _) => return Some(flow == Flow::End),
                (_, Sequel::Branch(is_taken)) => {
                    self.require(if wave.pc == instruction.next() { !is_taken } else { is_taken });
                    self.expect_exec(wave);
                    rounds += u32::from(wave.pc < instruction.address && take(&mut has_accessed));
                }
                (_, Sequel::Jump(target)) => self.assume(target, wave.pc),
                _ if ends_divergence(&instruction.body) => self.expect_exec(wave),
                _ => self.expect_group_size(instruction, launch, wave),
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

    /// Takes note of an access to global memory. A load would pass the stores that wait, so it must be in another window.
    pub fn order_in_group(&mut self, pc: u64, instruction: &MemoryInstruction, used: Used) -> Option<()> {
        let Some(mut group) = self.group.take() else { return Some(()) };
        let (is_alone, others) = match (instruction.action, group.writer) {
            (Action::Load(_), writer) => {
                self.require_apart(used, &group.stored)?;
                group.loaded.push(used);
                (true, if let Writer::Reduction(.., updated) = writer { vec![updated] } else { Vec::new() })
            }
            (Action::Atomic(atomic), Writer::Nothing) if let Some(reduction) = Reduction::of(instruction, atomic) => {
                group.writer = Writer::Reduction(pc, reduction, used);
                (true, group.loaded.clone())
            }
            (_, writer) => (matches!(writer, Writer::Reduction(only, ..) if only == pc), Vec::new()),
        };
        if !is_alone || self.require_apart(used, &others).is_none() {
            group.writer = Writer::Other;
        }
        group.stored.extend((!matches!(instruction.action, Action::Load(_))).then_some(used));
        self.group = Some(group);
        Some(())
    }

    /// Falls back if a window is one of the others. Gives `None` if it was in the rehearsal.
    fn require_apart(&self, (start, seen): Used, others: &[Used]) -> Option<()> {
        (seen.is_none() || others.iter().all(|other| other.1 != seen)).then_some(())?;
        // One that is closed starts at 0, and leaves by itself to be opened.
        others.iter().for_each(|other| self.require(start.ne(&other.0) | start.eq(&Symbol::default())));
        Some(())
    }
}
