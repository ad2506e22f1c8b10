//! The types that every program has, and questions about types.

use lanedb_machine::Space;
use lanedb_symbols::{Encoding, Type, TypeKind};

use crate::Result;
use crate::error::refuse;

/// How deep a walk over bases and members goes. Damaged debug information can make a type contain itself.
pub(crate) const MAX_NESTING: usize = 32;

/// How many bases and members one such walk visits.
pub(crate) const MAX_VISITS: usize = 4096;

/// The null pointer into shared or private memory, where 0 is an address like any other.
pub(crate) const NARROW_NULL: u64 = 0xffff_ffff;

/// A type that needs no debug information.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is C's type of that name")]
pub enum Primitive {
    Void,
    Bool,
    Char,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Int128,
    UnsignedInt128,
    Float,
    Double,
    LongDouble,
}

impl Primitive {
    /// The type, as on x86-64.
    pub fn ty(self) -> Type {
        let (name, encoding, size) = match self {
            Primitive::Void => return Type::void(),
            Primitive::Bool => ("bool", Encoding::Bool, 1),
            Primitive::Char => ("char", Encoding::SignedChar, 1),
            Primitive::SignedChar => ("signed char", Encoding::SignedChar, 1),
            Primitive::UnsignedChar => ("unsigned char", Encoding::UnsignedChar, 1),
            Primitive::Short => ("short", Encoding::Signed, 2),
            Primitive::UnsignedShort => ("unsigned short", Encoding::Unsigned, 2),
            Primitive::Int => ("int", Encoding::Signed, 4),
            Primitive::UnsignedInt => ("unsigned int", Encoding::Unsigned, 4),
            Primitive::Long => ("long", Encoding::Signed, 8),
            Primitive::UnsignedLong => ("unsigned long", Encoding::Unsigned, 8),
            Primitive::LongLong => ("long long", Encoding::Signed, 8),
            Primitive::UnsignedLongLong => ("unsigned long long", Encoding::Unsigned, 8),
            Primitive::Int128 => ("__int128", Encoding::Signed, 16),
            Primitive::UnsignedInt128 => ("unsigned __int128", Encoding::Unsigned, 16),
            Primitive::Float => ("float", Encoding::Float, 4),
            Primitive::Double => ("double", Encoding::Float, 8),
            Primitive::LongDouble => ("long double", Encoding::Float, 16),
        };
        Type::base(name, encoding, size)
    }
}

/// The integer type of `size` bytes, by its name in `<stdint.h>`.
pub fn sized_integer(size: u64, signed: bool) -> Type {
    let (prefix, encoding) = if signed { ("", Encoding::Signed) } else { ("u", Encoding::Unsigned) };
    Type::base(&format!("{prefix}int{}_t", size * 8), encoding, size)
}

/// The types that HIP and C++ add, for programs whose debug information lacks them.
pub(crate) fn well_known(name: &str) -> Option<Type> {
    match name {
        "bool" | "_Bool" => Some(Primitive::Bool.ty()),
        "wchar_t" => Some(Type::base(name, Encoding::Signed, 4)),
        "char16_t" => Some(Type::base(name, Encoding::Utf, 2)),
        "char32_t" => Some(Type::base(name, Encoding::Utf, 4)),
        "_Float16" | "half" | "__half" => Some(Type::base(name, Encoding::Float, 2)),
        "__bf16" | "bfloat16" => Some(Type::base(name, Encoding::BrainFloat, 2)),
        "size_t" | "uintptr_t" => Some(Type::base(name, Encoding::Unsigned, 8)),
        _ => {
            let signed = name.strip_prefix('u').unwrap_or(name);
            let bits = signed.strip_prefix("int")?.strip_suffix("_t")?.parse::<u64>().ok()?;
            matches!(bits, 8 | 16 | 32 | 64).then(|| sized_integer(bits / 8, signed == name))
        }
    }
}

