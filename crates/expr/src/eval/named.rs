//! The values of names, with types for those that have no debug information.

use lanedb_machine::Address;
use lanedb_symbols::{Function, Language, Module, Signature, Symbol, SymbolKind, Type, TypeKind};

use super::Evaluator;
use super::lookup::Meaning;
use crate::error::refuse;
use crate::syntax::tree::Name;
use crate::{Result, Value};

const UNTYPED_DATA: &str = "<data variable, no debug info>";
const UNTYPED_CODE: &str = "<text variable, no debug info>";

impl Evaluator<'_> {
    pub(super) fn named_value(&self, name: &Name) -> Result<Value> {
        let value = self.meaning_value(self.meaning(name)?)?;
        if is_untyped_data(value.ty()) && !self.types_only.get() {
            refuse!("'{name}' has unknown type; cast it to its declared type");
        }
        Ok(value)
    }

    pub(crate) fn meaning_value(&self, meaning: Meaning) -> Result<Value> {
        match meaning {
            Meaning::Variable(variable, depth) => self.variable_at_depth(&variable, depth),
            Meaning::Member(this, path) => self.follow(self.dereference(&self.variable(&this)?)?, &path),
            Meaning::Hip(variable) => Ok(variable.value(self.context.lane())),
            Meaning::LoopIndex(index) => self.loop_index_value(&index),
            Meaning::Constant(value) => Ok(value),
            Meaning::Functions(functions) => self.function_value(&functions[0]),
            Meaning::Symbol(symbol, module) => self.symbol_value(&symbol, &module),
            Meaning::Type(_) => refuse!("Attempt to use a type name as an expression"),
        }
    }

    pub(super) fn function_value(&self, function: &Function) -> Result<Value> {
        let entry = self.module_of(&function.object())?.address(function.entry());
        Ok(Value::at(function.ty(), Address::global(entry)))
    }

    fn symbol_value(&self, symbol: &Symbol, module: &Module) -> Result<Value> {
        let address = match symbol.kind {
            SymbolKind::ThreadLocal => self.context.thread_local(module, symbol.address.0)?,
            _ => module.address(symbol.address),
        };
        let ty = match symbol.kind {
            // A library may describe a function under another name: `malloc` is `__libc_malloc`.
            SymbolKind::Function | SymbolKind::IndirectFunction => {
                let described = module.object.functions_at(symbol.address).pop();
                let described = described
                    .filter(|function| function.entry() == symbol.address && function.language() != Language::Assembly);
                described.map_or_else(untyped_code, |function| function.ty())
            }
            SymbolKind::Data | SymbolKind::ThreadLocal => Type::new(TypeKind::Void, Some(UNTYPED_DATA), None),
        };
        Ok(Value::at(ty, Address::global(address)))
    }
}

pub(crate) fn is_untyped_data(ty: &Type) -> bool {
    ty.name().is_some_and(|name| name == UNTYPED_DATA)
}

/// The type of a function that has no debug information.
pub(super) fn untyped_code() -> Type {
    let returns = Type::new(TypeKind::Void, Some("<unknown return type>"), None);
    let signature = Signature { returns, parameters: Vec::new(), variadic: false, prototyped: false, has_this: false };
    Type::new(TypeKind::Function(signature), Some(UNTYPED_CODE), None)
}

pub(super) fn is_untyped_code(ty: &Type) -> bool {
    ty.name().is_some_and(|name| name == UNTYPED_CODE)
}
