//! Splits an expression into tokens.

use super::tree::{Dollar, Literal, Primitive};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Word(String),
    /// A name in single quotes, which may hold anything.
    Quoted(String),
    Dollar(Dollar),
    Literal(Literal),
    Symbol(&'static str),
    End,
}

/// A token and the bytes of the text that it came from.
#[derive(Clone, Debug)]
pub(super) struct Spanned {
    pub token: Token,
    pub start: usize,
    pub end: usize,
}

/// The parser may look ahead to the end from each token.
const MOST_TOKENS: usize = 1 << 15;

/// Longest first, so that the first match is the right one.
const SYMBOLS: [&str; 51] = [
    "<<=", ">>=", "->*", "...", "::", "->", ".*", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "//", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">", "=",
    "?", ":", ",", ".", "@", "#", "(", ")", "[", "]", "{", "}",
];

/// The tokens of `text`, the last of which is [`Token::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<Spanned>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if tokens.len() == MOST_TOKENS {
            return Err(Error::new("Expression is too long."));
        }
        let start = text.len() - rest.len();
        let (token, length) = first_token(rest)?;
        tokens.push(Spanned { token, start, end: start + length });
        rest = rest[length..].trim_start();
    }
    tokens.push(Spanned { token: Token::End, start: text.len(), end: text.len() });
    Ok(tokens)
}

/// Whether a name may contain `c`. Numba puts `$` in the names that it makes up.
pub(crate) fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn word_length(text: &str) -> usize {
    text.find(|c| !is_word_character(c)).unwrap_or(text.len())
}

fn first_token(text: &str) -> Result<(Token, usize)> {
    let mut characters = text.chars();
    match (characters.next().unwrap_or_default(), characters.next()) {
        ('0'..='9', _) | ('.', Some('0'..='9')) => number(text),
        ('"', _) => {
            let (bytes, length) = quoted(text).ok_or_else(|| Error::new("Unterminated string in expression."))?;
            Ok((Token::Literal(Literal::String(bytes)), length))
        }
        ('\'', _) => character_or_name(text),
        ('$', _) => {
            let length = word_length(text);
            Ok((Token::Dollar(dollar(&text[1..length])), length))
        }
        (first, _) if is_word_character(first) => {
            let length = word_length(text);
            Ok((Token::Word(text[..length].to_owned()), length))
        }
        (first, _) => match SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
            Some(symbol) => Ok((Token::Symbol(symbol), symbol.len())),
            None => Err(Error::new(format!("Invalid character '{}' in expression.", first.escape_debug()))),
        },
    }
}

fn dollar(name: &str) -> Dollar {
    let history = match name.strip_prefix('$') {
        Some("") => Some(Dollar::Back(1)),
        Some(count) => count.parse().ok().map(Dollar::Back),
        None if name.is_empty() || name == "0" => Some(Dollar::Back(0)),
        None => name.parse().ok().map(Dollar::History),
    };
    history.unwrap_or_else(|| Dollar::Named(name.to_owned()))
}

fn character_or_name(text: &str) -> Result<(Token, usize)> {
    let (bytes, length) = quoted(text).ok_or_else(|| Error::new("Unmatched single quote."))?;
    let token = match bytes[..] {
        [] => return Err(Error::new("Empty character constant.")),
        [byte] => Token::Literal(Literal::Integer(byte.into(), Primitive::Char)),
        _ => Token::Quoted(text[1..length - 1].to_owned()),
    };
    Ok((token, length))
}

/// What stands between the quote that starts `text` and its partner, and the length of it all.
fn quoted(text: &str) -> Option<(Vec<u8>, usize)> {
    let bytes = text.as_bytes();
    let mut at = 1;
    while *bytes.get(at)? != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some((unescape(&text[1..at]), at + 1))
}

/// The bytes that `text` stands for inside a C string literal.
pub fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    while let [first, after @ ..] = rest {
        let (byte, length) = if *first == b'\\' { escape(after) } else { (*first, 0) };
        bytes.push(byte);
        rest = &after[length..];
    }
    bytes
}

