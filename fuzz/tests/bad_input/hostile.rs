//! Small inputs that ask for a great deal of memory, time or stack.

use std::io::Write;

use gimli::constants::*;
use lanedb_fuzz::bundle::compressed;
use lanedb_fuzz::forge::Attribute::{self, Entry, Expression, Number, Shared, Text};
use lanedb_fuzz::forge::{self, CODE, Section, Unit};
use lanedb_symbols::Machine;
use lanedb_testkit::{Result, Test, ensure, tests};

use crate::survives;

/// A variable whose type is the entry after it.
const VARIABLE: [(DwAt, Attribute); 3] =
    [(DW_AT_name, Text("v")), (DW_AT_type, Entry(2)), (DW_AT_location, Expression(&[DW_OP_lit8.0]))];

pub fn tests() -> Vec<Test> {
    tests![
        compressed_sections,
        compressed_bundles,
        names_that_share_their_text,
        types_that_contain_themselves,
        locations_that_multiply,
        expressions_that_multiply,
    ]
}

/// A zlib stream of `start` and then `mebibytes` of zeros, made without compressing it all.
fn bomb(start: &[u8], mebibytes: usize) -> Result<Vec<u8>> {
    let blocks = |bytes: &[u8]| -> Result<Vec<u8>> {
        let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes)?;
        encoder.flush()?;
        Ok(encoder.get_ref().clone())
    };
    const ADLER_PRIME: usize = 65521;
    let (sum, sums) = start.iter().fold((1, 0), |(sum, sums), &byte| (sum + byte as usize, sums + sum + byte as usize));
    let checksum = (((sums + sum * (mebibytes << 20)) % ADLER_PRIME) << 16 | (sum % ADLER_PRIME)) as u32;
    let (zeros, last_block) = (blocks(&vec![0; 1 << 20])?.repeat(mebibytes), [1, 0, 0, 0xff, 0xff]);
    Ok([&[0x78, 1], &blocks(start)?[..], &zeros, &last_block, &checksum.to_be_bytes()].concat())
}

fn host_file(sections: &[Section]) -> Vec<u8> {
    forge::file(Machine::X86_64, sections)
}

fn compressed_sections() -> Result<()> {
    let file = |names: &[&str], size: u64, stream: &[u8]| {
        let contents = [b"ZLIB", &size.to_be_bytes()[..], stream].concat();
        host_file(
            &names.iter().map(|name| Section::new(&format!(".zdebug_{name}"), contents.clone())).collect::<Vec<_>>(),
        )
    };
    // Each of these shrinks only 60 to 1.
    let mut padded = bomb(&[], 120)?;
    padded.resize(2 << 20, 0);
    let all = ["info", "abbrev", "line", "str", "addr", "ranges", "rnglists", "loc", "loclists", "aranges"];
    survives(
        "elf",
        &[file(&["info"], u64::MAX, &[]), file(&["info"], 2 << 30, &bomb(&[], 2048)?), file(&all, 120 << 20, &padded)],
    )
}

fn compressed_bundles() -> Result<()> {
    let bundle = |count: u64, [offset, size]: [u64; 2]| -> Result<Vec<u8>> {
        let id = "hipv4-amdgcn-amd-amdhsa--gfx942";
        let numbers = [count, offset, size, id.len() as u64].map(u64::to_le_bytes).concat();
        let start = [b"__CLANG_OFFLOAD_BUNDLE__", &numbers[..], id.as_bytes()].concat();
        Ok([&compressed(&[], 3 << 30)?[..32], &bomb(&start, 3072)?].concat())
    };
    let bombs = [
        bundle(1, [4096, 2 << 30])?,
        bundle(u64::MAX, [4096, 64])?,
        bundle(1, [4096, 64])?,
        compressed(&[], u64::MAX)?,
    ];
    let refusal = lanedb_vgpu::chip_of(&bombs[0]).err().map(|error| error.to_string()).unwrap_or_default();
    ensure!(refusal.contains("over the limit of 400 MiB"), "{refusal}");
    survives("bundle", &bombs)
}

