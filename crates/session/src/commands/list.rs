//! Showing source.

use lanedb_engine::{Location, LocationSpec, Unresolved};
use lanedb_expr::Value;
use lanedb_render::escape;
use lanedb_symbols::SourceLine;

use super::data::language_name;
use crate::error::{Result, bail, error};
use crate::interpreter::arguments::{self, basic_regex};
use crate::interpreter::{Command, Family, Repeat, Session, Setting, Topic, complete, out_of_range};
use crate::output::outln;

pub const FAMILY: Family = Family {
    topic: Topic::Files,
    commands: &[
        Command::new("list", list)
            .aliases(&["l"])
            .repeat(Repeat::Onward)
            .usage("[LOCATION | FIRST,LAST | - | .]")
            .summary("Show source.")
            .details(
                "With no argument it goes on from the last lines shown. `-` goes back, and `.` returns to where \
                 the program is.",
            )
            .complete(complete::location),
        Command::new("search", |session, text| search(session, text, true))
            .aliases(&["forward-search"])
            .usage("REGEX")
            .summary("Show the next line that matches, after the last one shown."),
        Command::new("reverse-search", |session, text| search(session, text, false))
            .aliases(&["rev"])
            .usage("REGEX")
            .summary("Show the nearest earlier line that matches."),
        Command::new("info line", info_line)
            .usage("[LOCATION]")
            .summary("Show the addresses of a line's code.")
            .complete(complete::location),
        Command::new("info source", info_source).summary("Describe the current source file."),
        Command::new("info sources", info_sources)
            .usage("[REGEX]")
            .summary("List the source files of each loaded module."),
    ],
    settings: &[Setting::limit("listsize", |session| &mut session.sources.list_size)
        .summary("How many lines `list` shows.")
        .shows("Number of source lines lanedb will list by default is {}.")],
};

/// The line that was last shown, or else the start of `main`.
pub fn default_line(session: &Session) -> Option<SourceLine> {
    let main = || session.debugger.locate(&LocationSpec::function("main")).ok()?.into_iter().next()?.source;
    session.sources.current.clone().or_else(main)
}

fn current_line(session: &Session) -> Result<SourceLine> {
    Ok(default_line(session).ok_or(lanedb_engine::Error::Unresolved(Unresolved::Symbols))?)
}

/// `text` with a convenience variable replaced by its line, and a label of the current function given its name.
fn spelled_out(session: &Session, text: &str) -> Result<String> {
    let (file, last) = text.split_at(text.rfind([':', ' ']).map_or(0, |index| index + 1));
    if last.starts_with('$') && !text.starts_with('*') {
        let line = arguments::number(session, last);
        let line = line.map_err(|_| error!("Convenience variables used in line specs must have integer values."))?;
        return Ok(format!("{file}{line}"));
    }
    let frame = session.debugger.selected_frame().ok().filter(|_| matches!(file, "" | "-q " | "-label "));
    let owner =
        frame.as_ref().and_then(|frame| frame.function()).filter(|function| function.label_site(last).is_some());
    Ok(owner.map_or_else(|| text.to_owned(), |function| format!("-function {} -label {last}", function.name())))
}

pub fn parse_location(session: &Session, text: &str) -> Result<LocationSpec> {
    let text = &spelled_out(session, text)?;
    // Looking for `main` reads debug information, which only a bare number needs.
    let is_relative = text
        .trim_start_matches("-line")
        .trim_start()
        .trim_start_matches(['+', '-'])
        .starts_with(|c: char| c.is_ascii_digit());
    let spec = LocationSpec::parse(text, is_relative.then(|| default_line(session)).flatten().as_ref())?;
    let compiled =
        spec.as_line().and_then(|(file, line)| Some(LocationSpec::line(&session.compiled_path(file)?, line)));
    Ok(compiled.unwrap_or(spec))
}

/// The line that `text` names, whether or not it has code. A bare number is counted in the file of `base`.
fn line_named(session: &Session, text: &str, base: Option<&SourceLine>) -> Result<SourceLine> {
    let spec = match base {
        Some(base) => LocationSpec::parse(text, Some(base))?,
        None => parse_location(session, text)?,
    };
    session.debugger.source_of(&spec)?.ok_or_else(|| error!("No line number information available for {text}."))
}

