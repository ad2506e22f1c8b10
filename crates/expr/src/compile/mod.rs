//! Compiles a breakpoint's condition to a filter that a target can test without stopping.
//!
//! The engine evaluates the expression itself wherever the filter passes. So a filter may pass where the expression is
//! false, but must pass wherever it is true. Each function here gives `None` for what it can't express exactly.

mod lvalues;
mod operators;

use lanedb_machine::{Register, Space};
use lanedb_symbols::Type;
use lanedb_target::{Binary, Builtin, Condition, Number};

use crate::syntax::tree::{BinaryOp, Dollar, Literal, Node, UnaryOp};
use crate::{Evaluator, Expression, Value};

/// The most operations in one term. Some operators use an operand twice, so nesting them doubles it each time.
const LARGEST_TERM: usize = 4096;

/// A part of an expression, compiled.
#[derive(Clone)]
struct Term {
    ty: Type,
    form: Form,
}

#[derive(Clone)]
enum Form {
    /// A scalar, widened to 64 bits as [`Condition`] has them.
    Number(Condition),
    Constant(Value),
    Memory(Space, Condition),
    Register {
        register: Register,
        offset: u32,
        stride: u32,
    },
    /// `threadIdx` or one of its kin.
    Axes(fn(u8) -> Builtin),
}

struct Compiler<'a>(&'a Evaluator<'a>);

impl Evaluator<'_> {
    /// A filter that passes wherever `expression` is true at the context's place in the code. `None` if the engine must
    /// see every hit.
    pub fn compile(&self, expression: &Expression) -> Option<Condition> {
        let tree = expression.tree(self).ok()?;
        let has_effect = |node: &Node| match node {
            Node::Call(callee, _) => self.provided_name(callee).is_none(),
            _ => matches!(node, Node::Assign(..) | Node::Increment(..)),
        };
        if tree.any(&has_effect) { None } else { Compiler(self).filter(&tree) }
    }
}

impl Compiler<'_> {
    /// A condition that is non-zero at least where `node` is.
    fn filter(&self, node: &Node) -> Option<Condition> {
        match node {
            Node::And(..) => {
                let mut tests: Vec<_> = conjuncts(node).into_iter().filter_map(|test| self.filter(test)).collect();
                tests.sort_by_key(cost);
                all(tests)
            }
            Node::Or(left, right) => Some(Condition::Or(Box::new(self.filter(left)?), Box::new(self.filter(right)?))),
            _ => self.truth(node),
        }
    }

    fn term(&self, node: &Node) -> Option<Term> {
        self.term_of_any_size(node).filter(|term| match &term.form {
            Form::Number(condition) | Form::Memory(_, condition) => size(condition) <= LARGEST_TERM,
            _ => true,
        })
    }

    fn term_of_any_size(&self, node: &Node) -> Option<Term> {
        match node {
            Node::Literal(_) | Node::SizeOf(_) | Node::AlignOf(_) => Some(Term::constant(self.0.node(node).ok()?)),
            Node::Name(name) => self.name(name),
            Node::Dollar(Dollar::Named(name)) if name == "_lane" && self.0.on_device() => {
                Some(Term::number(crate::Primitive::Int.ty(), Condition::Builtin(Builtin::Lane)))
            }
            Node::Dollar(Dollar::History(number)) => Some(Term::constant(self.0.store().history(*number).ok()?)),
            Node::Unary(UnaryOp::Not, operand) => Some(self.boolean(equals(self.truth(operand)?, 0))),
            Node::Unary(operator, operand) => self.unary(*operator, self.term(operand)?),
            Node::Binary(operator, left, right) => self.binary(*operator, self.term(left)?, self.term(right)?),
            Node::And(left, right) => {
                Some(self.boolean(Condition::And(self.truth(left)?.into(), self.truth(right)?.into())))
            }
            Node::Or(left, right) => {
                Some(self.boolean(Condition::Or(self.truth(left)?.into(), self.truth(right)?.into())))
            }
            Node::Dereference(pointer) => self.dereference(self.term(pointer)?),
            Node::Member(object, name) => self.member(self.term(object)?, name.as_plain()?),
            Node::Index(array, subscripts) => self.subscripted(self.term(array)?, subscripts),
            Node::Cast(_, name, operand) => self.cast(self.0.resolve_type(name).ok()?, self.term(operand)?),
            Node::Call(callee, arguments) => self.call(self.0.provided_name(callee)?, arguments),
            _ => None,
        }
    }

    fn boolean(&self, condition: Condition) -> Term {
        Term::number(self.0.boolean(false).ty, condition)
    }

    fn call(&self, name: &str, arguments: &[Node]) -> Option<Term> {
        match (name, arguments) {
            ("$_streq", [Node::Dollar(Dollar::Named(variable)), Node::Literal(Literal::String(text))])
            | ("$_streq", [Node::Literal(Literal::String(text)), Node::Dollar(Dollar::Named(variable))])
                if self.0.on_device() =>
            {
                Some(Term::number(crate::Primitive::Int.ty(), position_test(variable, str::from_utf8(text).ok()?)?))
            }
            ("isnan", [operand]) => {
                let operand = self.term(operand)?;
                self.binary(BinaryOp::NotEqual, operand.clone(), operand)
            }
            ("isinf" | "isfinite", [operand]) => {
                let magnitude = self.magnitude(self.cast(crate::Primitive::Double.ty(), self.term(operand)?)?)?;
                let infinity = Term::number(magnitude.ty.clone(), Condition::Constant(f64::INFINITY.to_bits()));
                self.binary(if name == "isinf" { BinaryOp::Equal } else { BinaryOp::Less }, magnitude, infinity)
            }
            ("abs" | "fabs" | "fabsf", [operand]) => self.magnitude(self.term(operand)?),
            (_, [axis @ Node::Literal(_)]) if self.0.on_device() => {
                let axis = self.0.integer(&self.0.node(axis).ok()?).ok().filter(|axis| (0..3).contains(axis))?;
                let condition = crate::eval::work_items::condition(name, axis as u8)?;
                Some(Term::number(crate::Primitive::UnsignedLong.ty(), condition))
            }
            _ => None,
        }
    }
}

