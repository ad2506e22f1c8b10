//! Commands that run other commands.

use lanedb_expr::Expression;

use super::data::formatted_text;

use crate::arguments::{self, split_word};
use crate::command::{Command, Family, Topic};
use crate::complete;
use crate::console::{out, outln};
use crate::error::{Result, bail, error};
use crate::lookup::{self, Action, ROOT, split_command_word};
use crate::script::{Jump, UserCommand, nesting_of};
use crate::shell::Shell;

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("echo", echo).usage("TEXT").summary("Print text, with C's escapes such as `\\n`."),
        Command::new("source", source).once().usage("FILE").summary("Run a file of commands.").complete(complete::path),
        Command::new("define", define)
            .once()
            .usage("NAME")
            .summary("Make a command from the lines that follow, up to `end`.")
            .details(
                "They may use `$arg0` and on, and `$argc`. `hook-stop` runs at each stop, `hook-NAME` before the \
                 command NAME, and `hookpost-NAME` after it.",
            ),
        Command::new("eval", |shell, text| shell.execute(&formatted_text(shell, text)?))
            .usage("\"FORMAT\", EXPRESSION...")
            .summary("Run the command that `printf` would print."),
        Command::new("document", document)
            .once()
            .usage("NAME")
            .summary("Give help to a command of your own, up to `end`."),
        Command::new("alias", alias)
            .once()
            .usage("NAME = COMMAND")
            .summary("Give a command, with some arguments, another name."),
        Command::new("show user", show_user).usage("[NAME]").summary("Show commands of your own."),
        Command::new("if", branch)
            .once()
            .usage("CONDITION")
            .summary("Run the lines up to `else` or `end` if a condition holds."),
        Command::new("while", repeat)
            .once()
            .usage("CONDITION")
            .summary("Run the lines up to `end` while a condition holds."),
        Command::new("loop_break", |shell, _| jump(shell, Jump::Break)).once().summary("Leave a `while`."),
        Command::new("loop_continue", |shell, _| jump(shell, Jump::Continue))
            .once()
            .summary("Start a `while`'s next round."),
        Command::new("with", with)
            .aliases(&["w"])
            .usage("SETTING [VALUE] -- COMMAND")
            .summary("Run a command with a setting changed."),
    ],
    settings: &[],
};

fn echo(shell: &mut Shell, text: &str) -> Result {
    let (mut printed, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        match character {
            '\\' => printed.push(match characters.next() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some('r') => '\r',
                Some('a') => '\x07',
                Some('e') => '\x1b',
                Some(first @ '0'..='7') => {
                    let more = std::iter::from_fn(|| characters.next_if(|digit| digit.is_digit(8))).take(2);
                    let code =
                        [first].into_iter().chain(more).fold(0, |code, digit| code * 8 + (digit as u32 - '0' as u32));
                    char::from(code as u8)
                }
                // The line's last space was trimmed away.
                other => other.unwrap_or(' '),
            }),
            _ => printed.push(character),
        }
    }
    out!(shell, "{printed}");
    Ok(())
}

fn source(shell: &mut Shell, text: &str) -> Result {
    match text {
        "" => bail!("source command requires file name of file to source."),
        _ if text.ends_with(".py") => bail!("lanedb does not run GDB's Python scripts."),
        _ => shell.source(&arguments::path(text)),
    }
}

fn check_new_name(shell: &mut Shell, name: &str) -> Result {
    if name.is_empty() || split_command_word(name).0 != name {
        bail!("A command's name is one word of letters, digits, `-` and `_`.");
    }
    // A script's own command goes on working when lanedb gains one of that name.
    if ROOT.children.contains_key(name)
        && !shell.ask(&format!("Really redefine built-in command \"{name}\"? "), None)?
    {
        bail!("Built-in command \"{name}\" not redefined.");
    }
    Ok(())
}

