//! Finds the command that a line names, through abbreviations, aliases and prefixes such as `info`.

use std::collections::BTreeMap;

use super::{Command, Family, Setting, Topic};
use crate::error::{Error, Result, error};

/// What a sequence of words does.
#[derive(Clone, Copy)]
pub enum Action {
    Run(&'static Command),
    Set(&'static Setting),
    Show(&'static Setting),
    /// Runs what the user gave to `define` or `alias`.
    User,
    /// Runs what a Python script has defined.
    Script,
    /// Nothing: it is a command of GDB's that lanedb lacks.
    Missing,
}

/// A word of a command's name.
#[derive(Default)]
pub struct Node {
    /// All the words up to here.
    pub name: String,
    pub action: Option<Action>,
    /// That of a built-in command or setting.
    pub topic: Option<Topic>,
    pub children: BTreeMap<String, Node>,
    /// Words that stand for a whole other name.
    pub aliases: BTreeMap<&'static str, &'static str>,
}

/// Every command's name, as a tree of words.
pub struct CommandTable {
    pub root: Node,
}

impl Node {
    fn grow<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) -> &mut Node {
        words.into_iter().fold(self, |node, word| {
            let name = format!("{} {word}", node.name).trim_start().to_owned();
            node.children.entry(word.to_owned()).or_insert_with(|| Node { name, ..Node::default() })
        })
    }

    /// The words that may come next, other than those of missing commands.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let present = self.children.iter().filter(|(_, child)| !matches!(child.action, Some(Action::Missing)));
        present.map(|(word, _)| word.as_str())
    }

    fn undefined(&self, prefix: &str, word: &str) -> Error {
        let distances = self.words().map(|name| (strsim::damerau_levenshtein(word, name), name));
        let nearest = distances.min().filter(|&(distance, _)| distance <= word.len().div_ceil(3).min(2));
        let hint = nearest.map(|(_, near)| format!("\nDid you mean \"{prefix}{near}\"?")).unwrap_or_default();
        let help = format!("help {}", self.name);
        error!("Undefined {prefix}command: \"{word}\".  Try \"{}\".{hint}", help.trim_end())
    }
}

impl CommandTable {
    /// `aliases` are pairs of a spelling and the name that it stands for, for names that have no [`Command`].
    pub fn new(
        families: &'static [Family],
        aliases: &[(&'static str, &'static str)],
        missing: &[&str],
    ) -> CommandTable {
        let (mut root, mut aliases) = (Node::default(), aliases.to_vec());
        for family in families {
            let add = |node: &mut Node, action| (node.action, node.topic) = (Some(action), Some(family.topic));
            for command in family.commands {
                add(root.grow(command.name.split(' ')), Action::Run(command));
                aliases.extend(command.aliases.iter().map(|&alias| (alias, command.name)));
            }
            for setting in family.settings {
                add(root.grow(["set"]).grow(setting.name.split(' ')), Action::Set(setting));
                add(root.grow(["show"]).grow(setting.name.split(' ')), Action::Show(setting));
            }
        }
        missing.iter().for_each(|name| root.grow(name.split(' ')).action = Some(Action::Missing));
        for (alias, name) in aliases {
            let (prefix, word) = alias.rsplit_once(' ').unwrap_or(("", alias));
            root.grow(prefix.split_whitespace()).aliases.insert(word, name);
        }
        CommandTable { root }
    }

    /// Adds a command of the user's. As in GDB, one that replaces a built-in takes over its aliases, and leaves its
    /// subcommands.
    pub fn define(&mut self, name: &str, action: Action) {
        let (prefix, word) = name.rsplit_once(' ').unwrap_or(("", name));
        let prefix = self.root.grow(prefix.split_whitespace());
        prefix.aliases.remove(word);
        prefix.grow([word]).action = Some(action);
    }

