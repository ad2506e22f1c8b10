//! What a scripting language adds to expressions, and the operations that it applies to values of its own.

use lanedb_machine::{Address, Register};
use lanedb_symbols::Type;

use super::Evaluator;
use crate::error::refuse;
use crate::syntax::tree::{BinaryOp, CastKind, Name, UnaryOp};
use crate::{Described, Expression, Result, Value};

/// The hooks of a scripting language.
pub trait Extension {
    /// Calls the convenience function `$name`. `None` if no script has defined it.
    fn call_function(&self, evaluator: &Evaluator<'_>, name: &str, arguments: &[Value]) -> Option<Result<Value>>;

    /// Runs a script's stand-in for a method of `object`. `None` if there is none.
    fn call_method(
        &self,
        evaluator: &Evaluator<'_>,
        object: &Value,
        name: &str,
        arguments: &[Value],
    ) -> Option<Result<Value>>;

    /// Learns of something that an expression does to the program.
    fn observe(&self, evaluator: &Evaluator<'_>, effect: Effect);
}

/// Something that an expression does to the program.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    /// It has written so many bytes here.
    WroteMemory(Address, usize),
    /// It has written to this register.
    WroteRegister(Register),
    /// It is about to call the function at this address.
    Calling(u64),
    /// That call has returned.
    Called(u64),
}

impl Evaluator<'_> {
    pub(super) fn observe(&self, effect: Effect) {
        if let Some(extension) = self.store.extension() {
            extension.observe(self, effect);
        }
    }

    /// Applies the operator that is spelled `symbol`. Besides C's there are `**`, `[]`, and `()`, which calls its first
    /// operand.
    pub fn apply(&self, symbol: &str, operands: &[Value]) -> Result<Value> {
        use BinaryOp::*;
        let arithmetic = [Add, Subtract, Multiply, Divide, Remainder, Power, BitAnd, BitOr, BitXor];
        let others = [ShiftLeft, ShiftRight, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];
        let binary = arithmetic.into_iter().chain(others).find(|operator| operator.symbol() == symbol);
        match (symbol, operands, binary) {
            ("()", [function, arguments @ ..], _) => self.call_value(function, arguments, None),
            ("[]", [array, index], _) => self.index(&self.referent(array)?, index),
            ("*", [pointer], _) => self.dereference(pointer),
            ("&", [value], _) => self.address_of(value),
            ("-", [value], _) => self.unary(UnaryOp::Negate, value),
            ("~", [value], _) => self.unary(UnaryOp::Complement, value),
            (_, [left, right], Some(operator)) => self.binary(operator, left, right),
            _ => refuse!("There is no operator {symbol} with {} operands.", operands.len()),
        }
    }

    /// Casts `value` as C++'s `dynamic_cast` or `reinterpret_cast` does if `keyword` is one of those, or else as C does.
    pub fn cast_with(&self, keyword: &str, ty: &Type, value: &Value) -> Result<Value> {
        let kind = match keyword {
            "dynamic_cast" => CastKind::Dynamic,
            "reinterpret_cast" => CastKind::Reinterpret,
            _ => CastKind::Convert,
        };
        self.cast(kind, ty, value)
    }

    /// The type that is called `name`, even if a variable hides it.
    pub fn type_called(&self, name: &str) -> Option<Type> {
        let parsed = || match self.describe(&Expression::parse(name).ok()?).ok()? {
            Described::TypeName(ty) => Some(ty),
            Described::Expression(_) => None,
        };
        // A class in a template may have a name that is beyond the parser, and `struct s` or `unsigned` is no name.
        let named = || self.type_named(&Name::plain(name), |_| true);
        if name.contains(['<', ':']) { named().or_else(parsed) } else { parsed().or_else(named) }
    }

    /// As [`evaluate`](Evaluator::evaluate), where no name is a local variable's.
    pub fn evaluate_globally(&self, expression: &Expression) -> Result<Value> {
        let evaluator = Evaluator::new(self.context, self.store);
        evaluator.function.get_or_init(|| None);
        evaluator.evaluate(expression)
    }

    /// The value of `$name`.
    pub fn convenience(&self, name: &str) -> Result<Value> {
        self.dollar(name)
    }
}
