//! Prints numbers, pointers and references.

use lanedb_expr::{
    Evaluator, FloatFormat, Number, Numeric, Primitive, Result, TypeExt, Value, complex_part, is_register_flags,
};
use lanedb_machine::{Address, Space};
use lanedb_symbols::{Encoding, Language, MemberLocation, Type, TypeKind};

use super::Printer;
use crate::text::CharacterType;
use crate::{Format, escape, float, integer, string_at, type_name};

pub(super) fn symbol_at(evaluator: &Evaluator<'_>, address: Address) -> Option<String> {
    matches!(address.space, Space::Global | Space::Generic).then(|| super::symbol(evaluator, address.offset))?
}

impl Printer<'_> {
    pub(super) fn format(&self) -> Option<Format> {
        self.options.format.filter(|&format| format != Format::String)
    }

    pub(super) fn scalar(&mut self, value: &Value) -> Result<()> {
        let ty = value.ty().stripped();
        let text = match (ty.kind(), self.format()) {
            (TypeKind::Void, _) => "void".to_owned(),
            (TypeKind::Function(_), Some(Format::Address)) => {
                super::address(self.evaluator, self.evaluator.address(value)?)
            }
            (TypeKind::Function(_), Some(_)) => return self.try_value(&value.part(0, Primitive::UnsignedChar.ty())),
            (TypeKind::Function(_), None) => {
                format!(
                    "{{{}}} {}",
                    type_name(value.ty()),
                    super::address(self.evaluator, self.evaluator.address(value)?)
                )
            }
            (TypeKind::Reference { .. }, _) => return self.reference(value),
            (TypeKind::Base(Encoding::Complex), _) if let Some(part) = complex_part(&ty) => {
                self.try_value(&value.part(0, part.clone()))?;
                self.push(" + ");
                self.try_value(&value.part(part.stride(), part))?;
                "i".to_owned()
            }
            (TypeKind::MemberPointer { class, target }, None) => self.member_pointer(value, &class, &target)?,
            _ if Numeric::of(&ty).is_none() => format!("<a {} can't be shown>", type_name(value.ty())),
            (_, Some(format)) => self.formatted(value, format)?,
            (TypeKind::Pointer { target, .. }, None) => self.pointer(value, &target)?,
            _ => self.plain_number(value)?,
        };
        self.push(text);
        Ok(())
    }

    fn plain_number(&self, value: &Value) -> Result<String> {
        let (ty, bytes, number) = (value.ty().stripped(), value.bytes()?, value.number()?.integer());
        Ok(match (ty.kind(), Numeric::of(&ty)) {
            (_, Some(Numeric::Float(format))) => float::natural(format, bytes),
            (TypeKind::Enum { .. }, _) if is_register_flags(&ty) => integer::register_flags(&ty, number),
            (TypeKind::Enum { .. }, _) => integer::enumeration(&ty, number),

            (TypeKind::Base(Encoding::Bool), _) if matches!(number, 0 | 1) => {
                let names =
                    if self.evaluator.language() == Language::Python { ["False", "True"] } else { ["false", "true"] };
                names[number as usize].to_owned()
            }
            (_, numeric) => {
                let digits = match self.options.radix {
                    Some(radix) => integer::in_format(bytes, radix),
                    None => integer::decimal(bytes, matches!(numeric, Some(Numeric::Integer { signed: true, .. }))),
                };
                match CharacterType::of(value.ty()) {
                    Some(character) => {
                        format!("{digits} {}", character.character(lanedb_expr::little_endian(bytes) as u32))
                    }
                    None => digits,
                }
            }
        })
    }

    fn formatted(&self, value: &Value, format: Format) -> Result<String> {
        let numeric = Numeric::of(value.ty());
        let prefix = match value.shown_space() {
            Space::Global => String::new(),
            space => format!("{}#", space.name()),
        };
        Ok(match (format, numeric) {
            (Format::Float, Some(Numeric::Float(_))) => self.plain_number(value)?,
            (Format::Float, Some(Numeric::Integer { size: 4, .. })) => {
                float::natural(FloatFormat::Single, value.bytes()?)
            }
            (Format::Float, Some(Numeric::Integer { size: 8, .. })) => {
                float::natural(FloatFormat::Double, value.bytes()?)
            }
            (Format::Float, _) => value.number()?.integer().to_string(),
            (Format::Character, _) => {
                let unsigned = matches!(numeric, Some(Numeric::Integer { signed: false, .. }));
                let ty = if unsigned { Primitive::UnsignedChar } else { Primitive::Char }.ty();
                self.plain_number(&Value::from_number(ty, Number::Integer(value.number()?.integer())))?
            }
            (Format::Address, _) => {
                super::address(self.evaluator, Address::new(value.shown_space(), value.number()?.integer() as u64))
            }
            (Format::Binary, _) if self.options.nibbles => {
                let separator = if self.evaluator.language().is_cpp() { "'" } else { " " };
                prefix + &integer::nibbles(value.bytes()?, separator)
            }
            _ => prefix + &integer::in_format(value.bytes()?, format),
        })
    }

    fn pointer(&self, value: &Value, target: &Type) -> Result<String> {
        let address = self.evaluator.address(value)?;
        let shown = Address::new(value.shown_space(), address.offset);
        let mut parts = Vec::from_iter(self.options.addresses.then(|| shown.to_string()));
        let symbol = (self.options.symbols || matches!(target.class(), TypeKind::Function(_)))
            .then(|| symbol_at(self.evaluator, address));
        parts.extend(symbol.flatten().map(|symbol| format!("<{symbol}>")));
        if CharacterType::of(target).is_some() && shown != Address::global(0) {
            parts.push(string_at(self.evaluator, address, target, self.options).0);
        }
        Ok(parts.join(" "))
    }

    /// Inside a struct a reference is only an address, as objects that refer to each other would never end.
    fn reference(&mut self, value: &Value) -> Result<()> {
        let follow = self.depth == 0 && self.options.follow_references;
        let target = self.evaluator.referent(value)?;
        if self.options.addresses || self.depth > 0 {
            let address = Address::new(value.shown_space(), target.address().unwrap_or_default().offset);
            self.push(format!("@{address}{}", if follow { ": " } else { "" }));
        }
        if follow { self.try_value(&target) } else { Ok(()) }
    }

    fn member_pointer(&self, value: &Value, class: &Type, target: &Type) -> Result<String> {
        let word = self.evaluator.integer(&value.part(0, Primitive::Long.ty()))?;
        let class_name = type_name(class);
        if matches!(target.class(), TypeKind::Function(_)) {
            // The Itanium C++ ABI marks a virtual function by the lowest bit, and counts its place in bytes.
            let in_slot = class.methods().into_iter().find(|method| method.vtable_slot == Some(word as u64 / 8));
            return Ok(match (word, in_slot) {
                (0, _) => "NULL".to_owned(),
                (_, Some(method)) if word % 2 == 1 => format!("&virtual {class_name}::{}", escape(&method.name)),
                _ => format!(
                    "({}) {}",
                    type_name(value.ty()),
                    super::address(self.evaluator, Address::global(word as u64))
                ),
            });
        }
        let at_offset = |member: &lanedb_symbols::Member| matches!(member.place, MemberLocation::Offset(offset) if i128::from(offset) == word);
        Ok(match class.members().into_iter().find(at_offset).and_then(|member| member.name) {
            _ if word == -1 => "NULL".to_owned(),
            Some(name) => format!("&{class_name}::{}", escape(&name)),
            None => word.to_string(),
        })
    }
}
