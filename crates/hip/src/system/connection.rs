//! The conversation with the virtual GPU.

use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lanedb_wire::{Call, Failure, Reply, Request, Span, VERSION, Welcome, frame};

use super::shortcut::{self, Shortcut, this_core};
use super::socket::{self, out_of_the_way};
use super::{Backing, Output, complain, server};
use crate::status::{Error, Result, STICKY_ERROR};

/// A socket to the GPU, and the lines that replies come back on.
pub struct Connection {
    requests: Arc<Line>,
    /// Line `n + 1` is at `n`. One that nobody else holds is free.
    lines: Vec<Arc<Line>>,
    /// Where in `lines` to look for a free one after the first few.
    cursor: usize,
}

/// What all lines of a connection share.
struct Link {
    is_lost: AtomicBool,
    shortcut: Shortcut,
}

struct Line {
    socket: ManuallyDrop<UnixStream>,
    number: u32,
    link: Arc<Link>,
}

/// A call whose reply may be long in coming, and is waited for with no lock held.
pub struct Waiting(Arc<Line>);

impl Connection {
    /// Introduces the program to the lanedb above it, or else to one of its own. One that checks it and can't fail in
    /// its place gives a file of [saved findings](super::saved_findings).
    pub fn open(reserved: Span) -> io::Result<(Connection, Welcome, Option<OwnedFd>)> {
        let greet = |socket: UnixStream| {
            let output = Output::descriptors()?;
            socket::send(
                &socket,
                &Request::Hello { version: VERSION, reserved },
                &output.each_ref().map(File::as_raw_fd),
            )?;
            let (Reply::Welcome { welcome }, file) = socket::receive(&socket)? else {
                return Err(io::Error::other("lanedb did not answer as expected"));
            };
            socket::send(&socket, &Request::Call { line: 0, call: Call::OpenExchange }, &[])?;
            let (_, exchange) = socket::receive(&socket)?;
            let shortcut = shortcut::open(&exchange.ok_or_else(|| io::Error::other("lanedb could not share memory"))?)?;
            let requests = Line::new(socket, 0, Arc::new(Link { is_lost: false.into(), shortcut }));
            Ok((Connection { requests, lines: Vec::new(), cursor: 0 }, welcome, file))
        };
        server::find().and_then(|socket| greet(socket).ok()).map_or_else(|| greet(server::start()?), Ok)
    }

    /// Fails if the connection is lost.
    pub fn check(&self) -> Result {
        self.requests.attempt(|_| Ok(()))
    }

    pub fn send(&self, request: &Request) -> Result {
        self.send_with(request, &[])
    }

    pub fn send_with(&self, request: &Request, descriptors: &[RawFd]) -> Result {
        let (bytes, shortcut) = (frame(request), &self.requests.link.shortcut);
        self.requests.attempt(|socket| {
            if !descriptors.is_empty() || !shortcut.post(&bytes) {
                shortcut.will_bypass();
                return socket::send_bytes(socket, &bytes, descriptors);
            }
            if shortcut.must_wake() { socket::send(socket, &Request::Wake, &[]) } else { Ok(()) }
        })
    }

    fn send_call(&self, line: &Line, call: Call) -> Result {
        line.link.shortcut.will_call(line.number);
        self.send(&Request::Call { line: line.number, call })
    }

    /// Gives the GPU a file for the next call.
    pub fn lend(&self, file: &Backing) -> Result {
        self.send_with(&Request::Lend, &[file.0.as_raw_fd()])
    }

    /// Makes a call that the GPU answers at once.
    pub fn call(&self, call: Call) -> Result<Reply> {
        Ok(self.call_for_file(call)?.0)
    }

    /// The same, for a call whose reply may bring a descriptor.
    pub fn call_for_file(&self, call: Call) -> Result<(Reply, Option<OwnedFd>)> {
        self.send_call(&self.requests, call)?;
        self.requests.reply()
    }

