//! Variables, parameters and named constants.

use std::borrow::Cow;
use std::ops::Range;

use gimli::{AttributeValue, DwAt};
use lanedb_machine::FileAddress;

use crate::dwarf::Die;
use crate::elf::SymbolKind;
use crate::location::{self, At, Evaluator, FrameContext, Location, LocationError, Op, StaticLocation};
use crate::program::entry::Entry;
use crate::program::object::{ObjectFile, file_range};
use crate::program::quirks::opencl::pocl;
use crate::program::types::{self, Type};
use crate::program::{function, lookup, quirks};
use crate::source::{Language, SourceLine};

/// A variable, parameter or named constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable(pub(crate) Entry);

impl Variable {
    pub(crate) fn new(object: &ObjectFile, die: Die) -> Variable {
        Variable(Entry::new(object, die))
    }

    /// Its name in its scope.
    pub fn name(&self) -> String {
        let name = self.0.die().name().unwrap_or_default();
        if self.0.die().language() == Language::Python {
            crate::names::numba::source_name(&name).to_owned()
        } else {
            name.into_owned()
        }
    }

    /// Its name with its namespaces and classes.
    pub fn qualified_name(&self) -> String {
        self.0.die().qualified_name().unwrap_or_default()
    }

    /// Its name in the symbol table, if it is not a local.
    pub fn linkage_name(&self) -> Option<String> {
        let die = self.0.die();
        let unmangled = || die.name().filter(|_| die.is_declaration() || !die.ancestors().any(Die::is_function));
        die.linkage_name().or_else(unmangled).map(Cow::into_owned)
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        if let Some(slots) = pocl::Slots::of(self) {
            return slots.element;
        }
        // A declaration such as `static int table[];` may say less than the definition.
        let ty = Type::read(&self.0.object, self.0.die().ty());
        let completed = || Some(Type::read(&self.0.object, lookup::definition_of(&self.0)?.die().ty()));
        if self.0.die().is_declaration() && ty.size().is_none() { completed().unwrap_or(ty) } else { ty }
    }

    /// The object that it is in.
    pub fn object(&self) -> ObjectFile {
        self.0.object.clone()
    }

    /// Whether it is a function's parameter.
    pub fn is_parameter(&self) -> bool {
        self.0.die().tag() == gimli::DW_TAG_formal_parameter || pocl::was_parameter(self.0.die())
    }

    /// Whether the compiler added it, as it does `this`.
    pub fn is_artificial(&self) -> bool {
        self.0.die().inherited_flag(gimli::DW_AT_artificial)
    }

    /// Whether other files can refer to it.
    pub fn is_external(&self) -> bool {
        self.0.die().inherited_flag(gimli::DW_AT_external)
    }

    /// Where it is declared.
    pub fn declared_at(&self) -> Option<SourceLine> {
        self.0.die().declared_at()
    }

    /// Whether it belongs to one call of a function. Globals, static locals and constants don't.
    pub fn needs_frame(&self) -> bool {
        let at = At { pc: None, kernel: None, bias: 0 };
        let fixed = matches!(
            self.static_location(at),
            Some(StaticLocation::Value(_) | StaticLocation::Memory { base: None, .. })
        );
        let thread_local = || self.expression(at).is_ok_and(|ops| ops.contains(&Op::ThreadLocal));
        self.0.die().ancestors().any(Die::is_function)
            && !fixed
            && !thread_local()
            && quirks::recorded_location(self, at).is_none()
    }

    /// The code of the block that declares it. A global has none.
    pub fn scope(&self) -> Vec<Range<FileAddress>> {
        let blocks =
            self.0.die().ancestors().filter(|die| die.is_function() || die.tag() == gimli::DW_TAG_lexical_block);
        blocks
            .map(|block| block.ranges().map(file_range).collect::<Vec<_>>())
            .find(|ranges| !ranges.is_empty())
            .unwrap_or_default()
    }

    /// Its type in `frame`, where a variable-length array has its bounds.
    pub fn type_in(&self, at: At, frame: &mut dyn FrameContext) -> Type {
        self.ty().with_bounds(&mut |range, name| self.bound(range, name, at, frame))
    }