fn define(shell: &mut Shell, name: &str) -> Result {
    check_new_name(shell, name)?;
    if shell.scripts.user_commands.contains_key(name) && !shell.ask(&format!("Redefine command \"{name}\"? "), None)? {
        bail!("Command \"{name}\" not redefined.");
    }
    let body = shell.read_block(&format!("Type commands for definition of \"{name}\"."))?;
    shell.scripts.user_commands.insert(name.to_owned(), UserCommand { body, ..UserCommand::default() });
    Ok(())
}

fn document(shell: &mut Shell, name: &str) -> Result {
    let help = shell.read_block(&format!("Type documentation for \"{name}\"."))?;
    shell.scripts.user_commands.get_mut(name).ok_or_else(|| error!("Undefined command: \"{name}\"."))?.help = help;
    Ok(())
}

fn alias(shell: &mut Shell, text: &str) -> Result {
    let text = arguments::take_options(text, &["-a"]).1;
    let (name, command) = text.split_once('=').ok_or_else(|| error!("Usage: alias NAME = COMMAND"))?;
    let (name, command) = (name.trim(), command.trim());
    check_new_name(shell, name)?;
    let help = vec![format!("The same as \"{command}\".")];
    shell
        .scripts
        .user_commands
        .insert(name.to_owned(), UserCommand { body: vec![command.to_owned()], help, is_alias: true });
    Ok(())
}

fn show_user(shell: &mut Shell, wanted: &str) -> Result {
    for (name, command) in shell.scripts.user_commands.iter().filter(|(name, _)| wanted.is_empty() || *name == wanted) {
        outln!(shell, "User command \"{name}\":\n  {}\n", command.body.join("\n  "));
    }
    Ok(())
}

/// The condition of a block, and its lines.
fn conditional_block(shell: &mut Shell, text: &str) -> Result<(Expression, Vec<String>)> {
    if text.is_empty() {
        bail!("This command requires a condition.");
    }
    let lines = shell.read_block("")?;
    Ok((Expression::parse(text)?, lines))
}

fn branch(shell: &mut Shell, text: &str) -> Result {
    let ((condition, lines), mut depth) = (conditional_block(shell, text)?, 0);
    let own_else = lines.iter().position(|line| {
        depth += nesting_of(line);
        depth == 0 && line == "else"
    });
    let (then, otherwise) = own_else.map_or((&lines[..], &[][..]), |index| (&lines[..index], &lines[index + 1..]));
    let holds = shell.debugger.evaluate(|evaluator| evaluator.holds(&condition))?;
    shell.run_lines(if holds { then } else { otherwise })
}

fn repeat(shell: &mut Shell, text: &str) -> Result {
    let (condition, lines) = conditional_block(shell, text)?;
    shell.scripts.loops += 1;
    let mut rounds = || {
        while shell.debugger.evaluate(|evaluator| evaluator.holds(&condition))? {
            shell.signals.check()?;
            shell.run_lines(&lines)?;
            if shell.scripts.jump.take() == Some(Jump::Break) {
                break;
            }
        }
        Ok(())
    };
    let outcome = rounds();
    shell.scripts.loops -= 1;
    outcome
}

fn jump(shell: &mut Shell, jump: Jump) -> Result {
    if shell.scripts.loops == 0 {
        bail!("This command can be used only inside a `while`.");
    }
    shell.scripts.jump = Some(jump);
    Ok(())
}

fn with(shell: &mut Shell, text: &str) -> Result {
    let Some((change, command)) = text.split_once(" -- ") else { bail!("Usage: with SETTING [VALUE] -- COMMAND") };
    let change = format!("set {change}");
    let (node, value) = lookup::find(&change)?;
    let Some(Action::Set(setting)) = node.action else {
        bail!("Undefined set command: \"{}\".  Try \"help set\".", split_word(text).0)
    };
    shell.require_allowed(node)?;
    let old = setting.get(shell);
    setting.set(shell, value)?;
    let outcome = shell.execute(command);
    setting.set(shell, &old).and(outcome)
}
