//! Members and bases of classes.

use std::collections::{HashSet, VecDeque};

use lanedb_machine::Address;
use lanedb_symbols::{Base, BaseLocation, Member, MemberLocation, Type, TypeKind};

use super::Evaluator;
use crate::error::refuse;
use crate::number::complex_part;
use crate::syntax::tree::Name;
use crate::types::{MAX_NESTING, MAX_VISITS, Primitive, TypeExt};
use crate::{Error, Result, Value};

/// One move from an object towards something inside it.
#[derive(Clone)]
pub(crate) enum Step {
    Base(Base),
    Member(Member),
    /// Through a pointer, to an object of this type.
    Dereference(Type),
}

impl Step {
    pub fn ty(&self) -> &Type {
        match self {
            Step::Base(Base { ty, .. }) | Step::Member(Member { ty, .. }) | Step::Dereference(ty) => ty,
        }
    }
}

/// Searches `class`, its anonymous members and its bases, nearest first, until `find` gives something.
pub(crate) fn search<T>(class: &Type, find: impl Fn(&Type) -> Option<T>) -> Option<(Vec<Step>, T)> {
    let mut pending = VecDeque::from([(class.clone(), Vec::new())]);
    #[expect(clippy::mutable_key_type, reason = "a type hashes by its identity")]
    let mut searched = HashSet::new();
    for _ in 0..MAX_VISITS {
        let (ty, path) = pending.pop_front()?;
        if !searched.insert(ty.stripped()) {
            continue;
        }
        if let Some(found) = find(&ty) {
            return Some((path, found));
        }
        if path.len() == MAX_NESTING {
            continue;
        }
        let extended = |step: Step| (step.ty().clone(), [&path[..], &[step]].concat());
        // The members of an anonymous struct or union are the class's own, and hide those of its bases.
        for member in ty.members().into_iter().filter(|member| member.name.is_none()) {
            pending.push_front(extended(Step::Member(member)));
        }
        pending.extend(ty.bases().into_iter().map(|base| extended(Step::Base(base))));
        pending.truncate(MAX_VISITS);
    }
    None
}

/// The way to the data member `name` of `class`.
pub(crate) fn path_to(class: &Type, name: &str) -> Option<Vec<Step>> {
    let declared = |ty: &Type| ty.members().into_iter().find(|member| member.name.as_deref() == Some(name));
    let (mut path, member) = search(class, declared)?;
    path.push(Step::Member(member));
    Some(path)
}

/// The way from `class` to `base`, which is empty if they are the same.
pub(crate) fn path_to_base(class: &Type, base: &Type) -> Option<Vec<Step>> {
    search(class, |ty| ty.is_like(base).then_some(())).map(|(path, ())| path)
}

/// How many bytes a path moves, if that is the same for every object.
pub(crate) fn fixed_offset(path: &[Step]) -> Option<u64> {
    path.iter().try_fold(0u64, |total, step| match step {
        Step::Base(Base { place: BaseLocation::Offset(offset), .. })
        | Step::Member(Member { place: MemberLocation::Offset(offset), .. }) => total.checked_add(*offset),
        _ => None,
    })
}

/// Which element of a vector OpenCL's `.x` or `.s3` is.
pub(crate) fn component_index(name: &str) -> Option<u64> {
    let lettered = ["x", "y", "z", "w"].iter().position(|letter| *letter == name).map(|index| index as u64);
    lettered.or_else(|| u64::from_str_radix(name.strip_prefix('s').filter(|digit| digit.len() == 1)?, 16).ok())
}

