//! Commands that run other programs.

use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use lanedb_expr::Value;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::error::{Result, bail, error};
use crate::interpreter::{Command, Family, Session, Topic, complete};

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("shell", run_shell)
            .aliases(&["!"])
            .usage("[COMMAND]")
            .summary("Run a shell command.")
            .complete(complete::path),
        Command::new("make", |session, text| run_shell(session, &format!("make {text}")))
            .usage("[ARGUMENTS]")
            .summary("Run `make`."),
        Command::new("pipe", pipe)
            .aliases(&["|"])
            .usage("COMMAND | SHELL-COMMAND")
            .summary("Send a command's output to a shell command."),
    ],
    settings: &[],
};

fn run_shell(session: &mut Session, line: &str) -> Result {
    run_with_input(session, line, None)
}

fn run_with_input(session: &Session, line: &str, input: Option<String>) -> Result {
    let mut shell = std::process::Command::new(std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into()));
    if !line.is_empty() {
        shell.args(["-c", line]);
    }
    // A terminal's Ctrl-C reaches the shell by itself. With no terminal, the debugger has to end it.
    let mut cancel = None;
    if let Some([_, output, error]) = session.frontend.child_streams()? {
        shell.stdin(Stdio::null()).stdout(output).stderr(error).process_group(0);
        cancel = session.debugger.cancel.as_ref();
    }
    let mut child = if input.is_some() { shell.stdin(Stdio::piped()) } else { &mut shell }.spawn()?;
    let (group, (ended, running)) = (Pid::from_raw(child.id() as i32), std::io::pipe()?);
    let waiter = std::thread::spawn(move || {
        let _closed_at_the_end = running;
        // A reader such as `head` may stop early.
        let _ = child.stdin.take().zip(input).map(|(mut stdin, text)| stdin.write_all(text.as_bytes()));
        child.wait()
    });
    if let Some(cancel) = cancel {
        let mut fds = [ended.as_fd(), cancel.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        while poll(&mut fds, PollTimeout::NONE) == Err(nix::Error::EINTR) {}
        if fds[0].any() == Some(false) {
            let _ = killpg(group, Signal::SIGKILL);
        }
    }
    let status = waiter.join().map_err(|_| error!("Cannot wait for the shell."))??;
    session.debugger.store.set("_shell_exitcode", status.code().map_or_else(Value::void, Value::int));
    Ok(())
}

fn pipe(session: &mut Session, text: &str) -> Result {
    let Some((command, line)) = text.split_once('|') else { bail!("Missing delimiter before SHELL_COMMAND") };
    let styled = std::mem::take(&mut session.output.styled);
    let (outcome, output) = session.capture(|session| session.execute(command));
    session.output.styled = styled;
    outcome?;
    run_with_input(session, line.trim(), Some(output))
}
