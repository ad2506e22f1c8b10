//! `clang++` as ROCm has it: one that finds HIP by itself, and makes device code with AMD's back end.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::install::{BUILTINS, Home, Llvm, OPENMP, ROCM};
use crate::kits::{commands, rocm};
use crate::stages;
use crate::words::{self, has, joined, suffixes, text, variable};

/// The chip that code is built for unless the flags name one.
pub fn default_chip() -> String {
    variable("LANEDB_ARCH").and_then(|chip| chip.into_string().ok()).unwrap_or_else(|| "gfx942".into())
}

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let arguments = words::expand_response_files(arguments)?;
    match arguments.first().map(|first| text(first)) {
        Some("-cc1" | "-cc1as") => stages::compile(arguments),
        _ => words::exec(&mut command(&Home::find()?, arguments)?),
    }
}

/// clang with these flags. Whatever it lacks is installed first.
pub fn command(home: &Home, mut flags: Vec<OsString>) -> Result<Command> {
    let (llvm, rocm) = (Llvm::get(home)?, rocm::get(home)?);
    for flag in flags.iter_mut().filter(|flag| *flag == "--offload-arch=native") {
        *flag = joined("--offload-arch=", default_chip());
    }
    if suffixes(&flags, "--offload-arch=").next().is_none() {
        flags.insert(0, joined("--offload-arch=", default_chip()));
    }
    let chips: Vec<&str> = suffixes(&flags, "--offload-arch=").flat_map(|list| list.split(',')).collect();
    let host_width = chips.iter().map(|chip| stages::wave_width(chip, has(&flags, "-mwavefrontsize64"))).max();

    let mut clang = Command::new(llvm.tool("clang"));
    // With these, clang starts each stage as a process, and looks for the stage's program beside its own `argv[0]`.
    clang.arg0(commands::get(home)?.join(commands::CLANG)).args(["-no-canonical-prefixes", "-fno-integrated-cc1"]);
    clang.arg(joined("-resource-dir=", llvm.resources())).args(["--target=x86_64-pc-linux-gnu", "--no-default-config"]);
    clang.args(["--no-offload-new-driver", "-fno-crash-diagnostics", "-Wno-unused-command-line-argument"]);
    clang.arg(joined("--rocm-path=", &rocm)).arg("-Xarch_host").arg(stages::wave_width_macro(host_width.unwrap_or(64)));
    if has(&flags, "-fopenmp") || has(&flags, "-fopenmp=libomp") {
        let openmp = OPENMP.get(home)?;
        let (headers, libraries) = (openmp.join("include"), openmp.join("lib"));
        flags.extend([joined("-isystem", headers), joined("-L", &libraries), "-rpath".into(), libraries.into()]);
    }
    // With no input, one for the linker would make clang link.
    if has(&flags, "--hip-link") && flags.iter().any(|flag| !text(flag).starts_with('-')) {
        flags.extend(["-Xlinker".into(), ROCM.folder(home).join(BUILTINS).into()]);
    }
    clang.args(flags).arg("-isystem").arg(rocm.join("include")).arg(joined("-L", rocm.join("lib")));
    // It would take HIP's headers from there, whatever `--rocm-path` says.
    clang.env_remove("HIP_PATH");
    let path = variable("PATH").unwrap_or_default();
    clang.env("PATH", std::env::join_paths([llvm.tools()].into_iter().chain(std::env::split_paths(&path)))?);
    Ok(clang)
}
