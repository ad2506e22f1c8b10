//! Vector arithmetic in general: gathers the operands, runs a row's rule, and writes back the active lanes.

mod exceptions;
mod floats;
mod indirect;
pub mod lanes;
mod non_finite;
mod operands;
pub mod passes;

pub(super) use self::floats::{FloatMode, to_double};
pub(super) use self::indirect::resolved;
pub(super) use self::operands::{Operands, Pair};
use self::passes::{Placement, placed};
use super::taint::mark_non_finite;
use super::{Context, Flow, Step, after_observer, each_lane, lane_bits, set_lane_bits};
use crate::execute::instruction::{Body, File, Registers, Shape, VectorInstruction};
use crate::math::round_exactly;
use crate::rule::{Inputs, Kind, Output, Rule};
use crate::wave::{mode, sgpr};
use crate::{Exit, Row, Wave};
use lanedb_machine::taint::NonFinite;

/// Runs a rule in the given lanes: takes the result's rows, the operands, the flags and the lanes, and gives the new
/// flags.
pub type Kernel = fn(&mut Pair, &[Pair; 3], u64, u64) -> u64;

pub fn portable<R: Rule>(result: &mut Pair, sources: &[Pair; 3], flags: u64, lanes: u64) -> u64 {
    let mut raised = 0;
    for lane in each_lane(lanes) {
        let source = |index: usize| lane_bits(&sources[index][..R::In::KINDS[index].rows()], lane);
        let (bits, flag) = R::on_bits([source(0), source(1), source(2)], flags >> lane & 1 != 0, lane as u32);
        set_lane_bits(&mut result[..R::Out::KIND.rows()], lane, bits);
        raised |= u64::from(flag) << lane;
    }
    raised
}

/// Whether every modifier of the instruction has a known meaning.
pub(super) fn is_implemented(instruction: &VectorInstruction) -> bool {
    let op = instruction.op;
    let clamps = op.clamped.is_some() || op.result.is_float() || op.sources[0].is_float() || op.result == Kind::None;
    clamps || !instruction.modifiers.clamp
}

/// Space for one instruction's values.
pub(super) struct Values {
    sources: [Pair; 3],
    result: Pair,
    /// The result for the low halves of a packed instruction.
    low: Row,
}

impl Values {
    pub const ZERO: Values = Values { sources: [[Row::ZERO; 2]; 3], result: [Row::ZERO; 2], low: Row::ZERO };
}

pub(super) fn run_portably(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    // SAFETY: this needs nothing of the host.
    unsafe { run::<false>(wave, step, context) }
}

/// With `WIDE`, the host must have AVX2. Most of this is inlined, so that it can be compiled for such hosts too.
#[inline(always)]
pub(super) unsafe fn run<const WIDE: bool>(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    context.settle(wave, step);
    let parts = match &step.instruction.body {
        Body::Dual(dual) => &dual.parts[..],
        _ => std::slice::from_ref(&*step.instruction),
    };
    let (mut flow, mut overwritten) = (Flow::Next, Vec::new());
    for part in parts {
        let Body::Vector(instruction) = &part.body else { continue };
        if let Some(result) = instruction.result.filter(|_| parts.len() > 1 && wave.mode & mode::EXCEPTIONS != 0) {
            overwritten.push((result, wave.rows(result)[0]));
        }
        // SAFETY: the caller vouches for the host.
        match unsafe { run_one::<WIDE>(wave, instruction, context) } {
            Flow::Next => {}
            Flow::StopAfter => flow = Flow::StopAfter,
            trapped => {
                overwritten.into_iter().rev().for_each(|(result, row)| wave.rows_mut(result)[0] = row);
                return trapped;
            }
        }
    }
    flow
}

#[inline(always)]
unsafe fn run_one<const WIDE: bool>(
    wave: &mut Wave,
    instruction: &VectorInstruction,
    context: &mut Context<'_, '_>,
) -> Flow {
    let resolved = resolved(instruction, wave);
    let instruction = resolved.as_ref().unwrap_or(instruction);
    let mut run = Run {
        instruction,
        values: &mut context.workspace.values,
        lanes: instruction.lanes(wave),
        float_mode: FloatMode(wave.mode),
        wide: WIDE,
        trap: None,
        watching: context.watches_floats,
        non_finite: Vec::new(),
    };
    // SAFETY: the caller vouches for the host.
    let flags = unsafe { run.evaluate(wave) };
    if let Some(trap) = run.trap.take() {
        return context.stop_before(trap);
    }
    let mut stop = false;
    for (result, event) in &run.non_finite {
        if let Some(observer) = context.environment.observer.as_deref_mut().and_then(|observer| observer.values()) {
            stop |= mark_non_finite(wave, (*result, instruction.op.result), event, observer);
        }
    }
    run.write_back(wave, flags);
    after_observer(stop)
}

