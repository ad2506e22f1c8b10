//! The streams of a rank's adapter, whose editor is the job's console.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use lanedb_job::{Receiver, Sender, ToConsole, ToRank};
use serde_json::{Value as Json, json};

use crate::framing::write_message;

/// Takes one framed message between flushes, and sends its JSON.
struct Uplink(Sender, Vec<u8>);

impl Write for Uplink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let frame = String::from_utf8(std::mem::take(&mut self.1)).map_err(io::Error::other)?;
        frame.split_once("\r\n\r\n").map_or(Ok(()), |(_, body)| self.0.send(&ToConsole::Editor(body.into())))
    }
}

/// The input and output to [`serve`](crate::serve) for one rank of an editor's job. Its `launch` runs `program`.
pub fn rank_streams(
    program: String,
    args: Vec<String>,
    link: (Sender, Receiver),
) -> io::Result<(impl Read, impl Write)> {
    let ((sender, mut receiver), (input, mut feed)) = (link, UnixStream::pair()?);
    std::thread::spawn(move || -> io::Result<()> {
        while let ToRank::Editor(text) = receiver.receive()? {
            let mut request: Json = serde_json::from_str(&text)?;
            if request["command"] == "launch" {
                (request["arguments"]["program"], request["arguments"]["args"]) = (json!(program), json!(args));
            }
            write_message(&mut feed, &request)?;
        }
        Ok(())
    });
    Ok((input, Uplink(sender, Vec::new())))
}
