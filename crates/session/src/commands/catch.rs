//! Stopping at events: exceptions, failed HIP calls, kernel launches and NaNs.

use lanedb_engine::{BreakpointKind, BreakpointRequest, LocationSpec};

use super::restrictions::take_restrictions;
use crate::error::{Result, bail};
use crate::interpreter::arguments::basic_regex;
use crate::interpreter::{Command, Family, Handler, Session, Setting, Topic};
use crate::output::outln;

/// Something that can be caught.
struct Event {
    /// The word after `catch`.
    word: &'static str,
    /// What the new catchpoint is called.
    name: &'static str,
    /// What its stops are called.
    happened: &'static str,
    hook: Hook,
}

/// The code that marks an event.
enum Hook {
    /// One that takes no argument.
    Fixed(fn() -> LocationSpec),
    Throws,
    Kernels,
}

const fn exception(word: &'static str, happened: &'static str, hook: fn() -> LocationSpec) -> Event {
    Event { word, name: word, happened, hook: Hook::Fixed(hook) }
}

const THROW: Event = Event { word: "throw", name: "throw", happened: "exception thrown", hook: Hook::Throws };
const RETHROW: Event = exception("rethrow", "exception rethrown", LocationSpec::rethrows);
const CATCH: Event = exception("catch", "exception caught", LocationSpec::catches);
const HIPERR: Event =
    Event { word: "hiperr", name: "HIP error", happened: "HIP error", hook: Hook::Fixed(LocationSpec::api_errors) };
const LAUNCH: Event = Event { word: "launch", name: "kernel launch", happened: "kernel launch", hook: Hook::Kernels };
const NAN: Event =
    Event { word: "nan", name: "NaN or infinity", happened: "NaN or infinity", hook: Hook::Fixed(LocationSpec::nans) };

const EVENTS: [Event; 6] = [THROW, RETHROW, CATCH, HIPERR, LAUNCH, NAN];

const fn catching(name: &'static str, run: Handler) -> Command {
    Command::new(name, run).once().usage("[if CONDITION]")
}

pub const FAMILY: Family = Family {
    topic: Topic::Breakpoints,
    commands: &[
        catching("catch throw", |session, text| catch(session, text, THROW, false))
            .usage("[TYPE-REGEX] [if CONDITION]")
            .summary("Stop when a C++ exception is thrown, which `$_exception` then holds."),
        catching("catch rethrow", |session, text| catch(session, text, RETHROW, false))
            .summary("Stop when one is thrown again."),
        catching("catch catch", |session, text| catch(session, text, CATCH, false)).summary("Stop when one is caught."),
        catching("catch hiperr", |session, text| catch(session, text, HIPERR, false))
            .summary("Stop when a HIP call is about to return an error, which `$_hiperr` then holds."),
        catching("catch launch", |session, text| catch(session, text, LAUNCH, false))
            .usage("[KERNEL] [if CONDITION]")
            .summary("Stop in the first wave of each launch of a GPU kernel. `ignore` counts launches."),
        catching("catch nan", |session, text| catch(session, text, NAN, false))
            .summary("Stop when a kernel on the virtual GPU makes a NaN or an infinity from finite operands."),
        catching("tcatch nan", |session, text| catch(session, text, NAN, true)).summary("As `catch nan`, once."),
        catching("tcatch throw", |session, text| catch(session, text, THROW, true))
            .usage("[TYPE-REGEX] [if CONDITION]")
            .summary("As `catch throw`, once."),
        catching("tcatch rethrow", |session, text| catch(session, text, RETHROW, true))
            .summary("As `catch rethrow`, once."),
        catching("tcatch catch", |session, text| catch(session, text, CATCH, true)).summary("As `catch catch`, once."),
        catching("tcatch hiperr", |session, text| catch(session, text, HIPERR, true))
            .summary("As `catch hiperr`, once."),
        catching("tcatch launch", |session, text| catch(session, text, LAUNCH, true))
            .usage("[KERNEL] [if CONDITION]")
            .summary("As `catch launch`, once."),
    ],
    settings: &[Setting::choice(
        "cuda break_on_launch",
        &["none", "application"],
        |session| usize::from(!launch_catchpoints(session).is_empty()),
        break_on_launch,
    )
    .summary("cuda-gdb's way to `catch launch`, or to delete that catchpoint.")
    .shows("Break on launch of CUDA kernels is \"{}\".")],
};

/// The numbers of those that catch every kernel.
fn launch_catchpoints(session: &Session) -> Vec<u32> {
    let catches_all = |kind: &BreakpointKind| matches!(kind, BreakpointKind::Catch { event, hook } if catch_arguments(event, hook) == LAUNCH.word);
    session
        .debugger
        .breakpoints()
        .filter(|breakpoint| catches_all(&breakpoint.kind))
        .map(|breakpoint| breakpoint.number)
        .collect()
}

fn break_on_launch(session: &mut Session, choice: usize) -> Result {
    match (choice, launch_catchpoints(session)) {
        (0, numbers) => Ok(numbers.into_iter().try_for_each(|number| session.debugger.delete_breakpoint(number))?),
        (_, numbers) if numbers.is_empty() => catch(session, "", LAUNCH, false),
        _ => Ok(()),
    }
}

fn catch(session: &mut Session, text: &str, event: Event, temporary: bool) -> Result {
    let mut request = BreakpointRequest { temporary, allow_pending: true, ..BreakpointRequest::default() };
    let argument = take_restrictions(session, text, &mut request)?;
    let number = session.debugger.add_breakpoint(catchpoint(event.word, argument)?, request)?;
    outln!(session, "{} {number} ({})", if temporary { "Temporary catchpoint" } else { "Catchpoint" }, event.name);
    Ok(())
}

/// What `catch WORD ARGUMENT` sets.
pub fn catchpoint(word: &str, argument: &str) -> Result<BreakpointKind> {
    let Some(event) = EVENTS.into_iter().find(|event| event.word == word) else { bail!("`{word}` can't be caught.") };
    let hook = match (event.hook, argument) {
        (Hook::Fixed(spec), "") => spec(),
        (Hook::Throws, "") => LocationSpec::throws(),
        (Hook::Throws, types) => LocationSpec::throws_of(types, basic_regex(types)?),
        (Hook::Kernels, name) => LocationSpec::launches(name),
        _ => bail!("Junk at end of arguments."),
    };
    Ok(BreakpointKind::Catch { event: event.happened, hook })
}

/// What follows `catch` in the command that sets such a catchpoint.
pub fn catch_arguments(happened: &str, hook: &LocationSpec) -> String {
    match EVENTS.into_iter().find(|event| event.happened == happened) {
        _ if hook.as_catch().is_some() => format!("{happened} {hook}").trim_end().to_owned(),
        Some(Event { word, hook: Hook::Kernels | Hook::Throws, .. }) if hook.as_function().is_none() => {
            format!("{word} {hook}").trim_end().to_owned()
        }
        event => event.map_or(happened, |event| event.word).to_owned(),
    }
}

/// How `info breakpoints` describes such a catchpoint. GDB names an exception's event, and ROCgdb the command.
pub(super) fn description(happened: &str, hook: &LocationSpec) -> String {
    if [HIPERR.happened, LAUNCH.happened, NAN.happened].contains(&happened) {
        format!("catch {}", catch_arguments(happened, hook))
    } else if hook.as_function().is_none() {
        format!("{happened}\n\tmatching: {hook}")
    } else {
        happened.to_owned()
    }
}
