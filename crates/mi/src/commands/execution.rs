//! Running the program, and taking or leaving a process.

use lanedb_engine::Selection;
use lanedb_session::Result;

use super::{Call, Command, Effect};
use crate::describe;
use crate::syntax::Fields;

pub const FAMILY: &[Command] = &[
    ("exec-run", Effect::Other, run),
    ("exec-continue", Effect::Other, resume),
    ("exec-next", Effect::Other, |call| step(call, "next")),
    ("exec-step", Effect::Other, |call| step(call, "step")),
    ("exec-next-instruction", Effect::Other, |call| step(call, "nexti")),
    ("exec-step-instruction", Effect::Other, |call| step(call, "stepi")),
    ("exec-finish", Effect::Other, |call| step(call, "finish")),
    ("exec-until", Effect::Other, |call| let_go(call, &format!("until {}", call.words()?.join(" ")))),
    ("exec-jump", Effect::Other, |call| let_go(call, &format!("jump {}", call.words()?.join(" ")))),
    ("exec-return", Effect::Other, force_return),
    ("exec-interrupt", Effect::Interrupts, interrupt),
    ("target-attach", Effect::Other, |call| call.forward("attach")),
    ("target-detach", Effect::Other, detach),
    ("target-select", Effect::Other, |call| call.forward("target")),
];

fn let_go(call: &mut Call<'_>, line: &str) -> Result<Fields> {
    call.console(&format!("{line}{}", if call.in_background { "&" } else { "" }))
}

fn run(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["--start"])?;
    match options.words.first() {
        Some(word) => Err(call.refuse(&format!("Invalid argument: {word}"))),
        None => let_go(call, if options.has("--start") { "start" } else { "run" }),
    }
}

/// Whether the command is for every thread, where the mode lets it be for one.
fn is_for_all(call: &Call<'_>) -> bool {
    call.session.debugger.is_non_stop() && (call.context.all || call.context.group.is_some())
}

fn resume(call: &mut Call<'_>) -> Result<Fields> {
    if is_for_all(call) { let_go(call, "continue -a") } else { step(call, "continue") }
}

fn step(call: &mut Call<'_>, command: &str) -> Result<Fields> {
    let options = call.options(&["--reverse"])?;
    let line = format!("{command} {}", options.words.join(" "));
    if options.has("--reverse") { call.console(&format!("reverse-{line}")) } else { let_go(call, &line) }
}

fn force_return(call: &mut Call<'_>) -> Result<Fields> {
    call.console(&format!("return {}", call.words()?.join(" ")))?;
    Ok(describe::selection(call.session))
}

fn interrupt(call: &mut Call<'_>) -> Result<Fields> {
    let (all, debugger) = (is_for_all(call), &mut call.session.debugger);
    if all && call.context.group.is_some() && debugger.has_several_inferiors() {
        let own = debugger.current_inferior();
        for thread in debugger.threads().into_iter().filter(|thread| thread.inferior == own && thread.running) {
            // One that has ended meanwhile needs no stopping.
            if debugger.select(Selection { thread: thread.number, lane: thread.lane, level: 0 }).is_ok() {
                debugger.interrupt(false)?;
            }
        }
    } else if debugger.pid().is_some() {
        debugger.interrupt(all)?;
    }
    Ok(Fields::new())
}

/// It may be given a process's id, or a thread group's.
fn detach(call: &mut Call<'_>) -> Result<Fields> {
    let inferior = match call.text.parse::<u32>() {
        _ if call.text.is_empty() => return call.console("detach"),
        Ok(pid) => {
            let found = call.session.debugger.inferiors().into_iter().find(|inferior| inferior.pid == Some(pid));
            found.ok_or_else(|| call.refuse("Thread group is empty"))?.id.0
        }
        Err(_) => super::threads::group_number(call.text)?,
    };
    call.console(&format!("detach inferiors {inferior}"))
}