    /// What `word` may mean after `node`, by spelling: the word that it spells out, or else all that it starts.
    fn meanings<'a>(&'a self, node: &'a Node, word: &str) -> BTreeMap<&'a str, &'a Node> {
        let named = |name: &str| name.split(' ').try_fold(&self.root, |node, word| node.children.get(word));
        let starts = |spelling: &str| !word.is_empty() && spelling.starts_with(word);
        let children = node.children.iter().map(|(spelling, child)| (spelling.as_str(), child));
        let aliases = node.aliases.iter().filter(|(spelling, _)| starts(spelling));
        let aliases = aliases.filter_map(|(&spelling, name)| Some((spelling, named(name)?)));
        let mut meanings: BTreeMap<_, _> = children.filter(|(spelling, _)| starts(spelling)).chain(aliases).collect();
        if meanings.contains_key(word) {
            meanings.retain(|spelling, _| *spelling == word);
        }
        meanings
    }

    /// The one command that `word` spells out, stands for or abbreviates after `node`.
    fn child<'a>(&'a self, node: &'a Node, word: &str) -> Option<&'a Node> {
        let mut meanings = self.meanings(node, word).into_values();
        meanings.next().filter(|first| meanings.all(|other| other.name == first.name))
    }

    /// Follows the words of `line` as far as they name something. Gives the last node and the rest of the line.
    pub fn descend<'a>(&self, line: &'a str) -> (&Node, &'a str) {
        let (mut node, mut rest) = (&self.root, line.trim_start());
        loop {
            let (word, after) = split_command_word(rest);
            // In `set width=3` and `set p->x = 1`, the second word starts an expression.
            let ends_word = node.name != "set" || after.is_empty() || after.starts_with(char::is_whitespace);
            let assigned = node.name == "set" && after.trim_start().starts_with('=');
            match self.child(node, word) {
                Some(child) if ends_word && !assigned => (node, rest) = (child, after.trim_start()),
                _ => return (node, rest),
            }
        }
    }

    /// The node that `line` names, and its arguments. A prefix with nothing after it has no action.
    pub fn find<'a>(&self, line: &'a str) -> Result<(&Node, &'a str)> {
        let (node, rest) = self.descend(line);
        let ((word, after), rest) = (split_command_word(rest), rest.trim_end());
        // `set x = 1` is short for `set variable x = 1`, and `set x on` for nothing.
        let names_setting = !word.is_empty() && after.trim_start().chars().next().is_none_or(char::is_alphanumeric);
        if node.name == "set" && node.action.is_none() && !rest.is_empty() && !names_setting {
            return Ok((self.descend("set variable").0, rest));
        }
        let prefix = if node.name.is_empty() { String::new() } else { format!("{} ", node.name) };
        let meanings = self.meanings(node, word);
        // An alias that only shortens a listed name adds nothing to the list.
        let is_short = |spelling: &str, child: &Node| {
            child.name.rsplit(' ').any(|word| word.len() > spelling.len() && word.starts_with(spelling))
        };
        let spellings: Vec<_> = meanings
            .iter()
            .filter(|(spelling, child)| !is_short(spelling, child))
            .map(|(&spelling, _)| spelling)
            .collect();
        match node.action {
            Some(Action::Missing) => Err(error!("lanedb does not have GDB's \"{}\" command.", node.name)),
            None if meanings.len() > 1 => {
                Err(error!("Ambiguous {prefix}command \"{rest}\": {}.", spellings.join(", ")))
            }
            // With no word, the character that is in its place is to blame.
            None if word.is_empty() && !rest.is_empty() => {
                Err(node.undefined(&prefix, &rest[..rest.ceil_char_boundary(1)]))
            }
            None if !rest.is_empty() => Err(node.undefined(&prefix, word)),
            _ => Ok((node, rest)),
        }
    }
}

/// The command word at the start of `text`, and the rest. `!` and `|` are words by themselves.
pub fn split_command_word(text: &str) -> (&str, &str) {
    let in_word = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    let end = if text.starts_with(['!', '|']) { 1 } else { text.find(|c| !in_word(c)).unwrap_or(text.len()) };
    text.split_at(end)
}
