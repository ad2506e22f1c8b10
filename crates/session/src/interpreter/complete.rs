//! Tab completion of commands, and of the arguments that several of them take.

use std::collections::BTreeSet;

use lanedb_symbols::NameKind;

use crate::interpreter::arguments;
use crate::interpreter::lookup::{Action, split_command_word};
use crate::interpreter::{Command, Session};

impl Session {
    /// Where the last word of `line` starts, and what it could become.
    pub fn complete(&self, line: &str) -> (usize, Vec<String>) {
        let start = line.rfind(char::is_whitespace).map_or(0, |index| index + 1);
        let (node, arguments) = self.commands.descend(&line[..start]);
        let word = &line[start..];
        let mut names: BTreeSet<&str> = BTreeSet::new();
        if arguments.is_empty() && split_command_word(word).0 == word {
            names.extend(node.words());
            if let Some(Action::Set(setting)) = node.action {
                names.extend(setting.choices());
            }
            names.retain(|name| name.starts_with(word));
        }
        let (node, arguments) =
            if start == 0 { self.commands.descend(line) } else { (node, &line[start - arguments.len()..]) };
        match node.action {
            Some(action @ (Action::Run(_) | Action::Script)) if names.is_empty() && arguments.len() < line.len() => {
                let (start, mut candidates) = match action {
                    Action::Run(Command { complete: Some(complete), .. }) => complete(self, arguments),
                    Action::Script if start > 0 => self.complete_for_script(&node.name, arguments),
                    _ => return (start, Vec::new()),
                };
                // A name with a control character can be neither typed nor shown.
                candidates.retain(|name| lanedb_render::escape(name) == *name);
                candidates.truncate(self.options.max_completions.unwrap_or(usize::MAX));
                (line.len() - arguments.len() + start, candidates)
            }
            _ => (
                start,
                names.into_iter().take(self.options.max_completions.unwrap_or(usize::MAX)).map(str::to_owned).collect(),
            ),
        }
    }
}

/// Completes a command that is another's argument.
pub fn command(session: &Session, text: &str) -> (usize, Vec<String>) {
    session.complete(text)
}

/// Completes the last number of a list, to one of `numbers`.
pub fn number(text: &str, numbers: impl Iterator<Item = u32>) -> (usize, Vec<String>) {
    let start = text.rfind([' ', '-']).map_or(0, |index| index + 1);
    let names: BTreeSet<_> = numbers.map(|number| number.to_string()).collect();
    (start, names.into_iter().filter(|name| name.starts_with(&text[start..])).collect())
}

/// Completes the name of a file on disk.
pub fn path(_: &Session, text: &str) -> (usize, Vec<String>) {
    let start = text.rfind('/').map_or(0, |index| index + 1);
    let folder = if start == 0 { ".".into() } else { arguments::path(&text[..start]) };
    let names = std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok().filter(|name| name.starts_with(&text[start..]))?;
        Some(if entry.path().is_dir() { name + "/" } else { name })
    });
    (start, names.collect::<BTreeSet<_>>().into_iter().collect())
}

/// Completes a function or a source file.
pub fn location(session: &Session, text: &str) -> (usize, Vec<String>) {
    if text.contains(" if ") || text.starts_with('*') {
        return session.debugger.evaluate(|evaluator| evaluator.complete(text));
    }
    let after_file = text.rfind(':').filter(|_| !text.contains("::"));
    let start = after_file.or_else(|| text.rfind(' ')).map_or(0, |index| index + 1);
    let word = &text[start..];
    let mut names = BTreeSet::new();
    let carried = session.debugger.carried_code();
    for object in session.debugger.modules().iter().map(|module| &module.symbols.object).chain(&carried) {
        let functions = object.names_with(NameKind::Function, word, &|name| name.starts_with(word));
        names.extend(functions.into_iter().map(|(name, _)| name));
        let files = object.source_files().into_iter().filter(|_| after_file.is_none() && !word.is_empty());
        let file_names = files.filter_map(|file| Some(file.path().file_name()?.to_str()?.to_owned()));
        names.extend(file_names.filter(|name| name.starts_with(word)));
    }
    (start, names.into_iter().collect())
}
