//! Showing source, and saying where to find it.

use lanedb_engine::{Location, LocationSpec};
use lanedb_symbols::SourceLine;

use super::data::language_name;
use crate::arguments::{self, split_quoted};
use crate::command::{Command, Family, Repeat, Topic};
use crate::complete;
use crate::console::outln;
use crate::error::{Result, bail, error};
use crate::setting::Setting;
use crate::shell::Shell;
use crate::source::out_of_range;

pub const FAMILY: Family = Family {
    topic: Topic::Files,
    commands: &[
        Command::new("list", list)
            .aliases(&["l"])
            .repeat(Repeat::Onward)
            .usage("[LOCATION | FIRST,LAST | - | .]")
            .summary("Show source.")
            .details("With no argument it goes on from the last lines shown. `-` goes back, and `.` returns to where the program is.")
            .complete(complete::location),
        Command::new("directory", directory)
            .aliases(&["dir"])
            .once()
            .usage("[FOLDER...]")
            .summary("Look for source in these folders first, or forget those given before.")
            .complete(complete::path),
        Command::new("show directories", show_directories).summary("Show where source is looked for."),
        Command::new("set substitute-path", substitute)
            .once()
            .usage("FROM TO")
            .summary("Look under TO for source that was compiled under FROM."),
        Command::new("info line", info_line).usage("[LOCATION]").summary("Show the addresses of a line's code.").complete(complete::location),
        Command::new("info source", info_source).summary("Describe the current source file."),
    ],
    settings: &[Setting::limit("listsize", |shell| &mut shell.sources.list_size)
        .summary("How many lines `list` shows.")
        .shows("Number of source lines lanedb will list by default is {}.")],
};

/// The line that was last shown, or else the start of `main`.
fn default_line(shell: &Shell) -> Option<SourceLine> {
    let main = || shell.debugger.locate(&LocationSpec::function("main")).ok()?.into_iter().next()?.source;
    shell.sources.current.clone().or_else(main)
}

pub fn parse_location(shell: &Shell, text: &str) -> Result<LocationSpec> {
    // Looking for `main` reads debug information, which only a bare number needs.
    let is_relative = text
        .trim_start_matches("-line")
        .trim_start()
        .trim_start_matches(['+', '-'])
        .starts_with(|c: char| c.is_ascii_digit());
    Ok(LocationSpec::parse(text, is_relative.then(|| default_line(shell)).flatten().as_ref())?)
}

/// The line that `text` names, whether or not it has code. A bare number is counted in the file of `base`.
fn line_named(shell: &Shell, text: &str, base: Option<&SourceLine>) -> Result<SourceLine> {
    let spec = match base {
        Some(base) => LocationSpec::parse(text, Some(base))?,
        None => parse_location(shell, text)?,
    };
    shell.debugger.source_of(&spec)?.ok_or_else(|| error!("No line number information available for {text}."))
}

fn list(shell: &mut Shell, text: &str) -> Result {
    let size = shell.sources.list_size.map_or(u32::MAX, |size| u32::try_from(size).unwrap_or(u32::MAX));
    let from = |first: u32| (first, first.saturating_add(size - 1));
    let up_to = |last: u32| (last.saturating_sub(size - 1).max(1), last);
    let around = |line: SourceLine| (from(line.line.saturating_sub(size / 2).max(1)), line);
    let current = || default_line(shell).ok_or_else(|| error!("No symbol table is loaded.  Use the \"file\" command."));
    let ((first, last), anchor) =
        match (text, shell.sources.listed, text.rsplit_once(',').filter(|_| !text.ends_with([')', '>']))) {
            ("" | "+", Some((_, last)), _) => (from(last + 1), current()?),
            ("-", Some((1, _)), _) => bail!("Already at the start of {}.", current()?.file.name()),
            ("-", Some((first, _)), _) => (up_to(first - 1), current()?),
            ("" | "+" | "-", None, _) => around(current()?),
            (".", ..) => {
                around(shell.debugger.selected_frame().ok().and_then(|frame| frame.source()).map_or_else(current, Ok)?)
            }
            (.., Some(("", last))) => line_named(shell, last, None).map(|last| (up_to(last.line), last))?,
            (.., Some((first, ""))) => line_named(shell, first, None).map(|first| (from(first.line), first))?,
            (.., Some((first, last))) => {
                let first = line_named(shell, first, None)?;
                ((first.line, line_named(shell, last, Some(&first))?.line), first)
            }
            _ => around(line_named(shell, text, None)?),
        };
    let count = shell.source_lines(&anchor.file).map_err(|reason| error!("{first}\t{reason}"))?.len();
    if first as usize > count {
        bail!("{}", out_of_range(first, &anchor.file, count));
    }
    let last = last.min(count as u32);
    for line in first.max(1)..=last {
        shell.print_source_line("", &SourceLine { line, file: anchor.file.clone() });
    }
    (shell.sources.current, shell.sources.listed) = (Some(anchor), Some((first, last)));
    Ok(())
}

