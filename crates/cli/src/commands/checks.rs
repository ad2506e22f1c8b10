//! The findings of `lanedb check`, as stops.

use crate::command::{Family, Topic};
use crate::error::Result;
use crate::setting::{OFF_ON, Setting};
use crate::shell::Shell;

pub const FAMILY: Family = Family {
    topic: Topic::Breakpoints,
    commands: &[],
    settings: &[Setting::choice("check", OFF_ON, |shell| shell.debugger.checks_bugs().into(), set_check)
        .summary("Whether the virtual GPU stops at races, uninitialized reads and barrier divergence.")
        .shows("Stopping at the findings of lanedb check is {}.")],
};

fn set_check(shell: &mut Shell, choice: usize) -> Result {
    shell.debugger.set_checks_bugs(choice == 1);
    Ok(())
}
