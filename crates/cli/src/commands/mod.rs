//! The command table. Each file is a family of commands.

mod accepted;
mod apply;
mod breakpoint_table;
mod breakpoints;
mod catch;
mod checks;
mod cuda;
pub mod data;
mod environment;
mod external;
mod gpus;
mod help;
mod inferior;
mod lanes;
mod list;
mod logging;
mod merged;
mod process;
mod program;
mod reverse;
mod scripting;
mod session;
mod signals;
mod skip;
mod source_path;
mod stack;
mod stepping;
mod stop_rules;
mod threads;

pub use help::{describe_prefix, reference_page};
pub use logging::Logging;
pub use process::attach_to;
pub use program::load_program;

use crate::command::Family;

pub const FAMILIES: &[Family] = &[
    process::FAMILY,
    inferior::FAMILY,
    environment::FAMILY,
    stepping::FAMILY,
    reverse::FAMILY,
    skip::FAMILY,
    signals::FAMILY,
    breakpoints::FAMILY,
    catch::FAMILY,
    checks::FAMILY,
    stop_rules::FAMILY,
    breakpoint_table::FAMILY,
    stack::FAMILY,
    threads::FAMILY,
    lanes::FAMILY,
    apply::FAMILY,
    gpus::FAMILY,
    cuda::FAMILY,
    data::FAMILY,
    program::FAMILY,
    list::FAMILY,
    source_path::FAMILY,
    help::FAMILY,
    scripting::FAMILY,
    external::FAMILY,
    session::FAMILY,
    logging::FAMILY,
    accepted::FAMILY,
];

/// GDB's commands that lanedb lacks, so that it can say so.
pub const MISSING: &[&str] = &[
    "add-inferior",
    "add-symbol-file",
    "catch exec",
    "catch fork",
    "catch load",
    "catch signal",
    "catch syscall",
    "catch vfork",
    "checkpoint",
    "clone-inferior",
    "compile",
    "core-file",
    "edit",
    "explore",
    "gcore",
    "generate-core-file",
    "guile",
    "info auxv",
    "info macros",
    "info os",
    "info packets",
    "interpreter-exec",
    "layout",
    "macro",
    "python",
    "remove-inferiors",
    "restore",
    "set exec-wrapper",
    "set sysroot",
    "symbol-file",
    "target",
    "trace",
    "tui",
];
