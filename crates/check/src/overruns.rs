//! An index that leaves one variable and lands in another, where the address alone looks right.
//!
//! Unoptimized code makes an address by adding to a pointer, so a sum that leaves the pointer's variable gets a mark
//! that names it. Optimized code has folded the variable's address into the index. There, an instruction belongs to the
//! variable that it reaches first, unless its code shows that it may choose among several.
//!
//! A row of an array, or an array in a struct, counts as a variable for the sum that indexes it, where the compiler has
//! noted its size.

use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::taint::{Label, Labels, PointerSum, Propagation};
use lanedb_machine::{Address, Lane, LaneMask, Space};
use lanedb_target::{FindingKind, NamedRange, Padding, Role};
use rustc_hash::FxHashMap;

use crate::access::{Inspection, Stretch};
use crate::detector::Detector;
use crate::{Cause, Misuse, Variable, WaveView};

/// What an instruction with no variable of its own may reach.
const ANYWHERE: Range<u64> = 0..u64::MAX;

/// The variables that pointers have left. A label has an index into them.
#[derive(Default)]
pub struct Referents {
    all: Vec<Arc<NamedRange>>,
    index: FxHashMap<Arc<NamedRange>, u32>,
}

/// A pointer with its mark, and its variable.
type Referent = ((Address, Label), Option<Arc<NamedRange>>);

impl Referents {
    fn label(&mut self, variable: &Arc<NamedRange>) -> Label {
        let origin = *self.index.entry(variable.clone()).or_insert_with(|| {
            self.all.push(variable.clone());
            self.all.len() as u32 - 1
        });
        Label { propagation: Propagation::Pointer, origin }
    }

    /// The variable that a pointer belongs to: the one that its mark names, or else the one that it points `into`.
    /// Lanes mostly agree, so `last` keeps the answer for the next.
    #[inline]
    fn find<'a>(
        &self,
        pointer: (Address, Label),
        last: &'a mut Option<Referent>,
        into: impl FnOnce() -> Option<Arc<NamedRange>>,
    ) -> Option<&'a Arc<NamedRange>> {
        let (address, label) = pointer;
        let is_marked = label.propagation == Propagation::Pointer;
        let fits = |(known, variable): &Referent| {
            *known == pointer
                || known.1 == label && variable.as_ref().is_some_and(|it| is_marked || it.holds(address, 1))
        };
        if !last.as_ref().is_some_and(fits) {
            *last = Some((pointer, if is_marked { self.all.get(label.origin as usize).cloned() } else { into() }));
        }
        last.as_ref()?.1.as_ref()
    }
}

fn misuse_of(variable: &NamedRange) -> Misuse {
    Misuse::OutsideVariable(variable.name.clone(), Variable { address: variable.address.offset, size: variable.size })
}

impl Detector {
    /// Whether it is to be told of the [sums](Detector::pointer_sum) that the instruction at `pc` makes.
    #[inline]
    pub fn bounds_pointers(&mut self, dispatch: u64, pc: u64) -> bool {
        !(self.world.optimized.0 == dispatch && self.world.optimized.1.contains(&pc))
            && self.is_unoptimized(dispatch, pc)
    }

    /// Whether it looks for bugs in a dispatch that is running.
    pub fn looks_for_bugs(&self, dispatch: u64) -> bool {
        self.runs.iter().any(|run| run.facts.dispatch.id == dispatch && self.world.looks_for_bugs(&run.facts))
    }

    fn is_unoptimized(&mut self, dispatch: u64, pc: u64) -> bool {
        let Some(run) = self.runs.iter().find(|run| run.facts.dispatch.id == dispatch) else { return false };
        let looks_for_bugs = self.world.looks_for_bugs(&run.facts);
        match looks_for_bugs.then(|| self.world.variables.function(pc, &run.facts.dispatch)).flatten() {
            Some(function) if function.is_optimized => self.world.optimized = (dispatch, function.addresses.clone()),
            function => return function.is_some(),
        }
        false
    }

    /// An instruction adds to pointers. Marks those that leave their variables, and returns whether there are any.
    pub fn pointer_sum(
        &mut self,
        wave: &WaveView<'_>,
        lanes: LaneMask,
        sum: &dyn Fn(Lane) -> Option<PointerSum>,
        labels: &mut Labels,
    ) -> bool {
        let leaves_variable = self.bound_to_variables(wave, lanes, sum, labels);
        (self.bound_to_parts(wave, lanes, sum, labels) || leaves_variable) && !self.gives_up_skimming()
    }

