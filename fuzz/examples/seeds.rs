//! Writes a target's first inputs to a folder: `seeds TARGET FOLDER`.

use std::path::Path;

use lanedb_testkit::{Context, Result, bail};

fn main() -> Result<()> {
    let [_, name, folder] = &std::env::args().collect::<Vec<_>>()[..] else { bail!("Usage: seeds TARGET FOLDER") };
    let target = lanedb_fuzz::TARGETS.iter().find(|target| target.name == name).context("there is no such target")?;
    std::fs::create_dir_all(folder)?;
    for (index, seed) in (target.seeds)()?.iter().enumerate() {
        std::fs::write(Path::new(folder).join(format!("seed-{index}")), seed)?;
    }
    Ok(())
}
