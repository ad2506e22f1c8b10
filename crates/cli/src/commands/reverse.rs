//! Recording the virtual GPU, and running it backwards.

use lanedb_engine::{Debugger, HistoryOptions, LastWrite, Movement, Writer};
use lanedb_expr::Expression;

use super::data::complete_expression;
use super::gpus::kernel_name;
use crate::arguments::number_or;
use crate::command::{Command, Family, Handler, Needs, Topic};
use crate::console::outln;
use crate::error::{Result, bail};
use crate::setting::Setting;
use crate::shell::Shell;

const MEBIBYTE: u64 = 1 << 20;

/// Its wave may have ended.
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
        backwards("reverse-next", |shell, count| repeat(shell, count, Movement::Line { enter_calls: false }))
            .aliases(&["rn"])
            .usage("[N]")
            .summary("Go back to the start of the lane's previous line, passing over calls."),
        backwards("reverse-step", |shell, count| repeat(shell, count, Movement::Line { enter_calls: true }))
            .aliases(&["rs"])
            .usage("[N]")
            .summary("Go back to the start of the lane's previous line, entering calls at their end."),
        backwards("reverse-stepi", |shell, count| repeat(shell, count, Movement::Instruction { over_calls: false }))
            .aliases(&["rsi"])
            .usage("[N]")
            .summary("Go back one of the lane's instructions."),
        backwards("reverse-nexti", |shell, count| repeat(shell, count, Movement::Instruction { over_calls: true }))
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

fn change(shell: &mut Shell, edit: impl FnOnce(&mut HistoryOptions)) -> Result {
    let mut options = shell.debugger.history_options();
    edit(&mut options);
    Ok(shell.debugger.set_history_options(options)?)
}

fn no_arguments(arguments: &str) -> Result {
    if arguments.is_empty() { Ok(()) } else { bail!("Junk after the command: {arguments}") }
}

fn record(shell: &mut Shell, arguments: &str) -> Result {
    no_arguments(arguments)?;
    if shell.debugger.history_options().record {
        bail!("The virtual GPU is already being recorded.  Use \"record stop\" to stop recording first.");
    }
    change(shell, |options| options.record = true)
}

fn stop_recording(shell: &mut Shell, arguments: &str) -> Result {
    no_arguments(arguments)?;
    if !shell.debugger.history_options().record {
        bail!("No recording is currently active.");
    }
    let was_in_past = shell.debugger.history_status().is_some_and(|status| status.past.is_some());
    change(shell, |options| options.record = false)?;
    outln!(shell, "Process record is stopped and all execution logs are deleted.");
    if was_in_past {
        outln!(shell, "The virtual GPU is back at the present.");
    }
    Ok(())
}

fn info_record(shell: &mut Shell, arguments: &str) -> Result {
    no_arguments(arguments)?;
    if !shell.debugger.history_options().record {
        outln!(shell, "No recording is currently active.");
        return Ok(());
    }
    outln!(shell, "Active record target: the virtual GPU");
    match shell.debugger.history_status().filter(|status| status.newest > 0) {
        None => outln!(shell, "No instructions have been logged."),
        Some(status) => {
            outln!(shell, "{} mode:", if status.past.is_some() { "Replay" } else { "Record" });
            outln!(shell, "Lowest recorded instruction number is {}.", status.oldest + 1);
            status.past.iter().for_each(|past| outln!(shell, "Current instruction number is {}.", past + 1));
            outln!(shell, "Highest recorded instruction number is {}.", status.newest);
            let (count, size) = (status.newest - status.oldest, status.size as f64 / MEBIBYTE as f64);
            outln!(
                shell,
                "Log contains {count} instructions and {} checkpoints, in {size:.1} MiB.",
                status.checkpoints
            );
        }
    }
    outln!(shell, "The limit on its memory, in MiB, is {}.", memory_limit(shell));
    Ok(())
}

fn memory_limit(shell: &Shell) -> String {
    shell.debugger.history_options().limit.map_or("unlimited".into(), |limit| (limit / MEBIBYTE).to_string())
}

fn set_memory_limit(shell: &mut Shell, text: &str) -> Result {
    let limit = number_or(shell, text, "unlimited")?.filter(|&limit| limit != 0);
    change(shell, |options| options.limit = limit.map(|limit| limit.saturating_mul(MEBIBYTE)))
}

fn seed(shell: &Shell) -> String {
    shell.debugger.history_options().seed.map_or("off".into(), |seed| seed.to_string())
}

fn set_seed(shell: &mut Shell, text: &str) -> Result {
    let seed = number_or(shell, text, "off")?;
    change(shell, |options| options.seed = seed)
}

fn reverse_continue(shell: &mut Shell, arguments: &str) -> Result {
    no_arguments(arguments)?;
    if shell.is_typed() && shell.debugger.history_status().is_some() {
        outln!(shell, "Continuing.");
    }
    shell.go_back(Debugger::reverse_continue).map(drop)
}

fn repeat(shell: &mut Shell, count: &str, movement: Movement) -> Result {
    for _ in 0..if count.is_empty() { 1 } else { shell.integer(count)? } {
        if !shell.go_back(|debugger| debugger.reverse_step(&movement))? {
            break;
        }
    }
    Ok(())
}

fn reverse_finish(shell: &mut Shell, arguments: &str) -> Result {
    no_arguments(arguments)?;
    let frame = shell.debugger.selected_frame()?;
    let can_go = shell.selected_thread()?.position.is_some() && shell.debugger.history_status().is_some();
    if can_go && shell.is_typed() && shell.debugger.caller_of(&frame).is_some() {
        outln!(shell, "Run back to call of {}", shell.numbered_frame_line(&frame));
    }
    shell.go_back(|debugger| debugger.reverse_step(&Movement::Finish)).map(drop)
}

fn who_wrote(shell: &mut Shell, text: &str) -> Result {
    if text.is_empty() {
        bail!("Argument required (an object in the GPU's memory).");
    }
    let outcome = shell.debugger.last_write(&Expression::parse(text)?);
    shell.signals.check()?;
    let LastWrite { writer, place } = outcome?;
    let place = place.map(|place| format!(", {}", shell.function_and_line(&place))).unwrap_or_default();
    let answer = match writer {
        Writer::Lane { position, lane, .. } => {
            let ([x, y, z], [i, j, k]) = (position.group, position.work_item(lane));
            let (kernel, dispatch) = (kernel_name(shell, position.kernel), position.dispatch);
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
    outln!(shell, "{text} {answer}.");
    Ok(())
}
