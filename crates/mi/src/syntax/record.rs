//! The values in a record, and their text.

use std::fmt::{self, Display, Write};

/// A value.
pub enum Item {
    Text(String),
    /// `{name=value,...}`.
    Tuple(Fields),
    /// `[value,...]`.
    List(Vec<Item>),
    /// `[name=value,...]`.
    NamedList(Fields),
}

/// Values with names, in order. One with an empty name is written alone, as the older versions do in places.
#[derive(Default)]
pub struct Fields(Vec<(&'static str, Item)>);

impl Fields {
    pub fn new() -> Fields {
        Fields::default()
    }

    pub fn one(name: &'static str, value: impl Into<Item>) -> Fields {
        Fields::new().with(name, value)
    }

    /// Each of `values`, under the same name.
    pub fn each<T: Into<Item>>(name: &'static str, values: impl IntoIterator<Item = T>) -> Fields {
        Fields(values.into_iter().map(|value| (name, value.into())).collect())
    }

    pub fn with(mut self, name: &'static str, value: impl Into<Item>) -> Fields {
        self.0.push((name, value.into()));
        self
    }

    pub fn maybe(self, name: &'static str, value: Option<impl Into<Item>>) -> Fields {
        self.and(Fields::each(name, value))
    }

    pub fn and(mut self, more: Fields) -> Fields {
        self.0.extend(more.0);
        self
    }

    /// A record that starts with `head`, such as `^done` or `*stopped`.
    pub fn record(&self, head: &str) -> String {
        if self.0.is_empty() { head.to_owned() } else { format!("{head},{self}") }
    }
}

impl Item {
    pub fn list<T: Into<Item>>(values: impl IntoIterator<Item = T>) -> Item {
        Item::List(values.into_iter().map(Into::into).collect())
    }
}

impl From<Fields> for Item {
    fn from(fields: Fields) -> Item {
        Item::Tuple(fields)
    }
}

macro_rules! written_as_text {
    ($($source:ty),*) => {$(
        impl From<$source> for Item {
            fn from(value: $source) -> Item {
                Item::Text(value.to_string())
            }
        }
    )*};
}

written_as_text!(String, &String, &str, std::borrow::Cow<'_, str>, bool, i32, u32, u64, usize);

impl Display for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (name, value)) in self.0.iter().enumerate() {
            let (comma, equals) = (if index > 0 { "," } else { "" }, if name.is_empty() { "" } else { "=" });
            write!(f, "{comma}{name}{equals}{value}")?;
        }
        Ok(())
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Item::Text(text) => f.write_str(&quoted(text)),
            Item::Tuple(fields) => write!(f, "{{{fields}}}"),
            Item::NamedList(fields) => write!(f, "[{fields}]"),
            Item::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if index > 0 { "," } else { "" })?;
                }
                f.write_char(']')
            }
        }
    }
}

/// An address with all its digits.
pub fn address(address: u64) -> String {
    format!("{address:#018x}")
}

/// A record that starts with `mark` for each line of `text`. A console's colours are left out.
pub fn stream_records(mark: char, text: &str) -> Vec<String> {
    let plain = if text.contains('\x1b') { &anstream::adapter::strip_str(text).to_string() } else { text };
    plain.split_inclusive('\n').map(|line| format!("{mark}{}", quoted(line))).collect()
}

/// `text` as a C string, with nothing in it that any client could take for the end of a line.
pub fn quoted(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            _ if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') => {
                quoted.extend(character.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("\\{byte:03o}")));
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_one_line_whatever_its_text() {
        let frames = Item::NamedList(Fields::each("frame", [Fields::one("level", 0), Fields::new()]));
        let record = Fields::one("value", "é\"\\\n\x1b\u{85}").with("stack", frames).with("ids", Item::list([1, 2]));
        let expected = r#"7^done,value="é\"\\\n\033\302\205",stack=[frame={level="0"},frame={}],ids=["1","2"]"#;
        assert_eq!(record.record("7^done"), expected);
    }
}
