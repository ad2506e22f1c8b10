//! Sites: the breakpoints that the targets have. One serves every request at its address.

use std::sync::Arc;

use lanedb_target::{Binary, Builtin, Condition, Number};
use rustc_hash::FxHashMap;

use super::process::Process;
use crate::error::Error;
use crate::ids::{TargetId, ThreadKey};

/// `None` lets every hit through.
type Filter = Option<Arc<Condition>>;

#[derive(Default)]
pub(crate) struct Sites(FxHashMap<(TargetId, u64), Filter>);

impl Sites {
    /// Drops sites that went with their code.
    pub fn forget(&mut self, is_gone: impl Fn(TargetId, u64) -> bool) {
        self.0.retain(|&(target, address), _| !is_gone(target, address));
    }

    pub fn add(&mut self, target: TargetId, address: u64, filter: Filter) {
        let either = |known: &mut Filter| {
            *known = known.take().zip(filter.clone()).map(|(a, b)| Arc::new(Condition::Or(boxed(&a), boxed(&b))));
        };
        self.0.entry((target, address)).and_modify(either).or_insert(filter);
    }

    pub fn add_for(&mut self, thread: ThreadKey, address: u64, filter: Filter) {
        let (this, wanted) = (Condition::Builtin(Builtin::Thread), Condition::Constant(thread.id.0));
        let is_thread = Condition::Binary(Binary::Equal(Number::Unsigned), this.into(), wanted.into());
        let both = filter.iter().fold(is_thread, |first, second| Condition::And(first.into(), boxed(second)));
        self.add(thread.target, address, Some(Arc::new(both)));
    }
}

fn boxed(condition: &Condition) -> Box<Condition> {
    Box::new(condition.clone())
}

impl Process {
    pub fn remove_sites(&mut self) {
        self.replace_sites(Sites::default());
    }

    /// Gives the targets just `wanted`. Returns the addresses that they refused, and why.
    pub fn replace_sites(&mut self, wanted: Sites) -> Vec<(u64, Error)> {
        let old = std::mem::take(&mut self.sites);
        for &(target, address) in old.0.keys().filter(|site| !wanted.0.contains_key(site)) {
            // It fails only if the code has gone, and the breakpoint with it.
            let _ = self.live_mut(target).map(|target| target.remove_breakpoint(address));
        }
        let changed = wanted.0.iter().filter(|&(site, filter)| old.0.get(site) != Some(filter));
        let refusals = changed.filter_map(|(&(target, address), filter)| {
            let error = self.live_mut(target).ok()?.insert_breakpoint(address, filter.clone()).err()?;
            Some((address, error.into()))
        });
        let refusals = refusals.collect();
        self.sites = wanted;
        refusals
    }
}
