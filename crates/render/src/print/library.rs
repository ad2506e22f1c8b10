//! Prints library types as GDB does with libstdc++'s printers, and Python's types as Python does.

use lanedb_expr::{Container, ContainerKind, Result, TypeExt, Value, View};
use lanedb_symbols::TypeKind;

use super::aggregates::units_of;
use super::{List, Printer, numpy};
use crate::text::CharacterType;
use crate::{escape, type_name};

impl Printer<'_> {
    pub(super) fn view(&mut self, value: &Value, view: View) -> Result<()> {
        match view {
            View::Same(inner) => self.try_value(&inner)?,
            View::Descriptor => self.raw_value(value)?,
            View::Text(characters) => self.string(&characters)?,
            View::Container(container) => self.container(&container)?,
            View::Pointer { pointer, counts } => self.smart_pointer(value, &pointer, counts),
            View::Optional(held) => {
                self.push(type_name(&value.ty().stripped()));
                match held {
                    Some(held) => self.only_child("[contained value]", &held),
                    None => self.push(" [no contained value]"),
                }
            }
            View::Tuple(items) => self.tuple(&items),
            View::Python(python) => self.python(&python)?,
            View::Complex(parts) => self.push(numpy::python_complex(self.evaluator, &parts)?),
            View::Slice(grid) => self.push(numpy::array(self.evaluator, &grid, self.options)?),
        }
        Ok(())
    }

    pub(super) fn string(&mut self, characters: &Value) -> Result<()> {
        let TypeKind::Array { element, count: Some(length), .. } = characters.ty().class() else { return Ok(()) };
        let character = CharacterType::of(&element).unwrap_or(CharacterType::NARROW);
        let shown = length.min(self.options.character_limit().unwrap_or(usize::MAX) as u64);
        let start = self.evaluator.fetch(&characters.part(0, element.array(Some(shown))))?;
        self.push(character.string(&units_of(start.bytes()?, character), shown < length, self.options));
        Ok(())
    }

    fn smart_pointer(&mut self, value: &Value, pointer: &Value, counts: Option<(i128, i128)>) {
        let name = value.ty().stripped().name().unwrap_or_default();
        let template = name.split('<').next().unwrap_or_default();
        let argument =
            value.ty().template_arguments().first().map(|argument| type_name(&argument.ty)).unwrap_or_default();
        let state = match counts {
            _ if template == "std::unique_ptr" => String::new(),
            Some((0, weak)) => format!(" (expired, weak count {weak})"),
            Some((shared, weak)) => format!(" (use count {shared}, weak count {weak})"),
            None => " (empty)".to_owned(),
        };
        self.push(format!("{}<{argument}>{state}", escape(template)));
        self.only_child("get()", pointer);
    }

    /// Writes ` = {`, what `contents` writes, and `}`, if children are wanted here.
    fn children(&mut self, multiline: bool, contents: impl FnOnce(&mut Self, &mut List)) {
        self.push(" = ");
        if self.summary {
            self.push("{...}");
        } else if !self.too_deep() {
            self.braces(multiline, contents);
        }
    }

    fn only_child(&mut self, name: &str, child: &Value) {
        self.children(self.options.pretty, |printer, list| {
            list.next(printer);
            printer.push(format!("{name} = "));
            printer.value(child);
        });
    }

    fn container(&mut self, container: &Container) -> Result<()> {
        let (template, length) = (escape(&container.template), container.length);
        self.push(match container.kind {
            ContainerKind::Vector(capacity) => format!("{template} of length {length}, capacity {capacity}"),
            ContainerKind::List | ContainerKind::Tuple if length == 0 => format!("empty {template}"),
            ContainerKind::List => template,
            ContainerKind::Tuple => format!("{template} containing"),
            _ => format!("{template} with {length} element{}", if length == 1 { "" } else { "s" }),
        });
        if length == 0 {
            return Ok(());
        }
        let indexed = matches!(container.kind, ContainerKind::Vector(_) | ContainerKind::Sequence);
        self.children(if indexed { self.options.pretty_arrays } else { self.options.pretty }, |printer, list| {
            let result = printer.items(container, list, !indexed || printer.options.array_indexes);
            printer.report(result);
        });
        Ok(())
    }

    fn items(&mut self, container: &Container, list: &mut List, numbered: bool) -> Result<()> {
        let items = self.evaluator.items(container, 0..self.element_limit() as u64)?;
        for (index, item) in items.iter().enumerate() {
            list.next(self);
            if container.kind == ContainerKind::Map {
                self.push("[");
                self.value(&self.evaluator.member(item, "first")?);
                self.push("] = ");
                self.value(&self.evaluator.member(item, "second")?);
                continue;
            }
            if numbered {
                self.push(format!("[{index}] = "));
            }
            // If one element can't be read, the container is damaged and the rest would say the same.
            self.try_value(item)?;
        }
        if (items.len() as u64) < container.length {
            self.push("...");
        }
        Ok(())
    }

    fn tuple(&mut self, items: &[Value]) {
        self.push("(");
        let mut list = List { multiline: false, empty: true };
        for item in items {
            list.next(self);
            self.python_value(item);
        }
        self.push(if items.len() == 1 { ",)" } else { ")" });
    }
}
