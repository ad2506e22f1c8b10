//! Commands that evaluate an expression once.

use lanedb_expr::{Described, TypeExt};
use lanedb_render::{Options, TypeOptions};
use lanedb_symbols::TypeKind;

use super::settings::SETTINGS;
use super::{complete_expression, lanes, parse, with_value};
use crate::error::{Result, bail};
use crate::format::Specifier;
use crate::interpreter::arguments::split_word;
use crate::interpreter::{Command, OFF_ON, Session, parse_switch};
use crate::output::{out, outln};

pub const PRINT: Command = Command::new("print", print)
    .aliases(&["p", "inspect"])
    .usage("[-lanes] [OPTION... --] [/FORMAT] [EXPRESSION]")
    .summary("Print the value of an expression, and keep it as $N.")
    .details(
        "FORMAT is x (hexadecimal), z (with leading zeros), d, u, o, t (binary), c (character), a (address), f (float) \
         or s (string); r shows library types by their members.\n\
         -lanes evaluates the expression in every active lane of the wave, and folds equal values and even steps.\n\
         Each `set print` setting is an option for one command: `print -pretty -elements 10 -- x`.",
    )
    .complete(complete_expression);

pub const OUTPUT: Command = Command::new("output", output)
    .usage("[/FORMAT] EXPRESSION")
    .summary("Print a value alone, with no newline, and don't keep it.")
    .complete(complete_expression);

pub const CALL: Command = Command::new("call", call)
    .usage("EXPRESSION")
    .summary("Evaluate an expression, and print its value unless it is void.")
    .complete(complete_expression);

pub const PRINTF: Command = Command::new("printf", printf)
    .usage("\"FORMAT\", EXPRESSION...")
    .summary("Print values as C's printf does.")
    .details("%V prints a value as `print` would.")
    .complete(complete_expression);

pub const SET_VARIABLE: Command = Command::new("set variable", assign)
    .aliases(&["set var"])
    .usage("TARGET = EXPRESSION")
    .summary("Change a variable, a register or memory, and print nothing.")
    .details("The word `variable` can be left out unless the target could be taken for a setting.")
    .complete(complete_expression);

pub const PTYPE: Command = Command::new("ptype", ptype)
    .usage("[/ormt] TYPE|EXPRESSION")
    .summary("Print the definition of a type, or of an expression's type.")
    .details("/o shows the offset and size of each member, and the holes between them. /r spells out template parameters. /m \
 leaves out methods, and /t typedefs.")
    .complete(complete_expression);

pub const WHATIS: Command = Command::new("whatis", whatis)
    .usage("TYPE|EXPRESSION")
    .summary("Print the name of an expression's type, or what a typedef stands for.")
    .complete(complete_expression);

/// What follows `print`, taken apart.
struct Request<'a> {
    options: Options,
    across_lanes: bool,
    expression: &'a str,
}

fn read_request<'a>(session: &mut Session, text: &'a str) -> Result<Request<'a>> {
    // An expression may start with a minus too, so options other than `-lanes` need a `--` after them.
    let split = text.split_once(" -- ").or_else(|| Some((text.strip_suffix(" --")?, "")));
    let (flags, text) = match (split.filter(|_| text.starts_with('-')), split_word(text)) {
        (_, ("--", rest)) => ("", rest),
        (Some(split), _) => split,
        (None, (flag @ "-lanes", rest)) => (flag, rest),
        _ => ("", text),
    };
    let saved = session.options.print.clone();
    let across_lanes = apply_flags(session, flags);
    let options = std::mem::replace(&mut session.options.print, saved);
    let (specifier, text) = Specifier::take(text.trim_start())?;
    let (across_lanes, expression) = match split_word(text) {
        ("-lanes", rest) => (true, rest),
        _ => (across_lanes?, text),
    };
    let expression = if expression.is_empty() { "$" } else { expression };
    Ok(Request { options: specifier.apply(&options, "print")?, across_lanes, expression })
}

