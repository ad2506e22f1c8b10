//! What debug information says about a stack of calls, for a back end that can't read it.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use lanedb_machine::{Address, LaneMask};

use crate::Module;

/// Turns addresses into source positions.
pub trait Annotator: Send + Sync {
    /// Describes an instruction in `module`. `stack` is its address, and then the return address of each call.
    fn device(&self, module: &Module, stack: &[u64]) -> Trace;

    /// Describes a call that the process `pid` made, from its return addresses, innermost first.
    fn host(&self, pid: u32, callers: &[u64]) -> Trace;

    /// The function of `module` that has the instruction at `pc`, if it has debug information.
    fn function(&self, module: &Module, pc: u64) -> Option<FunctionCode>;

    /// The variables in private memory that are in scope at `pc`, in a frame with these stack and frame pointers.
    fn local_variables(&self, module: &Module, pc: u64, frame_registers: [u32; 2]) -> Vec<NamedRange>;

    /// The variables in the shared memory of the kernel that starts at `entry`.
    fn shared_variables(&self, module: &Module, entry: u64) -> Vec<NamedRange>;

    /// The parameters of the kernel that starts at `entry`, each as if it were at address 0.
    fn parameters(&self, module: &Module, entry: u64) -> Vec<NamedRange>;

    /// The size of the array that the instruction at `pc` indexes, if that is part of a larger variable and the compiler
    /// has said so.
    fn indexed_size(&self, module: &Module, pc: u64) -> Option<u64>;

    /// The variable of the process `pid` that has the byte at `address`.
    fn host_variable(&self, pid: u32, scope: HostScope, address: u64) -> Option<NamedRange>;
}

/// Where a variable of the host's is.
#[derive(Clone, Copy, Debug)]
pub enum HostScope {
    /// In an executable or a library.
    Object {
        /// The address of its first segment.
        start: u64,
        /// What the loader has added to its addresses.
        bias: u64,
    },
    /// In a function's frame.
    Frame {
        /// Where the call that it is in returns to.
        return_address: u64,
        /// Its `rbp`.
        frame_pointer: u64,
        /// Its `rsp` during that call.
        stack_pointer: u64,
    },
}

/// A function's machine code.
#[derive(Clone, Debug)]
pub struct FunctionCode {
    /// Where it is.
    pub addresses: Range<u64>,
    /// Whether the compiler optimized it.
    pub is_optimized: bool,
}

/// The memory that a variable takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamedRange {
    /// The variable's name.
    pub name: String,
    /// Its first byte.
    pub address: Address,
    /// Its size in bytes.
    pub size: u64,
    /// Its bytes that may be padding.
    pub padding: Padding,
}

/// Where a variable may have bytes that hold no data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Padding {
    /// The size of an element, after which the ranges come again. It isn't 0.
    pub period: u64,
    /// Offsets in an element.
    pub ranges: Cow<'static, [Range<u64>]>,
}

impl Padding {
    /// For a variable whose type says nothing.
    pub const ANYWHERE: Padding = Padding { period: 1, ranges: Cow::Borrowed(&[Range { start: 0, end: 1 }]) };
    /// For one that has none.
    pub const NONE: Padding = Padding { period: 1, ranges: Cow::Borrowed(&[]) };
}

impl NamedRange {
    /// The offset after its last byte.
    pub fn end(&self) -> u64 {
        self.address.offset.saturating_add(self.size)
    }

    /// Whether any of the bytes from `offset` on that have these bits may be padding, or are not its own.
    pub fn may_pad(&self, offset: u64, bytes: u64) -> bool {
        let mut offsets =
            LaneMask(bytes).iter().map(|byte| (offset + u64::from(byte)).wrapping_sub(self.address.offset));
        offsets.any(|at| {
            at >= self.size || self.padding.ranges.iter().any(|range| range.contains(&(at % self.padding.period)))
        })
    }

    /// Whether all of the `size` bytes at `address` are in it.
    pub fn holds(&self, address: Address, size: u64) -> bool {
        address.space == self.address.space
            && self.address.offset <= address.offset
            && address.offset.saturating_add(size) <= self.end()
    }
}

/// A backtrace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// The frames, inlined ones included, innermost first.
    pub frames: Vec<TraceFrame>,
    /// The index of the innermost frame that is the user's own code.
    pub blamed: usize,
    /// For a host's call, the index of the innermost such frame that is no allocation wrapper.
    pub requester: Option<usize>,
    /// The blamed frame's line, if its source file is there as it was compiled.
    pub text: Option<String>,
    /// Whether that file is there, but has changed since.
    pub source_changed: bool,
    /// Whether the compiler gave the instruction no line, and the innermost frame's is that of a neighbour.
    pub approximate: bool,
    /// How many of the innermost frames are the math library's.
    pub math_frames: usize,
    /// Whether the kernel is one of the installed rocPRIM's or rocThrust's, and no frame is the user's own.
    pub is_all_library: bool,
    /// What the instruction is part of.
    pub role: Role,
}

