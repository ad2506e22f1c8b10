//! NumPy's arrays and PyTorch's tensors.

use crate::{Object, Reader};

const MOST_DIMENSIONS: u64 = 64;
/// How deep records may nest.
const DEEPEST: u32 = 8;

/// NumPy's numbers by their letters, with their sizes.
const NUMBERS: [(u8, &str, u64); 16] = [
    (b'?', "bool", 1),
    (b'b', "int8", 1),
    (b'B', "uint8", 1),
    (b'h', "int16", 2),
    (b'H', "uint16", 2),
    (b'i', "int32", 4),
    (b'I', "uint32", 4),
    (b'l', "int64", 8),
    (b'L', "uint64", 8),
    (b'q', "int64", 8),
    (b'Q', "uint64", 8),
    (b'e', "float16", 2),
    (b'f', "float32", 4),
    (b'd', "float64", 8),
    (b'F', "complex64", 8),
    (b'D', "complex128", 16),
];

/// PyTorch's `ScalarType`, in order.
const TORCH_TYPES: [&str; 16] = [
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "float32",
    "float64",
    "complex32",
    "complex64",
    "complex128",
    "bool",
    "qint8",
    "quint8",
    "qint32",
    "bfloat16",
];

/// The type of an array's elements.
#[derive(Clone, Debug)]
pub enum Dtype {
    /// A number, by NumPy's name for it.
    Number(&'static str),
    /// The name, type and offset of each field, and the size of them all.
    Record(Vec<(String, Dtype, u64)>, u64),
}

/// Elements in memory.
#[derive(Clone, Debug)]
pub struct Array {
    /// The address of the first.
    pub data: u64,
    /// Their type.
    pub dtype: Dtype,
    /// How many there are along each axis.
    pub shape: Vec<u64>,
    /// The bytes from one to the next along each axis.
    pub strides: Vec<i64>,
}

/// A PyTorch tensor.
#[derive(Clone, Debug)]
pub struct Tensor {
    /// How many elements there are along each axis.
    pub shape: Vec<u64>,
    /// The name of their type.
    pub dtype: String,
    /// Where they are, as `cpu` or `cuda:0`.
    pub device: String,
    /// The elements, if it has any storage and NumPy has their type.
    pub elements: Option<Array>,
}

impl Array {
    /// The number in an object of the class `name`, if that is one of NumPy's.
    pub(crate) fn of_scalar(name: &str, object: u64) -> Option<Array> {
        let name = name.strip_prefix("numpy.")?.trim_end_matches('_');
        let &(_, name, _) = NUMBERS.iter().find(|number| number.1 == name)?;
        Some(Array { data: object.wrapping_add(16), dtype: Dtype::Number(name), shape: vec![], strides: vec![] })
    }
}

impl Reader<'_> {
    /// The NumPy array at `object`, if that is one.
    pub fn ndarray_at(&self, object: u64) -> Option<Array> {
        let is_ndarray = |&class: &u64| self.class_name(class).is_some_and(|name| name == "numpy.ndarray");
        self.classes(object).iter().any(is_ndarray).then(|| self.ndarray(object))?
    }

    pub(crate) fn ndarray(&self, object: u64) -> Option<Array> {
        let dimensions = Some(self.int(object, 24)? as u64).filter(|&count| count <= MOST_DIMENSIONS)?;
        let axes = |offset| self.words(self.word(object, offset)?, 0, dimensions);
        Some(Array {
            data: self.word(object, 16)?,
            dtype: self.dtype(self.word(object, 56)?, 0)?,
            shape: axes(32)?,
            strides: axes(40)?.into_iter().map(|stride| stride as i64).collect(),
        })
    }

    fn dtype(&self, descriptor: u64, depth: u32) -> Option<Dtype> {
        let [letter, order] = self.array(descriptor, 25)?;
        if letter != b'V' {
            let number = NUMBERS.iter().find(|number| number.0 == letter && order != b'>');
            return number.map(|number| Dtype::Number(number.1));
        }
        // NumPy 2 moved the size, the fields and their names.
        let is = |offset, class: &str| self.class(self.word(descriptor, offset)?).filter(|name| name == class);
        let layouts = [(32, 48), (40, 96)].into_iter();
        let (size, fields) = layouts.filter(|_| depth < DEEPEST).find(|&(_, fields)| is(fields, "dict").is_some())?;
        let field = |(name, entry)| match self.tuple_items(entry)?[..] {
            [dtype, offset, ..] if let Object::Integer(offset) = self.integer(offset)? => {
                Some((name, self.dtype(dtype, depth + 1)?, offset as u64))
            }
            _ => None,
        };
        let fields = self.named_entries(self.word(descriptor, fields)?)?.into_iter().map(field);
        Some(Dtype::Record(fields.collect::<Option<_>>()?, self.int(descriptor, size)? as u64))
    }

    /// PyTorch's layouts change with its releases. The shape is where the count of elements that follows agrees with it.
    pub(crate) fn tensor(&self, object: u64) -> Option<Tensor> {
        const INLINE_AXES: u64 = 5;
        let is_pointer = |&word: &u64| word > 0xffff;
        let tensor = [16, 24]
            .into_iter()
            .find_map(|offset| self.word(object, offset).filter(|word| word & 7 == 0 && is_pointer(word)))?;
        let (at, shape, strides) = (48..=88).step_by(8).find_map(|at| {
            let count = self.word(tensor, at).filter(|&count| count <= MOST_DIMENSIONS)?;
            let (start, gap) =
                if count <= INLINE_AXES { (tensor + at + 8, INLINE_AXES) } else { (self.word(tensor, at + 8)?, count) };
            let (shape, strides) = (self.words(start, 0, count)?, self.words(start, 8 * gap, count)?);
            let elements = shape.iter().try_fold(1u64, |product, &side| product.checked_mul(side))?;
            let has_device = self.byte(tensor, at + 108)? == 1;
            (has_device && self.word(tensor, at + 96)? == elements).then_some((at, shape, strides))
        })?;
        let [dtype, _, device, index] = self.array(tensor, at + 104)?;
        let dtype =
            TORCH_TYPES.get(usize::from(dtype)).map_or_else(|| format!("<type {dtype}>"), |&name| name.to_owned());
        let elements = || {
            let &(_, name, size) = NUMBERS.iter().find(|number| number.1 == dtype)?;
            // The storage comes after the counts of references, which take one word or two.
            let header =
                [16, 24].into_iter().find(|&offset| self.word(tensor, offset).is_some_and(|word| is_pointer(&word)))?;
            let start = self.pointer(self.word(tensor, header)?, header)?;
            Some(Array {
                data: start.wrapping_add(self.word(tensor, at + 88)?.wrapping_mul(size)),
                dtype: Dtype::Number(name),
                shape: shape.clone(),
                strides: strides.iter().map(|stride| stride.wrapping_mul(size) as i64).collect(),
            })
        };
        let device = match device {
            0 => "cpu".to_owned(),
            1 | 6 => format!("cuda:{index}"),
            9 => "meta".to_owned(),
            12 => format!("xpu:{index}"),
            other => format!("<device {other}>"),
        };
        Some(Tensor { elements: elements(), shape, dtype, device })
    }
}