fn names_that_share_their_text() -> Result<()> {
    const SHARERS: usize = 20_000;
    let text = [&[0][..], &[b'n'; 60_000], &[0]].concat();

    let mut sections = host_file(&[Section::new(str::from_utf8(&text[1..60_001])?, [])]);
    sections.extend(sections[sections.len() - 64..].repeat(SHARERS));
    sections[60..62].copy_from_slice(&(SHARERS as u16).to_le_bytes());

    let function = [1 | 0x12 << 32 | 2 << 48, CODE.start, 0].map(u64::to_le_bytes).concat();
    let table = Section { kind: 2, link: 4, ..Section::new(".symtab", function.repeat(SHARERS)) };
    let symbols = host_file(&[table, Section { kind: 3, ..Section::new(".strtab", text.clone()) }]);

    let mut unit = Unit::new(DW_LANG_C);
    unit.add(DW_TAG_variable, &VARIABLE);
    unit.open(DW_TAG_structure_type, &[(DW_AT_byte_size, Number(1))]);
    (0..SHARERS).for_each(|_| unit.add(DW_TAG_subprogram, &[(DW_AT_name, Shared(1))]));
    let methods = host_file(&[unit.finish(), vec![Section::new(".debug_str", text)]].concat());
    survives("elf", &[sections, symbols, methods])
}

fn types_that_contain_themselves() -> Result<()> {
    let file = |tag, attributes: &[(DwAt, Attribute)], part, count: usize, of_part: &[(DwAt, Attribute)]| {
        let (mut unit, itself) = (Unit::new(DW_LANG_C_plus_plus), [(DW_AT_type, Entry(2))]);
        unit.add(DW_TAG_variable, &VARIABLE);
        unit.open(tag, &[attributes, &itself, &[(DW_AT_byte_size, Number(16))]].concat());
        (0..count).for_each(|_| unit.add(part, &[of_part, &itself].concat()));
        host_file(&unit.finish())
    };
    let named = |name| [(DW_AT_name, Text(name))];
    let files = [
        file(DW_TAG_structure_type, &named("s"), DW_TAG_member, 9, &[]),
        file(DW_TAG_structure_type, &named("s"), DW_TAG_inheritance, 9, &[]),
        file(DW_TAG_structure_type, &named("std::shared_ptr<>"), DW_TAG_member, 1, &named("_M_ptr")),
        file(DW_TAG_array_type, &[], DW_TAG_subrange_type, 1, &[(DW_AT_count, Number(1 << 60))]),
        file(DW_TAG_ptr_to_member_type, &[(DW_AT_containing_type, Entry(2))], DW_TAG_member, 0, &[]),
        file(DW_TAG_typedef, &named("t"), DW_TAG_member, 0, &[]),
    ];
    survives("elf", &files)?;
    // A `std::optional` that is a union of itself.
    survives("types", &[[&[0x10, 0x20, 0x11, 0xd9, 0x13, 0x41, 0x1d, 0x7b, 0xf9][..], &[0xb1; 22]].concat()])
}

fn locations_that_multiply() -> Result<()> {
    // 8 KiB of constant, extended to 64 lanes, and then copied again and again.
    let constant = [&[DW_OP_implicit_value.0, 0x80, 0x40][..], &[7; 8 << 10]].concat();
    let copies = [&[0, 8], &constant[..], &[0xe9, 11, 0x80, 0x80, 4, 64], &[DW_OP_dup.0; 4000]].concat();
    survives("location", &[copies])
}

fn expressions_that_multiply() -> Result<()> {
    let nested = |choice: char, open: &str, close: &str, depth| {
        format!("{choice}{}threadIdx.x{}", open.repeat(depth), close.repeat(depth))
    };
    let (c, python) = ('\x01', '\x03');
    let texts = [
        nested(c, "isnan(", ")", 40),
        nested(python, "0<(", ")<1", 22),
        nested(c, "(a(typeof(", ")+", 24),
        format!("{c}*(char (*)[0xffffffffffffffff][2])0"),
        format!("{c}{}", "a<".repeat(100_000)),
    ];
    survives("expression", &texts.map(String::into_bytes))
}
