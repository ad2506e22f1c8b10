//! Debugging a GPU that lives in another lanedb, as that of a program under `lanedb exec` does.
//!
//! That lanedb has a [`Monitor`], which costs nothing until a debugger that has attached to the program connects. The
//! debugger's [`RemoteTarget`] then makes each of its calls over a socket. When that closes, however it comes to, the
//! GPU runs free again.

mod messages;
mod monitor;
mod target;

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;

pub use monitor::Monitor;
pub use target::RemoteTarget;

/// Where the monitor of a process's GPU listens. The start time tells it from one with the same id in a container
/// that shares the network.
fn address(pid: u32) -> io::Result<SocketAddr> {
    const START_TIME: usize = 22;
    let line = std::fs::read(format!("/proc/{pid}/stat"))?;
    // The third field is the first after the name.
    let after_name = String::from_utf8_lossy(line.rsplit(|&byte| byte == b')').next().unwrap_or_default());
    let started = after_name.split_whitespace().nth(START_TIME - 3).unwrap_or_default();
    SocketAddr::from_abstract_name(format!("lanedb-gpu-of-{pid}-{started}"))
}
