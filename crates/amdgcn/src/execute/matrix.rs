//! Matrix multiplication. It ignores EXEC, and always rounds to nearest.

use half::{bf16, f16};

use super::vector::FloatMode;
use super::{Context, Flow, Step, lane_bits, set_lane_bits, wmma};
use crate::execute::instruction::{Body, Element, File, Layout, MatrixInstruction, MatrixOp, Operand, Scale, Spelling};
use crate::math::{BF8, E2M1, E2M3, E3M2, E4M3, E5M2, FP8, Float, field_signed, flush};
use crate::rule::Kind;
use crate::{Architecture, Family, LANES, Row, Subtarget, Wave};

/// How many numbers share a scale.
const SCALED_TOGETHER: usize = 32;

pub(super) fn run(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let Body::Matrix(instruction) = &step.instruction.body else { return Flow::Next };
    let result = multiply(instruction, wave, step.instruction.subtarget);
    wave.rows_mut(instruction.result).copy_from_slice(&result);
    Flow::Next
}

/// The rows of the result.
pub(super) fn multiply(instruction: &MatrixInstruction, wave: &Wave, subtarget: Subtarget) -> Vec<Row> {
    let (op, architecture) = (instruction.op, subtarget.architecture);
    if let Layout::Wmma { narrow } = op.layout {
        return wmma::multiply(instruction, wave, subtarget, narrow);
    }
    let [mut a, mut b] = match op.layout {
        Layout::Mixed => [0, 1].map(|which| mixed_matrix(instruction, which, wave, architecture)),
        _ => [left_matrix(instruction, wave, architecture), right_matrix(instruction, wave, architecture)],
    };
    // Only inputs of single precision follow the mode. gfx90a's products of 16-bit floats know no denormals at all.
    let flushes_all = op.a.bits() == 16 && architecture == Architecture::Gfx90a;
    if flushes_all || op.a == Element::F32 && FloatMode(wave.mode).flushes_inputs(Kind::F32) {
        let smallest = if op.a == Element::F16 { f16::MIN_POSITIVE.into() } else { f64::from(f32::MIN_POSITIVE) };
        a.iter_mut().chain(&mut b).filter(|value| value.abs() < smallest).for_each(|value| *value *= 0.0);
    }
    let flushed = |bits: u64| if flushes_all { flush(bits, Kind::F32) } else { bits };
    let addend = if op.sparse { Operand::Registers(instruction.result) } else { instruction.third };
    let width = if op.a == Element::F64 { 2 } else { 1 };
    let mut result = match addend {
        Operand::Registers(registers) => wave.rows(registers).to_vec(),
        constant => {
            let bits = wave.scalar_operand(constant);
            let rows = [Row::splat(bits as u32), Row::splat((bits >> 32) as u32)];
            rows[..width].iter().cycle().take(instruction.result.count.into()).copied().collect()
        }
    };
    let shared = (1 << instruction.broadcast_size) - 1;
    for block in 0..op.blocks {
        let a_block = match op.a {
            Element::F64 => block,
            _ => (block & !shared | usize::from(instruction.broadcast_id) & shared) % op.blocks,
        };
        for i in 0..op.side {
            let (item, first_lane) = result_position(op, block, i);
            let rows = &mut result[item * width..][..width];
            let a = &a[(a_block * op.side + i) * op.depth..][..op.depth];
            for j in 0..op.side {
                let b = &b[(block * op.side + j) * op.depth..][..op.depth];
                let sum = accumulate(instruction, a, b, flushed(lane_bits(rows, first_lane + j)));
                set_lane_bits(rows, first_lane + j, flushed(sum));
            }
        }
    }
    result
}

fn accumulate(instruction: &MatrixInstruction, a: &[f64], b: &[f64], addend: u64) -> u64 {
    let pairs = a.iter().zip(b);
    let single = f32::from_bits(addend as u32);
    match instruction.op.a {
        Element::F64 => {
            let sign = |bits: u8| if (instruction.negate & bits).count_ones() == 1 { -1.0 } else { 1.0 };
            pairs.fold(sign(4) * f64::from_bits(addend), |sum, (a, b)| (sign(3) * a).mul_add(*b, sum)).to_bits()
        }
        Element::F32 => pairs.fold(single, |sum, (a, b)| (*a as f32).mul_add(*b as f32, sum)).to_bits().into(),
        Element::I8 => (addend as u32).wrapping_add_signed(pairs.map(|(a, b)| a * b).sum::<f64>() as i32).into(),
        _ => (pairs.fold(f64::from(single), |sum, (a, b)| sum + a * b) as f32).to_bits().into(),
    }
}

/// Where row `i` of a block of the result is: which of each lane's numbers, from which lane on.
fn result_position(op: &MatrixOp, block: usize, i: usize) -> (usize, usize) {
    match (op.a, op.side) {
        (Element::F64, 4) => (0, 16 * i + 4 * block),
        (Element::F64, _) => (i / 4, 16 * (i % 4)),
        _ => {
            // Groups of four rows go across the lanes, and then on to the next four registers.
            let first = (block * op.side + i) / 4 * op.side;
            (first / LANES * 4 + i % 4, first % LANES)
        }
    }
}

