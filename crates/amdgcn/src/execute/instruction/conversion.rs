//! gfx950's conversions to and from floats of 6 bits, of which a lane has 32 in six registers.

use super::{Element, Operand, Registers};

/// Where a conversion's numbers come from, and how they are rounded. Its last operand is always the scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inputs {
    /// One operand has them all.
    Together,
    /// One has those with even numbers, and the next the others.
    Interleaved,
    /// One has them all, and the next the seed for rounding them at random.
    Seeded,
}

#[derive(Clone, Copy, Debug)]
pub struct ConversionOp {
    pub name: &'static str,
    pub from: Element,
    pub to: Element,
    pub inputs: Inputs,
}

impl ConversionOp {
    /// How many numbers a lane converts.
    pub const COUNT: usize = 32;
}

pub struct ConversionInstruction {
    pub op: &'static ConversionOp,
    pub result: Registers,
    pub first: Operand,
    /// More numbers, the seed, or nothing.
    pub second: Operand,
    pub scale: Operand,
}

impl ConversionInstruction {
    pub fn sources(&self) -> [Operand; 3] {
        [self.first, self.second, self.scale]
    }
}
