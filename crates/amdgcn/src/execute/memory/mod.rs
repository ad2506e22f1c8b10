//! Memory instructions in general: finds each lane's address, tells the observer, checks, and then moves the data.

mod address;
mod atomics;
pub mod crossbar;
pub(super) mod image;
mod spaces;

use std::sync::atomic::{Ordering, fence};

use lanedb_machine::{Address, LaneMask, Space};

use self::address::find_parts;
pub use self::address::private_buffer_base;
pub use self::atomics::{BlindUpdate, LocalUpdate, update_global_blindly, update_local, update_local_blindly};
pub(super) use self::crossbar::{source_lanes, transpose};
use self::spaces::Spaces;
use super::taint::Accesses;
use super::vector::FloatMode;
use super::{Context, Flow, Handler, Step, Variant, after_observer, control, each_lane};
use crate::execute::instruction::{
    Action, Addressing, Body, File, Half, MemoryInstruction, Registers, Segment, Transfer,
};
use crate::wave::sgpr;
use crate::{Access, AccessKind, Exit, Fault, Fence, Generation, LANES, Row, Verdict, Wave};

/// The lanes of an instruction that access one space, or its second access.
pub struct Part {
    pub space: Space,
    pub lanes: u64,
    pub addresses: [u64; LANES],
    size: u32,
    /// Where its share of the instruction's data and of its result starts.
    row: usize,
}

/// An instruction's parts. They are large, so their room is kept and they are made in place.
pub(super) struct Parts {
    room: Vec<Part>,
    count: usize,
}

impl Parts {
    #[inline(always)]
    fn add(&mut self, space: Space, lanes: u64, size: u32, address: impl Fn(usize) -> u64) -> &mut Part {
        if self.count == self.room.len() {
            self.room.push(Part { space, lanes, addresses: [0; LANES], size, row: 0 });
        }
        let part = &mut self.room[self.count];
        (part.space, part.lanes, part.size, part.row, self.count) = (space, lanes, size, 0, self.count + 1);
        for lane in 0..LANES {
            part.addresses[lane] = address(lane);
        }
        part
    }

    #[inline(always)]
    fn all(&mut self) -> &mut [Part] {
        &mut self.room[..self.count]
    }
}

/// Space for one instruction's values.
pub(super) struct Values {
    parts: Parts,
    data: [Row; 4],
    result: [Row; 16],
    marks: Accesses,
}

impl Values {
    pub const ZERO: Values = Values {
        parts: Parts { room: Vec::new(), count: 0 },
        data: [Row::ZERO; 4],
        result: [Row::ZERO; 16],
        marks: Accesses::NONE,
    };
}

pub(super) fn general_handler(instruction: &MemoryInstruction) -> Handler {
    match instruction.action {
        Action::Load(_) | Action::Store(_) | Action::Atomic(_) | Action::LoadToLocal(_) | Action::LoadTransposed(_) => {
            access
        }
        Action::Swizzle | Action::Permute { .. } => crossbar::permute,
        _ => without_access,
    }
}

/// The accesses that these lanes would make.
pub fn parts_of(wave: &Wave, instruction: (&MemoryInstruction, Generation), lanes: u64) -> Vec<Part> {
    let mut parts = Parts { room: Vec::new(), count: 0 };
    find_parts(wave, instruction, lanes, instruction.0.action.size(), &mut parts);
    parts.room
}

fn instruction_of(step: &Step) -> &MemoryInstruction {
    match &step.instruction.body {
        Body::Memory(instruction) => instruction,
        _ => unreachable!("lowering gives these handlers only to memory instructions"),
    }
}

fn without_access(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    let instruction = instruction_of(step);
    match (instruction.action, instruction.result, instruction.address) {
        (Action::Fence(kind), ..) => {
            // The host reorders nothing but a load before an earlier store, and one core runs a whole group.
            if kind != Fence::Group {
                fence(Ordering::SeqCst);
            }
            return control::report_fence(wave, step, context, kind);
        }
        (Action::Clock { real }, Some(result), _) => {
            let cycles = context.retired_before(step.position());
            wave.set_pair(result.first, if real { context.environment.global.nanoseconds() / 10 } else { cycles });
        }
        (Action::Count(sign), Some(result), _) => crossbar::count(wave, instruction, result, sign, context),
        (Action::GridBarrier, _, Some(others)) => {
            let lane = wave.exec().first().unwrap_or(0) as usize;
            return context.stop_after(Exit::GridBarrier(wave.rows(others)[0][lane].saturating_add(1)));
        }
        _ => {}
    }
    Flow::Next
}

/// A load, a store or an atomic.
pub(super) fn access(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    observed(wave, step, context, |_, _| false)
}

