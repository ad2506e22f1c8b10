use super::Reader;
use crate::Generation::{Gfx9, Gfx10, Gfx11, Gfx12};
use crate::execute::instruction::{
    Action, Addressing, Encoding, File, MemoryInstruction, MemoryOp, Operand, Registers, Segment,
};
use crate::rule::Kind;
use crate::{CachePolicy, Family, Fence, Scope};

/// In place of a scalar base: there is none.
const OFF: u32 = 0x7f;

impl MemoryInstruction {
    pub(super) fn new(op: &'static MemoryOp, segment: Segment) -> MemoryInstruction {
        MemoryInstruction {
            op,
            action: op.action,
            segment,
            result: None,
            address: None,
            data: [None; 2],
            base: None,
            scalar_offset: Operand::None,
            offset: None,
            policy: CachePolicy::default(),
            keeps_other_half: false,
        }
    }

    /// Fills in the registers that an access outside shared memory loads and stores.
    pub(super) fn set_data(&mut self, file: File, data: u32, result: u32) -> Option<()> {
        let registers = |first, size: u32| Registers::new(file, first, size.div_ceil(4) as usize);
        match self.action {
            Action::Load(transfer) => self.result = Some(registers(result, transfer.size)?),
            Action::LoadTransposed(it) => self.result = Some(registers(result, it.result_size())?),
            Action::Store(transfer) => self.data[0] = Some(registers(data, transfer.size)?),
            Action::Atomic(atomic) => {
                self.data[0] = Some(registers(data, atomic.size * atomic.operands as u32)?);
                if self.policy.sc0 {
                    self.result = Some(registers(result, atomic.size)?);
                }
            }
            Action::Clock { .. } => self.result = Some(registers(result, 8)?),
            _ => {}
        }
        Some(())
    }

    pub(super) fn send_load_to_local(&mut self) -> Option<()> {
        let Action::Load(transfer) = self.action else { return None };
        self.action = Action::LoadToLocal(transfer);
        (transfer.size != 8).then_some(())
    }
}

/// `None` inside for no registers, and outside for ones that don't exist.
pub(super) fn optional(file: File, first: u32, count: usize) -> Option<Option<Registers>> {
    if count == 0 { Some(None) } else { Registers::new(file, first, count).map(Some) }
}

impl Reader {
    pub(super) fn memory(&mut self, encoding: Encoding, op: &'static MemoryOp) -> Option<MemoryInstruction> {
        match encoding {
            Encoding::Smem => self.scalar_memory(op),
            Encoding::Ds => self.local_memory(op),
            Encoding::Mubuf => self.buffer_memory(op),
            _ => self.flat_memory(op),
        }
    }

    pub(super) fn data_file(&self, bit: u32) -> File {
        if self.generation == Gfx9 && self.bit(bit) { File::Accumulator } else { File::Vector }
    }

    /// The policy in the bits with these numbers.
    pub(super) fn policy_bits(&self, [sc0, sc1, non_temporal]: [u32; 3]) -> CachePolicy {
        let (sc0, sc1, non_temporal) = (self.bit(sc0), self.bit(sc1), self.bit(non_temporal));
        CachePolicy { sc0, sc1, non_temporal, ..CachePolicy::default() }
    }

    /// The policy of gfx12: a scope at this bit, and then a hint of `hint_width` bits.
    pub(super) fn scoped_policy(&self, action: Action, lowest: u32, hint_width: u32) -> CachePolicy {
        let scope = [Scope::Unit, Scope::Engine, Scope::Device, Scope::System][self.field(lowest, 2) as usize];
        let hint = self.field(lowest + 2, hint_width) as u8;
        CachePolicy { sc0: matches!(action, Action::Atomic(_)) && hint & 1 != 0, scope, hint, ..CachePolicy::default() }
    }

    fn scalar_memory(&mut self, op: &'static MemoryOp) -> Option<MemoryInstruction> {
        let mut instruction = MemoryInstruction::new(op, Segment::Scalar);
        if !matches!(op.action, Action::Fence(_) | Action::Clock { .. }) {
            let base_count = if op.addressing == Addressing::Buffer { 4 } else { 2 };
            if !op.name.ends_with("pc_rel") {
                instruction.base = Some(Registers::new(File::Scalar, 2 * self.field(0, 6), base_count)?);
            }
            let bits = |sc0, sc1| CachePolicy { non_temporal: false, ..self.policy_bits([sc0, sc1, 0]) };
            let offset = self.signed_field(32, if self.generation == Gfx12 { 24 } else { 21 });
            let (policy, offset, register) = match self.generation {
                Gfx9 => {
                    let (has_immediate, has_register) = (self.bit(17), self.bit(14));
                    let register = if has_register { Some(57) } else { (!has_immediate).then_some(32) };
                    (CachePolicy { sc1: false, ..bits(16, 0) }, has_immediate.then_some(offset), register)
                }
                Gfx10 => (bits(16, 14), Some(offset), Some(57)),
                Gfx11 => (bits(14, 13), Some(offset), Some(57)),
                Gfx12 => (self.scoped_policy(op.action, 21, 2), Some(offset), Some(57)),
            };
            (instruction.policy, instruction.offset) = (policy, offset);
            if let Some(lowest) = register {
                instruction.scalar_offset = self.source(self.field(lowest, 7), Kind::B32, 1)?;
            }
        }
        let data = self.field(6, 7);
        match op.action {
            Action::Prefetch(_) => instruction.action = Action::Prefetch(data as u8),
            Action::Load(transfer) => {
                instruction.result = Some(self.scalars(data, transfer.size.div_ceil(4) as usize)?)
            }
            _ => instruction.set_data(File::Scalar, data, data)?,
        }
        Some(instruction)
    }

