//! What scripts need from the session that runs them.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use lanedb_engine::{Debugger, LocationSpec};
use lanedb_symbols::SourceFile;
use serde::{Deserialize, Serialize};

use crate::Result;

/// A session, as scripts see it.
pub trait Host {
    /// The engine.
    fn debugger(&mut self) -> &mut Debugger;

    /// The `set print` settings.
    fn print_options(&self) -> &lanedb_render::Options;

    /// Prints text, or whole lines of errors.
    fn write(&self, text: &str, is_error: bool);

    /// Reads a line from the user. `None` is the end of input.
    fn read_line(&mut self, prompt: &str) -> Result<Option<String>>;

    /// Fails if the user has pressed Ctrl-C since it was last asked.
    fn check_interrupt(&self) -> Result;

    /// The standard streams for a child, if it isn't to share the debugger's.
    fn child_streams(&self) -> Result<Option<[OwnedFd; 3]>>;

    /// Runs lines of commands, as if `typed` or as a script's. Gives their output if that is to be `captured`.
    fn execute(&mut self, lines: &str, typed: bool, captured: bool) -> Result<Option<String>>;

    /// The setting with this name, which may be abbreviated.
    fn setting(&mut self, name: &str) -> Result<SettingValue>;

    /// Adds a command, and gives its full name.
    fn define(&mut self, command: ScriptCommand) -> Result<String>;

    /// Makes an empty line do nothing after the present command.
    fn dont_repeat(&mut self);

    /// Sets a breakpoint as `command`, which is `break`, `watch`, `rwatch` or `awatch`, would with these arguments.
    fn set_breakpoint(&mut self, command: &str, arguments: &str, temporary: bool, internal: bool) -> Result;

    /// The place that `text` names.
    fn parse_location(&self, text: &str) -> Result<LocationSpec>;

    /// Where a source file is now.
    fn find_source(&self, file: &SourceFile) -> Option<PathBuf>;
}

/// A command that a script defines.
#[derive(Clone, Debug, Deserialize)]
pub struct ScriptCommand {
    /// All its words. Those before the last may be abbreviated.
    pub name: String,
    /// What `help` prints.
    pub help: String,
    /// Whether `help user-defined` lists it.
    pub is_users: bool,
    /// Whether it does anything, besides having subcommands.
    pub runs: bool,
}

/// What a setting is now.
#[derive(Debug, Serialize)]
pub enum SettingValue {
    /// On or off.
    Switch(bool),
    /// Anything else, as `set` would take it.
    Text(String),
    /// It is a script's own, and its `show` command has this full name.
    Scripts(String),
}
