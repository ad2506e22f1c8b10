//! `cargo xtask lint`.

use std::process::Command;

use anyhow::Result;
use lanedb_testkit::needs::{self, Use};
use lanedb_testkit::{cache_folder, capture, repository, run};

use crate::{cargo, install_for, licences};

pub fn run_all() -> Result<()> {
    install_for(Use::Lint)?;
    run(cargo().args(["fmt", "--all", "--check"]))?;
    lint_python()?;
    licences::check()?;
    run(cargo().args(["clippy", "--workspace", "--all-targets", "--", "--deny", "warnings"]))
}

fn lint_python() -> Result<()> {
    let tool = |name: &str| {
        let mut command = Command::new(needs::LINTERS.folder().join("bin").join(name));
        command.current_dir(repository());
        command
    };
    run(tool("ruff").args(["check", "--no-cache"]))?;
    let sources = ["*.py", ":!*/tests/*", ":!examples"];
    let sources = capture(Command::new("git").arg("ls-files").args(sources).current_dir(repository()))?.success()?;
    let strict = ["--strict", "--ignore-missing-imports", "--cache-dir"];
    run(tool("mypy").args(strict).arg(cache_folder().join("mypy")).args(sources.lines()))
}
