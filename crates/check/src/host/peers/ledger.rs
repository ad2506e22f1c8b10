//! What the checkers of processes that share a file of device memory tell each other, in a file that they all add to.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use lanedb_target::{Party, Role, SourcePosition, Trace, TraceFrame};
use serde::{Deserialize, Serialize};

/// What a ledger's file is called, with the version of its format.
pub const LEDGER_NAME: &std::ffi::CStr = c"lanedb-ledger-2";

/// Names a process for as long as it has one connection.
pub type Member = u64;

/// A queue of some process, and a number of its operations.
pub type End = (u32, u64);

/// A write, as something that another process could wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sign {
    Store,
    Atomic,
    /// A store or an atomic of the kind that sets a flag.
    Flag,
    /// The record of an interprocess event.
    Record,
}

impl Sign {
    pub const ALL: [Sign; 4] = [Sign::Store, Sign::Atomic, Sign::Flag, Sign::Record];
}

/// The words of all files are dealt out to this many *channels*, so that what is kept of flags has a fixed size. It is
/// prime, as flags are often a power of two apart.
pub const CHANNELS: usize = 31;

/// A set of channels.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Channels(u32);

impl Channels {
    pub const ALL: Channels = Channels((1 << CHANNELS) - 1);

    /// Those of some bytes of the file with this inode.
    pub fn of<'a>(inode: u64, bytes: impl IntoIterator<Item = &'a Range<u64>>) -> Channels {
        let words = bytes.into_iter().flat_map(|bytes| (bytes.start / 4..bytes.end.div_ceil(4)).take(CHANNELS));
        Channels(words.fold(0, |all, word| all | 1 << (inode.wrapping_add(word) % CHANNELS as u64)))
    }

    pub fn matching(test: impl Fn(usize) -> bool) -> Channels {
        Channels((0..CHANNELS).fold(0, |all, channel| all | u32::from(test(channel)) << channel))
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..CHANNELS).filter(move |channel| self.0 >> channel & 1 != 0)
    }
}

/// A time for each [`Sign`] in each channel.
pub type Times = [[u64; CHANNELS]; Sign::ALL.len()];

/// When an operation, or one before it, could last have seen each. 0 is never.
pub type Sightings = Times;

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

/// The first byte that two lists have, each of which is in order and apart.
pub fn first_in_common(one: &[Range<u64>], other: &[Range<u64>]) -> Option<u64> {
    let [few, many] = if one.len() < other.len() { [one, other] } else { [other, one] };
    few.iter().find_map(|ours| {
        let theirs = many.get(many.partition_point(|theirs| theirs.end <= ours.start))?;
        (theirs.start < ours.end).then(|| ours.start.max(theirs.start))
    })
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
    /// It is after all that any host had waited for before this time.
    pub horizon: u64,
    pub sightings: Sightings,
    pub accesses: Vec<Access>,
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
    /// A write that follows them, or is part of them, may have been seen from this time on, in the file with this inode.
    Signalled(Vec<End>, u64, (Sign, Channels), u64),
    /// A queue's kernel that follows them began at this time. Until it has ended, nobody knows what it has written.
    Began(Vec<End>, u64, u32),
    Ended(u32),
    /// It may have seen such writes by this time, and could tell anybody.
    Saw(Vec<(Sign, Channels)>, u64),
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
