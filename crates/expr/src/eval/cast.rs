//! Conversions between types.

use lanedb_machine::Address;
use lanedb_symbols::{Encoding, Type, TypeKind};

use super::Evaluator;
use super::arithmetic::complex_value;
use super::lookup::Meaning;
use super::members::{fixed_offset, path_to, path_to_base};
use super::named::is_untyped_data;
use crate::error::refuse;
use crate::eval::library::wrapped_number;
use crate::number::{Numeric, complex_part};
use crate::syntax::tree::{CastKind, Node};
use crate::types::{NARROW_NULL, TypeExt, is_flat};
use crate::{Result, Value};

impl Evaluator<'_> {
    pub(super) fn cast_node(&self, kind: CastKind, ty: &Type, operand: &Node) -> Result<Value> {
        // A cast is also how the user states the type of something that has no debug information.
        let value = match operand {
            Node::Name(name) => self.meaning_value(self.meaning(name)?)?,
            Node::Call(callee, arguments) => self.call_node(callee, arguments, Some(ty))?,
            _ => self.list_as(ty, operand)?,
        };
        if is_untyped_data(value.ty()) {
            return Ok(value.part(0, ty.clone()));
        }
        self.cast(kind, ty, &value)
    }

    pub(super) fn address_of_node(&self, operand: &Node) -> Result<Value> {
        let Node::Name(name) = operand else { return self.address_of(&self.node(operand)?) };
        let class = name.scope().and_then(|scope| self.type_named(&scope, Type::is_composite));
        if let Some(class) = class
            && let Some(path) = path_to(&class, &name.last)
            && let (Some(offset), Some(member)) = (fixed_offset(&path), path.last())
        {
            let ty = Type::new(TypeKind::MemberPointer { class, target: member.ty().clone() }, None, Some(8));
            return Ok(Value::from_integer(ty, offset));
        }
        let meaning = self.meaning(name)?;
        let variable = matches!(meaning, Meaning::Variable(..));
        let value = self.referent(&self.meaning_value(meaning)?)?;
        match self.register_holding(&value) {
            Some(register) => refuse!("Address requested for identifier \"{name}\" which is in register ${register}"),
            None if variable && value.address().is_none() => {
                refuse!("Can't take address of \"{name}\" which isn't an lvalue.")
            }
            None => self.address_of(&value),
        }
    }

    /// An explicit cast. A pointer keeps its address space.
    pub(super) fn cast(&self, kind: CastKind, ty: &Type, value: &Value) -> Result<Value> {
        match ty.class() {
            TypeKind::Reference { target, .. } => {
                let pointer = self.cast(kind, &target.pointer(), &self.address_of(value)?)?;
                let address = self.target_of(&pointer)?;
                Ok(if is_flat(address.space) { pointer.part(0, ty.clone()) } else { Value::at(target, address) })
            }
            TypeKind::Pointer { target, .. } => {
                let value = self.pointer_operand(value)?;
                if value.ty().pointee().is_none() {
                    return self.convert(ty, &value);
                }
                let address = self.retarget(kind, &value, &target)?;
                let same_space = is_flat(address.space) && is_flat(self.space_of(ty));
                let ty = if same_space { ty.clone() } else { target.pointer_in(address.space) };
                Ok(Value::from_integer(ty, address.offset).spelled_generic(value.spelled_generic))
            }
            _ => self.convert(ty, value),
        }
    }

    /// As [`operand`](Self::operand), where an array that isn't in the program's memory is first put there.
    fn pointer_operand(&self, value: &Value) -> Result<Value> {
        let value = self.operand(value)?;
        match value.ty().class() {
            TypeKind::Array { vector: false, .. } => self.operand(&self.copy_to_heap(&value)?),
            _ => Ok(value),
        }
    }

    /// Where `pointer` points once it is a pointer to `target`, which may be a base or a derived class.
    fn retarget(&self, kind: CastKind, pointer: &Value, target: &Type) -> Result<Address> {
        let address = self.target_of(pointer)?;
        let source = pointer.ty().pointee().filter(|source| source.is_composite() && target.is_composite());
        let null = address.offset == 0 && is_flat(address.space);
        let Some(source) = source.filter(|_| kind != CastKind::Reinterpret && !null) else { return Ok(address) };
        let mut object = Value::at(source.clone(), address);
        if kind == CastKind::Dynamic {
            object = self.most_derived(&object).unwrap_or(object);
        }
        if let Some(path) = path_to_base(object.ty(), target) {
            return Ok(self.follow(object, &path)?.address().unwrap_or(address));
        }
        Ok(match path_to_base(target, &source).as_deref().map(fixed_offset) {
            _ if kind == CastKind::Dynamic => Address::global(0),
            Some(Some(offset)) => address.plus(offset.wrapping_neg()),
            Some(None) => return self.retarget(CastKind::Dynamic, pointer, target),
            None => address,
        })
    }

    /// `value` as the program would store it in a variable of type `ty`.
    pub fn convert(&self, ty: &Type, value: &Value) -> Result<Value> {
        let value = self.referent(value)?;
        match ty.class() {
            TypeKind::Void => Ok(Value::void()),
            _ if value.ty().is_like(ty) && value.ty().size() == ty.size() && ty.pointee().is_none() => {
                Ok(if value.bits.is_some() { self.fetch(&value)?.detached() } else { value }.part(0, ty.clone()))
            }
            TypeKind::Pointer { target, .. } => self.convert_to_pointer(ty, &target, &self.pointer_operand(&value)?),
            TypeKind::Base(Encoding::Bool) => Ok(Value::from_integer(ty.clone(), self.truth(&value)?)),
            _ if complex_part(ty).is_some() => complex_value(ty, self.complex_parts(&value)?),
            _ if Numeric::of(ty).is_some() => self.convert_to_number(ty, &self.operand(&value)?),
            _ => match (wrapped_number(ty), path_to_base(value.ty(), ty)) {
                (_, Some(path)) => self.follow(value, &path),
                (Some(number), _) => Ok(self.convert(&number, &value)?.part(0, ty.clone())),
                _ => self.reinterpret(ty, &value),
            },
        }
    }

    fn convert_to_pointer(&self, ty: &Type, target: &Type, value: &Value) -> Result<Value> {
        if !is_flat(self.space_of(ty)) && !self.truth(value)? {
            return Ok(Value::from_integer(ty.clone(), NARROW_NULL));
        }
        if value.ty().pointee().is_none() {
            return self.convert_to_number(ty, value);
        }
        let address = self.retarget(CastKind::Convert, value, target)?;
        match self.space_of(ty) {
            space if space == address.space => Ok(Value::from_integer(ty.clone(), address.offset)),
            space if is_flat(space) => Ok(Value::from_integer(ty.clone(), self.flat(address)?)),
            space => refuse!("A pointer into {} memory can't hold the address {address}.", space.name()),
        }
    }

    fn convert_to_number(&self, ty: &Type, value: &Value) -> Result<Value> {
        match value.ty().class() {
            // All 64 bits can be cast back to a pointer, so they must say which memory it is.
            TypeKind::Pointer { .. } if ty.size() >= Some(8) => {
                Ok(Value::from_integer(ty.clone(), self.flat(self.target_of(value)?)?))
            }
            TypeKind::Base(Encoding::Complex) => {
                self.convert(ty, &value.part(0, complex_part(value.ty()).unwrap_or_else(Type::void)))
            }
            _ if Numeric::of(value.ty()).is_some() => Ok(Value::from_number(ty.clone(), self.number(value)?)),
            // GDB reads on past such a class, which for an 8-bit float would pass for its value.
            _ if value.ty().is_composite() && value.ty().size() < ty.size() => refuse!("Invalid cast."),
            _ => self.reinterpret(ty, value),
        }
    }

    /// GDB's last resort: the same bytes, if there are as many or they are in memory.
    fn reinterpret(&self, ty: &Type, value: &Value) -> Result<Value> {
        match ty.class() {
            TypeKind::Array { element, count: None, .. } if element.stride() > 0 => {
                Ok(value.part(0, element.array(Some(value.ty().stride() / element.stride()))))
            }
            _ if ty.size() == value.ty().size() || value.address().is_some() => Ok(value.part(0, ty.clone())),
            _ => refuse!("Invalid cast."),
        }
    }
}
