//! What the CUDA runtime of `lanedb nvcc`, which calls this library's functions, needs beyond them.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use super::conclude;
use super::outcome::IN_CHEVRONS;
use crate::ffi::Text;
use crate::status::Error;

/// `cudaGetErrorName`, once the program has shown that it is written in CUDA.
static ERROR_NAME: OnceLock<extern "C" fn(i32) -> *const c_char> = OnceLock::new();

/// What the program calls an error.
pub fn error_name(error: Error) -> String {
    let Some(name) = ERROR_NAME.get() else { return format!("hipError{error:?}") };
    // SAFETY: `cudaGetErrorName` gives a string literal for any number.
    unsafe { CStr::from_ptr(name(error as i32)) }.to_string_lossy().into_owned()
}

/// `text`, with each of HIP's functions under the name that the program knows it by.
pub fn in_programs_words(text: &str) -> String {
    let translate = |word: &str| match word.strip_prefix("hip").filter(|rest| rest.starts_with(char::is_uppercase)) {
        Some(rest) => format!("cuda{}", rest.replace("HostMalloc", "HostAlloc").replace("HostFree", "FreeHost")),
        None => word.to_owned(),
    };
    if ERROR_NAME.get().is_some() { text.split_inclusive(' ').map(translate).collect() } else { text.to_owned() }
}

#[unsafe(no_mangle)]
extern "C" fn __hipSpeakCuda(error_name: extern "C" fn(i32) -> *const c_char) {
    let _ = ERROR_NAME.set(error_name);
}

/// Fails a call of CUDA's `function`, or with none a `<<<...>>>`, that never gets as far as this library.
#[unsafe(no_mangle)]
extern "C" fn __hipRefuse(function: Text, code: i32, reason: Text) -> i32 {
    let [function, reason] =
        [function, reason].map(|text| text.get().map(CStr::to_string_lossy).unwrap_or_default().into_owned());
    IN_CHEVRONS.set(function.is_empty());
    conclude(if function.is_empty() { "hipLaunchKernel" } else { &function }, || {
        Err(Error::numbered(code).because(reason))
    })
}
