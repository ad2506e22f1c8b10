//! The sockets on which signal handlers tell lanedb of accesses.

use std::os::fd::RawFd;

use lanedb_wire::{HostReport, Protection};
use libc::{c_int, c_long};

use super::raw;

/// After so many, the thread that a byte was meant for is taken to be gone.
const MOST_YIELDS: u32 = 1 << 20;

/// Both are 0 if there are none.
#[derive(Clone, Copy)]
pub struct Sockets {
    pub reports: RawFd,
    /// It brings a byte for each thread that need be [held](HostReport::Held) no longer.
    pub releases: RawFd,
}

/// Sends or receives a packet, and says whether it has just these bytes.
fn transfer(number: c_long, socket: RawFd, bytes: *mut u8, size: usize, flags: c_int) -> bool {
    let arguments = [socket as u64, bytes as u64, size as u64, (flags | libc::MSG_NOSIGNAL) as u64];
    // SAFETY: each caller gives a buffer of its own with that size.
    let mut results = std::iter::repeat_with(|| unsafe { raw::syscall(number, &arguments) });
    socket != 0 && results.find(|&result| result != -i64::from(libc::EINTR)) == Some(size as i64)
}

impl Sockets {
    pub const NONE: Sockets = Sockets { reports: 0, releases: 0 };

    /// Gives the protection that the page of an access needs from now on.
    pub fn report(&mut self, report: &HostReport) -> Protection {
        Protection::from_byte(self.ask(report))
    }

    /// Gives the byte that answers a report.
    pub fn ask(&mut self, report: &HostReport) -> u8 {
        let (mut words, mut reply) = (report.to_words(), Protection::None as u8);
        // After one failure the descriptors are not used again: the program may have closed them and opened others.
        if !(transfer(libc::SYS_sendto, self.reports, words.as_mut_ptr().cast(), size_of_val(&words), 0)
            && transfer(libc::SYS_recvfrom, self.reports, &raw mut reply, 1, 0))
        {
            *self = Sockets::NONE;
        }
        reply
    }

    /// Takes a byte of this `batch`, after the threads of earlier ones have taken theirs.
    pub fn wait_for_release(self, batch: u8) {
        let mut next = 0;
        for _ in 0..MOST_YIELDS {
            if !transfer(libc::SYS_recvfrom, self.releases, &raw mut next, 1, libc::MSG_PEEK) || next == batch {
                break;
            }
            std::thread::yield_now();
        }
        transfer(libc::SYS_recvfrom, self.releases, &raw mut next, 1, 0);
    }
}
