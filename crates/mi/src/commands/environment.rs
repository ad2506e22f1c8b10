//! The program, and what it is started with.

use std::ffi::OsStr;
use std::path::Path;

use lanedb_session::Result;

use super::{Call, Command, Effect};
use crate::refusal;
use crate::syntax::Fields;

pub const FAMILY: &[Command] = &[
    ("file-exec-and-symbols", Effect::Other, |call| with_path(call, "file")),
    ("file-exec-file", Effect::Other, |call| with_path(call, "file")),
    ("file-symbol-file", Effect::Other, symbol_file),
    ("exec-arguments", Effect::Other, |call| call.forward("set args")),
    ("environment-cd", Effect::Other, |call| with_path(call, "cd")),
    ("environment-pwd", Effect::Other, |_| Ok(Fields::one("cwd", std::env::current_dir()?.to_string_lossy()))),
    ("environment-directory", Effect::Other, directory),
    ("environment-path", Effect::Other, path),
    ("inferior-tty-set", Effect::Other, |call| with_path(call, "tty")),
    ("inferior-tty-show", Effect::Other, |call| {
        Ok(Fields::each("inferior_tty_terminal", call.session.setting("inferior-tty").filter(|path| !path.is_empty())))
    }),
];

/// A word as the console reads it.
fn quote(word: &str) -> Result<String> {
    shlex::try_quote(word).map(Into::into).map_err(|error| refusal(error.to_string()))
}

/// Runs the console's `command` on a path, which is a C string or else is as the console takes it.
fn with_path(call: &mut Call<'_>, command: &str) -> Result<Fields> {
    match call.words().as_deref() {
        Ok([path]) if call.text.starts_with('"') => call.console(&format!("{command} {}", quote(path)?)),
        _ => call.forward(command),
    }
}

/// The program's own symbols are always read.
fn symbol_file(call: &mut Call<'_>) -> Result<Fields> {
    let is_program = |path: &String| {
        call.session.debugger.program().is_some_and(|program| {
            program.canonicalize().is_ok_and(|program| Path::new(path).canonicalize().is_ok_and(|path| path == program))
        })
    };
    if call.words()?.first().is_some_and(is_program) { Ok(Fields::new()) } else { with_path(call, "symbol-file") }
}

fn directory(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["-r"])?;
    if options.has("-r") {
        call.console("set directories")?;
    }
    for folder in options.words.iter().rev() {
        call.console(&format!("directory {}", quote(folder)?))?;
    }
    Ok(Fields::each("source-path", call.session.setting("directories")))
}

fn path(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["-r"])?;
    let path = call.session.debugger.settings.environment.entry("PATH".into()).or_default();
    let first = call.client.shared.first_path.borrow_mut().get_or_insert_with(|| path.clone()).clone();
    if options.has("-r") {
        *path = first;
    }
    for folder in options.words.iter().rev() {
        call.console(&format!("path {}", quote(folder)?))?;
    }
    Ok(Fields::one("path", call.session.debugger.settings.environment[OsStr::new("PATH")].to_string_lossy()))
}
