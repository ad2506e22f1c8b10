//! C's operators on numbers and pointers.

use std::cmp::Ordering;

use lanedb_machine::Address;
use lanedb_symbols::{Type, TypeKind};

use super::Evaluator;
use crate::error::refuse;
use crate::number::{FloatFormat, Number, Numeric, complex_part, extend};
use crate::syntax::tree::{BinaryOp, UnaryOp};
use crate::types::{NARROW_NULL, Primitive, TypeExt, is_flat};
use crate::{Error, Result, Value};

/// The type that C computes in, given two operands. Pointers count as unsigned integers.
pub(crate) fn common_type(left: &Type, right: &Type) -> Option<Type> {
    let rank = |numeric| match numeric {
        Numeric::Integer { size, signed } => (None, size.max(4), size >= 4 && !signed),
        Numeric::Float(format) => (Some(format.max(FloatFormat::Single)), 0, false),
    };
    let (left_rank, right_rank) = (rank(Numeric::of(left)?), rank(Numeric::of(right)?));
    let wider = if left_rank >= right_rank { left } else { right };
    let primitive = match left_rank.max(right_rank) {
        (Some(FloatFormat::Single), ..) if wider.size() < Some(4) => Primitive::Float,
        (Some(_), ..) => return Some(wider.stripped()),
        (None, ..=4, false) => Primitive::Int,
        (None, ..=4, true) => Primitive::UnsignedInt,
        (None, ..=8, false) => Primitive::Long,
        (None, ..=8, true) => Primitive::UnsignedLong,
        (None, _, false) => Primitive::Int128,
        (None, _, true) => Primitive::UnsignedInt128,
    };
    Some(primitive.ty())
}

