//! Running Python, and the commands about what scripts register.

mod auto_load;
mod host;

use lanedb_python::{PRINT_STACK, Script};

pub use self::auto_load::FAMILY as AUTO_LOAD;
use crate::error::Result;
use crate::interpreter::{Command, Family, Session, Setting, Topic};

/// A command that the `gdb` package carries out.
macro_rules! in_package {
    ($name:literal, $usage:literal, $summary:literal) => {
        Command::new($name, |session, text| session.invoke_script($name, text)).once().usage($usage).summary($summary)
    };
}

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("python", python)
            .aliases(&["py"])
            .once()
            .usage("[STATEMENT]")
            .summary("Run a line of Python, or those that follow up to `end`, with GDB's `gdb` module."),
        Command::new("python-interactive", |session, text| session.run_python(Script::Interactive(text)))
            .aliases(&["pi"])
            .once()
            .usage("[EXPRESSION]")
            .summary("Print the value of a Python expression, or give Python's prompt until Ctrl-D."),
        in_package!("info pretty-printer", "[OBJECT [NAME[;PART]]]", "List pretty printers, by regular expressions."),
        in_package!("enable pretty-printer", "[OBJECT [NAME[;PART]]]", "Use pretty printers again."),
        in_package!("disable pretty-printer", "[OBJECT [NAME[;PART]]]", "Stop using pretty printers."),
        in_package!("info type-printers", "", "List the printers that name types for `whatis`."),
        in_package!("enable type-printer", "NAME...", "Use type printers again."),
        in_package!("disable type-printer", "NAME...", "Stop using type printers."),
        in_package!("info xmethod", "[OBJECT [MATCHER[;NAME]]]", "List scripts' stand-ins for methods."),
        in_package!("enable xmethod", "[OBJECT [MATCHER[;NAME]]]", "Use such stand-ins again."),
        in_package!("disable xmethod", "[OBJECT [MATCHER[;NAME]]]", "Stop using such stand-ins."),
    ],
    settings: &[Setting::choice(
        "python print-stack",
        PRINT_STACK,
        |session| session.python.print_stack.get(),
        |session, choice| {
            session.python.print_stack.set(choice);
            Ok(())
        },
    )
    .summary("How much is printed of a script's exception.")
    .shows("The mode of Python stack printing on error is \"{}\".")],
};

fn python(session: &mut Session, text: &str) -> Result {
    let text = if text.is_empty() { session.read_python_block()?.join("\n") } else { text.to_owned() };
    session.run_python(Script::Text(&text))
}
