//! Conversions of 32 numbers a lane, to and from floats of 6 bits.

use half::{bf16, f16};

use super::matrix::element;
use super::{Context, Flow, Step, each_lane};
use crate::execute::instruction::{Body, ConversionInstruction, ConversionOp, Element, File, Inputs, Operand};
use crate::math::{E2M3, E3M2, next_random, scale_factor};
use crate::{Architecture, Row, Wave};

pub(super) fn run(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let Body::Conversion(instruction) = &step.instruction.body else { return Flow::Next };
    let (result, lanes) = (convert(instruction, wave), wave.exec().0);
    wave.rows_mut(instruction.result).iter_mut().zip(&result).for_each(|(to, row)| to.merge(row, lanes, u32::MAX));
    Flow::Next
}

/// An operand in every lane. A constant fills as many registers as any operand has.
fn rows_of(wave: &Wave, operand: Operand) -> Vec<Row> {
    match operand.registers() {
        Some(registers) if registers.file != File::Scalar => wave.rows(registers).to_vec(),
        Some(registers) => wave.sgprs[registers.range()].iter().map(|&word| Row::splat(word)).collect(),
        None => vec![Row::splat(wave.scalar_operand(operand) as u32); ConversionOp::COUNT],
    }
}

/// The rows of the result, in the active lanes.
pub(super) fn convert(instruction: &ConversionInstruction, wave: &Wave) -> Vec<Row> {
    let ConversionOp { from, to, inputs, .. } = *instruction.op;
    let [first, second, scale] = instruction.sources().map(|operand| rows_of(wave, operand));
    let mut result = vec![Row::ZERO; instruction.result.count.into()];
    for lane in each_lane(wave.exec().0) {
        let (factor, mut random) = (scale_factor(f32::from_bits(scale[0][lane])), second[0][lane]);
        for index in 0..ConversionOp::COUNT {
            let (rows, item) = match inputs {
                Inputs::Interleaved => ([&first, &second][index % 2], index / 2),
                _ => (&first, index),
            };
            let value = element(rows, lane, item, from, Architecture::Gfx950);
            let (widened, narrowed) = ((value * factor) as f32, (value / factor) as f32);
            let format = if to == Element::Fp6 { E2M3 } else { E3M2 };
            let bits: u64 = match to {
                Element::F32 => widened.to_bits().into(),
                Element::F16 => f16::from_f32(widened).to_bits().into(),
                Element::Bf16 => bf16::from_f32(widened).to_bits().into(),
                _ if inputs == Inputs::Seeded => format.encode_stochastic(narrowed, random, true).into(),
                _ => format.encode(narrowed, true).into(),
            };
            random = next_random(random);
            // A number of 6 bits may lie across two registers.
            let (row, placed) = (index * to.bits() / 32, bits << (index * to.bits() % 32));
            let words = [placed as u32, (placed >> 32) as u32];
            result[row..].iter_mut().zip(words).for_each(|(row, word)| row[lane] |= word);
        }
    }
    result
}