impl Evaluator<'_> {
    /// A data member that the class of `object` declares itself.
    pub fn field(&self, object: &Value, member: &Member) -> Result<Value> {
        match &member.place {
            MemberLocation::Offset(offset) => Ok(object.part(*offset, member.ty.clone())),
            MemberLocation::Bits { offset, size } => Ok(object.bit_field(*offset, *size, member.ty.clone())),
            MemberLocation::Static(variable) => self.variable(variable),
        }
    }

    /// The part of `object` that is one of its direct bases.
    pub fn base(&self, object: &Value, base: &Base) -> Result<Value> {
        let offset = match base.place {
            BaseLocation::Offset(offset) => offset,
            BaseLocation::Virtual { vtable_offset } => self.vtable_entry(object, vtable_offset)? as u64,
        };
        Ok(object.part(offset, base.ty.clone()))
    }

    fn vtable(&self, object: &Value) -> Result<Address> {
        self.target_of(&object.part(0, Type::void().pointer()))
    }

    /// The word at `offset` bytes from where the first word of `object` points.
    pub(super) fn vtable_entry(&self, object: &Value, offset: i64) -> Result<i64> {
        Ok(self.integer(&Value::at(Primitive::Long.ty(), self.vtable(object)?.plus(offset as u64)))? as i64)
    }

    /// The whole object that a polymorphic `object` is part of, as its virtual table tells.
    pub fn most_derived(&self, object: &Value) -> Option<Value> {
        /// The Itanium C++ ABI keeps the distance to the whole object two words before the first function.
        const OFFSET_TO_TOP: i64 = -16;
        search(object.ty(), |ty| ty.methods().iter().any(|method| method.is_virtual).then_some(()))?;
        let table = self.vtable(object).ok()?.offset;
        let module = self.modules().iter().find(|module| module.contains(table))?;
        let symbol = module.object.symbol_at(module.file_address(table))?.name();
        let braced = symbol.strip_prefix("{vtable(").and_then(|rest| rest.strip_suffix(")}"));
        let class =
            self.type_named(&Name::plain(braced.or(symbol.strip_prefix("vtable for "))?), Type::is_composite)?;
        Some(Value::at(class, object.address()?.plus(self.vtable_entry(object, OFFSET_TO_TOP).ok()? as u64)))
    }

    pub(crate) fn follow(&self, object: Value, path: &[Step]) -> Result<Value> {
        path.iter().try_fold(object, |object, step| match step {
            Step::Base(base) => self.base(&object, base),
            Step::Member(member) => self.field(&object, member),
            Step::Dereference(_) => self.dereference(&object),
        })
    }

    /// The object that `.` and `->` look into: `value`, or what any number of pointers lead to.
    pub(crate) fn object(&self, value: &Value) -> Result<Value> {
        let mut value = self.referent(value)?;
        for _ in 0..MAX_NESTING {
            if !matches!(value.ty().class(), TypeKind::Pointer { .. } | TypeKind::Array { vector: false, .. }) {
                break;
            }
            value = self.dereference(&value).map_err(|error| match error {
                Error::Other(_) => not_a_structure(),
                error => error,
            })?;
        }
        Ok(value)
    }

    /// The member `name` of an object, or of the one that `value` points to.
    pub fn member(&self, value: &Value, name: &str) -> Result<Value> {
        let object = self.object(value)?;
        let object = self.optional_held(&object).filter(|held| held.ty().is_composite()).unwrap_or(object);
        match object.ty().class() {
            TypeKind::Composite(_) if let Some(attribute) = self.python_attribute(&object, name) => return attribute,
            TypeKind::Composite(_) => {}
            TypeKind::Array { element, count, .. } => {
                match component_index(name).filter(|&index| Some(index) < count) {
                    Some(index) => return Ok(object.part(element.stride().wrapping_mul(index), element)),
                    None => refuse!("There is no member named {name}."),
                }
            }
            _ => {
                let (part, index) = complex_part(object.ty())
                    .zip(["real", "imag"].iter().position(|half| *half == name))
                    .ok_or_else(not_a_structure)?;
                return Ok(object.part(index as u64 * part.stride(), part));
            }
        }
        if let Some(path) = path_to(object.ty(), name) {
            return self.follow(object, &path);
        }
        if let Some(other) = self.method_value(&object, name).or_else(|| self.array_attribute(&object, name)) {
            return other;
        }
        match self.held_by(&object).transpose()?.filter(|held| path_to(held.ty(), name).is_some()) {
            Some(held) => self.member(&held, name),
            None if object.ty().methods().is_empty() => refuse!("There is no member named {name}."),
            None => refuse!("There is no member or method named {name}."),
        }
    }

    /// As [`member`](Self::member), where the name may say which base to look in.
    pub(super) fn qualified_member(&self, value: &Value, name: &Name) -> Result<Value> {
        self.member(&self.in_scope_of(value, name)?, &name.last)
    }

    /// The base of `value` that the qualifier of `name` picks.
    pub(super) fn in_scope_of(&self, value: &Value, name: &Name) -> Result<Value> {
        let Some(scope) = name.scope() else { return Ok(value.clone()) };
        let object = self.object(value)?;
        match self.type_named(&scope, Type::is_composite).and_then(|base| path_to_base(object.ty(), &base)) {
            Some(path) => self.follow(object, &path),
            None => refuse!("`{scope}' is not a base class of the object."),
        }
    }

    /// `object.*pointer`.
    pub(super) fn pointed_member(&self, object: &Value, pointer: &Value) -> Result<Value> {
        let TypeKind::MemberPointer { class, target } = pointer.ty().referent().class() else {
            refuse!("non-pointer-to-member value used in pointer-to-member construct");
        };
        if matches!(target.class(), TypeKind::Function(_)) {
            refuse!("Pointers to member functions can be printed but not used.");
        }
        let object = self.object(object)?;
        let path = path_to_base(object.ty(), &class).ok_or_else(not_a_structure)?;
        Ok(self.follow(object, &path)?.part(self.integer(pointer)? as u64, target))
    }
}

fn not_a_structure() -> Error {
    Error::new("Attempt to extract a component of a value that is not a structure.")
}
