//! Code that a step passes over.

use lanedb_engine::SkipPattern;
use lanedb_render::escape;

use crate::error::{Result, bail, error};
use crate::interpreter::arguments::{self, NumberList, split_word};
use crate::interpreter::{Command, Family, Session, Topic, complete};
use crate::output::{out, outln};
use crate::table::Table;

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        Command::new("skip", skip)
            .once()
            .usage("[function] [NAME] | -rfunction REGEX | -gfile PATTERN")
            .summary("Never step into a function, those that match, or the files that match.")
            .complete(complete::location),
        Command::new("skip file", skip_file)
            .once()
            .usage("[TEXT]")
            .summary("Never step into files whose path contains TEXT.")
            .details(
                "The headers of GPU toolchains are skipped from the start. `skip file /c++/` adds the C++ library's.",
            ),
        Command::new("skip delete", delete).once().usage("[NUMBERS]").summary("Step into skipped code again."),
        Command::new("info skip", info).summary("List the code that is skipped."),
    ],
    settings: &[],
};

fn skip(session: &mut Session, text: &str) -> Result {
    let name = match split_word(text) {
        ("function", name) => name,
        (option, rest) if option.starts_with('-') => match ["-function", "-file", "-rfunction", "-gfile"]
            .map(|known| option.len() > 2 && known.starts_with(option))
        {
            _ if rest.contains(" -") => bail!("`skip` takes one option at a time."),
            [true, ..] => rest,
            [_, true, ..] => return skip_file(session, rest),
            [.., true, _] => return skip_pattern(session, "Function", SkipPattern::functions(&unquoted(rest))?),
            [.., true] => return skip_pattern(session, "File", SkipPattern::files(&unquoted(rest))?),
            _ => bail!("Invalid skip option: {option}"),
        },
        _ => text,
    };
    let current = || Some(session.debugger.selected_frame().ok()?.function()?.name());
    let name = Some(name.to_owned()).filter(|name| !name.is_empty()).or_else(current);
    let name = name.ok_or_else(|| error!("No default function now."))?;
    outln!(session, "Function {} will be skipped when stepping.", escape(&name));
    session.debugger.settings.skipped_functions.push(name);
    Ok(())
}

fn unquoted(text: &str) -> String {
    if text.starts_with(['"', '\'']) { arguments::path(text).display().to_string() } else { text.to_owned() }
}

fn skip_pattern(session: &mut Session, noun: &str, pattern: SkipPattern) -> Result {
    outln!(session, "{noun}(s) {} will be skipped when stepping.", pattern.text);
    session.debugger.settings.skipped_patterns.push(pattern);
    Ok(())
}

fn skip_file(session: &mut Session, text: &str) -> Result {
    let current = || Some(session.debugger.selected_frame().ok()?.source()?.file.path().display().to_string());
    let name = Some(text.to_owned()).filter(|name| !name.is_empty()).or_else(current);
    let name = name.ok_or_else(|| error!("No default file now."))?;
    outln!(session, "File {} will be skipped when stepping.", escape(&name));
    session.debugger.settings.skipped_files.push(name);
    Ok(())
}

fn delete(session: &mut Session, text: &str) -> Result {
    let (doomed, mut number) = (NumberList::parse(session, text)?, 0);
    let settings = &mut session.debugger.settings;
    let mut stays = || {
        number += 1;
        !doomed.selects(number)
    };
    settings.skipped_files.retain(|_| stays());
    settings.skipped_functions.retain(|_| stays());
    settings.skipped_patterns.retain(|_| stays());
    Ok(())
}

fn info(session: &mut Session, _: &str) -> Result {
    let settings = &session.debugger.settings;
    let files = settings.skipped_files.iter().map(|name| ("file", name));
    let mut table = Table::new(&[("Num", 5), ("Kind", 8), ("Name", 0)]);
    let functions = settings.skipped_functions.iter().map(|name| ("function", name));
    let patterns = settings
        .skipped_patterns
        .iter()
        .map(|pattern| (if pattern.is_for_files { "gfile" } else { "rfunction" }, &pattern.text));
    for ((kind, name), number) in files.chain(functions).chain(patterns).zip(1..) {
        table.row(vec![format!("{number}"), kind.into(), escape(name)]);
    }
    if table.is_empty() {
        outln!(session, "Not skipping any files or functions.")
    } else {
        out!(session, "{table}")
    }
    Ok(())
}
