//! Addresses in loaded code.

use lanedb_expr::LexicalScope;
use lanedb_symbols::{Function, Module, Site, SourceLine};

use crate::ids::TargetId;
use crate::module::LoadedModule;

/// A place in loaded code.
#[derive(Clone, Debug)]
pub struct Location {
    /// Its run-time address, or with no process its address in the file.
    pub address: u64,
    /// The module that holds it.
    pub module: Option<Module>,
    /// The function, perhaps inlined, that a stop there is in.
    pub function: Option<Function>,
    /// Its line.
    pub source: Option<SourceLine>,
    pub(crate) target: TargetId,
}

impl Location {
    pub(crate) fn of_site(module: &LoadedModule, site: Site) -> Location {
        let Site { address, function, source } = site;
        let address = module.symbols.address(address);
        Location { address, module: Some(module.symbols.clone()), function, source, target: module.target }
    }

    /// Its line, if CPython interprets that. Its address is then only the interpreter's.
    pub fn interpreted_line(&self) -> Option<&SourceLine> {
        self.source.as_ref().filter(|_| self.module.is_none())
    }

    /// Where names are looked up for a thread that stops here.
    pub(crate) fn frame_place(&self) -> Option<LexicalScope> {
        let module = self.module.clone()?;
        let functions = module.object.functions_at(module.file_address(self.address));
        let inline_depth = functions.iter().position(|function| Some(function) == self.function.as_ref()).unwrap_or(0);
        Some(LexicalScope { module, pc: self.address, inline_depth })
    }
}
