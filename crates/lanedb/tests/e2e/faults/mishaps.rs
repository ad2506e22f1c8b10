//! The program comes to harm in the middle of a kernel and a HIP call, of a step, or of a call from the debugger.

use lanedb_testkit::{Result, Test};

use super::session::Session;
use super::{victim, victim_and_break};

const CALL_LOST: &str = "exited while in a function called";

/// Each mishap, and what the command that it happens under prints: `continue`, `next`, and a call.
const MISHAPS: &[(&str, [&str; 3])] = &[
    ("killed", ["terminated with signal SIGKILL", "terminated with signal SIGKILL", CALL_LOST]),
    ("crash", ["received signal SIGSEGV", "received signal SIGSEGV", "SIGSEGV"]),
    ("exit", ["exited with code 03", "exited with code 03", CALL_LOST]),
    ("exec", ["exited with code 04", "executing new program", CALL_LOST]),
    ("fork", ["exited normally", "flags->lingering = 0", "= (void *) 0x0"]),
    ("scribble", ["exited normally", "flags->lingering = 0", "= (void *) 0x0"]),
    // The main thread may or may not have got its answer first, so only the debugger's fate is certain.
    ("close", ["", "", "= (void *) 0x0"]),
    ("nonsense", ["", "", "= (void *) 0x0"]),
];

pub fn tests() -> Vec<Test> {
    let test = |&(name, outputs)| Test::new(format!("faults::mishaps::{name}"), move || suffer(name, outputs));
    MISHAPS.iter().map(test).collect()
}

/// One session goes through all three, so each run also shows that the one before left it usable.
fn suffer(mishap: &str, [running, stepping, calling]: [&str; 3]) -> Result<()> {
    let (executable, break_in_kernel) = victim_and_break("linger")?;
    let mut session = Session::start(&executable)?;
    session.expect(&break_in_kernel, "Breakpoint 1")?;
    for (command, output) in [("continue", running), ("next", stepping)] {
        session.expect(&format!("run {mishap}"), "hit Breakpoint 1")?;
        session.expect(command, output)?;
        session.expect("info threads", "")?;
    }
    session.expect(&format!("tbreak victim.hip:{}", victim().line("launch")?), "breakpoint 2")?;
    session.expect("run nothing", "Temporary breakpoint 2")?;
    session.expect(&format!("print suffer(\"{mishap}\")"), calling)?;
    session.expect("run nothing", "hit Breakpoint 1")?;
    session.expect("continue", "exited normally")?;
    session.quit()
}
