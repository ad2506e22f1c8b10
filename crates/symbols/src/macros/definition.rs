//! A macro, and the tokens that it is made of.

use std::fmt;

use crate::tokens::Lexer;

/// A word, a number, a literal, `##` or another single character.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// Its spelling.
    pub text: String,
    pub(super) gap: Gap,
    /// Whether it was met while its own macro was being expanded, so that it never expands.
    pub(super) is_painted: bool,
}

/// What stands before a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    None,
    /// The start or end of a replacement. The tokens on its two sides must not read as one.
    Seam,
    Space,
}

impl Token {
    /// A token with nothing before it.
    pub fn new(text: impl Into<String>) -> Token {
        Token { text: text.into(), gap: Gap::None, is_painted: false }
    }
}

/// The tokens of `text`, up to the end of its first logical line.
pub fn tokens(text: &[u8]) -> Vec<Token> {
    take_line(&mut Lexer(text))
}

pub(super) fn take_line(lexer: &mut Lexer<'_>) -> Vec<Token> {
    let (mut tokens, mut left) = (Vec::new(), lexer.0.len());
    while let Some(token) = lexer.next().filter(|token| token != b"\n") {
        let gap = if left - lexer.0.len() > token.len() { Gap::Space } else { Gap::None };
        tokens.push(Token { gap, ..Token::new(String::from_utf8_lossy(token)) });
        left = lexer.0.len();
    }
    tokens
}

/// Text that reads as `tokens`.
pub fn spell(tokens: &[Token]) -> String {
    let is_operator = |character: char| "+-*/%&|^<>=!:".contains(character);
    let mut text = String::new();
    for token in tokens {
        let would_join = |class: &dyn Fn(char) -> bool| text.ends_with(class) && token.text.starts_with(class);
        let needs_space = match token.gap {
            Gap::None => false,
            Gap::Seam => would_join(&is_operator) || would_join(&is_word_character),
            Gap::Space => !text.is_empty(),
        };
        text.extend(needs_space.then_some(' '));
        text += &token.text;
    }
    text
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// What one `#define` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Macro {
    /// Its name.
    pub name: String,
    /// `None` if it takes no arguments and needs no parentheses.
    pub(super) parameters: Option<Vec<String>>,
    /// Whether the last parameter takes all the arguments that are left.
    pub(super) is_variadic: bool,
    pub(super) body: Vec<Token>,
}

pub(super) const VARIADIC: &str = "__VA_ARGS__";

impl Macro {
    /// Reads what follows `#define`.
    pub fn parse(text: &str) -> Option<Macro> {
        Macro::of(&tokens(text.as_bytes()))
    }

    pub(super) fn of(tokens: &[Token]) -> Option<Macro> {
        let is_name = |token: &Token| token.text.starts_with(|c: char| is_word_character(c) && !c.is_ascii_digit());
        let (name, rest) = tokens.split_first().filter(|(name, _)| is_name(name))?;
        let name = name.text.clone();
        if rest.first().is_none_or(|open| open.text != "(" || open.gap != Gap::None) {
            return Some(Macro { name, parameters: None, is_variadic: false, body: rest.to_vec() });
        }
        let end = rest.iter().position(|token| token.text == ")")?;
        let (list, body) = (&rest[1..end], rest[end + 1..].to_vec());
        let parameter = |tokens: &[Token]| match tokens.first()? {
            first if first.text == "." => Some(VARIADIC.to_owned()),
            first => is_name(first).then(|| first.text.clone()),
        };
        let parameters = list.split(|token| token.text == ",").filter(|_| !list.is_empty()).map(parameter);
        let is_variadic = list.last().is_some_and(|last| last.text == ".");
        Some(Macro { name, parameters: Some(parameters.collect::<Option<_>>()?), is_variadic, body })
    }

    /// Its name, with its parameters if it has any.
    pub fn head(&self) -> String {
        let Some(parameters) = &self.parameters else { return self.name.clone() };
        let list = parameters.join(", ");
        let list = list.strip_suffix(VARIADIC).unwrap_or(&list);
        format!("{}({list}{})", self.name, if self.is_variadic { "..." } else { "" })
    }

    /// What it is replaced by.
    pub fn body(&self) -> String {
        spell(&self.body)
    }
}

impl fmt::Display for Macro {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.head(), self.body())
    }
}
