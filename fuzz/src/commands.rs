//! The command language, on a program that isn't running. An input is command files, with a zero byte between them.

use std::rc::Rc;

use lanedb_session::{Event, Frontend, Session};
use lanedb_testkit::Result;

use crate::samples;

/// The first words of the commands that may run. Those left out need a process, start one, write files, change the
/// working folder, read a file of the input's choosing, loop for as long as they are told to, or change
/// a setting without naming its command.
const ALLOWED: &str = "alias apropos break call catch clear commands complete condition define delete disable \
    disassemble display document dprintf echo enable handle help if ignore info init-if-undefined list output print \
    printf ptype set show skip tbreak tcatch undisplay unset watch whatis x";

pub(crate) fn is_allowed(command: &str) -> bool {
    ALLOWED.split(' ').any(|word| command.split(' ').next() == Some(word))
        && !["set logging", "set auto-load", "set data-directory"].iter().any(|start| command.starts_with(start))
        && !["-printer", "xmethod"].iter().any(|python| command.contains(python))
}

/// Drops all output, and has no user.
struct Unattended;

impl Frontend for Unattended {
    fn event(&self, _: Event) {}
}

/// Runs the files, each up to its first failure.
pub fn run(input: &[u8]) {
    let mut session = Session::new(samples::debugger(), Rc::new(Unattended));
    (session.allows, session.options.batch) = (is_allowed, true);
    for file in String::from_utf8_lossy(input).split('\0') {
        let _ = session.attempt(&|session| session.run_text(file));
    }
}

/// What the tests type, and some blocks.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    samples::shapes().build()?;
    let blocks = [
        "define twice\nif $argc > 1\nprint $arg0 + \\\n$arg1\nelse\necho none\\n\nend\nend\ntwice (1 + 2) \"a b\"",
        "break main\ncommands\nsilent\nend\nalias z = info breakpoints\nz 1-2\nprint -pretty -- $_",
    ];
    let typed = samples::typed_commands()?;
    Ok(typed.chunks(3).map(|lines| lines.join("\0")).chain(blocks.map(Into::into)).map(String::into_bytes).collect())
}
