//! The copies that the optimizer makes of a line when it unrolls, peels or splits a loop.
//!
//! LLVM doesn't mark them, and its scheduler also scatters a single copy over many rows. Stopping at every row would
//! stop several times for each run of the line, so a row starts another copy only on evidence: there is a way to it
//! that passes no earlier copy, a loop's counter has become another constant, or in a loop it repeats an access.

use std::ops::Range;

use lanedb_machine::FileAddress;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::amd_code::{self as code, Effect, Instruction};
use crate::dwarf::{Die, DieId, Row};
use crate::elf::Machine;
use crate::location::{At, StaticLocation};
use crate::program::object::ObjectFile;
use crate::program::variable::Variable;

/// The most rows of one line that are looked at in one function.
const MOST_ROWS: usize = 4096;

/// The code of an optimized function for one of AMD's GPUs, with the calls that are inlined in it.
pub(crate) struct Flow {
    instructions: Vec<Instruction>,
    /// The indexes of the branches among them.
    branches: Vec<usize>,
}

impl Flow {
    pub fn of(object: &ObjectFile, function: Die) -> Option<Flow> {
        let range = function
            .ranges()
            .next()
            .filter(|_| object.machine() == Machine::AmdGpu && super::is_optimized(function))?;
        let instructions = code::instructions(object.elf(), range)?;
        let branches = (0..instructions.len()).filter(|&at| matches!(instructions[at].effect, Effect::Branch { .. }));
        Some(Flow { branches: branches.collect(), instructions })
    }

    /// Where the copies start, but for the one at `first`. `rows` are the line's from there on, each with its end.
    pub fn later_copies(&self, object: &ObjectFile, first: u64, rows: &[(Row, u64)]) -> Vec<u64> {
        let rows = &rows[..rows.len().min(MOST_ROWS)];
        let Some(entry) = self.instructions.first().filter(|_| !self.is_loop_header(first, rows)) else {
            return Vec::new();
        };
        let (mut starts, mut counters) = (vec![first], constants(object, first));
        // The accesses of the current copy, each with the index of its row.
        let mut accesses = FxHashMap::default();
        for (index, &(row, end)) in rows.iter().enumerate() {
            let own: Vec<_> = self.opcodes(row.address..end).map(|opcode| (row.column, opcode)).collect();
            let now = constants(object, row.address);
            let has_counted =
                now.iter().any(|(variable, value)| counters.get(variable).is_some_and(|old| old != value));
            let is_bypassed = || self.leads(entry.address, row.address, &starts) || self.loops(row.address, &starts);
            let repeated = own.iter().filter_map(|access| accesses.get(access).copied()).max();
            let start = match repeated {
                _ if row.address <= first => None,
                _ if has_counted || (row.is_statement && is_bypassed()) => Some(row.address),
                Some(earlier) if self.loops(row.address, &[]) => {
                    let between = &rows[earlier + 1..index];
                    Some(between.iter().find(|(row, _)| row.is_statement).map_or(row.address, |(row, _)| row.address))
                }
                _ => None,
            };
            if let Some(start) = start {
                starts.push(start);
                accesses.clear();
            }
            counters.extend(now);
            accesses.extend(own.into_iter().map(|access| (access, index)));
        }
        starts.split_off(1)
    }

    /// A `for` or `while` starts before its loop and closes it. As in unoptimized code, it stops only on entry.
    fn is_loop_header(&self, first: u64, rows: &[(Row, u64)]) -> bool {
        let goes_back =
            |it: &Instruction| matches!(it.effect, Effect::Branch { target: Some(to), .. } if to <= it.address);
        rows.iter().any(|(row, end)| self.within(row.address..*end).iter().any(goes_back)) && !self.loops(first, &[])
    }

    fn within(&self, range: Range<u64>) -> &[Instruction] {
        let rest = &self.instructions[self.instructions.partition_point(|it| it.address < range.start)..];
        &rest[..rest.partition_point(|it| it.address < range.end)]
    }

    fn opcodes(&self, range: Range<u64>) -> impl Iterator<Item = u32> {
        self.within(range)
            .iter()
            .filter_map(|it| if let Effect::Memory { opcode } = it.effect { Some(opcode) } else { None })
    }

    /// Whether a wave can come back to `address` without passing one of `stops`.
    fn loops(&self, address: u64, stops: &[u64]) -> bool {
        self.leads(address.saturating_add(1), address, stops)
    }

    /// Whether a wave can go from `start` to `goal` without passing one of `stops`, which are in order.
    fn leads(&self, start: u64, goal: u64, stops: &[u64]) -> bool {
        let (mut unvisited, mut seen) = (vec![start], FxHashSet::default());
        while let Some(from) = unvisited.pop() {
            let next = self.branches.partition_point(|&at| self.instructions[at].address < from);
            let branch = self.branches.get(next).map(|&at| &self.instructions[at]);
            let stop = stops.get(stops.partition_point(|&stop| stop < from)).copied().unwrap_or(u64::MAX);
            let end = branch.map_or(u64::MAX, |branch| branch.address);
            if (from..=end).contains(&goal) && goal < stop {
                return true;
            }
            if let Some(&Instruction { effect: Effect::Branch { target, conditional }, .. }) = branch
                && end < stop
                && seen.insert(next)
            {
                unvisited.extend(target.into_iter().chain(conditional.then_some(end + 1)));
            }
        }
        false
    }
}

/// The variables of the blocks around `pc` that are known constants there.
fn constants(object: &ObjectFile, pc: u64) -> FxHashMap<DieId, Vec<u8>> {
    let blocks = object.scopes_at(pc).into_iter().filter(|scope| !scope.is_function());
    let at = At { pc: Some(FileAddress(pc)), bias: 0 };
    let constant = |die: Die| match Variable::new(object, die).static_location(at)? {
        StaticLocation::Value(bytes) => Some((die.id(), bytes)),
        _ => None,
    };
    let variables = blocks.flat_map(|block| block.children_tagged(gimli::DW_TAG_variable));
    variables.filter_map(constant).collect()
}
