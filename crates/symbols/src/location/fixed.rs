//! Evaluating an expression with no thread, leaving registers and the lane unknown.

use lanedb_machine::{Register, Space};

use super::{BaseRegister, Binary, Evaluator, Op, StaticLocation};
use crate::processor;

/// A longer expression is not simple.
const LONGEST: usize = 64;

/// Gives the canonical frame address as a register and an offset, if it is that simple.
type SimpleCfa<'a> = &'a dyn Fn() -> Option<(Register, i64)>;

/// `base + offset`.
#[derive(Clone, Copy)]
struct Sum {
    base: Option<BaseRegister>,
    offset: u64,
}

#[derive(Clone, Copy)]
enum Item {
    Value(Sum),
    LaneTimes(u64),
    Implicit(Sum),
    Memory(Space, Sum),
    Register { register: Register, offset: u32, stride: u32 },
}

/// Where `ops` put a value of `size` bytes, if that is simple to state.
pub(crate) fn fixed_location(evaluator: Evaluator, ops: &[Op], cfa: SimpleCfa, size: usize) -> Option<StaticLocation> {
    let ops = match ops {
        [] => return Some(StaticLocation::OptimizedOut),
        [Op::Implicit(bytes)] => return Some(StaticLocation::Value(bytes.get(..size)?.to_vec())),
        &[
            Op::Register(low),
            Op::Piece { bits: 32, offset: 0 },
            Op::Register(high),
            Op::Piece { bits: 32, offset: 0 },
        ] => {
            let register = processor::register_pair(evaluator.machine, low, high).filter(|_| size == 8)?;
            return Some(StaticLocation::Register { register, offset: 0, stride: 0 });
        }
        [place @ .., Op::Read { size: 4, .. }, Op::AddConstant(addend), Op::StackValue]
            if size == 4
                && let Some(Item::Register { register, offset: 0, stride }) = run(evaluator, place, cfa) =>
        {
            return Some(StaticLocation::Sum { register, stride, addend: *addend });
        }
        [whole @ .., Op::Piece { bits, offset: 0 }] if *bits / 8 >= size as u64 => whole,
        _ => ops,
    };
    Some(match run(evaluator, ops, cfa)? {
        Item::Value(Sum { base, offset }) => StaticLocation::Memory { space: Space::Global, base, offset },
        Item::Memory(space, Sum { base, offset }) => StaticLocation::Memory { space, base, offset },
        Item::Implicit(Sum { base: None, offset }) => StaticLocation::Value(offset.to_le_bytes().get(..size)?.to_vec()),
        Item::Register { register, offset, stride } => {
            let fits = size <= processor::register_shape(evaluator.machine, register).size.into();
            fits.then_some(StaticLocation::Register { register, offset, stride })?
        }
        Item::LaneTimes(_) | Item::Implicit(_) => return None,
    })
}

fn constant(offset: u64) -> Item {
    Item::Value(Sum { base: None, offset })
}

fn run(evaluator: Evaluator, ops: &[Op], cfa: SimpleCfa) -> Option<Item> {
    let machine = evaluator.machine;
    let in_register = |register, offset: i64| {
        let shape = Some(processor::register_shape(machine, register)).filter(|shape| shape.stride == 0)?;
        Some(Item::Value(Sum {
            base: Some(BaseRegister { register, size: shape.size.min(8), shift: 0 }),
            offset: offset as u64,
        }))
    };
    let mut stack = Vec::new();
    for op in (ops.len() <= LONGEST).then_some(ops)? {
        let item = match *op {
            Op::Constant(value) => constant(value),
            Op::Address(address) => constant(address.wrapping_add(evaluator.bias)),
            Op::Lane => Item::LaneTimes(1),
            Op::Register(register) => Item::Register { register, offset: 0, stride: 0 },
            Op::RegisterValue { register, offset, ty: gimli::ValueType::Generic } => in_register(register, offset)?,
            Op::Cfa => {
                let (register, offset) = cfa()?;
                in_register(register, offset)?
            }
            Op::FrameOffset(offset) => {
                let base = match run(Evaluator { frame_base: &[], ..evaluator }, evaluator.frame_base, cfa)? {
                    Item::Register { register, .. } => in_register(register, 0)?,
                    other => other,
                };
                binary(Binary::Add, base, constant(offset as u64))?
            }
            Op::AddConstant(value) => binary(Binary::Add, stack.pop()?, constant(value))?,
            Op::Binary(operator) => {
                let right = stack.pop()?;
                binary(operator, stack.pop()?, right)?
            }
            Op::Read { size: size @ 1..=8, ty: gimli::ValueType::Generic } => read(stack.pop()?, size)?,
            Op::StackValue => match stack.pop()? {
                Item::Value(sum) => Item::Implicit(sum),
                _ => return None,
            },
            Op::InSpace => match (stack.pop()?, stack.pop()?) {
                (Item::Value(Sum { base: None, offset: space }), Item::Value(sum)) => {
                    Item::Memory(processor::space(machine, space)?, sum)
                }
                _ => return None,
            },
            Op::Offset => match (stack.pop()?, stack.pop()?) {
                (Item::LaneTimes(stride), Item::Register { register, offset, stride: 0 }) => {
                    Item::Register { register, offset, stride: stride.try_into().ok()? }
                }
                _ => return None,
            },
            _ => return None,
        };
        stack.push(item);
    }
    stack.pop()
}

fn read(location: Item, size: u8) -> Option<Item> {
    Some(match location {
        Item::Register { register, offset: 0, stride: 0 } => {
            Item::Value(Sum { base: Some(BaseRegister { register, size, shift: 0 }), offset: 0 })
        }
        Item::Implicit(Sum { base: None, offset }) => constant(offset & u64::MAX >> (64 - 8 * size)),
        // AMD's back end narrows each address that it computes. Stack offsets are far from overflowing that.
        Item::Implicit(sum @ Sum { base: Some(base), offset: 0..0x100_0000 }) if base.size <= size => Item::Value(sum),
        _ => return None,
    })
}

fn binary(operator: Binary, left: Item, right: Item) -> Option<Item> {
    let Item::Value(Sum { base: None, offset: right }) = right else { return None };
    Some(match (operator, left) {
        (Binary::Add, Item::Value(sum)) => Item::Value(Sum { offset: sum.offset.wrapping_add(right), ..sum }),
        (Binary::Multiply, Item::LaneTimes(factor)) => Item::LaneTimes(factor.checked_mul(right)?),
        (Binary::ShiftRight, Item::Value(Sum { base: None, offset })) if right < 64 => constant(offset >> right),
        (Binary::ShiftRight, Item::Value(Sum { base: Some(base @ BaseRegister { shift: 0, .. }), offset: 0 }))
            if right < 64 =>
        {
            Item::Value(Sum { base: Some(BaseRegister { shift: right as u8, ..base }), offset: 0 })
        }
        _ => return None,
    })
}
