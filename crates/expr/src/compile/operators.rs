//! Compiles arithmetic, with the conversions that the evaluator makes.

use lanedb_symbols::{Encoding, Type, TypeKind};
use lanedb_target::{Binary, Condition, Number, Unary};

use super::{Compiler, Form, Term, apply, plus, times};
use crate::eval::arithmetic::{common_type, working_type};
use crate::number::{FloatFormat, Numeric};
use crate::syntax::tree::{BinaryOp, Node, UnaryOp};
use crate::types::{TypeExt, is_flat};

/// A scalar type that a condition can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scalar {
    Integer { bits: u8, signed: bool },
    Single,
    Double,
}

impl Scalar {
    pub fn of(ty: &Type) -> Option<Scalar> {
        match Numeric::of(ty)? {
            Numeric::Integer { size: size @ ..=8, signed } => Some(Scalar::Integer { bits: 8 * size, signed }),
            Numeric::Float(FloatFormat::Single) => Some(Scalar::Single),
            Numeric::Float(FloatFormat::Double) => Some(Scalar::Double),
            _ => None,
        }
    }

    fn reading(self) -> Number {
        match self {
            Scalar::Integer { signed: true, .. } => Number::Signed,
            Scalar::Integer { .. } => Number::Unsigned,
            Scalar::Single | Scalar::Double => Number::Float,
        }
    }

    /// A 64-bit result, cut to what this type can hold.
    pub fn narrow(self, wide: Condition) -> Condition {
        match self {
            Scalar::Integer { bits: 64, .. } | Scalar::Double => wide,
            Scalar::Integer { bits, signed: true } => transform(Unary::SignExtend(bits), wide),
            Scalar::Integer { bits, .. } => transform(Unary::ZeroExtend(bits), wide),
            Scalar::Single => transform(Unary::RoundToF32, wide),
        }
    }

    /// Zero-extended bytes, as a number of this type.
    pub fn interpret(self, raw: Condition) -> Condition {
        match self {
            Scalar::Integer { signed: false, .. } => raw,
            Scalar::Single => transform(Unary::FromF32, raw),
            _ => self.narrow(raw),
        }
    }

    fn convert(self, to: Scalar, number: Condition) -> Option<Condition> {
        let converted = match (self.reading(), to.reading()) {
            _ if self == to => return Some(number),
            (Number::Signed, Number::Float) => transform(Unary::SignedToFloat, number),
            (Number::Unsigned, Number::Float) => transform(Unary::UnsignedToFloat, number),
            (Number::Float, Number::Signed) => transform(Unary::FloatToSigned, number),
            (Number::Float, Number::Unsigned) => return None,
            _ => number,
        };
        Some(to.narrow(converted))
    }
}

fn transform(operation: Unary, operand: Condition) -> Condition {
    match operand {
        Condition::Constant(value) => Condition::Constant(operation.apply(value)),
        operand => Condition::Unary(operation, Box::new(operand)),
    }
}