    /// Marks the sums that leave the row or the member which they index.
    fn bound_to_parts(
        &mut self,
        wave: &WaveView<'_>,
        lanes: LaneMask,
        sum: &dyn Fn(Lane) -> Option<PointerSum>,
        labels: &mut Labels,
    ) -> bool {
        let Some(run) = self.runs.iter().map(|run| &run.facts).find(|run| run.dispatch.id == wave.dispatch) else {
            return false;
        };
        let Some(size) = self.world.variables.indexed_size(wave.pc, &run.dispatch) else { return false };
        let mut any = false;
        for (lane, PointerSum { base, distance, .. }) in lanes.iter().filter_map(|lane| Some((lane, sum(lane)?))) {
            // The steps of a wide multiplication make sums too.
            let is_memory = || base.space != Space::Global || run.dispatch.memory.find(base.offset).is_some();
            if distance as u64 >= size && !labels[lane as usize].is_some() && is_memory() {
                let whole = self.world.variables.at(base, wave, &run.dispatch);
                let name = format!("an array within {}", whole.as_ref().map_or("a larger object", |whole| &whole.name));
                let part = NamedRange { name, address: base, size, padding: Padding::ANYWHERE };
                (labels[lane as usize], any) = (self.world.referents.label(&Arc::new(part)), true);
            }
        }
        any
    }

    fn bound_to_variables(
        &mut self,
        wave: &WaveView<'_>,
        lanes: LaneMask,
        sum: &dyn Fn(Lane) -> Option<PointerSum>,
        labels: &mut Labels,
    ) -> bool {
        let mut runs = self.runs.iter().map(|run| &run.facts);
        let Some(run) = runs.find(|run| run.dispatch.id == wave.dispatch) else { return false };
        let (variables, referents) = (&mut self.world.variables, &mut self.world.referents);
        // Nearly always, all lanes point into one allocation.
        if lanes.first().and_then(sum).is_none_or(|first| !first.label.is_some() && !variables.covers(first.base)) {
            return false;
        }
        if let Some(scouting) = self.world.scouting.as_mut().filter(|scouting| scouting.is_learning())
            && let Some(PointerSum { base, .. }) = lanes.first().and_then(sum)
        {
            scouting.permit_sum(wave, base, variables.at(base, wave, &run.dispatch).as_deref());
        }
        let may_be_an_end = |base: Address| base.space == Space::Global || run.dispatch.bindings.is_some();
        let (mut last, mut any_within, mut backward) = (None, false, LaneMask::NONE);
        for (lane, PointerSum { base, label, distance }) in lanes.iter().filter_map(|lane| Some((lane, sum(lane)?))) {
            let Some(variable) = referents.find((base, label), &mut last, || variables.at(base, wave, &run.dispatch))
            else {
                continue;
            };
            if variable.holds(base.plus(distance as u64), 1) {
                any_within = true;
            } else {
                labels[lane as usize] = referents.label(variable);
                backward.0 |=
                    u64::from(base == variable.address && may_be_an_end(base) && distance < 0 && !label.is_some())
                        << lane;
            }
        }
        // The end of a `__device__` array, or of any in OpenCL, is a constant that may be where the next one starts.
        backward.iter().filter(|_| !any_within).for_each(|lane| labels[lane as usize] = Label::NONE);
        labels.iter().any(|label| label.is_some())
    }
}

