//! Finding entries by name.
//!
//! The index holds hashes and no names, so it is small and whoever uses it must check each entry that it offers.
//! Functions have one of their own, as setting a breakpoint needs nothing else.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{DebugInfo, Die, DieId, UnitId};
use crate::names::{self, Pattern};

/// The kinds of thing that have names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NameKind {
    /// Functions.
    Function,
    /// Variables outside any function.
    Variable,
    /// Types.
    Type,
    /// Values of enumerations.
    Enumerator,
}

/// The part that an entry plays in what a name means. One name can have an entry for each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A variable with a location or value, an enumerator, or a function.
    Value,
    /// A variable with neither.
    Declared,
    Typedef,
    /// Any other type.
    Tagged,
}

impl Role {
    pub fn of(die: Die) -> Role {
        let has_value = |die: Die| die.has(gimli::DW_AT_location) || die.has(gimli::DW_AT_const_value);
        match die.tag() {
            gimli::DW_TAG_variable | gimli::DW_TAG_member if !die.origins().any(has_value) => Role::Declared,
            gimli::DW_TAG_variable | gimli::DW_TAG_member | gimli::DW_TAG_enumerator => Role::Value,
            _ if die.is_function() => Role::Value,
            gimli::DW_TAG_typedef => Role::Typedef,
            _ => Role::Tagged,
        }
    }
}

struct Item {
    key: u32,
    /// The key of the scope that it is in, or 0 if that may go unsaid.
    scope: u32,
    role: Role,
    die: DieId,
}

pub(super) struct Index(Vec<Item>);

fn hash(key: &str) -> u32 {
    FxBuildHasher.hash_one(key) as u32 | 1
}

/// What kind of name `die` makes known outside any function, if any.
pub(crate) fn kind_of(die: Die) -> Option<NameKind> {
    let kind = match die.tag() {
        _ if die.is_function() => return die.ranges().next().map(|_| NameKind::Function),
        gimli::DW_TAG_variable => NameKind::Variable,
        gimli::DW_TAG_member if die.is_declaration() => NameKind::Variable,
        gimli::DW_TAG_enumerator => NameKind::Enumerator,
        gimli::DW_TAG_base_type | gimli::DW_TAG_typedef | gimli::DW_TAG_unspecified_type => NameKind::Type,
        tag if (die.is_composite() || tag == gimli::DW_TAG_enumeration_type) && !die.is_declaration() => NameKind::Type,
        _ => return None,
    };
    (!die.ancestors().any(Die::is_function)).then_some(kind)
}

impl Index {
    fn build(debug: &DebugInfo, functions: bool) -> Index {
        let mut items = debug.scan(|unit, items| {
            let entries = unit.entries(debug).filter(|die| die.is_function() == functions && kind_of(*die).is_some());
            items.extend(entries.filter_map(|die| {
                let name = super::quirks::opencl::source_name(die.name()?);
                let scope = if functions { None } else { die.scopes().next().filter(|scope| scope.is_composite()) };
                let scope = scope.and_then(Die::name).map_or(0, |name| hash(names::key(&name)));
                Some(Item { key: hash(names::key(&name)), scope, role: Role::of(die), die: die.id() })
            }));
        });
        items.sort_unstable_by_key(|item| (item.key, item.die));
        items.shrink_to_fit();
        debug.elf().release(debug.elf().contents(".debug_str"));
        Index(items)
    }

    fn get(&self, key: &str) -> impl Iterator<Item = &Item> + use<'_> {
        let key = hash(key);
        self.0[self.0.partition_point(|item| item.key < key)..].iter().take_while(move |item| item.key == key)
    }
}

impl DebugInfo {
    /// The functions and inlined calls that may have this [key](names::key).
    pub fn functions_keyed(&self, key: &str) -> impl Iterator<Item = DieId> + use<'_> {
        self.functions.get_or_init(|| Index::build(self, true)).get(key).map(|item| item.die)
    }

    /// The first variable, type or enumerator in `role` that `pattern` may name and that `accept` takes, from the unit
    /// `preferred` if it can be. Headers repeat their names in every unit, so only the unit that it is in is kept.
    pub fn find(
        &self,
        pattern: &Pattern,
        role: Role,
        preferred: Option<UnitId>,
        accept: impl Fn(Die) -> bool,
    ) -> Option<Die<'_>> {
        let scope = pattern.scope_key().map_or(0, hash);
        let items = self.others.get_or_init(|| Index::build(self, false)).get(pattern.key());
        let mut ids: Vec<_> = items
            .filter(|item| item.role == role && (item.scope == 0 || item.scope == scope))
            .map(|item| item.die)
            .collect();
        ids.sort_by_key(|id| Some(id.unit) != preferred);
        let in_unit = |ids: &[DieId]| {
            self.visit_unit(ids[0].unit.index(), |unit| {
                ids.iter().copied().find(|id| Die::new(self, unit, id.node).is_some_and(&accept))
            })?
        };
        self.die(ids.chunk_by(|first, second| first.unit == second.unit).find_map(in_unit)?)
    }
}
