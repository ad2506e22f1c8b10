//! Reads lines without blocking, so that the program's events are served while the user types.

use std::io::{IsTerminal, Stdin, stdin};
use std::os::fd::{AsFd, BorrowedFd};

use super::Output;
use super::editor::Editor;

/// What came of reading.
pub enum Reading {
    Line(String),
    /// The user pressed Tab after this text. The reader waits for [`Input::completed`].
    Complete(String),
    Interrupted,
    End,
}

pub struct Input {
    /// Present on a terminal that can move its cursor.
    editor: Option<Editor>,
    stdin: Stdin,
    /// What has been read of the next line.
    partial: Vec<u8>,
}

impl Input {
    pub fn new(editing: bool) -> Input {
        Input { editor: editing.then(Editor::start).flatten(), stdin: stdin(), partial: Vec::new() }
    }

    pub fn is_terminal(&self) -> bool {
        self.stdin.is_terminal()
    }

    /// Shows the prompt and starts reading a line.
    pub fn request(&mut self, prompt: &str, output: &Output) {
        match &self.editor {
            Some(editor) => editor.request(prompt),
            None => output.write(format_args!("{prompt}")),
        }
    }

    /// Readable when [`read`](Input::read) has something to do.
    pub fn fd(&self) -> BorrowedFd<'_> {
        self.editor.as_ref().map_or(self.stdin.as_fd(), Editor::fd)
    }

    /// Takes what is there, which may not be a whole line yet.
    pub fn read(&mut self) -> Option<Reading> {
        if let Some(editor) = &mut self.editor {
            return editor.read();
        }
        // One byte at a time, since what follows the line may be meant for the program.
        let mut byte = [0];
        match nix::unistd::read(&self.stdin, &mut byte) {
            Err(nix::Error::EINTR | nix::Error::EAGAIN) => return None,
            Ok(1) if byte != *b"\n" => {
                self.partial.extend(byte);
                return None;
            }
            Ok(0) | Err(_) if self.partial.is_empty() => return Some(Reading::End),
            _ => {}
        }
        Some(Reading::Line(String::from_utf8_lossy(&std::mem::take(&mut self.partial)).into_owned()))
    }

    /// Answers [`Reading::Complete`].
    pub fn completed(&self, start: usize, candidates: Vec<String>) {
        if let Some(editor) = &self.editor {
            editor.completed(start, candidates);
        }
    }

    /// Whether Ctrl-C at a prompt comes as [`Reading::Interrupted`] rather than as a signal.
    pub fn is_editing(&self) -> bool {
        self.editor.is_some()
    }

    /// Prints while a line is being typed, and keeps the line.
    pub fn interject(&mut self, text: String, output: &Output) {
        match &mut self.editor {
            _ if text.is_empty() => {}
            Some(editor) => editor.interject(text),
            None => output.write(format_args!("{text}")),
        }
    }
}
