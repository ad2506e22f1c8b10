//! Line editing with Emacs's keys.
//!
//! It is fed bytes as they come, so it shares the debugger's event loop. Plain typing is only echoed, and nothing
//! follows the prompt: the scripts that drive GDB through a terminal wait for just that. Line-editing crates repaint
//! the line with escape sequences, which those scripts never get past.

use std::io::{IsTerminal, Write, stdin, stdout};

use nix::sys::signal::{Signal, killpg};
use nix::sys::termios::{_POSIX_VDISABLE, LocalFlags, SetArg, SpecialCharacterIndices, Termios, tcgetattr, tcsetattr};
use nix::unistd::getpgrp;
use unicode_width::UnicodeWidthStr;

use crate::history::History;
use crate::keys::{Direction, Key, Keys};

/// Whether the terminal can't move its cursor or show colour.
pub fn is_dumb_terminal() -> bool {
    std::env::var("TERM").map_or(true, |name| matches!(name.as_str(), "" | "dumb"))
}

/// Whether both input and output are a terminal that can move its cursor.
pub fn can_edit() -> bool {
    !is_dumb_terminal() && stdin().is_terminal() && stdout().is_terminal()
}

/// What came of reading.
pub enum Reading {
    Line(String),
    /// The user pressed Tab after this text.
    Complete(String),
    /// A key for the editor, unless the panes want it.
    Key(Key),
    End,
}

