//! Lists of the program's names that match a pattern.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lanedb_render::{declaration, escape, type_name};
use lanedb_symbols::{Entity, Module, NameKind, SourceLine, SymbolKind, Type, TypeKind};
use regex_lite::Regex;

use crate::error::Result;
use crate::interpreter::arguments::{basic_regex, split_word};
use crate::interpreter::{Command, Session};
use crate::output::{Style, outln};

pub const INFO_FUNCTIONS: Command =
    Command::new("info functions", |session, text| search(session, text, NameKind::Function))
        .usage("[-q] [-n] [-t TYPE-PATTERN] [PATTERN]")
        .summary("List the functions whose names match a regular expression.")
        .details("-n leaves out those that have no debug information, and -q the heading.");

pub const INFO_VARIABLES: Command =
    Command::new("info variables", |session, text| search(session, text, NameKind::Variable))
        .usage("[-q] [-n] [-t TYPE-PATTERN] [PATTERN]")
        .summary("List the global and static variables whose names match a regular expression.");

pub const INFO_TYPES: Command = Command::new("info types", |session, text| search(session, text, NameKind::Type))
    .usage("[-q] [PATTERN]")
    .summary("List the types whose names match a regular expression.");

/// Which names a listing shows.
#[derive(Default)]
pub struct Filter {
    pub quiet: bool,
    described_only: bool,
    name: Option<Regex>,
    ty: Option<Regex>,
}

impl Filter {
    pub fn parse(mut text: &str) -> Result<Filter> {
        let mut filter = Filter::default();
        loop {
            let (flag, mut rest) = split_word(text);
            match flag {
                "-q" => filter.quiet = true,
                "-n" => filter.described_only = true,
                "-t" => {
                    let quoted = ['\'', '"'].into_iter().find_map(|quote| rest.strip_prefix(quote)?.split_once(quote));
                    let (pattern, after) = quoted.unwrap_or_else(|| split_word(rest));
                    (filter.ty, rest) = (Some(compile(pattern)?), after);
                }
                _ => {
                    let pattern = if flag == "--" { rest } else { text.trim_start() };
                    filter.name = (!pattern.is_empty()).then(|| compile(pattern)).transpose()?;
                    return Ok(filter);
                }
            }
            text = rest;
        }
    }

    pub fn accepts_all(&self) -> bool {
        self.name.is_none() && self.ty.is_none()
    }

    pub fn accepts_name(&self, name: &str) -> bool {
        self.name.as_ref().is_none_or(|pattern| pattern.is_match(name))
    }

    /// Text that is in every name that it accepts: the plain start of the pattern.
    pub fn required_text(&self) -> &str {
        let pattern =
            self.name.as_ref().map(Regex::as_str).filter(|pattern| !pattern.contains('|')).unwrap_or_default();
        let pattern = pattern.trim_start_matches('^').trim_start_matches(".*");
        let end =
            pattern.find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | ':')).unwrap_or(pattern.len());
        let last_is_optional = pattern[end..].starts_with(['*', '?', '{']);
        &pattern[..end.saturating_sub(last_is_optional.into())]
    }

    pub fn accepts_type(&self, ty: &Type) -> bool {
        self.ty.as_ref().is_none_or(|pattern| pattern.is_match(&type_name(ty)))
    }

    fn heading(&self, noun: &str) -> String {
        match (&self.name, &self.ty) {
            (None, None) => format!("All defined {noun}:"),
            (Some(name), None) => format!("All {noun} matching regular expression \"{name}\":"),
            (None, Some(ty)) => format!("All defined {noun} with type matching regular expression \"{ty}\" :"),
            (Some(name), Some(ty)) => {
                format!(
                    "All {noun} matching regular expression \"{name}\" with type matching regular expression \"{ty}\" :"
                )
            }
        }
    }
}

/// A name that debug information describes.
pub struct Declaration {
    /// With its scopes.
    pub name: String,
    /// Where it is declared.
    pub source: Option<SourceLine>,
    /// Its type, or the type that it names.
    pub ty: Type,
    /// As C would declare it.
    pub text: String,
}

/// The names that a search found.
pub struct NameSearch {
    /// By file and name, with those that have no file last.
    pub declarations: Vec<Declaration>,
    /// The addresses and names of those that have no debug information.
    pub undescribed: BTreeSet<(u64, String)>,
}

impl Session {
    /// The program's names of this kind that match the regular expression `name`, and whose types match `ty`.
    pub fn search_names(
        &self,
        kind: NameKind,
        name: Option<&str>,
        ty: Option<&str>,
        described_only: bool,
    ) -> Result<NameSearch> {
        let (name, ty) = (name.map(compile).transpose()?, ty.map(compile).transpose()?);
        find_names(self, kind, &Filter { quiet: true, described_only, name, ty })
    }
}

