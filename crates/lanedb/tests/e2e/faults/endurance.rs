//! Many threads, many interruptions, many runs.

use lanedb_testkit::{Result, Test, ensure, tests};

use super::session::{Session, number_after};
use super::{rounds, victim, victim_and_break};
use crate::support::program;

pub fn tests() -> Vec<Test> {
    tests![each_thread_stops_once_while_signals_arrive, a_spinning_kernel_is_interrupted_often, runs_leak_nothing]
}

fn each_thread_stops_once_while_signals_arrive() -> Result<()> {
    let count = rounds(50, 1000);
    let mut session = Session::start(&program("faults/crowd.c").flags(["-pthread"]).build()?)?;
    session.expect("handle SIGUSR1 nostop noprint", "SIGUSR1")?;
    session.expect("break meet", "Breakpoint 1")?;
    let mut stopped = std::collections::HashSet::new();
    for round in 0..count {
        let command = if round == 0 { format!("run {count}") } else { "continue".to_owned() };
        let output = session.expect(&command, "hit Breakpoint 1")?;
        let line = output.lines().find(|line| line.contains("hit Breakpoint")).unwrap_or_default();
        ensure!(stopped.insert(number_after(line, "Thread ")?), "a thread stopped twice: {line}");
    }
    session.expect("continue", &format!("{count} signals handled"))?;
    session.quit()
}

fn a_spinning_kernel_is_interrupted_often() -> Result<()> {
    let mut session = Session::start(&victim().build()?)?;
    session.type_until("run hang\n", "hanging")?;
    for _ in 0..rounds(30, 1000) {
        let output = session.interrupt()?;
        ensure!(output.matches("received signal SIGINT").count() == 1, "{output}");
        session.type_until("continue\n", "Continuing.")?;
    }
    session.interrupt()?;
    session.expect("print ::flags->released = 1", "= 1")?;
    session.expect("continue", "exited normally")?;
    session.quit()
}

fn runs_leak_nothing() -> Result<()> {
    const WARM_UP: usize = 4;
    /// Far less than a run takes, and more than the allocator's noise.
    const SLACK_KIB: i32 = 16 << 10;
    let (executable, break_in_kernel) = victim_and_break("after")?;
    let mut session = Session::start(&executable)?;
    session.expect(&break_in_kernel, "Breakpoint 1")?;
    let mut use_after = |runs: usize| -> Result<(i32, usize)> {
        for _ in 0..runs {
            session.expect("run nothing", "hit Breakpoint 1")?;
            session.expect("thread apply all backtrace", "main")?;
        }
        let folder = std::path::PathBuf::from(format!("/proc/{}", session.pid));
        let memory = number_after(&std::fs::read_to_string(folder.join("status"))?, "RssAnon:")?;
        Ok((memory, folder.join("fd").read_dir()?.count() + folder.join("task").read_dir()?.count()))
    };
    let runs = rounds(8, 100);
    let (early, late) = (use_after(WARM_UP)?, use_after(runs)?);
    let report = format!("KiB and descriptors plus threads went from {early:?} to {late:?}");
    // The last run's threads may still be on their way out, but a leak would be one for each run.
    ensure!(late.0 < early.0 + SLACK_KIB && late.1 < early.1 + runs, "{report}");
    session.quit()
}
