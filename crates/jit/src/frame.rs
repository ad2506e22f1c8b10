//! The memory that compiled code works in.

use std::mem::{MaybeUninit, offset_of};

/// How many bytes a row has: 32 bits for each of 64 lanes.
pub(crate) const ROW: i32 = 256;
pub(crate) const SCALAR_SLOTS: usize = 4096;
pub(crate) const ROW_SLOTS: usize = 512;

/// One of a [`Frame`]'s pointers, or the frame itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Base {
    /// The frame.
    Frame,
    /// [`Frame::pointers`] at this index.
    Pointer(u8),
}

/// An address that is known but for its base. Two places with different bases never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    /// What it counts from.
    pub base: Base,
    /// Bytes.
    pub offset: i32,
}

impl Place {
    /// The place this many bytes on.
    #[must_use]
    pub const fn plus(self, bytes: i32) -> Place {
        Place { offset: self.offset + bytes, ..self }
    }

    const fn in_frame(offset: usize) -> Place {
        Place { base: Base::Frame, offset: offset as i32 }
    }

    /// A field of [`Frame::shared`], by its offset there.
    pub const fn shared(offset: usize) -> Place {
        Place::in_frame(size_of::<Frame<()>>() + offset)
    }

    /// An element of [`Frame::pointers`] itself, and not what it points to.
    pub const fn of_pointer(index: u8) -> Place {
        Place::in_frame(offset_of!(Frame<()>, pointers) + 8 * index as usize)
    }

    pub(crate) const EVIDENCE: Place = Place::in_frame(offset_of!(Frame<()>, evidence));
    pub(crate) const SCRATCH: Place = Place::in_frame(offset_of!(Frame<()>, spills.scratch));
    pub(crate) const SCALARS: Place = Place::in_frame(offset_of!(Frame<()>, spills.scalars));
    pub(crate) const ROWS: Place = Place::in_frame(offset_of!(Frame<()>, spills.rows));
}

/// What one thread needs to run compiled code.
#[repr(C)]
pub struct Frame<T> {
    /// What the [`Base`]s stand for. Code reads them when it is entered and after each call.
    pub pointers: [*mut u8; 5],
    /// What the last exit told of the first lane that caused it.
    pub evidence: [u32; 2],
    spills: Spills,
    /// What the caller shares with its code, through [`Place::shared`]. It may be aligned to 64 bytes at most.
    pub shared: T,
}

/// Where values wait while they are in no register.
#[repr(C, align(64))]
struct Spills {
    /// A few vectors that are taken apart lane by lane.
    scratch: MaybeUninit<[[u8; 64]; 8]>,
    scalars: MaybeUninit<[u64; SCALAR_SLOTS]>,
    rows: MaybeUninit<[[u8; ROW as usize]; ROW_SLOTS]>,
}

impl<T> Frame<T> {
    /// A frame whose pointers are null.
    pub fn new(shared: T) -> Box<Frame<T>> {
        const { assert!(offset_of!(Frame<T>, shared) == size_of::<Frame<()>>()) };
        Box::new(Frame {
            pointers: [std::ptr::null_mut(); 5],
            evidence: [0; 2],
            spills: Spills {
                scratch: MaybeUninit::uninit(),
                scalars: MaybeUninit::uninit(),
                rows: MaybeUninit::uninit(),
            },
            shared,
        })
    }
}
