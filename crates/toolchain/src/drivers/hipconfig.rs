//! `hipconfig` and `rocm_agent_enumerator`, which build systems ask about the installation.

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::clang;
use crate::install::Home;
use crate::kits::{commands, rocm};
use crate::words::{has, text};

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let home = Home::find()?;
    rocm::get(&home)?;
    let root = commands::get(&home)?.display().to_string();
    let answers = [
        ("-v", "--version", rocm::HIP_VERSION.into()),
        ("-p", "--path", root.clone()),
        ("-R", "--rocmpath", root.clone()),
        ("-l", "--hipclangpath", format!("{root}/llvm/bin")),
        ("-c", "--compiler", "clang".into()),
        ("-P", "--platform", "amd".into()),
        ("-r", "--runtime", "rocclr".into()),
        ("-C", "--cpp_config", format!(" -D__HIP_PLATFORM_AMD__= -I{root}/include")),
    ];
    let mut output = std::io::stdout().lock();
    if arguments.is_empty() || ["-f", "--full", "-h", "--help"].iter().any(|flag| has(arguments, flag)) {
        answers
            .iter()
            .try_for_each(|(short, long, answer)| writeln!(output, "{short} {long:<15} {}", answer.trim()))?;
        return Ok(ExitCode::SUCCESS);
    }
    for flag in arguments.iter().map(|word| text(word)).filter(|flag| !matches!(*flag, "-n" | "--newline")) {
        let found = answers.iter().find(|(short, long, _)| [*short, *long].contains(&flag));
        write!(output, "{}", found.with_context(|| format!("unknown flag {flag:?}; `hipconfig` alone lists them"))?.2)?;
    }
    // CMake takes all that is printed for the answer, so a line ends only on request.
    if has(arguments, "-n") || has(arguments, "--newline") {
        writeln!(output)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints the virtual GPU's chip.
pub fn enumerate_agents(_: &[OsString]) -> Result<ExitCode> {
    writeln!(std::io::stdout(), "{}", clang::default_chip())?;
    Ok(ExitCode::SUCCESS)
}
