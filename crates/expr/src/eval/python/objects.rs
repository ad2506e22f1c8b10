//! CPython's objects, and the variables of the frames that it interprets.
//!
//! An object's value is a handle: its address, and the version of Python that lays it out.

use lanedb_cpython::{Array, Dtype, Object, Reader, Tensor, Variable, Version};
use lanedb_machine::Address;
use lanedb_symbols::{CompositeKind, Encoding, Member, Type};

use super::typed::record;
use super::{Items, Python, Source};
use crate::eval::numba::{descriptor, scalar_type, tuple_of};
use crate::number::Number;
use crate::types::Primitive;
use crate::{Error, Evaluator, Gap, NamedValue, Result, Value};

const ADDRESS: &str = "PyObject";

pub(super) fn handle(class: &str, version: Version, object: u64) -> Value {
    let members = vec![Member::at(ADDRESS, Type::void().pointer(), 0), Member::at("minor", Primitive::Long.ty(), 8)];
    let ty = Type::structure(CompositeKind::Struct, Some(class), 16, members);
    Value::from_bytes(ty, [object, version.minor().into()].into_iter().flat_map(u64::to_le_bytes).collect())
}

/// `None`, where there may be no interpreter to have one.
pub(crate) fn none() -> Value {
    Value::from_bytes(Type::structure(CompositeKind::Struct, Some("NoneType"), 0, Vec::new()), Vec::new())
}

fn element_type(dtype: &Dtype) -> Option<Type> {
    match dtype {
        Dtype::Number(name) => scalar_type(name),
        Dtype::Record(fields, size) => {
            let member = |(name, dtype, offset): &(String, _, _)| Some(Member::at(name, element_type(dtype)?, *offset));
            Some(record(fields.iter().map(member).collect::<Option<_>>()?, *size))
        }
    }
}

fn array_value(array: &Array) -> Option<Value> {
    let element = element_type(&array.dtype)?;
    Some(match array.shape.is_empty() {
        true => Value::at(element, Address::global(array.data)),
        false => descriptor(&element, array.data, &array.shape, &array.strides),
    })
}

fn tensor_attributes(tensor: &Tensor) -> Vec<(String, Value)> {
    let word = |text: String| {
        let size = text.len() as u64;
        Value::from_bytes(Type::structure(CompositeKind::Struct, Some(WORD), size, Vec::new()), text.into_bytes())
    };
    let attributes = [
        ("shape", tuple_of(&tensor.shape)),
        ("dtype", word(format!("torch.{}", tensor.dtype))),
        ("device", word(format!("'{}'", tensor.device))),
    ];
    attributes.map(|(name, value)| (name.to_owned(), value)).into()
}

/// The type of a value whose bytes are the text that it is shown as.
const WORD: &str = "tensor attribute";

fn damaged(object: u64) -> Error {
    Error::new(format!("There is no Python object at {object:#x}."))
}

