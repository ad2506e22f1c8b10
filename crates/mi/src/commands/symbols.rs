//! Source files, lines, libraries and names.

use std::collections::BTreeSet;

use lanedb_render::{escape, type_name};
use lanedb_session::{Declaration, Result, Session, basic_regex};
use lanedb_symbols::{NameKind, ObjectFile};

use super::{Call, Command, Effect, number};
use crate::syntax::{Fields, Item, address};
use crate::{describe, refusal};

pub const FAMILY: &[Command] = &[
    ("file-list-exec-source-file", Effect::Other, current_file),
    ("file-list-exec-source-files", Effect::Other, files),
    ("file-list-shared-libraries", Effect::Other, libraries),
    ("symbol-list-lines", Effect::Other, lines),
    ("symbol-info-functions", Effect::Other, |call| search(call, NameKind::Function)),
    ("symbol-info-variables", Effect::Other, |call| search(call, NameKind::Variable)),
    ("symbol-info-types", Effect::Other, |call| search(call, NameKind::Type)),
];

fn current_file(call: &mut Call<'_>) -> Result<Fields> {
    let none = || refusal("No symbol table is loaded.  Use the \"file\" command.");
    let line = call.session.default_line().ok_or_else(none)?;
    Ok(Fields::one("line", line.line).and(describe::source(call.session, &line.file)).with("macro-info", 0))
}

fn files(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["--group-by-objfile", "--basename", "--dirname"])?;
    let pattern = options.words.first().map(|pattern| basic_regex(pattern)).transpose()?;
    let (session, mut seen) = (&*call.session, BTreeSet::new());
    let mut sources = |object: &ObjectFile| {
        let is_grouped = options.has("--group-by-objfile");
        let mut files = object.source_files();
        files.retain(|file| {
            let path = file.path().to_string_lossy();
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
            let part = if options.has("--basename") {
                name
            } else if options.has("--dirname") {
                folder
            } else {
                &path
            };
            pattern.as_ref().is_none_or(|pattern| pattern.is_match(part))
                && (is_grouped || seen.insert(path.to_string()))
        });
        files.iter().map(|file| describe::source(session, file).with("debug-fully-read", true)).collect::<Vec<_>>()
    };
    let loaded = session.debugger.modules().iter().map(|module| module.symbols.object.clone());
    let files = match options.has("--group-by-objfile") {
        false => Item::list(loaded.chain(session.debugger.carried_code()).flat_map(|object| sources(&object))),
        true => Item::list(loaded.map(|object| {
            let read = if object.has_debug_info() { "fully-read" } else { "none" };
            Fields::one("filename", object.name())
                .with("debug-info", read)
                .with("sources", Item::list(sources(&object)))
        })),
    };
    Ok(Fields::one("files", files))
}

fn libraries(call: &mut Call<'_>) -> Result<Fields> {
    let libraries = call.session.libraries(&call.words()?.join(" "))?;
    let libraries = libraries.into_iter().map(|(module, is_read)| describe::library(call.session, module, is_read));
    Ok(Fields::one("shared-libraries", Item::list(libraries)))
}

fn lines(call: &mut Call<'_>) -> Result<Fields> {
    let [file] = call.exactly("SOURCE_FILENAME")?;
    let modules = call.session.debugger.modules().iter().map(|module| &module.symbols);
    let modules: Vec<_> = modules.filter(|module| !module.object.source_files_named(&file).is_empty()).collect();
    if modules.is_empty() {
        return Err(call.refuse("Unknown source file name."));
    }
    let mut lines = BTreeSet::new();
    for module in modules {
        let rows = module.object.code_ranges().iter().flat_map(|range| module.object.lines_in(range.clone()));
        let own = rows.filter(|row| row.is_statement && row.file.matches(&file));
        lines.extend(own.map(|row| (module.address(row.range.start), row.line)));
    }
    Ok(Fields::one(
        "lines",
        Item::list(lines.into_iter().map(|(pc, line)| Fields::one("pc", address(pc)).with("line", line))),
    ))
}

fn search(call: &mut Call<'_>, kind: NameKind) -> Result<Fields> {
    let options = call.options(&["--include-nondebug", "--type=", "--name=", "--max-results="])?;
    let most = options.value("--max-results").map_or(Ok(usize::MAX), number)?;
    let (name, ty) = (options.value("--name"), options.value("--type"));
    let mut found = call.session.search_names(kind, name, ty, !options.has("--include-nondebug"))?;
    found.declarations.retain(|declaration| declaration.source.is_some());
    found.declarations.truncate(most);
    let files = found.declarations.chunk_by(|one, next| one.file() == next.file());
    let files: Vec<_> = files.filter_map(|of_file| declared(call.session, of_file, kind)).collect();
    let bare = found.undescribed.iter().take(most - found.declarations.len());
    let bare: Vec<_> = bare.map(|(at, name)| Fields::one("address", address(*at)).with("name", name)).collect();
    let unless_empty = |list: Vec<Fields>| (!list.is_empty()).then(|| Item::list(list));
    Ok(Fields::one("symbols", Fields::each("debug", unless_empty(files)).maybe("nondebug", unless_empty(bare))))
}

/// One file's declarations.
fn declared(session: &Session, declarations: &[Declaration], kind: NameKind) -> Option<Fields> {
    let file = &declarations.first()?.source.as_ref()?.file;
    let symbols = declarations.iter().map(|Declaration { name, source, ty, text }| {
        let line = source.as_ref().map(|source| source.line).filter(|&line| line > 0);
        let fields = Fields::each("line", line).with("name", escape(name));
        if kind == NameKind::Type { fields } else { fields.with("type", type_name(ty)).with("description", text) }
    });
    let path = session.source_path(file);
    Some(
        Fields::one("filename", file.name())
            .with("fullname", path.to_string_lossy())
            .with("symbols", Item::list(symbols)),
    )
}
