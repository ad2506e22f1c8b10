//! Finds where the program's variables are.

use lanedb_machine::{Address, Lane, Register};
use lanedb_symbols::{
    Assignment, At, Encoding, FrameContext, Location, LocationError, LoopIndex, Module, ObjectFile, SymbolKind, Type,
    Variable,
};

use super::Evaluator;
use super::memory::in_caller;
use crate::value::Storage;
use crate::{Error, Gap, NamedValue, Result, Value, little_endian};

impl Evaluator<'_> {
    /// The frame's named parameters, in order.
    pub fn arguments(&self) -> Vec<NamedValue> {
        let parameters =
            self.function().map(|(function, place)| function.parameters_at(place.module.file_address(place.pc)));
        self.interpreted_variables(true).unwrap_or_else(|| self.named_values(parameters))
    }

    /// The frame's local variables, innermost block first.
    pub fn locals(&self) -> Vec<NamedValue> {
        let locals = self.function().map(|(function, place)| function.locals_at(place.module.file_address(place.pc)));
        let index =
            self.loop_index().map(|index| NamedValue { value: self.loop_index_value(&index), name: index.name });
        self.interpreted_variables(false)
            .unwrap_or_else(|| index.into_iter().chain(self.named_values(locals)).collect())
    }

    fn named_values(&self, variables: Option<Vec<Variable>>) -> Vec<NamedValue> {
        let named = |variable: Variable| NamedValue { name: variable.name(), value: self.variable(&variable) };
        variables.into_iter().flatten().map(named).collect()
    }

    /// The value of a global, or of a variable of this frame.
    pub fn variable(&self, variable: &Variable) -> Result<Value> {
        self.variable_at_depth(variable, 0)
    }

    pub(super) fn variable_at_depth(&self, variable: &Variable, depth: usize) -> Result<Value> {
        in_caller(self.context, depth, &mut |context| {
            let frame = Evaluator::new(context, self.store);
            let evaluator = if depth == 0 { self } else { &frame };
            let at = evaluator.viewpoint(variable)?;
            let ty = variable.type_in(at, &mut Machine(evaluator, variable));
            if self.types_only.get() {
                return Ok(Value::at(ty, Address::global(0)));
            }
            let assignment = at.pc.map_or(Assignment::Certain, |pc| variable.assignment_at(pc));
            if assignment == Assignment::Never {
                return Ok(Value::missing(ty, Gap::Unassigned));
            }
            let value = match variable.locate(at, &mut Machine(evaluator, variable))? {
                Location::Memory(address) => Value::at(ty, self.interposed(variable).unwrap_or(address)),
                location => Value::lazy(ty, Storage::Frame { location, offset: 0, depth }),
            };
            let is_zero = |value: Value| value.bytes().is_ok_and(|bytes| bytes.iter().all(|&byte| byte == 0));
            if assignment != Assignment::Certain && self.fetch(&value).is_ok_and(is_zero) {
                let gap = if assignment == Assignment::Possible { Gap::ZeroOrUnassigned } else { Gap::OptimizedOut };
                return Ok(Value::missing(value.ty().clone(), gap));
            }
            Ok(evaluator.numba_record(&value).unwrap_or(value))
        })
    }

    /// The index of the `prange` loop that the frame is in.
    pub(super) fn loop_index(&self) -> Option<LoopIndex> {
        self.function().and_then(|(function, place)| function.loop_index(place.module.file_address(place.pc)))
    }

    pub(super) fn loop_index_value(&self, index: &LoopIndex) -> Result<Value> {
        let base = if self.types_only.get() { Some(Vec::new()) } else { self.context.read_register(index.base)? };
        let address = Address::global(little_endian(&base.ok_or(Error::OptimizedOut)?) as u64);
        Ok(Value::at(Type::base("int64", Encoding::Signed, 8), address.plus(index.offset as u64)))
    }

    /// Where a library's variable really is, if the dynamic linker has made it use the executable's copy.
    pub(crate) fn interposed(&self, variable: &Variable) -> Option<Address> {
        let on_host =
            |object: &ObjectFile| object.machine() == lanedb_symbols::Machine::X86_64 && object.path().is_some();
        let executable = self.modules().iter().find(|module| on_host(&module.object))?;
        if !variable.is_external() || !on_host(&variable.object()) || variable.object() == executable.object {
            return None;
        }
        let symbols = executable.object.symbols_named(&variable.linkage_name().unwrap_or_else(|| variable.name()));
        let copy = symbols.into_iter().find(|symbol| symbol.global && symbol.kind == SymbolKind::Data)?;
        Some(Address::global(executable.address(copy.address)))
    }

    /// Where the frame is, as the module of `variable` sees it.
    pub fn viewpoint(&self, variable: &Variable) -> Result<At> {
        let module = self.module_of(&variable.object())?;
        let kernel = self.context.lane().map(|position| module.file_address(position.wave.kernel));
        Ok(match self.context.frame() {
            Some(place) if place.module == module => At { kernel, ..module.at(place.pc) },
            _ => module.anywhere(),
        })
    }

    pub(crate) fn module_of(&self, object: &ObjectFile) -> Result<Module> {
        let own = self.context.frame().map(|place| place.module).filter(|module| module.object == *object);
        own.or_else(|| self.modules().iter().find(|module| module.object == *object).cloned())
            .ok_or_else(|| Error::new(format!("{} is not loaded.", object.name())))
    }
}

/// The registers and memory that a variable's DWARF expressions run on.
struct Machine<'a>(&'a Evaluator<'a>, &'a Variable);

fn unreadable(error: Error) -> LocationError {
    match error {
        Error::OptimizedOut => LocationError::OptimizedOut,
        other => LocationError::Unreadable(other.to_string()),
    }
}

impl FrameContext for Machine<'_> {
    fn register(&mut self, register: Register, offset: usize, buffer: &mut [u8]) -> Result<(), LocationError> {
        let bytes = self.0.context.read_register(register).map_err(unreadable)?.ok_or(LocationError::OptimizedOut)?;
        let part = bytes.get(offset..).and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(part.ok_or(LocationError::Malformed)?);
        Ok(())
    }

    fn memory(&mut self, address: Address, buffer: &mut [u8]) -> Result<(), LocationError> {
        self.0.context.read_memory(address, buffer).map_err(unreadable)
    }

    fn cfa(&mut self) -> Result<Address, LocationError> {
        self.0.context.cfa().map_err(unreadable)
    }

    fn lane(&self) -> Lane {
        self.0.context.lane().map_or(0, |position| position.lane)
    }

    fn thread_local(&mut self, offset: u64) -> Result<u64, LocationError> {
        self.0
            .module_of(&self.1.object())
            .and_then(|module| self.0.context.thread_local(&module, offset))
            .map_err(unreadable)
    }

    fn entry_value(&mut self, register: Register) -> Result<u64, LocationError> {
        self.0.context.entry_value(register).ok_or(LocationError::OptimizedOut)
    }
}
