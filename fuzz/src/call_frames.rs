//! Call frame information. An input is a machine and a choice of section, the section's address, and its contents.

use lanedb_symbols::ObjectFile;
use lanedb_testkit::Result;

use crate::forge::{self, Section};
use crate::{samples, survey};

const SECTIONS: [&str; 2] = [".eh_frame", ".debug_frame"];

/// Unwinds from addresses all over the code.
pub fn run(input: &[u8]) {
    let &[choice, low, high, ref contents @ ..] = input else { return };
    let address = u16::from_le_bytes([low, high]).into();
    let section = Section { address, ..Section::new(SECTIONS[usize::from(choice / 4 % 2)], contents) };
    let object = ObjectFile::from_bytes("forged", forge::file(forge::machine(choice), &[section]));
    survey::threads(&object.expect("the file is sound")).for_each(|mut thread| survey::unwind(&mut thread));
}

/// The test programs' sections.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    let mut seeds = Vec::new();
    for (file, choice) in samples::files()?.iter().zip([5, 5, 0, 0]) {
        let (address, contents) = samples::section(file, SECTIONS[usize::from(choice / 4)])?;
        seeds.push([&[choice], &address.to_le_bytes()[..2], contents].concat());
    }
    Ok(seeds)
}
