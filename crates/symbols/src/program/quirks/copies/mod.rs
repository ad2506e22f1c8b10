//! The copies that the optimizer makes of a line when it unrolls, peels or splits a loop.
//!
//! LLVM doesn't mark them, and its scheduler interleaves them. But each copy ends in an instruction of its own that
//! completes the statement, such as its store or its last addition, and all those have one column. This calls them the
//! line's roots. A copy starts at the line's first instruction after the root before it.

mod counters;

use std::collections::BTreeSet;

use lanedb_amdgcn::{Effect, Outline};
use lanedb_machine::FileAddress;
use rustc_hash::FxHashMap;

pub(crate) use self::counters::is_stale_counter;
use self::counters::{Counters, greatest_common_divisor};
use crate::code::{FlowGraph, amd, nvidia};
use crate::dwarf::quirks::amd::is_optimized;
use crate::dwarf::{Die, Row};
use crate::elf::Machine;
use crate::program::object::ObjectFile;

/// The most instructions of one line that are looked at in one function.
const MOST_INSTRUCTIONS: usize = 1 << 16;

/// The widest access. A larger value is moved by several.
const WIDEST_ACCESS: i64 = 16;

/// The code of an optimized function for a GPU, with the calls that are inlined in it.
pub(crate) struct OptimizedCode {
    object: ObjectFile,
    instructions: Vec<Outline>,
    flow: FlowGraph,
}

/// An instruction of the line.
#[derive(Clone, Copy)]
struct Operation<'a> {
    instruction: &'a Outline,
    row: Row,
}

impl Operation<'_> {
    fn address(&self) -> u64 {
        self.instruction.address
    }

    fn starts_statement(&self) -> bool {
        self.row.is_statement && self.row.address == self.address()
    }

    /// The part of the source that it comes from.
    fn position(&self) -> (u32, u32, u16) {
        (self.row.file, self.row.line, self.row.column)
    }

    /// What it does, in a word that the copies of one operation share whatever their operands are.
    fn family(&self) -> &'static str {
        let mnemonic = self.instruction.mnemonic;
        match (&self.instruction.effect, mnemonic.split('_').nth(1).unwrap_or(mnemonic)) {
            (Effect::Access { stores: true, .. }, _) => "store",
            (Effect::Access { .. }, _) => "load",
            (_, "fmac" | "fmaak" | "fmamk" | "mac" | "mad") => "fma",
            (_, word) if word.starts_with("cmp") => "cmp",
            (_, word) => word,
        }
    }

    /// How likely it is to complete a statement. Accesses of the stack are mostly spills.
    fn weight(&self) -> u8 {
        match self.instruction.effect {
            Effect::Nothing | Effect::Wait => 0,
            Effect::Move | Effect::SharedBase | Effect::Branch { .. } | Effect::Access { on_stack: true, .. } => 1,
            Effect::Access { stores: true, .. } => 3,
            _ => 2,
        }
    }
}

impl OptimizedCode {
    pub fn of(object: &ObjectFile, function: Die) -> Option<OptimizedCode> {
        let (range, elf) = (function.ranges().next()?, object.elf());
        // One line of Triton's is many elements' instructions, which are no copies.
        let is_python = || {
            let row = object.line_at(FileAddress(range.start));
            row.is_some_and(|row| row.file.path().extension().is_some_and(|extension| extension == "py"))
        };
        let instructions = match object.machine() {
            Machine::AmdGpu if is_optimized(function) => amd::instructions(elf, range)?,
            // Only `nvcc -G` maps its registers.
            Machine::Nvidia if !elf.has(".nv_debug_info_reg_sass") && !is_python() => nvidia::instructions(elf, range)?,
            _ => return None,
        };
        Some(OptimizedCode { object: object.clone(), flow: amd::flow_graph(&instructions), instructions })
    }

    fn is_nvidias(&self) -> bool {
        self.object.machine() == Machine::Nvidia
    }