/// A lane's `item`th number.
pub(super) fn element(rows: &[Row], lane: usize, item: usize, kind: Element, architecture: Architecture) -> f64 {
    let [fp8, bf8] = if architecture.family() == Family::Cdna3 { [FP8, BF8] } else { [E4M3, E5M2] };
    let bits = lane_bits(&rows[item * kind.bits() / 32..], lane) >> (item * kind.bits() % 32);
    match kind {
        Element::F64 => f64::from_bits(bits),
        Element::F32 => f32::from_bits(bits as u32).into(),
        Element::Xf32 => f32::from_bits(bits as u32 & !0x1fff).into(),
        Element::F16 => f16::from_bits(bits as u16).into(),
        Element::Bf16 => bf16::from_bits(bits as u16).into(),
        Element::Fp8 => fp8.decode(bits as u8).into(),
        Element::Bf8 => bf8.decode(bits as u8).into(),
        Element::Fp6 => E2M3.decode(bits as u8).into(),
        Element::Bf6 => E3M2.decode(bits as u8).into(),
        Element::Fp4 => E2M1.decode(bits as u8).into(),
        Element::I8 => (bits as i8).into(),
        Element::I4 => field_signed(bits as i64, 0, 4) as f64,
    }
}

/// Where a lane's numbers start in a matrix that is laid out by block, then by row of A or column of B, then by depth.
fn input_position(op: &MatrixOp, lane: usize) -> usize {
    let lines = op.side * op.blocks;
    lane % lines * op.depth + lane / lines * op.depth_per_lane()
}

/// A (0) or B (1) of a product of mixed types, times its scales.
fn mixed_matrix(instruction: &MatrixInstruction, which: usize, wave: &Wave, architecture: Architecture) -> Vec<f64> {
    let op = instruction.op;
    let (rows, kind) = [(wave.rows(instruction.a), op.a), (wave.rows(instruction.b), op.b)][which];
    // A lane's numbers adjoin, but for those of 8 bits, of which it has some in each half of the depth.
    let run = if kind.bits() == 8 { op.depth_per_lane() / 2 } else { op.depth_per_lane() };
    let mut matrix = vec![0.0; op.side * op.depth];
    for (lane, item) in (0..LANES).flat_map(|lane| (0..op.depth_per_lane()).map(move |item| (lane, item))) {
        let (line, depth) = (lane % op.side, item / run * op.depth / 2 + lane / op.side * run + item % run);
        let scaling_lane = depth / SCALED_TOGETHER * op.side + line;
        let scale = instruction.scales.as_ref().map_or(1.0, |scales| factor(scales[which], wave, scaling_lane));
        matrix[line * op.depth + depth] = scale * element(rows, lane, item, kind, architecture);
    }
    matrix
}

/// A scale is the exponent of an `f32`, whose greatest value is NaN.
fn factor(Scale { source, byte }: Scale, wave: &Wave, lane: usize) -> f64 {
    let exponent = match source {
        Operand::Constant(bits, Spelling::Float(..)) => bits >> 23,
        Operand::Registers(registers) if registers.file != File::Scalar => {
            lane_bits(wave.rows(registers), lane) >> (8 * byte)
        }
        scalar => wave.scalar_operand(scalar) >> (8 * byte),
    } as u8;
    if exponent == u8::MAX { f64::NAN } else { f64::two_to(i32::from(exponent) - f32::BIAS) }
}

fn left_matrix(instruction: &MatrixInstruction, wave: &Wave, architecture: Architecture) -> Vec<f64> {
    let op = instruction.op;
    let count = if op.sparse { op.depth_per_lane() / 2 } else { op.depth_per_lane() };
    let positions = instruction.third.registers().filter(|_| op.sparse).map(|registers| &wave.rows(registers)[0]);
    let set = if instruction.broadcast_size == 0 { usize::from(instruction.broadcast_id) } else { 0 };
    let mut matrix = vec![0.0; LANES * op.depth_per_lane()];
    for lane in 0..LANES {
        for item in 0..count {
            // Two bits say where each number stands in its group of four.
            let position = |row: &Row| item / 2 * 4 + (row[lane] >> (2 * (set * count + item) % 32) & 3) as usize;
            let depth = positions.map_or(item, position);
            matrix[input_position(op, lane) + depth] =
                element(wave.rows(instruction.a), lane, item, op.a, architecture);
        }
    }
    matrix
}

fn right_matrix(instruction: &MatrixInstruction, wave: &Wave, architecture: Architecture) -> Vec<f64> {
    let op = instruction.op;
    let mut matrix = vec![0.0; LANES * op.depth_per_lane()];
    for lane in 0..LANES {
        let source = match usize::from(if op.a == Element::F64 { 0 } else { instruction.pattern }) {
            0 => lane,
            half @ (1 | 2) => lane % 32 + 32 * (half - 1),
            3 => (lane + 16) % LANES,
            quarter => lane % 16 + 16 * (quarter - 4),
        };
        for item in 0..op.depth_per_lane() {
            matrix[input_position(op, lane) + item] =
                element(wave.rows(instruction.b), source, item, op.b, architecture);
        }
    }
    matrix
}
