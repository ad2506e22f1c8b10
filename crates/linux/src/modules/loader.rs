//! The dynamic loader's list of libraries.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::elf::ElfFile;
use super::{Changes, FileModule, Modules, Source};
use crate::memory::Memory;
use crate::traps::Traps;

/// The program can tie its lists in knots.
const LIBRARY_LIMIT: usize = 1 << 14;
const NAMESPACE_LIMIT: usize = 256;
/// `r_state` while no library is being added or removed.
const CONSISTENT: u32 = 0;

#[derive(Clone, Copy)]
pub struct Loader {
    /// The empty function that it calls around each change, before any constructor runs.
    pub hook: u64,
    /// Its `r_debug`.
    state: u64,
}

/// An entry of the list: the public part of a `link_map`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub address: u64,
    bias: u64,
    name: u64,
    dynamic_section: u64,
}

impl Loader {
    /// The loader in `file`, which is the interpreter or a static program.
    pub fn find(file: &ElfFile, bias: u64) -> Option<Loader> {
        Some(Loader { hook: file.symbol("_dl_debug_state", bias)?, state: file.symbol("_r_debug", bias)? })
    }

    /// The entries of every namespace. `None` in the middle of a change.
    fn links(self, memory: &Memory) -> Option<Vec<Link>> {
        let mut links = Vec::new();
        let mut namespace = self.state;
        for _ in 0..NAMESPACE_LIMIT {
            let [version, mut address, _, state] = memory.words(namespace).ok()?;
            if state as u32 != CONSISTENT {
                return None;
            }
            while address != 0 && links.len() < LIBRARY_LIMIT {
                let [bias, name, dynamic_section, next] = memory.words(address).ok()?;
                links.push(Link { address, bias, name, dynamic_section });
                address = next;
            }
            // Version 2 added `r_next`, for `dlmopen`.
            namespace = if version as u32 >= 2 { memory.word(namespace.wrapping_add(40)).ok()? } else { 0 };
            if namespace == 0 {
                break;
            }
        }
        Some(links)
    }
}

impl Modules {
    pub(super) fn update_libraries(&mut self, traps: &mut Traps, changes: &mut Changes) {
        let Some(links) = self.loader.and_then(|loader| loader.links(&traps.memory)) else { return };
        let present: FxHashSet<Link> = links.iter().copied().collect();
        let is_gone = |link: Option<Link>| link.is_some_and(|link| !present.contains(&link));
        changes.unloaded.extend(self.loaded.extract_if(.., |old| old.source == Source::Loader && is_gone(old.link)));
        self.drop_registries(changes);

        let known: FxHashSet<Link> = self.loaded.iter().filter_map(|module| module.link).collect();
        for link in links.into_iter().filter(|link| !known.contains(link)) {
            // The list also has what the kernel loaded, and the loader once for each namespace.
            if let Some(module) = self.loaded.iter_mut().find(|module| module.contains(link.dynamic_section)) {
                module.link.get_or_insert(link);
            } else if let Some(module) = link.locate(&traps.memory) {
                self.add_file(module, traps, changes);
            }
        }
    }
}

impl Link {
    fn locate(self, memory: &Memory) -> Option<FileModule> {
        let name = PathBuf::from(OsStr::from_bytes(&memory.string(self.name)?));
        let path = match (name.strip_prefix("/proc/self"), memory) {
            (Ok(rest), Memory::Live { task, .. }) => task.file("").join(rest),
            (Err(_), Memory::Live { .. }) if name.is_absolute() => name.clone(),
            // The program may have changed its directory since, and a link may lead to another file by now.
            _ => memory.mapped_file(self.dynamic_section)?,
        };
        let name = if name == Path::new("") { &path } else { &name }.to_string_lossy().into_owned();
        Some(FileModule { name, path, bias: self.bias, link: Some(self) })
    }
}
