//! ELF and DWARF, with no process.