fn list(session: &mut Session, text: &str) -> Result {
    let size = session.sources.list_size.map_or(u32::MAX, |size| u32::try_from(size).unwrap_or(u32::MAX));
    let from = |first: u32| (first, first.saturating_add(size - 1));
    let up_to = |last: u32| (last.saturating_sub(size - 1).max(1), last);
    let around = |line: SourceLine| (from(line.line.saturating_sub(size / 2).max(1)), line);
    let current = || current_line(session);
    let ((first, last), anchor) =
        match (text, session.sources.listed, text.rsplit_once(',').filter(|_| !text.ends_with([')', '>']))) {
            ("" | "+", Some((_, last)), _) => (from(last + 1), current()?),
            ("-", Some((1, _)), _) => bail!("Already at the start of {}.", current()?.file.name()),
            ("-", Some((first, _)), _) => (up_to(first - 1), current()?),
            ("" | "+" | "-", None, _) => around(current()?),
            (".", ..) => around(
                session.debugger.selected_frame().ok().and_then(|frame| frame.source()).map_or_else(current, Ok)?,
            ),
            (.., Some(("", last))) => line_named(session, last, None).map(|last| (up_to(last.line), last))?,
            (.., Some((first, ""))) => line_named(session, first, None).map(|first| (from(first.line), first))?,
            (.., Some((first, last))) => {
                let first = line_named(session, first, None)?;
                let last = line_named(session, last, Some(&first))?;
                if last.file != first.file {
                    bail!("Specified first and last lines are in different files.");
                }
                ((first.line, last.line), first)
            }
            _ => around(line_named(session, text, None)?),
        };
    let count = session.source_lines(&anchor.file).map_err(|reason| error!("{first}\t{reason}"))?.len();
    if first as usize > count {
        bail!("{}", out_of_range(first, &anchor.file, count));
    }
    let last = last.min(count as u32);
    for line in first.max(1)..=last {
        session.print_source_line("", &SourceLine { line, file: anchor.file.clone() });
    }
    (session.sources.current, session.sources.listed) = (Some(anchor), Some((first, last)));
    Ok(())
}

fn search(session: &mut Session, text: &str, forward: bool) -> Result {
    let (regex, current) = (basic_regex(text)?, current_line(session)?);
    let lines = session.source_lines(&current.file).map_err(|reason| error!("{reason}"))?;
    let (count, last) = (lines.len() as u32, session.sources.listed.map_or(current.line, |(_, last)| last));
    let matches = |&line: &u32| regex.is_match(&lines[line as usize - 1]);
    let line =
        if forward { (last.saturating_add(1)..=count).find(matches) } else { (1..last.min(count + 1)).rfind(matches) };
    let found = SourceLine { line: line.ok_or_else(|| error!("Expression not found"))?, ..current };
    session.print_source_line("", &found);
    session.debugger.store.set("_", Value::int(found.line as i32));
    session.sources.move_to(found);
    Ok(())
}

fn info_sources(session: &mut Session, text: &str) -> Result {
    let regex = (!text.is_empty()).then(|| basic_regex(text)).transpose()?;
    for module in session.debugger.modules() {
        session.check_interrupt()?;
        let files = module.symbols.object.source_files();
        let mut paths: Vec<_> = files.iter().map(|file| file.path().to_string_lossy()).collect();
        paths.retain(|path| regex.as_ref().is_none_or(|regex| regex.is_match(path)));
        paths.dedup();
        if !paths.is_empty() {
            outln!(session, "{}:\n\n{}\n", escape(&module.name), escape(&paths.join(", ")));
        }
    }
    Ok(())
}

fn info_line(session: &mut Session, text: &str) -> Result {
    let spec = parse_location(session, if text.is_empty() { "+0" } else { text })?;
    for place in session.debugger.locate(&spec)? {
        outln!(session, "{}", describe_line(session, &spec, &place));
    }
    Ok(())
}

fn describe_line(session: &Session, spec: &LocationSpec, place: &Location) -> String {
    let named = |address: u64| {
        let symbol = session.debugger.evaluate(|evaluator| lanedb_render::symbol(evaluator, address));
        format!("{address:#x}{}", symbol.map(|symbol| format!(" <{symbol}>")).unwrap_or_default())
    };
    let row = place.module.as_ref().and_then(|module| {
        let entry = spec.as_function().and(place.function.as_ref()).map(|function| function.entry());
        let row = module.object.line_at(entry.unwrap_or(module.file_address(place.address)))?;
        Some((module.address(row.range.start), module.address(row.range.end), row))
    });
    let Some((start, end, row)) = row else {
        return format!("No line number information available for address {}", named(place.address));
    };
    let file = escape(row.file.name());
    match spec.as_line() {
        Some((_, line)) if line != row.line => {
            format!("Line {line} of \"{file}\" is at address {} but contains no code.", named(start))
        }
        _ => format!("Line {} of \"{file}\" starts at address {} and ends at {}.", row.line, named(start), named(end)),
    }
}

fn info_source(session: &mut Session, _: &str) -> Result {
    let Some(SourceLine { file, .. }) = session.sources.current.clone() else {
        outln!(session, "No current source file.");
        return Ok(());
    };
    outln!(session, "Current source file is {}", escape(file.name()));
    file.compilation_directory()
        .iter()
        .for_each(|folder| outln!(session, "Compilation directory is {}", escape(&folder.to_string_lossy())));
    session
        .sources
        .find(&file)
        .iter()
        .for_each(|path| outln!(session, "Located in {}", escape(&path.to_string_lossy())));
    session.source_lines(&file).iter().for_each(|lines| outln!(session, "Contains {} lines.", lines.len()));
    if let Some(function) = session.debugger.selected_frame().ok().as_ref().and_then(|frame| frame.function()) {
        outln!(session, "Source language is {}.", language_name(function.language()));
    }
    let has_macros = super::macros::current_scope(session).is_some_and(|scope| scope.is_recorded());
    outln!(session, "{} preprocessor macro info.", if has_macros { "Includes" } else { "Does not include" });
    Ok(())
}