fn directory(shell: &mut Shell, text: &str) -> Result {
    if text.is_empty() && shell.ask("Reinitialize source path to empty? ", None)? {
        shell.sources.directories.clear();
        shell.sources.forget_files();
    }
    let whole = Some(arguments::path(text)).filter(|path| !text.is_empty() && path.is_dir());
    let parts = || text.split([' ', ':']).filter(|part| !part.is_empty()).map(arguments::path).collect();
    for folder in whole.map_or_else(parts, |folder| vec![folder]).into_iter().rev() {
        if !folder.is_dir() {
            shell.output.warning(format_args!("{}: No such file or directory", folder.display()));
        }
        shell.sources.add_directory(folder);
    }
    if shell.is_typed() { show_directories(shell, "") } else { Ok(()) }
}

fn show_directories(shell: &mut Shell, _: &str) -> Result {
    let chosen: String = shell.sources.directories.iter().map(|folder| format!("{}:", folder.display())).collect();
    outln!(shell, "Source directories searched: {chosen}$cdir:$cwd");
    Ok(())
}

fn substitute(shell: &mut Shell, text: &str) -> Result {
    let [from, to] = &split_quoted(text)?[..] else { bail!("Incorrect usage: it takes two paths.") };
    shell.sources.substitutions.insert(0, (from.into(), to.into()));
    shell.sources.forget_files();
    Ok(())
}

fn info_line(shell: &mut Shell, text: &str) -> Result {
    let spec = parse_location(shell, if text.is_empty() { "+0" } else { text })?;
    for place in shell.debugger.locate(&spec)? {
        outln!(shell, "{}", describe_line(shell, &spec, &place));
    }
    Ok(())
}

fn describe_line(shell: &Shell, spec: &LocationSpec, place: &Location) -> String {
    let named = |address: u64| {
        let symbol = shell.debugger.evaluate(|evaluator| lanedb_render::symbol(evaluator, address));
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
    let file = lanedb_render::escape(row.file.name());
    match spec.as_line() {
        Some((_, line)) if line != row.line => {
            format!("Line {line} of \"{file}\" is at address {} but contains no code.", named(start))
        }
        _ => format!("Line {} of \"{file}\" starts at address {} and ends at {}.", row.line, named(start), named(end)),
    }
}

fn info_source(shell: &mut Shell, _: &str) -> Result {
    let Some(SourceLine { file, .. }) = shell.sources.current.clone() else {
        outln!(shell, "No current source file.");
        return Ok(());
    };
    outln!(shell, "Current source file is {}", lanedb_render::escape(file.name()));
    file.compilation_directory()
        .iter()
        .for_each(|folder| outln!(shell, "Compilation directory is {}", folder.display()));
    shell.sources.find(&file).iter().for_each(|path| outln!(shell, "Located in {}", path.display()));
    shell.source_lines(&file).iter().for_each(|lines| outln!(shell, "Contains {} lines.", lines.len()));
    if let Some(function) = shell.debugger.selected_frame().ok().as_ref().and_then(|frame| frame.function()) {
        outln!(shell, "Source language is {}.", language_name(function.language()));
    }
    Ok(())
}