    /// The addresses, of which one is passed each time that a line runs. `rows` are its own, each with its end.
    pub fn line_entries(&self, rows: &[(Row, u64)]) -> Vec<u64> {
        let operations = self.operations(rows);
        let roots = self.roots(&operations);
        let mut entries: Vec<u64> = Vec::new();
        let mut rest = &operations[..];
        for &root in &roots {
            let own =
                rest.split_off(..rest.partition_point(|it| self.flow.order(it.address()) <= self.flow.order(root)));
            let is_another_way = entries.last().is_some_and(|&last| !self.flow.follows(root, last));
            if !(is_another_way && self.flow.is_guarded(root, &entries)) {
                entries.push(self.start(own.unwrap_or_default(), root, entries.last().copied(), roots.len() > 1));
            }
        }
        // Copies that end in another kind of instruction: on another path, in another loop, or for another count.
        let blocks = operations.chunk_by(|a, b| self.flow.block(a.address()) == self.flow.block(b.address()));
        let is_header = roots.is_empty();
        for address in blocks.filter_map(|block| block.iter().find(|it| it.starts_statement())).map(Operation::address)
        {
            let is_apart = |&entry: &u64| !self.flow.follows(entry, address) && !self.flow.follows(address, entry);
            let has_own_loop = || !is_header && self.flow.repeats(address, &entries);
            if entries.iter().all(is_apart) || has_own_loop() {
                entries.push(address);
            }
        }
        if let ([first], [root]) = (&entries[..], &roots[..]) {
            let later = operations.iter().filter(|it| it.starts_statement()).map(Operation::address);
            entries =
                Counters::around(&self.object, *root).changes(*first, later.filter(|it| it > first && it <= root));
        }
        // NVIDIA's driver takes a breakpoint on a barrier, and never stops there.
        let barrier_at = |address| {
            let index = self.instructions.binary_search_by_key(&address, |it| it.address).ok()?;
            Some(&self.instructions[index]).filter(|it| self.is_nvidias() && it.mnemonic == "barrier")
        };
        entries.into_iter().map(|address| barrier_at(address).map_or(address, |barrier| barrier.next)).collect()
    }

    /// Where the roots of the line with these `rows` are.
    fn root_addresses(&self, rows: &[(Row, u64)]) -> Vec<u64> {
        self.roots(&self.operations(rows))
    }

    /// The instructions of `rows`, in the order in which they run.
    fn operations(&self, rows: &[(Row, u64)]) -> Vec<Operation<'_>> {
        let index = |address| self.instructions.partition_point(|it| it.address < address);
        let of_row = |&(row, end): &(Row, u64)| {
            let instructions = self.instructions.get(index(row.address)..index(end)).unwrap_or_default();
            instructions.iter().map(move |instruction| Operation { instruction, row })
        };
        let mut operations: Vec<_> = rows.iter().flat_map(of_row).take(MOST_INSTRUCTIONS).collect();
        // nvcc gives a line the instructions that join the lanes again after it, which run even if the line doesn't.
        operations.retain(|it| !self.is_nvidias() || it.weight() > 0);
        operations.sort_by_key(|it| self.flow.order(it.address()));
        operations
    }

    /// Where each copy ends. A `for` or `while` line has none: as in unoptimized code, it stops only on entry.
    fn roots(&self, operations: &[Operation]) -> Vec<u64> {
        let Some(first) = operations.first().map(Operation::address) else { return Vec::new() };
        let closes_loop = |it: &Operation| {
            matches!(it.instruction.effect, Effect::Branch { .. })
                && self.flow.is_latch(it.address())
                && self.flow.repeats(it.address(), &[first])
        };
        if operations.iter().any(closes_loop) {
            return Vec::new();
        }
        // What the optimizer sank out of a loop is not the end of a turn.
        let mut loops = FxHashMap::default();
        let mut loops = |at| *loops.entry(self.flow.block(at)).or_insert_with(|| self.flow.repeats(at, &[]));
        let last = operations.iter().max_by_key(|it| (it.weight() > 1 && loops(it.address()), it.weight()));
        let Some(last) = last else { return Vec::new() };
        let (counters, is_in_loop) = (Counters::around(&self.object, last.address()), loops(last.address()));
        let steps = counters.steps().filter(|_| !is_in_loop);
        // With no columns to tell the parts of a line apart, what only fetches operands would hide how often it runs.
        let counts = |it: &Operation| it.family() == last.family() || !nvidia::FETCHING.contains(&it.family());
        let counted: Vec<_> = operations.iter().copied().filter(|it| !self.is_nvidias() || counts(it)).collect();
        let mut roots = like_last(&counted, last, steps);
        // A first turn that was simplified still has its load.
        let loads = || operations.iter().filter(|it| it.family() == "load").map(Operation::address);
        if self.is_nvidias() && roots.len() > 2 && loads().count() == roots.len() + 1 {
            roots = loads().collect();
        }
        // With more than the loop has turns, each turn has several, as one that adds vectors does.
        if let Some(steps) = steps.filter(|&steps| roots.len() > steps)
            && let Some(turns) =
                [steps - 1, steps].into_iter().find(|&turns| turns > 1 && roots.len().is_multiple_of(turns))
        {
            roots = last_of_each(&roots, turns);
        }
        // nvcc describes no variables in optimized code, so a loop that it unrolled completely leaves no trace.
        if !is_in_loop && counters.is_empty() && !self.is_nvidias() {
            // Outside any loop, only alternatives are copies.
            roots.reverse();
            roots.dedup_by(|earlier, later| self.flow.follows(*later, *earlier));
            roots.reverse();
        }
        roots
    }

    /// Where to stop for the copy that has `operations` and ends at `root`, after the one that starts at `previous`.
    fn start(&self, operations: &[Operation], root: u64, previous: Option<u64>, is_unrolled: bool) -> u64 {
        // What was hoisted out of the root's loop, or is on only some ways to it, doesn't run once with it.
        let mut guards = FxHashMap::default();
        let mut guards = |at| *guards.entry(self.flow.block(at)).or_insert_with(|| self.flow.is_guarded(root, &[at]));
        let candidates: Vec<_> = operations.iter().filter(|it| guards(it.address())).collect();
        let preferred = if is_unrolled {
            // The first whose counters are this turn's.
            let counters = Counters::around(&self.object, root);
            let before = previous.map(|previous| counters.innermost_at(previous)).unwrap_or_default();
            let is_counted = |it: &&&Operation| {
                Some(counters.innermost_at(it.address())).is_some_and(|now| !now.is_empty() && now != before)
            };
            candidates.iter().find(is_counted)
        } else {
            candidates.iter().find(|it| it.starts_statement())
        };
        preferred.or(candidates.first()).map_or(root, |it| it.address())
    }
}

