//! The hook through which a script's pretty printers decide how a value is shown.

use std::ops::Range;
use std::rc::Rc;

use lanedb_expr::{Evaluator, Store, TypeExt, Value};

use crate::Options;

/// The pretty printers of a scripting language.
pub trait Printers {
    /// What the printer for `value` makes of it. `None` if it has none.
    fn print(
        &self,
        evaluator: &Evaluator<'_>,
        value: &Value,
        options: &Options,
        request: &PrettyRequest<'_>,
    ) -> Option<Pretty>;
}

/// What to ask of a pretty printer.
#[derive(Clone, Debug, Default)]
pub struct PrettyRequest<'a> {
    /// Which of its children.
    pub children: Range<u64>,
    /// The script's expression for the printer's class, in place of the one that is registered for the value.
    pub visualizer: Option<&'a str>,
}

/// What a pretty printer makes of a value.
#[derive(Clone, Debug, Default)]
pub struct Pretty {
    /// What goes before the children.
    pub summary: Option<Item>,
    /// `array`, `map` or `string`, or a word for some other front end.
    pub hint: Option<String>,
    /// Whether the printer offers children at all.
    pub has_children: bool,
    /// Those that were asked for, with their names. A map's keys and values alternate.
    pub children: Vec<(String, Item)>,
    /// Whether more follow those.
    pub more: bool,
    /// What the script printed meanwhile, its errors included.
    pub output: String,
}

/// A printer's summary, or one of its children.
#[derive(Clone, Debug)]
pub enum Item {
    /// Text, to be shown as it is.
    Text(String),
    /// A value, to be printed in its turn.
    Value(Value),
    /// A string that has yet to be read: an array of characters, or a pointer to ones that end with a zero.
    Characters(Value),
}

impl Item {
    /// It, as a value.
    pub fn value(&self) -> Value {
        match self {
            Item::Text(text) => Value::string(text),
            Item::Value(value) | Item::Characters(value) => value.clone(),
        }
    }
}

impl Pretty {
    /// Whether its hint is this word.
    pub fn is(&self, hint: &str) -> bool {
        self.hint.as_deref() == Some(hint)
    }
}

/// Has `printers` consulted on every value that an evaluator with this `store` prints.
pub fn install_printers(store: &Store, printers: Rc<dyn Printers>) {
    store.printers.get_or_init(|| Box::new(printers));
}

/// What a script's printer makes of `value`. `None` if it has none.
pub fn pretty(
    evaluator: &Evaluator<'_>,
    value: &Value,
    options: &Options,
    request: &PrettyRequest<'_>,
) -> Option<Pretty> {
    let printers = evaluator.store().printers.get()?.downcast_ref::<Rc<dyn Printers>>()?;
    let is_printable = value.absence().is_none() && !matches!(value.ty().class(), lanedb_symbols::TypeKind::Void);
    is_printable.then(|| printers.print(evaluator, value, options, request))?
}
