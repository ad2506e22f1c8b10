//! Installs and drives the open compiler for HIP and CUDA. It knows nothing of debugging.
//!
//! The compiler is clang 22 with AMD's LLVM back end, which alone writes the debug information that ROCm's users get.
//! clang's own driver reads the flags and plans the work. It is told that it lives in a folder of links to this
//! executable, so each of its stages comes back here, and those that make device code are given to AMD's back end.
//!
//! | Folder | Job |
//! | --- | --- |
//! | `install` | Fetches pinned packages into the user's cache. |
//! | `kits` | Lays out headers, libraries and commands as ROCm and CUDA do. |
//! | `stages` | Stands in for `clang -cc1` and `lld`. |
//! | `opencl` | Compiles and links what a program gives the OpenCL platform. |
//! | `drivers` | The commands that users and build systems run. |

mod drivers;
mod install;
mod kits;
pub mod opencl;
mod stages;
mod text;
mod words;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

pub use drivers::{shell_settings, users_hipcc};
pub use text::{Compiled, Text};

use install::Home;

/// Goes up whenever the same source and flags come to give other code, so that caches of programs can tell.
pub const REVISION: u32 = 4;

/// The commands that this executable is, when given one as its first argument.
const COMPILERS: [&str; 2] = ["hipcc", "nvcc"];

/// Runs the tool that this process is named after, or the compiler that its first argument names, if there is one.
///
/// Every executable that compiles must call this first, as the compiler's stages start it again.
pub fn run_if_asked() -> Option<ExitCode> {
    let words: Vec<OsString> = std::env::args_os().collect();
    let name = Path::new(words.first()?).file_name()?.to_str()?;
    let (name, arguments) = match words.get(1).and_then(|first| first.to_str()) {
        Some(first) if drivers::tool(name).is_none() && COMPILERS.contains(&first) => (first, &words[2..]),
        _ => (name, &words[1..]),
    };
    Some(drivers::tool(name)?(arguments).unwrap_or_else(|error| {
        eprintln!("{name}: error: {error:#}");
        ExitCode::FAILURE
    }))
}

/// Installs whatever the compilers lack, showing its progress on standard error, and gives the folder that has it all.
pub fn setup() -> Result<PathBuf> {
    let home = Home::find()?;
    install::Llvm::get(&home)?;
    kits::cuda::get(&home)?;
    install::OPENMP.get(&home)?;
    Ok(home.path().to_owned())
}

/// The folder that [`setup`] installs in, if it has nothing left to fetch.
pub fn installed() -> Option<PathBuf> {
    let home = Home::find().ok()?;
    let is_complete = install::Llvm::find(&home).is_some() && install::ROCM.folder(&home).exists();
    is_complete.then(|| home.path().to_owned())
}
