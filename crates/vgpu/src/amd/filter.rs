//! A breakpoint's condition as compiled code. It only spares a wave the trip to the real test, so it leaves
//! out what it can't express: memory other than local variables, division, and a few rarer things.

use std::sync::Arc;

use lanedb_amdgcn::{Filter, SymbolicWave};
use lanedb_jit::{Compare, Symbol};
use lanedb_machine::{Address, Space};
use lanedb_target::{Binary, Builtin, Condition, Number, Unary};

use super::registers::Storage;
use super::resolve;

type Wave<'w, 'a, 't> = &'w mut SymbolicWave<'a, 't>;

struct CompiledFilter(Arc<Condition>);

pub(crate) fn compiled_filter(condition: Arc<Condition>) -> Arc<dyn Filter> {
    Arc::new(CompiledFilter(condition))
}

impl Filter for CompiledFilter {
    fn may_hold(&self, wave: &mut SymbolicWave<'_, '_>) -> Symbol<bool> {
        bounds(&self.0, wave).may_hold
    }
}

/// What is known of a truth in each lane.
struct Bounds {
    /// Where it holds or can't be evaluated, and maybe elsewhere.
    may_hold: Symbol<bool>,
    /// Whether that is exactly where it holds. If not, evaluating it may fail, which stops the wave whatever follows.
    is_exact: bool,
}

fn bounds(condition: &Condition, wave: Wave<'_, '_, '_>) -> Bounds {
    let (Condition::And(first, second) | Condition::Or(first, second)) = condition else {
        let holds = value(condition, wave).map(|value| value.ne(&Symbol::default()));
        return Bounds { may_hold: holds.unwrap_or(Symbol::constant(true)), is_exact: holds.is_some() };
    };
    let (first, second) = (bounds(first, wave), bounds(second, wave));
    let may_hold = match condition {
        Condition::Or(..) => first.may_hold | second.may_hold,
        _ if !first.is_exact => first.may_hold,
        _ => first.may_hold & second.may_hold,
    };
    Bounds { may_hold, is_exact: first.is_exact && second.is_exact }
}

/// Gives `None` if it can't be compiled, or may have no value.
fn value(condition: &Condition, wave: Wave<'_, '_, '_>) -> Option<Symbol<u64>> {
    let result = match condition {
        &Condition::Constant(bits) => Symbol::constant(bits),
        &Condition::Builtin(which) => builtin(which, wave)?.cast(),
        &Condition::Register { register, offset, stride, size } => {
            let (storage, width) = (Storage::of(register)?, wave.width());
            bytes(offset.into(), size, |index| match (storage, stride, index as usize) {
                (Storage::Scalars(first, count), 0, index) if index < count => Some(wave.scalar((first + index) as u8)),
                (Storage::Vector(number), 0, lane) if lane < width as usize => wave.vector(number, Some(lane as u32)),
                (Storage::Vector(number), 4, 0) => wave.vector(number, None),
                _ => None,
            })?
        }
        Condition::Load { space, offset, size } => {
            if *space == Space::PrivateLane {
                wave.assume_frame();
            }
            let address = resolve(Address::new(*space, value(offset, wave)?.known()?));
            (address.space == Space::PrivateLane).then_some(())?;
            bytes(address.offset, *size, |index| wave.private(4 * index))?
        }
        Condition::Unary(operation, operand) => unary(*operation, value(operand, wave)?)?,
        Condition::Binary(operation, left, right) => binary(*operation, value(left, wave)?, value(right, wave)?)?,
        Condition::And(..) | Condition::Or(..) => {
            Some(bounds(condition, wave)).filter(|it| it.is_exact)?.may_hold.cast()
        }
    };
    (!result.is_unknown()).then_some(result)
}

/// The `size` bytes at `offset` of some words, if they are in one word or are two whole ones.
fn bytes(offset: u64, size: u8, mut word: impl FnMut(u64) -> Option<Symbol<u32>>) -> Option<Symbol<u64>> {
    match (offset as u32 % 4, u32::from(size)) {
        (0, 8) => Some(Symbol::join([word(offset / 4)?, word(offset / 4 + 1)?])),
        (first, size @ 1..) if first + size <= 4 => Some(
            (word(offset / 4)? >> Symbol::constant(8 * first) & Symbol::constant(u32::MAX >> (32 - 8 * size))).cast(),
        ),
        _ => None,
    }
}

