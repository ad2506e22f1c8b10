//! The program's file, and the code that it has loaded.

use std::path::Path;
use std::sync::atomic::Ordering;

use lanedb_engine::{LoadedModule, ModuleKind};
use lanedb_render::escape;

use crate::error::{Result, bail};
use crate::interpreter::arguments::{self, basic_regex};
use crate::interpreter::{Command, Family, Session, Setting, Topic, complete};
use crate::output::{Style, out, outln};
use crate::table::Table;

pub const FAMILY: Family = Family {
    topic: Topic::Files,
    commands: &[
        Command::new("file", file)
            .once()
            .usage("[PROGRAM]")
            .summary("Choose the program to debug.")
            .complete(complete::path),
        Command::new("info sharedlibrary", info_libraries)
            .aliases(&["info dll"])
            .usage("[REGEX]")
            .summary("List the loaded libraries and the GPUs' code objects."),
        Command::new("nosharedlibrary", discard_libraries)
            .once()
            .summary("Discard the symbols of the libraries that are loaded."),
        Command::new("sharedlibrary", read_libraries).once().usage("[REGEX]").summary("Read discarded symbols again."),
    ],
    settings: &[
        Setting::choice(
            "debuginfod enabled",
            &["off", "on", "ask"],
            |session| session.debuginfod.enabled.load(Ordering::Relaxed).into(),
            enable_debuginfod,
        )
        .summary("Whether missing debug files and source are downloaded from the servers of `debuginfod urls`.")
        .shows("Debuginfod functionality is currently set to \"{}\"."),
        Setting::text("debuginfod urls", |session| session.debuginfod.urls().join(" "), set_debuginfod_urls)
            .summary("The servers, at first those of `DEBUGINFOD_URLS`."),
        Setting::text("debug-file-directory", debug_folders, set_debug_folders)
            .summary("The folders, separated by colons, that hold separate debug files.")
            .shows("The directory where separate debug symbols are searched for is \"{}\"."),
    ],
};

fn enable_debuginfod(session: &mut Session, choice: usize) -> Result {
    let urls = session.debuginfod.urls().join(" ");
    let question = format!("Debug information can be downloaded from {urls}.\nEnable debuginfod for this session? ");
    let enabled = choice == 1 || (choice == 2 && !urls.is_empty() && session.ask(&question, Some(false))?);
    session.debuginfod.enabled.store(enabled, Ordering::Relaxed);
    Ok(())
}

fn set_debuginfod_urls(session: &mut Session, text: &str) -> Result {
    session.debuginfod.set_urls(text);
    Ok(())
}

fn debug_folders(session: &Session) -> String {
    let folders: Vec<_> =
        session.debugger.settings.debug_search.folders.iter().map(|folder| folder.to_string_lossy()).collect();
    folders.join(":")
}

fn set_debug_folders(session: &mut Session, text: &str) -> Result {
    session.debugger.settings.debug_search.folders =
        text.split(':').filter(|folder| !folder.is_empty()).map(arguments::path).collect();
    let program = session.debugger.program().map(Path::to_owned);
    Ok(session.debugger.set_program(program.as_deref())?)
}

fn file(session: &mut Session, text: &str) -> Result {
    let question = "A program is being debugged already.\nAre you sure you want to change the file? ";
    if session.debugger.is_live() && !session.ask(question, None)? {
        bail!("File not changed.");
    }
    if !text.is_empty() {
        return load_program(session, &arguments::path(text));
    }
    session.debugger.set_program(None)?;
    outln!(session, "No executable file now.\nNo symbol file now.");
    Ok(())
}

pub fn load_program(session: &mut Session, path: &Path) -> Result {
    session.debugger.set_program(Some(path))?;
    session.sources.forget_files();
    session.sources.current = None;
    if session.is_typed() {
        let name = session.output.paint(Style::File, escape(&path.to_string_lossy()));
        outln!(session, "Reading symbols from {name}...");
        if session.debugger.modules().first().is_some_and(|module| !module.symbols.object.has_debug_info()) {
            outln!(session, "(No debugging symbols found in {name})");
        }
    }
    session.update_scripts()
}

/// Picks the modules whose names match `pattern`, or all if it is empty.
pub fn named_by(pattern: &str) -> Result<impl Fn(&LoadedModule) -> bool + use<>> {
    let regex = (!pattern.is_empty()).then(|| basic_regex(pattern)).transpose()?;
    Ok(move |module: &LoadedModule| regex.as_ref().is_none_or(|regex| regex.is_match(&module.name)))
}

fn discard_libraries(session: &mut Session, _: &str) -> Result {
    session.debugger.discard_library_symbols();
    Ok(())
}

fn read_libraries(session: &mut Session, text: &str) -> Result {
    let is_named = named_by(text)?;
    let lines = libraries(session, &is_named).into_iter().map(|(module, is_read)| match escape(&module.name) {
        name if is_read => format!("Symbols already loaded for {name}"),
        name => format!("Reading symbols from {name}..."),
    });
    match lines.collect::<Vec<_>>() {
        _ if !session.is_typed() => {}
        lines if lines.is_empty() => outln!(session, "No loaded shared libraries match the pattern `{text}'."),
        lines => outln!(session, "{}", lines.join("\n")),
    }
    session.debugger.read_library_symbols(is_named);
    Ok(())
}

/// The libraries and code objects that are `wanted`, each with whether its symbols are in use.
pub fn libraries(session: &Session, wanted: impl Fn(&LoadedModule) -> bool) -> Vec<(&LoadedModule, bool)> {
    let unread = session.debugger.unread_libraries().iter().map(|module| (module, false));
    let mut libraries: Vec<_> = session.debugger.modules().iter().map(|module| (module, true)).chain(unread).collect();
    libraries.retain(|(module, _)| {
        let has_file = module.kind == ModuleKind::Library && module.symbols.object.path().is_some();
        (has_file || module.kind == ModuleKind::Device) && wanted(module)
    });
    libraries.sort_by_key(|(module, _)| module.kind == ModuleKind::Device);
    libraries
}

fn info_libraries(session: &mut Session, text: &str) -> Result {
    let libraries = libraries(session, named_by(text)?);
    let mut table = Table::new(&[("From", 19), ("To", 19), ("Syms Read", 11), ("Shared Object Library", 0)]);
    for &(module, is_read) in &libraries {
        let object = &module.symbols.object;
        let text = object
            .section(".text")
            .map(|range| [range.start, range.end].map(|end| format!("{:#018x}", module.symbols.address(end))));
        let [from, to] = text.unwrap_or_default();
        let read = match is_read {
            false => "No",
            true if object.has_debug_info() => "Yes",
            true => "Yes (*)",
        };
        table.row(vec![from, to, read.into(), escape(&module.name)]);
    }
    match (table.is_empty(), text) {
        (true, "") => outln!(session, "No shared libraries loaded at this time."),
        (true, _) => outln!(session, "No shared libraries matched."),
        _ => out!(session, "{table}"),
    }
    if libraries.iter().any(|(module, is_read)| *is_read && !module.symbols.object.has_debug_info()) {
        outln!(session, "(*): Shared library is missing debugging information.");
    }
    Ok(())
}
