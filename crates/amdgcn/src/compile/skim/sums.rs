//! Tells a skimmer of the [sums](Sum) with which unoptimized code may take a pointer out of its variable.

use lanedb_jit::{Argument, Compare, Frame, Symbol};
use lanedb_machine::skim::SkimmedSum;
use lanedb_machine::{LaneMask, Space};

use super::with_skimmer;
use crate::compile::control::PendingCall;
use crate::compile::record::Translation;
use crate::compile::runner::{Shared, wave_of};
use crate::execute::avx2::lanes_equal_to;
use crate::execute::instruction::{Body, File, Instruction, Operand};
use crate::execute::taint::{Sum, SumInstruction};
use crate::shadow::LowHalves;
use crate::{LOCAL_APERTURE, PRIVATE_APERTURE, Row, Wave, resolve_generic};

/// The low halves of a sum of 64 bits, kept for the instruction that adds the high ones.
pub(super) struct LowSum {
    /// The number of the register that takes their carry, and that of the one that takes their sum.
    numbers: [usize; 2],
    operands: [Symbol<u32>; 2],
    result: Symbol<u32>,
}

/// A sum that is being translated, with its operands.
pub(super) struct OpenSum {
    pc: u64,
    instruction: SumInstruction,
    operands: [Symbol<u64>; 3],
}

/// Whether a number with this high word is too near 0 to be a pointer.
fn is_small(high: Symbol<u32>) -> Symbol<bool> {
    (high + Symbol::constant(1)).le(&Symbol::constant(1))
}

fn is_window(high: u32) -> bool {
    resolve_generic(u64::from(high) << 32).space != Space::Global
}

/// The words with this index of an operand, in the active lanes.
fn seen_words(operand: Operand, index: usize, wave: &Wave) -> impl Iterator<Item = u32> {
    LaneMask(wave.exec().0.max(1)).iter().map(move |lane| match operand {
        Operand::Registers(registers) if registers.file != File::Scalar => {
            wave.rows(registers).get(index).map_or(0, |row| row[lane as usize])
        }
        _ => (wave.scalar_operand(operand) >> (32 * index)) as u32,
    })
}