/// One instruction on its way.
struct Run<'a> {
    instruction: &'a VectorInstruction,
    values: &'a mut Values,
    lanes: u64,
    float_mode: FloatMode,
    /// Whether the host has AVX2.
    wide: bool,
    /// An exception that the MODE register enables.
    trap: Option<Exit>,
    watching: bool,
    /// Each with the registers that take it.
    non_finite: Vec<(Registers, NonFinite)>,
}

impl Run<'_> {
    /// Leaves the result in `values`, and gives the flags.
    #[inline(always)]
    unsafe fn evaluate(&mut self, wave: &Wave) -> u64 {
        let flags = match self.instruction.op.reads_flag {
            true => wave.scalar_operand(self.instruction.flag_source),
            // What a rule's `Saturates` reads.
            false => u64::from(wave.mode & mode::HALF_OVERFLOW != 0).wrapping_neg(),
        };
        let twice = matches!(self.instruction.op.shape, Shape::Packed | Shape::PackedAccumulate);
        let mut raised = 0;
        for high in [false, true].into_iter().take(1 + usize::from(twice)) {
            if high {
                self.values.low = self.values.result[0];
            }
            let operands = Operands { instruction: self.instruction, wave, high, float_mode: self.float_mode };
            self.lanes &= operands.gather(&mut self.values.sources);
            // SAFETY: the caller vouches for `wide`.
            raised = unsafe { self.apply_rule(flags) };
            if wave.mode & mode::EXCEPTIONS != 0 && self.trap.is_none() {
                self.trap = exceptions::trap(self.instruction.op, self.values, self.lanes, flags, wave.mode);
            }
            self.finish_floats(high);
        }
        if twice {
            let Values { result, low, .. } = self.values;
            if self.instruction.op.result.is_half() {
                result[0].iter_mut().zip(low.iter()).for_each(|(high, low)| *high = *high << 16 | low);
            } else {
                *result = [*low, result[0]];
            }
        }
        raised & self.lanes
    }

    #[inline(always)]
    unsafe fn apply_rule(&mut self, flags: u64) -> u64 {
        let op = self.instruction.op;
        let Values { sources, result, .. } = self.values;
        let rounding = self.float_mode.rounding(op);
        if let Some(exact) = op.exact.filter(|_| rounding != 0) {
            for lane in each_lane(self.lanes) {
                let operands = sources.each_ref().map(|source| lane_bits(source, lane));
                let bits = round_exactly(exact, operands, flags >> lane & 1 != 0, [op.sources[0], op.result], rounding);
                set_lane_bits(result, lane, bits);
            }
            return 0;
        }
        match (op.clamped.filter(|_| self.instruction.modifiers.clamp), op.wide.filter(|_| self.wide)) {
            (Some(clamped), _) => clamped(result, sources, flags, self.lanes),
            // SAFETY: the caller vouches for `wide`.
            (None, Some(wide)) => unsafe { wide.apply(result, sources, flags) },
            (None, None) => (op.portable)(result, sources, flags, self.lanes),
        }
    }

    #[inline(always)]
    fn finish_floats(&mut self, high: bool) {
        let op = self.instruction.op;
        if op.result.is_float() || op.result == Kind::F16x2 {
            self.float_mode.finish(self.instruction, self.values, self.lanes);
        }
        if let Some(result) = self.instruction.result.filter(|_| self.watching && op.result.is_float()) {
            let count = op.result.rows() as u8;
            let result = Registers { first: result.first + u8::from(high && result.count > count), count, ..result };
            self.non_finite.extend(non_finite::find(op, self.values, self.lanes).map(|event| (result, event)));
        }
    }

    #[inline(always)]
    fn write_back(&mut self, wave: &mut Wave, flags: u64) {
        let instruction = self.instruction;
        match instruction.result {
            Some(registers) if registers.file == File::Scalar => {
                wave.set_sgpr(registers.first, self.values.result[0][0]);
            }
            Some(registers) => {
                let written = place_result(instruction, &mut self.values.result[0]);
                for (register, row) in wave.rows_mut(registers).iter_mut().zip(&self.values.result) {
                    register.merge(row, self.lanes, written);
                }
            }
            None => {}
        }
        match instruction.flag_result {
            Some(Registers::SCC) => wave.scc = flags != 0,
            Some(registers) => wave.set_mask(registers.first, flags),
            None => {}
        }
        if instruction.op.shape == Shape::WritesExec {
            wave.set_pair(sgpr::EXEC, flags);
        }
    }
}

/// The lowest bit and the width of the part of a register that an SDWA selector names.
pub(super) fn selected_field(selector: u8) -> (u32, u32) {
    match u32::from(selector) {
        byte @ 0..4 => (8 * byte, 8),
        half @ 4..6 => (16 * (half - 4), 16),
        _ => (0, 32),
    }
}

/// Moves a narrow result to its part of the register. Gives the bits of the register that change.
#[inline(always)]
pub(super) fn place_result(instruction: &VectorInstruction, result: &mut Row) -> u32 {
    let Some(Placement { lowest, width, kept, written }) = Placement::of(instruction) else { return u32::MAX };
    result.iter_mut().for_each(|value| *value = placed(*value, lowest, width, kept));
    written
}
