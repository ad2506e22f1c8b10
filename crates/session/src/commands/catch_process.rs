//! Stopping at what a process does: forks, new programs, libraries, system calls and signals.

use lanedb_engine::{
    Breakpoint, BreakpointKind, BreakpointRequest, Catch, Incident, LocationSpec, SignalTable, signal_name,
};
use lanedb_render::escape;

use super::restrictions::take_restrictions;
use super::signals::parse_signal;
use crate::error::{Result, bail, error};
use crate::interpreter::arguments::basic_regex;
use crate::interpreter::{Command, Family, Session, Setting, Topic};
use crate::output::outln;

/// `catch WORD` and `tcatch WORD`, for each word.
macro_rules! commands {
    ($($word:literal $usage:literal $summary:literal,)*) => {&[$(
        Command::new(concat!("catch ", $word), |session, text| catch(session, $word, text, false))
            .once()
            .usage(concat!($usage, "[if CONDITION]"))
            .summary($summary),
        Command::new(concat!("tcatch ", $word), |session, text| catch(session, $word, text, true))
            .once()
            .usage(concat!($usage, "[if CONDITION]"))
            .summary(concat!("As `catch ", $word, "`, once.")),
    )*]};
}

pub const FAMILY: Family = Family {
    topic: Topic::Breakpoints,
    commands: commands! {
        "fork" "" "Stop when the program forks. Which process is followed is decided when it runs on.",
        "vfork" "" "The same for `vfork`, which `posix_spawn` and `system` use.",
        "exec" "" "Stop when a process replaces its program.",
        "load" "[REGEX] " "Stop when a library is loaded, before its constructors run.",
        "unload" "[REGEX] " "Stop when a library has been unloaded.",
        "syscall" "[NAME|NUMBER]... " "Stop when a thread enters or leaves a system call.",
        "signal" "[SIGNAL...|all] " "Stop when a thread gets a signal, whatever `handle` says. With none, any but `SIGINT` and `SIGTRAP`.",
    },
    settings: &[Setting::text(
        "stop-on-solib-events",
        |session| u8::from(!library_catchpoints(session).is_empty()).to_string(),
        stop_on_libraries,
    )
    .summary("1 sets `catch load` and `catch unload`, and 0 deletes them.")
    .shows("Stopping for shared library events is {}.")],
};

fn kind(session: &Session, word: &'static str, text: &str) -> Result<BreakpointKind> {
    let pattern = || (!text.is_empty()).then(|| basic_regex(text)).transpose();
    let catch = match (word, text) {
        ("fork", "") => Catch::Forks,
        ("vfork", "") => Catch::Vforks,
        ("exec", "") => Catch::Execs,
        ("load", _) => Catch::Loads(pattern()?),
        ("unload", _) => Catch::Unloads(pattern()?),
        ("syscall", _) => Catch::SystemCalls(system_calls(session, text)?),
        ("signal", _) => Catch::Signals(signals(text)?),
        _ => bail!("Junk at end of arguments."),
    };
    Ok(BreakpointKind::Catch { event: word, hook: LocationSpec::incidents(text, catch) })
}

fn system_calls(session: &Session, text: &str) -> Result<Vec<u32>> {
    let known = session.debugger.system_calls();
    let number = |word: &str| {
        let named = || known.iter().find(|(_, name)| *name == word).map(|&(number, _)| number);
        word.parse().ok().or_else(named).ok_or_else(|| error!("Unknown syscall name '{word}'."))
    };
    text.split_whitespace().map(number).collect()
}

fn signals(text: &str) -> Result<Vec<i32>> {
    let number = |word| match word {
        "all" => Err(error!("'all' cannot be caught with other signals")),
        _ => parse_signal(word).ok_or_else(|| error!("Unknown signal name '{word}'.")),
    };
    match text {
        "" => Ok(SignalTable::NUMBERS.filter(|&number| !SignalTable::is_the_debuggers(number)).collect()),
        "all" => Ok(SignalTable::NUMBERS.collect()),
        _ => text.split_whitespace().map(number).collect(),
    }
}

