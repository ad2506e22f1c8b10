//! Registers as values.

use lanedb_machine::Address;
use lanedb_symbols::{CompositeKind, Encoding, Enumerator, Location, Member, Signature, Type, TypeKind};
use lanedb_target::{RegisterInfo, RegisterKind, ReturnLocation};

use super::Evaluator;
use crate::number::little_endian;
use crate::types::{Primitive, TypeExt, sized_integer};
use crate::value::{Contents, Storage};
use crate::{Error, Gap, Result, Value};

const FLAGS: &str = "register_flags";

/// Whether `ty` is that of a register of named fields. Each of its enumerators is the mask of one field.
pub fn is_register_flags(ty: &Type) -> bool {
    ty.name().is_some_and(|name| name == FLAGS)
}

impl Evaluator<'_> {
    /// The register that the user calls `name`.
    pub fn register_named(&self, name: &str) -> Option<RegisterInfo> {
        let architecture = self.context.architecture()?;
        let registers = architecture.registers();
        let by_role = || {
            let register = match name {
                "pc" => architecture.program_counter(),
                "sp" => architecture.stack_pointer()?,
                "fp" => architecture.frame_pointer()?,
                _ => return None,
            };
            registers.iter().find(|info| info.register == register)
        };
        let whole = registers.iter().find(|info| info.name == name).or_else(by_role).cloned();
        whole.or_else(|| registers.iter().find_map(|info| low_part(info, name)))
    }

    /// The value of a register in this frame, fetched.
    pub fn register(&self, info: &RegisterInfo) -> Result<Value> {
        let ty = register_type(info);
        let place =
            Storage::Frame { location: Location::Register { register: info.register, offset: 0 }, offset: 0, depth: 0 };
        Ok(match self.read_register(self.context, info.register)? {
            Some(bytes) => Value::lazy(ty, place).with_contents(Contents { bytes, gaps: Vec::new() }),
            None => Value::missing(ty, Gap::NotSaved),
        })
    }

    /// The name of the register that holds all of `value`.
    pub(super) fn register_holding(&self, value: &Value) -> Option<String> {
        let Storage::Frame { location: Location::Register { register, .. }, .. } = value.storage else { return None };
        let architecture = self.context.architecture()?;
        architecture.registers().iter().find(|info| info.register == register).map(|info| info.name.clone())
    }

    /// The value that a function has just returned, fetched.
    pub fn returned(&self, ty: &Type, location: &ReturnLocation) -> Result<Value> {
        let read = |register| self.context.read_register(register)?.ok_or(Error::OptimizedOut);
        let parts = match location {
            ReturnLocation::Registers(parts) => parts,
            ReturnLocation::Memory(register) => {
                return self.fetch(&Value::at(ty.clone(), Address::global(little_endian(&read(*register)?) as u64)));
            }
        };
        let mut bytes = vec![0; self.allow_size(ty.stride())?];
        for part in parts {
            let source = read(part.register)?.into_iter().skip(part.register_offset).take(part.size);
            bytes.iter_mut().skip(part.value_offset).zip(source).for_each(|(byte, source)| *byte = source);
        }
        Ok(Value::from_bytes(ty.clone(), bytes))
    }
}

/// The low part of a 64-bit register, if `name` is what x86-64 assembly calls it: `eax`, `ax`, `al`, `r8d`.
fn low_part(whole: &RegisterInfo, name: &str) -> Option<RegisterInfo> {
    let stem = whole.name.strip_prefix('r').filter(|stem| whole.size == 8 && *stem != "ip")?;
    let spellings = match stem.starts_with(|c: char| c.is_ascii_digit()) {
        true => [format!("r{stem}d"), format!("r{stem}w"), format!("r{stem}l")],
        false => [format!("e{stem}"), stem.to_owned(), format!("{}l", stem.trim_end_matches('x'))],
    };
    let size = 4 >> spellings.iter().position(|spelling| spelling == name)?;
    Some(RegisterInfo { name: name.to_owned(), size, kind: RegisterKind::Signed, ..whole.clone() })
}

fn register_type(info: &RegisterInfo) -> Type {
    let size = info.size as u64;
    match info.kind {
        RegisterKind::Signed => sized_integer(size, true),
        RegisterKind::Unsigned => sized_integer(size, false),
        RegisterKind::Code => {
            let signature = Signature {
                returns: Type::void(),
                parameters: Vec::new(),
                variadic: false,
                prototyped: false,
                has_this: false,
            };
            Type::new(TypeKind::Function(signature), None, None).pointer()
        }
        RegisterKind::Data => Type::void().pointer(),
        RegisterKind::Float => Type::base("i387_ext", Encoding::Float, size),
        RegisterKind::Flags(fields) => {
            let mask = |&(name, bit, width): &(&str, u8, u8)| Enumerator {
                name: name.to_owned(),
                value: ((1 << width) - 1) << bit,
            };
            Type::enumeration(Some(FLAGS), sized_integer(size, false), fields.iter().map(mask).collect())
        }
        RegisterKind::Lanes => vector(sized_integer(4, true), size),
        RegisterKind::Simd => simd_type(size),
    }
}

fn vector(element: Type, size: u64) -> Type {
    let count = Some(size / element.stride());
    Type::new(TypeKind::Array { element, count, vector: true }, None, Some(size))
}

fn simd_type(size: u64) -> Type {
    let floats = [
        ("bfloat16", Type::base("bfloat16", Encoding::BrainFloat, 2)),
        ("half", Type::base("half", Encoding::Float, 2)),
        ("float", Primitive::Float.ty()),
        ("double", Primitive::Double.ty()),
    ];
    let integers =
        [("int8", 1), ("int16", 2), ("int32", 4), ("int64", 8)].map(|(name, size)| (name, sized_integer(size, true)));
    let reading = |(name, element): (&str, Type)| {
        Member::at(&format!("v{}_{name}", size / element.stride()), vector(element, size), 0)
    };
    let mut members: Vec<_> = floats.into_iter().chain(integers).map(reading).collect();
    if size == 16 {
        members.push(Member::at("uint128", sized_integer(16, false), 0));
    }
    Type::structure(CompositeKind::Union, Some(&format!("vec{}", size * 8)), size, members)
}
