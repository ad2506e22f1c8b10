//! Decides what a name means.

use lanedb_symbols::{Entity, Function, Language, MemberLocation, Module, Signature, Symbol, Type, TypeKind, Variable};

use super::Evaluator;
use super::hip::HipVariable;
use super::members::{Step, path_to};
use super::scope::{function_of, is_device_code};
use crate::error::refuse;
use crate::number::Number;
use crate::syntax::Vocabulary;
use crate::syntax::tree::Name;
use crate::types::{Primitive, TypeExt, well_known};
use crate::{Context, Error, Result, Value};

/// How many frames out `function::variable` is looked for.
const MAX_FRAMES: usize = 256;

/// What a name stands for.
pub(crate) enum Meaning {
    /// A variable, and how many frames out it lives.
    Variable(Variable, usize),
    /// A member of the object that a pointer such as `this` points to.
    Member(Variable, Vec<Step>),
    Hip(HipVariable),
    LoopIndex(lanedb_symbols::LoopIndex),
    Constant(Value),
    /// Overloads, best first.
    Functions(Vec<Function>),
    /// Something that has no debug information.
    Symbol(Symbol, Module),
    Type(Type),
}

impl Evaluator<'_> {
    pub(crate) fn meaning(&self, name: &Name) -> Result<Meaning> {
        let global = || {
            let found = meaning_of(self.entities(name, |_| true))?;
            Some(self.own_namesake(&found).unwrap_or(found))
        };
        match self.local_meaning(name).or_else(global) {
            Some(Meaning::Variable(variable, _)) if variable.is_stand_in() => return self.device_twin(&variable),
            Some(meaning) => return Ok(meaning),
            None => {}
        }
        let scoped = match name.scope() {
            Some(scope) => self.scoped_meaning(&scope, &name.last),
            None => Err(self.no_symbol(&name.last)),
        };
        scoped.or_else(|error| self.symbol_named(&name.to_string()).ok_or(error))
    }

    /// The GPU's static variable of this file, where `found` is another file's. The host's unit may not describe it.
    fn own_namesake(&self, found: &Meaning) -> Option<Meaning> {
        let Meaning::Variable(variable, _) = found else { return None };
        let (function, _) = self.function().filter(|_| !variable.is_external())?;
        let file = function.declared_at()?.file;
        variable.declared_at().filter(|line| line.file != file)?;
        let (name, path) = (variable.qualified_name(), file.path().to_string_lossy());
        let on_gpus = self.modules().iter().filter(|module| is_device_code(module));
        on_gpus.flat_map(|module| module.object.lookup_in_file(&name, &path)).find_map(|entity| match entity {
            Entity::Variable(own) if own.declared_at()?.file == file => Some(Meaning::Variable(own, 0)),
            _ => None,
        })
    }

    /// The GPU's variable that the host has a stand-in for.
    fn device_twin(&self, stand_in: &Variable) -> Result<Meaning> {
        let name = stand_in.qualified_name();
        let on_gpus = self.modules().iter().filter(|module| is_device_code(module));
        let path = stand_in.declared_at().map(|line| line.file.path().to_string_lossy().into_owned());
        // Several files of one module may each have a static variable of this name.
        let in_file =
            on_gpus.clone().flat_map(|module| module.object.lookup_in_file(&name, path.as_deref().unwrap_or_default()));
        let twin =
            on_gpus.flat_map(|module| module.object.lookup(&name)).chain(in_file).find_map(|entity| match entity {
                Entity::Variable(variable) if variable.declared_at() == stand_in.declared_at() => Some(variable),
                _ => None,
            });
        match twin {
            Some(variable) => Ok(Meaning::Variable(variable, 0)),
            None if self.types_only.get() => Ok(Meaning::Variable(stand_in.clone(), 0)),
            None => {
                refuse!("\"{name}\" is a variable of the GPU's, and the program has not loaded its code there yet.")
            }
        }
    }

    fn no_symbol(&self, name: &str) -> Error {
        match self.modules() {
            [] => Error::new("No symbol table is loaded.  Use the \"file\" command."),
            _ => Error::NoSymbol(name.to_owned()),
        }
    }

    /// What `name` means if that can be told without searching the modules.
    pub(super) fn local_meaning(&self, name: &Name) -> Option<Meaning> {
        let name = name.as_plain()?;
        if let Some(value) = self.interpreted_variable(name) {
            return Some(Meaning::Constant(value));
        }
        let member = || self.member_of_this(name);
        let local = || self.local(name).map(|variable| Meaning::Variable(variable, 0));
        // In a lambda, `this` is the one that it captured and not the closure.
        let own = if name == "this" { member().or_else(local) } else { local().or_else(member) };
        own.or_else(|| HipVariable::named(name).filter(|_| self.has_hip_variables()).map(Meaning::Hip))
            .or_else(|| self.loop_index().filter(|index| index.name == name).map(Meaning::LoopIndex))
            .or_else(|| self.keyword(name).map(Meaning::Constant))
    }

    fn local(&self, name: &str) -> Option<Variable> {
        let (function, place) = self.function()?;
        function.variable(name, place.module.file_address(place.pc))
    }

    fn member_of_this(&self, name: &str) -> Option<Meaning> {
        let this = self.local("this")?;
        let class = this.ty().pointee()?;
        let through_captured_this = || {
            let mut path = path_to(&class, "this")?;
            let outer = path.last()?.ty().pointee()?;
            path.push(Step::Dereference(outer.clone()));
            path.extend(path_to(&outer, name)?);
            Some(path)
        };
        Some(Meaning::Member(this, path_to(&class, name).or_else(through_captured_this)?))
    }

    fn keyword(&self, name: &str) -> Option<Value> {
        let truth = |truth: bool| Value::from_integer(Primitive::Bool.ty(), truth);
        match name {
            "true" | "false" => Some(self.boolean(name == "true")),
            "True" | "False" if self.is_python() => Some(truth(name == "True")),
            "None" if self.is_python() => Some(super::python::none()),
            "nan" | "inf" if self.is_python() => {
                Some(Value::from_number(Primitive::Double.ty(), Number::Float(name.parse().ok()?)))
            }
            "nullptr" | "NULL" => Some(Value::from_integer(Type::void().pointer(), 0)),
            _ => None,
        }
    }

    /// What the nearest scope that has a `wanted` entity by this name declares.
    pub(super) fn entities(&self, name: &Name, wanted: impl Fn(&Entity) -> bool) -> Vec<Entity> {
        let text = name.to_string();
        // Inside a class its name means the class, and only `Class::Class` the constructor.
        let means_constructor = name.scopes.last() == Some(&name.last);
        let wanted =
            |entity: &Entity| wanted(entity) && !is_assembly(entity) && (means_constructor || !is_constructor(entity));
        let here = self.function().filter(|_| !name.global);
        let nearby = here.map(|(function, place)| function.lookup(&text, place.module.file_address(place.pc)));
        let elsewhere = self.modules().iter().map(|module| module.object.lookup(&text));
        let mut scopes = nearby.into_iter().chain(elsewhere).map(|found| found.into_iter().filter(wanted).collect());
        scopes.find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default()
    }

    pub(super) fn symbol_named(&self, name: &str) -> Option<Meaning> {
        self.modules().iter().find_map(|module| {
            let symbol = module.object.symbols_named(name).into_iter().next()?;
            Some(Meaning::Symbol(symbol, module.clone()))
        })
    }

    /// `last` in a class, a function or a source file.
    fn scoped_meaning(&self, scope: &Name, last: &str) -> Result<Meaning> {
        let is_scope = |entity: &Entity| matches!(entity, Entity::Type(_) | Entity::Function(_));
        let in_file = || Some(self.declared_in(&scope.last, &scope.scope()?.to_string()));
        match meaning_of(self.entities(scope, is_scope)).or_else(|| meaning_of(in_file()?)) {
            Some(Meaning::Type(class)) => self.class_meaning(&class, last),
            Some(Meaning::Functions(functions)) => self.function_meaning(&functions, last),
            _ => meaning_of(self.declared_in(last, &scope.to_string()))
                .ok_or_else(|| self.no_symbol(&format!("{scope}::{last}"))),
        }
    }

    /// The variables and functions by this name that a source file has.
    fn declared_in(&self, name: &str, file: &str) -> Vec<Entity> {
        let is_there = |entity: &Entity| {
            let line = match entity {
                Entity::Variable(variable) => variable.declared_at(),
                Entity::Function(function) => function.declared_at(),
                _ => None,
            };
            line.is_some_and(|line| line.file.matches(file))
        };
        // Any other scope would have every unit of every library searched for such a file.
        let modules = self.modules().iter().filter(|_| file.contains(['.', '/']));
        let mut found =
            modules.map(|module| module.object.lookup_in_file(name, file).into_iter().filter(is_there).collect());
        found.find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default()
    }

    fn class_meaning(&self, class: &Type, name: &str) -> Result<Meaning> {
        if let Some(enumerator) = class.enumerators().into_iter().find(|enumerator| enumerator.name == name) {
            return Ok(Meaning::Constant(Value::from_integer(class.clone(), enumerator.value)));
        }
        let class_name = class.stripped().name().unwrap_or_default();
        if let Some(path) = path_to(class, name) {
            if let Some(Step::Member(member)) = path.last()
                && let MemberLocation::Static(variable) = &member.place
            {
                return Ok(Meaning::Variable(variable.clone(), 0));
            }
            let this = self.local("this");
            let to_class = this.as_ref().and_then(|this| super::members::path_to_base(&this.ty().pointee()?, class));
            match this.zip(to_class) {
                Some((this, to_class)) => return Ok(Meaning::Member(this, [to_class, path].concat())),
                None if self.types_only.get()
                    && let Some(member) = path.last() =>
                {
                    return Ok(Meaning::Constant(Value::at(member.ty().clone(), Default::default())));
                }
                None => refuse!("Cannot reference non-static field \"{name}\""),
            }
        }
        let constructor = || {
            let full = Name { global: true, scopes: vec![class_name.clone()], last: name.to_owned() };
            meaning_of(self.entities(&full, |_| true))
        };
        match meaning_of(self.entities(&Name::plain(format!("{class_name}::{name}")), |_| true)).or_else(constructor) {
            Some(meaning) => Ok(meaning),
            None => refuse!("There is no field named {name}"),
        }
    }

    fn function_meaning(&self, functions: &[Function], name: &str) -> Result<Meaning> {
        let function_name = functions[0].name();
        if let Some((variable, depth)) = find_in_callers(self.context, &function_name, name, 0) {
            return Ok(Meaning::Variable(variable, depth));
        }
        match functions.iter().find_map(|function| function.variable(name, function.body_start())) {
            Some(variable) if !variable.needs_frame() => Ok(Meaning::Variable(variable, 0)),
            Some(_) => refuse!("No frame is currently executing in block {function_name}."),
            None => refuse!("No symbol \"{name}\" in specified context."),
        }
    }

    pub(super) fn type_named(&self, name: &Name, wanted: impl Fn(&Type) -> bool) -> Option<Type> {
        match self.entities(name, |entity| matches!(entity, Entity::Type(ty) if wanted(ty))).into_iter().next() {
            Some(Entity::Type(ty)) => Some(ty),
            _ => name.as_plain().and_then(well_known).filter(wanted),
        }
    }
}

