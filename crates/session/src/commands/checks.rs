//! The findings of `lanedb check`, as stops.

use crate::error::Result;
use crate::interpreter::{Family, OFF_ON, Session, Setting, Topic};

pub const FAMILY: Family = Family {
    topic: Topic::Breakpoints,
    commands: &[],
    settings: &[Setting::choice("check", OFF_ON, |session| session.debugger.checks_bugs().into(), set_check)
        .summary("Whether the virtual GPU stops at races, uninitialized reads and barrier divergence.")
        .shows("Stopping at the findings of lanedb check is {}.")],
};

fn set_check(session: &mut Session, choice: usize) -> Result {
    session.debugger.set_checks_bugs(choice == 1);
    Ok(())
}
