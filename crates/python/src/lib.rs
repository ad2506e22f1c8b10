//! GDB's Python API.
//!
//! Scripts run in the user's own Python, which is started as a child when one is first needed. It gets the package in
//! this crate's `gdb` folder, and the two sides then call each other over a socket. So lanedb links with no Python, and
//! nothing that a script does can crash it.
//!
//! The package has the API's classes and all that needs no debugger. `serve` answers its requests, and `hooks` has what
//! the debugger asks of it.

mod error;
mod handles;
mod hooks;
mod host;
mod interpreter;
mod link;
mod package;
mod serve;
mod state;

pub use error::{Error, Result};
pub use hooks::{Completion, Script};
pub use host::{Host, ScriptCommand, SettingValue};
pub use interpreter::{PRINT_STACK, Python};
