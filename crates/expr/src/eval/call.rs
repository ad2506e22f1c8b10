//! Calls of the program's functions and methods.

use lanedb_machine::Address;
use lanedb_symbols::{Entity, Function, Method, Signature, SymbolKind, Type, TypeKind};
use lanedb_target::{Argument, Call};

use super::Evaluator;
use super::arithmetic::common_type;
use super::lookup::Meaning;
use super::members::search;
use super::named::{is_untyped_code, untyped_code};
use super::overloads::best_overload;
use crate::error::refuse;
use crate::number::{FloatFormat, Numeric, little_endian};
use crate::shape::{is_returned_in_memory, shape};
use crate::syntax::tree::{CastKind, Dollar, Name, Node};
use crate::types::{Primitive, TypeExt};
use crate::{Effect, Error, Result, Value};

impl Evaluator<'_> {
    /// `returns` is what a cast around the call says that it returns.
    pub(super) fn call_node(&self, callee: &Node, arguments: &[Node], returns: Option<&Type>) -> Result<Value> {
        let arguments = self.nodes(arguments)?;
        if let (Node::Dollar(Dollar::Named(name)), Some(extension)) = (callee, self.store.extension())
            && let Some(result) = extension.call_function(self, name, &arguments)
        {
            return result;
        }
        if let Some(name) = self.provided_name(callee) {
            return self.call_provided(name, &arguments);
        }
        let function = match callee {
            Node::Member(object, name) => {
                let object = self.object(&self.in_scope_of(&self.node(object)?, name)?)?;
                let may_dispatch = name.scopes.is_empty();
                if let Some(result) = self.call_method(&object, &name.last, &arguments, may_dispatch) {
                    return result;
                }
                self.member(&object, &name.last)?
            }
            Node::Name(name) => return self.call_named(name, &arguments, returns),
            _ => self.node(callee)?,
        };
        self.call_value(&function, &arguments, returns)
    }

    fn call_named(&self, name: &Name, arguments: &[Value], returns: Option<&Type>) -> Result<Value> {
        if let Some(method) = name.as_plain().filter(|_| self.local_meaning(name).is_none())
            && let Ok(this) = self.local_meaning(&Name::plain("this")).ok_or(Error::OptimizedOut)
            && let Ok(object) = self.meaning_value(this).and_then(|this| self.dereference(&this))
            && let Some(result) = self.call_method(&object, method, arguments, true)
        {
            return result;
        }
        let meaning =
            self.meaning(name).or_else(|error| self.type_named(name, |_| true).map(Meaning::Type).ok_or(error));
        let function = match (meaning?, arguments) {
            (Meaning::Type(ty), [only]) => return self.cast(CastKind::Convert, &ty, only),
            (Meaning::Functions(overloads), _) => self.choose_function(name, &overloads, arguments)?,
            (meaning, _) => self.meaning_value(meaning)?,
        };
        let function = self.implementation(name, function)?;
        if returns.is_none() && is_untyped_code(function.ty()) {
            refuse!("'{name}' has unknown return type; cast the call to its declared return type");
        }
        self.call_value(&function, arguments, returns)
    }

    fn choose_function(&self, name: &Name, overloads: &[Function], arguments: &[Value]) -> Result<Value> {
        let chosen = match overloads {
            [only] => Some(only),
            _ => best_overload(overloads, parameters_of, arguments),
        };
        match chosen {
            Some(function) => self.function_value(function),
            None => refuse!("Cannot resolve function {name} to any overloaded instance"),
        }
    }

    /// Calls a method of `object`. `None` if it has none of that name.
    fn call_method(
        &self,
        object: &Value,
        name: &str,
        arguments: &[Value],
        may_dispatch: bool,
    ) -> Option<Result<Value>> {
        let scripted = || self.store.extension()?.call_method(self, object, name, arguments);
        if let Some(result) = self.container_method(object, name, arguments).or_else(scripted) {
            return Some(result);
        }
        let Some((path, methods)) = search(object.ty(), |class| methods_named(class, name)) else {
            let held = self.held_by(object)?.ok().filter(|_| !name.starts_with("operator"))?;
            return search(held.ty(), |class| methods_named(class, name))
                .and(self.call_method(&held, name, arguments, true));
        };
        Some(self.follow(object.clone(), &path).and_then(|object| {
            let Some(method) = best_overload(&methods, explicit_parameters, arguments) else {
                refuse!("Cannot resolve method {}::{name} to any overloaded instance", class_name(&object));
            };
            let function = self.method_code(&object, method, may_dispatch)?;
            let this = method.signature.has_this.then(|| self.address_of(&object).unwrap_or(object));
            self.call_value(&function, &this.into_iter().chain(arguments.iter().cloned()).collect::<Vec<_>>(), None)
        }))
    }

    /// The method `name` of `object` as a function. `None` if it has none.
    pub(super) fn method_value(&self, object: &Value, name: &str) -> Option<Result<Value>> {
        let (path, methods) = search(object.ty(), |class| methods_named(class, name))?;
        Some(self.follow(object.clone(), &path).and_then(|object| self.method_code(&object, &methods[0], true)))
    }

    fn method_code(&self, object: &Value, method: &Method, may_dispatch: bool) -> Result<Value> {
        let ty = Type::new(TypeKind::Function(method.signature.clone()), None, None);
        if self.types_only.get() {
            return Ok(Value::at(ty, Address::global(0)));
        }
        if let Some(slot) = method.vtable_slot.filter(|_| may_dispatch) {
            return Ok(Value::at(ty, Address::global(self.vtable_entry(object, slot.wrapping_mul(8) as i64)? as u64)));
        }
        match method.linkage_name.as_ref().and_then(|name| self.symbol_named(name)) {
            Some(symbol) => Ok(self.meaning_value(symbol)?.part(0, ty)),
            None => refuse!("Cannot evaluate function -- may be inlined"),
        }
    }

    /// Applies a user-defined operator. `None` if the operands have none.
    pub(super) fn overloaded(&self, name: &str, operands: &[Value]) -> Option<Result<Value>> {
        let class = operands.iter().map(Value::ty).find(|ty| ty.is_composite())?;
        let as_method = || self.call_method(&operands[0], name, &operands[1..], true);
        if has_method(name, operands) {
            return as_method();
        }
        match self.free_operator(name, class, operands) {
            Some(function) => {
                Some(self.function_value(&function).and_then(|function| self.call_value(&function, operands, None)))
            }
            // A library's container may have it, or else the error says that no method fits.
            None => as_method(),
        }
    }

    /// Whether the program defines the operator `name` for these operands.
    pub(super) fn has_operator(&self, name: &str, operands: &[Value]) -> bool {
        let class = operands.iter().map(Value::ty).find(|ty| ty.is_composite());
        class.is_some_and(|class| has_method(name, operands) || self.free_operator(name, class, operands).is_some())
    }

    /// The operator that is no member, in the scope of the frame or in the namespace of `class`.
    fn free_operator(&self, name: &str, class: &Type, operands: &[Value]) -> Option<Function> {
        let is_function = |entity: &Entity| matches!(entity, Entity::Function(_));
        let namespace =
            class.stripped().name().and_then(|class| Some(class.split('<').next()?.rsplit_once("::")?.0.to_owned()));
        let names = [Some(name.to_owned()), namespace.map(|namespace| format!("{namespace}::{name}"))];
        let entities = names.into_iter().flatten().flat_map(|name| self.entities(&Name::plain(name), is_function));
        let overloads: Vec<_> = entities
            .filter_map(|entity| if let Entity::Function(function) = entity { Some(function) } else { None })
            .collect();
        best_overload(&overloads, parameters_of, operands).cloned()
    }

    pub(super) fn call_value(&self, function: &Value, arguments: &[Value], returns: Option<&Type>) -> Result<Value> {
        let function = self.operand(function)?;
        if let Some(result) = self.call_method(&function, "operator()", arguments, true) {
            return result;
        }
        let Some((ty, signature)) = function.ty().pointee().and_then(|ty| Some((ty.clone(), signature_of(&ty)?)))
        else {
            if function.ty().is_composite() {
                refuse!("Couldn't find method {}::operator()", class_name(&function));
            }
            refuse!("Invalid data type for function to be called.");
        };
        let returns = match returns {
            Some(stated) if is_untyped_code(&ty) => stated.clone(),
            None if is_untyped_code(&ty) => {
                refuse!("The function has unknown return type; cast the call to its declared return type")
            }
            _ => signature.returns.clone(),
        };
        if arguments.len() < signature.parameters.len() {
            refuse!("Too few arguments in function call.");
        }
        if arguments.len() > signature.parameters.len() && signature.prototyped && !signature.variadic {
            refuse!("Too many arguments in function call.");
        }
        if self.types_only.get() {
            return Ok(Value::at(returns, Address::global(0)));
        }
        let result = shape(&returns);
        if self.on_device() && result.by_reference && !is_returned_in_memory(&returns) {
            refuse!("lanedb can't tell where a device function returns this type.");
        }
        let passed = arguments
            .iter()
            .enumerate()
            .map(|(index, value)| self.argument(value, signature.parameters.get(index), signature.prototyped));
        let arguments = passed.collect::<Result<Vec<_>>>()?;
        let function = self.address(&function)?.offset;
        self.observe(Effect::Calling(function));
        let mut bytes = self.context.call(&Call { function, arguments: &arguments, result })?;
        self.observe(Effect::Called(function));
        bytes.resize(self.allow_size(returns.size().unwrap_or(0))?, 0);
        Ok(Value::from_bytes(returns, bytes))
    }

    /// The function that a call of `function` runs. The symbol of `strlen` and its like is that of a function that
    /// chooses one, and any debug information there describes the chooser.
    fn implementation(&self, name: &Name, function: Value) -> Result<Value> {
        let (Some(entry), Some(chooser)) = (function.address(), signature_of(function.ty())) else {
            return Ok(function);
        };
        let module = self.modules().iter().find(|module| module.contains(entry.offset));
        let symbols = module.map(|module| module.object.symbols_named(&name.to_string())).unwrap_or_default();
        if symbols.iter().all(|symbol| symbol.kind != SymbolKind::IndirectFunction) {
            return Ok(function);
        }
        let ty = chooser.returns.pointee().filter(|ty| signature_of(ty).is_some()).unwrap_or_else(untyped_code);
        if self.types_only.get() {
            return Ok(Value::at(ty, entry));
        }
        let call = Call { function: entry.offset, arguments: &[], result: shape(&Type::void().pointer()) };
        Ok(Value::at(ty, Address::global(little_endian(&self.context.call(&call)?) as u64)))
    }

    fn argument(&self, value: &Value, parameter: Option<&Type>, prototyped: bool) -> Result<Argument> {
        let value = self.referent(value)?;
        let by_address = matches!(value.ty().class(), TypeKind::Array { vector: false, .. });
        let buffer = |value: &Value| Ok(Argument::Buffer(self.fetch(value)?.bytes()?.to_vec()));
        let passed = match parameter.map(|ty| (ty, ty.class())) {
            _ if by_address && value.address().is_none() => return buffer(&value),
            // A method's object that is in registers, or is the result of another call.
            Some((_, TypeKind::Pointer { .. })) if value.ty().is_composite() && value.address().is_none() => {
                return buffer(&value);
            }
            Some((_, TypeKind::Reference { target, .. })) => match self.convert(&target, &value)? {
                converted if converted.address().is_some() => self.address_of(&converted)?,
                temporary => return buffer(&temporary),
            },
            // Compilers count on the caller to widen a small integer.
            Some((ty, _)) if prototyped && !matches!(Numeric::of(ty), Some(Numeric::Integer { size: ..4, .. })) => {
                self.convert(ty, &value)?
            }
            Some((ty, _)) => self.promote(&self.convert(ty, &value)?)?,
            None => self.promote(&self.operand(&value)?)?,
        };
        if passed.ty().is_passed_by_reference() {
            refuse!("An argument of type {} needs its copy constructor, which lanedb can't call.", class_name(&passed));
        }
        Ok(Argument::Value(shape(passed.ty()), self.fetch(&passed)?.bytes()?.to_vec()))
    }

    /// C's default argument promotions, for an argument that no prototype gives a type.
    fn promote(&self, value: &Value) -> Result<Value> {
        match Numeric::of(value.ty()) {
            Some(Numeric::Float(format)) if format < FloatFormat::Double => {
                self.convert(&Primitive::Double.ty(), value)
            }
            _ if value.ty().pointee().is_some() => Ok(value.clone()),
            _ => common_type(value.ty(), value.ty()).map_or_else(|| Ok(value.clone()), |ty| self.convert(&ty, value)),
        }
    }

    /// A copy of `value` in memory from the program's `malloc`.
    pub(super) fn copy_to_heap(&self, value: &Value) -> Result<Value> {
        let Some(malloc) = self.symbol_named("malloc").filter(|_| self.context.architecture().is_some()) else {
            refuse!("evaluation of this expression requires the program to have a function \"malloc\".");
        };
        let size = Value::long(value.ty().stride() as i64);
        let pointer = self.call_value(&self.meaning_value(malloc)?, &[size], Some(&Type::void().pointer()))?;
        self.assign(&Value::at(value.ty().clone(), self.address(&pointer)?), value)
    }
}

fn signature_of(ty: &Type) -> Option<Signature> {
    match ty.class() {
        TypeKind::Function(signature) => Some(signature),
        _ => None,
    }
}

fn parameters_of(function: &Function) -> Option<Vec<Type>> {
    signature_of(&function.ty()).map(|signature| signature.parameters)
}

/// A method's parameters, less `this`.
fn explicit_parameters(method: &Method) -> Option<Vec<Type>> {
    Some(method.signature.parameters.get(usize::from(method.signature.has_this)..)?.to_vec())
}

/// Whether the first of `operands` has a method `name` that takes the others.
fn has_method(name: &str, operands: &[Value]) -> bool {
    search(operands[0].ty(), |class| methods_named(class, name))
        .is_some_and(|(_, methods)| best_overload(&methods, explicit_parameters, &operands[1..]).is_some())
}

fn methods_named(class: &Type, name: &str) -> Option<Vec<Method>> {
    let methods: Vec<_> = class.methods().into_iter().filter(|method| method.name == name).collect();
    (!methods.is_empty()).then_some(methods)
}

fn class_name(object: &Value) -> String {
    object.ty().stripped().name().unwrap_or_default()
}
