//! Commands that run other commands.

use lanedb_expr::Expression;

use crate::error::{Result, bail};
use crate::interpreter::arguments::{self, split_word};
use crate::interpreter::{Action, Command, Family, Jump, Nesting, Session, Topic, complete};
use crate::output::out;

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("echo", echo).usage("TEXT").summary("Print text, with C's escapes such as `\\n`."),
        Command::new("source", source)
            .once()
            .usage("FILE")
            .summary("Run a file of commands, or of Python if its name ends in `.py`.")
            .complete(complete::path),
        Command::new("eval", eval)
            .usage("\"FORMAT\", EXPRESSION...")
            .summary("Run the command that `printf` would print."),
        Command::new("if", branch)
            .once()
            .usage("CONDITION")
            .summary("Run the lines up to `else` or `end` if a condition holds."),
        Command::new("while", repeat)
            .once()
            .usage("CONDITION")
            .summary("Run the lines up to `end` while a condition holds."),
        Command::new("loop_break", |session, _| jump(session, Jump::Break)).once().summary("Leave a `while`."),
        Command::new("loop_continue", |session, _| jump(session, Jump::Continue))
            .once()
            .summary("Start a `while`'s next round."),
        Command::new("with", with)
            .aliases(&["w"])
            .usage("SETTING [VALUE] -- COMMAND")
            .summary("Run a command with a setting changed."),
    ],
    settings: &[],
};

fn echo(session: &mut Session, text: &str) -> Result {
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
    out!(session, "{printed}");
    Ok(())
}

fn source(session: &mut Session, text: &str) -> Result {
    match text {
        "" => bail!("source command requires file name of file to source."),
        _ => session.source(&arguments::path(text)),
    }
}

fn eval(session: &mut Session, text: &str) -> Result {
    let line = session.formatted_text(text)?;
    session.execute(&session.scripts.with_arguments(&line)?)
}

/// The condition of a block, and its lines.
fn conditional_block(session: &mut Session, text: &str) -> Result<(Expression, Vec<String>)> {
    if text.is_empty() {
        bail!("This command requires a condition.");
    }
    let lines = session.read_block("")?;
    Ok((Expression::parse(text)?, lines))
}

fn branch(session: &mut Session, text: &str) -> Result {
    let ((condition, lines), mut nesting) = (conditional_block(session, text)?, Nesting::default());
    let own_else = lines.iter().position(|line| nesting.after(session, line) == 0 && line == "else");
    let (then, otherwise) = own_else.map_or((&lines[..], &[][..]), |index| (&lines[..index], &lines[index + 1..]));
    let holds = session.debugger.evaluate_mut(|evaluator| evaluator.holds(&condition))?;
    session.run_lines(if holds { then } else { otherwise })
}

fn repeat(session: &mut Session, text: &str) -> Result {
    let (condition, lines) = conditional_block(session, text)?;
    session.scripts.loops += 1;
    let mut rounds = || {
        while session.debugger.evaluate_mut(|evaluator| evaluator.holds(&condition))? {
            session.check_interrupt()?;
            session.run_lines(&lines)?;
            if session.scripts.jump.take() == Some(Jump::Break) {
                break;
            }
        }
        Ok(())
    };
    let outcome = rounds();
    session.scripts.loops -= 1;
    outcome
}

fn jump(session: &mut Session, jump: Jump) -> Result {
    if session.scripts.loops == 0 {
        bail!("This command can be used only inside a `while`.");
    }
    session.scripts.jump = Some(jump);
    Ok(())
}

fn with(session: &mut Session, text: &str) -> Result {
    let Some((change, command)) = text.split_once(" -- ") else { bail!("Usage: with SETTING [VALUE] -- COMMAND") };
    let change = format!("set {change}");
    let (node, value) = session.commands.find(&change)?;
    if let Some(Action::Script) = node.action {
        let name = node.name.clone();
        let old = session.python.clone().parameter_text(session, &name)?;
        let outcome = session.invoke_script(&name, value).and_then(|()| session.execute(command));
        return session.invoke_script(&name, &old).and(outcome);
    }
    let Some(Action::Set(setting)) = node.action else {
        bail!("Undefined set command: \"{}\".  Try \"help set\".", split_word(text).0)
    };
    session.require_allowed(node)?;
    let old = setting.get(session);
    setting.set(session, value)?;
    let outcome = session.execute(command);
    setting.set(session, &old).and(outcome)
}
