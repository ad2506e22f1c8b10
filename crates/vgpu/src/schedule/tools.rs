use std::ops::Range;
use std::sync::Arc;

use crate::{Allocation, Dispatch, Freed, HostCall, Observer};

/// Those who must hear of everything in one order. A running turn has them, so they make turns run one at a time.
#[derive(Default)]
pub(crate) struct Tools {
    pub observer: Option<Box<dyn Observer>>,
}

impl Tools {
    pub fn is_empty(&self) -> bool {
        self.observer.is_none()
    }

    /// The observer, if it wants to hear of this dispatch's groups.
    pub fn observer_of(&mut self, dispatch: &Dispatch) -> Option<&mut (dyn Observer + 'static)> {
        self.observer.as_deref_mut().filter(|_| dispatch.is_observed())
    }

    pub fn allocated(&mut self, allocation: &Arc<Allocation>) {
        if let Some(observer) = &mut self.observer {
            observer.allocated(allocation);
        }
    }

    pub fn freed(&mut self, freed: &Freed) {
        if let Some(observer) = &mut self.observer {
            observer.freed(freed);
        }
    }

    /// The host or the debugger is about to read one range and write another.
    pub fn transfer(&mut self, call: &HostCall, from: Option<Range<u64>>, to: Option<Range<u64>>) {
        if let Some(observer) = &mut self.observer {
            observer.transfer(call, from, to);
        }
    }
}