fn signal_names(hook: &LocationSpec, numbers: &[i32]) -> String {
    match &hook.to_string()[..] {
        "" => "standard signals".to_owned(),
        "all" => "any signal".to_owned(),
        _ => numbers.iter().map(|&number| signal_name(number)).collect::<Vec<_>>().join(" "),
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

fn catch(session: &mut Session, word: &'static str, text: &str, temporary: bool) -> Result {
    let mut request = BreakpointRequest { temporary, allow_pending: true, ..BreakpointRequest::default() };
    let argument = take_restrictions(session, text, &mut request)?;
    let kind = kind(session, word, argument)?;
    let hook = if let BreakpointKind::Catch { hook, .. } = &kind { Some(hook) } else { None };
    let what = match hook.and_then(|hook| Some((hook, hook.as_catch()?))) {
        Some((_, Catch::SystemCalls(all))) if all.is_empty() => "any syscall".to_owned(),
        Some((_, Catch::SystemCalls(all))) => {
            let names = all.iter().map(|&number| format!(" '{}' [{number}]", session.system_call_name(number)));
            format!("syscall{}{}", plural(all.len()), names.collect::<String>())
        }
        Some((hook, Catch::Signals(all))) if matches!(argument, "" | "all") => signal_names(hook, all),
        Some((hook, Catch::Signals(all))) => format!("signal{} {}", plural(all.len()), signal_names(hook, all)),
        _ => word.to_owned(),
    };
    let number = session.debugger.add_breakpoint(kind, request)?;
    outln!(session, "Catchpoint {number} ({what})");
    Ok(())
}

/// How `info breakpoints` describes such a catchpoint.
pub(super) fn description(session: &Session, breakpoint: &Breakpoint, hook: &LocationSpec, catch: &Catch) -> String {
    let last = match &breakpoint.last_caught {
        Some(Incident::Fork { pid, .. }) => format!(", process {pid}"),
        Some(Incident::Exec(path)) => format!(", program \"{}\"", escape(&path.to_string_lossy())),
        _ => String::new(),
    };
    match catch {
        Catch::Forks => format!("fork{last}"),
        Catch::Vforks => format!("vfork{last}"),
        Catch::Execs => format!("exec{last}"),
        Catch::Loads(None) => "load of library".to_owned(),
        Catch::Loads(Some(_)) => format!("load of library matching {hook}"),
        Catch::Unloads(None) => "unload of library".to_owned(),
        Catch::Unloads(Some(_)) => format!("unload of library matching {hook}"),
        Catch::SystemCalls(all) if all.is_empty() => "syscall \"<any syscall>\"".to_owned(),
        Catch::SystemCalls(all) => {
            let names: Vec<_> = all.iter().map(|&number| session.system_call_name(number)).collect();
            format!("syscall{} \"{}\"", plural(all.len()), names.join(", "))
        }
        Catch::Signals(all) if all.len() > 8 => format!("signal <{}>", signal_names(hook, all)),
        Catch::Signals(all) => format!("signal{} {}", plural(all.len()), signal_names(hook, all)),
    }
}

/// The numbers of those that catch every library.
fn library_catchpoints(session: &Session) -> Vec<u32> {
    let catches_all = |breakpoint: &&Breakpoint| match &breakpoint.kind {
        BreakpointKind::Catch { hook, .. } => {
            matches!(hook.as_catch(), Some(Catch::Loads(None) | Catch::Unloads(None)))
        }
        _ => false,
    };
    session.debugger.breakpoints().filter(catches_all).map(|breakpoint| breakpoint.number).collect()
}

fn stop_on_libraries(session: &mut Session, text: &str) -> Result {
    let on = session.integer(text)? != 0;
    library_catchpoints(session).into_iter().try_for_each(|number| session.debugger.delete_breakpoint(number))?;
    for word in ["load", "unload"].into_iter().filter(|_| on) {
        let request = BreakpointRequest { allow_pending: true, ..BreakpointRequest::default() };
        session.debugger.add_breakpoint(kind(session, word, "")?, request)?;
    }
    Ok(())
}
