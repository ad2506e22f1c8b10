//! Compiles names, members and subscripts to the registers and memory that hold them.

use lanedb_symbols::{BaseLocation, MemberLocation, StaticLocation, Type, TypeKind, Variable};
use lanedb_target::{Binary, Builtin, Condition, Number};

use super::operators::Scalar;
use super::{Compiler, Form, Term, apply, plus, times};
use crate::Value;
use crate::eval::hip::HipVariable;
use crate::eval::lookup::Meaning;
use crate::eval::members::{Step, component_index, path_to};
use crate::eval::numba;
use crate::number::little_endian;
use crate::syntax::tree::{BinaryOp, Name, Node, Subscript};
use crate::types::{Primitive, TypeExt, pointer_to};

impl Compiler<'_> {
    pub(super) fn name(&self, name: &Name) -> Option<Term> {
        match self.0.meaning(name).ok()? {
            Meaning::Variable(variable, 0) if name.scopes.is_empty() || !variable.needs_frame() => {
                self.variable(&variable)
            }
            Meaning::Member(this, path) => self.follow(self.dereference(self.variable(&this)?)?, &path),
            Meaning::Constant(value) => Some(Term::constant(value)),
            Meaning::LoopIndex(index) => {
                let base = Condition::Register { register: index.base, offset: 0, stride: 0, size: 8 };
                let address = plus(base, Condition::Constant(index.offset as u64));
                Some(Term { ty: Primitive::Long.ty(), form: Form::Memory(lanedb_machine::Space::Global, address) })
            }
            Meaning::Hip(variable) if self.0.on_device() => {
                let axes = match variable {
                    HipVariable::ThreadIdx => Builtin::ThreadIdx,
                    HipVariable::BlockIdx => Builtin::BlockIdx,
                    HipVariable::BlockDim => Builtin::BlockDim,
                    HipVariable::GridDim => Builtin::GridDim,
                    HipVariable::WarpSize => return None,
                };
                Some(Term { ty: variable.value(None).ty, form: Form::Axes(axes) })
            }
            _ => None,
        }
    }

    fn variable(&self, variable: &Variable) -> Option<Term> {
        let at = self.0.viewpoint(variable).ok()?;
        let ty = variable.ty();
        let form = match variable.static_location(at)? {
            _ if let Some(copy) = self.0.interposed(variable) => {
                Form::Memory(copy.space, Condition::Constant(copy.offset))
            }
            StaticLocation::Register { register, offset, stride } => Form::Register { register, offset, stride },
            StaticLocation::Memory { space, base, offset } => {
                let base = base.map_or(Condition::Constant(0), |base| {
                    let register =
                        Condition::Register { register: base.register, offset: 0, stride: 0, size: base.size };
                    apply(Binary::ShiftRight(Number::Unsigned), register, Condition::Constant(base.shift.into()))
                });
                Form::Memory(space, plus(base, Condition::Constant(offset)))
            }
            StaticLocation::Sum { register, stride, addend } => {
                let sum =
                    plus(Condition::Register { register, offset: 0, stride, size: 4 }, Condition::Constant(addend));
                let low_half = apply(Binary::BitAnd, sum, Condition::Constant(u32::MAX.into()));
                Form::Number(Scalar::of(&ty)?.interpret(low_half))
            }
            StaticLocation::Value(bytes) => Form::Constant(Value::from_bytes(ty.clone(), bytes)),
            StaticLocation::OptimizedOut => return None,
        };
        Some(Term { ty, form })
    }

    /// The number in a scalar.
    pub(super) fn load(&self, term: Term) -> Option<Condition> {
        let (scalar, size) = (Scalar::of(&term.ty)?, term.ty.size()? as u8);
        let raw = match term.form {
            Form::Number(number) => return Some(number),
            Form::Constant(value) => Condition::Constant(little_endian(value.bytes().ok()?) as u64),
            Form::Memory(space, offset) => Condition::Load { space, offset: Box::new(offset), size },
            // A wider value continues in the next register, not in the next lane.
            Form::Register { stride, .. } if stride != 0 && u32::from(size) > stride => return None,
            Form::Register { register, offset, stride } => Condition::Register { register, offset, stride, size },
            Form::Axes(_) => return None,
        };
        Some(scalar.interpret(raw))
    }

    fn referent(&self, term: Term) -> Option<Term> {
        match term.ty.class() {
            TypeKind::Reference { target, .. } => self.target(target, term),
            _ => Some(term),
        }
    }

    fn target(&self, ty: Type, pointer: Term) -> Option<Term> {
        Some(Term { ty, form: Form::Memory(self.0.space_of(&pointer.ty), self.load(pointer)?) })
    }

    /// `term` through a reference, with an array as a pointer.
    pub(super) fn operand(&self, term: Term) -> Option<Term> {
        let term = self.referent(term)?;
        match (term.ty.class(), term.form) {
            (TypeKind::Array { element, vector: false, .. }, Form::Memory(space, offset)) => {
                Some(Term::number(pointer_to(&element, space), offset))
            }
            (_, form) => Some(Term { ty: term.ty, form }),
        }
    }

    pub(super) fn dereference(&self, pointer: Term) -> Option<Term> {
        let pointer = self.operand(pointer)?;
        self.target(pointer.ty.pointee()?, pointer)
    }

    fn part(&self, whole: Term, offset: u64, ty: Type) -> Option<Term> {
        let form = match whole.form {
            Form::Constant(value) => Form::Constant(value.part(offset, ty.clone())),
            Form::Memory(space, start) => Form::Memory(space, plus(start, Condition::Constant(offset))),
            Form::Register { register, offset: start, stride } if offset == 0 || stride == 0 => {
                Form::Register { register, offset: start.checked_add(offset.try_into().ok()?)?, stride }
            }
            Form::Axes(axis) => Form::Number(Condition::Builtin(axis((offset / 4) as u8))),
            Form::Register { .. } | Form::Number(_) => return None,
        };
        Some(Term { ty, form })
    }

    fn bit_field(&self, whole: Term, offset: u64, width: u64, ty: Type) -> Option<Term> {
        let Scalar::Integer { signed, .. } = Scalar::of(&ty)? else { return None };
        let span = (offset % 8).checked_add(width)?.div_ceil(8);
        let bytes = self.load(self.part(whole, offset / 8, crate::sized_integer(span.min(16), false))?)?;
        let shifted = apply(Binary::ShiftRight(Number::Unsigned), bytes, Condition::Constant(offset % 8));
        Some(Term::number(ty, Scalar::Integer { bits: width as u8, signed }.narrow(shifted)))
    }

    fn follow(&self, object: Term, path: &[Step]) -> Option<Term> {
        path.iter().try_fold(object, |object, step| match step {
            Step::Base(base) => match base.place {
                BaseLocation::Offset(offset) => self.part(object, offset, base.ty.clone()),
                BaseLocation::Virtual { .. } => None,
            },
            Step::Member(member) => match &member.place {
                MemberLocation::Offset(offset) => self.part(object, *offset, member.ty.clone()),
                MemberLocation::Bits { offset, size } => self.bit_field(object, *offset, *size, member.ty.clone()),
                MemberLocation::Static(variable) => self.variable(variable),
            },
            Step::Dereference(_) => self.dereference(object),
        })
    }

    pub(super) fn member(&self, object: Term, name: &str) -> Option<Term> {
        let object = self.operand(object)?;
        let object = if object.ty.pointee().is_some() { self.dereference(object)? } else { object };
        if let TypeKind::Array { element, count, .. } = object.ty.class() {
            let index = component_index(name).filter(|&index| Some(index) < count)?;
            return self.part(object, element.stride().wrapping_mul(index), element);
        }
        let path = path_to(&object.ty, name)?;
        self.follow(object, &path)
    }

    pub(super) fn subscripted(&self, array: Term, subscripts: &[Subscript<Node>]) -> Option<Term> {
        let array = self.referent(array)?;
        let index =
            |subscript: &Subscript<Node>| if let Subscript::At(index) = subscript { self.term(index) } else { None };
        let indices = subscripts.iter().map(index).collect::<Option<Vec<_>>>()?;
        match &indices[..] {
            _ if numba::is_array(&array.ty) => self.numpy_element(array, indices),
            [index] if !numba::is_sequence(&array.ty) => {
                self.dereference(self.binary(BinaryOp::Add, array, index.clone())?)
            }
            _ => None,
        }
    }

    fn numpy_element(&self, array: Term, indices: Vec<Term>) -> Option<Term> {
        let (shape, strides) = (self.member(array.clone(), "shape")?, self.member(array.clone(), "strides")?);
        if shape.ty.size()? != 8 * indices.len() as u64 {
            return None;
        }
        let element = numba::element_type(&array.ty)?;
        let data = self.member(array, "data")?;
        let (space, mut address) = (self.0.space_of(&data.ty), self.load(data)?);
        for (axis, index) in (0..).zip(indices) {
            let along = |axes: &Term| self.load(self.part(axes.clone(), 8 * axis, Primitive::Long.ty())?);
            address = plus(address, times(python_index(self.index(index)?, along(&shape)?), along(&strides)?));
        }
        Some(Term { ty: element, form: Form::Memory(space, address) })
    }
}

/// `index`, counted from the end if it is negative. Out of range it divides by zero, so that the thread stops and the
/// engine reports the error.
fn python_index(index: Condition, size: Condition) -> Condition {
    let negative = apply(Binary::Less(Number::Signed), index.clone(), Condition::Constant(0));
    let index = plus(index, times(negative, size.clone()));
    let inside = apply(Binary::Less(Number::Unsigned), index.clone(), size);
    apply(Binary::Divide(Number::Unsigned), index, inside)
}
