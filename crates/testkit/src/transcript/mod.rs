//! Tests that are recorded debugging sessions. `docs/development.md` describes the format.

mod bless;
mod pattern;
mod script;
mod session;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{Test, repository};
use script::Script;

/// The debugger's prompt.
pub const PROMPT: &str = "(lanedb) ";

/// Set this variable to rewrite the expected output of transcripts that fail.
pub const BLESS_VARIABLE: &str = "LANEDB_BLESS";

/// One test for each variant of each `.txt` file in or below `root/transcripts`. Programs are in `root/programs`.
/// The tutorials are played too.
pub fn tests(root: &Path, lanedb: &Path) -> Vec<Test> {
    let folder = root.join("transcripts");
    let mut tests = Vec::new();
    for path in files_below(&folder) {
        let relative = path.strip_prefix(&folder).unwrap_or(&path).with_extension("");
        let name = format!("transcript::{}", relative.display()).replace('/', "::");
        match Script::read(&path, &root.join("programs")) {
            Ok(script) => tests.extend(tests_of(&name, &script, lanedb)),
            Err(error) => tests.push(Test::new(name, move || anyhow::bail!("{}: {error:#}", path.display()))),
        }
    }
    // Blessing would replace the page by its transcript.
    if std::env::var_os(BLESS_VARIABLE).is_none() {
        for name in ["tutorial", "tutorial-python"] {
            let (page, examples) = (repository().join(format!("docs/{name}.md")), repository().join("examples"));
            match Script::read_page(&page, &examples) {
                Ok(script) => tests.extend(tests_of(name, &script, lanedb)),
                Err(error) => tests.push(Test::new(name, move || anyhow::bail!("{}: {error:#}", page.display()))),
            }
        }
    }
    tests
}

fn tests_of(name: &str, script: &Script, lanedb: &Path) -> Vec<Test> {
    let blessing = std::env::var_os(BLESS_VARIABLE).is_some();
    let variants = script.variants();
    // Variants run side by side, so only one may rewrite the file.
    let count = if blessing { 1 } else { variants.len() };
    let test = |variant: Option<crate::Variant>| {
        let (script, lanedb) = (script.clone(), lanedb.to_owned());
        let name = variant.map_or_else(|| name.to_owned(), |variant| format!("{name}::{variant}"));
        Test::new(name, move || -> Result<()> { session::play(&script, variant, &lanedb, blessing) })
    };
    variants.into_iter().take(count).map(test).collect()
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_dir() {
            files.extend(files_below(&path));
        } else if path.extension().is_some_and(|ending| ending == "txt") {
            files.push(path);
        }
    }
    files.sort();
    files
}
