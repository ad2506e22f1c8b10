//! Finding things by name.

use std::sync::{Mutex, PoisonError};

use lanedb_machine::FileAddress;
use rustc_hash::FxHashSet;

use crate::dwarf::quirks::nvcc_names;
use crate::dwarf::{self, Die, DieId, NameKind, Role, UnitId};
use crate::names::{self, Matching, Pattern};
use crate::program::entry::Entry;
use crate::program::function::{self, Function};
use crate::program::object::ObjectFile;
use crate::program::types::{self, Type};
use crate::program::variable::Variable;

/// Something that has a name.
#[derive(Clone, Debug)]
pub enum Entity {
    /// A variable.
    Variable(Variable),
    /// A function.
    Function(Function),
    /// A type.
    Type(Type),
    /// A value of an enumeration, or a template's argument.
    Enumerator {
        /// Its type.
        ty: Type,
        /// Its value.
        value: i128,
    },
}

impl ObjectFile {
    /// The functions with code that `name` means, and their inlined calls, in the order of their addresses.
    ///
    /// `name` may leave out template arguments, and may have a parameter list to pick an overload, or be mangled.
    pub fn functions_named(&self, name: &str, matching: Matching) -> Vec<Function> {
        let demangled = names::demangle_signature(name);
        let name = demangled.unwrap_or_else(|| with_cpp_scopes(name));
        let pattern = Pattern::new(&name, matching);
        let candidates = self.debug().functions_keyed(pattern.key()).filter_map(|id| self.debug().die(id));
        let mut functions: Vec<_> =
            candidates.filter(|die| is_called(*die, &pattern)).map(|die| Function::new(self, die)).collect();
        // Each unit that uses an inline function describes the one copy that the linker kept.
        functions.sort_by_cached_key(|function| (function.entry(), function.is_inlined()));
        functions.dedup_by_key(|function| (function.entry(), function.is_inlined()));
        functions
    }

    /// What the qualified `name` means outside any function: variables and constants, then functions, then types.
    pub fn lookup(&self, name: &str) -> Vec<Entity> {
        self.lookup_from(name, None)
    }

    /// What `name` means outside any function in the units that have the source file `file`.
    pub fn lookup_in_file(&self, name: &str, file: &str) -> Vec<Entity> {
        self.units_with(file).into_iter().flat_map(|unit| self.lookup_from(name, Some(unit.id))).collect()
    }

    /// Everything of one kind whose qualified name `accept` takes, in the order of the names.
    pub fn names(&self, kind: NameKind, accept: &(dyn Fn(&str) -> bool + Sync)) -> Vec<(String, Entity)> {
        self.names_with(kind, "", accept)
    }

    /// As [`names`](ObjectFile::names), but far quicker where every name that `accept` takes contains `text`.
    pub fn names_with(
        &self,
        kind: NameKind,
        text: &str,
        accept: &(dyn Fn(&str) -> bool + Sync),
    ) -> Vec<(String, Entity)> {
        let (debug, word) = (self.debug(), names::mangled_word(text));
        let is_listed = |die: &Die| {
            let may_match = || die.linkage_name().is_none_or(|name| name.contains(word) || !name.starts_with("_Z"));
            dwarf::kind_of(*die) == Some(kind)
                && die.tag() != gimli::DW_TAG_inlined_subroutine
                && !die.is_declaration()
                && may_match()
        };
        let seen = Mutex::new(FxHashSet::default());
        let mut found = debug.scan(|unit, found| {
            let of_kind = unit.entries(debug).filter(|die| die.is_function() == (kind == NameKind::Function));
            for die in of_kind.filter(is_listed) {
                let name = if die.is_function() { Some(function::signature_name(die)) } else { die.qualified_name() };
                let Some(name) = name.filter(|name| accept(names::split_parameters(name).0)) else { continue };
                let identity = (name.clone(), die.declared_at());
                if seen.lock().unwrap_or_else(PoisonError::into_inner).insert(identity) {
                    found.push((name, die.id()));
                }
            }
        });
        found.sort();
        let named = |(name, id): (String, DieId)| {
            Some((names::split_parameters(&name).0.to_owned(), entity(self, debug.die(id)?)?))
        };
        found.into_iter().filter_map(named).collect()
    }

