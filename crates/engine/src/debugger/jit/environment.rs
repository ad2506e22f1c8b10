//! The environment variables without which Numba and PoCL give a debugger nothing to work with.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use lanedb_target::Launch;

use crate::debugger::Debugger;
use crate::inferior::jit::{Jit, Scratch};
use crate::notice::Notice;

/// Without these, there is no debug information, or variables read as 0.
const NUMBA: &[(&str, &str)] = &[
    ("NUMBA_DEBUGINFO", "1"),
    ("NUMBA_OPT", "0"),
    ("NUMBA_EXTEND_VARIABLE_LIFETIMES", "1"),
    ("NUMBA_DPEX_DEBUGINFO", "1"),
    ("NUMBA_DPEX_OPT", "0"),
    // The OpenCL runtime optimizes a kernel that doesn't say `debug=True`.
    ("NUMBA_DPEX_BUILD_KERNEL_OPTIONS", "-cl-opt-disable -g"),
    // With debug information on, Numba warns about each parallel loop.
    ("PYTHONWARNINGS", "ignore:Could not find source"),
];

/// The temporary files hold the source. Under any other method, the variables of all work-items but one are lost.
const POCL: &[(&str, &str)] = &[
    ("POCL_EXTRA_BUILD_FLAGS", "-g -cl-opt-disable"),
    ("POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES", "1"),
    ("POCL_WORK_GROUP_METHOD", "loops"),
];

impl Debugger {
    /// Adds to the environment of `launch` what its runtimes need and the user hasn't set, and says so.
    pub(crate) fn prepare_runtimes(&mut self, launch: &mut Launch) -> Jit {
        let (numba, pocl) = (is_python(&launch.program), self.may_use_opencl());
        if !numba && !pocl {
            return Jit::default();
        }
        let scratch = Scratch::new();
        let mut wanted: Vec<(&str, OsString)> = Vec::new();
        if numba {
            wanted.extend(NUMBA.iter().map(|&(name, value)| (name, value.into())));
            // Numba's cache ignores how code was compiled, so even a folder that the user chose can hide breakpoints.
            launch.environment.remove(OsStr::new("NUMBA_CACHE_DIR"));
            wanted.push(("NUMBA_CACHE_DIR", scratch.0.clone().into()));
        }
        if pocl {
            wanted.extend(POCL.iter().map(|&(name, value)| (name, value.into())));
            wanted.push(("POCL_CACHE_DIR", scratch.0.clone().into()));
        }
        wanted.retain(|(name, _)| !launch.environment.contains_key(OsStr::new(name)));
        if !wanted.is_empty() {
            self.notify(Notice::EnvironmentSet(wanted.clone()));
        }
        launch.environment.extend(wanted.into_iter().map(|(name, value)| (name.into(), value)));
        Jit { scratch: Some(scratch), ..Jit::default() }
    }

    /// Whether the program is linked with OpenCL, or has a breakpoint in OpenCL C.
    fn may_use_opencl(&self) -> bool {
        let mut program = self.inferiors.current().program.iter().flat_map(|program| &program.module);
        let mut files = self.breakpoints().filter_map(|breakpoint| breakpoint.kind.spec()?.as_line());
        program.any(|module| module.symbols.object.imports("clBuildProgram"))
            || files.any(|(file, _)| file.ends_with(".cl"))
    }
}

/// Whether `program` is Python, a wrapper that is named after it, or a script that it runs.
fn is_python(program: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(program).and_then(|file| file.take(512).read_to_end(&mut start));
    // pip starts a script with a line for the shell where the interpreter's path is long.
    let is_script = start.starts_with(b"#!") && String::from_utf8_lossy(&start).contains("python");
    is_script || program.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
}
