//! A precedence-climbing parser for expressions.

use std::cell::Cell;

use lanedb_machine::Space;

use super::lexer::{Spanned, Token, tokenize};
use super::tree::{BinaryOp, CastKind, Literal, Node, Primitive, Subscript, TypeName, UnaryOp};
use super::{Extent, Parsed, Vocabulary};
use crate::{Error, Result};

/// The greatest height of a tree. Everything that walks one recurses, so this bounds their use of the stack.
const MAX_DEPTH: usize = 100;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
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

pub(super) struct Parser<'a> {
    pub text: &'a str,
    pub tokens: Vec<Spanned>,
    pub at: usize,
    vocabulary: Option<&'a dyn Vocabulary>,
    ambiguous: Cell<bool>,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, vocabulary: Option<&'a dyn Vocabulary>) -> Result<Parser<'a>> {
        Ok(Parser { text, tokens: tokenize(text)?, at: 0, vocabulary, ambiguous: Cell::new(false), depth: 0 })
    }

    pub fn run(mut self, extent: Extent) -> Result<Parsed> {
        let tree = match extent {
            Extent::Whole => self.type_or_expression()?,
            Extent::Argument => self.binary(Precedence::Assignment)?,
        };
        match self.peek() {
            Token::End => {}
            Token::Symbol(",") if extent == Extent::Argument => {}
            Token::Symbol(")") => return Err(Error::new("Junk after end of expression.")),
            _ => return Err(self.syntax_error()),
        }
        Ok(Parsed { tree, ambiguous: self.ambiguous.get(), length: self.tokens[self.at].start })
    }

    pub fn peek(&self) -> &Token {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> &Token {
        self.tokens.get(self.at + ahead).map_or(&Token::End, |spanned| &spanned.token)
    }

    /// The text of the next token if it is a symbol or a word, else nothing.
    pub fn spelling(&self) -> &str {
        match self.peek() {
            Token::Symbol(symbol) => symbol,
            Token::Word(word) => word,
            _ => "",
        }
    }

    pub fn take(&mut self, spelling: &str) -> bool {
        let found = self.spelling() == spelling;
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, spelling: &str) -> Result<()> {
        if self.take(spelling) { Ok(()) } else { Err(self.syntax_error()) }
    }

    pub fn syntax_error(&self) -> Error {
        let start = self.tokens.get(self.at).map_or(self.text.len(), |spanned| spanned.start);
        Error::Syntax(self.text[start..].to_owned())
    }

    /// Puts a question about the program, or takes no for an answer when there is none.
    pub fn ask(&self, question: impl FnOnce(&dyn Vocabulary) -> bool) -> bool {
        self.ambiguous.set(true);
        self.vocabulary.is_some_and(question)
    }

    fn is_python(&self) -> bool {
        self.ask(|vocabulary| vocabulary.is_python())
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Error::new("Expression is too complex.")) } else { Ok(()) }
    }

    /// Runs `parse` one level further down the tree.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        result
    }

    pub fn type_or_expression(&mut self) -> Result<Node> {
        match self.type_before(|parser| matches!(parser.peek(), Token::End | Token::Symbol(")")))? {
            Some(name) => Ok(Node::Type(Box::new(name))),
            None => self.binary(Precedence::Comma),
        }
    }

    fn binary(&mut self, loosest: Precedence) -> Result<Node> {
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
                    let rest = self.nested(|parser| parser.finish_infix((*right).clone(), next, precedence))?;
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

    fn unary(&mut self) -> Result<Node> {
        let build: fn(Box<Node>) -> Node = match self.spelling() {
            "-" => |operand| Node::Unary(UnaryOp::Negate, operand),
            "+" => |operand| Node::Unary(UnaryOp::Plus, operand),
            "!" => |operand| Node::Unary(UnaryOp::Not, operand),
            "~" => |operand| Node::Unary(UnaryOp::Complement, operand),
            "*" => Node::Dereference,
            "&" => Node::AddressOf,
            "++" => |operand| Node::Assign(Some(BinaryOp::Add), operand, one()),
            "--" => |operand| Node::Assign(Some(BinaryOp::Subtract), operand, one()),
            "not" if self.operand_starts_at(1) => return self.not(),
            "sizeof" => return self.measure(Node::SizeOf),
            "alignof" | "_Alignof" | "__alignof__" => return self.measure(Node::AlignOf),
            "(" => return self.cast_or_group(),
            "{" => return self.braces(),
            _ => return self.primary().and_then(|primary| self.postfix(primary)),
        };
        self.at += 1;
        self.operand().map(build)
    }

    fn operand(&mut self) -> Result<Box<Node>> {
        self.nested(Self::unary).map(Box::new)
    }

    /// C++'s `not` is `!`. Python's takes in a whole comparison.
    fn not(&mut self) -> Result<Node> {
        self.at += 1;
        let reach = if self.is_python() { Precedence::PythonComparison } else { Precedence::Operand };
        Ok(Node::Unary(UnaryOp::Not, Box::new(self.binary(reach)?)))
    }

    fn measure(&mut self, build: fn(Box<Node>) -> Node) -> Result<Node> {
        self.at += 1;
        match self.type_between("(", ")", |_| true)? {
            Some(name) => Ok(build(Box::new(Node::Type(Box::new(name))))),
            None => self.operand().map(build),
        }
    }

    fn cast_or_group(&mut self) -> Result<Node> {
        if let Some(name) = self.type_between("(", ")", |parser| parser.operand_starts_at(1))? {
            return Ok(Node::Cast(CastKind::Convert, Box::new(name), self.operand()?));
        }
        self.at += 1;
        let inner = self.type_or_expression()?;
        self.expect(")")?;
        self.postfix(inner)
    }

    fn braces(&mut self) -> Result<Node> {
        if let Some(name) = self.type_between("{", "}", |parser| parser.operand_starts_at(1))? {
            return Ok(Node::At(Box::new(name), self.operand()?));
        }
        self.at += 1;
        let elements = self.list("}")?;
        if elements.is_empty() {
            self.at -= 1;
            return Err(self.syntax_error());
        }
        self.postfix(Node::Array(elements))
    }

    /// A type in brackets, if `fits` accepts what follows when the parser is at the closing one.
    fn type_between(&mut self, open: &str, close: &str, fits: fn(&Self) -> bool) -> Result<Option<TypeName>> {
        let start = self.at;
        if self.take(open)
            && let Some(name) = self.type_before(|parser| parser.spelling() == close && fits(parser))?
        {
            self.at += 1;
            return Ok(Some(name));
        }
        self.at = start;
        Ok(None)
    }

    fn operand_starts_at(&self, ahead: usize) -> bool {
        self.only_operand_starts_at(ahead)
            || matches!(self.peek_at(ahead), Token::Symbol("-" | "+" | "*" | "&" | "(" | "++" | "--"))
    }

    /// Whether the token starts an operand and can't continue an expression.
    pub fn only_operand_starts_at(&self, ahead: usize) -> bool {
        match self.peek_at(ahead) {
            Token::Word(word) => word != "and" && word != "or",
            Token::Symbol(symbol) => matches!(*symbol, "!" | "~" | "{" | "::"),
            Token::Quoted(_) | Token::Dollar(_) | Token::Literal(_) => true,
            Token::End => false,
        }
    }

    /// Expressions between commas, and the bracket that ends them.
    fn list(&mut self, close: &str) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        while !self.take(close) {
            if !nodes.is_empty() {
                self.expect(",")?;
            }
            nodes.push(self.binary(Precedence::Assignment)?);
        }
        Ok(nodes)
    }

    fn primary(&mut self) -> Result<Node> {
        match self.peek().clone() {
            Token::Literal(mut literal) => {
                self.at += 1;
                while let (Literal::String(bytes), Token::Literal(Literal::String(more))) = (&mut literal, self.peek())
                {
                    bytes.extend(more);
                    self.at += 1;
                }
                Ok(Node::Literal(literal))
            }
            Token::Dollar(dollar) => {
                self.at += 1;
                Ok(Node::Dollar(dollar))
            }
            Token::Word(word) if self.peek_at(1) == &Token::Symbol("#") => {
                let space =
                    Space::named(&word).ok_or_else(|| Error::new(format!("Address space {word} not found.")))?;
                self.at += 2;
                Ok(Node::InSpace(space, self.operand()?))
            }
            Token::Word(word) => match word.as_str() {
                "static_cast" | "const_cast" => self.named_cast(CastKind::Convert),
                "reinterpret_cast" => self.named_cast(CastKind::Reinterpret),
                "dynamic_cast" => self.named_cast(CastKind::Dynamic),
                _ => match self.primitive_before_parenthesis() {
                    Some(name) => self.parenthesized_cast(CastKind::Convert, name),
                    None => self.name().map(Node::Name),
                },
            },
            _ => self.name().map(Node::Name),
        }
    }

    fn named_cast(&mut self, kind: CastKind) -> Result<Node> {
        self.at += 1;
        self.expect("<")?;
        let name = self.type_name()?;
        self.expect(">")?;
        self.parenthesized_cast(kind, name)
    }

    fn parenthesized_cast(&mut self, kind: CastKind, name: TypeName) -> Result<Node> {
        self.expect("(")?;
        let operand = self.binary(Precedence::Comma)?;
        self.expect(")")?;
        Ok(Node::Cast(kind, Box::new(name), Box::new(operand)))
    }

    fn postfix(&mut self, mut node: Node) -> Result<Node> {
        let depth = self.depth;
        loop {
            let symbol = match *self.peek() {
                Token::Symbol(symbol @ ("." | "->" | ".*" | "->*" | "[" | "(" | "++" | "--")) => symbol,
                Token::Symbol("*") if self.at_power() => "**",
                _ => break,
            };
            self.at += 1;
            self.deepen()?;
            let operand = Box::new(node);
            node = match symbol {
                "." | "->" => Node::Member(operand, self.name()?),
                ".*" | "->*" => Node::MemberPointer(operand, self.operand()?),
                "[" => Node::Index(operand, self.subscripts()?),
                "(" => Node::Call(operand, self.list(")")?),
                "++" => Node::AfterUse(BinaryOp::Add, operand),
                "--" => Node::AfterUse(BinaryOp::Subtract, operand),
                _ => {
                    self.at += 1;
                    Node::Binary(BinaryOp::Power, operand, self.operand()?)
                }
            };
        }
        self.depth = depth;
        Ok(node)
    }

    /// Whether the next two stars are Python's `**`. In C they multiply by what a pointer points to.
    fn at_power(&self) -> bool {
        self.text[self.tokens[self.at].start..].starts_with("**") && self.is_python()
    }

    fn subscripts(&mut self) -> Result<Vec<Subscript<Node>>> {
        let mut subscripts = vec![self.subscript()?];
        while self.take(",") {
            subscripts.push(self.subscript()?);
        }
        self.expect("]")?;
        Ok(subscripts)
    }

    fn subscript(&mut self) -> Result<Subscript<Node>> {
        let global_name = self.spelling() == "::" && matches!(self.peek_at(1), Token::Word(_)) && !self.is_python();
        let start = if global_name { Some(self.binary(Precedence::Assignment)?) } else { self.bound()? };
        if self.take("::") {
            return Ok(Subscript::Slice([start, None, self.bound()?]));
        }
        if !self.take(":") {
            return start.map(Subscript::At).ok_or_else(|| self.syntax_error());
        }
        let stop = self.bound()?;
        let step = if self.take(":") { self.bound()? } else { None };
        Ok(Subscript::Slice([start, stop, step]))
    }

    fn bound(&mut self) -> Result<Option<Node>> {
        match self.spelling() {
            ":" | "::" | "," | "]" => Ok(None),
            _ => self.binary(Precedence::Assignment).map(Some),
        }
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

fn one() -> Box<Node> {
    Box::new(Node::Literal(Literal::Integer(1, Primitive::Int)))
}
