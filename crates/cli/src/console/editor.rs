//! Line editing and history. rustyline blocks, so it has a thread of its own and reads only when asked.

use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, ExternalPrinter};

use super::Reading;
use crate::folders;

const HISTORY_LINES: usize = 2000;

type Completions = (usize, Vec<String>);

/// Whether the terminal can't move its cursor or show colour.
pub fn is_dumb_terminal() -> bool {
    std::env::var("TERM").map_or(true, |name| matches!(name.as_str(), "" | "dumb"))
}

pub struct Editor {
    prompts: Sender<String>,
    readings: Receiver<Reading>,
    completions: Sender<Completions>,
    /// Has a byte for each of `readings`.
    bell: UnixStream,
    printer: Box<dyn ExternalPrinter>,
}

/// The editing thread's ends of the channels.
struct Link {
    readings: Sender<Reading>,
    completions: Receiver<Completions>,
    bell: UnixStream,
}

impl Editor {
    /// `None` unless both input and output are a terminal that can edit.
    pub fn start() -> Option<Editor> {
        if is_dumb_terminal() {
            return None;
        }
        let config = Config::builder().completion_type(CompletionType::List).bracketed_paste(false);
        let config = config.max_history_size(HISTORY_LINES).ok()?.build();
        let mut editor = rustyline::Editor::<Link, FileHistory>::with_config(config).ok()?;
        let printer = Box::new(editor.create_external_printer().ok()?);
        let (prompts, requests) = channel();
        let (send_reading, readings) = channel();
        let (completions, receive_completions) = channel();
        let (bell, ringer) = UnixStream::pair().ok()?;
        editor.set_helper(Some(Link { readings: send_reading, completions: receive_completions, bell: ringer }));
        std::thread::Builder::new().name("editor".into()).spawn(move || serve(editor, requests)).ok()?;
        Some(Editor { prompts, readings, completions, bell, printer })
    }

    pub fn request(&self, prompt: &str) {
        let _ = self.prompts.send(prompt.to_owned());
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }

    pub fn read(&mut self) -> Option<Reading> {
        let rung = self.bell.read_exact(&mut [0]).ok();
        Some(rung.and_then(|()| self.readings.recv().ok()).unwrap_or(Reading::End))
    }

    pub fn completed(&self, start: usize, candidates: Vec<String>) {
        let _ = self.completions.send((start, candidates));
    }

    pub fn interject(&mut self, text: String) {
        let _ = self.printer.print(text);
    }
}

fn serve(mut editor: rustyline::Editor<Link, FileHistory>, prompts: Receiver<String>) {
    // History is a convenience: without a writable folder it lasts until the debugger exits.
    let history = history_file();
    if let Some(file) = &history {
        let _ = editor.load_history(file);
    }
    for prompt in prompts {
        let reading = match editor.readline(&prompt) {
            Ok(line) => {
                let is_answer = prompt.contains("(y or") || prompt.contains("([y] or");
                if !is_answer
                    && editor.add_history_entry(&line).unwrap_or(false)
                    && let Some(file) = &history
                {
                    let _ = editor.append_history(file);
                }
                Reading::Line(line)
            }
            Err(ReadlineError::Interrupted) => Reading::Interrupted,
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => Reading::Interrupted,
            Err(_) => Reading::End,
        };
        if let Some(link) = editor.helper() {
            link.send(reading);
        }
    }
}

fn history_file() -> Option<PathBuf> {
    let folder = folders::state()?;
    std::fs::create_dir_all(&folder).ok()?;
    Some(folder.join("history"))
}

impl Link {
    fn send(&self, reading: Reading) {
        if self.readings.send(reading).is_ok() {
            let _ = (&self.bell).write_all(&[0]);
        }
    }
}

impl Completer for Link {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &rustyline::Context<'_>) -> rustyline::Result<Completions> {
        self.send(Reading::Complete(line[..cursor].to_owned()));
        Ok(self.completions.recv().unwrap_or_default())
    }
}

impl rustyline::hint::Hinter for Link {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Link {}

impl rustyline::validate::Validator for Link {}

impl rustyline::Helper for Link {}
