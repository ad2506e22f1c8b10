//! Commands that run other programs.

use std::io::Write;
use std::process::Stdio;

use lanedb_expr::Value;

use crate::error::{Result, bail};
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

fn start_shell(session: &Session, line: &str, piped: bool) -> Result<std::process::Child> {
    let mut shell = std::process::Command::new(std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into()));
    if !line.is_empty() {
        shell.args(["-c", line]);
    }
    if let Some([_, output, error]) = session.frontend.child_streams()? {
        shell.stdin(Stdio::null()).stdout(output).stderr(error);
    }
    if piped {
        shell.stdin(Stdio::piped());
    }
    Ok(shell.spawn()?)
}

fn await_shell(session: &Session, mut child: std::process::Child) -> Result {
    session.debugger.store.set("_shell_exitcode", child.wait()?.code().map_or_else(Value::void, Value::int));
    Ok(())
}

fn run_shell(session: &mut Session, line: &str) -> Result {
    await_shell(session, start_shell(session, line, false)?)
}

fn pipe(session: &mut Session, text: &str) -> Result {
    let Some((command, line)) = text.split_once('|') else { bail!("Missing delimiter before SHELL_COMMAND") };
    let styled = std::mem::take(&mut session.output.styled);
    let (outcome, output) = session.capture(|session| session.execute(command));
    session.output.styled = styled;
    outcome?;
    let mut child = start_shell(session, line.trim(), true)?;
    if let Some(mut input) = child.stdin.take() {
        // A reader such as `head` may stop early.
        let _ = input.write_all(output.as_bytes());
    }
    await_shell(session, child)
}
