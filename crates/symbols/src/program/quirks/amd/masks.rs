//! Truth values that differ from lane to lane.
//!
//! A comparison gives a mask with a bit for each lane, in a pair of scalar registers or in VCC. LLVM describes a `bool`
//! that is kept so as if the mask were its value, which is the first lane's.

use lanedb_machine::Register;

use super::{read, register_shape};
use crate::location::{Binary, Op};
use crate::program::types::{Encoding, TypeKind};
use crate::program::variable::Variable;

const VCC: Register = Register(768);

/// `ops`, with each mask that they take for a truth value giving the lane's own bit.
pub(super) fn with_lanes_bits(variable: &Variable, ops: Vec<Op>) -> Vec<Op> {
    let is_bool = || matches!(variable.ty().stripped().kind(), TypeKind::Base(Encoding::Bool));
    let lanes_bit = [Op::Lane, Op::Binary(Binary::ShiftRight), Op::Constant(1), Op::Binary(Binary::And)];
    match *ops {
        // Upstream's forms.
        [Op::RegisterValue { register: VCC, .. }, ..] | [Op::Register(VCC)] if is_bool() => {
            [&[Op::Register(VCC), read(8)], &lanes_bit[..], &[Op::StackValue]].concat()
        }
        [_, _, _, _] if is_pair(&ops) && is_bool() => {
            [&ops[..], &[Op::PieceEnd, read(8)], &lanes_bit, &[Op::StackValue]].concat()
        }
        _ if ops.iter().any(|op| matches!(op, Op::Jump { .. })) => ops,
        // AMD's reads a byte of the mask and keeps its lowest bit, also for a member.
        _ => {
            let is_masks_byte = |at: usize| {
                let (before, after) = ops.split_at(at);
                let follows_pair = matches!(before, [.., Op::PieceEnd]) && at >= 5 && is_pair(&before[at - 5..at - 1]);
                (follows_pair || before.ends_with(&[Op::Register(VCC)]))
                    && after.starts_with(&[read(1), Op::Constant(1), Op::Binary(Binary::And)])
            };
            let fix = |(at, op): (usize, &Op)| match is_masks_byte(at) {
                true => [&[read(8)], &lanes_bit[..]].concat(),
                false => vec![op.clone()],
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
