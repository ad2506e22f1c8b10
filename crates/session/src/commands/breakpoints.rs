//! Setting breakpoints and watchpoints.

use std::collections::BTreeSet;

use lanedb_engine::{
    Breakpoint, BreakpointKind, BreakpointRequest, Error as EngineError, LocationSpec, WatchKind, WatchRequest,
};
use lanedb_expr::Expression;
use lanedb_symbols::{Entity, NameKind};

use super::data::{Filter, complete_expression};
use super::list::parse_location;
use super::pending;
use super::restrictions::take_restrictions;
use crate::error::{Result, bail, error, refusal_text};
use crate::interpreter::arguments::take_options;
use crate::interpreter::{Command, Family, Handler, Mode, Session, Setting, Topic, complete, watchpoint_title};
use crate::output::{Style, outln};

const fn breaking(name: &'static str, run: Handler) -> Command {
    Command::new(name, run)
        .once()
        .usage("[LOCATION] [thread N] [-force-condition] [if CONDITION]")
        .complete(complete::location)
}

const fn watching(name: &'static str, run: Handler) -> Command {
    Command::new(name, run).once().usage("[-l] EXPRESSION [thread N] [if CONDITION]").complete(complete_expression)
}

pub const FAMILY: Family = Family {
    topic: Topic::Breakpoints,
    commands: &[
        breaking("break", |session, text| set_breakpoint(session, text, BreakpointRequest::default()))
            .aliases(&["b", "br", "bre", "brea", "hbreak"])
            .summary("Stop at a place in the code.")
            .details(
                "LOCATION is LINE, +N, -N, FILE:LINE, FUNCTION, FILE:FUNCTION, [FUNCTION:]LABEL or *ADDRESS. A function's name \
                 matches in every namespace unless `-qualified` comes first. A kernel's code is loaded at its \
                 first launch, and a breakpoint in it is pending until then. The condition is tested in every \
                 active lane.",
            ),
        breaking("tbreak", |session, text| set_breakpoint(session, text, temporary()))
            .aliases(&["tb", "thbreak"])
            .summary("Stop at a place in the code, once."),
        Command::new("rbreak", rbreak)
            .once()
            .usage("[FILE:]REGEX")
            .summary("Stop in every function with debug information whose name matches."),
        breaking("dprintf", dprintf)
            .usage("LOCATION,\"FORMAT\",ARGUMENTS")
            .summary("Print at a place in the code, for each lane, without stopping."),
        watching("watch", |session, text| watch(session, text, WatchKind::Write))
            .summary("Stop when the value of an expression changes.")
            .details(
                "A watchpoint that names a local ends with its frame. `-l` watches the memory that the expression \
                 names now, for good. For a value in a register, and past the host's four debug registers of 8 \
                 bytes, the program runs one instruction at a time.",
            ),
        watching("rwatch", |session, text| watch(session, text, WatchKind::Read)).summary("Stop when a value is read."),
        watching("awatch", |session, text| watch(session, text, WatchKind::Access))
            .summary("Stop when a value is read or written."),
    ],
    settings: &[
        pending::SETTING,
        Setting::choice("dprintf-style", &["gdb", "call"], |session| session.options.dprintf.calls.into(), |session, style| {
            session.options.dprintf.calls = style == 1;
            Ok(())
        })
        .summary("`call` makes a host thread print the messages of `dprintf` itself."),
        Setting::text("dprintf-function", |session| session.options.dprintf.function.clone(), |session, name| {
            name.clone_into(&mut session.options.dprintf.function);
            Ok(())
        })
        .summary("The function that it calls."),
        Setting::text("dprintf-channel", |session| session.options.dprintf.channel.clone(), |session, channel| {
            channel.clone_into(&mut session.options.dprintf.channel);
            Ok(())
        })
        .summary("The function's first argument, such as `stderr` for `fprintf`."),
        Setting::text(
            "can-use-hw-watchpoints",
            |session| u8::from(session.debugger.settings.hardware_watchpoints).to_string(),
            set_hardware,
        )
        .summary("0 makes `watch` run the host one instruction at a time, even while debug registers are free.")
        .shows("Debugger's willingness to use watchpoint hardware is {}."),
    ],
};

fn set_hardware(session: &mut Session, text: &str) -> Result {
    session.debugger.settings.hardware_watchpoints = session.integer(text)? != 0;
    Ok(())
}

pub fn temporary() -> BreakpointRequest {
    BreakpointRequest { temporary: true, ..BreakpointRequest::default() }
}

pub fn set_breakpoint(session: &mut Session, text: &str, mut request: BreakpointRequest) -> Result {
    let spec = match take_restrictions(session, text, &mut request)? {
        "" => {
            session.debugger.selected_frame().map_err(|_| error!("No default breakpoint location now selected."))?;
            LocationSpec::parse("*$pc", None)?
        }
        location => parse_location(session, location)?,
    };
    let kind = BreakpointKind::Code(spec);
    let number = match session.debugger.add_breakpoint(kind.clone(), request.clone()) {
        Err(reason @ EngineError::Unresolved(_)) if session.options.pending_breakpoints != Mode::Off => {
            session.output.error(refusal_text(&reason));
            if !pending::is_wanted(session)? {
                return Ok(());
            }
            session.debugger.add_breakpoint(kind, BreakpointRequest { allow_pending: true, ..request })?
        }
        outcome => outcome?,
    };
    announce(session, session.debugger.breakpoint(number)?);
    Ok(())
}

