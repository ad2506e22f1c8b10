//! Which stack slot holds a Python variable.
//!
//! Numba gives each assignment to `x` a variable of its own, `x$1`, `x$2` and so on, with more where paths meet, and
//! zeroes each after its last use. The debug information says that all of them are valid everywhere. Only the code
//! shows which of them hold the value that was assigned last.

use std::cell::OnceCell;

use lanedb_machine::FileAddress;

use crate::code::stack_stores::{self, Slot, Source, Store};
use crate::dwarf::Die;
use crate::elf::Machine;
use crate::location::{self, Op};
use crate::names::numba::source_name;
use crate::program::quirks::x86;
use crate::program::types::TypeKind;
use crate::program::variable::Variable;
use crate::source::Language;

/// Of the variables of one function, one for each name: the version that holds its value at `pc`.
pub(crate) fn current_versions(variables: &[Variable], pc: u64) -> Vec<Variable> {
    let names: Vec<_> = variables.iter().map(Variable::name).collect();
    let firsts = names.iter().enumerate().filter(|(at, name)| !names[..*at].contains(name));
    let current = |(_, name): (usize, &String)| {
        let versions: Vec<_> =
            variables.iter().zip(&names).filter(|(_, own)| *own == name).map(|(variable, _)| variable).collect();
        let index = match versions.len() {
            1 => 0,
            _ => state_at(&versions, pc).map_or_else(|| by_lines(&versions, pc), |state| state.best(versions.len())),
        };
        versions[index].clone()
    };
    firsts.map(current).collect()
}

/// Whether the slot of `variable` may have been zeroed at `pc`, or no version is sure to hold the value there.
pub(crate) fn is_deleted(variable: &Variable, pc: u64) -> bool {
    if is_optimized(variable) {
        // A constant may be an earlier value, and of two versions that are somewhere, either may be the later.
        let versions = all_versions(variable);
        return versions.len() > 1
            && !versions.iter().map(|it| is_somewhere(it, pc)).enumerate().all(|(at, is)| is == (at == 0));
    }
    let is_zeroed = || state_at(&[variable], pc).is_some_and(|alone| alone.holders == 0);
    state_at(&all_versions(variable).iter().collect::<Vec<_>>(), pc)
        .map_or_else(is_zeroed, |state| state.holders == 0 || (state.holders & 1 == 0 && is_zeroed()))
}

/// On which of the paths to an instruction a variable has been given a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assignment {
    /// On all.
    Certain,
    /// On some.
    Possible,
    /// On none.
    Never,
    /// Its code is optimized, so a 0 may also be what Numba has cleared it to after its last use.
    Unknown,
}

impl Variable {
    /// Whether it has been given a value by `pc`. If one of Numba's hasn't, its slot holds a 0.
    pub fn assignment_at(&self, pc: FileAddress) -> Assignment {
        let die = self.0.die();
        if die.language() != Language::Python || die.name().is_some_and(|name| name.starts_with("__ocl_dbg")) {
            return Assignment::Certain;
        }
        let versions = all_versions(self);
        match state_at(&versions.iter().collect::<Vec<_>>(), pc.0) {
            _ if is_optimized(self) => Assignment::Unknown,
            Some(state) if !versions.iter().any(Variable::is_parameter) => state.assignment,
            _ => Assignment::Certain,
        }
    }

    /// The other variables that hold its value at `pc`, and must change with it. Numba keeps one for each use to come.
    pub fn copies_at(&self, pc: FileAddress) -> Vec<Variable> {
        // A version that is 0 may be one that was deleted, and an array there would be released twice.
        let is_number = |variable: &Variable| matches!(variable.ty().stripped().kind(), TypeKind::Base(_));
        let versions = if self.0.die().language() == Language::Python { all_versions(self) } else { Vec::new() };
        let state = state_at(&versions.iter().collect::<Vec<_>>(), pc.0).filter(|state| state.holders & 1 == 1);
        let holds = |index: usize| state.is_some_and(|state| state.holders >> index & 1 == 1);
        let others = versions.into_iter().enumerate().skip(1);
        others.filter(|(index, version)| holds(*index) && is_number(version)).map(|(_, version)| version).collect()
    }
}

