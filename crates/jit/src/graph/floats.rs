//! Floating-point arithmetic, which is always done in vectors.
//!
//! Doubles are kept as two rows of words. For arithmetic, those are interleaved into two vectors of half the lanes.

use half::f16;

use super::{Class, Condition, Conversion, Float, Graph, Integer, Op, Relation, Value, Width};

const SIGN: u64 = 1 << 31;

impl Graph {
    pub(super) fn interleave(&mut self, low: Value, high: Value, second: bool) -> Value {
        let is_part = |value: Value, high| self[value].op == Op::Deinterleave { high };
        if is_part(low, false) && is_part(high, true) && self[low].operands == self[high].operands {
            return self[low].operands[usize::from(second)];
        }
        let second = second && !(self.is_scalar(low) && self.is_scalar(high));
        self.words(Op::Interleave { second }, &[low, high])
    }

    fn half_of(&mut self, doubles: Value, second: bool) -> Value {
        let [low, high] = self.split(doubles);
        self.interleave(low, high, second)
    }

    fn deinterleave(&mut self, halves: [Value; 2]) -> Value {
        let [low, high] = [false, true].map(|high| self.words(Op::Deinterleave { high }, &halves));
        self.join(low, high)
    }

    fn folded(&self, op: Float, width: Width, operands: &[Value]) -> Option<u64> {
        let number = |value: &Value| self.as_constant(*value).map(|bits| to_double(bits, width));
        let (a, b) = (number(operands.first()?)?, number(operands.get(1)?)?);
        // A double has so many more digits that rounding twice gives the same single.
        let result = match op {
            Float::Add => a + b,
            Float::Subtract => a - b,
            Float::Multiply => a * b,
            Float::Divide => a / b,
            _ => return None,
        };
        (!result.is_nan()).then(|| from_double(result, width))
    }

    pub fn float(&mut self, op: Float, width: Width, operands: &[Value]) -> Value {
        if let Some(bits) = self.folded(op, width, operands) {
            return self.constant(bits);
        }
        let (node, is_test) = (Op::Float(op, width), matches!(op, Float::Compare(_)));
        if width == Width::Single {
            return if is_test { self.node(node, operands, Class::Predicate, 1) } else { self.words(node, operands) };
        }
        let halves = [false, true].map(|second| {
            let parts: Vec<Value> = operands.iter().map(|&operand| self.half_of(operand, second)).collect();
            self.words(node.clone(), &parts)
        });
        let result = self.deinterleave(halves);
        if !is_test {
            return result;
        }
        let (low, zero) = (self.low(result), self.constant(0));
        self.compare(Condition::new(Relation::Less, false), Width::Single, low, zero)
    }

    /// From words to doubles.
    fn widen(&mut self, conversion: Conversion, words: Value) -> Value {
        let halves = [0, 2].map(|first| {
            let moved =
                self.words(Op::Permute(std::array::from_fn(|at| (at / 2 * 4 + first + at % 2) as u8)), &[words]);
            self.words(Op::Convert(conversion), &[moved])
        });
        self.deinterleave(halves)
    }

    /// Converts a float from the other width to this one.
    pub fn change_precision(&mut self, value: Value, to: Width) -> Value {
        let from = if to == Width::Single { Width::Double } else { Width::Single };
        if let Some(bits) = self.as_constant(value) {
            return self.constant(from_double(to_double(bits, from), to));
        }
        if to == Width::Double {
            return self.widen(Conversion::SingleToDouble, value);
        }
        let halves = [false, true].map(|second| {
            let doubles = self.half_of(value, second);
            let singles = self.words(Op::Convert(Conversion::DoubleToSingle), &[doubles]);
            self.words(Op::Permute(std::array::from_fn(|at| at as u8 / 2)), &[singles])
        });
        self.words(Op::Deinterleave { high: false }, &halves)
    }

    /// Converts a half to a single, or a single `to_half`.
    pub fn convert_half(&mut self, value: Value, to_half: bool) -> Value {
        match (self.as_constant(value), to_half) {
            (Some(bits), true) => self.constant(f16::from_f32(f32::from_bits(bits as u32)).to_bits().into()),
            (Some(bits), false) => self.constant(f16::from_bits(bits as u16).to_f32().to_bits().into()),
            (None, true) => self.node(Op::Convert(Conversion::SingleToHalf), &[value], Class::Words, 0xffff),
            (None, false) => self.words(Op::Convert(Conversion::HalfToSingle), &[value]),
        }
    }

    /// The nearest float to a word.
    pub fn integer_to_float(&mut self, word: Value, is_signed: bool, to: Width) -> Value {
        if let Some(bits) = self.as_constant(word) {
            return self.constant(from_double(if is_signed { (bits as i32).into() } else { (bits as u32).into() }, to));
        }
        match (is_signed || self[word].bits < SIGN, to) {
            (true, Width::Single) => self.words(Op::Convert(Conversion::IntegerToSingle), &[word]),
            (true, Width::Double) => self.widen(Conversion::IntegerToDouble, word),
            (false, _) => {
                // Each half converts exactly, so only the sum rounds.
                let parts = [(Integer::ShiftRight, 16), (Integer::And, 0xffff)].map(|(op, constant)| {
                    let part = self.with_constant(op, Width::Single, word, constant);
                    self.integer_to_float(part, true, to)
                });
                let scale = self.constant(from_double(65536.0, to));
                self.float(Float::MultiplyAdd, to, &[parts[0], scale, parts[1]])
            }
        }
    }
}

fn to_double(bits: u64, width: Width) -> f64 {
    if width == Width::Single { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

fn from_double(value: f64, width: Width) -> u64 {
    if width == Width::Single { (value as f32).to_bits().into() } else { value.to_bits() }
}
