use std::borrow::Cow;
use std::fmt;

use crate::Result;
use crate::syntax::tree::Node;
use crate::syntax::{self, Extent, Vocabulary};

/// An expression that is well formed. Its names are looked up each time that it is evaluated.
#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    tree: Node,
    /// Whether the tree rests on a guess, as `(a) - b` subtracts unless `a` is a type.
    ambiguous: bool,
}

impl Expression {
    /// Checks the syntax of `text`, which may also be the name of a type.
    pub fn parse(text: &str) -> Result<Expression> {
        Ok(Expression::take(text, Extent::Whole)?.0)
    }

    /// Parses expressions with commas between them, as in the arguments of `printf`.
    pub fn parse_list(mut text: &str) -> Result<Vec<Expression>> {
        let mut expressions = Vec::new();
        while !text.trim().is_empty() {
            let (expression, rest) = Expression::take(text, Extent::Argument)?;
            expressions.push(expression);
            text = rest.strip_prefix(',').unwrap_or(rest);
        }
        Ok(expressions)
    }

    fn take(text: &str, extent: Extent) -> Result<(Expression, &str)> {
        let parsed = syntax::parse(text, extent, None)?;
        let (taken, rest) = text.split_at(parsed.length);
        Ok((Expression { text: taken.trim().to_owned(), tree: parsed.tree, ambiguous: parsed.ambiguous }, rest))
    }

    /// The expression as the user wrote it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it assigns or calls, and so may change the program.
    pub fn has_effects(&self) -> bool {
        self.tree.any(&|node| matches!(node, Node::Assign(..) | Node::Increment(..) | Node::Call(..)))
    }

    pub(crate) fn tree(&self, vocabulary: &dyn Vocabulary) -> Result<Cow<'_, Node>> {
        let parse = |text| Ok(Cow::Owned(syntax::parse(text, Extent::Whole, Some(vocabulary))?.tree));
        match vocabulary.expand(&self.text)? {
            Some(expanded) => parse(&expanded),
            None if self.ambiguous => parse(&self.text),
            None => Ok(Cow::Borrowed(&self.tree)),
        }
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
