//! The sockets on which signal handlers tell lanedb of accesses.

use std::os::fd::RawFd;

use lanedb_wire::{HostReport, Protection};
use libc::c_long;

use super::raw;

/// Both are 0 if there are none.
#[derive(Clone, Copy)]
pub struct Sockets {
    pub reports: RawFd,
    /// It brings a byte for each thread that need be [held](HostReport::Held) no longer.
    pub releases: RawFd,
}

/// Sends or receives a packet, and says whether it has just these bytes.
fn transfer(number: c_long, socket: RawFd, bytes: *mut u8, size: usize) -> bool {
    let arguments = [socket as u64, bytes as u64, size as u64, libc::MSG_NOSIGNAL as u64];
    // SAFETY: each caller gives a buffer of its own with that size.
    let mut results = std::iter::repeat_with(|| unsafe { raw::syscall(number, &arguments) });
    socket != 0 && results.find(|&result| result != -i64::from(libc::EINTR)) == Some(size as i64)
}

impl Sockets {
    pub const NONE: Sockets = Sockets { reports: 0, releases: 0 };

    /// Gives the protection that the page of an access needs from now on.
    pub fn report(&mut self, report: &HostReport) -> Protection {
        let (mut words, mut reply) = (report.to_words(), Protection::None as u8);
        // After one failure the descriptors are not used again: the program may have closed them and opened others.
        if !(transfer(libc::SYS_sendto, self.reports, words.as_mut_ptr().cast(), size_of_val(&words))
            && transfer(libc::SYS_recvfrom, self.reports, &raw mut reply, 1))
        {
            *self = Sockets::NONE;
        }
        Protection::from_byte(reply)
    }

    pub fn wait_for_release(self) {
        transfer(libc::SYS_recvfrom, self.releases, &mut 0, 1);
    }
}
