//! DWARF's location expressions. An input is a machine, a variable's size, and the variable's location.

use std::collections::BTreeSet;

use gimli::{EndianSlice, LittleEndian};
use lanedb_machine::FileAddress;
use lanedb_symbols::{Module, ObjectFile};
use lanedb_testkit::Result;

use crate::forge::Attribute::{Entry, Expression, Number, Text};
use crate::forge::{self, CODE, Unit};
use crate::noise::Noise;
use crate::samples;

/// Evaluates the location with a thread and without one.
pub fn run(input: &[u8]) {
    let &[choice, size, ref location @ ..] = input else { return };
    let frame_base = [&[gimli::DW_OP_reg6.0][..], &[gimli::DW_OP_regx.0, 65], location][usize::from(choice / 4 % 3)];
    let mut unit = Unit::new(gimli::DW_LANG_C_plus_plus);
    unit.add(
        gimli::DW_TAG_base_type,
        &[(gimli::DW_AT_byte_size, Number(size.into())), (gimli::DW_AT_encoding, Number(5))],
    );
    unit.open_code(gimli::DW_TAG_subprogram, &[(gimli::DW_AT_frame_base, Expression(frame_base))]);
    let attributes =
        [(gimli::DW_AT_name, Text("v")), (gimli::DW_AT_type, Entry(1)), (gimli::DW_AT_location, Expression(location))];
    unit.add(gimli::DW_TAG_variable, &attributes);
    let file = forge::file(forge::machine(choice), &unit.finish());

    let object = ObjectFile::from_bytes("forged", file).expect("the file is sound");
    let (pc, module) = (FileAddress(CODE.start), Module::new(object, 0));
    let variable = module.object.functions_at(pc)[0].variable("v", pc).expect("the variable is there");
    let (at, mut thread) = (module.at(pc.0), Noise { module, pc: pc.0 });
    let _ = (variable.static_location(at), variable.needs_frame());
    if let Ok(location) = variable.locate(at, &mut thread) {
        let _ = location.read(&mut thread, 0, &mut vec![0; size.into()]);
    }
}

/// Each different location in the test programs.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    let mut seeds = BTreeSet::new();
    for (file, machine) in samples::files()?.iter().zip([1, 5, 0, 0]) {
        let load = |id: gimli::SectionId| {
            samples::section(file, id.name()).map(|(_, bytes)| EndianSlice::new(bytes, LittleEndian))
        };
        let dwarf = gimli::Dwarf::load(load)?;
        for header in dwarf.units() {
            let unit = dwarf.unit(header?)?;
            let mut entries = unit.entries();
            while let Some(entry) = entries.next_dfs()? {
                let Some(value) = entry.attr_value(gimli::DW_AT_location) else { continue };
                let mut locations = Vec::from_iter(value.exprloc_value());
                if let Some(list) = dwarf.attr_locations(&unit, value)? {
                    locations.extend(list.flatten().map(|listed| listed.data));
                }
                seeds.extend(locations.iter().map(|location| [&[machine, 8], location.0.slice()].concat()));
            }
        }
    }
    Ok(seeds.into_iter().collect())
}