/// The byte that the text after a backslash stands for, and how much of the text it takes.
fn escape(text: &[u8]) -> (u8, usize) {
    let digits = |text: &[u8], radix: u32, most: usize| {
        let digits = text.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        digits.fold((0u8, 0), |(value, count), digit| (value.wrapping_mul(radix as u8) | digit as u8, count + 1))
    };
    let byte = match text.first() {
        None => return (b'\\', 0),
        Some(b'0'..=b'7') => return digits(text, 8, 3),
        Some(b'x') => {
            let (value, count) = digits(&text[1..], 16, 2);
            return (value, count + 1);
        }
        Some(b'a') => 7,
        Some(b'b') => 8,
        Some(b't') => b'\t',
        Some(b'n') => b'\n',
        Some(b'v') => 11,
        Some(b'f') => 12,
        Some(b'r') => b'\r',
        Some(b'e') => 27,
        Some(&other) => other,
    };
    (byte, 1)
}

fn number(text: &str) -> Result<(Token, usize)> {
    let hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    let mut previous = ' ';
    let length = text.find(|c: char| {
        let signs_exponent =
            matches!(c, '+' | '-') && previous.eq_ignore_ascii_case(if hexadecimal { &'p' } else { &'e' });
        previous = c;
        !(c.is_ascii_alphanumeric() || c == '.' || signs_exponent)
    });
    let length = length.unwrap_or(text.len());
    let spelling = text[..length].to_ascii_lowercase();
    let invalid = || Error::new(format!("Invalid number \"{}\".", &text[..length]));
    let literal = match spelling.contains(['.', if hexadecimal { 'p' } else { 'e' }]) {
        true if hexadecimal => hexadecimal_float(&spelling[2..]).ok_or_else(invalid)?,
        true => float(&spelling).ok_or_else(invalid)?,
        false => integer(&spelling)?.ok_or_else(invalid)?,
    };
    Ok((Token::Literal(literal), length))
}

fn float(spelling: &str) -> Option<Literal> {
    Some(match (spelling.strip_suffix('f'), spelling.strip_suffix('l')) {
        (Some(digits), _) => Literal::Float(digits.parse::<f32>().ok()?.into(), Primitive::Float),
        (_, Some(digits)) => Literal::Float(digits.parse().ok()?, Primitive::LongDouble),
        _ => Literal::Float(spelling.parse().ok()?, Primitive::Double),
    })
}

/// What follows the `0x` of `0x1.8p3`.
fn hexadecimal_float(spelling: &str) -> Option<Literal> {
    let (digits, exponent) = spelling.split_once('p').unwrap_or((spelling, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let significand = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let scale = exponent.trim_end_matches(['f', 'l']).parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32);
    // In two steps, as the power alone may be too small for a `double` where the result is not.
    let value = significand as f64 * 2f64.powi(scale / 2) * 2f64.powi(scale - scale / 2);
    Some(match exponent.chars().next_back()? {
        'f' => Literal::Float((value as f32).into(), Primitive::Float),
        'l' => Literal::Float(value, Primitive::LongDouble),
        _ => Literal::Float(value, Primitive::Double),
    })
}

/// An integer with the first of C's types that can hold it. `None` if it is misspelt.
fn integer(spelling: &str) -> Result<Option<Literal>> {
    let digits = spelling.trim_end_matches(['u', 'l']);
    let suffix = &spelling[digits.len()..];
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Ok(None);
    }
    let value = u64::from_str_radix(digits, radix).map_err(|_| Error::new("Numeric constant too large."))?;
    let (unsigned, longs) = (suffix.contains('u'), suffix.matches('l').count());
    let primitive = match longs {
        0 if !unsigned && i32::try_from(value).is_ok() => Primitive::Int,
        0 if (unsigned || radix != 10) && u32::try_from(value).is_ok() => Primitive::UnsignedInt,
        0 | 1 if !unsigned && i64::try_from(value).is_ok() => Primitive::Long,
        0 | 1 => Primitive::UnsignedLong,
        _ if !unsigned && i64::try_from(value).is_ok() => Primitive::LongLong,
        _ => Primitive::UnsignedLongLong,
    };
    Ok(Some(Literal::Integer(value, primitive)))
}