/// Changes the settings that `flags` name, and says whether `-lanes` is among them.
fn apply_flags(session: &mut Session, mut flags: &str) -> Result<bool> {
    let mut across_lanes = false;
    while !flags.is_empty() {
        let (word, mut rest) = split_word(flags);
        let name = format!("print {}", word.strip_prefix('-').unwrap_or("?"));
        let matching: Vec<_> = SETTINGS.iter().filter(|setting| setting.name.starts_with(&name)).collect();
        match (matching.iter().find(|setting| setting.name == name), &matching[..]) {
            (Some(setting), _) | (None, [setting]) => {
                let (value, after) = split_word(rest);
                let has_value = setting.choices() != OFF_ON || parse_switch(value).is_ok();
                setting.set(session, if has_value { value } else { "on" })?;
                rest = if has_value { after } else { rest };
            }
            (None, []) if word.len() > 1 && "-lanes".starts_with(word) => across_lanes = true,
            (None, []) => bail!("Unrecognized option at: {flags}"),
            (None, _) => bail!("Ambiguous option at: {flags}"),
        }
        flags = rest;
    }
    Ok(across_lanes)
}

fn print(session: &mut Session, text: &str) -> Result {
    let request = read_request(session, text)?;
    if request.across_lanes {
        return lanes::print(session, &parse(request.expression)?, &request.options);
    }
    print_and_record(session, &request, true)
}

fn call(session: &mut Session, text: &str) -> Result {
    let request = read_request(session, text)?;
    print_and_record(session, &request, false)
}

fn print_and_record(session: &mut Session, request: &Request<'_>, shows_void: bool) -> Result {
    let value = with_value(session, request.expression, |evaluator, value| evaluator.fetch(&value))?;
    // What happened in the functions that it called comes first.
    session.show_notices()?;
    if shows_void || !matches!(value.ty().class(), TypeKind::Void) {
        let text = session.debugger.evaluate(|evaluator| lanedb_render::top_level(evaluator, &value, &request.options));
        outln!(session, "${} = {text}", session.debugger.store.record(value));
    }
    Ok(())
}

fn output(session: &mut Session, text: &str) -> Result {
    let (specifier, text) = Specifier::take(text)?;
    let options = specifier.apply(&session.options.print, "output")?;
    let text = with_value(session, text, |evaluator, value| {
        Ok(lanedb_render::top_level(evaluator, &evaluator.fetch(&value)?, &options))
    })?;
    out!(session, "{text}");
    Ok(())
}

/// Evaluates an expression for its effects.
pub fn assign(session: &mut Session, text: &str) -> Result {
    with_value(session, text, |_, _| Ok(()))
}

fn printf(session: &mut Session, text: &str) -> Result {
    let text = session.formatted_text(text)?;
    out!(session, "{text}");
    Ok(())
}

fn describe(session: &Session, text: &str) -> Result<Described> {
    let expression = parse(if text.is_empty() { "$" } else { text })?;
    Ok(session.debugger.evaluate(|evaluator| evaluator.describe(&expression))?)
}

fn ptype(session: &mut Session, text: &str) -> Result {
    let (flags, text) = text.strip_prefix('/').map_or(("", text), split_word);
    let (Described::TypeName(ty) | Described::Expression(ty)) = describe(session, text)?;
    if let Some(flag) = flags.chars().find(|&flag| !"ormMtT".contains(flag)) {
        bail!("unrecognized flag '{flag}'");
    }
    let options =
        TypeOptions { raw: flags.contains('r'), no_methods: flags.contains('m'), no_typedefs: flags.contains('t') };
    match flags.contains('o') {
        true => outln!(session, "{}", lanedb_render::type_layout(&ty)),
        false => outln!(session, "type = {}", lanedb_render::type_definition_with(&ty, options)),
    }
    Ok(())
}

fn whatis(session: &mut Session, text: &str) -> Result {
    let ty = match describe(session, text.strip_prefix('/').map_or(text, |flags| split_word(flags).1))? {
        Described::TypeName(ty) if let TypeKind::Typedef(target) = ty.kind() => target,
        Described::TypeName(ty) | Described::Expression(ty) => ty,
    };
    let scripted = session.debugger.evaluate(|evaluator| session.python.type_name(evaluator, &ty));
    let name = scripted.map_or_else(|| lanedb_render::type_name(&ty), |name| lanedb_render::escape(&name));
    outln!(session, "type = {name}");
    Ok(())
}
