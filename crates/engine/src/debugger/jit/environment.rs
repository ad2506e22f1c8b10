//! Gives a program the environment without which its runtimes compile code that can't be debugged.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use lanedb_target::Launch;

use crate::debugger::Debugger;
use crate::inferior::jit::{Jit, Scratch};
use crate::notice::Notice;

/// A library that compiles code for the CPU as the program runs, and is told how by environment variables.
pub struct Runtime {
    /// Whether a program may use it.
    pub is_used: fn(&Clues<'_>) -> bool,
    /// What to set, unless the user has.
    pub variables: &'static [(&'static str, &'static str)],
    /// The variable that names the folder where it caches code. It gets one that goes with the process.
    pub cache: &'static str,
    /// Whether it gets that even if the user has chosen another.
    pub replaces_cache: bool,
}

/// What is known of a program before it starts.
pub struct Clues<'a> {
    /// Its file.
    pub program: &'a Path,
    /// Whether it takes a symbol from a library.
    pub imports: &'a dyn Fn(&str) -> bool,
    /// The files that have breakpoints, as the user named them.
    pub breakpoint_files: Vec<&'a str>,
}

impl Debugger {
    /// Adds to the environment of `launch` what its runtimes need and the user hasn't set, and says so.
    pub(crate) fn prepare_runtimes(&mut self, launch: &mut Launch) -> Jit {
        let modules = self.inferiors.current().program.iter().flat_map(|program| &program.module);
        let lines = self.breakpoints().filter_map(|breakpoint| breakpoint.kind.spec()?.as_line());
        let clues = Clues {
            program: &launch.program,
            imports: &|name| modules.clone().any(|module| module.symbols.object.imports(name)),
            breakpoint_files: lines.map(|(file, _)| file).collect(),
        };
        let used: Vec<_> = self.runtimes.iter().filter(|runtime| (runtime.is_used)(&clues)).collect();
        if used.is_empty() {
            return Jit::default();
        }
        let scratch = Scratch::new();
        let mut wanted: Vec<(&str, OsString)> = Vec::new();
        for runtime in used {
            wanted.extend(runtime.variables.iter().map(|&(name, value)| (name, value.into())));
            if runtime.replaces_cache {
                launch.environment.remove(OsStr::new(runtime.cache));
            }
            wanted.push((runtime.cache, scratch.0.clone().into()));
        }
        wanted.retain(|(name, _)| !launch.environment.contains_key(OsStr::new(name)));
        if !wanted.is_empty() {
            self.notify(Notice::EnvironmentSet(wanted.clone()));
        }
        launch.environment.extend(wanted.into_iter().map(|(name, value)| (name.into(), value)));
        Jit { scratch: Some(scratch), ..Jit::default() }
    }
}