impl Translation<'_> {
    /// Gives the instruction's sum if it has one that matters, or `None` if it must be left to the interpreter.
    pub(super) fn begin_sum(&mut self, whole: &Instruction, wave: &Wave) -> Option<Option<OpenSum>> {
        let skim = self.skim.as_ref()?;
        let instruction = match (&whole.body, SumInstruction::of(whole)) {
            _ if !skim.bounds_pointers => return Some(None),
            (Body::Dual(dual), _) => {
                return dual.parts.iter().all(|part| SumInstruction::of(part).is_none()).then_some(None);
            }
            (_, None) => return Some(None),
            (_, Some(instruction)) => instruction,
        };
        let words = match instruction.sum {
            Sum::High(_) => {
                skim.low_sums.iter().any(|low| Some(low.numbers[0]) == instruction.carry_in).then_some([1, 1, 0])?
            }
            Sum::DisjointHalf => {
                let is_low = wave.shadow.as_ref().is_some_and(|shadow| shadow.awaits_low_halves(wave.retired));
                (self.may_assume && (!is_low || skim.high_halves.is_some())).then_some([1, 1, 0])?
            }
            Sum::Low => [1, 1, 0],
            Sum::Whole(_) | Sum::Disjoint => [2, 2, 0],
            Sum::Shifted | Sum::Product { .. } => [0, 0, 2],
        };
        let operands = [0, 1, 2].map(|index| self.operand(instruction.sources[index], words[index], wave));
        Some(Some(OpenSum { pc: whole.address, instruction, operands }))
    }

    /// The sum has been translated. The wave has yet to make it.
    pub(super) fn end_sum(&mut self, OpenSum { pc, instruction, mut operands }: OpenSum, wave: &Wave) {
        let SumInstruction { sum, sources: [a, b, c], result: registers, carry_in, carry_out } = instruction;
        let result = match registers.file {
            // As an operand, the stack pointer would be taken to be what it still is in the wave.
            File::Scalar => Symbol::join([0, 1].map(|index| self.sgpr(registers.first + index % registers.count))),
            _ => self.operand(Operand::Registers(registers), registers.count.into(), wave),
        };
        let Some(skim) = &mut self.skim else { return };
        let is_seen_small =
            |operand, index| !skim.is_wary && seen_words(operand, index, wave).all(|high| high.wrapping_add(1) <= 1);
        let is_low = wave.shadow.as_ref().is_some_and(|shadow| shadow.awaits_low_halves(wave.retired));
        let highs = [a, b].map(|operand| seen_words(operand, 0, wave).next().unwrap_or(0));
        let (first, result, seen_small) = match sum {
            Sum::Low => {
                let numbers = [carry_out.unwrap_or_default(), registers.numbers().start];
                skim.low_sums.retain(|low| low.numbers[0] != numbers[0]);
                return skim.low_sums.push(LowSum {
                    numbers,
                    operands: [0, 1].map(|it| operands[it].cast()),
                    result: result.cast(),
                });
            }
            Sum::DisjointHalf if let Some((_, highs)) = skim.high_halves.take().filter(|_| is_low) => {
                let whole = |high: u32, low: Symbol<u64>| Symbol::join([low.cast(), Symbol::constant(high)]);
                operands = [whole(highs[0], operands[0]), whole(highs[1], operands[1]), operands[2]];
                (operands[0], whole(highs[0] | highs[1], result), [false; 2])
            }
            Sum::DisjointHalf if is_window(highs[0] | highs[1]) => {
                skim.high_halves = Some((self.uncommitted, highs));
                let [first, second] = [0, 1].map(|it| operands[it].cast().eq(&Symbol::constant(highs[it])));
                return self.require_of_active(first & second);
            }
            Sum::DisjointHalf => {
                let [local, private] =
                    [LOCAL_APERTURE, PRIVATE_APERTURE].map(|it| result.cast().ne(&Symbol::constant((it >> 32) as u32)));
                return self.require_of_active(local & private);
            }
            Sum::High(_) => {
                let seen_small = [a, b].map(|operand| is_seen_small(operand, 0));
                let Some(low) = skim.low_sums.extract_if(.., |low| Some(low.numbers[0]) == carry_in).next() else {
                    return;
                };
                (
                    Symbol::join([low.operands[0], operands[0].cast()]),
                    Symbol::join([low.result, result.cast()]),
                    seen_small,
                )
            }
            Sum::Whole(_) | Sum::Disjoint => (operands[0], result, [a, b].map(|operand| is_seen_small(operand, 1))),
            Sum::Shifted => (operands[2], result, [c, a].map(|operand| is_seen_small(operand, 1))),
            Sum::Product { .. } => (operands[2], result, [is_seen_small(c, 1), !skim.is_wary]),
        };
        let second = if matches!(sum, Sum::Disjoint | Sum::DisjointHalf) { operands[1] } else { result - first };
        let lanes = if registers.file == File::Scalar { Symbol::constant(1) } else { self.exec() };
        for (term, is_seen_small) in [first, second].into_iter().zip(seen_small) {
            let ([low, high], [result_low, result_high]) = (term.split(), result.split());
            // Every call adds to the address of an instruction.
            if is_small(high).known() == Some(1) || term.known().is_some_and(|term| term.abs_diff(pc) <= 16) {
                continue;
            }
            if is_seen_small {
                self.require_of_active(is_small(high));
                continue;
            }
            // With a greater difference the other term is a pointer too, and then this one is no base.
            let is_base = (result_high - high + Symbol::constant(1)).le(&Symbol::constant(2));
            let result_low = result_high.eq(&high).select(result_low, low ^ Symbol::constant(1 << 31));
            let rows = [low, is_base.select(high, Symbol::default()), result_low].map(Argument::Row);
            let scalars = [Symbol::constant(pc), lanes].map(Argument::Scalar);
            self.calls.push(PendingCall::Other(tell_sum as *const (), scalars.into_iter().chain(rows).collect()));
        }
    }

    /// The rest of these sums may be the interpreter's.
    pub(super) fn save_open_sums(&mut self) {
        if let Some((count, [a, b])) = self.skim.as_mut().and_then(|skim| skim.high_halves.take()) {
            let arguments = [count, a.into(), b.into()].map(|number| Argument::Scalar(Symbol::constant(number)));
            self.trace.call(save_high_halves as *const (), &arguments);
        }
        for LowSum { numbers, operands, .. } in self.skim.iter_mut().flat_map(|skim| skim.low_sums.drain(..)) {
            let [carry, result] = numbers.map(|number| Argument::Scalar(Symbol::constant(number as u64)));
            self.trace.call(
                save_low_sum as *const (),
                &[carry, result, Argument::Row(operands[0]), Argument::Row(operands[1])],
            );
        }
    }
}

/// For a trace that is about to commit: keeps the high halves of an `or`, which came so many instructions after the last commit.
extern "sysv64" fn save_high_halves(frame: &Frame<Shared>, count: u64, a: u32, b: u32) {
    let wave = wave_of(frame);
    wave.shadow.get_or_insert_default().high_halves = Some((wave.retired + count, [a, b]));
}

/// For a trace: keeps the low halves of a sum.
extern "sysv64" fn save_low_sum(frame: &Frame<Shared>, carry: u64, result: u64, a: &Row, b: &Row) {
    let halves = LowHalves { operands: [*a, *b], labels: None, result: result as usize };
    wave_of(frame).shadow.get_or_insert_default().sums.insert(carry as usize, halves);
}

/// For a trace: tells of the sums of some lanes, once for each high word that their terms have.
extern "sysv64" fn tell_sum(frame: &Frame<Shared>, pc: u64, mut rest: u64, bases: &Row, highs: &Row, results: &Row) {
    with_skimmer(frame, |skimmer, wave| {
        while let Some(high) = LaneMask(rest).first().map(|lane| highs[lane as usize]) {
            // SAFETY: a host that runs traces has AVX2, and with it the other instructions of its generation.
            let lanes = LaneMask(rest & unsafe { lanes_equal_to(highs, high) });
            if high != 0 {
                skimmer.sum(&SkimmedSum {
                    pc,
                    calls: &wave.calls,
                    lanes,
                    segment: resolve_generic(u64::from(high) << 32),
                    bases,
                    results,
                });
            }
            rest &= !lanes.0;
        }
    });
}
