//! A binary decision diagram of masks, which tells when two bitwise expressions are equal or one includes another.
//!
//! Compilers turn each branch into a few operations on masks, and much of that cancels out.

use rustc_hash::FxHashMap;

use super::{Integer, Value};

/// A Boolean function of the masks' bits at one position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Function(u32);

/// Past this many steps of work, nothing more is simplified.
const MOST_STEPS: usize = 1 << 14;

/// The variable that says whether the position is among the lower 32. The others are the numbers of nodes, plus 1.
const IS_LOW: u32 = 0;

impl Function {
    pub const FALSE: Function = Function(0);
    pub const TRUE: Function = Function(1);
}

#[derive(Default)]
pub(super) struct Bdd {
    /// From number 2 on: the highest variable, and the function if that is false and if it is true.
    decisions: Vec<(u32, [Function; 2])>,
    existing: FxHashMap<(u32, [Function; 2]), Function>,
    results: FxHashMap<(Integer, Function, Function), Function>,
    functions: FxHashMap<Value, Function>,
    values: FxHashMap<Function, Value>,
}

impl Bdd {
    fn decide(&mut self, variable: u32, sides: [Function; 2]) -> Function {
        if sides[0] == sides[1] {
            return sides[0];
        }
        *self.existing.entry((variable, sides)).or_insert_with(|| {
            self.decisions.push((variable, sides));
            Function(self.decisions.len() as u32 + 1)
        })
    }

    /// The mask whose lower 32 bits are set.
    pub fn low_half(&mut self) -> Function {
        self.decide(IS_LOW, [Function::FALSE, Function::TRUE])
    }

    /// A node's function. One that was never [named](Bdd::name) is a variable.
    pub fn of(&mut self, value: Value, is_narrow: bool) -> Function {
        if let Some(&function) = self.functions.get(&value) {
            return function;
        }
        let set = if is_narrow { self.low_half() } else { Function::TRUE };
        let function = self.decide(value.0 + 1, [Function::FALSE, set]);
        self.name(function, value);
        function
    }

    pub fn name(&mut self, function: Function, value: Value) {
        self.functions.entry(value).or_insert(function);
        self.values.entry(function).or_insert(value);
    }

    /// The first node that has this function.
    pub fn value(&self, function: Function) -> Option<Value> {
        self.values.get(&function).copied()
    }

    pub fn apply(&mut self, op: Integer, a: Function, b: Function) -> Option<Function> {
        let decision = |function: Function| function.0.checked_sub(2).map(|index| self.decisions[index as usize]);
        let decisions = [decision(a), decision(b)];
        let Some(top) = decisions.iter().flatten().map(|&(variable, _)| variable).max() else {
            return Some(Function(op.apply(super::Width::Single, a.0.into(), b.0.into()) as u32));
        };
        if let Some(&known) = self.results.get(&(op, a, b)) {
            return Some(known);
        }
        if self.results.len() > MOST_STEPS {
            return None;
        }
        let sides = |index: usize, whole| decisions[index].filter(|it| it.0 == top).map_or([whole; 2], |it| it.1);
        let (left, right) = (sides(0, a), sides(1, b));
        let sides = [self.apply(op, left[0], right[0])?, self.apply(op, left[1], right[1])?];
        let result = self.decide(top, sides);
        self.results.insert((op, a, b), result);
        Some(result)
    }
}
