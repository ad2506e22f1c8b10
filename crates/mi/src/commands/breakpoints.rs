//! Breakpoints, watchpoints and catchpoints.

use lanedb_engine::{BreakpointKind, LocationSpec};
use lanedb_session::{Mode, Result, Session};
use lanedb_symbols::Matching;

use super::{Call, Command, Effect, number};
use crate::syntax::{Fields, Item, Options, quoted};
use crate::{describe, refusal};

pub const FAMILY: &[Command] = &[
    ("break-insert", Effect::Breakpoints, insert),
    ("dprintf-insert", Effect::Breakpoints, insert),
    ("break-watch", Effect::Breakpoints, watch),
    ("break-delete", Effect::Breakpoints, |call| call.forward("delete")),
    ("break-disable", Effect::Breakpoints, |call| call.forward("disable")),
    ("break-enable", Effect::Breakpoints, |call| call.forward("enable")),
    ("break-after", Effect::Breakpoints, |call| call.forward("ignore")),
    ("break-condition", Effect::Breakpoints, condition),
    ("break-commands", Effect::Breakpoints, commands),
    ("break-list", Effect::Other, table),
    ("break-info", Effect::Other, table),
    ("catch-throw", Effect::Breakpoints, catch),
    ("catch-rethrow", Effect::Breakpoints, catch),
    ("catch-catch", Effect::Breakpoints, catch),
    ("catch-hiperr", Effect::Breakpoints, catch),
    ("catch-load", Effect::Breakpoints, catch),
    ("catch-unload", Effect::Breakpoints, catch),
];

const PLACE_OPTIONS: [&str; 4] = ["--source", "--function", "--label", "--line"];

const INSERT_OPTIONS: &[&str] = &[
    "-t",
    "-h",
    "-f",
    "-d",
    "-a",
    "-c=",
    "-i=",
    "-p=",
    "-g=",
    "--qualified",
    "--force-condition",
    "--source=",
    "--function=",
    "--label=",
    "--line=",
];

/// Runs a command of the console that sets a breakpoint, and gives its number.
fn set(call: &mut Call<'_>, line: &str) -> Result<u32> {
    let last = |session: &Session| session.debugger.breakpoints().last().map(|breakpoint| breakpoint.number);
    let before = last(call.session);
    call.console(line)?;
    last(call.session).filter(|&number| Some(number) > before).ok_or_else(|| call.refuse("No breakpoint was set."))
}

/// Applies `-d` and `-i` to a new breakpoint, and describes it.
fn finish(call: &mut Call<'_>, made: u32, options: &Options, ignore: u64) -> Result<Fields> {
    let debugger = &mut call.session.debugger;
    debugger
        .edit_breakpoint(made, |breakpoint| (breakpoint.enabled, breakpoint.ignore) = (!options.has("-d"), ignore))?;
    Ok(describe::breakpoint(call.session, call.client.dialect.get(), call.session.debugger.breakpoint(made)?))
}

/// The location as the console takes it, and the words after it.
fn location<'a>(call: &Call<'_>, options: &'a Options) -> Result<(String, &'a [String])> {
    let qualified = if options.has("--qualified") { "-qualified " } else { "" };
    let part = |option: &str| {
        let value = options.value(option)?;
        let quote = if option == "--source" && value.contains(char::is_whitespace) { "'" } else { "" };
        Some(format!("{} {quote}{value}{quote}", &option[1..]))
    };
    let parts: Vec<String> = PLACE_OPTIONS.into_iter().filter_map(part).collect();
    match (&parts[..], options.words.split_first()) {
        ([_], _) if options.has("--source") => {
            Err(call.refuse("--source option requires --function, --label, or --line"))
        }
        ([], None) => Err(call.refuse("Missing <location>")),
        ([], Some((place, rest))) => match place.find(" if ") {
            Some(index) => Err(refusal(format!("Garbage '{}' at end of location", &place[index + 1..]))),
            None => Ok((format!("{qualified}{place}"), rest)),
        },
        _ => Ok((format!("{qualified}{}", parts.join(" ")), &options.words)),
    }
}

/// Whether a location is in a kernel, whose code is loaded only at its launch. A client that asks for no pending
/// breakpoints doesn't mean those.
fn is_in_carried_code(session: &Session, location: &str) -> bool {
    let Ok(spec) = LocationSpec::parse(location, session.default_line().as_ref()) else { return false };
    session.debugger.carried_code().iter().any(|object| {
        spec.as_line().is_some_and(|(file, _)| !object.source_files_named(file).is_empty())
            || spec.as_function().is_some_and(|name| !object.functions_named(name, Matching::Wild).is_empty())
    })
}

