//! Help and the reference page, both made from the command table.

use std::fmt::Write;

use super::FAMILIES;
use crate::error::Result;
use crate::interpreter::{Action, Command, Family, Node, Session, Setting, Topic, complete};
use crate::output::outln;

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

fn help(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        outln!(session, "List of classes of commands:\n");
        Topic::ALL.map(Topic::name_and_title).iter().for_each(|(name, title)| outln!(session, "{name} -- {title}."));
        outln!(session, "\nType \"help\" and a class for its commands, or a command for its description.");
        outln!(
            session,
            "Type \"apropos\" and a word to search. A command may be cut short while it stays unambiguous."
        );
    } else if text == "user-defined" {
        list_user_commands(session);
    } else if let Some(topic) = Topic::ALL.into_iter().find(|topic| topic.name_and_title().0 == text) {
        outln!(session, "{}.\n", topic.name_and_title().1);
        summaries(topic).for_each(|line| outln!(session, "{line}"));
    } else {
        describe(session, session.commands.find(text)?.0);
    }
    Ok(())
}

fn list_user_commands(session: &Session) {
    let defined = session.scripts.user_commands.iter().filter(|(_, command)| !command.is_alias);
    let defined = defined.map(|(name, command)| (name, command.help.first().map_or("User-defined.", String::as_str)));
    let scripted = session.scripts.script_commands.iter().filter(|(_, command)| command.is_users);
    let scripted = scripted.map(|(name, command)| (name, command.help.lines().next().unwrap_or_default()));
    outln!(session, "User-defined commands.\n");
    defined.chain(scripted).for_each(|(name, summary)| outln!(session, "{name} -- {summary}"));
}

fn describe(session: &Session, node: &Node) {
    match node.action {
        Some(Action::Run(command)) => {
            outln!(session, "{}\nUsage: {}", command.summary, command.synopsis());
            if !command.aliases.is_empty() {
                outln!(session, "Also: {}", command.aliases.join(", "));
            }
            if !command.details.is_empty() {
                outln!(session, "{}", command.details);
            }
        }
        Some(Action::Set(setting) | Action::Show(setting)) => {
            outln!(session, "{}\nUsage: {}", setting.summary, setting.synopsis())
        }
        Some(Action::User) => match &session.scripts.user_commands[&node.name].help[..] {
            [] => outln!(session, "User-defined."),
            help => outln!(session, "{}", help.join("\n")),
        },
        Some(Action::Script) => outln!(session, "{}", session.scripts.script_commands[&node.name].help),
        None | Some(Action::Missing) => {}
    }
    if !node.children.is_empty() {
        node.action.iter().for_each(|_| outln!(session));
        session.describe_prefix(node);
    }
}

fn apropos(session: &mut Session, word: &str) -> Result {
    let lines = Topic::ALL.into_iter().flat_map(summaries);
    lines.filter(|line| line.to_lowercase().contains(&word.to_lowercase())).for_each(|line| outln!(session, "{line}"));
    Ok(())
}

fn print_completions(session: &mut Session, text: &str) -> Result {
    // Spaces at the end of a line are trimmed, but say that another word has begun.
    let text = &if session.line_ends_in_space && !text.is_empty() { format!("{text} ") } else { text.to_owned() };
    let (start, candidates) = session.complete(text);
    candidates.iter().for_each(|candidate| outln!(session, "{}{candidate}", &text[..start]));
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
