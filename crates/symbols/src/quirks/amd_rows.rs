//! Rows of an AMD line table that come before their time.
//!
//! Upstream LLVM computes the generic address of a `__shared__` variable once, before its first use in a block, and
//! gives that code the line of its last use. A breakpoint on that line would stop before the lines above it had run.

use crate::dwarf::Row;
use crate::elf::{Elf, Machine};

/// Such a row is a dozen instructions.
const LONGEST_ROW: u64 = 256;

/// Gives each such row the line of the code that it prepares for.
pub(crate) fn mend_rows(rows: &mut [Row], elf: &Elf) {
    if elf.machine != Machine::AmdGpu {
        return;
    }
    for at in 0..rows.len().saturating_sub(1) {
        let (row, next) = (rows[at], rows[at + 1]);
        let is_early = row.is_statement && !next.ends_sequence && next.file == row.file && next.line < row.line;
        let mut later = rows[at + 1..].iter().take_while(|later| !later.ends_sequence);
        if is_early
            && only_forms_address(elf, row.address, next.address)
            && later.any(|later| later.is_statement && (later.file, later.line) == (row.file, row.line))
        {
            rows[at].line = next.line;
        }
    }
}

/// Whether the code reads the base of the shared aperture, and then only copies scalars and spills them.
fn only_forms_address(elf: &Elf, start: u64, end: u64) -> bool {
    /// `s_mov_b64 sN, src_shared_base`, and the bits of N.
    const READ_BASE: (u32, u32) = (0xbe80_01eb, 0x007f_0000);
    let mut code = vec![0; end.saturating_sub(start).min(LONGEST_ROW) as usize];
    let readable = end.saturating_sub(start) <= LONGEST_ROW && elf.read(start, &mut code).is_some();
    let mut words = code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    if !readable || words.next().map(|word| word & !READ_BASE.1) != Some(READ_BASE.0) {
        return false;
    }
    while let Some(word) = words.next() {
        match word.to_be_bytes() {
            // `v_writelane_b32`, or `s_mov` of a literal: two words.
            [0xd2, 0x8a, ..] | [0xbe, 0x80..=0xff, 0 | 1, 0xff] => {
                words.next();
            }
            // `s_nop`, or any other `s_mov`.
            [0xbf, 0x80, ..] | [0xbe, 0x80..=0xff, 0 | 1, _] => {}
            _ => return false,
        }
    }
    true
}
