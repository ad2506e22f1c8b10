use super::Reader;
use crate::execute::instruction::{
    Action, Addressing, Encoding, File, MemoryInstruction, MemoryOp, Operand, Registers, Segment,
};
use crate::rule::Kind;
use crate::{Architecture, CachePolicy};

/// In place of a scalar base: there is none.
const OFF: u32 = 0x7f;

impl MemoryInstruction {
    fn new(op: &'static MemoryOp, segment: Segment) -> MemoryInstruction {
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
    fn set_data(&mut self, file: File, data: u32, result: u32) -> Option<()> {
        let registers = |first, size: u32| Registers::new(file, first, size.div_ceil(4) as usize);
        match self.action {
            Action::Load(transfer) => self.result = Some(registers(result, transfer.size)?),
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

    fn send_load_to_local(&mut self) -> Option<()> {
        let Action::Load(transfer) = self.action else { return None };
        self.action = Action::LoadToLocal(transfer);
        (transfer.size <= 4).then_some(())
    }
}

/// `None` inside for no registers, and outside for ones that don't exist.
fn optional(file: File, first: u32, count: usize) -> Option<Option<Registers>> {
    if count == 0 { Some(None) } else { Registers::new(file, first, count).map(Some) }
}

impl Reader {
    pub(super) fn memory(&mut self, encoding: Encoding, op: &'static MemoryOp) -> Option<MemoryInstruction> {
        match encoding {
            Encoding::Smem => self.scalar_memory(op),
            Encoding::Ds => self.local_memory(op),
            _ if self.bit(29) => self.buffer_memory(op),
            _ => self.flat_memory(op),
        }
    }

    fn signed_field(&self, lowest: u32, width: u32) -> i32 {
        crate::math::field_signed(self.bits as i64, lowest, width) as i32
    }

    fn data_file(&self, bit: u32) -> File {
        if self.bit(bit) { File::Accumulator } else { File::Vector }
    }

    fn scalar_memory(&mut self, op: &'static MemoryOp) -> Option<MemoryInstruction> {
        let mut instruction = MemoryInstruction::new(op, Segment::Scalar);
        if !matches!(op.action, Action::Fence(_) | Action::Clock { .. }) {
            let base_count = if op.addressing == Addressing::Buffer { 4 } else { 2 };
            instruction.base = Some(Registers::new(File::Scalar, 2 * self.field(0, 6), base_count)?);
            instruction.policy.sc0 = self.bit(16);
            let (has_immediate, has_register) = (self.bit(17), self.bit(14));
            instruction.offset = has_immediate.then(|| self.signed_field(32, 21));
            if has_register || !has_immediate {
                instruction.scalar_offset =
                    self.source(self.field(if has_register { 57 } else { 32 }, 7), Kind::B32, 1)?;
            }
        }
        instruction.set_data(File::Scalar, self.field(6, 7), self.field(6, 7))?;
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
        (self.bit(16) == is_grid).then_some(MemoryInstruction {
            result: optional(file, self.field(56, 8), result)?,
            address: optional(if is_grid { file } else { File::Vector }, self.field(32, 8), address)?,
            data: [datum(0, 40)?, datum(1, 48)?],
            offset: Some(self.field(0, 16) as i32),
            ..MemoryInstruction::new(op, Segment::Local)
        })
    }

    fn flat_memory(&self, op: &'static MemoryOp) -> Option<MemoryInstruction> {
        let segment = *[Segment::Flat, Segment::Scratch, Segment::Global].get(self.field(14, 2) as usize)?;
        let mut instruction = MemoryInstruction::new(op, segment);
        let has_base = segment != Segment::Flat && self.field(48, 7) != OFF;
        let is_gfx942 = self.architecture == Architecture::Gfx942;
        let (address_count, base_count) = match segment {
            Segment::Scratch if is_gfx942 => (usize::from(self.bit(13)), usize::from(has_base)),
            Segment::Scratch => (usize::from(!has_base), usize::from(has_base)),
            _ if has_base => (1, 2),
            _ => (2, 0),
        };
        instruction.address = optional(File::Vector, self.field(32, 8), address_count)?;
        instruction.base = optional(File::Scalar, self.field(48, 7), base_count)?;
        instruction.offset =
            Some(if segment == Segment::Flat { self.field(0, 13) as i32 } else { self.signed_field(0, 13) });
        instruction.policy = CachePolicy { sc0: self.bit(16), sc1: self.bit(25), non_temporal: self.bit(17) };
        if self.bit(13) && !is_gfx942 {
            instruction.send_load_to_local()?;
        }
        instruction.set_data(self.data_file(55), self.field(40, 8), self.field(56, 8))?;
        let exists = match instruction.action {
            Action::Atomic(_) => segment != Segment::Scratch,
            Action::LoadToLocal(_) => segment != Segment::Flat,
            _ => true,
        };
        exists.then_some(instruction)
    }

    fn buffer_memory(&mut self, op: &'static MemoryOp) -> Option<MemoryInstruction> {
        let (offset, indexed) = (self.bit(12), self.bit(13));
        let mut instruction = MemoryInstruction::new(op, Segment::Buffer { indexed, offset });
        instruction.policy = CachePolicy { sc0: self.bit(14), sc1: self.bit(15), non_temporal: self.bit(17) };
        match op.action {
            Action::Fence(_) => return Some(instruction),
            Action::LoadToLocal(_) => return None,
            _ if self.bit(16) => instruction.send_load_to_local()?,
            _ => {}
        }
        instruction.address = optional(File::Vector, self.field(32, 8), usize::from(offset) + usize::from(indexed))?;
        instruction.base = Some(Registers::new(File::Scalar, 4 * self.field(48, 5), 4)?);
        instruction.scalar_offset = self.source(self.field(56, 8), Kind::B32, 1)?;
        instruction.offset = Some(self.field(0, 12) as i32);
        instruction.set_data(self.data_file(55), self.field(40, 8), self.field(40, 8))?;
        Some(instruction)
    }
}
