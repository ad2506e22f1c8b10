//! Checks the indices in the code that Numba and numba-dpex compile for the CPU, when the program is Python.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use lanedb_symbols::SourceFile;
use lanedb_target::{Finding, FindingKind, Party, SourcePosition, Trace, TraceFrame};
use serde::Deserialize;

use crate::hip::Environment;

/// A folder with the code that patches Numba, what that notes, and Numba's cache. It goes when this does.
pub struct Watch(PathBuf);

/// What came of it.
#[derive(Default)]
pub struct Outcome {
    /// Whether Numba compiled anything for the CPU.
    pub has_checked: bool,
    /// Whether it compiled anything for another device.
    pub has_unchecked: bool,
    pub findings: Vec<Finding>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Note {
    Checked,
    Unchecked,
    Stray(Stray),
    /// A kernel can't write notes. Each of its tests has a file of 64-bit numbers mapped: how often it failed, and the
    /// index and the shape of the first time.
    Tally {
        name: String,
        stray: Stray,
    },
}

/// An index outside its array. A negative one has had the size added.
#[derive(Deserialize)]
struct Stray {
    file: String,
    line: u32,
    function: String,
    axis: usize,
    #[serde(default)]
    index: i64,
    #[serde(default)]
    shape: Vec<i64>,
}

/// Whether a command is Python, or a script that it runs.
fn is_python(program: &OsStr) -> bool {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut paths = std::env::split_paths(&folders).map(|folder| folder.join(program));
    crate::runtimes::is_python(&paths.find(|path| path.is_file()).unwrap_or_else(|| program.into()))
}

impl Watch {
    /// `None` unless `program` is Python.
    pub fn start(program: &OsStr) -> Result<Option<Watch>> {
        if !is_python(program) {
            return Ok(None);
        }
        let folder = std::env::temp_dir().join(super::collect::unique_name());
        let make = || {
            DirBuilder::new().mode(0o700).create(&folder)?;
            let watch = Watch(folder.clone());
            fs::write(folder.join("sitecustomize.py"), include_str!("bounds.py"))?;
            fs::write(folder.join("notes"), "").map(|()| Some(watch))
        };
        make().with_context(|| format!("can't make {}", folder.display()))
    }

    /// Code from the user's cache has no tests, and code with them must not get into it.
    pub fn environment(&self) -> Environment {
        let mut path = self.0.clone().into_os_string();
        if let Some(rest) = std::env::var_os("PYTHONPATH").filter(|rest| !rest.is_empty()) {
            path.extend([OsStr::new(":"), &rest]);
        }
        [("PYTHONPATH".into(), path), ("NUMBA_CACHE_DIR".into(), self.0.join("cache").into())].into()
    }

    pub fn finish(self) -> Outcome {
        let mut outcome = Outcome::default();
        let lines = File::open(self.0.join("notes")).into_iter().flat_map(|file| BufReader::new(file).lines());
        for note in lines.map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok()) {
            match note {
                Note::Checked => outcome.has_checked = true,
                Note::Unchecked => outcome.has_unchecked = true,
                Note::Stray(stray) => outcome.add(stray, 1),
                Note::Tally { name, mut stray } => {
                    let bytes =
                        fs::read(self.0.join(Path::new(&name).file_name().unwrap_or_default())).unwrap_or_default();
                    let numbers: Vec<i64> = bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes).collect();
                    if let [count, index, ref shape @ ..] = numbers[..]
                        && count > 0
                    {
                        (stray.index, stray.shape) = (index, shape.to_vec());
                        outcome.add(stray, count as u64);
                    }
                }
            }
        }
        outcome
    }
}

impl Outcome {
    fn add(&mut self, stray: Stray, count: u64) {
        let position = stray.position();
        match self.findings.iter_mut().find(|known| known.culprit.trace.source() == Some(&position)) {
            Some(known) => known.count += count,
            None => self.findings.push(Finding { count, ..stray.finding() }),
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl Stray {
    fn position(&self) -> SourcePosition {
        let file = SourceFile::interpreted(&self.file);
        SourcePosition { file: file.name().to_owned(), path: file.path().to_owned(), line: self.line, column: 0 }
    }

    fn finding(self) -> Finding {
        let size = self.shape.get(self.axis).copied().unwrap_or(0);
        let index = if self.index < 0 { self.index.saturating_sub(size) } else { self.index };
        let sides: Vec<String> = self.shape.iter().map(i64::to_string).collect();
        let (axis, comma) =
            if sides.len() == 1 { (String::new(), ",") } else { (format!("axis {} of ", self.axis), "") };
        let message = format!("index {index} is outside {axis}an array of shape ({}{comma})", sides.join(", "));
        let position = self.position();
        let source = fs::read_to_string(&position.path).unwrap_or_default();
        let text = source.lines().nth((self.line as usize).wrapping_sub(1)).map(str::to_owned);
        let frames = vec![TraceFrame { function: self.function, source: Some(position) }];
        let trace = Arc::new(Trace { frames, text, ..Trace::default() });
        Finding::new(FindingKind::OutOfBounds, message, Party { action: "index".to_owned(), thread: None, trace })
    }
}
