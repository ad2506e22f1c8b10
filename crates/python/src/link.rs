//! The Python process, and the socket to it. A message is a line of JSON.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::package::{BOOTSTRAP, MODULES};

/// How long Python gets to flush its files and exit, once it has been told to.
const GRACE: Duration = Duration::from_secs(5);

/// What either side sends. Calls nest: the side that waits for an answer serves the other's calls meanwhile.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// A request, and the numbers of the values that Python has dropped since its last.
    Call(Json, Vec<u64>),
    /// An answer, and the hooks that have work to do from now on. Python tells those only when no script is left running.
    Return(Json, Option<Vec<String>>),
    /// The kind of a failure, its text, and the hooks as above.
    Raise(String, String, Option<Vec<String>>),
    /// Output, and whether it is an error. It gets no answer.
    Write(String, bool),
}

pub struct Link {
    child: RefCell<Child>,
    socket: UnixStream,
    reader: RefCell<BufReader<UnixStream>>,
}

impl Link {
    /// Starts `program`, and gives it the package.
    pub fn start(program: &std::ffi::OsStr, streams: Option<[OwnedFd; 3]>) -> io::Result<Link> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new(program);
        command.args(["-c", BOOTSTRAP]).stdin(OwnedFd::from(theirs));
        if let Some([_, output, error]) = streams {
            command.stdout(output).stderr(error);
        }
        let child = command.spawn()?.into();
        // It holds Python's end of the socket, whose closing is how a failure to start shows.
        drop(command);
        let link = Link { child, reader: BufReader::new(socket.try_clone()?).into(), socket };
        link.send(&MODULES)?;
        Ok(link)
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        (&self.socket).write_all(&line)
    }

    /// The next message, or `None` if `cancel` is readable.
    pub fn receive(&self, cancel: Option<BorrowedFd<'_>>) -> io::Result<Option<Message>> {
        let mut reader = self.reader.borrow_mut();
        if let Some(cancel) = cancel {
            let mut fds = [self.socket.as_fd(), cancel].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            let patience = if reader.buffer().is_empty() { PollTimeout::NONE } else { PollTimeout::ZERO };
            while poll(&mut fds, patience) == Err(nix::Error::EINTR) {}
            if fds[1].any() == Some(true) {
                return Ok(None);
            }
        }
        let mut line = String::new();
        if reader.read_line(&mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Some(serde_json::from_str(&line)?))
    }

    /// Raises `KeyboardInterrupt` in the running script.
    pub fn interrupt(&self) {
        let _ = kill(Pid::from_raw(self.child.borrow().id().cast_signed()), Signal::SIGUSR1);
    }

    /// Ends the process at once, and says how it ended.
    pub fn kill(&self) -> String {
        let mut child = self.child.borrow_mut();
        let _ = child.kill();
        child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if matches!(self.child.get_mut().try_wait(), Ok(None)) {
            // Python exits at the end of its input, and its end of the socket closes with it.
            let _ = self.socket.shutdown(Shutdown::Write);
            let _ = self.socket.set_read_timeout(Some(GRACE));
            let _ = io::copy(self.reader.get_mut(), &mut io::sink());
        }
        self.kill();
    }
}
