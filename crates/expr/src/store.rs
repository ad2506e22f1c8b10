//! What expressions remember from one command to the next.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use lanedb_symbols::Language;
use lanedb_symbols::macros::Macro;

use crate::error::refuse;
use crate::{Extension, Result, Value};

/// The most bytes that are read at once whatever the user's limit, as a size may come from damaged debug information.
pub(crate) const LARGEST_VALUE: u64 = 1 << 30;

/// The value history, the user's convenience variables, and the settings that evaluation depends on.
pub struct Store {
    /// The pretty printers, in a form that the crate that prints values alone knows.
    pub printers: OnceCell<Box<dyn Any>>,
    extension: OnceCell<Rc<dyn Extension>>,
    /// The user's own macros, by name.
    pub macros: RefCell<BTreeMap<String, Arc<Macro>>>,
    history: RefCell<Vec<Value>>,
    variables: RefCell<Vec<(String, Value)>>,
    max_value_size: Cell<Option<u64>>,
    language: Cell<Option<Language>>,
}

impl Default for Store {
    fn default() -> Store {
        // A kernel's arrays are often over GDB's limit of 64 KiB.
        let max_value_size = Cell::new(Some(16 << 20));
        Store {
            printers: OnceCell::new(),
            extension: OnceCell::new(),
            macros: RefCell::default(),
            history: RefCell::default(),
            variables: RefCell::default(),
            max_value_size,
            language: Cell::new(None),
        }
    }
}

impl Store {
    /// Gives expressions a scripting language, unless they have one.
    pub fn extend(&self, extension: Rc<dyn Extension>) {
        self.extension.get_or_init(|| extension);
    }

    pub(crate) fn extension(&self) -> Option<&dyn Extension> {
        self.extension.get().map(Rc::as_ref)
    }

    /// Adds a fetched value to the history, and gives the `N` of `$N`.
    pub fn record(&self, value: Value) -> usize {
        let mut history = self.history.borrow_mut();
        history.push(value.frozen());
        history.len()
    }

    /// How many values the history has.
    pub fn history_length(&self) -> usize {
        self.history.borrow().len()
    }

    /// `$N`.
    pub fn history(&self, number: usize) -> Result<Value> {
        match self.history.borrow().get(number.wrapping_sub(1)) {
            Some(value) => Ok(value.clone()),
            None => refuse!("History has not yet reached ${number}."),
        }
    }

    /// `$$N`.
    pub(crate) fn history_back(&self, count: usize) -> Result<Value> {
        match self.history_length() {
            0 if count == 0 => Ok(Value::void()),
            0 => refuse!("History is empty."),
            1 if count > 0 => refuse!("There is only one value in the history."),
            length if count >= length => refuse!("History does not go back to $${count}."),
            length => self.history(length - count),
        }
    }

    /// Sets a convenience variable to a fetched value. The name has no `$`.
    pub fn set(&self, name: &str, value: Value) {
        let mut variables = self.variables.borrow_mut();
        match variables.iter_mut().find(|(other, _)| other == name) {
            Some((_, slot)) => *slot = value,
            None => variables.push((name.to_owned(), value)),
        }
    }

    /// A convenience variable that has been set.
    pub fn get(&self, name: &str) -> Option<Value> {
        self.variables.borrow().iter().find(|(other, _)| other == name).map(|(_, value)| value.clone())
    }

    /// The convenience variables that have been set, newest first.
    pub fn variables(&self) -> Vec<(String, Value)> {
        self.variables.borrow().iter().rev().cloned().collect()
    }

    /// The language that the user has chosen, whatever the frame's is.
    pub fn language(&self) -> Option<Language> {
        self.language.get()
    }

    /// Changes [`language`](Store::language).
    pub fn set_language(&self, language: Option<Language>) {
        self.language.set(language);
    }

    /// The most bytes that a value may have.
    pub fn max_value_size(&self) -> Option<u64> {
        self.max_value_size.get()
    }

    /// Changes [`max_value_size`](Store::max_value_size).
    pub fn set_max_value_size(&self, size: Option<u64>) {
        self.max_value_size.set(size);
    }
}
