//! `lanedb exec` on a terminal.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use lanedb_testkit::{Compiler, Result, Terminal, Test, ensure, tests};

use crate::support::{LANEDB, program};

const SIGINT: i32 = 2;

pub fn tests() -> Vec<Test> {
    tests![a_long_wait_shows_the_kernel_until_it_is_interrupted]
}

fn a_long_wait_shows_the_kernel_until_it_is_interrupted() -> Result<()> {
    let mut command = Command::new(LANEDB);
    let hanging = program("runtime/process.hip").compiler(Compiler::Upstream).level(2).build()?;
    command.arg("exec").arg(hanging).arg("hang").env("TERM", "xterm");
    let mut terminal = Terminal::start(command)?;
    let shown = terminal.read_until(|text| text.contains("blocks of pass"))?;
    ensure!(shown.contains(" s, launch 1: 0% of 1 blocks of pass"), "it showed {shown:?}");
    terminal.type_keys("\x03")?;
    let status = terminal.wait()?;
    ensure!(status.signal() == Some(SIGINT), "it ended with {status}");
    Ok(())
}