/// Questions about a type, all of which look through typedefs and qualifiers.
pub trait TypeExt {
    /// Its kind.
    fn class(&self) -> TypeKind;
    /// Its size, where `void` and functions count as one byte, as in GNU C.
    fn stride(&self) -> u64;
    /// Its [`stride`](TypeExt::stride), or an error if the program only declares it.
    fn require_size(&self) -> Result<u64>;
    /// What it points to, if it is a pointer.
    fn pointee(&self) -> Option<Type>;
    /// What it refers to if it is a reference, else itself.
    fn referent(&self) -> Type;
    /// Whether it is a struct, class or union.
    fn is_composite(&self) -> bool;
    /// Its name without scopes or template arguments, which is the name of its constructors.
    fn own_name(&self) -> Option<String>;
    /// Whether it is the same type as `other`, which may come from another compilation unit.
    fn is_like(&self, other: &Type) -> bool;
}

impl TypeExt for Type {
    fn class(&self) -> TypeKind {
        self.stripped().kind()
    }

    fn stride(&self) -> u64 {
        self.size().unwrap_or_else(|| match self.class() {
            TypeKind::Void | TypeKind::Function(_) => 1,
            _ => known_size(self).unwrap_or(0),
        })
    }

    fn require_size(&self) -> Result<u64> {
        let element = |ty: &Type| if let TypeKind::Array { element, .. } = ty.class() { Some(element) } else { None };
        let innermost = std::iter::successors(Some(self.clone()), element).take(MAX_NESTING).last();
        match (self.stride(), innermost.filter(Type::is_incomplete)) {
            (0, Some(incomplete)) => {
                refuse!("The size of the incomplete type \"{}\" is not known.", incomplete.name().unwrap_or_default())
            }
            (size, _) => Ok(size),
        }
    }

    fn pointee(&self) -> Option<Type> {
        match self.class() {
            TypeKind::Pointer { target, .. } => Some(target),
            _ => None,
        }
    }

    fn referent(&self) -> Type {
        match self.class() {
            TypeKind::Reference { target, .. } => target,
            _ => self.clone(),
        }
    }

    fn is_composite(&self) -> bool {
        matches!(self.class(), TypeKind::Composite(_))
    }

    fn own_name(&self) -> Option<String> {
        Some(self.stripped().name()?.split('<').next()?.rsplit("::").next()?.to_owned())
    }

    fn is_like(&self, other: &Type) -> bool {
        let (mut left, mut right) = (self.stripped(), other.stripped());
        for _ in 0..MAX_NESTING {
            (left, right) = match (left.kind(), right.kind()) {
                _ if left == right => return true,
                (TypeKind::Pointer { target: a, .. }, TypeKind::Pointer { target: b, .. })
                | (TypeKind::Reference { target: a, .. }, TypeKind::Reference { target: b, .. })
                | (TypeKind::Array { element: a, .. }, TypeKind::Array { element: b, .. }) => {
                    (a.stripped(), b.stripped())
                }
                (TypeKind::Void, TypeKind::Void) | (TypeKind::Function(_), TypeKind::Function(_)) => return true,
                _ => return left.name().is_some() && left.name() == right.name(),
            };
        }
        false
    }
}

/// The name of the template that `ty` is an instance of, or else its own name.
pub(crate) fn template_name(ty: &Type) -> Option<String> {
    let name = ty.stripped().name()?;
    let Some(start) = name.find('<') else { return Some(name) };
    let mut depth = 0;
    let end = name.find(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == '>' && depth == 0
    })?;
    // Otherwise it is a class inside the instance.
    (end + 1 == name.len()).then(|| name[..start].to_owned())
}

/// The size of a `std::string`, which Clang describes only in libstdc++'s own debug information.
fn known_size(ty: &Type) -> Option<u64> {
    (template_name(ty)? == "std::__cxx11::basic_string").then_some(32)
}

/// Whether an address in `space` means the same as a plain pointer with that value.
pub(crate) fn is_flat(space: Space) -> bool {
    matches!(space, Space::Global | Space::Generic)
}

/// A pointer to a `target` that is in `space`.
pub(crate) fn pointer_to(target: &Type, space: Space) -> Type {
    if is_flat(space) { target.pointer() } else { target.pointer_in(space) }
}
