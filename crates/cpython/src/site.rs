//! The Python lines that led to a call of a library, carried after its return addresses.
//!
//! They are read in the program at the time of the call, and are gone by the time that a fault or a finding needs them.

use crate::Frame;

/// No return address, so that what follows it is text: for each frame its line, function and file.
const MARK: u64 = u64::MAX;
const MOST_FRAMES: usize = 4;

/// What is in the path of a file that is an installed package's, Python's own or lanedb's.
pub const INSTALLED: [&str; 4] = ["/site-packages/", "/dist-packages/", "/lib/python3", "/lanedb_triton/"];

/// How far out the user's own frames are looked for.
pub const DEEPEST: usize = 64;

/// One Python call.
#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    /// Its function.
    pub function: String,
    /// Its file.
    pub file: String,
    /// Its line.
    pub line: u32,
}

/// Whether a file is an installed package's, Python's own or lanedb's.
pub fn is_installed(file: &str) -> bool {
    file.starts_with('<') || INSTALLED.iter().any(|it| file.contains(it))
}

/// The words to put after the return addresses: the user's innermost `frames`, or if there are none, a library's.
pub fn encode(frames: &[Frame]) -> Vec<u64> {
    let has_own = frames.iter().any(|frame| !is_installed(&frame.file));
    let shown = frames.iter().filter(|frame| !has_own || !is_installed(&frame.file)).take(MOST_FRAMES);
    let text: String = shown.map(|frame| format!("{}\0{}\0{}\0", frame.line, frame.function, frame.file)).collect();
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    (!text.is_empty()).then_some(MARK).into_iter().chain(text.as_bytes().chunks(8).map(word)).collect()
}

/// The return addresses of a site, and its Python calls.
pub fn decode(site: &[u64]) -> (&[u64], Vec<Call>) {
    let (addresses, rest) = site.split_at(site.iter().position(|&word| word == MARK).unwrap_or(site.len()));
    let bytes: Vec<u8> = rest.iter().skip(1).flat_map(|word| word.to_le_bytes()).collect();
    let text = String::from_utf8_lossy(&bytes);
    let fields: Vec<&str> = text.split('\0').collect();
    let call = |&[line, function, file]: &[&str; 3]| {
        Some(Call { line: line.parse().ok()?, function: function.to_owned(), file: file.to_owned() })
    };
    (addresses, fields.as_chunks().0.iter().map_while(call).collect())
}
