//! The framing: a message's length in four little-endian bytes, then its postcard encoding.

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most bytes that a message may take.
pub const LONGEST_MESSAGE: usize = 1 << 20;

/// Bytes that are no message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a malformed message")
    }
}

impl std::error::Error for Malformed {}

/// The bytes to send for `message`.
pub fn frame(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    bytes.extend([0; 4]);
    let mut bytes = postcard::to_extend(message, bytes).expect("every list in a message knows its length");
    let length = u32::try_from(bytes.len() - 4).unwrap_or(u32::MAX);
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    bytes
}

/// The message at the front of `bytes` and how many it took, or `None` if it has not all arrived.
pub fn unframe<T: DeserializeOwned>(bytes: &[u8]) -> Result<Option<(T, usize)>, Malformed> {
    let Some((length, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let length = u32::from_le_bytes(*length) as usize;
    if length > LONGEST_MESSAGE {
        return Err(Malformed);
    }
    match rest.get(..length).map(postcard::take_from_bytes) {
        None => Ok(None),
        Some(Ok((message, []))) => Ok(Some((message, 4 + length))),
        Some(_) => Err(Malformed),
    }
}