    /// As [`lookup`](ObjectFile::lookup), preferring what `unit` has.
    fn lookup_from(&self, name: &str, unit: Option<UnitId>) -> Vec<Entity> {
        let pattern = Pattern::new(name, Matching::Qualified);
        let find = |role| self.debug().find(&pattern, role, unit, |die| is_named(die, &pattern));
        // What is only declared here is defined in another object, unless the symbol table has it.
        let is_here = |die: &Die| {
            !die.is_declaration() || !die.flag(gimli::DW_AT_external) || Variable::new(self, *die).by_symbol().is_some()
        };
        let value =
            find(Role::Value).or_else(|| find(Role::Declared).filter(is_here)).and_then(|die| entity(self, die));
        let mut functions = self.functions_named(name, Matching::Qualified);
        functions.retain(|function| !function.is_inlined() && !function.is_launch_stub());
        functions.sort_by_key(|function| Some(function.0.die().id().unit) != unit);
        let types = [Role::Typedef, Role::Tagged].into_iter().filter_map(|role| entity(self, find(role)?));
        value.into_iter().chain(functions.into_iter().map(Entity::Function)).chain(types).collect()
    }
}

impl Function {
    /// What `name` means in its code at `pc`, leaving out its variables and the members of `this`.
    pub fn lookup(&self, name: &str, pc: FileAddress) -> Vec<Entity> {
        let (object, die) = (&self.0.object, self.0.die());
        let unit = Some(die.id().unit);
        if name.starts_with("::") {
            return object.lookup_from(name, unit);
        }
        let scopes: Vec<_> = die.scopes().collect();
        let mut visible = self.declarations_at(pc);
        let local =
            visible.iter().copied().flat_map(with_enumerators).filter(|die| !is_variable(*die) && !die.is_function());
        let parameters = scopes.iter().flat_map(|scope| scope.children()).filter(|die| is_template_parameter(*die));
        let local = local.chain(parameters).filter(|die| die.name().is_some_and(|own| own == name));
        if let Some(found) = local.into_iter().find_map(|die| entity(object, die)) {
            return vec![found];
        }
        let is_declared = |import: &&Die| import.tag() == gimli::DW_TAG_imported_declaration;
        let declared: Vec<_> =
            visible.iter().filter(is_declared).filter_map(|&import| imported_name(import, name)).collect();
        visible.extend(scopes.iter().copied().chain(die.ancestors().last()).flat_map(Die::children));
        let paths = scopes.iter().copied().filter_map(scope_path).chain(nvcc_names::unstated_scopes(die));
        let in_scopes = paths.map(|path| format!("{path}::{name}"));
        let imported = visible.into_iter().filter_map(|import| imported_name(import, name));
        let candidates = declared.into_iter().chain(in_scopes).chain([name.to_owned()]).chain(imported);
        candidates.map(|name| object.lookup_from(&name, unit)).find(|found| !found.is_empty()).unwrap_or_default()
    }
}

/// The definition of what `entry` only declares, from any unit of its object.
pub(crate) fn definition_of(entry: &Entry) -> Option<Entry> {
    let (object, die) = (&entry.object, Some(entry.die()).filter(|die| die.is_declaration())?);
    let cache = || object.debug().definitions.lock().unwrap_or_else(PoisonError::into_inner);
    let known = cache().get(&die.id()).copied();
    let id = known.unwrap_or_else(|| {
        let (name, role) = (die.qualified_name()?, if is_variable(die) { Role::Value } else { Role::Tagged });
        let pattern = Pattern::new(&name, Matching::Qualified);
        let defines = |other: Die| {
            let alike = other.tag() == die.tag()
                || [is_variable, |die: Die| die.is_composite()].iter().any(|is| is(other) && is(die));
            alike && !other.is_declaration() && is_named(other, &pattern)
        };
        let found = object.debug().find(&pattern, role, Some(die.id().unit), defines).map(Die::id);
        cache().insert(die.id(), found);
        found
    });
    Some(Entry::new(object, object.debug().die(id?)?))
}

