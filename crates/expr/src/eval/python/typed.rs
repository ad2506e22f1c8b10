//! Numba's strings, lists, dictionaries, records, optionals and `jitclass` objects.
//!
//! The debug information describes a container as two pointers to bytes. What is in it is in the name of its type.

use lanedb_cpython::{Collection, decode_text};
use lanedb_machine::Address;
use lanedb_symbols::{CompositeKind, Encoding, Language, Member, Type, TypeKind};

use super::{Items, Python, Source};
use crate::eval::numba::{element_type, is_array, name_starts, scalar_type};
use crate::types::{MAX_NESTING, Primitive, TypeExt};
use crate::{Error, Evaluator, Result, Value};

const RECORD: &str = "Record";
/// The most characters of a string, or entries of a dictionary, that are read.
const LONGEST: u64 = 1 << 20;

pub(super) fn record(fields: Vec<Member>, size: u64) -> Type {
    Type::structure(CompositeKind::Struct, Some(RECORD), size, fields)
}

pub(crate) fn is_record(ty: &Type) -> bool {
    ty.object().is_none() && ty.name().is_some_and(|name| name == RECORD)
}

/// The parts between the first bracket of `text` and its partner, split at `separators` outside other brackets.
fn bracketed<'t>(text: &'t str, separators: &[char]) -> Option<Vec<&'t str>> {
    let open = text.find(['(', '['])?;
    let (mut parts, mut start, mut depth) = (Vec::new(), open + 1, 0usize);
    for (at, character) in text.char_indices().skip_while(|&(at, _)| at < open) {
        match character {
            '(' | '[' | '<' => depth += 1,
            ')' | ']' | '>' => depth -= 1,
            _ => {}
        }
        if depth == 0 || (depth == 1 && separators.contains(&character)) {
            parts.push(text[start..at].trim());
            start = at + 1;
        }
        if depth == 0 {
            return Some(parts);
        }
    }
    None
}

/// The type that Numba calls `name`, as it is laid out inside a container.
pub(crate) fn numba_type(name: &str) -> Option<Type> {
    (name.matches(['(', '[']).count() <= 16 * MAX_NESTING).then_some(())?;
    let name = name.trim_start_matches("unaligned ").trim_start_matches("readonly ");
    let structure = |size, members| Some(Type::structure(CompositeKind::Struct, Some(name), size, members));
    match name.split(['(', '[']).next()? {
        "unicode_type" => structure(48, Vec::new()),
        "ListType" | "DictType" | "list" => structure(16, Vec::new()),
        RECORD => {
            let parts = bracketed(name, &[';'])?;
            let fields = format!("({})", parts.first()?);
            let field = |text: &str| {
                let properties = bracketed(text, &[';'])?;
                let property = |prefix| properties.iter().find_map(|property| property.strip_prefix(prefix));
                let ty = numba_type(property("type=")?)?;
                Some(Member::at(text.split('[').next()?, ty, property("offset=")?.parse().ok()?))
            };
            let fields = bracketed(&fields, &[','])?.into_iter().map(field).collect::<Option<_>>()?;
            Some(record(fields, parts.get(1)?.parse().ok()?))
        }
        "nestedarray" => {
            let parts = bracketed(name, &[','])?;
            let sides = bracketed(parts.get(1)?, &[','])?.into_iter().filter(|side| !side.is_empty());
            sides.rev().try_fold(numba_type(parts[0])?, |inner, side| Some(inner.array(Some(side.parse().ok()?))))
        }
        "array" => {
            let parts = bracketed(name, &[','])?;
            let axes = Primitive::Long.ty().array(Some(parts.get(1)?.strip_suffix('d')?.parse::<u8>().ok()?.into()));
            let members = vec![
                Member::at("data", numba_type(parts[0])?.pointer(), 32),
                Member::at("shape", axes.clone(), 40),
                Member::at("strides", axes.clone(), 40 + axes.stride()),
            ];
            structure(40 + 2 * axes.stride(), members)
        }
        "UniTuple" => {
            let (element, count) = bracketed(name, &[])?[0].rsplit_once(" x ")?;
            let (element, count) = (numba_type(element)?, count.parse().ok());
            Some(Type::new(TypeKind::Array { element, count, vector: false }, Some(name), None))
        }
        "Tuple" => {
            let (mut members, mut end, mut widest) = (Vec::new(), 0u64, 1);
            for ty in bracketed(name, &[','])?.into_iter().map(numba_type) {
                let (ty, index) = (ty?, members.len());
                let offset = end.checked_next_multiple_of(alignment(&ty))?;
                (end, widest) = (offset.checked_add(ty.stride())?, widest.max(alignment(&ty)));
                members.push(Member::at(&format!("f{index}"), ty, offset));
            }
            structure(end.checked_next_multiple_of(widest)?, members)
        }
        scalar => scalar_type(scalar),
    }
}

