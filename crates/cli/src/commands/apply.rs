//! Running one command in many threads, lanes or frames.

use lanedb_engine::Selection;

use super::lanes::{STATE_OPTIONS, chosen_lanes};
use super::threads::without_inferior;
use crate::arguments::{NumberList, split_word, take_options};
use crate::command::{Command, Family, Needs, Topic};
use crate::console::{out, outln};
use crate::error::{Error, Result, bail};
use crate::shell::Shell;

const FLAGS: [&str; 3] = ["-q", "-c", "-s"];

pub const FAMILY: Family = Family {
    topic: Topic::Threads,
    commands: &[
        Command::new("thread apply", thread_apply)
            .usage("all|NUMBERS [-ascending] [-q] [-c] [-s] COMMAND")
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
        Command::new("taas", |shell, command| thread_apply(shell, &format!("all -s {command}")))
            .usage("COMMAND")
            .summary("The same as `thread apply all -s`."),
        Command::new("faas", |shell, command| frame_apply(shell, &format!("all -s {command}")))
            .needs(Needs::Stack)
            .usage("COMMAND")
            .summary("The same as `frame apply all -s`."),
        Command::new("tfaas", |shell, command| thread_apply(shell, &format!("all -s -- faas {command}")))
            .usage("COMMAND")
            .summary("The same as `taas faas`."),
    ],
    settings: &[],
};

/// `all` or some numbers, then the options among `known` and [`FLAGS`], then the command.
fn parse<'a>(
    shell: &Shell,
    text: &'a str,
    known: &[&'static str],
    noun: &str,
) -> Result<(NumberList, Vec<&'static str>, &'a str)> {
    let (list, rest) = match (split_word(text), NumberList::take(shell, text)?) {
        (("all", rest), _) => (NumberList::default(), rest),
        (_, (list, _)) if list.is_empty() => bail!("Please specify a {noun} ID list"),
        (_, taken) => taken,
    };
    match take_options(rest, &[known, &FLAGS].concat()) {
        (_, "") => bail!("Please specify a command following the {noun} ID list"),
        (options, command) => Ok((list, options, command)),
    }
}

/// Runs `command` with each selection in turn, under its heading.
fn apply(shell: &mut Shell, places: Vec<(Selection, String)>, flags: &[&str], command: &str) -> Result {
    let (silent, quiet) = (flags.contains(&"-s"), flags.contains(&"-q"));
    shell.keeping_selection(|shell| {
        for (at, heading) in places {
            // An earlier round may have run the program.
            if shell.debugger.select(at).is_err() {
                continue;
            }
            let (outcome, text) = shell.capture(|shell| shell.execute(command));
            if !(quiet || (silent && (text.is_empty() || outcome.is_err()))) {
                outln!(shell, "{heading}");
            }
            out!(shell, "{text}");
            match outcome {
                Err(Error::Message(_)) if silent => {}
                Err(Error::Message(message)) if flags.contains(&"-c") => outln!(shell, "{message}"),
                other => other?,
            }
        }
        Ok(())
    })
}

fn thread_apply(shell: &mut Shell, text: &str) -> Result {
    let text = if text.starts_with("1.") { without_inferior(text) } else { text.to_owned() };
    let (list, options, command) = parse(shell, &text, &["-ascending"], "thread")?;
    let mut threads = shell.debugger.threads();
    threads.retain(|thread| list.selects(thread.number));
    if let Some(unknown) =
        list.iter().find(|&number| threads.binary_search_by_key(&number, |thread| thread.number).is_err())
    {
        shell.output.warning(format_args!("Unknown thread {unknown}"));
    }
    if list.is_empty() && !options.contains(&"-ascending") {
        threads.reverse();
    }
    let places = threads.iter().map(|thread| {
        let heading = format!("\nThread {} ({}):", thread.number, shell.thread_identity(thread));
        let innermost = Selection { thread: thread.number, lane: thread.lane, level: 0 };
        (shell.debugger.shown_frame(thread.number, thread.lane).unwrap_or(innermost), heading)
    });
    apply(shell, places.collect(), &options, command)
}

fn lane_apply(shell: &mut Shell, text: &str) -> Result {
    let (list, options, command) = parse(shell, text, &STATE_OPTIONS, "lane")?;
    let (at, thread) = (shell.debugger.selection()?, shell.selected_thread()?);
    let mut places = Vec::new();
    for (lane, _) in chosen_lanes(shell, &thread, &options, &list)? {
        places
            .push((Selection { lane, ..at }, format!("\nLane {lane} ({}):", shell.debugger.lane_id(at.thread, lane)?)));
    }
    apply(shell, places, &options, command)
}

fn frame_apply(shell: &mut Shell, text: &str) -> Result {
    let at = shell.debugger.selection()?;
    let mut frames: Vec<_> = shell.debugger.frames(at.thread, at.lane)?.collect();
    let rest = match split_word(text) {
        ("", _) => bail!("Missing COUNT argument."),
        ("all", rest) => rest,
        ("level", rest) => {
            let (list, rest) = NumberList::take(shell, rest)?;
            frames.retain(|frame| list.selects(frame.level as u32));
            rest
        }
        (count, rest) => {
            let (count, total) = (shell.integer(count)?, frames.len() as i128);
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
    let places = frames.iter().map(|frame| (Selection { level: frame.level, ..at }, shell.numbered_frame_line(frame)));
    apply(shell, places.collect(), &options, command)
}
