//! Reading and writing messages without ever waiting for the program.

use std::collections::VecDeque;
use std::io::{IoSlice, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use lanedb_wire::{Reply, Request, frame, unframe};
use nix::errno::Errno;
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};

/// The most descriptors that Linux puts in one message.
const MOST_DESCRIPTORS: usize = 253;
/// The most that may have come ahead of the requests that claim them.
const MOST_UNCLAIMED: usize = 16;

/// What the program did that no `libamdhip64` of ours would. It ends the connection.
#[derive(Debug)]
pub(super) struct ProtocolError(pub &'static str);

/// What has arrived on the program's socket.
pub(super) struct Receiver {
    socket: OwnedFd,
    piece: Box<[u8]>,
    bytes: Vec<u8>,
    /// How many of `bytes` have been taken.
    taken: usize,
    descriptors: VecDeque<OwnedFd>,
}

impl Receiver {
    pub fn new(socket: OwnedFd) -> Receiver {
        Receiver { socket, piece: vec![0; 128 << 10].into(), bytes: Vec::new(), taken: 0, descriptors: VecDeque::new() }
    }

    /// Reads some of what has come, and says whether more can.
    pub fn receive(&mut self) -> Result<bool, ProtocolError> {
        let mut control = nix::cmsg_space!([RawFd; MOST_DESCRIPTORS]);
        let mut pieces = [IoSliceMut::new(&mut self.piece)];
        let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_CMSG_CLOEXEC;
        let message = match recvmsg::<()>(self.socket.as_raw_fd(), &mut pieces, Some(&mut control), flags) {
            Ok(message) => message,
            Err(error) => return Ok(matches!(error, Errno::EAGAIN | Errno::EINTR)),
        };
        for control in message.cmsgs().map_err(|_| ProtocolError("more descriptors than lanedb may have open"))? {
            if let ControlMessageOwned::ScmRights(descriptors) = control {
                // SAFETY: the kernel has just made these descriptors, so nothing else owns them.
                self.descriptors.extend(descriptors.into_iter().map(|raw| unsafe { OwnedFd::from_raw_fd(raw) }));
            }
        }
        let count = message.bytes;
        self.bytes.drain(..std::mem::take(&mut self.taken));
        self.bytes.extend_from_slice(&self.piece[..count]);
        if self.descriptors.len() > MOST_UNCLAIMED { Err(ProtocolError("stray descriptors")) } else { Ok(count > 0) }
    }

    /// The next request, if all of it has come.
    pub fn request(&mut self) -> Result<Option<Request>, ProtocolError> {
        let request = unframe(&self.bytes[self.taken..]).map_err(|_| ProtocolError("a malformed message"))?;
        Ok(request.inspect(|(_, length)| self.taken += length).map(|(request, _)| request))
    }

    /// The next descriptor, which the last request should have brought.
    pub fn descriptor(&mut self) -> Result<OwnedFd, ProtocolError> {
        self.descriptors.pop_front().ok_or(ProtocolError("a message without its descriptor"))
    }
}

impl AsFd for Receiver {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// Sends a reply. A line is owed one at a time, so there is room for it unless the program has stopped listening.
pub(super) fn send(line: &OwnedFd, reply: &Reply, descriptor: Option<&OwnedFd>) {
    let descriptors = descriptor.map(|descriptor| [descriptor.as_raw_fd()]);
    let rights = descriptors.as_ref().map(|descriptors| ControlMessage::ScmRights(descriptors));
    let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL;
    // If the program has gone, reading its socket says so.
    let _ = sendmsg::<()>(line.as_raw_fd(), &[IoSlice::new(&frame(reply))], rights.as_slice(), flags, None);
}
