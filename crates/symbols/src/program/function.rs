//! Functions, inlined calls of them, and the variables in their scopes.

use std::borrow::Cow;
use std::ops::Range;

use lanedb_machine::{FileAddress, Register};
use rustc_hash::FxHashSet;

use crate::dwarf::Die;
use crate::location::{self, Evaluator, FrameContext, LocationError, Op};
use crate::macros::MacroScope;
use crate::names;
use crate::program::entry::Entry;
use crate::program::object::{ObjectFile, file_range};
use crate::program::quirks;
use crate::program::quirks::opencl::pocl;
use crate::program::types::{self, Type, TypeKind};
use crate::program::variable::Variable;
use crate::source::{Language, LineRow, SourceFile, SourceLine};

/// A function with code of its own, or one inlined call of a function. Two are equal if they are the same instance.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function(pub(crate) Entry);

impl ObjectFile {
    /// The functions that `pc` is in: the innermost inlined call first, and the function that has the code last.
    pub fn functions_at(&self, pc: FileAddress) -> Vec<Function> {
        let scopes = self.scopes_at(pc.0).into_iter().rev();
        scopes.filter(|die| die.is_function()).map(|die| Function::new(self, die)).collect()
    }

    /// The row of the line table that holds `pc`.
    pub fn line_at(&self, pc: FileAddress) -> Option<LineRow> {
        self.debug().unit_at(pc.0)?.line_at(self.debug(), pc.0)
    }

    /// The size of the array that the code at `pc` indexes, where lanedb's compiler has noted it.
    pub fn indexed_size_at(&self, pc: FileAddress) -> Option<u64> {
        self.debug().unit_at(pc.0)?.indexed_size_at(self.debug(), pc.0)
    }

    /// The macros that are defined at a line of the compilation unit that holds `pc`.
    pub fn macros_at(&self, pc: FileAddress, line: SourceLine) -> Option<MacroScope> {
        let table = self.debug().unit_at(pc.0)?.macros(self.debug(), || self.built());
        Some(MacroScope::new(table.clone(), line))
    }

    /// The source files of the compilation unit that holds `pc`.
    pub fn unit_files_at(&self, pc: FileAddress) -> Vec<SourceFile> {
        let files = self.debug().unit_at(pc.0).into_iter().flat_map(|unit| unit.files(self.debug()));
        files.map(|(_, file)| file.clone()).collect()
    }

    /// The rows that have code in `range`, which must lie within one function or unit.
    pub fn lines_in(&self, range: Range<FileAddress>) -> Vec<LineRow> {
        let next = |row: &LineRow| self.line_at(row.range.end).filter(|next| next.range.end > row.range.end);
        std::iter::successors(self.line_at(range.start), next).take_while(|row| row.range.start < range.end).collect()
    }

    /// What the call that returns to `return_address` put in `register`, worked out from the `caller`'s frame.
    ///
    /// It is lost unless that is a direct call of `callee`: a function between the two may have jumped there.
    pub fn value_passed(
        &self,
        return_address: FileAddress,
        callee: &Function,
        register: Register,
        bias: u64,
        caller: &mut dyn FrameContext,
    ) -> Result<u64, LocationError> {
        let pc = Some(return_address.0.wrapping_sub(1));
        let function = pc.and_then(|pc| self.scopes_at(pc).first().copied());
        let site = function.and_then(|function| call_site(function, return_address.0, callee.0.die()));
        let in_register = |die: &Die| {
            location::expression(*die, gimli::DW_AT_location, None) == Ok(Some(vec![Op::Register(register)]))
        };
        let parameter = site.and_then(|site| site.children().find(in_register)).ok_or(LocationError::OptimizedOut)?;
        let name = if parameter.has(gimli::DW_AT_call_value) {
            gimli::DW_AT_call_value
        } else {
            gimli::DW_AT_GNU_call_site_value
        };
        let ops = location::expression(parameter, name, pc)?.ok_or(LocationError::OptimizedOut)?;
        let frame_base = frame_base(parameter, pc);
        Evaluator { frame_base: &frame_base, ..Evaluator::new(self.machine(), bias) }.value(&ops, None, caller)
    }

