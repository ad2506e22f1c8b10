//! Running one command in many threads, lanes or frames.

use lanedb_engine::{InferiorId, Selection, Thread};

use super::lanes::{STATE_OPTIONS, chosen_lanes};
use crate::error::{Error, Result, bail};
use crate::interpreter::arguments::{NumberList, split_word, take_options};
use crate::interpreter::thread_ids::{self, ThreadRange};
use crate::interpreter::{Command, Family, Needs, Session, Topic};
use crate::output::{out, outln};

const FLAGS: [&str; 3] = ["-q", "-c", "-s"];

pub const FAMILY: Family = Family {
    topic: Topic::Threads,
    commands: &[
        Command::new("thread apply", thread_apply)
            .usage("all|IDS [-ascending] [-q] [-c] [-s] COMMAND")
            .summary("Run a command in several threads.")
            .details(
                "`-q` leaves out the headings, `-c` goes on after an error, and `-s` also hides errors and empty \
                 output.",
            ),
        Command::new("lane apply", lane_apply)
            .usage("all|NUMBERS [-all|-active|-inactive] [-q] [-c] [-s] COMMAND")
            .summary("Run a command in several lanes of the selected thread."),
        Command::new("frame apply", frame_apply)
            .needs(Needs::Stack)
            .usage("all|N|-N|level LEVELS [-q] [-c] [-s] COMMAND")
            .summary("Run a command in several frames."),
        Command::new("taas", |session, command| thread_apply(session, &format!("all -s {command}")))
            .usage("COMMAND")
            .summary("The same as `thread apply all -s`."),
        Command::new("faas", |session, command| frame_apply(session, &format!("all -s {command}")))
            .needs(Needs::Stack)
            .usage("COMMAND")
            .summary("The same as `frame apply all -s`."),
        Command::new("tfaas", |session, command| thread_apply(session, &format!("all -s -- faas {command}")))
            .usage("COMMAND")
            .summary("The same as `taas faas`."),
    ],
    settings: &[],
};

/// `all` or some numbers, then the options among `known` and [`FLAGS`], then the command.
fn parse<'a>(
    session: &Session,
    text: &'a str,
    known: &[&'static str],
    noun: &str,
) -> Result<(NumberList, Vec<&'static str>, &'a str)> {
    let (list, rest) = match (split_word(text), NumberList::take(session, text)?) {
        (("all", rest), _) => (NumberList::default(), rest),
        (_, (list, _)) if list.is_empty() => bail!("Please specify a {noun} ID list"),
        (_, taken) => taken,
    };
    take_command(rest, known, noun).map(|(options, command)| (list, options, command))
}

/// The options among `known` and [`FLAGS`], and the command after them.
fn take_command<'a>(text: &'a str, known: &[&'static str], noun: &str) -> Result<(Vec<&'static str>, &'a str)> {
    match take_options(text, &[known, &FLAGS].concat()) {
        (_, "") => bail!("Please specify a command following the {noun} ID list"),
        taken => Ok(taken),
    }
}

/// Names the first thing in `range` that isn't there.
fn first_unknown(session: &Session, range: &ThreadRange, all: &[Thread]) -> Option<String> {
    let Some(mut numbers) = range.numbers.clone() else {
        return session
            .debugger
            .inferior(InferiorId(range.inferior))
            .err()
            .map(|_| format!("inferior {}", range.inferior));
    };
    let key = |thread: &Thread| (thread.inferior.0, thread.local);
    let missing = numbers.find(|&number| all.binary_search_by_key(&(range.inferior, number), key).is_err())?;
    Some(format!("thread {}", session.qualified(range.inferior, missing)))
}

/// Runs `command` with each selection in turn, under its heading.
fn apply(session: &mut Session, places: Vec<(Selection, String)>, flags: &[&str], command: &str) -> Result {
    let (silent, quiet) = (flags.contains(&"-s"), flags.contains(&"-q"));
    if silent && flags.contains(&"-c") {
        bail!("-c and -s are mutually exclusive");
    }
    session.keeping_selection(|session| {
        for (at, heading) in places {
            // An earlier round may have run the program.
            if session.debugger.select(at).is_err() {
                continue;
            }
            let (outcome, text) = session.capture(|session| session.execute(command));
            if !(quiet || (silent && (text.is_empty() || outcome.is_err()))) {
                outln!(session, "{heading}");
            }
            out!(session, "{text}");
            match outcome {
                Err(Error::Message(_)) if silent => {}
                Err(Error::Message(message)) if flags.contains(&"-c") => outln!(session, "{message}"),
                other => other?,
            }
        }
        Ok(())
    })
}

fn thread_apply(session: &mut Session, text: &str) -> Result {
    let (ranges, rest) = match (split_word(text), thread_ids::take(session, text)?) {
        (("", _), _) => bail!("Please specify a thread ID list"),
        (("all", rest), _) => (Vec::new(), rest),
        (_, (ranges, _)) if ranges.is_empty() => bail!("Invalid thread ID: {text}"),
        (_, taken) => taken,
    };
    let (options, command) = take_command(rest, &["-ascending"], "thread")?;
    let all = session.debugger.threads();
    let mut threads: Vec<&Thread> =
        ranges.iter().flat_map(|range| all.iter().filter(|thread| range.contains(thread))).collect();
    if ranges.is_empty() {
        threads.extend(&all);
        if !options.contains(&"-ascending") {
            threads.reverse();
        }
    }
    let unknown: Vec<String> = ranges.iter().filter_map(|range| first_unknown(session, range, &all)).collect();
    let places = threads.iter().map(|thread| {
        let heading = format!("\nThread {} ({}):", session.thread_id(thread), session.thread_identity(thread));
        let innermost = Selection { thread: thread.number, lane: thread.lane, level: 0 };
        (session.debugger.shown_frame(thread.number, thread.lane).unwrap_or(innermost), heading)
    });
    apply(session, places.collect(), &options, command)?;
    unknown.iter().for_each(|what| session.output.warning(format_args!("Unknown {what}")));
    Ok(())
}

fn lane_apply(session: &mut Session, text: &str) -> Result {
    let (list, options, command) = parse(session, text, &STATE_OPTIONS, "lane")?;
    let (at, thread) = (session.debugger.selection()?, session.selected_thread()?);
    let mut places = Vec::new();
    for (lane, _) in chosen_lanes(session, &thread, &options, &list)? {
        places.push((
            Selection { lane, ..at },
            format!("\nLane {lane} ({}):", session.debugger.lane_id(at.thread, lane)?),
        ));
    }
    apply(session, places, &options, command)
}

fn frame_apply(session: &mut Session, text: &str) -> Result {
    let at = session.debugger.selection()?;
    let mut frames: Vec<_> = session.debugger.frames(at.thread, at.lane)?.collect();
    let rest = match split_word(text) {
        ("", _) => bail!("Missing COUNT argument."),
        ("all", rest) => rest,
        ("level", rest) => {
            let (list, rest) = NumberList::take(session, rest)?;
            frames.retain(|frame| list.selects(frame.level as u32));
            rest
        }
        (count, rest) => {
            let (count, total) = (session.integer(count)?, frames.len() as i128);
            frames.retain(
                |frame| if count < 0 { frame.level as i128 >= total + count } else { (frame.level as i128) < count },
            );
            rest
        }
    };
    let (options, command) = take_options(rest, &FLAGS);
    if command.is_empty() {
        bail!("Please specify a command to apply on the selected frames");
    }
    let places =
        frames.iter().map(|frame| (Selection { level: frame.level, ..at }, session.numbered_frame_line(frame)));
    apply(session, places.collect(), &options, command)
}
