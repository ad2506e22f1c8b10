//! Commands of the user's own.

use crate::error::{Result, bail, error};
use crate::interpreter::arguments;
use crate::interpreter::{Action, Command, Family, Nesting, Session, Topic, UserCommand, complete, split_command_word};
use crate::output::outln;

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("define", define)
            .once()
            .usage("[PREFIX] NAME")
            .summary("Make a command from the lines that follow, up to `end`.")
            .details(
                "They may use `$arg0` and on, and `$argc`. `hook-stop` runs at each stop, `hook-NAME` before the \
                 command NAME, and `hookpost-NAME` after it.",
            ),
        Command::new("define-prefix", define_prefix)
            .once()
            .usage("NAME")
            .summary("Make a word that commands of your own can start with."),
        Command::new("document", document)
            .once()
            .usage("NAME")
            .summary("Give help to a command of your own, up to `end`.")
            .complete(complete::command),
        Command::new("alias", alias)
            .once()
            .usage("NAME = COMMAND")
            .summary("Give a command, with some arguments, another name."),
        Command::new("show user", show_user).usage("[NAME]").summary("Show commands of your own."),
        Command::new("end", |_, _| bail!("This command cannot be used at the top level."))
            .once()
            .summary("End the lines of `define`, `commands`, `if` or the like."),
    ],
    settings: &[],
};

/// The full name for a new command, with the words before its last spelled out.
fn full_name(session: &Session, text: &str) -> Result<String> {
    let (prefix, word) = text.rsplit_once(char::is_whitespace).unwrap_or(("", text));
    if word.is_empty() || split_command_word(word).0 != word {
        bail!("A command's name is a word of letters, digits, `-`, `_` and `.`.");
    }
    match session.commands.descend(prefix) {
        (node, "") => Ok(format!("{} {word}", node.name).trim_start().to_owned()),
        _ => bail!("Undefined command: \"{prefix}\"."),
    }
}

fn exists(session: &Session, name: &str) -> bool {
    let (node, rest) = session.commands.descend(name);
    node.name == name && rest.is_empty() && !matches!(node.action, Some(Action::Missing))
}

/// Asks before `name` replaces a command.
fn confirm_new(session: &mut Session, name: &str) -> Result {
    let (question, refusal) = match session.scripts.user_commands.contains_key(name) {
        true => ("Redefine command", "Command"),
        false => ("Really redefine built-in command", "Built-in command"),
    };
    if exists(session, name) && !session.ask(&format!("{question} \"{name}\"? "), None)? {
        bail!("{refusal} \"{name}\" not redefined.");
    }
    Ok(())
}

fn add(session: &mut Session, name: &str, command: UserCommand) {
    session.commands.define(name, Action::User);
    session.scripts.user_commands.insert(name.to_owned(), command);
}

fn define(session: &mut Session, text: &str) -> Result {
    let name = full_name(session, text)?;
    confirm_new(session, &name)?;
    let (prefix, word) = name.split_at(name.rfind(' ').map_or(0, |index| index + 1));
    let hooked =
        ["hook-", "hookpost-"].iter().find_map(|kind| word.strip_prefix(kind)).filter(|&hooked| hooked != "stop");
    if hooked.is_some_and(|hooked| !exists(session, &format!("{prefix}{hooked}"))) {
        session.output.warning(format_args!("Your new `{name}' command does not hook any existing command."));
        session.confirm("Proceed? ")?;
    }
    let body = session.read_block(&format!("Type commands for definition of \"{name}\"."))?;
    add(session, &name, UserCommand { body, ..UserCommand::default() });
    Ok(())
}

fn define_prefix(session: &mut Session, text: &str) -> Result {
    let name = full_name(session, text)?;
    if !exists(session, &name) {
        add(session, &name, UserCommand::default());
    }
    Ok(())
}

fn document(session: &mut Session, text: &str) -> Result {
    let name = session.commands.find(text)?.0.name.clone();
    if !session.scripts.user_commands.contains_key(&name) {
        bail!("Command \"{name}\" is built-in.");
    }
    let help = session.read_text(&format!("Type documentation for \"{name}\"."))?;
    session.scripts.user_commands.entry(name).or_default().help = help;
    Ok(())
}

fn alias(session: &mut Session, text: &str) -> Result {
    let text = arguments::take_options(text, &["-a"]).1;
    let (name, command) = text.split_once('=').ok_or_else(|| error!("Usage: alias NAME = COMMAND"))?;
    let (name, command) = (full_name(session, name.trim())?, command.trim());
    if !session.scripts.user_commands.contains_key(&name) {
        confirm_new(session, &name)?;
    }
    let help = vec![format!("The same as \"{command}\".")];
    add(session, &name, UserCommand { body: vec![command.to_owned()], help, is_alias: true });
    Ok(())
}

fn show_user(session: &mut Session, text: &str) -> Result {
    let wanted = &session.commands.find(text)?.0.name;
    if !wanted.is_empty() && !session.scripts.user_commands.contains_key(wanted) {
        bail!("Not a user command.");
    }
    for (name, command) in session.scripts.user_commands.iter().filter(|(name, _)| wanted.is_empty() || *name == wanted)
    {
        outln!(session, "User command \"{name}\":");
        Nesting::indented(session, &command.body).for_each(|line| outln!(session, "  {line}"));
        outln!(session);
    }
    Ok(())
}
