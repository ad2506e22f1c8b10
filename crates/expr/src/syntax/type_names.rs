//! Parses the names of types, as in casts.

use super::lexer::Token;
use super::parser::Parser;
use super::tree::{BaseType, Derivation, Literal, Primitive, Tag, TypeName};
use crate::{Error, Result};

const PRIMITIVE_WORDS: [&str; 10] =
    ["void", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "__int128"];

/// The most `*`, `[]` and the like in one type.
const MAX_DERIVATIONS: usize = 32;

fn tag(word: &str) -> Option<Tag> {
    match word {
        "struct" => Some(Tag::Struct),
        "class" => Some(Tag::Class),
        "union" => Some(Tag::Union),
        "enum" => Some(Tag::Enum),
        _ => None,
    }
}

fn is_type_of(word: &str) -> bool {
    matches!(word, "typeof" | "__typeof" | "__typeof__" | "decltype")
}

/// Whether `word` can only be part of a type.
pub(super) fn is_type_keyword(word: &str) -> bool {
    PRIMITIVE_WORDS.contains(&word) || tag(word).is_some() || is_type_of(word) || matches!(word, "const" | "volatile")
}

impl Parser<'_> {
    /// Takes a type if one comes next and `ends` accepts the place where it stops. Otherwise takes nothing.
    pub fn type_before(&mut self, ends: impl FnOnce(&Self) -> bool) -> Result<Option<TypeName>> {
        let start = self.at;
        let keyword = is_type_keyword(self.spelling());
        match self.type_name() {
            Ok(name) if ends(self) && (keyword || self.names_a_type(&name)) => return Ok(Some(name)),
            // No expression starts with `typeof`, and trying it again as one would take exponential time.
            Err(error) if keyword && !PRIMITIVE_WORDS.contains(&self.word_at(start)) => return Err(error),
            _ => self.at = start,
        }
        Ok(None)
    }

    fn word_at(&self, index: usize) -> &str {
        &self.text[self.tokens[index].start..self.tokens[index].end]
    }

    /// Whether `parsed`, which starts with a name, is a type and not an expression such as `(a[3])`.
    fn names_a_type(&self, parsed: &TypeName) -> bool {
        let BaseType::Named(None, name) = &parsed.base else { return true };
        let no_expression = |derivation: &Derivation| match derivation {
            Derivation::Array(length) => length.is_none(),
            Derivation::Function { .. } => false,
            _ => true,
        };
        parsed.derivations.iter().any(no_expression)
            || (self.peek() != &Token::End && self.only_operand_starts_at(1))
            || self.ask(|vocabulary| vocabulary.is_type(name))
    }

    /// Takes `int` in `int(x)`.
    pub fn primitive_before_parenthesis(&mut self) -> Option<TypeName> {
        if self.peek_at(1) != &Token::Symbol("(") || !PRIMITIVE_WORDS.contains(&self.spelling()) {
            return None;
        }
        let base = BaseType::Primitive(primitive(&[self.spelling().to_owned()])?);
        self.at += 1;
        Some(TypeName { base, derivations: Vec::new() })
    }

    pub fn type_name(&mut self) -> Result<TypeName> {
        self.nested(|parser| {
            let mut derivations = Vec::new();
            parser.qualifiers(&mut derivations);
            let base = parser.base_type(&mut derivations)?;
            parser.declarator(&mut derivations)?;
            if derivations.len() > MAX_DERIVATIONS {
                return Err(Error::new("Type is too complex."));
            }
            Ok(TypeName { base, derivations })
        })
    }

    fn qualifiers(&mut self, derivations: &mut Vec<Derivation>) {
        loop {
            match self.spelling() {
                "const" => derivations.push(Derivation::Const),
                "volatile" => derivations.push(Derivation::Volatile),
                "__restrict" | "__restrict__" => {}
                _ => return,
            }
            self.at += 1;
        }
    }

    fn base_type(&mut self, derivations: &mut Vec<Derivation>) -> Result<BaseType> {
        if is_type_of(self.spelling()) {
            self.at += 1;
            self.expect("(")?;
            let operand = self.type_or_expression()?;
            self.expect(")")?;
            return Ok(BaseType::TypeOf(operand));
        }
        let mut words = Vec::new();
        while PRIMITIVE_WORDS.contains(&self.spelling()) {
            words.push(self.spelling().to_owned());
            self.at += 1;
            self.qualifiers(derivations);
        }
        if !words.is_empty() {
            return primitive(&words).map(BaseType::Primitive).ok_or_else(|| self.syntax_error());
        }
        let tag = tag(self.spelling());
        self.at += usize::from(tag.is_some());
        Ok(BaseType::Named(tag, self.name()?))
    }

    /// C's abstract declarator: prefixes apply first, then suffixes from the right, then what is in parentheses.
    fn declarator(&mut self, derivations: &mut Vec<Derivation>) -> Result<()> {
        loop {
            self.qualifiers(derivations);
            derivations.push(match self.spelling() {
                "*" => Derivation::Pointer,
                "&" => Derivation::Reference { rvalue: false },
                "&&" => Derivation::Reference { rvalue: true },
                _ => break,
            });
            self.at += 1;
        }
        let mut inner = Vec::new();
        if self.spelling() == "(" && matches!(self.peek_at(1), Token::Symbol("*" | "&")) {
            self.at += 1;
            self.nested(|parser| parser.declarator(&mut inner))?;
            self.expect(")")?;
        }
        let mut suffixes = Vec::new();
        while let Some(suffix) = self.suffix()? {
            suffixes.push(suffix);
        }
        derivations.extend(suffixes.into_iter().rev().chain(inner));
        Ok(())
    }

    fn suffix(&mut self) -> Result<Option<Derivation>> {
        if self.take("[") {
            let length = match *self.peek() {
                Token::Literal(Literal::Integer(length, _)) => Some(length),
                _ => None,
            };
            self.at += usize::from(length.is_some());
            self.expect("]")?;
            return Ok(Some(Derivation::Array(length)));
        }
        if !self.take("(") {
            return Ok(None);
        }
        let (mut parameters, mut variadic) = (Vec::new(), false);
        while !self.take(")") {
            if !parameters.is_empty() {
                self.expect(",")?;
            }
            variadic = self.take("...");
            if !variadic {
                parameters.push(self.type_name()?);
            }
        }
        Ok(Some(Derivation::Function { parameters, variadic }))
    }
}

