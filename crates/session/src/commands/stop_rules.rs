//! Changing and deleting breakpoints.

use lanedb_engine::Breakpoint;
use lanedb_expr::Expression;

use super::data::complete_expression;
use super::list::parse_location;
use crate::error::{Result, bail, error};
use crate::interpreter::arguments::{self, NumberList, split_word, take_options};
use crate::interpreter::{Command, Family, Handler, Session, Topic, complete};
use crate::output::outln;

const fn changing(name: &'static str, run: Handler) -> Command {
    Command::new(name, run).once().usage("[NUMBERS]").complete(complete_number)
}

pub const FAMILY: Family = Family {
    topic: Topic::Breakpoints,
    commands: &[
        changing("delete", delete).aliases(&["d", "del"]).summary("Delete breakpoints, or all of them."),
        changing("delete breakpoints", delete).summary("The same as `delete`."),
        changing("clear", clear)
            .aliases(&["cl"])
            .usage("[LOCATION]")
            .summary("Delete the breakpoints at a place.")
            .complete(complete::location),
        changing("disable", |session, text| switch(session, text, false))
            .aliases(&["dis", "disa"])
            .summary("Disable breakpoints, or all of them.")
            .details("`2.1` is the first location of breakpoint 2."),
        changing("disable breakpoints", |session, text| switch(session, text, false)).summary("The same as `disable`."),
        changing("enable", |session, text| switch(session, text, true))
            .aliases(&["en"])
            .summary("Enable breakpoints, or all of them."),
        changing("enable breakpoints", |session, text| switch(session, text, true)).summary("The same as `enable`."),
        changing("enable once", |session, text| enable_for(session, text, 1))
            .summary("Enable breakpoints for one stop."),
        changing("enable count", enable_count).usage("N NUMBERS").summary("Enable breakpoints for N stops."),
        changing("enable delete", enable_delete).summary("Enable breakpoints, to be deleted at their next stop."),
        changing("condition", condition)
            .usage("[-force] NUMBER [CONDITION]")
            .summary("Give a breakpoint a condition, or remove it.")
            .details("`-force` keeps one that means nothing at any location yet.")
            .complete(complete_condition),
        changing("ignore", ignore)
            .usage("NUMBER N")
            .summary("Let a breakpoint's next N hits by.")
            .details("A wave counts as one hit, however many of its lanes are active."),
        changing("commands", commands)
            .summary("Give breakpoints commands to run at each stop, up to a line that says `end`.")
            .details(
                "With no number it is the last breakpoint set. If the first is `silent`, the stop prints nothing.",
            ),
        Command::new("silent", |_, _| Ok(())).once().summary("As a breakpoint's first command, keep its stops quiet."),
    ],
    settings: &[],
};

/// The breakpoints that are listed, or all. One that doesn't exist is pointed out, and the rest go ahead.
fn listed(session: &Session, text: &str) -> Result<Vec<u32>> {
    let list = NumberList::parse(session, text)?;
    let last = session.debugger.breakpoints().last().map_or(0, |breakpoint| breakpoint.number);
    let (within, mut beyond) = (list.iter().take_while(|&n| n <= last), list.iter().filter(|&n| n > last));
    for number in within.filter(|&number| session.debugger.breakpoint(number).is_err()).chain(beyond.next()) {
        outln!(session, "No breakpoint number {number}.");
    }
    Ok(session
        .debugger
        .breakpoints()
        .map(|breakpoint| breakpoint.number)
        .filter(|&number| list.selects(number))
        .collect())
}

fn edit_each(session: &mut Session, text: &str, edit: impl Fn(&mut Breakpoint)) -> Result {
    listed(session, text)?.into_iter().try_for_each(|number| Ok(session.debugger.edit_breakpoint(number, &edit)?))
}

fn delete(session: &mut Session, text: &str) -> Result {
    let numbers = listed(session, text)?;
    let question = "Delete all breakpoints, watchpoints, tracepoints, and catchpoints? ";
    if text.is_empty() && !numbers.is_empty() && !session.ask(question, None)? {
        return Ok(());
    }
    numbers.into_iter().try_for_each(|number| Ok(session.debugger.delete_breakpoint(number)?))
}

fn clear(session: &mut Session, text: &str) -> Result {
    let spec = parse_location(session, if text.is_empty() { "+0" } else { text })?;
    let places = session.debugger.locate(&spec).unwrap_or_default();
    let is_there = |breakpoint: &&Breakpoint| {
        matches!(&breakpoint.kind, lanedb_engine::BreakpointKind::Code(own) if own.to_string() == text)
            || breakpoint.locations.iter().any(|own| places.iter().any(|place| place.address == own.place.address))
    };
    let numbers: Vec<u32> =
        session.debugger.breakpoints().filter(is_there).map(|breakpoint| breakpoint.number).collect();
    if numbers.is_empty() {
        bail!("No breakpoint at {}.", if text.is_empty() { "this line" } else { text });
    }
    numbers.iter().try_for_each(|&number| session.debugger.delete_breakpoint(number))?;
    let list: String = numbers.iter().map(|number| format!("{number} ")).collect();
    outln!(session, "Deleted breakpoint{} {list}", if numbers.len() > 1 { "s" } else { "" });
    Ok(())
}

