//! Stopping at events that a run-time library marks by calling a function.

use lanedb_engine::{BreakpointKind, BreakpointRequest, LocationSpec};

use super::breakpoints::take_restrictions;
use crate::command::{Command, Family, Handler, Topic};
use crate::console::outln;
use crate::error::{Result, bail};
use crate::shell::Shell;

/// Something that can be caught.
struct Event {
    /// What the new catchpoint is called.
    name: &'static str,
    /// What its stops are called.
    happened: &'static str,
    hook: &'static str,
}

const THROW: Event = Event { name: "throw", happened: "exception thrown", hook: "__cxa_throw" };
const RETHROW: Event = Event { name: "rethrow", happened: "exception rethrown", hook: "__cxa_rethrow" };
const CATCH: Event = Event { name: "catch", happened: "exception caught", hook: "__cxa_begin_catch" };

const fn catching(name: &'static str, run: Handler) -> Command {
    Command::new(name, run).once().usage("[if CONDITION]")
}

pub const FAMILY: Family = Family {
    topic: Topic::Breakpoints,
    commands: &[
        catching("catch throw", |shell, text| catch(shell, text, THROW, false))
            .summary("Stop when a C++ exception is thrown."),
        catching("catch rethrow", |shell, text| catch(shell, text, RETHROW, false))
            .summary("Stop when one is thrown again."),
        catching("catch catch", |shell, text| catch(shell, text, CATCH, false)).summary("Stop when one is caught."),
        catching("tcatch throw", |shell, text| catch(shell, text, THROW, true)).summary("As `catch throw`, once."),
        catching("tcatch rethrow", |shell, text| catch(shell, text, RETHROW, true))
            .summary("As `catch rethrow`, once."),
        catching("tcatch catch", |shell, text| catch(shell, text, CATCH, true)).summary("As `catch catch`, once."),
    ],
    settings: &[],
};

fn catch(shell: &mut Shell, text: &str, event: Event, temporary: bool) -> Result {
    let mut request = BreakpointRequest { temporary, allow_pending: true, ..BreakpointRequest::default() };
    if !take_restrictions(shell, text, &mut request)?.is_empty() {
        bail!("Junk at end of arguments.");
    }
    let kind = BreakpointKind::Catch { event: event.happened, hook: LocationSpec::function(event.hook) };
    let number = shell.debugger.add_breakpoint(kind, request)?;
    outln!(shell, "{} {number} ({})", if temporary { "Temporary catchpoint" } else { "Catchpoint" }, event.name);
    Ok(())
}