/// The instructions that do for each copy what `last` does for one. `steps` is what [`Counters::steps`] gives.
fn like_last(operations: &[Operation], last: &Operation, steps: Option<usize>) -> Vec<u64> {
    let significant = || operations.iter().filter(|it| it.weight() >= last.weight().min(2));
    let mut counts: FxHashMap<_, usize> = FxHashMap::default();
    significant().for_each(|it| *counts.entry((it.position(), it.family())).or_default() += 1);
    let in_column: Vec<_> = significant().filter(|it| it.position() == last.position()).collect();
    let mut alike: Vec<_> = in_column.iter().filter(|it| it.family() == last.family()).collect();
    if matches!(last.instruction.effect, Effect::Access { .. }) {
        // A large value is moved in pieces, each of which continues or overlaps a widest access.
        let bytes = |it: &Operation| match &it.instruction.effect {
            Effect::Access { bytes, .. } => bytes.clone(),
            _ => 0..0,
        };
        let widest = alike.iter().map(|it| bytes(it)).filter(|it| it.end - it.start == WIDEST_ACCESS);
        let starts: BTreeSet<_> = widest.map(|it| it.start).collect();
        if steps.is_none_or(|steps| alike.len() > steps) {
            alike.retain(|it| starts.range(bytes(it).start - WIDEST_ACCESS..bytes(it).start).next().is_none());
        }
        return alike.iter().map(|it| it.address()).collect();
    }
    let count = alike.len();
    // The first turn is often simplified, as a sum that starts at 0 is.
    if (count > 2 || (count == 2 && steps >= Some(3))) && in_column.len() == count + 1 {
        return in_column.iter().map(|it| it.address()).collect();
    }
    // One operation may take many instructions, as a division does. Then each copy has some of each family.
    let of_column = counts.iter().filter(|((position, _), _)| *position == last.position());
    let mut copies = of_column.fold(0, |divisor, (_, &count)| greatest_common_divisor(divisor, count));
    // One on the bits of a 64-bit value takes two that are alike, and no other part of the line is as frequent.
    let is_bitwise = matches!(last.family(), "and" | "or" | "xor" | "not" | "cndmask" | "cselect" | "mov");
    if is_bitwise && copies.is_multiple_of(2) && counts.values().filter(|&&other| other >= count).count() == 1 {
        copies /= 2;
    }
    last_of_each(&alike.iter().map(|it| it.address()).collect::<Vec<_>>(), copies)
}

/// The last of each of so many equal `parts` of `addresses`.
fn last_of_each(addresses: &[u64], parts: usize) -> Vec<u64> {
    addresses.chunks((addresses.len() / parts.max(1)).max(1)).filter_map(|part| part.last().copied()).collect()
}
