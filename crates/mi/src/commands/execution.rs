//! Running the program, and taking or leaving a process.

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
    ("target-detach", Effect::Other, |call| call.console("detach")),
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
    if call.session.debugger.pid().is_some() {
        call.session.debugger.interrupt(is_for_all(call))?;
    }
    Ok(Fields::new())
}
