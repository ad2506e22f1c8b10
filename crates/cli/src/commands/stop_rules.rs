//! Changing and deleting breakpoints.

use lanedb_engine::Breakpoint;
use lanedb_expr::Expression;

use super::list::parse_location;
use crate::arguments::{self, NumberList, split_word};
use crate::command::{Command, Family, Handler, Topic};
use crate::complete;
use crate::console::outln;
use crate::error::{Result, bail, error};
use crate::shell::Shell;

const fn changing(name: &'static str, run: Handler) -> Command {
    Command::new(name, run).once().usage("[NUMBERS]")
}

pub const FAMILY: Family = Family {
    topic: Topic::Breakpoints,
    commands: &[
        changing("delete", delete).aliases(&["d", "del"]).summary("Delete breakpoints, or all of them."),
        changing("delete breakpoints", delete).summary("The same as `delete`."),
        changing("clear", clear)
            .usage("[LOCATION]")
            .summary("Delete the breakpoints at a place.")
            .complete(complete::location),
        changing("disable", |shell, text| switch(shell, text, false))
            .aliases(&["dis", "disa"])
            .summary("Disable breakpoints, or all of them.")
            .details("`2.1` is the first location of breakpoint 2."),
        changing("disable breakpoints", |shell, text| switch(shell, text, false)).summary("The same as `disable`."),
        changing("enable", |shell, text| switch(shell, text, true))
            .aliases(&["en"])
            .summary("Enable breakpoints, or all of them."),
        changing("enable breakpoints", |shell, text| switch(shell, text, true)).summary("The same as `enable`."),
        changing("enable once", |shell, text| enable_for(shell, text, 1)).summary("Enable breakpoints for one stop."),
        changing("enable count", enable_count).usage("N NUMBERS").summary("Enable breakpoints for N stops."),
        changing("enable delete", enable_delete).summary("Enable breakpoints, to be deleted at their next stop."),
        changing("condition", condition)
            .usage("NUMBER [CONDITION]")
            .summary("Give a breakpoint a condition, or remove it."),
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
fn listed(shell: &Shell, text: &str) -> Result<Vec<u32>> {
    let list = NumberList::parse(shell, text)?;
    let last = shell.debugger.breakpoints().last().map_or(0, |breakpoint| breakpoint.number);
    let (within, mut beyond) = (list.iter().take_while(|&n| n <= last), list.iter().filter(|&n| n > last));
    for number in within.filter(|&number| shell.debugger.breakpoint(number).is_err()).chain(beyond.next()) {
        outln!(shell, "No breakpoint number {number}.");
    }
    Ok(shell
        .debugger
        .breakpoints()
        .map(|breakpoint| breakpoint.number)
        .filter(|&number| list.selects(number))
        .collect())
}

fn edit_each(shell: &mut Shell, text: &str, edit: impl Fn(&mut Breakpoint)) -> Result {
    listed(shell, text)?.into_iter().try_for_each(|number| Ok(shell.debugger.edit_breakpoint(number, &edit)?))
}

fn delete(shell: &mut Shell, text: &str) -> Result {
    let numbers = listed(shell, text)?;
    let question = "Delete all breakpoints, watchpoints, tracepoints, and catchpoints? ";
    if text.is_empty() && !numbers.is_empty() && !shell.ask(question, None)? {
        return Ok(());
    }
    numbers.into_iter().try_for_each(|number| Ok(shell.debugger.delete_breakpoint(number)?))
}

fn clear(shell: &mut Shell, text: &str) -> Result {
    let spec = parse_location(shell, if text.is_empty() { "+0" } else { text })?;
    let places = shell.debugger.locate(&spec).unwrap_or_default();
    let is_there = |breakpoint: &&Breakpoint| {
        matches!(&breakpoint.kind, lanedb_engine::BreakpointKind::Code(own) if own.to_string() == text)
            || breakpoint.locations.iter().any(|own| places.iter().any(|place| place.address == own.place.address))
    };
    let numbers: Vec<u32> = shell.debugger.breakpoints().filter(is_there).map(|breakpoint| breakpoint.number).collect();
    if numbers.is_empty() {
        bail!("No breakpoint at {}.", if text.is_empty() { "this line" } else { text });
    }
    numbers.iter().try_for_each(|&number| shell.debugger.delete_breakpoint(number))?;
    let list: String = numbers.iter().map(|number| format!("{number} ")).collect();
    outln!(shell, "Deleted breakpoint{} {list}", if numbers.len() > 1 { "s" } else { "" });
    Ok(())
}

fn switch(shell: &mut Shell, text: &str, enabled: bool) -> Result {
    let (locations, whole): (Vec<&str>, Vec<&str>) = text.split_whitespace().partition(|word| word.contains('.'));
    for (number, indices) in locations.iter().filter_map(|word| word.split_once('.')) {
        let (number, indices) = (arguments::number(shell, number)?, NumberList::parse(shell, indices)?);
        let count = shell.debugger.breakpoint(number)?.locations.len();
        if let Some(bad) = indices.iter().find(|&index| index == 0 || index as usize > count) {
            bail!("Bad breakpoint location number '{bad}'");
        }
        let edit = |breakpoint: &mut Breakpoint| {
            indices.iter().for_each(|index| breakpoint.locations[index as usize - 1].enabled = enabled);
        };
        shell.debugger.edit_breakpoint(number, edit)?;
    }
    if whole.is_empty() && !locations.is_empty() {
        return Ok(());
    }
    edit_each(shell, &whole.join(" "), |breakpoint| breakpoint.enabled = enabled)
}

fn enable_for(shell: &mut Shell, text: &str, stops: u64) -> Result {
    edit_each(shell, text, |breakpoint| (breakpoint.enabled, breakpoint.disable_after) = (true, Some(stops)))
}

fn enable_count(shell: &mut Shell, text: &str) -> Result {
    match split_word(text) {
        (_, "") => bail!("Argument required (hit count and breakpoint numbers)."),
        (count, numbers) => enable_for(shell, numbers, arguments::number(shell, count)?.into()),
    }
}

fn enable_delete(shell: &mut Shell, text: &str) -> Result {
    edit_each(shell, text, |breakpoint| (breakpoint.enabled, breakpoint.temporary) = (true, true))
}

/// A breakpoint's number, and the rest of the line.
fn numbered<'a>(shell: &Shell, text: &'a str) -> Result<(u32, &'a str)> {
    match split_word(text) {
        ("", _) => bail!("Argument required (breakpoint number)."),
        (number, rest) => Ok((arguments::number(shell, number)?, rest)),
    }
}

fn condition(shell: &mut Shell, text: &str) -> Result {
    let (number, text) = numbered(shell, text)?;
    let condition = (!text.is_empty()).then(|| Expression::parse(text)).transpose()?;
    shell.debugger.edit_breakpoint(number, |breakpoint| breakpoint.condition = condition)?;
    if text.is_empty() && shell.is_typed() {
        outln!(shell, "Breakpoint {number} now unconditional.");
    }
    Ok(())
}

fn ignore(shell: &mut Shell, text: &str) -> Result {
    let (number, count) = numbered(shell, text)?;
    if count.is_empty() {
        bail!("Second argument (specified ignore-count) is missing.");
    }
    let sentence = set_ignore_count(shell, number, u64::try_from(shell.integer(count)?).unwrap_or(0))?;
    outln!(shell, "{sentence}");
    Ok(())
}

/// Gives the sentence that says what was done.
pub fn set_ignore_count(shell: &mut Shell, number: u32, count: u64) -> Result<String> {
    shell.debugger.edit_breakpoint(number, |breakpoint| breakpoint.ignore = count)?;
    Ok(match count {
        0 => format!("Will stop next time breakpoint {number} is reached."),
        1 => format!("Will ignore next crossing of breakpoint {number}."),
        _ => format!("Will ignore next {count} crossings of breakpoint {number}."),
    })
}

fn commands(shell: &mut Shell, text: &str) -> Result {
    let last = || shell.debugger.breakpoints().last().map(|breakpoint| breakpoint.number.to_string());
    let list = Some(text.to_owned()).filter(|text| !text.is_empty()).or_else(last);
    let list = list.ok_or_else(|| error!("Argument required (one or more breakpoint numbers...)."))?;
    let lines = shell.read_block(&format!("Type commands for breakpoint(s) {list}, one per line."))?;
    edit_each(shell, &list, |breakpoint| breakpoint.commands = lines.clone())
}
