//! What the parser makes of an expression.

use std::fmt;

use lanedb_machine::Space;

pub(crate) use crate::types::Primitive;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Literal(Literal),
    Name(Name),
    Dollar(Dollar),
    /// A type where an expression could be, as in `sizeof` and `whatis`.
    Type(Box<TypeName>),
    Unary(UnaryOp, Box<Node>),
    Binary(BinaryOp, Box<Node>, Box<Node>),
    And(Box<Node>, Box<Node>),
    Or(Box<Node>, Box<Node>),
    Conditional(Box<Node>, Box<Node>, Box<Node>),
    Comma(Box<Node>, Box<Node>),
    /// `=`, or `+=` and its kin.
    Assign(Option<BinaryOp>, Box<Node>, Box<Node>),
    /// `++` or `--`.
    Increment(BinaryOp, Fixity, Box<Node>),
    Dereference(Box<Node>),
    AddressOf(Box<Node>),
    /// `first@count`.
    Repeat(Box<Node>, Box<Node>),
    /// `.` or `->`, which GDB takes alike.
    Member(Box<Node>, Name),
    /// `.*` or `->*`.
    MemberPointer(Box<Node>, Box<Node>),
    Index(Box<Node>, Vec<Subscript<Node>>),
    Call(Box<Node>, Vec<Node>),
    Cast(CastKind, Box<TypeName>, Box<Node>),
    /// `{type} address`.
    At(Box<TypeName>, Box<Node>),
    SizeOf(Box<Node>),
    AlignOf(Box<Node>),
    /// `{1, 2, 3}`.
    Array(Vec<Node>),
    /// `space#offset`.
    InSpace(Space, Box<Node>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Integer(u64, Primitive),
    Float(f64, Primitive),
    String(Vec<u8>),
}

/// A name with its qualifiers: `a::b<int>::c`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Name {
    /// Whether it starts with `::`.
    pub global: bool,
    pub scopes: Vec<String>,
    pub last: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Dollar {
    /// `$3`.
    History(usize),
    /// `$`, `$$` and `$$3`: this far before the last value.
    Back(usize),
    /// A register or a convenience variable.
    Named(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Negate,
    Plus,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fixity {
    Prefix,
    Postfix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// Python's `//`.
    FloorDivide,
    /// Python's `%`, whose result has the sign of the divisor.
    Modulo,
    /// Python's `**`.
    Power,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CastKind {
    Convert,
    Reinterpret,
    Dynamic,
}

/// One of the comma-separated parts between square brackets.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Subscript<T> {
    At(T),
    /// Start, stop and step.
    Slice([Option<T>; 3]),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TypeName {
    pub base: BaseType,
    /// In the order that they apply to the base: `int *[3]` has a pointer, then an array.
    pub derivations: Vec<Derivation>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum BaseType {
    Primitive(Primitive),
    Named(Option<Tag>, Name),
    TypeOf(Node),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    Struct,
    Class,
    Union,
    Enum,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Derivation {
    Const,
    Volatile,
    Pointer,
    Reference { rvalue: bool },
    Array(Option<u64>),
    Function { parameters: Vec<TypeName>, variadic: bool },
}

impl Name {
    pub fn plain(name: impl Into<String>) -> Name {
        Name { global: false, scopes: Vec::new(), last: name.into() }
    }

    /// The name, if it has no qualifier.
    pub fn as_plain(&self) -> Option<&str> {
        (!self.global && self.scopes.is_empty()).then_some(&self.last)
    }

    /// All but the last part.
    pub fn scope(&self) -> Option<Name> {
        let (last, scopes) = self.scopes.split_last()?;
        Some(Name { global: self.global, scopes: scopes.to_vec(), last: last.clone() })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scopes.iter().try_for_each(|scope| write!(f, "{scope}::"))?;
        f.write_str(&self.last)
    }
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            UnaryOp::Negate => "-",
            UnaryOp::Plus => "+",
            UnaryOp::Not => "!",
            UnaryOp::Complement => "~",
        }
    }
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            BinaryOp::Add => "+",
            BinaryOp::Subtract => "-",
            BinaryOp::Multiply => "*",
            BinaryOp::Divide => "/",
            BinaryOp::Remainder | BinaryOp::Modulo => "%",
            BinaryOp::FloorDivide => "//",
            BinaryOp::Power => "**",
            BinaryOp::BitAnd => "&",
            BinaryOp::BitOr => "|",
            BinaryOp::BitXor => "^",
            BinaryOp::ShiftLeft => "<<",
            BinaryOp::ShiftRight => ">>",
            BinaryOp::Equal => "==",
            BinaryOp::NotEqual => "!=",
            BinaryOp::Less => "<",
            BinaryOp::LessOrEqual => "<=",
            BinaryOp::Greater => ">",
            BinaryOp::GreaterOrEqual => ">=",
        }
    }

    pub fn compares(self) -> bool {
        use BinaryOp::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }
}

impl TypeName {
    fn is_higher_than(&self, height: usize) -> bool {
        let in_parameters = |derivation: &Derivation| match derivation {
            Derivation::Function { parameters, .. } => parameters.iter().any(|name| name.is_higher_than(height - 1)),
            _ => false,
        };
        height == 0
            || matches!(&self.base, BaseType::TypeOf(node) if node.is_higher_than(height - 1))
            || self.derivations.iter().any(in_parameters)
    }
}

impl Node {
    /// Whether it has more levels than `height`. This recurses no deeper than that.
    pub fn is_higher_than(&self, height: usize) -> bool {
        let Some(below) = height.checked_sub(1) else { return true };
        matches!(self, Node::Type(name) | Node::Cast(_, name, _) | Node::At(name, _) if name.is_higher_than(below))
            || self.operands().into_iter().any(|operand| operand.is_higher_than(below))
    }

    /// Whether `test` accepts this node or any inside it.
    pub fn any(&self, test: &dyn Fn(&Node) -> bool) -> bool {
        test(self) || self.operands().into_iter().any(|operand| operand.any(test))
    }

    /// The expressions directly inside this one.
    pub fn operands(&self) -> Vec<&Node> {
        match self {
            Node::Literal(_) | Node::Name(_) | Node::Dollar(_) | Node::Type(_) => Vec::new(),
            Node::Unary(_, only)
            | Node::Increment(_, _, only)
            | Node::Dereference(only)
            | Node::AddressOf(only)
            | Node::Member(only, _)
            | Node::Cast(_, _, only)
            | Node::At(_, only)
            | Node::SizeOf(only)
            | Node::AlignOf(only)
            | Node::InSpace(_, only) => vec![only],
            Node::Binary(_, left, right)
            | Node::And(left, right)
            | Node::Or(left, right)
            | Node::Comma(left, right)
            | Node::Assign(_, left, right)
            | Node::Repeat(left, right)
            | Node::MemberPointer(left, right) => vec![left, right],
            Node::Conditional(test, yes, no) => vec![test, yes, no],
            Node::Call(first, rest) => std::iter::once(&**first).chain(rest).collect(),
            Node::Array(elements) => elements.iter().collect(),
            Node::Index(array, subscripts) => {
                let mut operands = vec![&**array];
                for subscript in subscripts {
                    match subscript {
                        Subscript::At(index) => operands.push(index),
                        Subscript::Slice(bounds) => operands.extend(bounds.iter().flatten()),
                    }
                }
                operands
            }
        }
    }
}
