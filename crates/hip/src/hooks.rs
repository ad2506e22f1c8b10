//! Empty functions for a debugger to break on. No lock is held while one runs.

use std::ffi::{CStr, c_char};
use std::hint::black_box;

use crate::status::describe;

/// What `__hipOnError` is given.
#[repr(C)]
struct ErrorInfo {
    version: u32,
    code: i32,
    name: *const u8,
    text: *const u8,
}

/// A HIP call is about to return an error.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __hipOnError(info: &ErrorInfo) {
    // The two hooks must differ in their code, or the optimizer gives them one address.
    black_box((info, 0));
}

/// A kernel with this linkage name is about to be launched.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __hipOnLaunch(name: *const c_char) {
    black_box((name, 1));
}

#[inline(always)]
pub fn announce_error(code: i32) {
    if let Some(words) = describe(code) {
        __hipOnError(&ErrorInfo { version: 1, code, name: words.name.as_ptr(), text: words.text.as_ptr() });
    }
}

#[inline(always)]
pub fn announce_launch(name: &CStr) {
    __hipOnLaunch(name.as_ptr());
}