/// Numba's name for a result, of which the debug information has only LLVM's layout. That doesn't say what is in a
/// list, or whether a number has a sign.
fn name_of_layout(ty: &Type, depth: usize) -> Option<String> {
    let inner = |ty: &Type| (depth < MAX_NESTING).then(|| name_of_layout(ty, depth + 1))?;
    let members: Vec<Type> = ty.members().into_iter().map(|member| member.ty).collect();
    Some(match (ty.class(), &members[..]) {
        (TypeKind::Base(Encoding::Float), _) => format!("float{}", 8 * ty.size()?),
        (TypeKind::Base(_), _) => format!("int{}", 8 * ty.size()?),
        (TypeKind::Array { element, count, .. }, _) => format!("UniTuple({} x {})", inner(&element)?, count?),
        (_, [_, _, _, _, data, shape, _]) if let Some(element) = data.pointee() => {
            format!("array({}, {}d, A)", inner(&element)?, shape.size()? / 8)
        }
        (_, [data, _, _, _, _, _, _]) if data.pointee().is_some() => "unicode_type".to_owned(),
        (_, [_, ..]) => format!("Tuple({})", members.iter().map(inner).collect::<Option<Vec<_>>>()?.join(", ")),
        _ => return None,
    })
}

fn alignment(ty: &Type) -> u64 {
    if ty.is_composite() && ty.members().is_empty() { 8 } else { ty.alignment().max(1) }
}

