//! Reads CPython's frames and objects from memory alone. It needs no debug information and runs nothing.
//!
//! The layouts are those of the ordinary 64-bit builds of 3.10 to 3.14. The memory may be damaged, or caught in the
//! middle of a change: what can't be read is `None`, and every walk has a bound.

mod arrays;
mod dicts;
mod frames;
mod lines;
mod objects;
pub mod site;
mod source;

pub use arrays::{Array, Dtype, Tensor};
pub use frames::{Frame, Variable};
pub use objects::{Collection, Object, decode_text};
pub use source::Source;

/// A release of CPython 3 whose layouts are known, by its minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(u8);

impl Version {
    /// Python 3.`minor`.
    pub fn new(minor: u8) -> Option<Version> {
        (10..=14).contains(&minor).then_some(Version(minor))
    }

    /// The version of an interpreter, given a way to find its exported symbols.
    pub fn of(symbol: &dyn Fn(&str) -> Option<u64>, memory: Memory<'_>) -> Option<Version> {
        let probe = Reader::new(Version(10), memory);
        let Some(number) = symbol("Py_Version") else { return symbol("Py_NewRef").map(|_| Version(10)) };
        let version = Version::new(probe.byte(number, 2)?)?;
        // A build with no GIL, or one that tracks every object, has other layouts.
        let is_free_threaded = symbol("_Py_DecRefShared").is_some();
        let tracks_objects = version.0 < 13 && symbol("_Py_ForgetReference").is_some();
        (!is_free_threaded && !tracks_objects).then_some(version)
    }

    /// The 12 of 3.12.
    pub fn minor(self) -> u8 {
        self.0
    }
}

/// Whether a file with this name or path is an interpreter, or the program that starts one.
pub fn is_interpreter(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let version = name.trim_start_matches("lib").strip_prefix("python");
    version.is_some_and(|version| version.is_empty() || version.starts_with('3'))
}

/// Fills a buffer from an address, and says whether it could.
pub type Memory<'a> = &'a dyn Fn(u64, &mut [u8]) -> bool;

/// The most bytes that are read at once.
const LARGEST_READ: u64 = 64 << 20;

/// The memory of a process that runs one version.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    version: Version,
    memory: Memory<'a>,
}

impl<'a> Reader<'a> {
    /// A reader of `memory`.
    pub fn new(version: Version, memory: Memory<'a>) -> Reader<'a> {
        Reader { version, memory }
    }

    /// Whichever of five offsets is this version's, from 3.10 on.
    fn pick(&self, offsets: [u64; 5]) -> u64 {
        offsets[usize::from(self.version.0 - 10)]
    }

    fn since(&self, minor: u8) -> bool {
        self.version.0 >= minor
    }

    fn array<const N: usize>(&self, base: u64, offset: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        (base != 0 && (self.memory)(base.wrapping_add(offset), &mut bytes)).then_some(bytes)
    }

    fn byte(&self, base: u64, offset: u64) -> Option<u8> {
        self.array(base, offset).map(u8::from_le_bytes)
    }

    fn int(&self, base: u64, offset: u64) -> Option<i32> {
        self.array(base, offset).map(i32::from_le_bytes)
    }

    fn word(&self, base: u64, offset: u64) -> Option<u64> {
        self.array(base, offset).map(u64::from_le_bytes)
    }

    /// A word that is not null.
    fn pointer(&self, base: u64, offset: u64) -> Option<u64> {
        self.word(base, offset).filter(|&pointer| pointer != 0)
    }

    fn bytes(&self, base: u64, offset: u64, length: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; (length <= LARGEST_READ).then_some(length as usize)?];
        (length == 0 || (base != 0 && (self.memory)(base.wrapping_add(offset), &mut bytes))).then_some(bytes)
    }

    fn words(&self, base: u64, offset: u64, count: u64) -> Option<Vec<u64>> {
        let bytes = self.bytes(base, offset, count.checked_mul(8)?)?;
        Some(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }
}
