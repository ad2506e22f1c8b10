//! The environment variables without which Numba and PoCL give a debugger nothing to work with.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use lanedb_engine::Runtime;

pub const ALL: &[Runtime] = &[NUMBA, POCL];

const NUMBA: Runtime = Runtime {
    is_used: |clues| is_python(clues.program),
    // Without these, there is no debug information, or variables are optimized out.
    variables: &[
        ("NUMBA_DEBUGINFO", "1"),
        ("NUMBA_OPT", "0"),
        ("NUMBA_EXTEND_VARIABLE_LIFETIMES", "1"),
        ("NUMBA_DPEX_DEBUGINFO", "1"),
        ("NUMBA_DPEX_OPT", "0"),
        // The OpenCL runtime optimizes a kernel that doesn't say `debug=True`.
        ("NUMBA_DPEX_BUILD_KERNEL_OPTIONS", "-cl-opt-disable -g"),
        // With debug information on, Numba warns about each parallel loop.
        ("PYTHONWARNINGS", "ignore:Could not find source"),
    ],
    cache: "NUMBA_CACHE_DIR",
    // Numba's cache ignores how code was compiled, so even a folder that the user chose can hide breakpoints.
    replaces_cache: true,
};

const POCL: Runtime = Runtime {
    is_used: |clues| (clues.imports)("clBuildProgram") || clues.breakpoint_files.iter().any(|it| it.ends_with(".cl")),
    // The temporary files hold the source. Under any other method, the variables of all work-items but one are lost.
    variables: &[
        ("POCL_EXTRA_BUILD_FLAGS", "-g -cl-opt-disable"),
        ("POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES", "1"),
        ("POCL_WORK_GROUP_METHOD", "loops"),
    ],
    cache: "POCL_CACHE_DIR",
    replaces_cache: false,
};

/// Whether `program` is Python, a wrapper that is named after it, or a script that it runs.
pub fn is_python(program: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(program).and_then(|file| file.take(512).read_to_end(&mut start));
    // pip starts a script with a line for the shell where the interpreter's path is long.
    let is_script = start.starts_with(b"#!") && String::from_utf8_lossy(&start).contains("python");
    is_script || program.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
}
