//! What the CUDA runtime of `lanedb nvcc`, which calls this library's functions, needs beyond them.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use super::outcome::IN_CHEVRONS;
use super::{conclude, current_device};
use crate::ffi::Text;
use crate::runtime;
use crate::status::{Error, Result, STICKY_ERROR};

/// `cudaGetErrorName`, once the program has shown that it is written in CUDA.
static ERROR_NAME: OnceLock<extern "C" fn(i32) -> *const c_char> = OnceLock::new();

pub fn is_cuda() -> bool {
    ERROR_NAME.get().is_some()
}

/// What the program calls an error.
pub fn error_name(error: Error) -> String {
    let Some(name) = ERROR_NAME.get() else { return format!("hipError{error:?}") };
    // SAFETY: `cudaGetErrorName` gives a string literal for any number.
    unsafe { CStr::from_ptr(name(error as i32)) }.to_string_lossy().into_owned()
}

/// CUDA's name for an error, as a C string, if the program is in CUDA.
pub fn c_error_name(code: i32) -> Option<*const u8> {
    ERROR_NAME.get().map(|name| name(code).cast())
}

/// The fault that a program in HIP has survived. Every call fails with it.
#[inline]
pub fn hip_fault() -> Option<Error> {
    STICKY_ERROR.get().copied().filter(|_| !is_cuda())
}

/// What a call of `function` comes to once a kernel has faulted, unless it runs as ever.
#[inline]
pub fn after_fault(function: &str) -> Option<Result> {
    const UNAFFECTED: [&str; 5] = ["hipGetDevice", "hipSetDevice", "hipDeviceGet", "hipDeviceTotalMem", "__hip"];
    let &error = STICKY_ERROR.get()?;
    match function {
        _ if !is_cuda() => Some(Err(error)),
        "hipDeviceReset" => Some(Ok(())),
        _ => (!UNAFFECTED.iter().any(|start| function.starts_with(start))).then_some(Err(error)),
    }
}

/// `text`, with each of HIP's functions under the name that the program knows it by.
pub fn in_programs_words(text: &str) -> String {
    let translate = |word: &str| match word.strip_prefix("hip").filter(|rest| rest.starts_with(char::is_uppercase)) {
        Some(rest) => format!("cuda{}", rest.replace("HostMalloc", "HostAlloc").replace("HostFree", "FreeHost")),
        None => word.to_owned(),
    };
    if is_cuda() { text.split_inclusive(' ').map(translate).collect() } else { text.to_owned() }
}

#[unsafe(no_mangle)]
extern "C" fn __hipSpeakCuda(error_name: extern "C" fn(i32) -> *const c_char) {
    let _ = ERROR_NAME.set(error_name);
}

#[unsafe(no_mangle)]
extern "C" fn __hipUsePerThreadDefault(is_own: bool) -> bool {
    runtime::use_per_thread_default(is_own)
}

#[repr(C)]
struct KernelLimits {
    shared_size: u32,
    largest_block: u32,
}

/// It leaves the last error alone. What is no kernel has no limits, so that its launch gets to say so.
#[unsafe(no_mangle)]
extern "C" fn __hipKernelLimits(function: u64) -> KernelLimits {
    let facts = runtime::with(|gpu| gpu.kernel(function, current_device()));
    let (shared_size, largest_block) = facts.map_or((0, u32::MAX), |it| (it.facts.shared_size, it.facts.largest_block));
    KernelLimits { shared_size, largest_block }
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
