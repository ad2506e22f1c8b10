//! All that speaks to the operating system.

mod backing;
mod connection;
pub mod heap;
mod lending;
mod objects;
mod process;
pub mod python;
pub mod saved_findings;
mod server;
mod shortcut;
mod socket;
mod start;
pub mod strays;
pub mod watch;
mod window;
mod write_barrier;

use std::fmt::Display;
use std::io::{self, Write};

pub use backing::{Backing, Ticket};
pub use connection::{Connection, Waiting};
pub use lending::Loan;
pub use objects::{abi, object_at};
pub use process::{
    Output, allows_core_files, at, call_site, fail_at_exit_if, flush_output, frame_at, own_definition, this_thread,
};
pub use server::compile;
pub use socket::packet_pair;
pub use window::Window;

/// Tells the user something on standard error.
pub fn complain(message: impl Display) {
    // With standard error closed there is nobody to tell.
    let _ = io::stderr().write_all(format!("lanedb: {message}\n").as_bytes());
}

/// Runs `body` with every signal blocked, so that a thread or process that it starts takes none of the program's.
pub fn without_signals<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: a zeroed set is valid, and each call gets pointers to live ones.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let result = body();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}

/// A system call's result, with `errno` as the error if it is negative.
fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}