impl Evaluator<'_> {
    fn with_reader<T>(&self, version: Version, work: impl FnOnce(Reader<'_>) -> T) -> T {
        work(Reader::new(version, &|address, bytes| self.context.read_memory(Address::global(address), bytes).is_ok()))
    }

    /// The value of the object at this address. An array is a descriptor, as in compiled code.
    pub(super) fn boxed(&self, version: Version, object: u64) -> Result<Value> {
        self.with_reader(version, |reader| {
            let array = reader.ndarray_at(object).filter(|array| !array.shape.is_empty());
            let class = || Some(handle(&reader.class(object)?, version, object));
            array.and_then(|array| array_value(&array)).or_else(class).ok_or_else(|| damaged(object))
        })
    }

    fn handle_of(&self, value: &Value) -> Option<(Version, u64)> {
        let ty = value.ty();
        (ty.object().is_none() && ty.members().first()?.name.as_deref() == Some(ADDRESS)).then_some(())?;
        let word = |offset| self.integer(&value.part(offset, Primitive::UnsignedLong.ty())).ok();
        Some((Version::new(word(8)? as u8)?, word(0)? as u64))
    }

    pub(super) fn object_contents(&self, value: &Value) -> Option<Result<Python>> {
        match value.ty().object().is_none().then(|| value.ty().name())??.as_str() {
            WORD => return Some(Ok(Python::Described(String::from_utf8_lossy(value.raw_bytes()?).into_owned()))),
            "NoneType" => return Some(Ok(Python::None)),
            _ => {}
        }
        let (version, object) = self.handle_of(value)?;
        Some(self.with_reader(version, |reader| self.contents(reader, version, object)).ok_or_else(|| damaged(object)))
    }

    fn contents(&self, reader: Reader<'_>, version: Version, object: u64) -> Option<Python> {
        let items = |objects| Items(Source::Objects(version, objects));
        let number =
            |name, encoding, size, number| Python::Number(Value::from_number(Type::base(name, encoding, size), number));
        Some(match reader.object(object)? {
            Object::None => Python::None,
            Object::Bool(truth) => number("bool", Encoding::Bool, 1, Number::Integer(truth.into())),
            Object::Integer(integer) => {
                let size = if i64::try_from(integer).is_ok() { 8 } else { 16 };
                number("int", Encoding::Signed, size, Number::Integer(integer))
            }
            Object::Float(float) => number("float", Encoding::Float, 8, Number::Float(float)),
            Object::Complex(parts) => {
                Python::Number(Value::from_bytes(scalar_type("complex128")?, parts.map(f64::to_le_bytes).concat()))
            }
            Object::Text(text, length) => Python::Text(text, length),
            Object::Bytes(bytes, length) => Python::Bytes(bytes, length),
            Object::Items(collection, objects) => Python::Items(collection, items(objects)),
            Object::Dict(entries) => {
                let (keys, values) = entries.into_iter().unzip();
                Python::Dict(items(keys), items(values))
            }
            Object::Array(array) => Python::Number(array_value(&array)?),
            Object::Tensor(tensor) => Python::Object("tensor".to_owned(), tensor_attributes(&tensor)),
            Object::Described(text) => Python::Described(text),
            Object::Instance => {
                let attribute = |(name, object)| Some((name, self.boxed(version, object).ok()?));
                let attributes: Vec<_> = reader.attributes(object).into_iter().filter_map(attribute).collect();
                match attributes.is_empty() {
                    true => Python::Described(format!("<{} object at {object:#x}>", reader.class(object)?)),
                    false => Python::Object(reader.class(object)?, attributes),
                }
            }
        })
    }

    pub(super) fn object_attribute(&self, value: &Value, name: &str) -> Option<Result<Value>> {
        let (version, object) = self.handle_of(value).filter(|_| name != ADDRESS)?;
        Some(match self.with_reader(version, |reader| reader.attribute(object, name)) {
            Some(attribute) => self.boxed(version, attribute),
            None => {
                let class = value.ty().name().unwrap_or_default();
                Err(Error::new(format!("'{class}' object has no attribute '{name}' that can be read from memory.")))
            }
        })
    }

    /// A tensor's elements, as an array.
    pub(crate) fn tensor_elements(&self, value: &Value) -> Option<Value> {
        let (version, object) = self.handle_of(value)?;
        let Object::Tensor(tensor) = self.with_reader(version, |reader| reader.object(object))? else { return None };
        array_value(&tensor.elements?)
    }

    /// The parameters of a frame that CPython interprets, or its other variables.
    pub(crate) fn interpreted_variables(&self, arguments: bool) -> Option<Vec<NamedValue>> {
        let frame = self.context.interpreted()?;
        // A module's variables include its functions, classes and imports, and what the interpreter notes about it.
        let is_listed = |reader: Reader<'_>, variable: &Variable| {
            let object = || variable.object.and_then(|object| reader.object(object));
            let is_code = || matches!(object(), Some(Object::Described(text)) if text.starts_with('<'));
            let is_noise = frame.function == "<module>" && (variable.name.starts_with("__") || is_code());
            variable.is_argument == arguments && !is_noise
        };
        let variables = self.with_reader(frame.version, |reader| {
            reader.variables(&frame).into_iter().flatten().filter(|it| is_listed(reader, it)).collect::<Vec<_>>()
        });
        let named = |variable: Variable| NamedValue {
            value: self.assigned(frame.version, variable.object),
            name: variable.name,
        };
        Some(variables.into_iter().map(named).collect())
    }

    /// What `name` means in a frame that CPython interprets.
    pub(crate) fn interpreted_variable(&self, name: &str) -> Option<Value> {
        let frame = self.context.interpreted()?;
        let object = self.with_reader(frame.version, |reader| {
            let local = reader.variables(&frame).into_iter().flatten().find(|variable| variable.name == name);
            local.map(|variable| variable.object).or_else(|| reader.global(&frame, name).map(Some))
        });
        self.assigned(frame.version, object?).ok()
    }

    fn assigned(&self, version: Version, object: Option<u64>) -> Result<Value> {
        let unassigned = || Value::missing(Type::base("object", Encoding::Unsigned, 8), Gap::Unassigned);
        object.map_or_else(|| Ok(unassigned()), |object| self.boxed(version, object))
    }
}
