use std::ops::Range;
use std::sync::Arc;

use lanedb_check::Detector;
use lanedb_target::Writer;

use super::Recorder;
use crate::{Allocation, Freed, HostCall};

/// The checker and the recorder, which must see all events in one order. A running turn borrows them, so while there is
/// either, turns run one at a time.
#[derive(Default)]
pub(crate) struct Tools {
    pub observer: Option<Box<Detector>>,
    pub recorder: Option<Box<dyn Recorder>>,
}

impl Tools {
    pub fn is_empty(&self) -> bool {
        self.observer.is_none() && self.recorder.is_none()
    }

    pub fn allocated(&mut self, allocation: &Arc<Allocation>) {
        if let Some(observer) = &mut self.observer {
            observer.allocated(allocation);
        }
        self.record(|recorder| recorder.allocated(allocation));
    }

    /// Tells the recorder something, if there is one.
    pub fn record(&mut self, tell: impl FnOnce(&mut dyn Recorder)) {
        if let Some(recorder) = self.recorder.as_deref_mut() {
            tell(recorder);
        }
    }

    pub fn freed(&mut self, freed: &Freed) {
        if let Some(observer) = &mut self.observer {
            observer.freed(freed);
        }
    }

    /// Lets the host or the debugger read one range and write another.
    pub fn transfer<T>(
        &mut self,
        call: Option<&HostCall>,
        from: Option<Range<u64>>,
        to: Option<Range<u64>>,
        move_bytes: impl FnOnce() -> T,
    ) -> T {
        if let Some(observer) = &mut self.observer {
            observer.transfer(call.unwrap_or(&HostCall::default()), from, to.clone());
        }
        let (Some(recorder), Some(to)) = (&mut self.recorder, to) else { return move_bytes() };
        recorder.will_change(to, call.map_or(Writer::Debugger, |call| Writer::Transfer(call.callers.clone())));
        let moved = move_bytes();
        recorder.settle();
        moved
    }
}
