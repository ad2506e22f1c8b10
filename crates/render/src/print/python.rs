//! Prints Python's values as `repr` does, and an instance by its attributes.

use std::fmt::Write;

use lanedb_expr::{Collection, Items, Python, Result, Value, View};
use lanedb_symbols::{Encoding, TypeKind};

use super::{Printer, numpy};
use crate::escape;

/// The most characters of a string in a frame's line.
const LONGEST_ARGUMENT: usize = 60;

impl Printer<'_> {
    pub(super) fn python(&mut self, python: &Python) -> Result<()> {
        let limit = self.options.character_limit().unwrap_or(usize::MAX);
        let limit = if self.summary { limit.min(LONGEST_ARGUMENT) } else { limit };
        match python {
            Python::None => self.push("None"),
            Python::Number(number) => self.python_value(number),
            Python::Text(text, length) => self.push(quoted(text.chars().take(limit), *length, false)),
            Python::Bytes(bytes, length) => {
                self.push(format!("b{}", quoted(bytes.iter().take(limit).map(|&byte| byte.into()), *length, true)));
            }
            Python::Described(text) => self.push(escape(text)),
            // What an instance refers to is often most of the program.
            Python::Object(class, _) if self.summary || self.depth > 1 => self.push(format!("{}(...)", escape(class))),
            _ if self.summary => self.push("..."),
            Python::Object(class, attributes) => {
                self.push(escape(class));
                self.depth += 1;
                self.sequence(["(", ")"], attributes.len() as u64, |printer, index| {
                    let (name, value) = &attributes[index as usize];
                    printer.push(format!("{}=", escape(name)));
                    printer.python_value(value);
                });
                self.depth -= 1;
            }
            Python::Items(collection, items) => {
                let brackets = match (collection, items.count()) {
                    (Collection::List, _) => ["[", "]"],
                    (Collection::Tuple, 1) => ["(", ",)"],
                    (Collection::Tuple, _) => ["(", ")"],
                    (Collection::Set, 0) => ["set(", ")"],
                    (Collection::Set, _) => ["{", "}"],
                };
                self.sequence(brackets, items.count(), |printer, index| printer.python_item(items, index));
            }
            Python::Dict(keys, values) => self.sequence(["{", "}"], keys.count(), |printer, index| {
                printer.python_item(keys, index);
                printer.push(": ");
                printer.python_item(values, index);
            }),
        }
        Ok(())
    }

    fn sequence(&mut self, [open, close]: [&str; 2], count: u64, item: impl Fn(&mut Self, u64)) {
        self.push(open);
        let is_too_deep = self.options.max_depth.is_some_and(|limit| self.depth >= limit);
        self.depth += 1;
        for index in 0..count {
            self.push(if index == 0 { "" } else { ", " });
            if is_too_deep || self.python_items >= self.element_limit() || self.out.len() > super::LONGEST {
                self.push("...");
                break;
            }
            self.python_items += 1;
            item(self, index);
        }
        self.depth -= 1;
        self.push(close);
    }

    fn python_item(&mut self, items: &Items, index: u64) {
        let item = self.evaluator.item(items, index).map(|item| self.python_value(&item));
        self.report(item);
    }

    /// Prints a part of a Python value, where numbers and arrays look as they do in Python.
    pub(super) fn python_value(&mut self, value: &Value) {
        let evaluator = self.evaluator;
        let text = match value.ty().stripped().kind() {
            _ if self.format().is_some() => None,
            TypeKind::Base(Encoding::Bool) => {
                evaluator.truth(value).ok().map(|truth| if truth { "True" } else { "False" }.to_owned())
            }
            TypeKind::Base(_) => numpy::python_float(evaluator, value),
            _ if !self.summary && matches!(evaluator.view(value), Some(Ok(View::Descriptor))) => {
                evaluator.grid(value).and_then(|grid| numpy::array(evaluator, &grid, self.options)).ok()
            }
            _ => None,
        };
        match text {
            Some(text) => self.push(text),
            None => self.value(value),
        }
    }
}

/// The first `characters` of a string that has `length`.
fn quoted(characters: impl Iterator<Item = char>, length: u64, is_bytes: bool) -> String {
    let characters: Vec<char> = characters.collect();
    let quote = if characters.contains(&'\'') && !characters.contains(&'"') { '"' } else { '\'' };
    let mut text = quote.to_string();
    for &character in &characters {
        let _ = match character {
            '\n' | '\r' | '\t' => write!(text, "{}", character.escape_default()),
            _ if character == quote || character == '\\' => write!(text, "\\{character}"),
            _ if character.is_control() || (is_bytes && !character.is_ascii()) => {
                write!(text, "\\x{:02x}", u32::from(character))
            }
            _ => write!(text, "{}", escape(character.encode_utf8(&mut [0; 4]))),
        };
    }
    format!("{text}{quote}{}", if (characters.len() as u64) < length { "..." } else { "" })
}
