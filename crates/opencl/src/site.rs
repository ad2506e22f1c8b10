//! Where the program made the current call.

use lanedb_hip::driver;

/// The call's site, less the frames of OpenCL's loader. Those may have source lines, and would be blamed.
pub fn current() -> Vec<u64> {
    driver::call_site().into_iter().skip_while(|&pc| is_in_loader(pc)).collect()
}

fn is_in_loader(pc: u64) -> bool {
    // SAFETY: a zeroed `Dl_info` is valid, and the name that a successful call gives is terminated.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(pc as *const _, &mut found) != 0
            && std::ffi::CStr::from_ptr(found.dli_fname).to_string_lossy().contains("libOpenCL")
    }
}
