//! Listing breakpoints, and saving them as commands.

use std::fmt::Write;

use lanedb_engine::{Breakpoint, BreakpointKind, Location, WatchKind};

use super::breakpoints::canonical;
use super::catch;
use crate::error::{Result, bail, file_error};
use crate::interpreter::arguments::{self, NumberList};
use crate::interpreter::{Command, Family, Nesting, Session, Topic, complete};
use crate::output::outln;

pub const FAMILY: Family = Family {
    topic: Topic::Breakpoints,
    commands: &[
        Command::new("info breakpoints", info_breakpoints)
            .aliases(&["info b"])
            .usage("[NUMBERS]")
            .summary("List breakpoints."),
        Command::new("info watchpoints", info_watchpoints).usage("[NUMBERS]").summary("List watchpoints."),
        Command::new("save breakpoints", save)
            .once()
            .usage("FILE")
            .summary("Write the commands that set the breakpoints, for `source` to read.")
            .complete(complete::path),
    ],
    settings: &[],
};

fn info_breakpoints(session: &mut Session, text: &str) -> Result {
    if !print_table(session, &NumberList::parse(session, text)?, |_| true) {
        match text {
            "" => outln!(session, "No breakpoints, watchpoints, tracepoints, or catchpoints."),
            _ => outln!(session, "No breakpoint, watchpoint, tracepoint, or catchpoint matching '{text}'."),
        }
    }
    Ok(())
}

fn info_watchpoints(session: &mut Session, text: &str) -> Result {
    if !print_table(session, &NumberList::parse(session, text)?, |kind| matches!(kind, BreakpointKind::Watch(_))) {
        match text {
            "" => outln!(session, "No watchpoints."),
            _ => outln!(session, "No watchpoint matching '{text}'."),
        }
    }
    Ok(())
}

/// Says whether there was anything to print.
fn print_table(session: &Session, list: &NumberList, wanted: fn(&BreakpointKind) -> bool) -> bool {
    let shown: Vec<_> = session.debugger.breakpoints().filter(|b| list.selects(b.number) && wanted(&b.kind)).collect();
    let width =
        shown.iter().map(|breakpoint| breakpoint_type(breakpoint).len()).fold("read watchpoint".len() - 1, usize::max);
    let row = |[number, kind, disposition, enabled, address, what]: [&str; 6]| {
        outln!(session, "{number:<7} {kind:<width$} {disposition:<4} {enabled:<3} {address:<18} {what}");
    };
    if !shown.is_empty() {
        row(["Num", "Type", "Disp", "Enb", "Address", "What"]);
    }
    let yes_or_no = |yes| if yes { "y" } else { "n" };
    for breakpoint in &shown {
        let mut locations = &breakpoint.locations[..];
        let (address, what) = match (&breakpoint.kind, locations) {
            (BreakpointKind::Code(spec), []) => ("<PENDING>".to_owned(), spec.to_string()),
            (BreakpointKind::Code(_), [only]) if only.enabled && only.invalid_condition.is_none() => {
                locations = &[];
                (session.address(only.place.address), place_text(session, &only.place))
            }
            (BreakpointKind::Code(_), _) => ("<MULTIPLE>".to_owned(), String::new()),
            (BreakpointKind::Catch { hook, .. }, _) if let Some(catch) = hook.as_catch() => {
                (String::new(), super::catch_process::description(session, breakpoint, hook, catch))
            }
            (BreakpointKind::Catch { event, hook }, _) => {
                locations = &[];
                (String::new(), catch::description(event, hook))
            }
            (BreakpointKind::Watch(_), _) => (String::new(), subject(breakpoint)),
        };
        let number = breakpoint.number.to_string();
        row([
            &number,
            breakpoint_type(breakpoint),
            disposition(breakpoint),
            yes_or_no(breakpoint.enabled),
            &address,
            &what,
        ]);
        print_details(session, breakpoint);
        for (location, index) in locations.iter().zip(1..) {
            let enabled = if location.invalid_condition.is_some() { "N*" } else { yes_or_no(location.enabled) };
            let place = &location.place;
            row([
                &format!("{number}.{index}"),
                "",
                "",
                enabled,
                &session.address(place.address),
                &place_text(session, place),
            ]);
        }
    }
    if shown.iter().flat_map(|breakpoint| &breakpoint.locations).any(|location| location.invalid_condition.is_some()) {
        outln!(session, "(*): Breakpoint condition is invalid at this location.");
    }
    !shown.is_empty()
}

