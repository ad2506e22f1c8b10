//! Types: those in a program's debug information, and those that expressions make.

mod members;
mod model;
mod read;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use lanedb_machine::Space;
use rustc_hash::FxHashSet;

pub use self::model::*;
pub(crate) use self::read::{constant, signature};
use crate::dwarf::Die;
use crate::program::entry::Entry;
use crate::program::object::ObjectFile;
use crate::source::{Language, SourceLine};

/// The most typedefs, qualifiers and dimensions between a type and what it is made of. More means a cycle.
const LONGEST_CHAIN: usize = 128;

/// The most parts of a type that one question about its layout visits.
const MOST_PARTS: usize = 4096;

const POINTER_SIZE: u64 = 8;

/// A type. It is read on demand, so it may refer to itself. Two are equal if they are the same entry or one is a clone
/// of the other: equal structure is not enough.
#[derive(Clone, Debug)]
pub struct Type(Repr);

#[derive(Clone, Debug)]
enum Repr {
    Void,
    Read(Entry),
    Built(Arc<Built>),
}

#[derive(Debug)]
struct Built {
    kind: TypeKind,
    name: Option<String>,
    size: Option<u64>,
    members: Vec<Member>,
    enumerators: Vec<Enumerator>,
}

impl Built {
    fn new(kind: TypeKind, name: Option<&str>, size: Option<u64>) -> Built {
        Built { kind, name: name.map(str::to_owned), size, members: Vec::new(), enumerators: Vec::new() }
    }

    fn into_type(self) -> Type {
        Type(Repr::Built(Arc::new(self)))
    }
}

impl Type {
    /// `void`.
    pub fn void() -> Type {
        Type(Repr::Void)
    }

    /// A type that the program lacks. With no `size`, it has the one that follows from `kind`.
    pub fn new(kind: TypeKind, name: Option<&str>, size: Option<u64>) -> Type {
        Built::new(kind, name, size).into_type()
    }

    /// A number, character or truth value.
    pub fn base(name: &str, encoding: Encoding, size: u64) -> Type {
        Type::new(TypeKind::Base(encoding), Some(name), Some(size))
    }

    /// A struct, class or union.
    pub fn structure(kind: CompositeKind, name: Option<&str>, size: u64, members: Vec<Member>) -> Type {
        Built { members, ..Built::new(TypeKind::Composite(kind), name, Some(size)) }.into_type()
    }

    /// An enumeration.
    pub fn enumeration(name: Option<&str>, underlying: Type, enumerators: Vec<Enumerator>) -> Type {
        Built { enumerators, ..Built::new(TypeKind::Enum { underlying, scoped: false }, name, None) }.into_type()
    }

    /// A pointer to it.
    pub fn pointer(&self) -> Type {
        Type::new(TypeKind::Pointer { target: self.clone(), space: None }, None, None)
    }

    /// A pointer to it in `space`.
    pub fn pointer_in(&self, space: Space) -> Type {
        Type::new(TypeKind::Pointer { target: self.clone(), space: Some(space) }, None, None)
    }

    /// A reference to it.
    pub fn reference(&self) -> Type {
        Type::new(TypeKind::Reference { target: self.clone(), space: None, rvalue: false }, None, None)
    }

    /// An array of it.
    pub fn array(&self, count: Option<u64>) -> Type {
        Type::new(TypeKind::Array { element: self.clone(), count, vector: false }, None, None)
    }

    /// It, with a qualifier.
    pub fn qualified(&self, qualifier: Qualifier) -> Type {
        Type::new(TypeKind::Qualified(qualifier, self.clone()), None, None)
    }

    /// The type that the entry `die` describes. No entry means `void`.
    pub(crate) fn read(object: &ObjectFile, die: Option<Die>) -> Type {
        let in_type_unit = |die: Die<'_>| Entry::new(object, die.reference(gimli::DW_AT_signature).unwrap_or(die));
        Type(die.map(in_type_unit).map_or(Repr::Void, Repr::Read))
    }

    /// What it is made of.
    pub fn kind(&self) -> TypeKind {
        match &self.0 {
            Repr::Void => TypeKind::Void,
            Repr::Read(entry) => read::kind(entry, &mut |_, _| None),
            Repr::Built(built) => built.kind.clone(),
        }
    }

    /// Its qualified name, with no keyword. Pointers, arrays and anonymous types have none.
    pub fn name(&self) -> Option<String> {
        match &self.0 {
            Repr::Void => Some("void".to_owned()),
            Repr::Read(entry) => read::name(entry.die()),
            Repr::Built(built) => built.name.clone(),
        }
    }

    /// The language of the unit that it is from.
    pub fn language(&self) -> Language {
        match &self.0 {
            Repr::Read(entry) => entry.die().language(),
            _ => Language::Other,
        }
    }

    /// The object whose debug information describes it.
    pub fn object(&self) -> Option<ObjectFile> {
        if let Repr::Read(entry) = &self.0 { Some(entry.object.clone()) } else { None }
    }

    /// The major version of Clang, if that compiled it.
    pub fn clang_version(&self) -> Option<u32> {
        let Repr::Read(entry) = &self.0 else { return None };
        let die = entry.die();
        die.unit.producer(die.debug).split_once("clang version ")?.1.split('.').next()?.parse().ok()
    }

    /// Where it is declared.
    pub fn declared_at(&self) -> Option<SourceLine> {
        match &self.0 {
            Repr::Read(entry) => entry.die().declared_at(),
            _ => None,
        }
    }

