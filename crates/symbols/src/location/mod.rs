//! Where values are: DWARF's location expressions, with AMD's extensions.
//!
//! Evaluation does no I/O. It asks a [`FrameContext`] for each register and byte that it needs.

mod evaluate;
mod fixed;
mod ops;

use lanedb_machine::{Address, FileAddress, Lane, Register, Space};

pub(crate) use self::evaluate::Evaluator;
pub(crate) use self::fixed::fixed_location;
pub(crate) use self::ops::{Binary, Op, decode, expression, list};

/// Which code a variable is looked at from. `Module::at` makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct At {
    /// The frame's instruction, in the variable's object. In a caller it is the return address less 1.
    pub pc: Option<FileAddress>,
    /// The first instruction of the kernel that is running, which decides where shared variables are.
    pub kernel: Option<FileAddress>,
    /// The bias of the variable's module.
    pub bias: u64,
}

/// Why a location can't be worked out or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LocationError {
    /// It needs something that the program no longer has, such as a register that no callee saved.
    #[error("value has been optimized out")]
    OptimizedOut,
    /// A register or memory can't be read. The text says which and why.
    #[error("{0}")]
    Unreadable(String),
    /// It uses the named feature, which is not implemented.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// Its debug information makes no sense.
    #[error("the debug information has a malformed location")]
    Malformed,
    /// The variable exists, but the compiler didn't say where.
    #[error("the compiler gave no location for it")]
    NotGiven,
}

/// One frame of one lane of a stopped thread.
pub trait FrameContext {
    /// Fills `buffer` from byte `offset` of a register.
    fn register(&mut self, register: Register, offset: usize, buffer: &mut [u8]) -> Result<(), LocationError>;

    /// Fills `buffer` from memory.
    fn memory(&mut self, address: Address, buffer: &mut [u8]) -> Result<(), LocationError>;

    /// The canonical frame address.
    fn cfa(&mut self) -> Result<Address, LocationError>;

    /// The lane.
    fn lane(&self) -> Lane {
        0
    }

    /// The address of byte `offset` of the thread's block of thread-local variables for the variable's module.
    fn thread_local(&mut self, _offset: u64) -> Result<u64, LocationError> {
        Err(LocationError::Unsupported("thread-local storage".to_owned()))
    }

    /// What a register held when the frame's function was entered. See `ObjectFile::value_passed`.
    fn entry_value(&mut self, _register: Register) -> Result<u64, LocationError> {
        Err(LocationError::OptimizedOut)
    }
}

/// Where a value is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// In memory, at a run-time address.
    Memory(Address),
    /// In a register.
    Register {
        /// The register.
        register: Register,
        /// The value's first byte in it. In a register that holds all lanes, this picks the lane.
        offset: usize,
    },
    /// Nowhere, but these are its bytes.
    Value(Vec<u8>),
    /// It is a pointer to something that has no address.
    ImplicitPointer,
    /// It is lost.
    OptimizedOut,
    /// In several places. No piece is in pieces itself.
    Pieces(Vec<Piece>),
}

/// The next bytes of a value that is in several places.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// How many bytes.
    pub size: usize,
    /// Where they are.
    pub location: Location,
}

impl Location {
    /// Fills `buffer` from byte `offset` of the value.
    pub fn read(&self, frame: &mut dyn FrameContext, offset: usize, buffer: &mut [u8]) -> Result<(), LocationError> {
        let mut rest = buffer;
        for piece in self.pieces(offset, rest.len()) {
            let part = rest.split_off_mut(..piece.size).ok_or(LocationError::Malformed)?;
            match piece.location {
                Location::Memory(address) => frame.memory(address, part)?,
                Location::Register { register, offset } => frame.register(register, offset, part)?,
                Location::Value(bytes) => part.copy_from_slice(&bytes),
                _ => return Err(LocationError::OptimizedOut),
            }
        }
        Ok(())
    }

    /// Where the `size` bytes from `offset` are. Those beyond its end are optimized out.
    pub fn slice(&self, offset: usize, size: usize) -> Location {
        if size == 0 { self.advanced(offset) } else { Location::from_pieces(self.pieces(offset, size)) }
    }

    fn from_pieces(pieces: Vec<Piece>) -> Location {
        match <[Piece; 1]>::try_from(pieces) {
            Ok([only]) => only.location,
            Err(pieces) if pieces.iter().all(|piece| piece.location == Location::OptimizedOut) => {
                Location::OptimizedOut
            }
            Err(pieces) => Location::Pieces(pieces),
        }
    }

    /// Flat pieces that add up to exactly `size` bytes from `offset`.
    fn pieces(&self, offset: usize, size: usize) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut left = size;
        match self.advanced(offset) {
            Location::Pieces(parts) => {
                for part in parts {
                    let taken = part.size.min(left);
                    pieces.extend(part.location.pieces(0, taken));
                    left -= taken;
                }
            }
            Location::Value(mut bytes) => {
                bytes.truncate(size);
                left -= bytes.len();
                pieces.push(Piece { size: bytes.len(), location: Location::Value(bytes) });
            }
            location => pieces.push(Piece { size: std::mem::take(&mut left), location }),
        }
        pieces.push(Piece { size: left, location: Location::OptimizedOut });
        pieces.retain(|piece| piece.size > 0);
        pieces
    }

    /// It, without its first `bytes` bytes.
    fn advanced(&self, bytes: usize) -> Location {
        match self {
            Location::Memory(address) => Location::Memory(address.plus(bytes as u64)),
            &Location::Register { register, offset } => {
                Location::Register { register, offset: offset.saturating_add(bytes) }
            }
            Location::Value(value) => Location::Value(value.get(bytes..).unwrap_or_default().to_vec()),
            Location::ImplicitPointer | Location::OptimizedOut => self.clone(),
            Location::Pieces(pieces) => {
                let mut to_skip = bytes;
                let remainder = |piece: &Piece| {
                    let skipped = piece.size.min(to_skip);
                    to_skip -= skipped;
                    (skipped < piece.size)
                        .then(|| Piece { size: piece.size - skipped, location: piece.location.advanced(skipped) })
                };
                Location::Pieces(pieces.iter().filter_map(remainder).collect())
            }
        }
    }
}

/// Where a variable is whenever a thread is at one instruction, in terms simple enough to compile a condition from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StaticLocation {
    /// Lane `n`'s copy is at byte `offset + n * stride` of a register.
    Register {
        /// The register.
        register: Register,
        /// The first byte, for lane 0.
        offset: u32,
        /// The distance between lanes.
        stride: u32,
    },
    /// Its 4 bytes are nowhere, but are those that a lane has in a register plus a constant.
    Sum {
        /// The register.
        register: Register,
        /// The distance between lanes.
        stride: u32,
        /// The constant.
        addend: u64,
    },
    /// In memory, at `base + offset`. The sum wraps.
    Memory {
        /// The memory.
        space: Space,
        /// What `offset` counts from, if not 0.
        base: Option<BaseRegister>,
        /// The constant part.
        offset: u64,
    },
    /// It is a constant with these bytes.
    Value(Vec<u8>),
    /// It is lost.
    OptimizedOut,
}

/// The first `size` bytes of a register, shifted right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BaseRegister {
    /// The register.
    pub register: Register,
    /// How many bytes.
    pub size: u8,
    /// By how many bits.
    pub shift: u8,
}
