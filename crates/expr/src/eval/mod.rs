//! Evaluates expressions.

pub(crate) mod arithmetic;
mod assign;
mod call;
mod cast;
mod convenience;
mod functions;
pub(crate) mod grid;
pub(crate) mod hip;
mod index;
pub(crate) mod library;
pub(crate) mod lookup;
mod macros;
mod math;
pub(crate) mod members;
mod memory;
mod named;
pub(crate) mod numba;
mod overloads;
pub(crate) mod python;
mod registers;
mod scope;
mod script;
mod type_names;
mod uses;
mod variables;
pub(crate) mod work_items;

use std::cell::{Cell, OnceCell, RefCell};

use lanedb_machine::{Address, Space};
use lanedb_symbols::macros::MacroScope;
use lanedb_symbols::{Function, Language, Module, Type, TypeKind};

pub use memory::{Text, TextEnd, Watched};
pub use registers::is_register_flags;
pub use script::{Effect, Extension};

use crate::error::refuse;
use crate::eval::library::wrapped_number;
use crate::eval::numba::as_complex;
use crate::number::{Number, Numeric};
use crate::syntax::tree::{Dollar, Literal, Node};
use crate::types::{NARROW_NULL, Primitive, TypeExt, is_flat};
use crate::{Context, Error, Expression, LexicalScope, Result, Store, Value};

/// Evaluates expressions in one [`Context`]. It is cheap to make, and remembers nothing that running could change.
pub struct Evaluator<'a> {
    context: &'a dyn Context,
    store: &'a Store,
    /// Whether only the type of the result is wanted, so that nothing is read, written or called.
    types_only: Cell<bool>,
    /// What has been read, while a watchpoint's expression is evaluated.
    reads: RefCell<Option<memory::Reads>>,
    modules: OnceCell<Vec<Module>>,
    function: OnceCell<Option<(Function, LexicalScope)>>,
    language: OnceCell<Language>,
    macros: OnceCell<Option<MacroScope>>,
}

/// What `whatis` and `ptype` were given.
#[derive(Clone, Debug)]
pub enum Described {
    /// The name of this type.
    TypeName(Type),
    /// An expression of this type.
    Expression(Type),
}

