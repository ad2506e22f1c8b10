//! What is known of the host's writes to pinned and managed memory, which are not seen one by one.
//!
//! The system gives such memory its pages as they are first touched. So a page that it has not given is certainly
//! unwritten, and any other is taken to be written all over.

use std::ops::Range;

use super::footprint::PAGE;
use crate::written::Written;
use crate::{Allocation, Memory};

/// Marks the pages of the offsets `bytes` as written, unless they are about to be loaded and nothing has touched them.
#[cold]
pub fn mark_touched(written: &mut Written, allocation: &Allocation, bytes: Range<u64>, loaded: Option<&dyn Memory>) {
    for page in (bytes.start / PAGE * PAGE..bytes.end).step_by(PAGE as usize) {
        if !loaded.is_some_and(|memory| memory.is_untouched(allocation.address + page)) {
            written.mark(page..allocation.size.min(page + PAGE));
        }
    }
}
