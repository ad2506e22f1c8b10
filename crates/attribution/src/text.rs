//! The text of source lines.

use std::io::Read;
use std::path::{Path, PathBuf};

use lanedb_target::{SourcePosition, saved_text};
use rustc_hash::FxHashMap;

/// The program's debug information names the files, so they may be anything.
const LARGEST_FILE: u64 = 16 << 20;

#[derive(Default)]
pub struct SourceTexts(FxHashMap<PathBuf, Vec<String>>);

impl SourceTexts {
    pub fn line(&mut self, source: &SourcePosition) -> Option<&str> {
        let lines = self.0.entry(source.path.clone()).or_insert_with(|| read(&source.path).unwrap_or_default());
        lines.get((source.line as usize).checked_sub(1)?).map(String::as_str)
    }
}

fn read(path: &Path) -> Option<Vec<String>> {
    let size = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    let mut bytes = Vec::new();
    std::fs::File::open(path).ok()?.take(size.min(LARGEST_FILE)).read_to_end(&mut bytes).ok()?;
    Some(saved_text(&bytes).lines().map(str::to_owned).collect())
}
