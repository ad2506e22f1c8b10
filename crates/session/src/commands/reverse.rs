//! Recording the virtual GPU, and running it backwards.

use lanedb_engine::{Debugger, HistoryOptions, LastWrite, Movement, Writer};
use lanedb_expr::Expression;

use super::data::complete_expression;
use super::gpus::kernel_name;
use crate::error::{Result, bail};
use crate::interpreter::arguments::number_or;
use crate::interpreter::{Command, Family, Handler, Needs, Session, Setting, Topic};
use crate::output::outln;

const MEBIBYTE: u64 = 1 << 20;

/// A reverse step needs no live thread, since it can go back into a wave that has ended.
const fn backwards(name: &'static str, run: Handler) -> Command {
    Command::new(name, run).needs(Needs::Process)
}

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        Command::new("record", record)
            .aliases(&["rec"])
            .once()
            .summary("Record the virtual GPU from now on, so that its kernels can be run backwards.")
            .details(
                "It may be typed before `run`. While it records, waves run one at a time, in the same order in \
                 every run.",
            ),
        Command::new("record full", record).once().summary("The same as `record`."),
        Command::new("record stop", stop_recording)
            .once()
            .summary("Stop recording, forget the history and return to the present."),
        Command::new("info record", info_record).summary("Show how much is recorded, and where in it the program is."),
        Command::new("reverse-continue", reverse_continue)
            .needs(Needs::Process)
            .aliases(&["rc"])
            .summary("Run the virtual GPU backwards to a breakpoint, a watchpoint or the start of its history.")
            .details("A watchpoint stops it just before the write, in the lane that made it. The host doesn't move."),
        backwards("reverse-next", |session, count| repeat(session, count, Movement::Line { enter_calls: false }))
            .aliases(&["rn"])
            .usage("[N]")
            .summary("Go back to the start of the lane's previous line, passing over calls."),
        backwards("reverse-step", |session, count| repeat(session, count, Movement::Line { enter_calls: true }))
            .aliases(&["rs"])
            .usage("[N]")
            .summary("Go back to the start of the lane's previous line, entering calls at their end."),
        backwards("reverse-stepi", |session, count| {
            repeat(session, count, Movement::Instruction { over_calls: false })
        })
        .aliases(&["rsi"])
        .usage("[N]")
        .summary("Go back one of the lane's instructions."),
        backwards("reverse-nexti", |session, count| repeat(session, count, Movement::Instruction { over_calls: true }))
            .aliases(&["rni"])
            .usage("[N]")
            .summary("Go back one of the lane's instructions, passing over a call."),
        backwards("reverse-finish", reverse_finish)
            .needs(Needs::StoppedThread)
            .summary("Go back to where the selected frame was called."),
        Command::new("who-wrote", who_wrote)
            .needs(Needs::Process)
            .usage("EXPRESSION")
            .summary("Say which thread and line, or which copy, last wrote an object in the GPU's memory.")
            .details("It needs `record`, and doesn't move the program.")
            .complete(complete_expression),
    ],
    settings: &[
        Setting::text("record memory-limit", memory_limit, set_memory_limit)
            .summary("How many MiB the history may take before its oldest part goes, or `unlimited`.")
            .shows("The limit on the history's memory, in MiB, is {}."),
        Setting::text("schedule-seed", seed, set_seed)
            .summary("A number that fixes the order of the virtual GPU's waves, or `off`. All but 0 shuffle them.")
            .shows("The seed of the virtual GPU's schedule is {}."),
    ],
};

fn change(session: &mut Session, edit: impl FnOnce(&mut HistoryOptions)) -> Result {
    let mut options = session.debugger.history_options();
    edit(&mut options);
    Ok(session.debugger.set_history_options(options)?)
}

fn no_arguments(arguments: &str) -> Result {
    if arguments.is_empty() { Ok(()) } else { bail!("Junk after the command: {arguments}") }
}

fn record(session: &mut Session, arguments: &str) -> Result {
    no_arguments(arguments)?;
    if session.debugger.history_options().record {
        bail!("The virtual GPU is already being recorded.  Use \"record stop\" to stop recording first.");
    }
    change(session, |options| options.record = true)
}

fn stop_recording(session: &mut Session, arguments: &str) -> Result {
    no_arguments(arguments)?;
    if !session.debugger.history_options().record {
        bail!("No recording is currently active.");
    }
    let was_in_past = session.debugger.history_status().is_some_and(|status| status.past.is_some());
    change(session, |options| options.record = false)?;
    outln!(session, "Process record is stopped and all execution logs are deleted.");
    if was_in_past {
        outln!(session, "The virtual GPU is back at the present.");
    }
    Ok(())
}

