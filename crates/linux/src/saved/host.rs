//! The process in a core file, as the engine sees it.

use std::arch::x86_64::__cpuid_count;
use std::path::Path;
use std::sync::Arc;

use lanedb_machine::{Address, LaneMask, Register};
use lanedb_target::{
    Architecture, CoreFile, Error, Focus, Image, Inspect, ModuleId, Result, SavedStop, SavedTarget, Signal, ThreadId,
    ThreadInfo,
};

use crate::dump::{Dump, SavedThread};
use crate::memory::{Memory, host_offset};
use crate::modules::{Auxiliary, Modules};
use crate::process::{LANE, extract_register};
use crate::traps::Traps;
use crate::x86::X86;

/// The `xsave` area up to the end of AVX's registers, which is the same on every processor.
const COMMON_AREA: usize = 832;

struct SavedHost {
    threads: Vec<SavedThread>,
    memory: Memory,
    modules: Modules,
}

pub fn open(core: &Path, program: Option<&Path>) -> Result<CoreFile> {
    let Dump { mut notes, mut memory, gpus, mut warnings } = Dump::open(core)?;
    let auxiliary = Auxiliary::parse(&notes.auxiliary);
    let original = memory.mapped_file(auxiliary.entry).filter(|_| auxiliary.entry != 0);
    let program = original.as_ref().map(|original| program.unwrap_or(original));
    original.iter().zip(program).for_each(|(original, program)| memory.substitute(original, program));
    let [gone, rebuilt] = memory.check_files();
    if let Some((original, program)) = original.as_ref().zip(program.filter(|&program| rebuilt.contains(program))) {
        let [core, original, program] = [core, original, program].map(Path::display);
        let sentence = format!("\"{core}\" is from another build than {program}. Its process ran {original}.");
        return Err(Error::Refused(sentence));
    }
    // Memory that was shared through a file with no name is in the core, or nowhere.
    for path in gone.iter().filter(|path| !path.as_os_str().as_encoded_bytes().ends_with(b" (deleted)")) {
        warnings.push(format!("Can't open file {} during file-backed mapping note processing", path.display()));
    }
    for path in &rebuilt {
        warnings.push(format!("{} is another build than the process had, so it is left out.", path.display()));
    }

    let (mut traps, mut modules, mut loaded) = (Traps::new(Memory::Saved(memory)), Modules::default(), Vec::new());
    match program.filter(|&program| !gone.contains(program)) {
        Some(program) => {
            let changes = modules.find(program.display().to_string(), program.to_owned(), &auxiliary, &mut traps)?;
            warnings.extend(changes.warnings);
            loaded = changes.loaded;
        }
        None => {
            warnings.push("The program's file was not found. Name it with \"file\", and open the core again.".into())
        }
    }
    // The loader's own file is named through a link.
    let is_usable = |path: &Path| path.canonicalize().is_ok_and(|real| !rebuilt.contains(&real));
    loaded.retain(|module| if let Image::File(path) = &module.image { is_usable(path) } else { true });

    // Only an area of this processor's size is sure to have the wider registers where this one has them.
    let own_size = __cpuid_count(0xd, 0).ebx as usize;
    let foreign = notes.threads.iter_mut().filter(|thread| thread.extended.len() != own_size);
    foreign.for_each(|thread| thread.extended.truncate(COMMON_AREA));

    let number = notes.threads[0].signal;
    let signal = (number != 0).then_some(Signal { number, lanes: LANE, explanation: None });
    let stop = Some(SavedStop { focus: Focus { thread: ThreadId(0), lane: 0 }, signal });
    let state = Box::new(SavedHost { threads: notes.threads, memory: traps.memory, modules });
    let command = String::from_utf8_lossy(&notes.command).into_owned();
    Ok(CoreFile { pid: notes.pid, command, host: SavedTarget { state, modules: loaded, stop }, gpus, warnings })
}

impl SavedHost {
    fn thread(&self, id: ThreadId) -> Result<&SavedThread> {
        self.threads.get(id.0 as usize).ok_or(Error::NoThread)
    }
}

impl Inspect for SavedHost {
    fn threads(&self) -> Vec<ThreadId> {
        (0..self.threads.len() as u64).map(ThreadId).collect()
    }

    fn thread_info(&self, thread: ThreadId) -> Result<ThreadInfo> {
        let SavedThread { lwp, registers, .. } = self.thread(thread)?;
        let target_id = match registers.fs_base {
            0 => format!("LWP {lwp}"),
            handle => format!("Thread {handle:#x} (LWP {lwp})"),
        };
        Ok(ThreadInfo { target_id, name: None, used_lanes: 1, position: None })
    }

    fn architecture(&self, _: ThreadId) -> Result<Arc<dyn Architecture>> {
        Ok(X86::shared())
    }

    fn module_architecture(&self, _: ModuleId) -> Result<Arc<dyn Architecture>> {
        Ok(X86::shared())
    }

    fn active_lanes(&self, _: ThreadId) -> Result<LaneMask> {
        Ok(LANE)
    }

    fn read_memory(&self, _: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()> {
        self.memory.read(host_offset(address)?, bytes)
    }

    fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>> {
        let thread = self.thread(focus.thread)?;
        extract_register(register, &thread.registers, || Ok(&thread.extended))
    }

    fn thread_local(&self, thread: ThreadId, module: ModuleId, offset: u64) -> Result<u64> {
        let block = self.modules.thread_block(module, self.thread(thread)?.registers.fs_base, &self.memory)?;
        Ok(block.wrapping_add(offset))
    }

    fn signal_info(&self, thread: ThreadId) -> Option<Vec<u8>> {
        self.thread(thread).ok()?.signal_info.clone()
    }
}
