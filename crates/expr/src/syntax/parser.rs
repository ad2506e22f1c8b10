//! The parser's place among the tokens, and the limits on its work.

use std::cell::Cell;

use super::lexer::{Spanned, Token, tokenize};
use super::operators::Precedence;
use super::tree::Node;
use super::{Extent, Parsed, Vocabulary};
use crate::{Error, Result};

/// How deep the parser recurses, and how many operators it takes in a row.
const MAX_DEPTH: usize = 100;

/// The greatest height of a tree. Everything that walks one recurses, so this bounds their use of the stack.
const MAX_HEIGHT: usize = 2 * MAX_DEPTH;

/// The most operands and types that are parsed. Those that are parsed again in another reading, or copied, count again.
const MAX_STEPS: usize = 1 << 17;

pub(super) struct Parser<'a> {
    pub text: &'a str,
    pub tokens: Vec<Spanned>,
    pub at: usize,
    vocabulary: Option<&'a dyn Vocabulary>,
    ambiguous: Cell<bool>,
    pub depth: usize,
    pub steps: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, vocabulary: Option<&'a dyn Vocabulary>) -> Result<Parser<'a>> {
        Ok(Parser { text, tokens: tokenize(text)?, at: 0, vocabulary, ambiguous: Cell::new(false), depth: 0, steps: 0 })
    }

    pub fn run(mut self, extent: Extent) -> Result<Parsed> {
        let tree = match extent {
            Extent::Whole => self.type_or_expression(),
            Extent::Argument => self.binary(Precedence::Assignment),
        };
        if self.steps > MAX_STEPS || tree.as_ref().is_ok_and(|tree| tree.is_higher_than(MAX_HEIGHT)) {
            return Err(too_complex());
        }
        let tree = tree?;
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

    pub fn is_python(&self) -> bool {
        self.ask(|vocabulary| vocabulary.is_python())
    }

    pub fn deepen(&mut self) -> Result<()> {
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        if self.depth > MAX_DEPTH || self.steps > MAX_STEPS { Err(too_complex()) } else { Ok(()) }
    }

    /// Runs `parse` one level further down the tree.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        result
    }

    /// Another `node`, which counts as much as parsing it did. That began at `steps`.
    pub fn copy(&mut self, node: &Node, steps: usize) -> Result<Node> {
        self.steps += self.steps - steps;
        if self.steps > MAX_STEPS || node.is_higher_than(MAX_HEIGHT) { Err(too_complex()) } else { Ok(node.clone()) }
    }

    pub fn type_or_expression(&mut self) -> Result<Node> {
        match self.type_before(|parser| matches!(parser.peek(), Token::End | Token::Symbol(")")))? {
            Some(name) => Ok(Node::Type(Box::new(name))),
            None => self.binary(Precedence::Comma),
        }
    }
}

fn too_complex() -> Error {
    Error::new("Expression is too complex.")
}
