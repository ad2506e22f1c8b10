//! As much of CDNA's machine code as it takes to read a line table rightly.

use std::ops::Range;

use crate::elf::Elf;

/// Longer code is not looked into.
const LONGEST: u64 = 4 << 20;

pub(crate) struct Instruction {
    pub address: u64,
    pub effect: Effect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It reads the base of the window onto shared memory.
    SharedBase,
    /// It copies between registers, or does nothing.
    Move,
    /// It computes with scalars, and leaves the active lanes and the program counter alone.
    Scalar,
    /// It accesses global or shared memory. Instructions that differ only in their operands have one `opcode`.
    Memory {
        opcode: u32,
    },
    /// It may go to `target`, and if `conditional` to the next instruction.
    Branch {
        target: Option<u64>,
        conditional: bool,
    },
    Other,
}

/// The instructions in `range`, which starts at one.
pub(crate) fn instructions(elf: &Elf, range: Range<u64>) -> Option<Vec<Instruction>> {
    let mut code = vec![0; range.end.checked_sub(range.start).filter(|length| *length <= LONGEST)? as usize];
    elf.read(range.start, &mut code)?;
    let mut words = range.step_by(4).zip(code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)));
    let next = || {
        let (address, word) = words.next()?;
        if has_second_word(word) {
            words.next();
        }
        Some(Instruction { address, effect: effect(word, address) })
    };
    Some(std::iter::from_fn(next).collect())
}

// The top nine bits tell the encodings apart. Vector operations come before these, and encodings of two words after.
const SOP2: u32 = 0x100;
const SOPK: u32 = 0x160;
const SOP1: u32 = 0x17d;
const SOPC: u32 = 0x17e;
const SOPP: u32 = 0x17f;

fn has_second_word(word: u32) -> bool {
    const LITERAL: u8 = 0xff;
    const SET_REGISTER_TO_LITERAL: u32 = SOPK + 20;
    let [first, second, ..] = word.to_le_bytes();
    match word >> 23 {
        // SDWA, DPP or a literal as the operand, or one of the multiply-adds with a constant.
        ..SOP2 => matches!(word & 0x1ff, 0xf9 | 0xfa | 0xff) || matches!(word >> 25, 0x17 | 0x18 | 0x24 | 0x25),
        SOP2..SOPK | SOPC => first == LITERAL || second == LITERAL,
        SOP1 => first == LITERAL,
        encoding => encoding == SET_REGISTER_TO_LITERAL || encoding > SOPP,
    }
}

fn effect(word: u32, address: u64) -> Effect {
    let target = Some(address.wrapping_add_signed(4 + 4 * i64::from(word as i16)));
    let writes_exec = matches!(word >> 16 & 0x7f, 126 | 127);
    match (word >> 23, word.to_be_bytes()) {
        // `s_endpgm` or `s_setpc_b64`, `s_branch`, and the conditional branches.
        (SOPP, [_, 0x81, ..]) | (SOP1, [.., 0x1d, _]) => Effect::Branch { target: None, conditional: false },
        (SOPP, [_, 0x82, ..]) => Effect::Branch { target, conditional: false },
        (SOPP, [_, 0x84..=0x89, ..]) => Effect::Branch { target, conditional: true },
        // `s_nop`, `s_mov`, `v_mov`, and the copies from and to lanes and accumulators.
        (SOP1, [.., 1, 0xeb]) => Effect::SharedBase,
        (SOP1, [.., 0 | 1, _]) if !writes_exec => Effect::Move,
        (0xfc..SOP2, _) if matches!(word >> 9 & 0xff, 1 | 0x38) => Effect::Move,
        (SOPP, [_, 0x80, ..]) | (_, [0xd2, 0x89 | 0x8a, ..] | [0xd3, 0xd8 | 0xd9, ..]) => Effect::Move,
        // `s_getpc_b64` is part of forming a variable's address.
        (SOP2..SOPK | SOPC, _) | (SOP1, [.., 0x1c, _]) if !writes_exec => Effect::Scalar,
        // Scratch accesses are mostly spills.
        (_, [0xdc..=0xdf, _, 0x40..0x80, _]) => Effect::Other,
        (_, [0xd8..=0xdf, ..]) => Effect::Memory { opcode: word >> 17 },
        _ => Effect::Other,
    }
}
