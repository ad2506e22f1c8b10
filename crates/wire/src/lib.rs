//! Messages between a HIP program and the virtual GPU.
//!
//! The program's `libamdhip64` sends [`Request`]s down one Unix socket, so the GPU sees them in one order. The GPU
//! knows nothing of streams, events or graphs: the library turns those into *queues* of [`Operation`]s, each of which
//! may wait for [`Point`]s in other queues.
//!
//! A [`Reply`] comes back on a *line*. Line 0 is the socket itself; the library opens another for each thread that
//! waits at the same time, so that a thread stopped in a debugger holds up no other.
//!
//! Most of that traffic goes round the socket, through an [`Exchange`].
//!
//! Both ends come from one binary, which is why the format has a [`VERSION`] and no means to evolve.

mod access;
mod codec;
pub mod compiler;
mod exchange;
pub mod launch;
mod messages;
mod ordinary;
mod range;
mod spinner;
mod wait;

pub use access::{HostAccess, HostReport, Protection};
pub use codec::{LONGEST_MESSAGE, Malformed, frame, unframe};
pub use exchange::{Exchange, GpuEnd, MAILBOXES, ProgramEnd};
pub use lanedb_texture as texture;
pub use messages::*;
pub use ordinary::{Holder, HostBlock, HostBuffer, UNWRITTEN_WORD};
pub use range::{Binding, Declaration, NdRange, Reach};
pub use wait::{Comparison, ValueWait};

/// The format's version. The GPU hangs up on any other.
pub const VERSION: u32 = 7;

/// The environment variables that the library reads.
pub mod variables {
    /// The abstract name of the socket of a lanedb above the program.
    pub const SOCKET: &str = "LANEDB_SOCKET";
    /// The lanedb binary to start when none above will serve the program.
    pub const SERVER: &str = "LANEDB_SERVER";
    /// The flags of a checked environment. It is empty or unset in any other.
    pub const CHECK: &str = "LANEDB_CHECK";
    /// Where the OpenCL platform comes among the machine's own: `first` or `last`.
    pub const OPENCL: &str = "LANEDB_OPENCL";
}

/// The argument that makes lanedb serve the program whose socket is its standard input.
pub const SERVE_ARGUMENT: &str = "--serve-hip-program";

/// The size of the file that may come with [`Reply::Welcome`]. It always holds the findings so far, as text up to a
/// zero byte, and the program prints them if its lanedb is killed.
pub const SAVED_FINDINGS_SIZE: usize = 1 << 20;

/// The name of the socket that a debugger serves the process `pid` on, which has inherited the name `socket`.
pub fn own_socket(socket: &str, pid: u32) -> String {
    format!("{socket}/{pid}")
}
