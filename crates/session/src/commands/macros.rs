//! Looking at the preprocessor's macros, and defining more.

use lanedb_render::escape;
use lanedb_symbols::SourceLine;
use lanedb_symbols::macros::{Definition, Macro, MacroScope};

use super::list::parse_location;
use crate::error::{Result, bail, error};
use crate::interpreter::arguments::take_options;
use crate::interpreter::{Command, Family, Session, Topic, complete};
use crate::output::outln;

pub const FAMILY: Family = Family {
    topic: Topic::Data,
    commands: &[
        Command::new("info macro", info_macro)
            .usage("[-all] NAME")
            .summary("Show a macro's definition at the current line, or all that its unit has.")
            .details(
                "Expressions expand macros. GCC records them for `-g3`, and clang for `-fdebug-macro`. Otherwise \
                 they are read from the source if it is unchanged, less those that depend on the compiler's flags.",
            ),
        Command::new("info macros", info_macros)
            .usage("[LOCATION]")
            .summary("Show every macro that is defined at a line.")
            .complete(complete::location),
        Command::new("macro expand", expand)
            .aliases(&["macro exp"])
            .usage("TEXT")
            .summary("Show text with its macros replaced."),
        Command::new("macro define", define)
            .once()
            .usage("NAME[(PARAMETERS)] [TEXT]")
            .summary("Define a macro for all expressions, in place of any that the program has."),
        Command::new("macro undef", undefine).once().usage("NAME").summary("Remove a macro of your own."),
        Command::new("macro list", list).summary("Show your own macros."),
    ],
    settings: &[],
};

/// The macros of the selected frame's line, or else of the line that was last listed.
pub fn current_scope(session: &Session) -> Option<MacroScope> {
    let listed = session.sources.current.clone().filter(|_| session.debugger.selected_frame().is_err());
    let listed = listed.and_then(|line| scope_of(session, line));
    listed.or_else(|| session.debugger.evaluate(|evaluator| evaluator.macro_scope().cloned()))
}

fn scope_of(session: &Session, line: SourceLine) -> Option<MacroScope> {
    session.debugger.modules().iter().map(|module| &module.symbols.object).find_map(|object| {
        let site = object.line_sites(&line.file.path().to_string_lossy(), line.line).sites.into_iter().next()?;
        object.macros_at(site.address, line.clone())
    })
}

fn line_text(line: &SourceLine) -> String {
    format!("{}:{}", escape(&line.file.path().to_string_lossy()), line.line)
}

fn print_definition(session: &Session, Definition { definition, origin }: &Definition) {
    for (index, line) in origin.iter().enumerate() {
        outln!(session, "{} {}", if index == 0 { "Defined at" } else { "  included at" }, line_text(line));
    }
    match origin.first() {
        Some(SourceLine { line: 0, .. }) => {
            outln!(session, "-D{}={}", escape(&definition.head()), escape(&definition.body()));
        }
        _ => outln!(session, "#define {}", escape(&definition.to_string())),
    }
}

fn info_macro(session: &mut Session, text: &str) -> Result {
    let (options, name) = take_options(text, &["-all"]);
    if name.is_empty() {
        bail!("The `info macro' command must be followed by the name\nof the macro.");
    }
    let Some(scope) = current_scope(session) else {
        outln!(session, "lanedb has no preprocessor macro information for that code.");
        return Ok(());
    };
    let found = if options.is_empty() { Vec::from_iter(scope.find(name)) } else { scope.find_all(name) };
    found.iter().for_each(|definition| print_definition(session, definition));
    if found.is_empty() {
        let line = line_text(&scope.line);
        outln!(session, "The symbol `{name}' has no definition as a C/C++ preprocessor macro\nat {line}");
    }
    Ok(())
}

fn info_macros(session: &mut Session, text: &str) -> Result {
    let scope = match text {
        "" => current_scope(session),
        _ => session.debugger.source_of(&parse_location(session, text)?)?.and_then(|line| scope_of(session, line)),
    };
    let scope = scope.ok_or_else(|| error!("lanedb has no preprocessor macro information for that code."))?;
    let mut names: Vec<_> = scope.names().collect();
    names.sort_unstable();
    names.iter().filter_map(|name| scope.find(name)).for_each(|definition| print_definition(session, &definition));
    Ok(())
}

fn expand(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("You must follow the `macro expand' command with the expression you\nwant to expand.");
    }
    let scope = current_scope(session);
    let expanded = session.debugger.store.expand_macros(text, &|| scope.as_ref())?;
    outln!(session, "expands to: {}", escape(expanded.as_deref().unwrap_or(text)));
    Ok(())
}

fn define(session: &mut Session, text: &str) -> Result {
    let definition = Macro::parse(text);
    let definition =
        definition.ok_or_else(|| error!("usage: macro define NAME[(ARGUMENT-LIST)] [REPLACEMENT-LIST]"))?;
    session.debugger.store.macros.borrow_mut().insert(definition.name.clone(), definition.into());
    session.debugger.compile_conditions();
    Ok(())
}

fn undefine(session: &mut Session, name: &str) -> Result {
    if name.is_empty() {
        bail!("usage: macro undef NAME");
    }
    session.debugger.store.macros.borrow_mut().remove(name);
    session.debugger.compile_conditions();
    Ok(())
}

fn list(session: &mut Session, _: &str) -> Result {
    session.debugger.store.macros.borrow().values().for_each(|definition| outln!(session, "macro define {definition}"));
    Ok(())
}
