//! What the checkers of processes that share a file of device memory tell each other, in a file that they all add to.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use lanedb_target::{Party, Role, SourcePosition, Trace, TraceFrame};
use serde::{Deserialize, Serialize};

use super::signals::{End, Member, Sighting, Sign, Signal, View, first_in_common};

/// What a ledger's file is called, with the version of its format.
pub const LEDGER_NAME: &std::ffi::CStr = c"lanedb-ledger-3";

/// One instruction's accesses in a dispatch, or one side of a copy.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Access {
    /// Offsets in the file, in order and apart.
    pub bytes: Vec<Range<u64>>,
    /// Present if it writes.
    pub sign: Option<Sign>,
    /// The writes that it may be waiting for.
    pub awaits: Vec<Sign>,
    pub place: Place,
}

impl Access {
    /// The first byte at which the two conflict, unless they are meant to be unordered.
    pub fn conflict(&self, other: &Access) -> Option<u64> {
        let is_meant = |ours: &Access, theirs: &Access| match (ours.sign, theirs.sign) {
            (Some(Sign::Flag), Some(_)) | (Some(Sign::Atomic), Some(Sign::Atomic)) | (None, None) => true,
            (_, sign) => sign.is_some_and(|sign| ours.awaits.contains(&sign)),
        };
        if is_meant(self, other) || is_meant(other, self) {
            return None;
        }
        first_in_common(&self.bytes, &other.bytes)
    }
}

/// As much of a [`Party`] as another process needs to show it.
#[derive(Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Place {
    action: String,
    frames: Vec<(String, Option<Position>)>,
    blamed: usize,
    text: Option<String>,
    /// Whether it is known to be in a kernel, as only code there has a [`Role`].
    has_role: bool,
}

/// The fields of a [`SourcePosition`].
type Position = (String, String, u32, u32);

impl Place {
    pub fn of(Party { action, trace, .. }: &Party) -> Place {
        let position = |it: &SourcePosition| (it.file.clone(), it.path.to_string_lossy().into(), it.line, it.column);
        let frames = trace.frames.iter().map(|it| (it.function.clone(), it.source.as_ref().map(position))).collect();
        Place {
            action: action.clone(),
            frames,
            blamed: trace.blamed,
            text: trace.text.clone(),
            has_role: trace.role != Role::Unknown,
        }
    }

    pub fn party(&self) -> Party {
        let Place { action, frames, blamed, text, has_role } = self.clone();
        let role = if has_role { Role::Plain } else { Role::Unknown };
        let position = |(file, path, line, column)| SourcePosition { file, path: PathBuf::from(path), line, column };
        let frames = frames.into_iter().map(|(function, at)| TraceFrame { function, source: at.map(position) });
        Party {
            action,
            thread: None,
            trace: Trace { frames: frames.collect(), blamed, text, role, ..Trace::default() }.into(),
        }
    }
}

/// All that one operation did in the file.
#[derive(Serialize, Deserialize)]
pub struct Use {
    pub end: End,
    pub view: View,
    pub accesses: Vec<Access>,
}

/// Two accesses that race, unless a kernel that is still running turns out to have set a flag between them.
#[derive(Serialize, Deserialize)]
pub struct Doubt {
    /// The operation that the kernel follows, and its process.
    pub earlier: (Member, End),
    /// What the other, which is the author's, had seen.
    pub view: View,
    /// Where in the file they conflict.
    pub offset: u64,
    /// The earlier one's first.
    pub places: [Place; 2],
}

/// Times are those of [`now`](super::now), which all processes share.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// The program and the lanedb that serves it have these process ids.
    Joined([u32; 2]),
    /// An operation has ended.
    Used(Box<Use>),
    /// Its host may know from this time on that operations have ended.
    Waited(Vec<End>, u64),
    /// A write follows them, or is part of them.
    Signalled(Vec<End>, Signal),
    /// A queue's kernel that follows them began at this time. Until it has ended, nobody knows what it has written.
    Began(Vec<End>, u64, u32),
    Ended(u32),
    Saw(Sighting),
    Doubted(Box<Doubt>),
}

pub struct Ledger {
    /// What lets other processes find it. It is closed first.
    _sign: File,
    /// Open for appending, so that each write is whole.
    file: File,
    /// How much has been read.
    offset: u64,
}

impl Ledger {
    pub fn new([_sign, file]: [File; 2]) -> Ledger {
        Ledger { _sign, file, offset: 0 }
    }

    pub fn add(&mut self, member: Member, entry: &Entry) -> io::Result<()> {
        self.file.write_all(&postcard::to_extend(&(member, entry), Vec::new()).map_err(io::Error::other)?)
    }

    /// The entries that have been added since the last call.
    pub fn read(&mut self) -> io::Result<Vec<(Member, Entry)>> {
        let mut bytes = vec![0; self.file.metadata()?.len().saturating_sub(self.offset) as usize];
        self.file.read_exact_at(&mut bytes, self.offset)?;
        let (mut entries, mut rest) = (Vec::new(), &bytes[..]);
        loop {
            match postcard::take_from_bytes(rest) {
                Ok((entry, after)) => (_, rest) = (entries.push(entry), after),
                // The last may be on its way.
                Err(postcard::Error::DeserializeUnexpectedEnd) => break,
                Err(error) => return Err(io::Error::other(error)),
            }
        }
        self.offset += (bytes.len() - rest.len()) as u64;
        Ok(entries)
    }
}
