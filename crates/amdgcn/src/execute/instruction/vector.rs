//! Vector arithmetic.

use super::{Encoding, Operand, Registers};
use crate::execute::vector::{Kernel, portable};
use crate::execute::{Handler, avx2};
use crate::math::Exact;
use crate::rule::{Inputs, Kind, LaneRule, Output, Rule};
use crate::symbolic::SymbolicRule;
use crate::{LANES, Wave};

/// A vector ALU instruction.
#[derive(Clone, Copy)]
pub struct VectorOp {
    pub name: &'static str,
    pub sources: [Kind; 3],
    pub result: Kind,
    pub reads_flag: bool,
    pub writes_flag: bool,
    pub shape: Shape,
    pub rule: LaneRule,
    /// The rule's twin, if it has one.
    pub symbolic: Option<SymbolicRule>,
    /// Runs the active lanes one by one.
    pub portable: Kernel,
    /// The same with the clamp bit set, for an integer result.
    pub clamped: Option<Kernel>,
    /// Runs all lanes on the host's vector unit.
    pub wide: Option<avx2::Compiled>,
    /// Quicker vector code for when the second operand is the constant 0.
    pub unshifted: Option<avx2::Compiled>,
    /// Replaces the lanes' rule, for an instruction that moves data between lanes or registers.
    pub whole_wave: Option<Handler>,
    /// The exact operation whose result is rounded, if the rounding mode applies.
    pub exact: Option<Exact>,
    /// Whether compilers let it make a NaN or an infinity that a later instruction discards.
    pub speculative: bool,
    /// Whether SDWA can choose a part of the destination. In conversions from 8-bit floats it only picks the source.
    pub sdwa_selects_result: bool,
}

/// Where an instruction's operands are, when not simply in its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// The third operand is the destination.
    Accumulate,
    /// The second operand is a literal, and the instruction's second field is the third.
    LiteralFactor,
    /// The third operand is a literal.
    LiteralAddend,
    /// The flag goes to EXEC too.
    WritesExec,
    /// `op_sel` chooses the half of each 16-bit operand and of a 16-bit result. The other half is kept.
    Halves,
    /// `op_sel` chooses the byte that takes the result.
    ByteResult,
    /// `op_sel` chooses the byte of the first operand that is used.
    ByteSource,
    /// The rule runs twice, on halves of operands twice as wide.
    Packed,
    /// Both `Packed` and `Accumulate`.
    PackedAccumulate,
    /// The rule runs once, on halves of operands twice as wide.
    PackedMove,
    /// `op_sel_hi` says which operands are 16-bit floats. A 16-bit result goes to the given half.
    Mixed {
        high: bool,
    },
    /// The result goes to a scalar register.
    ToScalar,
    /// Both operands are destinations.
    Swap,
    /// Which of the source and the destination are accumulation registers.
    Accumulator {
        source: bool,
        destination: bool,
    },
    /// The rule's third parameter has a truth table, which is in place of modifiers, above the operand.
    TruthTable,
    /// M0 is added to the numbers of these registers. With `split`, each has 10 bits of M0 to itself.
    Relative {
        source: bool,
        destination: bool,
        split: bool,
    },
    /// The first operand comes from the lane that the others name, in this row of 16 lanes or `across` in the next.
    PermuteRows {
        across: bool,
    },
    /// The first operand comes from the other half of a wave of 64.
    PermuteHalves,
    /// No operands.
    Bare,
}

impl VectorOp {
    /// A row that is too rare to be worth a handler of its own.
    pub const fn compact<R: Rule>(name: &'static str) -> VectorOp {
        VectorOp {
            name,
            sources: R::In::KINDS,
            result: R::Out::KIND,
            reads_flag: R::In::HAS_FLAG,
            writes_flag: R::Out::HAS_FLAG,
            shape: Shape::Plain,
            rule: R::on_bits,
            symbolic: None,
            portable: portable::<R>,
            clamped: None,
            wide: None,
            unshifted: None,
            whole_wave: None,
            exact: None,
            speculative: false,
            sdwa_selects_result: R::Out::KIND.rows() > 0,
        }
    }

    /// A row that also has a handler for the host's vector unit.
    pub const fn wide<R: Rule>(name: &'static str) -> VectorOp {
        VectorOp { wide: Some(avx2::compile::<R>()), ..VectorOp::compact::<R>(name) }
    }

    /// The kind of an operand as the instruction has it.
    pub fn source_kind(&self, index: usize) -> Kind {
        if self.shape == Shape::TruthTable { self.result } else { self.sources[index] }
    }

    /// Whether its registers or lanes are chosen when it runs.
    pub fn is_indirect(&self) -> bool {
        matches!(self.shape, Shape::Relative { .. } | Shape::PermuteRows { .. } | Shape::PermuteHalves)
    }

    /// Whether it copies its only operand.
    pub fn is_move(&self) -> bool {
        matches!(self.name, "v_mov_b32" | "v_mov_b64" | "v_accvgpr_read_b32" | "v_accvgpr_write_b32")
    }

    /// Whether it is a dot product of two 16-bit numbers, which `op_sel` and `op_sel_hi` choose.
    pub fn sums_halves(&self) -> bool {
        self.name.starts_with("v_dot2_") && !self.result.is_half()
    }