    /// The function, inlined calls and blocks that hold `pc`, outermost first.
    pub(crate) fn scopes_at(&self, pc: u64) -> Vec<Die<'_>> {
        let function = self.debug().unit_at(pc).and_then(|unit| unit.function_at(self.debug(), pc));
        std::iter::successors(function, |scope| inner_scope(*scope, pc)).collect()
    }
}

impl Function {
    pub(crate) fn new(object: &ObjectFile, die: Die) -> Function {
        Function(Entry::new(object, die))
    }

    /// Its qualified name, as in a backtrace: `ns::f<int>`.
    pub fn name(&self) -> String {
        names::split_parameters(&self.signature_name()).0.to_owned()
    }

    /// Its qualified name, in C++ with its parameter types: `ns::f<int>(int) const`.
    pub fn signature_name(&self) -> String {
        signature_name(self.0.die())
    }

    /// Its mangled name.
    pub fn linkage_name(&self) -> Option<String> {
        self.0.die().linkage_name().map(Cow::into_owned)
    }

    /// The object that it is in.
    pub fn object(&self) -> ObjectFile {
        self.0.object.clone()
    }

    /// The language that it is written in.
    pub fn language(&self) -> Language {
        self.0.die().language()
    }

    /// Its first instruction to run.
    pub fn entry(&self) -> FileAddress {
        let die = self.0.die();
        // GCC may state an entry that is outside the ranges, where no instruction was left.
        let stated = die.address(gimli::DW_AT_entry_pc).filter(|entry| die.contains(*entry));
        FileAddress(stated.or_else(|| Some(die.ranges().next()?.start)).unwrap_or_default())
    }

    /// Its code.
    pub fn ranges(&self) -> Vec<Range<FileAddress>> {
        self.0.die().ranges().map(file_range).collect()
    }

    /// Whether `pc` is in its code, or in a call inlined there.
    pub fn contains(&self, pc: FileAddress) -> bool {
        self.0.die().contains(pc.0)
    }

    /// Whether it is an inlined call.
    pub fn is_inlined(&self) -> bool {
        self.0.die().tag() == gimli::DW_TAG_inlined_subroutine
    }

    /// Where an inlined call is made.
    pub fn call_site(&self) -> Option<SourceLine> {
        self.0.die().source_line(gimli::DW_AT_call_file, gimli::DW_AT_call_line)
    }

    /// The column of its [call site](Function::call_site), from 1, or 0 if the compiler gave none.
    pub fn call_column(&self) -> u32 {
        self.0.die().unsigned(gimli::DW_AT_call_column).unwrap_or(0) as u32
    }

    /// Where it is defined.
    pub fn declared_at(&self) -> Option<SourceLine> {
        self.0.die().declared_at()
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        Type::new(TypeKind::Function(types::signature(&self.0.object, self.0.die())), None, None)
    }

    /// The type that it returns.
    pub fn return_type(&self) -> Type {
        Type::read(&self.0.object, self.0.die().ty())
    }

    /// Whether the compiler wrote it.
    pub fn is_artificial(&self) -> bool {
        self.0.die().inherited_flag(gimli::DW_AT_artificial) || quirks::is_wrapper(self.0.die())
    }

    /// Whether other files can call it.
    pub fn is_external(&self) -> bool {
        self.0.die().inherited_flag(gimli::DW_AT_external)
    }

    /// Whether it is host code that stands for a GPU kernel, and only launches it.
    pub fn is_launch_stub(&self) -> bool {
        let (die, object) = (self.0.die(), &self.0.object);
        // GCC states no linkage name for a static function, as nvcc makes each instance of a template kernel.
        let symbol = || object.symbol_at(self.entry()).filter(|_| !self.is_inlined() && object.carries_device_code());
        let name = die.linkage_name().or_else(|| Some(symbol()?.linkage_name.into())).or_else(|| die.name());
        name.is_some_and(|name| quirks::is_launch_stub(object, &name))
    }