/// The type that `operator` computes in. A shift's count has no say.
pub(crate) fn working_type(operator: BinaryOp, left: &Type, right: &Type) -> Option<Type> {
    let shifts = matches!(operator, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
    let integer_count = matches!(Numeric::of(right)?, Numeric::Integer { .. });
    common_type(left, if shifts && integer_count { left } else { right })
}

fn not_a_number() -> Error {
    Error::new("Argument to arithmetic operation not a number or boolean.")
}

impl Evaluator<'_> {
    pub(super) fn unary(&self, operator: UnaryOp, value: &Value) -> Result<Value> {
        let value = self.operand(value)?;
        if let Some(result) = self.overloaded(&format!("operator{}", operator.symbol()), std::slice::from_ref(&value)) {
            return result;
        }
        if operator == UnaryOp::Not {
            return Ok(self.boolean(!self.truth(&value)?));
        }
        if operator == UnaryOp::Negate && Numeric::of(value.ty()).is_none() {
            return self.binary(BinaryOp::Multiply, &value, &Value::int(-1));
        }
        let ty = common_type(value.ty(), value.ty()).ok_or_else(not_a_number)?;
        let number = match (operator, self.number(&value)?) {
            (UnaryOp::Negate, Number::Integer(number)) => Number::Integer(number.wrapping_neg()),
            (UnaryOp::Negate, Number::Float(number)) => Number::Float(-number),
            (UnaryOp::Complement, Number::Integer(number)) => Number::Integer(!number),
            (UnaryOp::Complement, _) => refuse!("Argument to complement operation not an integer, boolean."),
            (_, number) => number,
        };
        Ok(Value::from_number(ty, number))
    }

    pub(crate) fn binary(&self, operator: BinaryOp, left: &Value, right: &Value) -> Result<Value> {
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        if left.ty().is_composite() || right.ty().is_composite() {
            let name = format!("operator{}", operator.symbol());
            let missing = || Err(Error::new(format!("Structure has no component named {name}.")));
            let known = self
                .compare_with_none(operator, [&left, &right])
                .or_else(|| self.compare_strings(operator, &left, &right));
            return known.or_else(|| self.overloaded(&name, &[left, right])).unwrap_or_else(missing);
        }
        if complex_part(left.ty()).is_some() || complex_part(right.ty()).is_some() {
            return self.complex(operator, &left, &right);
        }
        match (operator, left.ty().class(), right.ty().class()) {
            (BinaryOp::Equal | BinaryOp::NotEqual, TypeKind::Array { .. }, TypeKind::Array { .. }) => {
                let same = self.fetch(&left)?.bytes()? == self.fetch(&right)?.bytes()?;
                Ok(self.boolean(same == (operator == BinaryOp::Equal)))
            }
            (BinaryOp::Subtract, TypeKind::Pointer { .. }, TypeKind::Pointer { .. }) => self.distance(&left, &right),
            (
                BinaryOp::Add | BinaryOp::Subtract,
                TypeKind::Pointer { .. },
                TypeKind::Base(_) | TypeKind::Enum { .. },
            ) => self.advance(&left, &right, operator == BinaryOp::Subtract),
            (BinaryOp::Add, TypeKind::Base(_) | TypeKind::Enum { .. }, TypeKind::Pointer { .. }) => {
                self.advance(&right, &left, false)
            }
            (_, TypeKind::Pointer { .. }, _) | (_, _, TypeKind::Pointer { .. }) if !operator.compares() => {
                Err(not_a_number())
            }
            _ => self.scalar(operator, &left, &right),
        }
    }

    /// The number that a plain pointer in the program would hold for `address`.
    pub(super) fn flat(&self, address: Address) -> Result<u64> {
        if is_flat(address.space) || self.types_only.get() {
            return Ok(address.offset);
        }
        if address.offset == NARROW_NULL { Ok(0) } else { self.context.generic_pointer(address) }
    }

    /// The numbers in two operands, where pointers into different memories are made comparable.
    fn numbers(&self, left: &Value, right: &Value) -> Result<(Number, Number)> {
        if self.space_of(left.ty()) == self.space_of(right.ty()) {
            return Ok((self.number(left)?, self.number(right)?));
        }
        let number = |value: &Value| match value.ty().pointee() {
            Some(_) => Ok(Number::Integer(self.flat(self.target_of(value)?)?.into())),
            None => self.number(value),
        };
        Ok((number(left)?, number(right)?))
    }

    fn scalar(&self, operator: BinaryOp, left: &Value, right: &Value) -> Result<Value> {
        // A pointer of 4 bytes may be compared as the generic address that it stands for.
        let widened = |ty: &Type| ty.pointee().map_or_else(|| ty.clone(), |target| target.pointer());
        let ty = working_type(operator, &widened(left.ty()), &widened(right.ty())).ok_or_else(not_a_number)?;
        let numeric = Numeric::of(&ty).ok_or_else(not_a_number)?;
        let (left, right) = self.numbers(left, right)?;
        let converted = |number| numeric.decode(&numeric.encode(number));
        let (a, b) = (converted(left), converted(right));
        if operator.compares() {
            let order = match numeric {
                Numeric::Integer { signed: true, .. } => Some(a.integer().cmp(&b.integer())),
                Numeric::Integer { .. } => Some((a.integer() as u128).cmp(&(b.integer() as u128))),
                Numeric::Float(_) => a.float().partial_cmp(&b.float()),
            };
            return Ok(self.boolean(satisfies(operator, order)));
        }
        let result = match numeric {
            _ if self.types_only.get() => a,
            Numeric::Integer { size, signed } => {
                Number::Integer(integer_result(operator, a.integer(), b.integer(), 8 * u32::from(size), signed)?)
            }
            Numeric::Float(_) => Number::Float(float_result(operator, a.float(), b.float())?),
        };
        Ok(Value::from_number(ty, result))
    }

    /// The size of what `pointer` points to.
    fn step_of(&self, pointer: &Value) -> Result<i128> {
        let target = pointer.ty().pointee().ok_or_else(not_a_number)?;
        if target.is_incomplete() && target.stride() == 0 {
            let name = target.name().unwrap_or_default();
            refuse!(
                "Cannot perform pointer math on incomplete type \"{name}\", try casting to a known type, or void *."
            );
        }
        Ok(target.stride().max(1).into())
    }

    pub(super) fn advance(&self, pointer: &Value, count: &Value, backwards: bool) -> Result<Value> {
        let Number::Integer(count) = self.number(count)? else { return Err(not_a_number()) };
        let bytes = count.wrapping_mul(self.step_of(pointer)?);
        let moved = self.integer(pointer)?.wrapping_add(if backwards { bytes.wrapping_neg() } else { bytes });
        Ok(Value::from_integer(pointer.ty().clone(), moved).spelled_generic(pointer.spelled_generic))
    }

    fn distance(&self, left: &Value, right: &Value) -> Result<Value> {
        let step = self.step_of(left)?;
        if step != self.step_of(right)? {
            refuse!(
                "First argument of `-' is a pointer and second argument is neither\nan integer nor a pointer of the same type."
            );
        }
        let (left, right) = self.numbers(left, right)?;
        Ok(Value::from_integer(
            Primitive::Long.ty(),
            extend(left.integer().wrapping_sub(right.integer()) as u128, 64, true) / step,
        ))
    }

    /// The real and imaginary parts of any number.
    pub(super) fn complex_parts(&self, value: &Value) -> Result<[f64; 2]> {
        let Some(part) = complex_part(value.ty()) else { return Ok([self.number(value)?.float(), 0.0]) };
        let half = |index: u64| self.number(&value.part(index * part.stride(), part.clone())).map(Number::float);
        Ok([half(0)?, half(1)?])
    }

    fn complex(&self, operator: BinaryOp, left: &Value, right: &Value) -> Result<Value> {
        let ([a, b], [c, d]) = (self.complex_parts(left)?, self.complex_parts(right)?);
        let parts = match operator {
            BinaryOp::Add => [a + c, b + d],
            BinaryOp::Subtract => [a - c, b - d],
            BinaryOp::Multiply => [a * c - b * d, a * d + b * c],
            BinaryOp::Divide => [a * c + b * d, b * c - a * d].map(|part| part / (c * c + d * d)),
            BinaryOp::Equal | BinaryOp::NotEqual => {
                return Ok(self.boolean((a == c && b == d) == (operator == BinaryOp::Equal)));
            }
            _ => refuse!("Invalid binary operation on numbers."),
        };
        let types = [left.ty(), right.ty()].into_iter().filter(|ty| complex_part(ty).is_some());
        complex_value(types.max_by_key(|ty| ty.size()).ok_or_else(not_a_number)?, parts)
    }
}

