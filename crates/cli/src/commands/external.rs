//! Commands that run other programs.

use std::io::Write;
use std::process::Stdio;

use lanedb_expr::Value;

use crate::command::{Command, Family, Topic};
use crate::complete;
use crate::error::{Result, bail};
use crate::shell::Shell;

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("shell", run_shell)
            .aliases(&["!"])
            .usage("[COMMAND]")
            .summary("Run a shell command.")
            .complete(complete::path),
        Command::new("make", |shell, text| run_shell(shell, &format!("make {text}")))
            .usage("[ARGUMENTS]")
            .summary("Run `make`."),
        Command::new("pipe", pipe)
            .aliases(&["|"])
            .usage("COMMAND | SHELL-COMMAND")
            .summary("Send a command's output to a shell command."),
    ],
    settings: &[],
};

fn start_shell(line: &str, input: Stdio) -> Result<std::process::Child> {
    let program = std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into());
    let arguments = if line.is_empty() { &[][..] } else { &["-c", line] };
    Ok(std::process::Command::new(program).args(arguments).stdin(input).spawn()?)
}

fn await_shell(shell: &Shell, mut child: std::process::Child) -> Result {
    shell.debugger.store.set("_shell_exitcode", child.wait()?.code().map_or_else(Value::void, Value::int));
    Ok(())
}

fn run_shell(shell: &mut Shell, line: &str) -> Result {
    await_shell(shell, start_shell(line, Stdio::inherit())?)
}

fn pipe(shell: &mut Shell, text: &str) -> Result {
    let Some((command, line)) = text.split_once('|') else { bail!("Missing delimiter before SHELL_COMMAND") };
    let styled = std::mem::take(&mut shell.output.styled);
    let (outcome, output) = shell.capture(|shell| shell.execute(command));
    shell.output.styled = styled;
    outcome?;
    let mut child = start_shell(line.trim(), Stdio::piped())?;
    if let Some(mut input) = child.stdin.take() {
        // A reader such as `head` may stop early.
        let _ = input.write_all(output.as_bytes());
    }
    await_shell(shell, child)
}