    /// Its named parameters, in order. The members of a pack share its name.
    pub fn parameters(&self) -> Vec<Variable> {
        let die = self.0.die();
        let mut concrete: Vec<_> = parameter_entries(die).collect();
        // An optimized instance may drop or reorder the parameters that its abstract origin lists.
        let origin = die.reference(gimli::DW_AT_abstract_origin);
        let mut ordered = Vec::new();
        for declared in origin.into_iter().flat_map(parameter_entries) {
            let instance =
                concrete.iter().position(|die| die.reference(gimli::DW_AT_abstract_origin) == Some(declared));
            ordered.push(instance.map_or(declared, |index| concrete.remove(index)));
        }
        ordered.append(&mut concrete);
        // PoCL lists them last to first.
        let demoted: Vec<_> = die.children().filter(|child| pocl::was_parameter(*child)).collect();
        ordered.extend(demoted.into_iter().rev());
        ordered.into_iter().filter(|die| die.name().is_some()).map(|die| Variable::new(&self.0.object, die)).collect()
    }

    /// Its variables that are in scope at `pc`, those of the innermost block first.
    pub fn locals_at(&self, pc: FileAddress) -> Vec<Variable> {
        if self.language() != Language::Python {
            return self.declared_locals(pc);
        }
        let names: Vec<_> = self.parameters().iter().map(Variable::name).collect();
        let mut locals = self.declared_locals(pc);
        locals.retain(|local| !names.contains(&local.name()));
        quirks::numba::current_versions(&locals, pc.0)
    }

    /// The variables that hold its parameters at `pc`. In Python, one that is assigned to moves to another.
    pub fn parameters_at(&self, pc: FileAddress) -> Vec<Variable> {
        let current = |parameter: Variable| match self.language() {
            Language::Python => self.variable(&parameter.name(), pc).unwrap_or(parameter),
            _ => parameter,
        };
        self.parameters().into_iter().map(current).collect()
    }

    /// The local or parameter that `name` means at `pc`.
    pub fn variable(&self, name: &str, pc: FileAddress) -> Option<Variable> {
        let mut all = [self.declared_locals(pc), self.parameters()].concat();
        if self.language() == Language::Python && !name.contains('$') {
            all.retain(|variable| variable.name() == name);
            all.sort_by_key(|variable| !variable.is_parameter());
            return quirks::numba::current_versions(&all, pc.0).pop();
        }
        all.retain(|variable| variable.0.die().name().is_some_and(|own| own == name));
        let is_static = |variable: &Variable| quirks::statics::is_outermost(variable) && !variable.needs_frame();
        if !all.iter().any(is_static) {
            return all.into_iter().next();
        }
        let is_hidden =
            |variable: &&Variable| is_static(variable) && quirks::statics::is_out_of_scope(variable, self, pc);
        let innermost =
            all.iter().rev().filter(|it| !is_hidden(it)).max_by_key(|it| it.declared_at().map(|at| at.line));
        // One that is out of scope still has its value, if the name means nothing else.
        innermost.or_else(|| all.first().filter(|_| self.lookup(name, pc).is_empty())).cloned()
    }

    fn declared_locals(&self, pc: FileAddress) -> Vec<Variable> {
        let is_local = |die: &Die| {
            die.tag() == gimli::DW_TAG_variable
                && !die.is_declaration()
                && die.name().is_some()
                && !pocl::was_parameter(*die)
        };
        self.declarations_at(pc).into_iter().filter(is_local).map(|die| Variable::new(&self.0.object, die)).collect()
    }

    /// Everything that its blocks declare at `pc`, innermost first.
    pub(crate) fn declarations_at(&self, pc: FileAddress) -> Vec<Die<'_>> {
        let own_block = |scope: &Die<'_>| scope.tag() == gimli::DW_TAG_lexical_block;
        let blocks = std::iter::successors(Some(self.0.die()), |scope| inner_scope(*scope, pc.0).filter(own_block));
        let mut found = Vec::new();
        blocks.collect::<Vec<_>>().into_iter().rev().for_each(|block| declarations(block, &mut found));
        found
    }
}

