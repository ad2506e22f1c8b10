//! `cargo xtask layers`: crates use only what is below them, and so do the folders of each crate.

mod crates;
mod folders;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use lanedb_testkit::capture;
use serde_json::Value as Json;

use crate::cargo;

/// Fails with a list of everything in the checkout that breaks the layers.
pub fn check(checkout: &Path) -> Result<()> {
    let metadata = capture(cargo().current_dir(checkout).args(["metadata", "--format-version", "1", "--no-deps"]))?;
    let metadata: Json = serde_json::from_str(&metadata.success()?)?;
    let mut faults = Vec::new();
    for package in metadata["packages"].as_array().context("cargo listed no packages")? {
        let name = short_name(package);
        // Tests may use any crate, and the binary's build script compiles the HIP library.
        let used = list(package, "dependencies").filter(|used| used["path"].is_string() && used["kind"].is_null());
        faults.extend(used.filter_map(|used| crates::objection(name, short_name(used))));
        for root in list(package, "targets").filter_map(|target| target["src_path"].as_str()).map(Path::new) {
            if root.parent().is_some_and(|folder| folder.ends_with("src")) {
                faults.extend(folders::circles(root)?.iter().map(|circle| format!("{name} has a circle: {circle}")));
            }
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn short_name(package: &Json) -> &str {
    package["name"].as_str().unwrap_or_default().trim_start_matches("lanedb-")
}

fn list<'a>(package: &'a Json, field: &str) -> impl Iterator<Item = &'a Json> + use<'a> {
    package[field].as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_workspace_keeps_its_layers() -> anyhow::Result<()> {
        super::check(lanedb_testkit::repository())
    }
}
