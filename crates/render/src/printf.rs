//! C's `printf`, on values.

use lanedb_expr::{Error, Evaluator, FloatFormat, Magnitude, Number, Numeric, Result, TextEnd, TypeExt, Value};

use crate::float::{Notation, float};
use crate::{Options, escape_lines};

/// The greatest width or precision.
const WIDEST: usize = 4096;

/// One conversion, such as `%-08.3lf`.
struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// How many bytes of an integer it takes.
    size: u8,
    letter: char,
}

/// `format` with its conversions replaced by `values`.
pub fn printf(evaluator: &Evaluator<'_>, format: &[u8], values: &[Value], options: &Options) -> Result<String> {
    let miscounted = || Error::new("Wrong number of arguments for specified format-string");
    let format = String::from_utf8_lossy(format);
    let (mut text, mut rest, mut values) = (String::new(), &*format, values.iter());
    while let Some((literal, after)) = rest.split_once('%') {
        text.push_str(literal);
        let conversion;
        (conversion, rest) = Conversion::take(after)?;
        match conversion.letter {
            '%' => text.push('%'),
            _ => text.push_str(&conversion.apply(evaluator, values.next().ok_or_else(miscounted)?, options)?),
        }
    }
    if values.next().is_some() { Err(miscounted()) } else { Ok(text + rest) }
}

/// The characters at the start of `text` that `accept` takes, and the rest.
fn span(text: &str, accept: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !accept(c)).unwrap_or(text.len()))
}

impl<'a> Conversion<'a> {
    fn take(text: &'a str) -> Result<(Conversion<'a>, &'a str)> {
        let number = |text: &'a str| {
            let (digits, rest) = span(text, |c| c.is_ascii_digit());
            (if digits.is_empty() { 0 } else { digits.parse().unwrap_or(WIDEST).min(WIDEST) }, rest)
        };
        let (flags, text) = span(text, |c| "-+ #0'".contains(c));
        let (width, text) = number(text);
        let (precision, text) =
            text.strip_prefix('.').map(number).map_or((None, text), |(number, rest)| (Some(number), rest));
        let (length, text) = span(text, |c| "hlLzjt".contains(c));
        let size = match length {
            "hh" => 1,
            "h" => 2,
            "" => 4,
            _ => 8,
        };
        let mut rest = text.chars();
        let letter = rest.next().ok_or_else(|| Error::new("Incomplete format specifier at end of format string"))?;
        Ok((Conversion { flags, width, precision, size, letter }, rest.as_str()))
    }

    fn apply(&self, evaluator: &Evaluator<'_>, value: &Value, options: &Options) -> Result<String> {
        let plain = match self.letter {
            'd' | 'i' | 'u' | 'x' | 'X' | 'o' => return Ok(self.integer(evaluator.integer(value)?)),
            'f' | 'F' => return self.float(evaluator, value, Notation::Fixed),
            'e' | 'E' => return self.float(evaluator, value, Notation::Scientific),
            'g' | 'G' => return self.float(evaluator, value, Notation::General),
            'c' => escape_lines(&String::from_utf8_lossy(&[evaluator.integer(value)? as u8])),
            's' => escape_lines(&String::from_utf8_lossy(&self.string(evaluator, value)?)),
            'p' => match evaluator.integer(value)? as u64 {
                0 => "(nil)".to_owned(),
                address => format!("{address:#x}"),
            },
            'V' => crate::value(evaluator, value, options),
            '*' => return Err(Error::new("`*' not supported for precision or width in printf")),
            other => return Err(Error::new(format!("Unrecognized format specifier '{other}' in printf"))),
        };
        Ok(self.pad("", &plain, false))
    }

    fn string(&self, evaluator: &Evaluator<'_>, value: &Value) -> Result<Vec<u8>> {
        let is_pointer = value.ty().referent().pointee().is_some();
        if matches!(Numeric::of(value.ty()), Some(Numeric::Integer { .. })) && !is_pointer {
            let pointer = Value::pointer(&lanedb_expr::Primitive::Char.ty(), evaluator.address(value)?);
            return self.string(evaluator, &pointer);
        }
        match self.precision {
            _ if is_pointer && evaluator.address(value)? == Default::default() => Ok(b"(null)".to_vec()),
            // With a precision, the string needs no terminator.
            Some(limit) if is_pointer => match evaluator.text_at(evaluator.address(value)?, 1, limit) {
                lanedb_expr::Text { units, end: TextEnd::Failed(error) } if units.len() < limit => Err(error),
                text => Ok(text.units.into_iter().map(|unit| unit as u8).collect()),
            },
            limit => Ok(evaluator.string(value)?.into_iter().take(limit.unwrap_or(usize::MAX)).collect()),
        }
    }

    fn integer(&self, number: i128) -> String {
        let signed = matches!(self.letter, 'd' | 'i');
        let number = Numeric::Integer { size: self.size, signed }.decode(&number.to_le_bytes()).integer();
        let (prefix, digits) = match (self.letter, self.flags.contains('#') && number != 0) {
            ('x', marked) => (if marked { "0x" } else { "" }, format!("{number:x}")),
            ('X', marked) => (if marked { "0X" } else { "" }, format!("{number:X}")),
            ('o', marked) => (if marked { "0" } else { "" }, format!("{number:o}")),
            _ => (if signed { self.sign(number < 0) } else { "" }, number.unsigned_abs().to_string()),
        };
        self.pad(prefix, &format!("{digits:0>least$}", least = self.precision.unwrap_or(0)), self.precision.is_none())
    }

    fn float(&self, evaluator: &Evaluator<'_>, value: &Value, notation: Notation) -> Result<String> {
        let mut number = match (Numeric::of(value.ty()), evaluator.number(value)?) {
            (Some(Numeric::Float(format)), _) => format.unpack(evaluator.fetch(value)?.bytes()?),
            (_, number) => FloatFormat::Double.unpack(&Number::float(number).to_le_bytes()),
        };
        let sign = self.sign(std::mem::take(&mut number.negative));
        let digits = float(number, notation, self.precision.unwrap_or(6));
        let digits = if self.letter.is_uppercase() { digits.to_uppercase() } else { digits };
        Ok(self.pad(sign, &digits, matches!(number.magnitude, Magnitude::Finite(..))))
    }

    fn sign(&self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            false if self.flags.contains('+') => "+",
            false if self.flags.contains(' ') => " ",
            false => "",
        }
    }

    fn pad(&self, prefix: &str, body: &str, zeros_allowed: bool) -> String {
        let room = self.width.saturating_sub(prefix.len() + body.chars().count());
        match (self.flags.contains('-'), self.flags.contains('0') && zeros_allowed) {
            (true, _) => format!("{prefix}{body}{}", " ".repeat(room)),
            (false, true) => format!("{prefix}{}{body}", "0".repeat(room)),
            (false, false) => format!("{}{prefix}{body}", " ".repeat(room)),
        }
    }
}