fn builtin(builtin: Builtin, wave: Wave<'_, '_, '_>) -> Option<Symbol<u32>> {
    // It is exact for the numbers of a group's threads, which are below 1,024.
    let quotient =
        |number, divisor: u32| (number * Symbol::constant((1u32 << 20).div_ceil(divisor))) >> Symbol::constant(20u32);
    Some(match builtin {
        Builtin::Lane => wave.lane(),
        Builtin::Wave => wave.index(),
        Builtin::BlockIdx(axis @ ..3) => wave.group(axis.into()),
        Builtin::BlockDim(axis @ ..3) => Symbol::constant(wave.group_size(axis.into())),
        Builtin::ThreadIdx(axis @ ..3) => {
            let flat = wave.index() * Symbol::constant(wave.width()) + wave.lane();
            let rest = (0..axis).fold(flat, |rest, lower| quotient(rest, wave.group_size(lower.into()).max(1)));
            let side = wave.group_size(axis.into()).max(1);
            rest - quotient(rest, side) * Symbol::constant(side)
        }
        _ => return None,
    })
}

fn unary(operation: Unary, value: Symbol<u64>) -> Option<Symbol<u64>> {
    let spare = |bits: u8| Symbol::constant(64 - u32::from(bits.clamp(1, 64)));
    Some(match operation {
        _ if let Some(known) = value.known() => Symbol::constant(operation.apply(known)),
        Unary::SignExtend(32) => value.cast::<i32>().cast(),
        Unary::ZeroExtend(32) => value.cast::<u32>().cast(),
        Unary::SignExtend(bits) => ((value << spare(bits)).cast::<i64>() >> spare(bits)).cast(),
        Unary::ZeroExtend(bits) => value << spare(bits) >> spare(bits),
        Unary::FromF32 => Symbol::<f32>::from_word(value).cast::<f64>().to_bits(),
        Unary::RoundToF32 => Symbol::<f64>::from_bits(value).cast::<f32>().cast::<f64>().to_bits(),
        Unary::SignedToFloat | Unary::UnsignedToFloat | Unary::FloatToSigned => return None,
    })
}

fn binary(operation: Binary, left: Symbol<u64>, right: Symbol<u64>) -> Option<Symbol<u64>> {
    use Number::{Float, Signed, Unsigned};
    let ([i, j], [x, y]) = ([left, right].map(Symbol::cast::<i64>), [left, right].map(Symbol::<f64>::from_bits));
    let is_shift = right.known().is_some_and(|amount| amount < 64);
    Some(match operation {
        _ if let (Some(left), Some(right)) = (left.known(), right.known()) => {
            Symbol::constant(operation.apply(left, right)?)
        }
        Binary::Add(Float) => (x + y).to_bits(),
        Binary::Add(_) => left + right,
        Binary::Subtract(Float) => (x - y).to_bits(),
        Binary::Subtract(_) => left - right,
        Binary::Multiply(Float) => (x * y).to_bits(),
        Binary::Multiply(_) => left * right,
        Binary::Divide(Float) => (x / y).to_bits(),
        Binary::BitAnd => left & right,
        Binary::BitOr => left | right,
        Binary::BitXor => left ^ right,
        Binary::ShiftLeft if is_shift => left << right,
        Binary::ShiftRight(Signed) if is_shift => (i >> right).cast(),
        Binary::ShiftRight(_) if is_shift => left >> right,
        Binary::Equal(Float) => x.eq(&y).cast(),
        Binary::Equal(_) => left.eq(&right).cast(),
        Binary::NotEqual(Float) => x.ne(&y).cast(),
        Binary::NotEqual(_) => left.ne(&right).cast(),
        Binary::Less(Float) => x.lt(&y).cast(),
        Binary::Less(Signed) => i.lt(&j).cast(),
        Binary::Less(Unsigned) => left.lt(&right).cast(),
        Binary::LessOrEqual(Float) => x.le(&y).cast(),
        Binary::LessOrEqual(Signed) => i.le(&j).cast(),
        Binary::LessOrEqual(Unsigned) => left.le(&right).cast(),
        Binary::Divide(_) | Binary::Remainder(_) | Binary::ShiftLeft | Binary::ShiftRight(_) => return None,
    })
}
