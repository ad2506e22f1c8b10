//! The Debug Adapter Protocol: a front end for editors.
//!
//! One loop serves requests and the debugger's notices. Two threads feed it, since the debugger may be busy in one of
//! the program's functions: one reads requests, and one passes on what the program prints.

mod client;
mod connection;
mod framing;
mod handles;
mod inbox;
mod ranks;
mod requests;
mod terminal;

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;

use lanedb_engine::Debugger;

pub use framing::{Incoming, read_message};
pub use ranks::rank_streams;

/// Serves one editor until it disconnects, its `input` ends, its `output` closes, or this process is told to end. A
/// program that was launched is then killed, and one that was attached to runs on. The console runs the commands whose
/// full names `allows` takes. `outlet` is the descriptor behind `output`, if it has one to watch.
///
/// It fails if `input` is not made of the protocol's frames.
pub fn serve(
    debugger: Debugger,
    allows: fn(&str) -> bool,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    outlet: Option<OwnedFd>,
) -> io::Result<()> {
    let inbox = inbox::Inbox::open(input, outlet)?;
    connection::serve(debugger, allows, client::Client::new(output), inbox)
}
