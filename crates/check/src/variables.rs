//! Which variable an address is in: a `__device__`, a `__shared__` or a local one.

use std::sync::Arc;

use lanedb_machine::{Address, Space};
use lanedb_target::{Annotator, FunctionCode, NamedRange, Padding};
use rustc_hash::FxHashMap;

use crate::{Dispatch, Module, WaveView};

/// Variables that don't overlap, by address.
#[derive(Clone, Default)]
struct Layout(Vec<Arc<NamedRange>>);

impl Layout {
    /// Of variables that claim the same bytes, none can be trusted.
    fn new(mut all: Vec<NamedRange>) -> Layout {
        all.retain(|each| each.size > 0);
        all.sort_by(|a, b| (a.address, a.size, &a.name).cmp(&(b.address, b.size, &b.name)));
        all.dedup_by_key(|each| (each.address, each.size));
        let mut reach = 0;
        let clashes: Vec<bool> = all
            .iter()
            .map(|each| {
                each.address.offset < {
                    let before = reach;
                    reach = reach.max(each.end());
                    before
                }
            })
            .collect();
        let is_alone = |index: usize| {
            !clashes[index] && all.get(index + 1).is_none_or(|next| next.address.offset >= all[index].end())
        };
        Layout((0..all.len()).filter(|&index| is_alone(index)).map(|index| Arc::new(all[index].clone())).collect())
    }

    fn at(&self, offset: u64) -> Option<&Arc<NamedRange>> {
        let index = self.0.partition_point(|each| each.address.offset <= offset).checked_sub(1)?;
        Some(&self.0[index]).filter(|each| offset < each.end())
    }
}

/// What the debug information has said so far. Each key starts with a module's id and an address of code.
#[derive(Clone)]
pub struct Variables {
    annotator: Arc<dyn Annotator>,
    functions: FxHashMap<(u64, u64), Option<FunctionCode>>,
    indexed_sizes: FxHashMap<(u64, u64), Option<u64>>,
    /// By the stack and frame pointers too.
    locals: FxHashMap<(u64, u64, [u32; 2]), Layout>,
    shared: FxHashMap<(u64, u64), Layout>,
    /// By the addresses of their module.
    globals: Vec<(std::ops::Range<u64>, Layout)>,
}

impl Variables {
    pub fn new(annotator: Arc<dyn Annotator>) -> Variables {
        let (functions, indexed_sizes, locals, shared, globals) = Default::default();
        Variables { annotator, functions, indexed_sizes, locals, shared, globals }
    }

    /// How many answers it keeps.
    pub fn len(&self) -> usize {
        self.functions.len() + self.locals.len()
    }

    pub fn add_module(&mut self, module: &Module) {
        let named = |(name, variable): &(String, crate::Variable)| NamedRange {
            name: name.clone(),
            address: Address::global(variable.address),
            size: variable.size,
            padding: Padding::ANYWHERE,
        };
        let (added, layout) = (module.allocation.range(), Layout::new(module.variables.iter().map(named).collect()));
        self.globals.retain(|(old, _)| old.end <= added.start || added.end <= old.start);
        self.globals.push((added, layout));
    }

    /// The function that has the instruction at `pc`.
    #[inline]
    pub fn function(&mut self, pc: u64, dispatch: &Dispatch) -> Option<&FunctionCode> {
        let describe = || self.annotator.function(&dispatch.module, pc);
        self.functions.entry((dispatch.module.id.0, pc)).or_insert_with(describe).as_ref()
    }

    /// The size of the row or the member that the instruction at `pc` indexes, if the compiler has said.
    #[inline]
    pub fn indexed_size(&mut self, pc: u64, dispatch: &Dispatch) -> Option<u64> {
        let describe = || self.annotator.indexed_size(&dispatch.module, pc);
        *self.indexed_sizes.entry((dispatch.module.id.0, pc)).or_insert_with(describe)
    }

    /// Whether there may be any variable at this address.
    #[inline]
    pub fn covers(&self, address: Address) -> bool {
        address.space != Space::Global || self.globals.iter().any(|(module, _)| module.contains(&address.offset))
    }

    /// The addresses of the code objects, which have all the variables in global memory.
    pub fn modules(&self) -> impl Iterator<Item = &std::ops::Range<u64>> {
        self.globals.iter().map(|(module, _)| module)
    }

    /// The variable that has the byte at `address`, for a wave of `dispatch`.
    pub fn at(&mut self, address: Address, wave: &WaveView<'_>, dispatch: &Dispatch) -> Option<Arc<NamedRange>> {
        let (module, offset) = (&dispatch.module, address.offset);
        match address.space {
            Space::Global => self.globals.iter().find(|(module, _)| module.contains(&offset))?.1.at(offset).cloned(),
            Space::Local => {
                let describe = || Layout::new(self.annotator.shared_variables(module, dispatch.entry));
                if offset >= dispatch.static_shared_size.into() {
                    if let Some(bindings) = &dispatch.bindings {
                        return bindings.iter().map(|it| &it.range).find(|range| range.holds(address, 1)).cloned();
                    }
                    let (start, end) = (u64::from(dispatch.static_shared_size), u64::from(dispatch.shared_size));
                    let (name, address) = ("dynamic shared memory".into(), Address::new(Space::Local, start));
                    return (offset < end).then(|| {
                        Arc::new(NamedRange { name, address, size: end - start, padding: Padding::ANYWHERE })
                    });
                }
                self.shared.entry((module.id.0, dispatch.entry)).or_insert_with(describe).at(offset).cloned()
            }
            _ => {
                // A return address may belong to the block after the call's.
                let callers = wave
                    .calls
                    .iter()
                    .rev()
                    .map(|call| (call.return_address - 1, [call.stack_pointer, call.frame_pointer]));
                std::iter::once((wave.pc, wave.frame_registers)).chain(callers).find_map(|(pc, registers)| {
                    let describe = || Layout::new(self.annotator.local_variables(module, pc, registers));
                    self.locals.entry((module.id.0, pc, registers)).or_insert_with(describe).at(offset).cloned()
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_that_overlap_are_left_out() {
        let named = |(offset, size): (u64, u64)| NamedRange {
            name: format!("v{offset}"),
            address: Address::global(offset),
            size,
            padding: Padding::ANYWHERE,
        };
        let layout = Layout::new([(0, 8), (0, 8), (8, 32), (12, 4), (20, 4), (40, 4)].map(named).into());
        let names = [7, 8, 13, 21, 40, 44].map(|offset| layout.at(offset).map(|each| each.name.as_str()));
        assert_eq!(names, [Some("v0"), None, None, None, Some("v40"), None]);
    }
}