/// The type that keywords spell, in any order.
fn primitive(words: &[String]) -> Option<Primitive> {
    let has = |word: &str| words.iter().any(|other| other == word);
    let (unsigned, signed) = (has("unsigned"), has("signed"));
    let mut rest: Vec<_> = words.iter().map(String::as_str).filter(|word| !word.ends_with("signed")).collect();
    rest.sort_unstable();
    let either = |plain, without_sign| Some(if unsigned { without_sign } else { plain });
    match rest[..] {
        ["char"] if signed => Some(Primitive::SignedChar),
        ["char"] => either(Primitive::Char, Primitive::UnsignedChar),
        ["short"] | ["int", "short"] => either(Primitive::Short, Primitive::UnsignedShort),
        [] | ["int"] => either(Primitive::Int, Primitive::UnsignedInt),
        ["long"] | ["int", "long"] => either(Primitive::Long, Primitive::UnsignedLong),
        ["long", "long"] | ["int", "long", "long"] => either(Primitive::LongLong, Primitive::UnsignedLongLong),
        ["__int128"] => either(Primitive::Int128, Primitive::UnsignedInt128),
        _ if signed || unsigned => None,
        ["void"] => Some(Primitive::Void),
        ["float"] => Some(Primitive::Float),
        ["double"] => Some(Primitive::Double),
        ["double", "long"] => Some(Primitive::LongDouble),
        _ => None,
    }
}
