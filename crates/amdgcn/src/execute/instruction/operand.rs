//! Registers and constants.

use std::f64::consts::TAU;

use crate::rule::Kind;
use crate::wave::sgpr;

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
    pub const SCC: Registers = Registers { file: File::Scalar, first: sgpr::SCC, count: 1 };

    pub fn new(file: File, first: u32, count: usize) -> Option<Registers> {
        let end = first as usize + count;
        let fits = match file {
            File::Scalar => {
                let group_end = match first {
                    ..106 => 106,
                    106..108 | 126..128 => (first | 1) + 1,
                    108..124 => 124,
                    124 => 125,
                    _ => 0,
                };
                end <= group_end as usize && (first as usize).is_multiple_of(count.next_power_of_two().min(4))
            }
            _ => end <= 256,
        };
        fits.then_some(Registers { file, first: first as u8, count: count as u8 })
    }

    /// Whether they start where EXEC does, and so are all of it if they are as wide as the wave.
    pub fn is_exec(self) -> bool {
        (self.file, self.first) == (File::Scalar, sgpr::EXEC)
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
    /// The register that reads as 0.
    Null,
}

impl Operand {
    pub fn registers(self) -> Option<Registers> {
        if let Operand::Registers(registers) = self { Some(registers) } else { None }
    }
}
