//! Requests and signals, as something that the event loop can wait for.

use std::io::{self, BufReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;
use signal_hook::SigId;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::framing::{Incoming, read_message};

/// How many requests are read ahead of the one being served.
const READ_AHEAD: usize = 64;

/// The requests that cut short a console command, or a call of one of the program's functions.
pub const URGENT: [&str; 3] = ["pause", "terminate", "disconnect"];

/// `None` ends the session.
type Delivery = io::Result<Option<Incoming>>;

pub struct Inbox {
    deliveries: Receiver<Delivery>,
    /// Holds a byte for each delivery.
    arrivals: UnixStream,
    /// Holds a byte for each urgent delivery and each signal.
    urgent: UnixStream,
    signals: UnixStream,
    signal_bell: UnixStream,
    /// Readable once nobody reads the output.
    hangup: UnixStream,
    handlers: Vec<SigId>,
}

impl Drop for Inbox {
    fn drop(&mut self) {
        for handler in self.handlers.drain(..) {
            signal_hook::low_level::unregister(handler);
        }
    }
}

impl Inbox {
    pub fn open(input: impl Read + Send + 'static, output: Option<OwnedFd>) -> io::Result<Inbox> {
        let (sender, deliveries) = sync_channel(READ_AHEAD);
        let (arrivals, arrival_bell) = UnixStream::pair()?;
        let (urgent, urgent_bell) = UnixStream::pair()?;
        let (signals, signal_bell) = UnixStream::pair()?;
        let mut handlers = Vec::new();
        for signal in [SIGINT, SIGHUP, SIGQUIT, SIGTERM] {
            handlers.push(signal_hook::low_level::pipe::register(signal, signal_bell.try_clone()?)?);
            handlers.push(signal_hook::low_level::pipe::register(signal, urgent_bell.try_clone()?)?);
        }
        let (hangup, hangup_bell) = UnixStream::pair()?;
        let (bells, stop) = ([hangup_bell, urgent_bell.try_clone()?], signal_bell.try_clone()?);
        std::thread::Builder::new()
            .name("hangup".into())
            .spawn(move || watch_output(output.as_ref(), &bells, &stop))?;
        let reader = move || read_all(input, &sender, &arrival_bell, &urgent_bell);
        std::thread::Builder::new().name("requests".into()).spawn(reader)?;
        Ok(Inbox { deliveries, arrivals, urgent, signals, signal_bell, hangup, handlers })
    }

    /// What to wait on before [`take`](Inbox::take).
    pub fn fds(&self) -> [BorrowedFd<'_>; 3] {
        [self.signals.as_fd(), self.hangup.as_fd(), self.arrivals.as_fd()]
    }

    /// Readable while something urgent waits.
    pub fn cancel_fd(&self) -> io::Result<OwnedFd> {
        self.urgent.try_clone().map(OwnedFd::from)
    }

    pub fn has_urgent(&self) -> bool {
        poll(&mut [PollFd::new(self.urgent.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1)
    }

    /// What made the descriptor with this index readable.
    pub fn take(&self, ready: usize) -> Delivery {
        if ready < 2 {
            return Ok(None);
        }
        (&self.arrivals).read_exact(&mut [0])?;
        let delivery = self.deliveries.recv().unwrap_or(Ok(None));
        if is_urgent(&delivery) {
            (&self.urgent).read_exact(&mut [0])?;
        }
        delivery
    }

    /// Waits until a child of this process ends, or a signal comes.
    pub fn wait_for_child(&self, pid: u32) -> io::Result<()> {
        let mut bell = self.signal_bell.try_clone()?;
        std::thread::Builder::new().name("child".into()).spawn(move || {
            while waitpid(Pid::from_raw(pid as i32), None) == Err(nix::Error::EINTR) {}
            bell.write_all(&[0])
        })?;
        (&self.signals).read_exact(&mut [0])
    }
}

/// Rings `bells` when the other end of `output` closes. It gives up when that of `inbox` does.
fn watch_output(output: Option<&OwnedFd>, bells: &[UnixStream], inbox: &UnixStream) -> io::Result<()> {
    let fds = output.map(AsFd::as_fd).into_iter().chain([inbox.as_fd()]);
    let mut fds: Vec<_> = fds.map(|fd| PollFd::new(fd, PollFlags::empty())).collect();
    while poll(&mut fds, PollTimeout::NONE) == Err(nix::Error::EINTR) {}
    bells.iter().try_for_each(|mut bell| bell.write_all(&[0]))
}

fn is_urgent(delivery: &Delivery) -> bool {
    match delivery {
        Ok(Some(Incoming::Request(request))) => URGENT.contains(&request.command.as_str()),
        Ok(Some(Incoming::Response(failure))) => failure.is_some(),
        Ok(Some(Incoming::Malformed(_))) => false,
        Ok(None) | Err(_) => true,
    }
}

fn read_all(
    input: impl Read,
    sender: &SyncSender<Delivery>,
    mut arrival_bell: &UnixStream,
    mut urgent_bell: &UnixStream,
) -> io::Result<()> {
    let mut input = BufReader::new(input);
    loop {
        let delivery = read_message(&mut input);
        let is_last = !matches!(delivery, Ok(Some(_)));
        if is_urgent(&delivery) {
            urgent_bell.write_all(&[0])?;
        }
        sender.send(delivery).map_err(|_| io::ErrorKind::BrokenPipe)?;
        arrival_bell.write_all(&[0])?;
        if is_last {
            return Ok(());
        }
    }
}
