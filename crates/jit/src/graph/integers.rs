//! Integer arithmetic, comparisons and choices. Vectors have 32 bits a lane, so wider values are split into words.

use super::Integer::{Add, And, Multiply, Or, ShiftLeft, ShiftRight, ShiftRightSigned, Subtract, Xor};
use super::Width::{Double, Single};
use super::bdd::Function;
use super::{Class, Condition, Graph, Integer, Op, Relation, Value, Width};

impl Graph {
    fn is_narrow(&self, value: Value) -> bool {
        self[value].bits <= Single.ones()
    }

    fn class_of(&self, operands: &[Value], otherwise: Class) -> Class {
        if operands.iter().all(|&operand| self.is_scalar(operand)) { Class::Scalar } else { otherwise }
    }

    pub fn low(&mut self, value: Value) -> Value {
        let value = self.resolved(value);
        match self[value].op {
            _ if self.is_narrow(value) => value,
            Op::Constant(bits) => self.constant(bits & Single.ones()),
            Op::Join => self.resolved(self[value].operands[0]),
            _ => self.node(Op::Low, &[value], Class::Scalar, self[value].bits & Single.ones()),
        }
    }

    pub fn high(&mut self, value: Value) -> Value {
        let value = self.resolved(value);
        match self[value].op {
            Op::Constant(bits) => self.constant(bits >> 32),
            Op::Join => self.resolved(self[value].operands[1]),
            _ => self.node(Op::High, &[value], Class::Scalar, self[value].bits >> 32),
        }
    }

    pub fn split(&mut self, value: Value) -> [Value; 2] {
        [self.low(value), self.high(value)]
    }

    /// The scalar that these are the words of.
    pub fn whole_of(&self, low: Value, high: Value) -> Option<Value> {
        let are_words =
            self[low].op == Op::Low && self[high].op == Op::High && self[low].operands == self[high].operands;
        are_words.then(|| self.resolved(self[low].operands[0]))
    }

    pub fn join(&mut self, low: Value, high: Value) -> Value {
        let (low, high) = (self.resolved(low), self.resolved(high));
        match (self.as_constant(low), self.as_constant(high)) {
            (Some(low), Some(high)) => self.constant(low | high << 32),
            (_, Some(0)) => low,
            _ if let Some(whole) = self.whole_of(low, high) => whole,
            _ => {
                let (class, bits) = (self.class_of(&[low, high], Class::Pair), self[low].bits | self[high].bits << 32);
                self.node(Op::Join, &[low, high], class, bits)
            }
        }
    }

    pub fn single(&mut self, op: Integer, a: Value, b: Value) -> Value {
        self.integer(op, Single, a, b)
    }

    pub fn with_constant(&mut self, op: Integer, width: Width, a: Value, b: u64) -> Value {
        let b = self.constant(b);
        self.integer(op, width, a, b)
    }

    /// The amount of a shift has 32 bits. Bitwise operations work on truths too.
    pub fn integer(&mut self, op: Integer, width: Width, a: Value, b: Value) -> Value {
        let (mut a, mut b) = (self.resolved(a), self.resolved(b));
        let commutes = op.is_bitwise() || matches!(op, Add | Multiply);
        let rank = |value| (self.as_constant(value).is_some(), self.is_scalar(value), value);
        if commutes && rank(a) > rank(b) {
            (a, b) = (b, a);
        }
        let class = self.class_of(&[a, b], Class::Words);
        match (self.as_constant(a), self.as_constant(b)) {
            _ if self.is_unknown(a) || self.is_unknown(b) => return self.unknown(),
            (Some(a), Some(b)) => return self.constant(op.apply(width, a, b)),
            _ if self[a].class == Class::Predicate => return self.logic(op, a, b),
            _ if width == Double && class != Class::Scalar => return self.in_words(op, a, b),
            _ if let Some(table) = self.fold([a, b], |[a, b]| op.apply(width, a, b)) => return table,
            (Some(0), _) if op.is_shift() => return a,
            (_, Some(constant)) if let Some(simpler) = self.simplified(op, width, a, constant) => return simpler,
            _ if op == Add
                && let Some(truth) = self.as_truth(a) =>
            {
                return self.words(Op::Increment, &[truth, b]);
            }
            _ if op == Add
                && let Some(truth) = self.as_truth(b) =>
            {
                return self.words(Op::Increment, &[truth, a]);
            }
            _ if a == b && matches!(op, And | Or) => return a,
            _ if a == b && matches!(op, Xor | Subtract) => return self.constant(0),
            _ => {}
        }
        let bits = match (op, self.as_constant(b)) {
            (And, _) => self[a].bits & self[b].bits,
            (Or | Xor, _) => self[a].bits | self[b].bits,
            (ShiftLeft | ShiftRight | ShiftRightSigned, Some(amount)) => op.apply(width, self[a].bits, amount),
            _ => width.ones(),
        };
        if class == Class::Scalar && op.is_bitwise() {
            return self.mask_operation(op, a, b, bits);
        }
        let result = self.node(Op::Integer(op, width), &[a, b], class, bits);
        if class != Class::Scalar || !op.is_shift() || self[b].bits < width.bits() {
            return result;
        }
        // The host's scalar shifts take their amount modulo the width.
        let limit = self.constant(width.bits());
        let is_inside = self.compare(Condition::new(Relation::Below, false), Single, b, limit);
        let beyond = self.integer(op, width, a, limit);
        self.select(is_inside, result, beyond)
    }

