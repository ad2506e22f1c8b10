//! Following the process's code as it comes and goes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use lanedb_symbols::{Module, ObjectFile};
use lanedb_target::{Image, ModuleId, ModuleKind};
use rustc_hash::FxHashMap;

use super::Debugger;
use crate::breakpoint::Incident;
use crate::error::Result;
use crate::ids::TargetId;
use crate::module::LoadedModule;
use crate::notice::Warning;

/// The files that processes have loaded, so that a hundred children share the symbols of one C library. Each is known
/// by its path, its inode and time, and the folders that its debug file was looked for in.
pub(super) type OpenFiles = FxHashMap<(PathBuf, Option<(u64, SystemTime)>, Vec<PathBuf>, bool), ObjectFile>;

impl Debugger {
    pub(crate) fn on_loaded(&mut self, target: TargetId, modules: Vec<lanedb_target::Module>) -> Result {
        let first_new = self.process()?.modules.len();
        for module in modules {
            match self.read_symbols(&module) {
                Ok(object) => self.process_mut()?.modules.push(LoadedModule {
                    name: module.name,
                    kind: module.kind,
                    symbols: Module::new(object, module.bias),
                    target,
                    id: module.id,
                }),
                Err(error) => self.warn(Warning::UnreadableSymbols(module.name, error)),
            }
        }
        let first_changed = self.learn_sources(first_new);
        self.bind_breakpoints(first_changed);
        let (inferior, loaded) = (self.inferiors.current(), self.modules()[first_new..].to_vec());
        // The program that the user chose stays, so that `run` starts a wrapper again and not what that ran.
        if inferior.is_listed()
            && (inferior.is_forked || inferior.program.is_none())
            && loaded.iter().any(|module| module.kind == ModuleKind::Executable)
        {
            self.take_program_from_process();
        }
        self.catch_libraries(&loaded, Incident::Load)
    }

    fn read_symbols(&mut self, module: &lanedb_target::Module) -> Result<ObjectFile, lanedb_symbols::OpenError> {
        match &module.image {
            Image::Bytes(bytes) => ObjectFile::from_bytes(&module.name, bytes.clone()),
            Image::File(path) => {
                // What was parsed before `run` is kept.
                let program = self.inferiors.current().program.as_ref().filter(|program| program.is_current_at(path));
                match program.and_then(|program| program.module.as_ref()) {
                    Some(known) => Ok(known.symbols.object.clone()),
                    None => self.open_file(path),
                }
            }
        }
    }

    fn open_file(&mut self, path: &Path) -> Result<ObjectFile, lanedb_symbols::OpenError> {
        let version = path.metadata().ok().and_then(|metadata| Some((metadata.ino(), metadata.modified().ok()?)));
        let search = &self.settings.debug_search;
        let key = (path.to_owned(), version, search.folders.clone(), search.server.is_some());
        if let Some(known) = self.open_files.get(&key) {
            return Ok(known.clone());
        }
        let object = ObjectFile::open_with(path, &self.settings.debug_search)?;
        self.open_files.insert(key, object.clone());
        Ok(object)
    }

    pub(crate) fn on_unloaded(&mut self, target: TargetId, ids: &[ModuleId]) -> Result {
        let process = self.process_mut()?;
        let is_gone = |module: &mut LoadedModule| module.target == target && ids.contains(&module.id);
        let gone: Vec<LoadedModule> =
            process.modules.extract_if(.., is_gone).chain(process.unread.extract_if(.., is_gone)).collect();
        process.sites.forget(|owner, address| owner == target && gone.iter().any(|old| old.symbols.contains(address)));
        process.threads.get_mut().forget_kernel_names();
        self.unbind_breakpoints(&gone);
        self.catch_libraries(&gone, Incident::Unload)
    }

    /// The loaded libraries whose symbols have been discarded.
    pub fn unread_libraries(&self) -> &[LoadedModule] {
        self.inferiors.process().map_or(&[], |process| &process.unread)
    }

    /// Discards the symbols of the libraries that are loaded now. Breakpoints in them become pending.
    pub fn discard_library_symbols(&mut self) {
        let Some(process) = self.inferiors.process_mut() else { return };
        let has_file =
            |module: &mut LoadedModule| module.kind == ModuleKind::Library && module.symbols.object.path().is_some();
        let discarded: Vec<LoadedModule> = process.modules.extract_if(.., has_file).collect();
        process.unread.extend(discarded.iter().cloned());
        process.invalidate();
        self.unbind_breakpoints(&discarded);
        self.sync_sites();
    }

    /// Reads again the discarded symbols of the libraries that are `wanted`.
    pub fn read_library_symbols(&mut self, wanted: impl Fn(&LoadedModule) -> bool) {
        let Some(process) = self.inferiors.process_mut() else { return };
        let first_new = process.modules.len();
        process.modules.extend(process.unread.extract_if(.., |module| wanted(module)));
        process.invalidate();
        self.bind_breakpoints(first_new);
    }

    /// The code for GPUs that the loaded modules carry, whether or not the program has used it yet. It has no addresses
    /// so far, but it has names and lines.
    pub fn carried_code(&self) -> Vec<ObjectFile> {
        self.modules().iter().flat_map(|module| self.carried_by(module)).collect()
    }

    pub(crate) fn carried_by(&self, module: &LoadedModule) -> Vec<ObjectFile> {
        let object = &module.symbols.object;
        let bytes = (module.carries_device_code() && object.has_debug_info()).then(|| object.device_code()).flatten();
        let images =
            bytes.iter().flat_map(|bytes| self.backends.gpus.iter().flat_map(|backend| backend.code_objects(bytes)));
        images.filter_map(|image| ObjectFile::from_bytes(&module.name, image).ok()).collect()
    }
}
