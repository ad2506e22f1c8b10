//! Shows the observer the sums that unoptimized code makes pointers with, so that it can mark those that leave their
//! variable. Such code adds an index to a whole generic pointer, which can be told from the index by its value.

use lanedb_machine::taint::{Label, Labels, PointerSum, Propagation};
use lanedb_machine::{Lane, LaneMask, Space};

use super::{SCC, Tracker};
use crate::execute::instruction::{Body, File, Instruction, Operand, Registers};
use crate::shadow::{LowHalves, TaintRow, TaintRows};
use crate::{LANES, Row, Wave, resolve_generic};

/// An instruction's part in a sum of 64 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sum {
    /// It adds the low halves.
    Low,
    /// It adds the high halves, or with -1 subtracts them.
    High(i64),
    /// `a | b`, which is their sum where they have no bit in common.
    Disjoint,
    /// `a + b`, or with -1 `a - b`.
    Whole(i64),
    /// One half of a [`Sum::Disjoint`]. The high halves come first.
    DisjointHalf,
    /// `(a << b) + c`.
    Shifted,
    /// `a * b + c`.
    Product { signed: bool },
}

impl Sum {
    pub fn of(name: &str) -> Option<Sum> {
        Some(match name {
            "s_add_u32" | "s_sub_u32" | "v_add_co_u32" | "v_sub_co_u32" => Sum::Low,
            "s_addc_u32" | "v_addc_co_u32" => Sum::High(1),
            "s_subb_u32" | "v_subb_co_u32" => Sum::High(-1),
            "s_add_u64" => Sum::Whole(1),
            "s_sub_u64" => Sum::Whole(-1),
            "s_or_b64" => Sum::Disjoint,
            "v_or_b32" | "s_or_b32" => Sum::DisjointHalf,
            "v_lshl_add_u64" => Sum::Shifted,
            "v_mad_u64_u32" => Sum::Product { signed: false },
            "v_mad_i64_i32" => Sum::Product { signed: true },
            _ => return None,
        })
    }
}

/// An instruction that has such a part.
pub struct SumInstruction {
    pub sum: Sum,
    pub sources: [Operand; 3],
    pub result: Registers,
    /// The numbers of the registers that hold its carries.
    pub carry_in: Option<usize>,
    pub carry_out: Option<usize>,
}

impl SumInstruction {
    pub fn of(instruction: &Instruction) -> Option<SumInstruction> {
        let carry_of = |flags: Option<Registers>| flags.map(|flags| flags.numbers().start);
        let (name, sources, result, carry_in, carry_out) = match &instruction.body {
            Body::Scalar(scalar) => (
                scalar.op.name,
                [scalar.sources[0], scalar.sources[1], Operand::None],
                scalar.result?,
                Some(SCC),
                Some(SCC),
            ),
            Body::Vector(vector) => {
                let carry_in = carry_of(vector.flag_source.registers());
                (vector.op.name, vector.sources, vector.result?, carry_in, carry_of(vector.flag_result))
            }
            _ => return None,
        };
        let sum = Sum::of(name).filter(|_| !result.is_exec())?;
        Some(SumInstruction { sum, sources, result, carry_in, carry_out })
    }
}

/// An operand, ready to be read lane by lane.
struct Term<'a> {
    /// It is their words, or-ed with `scalar`.
    rows: [&'a Row; 2],
    scalar: u64,
    /// The marks on its low word, and the bits of a lane's number that count there.
    marks: Option<(&'a TaintRow, usize)>,
}

impl<'a> Term<'a> {
    fn of(operand: Operand, wave: &'a Wave, marks: &'a TaintRows) -> Term<'a> {
        let vector = operand.registers().filter(|registers| registers.file != File::Scalar);
        let rows = vector.map_or(&[][..], |registers| wave.rows(registers));
        let marks = operand.registers().and_then(|registers| marks.row(registers.numbers().start));
        Term {
            rows: [0, 1].map(|index| rows.get(index).unwrap_or(&Row::ZERO)),
            scalar: wave.scalar_operand(operand),
            marks: marks.map(|marks| (marks, if vector.is_some() { LANES - 1 } else { 0 })),
        }
    }

    #[inline(always)]
    fn word(&self, lane: usize) -> u32 {
        self.rows[0][lane] | self.scalar as u32
    }

    #[inline(always)]
    fn value(&self, lane: usize) -> u64 {
        u64::from(self.rows[1][lane]) << 32 | u64::from(self.rows[0][lane]) | self.scalar
    }

    #[inline(always)]
    fn label(&self, lane: usize) -> Label {
        self.marks.map_or(Label::NONE, |(marks, bits)| marks.words[lane & bits].label)
    }
}

/// No index is this large, and no memory is this low.
fn is_pointer(value: u64) -> bool {
    (value as i64).unsigned_abs() >> 32 != 0
}

