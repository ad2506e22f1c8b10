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

/// A status line must not wrap, or erasing it would leave a part.
const STATUS_WIDTH: usize = 79;
const ERASE_LINE: &str = "\x1b[K";

/// Failures to write are ignored: a kernel has no way to learn that its output is closed.
pub(crate) struct Console {
    stdout: File,
    stderr: File,
    has_status: bool,
}

impl Console {
    pub fn new(stdout: OwnedFd, stderr: OwnedFd) -> Console {
        Console { stdout: stdout.into(), stderr: stderr.into(), has_status: false }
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

    /// Shows text after the cursor, without moving that, until anything else is printed.
    pub fn set_status(&mut self, text: &str) {
        if self.is_terminal() {
            // Wrapping is off meanwhile, as the program may have left the cursor anywhere.
            let _ = self
                .stderr
                .write_all(format!("\x1b7\x1b[?7l{text:.STATUS_WIDTH$}{ERASE_LINE}\x1b[?7h\x1b8").as_bytes());
            self.has_status = true;
        }
    }

    pub fn clear_status(&mut self) {
        if std::mem::take(&mut self.has_status) {
            let _ = self.stderr.write_all(ERASE_LINE.as_bytes());
        }
    }
}
