//! `cargo xtask test` and `cargo xtask bless`.

use anyhow::Result;
use lanedb_testkit::needs::Use;
use lanedb_testkit::{run, transcript};

use crate::{cargo, install_for};

pub fn run_all(filter: &[&str]) -> Result<()> {
    install_for(Use::Tests)?;
    run(cargo().args(["test", "--workspace", "--no-fail-fast", "--"]).args(filter))
}

pub fn bless(filter: &str) -> Result<()> {
    install_for(Use::Tests)?;
    run(cargo().args(["test", "--test", "e2e", "--", filter]).env(transcript::BLESS_VARIABLE, "1"))
}
