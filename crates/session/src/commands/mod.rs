//! The command table. Each file is a family of commands.

use crate::interpreter::{CommandTable, Family, Frontend, Session};

mod accepted;
mod apply;
mod breakpoint_table;
mod breakpoints;
mod catch;
mod catch_process;
mod checks;
mod core_file;
mod cuda;
mod data;
mod environment;
mod external;
mod frame_info;
mod gpus;
mod help;
mod inferior;
mod inferiors;
mod interface;
mod interpreters;
mod lanes;
mod list;
mod logging;
mod macros;
mod merged;
mod pending;
mod process;
mod program;
mod python;
mod ranks;
mod restrictions;
mod reverse;
mod screen;
mod scripting;
mod signals;
mod skip;
mod source_path;
mod stack;
mod stepping;
mod stop_rules;
#[cfg(test)]
mod tests;
mod threads;
mod user_commands;

use std::path::Path;
use std::rc::Rc;

use lanedb_engine::Debugger;

pub use breakpoint_table::{breakpoint_type, disposition};
pub use catch::{catch_arguments, catchpoint};
pub use data::{Declaration, Disassembled, NameSearch, language_named};
pub use help::reference_page;
pub use merged::{StackOwner, ThreadStack};
pub use process::open_terminal;

use crate::error::Result;

impl Session {
    /// A session with every built-in command.
    pub fn new(debugger: Debugger, frontend: Rc<dyn Frontend>) -> Session {
        Session::with_commands(debugger, frontend, table(), data::show_displays)
    }

    /// Chooses the program, as `file` does.
    pub fn load_program(&mut self, path: &Path) -> Result {
        program::load_program(self, path)
    }

    /// The line that a location with no file is relative to.
    pub fn default_line(&self) -> Option<lanedb_symbols::SourceLine> {
        list::default_line(self)
    }

    /// The libraries and code objects whose names match `pattern`, or all if it is empty, each with whether its symbols
    /// are in use.
    pub fn libraries(&self, pattern: &str) -> Result<Vec<(&lanedb_engine::LoadedModule, bool)>> {
        Ok(program::libraries(self, program::named_by(pattern)?))
    }

    /// The commands that set the breakpoints again, as `save breakpoints` writes them.
    pub fn breakpoint_script(&self) -> Result<String> {
        breakpoint_table::script(self)
    }

    /// Takes control of a process, as `attach` does.
    pub fn attach(&mut self, pid: u32) -> Result {
        process::attach_to(self, pid)
    }

    /// Shows the process in a core file, as `core-file` does.
    pub fn open_core(&mut self, path: &Path) -> Result {
        core_file::open(self, path)
    }
}

fn table() -> CommandTable {
    CommandTable::new(FAMILIES, OTHER_ALIASES, MISSING)
}

const FAMILIES: &[Family] = &[
    process::FAMILY,
    inferiors::FAMILY,
    inferior::FAMILY,
    environment::FAMILY,
    stepping::FAMILY,
    reverse::FAMILY,
    skip::FAMILY,
    signals::FAMILY,
    breakpoints::FAMILY,
    catch::FAMILY,
    catch_process::FAMILY,
    checks::FAMILY,
    stop_rules::FAMILY,
    breakpoint_table::FAMILY,
    stack::FAMILY,
    threads::FAMILY,
    lanes::FAMILY,
    apply::FAMILY,
    ranks::FAMILY,
    gpus::FAMILY,
    cuda::FAMILY,
    data::FAMILY,
    macros::FAMILY,
    program::FAMILY,
    core_file::FAMILY,
    list::FAMILY,
    source_path::FAMILY,
    help::FAMILY,
    scripting::FAMILY,
    user_commands::FAMILY,
    python::FAMILY,
    python::AUTO_LOAD,
    external::FAMILY,
    interface::FAMILY,
    interpreters::FAMILY,
    screen::FAMILY,
    logging::FAMILY,
    accepted::FAMILY,
];

/// GDB's aliases of prefixes and of missing commands, which have no `Command` to carry them.
const OTHER_ALIASES: &[(&str, &str)] = &[
    ("i", "info"),
    ("inf", "info"),
    ("mt", "maintenance"),
    ("set ch", "set check"),
    ("set p", "set print"),
    ("set pr", "set print"),
    ("show p", "show print"),
    ("show pr", "show print"),
];

/// GDB's commands that lanedb lacks, so that it can say so.
const MISSING: &[&str] = &[
    "add-symbol-file",
    "checkpoint",
    "compile",
    "edit",
    "explore",
    "guile",
    "info auxv",
    "info os",
    "info packets",
    "restore",
    "set exec-wrapper",
    "symbol-file",
    "target",
    "trace",
    "tui new-layout",
];
