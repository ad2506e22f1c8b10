use std::f64::consts::TAU;

use half::f16;

use super::Reader;
use crate::table::Kind;
use crate::wave::sgpr;
use crate::{LOCAL_APERTURE, PRIVATE_APERTURE};

const LITERAL: u32 = 255;

/// The constants from operand code 240 on.
pub const INLINE_FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, INVERSE_TAU];

/// The hardware's 1 / 2 pi is one unit in the last place below the nearest double.
const INVERSE_TAU: f64 = (1.0 / TAU).next_down();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Scalar,
    Vector,
    Accumulator,
}

/// Consecutive registers, all of which exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    pub file: File,
    pub first: u8,
    pub count: u8,
}

impl Registers {
    pub const VCC: Registers = Registers { file: File::Scalar, first: sgpr::VCC, count: 2 };
    pub const EXEC: Registers = Registers { file: File::Scalar, first: sgpr::EXEC, count: 2 };

    pub fn new(file: File, first: u32, count: usize) -> Option<Registers> {
        let end = first as usize + count;
        let fits = match file {
            File::Scalar => {
                let group_end = match first {
                    ..102 => 102,
                    102..108 | 126..128 => (first | 1) + 1,
                    108..124 => 124,
                    124 => 125,
                    _ => 0,
                };
                end <= group_end as usize && (first as usize).is_multiple_of(count.min(4))
            }
            _ => end <= 256,
        };
        fits.then_some(Registers { file, first: first as u8, count: count as u8 })
    }

    pub fn range(self) -> std::ops::Range<usize> {
        usize::from(self.first)..usize::from(self.first) + usize::from(self.count)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Operand {
    #[default]
    None,
    Registers(Registers),
    Constant(u64, Spelling),
    /// VCCZ, EXECZ or SCC, numbered from 0.
    Condition(u8),
}

/// How a constant was encoded, which decides how it is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Integer(i8),
    /// An index into [`INLINE_FLOATS`].
    Float(u8, Kind),
    Literal(u32, Kind),
    /// The base or the limit of the window onto shared or private memory, numbered from 0.
    Aperture(u8),
}

impl Operand {
    pub fn registers(self) -> Option<Registers> {
        if let Operand::Registers(registers) = self { Some(registers) } else { None }
    }
}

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
                _ if wide => value.to_bits(),
                _ => (value as f32).to_bits().into(),
            };
            Some((bits, Spelling::Float((code - 240) as u8, kind)))
        }
        _ => None,
    }
}

impl Reader {
    /// The source that a code of 9 bits names, which has `count` registers if it is in registers.
    pub(super) fn source(&mut self, code: u32, kind: Kind, count: usize) -> Option<Operand> {
        match code {
            ..128 => Registers::new(File::Scalar, code, count).map(Operand::Registers),
            251..=253 => Some(Operand::Condition((code - 251) as u8)),
            LITERAL => self.literal(kind),
            256.. => Registers::new(File::Vector, code - 256, count).map(Operand::Registers),
            _ => inline_constant(code, kind).map(|(bits, spelling)| Operand::Constant(bits, spelling)),
        }
    }

    /// The second word as a constant.
    pub(super) fn literal(&mut self, kind: Kind) -> Option<Operand> {
        self.long = true;
        let word = self.field(32, 32);
        let bits = match kind {
            Kind::F64 => u64::from(word) << 32,
            Kind::I64 => i64::from(word.cast_signed()) as u64,
            _ => word.into(),
        };
        self.may_have_literal.then_some(Operand::Constant(bits, Spelling::Literal(word, kind)))
    }
}
