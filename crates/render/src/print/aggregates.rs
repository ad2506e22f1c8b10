//! Prints structs and arrays.

use lanedb_expr::{Error, Result, TypeExt, Value, little_endian};
use lanedb_symbols::{BaseLocation, CompositeKind, Member, MemberLocation, Type, TypeKind};

use super::{List, Printer};
use crate::text::CharacterType;
use crate::{Format, escape, type_name};

impl Printer<'_> {
    pub(super) fn object(&mut self, object: &Value) {
        let is_union = matches!(object.ty().class(), TypeKind::Composite(CompositeKind::Union));
        if object.ty().is_incomplete() {
            self.push("<incomplete type>");
        } else if is_union && self.depth > 0 && !self.options.unions {
            self.push("{...}");
        } else {
            self.fields(object, &mut Vec::new());
        }
    }

    /// `shared` lists the virtual bases that have been shown, as each appears once in an object.
    fn fields(&mut self, object: &Value, shared: &mut Vec<Type>) {
        let (bases, mut members) = (object.ty().bases(), object.ty().members());
        let has_members = !members.is_empty();
        // Clang describes the virtual table as an artificial static member.
        members.retain(|member| {
            (self.options.static_members && !member.artificial) || !matches!(member.place, MemberLocation::Static(_))
        });
        if self.too_deep() {
            return;
        }
        if (bases.is_empty() && !has_members) || self.depth >= super::DEEPEST {
            return self.push("{<No data fields>}");
        }
        let ty = object.ty().stripped();
        if self.enclosing.contains(&ty) {
            return self.report(Err(Error::new("the type contains itself")));
        }
        self.enclosing.push(ty);
        self.braces(self.options.pretty, |printer, list| {
            for base in &bases {
                if matches!(base.place, BaseLocation::Virtual { .. }) {
                    if shared.iter().any(|other| other.is_like(&base.ty)) {
                        continue;
                    }
                    shared.push(base.ty.clone());
                }
                list.next(printer);
                printer.push(format!("<{}> = ", type_name(&base.ty)));
                let result = printer.evaluator.base(object, base).and_then(|part| printer.base(&part, shared));
                printer.report(result);
            }
            if !has_members {
                printer.push(if list.empty { "<No data fields>" } else { ", <No data fields>" });
                list.multiline = false;
            }
            for (index, member) in members.iter().enumerate() {
                list.next(printer);
                if index == 0 && !bases.is_empty() && list.multiline {
                    printer.push(format!("members of {}:", type_name(&object.ty().stripped())));
                    printer.new_line();
                }
                printer.member(object, member);
            }
        });
        self.enclosing.pop();
    }

    fn base(&mut self, part: &Value, shared: &mut Vec<Type>) -> Result<()> {
        if part.ty().is_incomplete()
            || self.out.len() > super::LONGEST
            || (!self.raw && self.evaluator.view(part).is_some())
        {
            return self.try_value(part);
        }
        if !self.scripted(part) {
            self.fields(&self.fetch(part)?, shared);
        }
        Ok(())
    }

    fn member(&mut self, object: &Value, member: &Member) {
        let is_static = matches!(member.place, MemberLocation::Static(_));
        if let Some(name) = &member.name {
            self.push(format!("{}{} = ", if is_static { "static " } else { "" }, escape(name)));
        }
        let result = self.evaluator.field(object, member).and_then(|value| match value.address() {
            Some(address) if is_static && value.ty().is_composite() => {
                if self.statics.contains(&address) {
                    self.push("<same as static member of an already seen type>");
                    return Ok(());
                }
                self.statics.push(address);
                let result = self.elsewhere(|printer| printer.try_value(&value));
                self.statics.pop();
                result
            }
            _ if is_static => self.elsewhere(|printer| printer.try_value(&value)),
            _ => {
                let anonymous = usize::from(member.name.is_none());
                self.anonymous += anonymous;
                let result = self.try_value(&value);
                self.anonymous -= anonymous;
                result
            }
        });
        self.report(result);
    }

    pub(super) fn array(&mut self, array: &Value, element: &Type, count: Option<u64>, vector: bool) -> Result<()> {
        let (Some(count @ 1..), size @ 1..) = (count, element.stride()) else {
            // An array of unknown length is as good as a pointer to its first element.
            if let Some(address) = array.address() {
                return self.scalar(&Value::pointer(element, address));
            }
            self.push("{}");
            return Ok(());
        };
        if count.checked_mul(size).is_none_or(|total| total > array.ty().size().unwrap_or(u64::MAX)) {
            return Err(Error::new(format!("an array of {count} such elements is too large")));
        }
        let textual = !vector && matches!(self.options.format, None | Some(Format::String));
        if let Some(character) = CharacterType::of(element).filter(|_| textual)
            && let Ok(bytes) = array.bytes()
        {
            let mut units = units_of(bytes, character);
            match units.iter().position(|&unit| unit == 0) {
                Some(end) if self.options.null_stop => units.truncate(end),
                _ => drop(units.pop_if(|last| *last == 0)),
            }
            self.push(character.string(&units, false, self.options));
        } else if !self.too_deep() {
            let element =
                if vector && size == 1 { lanedb_expr::sized_integer(1, is_signed(element)) } else { element.clone() };
            self.braces(self.options.pretty_arrays, |printer, list| printer.elements(array, &element, count, list));
        }
        Ok(())
    }

    fn elements(&mut self, array: &Value, element: &Type, count: u64, list: &mut List) {
        let size = element.stride();
        let nth = |index: u64| array.part(index.wrapping_mul(size), element.clone());
        let bytes = array.bytes().ok();
        let folds = self.options.repeat_threshold.is_some() && element.size().is_some();
        let same = |a: u64, b: u64| match bytes {
            Some(bytes) => bytes.chunks(size as usize).nth(a as usize) == bytes.chunks(size as usize).nth(b as usize),
            None => nth(a).same_contents(&nth(b)),
        };
        let threshold = self.options.repeat_threshold.unwrap_or(usize::MAX);
        let (mut index, mut shown) = (0, 0);
        while index < count && shown < self.element_limit() && self.out.len() <= super::LONGEST {
            list.next(self);
            if self.options.array_indexes {
                self.push(format!("[{index}] = "));
            }
            self.value(&nth(index));
            let run = 1 + (index + 1..count).take_while(|&other| folds && same(index, other)).count();
            if run > threshold {
                self.push(format!(" <repeats {run} times>"));
                (index, shown) = (index + run as u64, shown + threshold);
            } else {
                (index, shown) = (index + 1, shown + 1);
            }
        }
        if index < count {
            self.push("...");
        }
    }
}

pub(super) fn units_of(bytes: &[u8], character: CharacterType) -> Vec<u32> {
    bytes.chunks(character.width).map(|unit| little_endian(unit) as u32).collect()
}

fn is_signed(ty: &Type) -> bool {
    matches!(lanedb_expr::Numeric::of(ty), Some(lanedb_expr::Numeric::Integer { signed: true, .. }))
}