/// `variable`, and then its other versions.
fn all_versions(variable: &Variable) -> Vec<Variable> {
    let (die, name) = (variable.0.die(), variable.name());
    let is_sibling = |other: &Die| *other != die && other.name().is_some_and(|own| source_name(&own) == name);
    let siblings = function_of(die).into_iter().flat_map(Die::descendants).filter(is_sibling);
    std::iter::once(die).chain(siblings).map(|die| Variable::new(&variable.0.object, die)).collect()
}

/// What is true of a variable on every path to an instruction. Each mask has a bit for each version.
#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    /// The versions that hold its value.
    holders: u128,
    /// The version that the value was first stored in, which has the type that the program gave it.
    original: u128,
    /// Whether the value is 0, so that zeroing a version leaves it right. It is so until the variable is assigned.
    is_zero: bool,
    assignment: Assignment,
}

impl State {
    fn meet(self, other: State) -> State {
        let (holders, original) = (self.holders & other.holders, self.original & other.original);
        let assignment = if self.assignment == other.assignment { self.assignment } else { Assignment::Possible };
        State { holders, original, is_zero: self.is_zero && other.is_zero, assignment }
    }

    fn best(self, count: usize) -> usize {
        let masks = [self.holders & self.original, self.holders, self.original];
        masks.into_iter().map(|mask| mask.trailing_zeros() as usize).find(|&index| index < count).unwrap_or(0)
    }
}

/// In optimized code, the last version that is declared before `pc` and has a location there.
fn by_lines(versions: &[&Variable], pc: u64) -> usize {
    let line = versions[0].0.object.line_at(FileAddress(pc)).map_or(0, |row| row.line);
    let merit = |version: &Variable| {
        (is_somewhere(version, pc), version.declared_at().map(|at| at.line).filter(|declared| *declared < line))
    };
    (0..versions.len()).rev().max_by_key(|&index| merit(versions[index])).unwrap_or(0)
}

/// Whether a version is in a register or in memory at `pc`.
fn is_somewhere(version: &Variable, pc: u64) -> bool {
    let ops = location::expression(version.0.die(), gimli::DW_AT_location, Some(pc)).ok().flatten().unwrap_or_default();
    ops.iter().any(|op| matches!(op, Op::Register(_) | Op::RegisterValue { .. } | Op::FrameOffset(_) | Op::Cfa))
}

/// Whether a variable is in optimized host code. Only there are any of a function's variables constants, or on the move.
/// On a GPU they move between registers in any build.
fn is_optimized(variable: &Variable) -> bool {
    let is_constant =
        |die: Die| die.attribute(gimli::DW_AT_const_value).is_some() && die.tag() != gimli::DW_TAG_enumerator;
    let moves = |die: Die| die.attribute(gimli::DW_AT_location).is_some_and(|it| it.exprloc_value().is_none());
    let function = variable.0.die().ancestors().find(|die| die.is_function());
    variable.0.object.machine() == Machine::X86_64
        && function.is_some_and(|function| function.descendants().any(|die| is_constant(die) || moves(die)))
}

