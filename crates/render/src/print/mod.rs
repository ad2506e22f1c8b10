//! Prints values.

mod aggregates;
mod library;
mod numpy;
mod python;
mod scalars;
mod scripted;

use lanedb_expr::{Error, Evaluator, Gap, NamedValue, Result, TypeExt, Value, View};
use lanedb_machine::Address;
use lanedb_symbols::{SymbolKind, Type, TypeKind};

pub use self::scripted::summary;
use crate::{Options, escape, type_name};

/// How deep values may nest whatever the user's limit, as references and static members can form loops.
const DEEPEST: usize = 64;

/// The most bytes of text for one value.
const LONGEST: usize = 16 << 20;

/// `value` as it appears inside another, or in `info locals`.
pub fn value(evaluator: &Evaluator<'_>, value: &Value, options: &Options) -> String {
    let mut printer = Printer::new(evaluator, options);
    printer.value(value);
    printer.out
}

/// `value` as `print` shows it, which says what type a pointer or a reference has.
pub fn top_level(evaluator: &Evaluator<'_>, shown: &Value, options: &Options) -> String {
    let dynamic = options.dynamic_types.then(|| dynamic(evaluator, shown)).flatten();
    let shown = dynamic.as_ref().unwrap_or(shown);
    let mut printer = Printer::new(evaluator, options);
    if printer.scripted(shown) {
        return printer.out;
    }
    let announced = match shown.ty().class() {
        _ if shown.absence().is_some() => false,
        TypeKind::Reference { .. } => true,
        _ if options.format.is_some_and(|format| format != crate::Format::String) => false,
        TypeKind::Pointer { target, .. } => !is_plain_string(shown.ty(), &target),
        _ => dynamic.is_some(),
    };
    let text = value(evaluator, shown, options);
    if announced { format!("({}) {text}", type_name(shown.ty())) } else { text }
}

/// The value of a variable, or why it has none.
pub fn named(evaluator: &Evaluator<'_>, variable: &NamedValue, options: &Options) -> String {
    read_variable(Printer::new(evaluator, options), variable)
}

/// The value of an argument in a frame's line, where `...` stands for a struct or an array.
pub fn argument(evaluator: &Evaluator<'_>, variable: &NamedValue, options: &Options) -> String {
    read_variable(Printer { summary: true, ..Printer::new(evaluator, options) }, variable)
}

fn read_variable(mut printer: Printer<'_>, variable: &NamedValue) -> String {
    match variable.value.clone().and_then(|value| printer.try_value(&value)) {
        Ok(()) => printer.out,
        Err(Error::OptimizedOut) => gap_text(Gap::OptimizedOut).to_owned(),
        Err(error) => format!("{}<error reading variable: {}>", printer.out, escape(&error.to_string())),
    }
}

/// The symbol that covers `address`, with the distance from its start: `main+4`.
pub fn symbol(evaluator: &Evaluator<'_>, address: u64) -> Option<String> {
    let module = evaluator.modules().iter().find(|module| module.contains(address))?;
    let symbol = module.object.symbol_at(module.file_address(address))?;
    let name = escape(&symbol.name());
    match address.wrapping_sub(module.address(symbol.address)) {
        _ if symbol.kind == SymbolKind::ThreadLocal => None,
        0 => Some(name),
        offset => Some(format!("{name}+{offset}")),
    }
}

/// `address` and its symbol: `0x401136 <main+4>`.
pub fn address(evaluator: &Evaluator<'_>, address: Address) -> String {
    match scalars::symbol_at(evaluator, address) {
        Some(symbol) => format!("{address} <{symbol}>"),
        None => address.to_string(),
    }
}

/// Whether a pointer is a `char *`, for which `print` leaves out the type, since it shows the string.
fn is_plain_string(pointer: &Type, target: &Type) -> bool {
    let unqualified = |ty: &Type| {
        let inner = |ty: &Type| if let TypeKind::Qualified(_, inner) = ty.kind() { Some(inner) } else { None };
        std::iter::successors(Some(ty.clone()), inner).take(4).last().and_then(|ty| ty.name())
    };
    unqualified(pointer).is_none()
        && unqualified(target).is_some_and(|name| matches!(name.as_str(), "char" | "wchar_t" | "char16_t" | "char32_t"))
}

/// An object, a pointer or a reference, with the type that the object really has.
pub fn dynamic(evaluator: &Evaluator<'_>, value: &Value) -> Option<Value> {
    if value.ty().pointee().is_none() {
        let object = evaluator.most_derived(&evaluator.referent(value).ok()?)?;
        return match value.ty().class() {
            TypeKind::Reference { .. } => {
                Some(Value::pointer(object.ty(), object.address()?).part(0, object.ty().reference()))
            }
            _ => Some(object),
        };
    }
    let object = evaluator.most_derived(&evaluator.dereference(value).ok()?)?;
    Some(Value::pointer(object.ty(), object.address()?))
}

fn gap_text(gap: Gap) -> &'static str {
    match gap {
        Gap::OptimizedOut => "<optimized out>",
        Gap::SyntheticPointer => "<synthetic pointer>",
        Gap::NotSaved => "<not saved>",
        Gap::Unassigned => "<unassigned>",
        Gap::ZeroOrUnassigned => "<0 or unassigned>",
        Gap::Unavailable => "<unavailable>",
    }
}