impl<'a> Evaluator<'a> {
    /// An evaluator for `context`.
    pub fn new(context: &'a dyn Context, store: &'a Store) -> Evaluator<'a> {
        Evaluator {
            context,
            store,
            types_only: Cell::new(false),
            reads: RefCell::new(None),
            modules: OnceCell::new(),
            function: OnceCell::new(),
            language: OnceCell::new(),
            macros: OnceCell::new(),
        }
    }

    /// Its point of view.
    pub fn context(&self) -> &'a dyn Context {
        self.context
    }

    /// The history and the convenience variables.
    pub fn store(&self) -> &'a Store {
        self.store
    }

    /// The value of `expression`, not yet read if it lives in the program.
    pub fn evaluate(&self, expression: &Expression) -> Result<Value> {
        self.node(&*expression.tree(self)?)
    }

    /// The value of `expression`, fetched.
    pub fn value_of(&self, expression: &Expression) -> Result<Value> {
        self.fetch(&self.evaluate(expression)?)
    }

    /// Whether a condition is true.
    pub fn holds(&self, expression: &Expression) -> Result<bool> {
        self.truth(&self.evaluate(expression)?)
    }

    /// The type that `expression` names or has. This has no side effects.
    pub fn describe(&self, expression: &Expression) -> Result<Described> {
        Ok(match &*expression.tree(self)? {
            Node::Type(name) => Described::TypeName(self.resolve_type(name)?),
            node => Described::Expression(self.type_of(node)?),
        })
    }

    /// Whether `value` is non-zero.
    pub fn truth(&self, value: &Value) -> Result<bool> {
        let value = self.operand(value)?;
        if let Some(truth) = self.python_truth(&value) {
            return truth;
        }
        if let Some(result) = self.overloaded("operator bool", std::slice::from_ref(&value)) {
            return Ok(self.number(&result?)?.integer() != 0);
        }
        Ok(match Numeric::of(value.ty()) {
            _ if !is_flat(self.space_of(value.ty())) => self.target_of(&value)?.offset != NARROW_NULL,
            Some(_) => self.number(&value)?.float() != 0.0,
            None => self.fetch(&value)?.bytes()?.iter().any(|&byte| byte != 0),
        })
    }

    /// The number in a scalar, or in one that `value` refers to.
    pub fn number(&self, value: &Value) -> Result<Number> {
        self.fetch(&self.operand(value)?)?.number()
    }

    /// [`number`](Evaluator::number), as an integer.
    pub fn integer(&self, value: &Value) -> Result<i128> {
        self.number(value).map(Number::integer)
    }

    /// The address that a pointer, an integer, an array or a function stands for.
    pub fn address(&self, value: &Value) -> Result<Address> {
        self.target_of(&self.operand(value)?)
    }

    /// The address in a pointer or a reference.
    pub(crate) fn target_of(&self, pointer: &Value) -> Result<Address> {
        let (space, offset) = (self.space_of(pointer.ty()), self.fetch(pointer)?.number()?.integer());
        // The other memories have addresses of 32 bits, which wrap.
        Ok(Address::new(space, if is_flat(space) { offset as u64 } else { (offset as u32).into() }))
    }

    /// The memory that a pointer of this type points into.
    pub(crate) fn space_of(&self, pointer: &Type) -> Space {
        match pointer.class() {
            TypeKind::Pointer { space: Some(space), .. } | TypeKind::Reference { space: Some(space), .. } => space,
            _ if self.on_device() => Space::Generic,
            _ => Space::Global,
        }
    }

    /// What `value` refers to if it is a reference, else itself.
    pub fn referent(&self, value: &Value) -> Result<Value> {
        match value.ty().class() {
            TypeKind::Reference { target, .. } => Ok(Value::at(target, self.target_of(value)?)),
            _ => Ok(value.clone()),
        }
    }

    /// `value` as an operator sees it: through a reference, with an array or a function as a pointer.
    pub(crate) fn operand(&self, value: &Value) -> Result<Value> {
        let value = self.referent(value)?;
        Ok(match (value.ty().class(), value.address()) {
            (TypeKind::Array { element, vector: false, .. }, Some(address)) => Value::pointer(&element, address),
            (TypeKind::Function(_), Some(address)) => Value::pointer(value.ty(), address),
            (TypeKind::Composite(_), _) => match wrapped_number(value.ty()).or_else(|| as_complex(value.ty())) {
                Some(number) => value.part(0, number),
                None => self.unboxed(&value).unwrap_or(value),
            },
            _ => value,
        })
    }

    /// What a pointer points to.
    pub fn dereference(&self, pointer: &Value) -> Result<Value> {
        let pointer = self.operand(pointer)?;
        let target = match pointer.ty().class() {
            TypeKind::Pointer { target, .. } if matches!(target.class(), TypeKind::Void) => {
                refuse!("Attempt to dereference a generic pointer.")
            }
            TypeKind::Pointer { target, .. } => target,
            TypeKind::Array { element, .. } => return Ok(pointer.part(0, element)),
            TypeKind::Composite(_) if let Some(held) = self.held_by(&pointer) => return held,
            TypeKind::Composite(_)
                if let Some(result) = self.overloaded("operator*", std::slice::from_ref(&pointer)) =>
            {
                return result;
            }
            TypeKind::Base(_) if matches!(Numeric::of(pointer.ty()), Some(Numeric::Integer { .. })) => {
                Primitive::Int.ty()
            }
            _ => refuse!("Attempt to take contents of a non-pointer value."),
        };
        Ok(Value::at(target, self.target_of(&pointer)?).spelled_generic(pointer.spelled_generic))
    }

    pub(crate) fn address_of(&self, value: &Value) -> Result<Value> {
        let value = self.referent(value)?;
        match value.address() {
            Some(address) => Ok(Value::pointer(value.ty(), address)),
            None => refuse!("Attempt to take address of value not located in memory."),
        }
    }

    /// The type of a comparison's result.
    pub(crate) fn boolean(&self, truth: bool) -> Value {
        let primitive = if self.language() == Language::C { Primitive::Int } else { Primitive::Bool };
        Value::from_integer(primitive.ty(), truth)
    }

    pub(crate) fn type_of(&self, node: &Node) -> Result<Type> {
        if let Node::Type(name) = node {
            return self.resolve_type(name);
        }
        self.without_effects(|| Ok(self.node(node)?.ty))
    }

    /// Runs `action` with every value read as zero, and nothing written or called.
    pub(crate) fn without_effects<T>(&self, action: impl FnOnce() -> Result<T>) -> Result<T> {
        let before = self.types_only.replace(true);
        let result = action();
        self.types_only.set(before);
        result
    }

    /// Whether only the type of the result is wanted, so that values read as zero.
    pub fn wants_types_only(&self) -> bool {
        self.types_only.get()
    }

    pub(crate) fn node(&self, node: &Node) -> Result<Value> {
        match node {
            Node::Literal(literal) => Ok(literal_value(literal)),
            Node::Name(name) => self.named_value(name),
            Node::Dollar(Dollar::History(number)) => self.store.history(*number),
            Node::Dollar(Dollar::Back(count)) => self.store.history_back(*count),
            Node::Dollar(Dollar::Named(name)) => self.dollar(name),
            Node::Type(_) => refuse!("Attempt to use a type name as an expression"),
            Node::Unary(operator, operand) => self.unary(*operator, &self.node(operand)?),
            Node::Binary(operator, left, right) => self.binary(*operator, &self.node(left)?, &self.node(right)?),
            Node::And(left, right) => self.logical("operator&&", false, left, right),
            Node::Or(left, right) => self.logical("operator||", true, left, right),
            Node::Conditional(test, yes, no) => self.node(if self.test(test)? { yes } else { no }),
            Node::Comma(first, second) => self.node(first).and_then(|_| self.node(second)),
            Node::Assign(operator, target, source) => self.assignment(*operator, target, source),
            Node::Increment(operator, fixity, target) => self.increment(*operator, *fixity, target),
            Node::Dereference(pointer) => self.dereference(&self.node(pointer)?),
            Node::AddressOf(operand) => self.address_of_node(operand),
            Node::Repeat(first, count) => self.repeat(&self.node(first)?, &self.node(count)?),
            Node::Member(object, name) => self.qualified_member(&self.node(object)?, name),
            Node::MemberPointer(object, pointer) => self.pointed_member(&self.node(object)?, &self.node(pointer)?),
            Node::Index(array, subscripts) => self.subscripted(&self.node(array)?, subscripts),
            Node::Call(callee, arguments) => self.call_node(callee, arguments, None),
            Node::Cast(kind, name, operand) => self.cast_node(*kind, &self.resolve_type(name)?, operand),
            Node::At(name, address) => self.typed_at(self.resolve_type(name)?, &self.node(address)?),
            Node::SizeOf(operand) => self.measure(operand, Type::stride),
            Node::AlignOf(operand) => self.measure(operand, Type::alignment),
            Node::Array(elements) => self.array_literal(&self.nodes(elements)?),
            Node::InSpace(space, offset) => self.in_space(*space, offset),
        }
    }

    fn nodes(&self, nodes: &[Node]) -> Result<Vec<Value>> {
        nodes.iter().map(|node| self.node(node)).collect()
    }

    fn typed_at(&self, ty: Type, address: &Value) -> Result<Value> {
        Ok(Value::at(ty, self.address(address)?).spelled_generic(address.spelled_generic))
    }

    fn test(&self, node: &Node) -> Result<bool> {
        self.truth(&self.node(node)?)
    }

    /// `&&` or `||`. Unless a class overloads it, `right` is evaluated only if the truth of `left` is not `decisive`.
    fn logical(&self, name: &str, decisive: bool, left: &Node, right: &Node) -> Result<Value> {
        let left = self.operand(&self.node(left)?)?;
        let right_operand = || self.operand(&self.node(right)?);
        let mut sample = None;
        if self.language().is_cpp() || self.types_only.get() {
            sample = self.without_effects(right_operand).ok();
        }
        if let Some(sample) = &sample
            && self.has_operator(name, &[left.clone(), sample.clone()])
        {
            let right = if self.types_only.get() { sample.clone() } else { right_operand()? };
            return self.overloaded(name, &[left, right]).unwrap_or_else(|| refuse!("No {name} fits the operands."));
        }
        Ok(self.boolean(match (self.truth(&left)?, sample) {
            (truth, _) if truth == decisive => truth,
            (truth, None) if self.types_only.get() => truth,
            (_, Some(sample)) if self.types_only.get() => self.truth(&sample)?,
            _ => self.test(right)?,
        }))
    }

    fn measure(&self, node: &Node, measure: fn(&Type) -> u64) -> Result<Value> {
        let ty = self.type_of(node)?.referent();
        ty.require_size()?;
        Ok(Value::from_integer(Primitive::UnsignedLong.ty(), measure(&ty)))
    }

    fn in_space(&self, space: Space, offset: &Node) -> Result<Value> {
        if !is_flat(space) && !self.on_device() {
            return Err(Error::new(format!("Address space {} exists only in GPU threads.", space.name())));
        }
        let pointer = Value::from_integer(Type::void().pointer_in(space), self.integer(&self.node(offset)?)?);
        Ok(pointer.spelled_generic(space == Space::Generic))
    }
}

fn literal_value(literal: &Literal) -> Value {
    match literal {
        Literal::Integer(value, primitive) => Value::from_integer(primitive.ty(), *value),
        Literal::Float(value, primitive) => Value::from_number(primitive.ty(), Number::Float(*value)),
        Literal::String(bytes) => Value::string(bytes),
    }
}