impl Inspection<'_> {
    /// Reports the lanes of unoptimized code whose pointer belongs to a variable that they miss, and keeps them away.
    #[inline]
    pub fn check_pointers(&mut self) {
        let access = self.access;
        // OpenCL's code makes sums with generic pointers, but accesses with narrow ones.
        let offset = access.pointer_offset.or(self.run.dispatch.bindings.as_ref().map(|_| 0));
        let Some(offset) = offset.filter(|&offset| offset != 0 || access.taint.is_some()) else {
            return;
        };
        if self.world.variables.function(self.wave.pc, &self.run.dispatch).is_none_or(|function| function.is_optimized)
        {
            return;
        }
        let mut last = None;
        let mut passed = None;
        for lane in access.lanes.iter() {
            let address = Address::new(access.space, access.addresses[lane as usize]);
            if passed.replace(address) == Some(address) && access.taint.is_none() && self.verdict.skip.is_empty() {
                continue;
            }
            let (base, label) = (
                address.plus(-i64::from(offset) as u64),
                access.taint.map_or(Label::NONE, |taint| taint.address[lane as usize]),
            );
            if access.taint.is_none() && !self.world.variables.covers(base) {
                return;
            }
            // An address before the start of shared or private memory is in no space that has variables.
            if let Some(variable) = self
                .world
                .referents
                .find((base, label), &mut last, || self.world.variables.at(base, self.wave, &self.run.dispatch))
                && variable.address.space == address.space
                && !variable.holds(address, access.size.into())
                && self.is_in_memory(address)
            {
                let part = Stretch {
                    first: lane,
                    count: 1,
                    address: address.offset,
                    size: access.size.into(),
                    is_uniform: true,
                };
                self.refuse(part, Some(misuse_of(variable)));
            }
        }
    }

    /// Whether an access there would pass, but for the bounds of variables.
    fn is_in_memory(&self, address: Address) -> bool {
        address.space != Space::Local
            || address.offset + u64::from(self.access.size) <= self.run.dispatch.shared_size.into()
    }

    /// Reports the lanes of optimized code that leave the variable which their instruction belongs to.
    #[inline(always)]
    pub fn check_home(&mut self, stretch: Stretch) {
        let home = &self.world.sites[self.site].home;
        if !(home.start <= stretch.address && stretch.address + stretch.length() - stretch.size < home.end) {
            self.leave_home(stretch);
        }
    }

    #[cold]
    fn leave_home(&mut self, stretch: Stretch) {
        let (access, id) = (self.access, self.site);
        let function =
            self.world.variables.function(self.wave.pc, &self.run.dispatch).filter(|it| it.is_optimized).cloned();
        let site = &self.world.sites[id];
        let (known, is_second) = (site.home.clone(), site.shape.part > 0);
        // An instruction with no column stands for several accesses, whose variables may adjoin. A pair keeps them apart.
        let source = site.stack.trace.frames.first().and_then(|frame| frame.source.as_ref());
        let is_merged = !access.is_paired && source.is_some_and(|it| it.column == 0);
        let function = function.filter(|_| site.stack.trace.role != Role::Library && !access.is_fixed && !is_merged);
        let constant_base = || (access.constant_base)(function.clone()?.addresses, is_second);
        let home = match &function {
            Some(_) if known.is_empty() => self.find_home(constant_base),
            Some(_) => self.variable_at(known.start),
            None => None,
        };
        self.world.sites[id].home = home.as_ref().map_or(ANYWHERE, |home| home.address.offset..home.end());
        let Some(home) = home else { return };
        for part in stretch.split().filter(|part| !home.holds(Address::new(access.space, part.address), 1)) {
            let site = &mut self.world.sites[id];
            site.has_one_base = site.has_one_base || constant_base().is_some();
            if !site.has_one_base {
                site.home = ANYWHERE;
                return;
            }
            // Which of the two variables was meant is not certain, so the access goes ahead.
            let (address, lanes) = (Address::new(access.space, part.address), self.culprits(part));
            let Some(thread) = lanes.first().map(|lane| self.thread(lane)) else { continue };
            let cause = Cause::Memory { address, size: access.size, kind: access.kind, misuse: misuse_of(&home) };
            self.is_suspicious = true;
            self.report((FindingKind::OutOfBounds, 0), lanes, false, |world, explainer| {
                explainer.fault(&cause, thread, world.sites[id].stack.trace.clone())
            });
        }
    }

    /// The variable that an instruction belongs to, by its first access.
    fn find_home(&mut self, constant_base: impl Fn() -> Option<u32>) -> Option<Arc<NamedRange>> {
        let access = self.access;
        // The lanes that stray are taken to be the fewer.
        let mut reached: Vec<_> =
            access.lanes.iter().filter_map(|lane| self.variable_at(access.addresses[lane as usize])).collect();
        reached.sort_by_key(|variable| variable.address);
        let most = reached
            .chunk_by(|a, b| a.address == b.address)
            .rev()
            .max_by_key(|same| same.len())
            .map(|same| same[0].clone());
        // The last rounds of an unrolled loop may do nothing but stray. The constant alone would be no evidence, as
        // `b[i - n]` has one that is before `b`.
        let mut rivals = self.world.sites.homes_of_copies(self.site);
        rivals.retain(|home| *home != ANYWHERE && most.as_ref().is_none_or(|most| most.address.offset != home.start));
        let base = if rivals.is_empty() { None } else { constant_base() };
        let meant = rivals.iter().find(|home| {
            base.is_some_and(|base| u64::from(base.wrapping_sub(home.start as u32)) < home.end - home.start)
        });
        meant.and_then(|home| self.variable_at(home.start)).or(most)
    }

    fn variable_at(&mut self, offset: u64) -> Option<Arc<NamedRange>> {
        self.world.variables.at(Address::new(self.access.space, offset), self.wave, &self.run.dispatch)
    }
}