    /// The predicate that words are the 1 or 0 of.
    fn as_truth(&self, words: Value) -> Option<Value> {
        let (Op::Select, Class::Words, &[truth, one, zero]) =
            (&self[words].op, self[words].class, &self[words].operands[..])
        else {
            return None;
        };
        (self.as_constant(one) == Some(1) && self.as_constant(zero) == Some(0)).then_some(truth)
    }

    fn simplified(&mut self, op: Integer, width: Width, a: Value, constant: u64) -> Option<Value> {
        let (bits, sign) = (self[a].bits, 1 << (width.bits() - 1));
        let inner = (self[a].op == Op::Integer(op, width)).then(|| self.as_constant(self[a].operands[1])).flatten();
        Some(match op {
            And | Multiply if constant == 0 => self.constant(0),
            _ if constant == 0 => a,
            And if bits & !constant == 0 => a,
            Or if bits & !constant == 0 => self.constant(constant),
            Subtract => self.with_constant(Add, width, a, constant.wrapping_neg() & width.ones()),
            Multiply if constant.is_power_of_two() => self.with_constant(ShiftLeft, width, a, constant.ilog2().into()),
            ShiftLeft | ShiftRight if constant >= width.bits() => self.constant(0),
            ShiftRightSigned if bits & sign == 0 => self.with_constant(ShiftRight, width, a, constant),
            ShiftRightSigned if constant >= width.bits() => self.with_constant(op, width, a, width.bits() - 1),
            Add | And | Or | Xor => {
                let both = op.apply(width, inner?, constant);
                self.with_constant(op, width, self[a].operands[0], both)
            }
            _ => return None,
        })
    }

    pub(super) fn function(&mut self, mask: Value) -> Function {
        match self.as_constant(mask) {
            Some(0) => Function::FALSE,
            Some(u64::MAX) => Function::TRUE,
            Some(0xffff_ffff) => self.bdd.low_half(),
            _ => self.bdd.of(mask, self.is_narrow(mask)),
        }
    }

    fn mask_operation(&mut self, op: Integer, a: Value, b: Value, bits: u64) -> Value {
        let (left, right) = (self.function(a), self.function(b));
        let function = self.bdd.apply(op, left, right);
        match function {
            Some(Function::FALSE) => return self.constant(0),
            Some(Function::TRUE) => return self.constant(u64::MAX),
            Some(function) if function == self.bdd.low_half() => return self.constant(Single.ones()),
            Some(function) if let Some(known) = self.bdd.value(function) => return self.resolved(known),
            _ => {}
        }
        let value = self.node(Op::Integer(op, Double), &[a, b], Class::Scalar, bits);
        function.into_iter().for_each(|function| self.bdd.name(function, value));
        value
    }

    /// The upper half of the product of two unsigned words.
    pub fn multiply_high(&mut self, a: Value, b: Value) -> Value {
        if self[a].bits.saturating_mul(self[b].bits) <= Single.ones() {
            return self.constant(0);
        }
        if self.is_scalar(a) && self.is_scalar(b) {
            let product = self.integer(Multiply, Double, a, b);
            return self.high(product);
        }
        if let Some(table) = self.fold([a, b], |[a, b]| (a * b) >> 32) {
            return table;
        }
        let halves = [false, true].map(|second| {
            let factors = [a, b].map(|factor| self.interleave(factor, factor, second));
            self.words(Op::WideProduct, &factors)
        });
        self.words(Op::Deinterleave { high: true }, &halves)
    }

    /// An operation on 64 bits in each lane.
    fn in_words(&mut self, op: Integer, a: Value, b: Value) -> Value {
        let ([a_low, a_high], [b_low, b_high]) = (self.split(a), self.split(b));
        if op.is_shift() {
            return self.shift_words(op, a_low, a_high, b);
        }
        let low = self.single(op, a_low, b_low);
        let high = match op {
            Add | Subtract => {
                let (smaller, larger) = if op == Add { (low, b_low) } else { (a_low, b_low) };
                let carries = self.compare(Condition::new(Relation::Below, false), Single, smaller, larger);
                let high = self.single(op, a_high, b_high);
                let [one, zero] = [1, 0].map(|bits| self.constant(bits));
                let carry = self.select(carries, one, zero);
                self.single(op, high, carry)
            }
            Multiply => {
                let parts = [self.single(op, a_low, b_high), self.single(op, a_high, b_low)];
                let carried = self.multiply_high(a_low, b_low);
                parts.into_iter().fold(carried, |sum, part| self.single(Add, sum, part))
            }
            _ => self.single(op, a_high, b_high),
        };
        self.join(low, high)
    }

