//! Errors and their names.

use super::cuda::hip_fault;
use super::outcome::asked;
use crate::ffi::Out;
use crate::status::{Description, Error, LAST_ERROR, LAST_STATUS, describe};

fn describe_any(code: i32) -> Description {
    describe(code).unwrap_or(Description { name: "hipErrorUnknown\0", text: "unknown error\0" })
}

/// On ROCm a kernel's fault stays the last error for good.
fn unless_faulted(code: i32) -> i32 {
    hip_fault().map_or(code, |error| error as i32)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> i32 {
    let _call = trace!(hipGetLastError);
    LAST_STATUS.set(0);
    unless_faulted(asked(LAST_ERROR.replace(0)))
}

#[unsafe(no_mangle)]
extern "C" fn hipExtGetLastError() -> i32 {
    let _call = trace!(hipExtGetLastError);
    LAST_ERROR.set(0);
    unless_faulted(asked(LAST_STATUS.replace(0)))
}

#[unsafe(no_mangle)]
extern "C" fn hipPeekAtLastError() -> i32 {
    let _call = trace!(hipPeekAtLastError);
    unless_faulted(asked(LAST_ERROR.get()))
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(code: i32) -> *const u8 {
    describe_any(code).name.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(code: i32) -> *const u8 {
    describe_any(code).text.as_ptr()
}

exports! {
    fn hipDrvGetErrorName(code: i32, name: Out<*const u8>) {
        name.set(describe(code).ok_or(Error::InvalidValue)?.name.as_ptr())
    }

    fn hipDrvGetErrorString(code: i32, text: Out<*const u8>) {
        text.set(describe(code).ok_or(Error::InvalidValue)?.text.as_ptr())
    }
}