impl Evaluator<'_> {
    pub(super) fn typed_contents(&self, value: &Value) -> Option<Result<Python>> {
        const KINDS: [&str; 7] = [
            "unicode_type",
            "ListType[",
            "DictType[",
            "list(",
            "reflected list(",
            "OptionalType(",
            "instance.jitclass.",
        ];
        let name = value.ty().stripped().name().filter(|_| name_starts(value.ty(), &KINDS))?;
        let argument = |index: usize| numba_type(bracketed(&name, &[','])?.get(index)?);
        Some(match name.split(['(', '[', '.', ' ']).next()? {
            "unicode_type" => self.unicode(value),
            "ListType" => self.typed_list(value, argument(0)?),
            "DictType" => self.typed_dict(value, argument(0)?, argument(1)?),
            "OptionalType" => self.optional(value)?,
            "instance" => self.jit_object(value, name.split(['.', '#']).nth(2)?)?,
            _ => self.plain_list(value, argument(0)?),
        })
    }

    /// The record that a variable points to. Its type is only "so many bytes", so it is taken from the frame's arrays
    /// of records, if they have just one type of that size.
    pub(crate) fn numba_record(&self, value: &Value) -> Option<Value> {
        let bytes = value.ty().pointee().filter(|_| value.ty().language() == Language::Python)?;
        matches!(bytes.class(), TypeKind::Array { element, .. } if element.size() == Some(1)).then_some(())?;
        let (function, place) = self.function()?;
        let pc = place.module.file_address(place.pc);
        let variables = function.parameters_at(pc).into_iter().chain(function.locals_at(pc));
        let elements =
            variables.map(|variable| variable.ty()).filter(is_array).filter_map(|array| element_type(&array));
        let mut records = elements.filter(|ty| is_record(ty) && ty.size() == bytes.size());
        let names = |record: &Type| record.members().into_iter().map(|field| field.name).collect::<Vec<_>>();
        let record = records.next().filter(|first| records.all(|other| names(&other) == names(first)))?;
        Some(Value::at(record, self.address(value).ok()?))
    }

    /// The result that a function of Numba's has left at `address`, through a pointer of type `pointer`. `None` if its
    /// `status` is an exception's, or the type is too bare to show.
    pub fn numba_result(&self, status: i128, pointer: &Type, address: Address) -> Option<Value> {
        const RETURNS_NONE: i128 = -2;
        let ty = pointer.pointee()?;
        match status {
            0 if ty.pointee().is_some_and(|target| target.size() == Some(1)) => Some(super::none()),
            0 => self.fetch(&Value::at(numba_type(&name_of_layout(&ty, 0)?)?, address)).ok(),
            _ => (status == RETURNS_NONE).then(super::none),
        }
    }

    fn word(&self, value: &Value, offset: u64) -> Result<u64> {
        Ok(self.integer(&value.part(offset, Primitive::UnsignedLong.ty()))? as u64)
    }

    /// The memory that the pointer at `offset` in `value` points to.
    fn behind(&self, value: &Value, offset: u64) -> Result<Value> {
        Ok(Value::at(Primitive::UnsignedChar.ty(), Address::global(self.word(value, offset)?)))
    }

    fn unicode(&self, value: &Value) -> Result<Python> {
        let (length, width) = (self.word(value, 8)?, self.word(value, 16)? & 0xffff_ffff);
        if !matches!(width, 1 | 2 | 4) {
            return Err(Error::new("The string is damaged."));
        }
        let mut bytes = vec![0; (length.min(LONGEST) * width) as usize];
        self.context.read_memory(Address::global(self.word(value, 0)?), &mut bytes)?;
        Ok(Python::Text(decode_text(&bytes, width as usize), length))
    }

    /// `NB_List`.
    fn typed_list(&self, value: &Value, item: Type) -> Result<Python> {
        let list = self.behind(value, 8)?;
        let (count, stride) = (self.word(&list, 0)?, self.word(&list, 8)?);
        let first = self.behind(&list, 48)?.part(0, item);
        Ok(Python::Items(Collection::List, Items(Source::Row { first, stride, count })))
    }

    /// The items follow a size, a capacity and a flag, in the data of a `MemInfo`.
    fn plain_list(&self, value: &Value, item: Type) -> Result<Python> {
        let payload = self.behind(&self.behind(value, 0)?, 24)?;
        let (stride, count) = (item.stride(), self.word(&payload, 0)?);
        let first = payload.part(17u64.next_multiple_of(alignment(&item)), item);
        Ok(Python::Items(Collection::List, Items(Source::Row { first, stride, count })))
    }

    /// `NB_DictKeys`. An entry is a hash, which is -1 once it is deleted, a key and a value.
    fn typed_dict(&self, value: &Value, key: Type, mapped: Type) -> Result<Python> {
        const HEADER: u64 = 96;
        let table = self.behind(&self.behind(value, 8)?, 8)?;
        let [count, key_size, stride, start] = [16, 24, 40, 48].map(|offset| self.word(&table, offset));
        let (stride, start) = (stride?, start?.wrapping_add(HEADER));
        let value_offset = (key_size? & 0xffff_ffff).next_multiple_of(8) + 8;
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for index in 0..count?.min(LONGEST) {
            let entry = table.part(start.wrapping_add(index.wrapping_mul(stride)), table.ty().clone());
            if self.word(&entry, 0)? != u64::MAX {
                keys.push(entry.part(8, key.clone()));
                values.push(entry.part(value_offset, mapped.clone()));
            }
        }
        Ok(Python::Dict(Items(Source::Values(keys)), Items(Source::Values(values))))
    }

    /// What an optional holds, if it holds anything.
    pub(crate) fn optional_held(&self, value: &Value) -> Option<Value> {
        let [data, valid] = &value.ty().members()[..] else { return None };
        let is_valid =
            name_starts(value.ty(), &["OptionalType("]) && self.truth(&self.field(value, valid).ok()?).ok()?;
        self.field(value, data).ok().filter(|_| is_valid)
    }

    fn optional(&self, value: &Value) -> Option<Result<Python>> {
        match self.optional_held(value) {
            Some(held) if !held.ty().is_composite() => Some(Ok(Python::Number(held))),
            Some(held) => self.python(&held),
            None => Some(self.fetch(value).and_then(|value| value.bytes().map(|_| Python::None))),
        }
    }

    fn jit_object(&self, value: &Value, class: &str) -> Option<Result<Python>> {
        let pointer = self.field(value, value.ty().members().get(1)?);
        Some(pointer.and_then(|pointer| self.dereference(&pointer)).map(|data| {
            // The offsets that Numba states leave out the padding.
            let mut end = 0u64;
            let attribute = |Member { name, ty, .. }| {
                let offset = end.checked_next_multiple_of(alignment(&ty)).unwrap_or(end);
                end = offset.wrapping_add(ty.stride());
                let name: String = name.unwrap_or_default();
                (name.strip_prefix("m_").unwrap_or(&name).to_owned(), data.part(offset, ty))
            };
            Python::Object(class.to_owned(), data.ty().members().into_iter().map(attribute).collect())
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::numba_type;

    #[test]
    fn a_name_gives_the_layout() {
        let size = |name| numba_type(name)?.size();
        assert_eq!(
            size("Record(id[type=int32;offset=0],at[type=nestedarray(float32, (3,));offset=4];16;False)"),
            Some(16)
        );
        assert_eq!(size("Tuple(int8, unicode_type, UniTuple(int16 x 3))"), Some(64));
        assert_eq!(size("array(float64, 2d, C)"), Some(72));
        for damaged in ["Tuple(", "Record()", "array(int8)", "UniTuple(int8)", "Tuple(>>)", "thing"] {
            assert_eq!(size(damaged), None, "{damaged}");
        }
    }
}
