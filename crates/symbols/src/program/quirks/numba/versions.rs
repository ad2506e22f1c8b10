//! Which stack slot holds a Python variable.
//!
//! Numba gives each assignment to `x` a variable of its own, `x$1`, `x$2` and so on, with more where paths meet, and
//! zeroes each after its last use. The debug information says that all of them are valid everywhere. Only the code
//! shows which was stored to last, and whether it has been zeroed since.

use std::collections::BTreeSet;

use lanedb_machine::FileAddress;

use super::stores::{self, Step, Store};
use crate::dwarf::Die;

use crate::location;
use crate::program::object::ObjectFile;
use crate::program::quirks::x86::{self, StackAddress};
use crate::program::variable::Variable;

/// Real code has a few states at each instruction. This bounds the work for any other.
const MOST_STATES: usize = 32;

/// A variable's name without its version.
pub(crate) fn source_name(name: &str) -> &str {
    name.split('$').next().filter(|base| !base.is_empty()).unwrap_or(name)
}

/// Of the variables of one function, one for each name: the version that holds its value at `pc`.
pub(crate) fn current_versions(variables: &[Variable], pc: u64) -> Vec<Variable> {
    let names: Vec<_> = variables.iter().map(Variable::name).collect();
    let firsts = names.iter().enumerate().filter(|(at, name)| !names[..*at].contains(name));
    let current = |(_, name): (usize, &String)| {
        let versions: Vec<_> =
            variables.iter().zip(&names).filter(|(_, own)| *own == name).map(|(variable, _)| variable).collect();
        let index =
            if versions.len() > 1 { by_stores(&versions, pc).unwrap_or_else(|| by_lines(&versions, pc)) } else { 0 };
        versions[index].clone()
    };
    firsts.map(current).collect()
}

/// Whether `variable` has been zeroed at `pc`, so that its slot no longer shows its value.
pub(crate) fn is_deleted(variable: &Variable, pc: u64) -> bool {
    let is_live = |state: &State| matches!(state, State::Live(..) | State::Zero(_));
    states(&[variable], pc).is_some_and(|states| !states.iter().any(is_live) && states.contains(&State::Deleted(0)))
}

/// What the last event was on some path. The numbers are those of versions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    /// It was stored to, at this place.
    Live(usize, StackAddress),
    /// It was assigned the constant 0.
    Zero(usize),
    Deleted(usize),
    Unassigned,
}

/// Where paths differ, the version that was not stored to on one of them is zero, as the variable is there.
fn by_stores(versions: &[&Variable], pc: u64) -> Option<usize> {
    match *states(versions, pc)?.first()? {
        State::Live(version, _) | State::Zero(version) | State::Deleted(version) => Some(version),
        State::Unassigned => Some(0),
    }
}

/// In optimized code, the last version that is declared before `pc` and has a location there.
fn by_lines(versions: &[&Variable], pc: u64) -> usize {
    let line = versions[0].0.object.line_at(FileAddress(pc)).map_or(0, |row| row.line);
    let merit = |version: &Variable| {
        let located = matches!(location::expression(version.0.die(), gimli::DW_AT_location, Some(pc)), Ok(Some(ops)) if !ops.is_empty());
        (located, version.declared_at().map(|at| at.line).filter(|declared| *declared < line))
    };
    (0..versions.len()).rev().max_by_key(|&index| merit(versions[index])).unwrap_or(0)
}

struct Slot {
    /// The slot, as a store that fills it.
    whole: Store,
    /// The line that assigns to it, if all that it ever gets is 0. No store would show that assignment otherwise.
    zeroed_on: Option<u32>,
}

/// The states that the variable with these versions can be in at `pc`. `None` unless each has a fixed stack slot.
fn states(versions: &[&Variable], pc: u64) -> Option<BTreeSet<State>> {
    let object = &versions.first()?.0.object;
    let function = versions[0].0.die().ancestors().find(|die| die.tag() == gimli::DW_TAG_subprogram)?;
    let wholes: Vec<_> =
        versions.iter().map(|version| slot(version.0.die(), version.ty().size()?)).collect::<Option<_>>()?;
    let steps = stores::steps(&x86::instructions(object, function)?)?;
    let slot = |(whole, version): (Store, &&Variable)| {
        let only_zero =
            steps.iter().filter_map(|step| step.store).all(|store| store.zero || !whole.covers(store.place));
        Slot { whole, zeroed_on: version.declared_at().map(|at| at.line).filter(|_| only_zero) }
    };
    let slots: Vec<_> = wholes.into_iter().zip(versions).map(slot).collect();
    let target = steps.partition_point(|step| step.address <= pc).checked_sub(1)?;

    let mut reached = vec![BTreeSet::new(); steps.len()];
    let mut unvisited = vec![(0, State::Unassigned)];
    while let Some((index, state)) = unvisited.pop() {
        (reached[index].len() < MOST_STATES).then_some(())?;
        if reached[index].insert(state) {
            let state = after(object, &steps[index], state, &slots);
            unvisited.extend(steps[index].next.iter().flatten().map(|&next| (next, state)));
        }
    }
    Some(reached.swap_remove(target))
}

fn slot(variable: Die, size: u64) -> Option<Store> {
    let place = x86::stack_address_of(variable)?;
    Some(Store { place, size: size as i64, zero: false })
}

fn after(object: &ObjectFile, step: &Step, state: State, slots: &[Slot]) -> State {
    let Some(store) = step.store else { return state };
    let assigns_zero = |slot: &Slot| {
        let on_its_line = |line| object.line_at(FileAddress(step.address)).is_some_and(|row| row.line == line);
        store.covers(slot.whole.place) && slot.zeroed_on.is_some_and(on_its_line)
    };
    if !store.zero {
        return slots
            .iter()
            .position(|slot| slot.whole.covers(store.place))
            .map_or(state, |version| State::Live(version, store.place));
    }
    match (slots.iter().position(assigns_zero), state) {
        (Some(version), _) => State::Zero(version),
        (None, State::Live(version, place)) if store.covers(place) => State::Deleted(version),
        _ => state,
    }
}
