//! The fuzz targets on fixed inputs: their seeds with seeded damage, and inputs made to do harm.

mod hostile;
mod seeded;

use std::path::Path;
use std::process::Command;

use lanedb_testkit::{Result, bail, capture};

fn main() {
    lanedb_testkit::run_tests([seeded::tests(), hostile::tests()].into_iter().flatten());
}

/// Runs a target on `inputs` in a process of its own, which must not crash or hang, and can't exhaust the machine.
fn survives(target: &str, inputs: &[Vec<u8>]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new("sh");
    command.current_dir(&folder).args(["-c", r#"ulimit -d 4194304; exec "$@""#, "sh"]);
    command.arg(Path::new(env!("CARGO_BIN_EXE_elf")).with_file_name(target));
    for (index, input) in inputs.iter().enumerate() {
        std::fs::write(folder.path().join(index.to_string()), input)?;
        command.arg(index.to_string());
    }
    let ended = capture(&mut command)?;
    let tried = ended.stdout.lines().last().unwrap_or_default();
    if !ended.status.success() || ended.stdout.lines().count() != inputs.len() {
        bail!("`{target} {}` ended with {}:\n{}", folder.keep().join(tried).display(), ended.status, ended.stderr);
    }
    Ok(())
}
