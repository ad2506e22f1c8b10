use lanedb_machine::{LaneMask, Register, Space};
use serde::{Deserialize, Serialize};

/// A breakpoint's condition with its names and types resolved for one address, so that a target can test it without
/// the engine.
///
/// Every node gives 64 bits a lane: an integer extended to 64 bits as its type says, or the bits of an `f64`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Condition {
    /// The same in every lane.
    Constant(u64),
    /// Something that the target knows about the lane.
    Builtin(Builtin),
    /// Up to 8 bytes of a register, zero-extended. Lane `n` reads at byte `offset + n * stride`.
    Register {
        /// The register.
        register: Register,
        /// The first byte, for lane 0.
        offset: u32,
        /// The distance between lanes: 0 unless the register holds all lanes.
        stride: u32,
        /// How many bytes.
        size: u8,
    },
    /// Up to 8 bytes of memory, zero-extended.
    Load {
        /// The memory.
        space: Space,
        /// Where in it.
        offset: Box<Condition>,
        /// How many bytes.
        size: u8,
    },
    /// An operation on one value.
    Unary(Unary, Box<Condition>),
    /// An operation on two values.
    Binary(Binary, Box<Condition>, Box<Condition>),
    /// 1 where both are non-zero, else 0. The second is evaluated only where the first is non-zero.
    And(Box<Condition>, Box<Condition>),
    /// 1 where either is non-zero, else 0. The second is evaluated only where the first is zero.
    Or(Box<Condition>, Box<Condition>),
}

/// Something that a target knows about a lane. An axis is 0 for x, 1 for y and 2 for z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Builtin {
    /// Its thread's [`ThreadId`](crate::ThreadId).
    Thread,
    /// Its number.
    Lane,
    /// Which wave of its group it is in.
    Wave,
    /// `threadIdx`.
    ThreadIdx(u8),
    /// `blockIdx`.
    BlockIdx(u8),
    /// `blockDim`.
    BlockDim(u8),
    /// `gridDim`.
    GridDim(u8),
    /// OpenCL's `get_global_offset`.
    GridOffset(u8),
}

/// An operation on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unary {
    /// Keeps this many low bits, and extends their sign.
    SignExtend(u8),
    /// Keeps this many low bits.
    ZeroExtend(u8),
    /// Widens the bits of an `f32`.
    FromF32,
    /// Rounds an `f64` to the nearest that an `f32` can hold.
    RoundToF32,
    /// Converts a signed integer to an `f64`.
    SignedToFloat,
    /// Converts an unsigned integer to an `f64`.
    UnsignedToFloat,
    /// Converts an `f64` to a signed integer, towards zero.
    FloatToSigned,
}

/// How an operation reads its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Number {
    /// As `i64`.
    Signed,
    /// As `u64`.
    Unsigned,
    /// As `f64`.
    Float,
}

/// An operation on two values. Integers wrap, and comparisons give 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is C's operator of that name")]
pub enum Binary {
    Add(Number),
    Subtract(Number),
    Multiply(Number),
    Divide(Number),
    Remainder(Number),
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight(Number),
    Equal(Number),
    NotEqual(Number),
    Less(Number),
    LessOrEqual(Number),
}

/// One value a lane.
pub type LaneValues = [u64; LaneMask::WIDTH];

/// The state of one stopped thread, as a [`Condition`] reads it.
///
/// Each method fills `values` for at least `lanes`, or gives `None` if it can't.
pub trait ConditionInputs {
    /// See [`Condition::Builtin`].
    fn builtin(&mut self, builtin: Builtin, lanes: LaneMask, values: &mut LaneValues) -> Option<()>;

    /// See [`Condition::Register`].
    fn register(
        &mut self,
        register: Register,
        offset: u32,
        stride: u32,
        size: u8,
        lanes: LaneMask,
        values: &mut LaneValues,
    ) -> Option<()>;

    /// See [`Condition::Load`]. On entry `values` holds each lane's offset.
    fn load(&mut self, space: Space, size: u8, lanes: LaneMask, values: &mut LaneValues) -> Option<()>;
}

impl Condition {
    /// Whether a thread with `lanes` active must stop: the condition holds in one of them, or can't be evaluated.
    pub fn may_hold(&self, lanes: LaneMask, inputs: &mut dyn ConditionInputs) -> bool {
        self.holds_in(lanes, inputs).is_none_or(|held| !held.is_empty())
    }

    /// Those of `lanes` where the condition is non-zero. `None` if it can't be evaluated in one of them.
    pub fn holds_in(&self, lanes: LaneMask, inputs: &mut dyn ConditionInputs) -> Option<LaneMask> {
        if lanes.is_empty() {
            return Some(lanes);
        }
        match self {
            Condition::And(first, second) => second.holds_in(first.holds_in(lanes, inputs)?, inputs),
            Condition::Or(first, second) => {
                let held = first.holds_in(lanes, inputs)?;
                Some(LaneMask(held.0 | second.holds_in(LaneMask(lanes.0 & !held.0), inputs)?.0))
            }
            _ => {
                let mut values = [0; LaneMask::WIDTH];
                self.evaluate(lanes, inputs, &mut values)?;
                let held = values[..span(lanes)].iter().rev().fold(0, |mask, &value| mask << 1 | u64::from(value != 0));
                Some(LaneMask(held & lanes.0))
            }
        }
    }

