//! Why a call fails.

use std::fmt::Display;

use lanedb_hip::driver;
use opencl_sys::*;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub struct Error {
    pub code: cl_int,
    /// A clause for `lanedb check` to print, or nothing.
    pub reason: String,
    /// Whether no correct program makes such a call, even to test its status.
    pub is_inexcusable: bool,
}

impl From<cl_int> for Error {
    fn from(code: cl_int) -> Error {
        Error { code, reason: String::new(), is_inexcusable: false }
    }
}

impl From<driver::Error> for Error {
    fn from(error: driver::Error) -> Error {
        Error::from(match error {
            driver::Error::InvalidValue => CL_INVALID_VALUE,
            driver::Error::OutOfMemory => CL_MEM_OBJECT_ALLOCATION_FAILURE,
            _ => CL_OUT_OF_RESOURCES,
        })
    }
}

impl Error {
    pub fn because(code: cl_int, reason: impl Display) -> Error {
        Error { code, reason: reason.to_string(), is_inexcusable: false }
    }

    pub fn misuse(code: cl_int, reason: impl Display) -> Error {
        Error { is_inexcusable: true, ..Error::because(code, reason) }
    }

    /// Its name, if it is the program's own mistake.
    pub fn mistake(&self) -> Option<&'static str> {
        macro_rules! named {
            ($($name:ident)*) => { match self.code { $($name => Some(stringify!($name)),)* _ => None } };
        }
        named! {
            CL_MEM_COPY_OVERLAP CL_IMAGE_FORMAT_MISMATCH CL_INVALID_VALUE CL_INVALID_DEVICE CL_INVALID_CONTEXT
            CL_INVALID_COMMAND_QUEUE CL_INVALID_MEM_OBJECT CL_INVALID_SAMPLER CL_INVALID_PROGRAM CL_INVALID_KERNEL
            CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE
            CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE
            CL_INVALID_GLOBAL_OFFSET CL_INVALID_EVENT_WAIT_LIST CL_INVALID_EVENT CL_INVALID_OPERATION
            CL_INVALID_GLOBAL_WORK_SIZE
        }
    }
}

pub fn require(condition: bool, code: cl_int) -> Result {
    if condition { Ok(()) } else { Err(code.into()) }
}

pub fn valid(condition: bool) -> Result {
    require(condition, CL_INVALID_VALUE)
}
