//! The calls of an interpreted program, which lanedb's layer for Python gives in place of return addresses.
//!
//! They are a word of ones, and then text: for each frame its function, file and line, each with a zero after it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use lanedb_target::{SourcePosition, Trace, TraceFrame};

use crate::MOST_CALLS;

/// The trace that `callers` spell, unless they are return addresses.
pub fn trace(callers: &[u64]) -> Option<Trace> {
    let text: Vec<u8> = callers.strip_prefix(&[u64::MAX])?.iter().flat_map(|word| word.to_le_bytes()).collect();
    let fields: Vec<_> = text.split(|&byte| byte == 0).take(3 * MOST_CALLS).collect();
    let folder = std::env::current_dir().unwrap_or_default();
    let frame = |[function, path, line]: &[&[u8]; 3]| {
        let (path, line) = (Path::new(OsStr::from_bytes(path)), str::from_utf8(line).ok()?.parse().ok()?);
        let file = path.strip_prefix(&folder).unwrap_or(path).to_string_lossy().into_owned();
        let source = Some(SourcePosition { file, path: path.to_owned(), line, column: 0 });
        Some(TraceFrame { function: String::from_utf8_lossy(function).into_owned(), source })
    };
    Some(Trace { frames: fields.as_chunks().0.iter().map_while(frame).collect(), ..Trace::default() })
}