struct Printer<'a> {
    evaluator: &'a Evaluator<'a>,
    options: &'a Options,
    out: String,
    /// How many structs and arrays the next value is inside.
    depth: usize,
    /// How many of those are anonymous members, which the user's limit on depth doesn't count.
    anonymous: usize,
    /// How many values of any kind it is inside.
    recursion: usize,
    /// Whether to show scalars only.
    summary: bool,
    /// Whether to take library types as plain structs.
    raw: bool,
    /// The static members being shown, which may be of their own class.
    statics: Vec<Address>,
    /// The classes that the next value is stored in. Only damaged debug information puts one in itself.
    enclosing: Vec<Type>,
    /// How many items of Python's collections have been shown. They may share their parts, or contain themselves.
    python_items: usize,
}

impl<'a> Printer<'a> {
    fn new(evaluator: &'a Evaluator<'a>, options: &'a Options) -> Printer<'a> {
        Printer {
            evaluator,
            options,
            out: String::new(),
            depth: 0,
            anonymous: 0,
            recursion: 0,
            summary: options.summary,
            raw: options.raw,
            statics: Vec::new(),
            enclosing: Vec::new(),
            python_items: 0,
        }
    }

    fn push(&mut self, text: impl AsRef<str>) {
        self.out.push_str(text.as_ref());
    }

    fn value(&mut self, value: &Value) {
        let result = self.try_value(value);
        self.report(result);
    }

    fn report(&mut self, result: Result<()>) {
        match result {
            Ok(()) => {}
            Err(Error::OptimizedOut) => self.push(gap_text(Gap::OptimizedOut)),
            Err(error) => self.push(format!("<error: {}>", escape(&error.to_string()))),
        }
    }

    fn try_value(&mut self, value: &Value) -> Result<()> {
        if self.recursion == DEEPEST || self.out.len() > LONGEST {
            self.push("...");
            return Ok(());
        }
        self.recursion += 1;
        let result = self.dispatch(value);
        self.recursion -= 1;
        result
    }

    fn dispatch(&mut self, value: &Value) -> Result<()> {
        let aggregate = matches!(value.ty().class(), TypeKind::Composite(_) | TypeKind::Array { .. });
        let value = if aggregate && self.summary { value.clone() } else { self.fetch(value)? };
        if let Some(gap) = value.absence().filter(|_| !(aggregate && self.summary)) {
            self.push(gap_text(gap));
            return Ok(());
        }
        if self.scripted(&value) {
            return Ok(());
        }
        match (!self.raw).then(|| self.evaluator.view(&value)).flatten() {
            Some(Ok(View::Descriptor)) if !self.summary => return self.raw_value(&value),
            Some(Ok(View::Descriptor)) | None => {}
            Some(Ok(View::Slice(_))) if self.summary => {}
            // A value that is damaged or partly optimized out is shown by its members.
            Some(Err(_)) if !value.ty().is_incomplete() => {}
            Some(Ok(view @ View::Container(_))) => return self.elsewhere(|printer| printer.view(&value, view)),
            Some(view) => return self.view(&value, view?),
        }
        match value.ty().class() {
            _ if aggregate && self.summary => self.push("..."),
            TypeKind::Composite(_) => self.object(&value),
            TypeKind::Array { element, count, vector } => self.array(&value, &element, count, vector)?,
            _ => self.scalar(&value)?,
        }
        Ok(())
    }

    /// Reads `value`, unless there is nothing to read.
    fn fetch(&self, value: &Value) -> Result<Value> {
        if value.absence().is_some() { Ok(value.clone()) } else { self.evaluator.fetch(value) }
    }

    fn raw_value(&mut self, value: &Value) -> Result<()> {
        let before = std::mem::replace(&mut self.raw, true);
        let result = self.try_value(value);
        self.raw = before;
        result
    }

    /// Runs `print`, for values that are not stored inside those being shown.
    fn elsewhere(&mut self, print: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let enclosing = std::mem::take(&mut self.enclosing);
        let result = print(self);
        self.enclosing = enclosing;
        result
    }

    /// Writes `{...}` if the user's limit on depth is reached.
    fn too_deep(&mut self) -> bool {
        let reached = self.options.max_depth.is_some_and(|limit| self.depth.saturating_sub(self.anonymous) >= limit);
        if reached {
            self.push("{...}");
        }
        reached
    }

    fn new_line(&mut self) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n(' ', 2 * self.depth));
    }

    /// Writes braces around what `contents` writes. It calls [`List::next`] before each item.
    fn braces(&mut self, multiline: bool, contents: impl FnOnce(&mut Self, &mut List)) {
        let mut list = List { multiline, empty: true };
        self.push("{");
        self.depth += 1;
        contents(self, &mut list);
        self.depth -= 1;
        if list.multiline && !list.empty {
            self.new_line();
        }
        self.push("}");
    }

    fn element_limit(&self) -> usize {
        self.options.max_elements.unwrap_or(usize::MAX)
    }
}

/// The items between one pair of braces.
struct List {
    multiline: bool,
    empty: bool,
}

impl List {
    fn next(&mut self, printer: &mut Printer<'_>) {
        if !std::mem::take(&mut self.empty) {
            printer.push(if self.multiline { "," } else { ", " });
        }
        if self.multiline {
            printer.new_line();
        }
    }
}