    fn local_memory(&self, op: &'static MemoryOp) -> Option<MemoryInstruction> {
        let rows = |size: u32| size.div_ceil(4) as usize;
        let parts = if matches!(op.addressing, Addressing::Pair(_)) { 2 } else { 1 };
        let own_address = usize::from(op.addressing != Addressing::ByLane);
        // How many registers hold the address, each datum and the result, and how many data there are.
        let (address, datum, result, data) = match op.action {
            Action::Load(transfer) => (own_address, 0, parts * rows(transfer.size), 0),
            Action::Store(transfer) => (own_address, rows(transfer.size), 0, parts),
            Action::Atomic(atomic) => {
                (1, rows(atomic.size), usize::from(atomic.returns) * parts * rows(atomic.size), atomic.operands * parts)
            }
            Action::LoadTransposed(transposition) => (1, 0, rows(transposition.result_size()), 0),
            Action::Swizzle => (1, 0, 1, 0),
            Action::Permute { .. } => (1, 1, 1, 1),
            Action::Count(_) => (0, 0, 1, 0),
            Action::PrepareGridBarrier | Action::GridBarrier => (1, 0, 0, 0),
            _ => (0, 0, 0, 0),
        };
        // Compute kernels use the global data share only for the grid's barrier.
        let is_grid = matches!(op.action, Action::PrepareGridBarrier | Action::GridBarrier);
        let file = self.data_file(25);
        let datum = |index: usize, lowest| optional(file, self.field(lowest, 8), if index < data { datum } else { 0 });
        (self.bit(if self.generation == Gfx9 { 16 } else { 17 }) == is_grid).then_some(MemoryInstruction {
            result: optional(file, self.field(56, 8), result)?,
            address: optional(if is_grid { file } else { File::Vector }, self.field(32, 8), address)?,
            data: [datum(0, 40)?, datum(1, 48)?],
            offset: Some(self.field(0, 16) as i32),
            ..MemoryInstruction::new(op, Segment::Local)
        })
    }

    fn flat_memory(&self, op: &'static MemoryOp) -> Option<MemoryInstruction> {
        let architecture = self.subtarget.architecture;
        // Where the segment, the base, the address, the data and the result are, and how many bits the offset has.
        let (lowest, (offset_lowest, offset_width), policy) = match self.generation {
            Gfx9 => ([14, 48, 32, 40, 56], (0, 13), self.policy_bits([16, 25, 17])),
            Gfx10 => ([14, 48, 32, 40, 56], (0, 12), self.policy_bits([16, 12, 17])),
            Gfx11 => ([16, 48, 32, 40, 56], (0, 13), self.policy_bits([14, 13, 15])),
            Gfx12 => ([24, 0, 64, 55, 32], (72, 24), self.scoped_policy(op.action, 50, 3)),
        };
        let [segment, base, address, data, result] = lowest.map(|lowest| self.field(lowest, 8));
        let segment = *[Segment::Flat, Segment::Scratch, Segment::Global].get(segment as usize & 3)?;
        let mut instruction = MemoryInstruction { policy, ..MemoryInstruction::new(op, segment) };
        if let Action::Fence(_) = op.action {
            if policy.scope < Scope::Device {
                instruction.action = Action::Fence(Fence::Group);
            }
            return (segment == Segment::Global).then_some(instruction);
        }
        let base = base & 0x7f;
        let has_base = segment != Segment::Flat && base != OFF && !self.is_null(base);
        let has_address = match self.generation {
            Gfx9 if architecture.is_gfx94() => self.bit(13),
            Gfx9 => !has_base,
            Gfx10 => self.is_null(base),
            Gfx11 => self.bit(55),
            Gfx12 => self.bit(49),
        };
        let (address_count, base_count) = match segment {
            Segment::Scratch => (usize::from(has_address), usize::from(has_base)),
            _ if op.addressing == Addressing::ByLane => (0, 2 * usize::from(has_base)),
            _ if has_base => (1, 2),
            _ => (2, 0),
        };
        instruction.address = optional(File::Vector, address, address_count)?;
        instruction.base = if base_count == 0 { None } else { Some(self.scalars(base, base_count)?) };
        instruction.offset = Some(match segment {
            Segment::Flat if self.generation != Gfx12 => self.field(offset_lowest, offset_width) as i32,
            _ => self.signed_field(offset_lowest, offset_width),
        });
        if self.bit(13) && !architecture.is_gfx94() && architecture.family() <= Family::Rdna2 {
            instruction.send_load_to_local()?;
        }
        if let Action::LoadTransposed(transposition) = &mut instruction.action {
            transposition.is_spread = self.subtarget.wave_width == 64;
        }
        instruction.set_data(self.data_file(55), data, result)?;
        let exists = match instruction.action {
            Action::Atomic(_) => segment != Segment::Scratch,
            Action::LoadToLocal(_) => segment != Segment::Flat,
            Action::LoadTransposed(_) => segment == Segment::Global,
            _ => op.addressing != Addressing::ByLane || segment == Segment::Global,
        };
        exists.then_some(instruction)
    }
}
