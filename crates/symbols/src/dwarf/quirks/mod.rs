//! Corrections to what compilers write in line tables and debug entries.

pub(crate) mod amd;
pub(crate) mod numba;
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
pub(super) fn fix_rows(rows: &mut [Row], unit: &Unit, debug: &DebugInfo) {
    if unit.language(debug) == Language::Python {
        numba::fix_rows(rows);
    }
    if debug.elf().machine == Machine::AmdGpu {
        amd::fix_rows(rows, unit, debug);
    }
}