    fn shift_words(&mut self, op: Integer, low: Value, high: Value, amount: Value) -> Value {
        // Bits move from the `source` word into the `other`.
        let (source, other, within, back) =
            if op == ShiftLeft { (low, high, ShiftLeft, ShiftRight) } else { (high, low, ShiftRight, ShiftLeft) };
        let size = self.constant(32);
        let (rest, excess) = (self.single(Subtract, size, amount), self.single(Subtract, amount, size));
        let parts = [self.single(within, other, amount), self.single(back, source, rest)];
        let (near, far) = (self.single(Or, parts[0], parts[1]), self.single(op, source, excess));
        let is_near = self.compare(Condition::new(Relation::Below, false), Single, amount, size);
        let (other, source) = (self.select(is_near, near, far), self.single(op, source, amount));
        if op == ShiftLeft { self.join(source, other) } else { self.join(other, source) }
    }

    pub fn compare(&mut self, condition: Condition, width: Width, a: Value, b: Value) -> Value {
        let (mut a, mut b) = (self.resolved(a), self.resolved(b));
        if condition.relation == Relation::Equal && self.as_constant(a).is_some() {
            (a, b) = (b, a);
        }
        let known = match (condition.relation, self.as_constant(a), self.as_constant(b)) {
            _ if self.is_unknown(a) || self.is_unknown(b) => return self.unknown(),
            (relation, ..) if a == b => Some(relation == Relation::Equal),
            (relation, Some(a), Some(b)) => Some(relation.holds(width, a, b)),
            (Relation::Below, _, Some(0)) => Some(false),
            (Relation::Equal, _, Some(b)) if b & !self[a].bits != 0 => Some(false),
            (Relation::Below, _, Some(b)) if self[a].bits < b => Some(true),
            (Relation::Less, _, Some(0)) if width.signed(self[a].bits) >= 0 => Some(false),
            _ => None,
        };
        if let Some(holds) = known {
            return self.constant((holds != condition.negated).into());
        }
        let holds = |[a, b]: [u64; 2]| condition.relation.holds(width, a, b) != condition.negated;
        if let Some(truth) = self.fold_truth([a, b], holds) {
            return truth;
        }
        let class = self.class_of(&[a, b], Class::Predicate);
        if class == Class::Scalar || width == Single {
            return self.node(Op::Compare(condition, width), &[a, b], class, 1);
        }
        let ([a_low, a_high], [b_low, b_high]) = (self.split(a), self.split(b));
        let mut test = |relation, a, b| self.compare(Condition::new(relation, false), Single, a, b);
        let (ties, by_high) = (test(Relation::Equal, a_high, b_high), test(condition.relation, a_high, b_high));
        let is_equality = condition.relation == Relation::Equal;
        let by_low = test(if is_equality { Relation::Equal } else { Relation::Below }, a_low, b_low);
        let by_low = self.single(And, ties, by_low);
        let holds = if is_equality { by_low } else { self.single(Or, by_high, by_low) };
        if condition.negated { self.not(holds) } else { holds }
    }

    /// `a` where the condition holds and `b` elsewhere. A lane that needs an unknown value leaves the trace.
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let [condition, a, b] = [condition, a, b].map(|value| self.resolved(value));
        if let Some(holds) = self.as_constant(condition) {
            return if holds != 0 { a } else { b };
        }
        if a == b || self.is_unknown(condition) {
            return if a == b { a } else { condition };
        }
        if let Some((exit, active)) = self.fallback.filter(|_| self.is_unknown(a)) {
            let needs_unknown = self.single(And, condition, active);
            self.leave_if(needs_unknown, exit, &[]);
            return b;
        }
        let bits = self[a].bits | self[b].bits;
        if self.class_of(&[condition, a, b], Class::Words) == Class::Scalar {
            let is_condition = (self.as_constant(a), self.as_constant(b)) == (Some(1), Some(0));
            return if is_condition {
                condition
            } else {
                self.node(Op::Select, &[condition, a, b], Class::Scalar, bits)
            };
        }
        if bits > Single.ones() && !self.is_unknown(a) && !self.is_unknown(b) {
            let (a, b) = (self.split(a), self.split(b));
            let [low, high] = [0, 1].map(|word| self.select(condition, a[word], b[word]));
            return self.join(low, high);
        }
        if let Some(table) = self.fold([condition, a, b], |[holds, a, b]| if holds != 0 { a } else { b }) {
            return table;
        }
        let condition = self.as_predicate(condition);
        let b = self.not_overwritten(b, condition);
        if a == b { a } else { self.node(Op::Select, &[condition, a, b], Class::Words, bits) }
    }
}
