//! Borrowing one of the editor's terminals for the program.
//!
//! The editor can only run a command there. So it runs a shell script that says which terminal it is on, and then waits
//! for the session to end. The program is lanedb's child as always, with that terminal as its standard streams.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use dapts::{RunInTerminalRequestArguments, RunInTerminalRequestArgumentsKind as Kind};
use lanedb_session::{Error, Result};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::stat::Mode;
use serde_json::json;

use crate::client::Client;

/// It is given two named pipes. It writes the terminal's name to the first, and reads the program's id from the second
/// and then its end. The terminal's Ctrl-C comes to the script, which passes it on.
const SCRIPT: &str = "exec 3<\"$2\"; tty >\"$1\"; read -r pid <&3; trap 'kill -INT $pid; again=1' INT; again=1; \
                      while [ -n \"$again\" ]; do again=; read -r _ <&3; done";

/// How long the editor may take to open a terminal.
const PATIENCE_MS: u16 = 60_000;

pub struct Terminal {
    pub path: PathBuf,
    to_script: File,
}

impl Terminal {
    /// Waits until the editor has one, or `cancel` is readable.
    pub fn borrow(client: &Client, kind: Kind, title: String, cancel: Option<BorrowedFd<'_>>) -> Result<Terminal> {
        let folder = tempfile::tempdir()?;
        let pipes = ["name", "program"].map(|name| folder.path().join(name));
        // Opened for both reading and writing, neither waits for its other end.
        let open = |path: &Path| {
            nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
            File::options().read(true).write(true).open(path)
        };
        let (mut from_script, to_script) = (open(&pipes[0])?, open(&pipes[1])?);
        let words = ["/bin/sh", "-c", SCRIPT, "lanedb"].map(str::to_owned);
        let request = RunInTerminalRequestArguments {
            args: words.into_iter().chain(pipes.iter().map(|path| path.to_string_lossy().into())).collect(),
            args_can_be_interpreted_by_shell: None,
            cwd: std::env::current_dir()?.to_string_lossy().into(),
            env: None,
            kind: Some(kind),
            title: Some(title),
        };
        client.request("runInTerminal", json!(request));

        let fds = [from_script.as_fd()].into_iter().chain(cancel);
        let mut fds: Vec<_> = fds.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
        while poll(&mut fds, PATIENCE_MS) == Err(nix::Error::EINTR) {}
        let mut name = [0; 256];
        let length = if fds[0].any() == Some(true) { from_script.read(&mut name)? } else { 0 };
        match String::from_utf8_lossy(&name[..length]).trim() {
            path if path.starts_with('/') => Ok(Terminal { path: path.into(), to_script }),
            _ => Err(Error::Message("The editor did not open a terminal for the program.".to_owned())),
        }
    }

    /// Says which process the terminal's Ctrl-C is for.
    pub fn give_to(&mut self, pid: u32) -> Result {
        Ok(writeln!(self.to_script, "{pid}")?)
    }
}
