//! What goes wrong around a debugger. Each fault must end with a clear message, a usable debugger or a clean exit, no
//! process or temporary file left behind, and the terminal as it was.

mod damage;
mod departure;
mod endurance;
mod mishaps;
mod names;
mod session;
mod surroundings;

use std::path::PathBuf;

use lanedb_testkit::{Compiler, Program, Result, Test};

use crate::support::program;

pub fn tests() -> Vec<Test> {
    [mishaps::tests(), departure::tests(), endurance::tests(), surroundings::tests(), damage::tests(), names::tests()]
        .into_iter()
        .flatten()
        .collect()
}

fn victim() -> Program {
    program("faults/victim.hip").compiler(Compiler::Amd)
}

/// The executable, and a `break` command for the line with this marker.
fn victim_and_break(marker: &str) -> Result<(PathBuf, String)> {
    Ok((victim().build()?, format!("break victim.hip:{}", victim().line(marker)?)))
}

/// How many times to try something: `full` if `LANEDB_STRESS` is set.
fn rounds(quick: usize, full: usize) -> usize {
    if std::env::var_os("LANEDB_STRESS").is_some() { full } else { quick }
}
