//! RDNA's products of 16 by 16 matrices. Each group of 16 lanes has a row of A and a column of B and D in each lane.

use half::bf16;

use super::matrix::element;
use crate::execute::instruction::{Element, MatrixInstruction, Operand, Registers};
use crate::math::to_f16;
use crate::{Generation, Row, Subtarget, Wave};

const SIDE: usize = 16;

/// The most numbers in a row of A or a column of B.
const DEEPEST: usize = 64;

/// Where a number is: in which group of lanes, and which of a lane's numbers it is.
type Position = (usize, usize);

struct Product<'a> {
    instruction: &'a MatrixInstruction,
    wave: &'a Wave,
    subtarget: Subtarget,
    /// Whether C and D have 16 bits.
    narrow: bool,
}

/// The rows of the result.
pub(super) fn multiply(instruction: &MatrixInstruction, wave: &Wave, subtarget: Subtarget, narrow: bool) -> Vec<Row> {
    let product = Product { instruction, wave, subtarget, narrow };
    let op = instruction.op;
    let mut result = wave.rows(instruction.result).to_vec();
    // gfx11 has a copy of A and B in every group, and gfx12 spreads one over them.
    let copies = if product.is_gfx11() { subtarget.wave_width as usize / SIDE } else { 1 };
    for copy in 0..copies {
        let columns: [_; SIDE] = std::array::from_fn(|j| product.column(copy, j));
        for i in (copy..SIDE).step_by(copies) {
            let (row, (group, item)) = (product.row(copy, i), product.result_position(i));
            for (j, column) in columns.iter().enumerate() {
                let lane = SIDE * group + j;
                let terms = row.iter().zip(column).take(op.depth).map(|(a, b)| a * b);
                product.store(&mut result, lane, item, terms.fold(product.addend(lane, item), |sum, term| sum + term));
            }
        }
    }
    result
}

impl Product<'_> {
    fn is_gfx11(&self) -> bool {
        self.subtarget.generation() == Generation::Gfx11
    }

    fn is_integer(&self) -> bool {
        matches!(self.instruction.op.a, Element::I8 | Element::I4)
    }

    /// A position in a wave of 32 whose lanes have `count` numbers of `bits` bits, in this wave. One of 64 has the
    /// later half of them in its upper lanes, unless they take one register only.
    fn widened(&self, (group, item): Position, count: usize, bits: usize) -> Position {
        match self.subtarget.wave_width == 64 && count * bits > 32 {
            true => (group + 2 * (2 * item / count), item % (count / 2)),
            false => (group, item),
        }
    }

    /// Where gfx12 has number `k` of a column of B in a wave of 32: runs of them alternate between the two groups.
    fn alternating(&self, k: usize) -> Position {
        let op = self.instruction.op;
        let run = (if op.sparse { 128 } else { 64 } / op.b.bits()).min(op.depth / 2);
        (k / run % 2, k / (2 * run) * run + k % run)
    }

    fn input_position(&self, copy: usize, k: usize) -> Position {
        let op = self.instruction.op;
        if self.is_gfx11() { (copy, k) } else { self.widened(self.alternating(k), op.depth / 2, op.b.bits()) }
    }

    fn result_position(&self, i: usize) -> Position {
        let groups = self.subtarget.wave_width as usize / SIDE;
        match self.is_gfx11() {
            true if self.narrow => (i % groups, 2 * (i / groups) + usize::from(self.instruction.select >> 2)),
            true => (i % groups, i / groups),
            false => self.widened((i / 8, i % 8), 8, 16),
        }
    }

    /// A number of A or, with an `operand` of 1, of B, in the lane with this place in its group.
    fn input(&self, operand: usize, place: usize, (group, item): Position) -> f64 {
        let MatrixInstruction { op, a, b, negate, negate_high, .. } = *self.instruction;
        let (rows, kind) = (self.wave.rows([a, b][operand]), [op.a, op.b][operand]);
        let value = element(rows, SIDE * group + place, item, kind, self.subtarget.architecture);
        match (self.is_integer(), if self.is_integer() || item % 2 == 0 { negate } else { negate_high } >> operand & 1)
        {
            (true, 0) => value.rem_euclid(f64::from(1 << kind.bits())),
            (false, 1) => -value,
            _ => value,
        }
    }

    fn column(&self, copy: usize, j: usize) -> [f64; DEEPEST] {
        let depth = self.instruction.op.depth;
        std::array::from_fn(|k| if k < depth { self.input(1, j, self.input_position(copy, k)) } else { 0.0 })
    }

    fn row(&self, copy: usize, i: usize) -> [f64; DEEPEST] {
        let MatrixInstruction { op, a, third, select, .. } = *self.instruction;
        let mut row = [0.0; DEEPEST];
        let Some(places) = third.registers().filter(|_| op.sparse).map(|registers| &self.wave.rows(registers)[0])
        else {
            (0..op.depth).for_each(|k| row[k] = self.input(0, i, self.input_position(copy, k)));
            return row;
        };
        // Two of every four numbers are stored, each with two bits that say which it is.
        let first_bit = 2 * usize::from(select) * (32 * usize::from(a.count) / op.a.bits());
        for (first, which) in (0..op.depth).step_by(4).flat_map(|first| [(first, 0), (first, 1)]) {
            let (group, item) = self.alternating(first);
            let (group, item) = self.widened((group, item / 2 + which), op.depth / 4, op.a.bits());
            let place = places[SIDE * group + i] >> ((first_bit + 2 * item) % 32) & 3;
            row[first + place as usize] = self.input(0, i, (group, item));
        }
        row
    }

    fn addend(&self, lane: usize, item: usize) -> f64 {
        let MatrixInstruction { op, result, third, negate, negate_high, .. } = *self.instruction;
        let read = |rows: &[Row], item: usize| match self.narrow {
            _ if self.is_integer() => rows[item][lane].cast_signed().into(),
            true => element(rows, lane, item, op.a, self.subtarget.architecture),
            false => f32::from_bits(rows[item][lane]).into(),
        };
        let registers: Option<Registers> = if op.sparse { Some(result) } else { third.registers() };
        let value = match (registers, third) {
            (Some(registers), _) => read(self.wave.rows(registers), item),
            (None, Operand::Constant(bits, _)) => read(&[Row::splat(bits as u32)], 0),
            _ => 0.0,
        };
        let has = |bits: u8| bits & 4 != 0 && !self.is_integer();
        let value = if has(negate_high) { value.abs() } else { value };
        if has(negate) { -value } else { value }
    }

    fn store(&self, result: &mut [Row], lane: usize, item: usize, sum: f64) {
        if self.narrow {
            let is_brain = self.instruction.op.a == Element::Bf16;
            let bits = if is_brain { bf16::from_f64(sum).to_bits() } else { to_f16(sum).to_bits() };
            let (word, shift) = (&mut result[item / 2][lane], 16 * (item % 2));
            *word = *word & !(0xffff << shift) | u32::from(bits) << shift;
            return;
        }
        result[item][lane] = match (self.is_integer(), self.instruction.clamp) {
            (true, true) => sum as i32 as u32,
            (true, false) => sum as i64 as u32,
            (false, _) => (sum as f32).to_bits(),
        };
    }
}
