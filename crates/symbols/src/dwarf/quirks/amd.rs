//! Rows of an AMD line table that come before their time.
//!
//! Upstream LLVM computes the generic address of a `__shared__` variable once, before its first use in a block, and
//! gives that code the line of its last use. A breakpoint on that line would stop before the lines above it had run.

use lanedb_amdgcn::Effect;

use crate::code::amd as code;
use crate::dwarf::{DebugInfo, Die, Row, Unit};

/// Such a row is a dozen instructions.
const LONGEST_ROW: u64 = 256;

/// How many rows on the last use is looked for.
const FURTHEST_USE: usize = 1 << 14;

/// LLVM describes the calls of a function only if it optimized it.
pub(crate) fn is_optimized(function: Die) -> bool {
    function.flag(gimli::DW_AT_call_all_calls) || function.flag(gimli::DW_AT_GNU_all_call_sites)
}

/// Gives each such row the line of the code that it prepares for.
pub(super) fn fix_rows(rows: &mut [Row], unit: &Unit, debug: &DebugInfo) {
    let mut functions = unit.entries(debug).filter(|die| die.tag() == gimli::DW_TAG_subprogram).peekable();
    let unoptimized = functions.peek().is_some() && !functions.any(is_optimized);
    let only_prepares = |row: Row, next: Row| {
        let code = (next.address - row.address <= LONGEST_ROW)
            .then(|| code::instructions(debug.elf(), row.address..next.address));
        let effects: Vec<_> = code.flatten().into_iter().flatten().map(|instruction| instruction.effect).collect();
        match &effects[..] {
            // Unoptimized code keeps its variables in memory, so work on registers alone completes nothing.
            [_, ..] if unoptimized => effects
                .iter()
                .all(|effect| matches!(effect, Effect::SharedBase | Effect::Move | Effect::Nothing | Effect::Scalar)),
            [Effect::SharedBase, rest @ ..] => {
                rest.iter().all(|effect| matches!(effect, Effect::Move | Effect::Nothing))
            }
            _ => false,
        }
    };
    // Backwards, as several may come in a row.
    for at in (0..rows.len().saturating_sub(1)).rev() {
        let (row, next) = (rows[at], rows[at + 1]);
        let is_early = !row.ends_sequence && !next.ends_sequence && next.file == row.file && next.line < row.line;
        let mut later = rows[at + 1..].iter().take(FURTHEST_USE).take_while(|later| !later.ends_sequence);
        if is_early
            && !row.ends_prologue
            && only_prepares(row, next)
            && later.any(|later| later.is_statement && (later.file, later.line) == (row.file, row.line))
        {
            rows[at].line = next.line;
        }
    }
}