/// See [`Function::signature_name`].
pub(crate) fn signature_name(die: Die) -> String {
    let demangled = || names::demangle_signature(&die.linkage_name()?);
    let name = match die.language() {
        Language::Python => quirks::numba::function_name(die),
        Language::C | Language::OpenCl => {
            die.name().map(|name| crate::dwarf::quirks::opencl::source_name(name).into_owned())
        }
        _ => demangled().filter(|name| !names::has_gaps(name)).or_else(|| die.qualified_name()),
    };
    name.unwrap_or_else(|| "??".to_owned())
}

/// The entries of a function's parameters. GCC puts those of a pack one level down.
pub(crate) fn parameter_entries(function: Die<'_>) -> impl Iterator<Item = Die<'_>> {
    let is_pack = |die: &Die| die.tag() == gimli::DW_TAG_GNU_formal_parameter_pack;
    let flat = function.children().flat_map(move |child| {
        std::iter::once(child).chain(Some(child).filter(is_pack).into_iter().flat_map(Die::children))
    });
    flat.filter(|die| die.tag() == gimli::DW_TAG_formal_parameter)
}

/// The frame base at `pc` of the function that `die` is in.
pub(crate) fn frame_base(die: Die, pc: Option<u64>) -> Vec<Op> {
    let function = die.ancestors().find(|die| die.tag() == gimli::DW_TAG_subprogram);
    function.and_then(|function| location::expression(function, gimli::DW_AT_frame_base, pc).ok()?).unwrap_or_default()
}

/// Whether it is a block that only groups declarations, and states no code.
fn is_grouping(die: Die) -> bool {
    die.tag() == gimli::DW_TAG_lexical_block && !die.has(gimli::DW_AT_low_pc) && !die.has(gimli::DW_AT_ranges)
}

/// The block or inlined call directly inside `scope` that holds `pc`.
pub(super) fn inner_scope(scope: Die<'_>, pc: u64) -> Option<Die<'_>> {
    scope.children().find_map(|child| match child.tag() {
        _ if is_grouping(child) => inner_scope(child, pc),
        gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine => child.contains(pc).then_some(child),
        _ => None,
    })
}

/// Adds what `scope` declares. An inlined instance leaves statics, types and lost variables to its abstract origin.
pub(super) fn declarations<'a>(scope: Die<'a>, found: &mut Vec<Die<'a>>) {
    let start = found.len();
    for child in scope.children() {
        if is_grouping(child) { declarations(child, found) } else { found.push(child) }
    }
    let Some(origin) = scope.reference(gimli::DW_AT_abstract_origin) else { return };
    let instanced: FxHashSet<_> =
        found[start..].iter().filter_map(|die| die.reference(gimli::DW_AT_abstract_origin)).map(Die::id).collect();
    found.extend(origin.children().filter(|die| !instanced.contains(&die.id())));
}

/// The call of `callee` in `function` that returns to `return_address`.
fn call_site<'a>(function: Die<'a>, return_address: u64, callee: Die) -> Option<Die<'a>> {
    let mut sites =
        function.descendants().filter(|die| matches!(die.tag(), gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site));
    let site = sites.find(|site| {
        site.address(gimli::DW_AT_call_return_pc).or_else(|| site.address(gimli::DW_AT_low_pc)) == Some(return_address)
    })?;
    let called = site.reference(gimli::DW_AT_call_origin).or_else(|| site.reference(gimli::DW_AT_abstract_origin))?;
    // A function that jumps to another could have come back round to itself with other arguments.
    let jumps =
        callee.descendants().any(|die| die.flag(gimli::DW_AT_call_tail_call) || die.flag(gimli::DW_AT_GNU_tail_call));
    (!jumps && called.name() == callee.name() && called.linkage_name() == callee.linkage_name()).then_some(site)
}