fn place_text(session: &Session, place: &Location) -> String {
    let inferior = session.debugger.inferior_of(place).filter(|_| session.debugger.has_several_inferiors());
    session.location_text(place) + &inferior.map(|id| format!(" inf {}", id.0)).unwrap_or_default()
}

/// What the table of breakpoints calls its kind.
pub fn breakpoint_type(breakpoint: &Breakpoint) -> &'static str {
    match &breakpoint.kind {
        BreakpointKind::Code(_) if breakpoint.log.is_some() => "dprintf",
        BreakpointKind::Code(_) => "breakpoint",
        BreakpointKind::Catch { .. } => "catchpoint",
        BreakpointKind::Watch(watchpoint) => match watchpoint.request.kind {
            WatchKind::Write if watchpoint.is_software() => "watchpoint",
            WatchKind::Write => "hw watchpoint",
            WatchKind::Read => "read watchpoint",
            WatchKind::Access => "acc watchpoint",
        },
    }
}

/// What becomes of it at a stop: `keep`, `dis` or `del`.
pub fn disposition(breakpoint: &Breakpoint) -> &'static str {
    match breakpoint {
        Breakpoint { temporary: true, .. } => "del",
        Breakpoint { disable_after: Some(_), .. } => "dis",
        _ => "keep",
    }
}

/// The location, event or expression, as the command that sets the breakpoint takes it.
fn subject(breakpoint: &Breakpoint) -> String {
    match &breakpoint.kind {
        BreakpointKind::Catch { event, hook } => catch::catch_arguments(event, hook),
        BreakpointKind::Code(spec) => canonical(spec),
        BreakpointKind::Watch(watchpoint) if watchpoint.request.by_location => {
            format!("-location {}", watchpoint.request.expression)
        }
        BreakpointKind::Watch(watchpoint) => watchpoint.request.expression.to_string(),
    }
}

fn print_details(session: &Session, breakpoint: &Breakpoint) {
    breakpoint.condition.iter().for_each(|condition| outln!(session, "\tstop only if {condition}"));
    breakpoint
        .thread
        .iter()
        .for_each(|&thread| outln!(session, "\tstop only in thread {}", session.thread_id_of(thread)));
    if breakpoint.hits > 0 {
        let noun = if matches!(breakpoint.kind, BreakpointKind::Catch { .. }) { "catchpoint" } else { "breakpoint" };
        outln!(session, "\t{noun} already hit {} time{}", breakpoint.hits, if breakpoint.hits == 1 { "" } else { "s" });
    }
    if breakpoint.ignore > 0 {
        outln!(session, "\tignore next {} hits", breakpoint.ignore);
    }
    breakpoint.log.iter().for_each(|message| outln!(session, "        printf {message}"));
    Nesting::indented(session, &breakpoint.commands).for_each(|line| outln!(session, "        {line}"));
}

fn save(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("Argument required (file name in which to save breakpoints)");
    }
    let path = arguments::path(text);
    std::fs::write(&path, script(session)?).map_err(|error| file_error(&path, &error))?;
    outln!(session, "Saved to file '{}'.", path.display());
    Ok(())
}

pub fn script(session: &Session) -> Result<String> {
    let mut script = String::new();
    for breakpoint in session.debugger.breakpoints() {
        let command = match (&breakpoint.kind, &breakpoint.log) {
            (BreakpointKind::Watch(watchpoint), _) => match watchpoint.request.kind {
                WatchKind::Write => "watch",
                WatchKind::Read => "rwatch",
                WatchKind::Access => "awatch",
            },
            (BreakpointKind::Catch { .. }, _) if breakpoint.temporary => "tcatch",
            (BreakpointKind::Catch { .. }, _) => "catch",
            (_, Some(_)) => "with breakpoint pending on -- dprintf",
            _ if breakpoint.temporary => "with breakpoint pending on -- tbreak",
            _ => "with breakpoint pending on -- break",
        };
        let message = breakpoint.log.as_ref().map(|message| format!(",{message}")).unwrap_or_default();
        writeln!(script, "{command} {}{message}", subject(breakpoint))?;
        if let Some(condition) = &breakpoint.condition {
            writeln!(script, "condition $bpnum {condition}")?;
        }
        if !breakpoint.commands.is_empty() {
            writeln!(script, "commands\n  {}\nend", breakpoint.commands.join("\n  "))?;
        }
        if !breakpoint.enabled {
            writeln!(script, "disable $bpnum")?;
        }
    }
    Ok(script)
}
