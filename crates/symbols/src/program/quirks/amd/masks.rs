//! Truth values that differ from lane to lane.
//!
//! A comparison gives a mask with a bit for each lane: in a pair of scalar registers or in VCC, and in a wave of 32 in
//! one register. LLVM describes a `bool` that is kept so as if the mask were its value, which is the first lane's.

use lanedb_machine::Register;

use super::{read, register_shape};
use crate::code::amd::subtarget;
use crate::location::{Binary, Op};
use crate::program::types::{Encoding, TypeKind};
use crate::program::variable::Variable;

const VCC: Register = Register(768);

/// `ops`, with each mask that they take for a truth value giving the lane's own bit.
pub(super) fn with_lanes_bits(variable: &Variable, ops: Vec<Op>) -> Vec<Op> {
    let is_bool = || matches!(variable.ty().stripped().kind(), TypeKind::Base(Encoding::Bool));
    let lanes_bit = [Op::Lane, Op::Binary(Binary::ShiftRight), Op::Constant(1), Op::Binary(Binary::And)];
    let is_narrow_mask = |register| {
        let shape = register_shape(register);
        (shape.size, shape.stride) == (4, 0)
            && subtarget(variable.0.object.elf()).is_some_and(|subtarget| subtarget.wave_width == 32)
    };
    match *ops {
        // Upstream's forms. It widens a value of one bit.
        [Op::RegisterValue { register, offset: 0, .. }, Op::Convert(_), Op::Convert(_), ..]
            if is_bool() && is_narrow_mask(register) =>
        {
            [&[Op::Register(register), read(4)], &lanes_bit[..], &[Op::StackValue]].concat()
        }
        // Nothing tells this mask from a 0 or 1 for the whole wave.
        [Op::RegisterValue { register, .. }, Op::Constant(_), Op::Swap, ..] | [Op::Register(register)]
            if is_bool() && is_narrow_mask(register) =>
        {
            Vec::new()
        }
        [Op::RegisterValue { register: VCC, .. }, ..] | [Op::Register(VCC)] if is_bool() => {
            [&[Op::Register(VCC), read(8)], &lanes_bit[..], &[Op::StackValue]].concat()
        }
        [_, _, _, _] if is_pair(&ops) && is_bool() => {
            [&ops[..], &[Op::PieceEnd, read(8)], &lanes_bit, &[Op::StackValue]].concat()
        }
        _ if ops.iter().any(|op| matches!(op, Op::Jump { .. })) => ops,
        // AMD's reads a byte of the mask and keeps its lowest bit, also for a member.
        _ => {
            // The size of the mask whose byte is read there.
            let mask_size = |at: usize| {
                let (before, after) = ops.split_at(at);
                after.starts_with(&[read(1), Op::Constant(1), Op::Binary(Binary::And)]).then_some(())?;
                match *before {
                    [.., Op::PieceEnd] if at >= 5 && is_pair(&before[at - 5..at - 1]) => Some(8),
                    [.., Op::Register(VCC)] => Some(8),
                    [.., Op::Register(register)] if is_narrow_mask(register) => Some(4),
                    _ => None,
                }
            };
            let fix = |(at, op): (usize, &Op)| match mask_size(at) {
                Some(size) => [&[read(size)], &lanes_bit[..]].concat(),
                None => vec![op.clone()],
            };
            ops.iter().enumerate().flat_map(fix).collect()
        }
    }
}

fn is_pair(ops: &[Op]) -> bool {
    let is_scalar = |register| register_shape(register).stride == 0;
    matches!(*ops, [Op::Register(low), Op::Piece { bits: 32, .. }, Op::Register(high), Op::Piece { bits: 32, .. }]
        if is_scalar(low) && is_scalar(high))
}
