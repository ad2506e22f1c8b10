//! The program's standard output and error, as the GPU writes to them.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::os::fd::OwnedFd;

/// Where a kernel prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// To standard output: `printf`.
    Standard,
    /// To standard error: a failed `assert`.
    Error,
}

/// Failures to write are ignored: a kernel has no way to learn that its output is closed.
pub(crate) struct Console {
    stdout: File,
    stderr: File,
    /// What takes the status off the terminal, or nothing if there is none.
    erasure: String,
}

impl Console {
    pub fn new(stdout: OwnedFd, stderr: OwnedFd) -> Console {
        Console { stdout: stdout.into(), stderr: stderr.into(), erasure: String::new() }
    }

    pub fn redirect(&mut self, stdout: OwnedFd, stderr: OwnedFd) {
        self.clear_status();
        *self = Console::new(stdout, stderr);
    }

    pub fn is_terminal(&self) -> bool {
        self.stderr.is_terminal()
    }

    pub fn print(&mut self, output: Output, text: &[u8]) {
        self.clear_status();
        let _ = if output == Output::Standard { &self.stdout } else { &self.stderr }.write_all(text);
    }

    /// Prints a line of lanedb's own.
    pub fn complain(&mut self, message: &str) {
        self.print(Output::Error, format!("lanedb: {message}\n").as_bytes());
    }

    /// Writes `status` to a terminal, and `erasure` before anything else is printed.
    pub fn set_status(&mut self, status: &str, erasure: String) {
        if self.is_terminal() {
            let _ = self.stderr.write_all(status.as_bytes());
            self.erasure = erasure;
        }
    }

    pub fn clear_status(&mut self) {
        let _ = self.stderr.write_all(std::mem::take(&mut self.erasure).as_bytes());
    }
}
