//! Loaded code.

use lanedb_symbols::Module;
use lanedb_target::{ModuleId, ModuleKind};

use crate::ids::TargetId;

/// An ELF image in the process, with its symbols.
#[derive(Clone, Debug)]
pub struct LoadedModule {
    /// A path, or a URI for code that has no file of its own.
    pub name: String,
    /// How it came to be loaded.
    pub kind: ModuleKind,
    /// Its symbols, and where they were loaded.
    pub symbols: Module,
    pub(crate) target: TargetId,
    pub(crate) id: ModuleId,
}

impl LoadedModule {
    /// Whether it carries code for a GPU, which gets a module of its own when the program first uses it.
    pub fn carries_device_code(&self) -> bool {
        self.symbols.object.carries_device_code()
    }

    /// Whether it has all the code of its source files. If not, a line with no code in it may have some in another
    /// module, and a breakpoint there must not slide into the next function.
    pub(crate) fn has_whole_files(&self) -> bool {
        matches!(self.kind, ModuleKind::Executable | ModuleKind::Library) && !self.carries_device_code()
    }
}