    /// Where it is in `frame`.
    pub fn locate(&self, at: At, frame: &mut dyn FrameContext) -> Result<Location, LocationError> {
        let location =
            self.expression(at).and_then(|ops| self.evaluating(at, |evaluator| evaluator.location(&ops, None, frame)));
        match (location, self.ty().size()) {
            (Err(LocationError::OptimizedOut), _) => Ok(Location::OptimizedOut),
            (Ok(location), Some(size)) => {
                Ok(quirks::within_register(self.0.object.machine(), location).slice(0, size as usize))
            }
            (other, _) => other,
        }
    }

    /// Where it is at `at` in any thread. `None` where only [`locate`](Variable::locate) can tell.
    pub fn static_location(&self, at: At) -> Option<StaticLocation> {
        let ops = self.expression(at).ok()?;
        let size = self.ty().size().unwrap_or(0) as usize;
        let cfa = || self.0.object.unwind_rules(at.pc?)?.simple_cfa();
        self.evaluating(at, |evaluator| location::fixed_location(evaluator, &ops, &cfa, size))
    }

    fn evaluating<T>(&self, at: At, evaluate: impl FnOnce(Evaluator) -> T) -> T {
        let frame_base = function::frame_base(self.0.die(), at.pc.map(|pc| pc.0));
        evaluate(Evaluator { frame_base: &frame_base, ..Evaluator::new(self.0.object.machine(), at.bias) })
    }

    /// Its location at `at`, free of its compiler's faults.
    fn expression(&self, at: At) -> Result<Vec<Op>, LocationError> {
        if let Some(recorded) = quirks::recorded_location(self, at) {
            return recorded;
        }
        let pc = at.pc.map(|pc| pc.0);
        for die in self.0.die().origins() {
            if let Some(ops) = location::expression(die, gimli::DW_AT_location, pc)? {
                return quirks::fix_location(self, Some(ops), pc);
            }
            if let Some(bytes) = self.constant(die) {
                let is_stale = pc.is_some_and(|pc| quirks::is_stale_counter(self, pc));
                return Ok(if is_stale { Vec::new() } else { vec![Op::Implicit(bytes)] });
            }
        }
        if !self.0.die().is_declaration() {
            return quirks::fix_location(self, None, pc);
        }
        match lookup::definition_of(&self.0) {
            Some(definition) => Variable(definition).expression(at),
            None => Ok(self.by_symbol().unwrap_or_default()),
        }
    }

    /// Its location as the symbol table has it.
    pub(crate) fn by_symbol(&self) -> Option<Vec<Op>> {
        let symbol = self.0.object.raw_symbol(&self.linkage_name()?)?;
        Some(match symbol.kind {
            SymbolKind::ThreadLocal => vec![Op::Constant(symbol.address.0), Op::ThreadLocal],
            _ => vec![Op::Address(symbol.address.0)],
        })
    }

    fn constant(&self, die: Die) -> Option<Vec<u8>> {
        match die.attribute(gimli::DW_AT_const_value)?.raw_value() {
            AttributeValue::Block(bytes) => Some(bytes.slice().to_vec()),
            _ => match types::constant(die, gimli::DW_AT_const_value, None) {
                Some(number) => Some(number.to_le_bytes().to_vec()),
                None => Some(die.string(gimli::DW_AT_const_value)?.bytes().chain([0]).collect()),
            },
        }
    }

    /// GCC computes an array's bound with an expression, and Clang keeps it in a hidden variable.
    fn bound(&self, range: Die, name: DwAt, at: At, frame: &mut dyn FrameContext) -> Option<u64> {
        let Some(holder) = range.reference(name) else {
            let ops = location::expression(range, name, None).ok()??;
            return self.evaluating(at, |evaluator| evaluator.value(&ops, None, frame)).ok();
        };
        let holder = Variable::new(&self.0.object, holder);
        let mut bytes = [0; 8];
        holder.locate(at, frame).ok()?.read(frame, 0, bytes.get_mut(..holder.ty().size()? as usize)?).ok()?;
        Some(u64::from_le_bytes(bytes))
    }
}
