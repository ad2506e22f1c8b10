//! Python's arrays, tuples and complex numbers, as Numba describes them.

use lanedb_symbols::{CompositeKind, Encoding, Language, Member, Type, TypeKind};

use crate::error::refuse;
use crate::eval::grid::{Grid, slice};
use crate::eval::python::{is_record, numba_type};
use crate::number::Number;
use crate::syntax::tree::{BinaryOp, Subscript};
use crate::types::{MAX_NESTING, Primitive, TypeExt};
use crate::{Error, Evaluator, Result, Value, View};

/// The name of the descriptors that slicing makes, and of those of the interpreter's arrays.
const SLICE: &str = "numpy.ndarray";

/// Whether Numba describes `ty`, or it was built here from Numba's name for it.
fn may_be_numbas(ty: &Type) -> bool {
    ty.language() == Language::Python || (ty.object().is_none() && !matches!(ty.class(), TypeKind::Base(_)))
}

pub(crate) fn name_starts(ty: &Type, prefixes: &[&str]) -> bool {
    may_be_numbas(ty) && ty.stripped().name().is_some_and(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
}

fn is_slice(ty: &Type) -> bool {
    ty.name().is_some_and(|name| name == SLICE)
}

pub(crate) fn is_array(ty: &Type) -> bool {
    let has = |name| ty.members().iter().any(|member| member.name.as_deref() == Some(name));
    is_slice(ty)
        || name_starts(ty, &["array("]) && has("data")
        || (ty.language() == Language::Python && ["data", "shape", "strides"].into_iter().all(has))
}

fn is_tuple(ty: &Type) -> bool {
    name_starts(ty, &["Tuple(", "UniTuple("])
        || (ty.language() == Language::Python && matches!(ty.class(), TypeKind::Array { .. }))
}

/// Whether subscripts of `ty` follow Python's rules.
pub(crate) fn is_sequence(ty: &Type) -> bool {
    is_array(ty) || is_tuple(ty)
}

/// C's complex type with the layout of `ty`, if that is one of Numba's.
pub(crate) fn as_complex(ty: &Type) -> Option<Type> {
    let name = ty.stripped().name().filter(|_| name_starts(ty, &["complex"]))?;
    scalar_type(name.split(' ').next()?)
}

pub(crate) fn scalar_type(dtype: &str) -> Option<Type> {
    let (kind, bits) = dtype.split_at(dtype.find(|c: char| c.is_ascii_digit()).unwrap_or(dtype.len()));
    let encoding = match kind {
        "bool" | "boolean" => return Some(Type::base("bool", Encoding::Bool, 1)),
        "int" => Encoding::Signed,
        "uint" => Encoding::Unsigned,
        "float" => Encoding::Float,
        "complex" => Encoding::Complex,
        _ => return None,
    };
    Some(Type::base(dtype, encoding, bits.parse::<u64>().ok()? / 8))
}

/// What a block of a Triton kernel is called, which is an array to C.
const TRITON_BLOCK: &str = "tl.tensor";

/// The type of an array's elements. `data` points to LLVM's type for them, which has no sign, so the array's own name
/// comes first: `array(int32, 1d, C)`, `DpnpNdArray(dtype=int32, ...)`.
pub(crate) fn element_type(array: &Type) -> Option<Type> {
    let from_name = || {
        let name = array.stripped().name()?;
        let element = name.split_once('(')?.1.trim_start_matches("dtype=");
        if element.starts_with("Record(") { numba_type(element) } else { scalar_type(element.split(',').next()?) }
    };
    from_name()
        .or_else(|| array.members().into_iter().find(|member| member.name.as_deref() == Some("data"))?.ty.pointee())
}

impl Evaluator<'_> {
    pub(crate) fn python_view(&self, value: &Value) -> Option<Result<View>> {
        let ty = value.ty();
        if is_slice(ty) {
            return self.numpy_array(value).map(|grid| grid.map(View::Slice));
        }
        if ty.name().is_some_and(|name| name == TRITON_BLOCK) {
            return Some(self.grid(&value.part(0, ty.stripped())).map(View::Slice));
        }
        if is_array(ty) {
            return Some(Ok(View::Descriptor));
        }
        if is_tuple(ty) || is_record(ty) {
            return Some(self.tuple_items(value).map(View::Tuple));
        }
        if let Some(python) = self.python(value) {
            return Some(python.map(View::Python));
        }
        let own = || (matches!(ty.name()?.as_str(), "complex64" | "complex128")).then(|| ty.clone());
        let part = crate::complex_part(&as_complex(ty).or_else(own)?)?;
        Some(Ok(View::Complex([0, part.stride()].map(|offset| value.part(offset, part.clone())))))
    }

    fn tuple_items(&self, tuple: &Value) -> Result<Vec<Value>> {
        const LONGEST_TUPLE: u64 = 1000;
        match tuple.ty().class() {
            TypeKind::Array { element, count, .. } => {
                let element = element_type(tuple.ty()).unwrap_or(element);
                let indices = 0..count.unwrap_or(0).min(LONGEST_TUPLE);
                Ok(indices.map(|index| tuple.part(element.stride().wrapping_mul(index), element.clone())).collect())
            }
            _ => tuple.ty().members().iter().map(|member| self.field(tuple, member)).collect(),
        }
    }

    pub(crate) fn numpy_array(&self, array: &Value) -> Option<Result<Grid>> {
        let element = element_type(array.ty()).filter(|_| is_array(array.ty()))?;
        let numbers = |name| -> Result<Vec<i64>> {
            let numbers = self.member(array, name)?;
            let axes = 0..(numbers.ty().stride() / 8).min(MAX_NESTING as u64);
            axes.map(|axis| Ok(self.integer(&numbers.part(8 * axis, Primitive::Long.ty()))? as i64)).collect()
        };
        let read = || {
            let origin = Value::at(element.clone(), self.address(&self.member(array, "data")?)?);
            let shape = numbers("shape")?.into_iter().map(|side| side.max(0) as u64).collect();
            Ok(Grid { element: element.clone(), shape, strides: numbers("strides")?, origin, start: 0 })
        };
        Some(read())
    }

    /// Python's `len`.
    pub(crate) fn length(&self, value: &Value) -> Result<u64> {
        let value = self.referent(value)?;
        match self.view(&value).transpose()? {
            Some(View::Tuple(items)) => Ok(items.len() as u64),
            Some(View::Container(container)) => Ok(container.length),
            Some(View::Python(python)) if let Some(length) = python.length() => Ok(length),
            _ => self.grid(&value)?.shape.first().copied().ok_or_else(|| Error::new("len() of unsized object")),
        }
    }

    /// The attributes that a NumPy array has and its descriptor lacks.
    pub(crate) fn array_attribute(&self, array: &Value, name: &str) -> Option<Result<Value>> {
        let attribute: fn(Grid) -> Value = match name {
            "size" => |grid| Value::long(grid.count() as i64),
            "ndim" => |grid| Value::long(grid.shape.len() as i64),
            _ => return None,
        };
        Some(self.numpy_array(array)?.map(attribute))
    }

    pub(crate) fn python_subscript(&self, value: &Value, subscripts: &[Subscript<i128>]) -> Result<Value> {
        if let ([Subscript::At(index)], true) = (subscripts, is_tuple(value.ty())) {
            let items = self.tuple_items(value)?;
            let position = if *index < 0 { index + items.len() as i128 } else { *index };
            let item = usize::try_from(position).ok().and_then(|position| items.into_iter().nth(position));
            return item.ok_or_else(|| Error::new("tuple index out of range"));
        }
        if let ([Subscript::Slice(bounds)], Some(_)) = (subscripts, value.ty().pointee()) {
            return self.pointer_slice(value, *bounds);
        }
        let mut grid = self.grid(value)?;
        if self.wants_types_only() && is_array(value.ty()) {
            grid.shape.fill(i64::MAX as u64);
        }
        let grid = grid.select(subscripts)?;
        match grid.first().address() {
            _ if grid.shape.is_empty() => Ok(grid.first()),
            Some(first) if is_array(value.ty()) => {
                Ok(descriptor(&grid.element, first.offset, &grid.shape, &grid.strides))
            }
            _ => {
                let ty = grid.shape.iter().rev().fold(grid.element.clone(), |inner, &side| inner.array(Some(side)));
                self.allow_size(ty.stride())?;
                Ok(Value::from_bytes(ty, self.grid_bytes(&grid)?))
            }
        }
    }

    /// `pointer[start:stop]`, which is `pointer[start]@(stop - start)`.
    fn pointer_slice(&self, pointer: &Value, bounds: [Option<i128>; 3]) -> Result<Value> {
        let [start @ (None | Some(0..)), Some(stop @ 0..), None] = bounds else {
            refuse!("A slice of a pointer needs an end, and can't have a step or a negative bound.");
        };
        let (first, count, _) = slice([start, Some(stop), None], u64::MAX)?;
        let offset = Value::from_number(Primitive::Long.ty(), Number::Integer(first));
        let first = self.dereference(&self.binary(BinaryOp::Add, pointer, &offset)?)?;
        Ok(first.part(0, first.ty().array(Some(count))))
    }
}

fn tuple_type(count: usize) -> Type {
    let kind = TypeKind::Array { element: Primitive::Long.ty(), count: Some(count as u64), vector: false };
    Type::new(kind, Some(&format!("UniTuple(int64 x {count})")), None)
}

pub(crate) fn tuple_of(numbers: &[u64]) -> Value {
    Value::from_bytes(tuple_type(numbers.len()), numbers.iter().flat_map(|number| number.to_le_bytes()).collect())
}

/// A value that describes an array whose first element is at `data`, as Numba would.
pub(crate) fn descriptor(element: &Type, data: u64, shape: &[u64], strides: &[i64]) -> Value {
    let axes = tuple_type(shape.len());
    let members = vec![
        Member::at("data", element.pointer(), 0),
        Member::at("shape", axes.clone(), 8),
        Member::at("strides", axes.clone(), 8 + axes.stride()),
    ];
    let words = [data].into_iter().chain(shape.iter().copied()).chain(strides.iter().map(|&stride| stride as u64));
    let ty = Type::structure(CompositeKind::Struct, Some(SLICE), 8 + 2 * axes.stride(), members);
    Value::from_bytes(ty, words.flat_map(u64::to_le_bytes).collect())
}
