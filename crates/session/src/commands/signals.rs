//! What happens when the program gets a signal.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use lanedb_engine::{Handling, SignalTable, signal_name, signal_number};

use crate::error::{Result, bail, error};
use crate::interpreter::arguments::take_background;
use crate::interpreter::{Command, Family, Needs, Session, Topic, signal_description};
use crate::output::outln;

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        Command::new("handle", handle)
            .once()
            .usage("SIGNAL... [no]stop|[no]print|[no]pass...")
            .summary("Say whether a signal stops the program, is announced, and reaches it."),
        Command::new("info signals", info)
            .aliases(&["info handle"])
            .usage("[SIGNAL]")
            .summary("Show how signals are handled."),
        Command::new("signal", send)
            .once()
            .needs(Needs::StoppedThread)
            .usage("SIGNAL")
            .summary("Run on with this signal, or with none if it is 0."),
    ],
    settings: &[],
};

type Change = fn(&mut Handling);

/// Each keyword, and what it does. Stopping implies printing.
const KEYWORDS: [(&str, Change); 8] = [
    ("stop", |handling| (handling.stop, handling.print) = (true, true)),
    ("nostop", |handling| handling.stop = false),
    ("print", |handling| handling.print = true),
    ("noprint", |handling| (handling.stop, handling.print) = (false, false)),
    ("pass", |handling| handling.pass = true),
    ("nopass", |handling| handling.pass = false),
    ("ignore", |handling| handling.pass = false),
    ("noignore", |handling| handling.pass = true),
];

pub fn parse_signal(word: &str) -> Option<i32> {
    word.parse().ok().filter(|number| SignalTable::NUMBERS.contains(number)).or_else(|| signal_number(word))
}

/// One signal, or a range such as `13-15`, in either order.
fn parse_signals(word: &str) -> Option<RangeInclusive<i32>> {
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    let (first, last) = (parse_signal(first)?, parse_signal(last)?);
    Some(first.min(last)..=first.max(last))
}

fn handle(session: &mut Session, text: &str) -> Result {
    let (mut numbers, mut changes) = (BTreeSet::new(), Vec::new());
    for word in text.split_whitespace() {
        match (parse_signals(word), KEYWORDS.iter().find(|(keyword, _)| word.len() > 2 && keyword.starts_with(word))) {
            _ if word == "all" => {
                numbers.extend(SignalTable::NUMBERS.filter(|&number| !SignalTable::is_the_debuggers(number)))
            }
            (Some(range), _) => numbers.extend(range),
            (_, Some((_, change))) => changes.push(change),
            _ => bail!("Unrecognized or ambiguous flag word: \"{word}\"."),
        }
    }
    if numbers.is_empty() {
        bail!("Argument required (signal to handle).");
    }
    for &number in &numbers {
        let mut handling = session.debugger.settings.signals.get(number);
        changes.iter().for_each(|change| change(&mut handling));
        session.debugger.settings.signals.set(number, handling);
    }
    if session.is_typed() {
        print_table(session, numbers);
    }
    Ok(())
}

fn info(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        print_table(session, SignalTable::NUMBERS);
        outln!(session, "\nUse the \"handle\" command to change these tables.");
    } else {
        print_table(session, [parse_signal(text).ok_or_else(|| error!("Unknown signal \"{text}\"."))?]);
    }
    Ok(())
}

fn print_table(session: &Session, numbers: impl IntoIterator<Item = i32>) {
    outln!(session, "Signal        Stop\tPrint\tPass to program\tDescription");
    for number in numbers {
        let Handling { stop, print, pass } = session.debugger.settings.signals.get(number);
        let [stop, print, pass] = [stop, print, pass].map(|yes| if yes { "Yes" } else { "No" });
        outln!(session, "{:<14}{stop}\t{print}\t{pass}\t\t{}", signal_name(number), signal_description(number));
    }
}

fn send(session: &mut Session, arguments: &str) -> Result {
    let (word, background) = take_background(arguments);
    let signal = match word {
        "" => bail!("Argument required (signal number)."),
        "0" => None,
        _ => Some(parse_signal(word).ok_or_else(|| error!("Unknown signal \"{word}\"."))?),
    };
    session.debugger.set_signal(signal)?;
    if session.is_typed() {
        outln!(
            session,
            "Continuing with {}.",
            signal.map_or("no signal".into(), |n| format!("signal {}", signal_name(n)))
        );
    }
    session.resume_and_wait(background, |debugger| debugger.resume())
}
