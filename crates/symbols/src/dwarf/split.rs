//! Split DWARF: units whose entries are in a `.dwo` file, or in a `.dwp` package of those.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gimli::SectionId;

use super::{DebugInfo, Sections, Slice, borrow_section};
use crate::elf::Elf;

pub(super) struct Package {
    units: gimli::DwarfPackage<Slice>,
    file: Arc<Elf>,
}

impl Package {
    fn open(program: &Path) -> Option<Package> {
        let mut path = program.as_os_str().to_owned();
        path.push(".dwp");
        let file = Arc::new(Elf::open(path.as_ref()).ok()?);
        let section = |id: SectionId| Ok::<_, gimli::Error>(borrow_section(&file, id.dwo_name().unwrap_or(id.name())));
        Some(Package { units: gimli::DwarfPackage::load(section, Slice::default()).ok()?, file })
    }
}

/// The unit that `skeleton` stands for.
pub(super) fn full_unit(
    debug: &DebugInfo,
    skeleton: &gimli::Unit<Slice>,
) -> Option<(Arc<Sections>, gimli::Unit<Slice>)> {
    let id = skeleton.dwo_id?;
    let with_unit = |mut sections: Sections| {
        let units = sections.dwarf.units().map_while(Result::ok);
        let mut unit =
            units.filter_map(|header| sections.dwarf.unit(header).ok()).find(|unit| unit.dwo_id == Some(id))?;
        unit.copy_relocated_attributes(skeleton);
        sections.files.extend(debug.main.files.iter().cloned());
        Some((Arc::new(sections), unit))
    };
    let package = debug.package.get_or_init(|| Package::open(debug.path.as_deref()?));
    if let Some(package) = package
        && let Ok(Some(dwarf)) = package.units.find_cu(id, &debug.main.dwarf)
    {
        return with_unit(Sections { dwarf, files: vec![package.file.clone()] });
    }
    candidates(debug, skeleton)?.iter().find_map(|path| {
        let mut sections = Sections::load(Arc::new(Elf::open(path).ok()?), SectionId::dwo_name);
        sections.dwarf.make_dwo(&debug.main.dwarf);
        with_unit(sections)
    })
}

/// A `.dwo` file is where the compiler wrote it, or has moved with the program.
fn candidates(debug: &DebugInfo, skeleton: &gimli::Unit<Slice>) -> Option<[PathBuf; 3]> {
    let path = |bytes: Slice| Path::new(OsStr::from_bytes(bytes.slice()));
    let name = path(debug.main.dwarf.attr_string(skeleton, skeleton.dwo_name().ok()??).ok()?);
    let compiled_in = skeleton.comp_dir.map_or(Path::new(""), path);
    let beside = debug.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    Some([compiled_in.join(name), beside.join(name), beside.join(name.file_name()?)])
}
