//! Where an expression is evaluated: the modules, the function and the language.

use lanedb_symbols::{Entity, Function, Language, Machine, Module};

use super::Evaluator;
use crate::{Context, LexicalScope};

impl Evaluator<'_> {
    /// The modules, in the order that names are looked for in them.
    pub fn modules(&self) -> &[Module] {
        self.modules.get_or_init(|| self.context.modules())
    }

    /// The frame's function and place, if debug information describes it.
    pub fn function(&self) -> Option<&(Function, LexicalScope)> {
        self.function.get_or_init(|| function_of(self.context)).as_ref()
    }

    /// The language that the user has chosen, or else that of the frame, or else that of `main`.
    pub fn language(&self) -> Language {
        self.store.language().unwrap_or_else(|| self.language_of_code())
    }

    fn language_of_code(&self) -> Language {
        *self.language.get_or_init(|| {
            if self.context.interpreted().is_some() {
                return Language::Python;
            }
            let function = self.function().map(|(function, _)| function.clone()).or_else(|| self.main_function());
            function.map_or(Language::C, |function| function.language())
        })
    }

    pub(super) fn main_function(&self) -> Option<Function> {
        let found = self.modules().first()?.object.lookup("main");
        found.into_iter().find_map(|entity| if let Entity::Function(main) = entity { Some(main) } else { None })
    }

    pub(crate) fn on_device(&self) -> bool {
        self.context.frame().is_some_and(|place| is_device_code(&place.module)) || self.context.lane().is_some()
    }

    /// Whether `threadIdx` and its kin exist.
    pub(crate) fn has_hip_variables(&self) -> bool {
        (self.store.language().is_none() && self.on_device())
            || matches!(self.language(), Language::Hip | Language::Cuda)
    }
}

pub(super) fn is_device_code(module: &Module) -> bool {
    matches!(module.object.machine(), Machine::AmdGpu | Machine::Nvidia)
}

pub(super) fn function_of(context: &dyn Context) -> Option<(Function, LexicalScope)> {
    let place = context.frame()?;
    Some((place.function()?, place))
}
