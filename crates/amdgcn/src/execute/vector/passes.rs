//! Splits a vector instruction into runs of its rule, with what must be done to the operands before and the result after.

use lanedb_jit::symbolic;

use super::selected_field;
use crate::execute::instruction::{Form, Operand, Registers, Shape, Spelling, VectorInstruction};
use crate::rule::Kind;

/// What modifiers do to the last word of an operand. See [`changed`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Change {
    pub shifts: [u8; 2],
    pub kept: u32,
    pub flipped: u32,
    /// Whether it is a half after the shifts, which then becomes a single.
    pub widens: bool,
}

#[symbolic]
#[inline(always)]
pub fn changed(word: u32, left: u32, right: u32, kept: u32, flipped: u32) -> u32 {
    (word.wrapping_shl(left) as i32).wrapping_shr(right) as u32 & kept ^ flipped
}

impl Change {
    pub const NONE: Change = Change { shifts: [0; 2], kept: u32::MAX, flipped: 0, widens: false };

    /// What an instruction's modifiers do to its operand `index`, in its `high` pass if it is packed.
    fn of(instruction: &VectorInstruction, index: usize, high: bool) -> Change {
        let (modifiers, kind) = (instruction.modifiers, instruction.op.sources[index]);
        let has = |bits: u8| bits >> index & 1 != 0;
        let mut change = Change::NONE;
        if let (Form::Sdwa(sdwa), 0 | 1) = (instruction.form, index) {
            let (lowest, width) = selected_field(sdwa.sources[index]);
            change.shifts = [32 - width - lowest, 32 - width].map(|shift| shift as u8);
            change.kept = if has(sdwa.sign_extend) { u32::MAX } else { u32::MAX >> (32 - width) };
        } else if let Shape::Mixed { .. } = instruction.op.shape {
            change.widens = has(modifiers.select_high);
            change.shifts = [0, 16 * u8::from(change.widens && has(modifiers.select))];
        } else if instruction.op.shape == Shape::Packed && kind.is_half() {
            change.shifts = [0, 16 * u8::from(has(if high { modifiers.select_high } else { modifiers.select }))];
        } else if instruction.selects_halves && kind.is_half() && has(modifiers.select) {
            change.shifts = [0, 16];
        }
        let kind = if change.widens { Kind::F16 } else { kind };
        if has(if high { modifiers.absolute } else { modifiers.negate }) {
            change.flipped = kind.sign_bits();
        }
        if has(modifiers.absolute) && !instruction.is_packed() {
            change.kept &= !kind.sign_bits();
        }
        change
    }
}

/// Where in its register a narrow result goes. See [`placed`].
#[derive(Clone, Copy)]
pub struct Placement {
    pub lowest: u32,
    pub width: u32,
    /// The bits that come from the result or from its sign.
    pub kept: u32,
    /// The bits of the register that change.
    pub written: u32,
}

#[symbolic]
#[inline(always)]
pub fn placed(result: u32, lowest: u32, width: u32, kept: u32) -> u32 {
    ((result << (32 - width)) as i32 >> (32 - width - lowest)) as u32 & kept
}

impl Placement {
    /// `None` if the result fills its register as it is.
    #[inline(always)]
    pub fn of(instruction: &VectorInstruction) -> Option<Placement> {
        const SIGN_EXTEND: u8 = 1;
        const PRESERVE: u8 = 2;
        let (op, select) = (instruction.op, instruction.modifiers.select);
        let (selector, unused) = match (instruction.form, op.shape) {
            (Form::Sdwa(sdwa), _) if op.sdwa_selects_result => (sdwa.result, sdwa.unused),
            (_, Shape::ByteResult) => (select >> 2, PRESERVE),
            _ if !op.result.is_half() || instruction.is_uniform => return None,
            _ if instruction.selects_halves => (4 + (select >> 3), PRESERVE),
            (_, Shape::Mixed { high }) => (4 + u8::from(high), PRESERVE),
            (_, Shape::Accumulate | Shape::LiteralFactor | Shape::LiteralAddend) => (4, PRESERVE),
            _ => return None,
        };
        let (lowest, width) = selected_field(selector);
        let field = u32::MAX >> (32 - width) << lowest;
        let kept = if unused == SIGN_EXTEND { u32::MAX << lowest } else { field };
        (width < 32).then_some(Placement {
            lowest,
            width,
            kept,
            written: if unused == PRESERVE { field } else { u32::MAX },
        })
    }
}

/// One run of the rule. If two have the same result, the first gives its low half and the second its high one.
#[derive(Clone, Copy)]
pub struct Pass {
    pub result: Operand,
    pub sources: [Operand; 3],
    pub changes: [Change; 3],
}

/// The low or high word of an operand of 64 bits.
fn word(operand: Operand, high: bool) -> Operand {
    match operand {
        Operand::Registers(pair) => {
            Operand::Registers(Registers { first: pair.first + u8::from(high), count: 1, ..pair })
        }
        Operand::Constant(bits, spelling) if high => Operand::Constant(bits >> 32, spelling),
        Operand::Condition(_) if high => Operand::Constant(0, Spelling::Integer(0)),
        other => other,
    }
}

/// The passes, which all read before any writes. `None` if the instruction takes more than those, its [`Placement`], its
/// DPP, and for a comparison the writing of EXEC.
pub fn passes(instruction: &VectorInstruction) -> Option<Vec<Pass>> {
    let VectorInstruction { op, modifiers, result, sources, .. } = *instruction;
    if instruction.is_uniform || modifiers.clamp || modifiers.scale != 0 {
        return None;
    }
    let result = result.map_or(Operand::None, Operand::Registers);
    let words = |select: u8| [0, 1, 2].map(|index| word(sources[index], select >> index & 1 != 0));
    let pass = |result, sources, high| Pass {
        result,
        sources,
        changes: [0, 1, 2].map(|at| Change::of(instruction, at, high)),
    };
    Some(match op.shape {
        Shape::Plain | Shape::Accumulator { .. } | Shape::Halves | Shape::WritesExec => {
            vec![pass(result, sources, false)]
        }
        Shape::Accumulate | Shape::LiteralFactor | Shape::LiteralAddend => vec![pass(result, sources, false)],
        Shape::Mixed { .. } => vec![pass(result, sources, false)],
        Shape::Packed if op.result.is_half() => vec![pass(result, sources, false), pass(result, sources, true)],
        Shape::PackedMove => vec![pass(result, words(modifiers.select), false)],
        Shape::Packed => vec![
            pass(word(result, false), words(modifiers.select), false),
            pass(word(result, true), words(modifiers.select_high), true),
        ],
        _ => return None,
    })
}