/// The same, but tries `quick` first if the observer lets every lane go ahead. That returns whether it could.
#[inline(always)]
pub(super) fn observed(
    wave: &mut Wave,
    step: &Step,
    context: &mut Context<'_, '_>,
    quick: impl FnOnce(&mut Wave, &mut Context<'_, '_>) -> bool,
) -> Flow {
    let verdict = observe(wave, step, context);
    if verdict.hold {
        return context.stop_before(Exit::Observed);
    }
    if verdict.skip.is_empty() && quick(wave, context) {
        return after_observer(verdict.stop);
    }
    match transfer(wave, step, context) {
        Ok(()) => after_observer(verdict.stop),
        Err(fault) => context.stop_before(Exit::Fault(Box::new(fault))),
    }
}

impl MemoryInstruction {
    /// See [`Access::is_fixed`].
    #[inline]
    pub(crate) fn is_fixed(&self) -> bool {
        let is_frame_slot =
            |base: Registers| base.count == 1 && matches!(base.first, sgpr::STACK_POINTER | sgpr::FRAME_POINTER);
        let scalar_part = match self.segment {
            Segment::Buffer { .. } => self.scalar_offset.registers(),
            _ => self.base,
        };
        self.address.is_none() && scalar_part.is_none_or(is_frame_slot)
    }
}

fn kind_of(action: Action) -> AccessKind {
    match action {
        Action::Store(_) => AccessKind::Store,
        Action::Atomic(_) => AccessKind::Atomic,
        _ => AccessKind::Load,
    }
}

/// A scalar instruction is lane 0's.
fn active_lanes(wave: &Wave, instruction: &MemoryInstruction) -> u64 {
    match instruction.action {
        _ if instruction.segment == Segment::Scalar => 1,
        Action::LoadTransposed(transposition) if transposition.is_spread => wave.exec().0 & u64::from(u32::MAX),
        _ => wave.exec().0,
    }
}

