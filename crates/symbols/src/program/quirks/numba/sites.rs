//! Where a line of Python starts. Numba lays blocks out in any order, and Python copies some lines: the test of a
//! `while` to the end of its loop, and a `return` or a `finally` to each way there.

use crate::code::x86;
use crate::dwarf::{Die, Row};
use crate::elf::Machine;

/// The addresses, of which one is passed each time that `function` runs `line`. A `for` counts only on entry.
pub(crate) fn line_entries(function: Die, line: u32) -> Option<Vec<u64>> {
    let range = function.ranges().next().filter(|_| function.debug.elf().machine == Machine::X86_64)?;
    let flow = x86::flow_graph(&x86::instructions(function.debug.elf(), range.clone())?);
    let mut rows: Vec<&Row> =
        function.unit.lines(function.debug).starting_in(range).filter(|row| row.is_statement).collect();
    rows.sort_by_key(|row| flow.order(row.address));
    let mut entries = Vec::new();
    for run in rows.chunk_by(|first, second| first.line == second.line).filter(|run| run[0].line == line) {
        if !flow.is_guarded(run[0].address, &entries) {
            entries.push(run[0].address);
        }
        for row in &run[1..] {
            if !flow.is_dominated(row.address, &entries) {
                entries.push(row.address);
            }
        }
    }
    Some(entries).filter(|entries| !entries.is_empty())
}
