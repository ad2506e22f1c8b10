//! Messages on a byte stream: headers, an empty line, and as many bytes of JSON as `Content-Length` says.

use std::io::{self, BufRead, Read, Write};

use dapts::Request;
use serde::Deserialize;
use serde_json::Value as Json;

const LONGEST_HEADERS: u64 = 8 << 10;
const LONGEST_BODY: u64 = 16 << 20;

/// The contents of one frame.
#[derive(Debug)]
pub enum Incoming {
    /// A request.
    Request(Request),
    /// The answer to a request of the adapter's: why it failed, if it did.
    Response(Option<String>),
    /// Something else, and what is wrong with it. The frames after it can still be read.
    Malformed(String),
}

/// The next message, or `None` at the end of the stream. After an error there is no telling where the next one starts.
pub fn read_message(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let Some(length) = read_headers(input)? else { return Ok(None) };
    let mut body = Vec::new();
    let mut frame = input.take(length);
    let received = match length {
        ..=LONGEST_BODY => frame.read_to_end(&mut body)? as u64,
        _ => io::copy(&mut frame, &mut io::sink())?,
    };
    if received < length {
        return Err(broken(format!("the input ended after {received} of a message's {length} bytes")));
    }
    Ok(Some(match length {
        ..=LONGEST_BODY => parse_body(&body).unwrap_or_else(Incoming::Malformed),
        _ => Incoming::Malformed(format!("it is longer than {} MiB", LONGEST_BODY >> 20)),
    }))
}

fn parse_body(body: &[u8]) -> Result<Incoming, String> {
    let message: Json = serde_json::from_slice(body).map_err(|error| format!("it is not JSON: {error}"))?;
    if message["type"] == "response" && message["command"] == "runInTerminal" {
        let reason = || message["message"].as_str().unwrap_or("it gave no reason").to_owned();
        return Ok(Incoming::Response((message["success"] != true).then(reason)));
    }
    if message["type"] != "request" {
        return Err("it is not a request".to_owned());
    }
    Request::deserialize(message).map(Incoming::Request).map_err(|error| error.to_string())
}

fn read_headers(input: &mut impl BufRead) -> io::Result<Option<u64>> {
    let mut headers = input.take(LONGEST_HEADERS);
    let (mut length, mut started) = (None, false);
    loop {
        let mut line = Vec::new();
        headers.read_until(b'\n', &mut line)?;
        let (whole, line) = (line.ends_with(b"\n"), String::from_utf8_lossy(line.trim_ascii()));
        match line.split_once(':') {
            _ if !whole && headers.limit() == 0 => return Err(broken("a message's headers are too long")),
            _ if !whole && (started || !line.is_empty()) => return Err(broken("the input ended in a header")),
            _ if !whole => return Ok(None),
            Some((name, value)) if name.trim().eq_ignore_ascii_case("Content-Length") => {
                length = Some(value.trim().parse().map_err(|_| broken("a Content-Length is not a number"))?);
            }
            Some(_) => {}
            None if !line.is_empty() => return Err(broken("expected a Content-Length header")),
            None if started => return length.map(Some).ok_or_else(|| broken("a message has no Content-Length")),
            None => continue,
        }
        started = true;
    }
}

fn broken(reason: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason.into())
}

pub fn write_message(output: &mut dyn Write, message: &Json) -> io::Result<()> {
    let body = message.to_string();
    output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    output.flush()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    fn frame(message: &Json) -> Vec<u8> {
        let mut bytes = Vec::new();
        write_message(&mut bytes, message).unwrap();
        bytes
    }

    fn request(command: &str) -> Vec<u8> {
        frame(&json!({"seq": 1, "type": "request", "command": command}))
    }

    /// Each request's command, `?` for a malformed message, and then the error if there is one.
    fn read_all(mut bytes: &[u8]) -> Vec<String> {
        let mut seen = Vec::new();
        loop {
            match read_message(&mut bytes) {
                Ok(Some(Incoming::Request(request))) => seen.push(request.command),
                Ok(Some(_)) => seen.push("?".to_owned()),
                Ok(None) => return seen,
                Err(error) => return [seen, vec![error.to_string()]].concat(),
            }
        }
    }

    #[test]
    fn a_bad_body_costs_only_its_own_frame() {
        let nested = format!("Content-Length: 5000\r\n\r\n{}", "[".repeat(5000)).into_bytes();
        let long = frame(&json!("x".repeat(LONGEST_BODY as usize)));
        let no_command = frame(&json!({"seq": 1, "type": "request"}));
        let stream = [request("é"), nested, long, no_command, frame(&json!(7)), request("next")].concat();
        assert_eq!(read_all(&stream), ["é", "?", "?", "?", "?", "next"]);
    }

    #[test]
    fn headers_may_vary() {
        let body = r#"{"seq":1,"type":"request","command":"a"}"#;
        let stream = format!("\r\ncontent-length:{}\nContent-Type: json\n\n{body}\n", body.len());
        assert_eq!(read_all(stream.as_bytes()), ["a"]);
    }

    #[test]
    fn a_broken_stream_says_how() {
        assert_eq!(read_all(b"break main\n"), ["expected a Content-Length header"]);
        assert_eq!(read_all(b"Content-Length: -1\r\n\r\n"), ["a Content-Length is not a number"]);
        assert_eq!(read_all(b"Accept: all\r\n\r\n"), ["a message has no Content-Length"]);
        assert_eq!(read_all(b"Content-Length: 9"), ["the input ended in a header"]);
        assert_eq!(read_all(b"Content-Length: 9\r\n\r\n{}"), ["the input ended after 2 of a message's 9 bytes"]);
        assert_eq!(read_all(&[b'x'; 10_000]), ["a message's headers are too long"]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn damage_never_costs_an_earlier_message(edits in prop::collection::vec((0..60usize, any::<u8>()), 1..6)) {
            let mut damaged = request("second");
            edits.into_iter().for_each(|(index, byte)| damaged[index] = byte);
            prop_assert_eq!(&read_all(&[request("first"), damaged].concat())[0], "first");
        }
    }
}