impl Vocabulary for Evaluator<'_> {
    fn is_type(&self, name: &Name) -> bool {
        self.local_meaning(name).is_none()
            && match meaning_of(self.entities(name, |_| true)) {
                Some(meaning) => matches!(meaning, Meaning::Type(_)),
                None if name.scopes.is_empty() => well_known(&name.last).is_some(),
                None => matches!(self.meaning(name), Ok(Meaning::Type(_))),
            }
    }

    fn is_variable(&self, name: &Name) -> bool {
        self.local_meaning(name).is_some()
            || !self.entities(name, |entity| matches!(entity, Entity::Variable(_))).is_empty()
    }

    fn expand(&self, text: &str) -> Result<Option<String>> {
        self.expand_macros(text)
    }

    fn is_python(&self) -> bool {
        let interpreted = || self.context.interpreted().map(|_| Language::Python);
        let of_frame = || self.function().map(|(function, _)| function.language()).or_else(interpreted);
        self.store.language().or_else(of_frame) == Some(Language::Python)
    }
}

/// An assembler describes every function as `void (void)`, which says less than its symbol does.
fn is_assembly(entity: &Entity) -> bool {
    matches!(entity, Entity::Function(function) if function.language() == Language::Assembly)
}

fn is_constructor(entity: &Entity) -> bool {
    let Entity::Function(function) = entity else { return false };
    let TypeKind::Function(Signature { has_this: true, parameters, .. }) = function.ty().kind() else { return false };
    let class = parameters.first().and_then(TypeExt::pointee);
    class.and_then(|class| class.own_name()).is_some_and(|own| function.name().ends_with(&format!("::{own}")))
}

/// The best of what a scope declares under one name. A function or a variable hides a struct.
fn meaning_of(entities: Vec<Entity>) -> Option<Meaning> {
    let best = entities.iter().find(|entity| !matches!(entity, Entity::Type(_))).or(entities.first())?;
    Some(match best.clone() {
        Entity::Variable(variable) => Meaning::Variable(variable, 0),
        Entity::Type(ty) => Meaning::Type(ty),
        Entity::Enumerator { ty, value } => Meaning::Constant(Value::from_integer(ty, value)),
        Entity::Function(_) => {
            let overload = |entity| if let Entity::Function(function) = entity { Some(function) } else { None };
            Meaning::Functions(entities.into_iter().filter_map(overload).collect())
        }
    })
}

/// A variable of the innermost frame of `function`, and how many frames out that is.
fn find_in_callers(frame: &dyn Context, function: &str, name: &str, depth: usize) -> Option<(Variable, usize)> {
    match function_of(frame) {
        Some((found, place)) if found.name() == function => {
            Some((found.variable(name, place.module.file_address(place.pc))?, depth))
        }
        _ if depth == MAX_FRAMES => None,
        _ => find_in_callers(&*frame.caller()?, function, name, depth + 1),
    }
}
