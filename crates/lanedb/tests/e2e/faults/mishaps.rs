//! The program comes to harm in the middle of a kernel and a HIP call, of a wave's step, of a host thread's step, or of
//! a call from the debugger.

use lanedb_testkit::{Result, Test, ensure};

use super::session::Session;
use super::{victim, victim_and_break};

const CALL_LOST: &str = "exited while in a function called";
const GPU_LOST: &str = "the connection to the virtual GPU is lost";
const KILLED: &str = "terminated with signal SIGKILL";
const FAULTED: &str = "received signal SIGSEGV";
const RETURNED: &str = "= (void *) 0x0";

/// Each mishap, and what is printed by the end of the run when it happens under `continue`, a wave's `next`, a host
/// thread's `finish`, and a call.
const MISHAPS: &[(&str, [&str; 4])] = &[
    ("killed", [KILLED, KILLED, KILLED, CALL_LOST]),
    ("crash", [FAULTED, FAULTED, FAULTED, "The called function received SIGSEGV."]),
    ("exit", ["exited with code 03", "exited with code 03", "exited with code 03", CALL_LOST]),
    (
        "exec",
        ["exited with code 04", "executing new program", "executing new program", "called exec while in a function"],
    ),
    ("fork", ["exited normally", "flags->lingering = 0", RETURNED, RETURNED]),
    ("scribble", ["exited normally", "flags->lingering = 0", RETURNED, RETURNED]),
    ("close", [GPU_LOST; 4]),
    ("nonsense", ["sent the virtual GPU a malformed message"; 4]),
];

pub fn tests() -> Vec<Test> {
    let test = |&(name, outputs)| Test::new(format!("faults::mishaps::{name}"), move || suffer(name, outputs));
    MISHAPS.iter().map(test).collect()
}

/// One session goes through all four, so each run also shows that the one before left it usable.
fn suffer(mishap: &str, outputs: [&str; 4]) -> Result<()> {
    let (executable, break_in_kernel) = victim_and_break("linger")?;
    let (run, call) = (format!("run {mishap}"), format!("print suffer(\"{mishap}\")"));
    let situations = [
        (break_in_kernel.clone(), run.as_str(), "continue"),
        (break_in_kernel, &run, "next"),
        ("break suffer".to_owned(), &run, "finish"),
        (format!("break victim.hip:{}", victim().line("launch")?), "run nothing", &call),
    ];
    let mut session = Session::start(&executable)?;
    for ((stop, start, command), wanted) in situations.into_iter().zip(outputs) {
        session.expect(&stop, "Breakpoint")?;
        session.expect(start, "Breakpoint")?;
        session.expect("delete", "")?;
        let mut output = session.expect(command, "")?;
        while !output.contains("No threads.") {
            output += &session.expect("continue", "")?;
            output += &session.expect("info threads", "")?;
        }
        ensure!(output.contains(wanted), "`{command}` lacks `{wanted}`:\n{output}");
    }
    session.expect("run nothing", "exited normally")?;
    session.quit()
}