    /// Whether it picks the least, the greatest or the median of its operands.
    pub fn is_ordering(&self) -> bool {
        ["_min", "_max", "_med"].iter().any(|part| self.name.contains(part))
    }

    /// Whether the floating-point mode can change what it does.
    pub fn uses_floats(&self) -> bool {
        // A selection and a test of class take the modifiers of floats, but look only at bits.
        let bitwise = !self.result.is_float() && (self.reads_flag || self.writes_flag && !self.sources[1].is_float());
        !bitwise && (self.result.is_float() || self.sources[0].is_float())
    }
}

#[derive(Clone, Copy)]
pub struct VectorInstruction {
    pub encoding: Encoding,
    pub op: &'static VectorOp,
    pub form: Form,
    pub result: Option<Registers>,
    pub flag_result: Option<Registers>,
    pub sources: [Operand; 3],
    pub flag_source: Operand,
    pub modifiers: Modifiers,
    /// Whether `op_sel` chooses the half of each 16-bit operand and of a 16-bit result, whose other half is kept. On
    /// RDNA that holds for all that are not packed.
    pub selects_halves: bool,
    /// Whether it runs once for the wave, as lane 0 and whatever EXEC is, and has a scalar result.
    pub is_uniform: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One word, and perhaps a literal.
    Short,
    /// Two words, with every operand and modifier spelled out.
    Long,
    /// Sub-dword addressing.
    Sdwa(Sdwa),
    /// Data-parallel primitives: the first source comes from another lane.
    Dpp(Dpp),
}

/// Selectors are 0 to 3 for a byte, 4 and 5 for a half, and 6 for the whole register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    pub sources: [u8; 2],
    /// A bit for each source.
    pub sign_extend: u8,
    pub result: u8,
    /// What the rest of the destination gets: 0 zeros, 1 the sign above and zeros below, 2 nothing.
    pub unused: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// With `in_eights`, three bits for each lane of a group of eight.
    pub control: u32,
    pub in_eights: bool,
    /// Whether it follows the two words of [`Form::Long`].
    pub is_long: bool,
    /// Whether a lane that is off is a valid source.
    pub from_inactive: bool,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// Whether a lane with no valid source reads 0. If not, it sits the instruction out.
    pub zero_missing: bool,
    /// The lane that each lane reads, or [`Dpp::NO_LANE`].
    pub sources: [u8; LANES],
}

/// Each `u8` but `scale` has a bit for each source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub negate: u8,
    /// In a packed instruction, this negates the high halves.
    pub absolute: u8,
    /// `op_sel`. Bit 3 is for the result.
    pub select: u8,
    /// `op_sel_hi`.
    pub select_high: u8,
    pub clamp: bool,
    /// Multiplies the result by 1, 2, 4 or 0.5.
    pub scale: u8,
    /// The result's bit for each combination of the three operands' bits.
    pub truth_table: u8,
}

impl Dpp {
    pub const NO_LANE: u8 = LANES as u8;

    /// One that is in force in every lane, where a lane with no valid source reads 0.
    pub fn new(source: impl Fn(u32) -> u32, from_inactive: bool) -> Dpp {
        Dpp {
            control: 0,
            in_eights: false,
            is_long: false,
            from_inactive,
            row_mask: 0xf,
            bank_mask: 0xf,
            zero_missing: true,
            sources: std::array::from_fn(|lane| source(lane as u32) as u8),
        }
    }

    /// The lanes that are valid sources when those of `exec` are active.
    pub fn readable(&self, exec: u64) -> u64 {
        if self.from_inactive { u64::MAX } else { exec }
    }

    /// The lanes whose row and bank are enabled.
    pub fn enabled(&self) -> u64 {
        let spread =
            |mask: u8, width: u32| (0..4).filter(move |bit| mask >> bit & 1 != 0).map(move |bit| 1u64 << (width * bit));
        spread(self.row_mask, 16).sum::<u64>() * spread(self.bank_mask, 4).sum::<u64>() * 0xf
    }

    /// The lane that `lane` reads, if there is one. The outer `None` is for an invalid control.
    pub fn source_lane(control: u32, lane: u32) -> Option<Option<u32>> {
        let (row, column) = (lane & !15, lane & 15);
        let amount = control & 15;
        Some(match control {
            0x000..=0x0ff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
            0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
            0x111..=0x11f => column.checked_sub(amount).map(|column| row + column),
            0x121..=0x12f => Some(row | column.wrapping_sub(amount) & 15),
            0x130 => (lane < 63).then_some(lane + 1),
            0x134 => Some((lane + 1) % 64),
            0x138 => lane.checked_sub(1),
            0x13c => Some((lane + 63) % 64),
            0x140 => Some(lane ^ 15),
            0x141 => Some(lane ^ 7),
            0x142 => row.checked_sub(1),
            0x143 => (lane >= 32).then_some(31),
            0x150..=0x15f => Some(row | amount),
            0x160..=0x16f => Some(lane ^ amount),
            _ => return None,
        })
    }
}

impl VectorInstruction {
    /// The lanes that it runs in.
    #[inline(always)]
    pub fn lanes(&self, wave: &Wave) -> u64 {
        if self.is_uniform { 1 } else { wave.exec().0 }
    }

    pub fn is_packed(&self) -> bool {
        matches!(self.op.shape, Shape::Packed | Shape::PackedAccumulate | Shape::PackedMove)
    }
}
