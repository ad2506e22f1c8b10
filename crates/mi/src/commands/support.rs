//! The console, settings, and what a client asks about the debugger itself.

use std::time::Instant;

use lanedb_session::{Error, Result, Session};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use super::{Call, Command, Effect, find};
use crate::describe::Dialect;
use crate::syntax::{Fields, Item, quoted};
use crate::{VERSION, refusal};

pub const FAMILY: &[Command] = &[
    ("interpreter-exec", Effect::Console, interpreter_exec),
    ("gdb-set", Effect::Other, |call| call.forward("set")),
    ("gdb-show", Effect::Text, show),
    ("gdb-version", Effect::Text, version),
    ("gdb-exit", Effect::Other, |_| Err(Error::Exit(0))),
    ("complete", Effect::Other, complete),
    ("list-features", Effect::Other, |_| Ok(Fields::one("features", Item::list(FEATURES.iter().copied())))),
    ("list-target-features", Effect::Other, target_features),
    ("info-gdb-mi-command", Effect::Other, describe_command),
    ("enable-timings", Effect::Other, enable_timings),
    ("fix-multi-location-breakpoint-output", Effect::Other, |call| {
        call.client.dialect.update(|dialect| Dialect { nests_locations: true, ..dialect });
        Ok(Fields::new())
    }),
    ("fix-breakpoint-script-output", Effect::Other, |call| {
        call.client.dialect.update(|dialect| Dialect { lists_scripts: true, ..dialect });
        Ok(Fields::new())
    }),
    ("trace-status", Effect::Other, |_| Ok(Fields::one("supported", 0))),
];

const FEATURES: &[&str] = &[
    "frozen-varobjs",
    "pending-breakpoints",
    "thread-info",
    "data-read-memory-bytes",
    "breakpoint-notifications",
    "language-option",
    "info-gdb-mi-command",
    "undefined-command-error-code",
    "exec-run-start-option",
    "data-disassemble-a-option",
    "simple-values-ref-types",
    "python",
];

/// Runs a line as if the user had typed it, except that an empty one repeats nothing.
pub fn run_typed(session: &mut Session, line: &str) -> Result<Fields> {
    if line.trim().is_empty() { Ok(Fields::new()) } else { logged(session, |session| session.execute_typed(line)) }
}

/// An editor shows its user the console's records, and not the result.
fn logged(session: &mut Session, work: impl FnOnce(&mut Session) -> Result) -> Result<Fields> {
    let outcome = work(session);
    if let Err(error @ (Error::Message(_) | Error::Interrupted)) = &outcome {
        session.output.error(error);
    }
    outcome.map(|()| Fields::new())
}

fn interpreter_exec(call: &mut Call<'_>) -> Result<Fields> {
    let words = call.words()?;
    let [name, _, ..] = &words[..] else { return Err(call.refuse("Usage: -interpreter-exec interp command")) };
    for line in &words[1..] {
        match name.as_str() {
            // Some editors send a whole block as one argument.
            "console" if line.trim_end().contains('\n') => {
                drop(logged(call.session, |session| session.run_text(line))?)
            }
            "console" => drop(run_typed(call.session, line.trim_end())?),
            _ if crate::version_named(name).is_some() => {
                drop(call.console(&format!("interpreter-exec mi {}", quoted(line)))?)
            }
            _ => return Err(call.refuse(&format!("could not find interpreter \"{name}\""))),
        }
    }
    Ok(Fields::new())
}

fn show(call: &mut Call<'_>) -> Result<Fields> {
    match call.session.setting(call.text) {
        // The language's is `auto; currently c`.
        Some(value) if value.starts_with("auto; ") => Ok(Fields::one("value", "auto")),
        Some(value) => Ok(Fields::one("value", value)),
        None if call.text == "version" => version(call),
        None => call.forward("show"),
    }
}

fn version(call: &mut Call<'_>) -> Result<Fields> {
    call.session.output.write(format_args!("GNU gdb {VERSION}\n"));
    Ok(Fields::new())
}

fn complete(call: &mut Call<'_>) -> Result<Fields> {
    let [line] = call.exactly("-complete COMMAND")?;
    let most = call.session.options.max_completions;
    if most == Some(0) {
        return Err(refusal("max-completions is zero, completion is disabled."));
    }
    let (start, words) = call.session.complete(&line);
    let matches: Vec<String> = words.iter().map(|word| format!("{}{word}", &line[..start])).collect();
    let shared = matches.iter().map(String::as_str).reduce(|shared, other| {
        let same = shared.chars().zip(other.chars()).take_while(|(own, others)| own == others);
        &shared[..same.map(|(character, _)| character.len_utf8()).sum()]
    });
    let is_full = most == Some(matches.len());
    Ok(Fields::each("completion", shared)
        .with("matches", Item::list(&matches))
        .with("max_completions_reached", u32::from(is_full)))
}

fn target_features(call: &mut Call<'_>) -> Result<Fields> {
    let features =
        [("async", call.session.options.mi_async), ("reverse", call.session.debugger.history_options().record)];
    Ok(Fields::one("features", Item::list(features.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name))))
}

fn describe_command(call: &mut Call<'_>) -> Result<Fields> {
    let [name] = call.exactly("-info-gdb-mi-command MI_COMMAND_NAME")?;
    Ok(Fields::one("command", Fields::one("exists", find(name.trim_start_matches('-')).is_some())))
}

fn enable_timings(call: &mut Call<'_>) -> Result<Fields> {
    match call.text {
        "" | "yes" | "no" => call.client.timed.set(call.text != "no"),
        _ => return Err(call.refuse("Usage: -enable-timings {yes|no}")),
    }
    Ok(Fields::new())
}

/// The time of day, and the seconds that this process has used for itself and in the system.
pub fn timings() -> (Instant, [f64; 2]) {
    let used = getrusage(UsageWho::RUSAGE_SELF).map(|usage| [usage.user_time(), usage.system_time()]);
    (Instant::now(), used.map_or([0.0; 2], |times| times.map(|time| time.num_microseconds() as f64 / 1e6)))
}

/// How long it has been since [`timings`] gave `start`.
pub fn time_since((began, before): (Instant, [f64; 2])) -> Fields {
    let ([user, system], seconds) = (timings().1, |seconds: f64| format!("{seconds:.5}"));
    Fields::one("wallclock", seconds(began.elapsed().as_secs_f64()))
        .with("user", seconds(user - before[0]))
        .with("system", seconds(system - before[1]))
}