/// Gathers the instruction's addresses and data, shows them to the observer, and drops the lanes that it skips.
#[inline(always)]
fn observe(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Verdict {
    let instruction = instruction_of(step);
    context.settle(wave, step);
    let Values { parts, data, marks, .. } = &mut context.workspace.memory;
    let (kind, size) = (kind_of(instruction.action), instruction.action.size());
    parts.count = 0;
    let generation = step.instruction.subtarget.generation();
    find_parts(wave, (instruction, generation), active_lanes(wave, instruction), size, parts);
    let parts = parts.all();
    gather_data(wave, instruction, data);

    let writes = kind != AccessKind::Load;
    if context.tracked[usize::from(writes)] {
        for part in parts.iter().filter(|part| part.space == Space::Global && part.lanes != 0) {
            context.environment.global.touch(&part.addresses, LaneMask(part.lanes), part.size, writes);
        }
    }
    let mut all = Verdict::default();
    let Some(observer) = &mut context.environment.observer else { return all };
    let (rows, blind_update, float_update) = match instruction.action {
        Action::Store(_) => (1, None, None),
        Action::Atomic(atomic) => {
            let is_blind = atomic.operands == 1 && instruction.result.is_none();
            (atomic.operands, is_blind.then_some(atomic.apply), atomic.float_update())
        }
        _ => (0, None, None),
    };
    let mut shadow = context.follows_values.then(|| wave.shadow.take().unwrap_or_default());
    let is_fixed = instruction.is_fixed();
    let mut private = None;
    for part in parts.iter_mut().filter(|part| part.lanes != 0) {
        let access = Access {
            space: part.space,
            kind,
            lanes: LaneMask(part.lanes),
            addresses: &part.addresses,
            size: part.size,
            scalar: instruction.segment == Segment::Scalar,
            policy: instruction.policy,
            data: if rows == 0 { &[] } else { &data[part.row..][..rows * part.size.div_ceil(4) as usize] },
            blind_update,
            float_update,
            local: context.environment.local,
            pointer_offset: (instruction.segment == Segment::Flat).then(|| instruction.offset.unwrap_or(0)),
            is_fixed,
            is_paired: matches!(instruction.op.addressing, Addressing::Pair(_)),
            taint: None,
        };
        let taint = shadow.as_deref().and_then(|shadow| marks.inspect(wave, shadow, instruction, &access, part.row));
        let verdict = observer.access(wave, &Access { taint, ..access });
        let lanes = part.lanes & !verdict.skip.0;
        if let Some(values) = verdict.label.is_some().then(|| observer.values()).flatten() {
            marks.add_loaded(part.row, lanes, verdict.label, values.marked_bytes());
        }
        if part.space == Space::PrivateLane {
            private = Some(Access { lanes: LaneMask(lanes), ..access });
        }
        part.lanes = lanes;
        all.skip.0 |= verdict.skip.0;
        (all.stop, all.hold) = (all.stop | verdict.stop, all.hold | verdict.hold);
    }
    if let Some(mut shadow) = shadow.take() {
        if all.hold {
            marks.abandon();
        } else {
            marks.commit(wave, &mut shadow, &mut **observer, instruction, private.as_ref());
        }
        // The wave comes back with steps that follow every instruction.
        all.stop |= context.variant < Variant::Values && !shadow.registers.is_empty();
        wave.shadow = Some(shadow);
    }
    all
}

#[inline(always)]
fn gather_data(wave: &Wave, instruction: &MemoryInstruction, data: &mut [Row; 4]) {
    let mut free = data.iter_mut();
    for registers in instruction.data.into_iter().flatten() {
        if registers.file == File::Scalar {
            wave.sgprs[registers.range()].iter().zip(&mut free).for_each(|(value, row)| row[0] = *value);
        } else {
            wave.rows(registers).iter().zip(&mut free).for_each(|(value, row)| *row = *value);
        }
    }
    if let Action::Store(Transfer { half: Half::High, .. }) = instruction.action {
        data[0].iter_mut().for_each(|value| *value >>= 16);
    }
}

/// Makes the accesses that [`observe`] has prepared, or none of them.
fn transfer(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Result<(), Fault> {
    let instruction = instruction_of(step);
    let Values { parts, data, result, .. } = &mut context.workspace.memory;
    let (kind, parts) = (kind_of(instruction.action), &*parts.all());
    if kind == AccessKind::Store && parts.iter().all(|part| part.lanes == 0) {
        return Ok(());
    }
    let is_scalar = instruction.segment == Segment::Scalar;
    let (exec, mode) = (wave.exec(), FloatMode(wave.mode));
    let fault = |part: &Part, bad: u64| match each_lane(bad).next() {
        None => Ok(()),
        Some(first) => {
            let address = Address::new(part.space, part.addresses[first]);
            Err(Fault { lanes: if is_scalar { exec } else { LaneMask(bad) }, address, size: part.size, kind })
        }
    };
    result[..filled_rows(instruction)].fill(Row::ZERO);

    let mut spaces = Spaces::new(wave, context.environment);
    if kind != AccessKind::Load {
        parts.iter().try_for_each(|part| fault(part, spaces.unwritable(part, kind)))?;
    }
    for part in parts.iter() {
        let bad = match instruction.action {
            Action::Store(_) => spaces.store(part, &data[part.row..]),
            Action::Atomic(atomic) if part.space == Space::Local && atomics::flushes(atomic, mode) => {
                let apply = |values| atomics::apply_flushing(atomic, instruction.op.name, mode, values);
                spaces.update(part, apply, &data[part.row..], &mut result[part.row..])
            }
            Action::Atomic(atomic) if part.space == Space::Local => {
                (atomic.update_local)(spaces.all_local(), part, &data[part.row..], &mut result[part.row..]);
                0
            }
            Action::Atomic(atomic) => spaces.update(part, atomic.apply, &data[part.row..], &mut result[part.row..]),
            _ => spaces.load(part, is_scalar, &mut result[part.row..]),
        };
        fault(part, bad)?;
    }
    write_back(wave, instruction, result, context.environment.local);
    Ok(())
}

fn loaded_rows(instruction: &MemoryInstruction) -> usize {
    instruction.action.size().div_ceil(4) as usize
}

/// How many rows its accesses fill. That is more than its result has, if they are spread over more lanes.
pub(super) fn filled_rows(instruction: &MemoryInstruction) -> usize {
    loaded_rows(instruction).max(instruction.result.map_or(0, |registers| registers.count.into()))
}

fn write_back(wave: &mut Wave, instruction: &MemoryInstruction, result: &mut [Row], local: &mut [u8]) {
    let lanes = wave.exec().0;
    let loaded = match instruction.action {
        Action::Load(transfer) | Action::LoadToLocal(transfer) if transfer.size < 4 => {
            result[0].iter_mut().for_each(|value| *value = transfer.extend(*value));
            transfer.filled_bits()
        }
        Action::LoadTransposed(transposition) => {
            transpose(result, transposition);
            u32::MAX
        }
        _ => u32::MAX,
    };
    let written = if instruction.keeps_other_half { loaded } else { u32::MAX };
    match instruction.result {
        Some(registers) if registers.file == File::Scalar => {
            wave.sgprs[registers.range()].iter_mut().zip(result).for_each(|(register, row)| *register = row[0]);
        }
        Some(registers) => {
            wave.rows_mut(registers)
                .iter_mut()
                .zip(result)
                .for_each(|(register, row)| register.merge(row, lanes, written));
        }
        None if matches!(instruction.action, Action::LoadToLocal(_)) => {
            let start = (wave.sgpr(sgpr::M0) & 0x3ffff).wrapping_add_signed(instruction.offset.unwrap_or(0)) as usize;
            let (words, _) = local.get_mut(start..).unwrap_or_default().as_chunks_mut();
            // Three words take the room of four.
            let count = loaded_rows(instruction);
            for (lane, words) in words.chunks_mut(count.next_power_of_two()).enumerate().take(LANES) {
                let loaded = result[..count].iter().filter(|_| lanes >> lane & 1 != 0);
                words.iter_mut().zip(loaded).for_each(|(word, row)| *word = row[lane].to_le_bytes());
            }
        }
        None => {}
    }
}