    /// It, without typedefs and qualifiers.
    pub fn stripped(&self) -> Type {
        let mut ty = self.clone();
        for _ in 0..LONGEST_CHAIN {
            match ty.aliased() {
                Some(inner) => ty = inner,
                None => return ty,
            }
        }
        Type::void()
    }

    /// Its size in bytes. `void`, functions and incomplete types have none.
    pub fn size(&self) -> Option<u64> {
        let (mut ty, mut copies) = (self.stripped(), 1_u64);
        for _ in 0..LONGEST_CHAIN {
            let size = match ty.stated_size().ok_or_else(|| ty.kind()) {
                Ok(size) => size,
                Err(TypeKind::Pointer { space, .. } | TypeKind::Reference { space, .. }) => ty.pointer_size(space),
                Err(TypeKind::NullPointer) => POINTER_SIZE,
                Err(TypeKind::MemberPointer { target, .. }) => match target.stripped().kind() {
                    TypeKind::Function(_) => 2 * POINTER_SIZE,
                    _ => POINTER_SIZE,
                },
                Err(TypeKind::Enum { underlying: inner, .. }) => {
                    ty = inner.stripped();
                    continue;
                }
                Err(TypeKind::Array { element, count, .. }) => {
                    (ty, copies) = (element.stripped(), copies.checked_mul(count?)?);
                    continue;
                }
                Err(_) => return None,
            };
            return size.checked_mul(copies);
        }
        None
    }

    /// What its address is a multiple of.
    pub fn alignment(&self) -> u64 {
        let of_part = |part: &Type| {
            let stated = part.definition().and_then(|entry| entry.die().unsigned(gimli::DW_AT_alignment));
            stated.or_else(|| match part.kind() {
                TypeKind::Base(Encoding::Complex) => Some(part.size()? / 2),
                TypeKind::MemberPointer { .. } => Some(POINTER_SIZE),
                TypeKind::Composite(_) | TypeKind::Array { vector: false, .. } => None,
                TypeKind::Typedef(_) | TypeKind::Qualified(..) => None,
                _ => part.size(),
            })
        };
        self.parts().filter_map(|part| of_part(&part)).max().unwrap_or(1).max(1)
    }

    /// Whether it is only declared, in every unit of its object.
    pub fn is_incomplete(&self) -> bool {
        self.stripped().definition().is_some_and(|entry| entry.die().is_declaration())
    }

    /// Whether C++ passes and returns it by address, as it can't be copied byte by byte.
    pub fn is_passed_by_reference(&self) -> bool {
        self.parts().filter_map(|part| part.definition()).any(|entry| members::has_own_copying(entry.die()))
    }

    /// It, with `bound` giving the values of array bounds that are known only at run time.
    pub(crate) fn with_bounds(&self, bound: &mut read::Bound) -> Type {
        match &self.stripped().0 {
            Repr::Read(entry) if read::has_dynamic_bounds(entry.die()) => {
                Type::new(read::kind(entry, bound), None, None)
            }
            _ => self.clone(),
        }
    }

    /// What a typedef or qualifier stands for.
    fn aliased(&self) -> Option<Type> {
        match &self.0 {
            Repr::Void => None,
            Repr::Read(entry) => {
                Some(entry.die()).filter(|die| read::is_alias(*die)).map(|die| Type::read(&entry.object, die.ty()))
            }
            Repr::Built(built) => match &built.kind {
                TypeKind::Typedef(inner) | TypeKind::Qualified(_, inner) => Some(inner.clone()),
                _ => None,
            },
        }
    }

    fn stated_size(&self) -> Option<u64> {
        match &self.0 {
            Repr::Built(built) => built.size,
            _ => read::stated_size(self.definition()?.die()),
        }
    }

    fn pointer_size(&self, space: Option<Space>) -> u64 {
        let Repr::Read(entry) = &self.0 else { return POINTER_SIZE };
        space
            .and_then(|space| crate::program::quirks::narrow_pointer_size(entry.object.machine(), space))
            .unwrap_or(POINTER_SIZE)
    }

    /// Its entry, or that of its definition where it is only declared.
    fn definition(&self) -> Option<Entry> {
        let Repr::Read(entry) = &self.0 else { return None };
        Some(crate::program::lookup::definition_of(entry).unwrap_or_else(|| entry.clone()))
    }

    /// It, and every type that is stored inside it, each once.
    fn parts(&self) -> impl Iterator<Item = Type> {
        let (mut unvisited, mut seen) = (vec![self.clone()], FxHashSet::default());
        let next = move || {
            let ty = std::iter::from_fn(|| unvisited.pop()).find(|ty| seen.insert(ty.clone()))?;
            match ty.kind() {
                TypeKind::Typedef(inner) | TypeKind::Qualified(_, inner) => unvisited.push(inner),
                TypeKind::Array { element, .. } => unvisited.push(element),
                TypeKind::Composite(_) => {
                    let stored =
                        ty.members().into_iter().filter(|member| !matches!(member.place, MemberLocation::Static(_)));
                    unvisited.extend(stored.map(|member| member.ty).chain(ty.bases().into_iter().map(|base| base.ty)));
                    unvisited.truncate(MOST_PARTS);
                }
                _ => {}
            }
            Some(ty)
        };
        std::iter::from_fn(next).take(MOST_PARTS)
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Type) -> bool {
        match (&self.0, &other.0) {
            (Repr::Void, Repr::Void) => true,
            (Repr::Read(ours), Repr::Read(theirs)) => ours == theirs,
            (Repr::Built(ours), Repr::Built(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }
}

impl Eq for Type {}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Repr::Void => {}
            Repr::Read(entry) => entry.hash(state),
            Repr::Built(built) => Arc::as_ptr(built).hash(state),
        }
    }
}