fn insert(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(INSERT_OPTIONS)?;
    let (location, rest) = location(call, &options)?;
    let ignore = options.value("-i").map_or(Ok(0), number)?;
    let message = match (call.name, rest) {
        _ if options.has("-a") => return Err(call.refuse("lanedb has no tracepoints.")),
        ("break-insert", []) => None,
        ("break-insert", _) if rest.len() == options.words.len() => {
            return Err(call.refuse("Garbage following explicit location"));
        }
        ("break-insert", _) => return Err(call.refuse("Garbage following <location>")),
        (_, []) => return Err(call.refuse("Missing <format>")),
        (_, [format, arguments @ ..]) => Some(arguments.iter().fold(quoted(format), |text, more| text + "," + more)),
    };
    let words = [
        Some(format!("{} {location}", if options.has("-t") { "tbreak" } else { "break" })),
        options.value("-p").map(|thread| format!("thread {thread}")),
        options.value("-g").map(|group| format!("inferior {}", group.trim_start_matches('i'))),
        options.has("--force-condition").then(|| "-force-condition".to_owned()),
        options.value("-c").map(|condition| format!("if {condition}")),
    ];
    let line = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let set_with = |call: &mut Call<'_>, pending| {
        let usual = std::mem::replace(&mut call.session.options.pending_breakpoints, pending);
        let made = set(call, &line);
        call.session.options.pending_breakpoints = usual;
        made
    };
    let made = match set_with(call, if options.has("-f") { Mode::On } else { Mode::Off }) {
        Err(_) if !options.has("-f") && is_in_carried_code(call.session, &location) => set_with(call, Mode::On),
        made => made,
    }?;
    call.session.debugger.edit_breakpoint(made, |breakpoint| breakpoint.log = message)?;
    finish(call, made, &options, ignore)
}

fn watch(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["-r", "-a"])?;
    let command = [("-r", "rwatch"), ("-a", "awatch")].into_iter().find(|(option, _)| options.has(option));
    if options.words.is_empty() {
        return Err(call.refuse("Missing <expression>"));
    }
    let made = set(call, &format!("{} {}", command.map_or("watch", |(_, name)| name), options.words.join(" ")))?;
    match &call.session.debugger.breakpoint(made)?.kind {
        BreakpointKind::Watch(watchpoint) => Ok(describe::watchpoint(made, watchpoint)),
        _ => Ok(Fields::new()),
    }
}

fn catch(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["-t", "-d", "-r=", "-c="])?;
    let command = if options.has("-t") { "tcatch" } else { "catch" };
    let pattern = options.value("-r").map_or_else(|| options.words.join(" "), str::to_owned);
    let condition = options.value("-c").map(|condition| format!(" if {condition}")).unwrap_or_default();
    let made = set(call, &format!("{command} {} {pattern}{condition}", call.name.trim_start_matches("catch-")))?;
    finish(call, made, &options, 0)
}

fn condition(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["--force"])?;
    if options.words.is_empty() {
        return Err(call.refuse("Missing the <number> argument"));
    }
    let force = if options.has("--force") && options.words.len() > 1 { "-force " } else { "" };
    call.console(&format!("condition {force}{}", options.words.join(" ")))
}

fn commands(call: &mut Call<'_>) -> Result<Fields> {
    let words = call.words()?;
    let Some((which, lines)) = words.split_first() else {
        return Err(call.refuse("Usage: <BKPT> [<COMMAND> [<COMMAND>...]]"));
    };
    let lines = lines.iter().flat_map(|line| line.lines()).map(|line| line.trim().to_owned()).collect();
    call.session.debugger.edit_breakpoint(number(which)?, |breakpoint| breakpoint.commands = lines)?;
    Ok(Fields::new())
}

fn table(call: &mut Call<'_>) -> Result<Fields> {
    const COLUMNS: [(u32, i32, &str, &str); 6] = [
        (7, -1, "number", "Num"),
        (14, -1, "type", "Type"),
        (4, -1, "disp", "Disp"),
        (3, -1, "enabled", "Enb"),
        (18, -1, "addr", "Address"),
        (40, 2, "what", "What"),
    ];
    let wanted = call.words()?.iter().map(|word| number(word)).collect::<Result<Vec<u32>>>()?;
    let rows: Vec<_> =
        call.session.debugger.breakpoints().filter(|it| wanted.is_empty() || wanted.contains(&it.number)).collect();
    let header = COLUMNS.map(|(width, alignment, name, title)| {
        Fields::one("width", width).with("alignment", alignment).with("col_name", name).with("colhdr", title)
    });
    let body = rows.iter().map(|row| describe::breakpoint(call.session, call.client.dialect.get(), row));
    let table = Fields::one("nr_rows", rows.len()).with("nr_cols", COLUMNS.len()).with("hdr", Item::list(header));
    Ok(Fields::one("BreakpointTable", table.with("body", Item::NamedList(body.fold(Fields::new(), Fields::and)))))
}
