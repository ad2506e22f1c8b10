//! The lines typed in this session and in earlier ones.
//!
//! The file has a line that gives its version, then a command a line. History is a convenience: where the file can't
//! be used, it lasts until the debugger exits.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::folders;

const HEADER: &str = "# lanedb history 1\n";
const KEPT: usize = 2000;

pub struct History {
    lines: Vec<String>,
    file: Option<PathBuf>,
    /// The index of the line that is shown, and what had been typed before the first was.
    shown: Option<(usize, String)>,
}

impl History {
    pub fn load() -> History {
        let file = folders::state()
            .filter(|folder| std::fs::create_dir_all(folder).is_ok())
            .map(|folder| folder.join("history"));
        let bytes = file.as_ref().and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let mut lines: Vec<String> = text.strip_prefix(HEADER).unwrap_or_default().lines().map(str::to_owned).collect();
        // A file of another version is left alone.
        let file = file.filter(|_| text.is_empty() || text.starts_with(HEADER));
        let too_long = lines.len() > 2 * KEPT;
        lines.drain(..lines.len().saturating_sub(KEPT));
        let history = History { lines, file, shown: None };
        if text.is_empty() || too_long {
            let text = history.lines.iter().fold(HEADER.to_owned(), |text, line| text + line + "\n");
            history.write(OpenOptions::new().write(true).create(true).truncate(true), &text);
        }
        history
    }

    fn write(&self, options: &mut OpenOptions, text: &str) {
        if let Some(mut file) = self.file.as_ref().and_then(|path| options.mode(0o600).open(path).ok()) {
            let _ = file.write_all(text.as_bytes());
        }
    }

    pub fn add(&mut self, line: &str) {
        if !line.trim().is_empty() && self.lines.last().is_none_or(|last| last != line) {
            self.lines.push(line.to_owned());
            self.write(OpenOptions::new().append(true), &format!("{line}\n"));
        }
    }

    /// Starts again from the newest line.
    pub fn rewind(&mut self) {
        self.shown = None;
    }

    /// The next older line that contains `wanted`. `typed` is the line that it replaces.
    pub fn older(&mut self, typed: &str, wanted: &str) -> Option<String> {
        let end = self.shown.as_ref().map_or(self.lines.len(), |&(index, _)| index);
        let index = self.lines[..end].iter().rposition(|line| line.contains(wanted))?;
        self.shown.get_or_insert_with(|| (index, typed.to_owned())).0 = index;
        Some(self.lines[index].clone())
    }

    /// The next newer line, or after the newest what had been typed.
    pub fn newer(&mut self) -> Option<String> {
        let (index, _) = self.shown.as_mut()?;
        *index += 1;
        self.lines.get(*index).cloned().or_else(|| Some(self.shown.take()?.1))
    }
}
