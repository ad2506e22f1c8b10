//! Where a stored value comes from, where a loaded one goes, and which loop a branch closes.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Function, parts_of, result_of};
use crate::Code;
use crate::execute::instruction::{Body, Instruction, Operand, Registers};

/// Some of a function's instructions.
type Set = FxHashSet<usize>;

/// How many instructions after a load are searched for its guard.
const NEAR: usize = 64;

/// The most operations that an optimizer does on a value before it knows that the result is needed.
const MOST_SPECULATED: u32 = 4;

impl Code {
    /// Whether a guard may come after the load at `pc`: nothing uses its value before the lanes part, or a choice is soon
    /// made between that and another.
    pub fn may_precede_guard(&self, pc: u64) -> bool {
        let code = std::iter::successors(Some(self.instruction_at(pc)), |last| Some(self.instruction_at(last.next())));
        let mut code = code.take(NEAR).flat_map(|instruction| match instruction.body {
            Body::Dual(dual) => dual.parts,
            _ => vec![instruction],
        });
        // The registers that have the value, or have something so many operations away from it.
        let mut derived: Vec<(Registers, u32)> = code.next().iter().flat_map(result_of).map(|it| (it, 0)).collect();
        let mut is_used = false;
        for instruction in code {
            let (name, operands) = (parts_of(&instruction).0, operands_of(&instruction));
            let taken = derived.iter().filter(|(held, _)| operands.iter().any(|it| overlap(*it, *held)));
            let distance = taken.map(|&(_, distance)| distance + 1).min().filter(|&it| it <= MOST_SPECULATED);
            let joins_conditions = matches!(instruction.mask_operation(), Some("s_and" | "s_or" | "s_andn2"))
                && operands.iter().filter(|it| !it.is_exec()).count() == 2;
            if distance.is_some() && (name.starts_with("cndmask") || name.starts_with("cselect") || joins_conditions) {
                return true;
            }
            is_used |= distance.is_some();
            let parts_lanes = name.contains("saveexec") || result_of(&instruction).any(Registers::is_exec);
            if parts_lanes || name.starts_with("cmpx") || instruction.target().is_some() || instruction.is_last() {
                return !is_used;
            }
            for result in result_of(&instruction) {
                derived.retain(|(held, _)| held.count > result.count || !overlap(*held, result));
                derived.extend(distance.map(|distance| (result, distance)));
            }
        }
        false
    }

    /// The addresses of the loads in `function` that the data of the store at `pc` may be computed from.
    pub fn loads_behind(&self, function: Range<u64>, pc: u64) -> Vec<u64> {
        let Some(function) = self.function(function, false) else { return Vec::new() };
        let (mut loads, mut seen, mut pending) = (Vec::new(), Set::default(), Vec::from_iter(function.index_of(pc)));
        while let Some(index) = pending.pop() {
            let instruction = &function.instructions[index];
            let operands: Vec<Registers> = match &instruction.body {
                Body::Memory(store) if instruction.address == pc => store.data.into_iter().flatten().collect(),
                Body::Memory(_) => {
                    loads.push(instruction.address);
                    continue;
                }
                _ => operands_of(instruction),
            };
            for registers in operands {
                for first in registers.range() {
                    let one = Operand::Registers(Registers { first: first as u8, count: 1, ..registers });
                    pending
                        .extend(function.definitions(index, one).into_iter().flatten().filter(|&it| seen.insert(it)));
                }
            }
        }
        loads
    }

    /// Whether the innermost loop of the backward branch at `branch` has the instruction at `pc`, or the one before it.
    pub fn loops_around(&self, function: Range<u64>, branch: u64, pc: u64) -> bool {
        let Some(function) = self.function(function, false) else { return false };
        let inside = function.instructions.partition_point(|instruction| instruction.address < pc).saturating_sub(1);
        function.index_of(branch).and_then(|branch| function.loop_of(branch)).is_some_and(|it| it.contains(&inside))
    }
}

fn overlap(one: Registers, other: Registers) -> bool {
    one.file == other.file && one.range().start < other.range().end && other.range().start < one.range().end
}

fn operands_of(instruction: &Instruction) -> Vec<Registers> {
    match &instruction.body {
        Body::Memory(memory) => memory.data.into_iter().chain([memory.address, memory.base]).flatten().collect(),
        _ => parts_of(instruction).1.into_iter().filter_map(Operand::registers).collect(),
    }
}

impl Function {
    fn target_of(&self, index: usize) -> Option<usize> {
        self.index_of(self.instructions[index].target()?)
    }

    fn falls_through(&self, index: usize) -> bool {
        !matches!(parts_of(&self.instructions[index]).0, "branch" | "endpgm" | "setpc_b64")
    }

    fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        self.falls_through(index).then_some(index + 1).into_iter().chain(self.target_of(index))
    }

    pub(super) fn predecessors(&self, index: usize) -> impl Iterator<Item = usize> {
        let jumps = self.jumps_to.get(&index).into_iter().flatten().copied();
        index.checked_sub(1).filter(|&before| self.falls_through(before)).into_iter().chain(jumps)
    }

    /// The smallest loop that a branch is taken in. A loop's inner ones are the cycles that are left without its entries.
    fn loop_of(&self, branch: usize) -> Option<Set> {
        let (target, mut within, mut found) = (self.target_of(branch)?, (0..self.instructions.len()).collect(), None);
        loop {
            let ahead = reached(target, &within, |index| self.successors(index));
            let cycle = reached(branch, &ahead, |index| self.predecessors(index));
            if !cycle.contains(&target) {
                return found;
            }
            let is_entry = |index: usize| index == 0 || self.predecessors(index).any(|it| !cycle.contains(&it));
            within = cycle.iter().copied().filter(|&index| !is_entry(index)).collect();
            if within.len() == cycle.len() {
                return Some(cycle);
            }
            found = Some(cycle);
        }
    }
}

/// What can be reached from `start` without leaving `within`.
fn reached<I: Iterator<Item = usize>>(start: usize, within: &Set, neighbours: impl Fn(usize) -> I) -> Set {
    let (mut seen, mut pending) = (Set::default(), vec![start]);
    while let Some(index) = pending.pop() {
        if within.contains(&index) && seen.insert(index) {
            pending.extend(neighbours(index));
        }
    }
    seen
}
