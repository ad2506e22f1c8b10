//! LLVM's assembler and disassembler.

use std::process::{Command, Stdio};

use lanedb_amdgcn::{Generation, Subtarget};
use lanedb_testkit::{Result, ensure, needs};

/// What `llvm-mc` prints for the lines of `input` that it accepts.
pub fn llvm_mc(Subtarget { architecture, wave_width }: Subtarget, flag: &str, input: &str) -> Result<String> {
    needs::LLVM.require()?;
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, input)?;
    let mut command = Command::new("llvm-mc-22");
    command.args(["-triple=amdgcn-amd-amdhsa", "--no-warn", flag, "-mcpu", architecture.name()]);
    if architecture.is_rdna() {
        // LLVM names the halves of registers by default on only some of the chips that have them.
        let halves = if architecture.generation() >= Generation::Gfx11 { ",+real-true16" } else { "" };
        command.arg(format!("-mattr=+wavefrontsize{wave_width}{halves}"));
    }
    let output = command.arg(file.path()).stderr(Stdio::null()).output()?;
    ensure!(output.status.code().is_some(), "llvm-mc crashed");
    Ok(String::from_utf8(output.stdout)?)
}

/// The encoding and the text of each line of `source` that is a valid instruction.
pub fn assemble(subtarget: Subtarget, source: &str) -> Result<Vec<(Vec<u8>, String)>> {
    let parse = |line: &str| {
        let (text, encoding) = line.split_once("; encoding: [")?;
        let bytes = encoding.trim_end_matches(']').split(',').map(|byte| u8::from_str_radix(byte.get(2..)?, 16).ok());
        Some((bytes.collect::<Option<_>>()?, text.trim().to_owned()))
    };
    Ok(llvm_mc(subtarget, "-show-encoding", source)?.lines().filter_map(parse).collect())
}
