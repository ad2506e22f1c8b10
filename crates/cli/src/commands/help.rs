//! Help and the reference page, both made from the command table.

use std::fmt::Write;

use super::FAMILIES;
use crate::command::{Command, Family, Topic};
use crate::complete;
use crate::console::outln;
use crate::error::Result;
use crate::lookup::{self, Action, Node};
use crate::setting::Setting;
use crate::shell::Shell;

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("help", help)
            .aliases(&["h"])
            .usage("[COMMAND | TOPIC]")
            .summary("Describe commands.")
            .complete(complete::command),
        Command::new("apropos", apropos).usage("WORD").summary("List the commands whose description has a word."),
        Command::new("complete", print_completions)
            .once()
            .usage("TEXT")
            .summary("List what Tab would complete TEXT to."),
    ],
    settings: &[],
};

fn commands_of(topic: Topic) -> impl Iterator<Item = &'static Command> {
    FAMILIES.iter().filter(move |family| family.topic == topic).flat_map(|family| family.commands)
}

fn settings_of(topic: Topic) -> impl Iterator<Item = &'static Setting> {
    FAMILIES.iter().filter(move |family| family.topic == topic).flat_map(|family| family.settings)
}

/// The name and summary of everything under a topic.
fn summaries(topic: Topic) -> impl Iterator<Item = String> {
    let commands = commands_of(topic).map(|command| format!("{} -- {}", command.name, command.summary));
    commands.chain(settings_of(topic).map(|setting| format!("set {} -- {}", setting.name, setting.summary)))
}

fn help(shell: &mut Shell, text: &str) -> Result {
    if text.is_empty() {
        outln!(shell, "List of classes of commands:\n");
        Topic::ALL.map(Topic::name_and_title).iter().for_each(|(name, title)| outln!(shell, "{name} -- {title}."));
        outln!(shell, "\nType \"help\" and a class for its commands, or a command for its description.");
        outln!(shell, "Type \"apropos\" and a word to search. A command may be cut short while it stays unambiguous.");
    } else if let Some(topic) = Topic::ALL.into_iter().find(|topic| topic.name_and_title().0 == text) {
        outln!(shell, "{}.\n", topic.name_and_title().1);
        summaries(topic).for_each(|line| outln!(shell, "{line}"));
    } else if let Some(command) = shell.scripts.user_commands.get(text) {
        outln!(shell, "{}", if command.help.is_empty() { "User-defined.".to_owned() } else { command.help.join("\n") });
    } else {
        describe(shell, lookup::find(text)?.0);
    }
    Ok(())
}

fn describe(shell: &Shell, node: &Node) {
    match node.action {
        Some(Action::Run(command)) => {
            outln!(shell, "{}\nUsage: {}", command.summary, command.synopsis());
            if !command.aliases.is_empty() {
                outln!(shell, "Also: {}", command.aliases.join(", "));
            }
            if !command.details.is_empty() {
                outln!(shell, "{}", command.details);
            }
        }
        Some(Action::Set(setting) | Action::Show(setting)) => {
            outln!(shell, "{}\nUsage: {}", setting.summary, setting.synopsis())
        }
        None => {}
    }
    if !node.children.is_empty() {
        node.action.iter().for_each(|_| outln!(shell));
        describe_prefix(shell, node);
    }
}

/// Lists the commands that start with the words of `node`.
pub fn describe_prefix(shell: &Shell, node: &Node) {
    outln!(shell, "List of \"{}\" subcommands:\n", node.name);
    let mut waiting: Vec<&Node> = node.children.values().rev().collect();
    while let Some(node) = waiting.pop() {
        match node.action {
            Some(
                Action::Run(Command { summary, .. })
                | Action::Set(Setting { summary, .. })
                | Action::Show(Setting { summary, .. }),
            ) => {
                outln!(shell, "{} -- {summary}", node.name);
            }
            None => {}
        }
        waiting.extend(node.children.values().rev());
    }
}

fn apropos(shell: &mut Shell, word: &str) -> Result {
    let lines = Topic::ALL.into_iter().flat_map(summaries);
    lines.filter(|line| line.to_lowercase().contains(&word.to_lowercase())).for_each(|line| outln!(shell, "{line}"));
    Ok(())
}

fn print_completions(shell: &mut Shell, text: &str) -> Result {
    let (start, candidates) = shell.complete(text);
    candidates.iter().for_each(|candidate| outln!(shell, "{}{candidate}", &text[..start]));
    Ok(())
}

/// The command reference, in Markdown.
pub fn reference_page() -> String {
    let mut page = String::from(
        "# Commands\n\nThis page is generated from the command table, as `help` is. A command may be cut short while it \
         stays\nunambiguous. Every setting also has a `show`.\n",
    );
    let cell = |text: &str| text.replace('|', "\\|");
    for topic in Topic::ALL {
        let _ = write!(page, "\n## {}\n\n| Command | Does |\n| --- | --- |\n", topic.name_and_title().1);
        for command in commands_of(topic) {
            let aliases: String = command.aliases.iter().map(|alias| format!(", `{}`", cell(alias))).collect();
            let text = format!("{} {}", command.summary, command.details);
            let _ = writeln!(page, "| `{}`{aliases} | {} |", cell(&command.synopsis()), cell(text.trim_end()));
        }
        for setting in settings_of(topic) {
            let _ = writeln!(page, "| `{}` | {} |", cell(&setting.synopsis()), cell(setting.summary));
        }
    }
    page
}
