//! The empty function that `catch hiperr` breaks on. No lock is held while it runs.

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
    black_box(info);
}

/// `name` is what the program calls the error, if not what HIP does.
#[inline(always)]
pub fn announce_error(code: i32, name: Option<*const u8>) {
    if let Some(words) = describe(code) {
        let name = name.unwrap_or(words.name.as_ptr());
        __hipOnError(&ErrorInfo { version: 1, code, name, text: words.text.as_ptr() });
    }
}
