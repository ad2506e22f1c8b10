//! Introducing lanedb to the program's copy of the driver, before any of it runs.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use lanedb_machine::Address;
use lanedb_target::{Control, Image, Module, Result};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol, ReadCache};

use crate::driver::identity;

/// Be told when the GPUs stop, and of faults in warps that have exited, but not each time a context is pushed.
const CAPABILITIES: u32 = 1 << 1 | 1 << 2 | 1 << 3;

/// A number that no earlier program of this debugger had.
pub fn new_session() -> u32 {
    static LAST: AtomicU32 = AtomicU32::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

/// The module's file, if it is the driver.
pub fn driver_file(module: &Module) -> Option<&Path> {
    let Image::File(path) = &module.image else { return None };
    path.file_name()?.to_str()?.starts_with("libcuda.so").then_some(path)
}

/// The words to write in the program's driver, by their file addresses. `None` if it lacks one, as a stub does.
pub fn settings(path: &Path, session: u32) -> Option<Vec<(u64, u32)>> {
    let cache = ReadCache::new(std::fs::File::open(path).ok()?);
    let file = ElfFile64::<LittleEndian, _>::parse(&cache).ok()?;
    let find = |name| file.dynamic_symbols().find(|symbol| symbol.is_definition() && symbol.name() == Ok(name));
    let wanted =
        identity(session).into_iter().chain([("cudbgDebuggerCapabilities", CAPABILITIES), ("cudbgIpcFlag", 1)]);
    wanted.map(|(name, value)| Some((find(name)?.address(), value))).collect()
}

pub fn apply(settings: &[(u64, u32)], bias: u64, host: &dyn Control) -> Result<()> {
    let write = |&(address, value): &(u64, u32)| {
        host.write_memory(None, Address::global(address).plus(bias), &value.to_le_bytes())
    };
    settings.iter().try_for_each(write)
}
