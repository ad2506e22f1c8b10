//! Parses operands, with their prefixes and suffixes.

use lanedb_machine::Space;

use super::lexer::Token;
use super::operators::Precedence;
use super::parser::Parser;
use super::tree::{BinaryOp, CastKind, Fixity, Literal, Node, Subscript, TypeName, UnaryOp};
use crate::{Error, Primitive, Result};

impl Parser<'_> {
    pub fn unary(&mut self) -> Result<Node> {
        let build: fn(Box<Node>) -> Node = match self.spelling() {
            "-" => |operand| Node::Unary(UnaryOp::Negate, operand),
            "+" => |operand| Node::Unary(UnaryOp::Plus, operand),
            "!" => |operand| Node::Unary(UnaryOp::Not, operand),
            "~" => |operand| Node::Unary(UnaryOp::Complement, operand),
            "*" => Node::Dereference,
            "&" => Node::AddressOf,
            "++" => |operand| Node::Increment(BinaryOp::Add, Fixity::Prefix, operand),
            "--" => |operand| Node::Increment(BinaryOp::Subtract, Fixity::Prefix, operand),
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
            // Python's strings may be in single quotes.
            Token::Quoted(text) if self.peek_at(1) != &Token::Symbol("::") && self.is_python() => {
                self.at += 1;
                Ok(Node::Literal(Literal::String(super::unescape(&text))))
            }
            Token::Literal(Literal::Integer(byte, Primitive::Char)) if self.is_python() => {
                self.at += 1;
                Ok(Node::Literal(Literal::String(vec![byte as u8])))
            }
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
                "++" => Node::Increment(BinaryOp::Add, Fixity::Postfix, operand),
                "--" => Node::Increment(BinaryOp::Subtract, Fixity::Postfix, operand),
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