fn info_record(session: &mut Session, arguments: &str) -> Result {
    no_arguments(arguments)?;
    if !session.debugger.history_options().record {
        outln!(session, "No recording is currently active.");
        return Ok(());
    }
    outln!(session, "Active record target: the virtual GPU");
    match session.debugger.history_status().filter(|status| status.newest > 0) {
        None => outln!(session, "No instructions have been logged."),
        Some(status) => {
            outln!(session, "{} mode:", if status.past.is_some() { "Replay" } else { "Record" });
            outln!(session, "Lowest recorded instruction number is {}.", status.oldest + 1);
            status.past.iter().for_each(|past| outln!(session, "Current instruction number is {}.", past + 1));
            outln!(session, "Highest recorded instruction number is {}.", status.newest);
            let (count, size) = (status.newest - status.oldest, status.size as f64 / MEBIBYTE as f64);
            outln!(
                session,
                "Log contains {count} instructions and {} checkpoints, in {size:.1} MiB.",
                status.checkpoints
            );
        }
    }
    outln!(session, "The limit on its memory, in MiB, is {}.", memory_limit(session));
    Ok(())
}

fn memory_limit(session: &Session) -> String {
    session.debugger.history_options().limit.map_or("unlimited".into(), |limit| (limit / MEBIBYTE).to_string())
}

fn set_memory_limit(session: &mut Session, text: &str) -> Result {
    let limit = number_or(session, text, "unlimited")?.filter(|&limit| limit != 0);
    change(session, |options| options.limit = limit.map(|limit| limit.saturating_mul(MEBIBYTE)))
}

fn seed(session: &Session) -> String {
    session.debugger.history_options().seed.map_or("off".into(), |seed| seed.to_string())
}

fn set_seed(session: &mut Session, text: &str) -> Result {
    let seed = number_or(session, text, "off")?;
    change(session, |options| options.seed = seed)
}

fn reverse_continue(session: &mut Session, arguments: &str) -> Result {
    no_arguments(arguments)?;
    if session.is_typed() && session.debugger.history_status().is_some() {
        outln!(session, "Continuing.");
    }
    session.run_backwards(Debugger::reverse_continue).map(drop)
}

fn repeat(session: &mut Session, count: &str, movement: Movement) -> Result {
    for _ in 0..if count.is_empty() { 1 } else { session.integer(count)? } {
        if !session.run_backwards(|debugger| debugger.reverse_step(&movement))? {
            break;
        }
    }
    Ok(())
}

fn reverse_finish(session: &mut Session, arguments: &str) -> Result {
    no_arguments(arguments)?;
    let frame = session.debugger.selected_frame()?;
    let can_go = session.selected_thread()?.position.is_some() && session.debugger.history_status().is_some();
    if can_go && session.is_typed() && session.debugger.caller_of(&frame).is_some() {
        outln!(session, "Run back to call of {}", session.numbered_frame_line(&frame));
    }
    session.run_backwards(|debugger| debugger.reverse_step(&Movement::Finish)).map(drop)
}

fn who_wrote(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("Argument required (an object in the GPU's memory).");
    }
    let outcome = session.debugger.last_write(&Expression::parse(text)?);
    session.check_interrupt()?;
    let LastWrite { writer, place } = outcome?;
    let place = place.map(|place| format!(", {}", session.function_and_line(&place))).unwrap_or_default();
    let answer = match writer {
        Writer::Lane { position, lane, .. } => {
            let ([x, y, z], [i, j, k]) = (position.group, position.work_item(lane));
            let (kernel, dispatch) = (kernel_name(session, position.kernel), position.dispatch);
            format!(
                "was last written by block ({x},{y},{z}), thread ({i},{j},{k}) of {kernel}, dispatch {dispatch}{place}"
            )
        }
        Writer::Transfer(_) => format!("was last written by a host copy or fill{place}"),
        Writer::Host => "was last written by the host's own code".into(),
        Writer::Runtime => "has the value that it was loaded or launched with".into(),
        Writer::Debugger => "was last written from this debugger".into(),
        Writer::Nobody => "was never written".into(),
        Writer::Unknown => "was not written since the start of the history".into(),
    };
    outln!(session, "{text} {answer}.");
    Ok(())
}
