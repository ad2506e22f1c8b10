//! Moving one lane through its code.

use lanedb_engine::Movement;

use super::list::parse_location;
use crate::error::{Result, bail};
use crate::interpreter::arguments::take_background;
use crate::interpreter::{Command, Family, Handler, Needs, Session, Setting, Topic, complete, parse_switch};
use crate::output::outln;

const fn stepping(name: &'static str, run: Handler) -> Command {
    Command::new(name, run).needs(Needs::StoppedThread)
}

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        stepping("next", |session, count| repeat(session, count, Movement::Line { enter_calls: false }))
            .aliases(&["n"])
            .usage("[N]")
            .summary("Run to the next line, passing over calls.")
            .details(
                "A step follows the selected lane: it passes over branches that the lane doesn't take. At a barrier \
                 the rest of the group is brought up to it, and their breakpoint hits are reported afterwards.",
            ),
        stepping("step", |session, count| repeat(session, count, Movement::Line { enter_calls: true }))
            .aliases(&["s"])
            .usage("[N]")
            .summary("Run to the next line, entering calls.")
            .details("It doesn't enter code that has no lines, or that `skip` names."),
        stepping("stepi", |session, count| repeat(session, count, Movement::Instruction { over_calls: false }))
            .aliases(&["si"])
            .usage("[N]")
            .summary("Run one instruction."),
        stepping("nexti", |session, count| repeat(session, count, Movement::Instruction { over_calls: true }))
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
    settings: &[Setting::switch("follow-lane", |session| &mut session.debugger.settings.follow_lane)
        .summary("Whether a step passes over code where the selected lane is inactive.")
        .shows("Following the selected lane while stepping is {}.")],
};

fn set_lane_divergence(session: &mut Session, value: &str) -> Result {
    session.debugger.settings.follow_lane = parse_switch(value)?;
    Ok(())
}

fn repeat(session: &mut Session, arguments: &str, movement: Movement) -> Result {
    let (count, background) = take_background(arguments);
    let count = if count.is_empty() { 1 } else { session.integer(count)? };
    let Ok(repeats) = u64::try_from(count - 1) else { return Ok(()) };
    let frame = session.debugger.selected_frame()?;
    if frame.source().is_none() && frame.level == 0 && !matches!(movement, Movement::Instruction { .. }) {
        if frame.symbol().is_none() {
            bail!("Cannot find bounds of current function");
        }
        let name = session.frame_name(&frame);
        outln!(session, "Single stepping until exit from function {name},\nwhich has no line number information.");
    }
    session.foreground.repeats = Some((movement.clone(), repeats));
    session.resume_and_wait(background, |debugger| debugger.step(&movement))
}

fn finish(session: &mut Session, arguments: &str) -> Result {
    let (arguments, background) = take_background(arguments);
    if !arguments.is_empty() {
        bail!("The \"finish\" command does not take any arguments.");
    }
    let frame = session.debugger.selected_frame()?;
    if session.is_typed() && session.debugger.caller_of(&frame).is_some() {
        outln!(session, "Run till exit from {}", session.numbered_frame_line(&frame));
    }
    session.resume_and_wait(background, |debugger| debugger.step(&Movement::Finish))
}

fn until(session: &mut Session, arguments: &str) -> Result {
    match take_background(arguments) {
        ("", _) => repeat(session, arguments, Movement::LaterLine),
        _ => run_to(session, arguments, false),
    }
}

fn advance(session: &mut Session, arguments: &str) -> Result {
    run_to(session, arguments, true)
}

fn run_to(session: &mut Session, arguments: &str, in_callees: bool) -> Result {
    let (location, background) = take_background(arguments);
    if location.is_empty() {
        bail!("Argument required (a location).");
    }
    let places = session.debugger.locate(&parse_location(session, location)?)?;
    session.resume_and_wait(background, |debugger| debugger.step(&Movement::To { places, in_callees }))
}

fn jump(session: &mut Session, arguments: &str) -> Result {
    let (location, background) = take_background(arguments);
    if location.is_empty() {
        bail!("Argument required (starting address).");
    }
    let frame = session.debugger.selected_frame()?;
    let mut places = session.debugger.locate(&parse_location(session, location)?)?;
    places.retain(|place| place.module.as_ref() == frame.module());
    let Some(place) = places.iter().find(|place| place.function.as_ref() == frame.function()).or(places.first()) else {
        bail!("Cannot jump into another program or library.");
    };
    if place.function.as_ref() != frame.function() {
        let what = place.source.as_ref().map_or("That place".to_owned(), |source| format!("Line {}", source.line));
        session.confirm(&format!("{what} is not in `{}'.  Jump anyway? ", session.frame_name(&frame)))?;
    }
    if session.is_typed() {
        outln!(session, "Continuing at {:#x}.", place.address);
    }
    session.resume_and_wait(background, |debugger| debugger.jump(place.address))
}