/// Either dialect may be meant: `a|b`, or GDB's `a\|b` and `f(`.
fn compile(pattern: &str) -> Result<Regex> {
    match Regex::new(pattern) {
        Ok(regex) if !pattern.contains("\\|") => Ok(regex),
        _ => basic_regex(pattern),
    }
}

fn find_names(session: &Session, kind: NameKind, filter: &Filter) -> Result<NameSearch> {
    let (mut declarations, mut undescribed) = (BTreeMap::new(), BTreeSet::new());
    let carried = session.debugger.carried_code();
    let loaded = session.debugger.modules().iter().map(|loaded| (&loaded.symbols.object, Some(&loaded.symbols)));
    for (object, module) in loaded.chain(carried.iter().map(|object| (object, None))) {
        session.check_interrupt()?;
        let found = object.names_with(kind, filter.required_text(), &|name| filter.accepts_name(name));
        let mut described = HashSet::new();
        for (name, entity) in found {
            let Some(declaration) = declare(&name, &entity, filter) else { continue };
            let (file, line) = declaration.source.as_ref().map(|at| (at.file.name().to_owned(), at.line)).unzip();
            declarations.insert((file.is_none(), file, name.clone(), line, declaration.text.clone()), declaration);
            described.insert(name);
        }
        if let Some(module) = module.filter(|_| !filter.described_only && filter.ty.is_none()) {
            undescribed.extend(bare_symbols(module, kind, filter, &described));
        }
    }
    Ok(NameSearch { declarations: declarations.into_values().collect(), undescribed })
}

impl Declaration {
    /// The name of its file.
    pub fn file(&self) -> Option<&str> {
        self.source.as_ref().map(|source| source.file.name())
    }
}

fn search(session: &Session, text: &str, kind: NameKind) -> Result {
    let filter = Filter::parse(text)?;
    let NameSearch { declarations, undescribed } = find_names(session, kind, &filter)?;
    if !filter.quiet {
        let noun = [(NameKind::Function, "functions"), (NameKind::Variable, "variables")]
            .into_iter()
            .find(|(other, _)| *other == kind);
        outln!(session, "{}", filter.heading(noun.map_or("types", |(_, noun)| noun)));
    }
    show_declarations(session, &declarations);
    if !undescribed.is_empty() {
        outln!(session, "\nNon-debugging symbols:");
        undescribed.iter().for_each(|(address, name)| outln!(session, "{address:#018x}  {name}"));
    }
    Ok(())
}

fn show_declarations(session: &Session, declarations: &[Declaration]) {
    for of_file in declarations.chunk_by(|one, next| one.file() == next.file()) {
        outln!(session);
        if let Some(file) = of_file[0].file() {
            outln!(session, "File {}:", session.output.paint(Style::File, escape(file)));
        }
        for Declaration { source, text, .. } in of_file {
            let line = source.as_ref().filter(|source| source.line != 0).map(|source| format!("{}:", source.line));
            outln!(session, "{}\t{text}", line.unwrap_or_default());
        }
    }
}

/// The declaration of `entity`, if `filter` accepts its type.
fn declare(name: &str, entity: &Entity, filter: &Filter) -> Option<Declaration> {
    let (ty, external, source) = match entity {
        Entity::Function(function) if !function.is_inlined() => {
            (function.ty(), function.is_external(), function.declared_at())
        }
        Entity::Variable(variable) => (variable.ty(), variable.is_external(), variable.declared_at()),
        Entity::Type(ty) => {
            let text = match ty.kind() {
                TypeKind::Typedef(target) => format!("typedef {} {};", type_name(&target), escape(name)),
                TypeKind::Base(_) => type_name(ty),
                _ => format!("{};", type_name(ty)),
            };
            return Some(Declaration { name: name.to_owned(), source: ty.declared_at(), ty: ty.clone(), text });
        }
        _ => return None,
    };
    let text = format!("{}{};", if external { "" } else { "static " }, declaration(&ty, name));
    filter.accepts_type(&ty).then(|| Declaration { name: name.to_owned(), source, ty, text })
}

/// The addresses and names of the ELF symbols that debug information says nothing about.
fn bare_symbols(module: &Module, kind: NameKind, filter: &Filter, described: &HashSet<String>) -> Vec<(u64, String)> {
    let mut symbols = module.object.symbols_with(filter.required_text());
    symbols.retain(|symbol| match symbol.kind {
        SymbolKind::Function | SymbolKind::IndirectFunction => kind == NameKind::Function,
        SymbolKind::Data | SymbolKind::ThreadLocal => kind == NameKind::Variable,
    });
    symbols.retain(|symbol| {
        let name = symbol.name();
        filter.accepts_name(&name)
            && !described.contains(&name)
            && module.object.functions_at(symbol.address).is_empty()
    });
    symbols.iter().map(|symbol| (module.address(symbol.address), escape(&symbol.name()))).collect()
}
