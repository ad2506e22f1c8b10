//! Breakpoints.

use lanedb_engine::{Breakpoint, BreakpointKind, CodeLocation, WatchKind, Watchpoint};
use lanedb_session::{Session, breakpoint_type, catch_arguments, disposition, with_parameters};

use super::{group, place};
use crate::syntax::{Fields, Item, address};

/// How the versions differ. The older ones break the protocol's own grammar.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// Whether a breakpoint's locations are a list inside it, and not nameless tuples after it.
    pub nests_locations: bool,
    /// Whether a breakpoint's commands are a list, and not a tuple of nameless strings.
    pub lists_scripts: bool,
}

/// `bkpt={...}`.
pub fn breakpoint(session: &Session, dialect: Dialect, breakpoint: &Breakpoint) -> Fields {
    let mut listed: &[CodeLocation] = &[];
    let (subject, original) = match (&breakpoint.kind, &breakpoint.locations[..]) {
        (BreakpointKind::Code(spec), []) => {
            (Fields::one("addr", "<PENDING>").with("pending", spec.to_string()), Some(spec.to_string()))
        }
        (BreakpointKind::Code(spec), [only]) if only.enabled && only.invalid_condition.is_none() => {
            (location(session, only), Some(spec.to_string()))
        }
        (BreakpointKind::Code(spec), locations) => {
            listed = locations;
            (Fields::one("addr", "<MULTIPLE>"), Some(spec.to_string()))
        }
        (BreakpointKind::Catch { event, hook }, _) => (caught(event, &catch_arguments(event, hook)), None),
        (BreakpointKind::Watch(watchpoint), _) => {
            let groups = Item::list([group(session.debugger.home_of(breakpoint))]);
            (Fields::one("what", watched(watchpoint)).with("thread-groups", groups), Some(watched(watchpoint)))
        }
    };
    let message = breakpoint.log.iter().map(|message| format!("printf {message}"));
    let script: Vec<String> = message.chain(breakpoint.commands.iter().cloned()).collect();
    let script = Some(script).filter(|lines| !lines.is_empty());
    let script =
        script.map(|lines| if dialect.lists_scripts { Item::list(lines) } else { Fields::each("", lines).into() });
    let fields = Fields::one("number", breakpoint.number)
        .with("type", breakpoint_type(breakpoint))
        .with("disp", disposition(breakpoint))
        .with("enabled", yes_or_no(breakpoint.enabled))
        .and(subject)
        .maybe("thread", breakpoint.thread)
        .maybe("cond", breakpoint.condition.as_ref().map(|condition| condition.text()))
        .with("times", breakpoint.hits)
        .maybe("ignore", Some(breakpoint.ignore).filter(|&count| count > 0))
        .maybe("enable", breakpoint.disable_after.filter(|&count| count > 1))
        .maybe("script", script)
        .maybe("original-location", original);
    let locations = listed.iter().zip(1..).map(|(own, index)| {
        let enabled = if own.invalid_condition.is_some() { "N" } else { yes_or_no(own.enabled) };
        let number = format!("{}.{index}", breakpoint.number);
        Fields::one("number", number).with("enabled", enabled).and(location(session, own))
    });
    if dialect.nests_locations && !listed.is_empty() {
        Fields::one("bkpt", fields.with("locations", Item::list(locations)))
    } else {
        Fields::one("bkpt", fields).and(Fields::each("", locations))
    }
}

fn yes_or_no(yes: bool) -> &'static str {
    if yes { "y" } else { "n" }
}

fn location(session: &Session, CodeLocation { place: at, .. }: &CodeLocation) -> Fields {
    let fields = Fields::one("addr", address(at.address));
    let fields = match &at.source {
        Some(line) => fields.maybe("func", at.function.as_ref().map(with_parameters)).and(place(session, line)),
        None => {
            let symbol = session.debugger.evaluate(|evaluator| lanedb_render::symbol(evaluator, at.address));
            fields.maybe("at", symbol.map(|symbol| format!("<{symbol}>")))
        }
    };
    fields.with("thread-groups", Item::list(session.debugger.inferior_of(at).map(group)))
}

/// `arguments` are those of the `catch` command.
fn caught(event: &str, arguments: &str) -> Fields {
    let (word, pattern) = arguments.split_once(' ').map_or((arguments, None), |(word, rest)| (word, Some(rest)));
    let what = match (word, pattern) {
        _ if event.starts_with("exception") => format!("exception {word}"),
        ("load" | "unload", None) => format!("{word} of library"),
        ("load" | "unload", Some(pattern)) => format!("{word} of library matching {pattern}"),
        (_, pattern) => pattern.unwrap_or(event).to_owned(),
    };
    let pattern = pattern.filter(|_| event.starts_with("exception"));
    Fields::one("what", what).with("catch-type", word).maybe("regexp", pattern)
}

fn watched(watchpoint: &Watchpoint) -> String {
    let option = if watchpoint.request.by_location { "-location " } else { "" };
    format!("{option}{}", watchpoint.request.expression)
}

/// `wpt={number,exp}`, under the name for its kind.
pub fn watchpoint(number: u32, watchpoint: &Watchpoint) -> Fields {
    let name = match watchpoint.request.kind {
        WatchKind::Write => "wpt",
        WatchKind::Read => "hw-rwpt",
        WatchKind::Access => "hw-awpt",
    };
    Fields::one(name, Fields::one("number", number).with("exp", watched(watchpoint)))
}