impl Tracker<'_> {
    /// The register that takes the low half of a pointer, and marks for the lanes in which that has left its variable.
    pub(super) fn find_stray_pointers(&mut self, instruction: &Instruction) -> Option<(usize, Labels)> {
        let SumInstruction { sum, sources, result, carry_in, carry_out } =
            SumInstruction::of(instruction).filter(|_| self.observer.bounds_pointers(self.wave))?;
        let (wave, registers) = (self.wave, &self.shadow.registers);
        let terms = sources.map(|operand| Term::of(operand, wave, registers));
        let [a, b, c] = terms.each_ref();
        let (value, word, label) = (Term::value, Term::word, Term::label);
        if sum == Sum::Low {
            let operands = [a, b].map(|operand| Row(std::array::from_fn(|lane| word(operand, lane))));
            let labels = (!registers.is_empty())
                .then(|| Box::new([a, b].map(|operand| std::array::from_fn(|lane| label(operand, lane)))));
            self.shadow.sums.insert(carry_out?, LowHalves { operands, labels, result: result.numbers().start });
            return None;
        }
        let first_lane = wave.exec().first().unwrap_or(0) as usize;
        let is_awaited = self.shadow.awaits_low_halves(wave.retired);
        let high_halves = self.shadow.high_halves.take().filter(|_| is_awaited).map(|(_, halves)| halves);
        if sum == Sum::DisjointHalf && high_halves.is_none() {
            let halves = [a, b].map(|operand| word(operand, first_lane));
            let is_window = resolve_generic(u64::from(halves[0] | halves[1]) << 32).space != Space::Global;
            self.shadow.high_halves = is_window.then_some((wave.retired, halves));
            return None;
        }
        let low = match sum {
            Sum::High(_) => Some(self.shadow.sums.remove(&carry_in?)?),
            _ => None,
        };
        let terms = |lane: usize| match (sum, &low) {
            (Sum::High(sign), Some(low)) => {
                let term = |index: usize, high| {
                    let label = low.labels.as_ref().map_or(Label::NONE, |labels| labels[index][lane]);
                    (u64::from(word(high, lane)) << 32 | u64::from(low.operands[index][lane]), label)
                };
                let (second, label) = term(1, b);
                [term(0, a), (second.wrapping_mul(sign as u64), label)]
            }
            (Sum::Whole(sign), _) => {
                [(value(a, lane), label(a, lane)), (value(b, lane).wrapping_mul(sign as u64), label(b, lane))]
            }
            (Sum::Disjoint, _) => [(value(a, lane), label(a, lane)), (value(b, lane), label(b, lane))],
            (Sum::DisjointHalf, _) => {
                let ([first, second], whole) =
                    (high_halves.unwrap_or_default(), |high: u32, low: u32| u64::from(high) << 32 | u64::from(low));
                [(whole(first, word(a, lane)), label(a, lane)), (whole(second, word(b, lane)), label(b, lane))]
            }
            (Sum::Product { signed }, _) => {
                let (x, y) = (word(a, lane), word(b, lane));
                let product = if signed {
                    (i64::from(x as i32) * i64::from(y as i32)) as u64
                } else {
                    u64::from(x) * u64::from(y)
                };
                [(value(c, lane), label(c, lane)), (product, Label::NONE)]
            }
            _ => [(value(c, lane), label(c, lane)), (value(a, lane) << (word(b, lane) & 7), label(a, lane))],
        };
        let in_lane = |lane: Lane| {
            let [first, second] = terms(lane as usize);
            let ((base, label), (distance, _)) = if is_pointer(first.0) { (first, second) } else { (second, first) };
            let label = if label.propagation == Propagation::Pointer { label } else { Label::NONE };
            (is_pointer(base) && !is_pointer(distance)).then(|| PointerSum {
                base: resolve_generic(base),
                label,
                distance: distance as i64,
            })
        };
        let lanes = if result.file == File::Scalar { LaneMask::only(0) } else { wave.exec() };
        let mut labels = [Label::NONE; LANES];
        let any = self.observer.pointer_sum(wave, lanes, &in_lane, &mut labels);
        any.then(|| (low.as_ref().map_or(result.numbers().start, |low| low.result), labels))
    }

    /// A word has one mark, so a speculated index counts as used once it has taken a pointer out of its variable.
    pub(super) fn mark_stray_pointers(&mut self, number: usize, labels: &Labels) {
        let earlier: Labels = std::array::from_fn(|lane| self.shadow.registers.get(number, lane).label);
        let is_displaced =
            |&lane: &usize| labels[lane].is_some() && earlier[lane].propagation == Propagation::Speculated;
        let displaced = (0..LANES).filter(is_displaced).fold(0, |all, lane| all | 1 << lane);
        self.used(displaced, |lane| earlier[lane]);
        self.shadow.registers.clear(number, displaced);
        self.add_labels(number, u64::MAX, |lane| labels[lane]);
    }
}