fn is_variable(die: Die) -> bool {
    matches!(die.tag(), gimli::DW_TAG_variable | gimli::DW_TAG_member | gimli::DW_TAG_formal_parameter)
}

fn is_template_parameter(die: Die) -> bool {
    matches!(die.tag(), gimli::DW_TAG_template_type_parameter | gimli::DW_TAG_template_value_parameter)
}

fn with_enumerators(die: Die<'_>) -> impl Iterator<Item = Die<'_>> {
    std::iter::once(die).chain(die.children_tagged(gimli::DW_TAG_enumerator))
}

/// The qualified name of a scope, which may be anonymous.
fn scope_path(scope: Die) -> Option<String> {
    scope.qualified_name().or_else(|| scope.scopes().find_map(Die::qualified_name))
}

/// What `name` stands for by way of a `using` or a namespace alias.
fn imported_name(import: Die, name: &str) -> Option<String> {
    let is_directive = import.tag() == gimli::DW_TAG_imported_module;
    let target = (is_directive || import.tag() == gimli::DW_TAG_imported_declaration)
        .then(|| import.reference(gimli::DW_AT_import))??;
    if is_directive {
        return Some(format!("{}::{name}", target.qualified_name()?));
    }
    let rest = name
        .strip_prefix(&*import.name().or_else(|| target.name())?)
        .filter(|rest| rest.is_empty() || rest.starts_with("::"))?;
    Some(target.qualified_name()? + rest)
}

/// Python's `Class.method` as `Class::method`.
fn with_cpp_scopes(name: &str) -> String {
    if name.contains('(') { name.to_owned() } else { name.replace('.', "::") }
}

fn is_called(function: Die, pattern: &Pattern) -> bool {
    // The two differ in how they spell template arguments, and for lambdas and local classes.
    pattern.matches(&function::signature_name(function))
        || function.qualified_name().is_some_and(|name| pattern.matches(&with_cpp_scopes(&name)))
}

fn is_named(die: Die, pattern: &Pattern) -> bool {
    // A plain enumeration's values may also be named through it.
    let through_enumeration = || {
        let enumeration = die.parent().filter(|parent| parent.tag() == gimli::DW_TAG_enumeration_type)?;
        Some(format!("{}::{}", enumeration.qualified_name()?, die.name()?))
    };
    let matches = |name: String| pattern.matches_exactly(&name);
    die.qualified_name().is_some_and(matches) || through_enumeration().is_some_and(matches)
}

pub(super) fn entity(object: &ObjectFile, die: Die) -> Option<Entity> {
    let constant =
        |ty: Type| Some(Entity::Enumerator { value: types::constant(die, gimli::DW_AT_const_value, Some(&ty))?, ty });
    match die.tag() {
        _ if die.is_function() => Some(Entity::Function(Function::new(object, die))),
        _ if is_variable(die) => Some(Entity::Variable(Variable::new(object, die))),
        gimli::DW_TAG_enumerator => constant(Type::read(object, die.parent())),
        gimli::DW_TAG_template_value_parameter => constant(Type::read(object, die.ty())),
        gimli::DW_TAG_template_type_parameter => Some(Entity::Type(Type::read(object, die.ty()))),
        gimli::DW_TAG_label | gimli::DW_TAG_imported_declaration => None,
        _ => Some(Entity::Type(Type::read(object, Some(die)))),
    }
}
