//! Finds the command that a line names, through abbreviations, aliases and prefixes such as `info`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::command::Command;
use crate::commands::{FAMILIES, MISSING};
use crate::error::{Error, Result, error};
use crate::setting::Setting;

/// What a sequence of words does.
#[derive(Clone, Copy)]
pub enum Action {
    Run(&'static Command),
    Set(&'static Setting),
    Show(&'static Setting),
}

/// A word of a command's name.
#[derive(Default)]
pub struct Node {
    /// All the words up to here.
    pub name: String,
    pub action: Option<Action>,
    pub children: BTreeMap<&'static str, Node>,
    /// Words that stand for a whole other name.
    aliases: BTreeMap<&'static str, &'static str>,
}

/// Abbreviations of prefixes, which have no [`Command`] to carry them.
const PREFIX_ALIASES: [(&str, &str); 7] = [
    ("i", "info"),
    ("inf", "info"),
    ("mt", "maintenance"),
    ("set p", "set print"),
    ("set pr", "set print"),
    ("show p", "show print"),
    ("show pr", "show print"),
];

/// Names that came after another with the same first letters. Scripts may abbreviate that one, so it still wins.
const LATECOMERS: [&str; 15] = [
    "info sources",
    "set amdgpu precise-alu-exceptions",
    "set auto-solib-add",
    "set follow-exec-mode",
    "set follow-fork-mode",
    "set history size",
    "set index-cache",
    "set inferior-tty",
    "set mi-async",
    "set print entry-values",
    "set print symbol-loading",
    "set schedule-multiple",
    "set startup-with-shell",
    "set unwind-on-signal",
    "set unwindonsignal",
];

pub static ROOT: LazyLock<Node> = LazyLock::new(|| {
    let mut root = Node::default();
    for family in FAMILIES {
        for command in family.commands {
            root.grow(command.name.split(' ')).action = Some(Action::Run(command));
            command.aliases.iter().for_each(|alias| root.add_alias(alias, command.name));
        }
        for setting in family.settings {
            root.grow(["set"].into_iter().chain(setting.name.split(' '))).action = Some(Action::Set(setting));
            root.grow(["show"].into_iter().chain(setting.name.split(' '))).action = Some(Action::Show(setting));
        }
    }
    PREFIX_ALIASES.iter().for_each(|(alias, name)| root.add_alias(alias, name));
    root
});

impl Node {
    fn grow(&mut self, words: impl Iterator<Item = &'static str>) -> &mut Node {
        words.fold(self, |node, word| {
            let name = format!("{} {word}", node.name).trim_start().to_owned();
            node.children.entry(word).or_insert_with(|| Node { name, ..Node::default() })
        })
    }

    fn add_alias(&mut self, alias: &'static str, name: &'static str) {
        let (prefix, word) = alias.rsplit_once(' ').unwrap_or(("", alias));
        self.grow(prefix.split_whitespace()).aliases.insert(word, name);
    }

    /// The words that may come next and start with `start`.
    pub fn words(&self, start: &str) -> Vec<&'static str> {
        self.children.keys().copied().filter(|word| word.starts_with(start)).collect()
    }

    /// The child that `word` spells out, stands for or abbreviates.
    fn child(&'static self, word: &str) -> Option<&'static Node> {
        if let Some(name) = self.aliases.get(word) {
            return name.split(' ').try_fold(&*ROOT, |node, word| node.children.get(word));
        }
        let mut words = self.words(word);
        if words.len() > 1 {
            words.retain(|word| !LATECOMERS.contains(&&*self.children[word].name.replacen("show ", "set ", 1)));
        }
        self.children.get(word).or_else(|| match words[..] {
            [only] if !is_missing(&self.name, word) => self.children.get(only),
            _ => None,
        })
    }

    fn no_such_child(&self, word: &str) -> Error {
        let prefix = if self.name.is_empty() { String::new() } else { format!("{} ", self.name) };
        if is_missing(&self.name, word) {
            return error!("lanedb does not have GDB's \"{prefix}{word}\" command.");
        }
        let candidates = self.words(word);
        if !candidates.is_empty() && !word.is_empty() {
            return error!("Ambiguous {prefix}command \"{word}\": {}.", candidates.join(", "));
        }
        let hint = self.nearest(word).map(|near| format!("\nDid you mean \"{prefix}{near}\"?")).unwrap_or_default();
        let help = format!("help {}", self.name);
        error!("Undefined {prefix}command: \"{word}\".  Try \"{}\".{hint}", help.trim_end())
    }

    fn nearest(&self, word: &str) -> Option<&'static str> {
        let distances = self.words("").into_iter().map(|name| (strsim::damerau_levenshtein(word, name), name));
        distances.min().filter(|&(distance, _)| distance <= word.len().div_ceil(3).min(2)).map(|(_, name)| name)
    }
}

fn is_missing(prefix: &str, word: &str) -> bool {
    MISSING.iter().any(|name| name.rsplit_once(' ').unwrap_or(("", name)) == (prefix, word))
}

/// The command word at the start of `text`, and the rest. `!` and `|` are words by themselves.
pub fn split_command_word(text: &str) -> (&str, &str) {
    let in_word = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    let end = if text.starts_with(['!', '|']) { 1 } else { text.find(|c| !in_word(c)).unwrap_or(text.len()) };
    text.split_at(end)
}

/// Follows the words of `line` as far as they name something. Gives the last node and the rest of the line.
pub fn descend(line: &str) -> (&'static Node, &str) {
    let (mut node, mut rest) = (&*ROOT, line.trim_start());
    loop {
        let (word, after) = split_command_word(rest);
        // In `set width=3` and `set p->x = 1`, the second word starts an expression.
        let ends_word = node.name != "set" || after.is_empty() || after.starts_with(char::is_whitespace);
        let assigned = node.name == "set" && after.trim_start().starts_with('=');
        match node.child(word) {
            Some(child) if !word.is_empty() && ends_word && !assigned => (node, rest) = (child, after.trim_start()),
            _ => return (node, rest),
        }
    }
}

/// The node that `line` names, and its arguments. A prefix with nothing after it has no action.
pub fn find(line: &str) -> Result<(&'static Node, &str)> {
    let (node, rest) = descend(line);
    let (word, after) = split_command_word(rest);
    // `set x = 1` is short for `set variable x = 1`, and `set x on` for nothing.
    let names_setting = !word.is_empty() && after.trim_start().chars().next().is_none_or(char::is_alphanumeric);
    if node.name == "set" && !rest.is_empty() && !names_setting {
        return Ok((descend("set variable").0, rest.trim_end()));
    }
    if is_missing(&node.name, word) || (node.action.is_none() && !rest.is_empty()) {
        // With no word, the character that is in its place is to blame.
        let first = rest.chars().next().map_or(0, char::len_utf8);
        return Err(node.no_such_child(if word.is_empty() { &rest[..first] } else { word }));
    }
    Ok((node, rest.trim_end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(line: &str) -> (String, &str) {
        let (node, rest) = find(line).unwrap_or_else(|error| panic!("{line}: {error}"));
        (node.name.clone(), rest)
    }

    #[test]
    fn abbreviations_and_aliases_find_their_commands() {
        assert_eq!(named("c&"), ("continue".to_owned(), "&"));
        assert_eq!(named("i b 2"), ("info breakpoints".to_owned(), "2"));
        assert_eq!(named("tb main"), ("tbreak".to_owned(), "main"));
        assert_eq!(named("set scheduler on"), ("set scheduler-locking".to_owned(), "on"));
        assert_eq!(named("thread apply all bt"), ("thread apply".to_owned(), "all bt"));
    }

    #[test]
    fn a_latecomer_takes_no_abbreviation_away() {
        assert_eq!(named("info so").0, "info source");
        assert_eq!(named("set amdgpu precise on").0, "set amdgpu precise-memory");
        assert_eq!(named("show print sym").0, "show print symbol");
        assert_eq!(named("set follow-f parent").0, "set follow-fork-mode");
        LATECOMERS.iter().for_each(|name| assert_eq!(descend(name).0.name, *name));
    }

    #[test]
    fn unknown_commands_are_explained() {
        let message = |line| find(line).err().map(|error| error.to_string()).unwrap_or_default();
        assert_eq!(message("braek x"), "Undefined command: \"braek\".  Try \"help\".\nDid you mean \"break\"?");
        assert_eq!(message("info qqq"), "Undefined info command: \"qqq\".  Try \"help info\".");
        assert_eq!(message("gcore"), "lanedb does not have GDB's \"gcore\" command.");
        assert!(message("de").starts_with("Ambiguous command \"de\": define, delete, detach"));
    }

    #[test]
    fn every_command_is_documented_and_reachable() {
        for command in FAMILIES.iter().flat_map(|family| family.commands) {
            assert!(command.summary.ends_with('.'), "{} has no summary", command.name);
            assert!(!MISSING.contains(&command.name), "{} is listed as missing", command.name);
            for name in command.aliases.iter().chain([&command.name]) {
                assert_eq!(named(name), (command.name.to_owned(), ""));
            }
        }
    }
}
