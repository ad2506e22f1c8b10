//! Predicates, and their counterparts among the scalars: masks, which have a bit for each lane.

use super::Integer::{And, Or, Xor};
use super::bdd::Function;
use super::{Class, Condition, Float, Graph, Integer, Op, Value, Width};

impl Graph {
    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.lanes)
    }

    /// A bitwise operation on a predicate and a truth of either kind.
    pub(super) fn logic(&mut self, op: Integer, a: Value, b: Value) -> Value {
        match (op, self.as_constant(b)) {
            (And, Some(0)) | (Or, Some(1)) => b,
            (Xor, Some(1)) => self.not(a),
            (_, Some(_)) => a,
            (And | Or, _) if a == b => a,
            _ if let Some(truth) = self.fold_truth([a, b], |[a, b]| op.apply(Width::Single, a, b) != 0) => truth,
            _ => {
                let b = self.as_predicate(b);
                self.node(Op::Integer(op, Width::Single), &[a, b], Class::Predicate, 1)
            }
        }
    }

    pub fn not(&mut self, truth: Value) -> Value {
        let (operands, class) = (self[truth].operands.clone(), self[truth].class);
        match self[truth].op.clone() {
            Op::Not => operands[0],
            Op::Compare(Condition { relation, negated }, width) => {
                self.node(Op::Compare(Condition::new(relation, !negated), width), &operands, class, 1)
            }
            Op::Float(Float::Compare(test), width) => {
                self.node(Op::Float(Float::Compare(test ^ 4), width), &operands, class, 1)
            }
            _ if class == Class::Scalar => self.with_constant(Xor, Width::Single, truth, 1),
            _ if let Some(opposite) = self.fold_truth([truth], |[holds]| holds == 0) => opposite,
            _ => self.node(Op::Not, &[truth], class, 1),
        }
    }

    /// A truth in each lane, even if it is the same in all.
    pub fn as_predicate(&mut self, truth: Value) -> Value {
        if !self.is_scalar(truth) {
            return truth;
        }
        let mask = self.ballot(truth);
        self.spread(mask)
    }

    fn spread(&mut self, mask: Value) -> Value {
        let is_constant = self.as_constant(mask).is_some();
        let stored = if is_constant { self.node(Op::Copy, &[mask], Class::Scalar, u64::MAX) } else { mask };
        let predicate = self.node(Op::Lanes, &[stored], Class::Predicate, 1);
        self.mask_of_predicate.insert(predicate, mask);
        predicate
    }

    /// Whether each lane is in the mask.
    pub fn lanes_of(&mut self, mask: Value) -> Value {
        let mask = self.with_constant(And, Width::Double, mask, self.all_lanes());
        if let Some(bits) = self.as_constant(mask).filter(|&bits| bits == 0 || bits == self.all_lanes()) {
            return self.constant(bits & 1);
        }
        if let Some(&predicate) = self.predicate_of_mask.get(&mask) {
            return predicate;
        }
        // Working on the predicates that a mask came from saves waiting for all its chunks.
        let are_masks = self[mask].operands.iter().all(|&part| self[part].bits <= self.all_lanes());
        let predicate = match self[mask].op {
            Op::Integer(op, _) if self[mask].has_ballot && self.is_current(mask) && are_masks => {
                let [a, b] = [0, 1].map(|index| self[mask].operands[index]).map(|part| self.lanes_of(part));
                self.single(op, a, b)
            }
            _ => self.spread(mask),
        };
        self.predicate_of_mask.insert(mask, predicate);
        self.mask_of_predicate.entry(predicate).or_insert(mask);
        predicate
    }

    /// The mask of the lanes in which a truth holds.
    pub fn ballot(&mut self, truth: Value) -> Value {
        if self.is_scalar(truth) {
            let (all, none) = (self.constant(self.all_lanes()), self.constant(0));
            return self.select(truth, all, none);
        }
        if let Some(&mask) = self.mask_of_predicate.get(&truth) {
            return self.resolved(mask);
        }
        let mask = self.node(Op::Ballot, &[truth], Class::Scalar, self.all_lanes());
        self.predicate_of_mask.insert(mask, truth);
        self.mask_of_predicate.insert(truth, mask);
        mask
    }

    /// Whether the lanes of `part` are known to be all in `mask`, or all outside it.
    fn inclusion(&mut self, part: Value, mask: Value) -> Option<bool> {
        let (part, mask) = (self.resolved(part), self.resolved(mask));
        if let (Some(part), Some(mask)) = (self.as_constant(part), self.as_constant(mask)) {
            return (part & mask == part || part & mask == 0).then_some(part & mask == part);
        }
        let (part, mask) = (self.function(part), self.function(mask));
        let common = self.bdd.apply(And, part, mask)?;
        (common == part || common == Function::FALSE).then_some(common == part)
    }

    /// The mask that a selection was made by, and its two sides.
    pub fn as_merge(&self, value: Value) -> Option<[Value; 3]> {
        let operands = (self[value].op == Op::Select).then_some(&self[value].operands)?;
        let mask = *self.mask_of_predicate.get(&operands[0])?;
        Some([mask, operands[1], operands[2]].map(|value| self.resolved(value)))
    }

    /// A simpler value that is the same in the lanes of `mask`.
    pub fn within(&mut self, mut value: Value, mask: Value) -> Value {
        while let Some([chosen, inside, outside]) = self.as_merge(value)
            && let Some(is_inside) = self.inclusion(mask, chosen)
        {
            value = if is_inside { inside } else { outside };
        }
        self.only_word(value, self[self.resolved(mask)].bits).map_or(value, |word| self.constant(word))
    }

    /// A simpler value that is the same in the lanes where `predicate` is false.
    pub(super) fn not_overwritten(&mut self, mut value: Value, predicate: Value) -> Value {
        while let Some(&mask) = self.mask_of_predicate.get(&predicate)
            && let Some([chosen, _, outside]) = self.as_merge(value)
            && self.inclusion(chosen, mask) == Some(true)
        {
            value = outside;
        }
        value
    }

    /// Each lane's number must exist.
    pub fn shuffle(&mut self, row: Value, lanes: Value) -> Value {
        if self.is_scalar(row) || self.is_scalar(lanes) {
            return self.lane_of(row, lanes);
        }
        if let Op::Table(words) = self[row].op.clone()
            && let Some(table) = self.fold([lanes], |[lane]| words[lane as usize].into())
        {
            return table;
        }
        self.involved = u64::MAX;
        self.node(Op::Shuffle, &[row, lanes], Class::Words, self[row].bits)
    }

    /// A row's word in one lane, which must exist.
    pub fn lane_of(&mut self, row: Value, lane: Value) -> Value {
        let number = self.as_constant(lane);
        let row = number.map_or(row, |number| {
            let only = self.constant(1 << number);
            self.within(row, only)
        });
        match (self[row].op.clone(), number) {
            _ if self.is_scalar(row) => self.resolved(row),
            (Op::ReadRow(place), Some(number)) => {
                let known = self.known_lanes.get(&row).and_then(|all| all.iter().find(|it| it.0 == number as u32));
                if let Some(&(_, word)) = known {
                    return self.resolved(word);
                }
                let word = self.push(Op::Read(place.plus(4 * number as i32), 4), &[], Class::Scalar, self[row].bits);
                self.known_lanes.entry(row).or_default().push((number as u32, word));
                word
            }
            (op, _) => {
                self.involved |= if op.is_leaf() { 0 } else { u64::MAX };
                self.node(Op::LaneOf, &[row, lane], Class::Scalar, self[row].bits)
            }
        }
    }
}
