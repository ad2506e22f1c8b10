//! The driver's result codes.

use std::fmt;

use lanedb_target::Error;

use super::Function;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub u32);

impl Code {
    pub const ALREADY_SUSPENDED: Code = Code(0x0f);
    pub const NO_EVENT: Code = Code(0x16);
    pub const CANNOT_RESUME_WARPS: Code = Code(0x29);
    pub const LOST_TOUCH: Code = Code(0x1c);
    /// Not the driver's: its answer made no sense.
    pub const MALFORMED: Code = Code(u32::MAX - 1);
    /// Not the driver's: a recording has something else at this point.
    pub const NOT_RECORDED: Code = Code(u32::MAX);
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Code(0x05) => "the driver's debugger has not started",
            Code(0x08 | 0x12) => "the address is not valid",
            Code(0x0a) => "the driver had an internal error",
            Code(0x10) => "the GPU is running",
            Code(0x13 | 0x20) => "the driver is too old, or does not match the kernel's module",
            Code(0x14) => "the driver could not start; another debugger or a profiler may hold the GPU",
            Code(0x17 | 0x18) => "the GPU drives a display",
            Code::LOST_TOUCH => "the driver has lost touch with the program",
            Code(0x25 | 0x26) => "the system has run out of processes or memory",
            Code(0x27) => "there is no NVIDIA GPU",
            Code(0x2e) => "the driver does not support it on this GPU",
            Code::MALFORMED => "the driver's answer is malformed",
            Code::NOT_RECORDED => "the recording does not have this call next",
            Code(other) => return write!(f, "the driver gave error {other:#x}"),
        })
    }
}

/// A call that failed.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub function: Function,
    pub code: Code,
}

impl From<Failure> for Error {
    fn from(Failure { function, code }: Failure) -> Error {
        Error::Refused(format!("CUDA's {function:?} failed: {code}."))
    }
}
