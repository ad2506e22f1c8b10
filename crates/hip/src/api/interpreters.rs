//! What lanedb's own layer for Python calls, so that findings speak of the script and not of its interpreter.

use crate::ffi::{In, Text};
use crate::runtime::{LAUNCH_SITE, with};

exports! {
    fn __lanedbLabelAllocation(address: u64, label: Text) {
        with(|gpu| gpu.label(address, label.get()?.to_string_lossy().into_owned()))
    }

    /// Gives the thread's next launch these words in place of its return addresses.
    fn __lanedbSetLaunchSite(words: In<u64>, count: usize) {
        // SAFETY: the caller passes `count` words.
        let words = unsafe { words.list(count) }?;
        LAUNCH_SITE.with_borrow_mut(|site| **site = words);
        Ok(())
    }
}
