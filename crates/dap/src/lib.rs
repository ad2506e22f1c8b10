//! The Debug Adapter Protocol: a front end for editors.
//!
//! One loop serves requests and the debugger's notices. Two threads feed it, since the debugger may be busy in one of
//! the program's functions: one reads requests, and one passes on what the program prints.

mod client;
mod error;
mod framing;
mod handles;
mod inbox;
mod notices;
mod requests;
mod session;
mod streams;

use std::io::{self, Read, Write};

use lanedb_engine::Debugger;

pub use framing::{Incoming, Request, read_message};

/// Serves one editor until it disconnects, its `input` ends, or this process is told to end. A program that was
/// launched is then killed, and one that was attached to runs on.
///
/// It fails if `input` is not made of the protocol's frames.
pub fn serve(
    debugger: Debugger,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> io::Result<()> {
    session::Session::new(debugger, client::Client::new(output), inbox::Inbox::open(input)?)?.run()
}