fn switch(session: &mut Session, text: &str, enabled: bool) -> Result {
    let (locations, whole): (Vec<&str>, Vec<&str>) = text.split_whitespace().partition(|word| word.contains('.'));
    for (number, indices) in locations.iter().filter_map(|word| word.split_once('.')) {
        let (number, indices) = (arguments::number(session, number)?, NumberList::parse(session, indices)?);
        let count = session.debugger.breakpoint(number)?.locations.len();
        if let Some(bad) = indices.iter().find(|&index| index == 0 || index as usize > count) {
            bail!("Bad breakpoint location number '{bad}'");
        }
        let edit = |breakpoint: &mut Breakpoint| {
            indices.iter().for_each(|index| breakpoint.locations[index as usize - 1].enabled = enabled);
        };
        session.debugger.edit_breakpoint(number, edit)?;
    }
    if whole.is_empty() && !locations.is_empty() {
        return Ok(());
    }
    edit_each(session, &whole.join(" "), |breakpoint| breakpoint.enabled = enabled)
}

fn enable_for(session: &mut Session, text: &str, stops: u64) -> Result {
    edit_each(session, text, |breakpoint| (breakpoint.enabled, breakpoint.disable_after) = (true, Some(stops)))
}

fn enable_count(session: &mut Session, text: &str) -> Result {
    match split_word(text) {
        (_, "") => bail!("Argument required (hit count and breakpoint numbers)."),
        (count, numbers) => enable_for(session, numbers, arguments::number(session, count)?.into()),
    }
}

fn enable_delete(session: &mut Session, text: &str) -> Result {
    edit_each(session, text, |breakpoint| (breakpoint.enabled, breakpoint.temporary) = (true, true))
}

/// A breakpoint's number, and the rest of the line.
fn numbered<'a>(session: &Session, text: &'a str) -> Result<(u32, &'a str)> {
    match split_word(text) {
        ("", _) => bail!("Argument required (breakpoint number)."),
        (number, rest) => Ok((arguments::number(session, number)?, rest)),
    }
}

fn condition(session: &mut Session, text: &str) -> Result {
    let (options, text) = take_options(text, &["-force"]);
    let (number, text) = numbered(session, text)?;
    if !text.is_empty() && session.debugger.breakpoint(number)?.consults_script {
        bail!(
            "Only one stop condition allowed.  There is currently a Python stop condition defined for this breakpoint."
        );
    }
    let condition = (!text.is_empty()).then(|| Expression::parse(text)).transpose()?;
    session.debugger.edit_breakpoint(number, |breakpoint| {
        (breakpoint.condition, breakpoint.forces_condition) = (condition, !options.is_empty());
    })?;
    if text.is_empty() && session.is_typed() {
        outln!(session, "Breakpoint {number} now unconditional.");
    }
    Ok(())
}

fn complete_number(session: &Session, text: &str) -> (usize, Vec<String>) {
    complete::number(text, session.debugger.breakpoints().map(|breakpoint| breakpoint.number))
}

fn complete_condition(session: &Session, text: &str) -> (usize, Vec<String>) {
    let rest = text.strip_prefix("-force ").unwrap_or(text);
    if rest.contains([' ', '$']) {
        return complete_expression(session, text);
    }
    let (start, numbers) = if rest.starts_with('-') { (0, Vec::new()) } else { complete_number(session, text) };
    (start, "-force".starts_with(text).then(|| "-force".to_owned()).into_iter().chain(numbers).collect())
}

fn ignore(session: &mut Session, text: &str) -> Result {
    let (number, count) = numbered(session, text)?;
    if count.is_empty() {
        bail!("Second argument (specified ignore-count) is missing.");
    }
    let count = u64::try_from(session.integer(count)?).unwrap_or(0);
    let sentence = set_ignore_count(session, number, count)?;
    outln!(session, "{sentence}");
    Ok(())
}

/// Sets an ignore count, and gives the message that confirms it.
pub fn set_ignore_count(session: &mut Session, number: u32, count: u64) -> Result<String> {
    session.debugger.edit_breakpoint(number, |breakpoint| breakpoint.ignore = count)?;
    Ok(match count {
        0 => format!("Will stop next time breakpoint {number} is reached."),
        1 => format!("Will ignore next crossing of breakpoint {number}."),
        _ => format!("Will ignore next {count} crossings of breakpoint {number}."),
    })
}

fn commands(session: &mut Session, text: &str) -> Result {
    let last = || session.debugger.breakpoints().last().map(|breakpoint| breakpoint.number.to_string());
    let list = Some(text.to_owned()).filter(|text| !text.is_empty()).or_else(last);
    let list = list.ok_or_else(|| error!("Argument required (one or more breakpoint numbers...)."))?;
    let lines = session.read_block(&format!("Type commands for breakpoint(s) {list}, one per line."))?;
    edit_each(session, &list, |breakpoint| breakpoint.commands = lines.clone())
}
