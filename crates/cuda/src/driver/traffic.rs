//! Recorded traffic with the driver.
//!
//! After the header, each line is `notify` or one call: `ReadRegister 0 7c 1 5 4 _ = 0 2a`. Before the `=` are the
//! function and its arguments in hexadecimal, with `_` for a buffer to fill. After it are the result code and those
//! buffers, less their trailing zeros.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write as _;
use std::path::Path;

use lanedb_target::{Error, Result};

use super::Code;
use super::{Argument, Driver, Function, outputs};

const HEADER: &str = "lanedb cuda traffic 1";
const NOTIFY: &str = "notify";

fn hex(bytes: &[u8]) -> String {
    let length = bytes.iter().rposition(|&byte| byte != 0).map_or(1, |last| last + 1);
    bytes.iter().take(length).fold(String::new(), |mut text, byte| {
        _ = write!(text, "{byte:02x}");
        text
    })
}

fn request(function: Function, arguments: &[Argument<'_>]) -> String {
    let words = arguments.iter().map(|argument| match argument {
        Argument::Word(word) => format!(" {word:x}"),
        Argument::In(bytes) => format!(" {}", hex(bytes)),
        Argument::Out(_) => " _".into(),
    });
    format!("{function:?}{} = ", words.collect::<String>())
}

/// Writes down what passes through it, unbuffered, so that a call that hangs is the last thing in the file.
pub struct Recorder {
    driver: Box<dyn Driver>,
    file: File,
}

impl Recorder {
    pub fn new(driver: Box<dyn Driver>, path: &Path) -> std::io::Result<Recorder> {
        let mut file = File::create(path)?;
        writeln!(file, "{HEADER}")?;
        Ok(Recorder { driver, file })
    }

    /// A full disk is no reason to end the debugging.
    fn write(&self, text: &str) {
        _ = (&self.file).write_all(text.as_bytes());
    }
}

impl Driver for Recorder {
    unsafe fn call(&self, function: Function, arguments: &mut [Argument<'_>]) -> u32 {
        self.write(&request(function, arguments));
        // SAFETY: the caller vouches for the arguments.
        let code = unsafe { self.driver.call(function, arguments) };
        let filled: String = outputs(arguments).map(|bytes| format!(" {}", hex(bytes))).collect();
        self.write(&format!("{code:x}{filled}\n"));
        code
    }

    fn take_notification(&self) -> bool {
        let is_notified = self.driver.take_notification();
        if is_notified {
            self.write(&format!("{NOTIFY}\n"));
        }
        is_notified
    }
}

/// Answers from a recording, for as long as it is asked what was recorded.
pub struct Replay {
    lines: RefCell<VecDeque<String>>,
}

impl Replay {
    pub fn new(recording: &str) -> Result<Replay> {
        let mut lines = recording.lines();
        if lines.next() != Some(HEADER) {
            return Err(Error::Refused(format!("A recording must start with \"{HEADER}\".")));
        }
        // A timer asks for this, so its place among the calls means nothing.
        let lines = lines.filter(|line| !line.starts_with("ReadDeviceExceptionState "));
        Ok(Replay { lines: RefCell::new(lines.map(str::to_owned).collect()) })
    }

    fn answer(&self, function: Function, arguments: &mut [Argument<'_>]) -> Option<u32> {
        let request = request(function, arguments);
        let line = self.lines.borrow_mut().pop_front_if(|line| line.starts_with(&request))?;
        let mut fields = line[request.len()..].split(' ');
        let code = u32::from_str_radix(fields.next()?, 16).ok()?;
        for (bytes, text) in outputs(arguments).zip(fields) {
            bytes.fill(0);
            for (byte, digits) in bytes.iter_mut().zip(text.as_bytes().chunks(2)) {
                *byte = u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
            }
        }
        Some(code)
    }
}

impl Driver for Replay {
    unsafe fn call(&self, function: Function, arguments: &mut [Argument<'_>]) -> u32 {
        self.answer(function, arguments).unwrap_or(Code::NOT_RECORDED.0)
    }

    fn take_notification(&self) -> bool {
        self.lines.borrow_mut().pop_front_if(|line| line == NOTIFY).is_some()
    }
}
