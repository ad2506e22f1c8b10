//! Moving one lane through its code.

use lanedb_engine::Movement;

use super::list::parse_location;
use crate::arguments::take_background;
use crate::command::{Command, Family, Handler, Needs, Topic};
use crate::complete;
use crate::console::outln;
use crate::error::{Result, bail};
use crate::setting::{Setting, parse_switch};
use crate::shell::Shell;

const fn stepping(name: &'static str, run: Handler) -> Command {
    Command::new(name, run).needs(Needs::StoppedThread)
}

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        stepping("next", |shell, count| repeat(shell, count, Movement::Line { enter_calls: false }))
            .aliases(&["n"])
            .usage("[N]")
            .summary("Run to the next line, passing over calls.")
            .details(
                "A step follows the selected lane: it passes over branches that the lane doesn't take. At a barrier \
                 the rest of the group is brought up to it, and their breakpoint hits are reported afterwards.",
            ),
        stepping("step", |shell, count| repeat(shell, count, Movement::Line { enter_calls: true }))
            .aliases(&["s"])
            .usage("[N]")
            .summary("Run to the next line, entering calls.")
            .details("It doesn't enter code that has no lines, or that `skip` names."),
        stepping("stepi", |shell, count| repeat(shell, count, Movement::Instruction { over_calls: false }))
            .aliases(&["si"])
            .usage("[N]")
            .summary("Run one instruction."),
        stepping("nexti", |shell, count| repeat(shell, count, Movement::Instruction { over_calls: true }))
            .aliases(&["ni"])
            .usage("[N]")
            .summary("Run one instruction, passing over a call."),
        stepping("finish", finish)
            .aliases(&["fin"])
            .summary("Run until the selected frame returns, and print what it returned."),
        stepping("until", until)
            .aliases(&["u"])
            .usage("[LOCATION]")
            .summary("Run to a later line, or to a place in the selected frame.")
            .complete(complete::location),
        stepping("advance", advance)
            .usage("LOCATION")
            .summary("Run to a place, or until the selected frame returns.")
            .complete(complete::location),
        stepping("jump", jump)
            .once()
            .usage("LOCATION")
            .summary("Run on from another place.")
            .complete(complete::location),
        Command::new("maintenance set lane-divergence-support", set_lane_divergence)
            .once()
            .usage("on|off")
            .summary("The same as `set follow-lane`, as ROCgdb spells it."),
    ],
    settings: &[Setting::switch("follow-lane", |shell| &mut shell.debugger.settings.follow_lane)
        .summary("Whether a step passes over code where the selected lane is inactive.")
        .shows("Following the selected lane while stepping is {}.")],
};

fn set_lane_divergence(shell: &mut Shell, value: &str) -> Result {
    shell.debugger.settings.follow_lane = parse_switch(value)?;
    Ok(())
}

fn repeat(shell: &mut Shell, arguments: &str, movement: Movement) -> Result {
    let (count, background) = take_background(arguments);
    let count = if count.is_empty() { 1 } else { shell.integer(count)? };
    let Ok(repeats) = u64::try_from(count - 1) else { return Ok(()) };
    let frame = shell.debugger.selected_frame()?;
    if frame.source().is_none() && frame.level == 0 && !matches!(movement, Movement::Instruction { .. }) {
        if frame.symbol().is_none() {
            bail!("Cannot find bounds of current function");
        }
        let name = shell.frame_name(&frame);
        outln!(shell, "Single stepping until exit from function {name},\nwhich has no line number information.");
    }
    shell.foreground.repeats = Some((movement.clone(), repeats));
    shell.let_go(background, |debugger| debugger.step(&movement))
}

fn finish(shell: &mut Shell, arguments: &str) -> Result {
    let (arguments, background) = take_background(arguments);
    if !arguments.is_empty() {
        bail!("The \"finish\" command does not take any arguments.");
    }
    let frame = shell.debugger.selected_frame()?;
    if shell.is_typed() && shell.debugger.caller_of(&frame).is_some() {
        outln!(shell, "Run till exit from {}", shell.numbered_frame_line(&frame));
    }
    shell.let_go(background, |debugger| debugger.step(&Movement::Finish))
}

fn until(shell: &mut Shell, arguments: &str) -> Result {
    match take_background(arguments) {
        ("", _) => repeat(shell, arguments, Movement::LaterLine),
        _ => run_to(shell, arguments, false),
    }
}

fn advance(shell: &mut Shell, arguments: &str) -> Result {
    run_to(shell, arguments, true)
}

fn run_to(shell: &mut Shell, arguments: &str, in_callees: bool) -> Result {
    let (location, background) = take_background(arguments);
    if location.is_empty() {
        bail!("Argument required (a location).");
    }
    let places = shell.debugger.locate(&parse_location(shell, location)?)?;
    shell.let_go(background, |debugger| debugger.step(&Movement::To { places, in_callees }))
}

fn jump(shell: &mut Shell, arguments: &str) -> Result {
    let (location, background) = take_background(arguments);
    if location.is_empty() {
        bail!("Argument required (starting address).");
    }
    let frame = shell.debugger.selected_frame()?;
    let mut places = shell.debugger.locate(&parse_location(shell, location)?)?;
    places.retain(|place| place.module.as_ref() == frame.module());
    let Some(place) = places.iter().find(|place| place.function.as_ref() == frame.function()).or(places.first()) else {
        bail!("Cannot jump into another program or library.");
    };
    if place.function.as_ref() != frame.function() {
        shell.confirm(&format!("That place is not in `{}'.  Jump anyway? ", shell.frame_name(&frame)))?;
    }
    if shell.is_typed() {
        outln!(shell, "Continuing at {:#x}.", place.address);
    }
    shell.let_go(background, |debugger| debugger.jump(place.address))
}
