//! Cubins, as nvcc writes them for an old, a middling and a new GPU.

use anyhow::{Result, bail};
use lanedb_machine::FileAddress;
use lanedb_symbols::{Entity, Matching, ObjectFile, TypeKind};
use lanedb_testkit::{Program, Test, repository};
use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex};

use crate::support::{global, stop, type_named};

const FILE: &str = "classes.cu";

pub fn all() -> Vec<Test> {
    let tests = |gpu: &'static str| {
        [
            Test::new(format!("cuda::classes::{gpu}"), move || classes(gpu)),
            Test::new(format!("cuda::unrolled::{gpu}"), move || each_unrolled_copy_has_a_site(gpu)),
        ]
    };
    ["sm_75", "sm_90", "sm_120"].into_iter().flat_map(tests).collect()
}

/// A cubin as the driver hands it over, with an address for each section that is loaded.
fn loaded(file: &[u8]) -> Result<Vec<u8>> {
    const SECTION_HEADER: u64 = 64;
    const SYMBOL: u64 = 24;
    let elf = ElfFile64::<LittleEndian>::parse(file)?;
    let mut image = file.to_vec();
    // A relocation with an addend of its own replaces the word.
    let mut add = |offset: u64, amount: u64, keeps_word: bool| {
        let word = image[offset as usize..].first_chunk_mut().expect("it is in the file");
        *word = (u64::from_le_bytes(*word) * u64::from(keeps_word) + amount).to_le_bytes();
    };
    let base = |index: Option<SectionIndex>| {
        let name = index.and_then(|index| elf.section_by_index(index).ok()?.name().ok()).unwrap_or_default();
        let is_loaded = [".text.", ".nv.global", ".nv.constant3"].iter().any(|start| name.starts_with(start));
        index.filter(|_| is_loaded).map_or(0, |index| index.0 as u64 * 0x10_0000)
    };
    for section in elf.sections() {
        let header = elf.elf_header().e_shoff(LittleEndian) + section.index().0 as u64 * SECTION_HEADER;
        add(header + 16, base(Some(section.index())), true);
        let (name, start) = (section.name()?, section.file_range().unwrap_or_default().0);
        for symbol in elf.symbols().filter(|_| name == ".symtab") {
            add(start + symbol.index().0 as u64 * SYMBOL + 8, base(symbol.section_index()), true);
        }
        for (offset, relocation) in section.relocations().filter(|_| name.starts_with(".debug_")) {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
            let symbol = elf.symbol_by_index(symbol)?;
            if let base @ 1.. = base(symbol.section_index()) {
                let address = (base + symbol.address()).wrapping_add_signed(relocation.addend());
                add(start + offset, address, relocation.has_implicit_addend());
            }
        }
    }
    Ok(image)
}

fn each_unrolled_copy_has_a_site(gpu: &str) -> Result<()> {
    let path = "crates/symbols/tests/programs/unrolled.cu";
    let file = Program::new(path).level(2).flags(["-cubin".into(), format!("-arch={gpu}")]).build()?;
    let cubin = ObjectFile::from_bytes(path, loaded(&std::fs::read(file)?)?)?;
    let source = std::fs::read_to_string(repository().join(path))?;
    let marked = (1..).zip(source.lines()).filter_map(|(line, text)| Some((line, text.split_once("// copies ")?.1)));
    let (expected, found): (Vec<_>, Vec<_>) = marked
        .map(|(line, copies)| {
            (format!("{line}: {copies}"), format!("{line}: {}", cubin.line_sites("unrolled.cu", line).sites.len()))
        })
        .unzip();
    assert_eq!((found.len(), found), (10, expected));
    Ok(())
}

fn classes(gpu: &str) -> Result<()> {
    let program = Program::new(format!("crates/symbols/tests/programs/{FILE}"));
    let file = std::fs::read(program.clone().flags(["-cubin".into(), format!("-arch={gpu}")]).build()?)?;
    let cubin = ObjectFile::from_bytes(FILE, loaded(&file)?)?;

    let (orbit, first) = stop(&cubin, &program, FILE, "first")?;
    let sites = cubin.function_sites("physics::orbit", Matching::Qualified, None);
    assert_eq!(sites.iter().map(|site| site.address).collect::<Vec<_>>(), [first]);
    assert_eq!(cubin.kernel_sites(None), sites);
    let (weight, product) = stop(&cubin, &program, FILE, "weight")?;
    assert_eq!(weight.name(), "physics::Planet::weight");

    // Its line has no row, and the code before its stated range is its own too.
    let (caller, rest) = stop(&cubin, &program, FILE, "rest")?;
    assert_eq!((&caller, cubin.functions_at(rest)[0].name()), (&orbit, "physics::rest".into()));
    assert_eq!(cubin.functions_at(FileAddress(rest.0 - 1)), [caller]);
    assert_eq!(cubin.line_at(FileAddress(rest.0 - 1)).map(|row| row.line + 1), Some(program.line("rest")?));

    assert_eq!(global(&cubin, "physics::steps")?.name(), "steps");
    let [Entity::Variable(gravity)] = &weight.lookup("gravity", product)[..] else { bail!("no gravity") };
    assert_eq!(gravity.qualified_name(), "physics::gravity");
    assert!(matches!(orbit.lookup("down", first)[..], [Entity::Enumerator { value: 1, .. }]));

    let (mode, axis) = (type_named(&cubin, "physics::Mode")?, type_named(&cubin, "physics::Axis")?);
    assert!(mode.enumerators().iter().map(|value| &value.name).eq(["Add", "Multiply"]));
    assert!(matches!(mode.kind(), TypeKind::Enum { scoped: true, .. }));
    assert!(matches!(axis.kind(), TypeKind::Enum { scoped: false, .. }));

    let planet = type_named(&cubin, "Planet")?;
    assert!(planet.bases().iter().map(|base| base.ty.name()).eq([Some("Body".into())]));
    assert!(planet.members().into_iter().map(|member| member.name).eq([Some("moons".into())]));
    Ok(())
}