    /// Makes a call that the GPU answers at once with a number.
    pub fn ask(&self, call: Call) -> Result<u64> {
        let Reply::Number { number } = self.call(call)? else { return Err(Error::Unknown) };
        Ok(number)
    }

    /// Has kernels print to the files that are the program's output now.
    pub fn redirect(&self) -> Result {
        let output = Output::descriptors().map_err(|_| Error::OperatingSystem)?;
        self.send_with(&Request::Redirect, &output.each_ref().map(File::as_raw_fd))
    }

    /// Makes a call that the GPU answers when it can.
    pub fn begin(&mut self, call: Call) -> Result<Waiting> {
        let index = match self.free_line() {
            Some(free) => free,
            None => self.open_line()?,
        };
        self.send_call(&self.lines[index], call)?;
        Ok(Waiting(self.lines[index].clone()))
    }

    /// The first few have mailboxes, and so are preferred. The rest are taken in turn, as the oldest is soonest free.
    fn free_line(&mut self) -> Option<usize> {
        const PREFERRED: usize = 2;
        let count = self.lines.len();
        let mut candidates = (0..count.min(PREFERRED)).chain(self.cursor..count).chain(0..self.cursor);
        let free = candidates.find(|&index| Arc::strong_count(&self.lines[index]) == 1)?;
        if free >= PREFERRED {
            self.cursor = free;
        }
        Some(free)
    }

    fn open_line(&mut self) -> Result<usize> {
        let (ours, theirs) = UnixStream::pair().map_err(|_| Error::OperatingSystem)?;
        self.send_with(&Request::OpenLine, &[theirs.as_raw_fd()])?;
        self.lines.push(Line::new(out_of_the_way(ours), self.lines.len() as u32 + 1, self.requests.link.clone()));
        Ok(self.lines.len() - 1)
    }
}

impl Waiting {
    pub fn finish(self) -> Result<Reply> {
        Ok(self.0.reply()?.0)
    }
}

impl Line {
    fn new(socket: UnixStream, number: u32, link: Arc<Link>) -> Arc<Line> {
        Arc::new(Line { socket: ManuallyDrop::new(socket), number, link })
    }

    /// After one failure no descriptor is touched again: the program may have closed it and opened another.
    fn attempt<T>(&self, action: impl FnOnce(&UnixStream) -> io::Result<T>) -> Result<T> {
        if self.link.is_lost.load(Ordering::Relaxed) {
            return Err(Error::ContextIsDestroyed);
        }
        action(&self.socket).map_err(|error| {
            if !self.link.is_lost.swap(true, Ordering::Relaxed) {
                let closed = matches!(error.raw_os_error(), Some(libc::EBADF | libc::ENOTSOCK));
                let why = if closed { "the program closed its descriptor".to_owned() } else { error.to_string() };
                complain(format_args!("the connection to the virtual GPU is lost ({why}); HIP calls fail from now on"));
            }
            Error::ContextIsDestroyed
        })
    }

    fn reply(&self) -> Result<(Reply, Option<OwnedFd>)> {
        if let Some(reply) = self.link.shortcut.reply(self.number, this_core()) {
            return Ok((reply, None));
        }
        match self.attempt(socket::receive)? {
            (Reply::Abort, _) => std::process::abort(),
            (Reply::Failed { failure, message }, _) => {
                if !message.is_empty() {
                    complain(message);
                }
                if matches!(failure, Failure::KernelAddress | Failure::KernelAssertion | Failure::KernelTrap) {
                    STICKY_ERROR.get_or_init(|| failure.into());
                    // A program that ignores its errors must not pass for one that worked.
                    super::fail_at_exit_if(|| true);
                }
                Err(failure.into())
            }
            reply => Ok(reply),
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        // The number may be closed already, or be one of the program's files by now.
        if !self.link.is_lost.load(Ordering::Relaxed) && socket::peer(&self.socket).is_ok() {
            // SAFETY: the socket is not used after this.
            unsafe { ManuallyDrop::drop(&mut self.socket) }
        }
    }
}
