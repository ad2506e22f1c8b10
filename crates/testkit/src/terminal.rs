//! A program on a pseudo-terminal, as a person would run it.

use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use nix::fcntl::OFlag;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::{PtyMaster, grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};
use regex_lite::Regex;

use crate::process::{PATIENCE, end_group, exits_within};

/// A running program whose controlling terminal this is. The terminal is `dumb` unless the command sets `TERM`, and
/// doesn't echo. Dropping it kills the program's process group.
pub struct Terminal {
    master: PtyMaster,
    child: Child,
    status: Option<ExitStatus>,
    unread: Vec<u8>,
    closed: bool,
}

impl Terminal {
    /// Starts the program in a session of its own.
    pub fn start(mut command: Command) -> Result<Terminal> {
        let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC)?;
        grantpt(&master)?;
        unlockpt(&master)?;
        let mut options = std::fs::File::options();
        let slave = options.read(true).write(true).custom_flags(libc::O_NOCTTY).open(ptsname_r(&master)?)?;
        let mut settings = tcgetattr(&slave)?;
        settings.local_flags.remove(LocalFlags::ECHO);
        // Otherwise Ctrl-C throws away output that hasn't been read yet.
        settings.local_flags.insert(LocalFlags::NOFLSH);
        tcsetattr(&slave, SetArg::TCSANOW, &settings)?;

        if command.get_envs().all(|(name, _)| name != "TERM") {
            command.env("TERM", "dumb");
        }
        command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave);
        // SAFETY: between fork and exec the closure makes only async-signal-safe system calls, and allocates nothing.
        unsafe {
            command.pre_exec(|| {
                // A shell starts background jobs with SIGINT ignored, and that is inherited.
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                nix::unistd::setsid()?;
                nix::errno::Errno::result(libc::ioctl(0, libc::TIOCSCTTY, 0))?;
                Ok(())
            });
        }
        let child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Terminal { master, child, status: None, unread: Vec::new(), closed: false })
    }

    /// The program's process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Types `keys`. Ctrl-C is `"\x03"`.
    pub fn type_keys(&mut self, keys: &str) -> Result<()> {
        Ok(self.master.write_all(keys.as_bytes())?)
    }

    /// Reads until `enough` accepts the output since the last call, or no process has the terminal open, and gives
    /// that output with no carriage returns or escape sequences. It fails after [`PATIENCE`].
    pub fn read_until(&mut self, mut enough: impl FnMut(&str) -> bool) -> Result<String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let text = plain(&self.unread);
            if self.closed || enough(&text) {
                self.unread.clear();
                return Ok(text);
            }
            let left = PollTimeout::try_from(deadline.saturating_duration_since(Instant::now()))?;
            let ready = poll(&mut [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)], left)?;
            ensure!(ready > 0 && Instant::now() < deadline, "still waiting after {PATIENCE:?}, with:\n{text}");
            let mut buffer = [0; 1 << 14];
            match self.master.read(&mut buffer) {
                Ok(count @ 1..) => self.unread.extend(&buffer[..count]),
                // Linux gives EIO once the other side is closed.
                _ => self.closed = true,
            }
        }
    }

    /// Whether every process has closed the terminal, and all their output has been read.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Waits for the program to end.
    pub fn wait(&mut self) -> Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        ensure!(exits_within(&self.child, PATIENCE), "still running after {PATIENCE:?}");
        Ok(*self.status.insert(end_group(&mut self.child)?))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.status.is_none() {
            end_group(&mut self.child).ok();
        }
    }
}

fn plain(bytes: &[u8]) -> String {
    static CONTROLS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\r|\x1b\[[0-9;?]*[A-Za-z]").expect("it is valid"));
    let text = String::from_utf8_lossy(bytes);
    if text.contains('\x1b') { CONTROLS.replace_all(&text, "").into_owned() } else { text.replace('\r', "") }
}