    fn evaluate(&self, lanes: LaneMask, inputs: &mut dyn ConditionInputs, values: &mut LaneValues) -> Option<()> {
        let span = span(lanes);
        match self {
            Condition::Constant(value) => values[..span].fill(*value),
            Condition::Builtin(builtin) => inputs.builtin(*builtin, lanes, values)?,
            &Condition::Register { register, offset, stride, size } => {
                inputs.register(register, offset, stride, size, lanes, values)?;
            }
            Condition::Load { space, offset, size } => {
                offset.evaluate(lanes, inputs, values)?;
                inputs.load(*space, *size, lanes, values)?;
            }
            Condition::Unary(operation, operand) => {
                operand.evaluate(lanes, inputs, values)?;
                values[..span].iter_mut().for_each(|value| *value = operation.apply(*value));
            }
            Condition::Binary(operation, left, right) => {
                let mut rights = [0; LaneMask::WIDTH];
                left.evaluate(lanes, inputs, values)?;
                right.evaluate(lanes, inputs, &mut rights)?;
                for lane in lanes.iter().map(|lane| lane as usize) {
                    values[lane] = operation.apply(values[lane], rights[lane])?;
                }
            }
            Condition::And(..) | Condition::Or(..) => {
                let held = self.holds_in(lanes, inputs)?;
                lanes.iter().for_each(|lane| values[lane as usize] = held.contains(lane).into());
            }
        }
        Some(())
    }
}

/// One more than the highest of `lanes`.
fn span(lanes: LaneMask) -> usize {
    (u64::BITS - lanes.0.leading_zeros()) as usize
}

impl Unary {
    /// The result for one lane.
    #[inline]
    pub fn apply(self, value: u64) -> u64 {
        let spare = |bits: u8| 64 - u32::from(bits.clamp(1, 64));
        match self {
            Unary::SignExtend(bits) => ((value << spare(bits)) as i64 >> spare(bits)) as u64,
            Unary::ZeroExtend(bits) => value << spare(bits) >> spare(bits),
            Unary::FromF32 => f64::from(f32::from_bits(value as u32)).to_bits(),
            Unary::RoundToF32 => f64::from(f64::from_bits(value) as f32).to_bits(),
            Unary::SignedToFloat => (value as i64 as f64).to_bits(),
            Unary::UnsignedToFloat => (value as f64).to_bits(),
            Unary::FloatToSigned => f64::from_bits(value) as i64 as u64,
        }
    }
}

impl Binary {
    /// The result for one lane. `None` for an integer division by zero or a shift by 64 or more.
    #[inline]
    pub fn apply(self, left: u64, right: u64) -> Option<u64> {
        use Number::{Float, Signed, Unsigned};
        let (i, j) = (left as i64, right as i64);
        let (x, y) = (f64::from_bits(left), f64::from_bits(right));
        Some(match self {
            Binary::Add(Float) => (x + y).to_bits(),
            Binary::Add(_) => left.wrapping_add(right),
            Binary::Subtract(Float) => (x - y).to_bits(),
            Binary::Subtract(_) => left.wrapping_sub(right),
            Binary::Multiply(Float) => (x * y).to_bits(),
            Binary::Multiply(_) => left.wrapping_mul(right),
            Binary::Divide(Float) => (x / y).to_bits(),
            Binary::Divide(Signed) => i.checked_div(j)? as u64,
            Binary::Divide(Unsigned) => left.checked_div(right)?,
            Binary::Remainder(Float) => (x % y).to_bits(),
            Binary::Remainder(Signed) => i.checked_rem(j)? as u64,
            Binary::Remainder(Unsigned) => left.checked_rem(right)?,
            Binary::BitAnd => left & right,
            Binary::BitOr => left | right,
            Binary::BitXor => left ^ right,
            Binary::ShiftLeft => left.checked_shl(right.try_into().ok()?)?,
            Binary::ShiftRight(Signed) => i.checked_shr(right.try_into().ok()?)? as u64,
            Binary::ShiftRight(_) => left.checked_shr(right.try_into().ok()?)?,
            Binary::Equal(Float) => (x == y).into(),
            Binary::Equal(_) => (left == right).into(),
            Binary::NotEqual(Float) => (x != y).into(),
            Binary::NotEqual(_) => (left != right).into(),
            Binary::Less(Float) => (x < y).into(),
            Binary::Less(Signed) => (i < j).into(),
            Binary::Less(Unsigned) => (left < right).into(),
            Binary::LessOrEqual(Float) => (x <= y).into(),
            Binary::LessOrEqual(Signed) => (i <= j).into(),
            Binary::LessOrEqual(Unsigned) => (left <= right).into(),
        })
    }
}
