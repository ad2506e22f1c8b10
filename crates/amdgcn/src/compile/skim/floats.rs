//! Makes a trace fall back where an instruction may give birth to a NaN or an infinity.

use lanedb_jit::{Compare, Symbol};

use crate::compile::record::Translation;
use crate::execute::instruction::VectorOp;
use crate::execute::taint::SPECIAL_CONSTANTS;
use crate::rule::Kind;

/// Whether a number lacks any bit of its exponent or, with `and_quiet`, the next bit, which a quiet NaN has too.
fn lacks_exponent(bits: Symbol<u64>, kind: Kind, and_quiet: bool) -> Symbol<bool> {
    let (word, exponent): (_, u32) = match kind {
        Kind::F16 => (0, 0x7c00),
        Kind::F32 => (0, 0x7f80_0000),
        Kind::F64 => (1, 0x7ff0_0000),
        _ => return Symbol::constant(true),
    };
    let mask = Symbol::constant(exponent | exponent >> u32::from(and_quiet));
    (bits.split()[word] & mask).ne(&mask)
}

fn is_finite(bits: Symbol<u64>, kind: Kind) -> Symbol<bool> {
    lacks_exponent(bits, kind, false)
}

fn is_nan(bits: Symbol<u64>, kind: Kind) -> Symbol<bool> {
    !lacks_exponent(bits, kind, true)
}

impl Translation<'_> {
    /// Gives `None` if the instruction must be left to the interpreter.
    pub fn watch_floats(&mut self, op: &VectorOp, operands: [Symbol<u64>; 3], result: Symbol<u64>) -> Option<()> {
        let Some(skim) = self.skim.as_ref().filter(|skim| skim.watches_floats) else { return Some(()) };
        let is_plain = match op.name {
            // A math function may return a constant.
            "v_cndmask_b32" if skim.may_be_math => {
                let magnitude = (!skim.is_wary).then(|| result.cast() & Symbol::constant(u32::MAX >> 1))?;
                let special = SPECIAL_CONSTANTS.as_flattened().iter();
                special.fold(Symbol::constant(true), |is_plain, &bits| is_plain & magnitude.ne(&Symbol::constant(bits)))
            }
            "v_cndmask_b32" => return Some(()),
            _ if !skim.is_wary => is_finite(result, op.result),
            _ => {
                let floats = operands.into_iter().zip(op.sources).skip(op.ends_division().into());
                // A NaN comes only from a NaN, and an infinity from either.
                let explains = |bits, kind| is_nan(bits, kind) | !is_finite(bits, kind) & !is_nan(result, op.result);
                floats.fold(is_finite(result, op.result), |is_plain, (bits, kind)| is_plain | explains(bits, kind))
            }
        };
        if is_plain.known() != Some(1) {
            self.require_of_active(is_plain);
        }
        Some(())
    }
}