impl Term {
    fn number(ty: Type, condition: Condition) -> Term {
        Term { ty, form: Form::Number(condition) }
    }

    fn constant(value: Value) -> Term {
        Term { ty: value.ty().clone(), form: Form::Constant(value) }
    }
}

/// `$_streq($variable, text)`, for the variables that spell out a position.
fn position_test(variable: &str, text: &str) -> Option<Condition> {
    use Builtin::{BlockIdx, ThreadIdx, Wave};
    let (pattern, parts): (_, &[_]) = match variable {
        "_dispatch_pos" | "_wave_id" => ("(#,#,#)/#", &[BlockIdx(0), BlockIdx(1), BlockIdx(2), Wave]),
        "_thread_workgroup_pos" => ("#", &[Wave]),
        "_lane_workgroup_pos" => ("[#,#,#]", &[ThreadIdx(0), ThreadIdx(1), ThreadIdx(2)]),
        _ => return None,
    };
    let digits = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let numbers = digits.map(|digits| digits.parse::<u64>().ok()).collect::<Option<Vec<_>>>()?;
    let spelled = numbers.iter().fold(pattern.to_owned(), |text, number| text.replacen('#', &number.to_string(), 1));
    if spelled != text || numbers.len() != parts.len() {
        return Some(Condition::Constant(0));
    }
    all(parts.iter().zip(numbers).map(|(&part, number)| equals(Condition::Builtin(part), number)).collect())
}

fn conjuncts(node: &Node) -> Vec<&Node> {
    match node {
        Node::And(left, right) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![node],
    }
}

fn all(tests: Vec<Condition>) -> Option<Condition> {
    tests.into_iter().reduce(|first, second| Condition::And(Box::new(first), Box::new(second)))
}

/// What a test is sorted by. Those that can fail rank alike, so that one that guards another stays before it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    SameInAllLanes,
    PerLane,
    Fallible,
}

fn cost(condition: &Condition) -> Cost {
    match condition {
        Condition::Builtin(Builtin::Lane | Builtin::ThreadIdx(_)) | Condition::Register { .. } => Cost::PerLane,
        Condition::Constant(_) | Condition::Builtin(_) => Cost::SameInAllLanes,
        Condition::Load { .. } | Condition::Binary(Binary::Divide(_) | Binary::Remainder(_), ..) => Cost::Fallible,
        Condition::Unary(_, operand) => cost(operand),
        Condition::Binary(_, left, right) | Condition::And(left, right) | Condition::Or(left, right) => {
            cost(left).max(cost(right))
        }
    }
}

fn size(condition: &Condition) -> usize {
    match condition {
        Condition::Constant(_) | Condition::Builtin(_) | Condition::Register { .. } => 1,
        Condition::Unary(_, only) | Condition::Load { offset: only, .. } => 1 + size(only),
        Condition::Binary(_, left, right) | Condition::And(left, right) | Condition::Or(left, right) => {
            1 + size(left) + size(right)
        }
    }
}

/// An operation on two values, done now if both are known.
fn apply(operation: Binary, left: Condition, right: Condition) -> Condition {
    match (&left, &right) {
        (&Condition::Constant(a), &Condition::Constant(b)) if let Some(result) = operation.apply(a, b) => {
            Condition::Constant(result)
        }
        (_, Condition::Constant(0))
            if matches!(operation, Binary::Add(Number::Unsigned) | Binary::ShiftRight(Number::Unsigned)) =>
        {
            left
        }
        _ => Condition::Binary(operation, Box::new(left), Box::new(right)),
    }
}

fn equals(left: Condition, right: u64) -> Condition {
    apply(Binary::Equal(Number::Unsigned), left, Condition::Constant(right))
}

fn plus(left: Condition, right: Condition) -> Condition {
    apply(Binary::Add(Number::Unsigned), left, right)
}

fn times(left: Condition, right: Condition) -> Condition {
    apply(Binary::Multiply(Number::Unsigned), left, right)
}
