//! The `/4xw` after a command's name.

use lanedb_render::{Format, Options};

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
