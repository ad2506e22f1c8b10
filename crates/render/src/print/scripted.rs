//! Lays out what a script's pretty printer makes of a value.

use lanedb_expr::{Evaluator, TypeExt, Value, View};

use super::{List, Printer};
use crate::text::CharacterType;
use crate::{Item, Options, Pretty, PrettyRequest, escape, escape_lines, string_at};

/// The most children that are asked for whatever the user's limit, as a printer that follows damaged links never ends.
const MOST_CHILDREN: usize = 1 << 20;

/// A printer's summary with no children, or `{...}` if it has none.
pub fn summary(evaluator: &Evaluator<'_>, pretty: &Pretty, options: &Options) -> String {
    let mut printer = Printer::new(evaluator, options);
    match &pretty.summary {
        Some(summary) => printer.item(summary, pretty.is("string")),
        None => printer.push("{...}"),
    }
    printer.out
}

impl Printer<'_> {
    /// Prints `value` if a script has a printer for it, and says whether one has.
    pub(super) fn scripted(&mut self, value: &Value) -> bool {
        let is_deep = self.options.max_depth.is_some_and(|limit| self.depth >= limit);
        let wanted = if self.summary || is_deep { 0 } else { self.element_limit().min(MOST_CHILDREN) };
        let request = PrettyRequest { children: 0..wanted as u64, visualizer: None };
        let options = Options { summary: self.summary, ..self.options.clone() };
        let found = (!self.raw).then(|| crate::pretty(self.evaluator, value, &options, &request));
        let Some(pretty) = found.flatten() else { return false };
        // libstdc++'s printer fails on a string whose members the compiler left undescribed.
        if pretty.summary.is_none()
            && !pretty.has_children
            && matches!(self.evaluator.view(value), Some(Ok(View::Text(_))))
        {
            return false;
        }
        self.push(escape_lines(&pretty.output));
        let result = self.elsewhere(|printer| {
            printer.pretty(&pretty);
            Ok(())
        });
        self.report(result);
        true
    }

    fn pretty(&mut self, pretty: &Pretty) {
        if let Some(summary) = &pretty.summary {
            match summary {
                // As in GDB, a pointer to a string shows only the string.
                Item::Value(value) => self.with_options(&Options { addresses: false, ..self.options.clone() }, value),
                _ => self.item(summary, pretty.is("string")),
            }
        }
        // A summary that is a value stands for the whole.
        if matches!(pretty.summary, Some(Item::Value(_))) || (pretty.children.is_empty() && !pretty.more) {
            return;
        }
        if pretty.summary.is_some() {
            self.push(" = ");
        }
        if pretty.children.is_empty() {
            return self.push("{...}");
        }
        let multiline = if pretty.is("array") { self.options.pretty_arrays } else { self.options.pretty };
        self.braces(multiline, |printer, list| printer.scripted_children(pretty, list));
    }

    fn scripted_children(&mut self, pretty: &Pretty, list: &mut List) {
        for (index, (name, child)) in pretty.children.iter().enumerate() {
            let is_mapped = pretty.is("map") && index % 2 == 1;
            if !is_mapped {
                list.next(self);
            }
            match pretty.hint.as_deref() {
                Some("map") => self.push(if is_mapped { "] = " } else { "[" }),
                Some("array") if self.options.array_indexes => self.push(format!("[{index}] = ")),
                Some("array") => {}
                _ => self.push(format!("{} = ", escape(name))),
            }
            self.item(child, false);
        }
        if pretty.is("map") && pretty.children.len() % 2 == 1 {
            self.push("]");
        }
        if pretty.more {
            if list.multiline {
                self.new_line();
            }
            self.push("...");
        }
    }

    fn item(&mut self, item: &Item, quoted: bool) {
        match item {
            Item::Text(text) if quoted => {
                let units: Vec<u32> = text.bytes().map(u32::from).collect();
                self.push(CharacterType::NARROW.string(&units, false, self.options));
            }
            Item::Text(text) => self.push(escape_lines(text)),
            Item::Value(value) => self.value(value),
            Item::Characters(characters) => {
                let result = match characters.ty().pointee() {
                    Some(character) => self
                        .evaluator
                        .address(characters)
                        .map(|address| self.push(string_at(self.evaluator, address, &character, self.options).0)),
                    None => self.string(characters),
                };
                self.report(result);
            }
        }
    }

    /// Prints `value` here, with other options.
    fn with_options(&mut self, options: &Options, value: &Value) {
        let (out, statics, enclosing) = (std::mem::take(&mut self.out), Vec::new(), Vec::new());
        let mut inner = Printer { options, out, statics, enclosing, ..*self };
        inner.value(value);
        self.out = inner.out;
    }
}