fn announce(session: &Session, breakpoint: &Breakpoint) {
    let BreakpointKind::Code(spec) = &breakpoint.kind else { return };
    let title = match breakpoint {
        Breakpoint { log: Some(_), number, .. } => format!("Dprintf {number}"),
        Breakpoint { temporary: true, number, .. } => format!("Temporary breakpoint {number}"),
        Breakpoint { number, .. } => format!("Breakpoint {number}"),
    };
    let Some(first) = breakpoint.locations.first().map(|location| &location.place) else {
        return outln!(session, "{title} ({spec}) pending.");
    };
    let is_there = |other: &&Breakpoint| {
        let mut places = other.locations.iter().map(|location| &location.place);
        places.any(|place| place.address == first.address && place.interpreted_line() == first.interpreted_line())
    };
    let others: Vec<u32> = session
        .debugger
        .breakpoints()
        .filter(is_there)
        .map(|other| other.number)
        .filter(|&n| n != breakpoint.number)
        .collect();
    if !others.is_empty() && session.is_typed() {
        let plural = if others.len() > 1 { "s" } else { "" };
        outln!(session, "Note: breakpoint{plural} {} also set at pc {:#x}.", listed(&others), first.address);
    }
    let address = session.output.paint(Style::Address, format_args!("{:#x}", first.address));
    match (&first.source, breakpoint.locations.len()) {
        (None, 1) => outln!(session, "{title} at {address}"),
        (Some(source), 1) => {
            let file = session.output.paint(Style::File, lanedb_render::escape(source.file.name()));
            outln!(session, "{title} at {address}: file {file}, line {}.", source.line);
        }
        (_, count) => outln!(session, "{title} at {address}: {}. ({count} locations)", canonical(spec)),
    }
}

/// `1, 2 and 3`.
fn listed(numbers: &[u32]) -> String {
    let names: Vec<_> = numbers.iter().map(u32::to_string).collect();
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// A place as the user named it, with a line's file spelled out.
pub fn canonical(spec: &LocationSpec) -> String {
    spec.as_line().map_or_else(|| spec.to_string(), |(file, line)| format!("{file}:{line}"))
}

fn rbreak(session: &mut Session, text: &str) -> Result {
    let (file, pattern) = match text.split_once(':') {
        Some((file, pattern)) if !pattern.starts_with(':') => (Some(file.trim()), pattern.trim()),
        _ => (None, text),
    };
    if pattern.is_empty() {
        bail!("Argument required (regular expression).");
    }
    let (filter, carried, mut specs) = (Filter::parse(pattern)?, session.debugger.carried_code(), BTreeSet::new());
    for object in session.debugger.modules().iter().map(|module| &module.symbols.object).chain(&carried) {
        session.check_interrupt()?;
        for (name, entity) in
            object.names_with(NameKind::Function, filter.required_text(), &|name| filter.accepts_name(name))
        {
            let Entity::Function(function) = entity else { continue };
            let source = function.declared_at().filter(|source| file.is_none_or(|file| source.file.matches(file)));
            specs.extend(
                source
                    .filter(|_| !function.is_launch_stub())
                    .map(|source| format!("-qualified '{}':{name}", source.file.name())),
            );
        }
    }
    for spec in specs {
        session.check_interrupt()?;
        let kind = BreakpointKind::Code(LocationSpec::parse(&spec, None)?);
        let number = session
            .debugger
            .add_breakpoint(kind, BreakpointRequest { allow_pending: true, ..BreakpointRequest::default() })?;
        announce(session, session.debugger.breakpoint(number)?);
    }
    Ok(())
}

fn dprintf(session: &mut Session, text: &str) -> Result {
    let Some((location, message)) = text.find('"').map(|index| text.split_at(index)) else {
        bail!("Format string required")
    };
    let request = BreakpointRequest { log: Some(message.to_owned()), ..BreakpointRequest::default() };
    set_breakpoint(session, location.trim_end().trim_end_matches(','), request)
}

fn watch(session: &mut Session, text: &str, kind: WatchKind) -> Result {
    watch_with(session, text, kind, BreakpointRequest::default())
}

pub fn watch_with(session: &mut Session, text: &str, kind: WatchKind, mut request: BreakpointRequest) -> Result {
    if kind != WatchKind::Write && !session.debugger.settings.hardware_watchpoints {
        bail!("Can't set read/access watchpoint when hardware watchpoints are disabled.");
    }
    let (options, text) = take_options(text, &["-location"]);
    let expression = match take_restrictions(session, text, &mut request)? {
        "" => bail!("Argument required (expression to compute)."),
        expression => Expression::parse(expression)?,
    };
    let number = session
        .debugger
        .add_watchpoint(WatchRequest { expression, kind, by_location: !options.is_empty() }, request)?;
    if let BreakpointKind::Watch(watchpoint) = &session.debugger.breakpoint(number)?.kind {
        outln!(session, "{}", watchpoint_title(number, watchpoint));
    }
    Ok(())
}