/// Writes at once, so that the text keeps its order with the program's. A closed output loses the text.
pub fn put(text: &str) {
    let mut stdout = stdout().lock();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

pub struct Editor {
    keys: Keys,
    pub history: History,
    /// The terminal's modes from before the line was begun.
    cooked: Option<Termios>,
    prompt: String,
    line: String,
    /// A byte index into `line`.
    cursor: usize,
    killed: String,
    /// What Ctrl-R is looking for.
    search: Option<String>,
    /// How many rows below the prompt's first the terminal's cursor is.
    row: usize,
}

fn columns() -> usize {
    rustix::termios::tcgetwinsize(stdout())
        .ok()
        .map(|size| usize::from(size.ws_col))
        .filter(|&count| count > 0)
        .unwrap_or(80)
}

/// A prompt may have colours, which take no room.
fn shown_width(prompt: &str) -> usize {
    anstream::adapter::strip_str(prompt).map(UnicodeWidthStr::width).sum()
}

impl Editor {
    /// `None` unless the terminal [allows it](can_edit).
    pub fn new() -> Option<Editor> {
        can_edit().then(|| Editor {
            keys: Keys::default(),
            history: History::default(),
            cooked: None,
            prompt: String::new(),
            line: String::new(),
            cursor: 0,
            killed: String::new(),
            search: None,
            row: 0,
        })
    }

    /// Shows the prompt of a new line.
    pub fn begin(&mut self, prompt: &str) {
        self.take_keys();
        (self.prompt, self.search, self.row) = (prompt.to_owned(), None, 0);
        self.replace_line(String::new());
        self.history.rewind();
        put(prompt);
    }

    /// Has the terminal pass on each key as it is typed, Ctrl-Z included.
    fn take_keys(&mut self) {
        self.cooked = self.cooked.take().or_else(|| tcgetattr(stdin()).ok());
        if let Some(mut raw) = self.cooked.clone() {
            raw.local_flags.remove(LocalFlags::ICANON | LocalFlags::ECHO | LocalFlags::IEXTEN);
            raw.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
            raw.control_chars[SpecialCharacterIndices::VSUSP as usize] = _POSIX_VDISABLE;
            let _ = tcsetattr(stdin(), SetArg::TCSADRAIN, &raw);
        }
    }

    /// Stops the debugger's job, with the terminal as the shell expects it until the job goes on.
    fn suspend(&mut self) {
        self.end();
        let _ = killpg(getpgrp(), Signal::SIGTSTP);
        self.take_keys();
        self.row = 0;
    }

    /// Leaves the terminal as it was before the line.
    pub fn end(&mut self) {
        if let Some(cooked) = self.cooked.take() {
            let _ = tcsetattr(stdin(), SetArg::TCSADRAIN, &cooked);
        }
    }

    pub fn has_text(&self) -> bool {
        !self.line.is_empty()
    }

    /// Takes one byte of input.
    pub fn feed(&mut self, byte: u8) -> Option<Reading> {
        self.keys.feed(byte).map(Reading::Key)
    }

    /// Acts on a key.
    pub fn press(&mut self, key: Key) -> Option<Reading> {
        if self.search_with(key) {
            self.repaint();
            return None;
        }
        match key {
            Key::Enter => {
                if self.cursor < self.line.len() {
                    self.cursor = self.line.len();
                    self.repaint();
                }
                put("\n");
                return Some(Reading::Line(std::mem::take(&mut self.line)));
            }
            Key::Control('d') if self.line.is_empty() => return Some(Reading::End),
            Key::Control('i') => return Some(Reading::Complete(self.line[..self.cursor].to_owned())),
            Key::Character(character) if self.cursor == self.line.len() => {
                self.insert(character.encode_utf8(&mut [0; 4]));
                // The terminal wraps only when the next character comes.
                self.row = (shown_width(&self.prompt) + self.line.width()).saturating_sub(1) / columns();
                put(character.encode_utf8(&mut [0; 4]));
            }
            _ => {
                self.edit(key);
                self.repaint();
            }
        }
        None
    }

    fn edit(&mut self, key: Key) {
        let (before, after) = self.line.split_at(self.cursor);
        let previous = self.cursor - before.chars().next_back().map_or(0, char::len_utf8);
        let next = self.cursor + after.chars().next().map_or(0, char::len_utf8);
        let between_words = |character: char| !character.is_alphanumeric();
        let word_start = before.trim_end_matches(between_words).trim_end_matches(char::is_alphanumeric).len();
        let word_end =
            self.line.len() - after.trim_start_matches(between_words).trim_start_matches(char::is_alphanumeric).len();
        let field_start = before.trim_end().trim_end_matches(|character: char| !character.is_whitespace()).len();
        match key {
            Key::Character(character) => self.insert(character.encode_utf8(&mut [0; 4])),
            Key::Control('a') => self.cursor = 0,
            Key::Control('e') => self.cursor = self.line.len(),
            Key::Control('b') | Key::Arrow(Direction::Left) => self.cursor = previous,
            Key::Control('f') | Key::Arrow(Direction::Right) => self.cursor = next,
            Key::Meta('b') => self.cursor = word_start,
            Key::Meta('f') => self.cursor = word_end,
            Key::Control('h') => drop(self.cut(previous)),
            Key::Control('d') | Key::Delete => drop(self.cut(next)),
            Key::Control('k') => self.killed = self.cut(self.line.len()),
            Key::Control('u') => self.killed = self.cut(0),
            Key::Control('w') => self.killed = self.cut(field_start),
            Key::Meta('d') => self.killed = self.cut(word_end),
            Key::Meta('\x7f') => self.killed = self.cut(word_start),
            Key::Control('y') => self.insert(&self.killed.clone()),
            Key::Control('z') => self.suspend(),
            Key::Control('l') => put("\x1b[H\x1b[2J"),
            Key::Control('r') => self.search = Some(String::new()),
            Key::Control('p') | Key::Arrow(Direction::Up) => {
                self.history.older(&self.line, "").into_iter().for_each(|line| self.replace_line(line))
            }
            Key::Control('n') | Key::Arrow(Direction::Down) => {
                self.history.newer().into_iter().for_each(|line| self.replace_line(line))
            }
            _ => {}
        }
    }

    /// Gives a key to the search in progress, and says whether that took it. Any other key ends the search.
    fn search_with(&mut self, key: Key) -> bool {
        let Some(search) = &mut self.search else { return false };
        match key {
            Key::Character(character) => search.push(character),
            Key::Control('h') => drop(search.pop()),
            Key::Control('r') => {}
            _ => {
                self.search = None;
                self.repaint();
                return false;
            }
        }
        if (key == Key::Control('r') || !self.line.contains(&*search))
            && let Some(found) = self.history.older(&self.line, search)
        {
            self.replace_line(found);
        }
        true
    }

    fn insert(&mut self, text: &str) {
        self.line.insert_str(self.cursor, text);
        self.cursor += text.len();
    }

    /// Removes what lies between the cursor and `other`.
    fn cut(&mut self, other: usize) -> String {
        let range = self.cursor.min(other)..self.cursor.max(other);
        self.cursor = range.start;
        self.line.drain(range).collect()
    }

    fn replace_line(&mut self, line: String) {
        (self.cursor, self.line) = (line.len(), line);
    }

    /// Completes the word that starts at `start` as far as `candidates` agree, or else lists them.
    pub fn complete(&mut self, start: usize, candidates: &[String]) {
        let Some(first) = candidates.first() else { return };
        let is_shared = |end: &usize| candidates.iter().all(|candidate| candidate.starts_with(&first[..*end]));
        let shared = (0..=first.len()).rev().filter(|&end| first.is_char_boundary(end)).find(is_shared).unwrap_or(0);
        if candidates.len() > 1 && shared <= self.cursor - start {
            let width = candidates.iter().map(|candidate| candidate.width()).max().unwrap_or(0) + 2;
            let row = |row: &[String]| {
                row.iter().map(|name| format!("{name:width$}")).collect::<String>().trim_end().to_owned() + "\n"
            };
            let table: String = candidates.chunks((columns() / width).max(1)).map(row).collect();
            return self.interject(&format!("{}{}\n{table}", self.prompt, self.line));
        }
        self.cut(start);
        self.insert(&first[..shared]);
        if candidates.len() == 1 && !first.ends_with('/') && self.cursor == self.line.len() {
            self.insert(" ");
        }
        self.repaint();
    }

    /// Prints lines above the one that is being typed.
    pub fn interject(&mut self, text: &str) {
        put(&format!("{}{text}", self.erase()));
        self.row = 0;
        self.paint(String::new());
    }

    /// Shows the prompt and the line again, on a screen that has been cleared or switched.
    pub fn show_again(&mut self) {
        self.row = 0;
        self.repaint();
    }

    fn erase(&self) -> String {
        format!("\r{}\x1b[J", "\x1b[A".repeat(self.row))
    }

    fn repaint(&mut self) {
        self.paint(self.erase());
    }

    /// Writes `text`, then the prompt and the line from the start of a row.
    fn paint(&mut self, mut text: String) {
        let prompt = self
            .search
            .as_ref()
            .map_or_else(|| self.prompt.clone(), |search| format!("(reverse-i-search)`{search}': "));
        let (columns, end, cursor) = (
            columns(),
            shown_width(&prompt) + self.line.width(),
            shown_width(&prompt) + self.line[..self.cursor].width(),
        );
        text += &prompt;
        text += &self.line;
        if end > 0 && end % columns == 0 {
            text += "\n";
        }
        if cursor < end {
            text += &format!("{}\x1b[{}G", "\x1b[A".repeat(end / columns - cursor / columns), cursor % columns + 1);
        }
        self.row = cursor / columns;
        put(&text);
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.end();
    }
}
