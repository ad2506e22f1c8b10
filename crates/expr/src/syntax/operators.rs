//! Parses the operators that stand between operands, by precedence climbing.

use super::parser::Parser;
use super::tree::{BinaryOp, Literal, Node, Primitive};
use crate::Result;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Comma,
    Assignment,
    Conditional,
    Or,
    And,
    /// Python's comparisons are all of one rank, and looser than its bitwise operators.
    PythonComparison,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Relation,
    Shift,
    Repeat,
    Sum,
    Product,
    Operand,
}

#[derive(Clone, Copy)]
enum Infix {
    Comma,
    Assign(Option<BinaryOp>),
    Conditional,
    Or,
    And,
    Repeat,
    Binary(BinaryOp),
}

impl Parser<'_> {
    pub fn binary(&mut self, loosest: Precedence) -> Result<Node> {
        self.nested(|parser| {
            let mut left = parser.unary()?;
            while let Some((infix, precedence)) = parser.infix().filter(|&(_, precedence)| precedence >= loosest) {
                parser.at += 1;
                parser.deepen()?;
                left = parser.finish_infix(left, infix, precedence)?;
            }
            Ok(left)
        })
    }

    fn finish_infix(&mut self, left: Node, infix: Infix, precedence: Precedence) -> Result<Node> {
        let left = Box::new(left);
        if let Infix::Conditional = infix {
            let yes = Box::new(self.binary(Precedence::Comma)?);
            self.expect(":")?;
            return Ok(Node::Conditional(left, yes, Box::new(self.binary(Precedence::Conditional)?)));
        }
        let steps = self.steps;
        let right = Box::new(self.binary(precedence.of_right_operand())?);
        Ok(match infix {
            Infix::Comma | Infix::Conditional => Node::Comma(left, right),
            Infix::Assign(operator) => Node::Assign(operator, left, right),
            Infix::Or => Node::Or(left, right),
            Infix::And => Node::And(left, right),
            Infix::Repeat => Node::Repeat(left, right),
            Infix::Binary(BinaryOp::Remainder) if self.is_python() => Node::Binary(BinaryOp::Modulo, left, right),
            Infix::Binary(BinaryOp::Divide) if self.is_python() => {
                // Python's `/` never rounds. Multiplying by 1.0 makes a float of an integer and keeps a complex number.
                let one = Box::new(Node::Literal(Literal::Float(1.0, Primitive::Double)));
                Node::Binary(BinaryOp::Divide, Box::new(Node::Binary(BinaryOp::Multiply, left, one)), right)
            }
            Infix::Binary(operator) => match self.infix() {
                Some((next, Precedence::PythonComparison)) if operator.compares() => {
                    self.at += 1;
                    let middle = self.copy(&right, steps)?;
                    let rest = self.nested(|parser| parser.finish_infix(middle, next, precedence))?;
                    Node::And(Box::new(Node::Binary(operator, left, right)), Box::new(rest))
                }
                _ => Node::Binary(operator, left, right),
            },
        })
    }

    fn infix(&self) -> Option<(Infix, Precedence)> {
        let spelling = self.spelling();
        Some(match spelling {
            "," => (Infix::Comma, Precedence::Comma),
            "=" => (Infix::Assign(None), Precedence::Assignment),
            "?" => (Infix::Conditional, Precedence::Conditional),
            "||" | "or" => (Infix::Or, Precedence::Or),
            "&&" | "and" => (Infix::And, Precedence::And),
            "@" => (Infix::Repeat, Precedence::Repeat),
            _ => match binary_operator(spelling) {
                Some((operator, _)) if operator.compares() && self.is_python() => {
                    (Infix::Binary(operator), Precedence::PythonComparison)
                }
                Some((operator, precedence)) => (Infix::Binary(operator), precedence),
                None => {
                    let (operator, _) = binary_operator(spelling.strip_suffix('=')?)?;
                    (Infix::Assign(Some(operator)), Precedence::Assignment)
                }
            },
        })
    }
}

impl Precedence {
    /// The loosest operator that may stand in the right operand of one of this rank.
    fn of_right_operand(self) -> Precedence {
        use Precedence::*;
        match self {
            Comma | Assignment => Assignment,
            Conditional => Conditional,
            Or => And,
            And => PythonComparison,
            PythonComparison => BitOr,
            BitOr => BitXor,
            BitXor => BitAnd,
            BitAnd => Equality,
            Equality => Relation,
            Relation => Shift,
            Shift => Repeat,
            Repeat => Sum,
            Sum => Product,
            Product | Operand => Operand,
        }
    }
}

fn binary_operator(spelling: &str) -> Option<(BinaryOp, Precedence)> {
    Some(match spelling {
        "|" => (BinaryOp::BitOr, Precedence::BitOr),
        "^" => (BinaryOp::BitXor, Precedence::BitXor),
        "&" => (BinaryOp::BitAnd, Precedence::BitAnd),
        "==" => (BinaryOp::Equal, Precedence::Equality),
        "!=" => (BinaryOp::NotEqual, Precedence::Equality),
        "<" => (BinaryOp::Less, Precedence::Relation),
        "<=" => (BinaryOp::LessOrEqual, Precedence::Relation),
        ">" => (BinaryOp::Greater, Precedence::Relation),
        ">=" => (BinaryOp::GreaterOrEqual, Precedence::Relation),
        "<<" => (BinaryOp::ShiftLeft, Precedence::Shift),
        ">>" => (BinaryOp::ShiftRight, Precedence::Shift),
        "+" => (BinaryOp::Add, Precedence::Sum),
        "-" => (BinaryOp::Subtract, Precedence::Sum),
        "*" => (BinaryOp::Multiply, Precedence::Product),
        "/" => (BinaryOp::Divide, Precedence::Product),
        "//" => (BinaryOp::FloorDivide, Precedence::Product),
        "%" => (BinaryOp::Remainder, Precedence::Product),
        _ => return None,
    })
}
