//! What is known of stores that are not seen one by one: the host's in pinned and managed memory, and another
//! process's in device memory that it shares.
//!
//! Such memory starts out with a pattern, and a word that no longer has it was written.

use std::ops::Range;

use super::footprint::PAGE;
use crate::written::Written;
use crate::{Allocation, Detector};

/// What each page is filled with. As floats its words are next to nothing, and as pointers they are invalid. Each is
/// unlike the others, and no byte is a small number.
pub static UNWRITTEN_PAGE: [u8; PAGE as usize] = {
    let (mut page, mut word) = ([0; _], 0);
    while word < page.len() / 4 {
        (page[4 * word], page[4 * word + 1]) = (0x91 + (word * 37 % 89) as u8, 0x93 + (word * 23 % 83) as u8);
        (page[4 * word + 2], page[4 * word + 3]) = (0x7b + (word % 3) as u8, 0x80);
        word += 1;
    }
    page
};

/// How many bytes are looked at together.
const WINDOW: u64 = 256;

/// In a larger buffer, random data could too easily have one word of the pattern. So it takes two in a row there.
const SMALL: u64 = 1 << 20;

/// Reads memory, and says whether it could.
pub type Reader<'a> = &'a dyn Fn(u64, &mut [u8]) -> bool;

/// Marks the words around the offsets `bytes` that no longer have the pattern.
#[cold]
pub fn notice_stores(written: &mut Written, allocation: &Allocation, bytes: Range<u64>, read: Reader<'_>) {
    const WORDS: usize = WINDOW as usize / 4;
    let (base, mut found) = (allocation.address, [0; WINDOW as usize]);
    for window in ((base + bytes.start) / WINDOW * WINDOW..base + bytes.end).step_by(WINDOW as usize) {
        let offset = |word: u32| (window + 4 * u64::from(word)).saturating_sub(base).min(allocation.size);
        if written.all(offset(0)..offset(WORDS as u32)) {
            continue;
        }
        let pattern = &UNWRITTEN_PAGE[(window % PAGE) as usize..][..found.len()];
        let mut kept = 0;
        if read(window, &mut found) {
            let words = found.as_chunks::<4>().0.iter().zip(pattern.as_chunks::<4>().0).enumerate();
            kept = words.fold(0u64, |kept, (index, (found, pattern))| kept | u64::from(found == pattern) << index);
        }
        // The bytes of a last word that is cut short are too few to go by.
        let whole = u64::MAX.unbounded_shl(((allocation.end() - window) / 4).min(WORDS as u64) as u32);
        kept &= if allocation.size < 4 { u64::MAX } else { !whole };
        let mut changed = !if allocation.size > SMALL { kept & (kept << 1 | kept >> 1) } else { kept };
        while changed != 0 {
            let first = changed.trailing_zeros();
            let end = first + (changed >> first).trailing_ones();
            written.mark(offset(first)..offset(end));
            changed &= u64::MAX.unbounded_shl(end);
        }
    }
}

impl Detector {
    /// From now on an allocation may be written unseen. Gives its addresses that nothing is known to have written,
    /// which must be filled from [`UNWRITTEN_PAGE`] unless another process or mapping has done so.
    pub fn may_change_unseen(&mut self, allocation: &Allocation) -> Vec<Range<u64>> {
        let tracked = self.buffers.find(allocation.address).filter(|_| self.world.options.bugs);
        let Some(contents) = tracked.map(|it| &mut it.contents).filter(|it| !it.has_pattern) else { return Vec::new() };
        contents.has_pattern = true;
        let written = contents.written.stretches(0..allocation.size);
        let starts = [0].into_iter().chain(written.iter().map(|stretch| stretch.end));
        let gaps = starts.zip(written.iter().map(|stretch| stretch.start).chain([allocation.size]));
        let addresses = |(start, end)| allocation.address + start..allocation.address + end;
        gaps.filter(|(start, end)| start < end).map(addresses).collect()
    }

    /// A copy is about to read these addresses, which are in one allocation.
    pub fn will_copy(&mut self, from: &Range<u64>, read: Reader<'_>) {
        if let Some(tracked) = self.buffers.find(from.start).filter(|tracked| tracked.contents.has_pattern) {
            let base = tracked.allocation.address;
            notice_stores(&mut tracked.contents.written, &tracked.allocation, from.start - base..from.end - base, read);
        }
    }
}
