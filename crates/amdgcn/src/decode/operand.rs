use half::f16;

use super::Reader;
use crate::execute::instruction::{File, INLINE_FLOATS, Operand, Registers, Spelling};
use crate::rule::Kind;
use crate::wave::sgpr;
use crate::{Generation, LOCAL_APERTURE, PRIVATE_APERTURE};

const LITERAL: u32 = 255;

/// The constant that an operand code stands for, if it is one.
pub fn inline_constant(code: u32, kind: Kind) -> Option<(u64, Spelling)> {
    let wide = kind.rows() != 1;
    let narrowed = |bits: u64| if wide { bits } else { bits & 0xffff_ffff };
    match code {
        128..=208 => {
            let value = if code <= 192 { code as i32 - 128 } else { 192 - code as i32 };
            Some((narrowed(i64::from(value) as u64), Spelling::Integer(value as i8)))
        }
        235..=238 => {
            let base = if code < 237 { LOCAL_APERTURE } else { PRIVATE_APERTURE };
            let limit = if code.is_multiple_of(2) { 0xffff_ffff } else { 0 };
            Some((narrowed(base | limit), Spelling::Aperture((code - 235) as u8)))
        }
        240..=248 => {
            let value = INLINE_FLOATS[code as usize - 240];
            let bits = match kind {
                Kind::F16 | Kind::F16x2 | Kind::B16 => f16::from_f64(value).to_bits().into(),
                Kind::Bf16 | Kind::Bf16x2 => ((value as f32).to_bits() >> 16).into(),
                _ if wide => value.to_bits(),
                _ => (value as f32).to_bits().into(),
            };
            Some((bits, Spelling::Float((code - 240) as u8, kind)))
        }
        _ => None,
    }
}

impl Reader {
    /// Whether an operand code names the register that reads as 0 and drops what is written.
    pub(super) fn is_null(&self, code: u32) -> bool {
        match self.generation {
            Generation::Gfx9 => false,
            Generation::Gfx10 => code == 125,
            _ => code == 124,
        }
    }

    /// The scalar registers that a code names.
    pub(super) fn scalars(&self, code: u32, count: usize) -> Option<Registers> {
        if self.is_null(code) {
            return Some(Registers { file: File::Scalar, first: sgpr::NULL, count: count as u8 });
        }
        let is_m0 = code == 125 && self.generation >= Generation::Gfx11;
        Registers::new(File::Scalar, if is_m0 { sgpr::M0.into() } else { code }, count)
    }

    /// The source that a code of 9 bits names, which has `count` registers if it is in registers.
    pub(super) fn source(&mut self, code: u32, kind: Kind, count: usize) -> Option<Operand> {
        match code {
            _ if self.is_null(code) => Some(Operand::Constant(0, Spelling::Null)),
            ..128 => self.scalars(code, count).map(Operand::Registers),
            251..=253 => Some(Operand::Condition((code - 251) as u8)),
            LITERAL => self.literal(kind),
            256.. => Registers::new(File::Vector, code - 256, count).map(Operand::Registers),
            _ => inline_constant(code, kind).map(|(bits, spelling)| Operand::Constant(bits, spelling)),
        }
    }

    /// The word after the fields as a constant.
    pub(super) fn literal(&mut self, kind: Kind) -> Option<Operand> {
        self.has_literal = true;
        let word = self.field(32 * self.words, 32);
        let bits = match kind {
            Kind::F64 => u64::from(word) << 32,
            Kind::I64 => i64::from(word.cast_signed()) as u64,
            _ => word.into(),
        };
        self.may_have_literal.then_some(Operand::Constant(bits, Spelling::Literal(word, kind)))
    }
}
