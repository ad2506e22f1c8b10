//! Unix sockets that keep out of the program's way.

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use lanedb_wire::{Reply, Request, frame, unframe};

use super::checked;
use crate::status::Error;

/// Programs assume that they get the lowest descriptors, and one that closes ours must not soon get its number.
const LOWEST_DESCRIPTOR: RawFd = 700;

/// Moves a descriptor up to a number that the program is unlikely to meet, if its limit allows.
pub fn out_of_the_way<T: Into<OwnedFd> + From<OwnedFd>>(descriptor: T) -> T {
    let low: OwnedFd = descriptor.into();
    // SAFETY: `low` is open, and the duplicate is new, so nothing else owns it.
    let high = unsafe {
        checked(libc::fcntl(low.as_raw_fd(), libc::F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR))
            .map(|fd| OwnedFd::from_raw_fd(fd))
    };
    T::from(high.unwrap_or(low))
}

/// Two ends of a socket that keeps its messages apart.
pub fn packet_pair() -> crate::status::Result<(OwnedFd, OwnedFd)> {
    let (mut ends, kind) = ([0; 2], libc::SOCK_SEQPACKET | libc::SOCK_CLOEXEC);
    // SAFETY: there is room for two descriptors, which are new, so nothing else owns them.
    unsafe {
        checked(libc::socketpair(libc::AF_UNIX, kind, 0, ends.as_mut_ptr())).map_err(|_| Error::OperatingSystem)?;
        Ok((OwnedFd::from_raw_fd(ends[0]), OwnedFd::from_raw_fd(ends[1])))
    }
}

/// The process and user at the other end.
pub fn peer(socket: &UnixStream) -> io::Result<libc::ucred> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: `size` is the size of the buffer.
    checked(unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    })?;
    Ok(peer)
}

/// A control message with room for the most descriptors that a request brings.
#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    descriptors: [RawFd; 2],
}

impl Rights {
    fn new(given: &[RawFd]) -> Rights {
        let cmsg_len = size_of::<libc::cmsghdr>() + size_of_val(given);
        let mut descriptors = [-1; 2];
        descriptors[..given.len()].copy_from_slice(given);
        Rights {
            header: libc::cmsghdr { cmsg_len, cmsg_level: libc::SOL_SOCKET, cmsg_type: libc::SCM_RIGHTS },
            descriptors,
        }
    }
}

fn header(data: &mut libc::iovec, rights: Option<&mut Rights>) -> libc::msghdr {
    // SAFETY: it is a C struct of numbers and pointers, for which zero is valid.
    let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
    (message.msg_iov, message.msg_iovlen) = (data, 1);
    if let Some(rights) = rights {
        (message.msg_control, message.msg_controllen) = ((&raw mut *rights).cast(), size_of::<Rights>());
    }
    message
}

/// Sends a whole request. It raises no `SIGPIPE`.
pub fn send(socket: &UnixStream, request: &Request, descriptors: &[RawFd]) -> io::Result<()> {
    send_bytes(socket, &frame(request), descriptors)
}

pub fn send_bytes(socket: &UnixStream, mut rest: &[u8], mut descriptors: &[RawFd]) -> io::Result<()> {
    while !rest.is_empty() {
        match send_some(socket, rest, descriptors) {
            Ok(sent) => (rest, descriptors) = (&rest[sent..], &[]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn send_some(socket: &UnixStream, bytes: &[u8], descriptors: &[RawFd]) -> io::Result<usize> {
    let mut data = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
    let mut rights = (!descriptors.is_empty()).then(|| Rights::new(descriptors));
    let message = header(&mut data, rights.as_mut());
    // SAFETY: `message` points only at `data`, `bytes` and `rights`, which outlive the call.
    checked(unsafe { libc::sendmsg(socket.as_raw_fd(), &message, libc::MSG_NOSIGNAL) }).map(isize::cast_unsigned)
}

/// Waits for the one reply that a line is owed, and the descriptor that it may bring.
pub fn receive(line: &UnixStream) -> io::Result<(Reply, Option<OwnedFd>)> {
    let (mut bytes, mut descriptor) = (Vec::new(), None);
    let mut piece = [0; 512];
    loop {
        match receive_some(line, &mut piece, &mut descriptor) {
            Ok(0) => return Err(io::Error::other("lanedb has gone")),
            Ok(count) => bytes.extend_from_slice(&piece[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        if let Some((reply, _)) = unframe(&bytes).map_err(io::Error::other)? {
            return Ok((reply, descriptor));
        }
    }
}

fn receive_some(line: &UnixStream, bytes: &mut [u8], descriptor: &mut Option<OwnedFd>) -> io::Result<usize> {
    let mut data = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let mut rights = Rights::new(&[]);
    let mut message = header(&mut data, Some(&mut rights));
    // SAFETY: `message` points only at `data`, `bytes` and `rights`, which outlive the call.
    let count = checked(unsafe { libc::recvmsg(line.as_raw_fd(), &mut message, libc::MSG_CMSG_CLOEXEC) })?;
    if rights.header.cmsg_len > size_of::<libc::cmsghdr>() {
        // SAFETY: the kernel has just made this descriptor, so nothing else owns it.
        *descriptor = Some(unsafe { OwnedFd::from_raw_fd(rights.descriptors[0]) });
    }
    Ok(count as usize)
}