/// One frame of a [`Trace`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TraceFrame {
    /// The function, or an address if it has no name.
    pub function: String,
    /// Where in the source, if the program has debug information.
    pub source: Option<SourcePosition>,
}

/// A line and a column of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourcePosition {
    /// The file as the compiler was told it.
    pub file: String,
    /// The same, joined to the folder that it was compiled in.
    pub path: PathBuf,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if it isn't known.
    pub column: u32,
}

/// What an instruction is part of. Some atomics and fences compile to ordinary instructions, and only this shows them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// There is no debug information to tell by.
    #[default]
    Unknown,
    /// Nothing special.
    Plain,
    /// An atomic operation.
    Atomic {
        /// Whether it is known to order no other access.
        relaxed: bool,
        /// What it does.
        operation: AtomicOperation,
        /// Whether an ordinary load instruction is part of it. In a macro, it may be other code of the same macro.
        loads: bool,
        /// The same for a store.
        stores: bool,
        /// Whether it is known to be atomic only among the threads of its own group.
        for_group: bool,
    },
    /// A fence.
    Fence(FenceScope),
    /// A copy of raw bytes.
    Copy,
    /// The inner workings of the device library.
    Library,
    /// The report of a failed assertion, which ends in a trap.
    Assertion,
}

/// What an atomic operation does with the value that was there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOperation {
    /// It replaces it, whatever it was.
    Exchange,
    /// It replaces it if it is as expected.
    CompareAndSwap,
    /// Anything else.
    Other,
}

/// Who a fence makes earlier accesses visible to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FenceScope {
    /// The waves of the same group.
    Group,
    /// Everyone.
    Device,
}

impl Trace {
    /// The innermost frame that is the user's own code.
    pub fn blamed_frame(&self) -> Option<&TraceFrame> {
        self.frames.get(self.blamed)
    }

    /// The user's own line.
    pub fn source(&self) -> Option<&SourcePosition> {
        self.blamed_frame()?.source.as_ref()
    }

    /// The caller of the user's own allocation wrappers, if the call went through any.
    pub fn wrapper_caller(&self) -> Option<&TraceFrame> {
        self.frames.get(self.requester.filter(|&level| level != self.blamed)?)
    }

    /// Where a call that allocates or frees was asked for: `a.hip:5`, or `a.hip:11 through floats at a.hip:5`.
    pub fn allocation_site(&self) -> String {
        let site = match self.wrapper_caller().and_then(|frame| frame.source.as_ref()).zip(self.blamed_frame()) {
            Some((caller, wrapper)) => {
                format!("{}:{} through {} at {self}", caller.file, caller.line, wrapper.function)
            }
            None => self.to_string(),
        };
        site + &self.script_after(self.requester.unwrap_or(self.blamed))
    }

    /// Where a launch was asked for: `a.hip:5`, or `a.hip:5 from app.py:9`.
    pub fn launch_site(&self) -> String {
        format!("{self}{}", self.script_after(self.blamed))
    }

    /// The Python line that led to the compiled frame at `level`, if one did.
    fn script_after(&self, level: usize) -> String {
        let mut lines =
            self.frames.iter().skip(level).map(|frame| frame.source.as_ref().filter(|it| it.file.ends_with(".py")));
        let script = lines.next().filter(Option::is_none).and_then(|_| lines.flatten().next());
        script.map(|source| format!(" from {}:{}", source.file, source.line)).unwrap_or_default()
    }

    /// Which comes first in the text of the innermost call that the two have in common, if that can be told.
    pub fn source_order(&self, other: &Trace) -> Option<Ordering> {
        let mut levels = self.frames.iter().enumerate().rev().zip(other.frames.iter().enumerate().rev());
        let ((depth, ours), (other_depth, theirs)) = levels.find(|((_, ours), (_, theirs))| ours != theirs)?;
        let is_guessed = (self.approximate && depth == 0) || (other.approximate && other_depth == 0);
        let (ours, theirs) = (ours.source.as_ref()?, theirs.source.as_ref()?);
        (!is_guessed && ours.path == theirs.path).then(|| (ours.line, ours.column).cmp(&(theirs.line, theirs.column)))
    }
}

/// The user's own file and line, or else the function.
impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.source(), self.blamed_frame()) {
            (Some(source), _) => write!(f, "{}:{}", source.file, source.line),
            (None, Some(frame)) => f.write_str(&frame.function),
            (None, None) => f.write_str("an unknown place"),
        }
    }
}
