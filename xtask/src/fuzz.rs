//! `cargo xtask fuzz`.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lanedb_testkit::needs::{self, Use};
use lanedb_testkit::{repository, run};

use crate::{cargo, install_for, target_folder};

const DEFAULT_SECONDS: u32 = 60;

/// Fuzzes one target or all, one at a time, each for some seconds.
pub fn run_some(arguments: &[&str]) -> Result<()> {
    let (names, seconds) = match arguments {
        [names @ .., last] if let Ok(seconds @ 1..) = last.parse() => (names, seconds),
        names => (names, DEFAULT_SECONDS),
    };
    let mut targets = Vec::new();
    for entry in repository().join("fuzz/fuzz_targets").read_dir()? {
        targets.push(entry?.path().file_stem().context("a target has no name")?.to_string_lossy().into_owned());
    }
    targets.sort();
    for name in names {
        ensure!(targets.iter().any(|it| it == name), "There is no target `{name}`. There are: {}.", targets.join(", "));
    }
    targets.retain(|target| names.is_empty() || names.contains(&target.as_str()));
    install_for(Use::Tests)?;
    needs::CARGO_FUZZ.install()?;
    targets.iter().try_for_each(|target| fuzz(target, seconds))
}

fn fuzz(target: &str, seconds: u32) -> Result<()> {
    let folder = target_folder()?.join("fuzz");
    let (corpus, findings) = (folder.join("corpus").join(target), folder.join("findings"));
    run(cargo().args(["run", "--quiet", "--package", "lanedb-fuzz", "--example", "seeds", target]).arg(&corpus))?;
    std::fs::create_dir_all(&findings)?;
    let mut prefix = OsString::from("-artifact_prefix=");
    prefix.push(findings.join(format!("{target}-")));

    let mut fuzzer = Command::new("nice");
    fuzzer.args(["-n", "19"]).arg(needs::CARGO_FUZZ.folder().join("bin/cargo-fuzz")).current_dir(repository());
    // Sanitizers need a nightly compiler. More optimization makes the build far longer, and fuzzing little faster.
    fuzzer.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1").env("CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS", "true");
    fuzzer.args(["run", "--sanitizer", "none", "--release", "--debug-assertions", "--codegen-units", "16"]);
    fuzzer.arg("--target-dir").arg(&folder).arg(target).arg(corpus).arg("--").arg(prefix);
    fuzzer.args(["-rss_limit_mb=1024", "-timeout=20", "-verbosity=0", "-print_final_stats=1"]);
    run(fuzzer.arg(format!("-max_total_time={seconds}")))
}
