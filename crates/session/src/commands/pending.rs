//! Whether a breakpoint that matches no loaded code waits for some.

use std::ffi::OsStr;

use crate::error::Result;
use crate::interpreter::{Mode, Session, Setting};

pub const SETTING: Setting = Setting::choice(
    "breakpoint pending",
    Mode::NAMES,
    |session| session.options.pending_breakpoints as usize,
    |session, index| {
        session.options.pending_breakpoints = Mode::ALL[index];
        Ok(())
    },
)
.summary("Whether a breakpoint that matches no loaded code waits for some. `auto` asks.")
.shows("Debugger's behavior regarding pending breakpoints is {}.");

/// The libraries of C and C++ themselves, which bring no code of the user's.
const LANGUAGE_LIBRARIES: [&str; 11] = [
    "ld-linux-x86-64",
    "libc",
    "libm",
    "libdl",
    "librt",
    "libpthread",
    "libgcc_s",
    "libstdc++",
    "libc++",
    "libc++abi",
    "libunwind",
];

/// The C library's functions that bring other code into a process or its children.
#[rustfmt::skip]
const LOADERS: [&str; 15] = [
    "dlopen", "dlmopen", "execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "fexecve",
    "popen", "posix_spawn", "posix_spawnp", "system",
];

/// GDB's answer in a script is no. That would drop every breakpoint in a kernel, as they all start pending. So with no
/// one to ask, the answer is yes unless the program is known to get no more code.
pub fn is_wanted(session: &mut Session) -> Result<bool> {
    Ok(session.options.pending_breakpoints == Mode::On
        || (!session.can_ask() && may_get_code(session))
        || session.ask("Make breakpoint pending on future shared library load? ", Some(false))?)
}

fn may_get_code(session: &Session) -> bool {
    // There is none if the program is a script, or has yet to be named.
    let Some(program) = session.debugger.modules().first().map(|module| &module.symbols.object) else { return true };
    let is_foreign = |library: &String| !LANGUAGE_LIBRARIES.contains(&library.split(".so").next().unwrap_or_default());
    program.carries_device_code()
        || program.needed_libraries().iter().any(is_foreign)
        || LOADERS.iter().any(|function| program.imports(function))
        || session.debugger.settings.environment.contains_key(OsStr::new("LD_PRELOAD"))
}
