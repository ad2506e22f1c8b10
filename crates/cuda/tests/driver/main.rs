//! The CUDA target, driven through its traits. Each scenario runs on this machine's GPU, if it has one, and against the
//! traffic that was recorded when it last did. `LANEDB_BLESS=1` records it anew.

mod rig;
mod scenarios;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use lanedb_testkit::{Test, repository, run_tests};

use crate::rig::Rig;
use crate::scenarios::{ALL, Scenario};

fn recording(scenario: &Scenario) -> PathBuf {
    repository().join(format!("crates/cuda/tests/recordings/{}.txt.gz", scenario.name))
}

fn traffic(scenario: &Scenario) -> Result<String> {
    let mut text = String::new();
    GzDecoder::new(File::open(recording(scenario))?).read_to_string(&mut text)?;
    Ok(text)
}

fn replay(scenario: &Scenario) -> Result<()> {
    (scenario.run)(&mut Rig::replaying(scenario.source, &traffic(scenario)?)?)
}

fn a_trap_that_the_driver_does_not_announce_is_found() -> Result<()> {
    const ALREADY_SUSPENDED: &str = "SuspendDevice 0 = f\n";
    let scenario = ALL.iter().find(|scenario| scenario.name == "lines").context("no such scenario")?;
    let text = traffic(scenario)?;
    let (before, after) = text.split_once(ALREADY_SUSPENDED).context("it has no trap")?;
    let (before, _notice) = before.rsplit_once("notify\n").context("it has no notice")?;
    let silent = format!("{before}SuspendDevice 0 = 0\n{}", after.replacen("AcknowledgeSyncEvents = 0\n", "", 1));
    let mut rig = Rig::replaying(scenario.source, &silent)?;
    (scenario.run)(&mut rig)?;
    assert!(matches!(&rig.warnings[..], [warning] if warning.starts_with("The driver missed this trap")));
    Ok(())
}

fn on_hardware(scenario: &Scenario) -> Result<()> {
    let traffic = tempfile::NamedTempFile::new()?;
    (scenario.run)(&mut Rig::live(scenario, traffic.path())?)?;
    if std::env::var_os("LANEDB_BLESS").is_some() {
        let mut encoder = GzEncoder::new(File::create(recording(scenario))?, Compression::best());
        encoder.write_all(&fs::read(traffic.path())?)?;
        encoder.finish()?;
    }
    Ok(())
}

fn a_recording_of_another_version_is_refused() -> Result<()> {
    let refusal = lanedb_cuda::replay("lanedb cuda traffic 0\n").err().map(|error| error.to_string());
    assert_eq!(refusal.as_deref(), Some("A recording must start with \"lanedb cuda traffic 1\"."));
    Ok(())
}

fn main() {
    let replays = ALL.iter().map(|scenario| Test::new(format!("replay::{}", scenario.name), || replay(scenario)));
    // One test, as the driver serves one program at a time. It also shows that it can serve one after another.
    let hardware = Test::new("nvidia::scenarios", || ALL.iter().try_for_each(on_hardware));
    let others = lanedb_testkit::tests![
        a_trap_that_the_driver_does_not_announce_is_found,
        a_recording_of_another_version_is_refused
    ];
    run_tests(replays.chain([hardware]).chain(others))
}
