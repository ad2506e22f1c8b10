//! Where glibc keeps each module's thread-local variables.

use lanedb_target::{Error, ModuleId, Result};

use super::elf::ElfFile;
use super::{Loaded, Modules};
use crate::memory::Memory;

/// The size of an entry in a thread's vector of blocks. Entry -1 holds its length, and entry 0 its generation.
const ENTRY_SIZE: u64 = 16;
const LIST_LIMIT: usize = 1024;

impl Loaded {
    fn open(&self) -> Option<ElfFile> {
        ElfFile::open(self.path.as_ref()?)
    }
}

impl Modules {
    /// The address of a module's block, in the thread whose `fs_base` is `thread_pointer`.
    pub fn thread_block(&self, id: ModuleId, thread_pointer: u64, memory: &Memory) -> Result<u64> {
        let unknown = || Error::Refused("Cannot find the thread-local storage of this module.".into());
        let unallocated = || Error::Refused("The thread has not yet allocated this thread-local storage.".into());
        let index = self.loaded.iter().position(|module| module.id == id).ok_or_else(unknown)?;
        let module = &self.loaded[index];
        if thread_pointer == 0 {
            return Err(unallocated());
        }
        let field = |name| module.link.and_then(|link| self.field(link.address, name, memory)).ok_or_else(unknown);
        let offset = match index {
            0 => module.open().and_then(|file| file.thread_block_offset()).ok_or_else(unknown)?,
            _ => field("link_map_l_tls_offset")?,
        };
        // Blocks at a fixed offset lie below the thread pointer. The others are allocated on first use.
        if offset as i64 > 0 {
            return Ok(thread_pointer.wrapping_sub(offset));
        }
        let number = field("link_map_l_tls_modid")?;
        let vector = memory.word(thread_pointer.wrapping_add(8))?;
        if number == 0 || number > memory.word(vector.wrapping_sub(ENTRY_SIZE))? {
            return Err(unallocated());
        }
        // A vector that is older than the module may still have the block of one that was unloaded.
        if self.generation(number, memory).ok_or_else(unknown)? > memory.word(vector)? {
            return Err(unallocated());
        }
        match memory.word(vector.wrapping_add(number.wrapping_mul(ENTRY_SIZE)))? {
            0 | u64::MAX => Err(unallocated()),
            block => Ok(block),
        }
    }

    /// The generation in which the block with this number was last given to a module.
    fn generation(&self, mut number: u64, memory: &Memory) -> Option<u64> {
        let hook = self.loader?.hook;
        let loader = self.loaded.iter().find(|module| module.contains(hook))?;
        let globals = loader.open()?.symbol("_rtld_global", loader.bias)?;
        let mut list = self.field(globals, "rtld_global__dl_tls_dtv_slotinfo_list", memory)?;
        // Each part of the list has a length and a link, and then a generation and a module for each number.
        for _ in 0..LIST_LIMIT {
            let [length, next] = memory.words(list).ok()?;
            if number < length {
                return memory.word(list.wrapping_add(number.wrapping_add(1).wrapping_mul(ENTRY_SIZE))).ok();
            }
            (number, list) = (number - length, next);
        }
        None
    }

    /// A private field of one of glibc's structs. It describes each to debuggers as its bits, count and offset.
    fn field(&self, owner: u64, name: &str, memory: &Memory) -> Option<u64> {
        let symbol = format!("_thread_db_{name}");
        let description = self.thread_libraries().find_map(|library| library.open()?.symbol(&symbol, library.bias))?;
        let offset = u32::from_le_bytes(memory.array(description.wrapping_add(8)).ok()?);
        memory.word(owner.wrapping_add(offset.into())).ok()
    }
}
