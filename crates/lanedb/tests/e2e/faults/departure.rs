//! lanedb goes away: a program that it started ends too, and one that it attached to runs on.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::process::{Command, Stdio};

use lanedb_testkit::{Context, PATIENCE, Result, Terminal, Test, ensure, tests};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::session::{Session, number_after};
use super::{victim, victim_and_break};
use crate::support::{LANEDB, program};

pub fn tests() -> Vec<Test> {
    tests![
        a_signal_ends_the_program_too,
        the_end_of_input_ends_both,
        a_closed_terminal_ends_both,
        an_attached_program_runs_on
    ]
}

fn a_signal_ends_the_program_too() -> Result<()> {
    let (executable, break_in_kernel) = victim_and_break("linger")?;
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT, Signal::SIGKILL] {
        for running in [false, true] {
            let mut session = Session::start(&executable)?;
            session.expect(&break_in_kernel, "Breakpoint 1")?;
            session.expect("run hang", "hit Breakpoint 1")?;
            if running {
                session.type_until("continue\n", "hanging")?;
            }
            kill(Pid::from_raw(session.pid), signal)?;
            // Nothing can tidy the terminal after SIGKILL.
            let modes = if signal == Signal::SIGKILL { "" } else { "same modes" };
            let end = session.aftermath()?;
            ensure!(end.starts_with(&format!("status {}, {modes}", 128 + signal as i32)), "{signal}, {running}: {end}");
        }
    }
    Ok(())
}

fn the_end_of_input_ends_both() -> Result<()> {
    let mut session = Session::start(&victim().build()?)?;
    session.type_until("run hang\n", "hanging")?;
    session.interrupt()?;
    session.type_until("\x04", "")?;
    let end = session.aftermath()?;
    ensure!(end == "status 0, same modes", "{end}");
    Ok(())
}

fn a_closed_terminal_ends_both() -> Result<()> {
    for keys in ["", "\x03"] {
        // Dropping the terminal kills only the shell, as `-m` gives lanedb a process group of its own.
        let mut shell = Command::new("sh");
        shell.args([
            "-mc",
            r#"sh -c 'echo "pid $$"; exec "$@"' sh "$@"; :"#,
            "sh",
            LANEDB,
            "-q",
            "-nx",
            "-ex",
            "run hang",
        ]);
        shell.arg(victim().build()?);
        let mut terminal = Terminal::start(shell)?;
        let output = terminal.read_until(|text| text.contains("hanging") && text.ends_with('\n'))?;
        let processes = [watch(number_after(&output, "pid ")?)?, watch(number_after(&output, "hanging ")?)?];
        terminal.type_keys(keys)?;
        terminal.read_until(|text| keys.is_empty() || text.ends_with("(lanedb) "))?;
        drop(terminal);
        for process in processes {
            let ended = poll(&mut [PollFd::new(process.as_fd(), PollFlags::POLLIN)], PollTimeout::try_from(PATIENCE)?)?;
            ensure!(ended == 1, "a process outlived its terminal, after {keys:?}");
        }
    }
    Ok(())
}

/// A descriptor that becomes readable when the process has ended.
fn watch(pid: i32) -> Result<OwnedFd> {
    // SAFETY: the call takes no pointer.
    let descriptor = nix::errno::Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor as i32) })
}

fn an_attached_program_runs_on() -> Result<()> {
    let executable = program("editor/host.c").build()?;
    let mut child = Command::new(&executable).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = child.stdin.take().context("it is piped")?;
    let mut answers = BufReader::new(child.stdout.take().context("it is piped")?).lines();
    let mut converse = || -> Result<()> {
        writeln!(input, "hello")?;
        ensure!(answers.next().transpose()?.as_deref() == Some("got hello"), "the program has died");
        Ok(())
    };
    converse()?;
    for signal in [None, Some(Signal::SIGTERM), Some(Signal::SIGHUP), Some(Signal::SIGQUIT), Some(Signal::SIGKILL)] {
        let mut session = Session::start(&executable)?;
        session.expect(&format!("attach {}", child.id()), "Attaching")?;
        session.expect("break answer", "Breakpoint 1")?;
        session.expect("watch large[0]", "watchpoint 2")?;
        if let Some(signal) = signal {
            session.type_until("continue\n", "Continuing.")?;
            kill(Pid::from_raw(session.pid), signal)?;
            session.aftermath()?;
        } else {
            session.quit()?;
        }
        converse()?;
    }
    drop(input);
    ensure!(child.wait()?.success());
    Ok(())
}
