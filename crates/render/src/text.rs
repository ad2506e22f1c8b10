//! Characters and strings. Whatever could command a terminal is escaped.

use std::fmt::Write;

use lanedb_expr::{Evaluator, TextEnd, TypeExt};
use lanedb_machine::Address;
use lanedb_symbols::{Encoding, Type, TypeKind};

use crate::Options;

/// The most characters that are read of one string, whatever the user's limit.
const LONGEST_STRING: usize = 1 << 24;

/// A type of characters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CharacterType {
    pub width: usize,
    /// What a literal of the type starts with.
    prefix: &'static str,
}

impl CharacterType {
    pub const NARROW: CharacterType = CharacterType { width: 1, prefix: "" };

    pub fn of(ty: &Type) -> Option<CharacterType> {
        let width = ty.size()? as usize;
        let prefix = match (ty.class(), width) {
            (TypeKind::Base(Encoding::SignedChar | Encoding::UnsignedChar | Encoding::Utf), 1) => "",
            (TypeKind::Base(Encoding::Signed | Encoding::Unsigned | Encoding::Utf), 2 | 4) => wide_prefix(ty)?,
            _ => return None,
        };
        Some(CharacterType { width, prefix })
    }

    /// One character in single quotes.
    pub fn character(self, unit: u32) -> String {
        let mut text = format!("{}'", self.prefix);
        push_symbol(&mut text, self.symbols(&[unit])[0], '\'');
        text + "'"
    }

    /// Narrow strings are taken to be UTF-8, and wide ones Unicode.
    fn symbols(self, units: &[u32]) -> Vec<Symbol> {
        if self.width > 1 {
            return units.iter().map(|&unit| char::from_u32(unit).map_or(Symbol::Unit(unit), Symbol::wide)).collect();
        }
        let bytes: Vec<u8> = units.iter().map(|&unit| unit as u8).collect();
        let mut symbols = Vec::new();
        for chunk in bytes.utf8_chunks() {
            for c in chunk.valid().chars() {
                match is_printable(c) {
                    true => symbols.push(Symbol::Printable(c)),
                    false => symbols.extend(c.encode_utf8(&mut [0; 4]).bytes().map(|byte| Symbol::Unit(byte.into()))),
                }
            }
            symbols.extend(chunk.invalid().iter().map(|&byte| Symbol::Unit(byte.into())));
        }
        symbols
    }

    /// A string in double quotes, with long runs folded, and `...` after it if it is `cut` or too long.
    pub fn string(self, units: &[u32], cut: bool, options: &Options) -> String {
        let symbols = match options.ascii && self.width == 1 {
            true => units.chunks(1).flat_map(|unit| self.symbols(unit)).collect(),
            false => self.symbols(units),
        };
        let (limit, threshold) =
            (options.character_limit().unwrap_or(usize::MAX), options.repeat_threshold.unwrap_or(usize::MAX));
        let mut pieces = Vec::new();
        let mut literal = String::new();
        let (mut shown, mut is_cut) = (0, cut);
        let mut runs = symbols.chunk_by(|a, b| a == b).peekable();
        while let Some(run) = runs.next_if(|_| shown < limit) {
            if run.len() > threshold {
                pieces.extend(self.quote(std::mem::take(&mut literal)));
                let mut character = format!("{}'", self.prefix);
                push_symbol(&mut character, run[0], '\'');
                pieces.push(format!("{character}' <repeats {} times>", run.len()));
            } else {
                is_cut |= run.len() > limit - shown;
                run.iter().take(limit - shown).for_each(|&symbol| push_symbol(&mut literal, symbol, '"'));
            }
            shown += run.len();
        }
        pieces.extend(self.quote(literal));
        let text = if pieces.is_empty() { format!("{}\"\"", self.prefix) } else { pieces.join(", ") };
        if is_cut || runs.peek().is_some() { text + "..." } else { text }
    }

    fn quote(self, literal: String) -> Option<String> {
        (!literal.is_empty()).then(|| format!("{}\"{literal}\"", self.prefix))
    }
}

/// C's wide characters are integers under a typedef.
fn wide_prefix(ty: &Type) -> Option<&'static str> {
    let inner = |ty: &Type| match ty.kind() {
        TypeKind::Typedef(inner) | TypeKind::Qualified(_, inner) => Some(inner),
        _ => None,
    };
    std::iter::successors(Some(ty.clone()), inner).take(16).find_map(|ty| match ty.name()?.as_str() {
        "wchar_t" => Some("L"),
        "char16_t" => Some("u"),
        "char32_t" => Some("U"),
        _ => None,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Symbol {
    Printable(char),
    Unit(u32),
}

impl Symbol {
    fn wide(c: char) -> Symbol {
        if is_printable(c) { Symbol::Printable(c) } else { Symbol::Unit(c.into()) }
    }
}

/// Control characters are not, nor those that reorder or hide the text around them.
fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn push_symbol(text: &mut String, symbol: Symbol, quote: char) {
    let _ = match symbol {
        Symbol::Printable(c) if c == quote || c == '\\' => write!(text, "\\{c}"),
        Symbol::Printable(c) => write!(text, "{c}"),
        Symbol::Unit(unit @ 7..=13) => write!(text, "\\{}", char::from(b"abtnvfr"[unit as usize - 7])),
        Symbol::Unit(unit @ ..=0o777) => write!(text, "\\{unit:03o}"),
        Symbol::Unit(unit) => write!(text, "\\x{unit:x}"),
    };
}

/// A name from the program, with anything unprintable escaped.
pub fn escape(name: &str) -> String {
    let mut text = String::with_capacity(name.len());
    for c in name.chars() {
        match Symbol::wide(c) {
            Symbol::Printable(c) => text.push(c),
            unit => push_symbol(&mut text, unit, '"'),
        }
    }
    text
}

/// Text from the program with its newlines and tabs, and with anything else unprintable escaped.
pub fn escape_lines(text: &str) -> String {
    let piece = |piece: &str| {
        let text = piece.trim_end_matches(['\n', '\t']);
        escape(text) + &piece[text.len()..]
    };
    text.split_inclusive(['\n', '\t']).map(piece).collect()
}

/// The zero-terminated string of `character`s at `address` in quotes, and how many bytes of memory that covers.
pub fn string_at(evaluator: &Evaluator<'_>, address: Address, character: &Type, options: &Options) -> (String, u64) {
    let character = CharacterType::of(character).unwrap_or(CharacterType::NARROW);
    let read = evaluator.text_at(
        address,
        character.width,
        options.character_limit().unwrap_or(LONGEST_STRING).min(LONGEST_STRING),
    );
    let text = character.string(&read.units, matches!(read.end, TextEnd::Limit), options);
    let length = (read.units.len() + usize::from(matches!(read.end, TextEnd::Complete))) * character.width;
    let text = match read.end {
        TextEnd::Failed(error) if read.units.is_empty() => format!("<error: {error}>"),
        TextEnd::Failed(error) => format!("{text}<error: {error}>"),
        TextEnd::Complete | TextEnd::Limit => text,
    };
    (text, length as u64)
}
