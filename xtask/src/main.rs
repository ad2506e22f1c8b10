//! `cargo xtask`: everything that working on lanedb takes. Each task installs what it lacks.

mod bench;
mod demo;
mod dist;
mod fuzz;
mod layers;
mod licences;
mod lint;
mod plant;
mod test;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use lanedb_testkit::needs::{self, Use};
use lanedb_testkit::{repository, run};

const USAGE: &str = "\
Usage: cargo xtask TASK

  demo               Build lanedb and two examples, and find their bugs.
  test [FILTER]      Run all tests, or those with FILTER in their names.
  bless FILTER       Make the matching transcripts expect what lanedb prints now.
  lint               Run rustfmt, clippy, ruff and mypy.
  bench [NAME]       Run all benchmarks, or one.
  fuzz [NAME] [N]    Fuzz all parsers, or one, for N seconds each.
  plant [FILTER]     Plant bugs in correct programs, and count those that `lanedb check` finds.
  layers [CHECKOUT]  Check that crates, and the folders of each, depend one way.
  licences           Check the licences of the crates that lanedb contains.
  dist [BINARY]      Build an archive and a Python wheel in target/dist, and try them.
  install [NAME...]  Install the tools that the tests need, or the named ones.";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match perform(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn perform(arguments: &[&str]) -> Result<()> {
    match *arguments {
        ["demo"] => demo::show(),
        ["test", ref filter @ ..] => test::run_all(filter),
        ["bless", filter] => test::bless(filter),
        ["lint"] => lint::run_all(),
        ["bench"] => bench::run_all(),
        ["bench", name] => bench::run_one(name),
        ["fuzz", ref choice @ ..] => fuzz::run_some(choice),
        ["plant"] => plant::run(""),
        ["plant", filter] => plant::run(filter),
        ["layers"] => layers::check(repository()),
        ["layers", checkout] => layers::check(checkout.as_ref()),
        ["licences"] => licences::check().map(|crates| println!("All {} crates may be shipped.", crates.len())),
        ["dist"] => dist::build(None),
        ["dist", binary] => dist::build(Some(binary)),
        ["install"] => install_for(Use::Tests),
        ["install", ref names @ ..] => names.iter().try_for_each(|name| install(name)),
        _ => bail!(USAGE),
    }
}

fn install_for(task: Use) -> Result<()> {
    needs::ALL.iter().filter(|need| need.used_for == task).try_for_each(|need| need.install().map(drop))
}

fn install(name: &str) -> Result<()> {
    let known = || needs::ALL.iter().map(|need| need.name).collect::<Vec<_>>().join(", ");
    let need = needs::ALL.iter().find(|need| need.name == name);
    need.with_context(|| format!("There is no tool `{name}`. There are: {}.", known()))?.install().map(drop)
}

/// The cargo that started this task, at the root of the repository.
fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(repository());
    // Build scripts watch these variables, so this package's values would cause rebuilds.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

/// Builds the optimized debugger, and gives its path.
fn build_release() -> Result<PathBuf> {
    run(cargo().args(["build", "--release", "--package", "lanedb"]))?;
    Ok(target_folder()?.join("release/lanedb"))
}

/// Where cargo builds, wherever the user has put that. This task is its `debug/xtask`.
fn target_folder() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("cannot find cargo's target folder")?.to_owned())
}