pub(super) fn complex_value(ty: &Type, parts: [f64; 2]) -> Result<Value> {
    let part = complex_part(ty).ok_or_else(not_a_number)?;
    let [real, imaginary] = parts.map(|number| Value::from_number(part.clone(), Number::Float(number)));
    Ok(Value::from_bytes(ty.clone(), [real.bytes()?, imaginary.bytes()?].concat()))
}

fn satisfies(comparison: BinaryOp, order: Option<Ordering>) -> bool {
    let Some(order) = order else { return comparison == BinaryOp::NotEqual };
    match comparison {
        BinaryOp::Equal => order.is_eq(),
        BinaryOp::Less => order.is_lt(),
        BinaryOp::LessOrEqual => order.is_le(),
        BinaryOp::Greater => order.is_gt(),
        BinaryOp::GreaterOrEqual => order.is_ge(),
        _ => order.is_ne(),
    }
}

fn integer_result(operator: BinaryOp, a: i128, b: i128, bits: u32, signed: bool) -> Result<i128> {
    use BinaryOp::*;
    Ok(match operator {
        Add => a.wrapping_add(b),
        Subtract => a.wrapping_sub(b),
        Multiply => a.wrapping_mul(b),
        Divide | Remainder | FloorDivide | Modulo if b == 0 => refuse!("Division by zero"),
        Divide | FloorDivide if !signed => (a as u128 / b as u128) as i128,
        Remainder | Modulo if !signed => (a as u128 % b as u128) as i128,
        Divide => a.wrapping_div(b),
        Remainder => a.wrapping_rem(b),
        FloorDivide => a.wrapping_div(b) - i128::from(a.wrapping_rem(b) != 0 && (a < 0) != (b < 0)),
        Modulo => a.wrapping_rem(b).wrapping_add(b).wrapping_rem(b),
        Power => a.wrapping_pow(u32::try_from(b).map_err(|_| Error::new("The exponent is out of range."))?),
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        ShiftLeft | ShiftRight if !(0..bits.into()).contains(&b) => 0,
        ShiftLeft => a << b,
        ShiftRight if signed => a >> b,
        ShiftRight => (a as u128 >> b) as i128,
        _ => return Err(not_a_number()),
    })
}

fn float_result(operator: BinaryOp, a: f64, b: f64) -> Result<f64> {
    Ok(match operator {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => a / b,
        BinaryOp::FloorDivide => (a / b).floor(),
        BinaryOp::Modulo => a - b * (a / b).floor(),
        BinaryOp::Power => a.powf(b),
        _ => refuse!("Integer-only operation on floating point number."),
    })
}