fn function_of(variable: Die<'_>) -> Option<Die<'_>> {
    variable.ancestors().find(|die| die.tag() == gimli::DW_TAG_subprogram)
}

struct Version {
    slot: Slot,
    /// The first byte of it that is ever given anything but 0. A store there stands for a store to all of it.
    witness: Option<x86::StackAddress>,
    line: Option<u32>,
}

/// The state at `pc` of the variable with these versions. `None` unless each has a fixed stack slot.
fn state_at(variables: &[&Variable], pc: u64) -> Option<State> {
    let object = &variables.first().filter(|_| variables.len() <= u128::BITS as usize)?.0.object;
    let slot = |variable: &&Variable| {
        Some(Slot { start: x86::stack_address_of(variable.0.die())?, size: variable.ty().size()? as i64 })
    };
    let slots: Vec<_> = variables.iter().map(slot).collect::<Option<_>>()?;
    let steps = stack_stores::steps(&x86::instructions(object, function_of(variables[0].0.die())?)?)?;
    let version = |(slot, variable): (Slot, &&Variable)| {
        let stores = steps.iter().filter_map(|step| step.store).filter(|store| store.source != Source::Zero);
        let witness = stores.map(|store| store.slot.start).filter(|start| slot.covers(*start)).min();
        Version { slot, witness, line: variable.declared_at().map(|at| at.line) }
    };
    let versions: Vec<_> = slots.into_iter().zip(variables).map(version).collect();
    let target = steps.partition_point(|step| step.address <= pc).checked_sub(1)?;

    let path = variables[0].declared_at().map(|at| at.file.path().to_owned());
    let (name, source) = (variables[0].name(), OnceCell::new());
    let names_it = |line: u32| {
        let source: &Option<String> = source.get_or_init(|| std::fs::read_to_string(path.as_ref()?).ok());
        let text = source.as_ref().and_then(|source| source.lines().nth((line as usize).checked_sub(1)?));
        text.is_none_or(|text| text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == name))
    };

    // A state only loses bits, which bounds how often an instruction is visited.
    let mut states: Vec<Option<State>> = vec![None; steps.len()];
    let mut unvisited =
        vec![(0, State { holders: u128::MAX, original: u128::MAX, is_zero: true, assignment: Assignment::Never })];
    while let Some((index, arriving)) = unvisited.pop() {
        let (step, state) = (&steps[index], states[index].map_or(arriving, |known| known.meet(arriving)));
        if states[index].replace(state) != Some(state) {
            let line = || object.line_at(FileAddress(step.address)).map(|row| row.line);
            let state = step.store.map_or(state, |store| after(state, store, line, &names_it, &versions));
            unvisited.extend(step.next.iter().flatten().map(|&next| (next, state)));
        }
    }
    states[target]
}

fn after(
    state: State,
    store: Store,
    line: impl Fn() -> Option<u32>,
    names_it: &dyn Fn(u32) -> bool,
    versions: &[Version],
) -> State {
    let mask = |test: &dyn Fn(&Version) -> bool| {
        versions.iter().enumerate().filter(|(_, version)| test(version)).fold(0, |mask, (index, _)| mask | 1 << index)
    };
    let only =
        |version, is_zero| State { holders: version, original: version, is_zero, assignment: Assignment::Certain };
    if store.source == Source::Zero {
        let zeroed = mask(&|version| store.slot.covers(version.witness.unwrap_or(version.slot.start)));
        // Only its line tells an assignment of 0 from a deletion.
        let assigned = mask(&|it| it.witness.is_none() && store.slot.covers(it.slot.start) && it.line == line());
        // Where paths meet of which only some have assigned it, Numba makes up a version that is 0 for the others.
        let may_assign =
            mask(&|it| store.slot.covers(it.slot.start) && it.line == line()) != 0 && line().is_none_or(names_it);
        let state = if may_assign { State { assignment: Assignment::Certain, ..state } } else { state };
        return match state.is_zero {
            true if assigned != 0 => State { holders: state.holders | zeroed, original: assigned, ..state },
            true => State { holders: state.holders | zeroed, ..state },
            false if assigned != 0 => only(assigned, true),
            false => State { holders: state.holders & !zeroed, ..state },
        };
    }
    let stored = mask(&|version| version.slot.covers(store.slot.start));
    match store.source {
        _ if stored == 0 => state,
        Source::Stack(source) if mask(&|version| version.slot.covers(source)) & state.holders != 0 => {
            State { holders: state.holders | stored, ..state }
        }
        _ => only(stored, false),
    }
}
