//! What an instruction does, in as much detail as a reader of line tables needs.

use std::ops::Range;

use crate::{Bits, Flow, Generation, Instruction};

/// The register that is always 0.
const ZERO: u64 = 255;

/// The kinds of instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// It is padding, or only keeps a warp's lanes together.
    Nothing,
    /// It copies a register, a constant or a kernel's argument.
    Move,
    /// It loads, stores or does both.
    Access {
        /// Whether it writes memory.
        stores: bool,
        /// Whether it names the lane's local memory.
        on_stack: bool,
        /// The bytes, counted from the address in its registers.
        bytes: Range<i64>,
    },
    /// It jumps, returns or ends its lanes. A call is none.
    Branch {
        /// How many bytes beyond itself it may go, if it says.
        distance: Option<i64>,
        /// Whether it may also go on to the next instruction.
        conditional: bool,
    },
    /// Anything else, with a word that the instructions for one operation of the source share.
    Other(&'static str),
}

impl Operation {
    /// That of one instruction.
    pub fn of(instruction: &Instruction, generation: Generation) -> Operation {
        const LOCAL_LOAD: u64 = 0x183;
        const LOCAL_STORE: u64 = 0x187;
        let bits = Bits::of(instruction);
        let access = |stores| {
            let (start, size) = (bits.signed(40, 24), [1, 1, 2, 2, 4, 8, 16, 16][bits.field(73, 3) as usize]);
            let on_stack = matches!(bits.opcode(), LOCAL_LOAD | LOCAL_STORE);
            Operation::Access { stores, on_stack, bytes: start..start + size }
        };
        Operation::Other(match bits.opcode() {
            // NOP, BSYNC, BSSY, YIELD and WARPSYNC.
            0x118 | 0x141 | 0x145 | 0x146 | 0x148 => return Operation::Nothing,
            // MOV, CS2R, UMOV, ULDC, S2R, LDC, LDCU, R2UR and S2UR.
            0x002 | 0x005 | 0x082 | 0x0b9 | 0x119 | 0x182 | 0x1ac | 0x0ca | 0x1c2 | 0x1c3 => return Operation::Move,
            // IMAD and HFMA2 with a factor of 0 load constants on a unit that is idle.
            0x024 | 0x031 | 0x035 if bits.field(24, 8) == ZERO => return Operation::Move,
            // LD, LDG, LDL and LDS.
            0x180 | 0x181 | LOCAL_LOAD | 0x184 => return access(false),
            // ST, STG, STL and STS, then the atomics and reductions.
            0x185..=0x188 | 0x18a..=0x18e | 0x1a2 | 0x1a3 | 0x1a6 | 0x1a8 | 0x1a9 => return access(true),
            // BRA, which may test a second predicate or whether its warp has diverged.
            0x147 => {
                let conditional = bits.is_predicated() || bits.field(87, 4) != 7 || bits.field(32, 2) != 0;
                return Operation::Branch { distance: Some(bits.distance(generation)), conditional };
            }
            // BRX, JMP, JMX, EXIT and RET.
            0x149 | 0x14a | 0x14c | 0x14d | 0x150 => {
                return Operation::Branch { distance: None, conditional: bits.is_predicated() };
            }
            0x007 | 0x008 | 0x087 => "select",
            0x009 | 0x017 => "minimum",
            0x00a..=0x00c | 0x02a | 0x08c => "compare",
            0x010 | 0x036 | 0x090 => "add",
            0x011 | 0x025 | 0x091 | 0x0a5 => "address",
            0x012 | 0x092 => "logic",
            0x019 | 0x099 => "shift",
            0x020 | 0x028 | 0x032 => "multiply-floats",
            0x021 | 0x029 | 0x030 => "add-floats",
            0x023 | 0x02b | 0x031 | 0x035 => "fma",
            0x024 | 0x027 | 0x0a4 => "multiply",
            0x11d => "barrier",
            0x143 | 0x144 => "call",
            0x189 => "shuffle",
            _ => "other",
        })
    }
}

/// Where the caller's frame has room for a result that registers can't hold, as a distance from the stack pointer.
/// `code` ends with the call. The caller passes that address in `R4`.
pub fn result_slot(code: &[Instruction], generation: Generation) -> Option<u64> {
    const MOVE: u64 = 0x202;
    const ADD_CONSTANT: u64 = 0x810;
    const STACK_POINTER: u64 = 1;
    let before = code.iter().rev().skip(1).take_while(|&it| Flow::of(it, generation) == Flow::Straight);
    let bits = before.map(Bits::of).find(|bits| bits.field(16, 8) == 4).filter(|bits| !bits.is_predicated())?;
    match bits.field(0, 12) {
        MOVE if bits.field(32, 8) == STACK_POINTER => Some(0),
        ADD_CONSTANT if bits.field(24, 8) == STACK_POINTER && bits.field(64, 8) == ZERO => Some(bits.field(32, 32)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instruction(low: u64, high: u64) -> Instruction {
        (u128::from(high) << 64 | u128::from(low)).to_le_bytes()
    }

    #[test]
    fn a_large_result_is_where_the_caller_points() {
        let slot = instruction(0x13801047810, 0x3fde0007ffe0ff); // IADD3 R4, R1, 0x138, RZ
        let argument = instruction(0x100047802, 0x3fde0000000f00); // MOV R4, 0x1
        let link = instruction(0x147802, 0x3fde0000000f00); // MOV R20, 0x0
        let call = instruction(0x7943, 0x3fde0003c00000); // CALL.ABS.NOINC
        let find = |code: &[Instruction]| result_slot(code, Generation(90));
        assert_eq!(find(&[argument, slot, link, call]), Some(0x138));
        assert_eq!([find(&[slot, argument, link, call]), find(&[slot, call, link, call])], [None; 2]);
    }
}
