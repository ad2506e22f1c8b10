use lanedb_machine::{Lane, Register};

/// An instruction set and its calling convention.
pub trait Architecture: Send + Sync {
    /// GDB's name for it: `i386:x86-64`, `amdgcn:gfx942`.
    fn name(&self) -> &str;

    /// How many lanes a thread has.
    fn lanes(&self) -> u32;

    /// Every register, in the order of `info registers`. A thread may lack some.
    fn registers(&self) -> &[RegisterInfo];

    /// The program counter. It is 8 bytes wide.
    fn program_counter(&self) -> Register;

    /// The stack pointer, where a caller's is its callee's canonical frame address.
    fn stack_pointer(&self) -> Option<Register>;

    /// The register that chains frames in code that has no call frame information: it points at the caller's value
    /// of itself, with the return address after that.
    fn frame_pointer(&self) -> Option<Register>;

    /// Whether a caller finds the register as it left it, unless call frame information says otherwise.
    fn preserves(&self, register: Register) -> bool;

    /// Where a function that has just returned left a value, as `lane` sees it. `None` if that can't be told.
    fn return_location(&self, shape: &Shape, lane: Lane) -> Option<ReturnLocation>;

    /// The most bytes that an instruction takes.
    fn longest_instruction(&self) -> usize;

    /// The instruction at the start of `bytes`, which were read from `address`.
    fn disassemble(&self, bytes: &[u8], address: u64) -> Option<Instruction>;

    /// The same in Intel's syntax, if the instruction set has that.
    fn disassemble_intel(&self, _bytes: &[u8], _address: u64) -> Option<Instruction> {
        None
    }
}

/// A register's description.
#[derive(Clone, Debug)]
pub struct RegisterInfo {
    /// What users type after `$`.
    pub name: String,
    /// Its number.
    pub register: Register,
    /// Its size in bytes.
    pub size: usize,
    /// How to read it.
    pub kind: RegisterKind,
    /// The groups of `info registers` that it is in, such as `general`, `vector`, `scalar` and `system`.
    pub groups: &'static [&'static str],
}

/// How to read a register's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterKind {
    /// A signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
    /// The address of code.
    Code,
    /// The address of data.
    Data,
    /// A floating-point number.
    Float,
    /// Named fields: name, lowest bit and width.
    Flags(&'static [(&'static str, u8, u8)]),
    /// One signed 32-bit integer a lane.
    Lanes,
    /// A host's SIMD register, which has several readings.
    Simd,
}

/// A decoded instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Its size in bytes.
    pub length: usize,
    /// Its assembly text, with no symbols.
    pub text: String,
    /// The address that it branches to or refers to, for the reader to name.
    pub target: Option<u64>,
}

/// As much of a type as a calling convention looks at.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// Its size in bytes: 0 for `void`.
    pub size: u64,
    /// Whether it is a struct, union or array.
    pub aggregate: bool,
    /// Whether C++ passes it by address, as it has a copy constructor or destructor of its own.
    pub by_reference: bool,
    /// Its numbers and pointers, with members and elements flattened. Left empty for a type of over 256 bytes.
    pub scalars: Vec<Scalar>,
}

/// A number or pointer inside a [`Shape`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// Its first byte.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// Whether it is a floating-point number.
    pub float: bool,
}

/// Where a returned value is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReturnLocation {
    /// In parts of registers.
    Registers(Vec<RegisterPart>),
    /// In global memory, at the address in this register.
    Memory(Register),
}

/// Bytes of a value that lie in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterPart {
    /// The register.
    pub register: Register,
    /// Where they start in the register.
    pub register_offset: usize,
    /// Where they start in the value.
    pub value_offset: usize,
    /// How many.
    pub size: usize,
}
