//! Corrections to what compilers write in line tables and debug entries.

pub(crate) mod amd;
pub(crate) mod numba_loops;
mod numba_rows;
pub(crate) mod nvcc_inlining;
mod nvcc_line_info;
pub(crate) mod nvcc_names;
pub(crate) mod opencl;

use super::{DebugInfo, Row, Unit};
use crate::elf::{Elf, Machine};
use crate::source::Language;

/// Adds the debug sections that a compiler leaves out but implies.
pub(crate) fn complete_sections(elf: &mut Elf) {
    if elf.machine == Machine::Nvidia {
        nvcc_line_info::add_missing_entries(elf);
    }
}

/// Corrects the lines that a compiler gave the rows of `unit`.
pub(super) fn fix_rows(rows: &mut Vec<Row>, unit: &Unit, debug: &DebugInfo) {
    match (unit.language(debug), debug.elf().machine) {
        (Language::Python, Machine::X86_64) => numba_rows::fix_rows(rows, unit, debug),
        (Language::Python, _) => numba_rows::fix_device_rows(rows),
        (_, Machine::AmdGpu) => amd::fix_rows(rows, unit, debug),
        _ => {}
    }
}
