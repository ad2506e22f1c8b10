//! `lanedb setup`, and what the compilers add to the help and to `lanedb env`.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, Command};
use lanedb_symbols::ObjectFile;

/// The compilers are here only to be listed: the toolchain takes their arguments before clap sees them.
pub fn commands() -> [Command; 3] {
    let compiler = |name| Command::new(name).arg(Arg::new("ARG").num_args(..).allow_hyphen_values(true));
    [
        compiler("hipcc").about("Compile HIP, with ROCm if it is installed and otherwise with the open toolchain"),
        compiler("nvcc").about("Compile CUDA source for the virtual GPU"),
        Command::new("setup").about("Install the open toolchain in your cache folder"),
    ]
}

pub fn setup() -> Result<ExitCode> {
    println!("The toolchain is ready in {}", lanedb_toolchain::setup()?.display());
    Ok(ExitCode::SUCCESS)
}

/// Says why a program that NVIDIA's compiler built won't run on the virtual GPU, and what will.
pub fn warn_if_for_nvidia(program: &Path) {
    if ObjectFile::open(program).is_ok_and(|file| file.section(".nv_fatbin").is_some()) {
        eprintln!(
            "lanedb: warning: NVIDIA's nvcc built this program, so its kernels need an NVIDIA GPU. For the virtual GPU, \
            build it with `lanedb nvcc`."
        );
    }
}

/// What a shell must set to find the compilers. It can run programs without them, so a failure is only a warning.
pub fn shell_settings() -> impl Iterator<Item = (OsString, OsString)> {
    let settings = lanedb_toolchain::shell_settings();
    let settings = settings.inspect_err(|error| eprintln!("lanedb: warning: this shell gets no compilers: {error:#}"));
    settings.into_iter().flatten().map(|(name, value)| (name.into(), value))
}
