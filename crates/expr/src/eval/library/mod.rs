//! What the types of well-known libraries stand for, whatever their members are.
//!
//! The layouts are libstdc++'s, HIP's and CUDA's. A type that doesn't fit its layout stays a plain struct.

mod containers;
mod operators;

use lanedb_symbols::{CompositeKind, Encoding, Member, Type};

pub use containers::{Container, ContainerKind};

use crate::eval::members::path_to;
use crate::types::{Primitive, TypeExt, template_name};
use crate::{Evaluator, Grid, Python, Result, Value};

/// A value as its user thinks of it.
#[derive(Debug)]
pub enum View {
    /// A wrapper around this value.
    Same(Value),
    /// A string, as an array of its characters.
    Text(Value),
    /// A standard container.
    Container(Container),
    /// A smart pointer.
    Pointer {
        /// The plain pointer.
        pointer: Value,
        /// How many shared and weak pointers there are, if it is one of those and not empty.
        counts: Option<(i128, i128)>,
    },
    /// A `std::optional`.
    Optional(Option<Value>),
    /// A Python tuple.
    Tuple(Vec<Value>),
    /// Any other value of Python's.
    Python(Python),
    /// A Python complex number.
    Complex([Value; 2]),
    /// A slice of a NumPy array.
    Slice(Grid),
    /// A NumPy array's descriptor, whose members are to be taken as C's.
    Descriptor,
}

/// The number that a class such as `__half` is nothing but.
pub(crate) fn wrapped_number(ty: &Type) -> Option<Type> {
    if ty.size() != Some(2) {
        return None;
    }
    let name = ty.stripped().name()?;
    let encoding = match name.as_str() {
        "__half" | "__half_raw" | "c10::Half" | "Eigen::half" | "cutlass::half_t" => Encoding::Float,
        "__hip_bfloat16"
        | "hip_bfloat16"
        | "__nv_bfloat16"
        | "c10::BFloat16"
        | "Eigen::bfloat16"
        | "rocblas_bfloat16"
        | "cutlass::bfloat16_t" => Encoding::BrainFloat,
        _ => return None,
    };
    Some(Type::base(&name, encoding, 2))
}

/// The struct of `x`, `y`, `z` and `w` that one of HIP's `float4` and its kin amounts to.
pub(crate) fn short_vector(ty: &Type) -> Option<Type> {
    let (element, count) = match template_name(ty)?.as_str() {
        "HIP_vector_type" => {
            let arguments = ty.template_arguments();
            (arguments.first()?.ty.clone(), usize::try_from(arguments.get(1)?.value?).ok()?)
        }
        "__half2" => (Type::base("__half", Encoding::Float, 2), 2),
        "__hip_bfloat162" => (Type::base("__hip_bfloat16", Encoding::BrainFloat, 2), 2),
        _ => return None,
    };
    let names = ["x", "y", "z", "w"].into_iter().take(count);
    let members =
        names.zip(0..).map(|(name, index)| Member::at(name, element.clone(), element.stride().wrapping_mul(index)));
    Some(Type::structure(CompositeKind::Struct, None, ty.size()?, members.collect()))
}

/// Anything else in a smart pointer could be that smart pointer again.
fn plain_pointer(value: Option<Value>) -> Option<Value> {
    value.filter(|value| value.ty().pointee().is_some())
}

fn type_argument(ty: &Type, index: usize) -> Option<Type> {
    ty.template_arguments().into_iter().nth(index).map(|argument| argument.ty)
}

impl Evaluator<'_> {
    /// What `value` stands for, if its type is a library's. An error means that it is damaged or not yet constructed.
    pub fn view(&self, value: &Value) -> Option<Result<View>> {
        if let Some(view) = self.python_view(value) {
            return Some(view);
        }
        if !value.ty().is_composite() {
            return None;
        }
        if let Some(plain) = wrapped_number(value.ty()).or_else(|| short_vector(value.ty())) {
            return Some(Ok(View::Same(value.part(0, plain))));
        }
        if let Some(characters) = self.string_contents(value) {
            return Some(characters.map(View::Text));
        }
        let template = template_name(value.ty())?;
        match template.as_str() {
            "std::array" => Some(Ok(View::Same(self.inner(value, &["_M_elems"])?))),
            "std::pair" => {
                let (first, second) = (path_to(value.ty(), "first")?, path_to(value.ty(), "second")?);
                let member = |name, path: &[_]| {
                    let offset = crate::eval::members::fixed_offset(path)?;
                    Some(Member::at(name, path.last()?.ty().clone(), offset))
                };
                let members = vec![member("first", &first)?, member("second", &second)?];
                Some(Ok(View::Same(
                    value.part(0, Type::structure(CompositeKind::Struct, None, value.ty().size()?, members)),
                )))
            }
            "std::unique_ptr" => Some(Ok(View::Pointer { pointer: self.unique_pointer(value)?, counts: None })),
            "std::shared_ptr" | "std::weak_ptr" => {
                let (pointer, block) =
                    (plain_pointer(self.inner(value, &["_M_ptr"]))?, self.inner(value, &["_M_refcount", "_M_pi"])?);
                Some(self.reference_counts(&block).map(|counts| View::Pointer { pointer, counts }))
            }
            "std::optional" => {
                let engaged = self.truth(&self.inner(value, &["_M_payload", "_M_engaged"])?);
                let held = self.inner(value, &["_M_payload", "_M_payload", "_M_value"])?;
                Some(engaged.map(|engaged| View::Optional(engaged.then_some(held))))
            }
            _ => self.container(value, template).map(|container| container.map(View::Container)),
        }
    }

    /// A member of a member of `value`.
    fn inner(&self, value: &Value, names: &[&str]) -> Option<Value> {
        names.iter().try_fold(value.clone(), |outer, name| {
            let path = path_to(outer.ty(), name)?;
            self.follow(outer, &path).ok()
        })
    }

    /// The characters of a `std::string` or a `std::string_view`, as an array.
    pub(crate) fn string_contents(&self, value: &Value) -> Option<Result<Value>> {
        if let Some(text) = self.python_text(value) {
            return Some(Ok(text));
        }
        // By offsets and by name, as the members may not be described.
        let (pointer_at, length_at) = match template_name(value.ty())?.as_str() {
            "std::__cxx11::basic_string" => (0, 8),
            "std::basic_string_view" => (8, 0),
            _ => return None,
        };
        let character = match value.ty().stripped().name()?.split(['<', ',', '>']).nth(1)? {
            "char" => Primitive::Char.ty(),
            other => crate::types::well_known(other)?,
        };
        let length = self.integer(&value.part(length_at, Primitive::UnsignedLong.ty()));
        let start = self.target_of(&value.part(pointer_at, character.pointer()));
        Some(start.and_then(|start| Ok(Value::at(character.array(Some(length? as u64)), start))))
    }

    fn unique_pointer(&self, value: &Value) -> Option<Value> {
        plain_pointer(self.tuple_elements(&self.inner(value, &["_M_t", "_M_t"])?)?.into_iter().next())
    }

    fn reference_counts(&self, block: &Value) -> Result<Option<(i128, i128)>> {
        let block = self.target_of(block)?;
        if block.offset == 0 {
            return Ok(None);
        }
        let count = |offset| self.integer(&Value::at(Primitive::Int.ty(), block.plus(offset)));
        let (shared, weak) = (count(8)?, count(12)?);
        // The shared pointers together hold one weak reference.
        Ok(Some((shared, weak - i128::from(shared > 0))))
    }
}