impl Compiler<'_> {
    /// A condition that is non-zero exactly where `node` is.
    pub(super) fn truth(&self, node: &Node) -> Option<Condition> {
        let term = self.operand(self.term(node)?)?;
        match Scalar::of(&term.ty)?.reading() {
            _ if !is_flat(self.0.space_of(&term.ty)) => None,
            // Negative zero has a bit set.
            Number::Float => Some(apply(Binary::NotEqual(Number::Float), self.load(term)?, Condition::Constant(0))),
            _ => self.load(term),
        }
    }

    /// The number in `term`, converted to `ty`.
    pub(super) fn load_as(&self, ty: &Type, term: Term) -> Option<Condition> {
        let term = self.operand(term)?;
        Scalar::of(&term.ty)?.convert(Scalar::of(ty)?, self.load(term)?)
    }

    pub(super) fn cast(&self, ty: Type, term: Term) -> Option<Term> {
        let term = self.operand(term)?;
        let source = term.ty.pointee();
        let adjusts = source.zip(ty.pointee()).is_some_and(|(from, to)| from.is_composite() && to.is_composite());
        let special = matches!(ty.class(), TypeKind::Base(Encoding::Bool) | TypeKind::Reference { .. });
        if adjusts || special || !is_flat(self.0.space_of(&term.ty)) {
            return None;
        }
        Some(Term { form: Form::Number(self.load_as(&ty, term)?), ty })
    }

    pub(super) fn unary(&self, operator: UnaryOp, term: Term) -> Option<Term> {
        let term = self.operand(term)?;
        let ty = common_type(&term.ty, &term.ty)?;
        let (scalar, number) = (Scalar::of(&ty)?, self.load_as(&ty, term)?);
        let result = match (operator, scalar.reading()) {
            (UnaryOp::Plus, _) => number,
            (UnaryOp::Negate, Number::Float) => apply(Binary::BitXor, number, Condition::Constant(1 << 63)),
            (UnaryOp::Negate, reading) => apply(Binary::Subtract(reading), Condition::Constant(0), number),
            (UnaryOp::Not, _) | (_, Number::Float) => return None,
            (UnaryOp::Complement, _) => apply(Binary::BitXor, number, Condition::Constant(u64::MAX)),
        };
        Some(Term::number(ty, scalar.narrow(result)))
    }

    /// The absolute value of a floating-point number.
    pub(super) fn magnitude(&self, term: Term) -> Option<Term> {
        let term = self.operand(term)?;
        let ty = Some(term.ty.clone())
            .filter(|ty| Scalar::of(ty).is_some_and(|scalar| scalar.reading() == Number::Float))?;
        Some(Term::number(ty, apply(Binary::BitAnd, self.load(term)?, Condition::Constant(u64::MAX >> 1))))
    }

    pub(super) fn binary(&self, operator: BinaryOp, left: Term, right: Term) -> Option<Term> {
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        match (left.ty.pointee(), right.ty.pointee()) {
            (Some(target), None) if operator == BinaryOp::Add => {
                let ty = left.ty.clone();
                let moved = plus(self.load(left)?, times(self.index(right)?, Condition::Constant(target.size()?)));
                return Some(Term { form: Form::Number(Scalar::of(&ty)?.narrow(moved)), ty });
            }
            (None, None) => {}
            _ if operator.compares() && [&left, &right].iter().all(|term| is_flat(self.0.space_of(&term.ty))) => {}
            _ => return None,
        }
        let ty = working_type(operator, &left.ty, &right.ty)?;
        let scalar = Scalar::of(&ty)?;
        let result = compute(operator, scalar, self.load_as(&ty, left)?, self.load_as(&ty, right)?)?;
        Some(if operator.compares() { self.boolean(result) } else { Term::number(ty, scalar.narrow(result)) })
    }

    /// An integer of any type, to count with.
    pub(super) fn index(&self, term: Term) -> Option<Condition> {
        let term = self.operand(term)?;
        (Scalar::of(&term.ty)?.reading() != Number::Float).then(|| self.load(term))?
    }
}

fn compute(operator: BinaryOp, scalar: Scalar, left: Condition, right: Condition) -> Option<Condition> {
    let reading = scalar.reading();
    let short_shift = || matches!((scalar, &right), (Scalar::Integer { bits, .. }, &Condition::Constant(count)) if count < bits.into());
    let operation = match operator {
        BinaryOp::Greater => return Some(apply(Binary::Less(reading), right, left)),
        BinaryOp::GreaterOrEqual => return Some(apply(Binary::LessOrEqual(reading), right, left)),
        BinaryOp::Less => Binary::Less(reading),
        BinaryOp::LessOrEqual => Binary::LessOrEqual(reading),
        BinaryOp::Equal => Binary::Equal(reading),
        BinaryOp::NotEqual => Binary::NotEqual(reading),
        BinaryOp::Add => Binary::Add(reading),
        BinaryOp::Subtract => Binary::Subtract(reading),
        BinaryOp::Multiply => Binary::Multiply(reading),
        BinaryOp::Divide => Binary::Divide(reading),
        _ if reading == Number::Float => return None,
        BinaryOp::Remainder => Binary::Remainder(reading),
        BinaryOp::Modulo => {
            let remainder = apply(Binary::Remainder(reading), left, right.clone());
            let small = matches!(right, Condition::Constant(divisor) if divisor < 1 << 62);
            return small.then(|| apply(Binary::Remainder(reading), plus(remainder, right.clone()), right));
        }
        BinaryOp::BitAnd => Binary::BitAnd,
        BinaryOp::BitOr => Binary::BitOr,
        BinaryOp::BitXor => Binary::BitXor,
        BinaryOp::ShiftLeft => Binary::ShiftLeft,
        BinaryOp::ShiftRight if reading == Number::Unsigned || short_shift() => Binary::ShiftRight(reading),
        BinaryOp::ShiftRight | BinaryOp::FloorDivide | BinaryOp::Power => return None,
    };
    Some(apply(operation, left, right))
}
