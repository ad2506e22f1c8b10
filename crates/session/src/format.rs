//! The `/4xw` after a command's name, and what `x` and `display` remember of it.

use lanedb_expr::{Expression, Primitive, sized_integer};
use lanedb_machine::Address;
use lanedb_render::{Format, Options};
use lanedb_symbols::{Encoding, Type};

use crate::error::{Result, bail, error};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Specifier {
    pub count: Option<i64>,
    pub letter: Option<char>,
    /// In bytes.
    pub size: Option<u64>,
    /// Whether to show library types by their members.
    pub raw: bool,
}

pub const SIZE_LETTERS: [(char, u64); 4] = [('b', 1), ('h', 2), ('w', 4), ('g', 8)];

impl Specifier {
    /// The specifier at the start of `text`, if there is one, and the rest.
    pub fn take(text: &str) -> Result<(Specifier, &str)> {
        let mut specifier = Specifier::default();
        let Some(text) = text.strip_prefix('/') else { return Ok((specifier, text)) };
        let signed = usize::from(text.starts_with('-'));
        let (count, text) =
            text.split_at(text.len() - text[signed..].trim_start_matches(|c: char| c.is_ascii_digit()).len());
        specifier.count = match count {
            "" => None,
            "-" => Some(-1),
            digits => Some(digits.parse().map_err(|_| error!("Invalid number \"{digits}\"."))?),
        };
        let rest = text.trim_start_matches(|c: char| c.is_ascii_lowercase());
        for letter in text[..text.len() - rest.len()].chars() {
            match SIZE_LETTERS.into_iter().find(|&(other, _)| other == letter) {
                Some((_, size)) => specifier.size = Some(size),
                None if letter == 'r' => specifier.raw = true,
                None if letter == 'i' || Format::from_letter(letter).is_some() => specifier.letter = Some(letter),
                None => bail!("Undefined output format \"{letter}\"."),
            }
        }
        Ok((specifier, rest.trim_start()))
    }

    /// `options` with this format, for a `command` that prints one value.
    pub fn apply(self, options: &Options, command: &str) -> Result<Options> {
        if self.size.is_some() {
            bail!("Size letters are meaningless in \"{command}\" command.");
        }
        if self.count.is_some_and(|count| count != 1) {
            bail!("Item count other than 1 is meaningless in \"{command}\" command.");
        }
        if self.letter == Some('i') {
            bail!("Format letter \"i\" is meaningless in \"{command}\" command.");
        }
        let format = self.letter.and_then(Format::from_letter).or(options.format);
        Ok(Options { format, raw: options.raw || self.raw, ..options.clone() })
    }
}

/// How to show memory.
#[derive(Clone, Copy)]
pub struct Layout {
    pub count: i64,
    pub letter: char,
    /// The bytes in a unit, or in a character of a string.
    pub size: u64,
}

impl Default for Layout {
    fn default() -> Layout {
        Layout { count: 1, letter: 'x', size: 4 }
    }
}

impl Layout {
    /// What `specifier` asks for, with the rest as in this one.
    pub fn changed_by(self, specifier: Specifier) -> Layout {
        let letter = specifier.letter.unwrap_or(self.letter);
        let size = specifier.size.unwrap_or(match letter {
            'a' => 8,
            'c' | 's' => 1,
            'f' if self.size < 4 => 8,
            _ => self.size,
        });
        Layout { count: specifier.count.unwrap_or(1), letter, size }
    }

    pub fn per_line(self) -> u64 {
        match (self.letter, self.size) {
            ('s' | 'i', _) => 1,
            (_, 8) => 2,
            (_, 4) => 4,
            _ => 8,
        }
    }

    pub fn unit(self) -> Type {
        match (self.letter, self.size) {
            ('s', 2) => Type::base("char16_t", Encoding::Utf, 2),
            ('s', 4) => Type::base("char32_t", Encoding::Utf, 4),
            ('s', _) => Primitive::Char.ty(),
            ('i', _) => sized_integer(1, true),
            ('f', 2) => Type::base("half", Encoding::Float, 2),
            ('a', 8) => Type::void().pointer(),
            (_, size) => sized_integer(size, true),
        }
    }
}

/// An expression that is shown at every stop.
#[derive(Clone)]
pub struct Display {
    pub number: u32,
    pub expression: Expression,
    pub specifier: Specifier,
    pub enabled: bool,
    /// The function whose variables it names. A name lasts from one run to the next, as a module doesn't.
    pub function: Option<String>,
}

#[derive(Default)]
pub struct DataState {
    /// Where `x` goes on from when it is given no address.
    pub next_address: Option<Address>,
    pub last_examined: Layout,
    pub displays: Vec<Display>,
    /// The number of the newest display.
    pub last_display: u32,
    /// The number of the newest rule of `skip`.
    pub last_skip: u32,
}
