//! Parses qualified names and template arguments.

use super::lexer::{Spanned, Token};
use super::parser::Parser;
use super::tree::Name;
use super::type_names::is_type_keyword;
use crate::Result;

impl Parser<'_> {
    pub fn name(&mut self) -> Result<Name> {
        let global = self.take("::");
        let mut name = Name { global, scopes: Vec::new(), last: self.name_part()? };
        loop {
            if let Some(arguments) = self.template_arguments(&name) {
                name.last.push_str(&arguments);
            }
            if self.spelling() != "::"
                || !matches!(self.peek_at(1), Token::Word(_) | Token::Quoted(_) | Token::Symbol("~"))
            {
                return Ok(name);
            }
            self.at += 1;
            let next = if self.take("~") { format!("~{}", self.name_part()?) } else { self.name_part()? };
            name.scopes.push(std::mem::replace(&mut name.last, next));
        }
    }

    fn name_part(&mut self) -> Result<String> {
        let part = match self.peek() {
            Token::Word(word) if !is_type_keyword(word) => word.clone(),
            Token::Quoted(text) => text.clone(),
            _ => return Err(self.syntax_error()),
        };
        self.at += 1;
        Ok(if part == "operator" { part + &self.operator_symbol() } else { part })
    }

    /// What follows `operator` in a function's name.
    fn operator_symbol(&mut self) -> String {
        let (symbol, tokens) = match (self.peek(), self.peek_at(1)) {
            (Token::Symbol("("), Token::Symbol(")")) => ("()", 2),
            (Token::Symbol("["), Token::Symbol("]")) => ("[]", 2),
            (Token::Symbol(symbol), Token::Symbol("(")) => (*symbol, 1),
            _ => ("", 0),
        };
        self.at += tokens;
        symbol.to_owned()
    }

    /// Takes `<...>` after `name`, unless the `<` compares.
    fn template_arguments(&mut self, name: &Name) -> Option<String> {
        let (last, halved) = self.closing_angle()?;
        let follows = self.tokens.get(last + 1).map_or(&Token::End, |spanned| &spanned.token);
        let plausible = match follows {
            _ if halved => self.inside_named_cast(),
            Token::Symbol(symbol) => !matches!(*symbol, "-" | "+" | "!" | "~"),
            Token::Word(word) => is_type_keyword(word),
            other => *other == Token::End,
        };
        if !plausible || self.ask(|vocabulary| vocabulary.is_variable(name)) {
            return None;
        }
        if halved {
            self.halve_shift(last);
        }
        let text = self.spell(self.at..last + 1);
        self.at = last + 1;
        Some(text)
    }

    fn inside_named_cast(&self) -> bool {
        self.tokens[..self.at]
            .iter()
            .any(|spanned| matches!(&spanned.token, Token::Word(word) if word.ends_with("_cast")))
    }

    /// The token that closes the `<` that comes next, and whether it is a `>>` of which only half does.
    fn closing_angle(&self) -> Option<(usize, bool)> {
        if self.spelling() != "<" {
            return None;
        }
        let (mut angles, mut brackets) = (0, 0);
        for (index, spanned) in self.tokens.iter().enumerate().skip(self.at) {
            match spanned.token {
                Token::Symbol("(" | "[") => brackets += 1,
                Token::Symbol(")" | "]") if brackets == 0 => return None,
                Token::Symbol(")" | "]") => brackets -= 1,
                Token::Symbol("<") if brackets == 0 => angles += 1,
                Token::Symbol(">") if brackets == 0 => angles -= 1,
                Token::Symbol(">>") if brackets == 0 => angles -= 2,
                Token::Symbol("::" | "," | "*" | "&" | "-" | "<" | ">" | ">>" | "...") | Token::Literal(_) => {}
                Token::Word(ref word) if word != "and" && word != "or" => {}
                _ => return None,
            }
            if angles <= 0 {
                return Some((index, angles < 0));
            }
        }
        None
    }

    fn halve_shift(&mut self, index: usize) {
        let start = self.tokens[index].start;
        let half = |start| Spanned { token: Token::Symbol(">"), start, end: start + 1 };
        self.tokens.splice(index..=index, [half(start), half(start + 1)]);
    }

    /// The tokens, spaced as compilers space them in a type's name.
    fn spell(&self, tokens: std::ops::Range<usize>) -> String {
        let mut text = String::new();
        for spanned in &self.tokens[tokens] {
            let piece = match &self.text[spanned.start..spanned.end] {
                ">>" => "> >",
                piece => piece,
            };
            let (word, after_word) =
                (matches!(spanned.token, Token::Word(_)), text.ends_with(super::is_word_character));
            if text.ends_with(',') || (text.ends_with('>') && (word || piece.starts_with('>'))) || (word && after_word)
            {
                text.push(' ');
            }
            text.push_str(piece);
        }
        text
    }
}
