//! Setting up a session for a terminal.

use std::io::{IsTerminal, stdout};
use std::rc::Rc;

use lanedb_engine::Debugger;
use lanedb_session::{Result, Session, Startup};

use crate::console::Console;
use crate::editor::{can_edit, is_dumb_terminal};
use crate::history;

/// Serves one user until they quit, and gives the exit status.
pub fn run(mut debugger: Debugger, startup: &Startup) -> Result<i32> {
    let console = Rc::new(Console::new(startup.silent)?);
    debugger.cancel = Some(console.signals.fd().try_clone_to_owned()?);
    let mut session = Session::new(debugger, console.clone());
    let colourless = is_dumb_terminal() || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    session.output.styled = stdout().is_terminal() && !colourless;
    session.options.screen.is_possible = can_edit() && !startup.batch;
    session.options.history.file = history::own_file();
    Ok(startup.serve(&mut session, |session| console.converse(session)))
}
