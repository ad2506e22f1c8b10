//! Dual issue: two vector instructions in one, both of which read their operands before either writes.

use super::{Body, File, Instruction, Operand, Registers, VectorInstruction, VectorOp};
use crate::Subtarget;

/// Holds a result for a moment. No chip has both dual issue and accumulation registers.
const SPARE: Registers = Registers { file: File::Accumulator, first: 0, count: 1 };

pub struct DualInstruction {
    /// As they are written, each with its mnemonic.
    pub halves: [(&'static str, VectorInstruction); 2],
    /// Vector instructions that do the same, one after the other.
    pub parts: Vec<Instruction>,
}

impl DualInstruction {
    /// The instruction of `length` bytes at `address`. `copy` is the row of `v_mov_b32`.
    pub fn new(
        halves: [(&'static str, VectorInstruction); 2],
        copy: &'static VectorOp,
        (subtarget, address, length): (Subtarget, u64, u8),
    ) -> DualInstruction {
        let [x, y] = halves.map(|(_, half)| half);
        let spoils = |first: &VectorInstruction, second: &VectorInstruction| {
            second.sources.iter().any(|source| source.registers() == first.result)
        };
        let order = match (spoils(&x, &y), spoils(&y, &x)) {
            (false, _) => vec![x, y],
            (true, false) => vec![y, x],
            (true, true) => {
                let sources = [Operand::Registers(SPARE), Operand::None, Operand::None];
                let finish = VectorInstruction { op: copy, sources, flag_source: Operand::None, ..x };
                vec![VectorInstruction { result: Some(SPARE), ..x }, y, finish]
            }
        };
        let part = |vector: VectorInstruction| Instruction {
            subtarget,
            mnemonic: vector.op.name,
            address,
            length,
            body: Body::Vector(vector),
        };
        DualInstruction { halves, parts: order.into_iter().map(part).collect() }
    }

    /// The bodies of its parts.
    pub fn vectors(&self) -> impl Iterator<Item = &VectorInstruction> {
        self.parts.iter().filter_map(|part| if let Body::Vector(vector) = &part.body { Some(vector) } else { None })
    }
}
