//! Reads lines without blocking, so that the program's events are served while the user types.

use std::io::stdin;

use lanedb_engine::saved_text;
use lanedb_session::Options;

use crate::editor::{Editor, Reading, put};
use crate::keys::Key;

#[derive(Default)]
pub struct Input {
    /// Present on a terminal that can move its cursor, unless the user has turned editing off.
    editor: Option<Editor>,
    /// What has been read of the next line, with no editor.
    partial: Vec<u8>,
}

impl Input {
    /// Shows the prompt and starts reading a line.
    pub fn begin(&mut self, prompt: &str, options: &Options) {
        self.editor = if options.editing && !options.batch { self.editor.take().or_else(Editor::new) } else { None };
        match &mut self.editor {
            Some(editor) => {
                editor.history.configure(&options.history);
                editor.begin(prompt);
            }
            None => put(prompt),
        }
    }

    /// Stops reading a line, whether or not it is complete.
    pub fn end(&mut self) {
        self.editor.iter_mut().for_each(Editor::end);
    }

    /// Takes one byte, since what follows the line may be meant for the program.
    pub fn read(&mut self) -> Option<Reading> {
        let mut byte = [0];
        match (nix::unistd::read(stdin(), &mut byte), &mut self.editor) {
            (Err(nix::Error::EINTR | nix::Error::EAGAIN), _) => None,
            (Ok(1), Some(editor)) => editor.feed(byte[0]),
            (Ok(1), None) if byte != *b"\n" => {
                self.partial.extend(byte);
                None
            }
            (Ok(0) | Err(_), _) if self.partial.is_empty() => Some(Reading::End),
            _ => Some(Reading::Line(saved_text(&std::mem::take(&mut self.partial)).replace('\n', ""))),
        }
    }

    /// Answers [`Reading::Key`].
    pub fn press(&mut self, key: Key) -> Option<Reading> {
        self.editor.as_mut()?.press(key)
    }

    /// See [`Editor::show_again`].
    pub fn show_again(&mut self) {
        self.editor.iter_mut().for_each(Editor::show_again);
    }

    /// Adds a line to the history.
    pub fn remember(&mut self, line: &str) {
        self.editor.iter_mut().for_each(|editor| editor.history.add(line));
    }

    /// Answers [`Reading::Complete`].
    pub fn complete(&mut self, (start, candidates): (usize, Vec<String>)) {
        self.editor.iter_mut().for_each(|editor| editor.complete(start, &candidates));
    }

    /// Whether something has been typed after the prompt. As in GDB, a prompt alone is not shown again after output.
    pub fn has_text(&self) -> bool {
        self.editor.as_ref().is_some_and(Editor::has_text)
    }

    /// Prints above the line that is being typed.
    pub fn interject(&mut self, text: &str) {
        self.editor.iter_mut().filter(|_| !text.is_empty()).for_each(|editor| editor.interject(text));
    }
}
