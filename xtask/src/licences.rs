//! `cargo xtask licences`: the licences of the crates that are compiled into lanedb.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use lanedb_testkit::capture;
use serde_json::Value as Json;

use crate::cargo;

/// Those that ask for no more than a notice, and so can go into a work under MIT OR Apache-2.0.
const PERMITTED: [&str; 8] = [
    "MIT",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "ISC",
    "Unicode-3.0",
    "Zlib",
];

pub struct Dependency {
    name: String,
    licence: String,
    folder: PathBuf,
}

/// The outside crates in the binary and in the HIP library that it carries. It fails if one may not be there.
pub fn check() -> Result<Vec<Dependency>> {
    let ask = |arguments: &str| capture(cargo().args(arguments.split(' ')))?.success();
    let shipped = ask("tree --package lanedb --package lanedb-opencl --edges normal --prefix none")?;
    let metadata: Json =
        serde_json::from_str(&ask("metadata --format-version 1 --filter-platform x86_64-unknown-linux-gnu")?)?;
    let mut dependencies = Vec::new();
    for package in metadata["packages"].as_array().context("cargo listed no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if package["source"].is_null() || !shipped.lines().any(|line| line.split(" (").next() == Some(&name)) {
            continue;
        }
        let licence = field("license").to_owned();
        ensure!(is_permitted(&licence), "{name} is under `{licence}`, which lanedb can't ship.");
        dependencies.push(Dependency { name, licence, folder: Path::new(field("manifest_path")).with_file_name("") });
    }
    Ok(dependencies)
}

/// Evaluates an SPDX expression from its innermost brackets out. Old crates write `/` for `OR`.
fn is_permitted(expression: &str) -> bool {
    if let Some((before, after)) = expression.split_once(')') {
        let Some((before, inner)) = before.rsplit_once('(') else { return false };
        return is_permitted(&format!("{before}{}{after}", if is_permitted(inner) { PERMITTED[0] } else { "none" }));
    }
    let mut choices = expression.split(" OR ").flat_map(|choice| choice.split('/'));
    choices.any(|choice| choice.split(" AND ").all(|licence| PERMITTED.contains(&licence.trim())))
}

/// A list of the crates, and then each different text of a licence once.
pub fn notices(dependencies: &[Dependency]) -> Result<String> {
    let mut notices = String::from("lanedb contains these Rust crates.\n\n");
    let mut texts = BTreeMap::<String, Vec<&str>>::new();
    for Dependency { name, licence, folder } in dependencies {
        notices += &format!("{name}: {licence}\n");
        for entry in folder.read_dir()? {
            let entry = entry?;
            let file = entry.file_name().to_string_lossy().to_uppercase();
            if ["LICENSE", "COPYING", "NOTICE"].iter().any(|start| file.starts_with(start)) && entry.path().is_file() {
                texts.entry(std::fs::read_to_string(entry.path())?).or_default().push(name);
            }
        }
    }
    notices.extend(texts.iter().map(|(text, names)| format!("\n======== {}\n\n{text}", names.join(", "))));
    Ok(notices)
}

#[cfg(test)]
mod tests {
    use super::is_permitted;

    #[test]
    fn one_choice_must_be_permitted_in_whole() {
        let good = ["MIT/Apache-2.0", "GPL-3.0 OR MIT", "(MIT OR Apache-2.0) AND Unicode-3.0"];
        let bad = ["", "GPL-3.0", "MIT AND GPL-3.0", "(MIT OR Apache-2.0) AND (GPL-2.0 OR MPL-2.0)", "MIT)"];
        assert_eq!((good.map(is_permitted), bad.map(is_permitted)), ([true; 3], [false; 5]));
    }
}
