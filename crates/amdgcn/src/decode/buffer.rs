use super::Reader;
use super::memory::optional;
use crate::Family;
use crate::Generation::{Gfx9, Gfx10, Gfx11, Gfx12};
use crate::execute::instruction::{Action, Addressing, File, MemoryInstruction, MemoryOp, Registers, Segment};
use crate::rule::Kind;

impl Reader {
    pub(super) fn buffer_memory(&mut self, op: &'static MemoryOp) -> Option<MemoryInstruction> {
        // The bits that say which of an offset and an index there are, and the one that asks for a status word too.
        let (switches, status, policy) = match self.generation {
            Gfx9 => (
                12,
                (self.subtarget.architecture.family() < Family::Cdna2).then_some(55),
                self.policy_bits([14, 15, 17]),
            ),
            Gfx10 => (12, Some(55), self.policy_bits([14, 15, 54])),
            Gfx11 => (54, Some(53), self.policy_bits([14, 13, 12])),
            Gfx12 => (62, Some(22), self.scoped_policy(op.action, 50, 3)),
        };
        let (offset, indexed) = (self.bit(switches), self.bit(switches + 1));
        let segment = Segment::Buffer { indexed, offset };
        let mut instruction = MemoryInstruction { policy, ..MemoryInstruction::new(op, segment) };
        match op.action {
            Action::Fence(_) => return Some(instruction),
            Action::LoadToLocal(_) | Action::LoadTransposed(_) => return None,
            _ if op.addressing == Addressing::ByLane || status.is_some_and(|bit| self.bit(bit)) => return None,
            _ if self.generation <= Gfx10 && self.bit(16) => instruction.send_load_to_local()?,
            _ => {}
        }
        let [address, data, resource, scalar_offset, immediate] = match self.generation {
            Gfx12 => [(64, 8), (32, 8), (43, 5), (0, 7), (72, 24)],
            _ => [(32, 8), (40, 8), (48, 5), (56, 8), (0, 12)],
        }
        .map(|(lowest, width)| self.field(lowest, width));
        instruction.address = optional(File::Vector, address, usize::from(offset) + usize::from(indexed))?;
        instruction.base = Some(Registers::new(File::Scalar, 4 * resource, 4)?);
        instruction.scalar_offset = self.source(scalar_offset, Kind::B32, 1)?;
        instruction.offset = Some((immediate << 8) as i32 >> 8);
        instruction.set_data(self.data_file(55), data, data)?;
        Some(instruction)
    }
}
