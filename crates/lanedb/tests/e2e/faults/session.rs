//! lanedb on a terminal, with a check of what it leaves behind.

use std::path::Path;
use std::process::Command;

use lanedb_testkit::{Context, Result, Terminal, ensure};
use tempfile::TempDir;

use crate::support::LANEDB;

const PROMPT: &str = "(lanedb) ";

/// Says lanedb's process id, runs it, and says its exit status and whether the terminal's modes have changed. The
/// pipe ends only when lanedb and all that it started have.
const WRAPPER: &str = r#"
    trap '' INT
    modes=$(stty -g)
    status=$({ sh -c 'echo "pid $$"; exec "$@"' sh "$@" 9>&1 >&2; printf '\n%s\n' $?; } | tail -n 1)
    test "$modes" = "$(stty -g)" && echo "status $status, same modes" || echo "status $status, other modes"
"#;

pub struct Session {
    terminal: Terminal,
    temporary: TempDir,
    pub pid: i32,
}

impl Session {
    pub fn start(program: &Path) -> Result<Session> {
        Session::start_under(&[], program)
    }

    /// Starts lanedb through a command that ends by replacing itself with its arguments.
    pub fn start_under(launcher: &[&str], program: &Path) -> Result<Session> {
        let temporary = tempfile::tempdir()?;
        let mut command = Command::new("sh");
        command.args(["-c", WRAPPER, "sh"]).args(launcher).args([LANEDB, "-q", "-nx", "-ex", "set confirm off"]);
        command.args(["-ex", "set breakpoint pending on"]).arg(program);
        command.env("TMPDIR", temporary.path()).current_dir(&temporary);
        let mut terminal = Terminal::start(command)?;
        let pid = number_after(&terminal.read_until(|text| text.ends_with(PROMPT))?, "pid ")?;
        Ok(Session { terminal, temporary, pid })
    }

    /// Types `keys`, and gives the output until it has `wanted`.
    pub fn type_until(&mut self, keys: &str, wanted: &str) -> Result<String> {
        self.exchange(keys, |text| text.contains(wanted))
    }

    /// Runs a command, and gives the output until it has `wanted` and then a prompt.
    pub fn expect(&mut self, command: &str, wanted: &str) -> Result<String> {
        self.exchange(&format!("{command}\n"), |text| {
            text.split_once(wanted).is_some_and(|(_, rest)| rest.contains(PROMPT))
        })
    }

    fn exchange(&mut self, keys: &str, enough: impl Fn(&str) -> bool) -> Result<String> {
        self.terminal.type_keys(keys)?;
        let output = self.terminal.read_until(&enough).with_context(|| format!("after {keys:?}"))?;
        ensure!(enough(&output), "after {keys:?}, lanedb ended with:\n{output}");
        Ok(output)
    }

    pub fn interrupt(&mut self) -> Result<String> {
        self.type_until("\x03", PROMPT)
    }

    /// Waits until lanedb and its program have gone, and gives the wrapper's last words.
    pub fn aftermath(mut self) -> Result<String> {
        let output = self.terminal.read_until(|_| false)?;
        let litter: Vec<_> = self.temporary.path().read_dir()?.collect::<Result<_, _>>()?;
        ensure!(litter.is_empty(), "left behind: {litter:?}");
        Ok(output.rfind("status ").map_or(&*output, |start| &output[start..]).trim().to_owned())
    }

    pub fn quit(mut self) -> Result<()> {
        self.terminal.type_keys("quit\n")?;
        let end = self.aftermath()?;
        ensure!(end == "status 0, same modes", "{end}");
        Ok(())
    }
}

pub fn number_after(text: &str, label: &str) -> Result<i32> {
    let (_, rest) = text.split_once(label).with_context(|| format!("no `{label}` in:\n{text}"))?;
    Ok(rest.split_whitespace().next().unwrap_or_default().parse()?)
}
