//! Assignment.

use lanedb_symbols::{Location, MemberLocation, Type, TypeKind};

use super::Evaluator;
use super::lookup::Meaning;
use crate::error::refuse;
use crate::number::little_endian;
use crate::syntax::tree::{BinaryOp, Fixity, Node};
use crate::types::{MAX_NESTING, Primitive, TypeExt};
use crate::value::{BitField, Storage};
use crate::{Effect, Error, Result, Value};

impl Evaluator<'_> {
    /// Stores `source` in `target`, converted to its type, and gives what `target` then holds.
    pub fn assign(&self, target: &Value, source: &Value) -> Result<Value> {
        if target.frozen {
            refuse!("Left operand of assignment is not a modifiable lvalue.");
        }
        if let Storage::Convenience { name, offset: None } = &target.storage {
            return self.set_convenience(name, source);
        }
        let target = self.referent(target)?;
        if self.types_only.get() {
            return Ok(target);
        }
        let converted = self.fetch(&self.initializer(target.ty(), source, 0)?)?;
        let Some(field) = target.bits else {
            self.store_bytes(&target.storage, converted.bytes()?).map_err(|error| target.own_error(error))?;
            return Ok(converted.stored_in(target.storage));
        };
        let bytes = self.merge_bits(&target.storage, field, little_endian(converted.bytes()?))?;
        self.store_bytes(&target.storage, &bytes)?;
        Ok(target.with_bits_of(field, &bytes, None))
    }

    /// `source` as a `ty`, where a list fills an array element by element and zeros fill the rest.
    fn initializer(&self, ty: &Type, source: &Value, depth: usize) -> Result<Value> {
        let (TypeKind::Array { element, count, .. }, TypeKind::Array { element: given, count: Some(length), .. }) =
            (ty.class(), source.ty().class())
        else {
            return self.convert(ty, source);
        };
        if Some(length) > count {
            refuse!("Too many array elements");
        }
        if depth == MAX_NESTING || length.saturating_mul(element.stride().max(1)) > ty.stride().max(1) {
            refuse!("The array's elements don't fit in it.");
        }
        let (size, source) = (self.allow_size(ty.stride())?, self.fetch(source)?);
        let mut bytes = Vec::new();
        for index in 0..length.min(size as u64) {
            let item =
                self.initializer(&element, &source.part(given.stride().wrapping_mul(index), given.clone()), depth + 1)?;
            bytes.extend(self.fetch(&item)?.bytes()?);
        }
        bytes.resize(size, 0);
        Ok(Value::from_bytes(ty.clone(), bytes))
    }

    /// The value of `node`. A list in braces fills the members of a struct `ty` in order, and zeros fill the rest.
    pub(super) fn list_as(&self, ty: &Type, node: &Node) -> Result<Value> {
        let (Node::Array(items), true) = (node, ty.is_composite()) else { return self.node(node) };
        let mut members = ty.members();
        members.retain(|member| !matches!(member.place, MemberLocation::Static(_)));
        if items.len() > members.len() || !ty.bases().is_empty() {
            refuse!("The list doesn't fit the members of the struct.");
        }
        let mut bytes = vec![0; self.allow_size(ty.stride())?];
        for (member, item) in members.iter().zip(items) {
            let mut value = self.list_as(&member.ty, item)?;
            // As in C, `{0}` clears a struct whatever its first member is.
            if items.len() == 1 && self.integer(&value) == Ok(0) {
                break;
            }
            value = self.fetch(&self.initializer(&member.ty, &value, 0)?)?;
            let (start, width) = match member.place {
                MemberLocation::Bits { offset, size } => (offset, size),
                MemberLocation::Offset(offset) => (offset.saturating_mul(8), u64::MAX),
                MemberLocation::Static(_) => continue,
            };
            let bits = value.bytes()?.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1));
            for (at, bit) in (start..start.saturating_add(width)).zip(bits) {
                bytes.get_mut((at / 8) as usize).into_iter().for_each(|byte| *byte |= bit << (at % 8));
            }
        }
        Ok(Value::from_bytes(ty.clone(), bytes))
    }

    /// The bytes in `storage`, with `field` in them replaced by `number`.
    fn merge_bits(&self, storage: &Storage, field: BitField, number: u128) -> Result<Vec<u8>> {
        let bytes = Primitive::UnsignedChar.ty().array(Some(field.span() as u64));
        let around = match storage {
            Storage::Convenience { name, offset } => self.dollar(name)?.part(offset.unwrap_or(0) as u64, bytes),
            _ => Value::lazy(bytes, storage.clone()),
        };
        let mask = ((1 << field.width) - 1) << field.shift;
        let merged = little_endian(self.fetch(&around)?.bytes()?) & !mask | number << field.shift & mask;
        Ok(merged.to_le_bytes()[..field.span()].to_vec())
    }

    fn store_bytes(&self, storage: &Storage, bytes: &[u8]) -> Result<()> {
        let Storage::Convenience { name, offset } = storage else {
            self.write(storage, bytes)?;
            match *storage {
                Storage::Memory(address) => self.observe(Effect::WroteMemory(address, bytes.len())),
                Storage::Frame { location: Location::Register { register, .. }, .. } => {
                    self.observe(Effect::WroteRegister(register));
                }
                _ => {}
            }
            return Ok(());
        };
        let whole = self.dollar(name)?;
        let mut all = whole.bytes()?.to_vec();
        let part = all.get_mut(offset.unwrap_or(0)..).and_then(|rest| rest.get_mut(..bytes.len()));
        part.ok_or_else(|| Error::new("The value has no such part."))?.copy_from_slice(bytes);
        self.store.set(name, Value::from_bytes(whole.ty, all));
        Ok(())
    }

    pub(super) fn assignment(&self, operator: Option<BinaryOp>, node: &Node, source: &Node) -> Result<Value> {
        let target = self.node(node)?;
        let is_typed = operator.is_none() && !matches!(target.storage, Storage::Convenience { offset: None, .. });
        let mut source = if is_typed { self.list_as(&target.ty().referent(), source)? } else { self.node(source)? };
        if let Some(operator) = operator {
            let operands = [self.operand(&target)?, self.operand(&source)?];
            if let Some(result) = self.overloaded(&format!("operator{}=", operator.symbol()), &operands) {
                return result;
            }
            source = self.binary(operator, &target, &source)?;
        }
        let assigned = self.assign(&target, &source)?;
        if let Node::Name(name) = node
            && let Ok(Meaning::Variable(variable, 0)) = self.meaning(name)
            && let Some(pc) = self.viewpoint(&variable)?.pc
        {
            for copy in variable.copies_at(pc) {
                self.assign(&self.variable(&copy)?, &assigned)?;
            }
        }
        Ok(assigned)
    }

    pub(super) fn increment(&self, operator: BinaryOp, fixity: Fixity, target: &Node) -> Result<Value> {
        let target = self.node(target)?;
        // C++ tells the postfix operator from the prefix one by a second argument.
        let mut operands = vec![self.operand(&target)?];
        operands.extend((fixity == Fixity::Postfix).then(|| Value::int(0)));
        if let Some(result) = self.overloaded(&format!("operator{0}{0}", operator.symbol()), &operands) {
            return result;
        }
        let before = self.fetch(&self.referent(&target)?)?;
        let after = self.assign(&before, &self.binary(operator, &before, &Value::int(1))?)?;
        Ok(if fixity == Fixity::Prefix { after } else { before.detached() })
    }
}
