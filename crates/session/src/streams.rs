//! The program's standard streams, for a front end whose own carry a protocol.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, Mutex, PoisonError};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::{grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};

/// Which of the program's streams some text came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are the standard streams")]
pub enum StreamKind {
    Output,
    Error,
}

type Listener = Arc<dyn Fn(StreamKind, String) + Send + Sync>;

/// The most that is passed on at once. It is more than a pipe holds, and keeps a child that never stops printing from
/// holding up a stop.
const LONGEST_DRAIN: u64 = 256 << 10;

/// The output and error of the program, and of the shell commands that the console runs.
pub struct Streams {
    readers: [Arc<Stream>; 2],
    writers: [OwnedFd; 2],
}

struct Stream {
    kind: StreamKind,
    source: File,
    listener: Listener,
    /// The start of a character whose end has yet to come. The lock also keeps the events in order.
    partial: Mutex<Vec<u8>>,
}

impl Streams {
    /// Other threads give `listener` what is printed, as it comes.
    pub fn open(listener: impl Fn(StreamKind, String) + Send + Sync + 'static) -> io::Result<Streams> {
        let listener: Listener = Arc::new(listener);
        // The C library flushes each line to a terminal, so what was printed before a stop is seen at the stop.
        let (output, programs_output) = terminal().or_else(|_| pipe())?;
        let (error, programs_error) = pipe()?;
        let output = Stream::follow(StreamKind::Output, output, listener.clone())?;
        let error = Stream::follow(StreamKind::Error, error, listener)?;
        Ok(Streams { readers: [output, error], writers: [programs_output, programs_error] })
    }

    /// The three standard streams of a child that reads `input`.
    pub fn for_child(&self, input: File) -> io::Result<[OwnedFd; 3]> {
        Ok([input.into(), self.writers[0].try_clone()?, self.writers[1].try_clone()?])
    }

    /// Sends all that the program has printed so far.
    pub fn flush(&self) {
        for stream in &self.readers {
            stream.drain();
        }
    }
}

fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))
}

fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC)?;
    grantpt(&master)?;
    unlockpt(&master)?;
    let slave = File::options().write(true).custom_flags(OFlag::O_NOCTTY.bits()).open(ptsname_r(&master)?)?;
    let mut modes = tcgetattr(&slave)?;
    cfmakeraw(&mut modes);
    tcsetattr(&slave, SetArg::TCSANOW, &modes)?;
    Ok((master.into(), slave.into()))
}

impl Stream {
    fn follow(kind: StreamKind, source: OwnedFd, listener: Listener) -> io::Result<Arc<Stream>> {
        fcntl(&source, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let stream = Arc::new(Stream { kind, source: source.into(), listener, partial: Mutex::default() });
        let followed = stream.clone();
        std::thread::Builder::new().name("output".into()).spawn(move || {
            while followed.drain() {
                let _ = poll(&mut [PollFd::new(followed.source.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE);
            }
        })?;
        Ok(stream)
    }

    /// Sends what there is to read, and says whether more may come.
    fn drain(&self) -> bool {
        let mut bytes = self.partial.lock().unwrap_or_else(PoisonError::into_inner);
        let open = match (&self.source).take(LONGEST_DRAIN).read_to_end(&mut bytes) {
            Ok(count) => count as u64 == LONGEST_DRAIN,
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        };
        let whole = if open { whole_characters(&bytes) } else { bytes.len() };
        if whole > 0 {
            (self.listener)(self.kind, String::from_utf8_lossy(&bytes[..whole]).into_owned());
            bytes.drain(..whole);
        }
        open
    }
}

/// The length of `bytes` without a last character that is cut short.
fn whole_characters(bytes: &[u8]) -> usize {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let is_cut = std::str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    bytes.len() - if is_cut { tail.len() } else { 0 }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_cut_character_is_held_back() {
        let lengths = [&b""[..], "aé".as_bytes(), b"a\xe2\x82", b"a\xff", b"\xe2a"].map(super::whole_characters);
        assert_eq!(lengths, [0, 3, 1, 2, 2]);
    }
}
