//! Code that a step passes over.

use lanedb_engine::{SkipPattern, SkipRule};
use lanedb_render::escape;

use crate::error::{Result, bail, error};
use crate::interpreter::arguments::{NumberList, split_word};
use crate::interpreter::{Command, Family, Handler, Session, Setting, Topic, complete};
use crate::output::{out, outln};
use crate::table::Table;

const fn numbered(name: &'static str, run: Handler) -> Command {
    let numbers = |session: &Session, text: &str| {
        complete::number(text, session.debugger.settings.skips.iter().map(|rule| rule.number))
    };
    Command::new(name, run).once().usage("[NUMBERS]").complete(numbers)
}

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        Command::new("skip", skip)
            .once()
            .usage("[NAME] | [-file TEXT | -gfile PATTERN] [-function NAME | -rfunction REGEX]")
            .summary("Never step into a function, or into the code that fits all the options.")
            .complete(complete::location),
        Command::new("skip function", skip_function)
            .once()
            .usage("[NAME]")
            .summary("Never step into a function, or the current one.")
            .complete(complete::location),
        Command::new("skip file", skip_file)
            .once()
            .usage("[TEXT]")
            .summary("Never step into files whose path contains TEXT, or the current one.")
            .details("`skip file /c++/` skips the C++ library's headers."),
        numbered("skip delete", delete).summary("Step into skipped code again."),
        numbered("skip disable", |session, text| switch(session, text, false)).summary("Set skips aside."),
        numbered("skip enable", |session, text| switch(session, text, true)).summary("Put skips back in force."),
        numbered("info skip", info).summary("List the code that is skipped."),
    ],
    settings: &[Setting::switch("skip-toolchain", |session| &mut session.debugger.settings.skip_toolchain)
        .summary("Whether the headers of GPU toolchains are skipped.")
        .shows("Skipping the headers of GPU toolchains is {}.")],
};

type NewPattern = fn(&str) -> lanedb_engine::Result<SkipPattern>;

/// Each option, whether it is for files, and how its value is read.
const OPTIONS: [(&str, bool, NewPattern); 4] = [
    ("-file", true, SkipPattern::file),
    ("-gfile", true, SkipPattern::files),
    ("-function", false, SkipPattern::function),
    ("-rfunction", false, SkipPattern::functions),
];

fn skip(session: &mut Session, mut text: &str) -> Result {
    if !text.starts_with('-') {
        return skip_function(session, text);
    }
    let (mut file, mut function) = (None, None);
    while !text.trim().is_empty() {
        let (word, rest) = split_word(text);
        let option = OPTIONS.into_iter().find(|(name, ..)| word.len() > 2 && name.starts_with(word));
        let Some((_, is_for_files, new)) = option else {
            bail!("Invalid {}: {word}", if word.starts_with('-') { "skip option" } else { "argument" })
        };
        let value;
        (value, text) = take_value(rest);
        if value.is_empty() {
            bail!("Missing value for {word} option.");
        }
        let pattern = if is_for_files { &mut file } else { &mut function };
        if pattern.replace(new(value)?).is_some() {
            bail!("`skip` takes one option for files and one for functions.");
        }
    }
    add(session, file, function)
}

/// The first word, or what is in the quotes that `text` starts with. Backslashes stay, for a regular expression.
fn take_value(text: &str) -> (&str, &str) {
    let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    quoted.unwrap_or_else(|| split_word(text))
}

fn skip_function(session: &mut Session, text: &str) -> Result {
    let current = || Some(session.debugger.selected_frame().ok()?.function()?.name());
    let name = Some(text.to_owned()).filter(|name| !name.is_empty()).or_else(current);
    add(session, None, Some(SkipPattern::function(&name.ok_or_else(|| error!("No default function now."))?)?))
}

fn skip_file(session: &mut Session, text: &str) -> Result {
    let current = || Some(session.debugger.selected_frame().ok()?.source()?.file.path().display().to_string());
    let name = Some(text.to_owned()).filter(|name| !name.is_empty()).or_else(current);
    add(session, Some(SkipPattern::file(&name.ok_or_else(|| error!("No default file now."))?)?), None)
}

fn add(session: &mut Session, file: Option<SkipPattern>, function: Option<SkipPattern>) -> Result {
    let named = |noun: &str, pattern: &SkipPattern| {
        format!("{noun}{} {}", if pattern.is_wild { "(s)" } else { "" }, escape(&pattern.text))
    };
    let subject = match (&function, &file) {
        (Some(function), Some(file)) => format!("{} in {}", named("Function", function), named("file", file)),
        _ => function.iter().map(|it| named("Function", it)).chain(file.iter().map(|it| named("File", it))).collect(),
    };
    outln!(session, "{subject} will be skipped when stepping.");
    session.data.last_skip += 1;
    session.debugger.settings.skips.push(SkipRule { number: session.data.last_skip, enabled: true, file, function });
    Ok(())
}

/// The numbers in `text`, which must select something unless there are none.
fn chosen(session: &Session, text: &str) -> Result<NumberList> {
    let list = NumberList::parse(session, text)?;
    if !list.is_empty() && !session.debugger.settings.skips.iter().any(|rule| list.selects(rule.number)) {
        bail!("No skiplist entries found with number {text}.");
    }
    Ok(list)
}

fn delete(session: &mut Session, text: &str) -> Result {
    let list = chosen(session, text)?;
    session.debugger.settings.skips.retain(|rule| !list.selects(rule.number));
    Ok(())
}

fn switch(session: &mut Session, text: &str, enabled: bool) -> Result {
    let list = chosen(session, text)?;
    let rules = session.debugger.settings.skips.iter_mut();
    rules.filter(|rule| list.selects(rule.number)).for_each(|rule| rule.enabled = enabled);
    Ok(())
}

fn info(session: &mut Session, text: &str) -> Result {
    let list = chosen(session, text)?;
    let mut table = Table::new(&[("Num", 5), ("Enb", 3), ("Glob", 4), ("File", 20), ("RE", 2), ("Function", 0)]);
    let letter = |yes: bool| if yes { "y" } else { "n" }.to_owned();
    let cells = |pattern: &Option<SkipPattern>| match pattern {
        Some(pattern) => [letter(pattern.is_wild), escape(&pattern.text)],
        None => [letter(false), "<none>".to_owned()],
    };
    for rule in session.debugger.settings.skips.iter().filter(|rule| list.selects(rule.number)) {
        table.row([[rule.number.to_string(), letter(rule.enabled)], cells(&rule.file), cells(&rule.function)].concat());
    }
    match table.is_empty() {
        true => outln!(session, "Not skipping any files or functions."),
        false => out!(session, "{table}"),
    }
    Ok(())
}
