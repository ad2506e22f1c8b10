//! The lines typed in this session and in earlier ones.
//!
//! The file has a command a line. lanedb's own starts with a line that gives its version; one that the user names is as
//! GDB's. History is a convenience: where the file can't be used, it lasts until the debugger exits.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use lanedb_engine::saved_text;
use lanedb_session::HistoryOptions;

const HEADER: &str = "# lanedb history 1\n";

/// Where history is kept until the user says otherwise.
pub fn own_file() -> Option<PathBuf> {
    lanedb_session::state_folder().map(|folder| folder.join("history"))
}

#[derive(Default)]
pub struct History {
    lines: Vec<String>,
    options: HistoryOptions,
    /// False for a file of another version or encoding, which is left alone.
    is_writable: bool,
    /// The index of the line that is shown, and what had been typed before the first was.
    shown: Option<(usize, String)>,
}

impl History {
    /// Follows the `set history` settings, reading the file if that is another.
    pub fn configure(&mut self, options: &HistoryOptions) {
        let size = options.size.unwrap_or(usize::MAX);
        if self.options.file != options.file {
            let bytes = options.file.as_ref().filter(|file| file.is_file()).map_or(Ok(Vec::new()), std::fs::read);
            let text = bytes.as_deref().map(saved_text).unwrap_or_default();
            let body = text.strip_prefix(HEADER).or((text.is_empty() || options.file != own_file()).then_some(&text));
            self.lines = body.unwrap_or_default().lines().map(str::to_owned).collect();
            self.is_writable = body.is_some() && bytes.is_ok_and(|bytes| !bytes.contains(&0));
        }
        let too_long = self.options.file != options.file && self.lines.len() / 2 > size;
        self.lines.drain(..self.lines.len().saturating_sub(size));
        self.options = options.clone();
        if too_long {
            self.save(OpenOptions::new().write(true).truncate(true), &self.lines);
        }
    }

    fn save(&self, open: &mut OpenOptions, lines: &[String]) -> Option<()> {
        let path = self.options.file.as_ref().filter(|_| self.options.save && self.is_writable)?;
        let is_own = self.options.file == own_file() && std::fs::create_dir_all(path.parent()?).is_ok();
        let mut file = open.create(true).mode(0o600).open(path).ok()?;
        let header = if is_own && file.metadata().ok()?.len() == 0 { HEADER } else { "" };
        file.write_all(lines.iter().fold(header.to_owned(), |text, line| text + line + "\n").as_bytes()).ok()
    }

    pub fn add(&mut self, line: &str) {
        if !line.trim().is_empty() && self.lines.last().is_none_or(|last| last != line) && self.options.size != Some(0)
        {
            self.lines.push(line.to_owned());
            self.save(OpenOptions::new().append(true), &[line.to_owned()]);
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
