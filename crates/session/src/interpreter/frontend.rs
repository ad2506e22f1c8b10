//! What a session asks of its front end.

use std::fs::File;
use std::os::fd::{BorrowedFd, OwnedFd};

use lanedb_engine::{Notice, Wakeup};

use super::Session;
use crate::error::Result;
use crate::output::Event;

/// A terminal, an editor or anything else that drives a [`Session`]. The defaults suit one that has no user.
///
/// Commands block until they are done, so that scripts can be sequences of them. While one waits for the program or for
/// a line, the front end gets the session back, and may run further commands in it.
///
/// One that is [added](Session::add_frontend) later gets only text as events, and is never asked to wait.
pub trait Frontend {
    /// Takes the next item of the session's output.
    fn event(&self, event: Event);

    /// Sees an event other than text, while the session is still as the event left it.
    fn observe(&self, _session: &mut Session, _event: &Event) {}

    /// What [`Session::wait`] is to listen to for this front end, if it would take a command now.
    fn input(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    /// Whether it has a command to serve even if its input is not readable.
    fn has_read_ahead(&self) -> bool {
        false
    }

    /// Takes what has come on its input. The output and the questions of commands that it runs come to it alone.
    fn serve(&self, _session: &mut Session) -> Result {
        Ok(())
    }

    /// Whether someone is there to answer a question.
    fn is_interactive(&self) -> bool {
        false
    }

    /// Reads an answer or a line of a block. `None` is the end of input. While it waits it gives the debugger's notices
    /// to [`Session::handle_notice`].
    fn read_line(&self, _session: &mut Session, _prompt: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Fails if the user wants the command in progress abandoned. It must be cheap enough for any loop.
    fn check_interrupt(&self) -> Result {
        Ok(())
    }

    /// Waits for the debugger's next notice on behalf of a command that has let the program go. `None` says that the
    /// front end served something of its own instead.
    fn wait(&self, session: &mut Session) -> Result<Option<Notice>> {
        Ok(if let Some(Wakeup::Notice(notice)) = session.wait(&[])? { Some(notice) } else { None })
    }

    /// Makes this process the terminal's foreground job, or with `None` the debugger again.
    fn lend_terminal(&self, _pid: Option<u32>) {}

    /// The standard input, output and error of a process that a command starts, if it isn't to share the debugger's.
    fn child_streams(&self) -> Result<Option<[OwnedFd; 3]>> {
        Ok(None)
    }
}

/// GDB/MI, for the commands that reach it from another front end. `name` is an interpreter's, such as `mi2`.
pub trait MachineInterface {
    /// Whether that is one of its names.
    fn speaks(&self, name: &str) -> bool;

    /// Adds a front end that speaks it on `terminal`.
    fn open(&self, session: &mut Session, name: &str, terminal: File) -> Result;

    /// Runs one of its commands, and prints the records.
    fn execute(&self, session: &mut Session, name: &str, line: &str) -> Result;
}
