//! The parts that types are described with.

use lanedb_machine::Space;

use super::Type;
use crate::program::variable::Variable;

/// What a type is made of.
#[derive(Clone, Debug)]
pub enum TypeKind {
    /// `void`, or a type that can't be read.
    Void,
    /// A number, character or truth value.
    Base(Encoding),
    /// A pointer.
    Pointer {
        /// What it points to.
        target: Type,
        /// The memory that it points into. In device code a plain pointer is generic; on the host it has none.
        space: Option<Space>,
    },
    /// A C++ reference.
    Reference {
        /// What it refers to.
        target: Type,
        /// As for a pointer.
        space: Option<Space>,
        /// Whether it is `&&`.
        rvalue: bool,
    },
    /// An array. `int[2][3]` is an array of 2 arrays of 3.
    Array {
        /// The type of its elements.
        element: Type,
        /// How many, where that is fixed.
        count: Option<u64>,
        /// Whether it is a SIMD vector.
        vector: bool,
    },
    /// A struct, class or union. See [`Type::members`].
    Composite(CompositeKind),
    /// An enumeration. See [`Type::enumerators`].
    Enum {
        /// The integer type that it is stored as.
        underlying: Type,
        /// Whether it is an `enum class`.
        scoped: bool,
    },
    /// Another name for a type.
    Typedef(Type),
    /// A type with a qualifier.
    Qualified(Qualifier, Type),
    /// A function.
    Function(Signature),
    /// A C++ pointer to a member.
    MemberPointer {
        /// The class.
        class: Type,
        /// The member's type.
        target: Type,
    },
    /// `decltype(nullptr)`.
    NullPointer,
}

/// How to read the bytes of a base type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// True unless 0.
    Bool,
    /// A signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
    /// A signed integer that is also a character.
    SignedChar,
    /// An unsigned integer that is also a character.
    UnsignedChar,
    /// A Unicode code unit.
    Utf,
    /// An IEEE number. One of 16 bytes is the x87's, unless it is named `__float128` or `_Float128`.
    Float,
    /// The upper half of a `float`.
    BrainFloat,
    /// Two floating-point numbers.
    Complex,
}

/// The keyword that declared a composite type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompositeKind {
    /// `struct`.
    Struct,
    /// `class`.
    Class,
    /// `union`.
    Union,
}

/// A type qualifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Qualifier {
    /// `const`.
    Const,
    /// `volatile`.
    Volatile,
    /// `restrict`.
    Restrict,
    /// `_Atomic`.
    Atomic,
}

/// Who may use a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Anyone.
    Public,
    /// Derived classes.
    Protected,
    /// The class itself.
    Private,
}

/// The type of a function.
#[derive(Clone, Debug)]
pub struct Signature {
    /// What it returns.
    pub returns: Type,
    /// What it takes.
    pub parameters: Vec<Type>,
    /// Whether it ends in `...`.
    pub variadic: bool,
    /// False for C's `int f()`.
    pub prototyped: bool,
    /// Whether the first parameter is `this`.
    pub has_this: bool,
}

/// A data member.
#[derive(Clone, Debug)]
pub struct Member {
    /// `None` for an anonymous struct or union.
    pub name: Option<String>,
    /// Its type.
    pub ty: Type,
    /// Where it is.
    pub place: MemberLocation,
    /// Who may use it.
    pub access: Access,
    /// Whether the compiler added it, as it does the pointer to the virtual table.
    pub artificial: bool,
}

impl Member {
    /// A public member at a byte offset.
    pub fn at(name: &str, ty: Type, offset: u64) -> Member {
        let place = MemberLocation::Offset(offset);
        Member { name: Some(name.to_owned()), ty, place, access: Access::Public, artificial: false }
    }
}

/// Where a data member is.
#[derive(Clone, Debug)]
pub enum MemberLocation {
    /// This many bytes into the object.
    Offset(u64),
    /// A bit-field.
    Bits {
        /// Its lowest bit, counted from the object's start.
        offset: u64,
        /// How many bits.
        size: u64,
    },
    /// Outside the object.
    Static(Variable),
}

/// A base class.
#[derive(Clone, Debug)]
pub struct Base {
    /// The class.
    pub ty: Type,
    /// Where it is in the derived object.
    pub place: BaseLocation,
    /// How it is inherited.
    pub access: Access,
}

/// Where a base class is in a derived object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseLocation {
    /// This many bytes in.
    Offset(u64),
    /// As many bytes in as the object's virtual table says.
    Virtual {
        /// Where that signed 64-bit number is, from the address that the object's first 8 bytes hold.
        vtable_offset: i64,
    },
}

/// A member function.
#[derive(Clone, Debug)]
pub struct Method {
    /// Its name in its class.
    pub name: String,
    /// Its mangled name.
    pub linkage_name: Option<String>,
    /// Its type. A static one has no `this`.
    pub signature: Signature,
    /// Who may call it.
    pub access: Access,
    /// Whether it is virtual.
    pub is_virtual: bool,
    /// Its index in the virtual table.
    pub vtable_slot: Option<u64>,
    /// Whether the compiler declared it.
    pub artificial: bool,
}

/// An argument of a template.
#[derive(Clone, Debug)]
pub struct TemplateArgument {
    /// The parameter's name.
    pub name: Option<String>,
    /// The argument, or the type of its value.
    pub ty: Type,
    /// `None` unless the argument is a number.
    pub value: Option<i128>,
}

/// A named value of an enumeration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enumerator {
    /// Its name, with no scope.
    pub name: String,
    /// Its value.
    pub value: i128,
}
