//! What is known of stores that are not seen one by one: the host's, and another process's in device memory that it shares.
//!
//! Such memory starts out with a pattern, and a word that no longer has it was written. lanedb fills what it allocates
//! itself, and the HIP library fills the program's heap and stack.

use std::ops::Range;

use super::footprint::PAGE;
use crate::written::Written;
use crate::{Allocation, Detector, HostCall, MemoryKind};

/// The pattern.
pub const UNWRITTEN_WORD: u32 = 0x807c_a7b3;

/// What each page is filled with.
pub static UNWRITTEN_PAGE: [u8; PAGE as usize] = zerocopy::transmute!([UNWRITTEN_WORD; PAGE as usize / 4]);

/// How many bytes are looked at together when a kernel loads some.
const WINDOW: u64 = 256;

/// In a larger buffer, random data could too easily have one word of the pattern. So among such data a lone one counts only
/// at its ends.
const SMALL: u64 = 1 << 20;
/// The same goes for all copies, once they have brought this many bytes.
const FEW_COPIED: u64 = 16 << 20;

/// The sizes of a buffer that is likely to be one struct.
const STRUCT_SIZES: Range<u64> = 9..129;
/// The most words that a struct's padding takes.
const LONGEST_PADDING: usize = 4;

/// Reads memory, and says whether it could.
pub type Reader<'a> = &'a dyn Fn(u64, &mut [u8]) -> bool;

/// The copy that last brought an allocation unwritten bytes from ordinary memory.
pub struct Delivery {
    pub bytes: Range<u64>,
    pub callers: Vec<u64>,
}

/// The addresses of the unwritten bytes among `found`, which are whole words from `start` on in `buffer`.
///
/// A `char`, a `short` or a bit-field may have been given the very bits that were there, and then its word looks
/// unwritten. So where there may be such a one, only the upper half of a word counts.
fn unwritten(found: &[u8], start: u64, buffer: &Range<u64>, trusts_one: bool) -> Vec<Range<u64>> {
    let words = || found.as_chunks::<4>().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
    if words().fold(0, |any, word| any | u32::from(word == UNWRITTEN_WORD)) == 0 {
        return Vec::new();
    }
    let kept: Vec<u64> = words().zip((start..).step_by(4)).filter(|it| it.0 == UNWRITTEN_WORD).map(|it| it.1).collect();
    // An eighth of random words begin with the pattern's three bits, and hardly any number that a program computes.
    let may_be_random =
        || !trusts_one && words().any(|word| word != UNWRITTEN_WORD && word >> 29 == UNWRITTEN_WORD >> 29);
    if matches!(kept[..], [lone] if lone >= buffer.start + 4 && lone + 8 <= buffer.end && may_be_random()) {
        return Vec::new();
    }
    if words().any(|word| word != UNWRITTEN_WORD && word >> 16 == UNWRITTEN_WORD >> 16) {
        return kept.into_iter().map(|word| word + 2..word + 4).collect();
    }
    let bytes_of = |run: &[u64]| {
        let may_follow_data = match run.len() {
            ..=LONGEST_PADDING => STRUCT_SIZES.contains(&(buffer.end - buffer.start)),
            _ => run[0] > start,
        };
        run[0] + if may_follow_data { 2 } else { 0 }..run[run.len() - 1] + 4
    };
    kept.chunk_by(|word, next| word + 4 == *next).map(bytes_of).collect()
}

/// Marks the words around the offsets `bytes` that no longer have the pattern.
#[cold]
pub fn notice_stores(written: &mut Written, allocation: &Allocation, bytes: Range<u64>, read: Reader<'_>) {
    let (base, mut found) = (allocation.address, [0; WINDOW as usize]);
    let offset = |address: u64| address.saturating_sub(base).min(allocation.size);
    // The bytes of a last word that is cut short are too few to go by, unless they are all that there is.
    let end = if allocation.size < 4 { allocation.end().next_multiple_of(4) } else { allocation.end() / 4 * 4 };
    for window in ((base + bytes.start) / WINDOW * WINDOW..base + bytes.end).step_by(WINDOW as usize) {
        if written.all(offset(window)..offset(window + WINDOW)) {
            continue;
        }
        let start = window.max(base.next_multiple_of(4));
        let found = &mut found[..end.min(window + WINDOW).saturating_sub(start) as usize];
        let gaps = read(start, found).then(|| unwritten(found, start, &allocation.range(), allocation.size <= SMALL));
        let mut next = window;
        for gap in gaps.into_iter().flatten().chain(std::iter::once(window + WINDOW..window + WINDOW)) {
            written.mark(offset(next)..offset(gap.start));
            next = gap.end;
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

    /// A copy from the program's ordinary memory has written these addresses, which are in one allocation.
    pub fn copied_from_host(&mut self, call: &HostCall, to: Range<u64>, read: Reader<'_>) {
        let is_wanted = self.checks_host();
        let tracked =
            self.buffers.find(to.start).filter(|it| is_wanted && it.allocation.kind != MemoryKind::Registered);
        let (Some(tracked), host) = (tracked, &mut self.world.host) else { return };
        host.copied += to.end - to.start;
        let (base, mut found, mut runs, mut last) = (tracked.allocation.address, [0; PAGE as usize], 0, 0);
        for start in (to.start.next_multiple_of(4)..to.end).step_by(PAGE as usize) {
            let found = &mut found[..(to.end - start).min(PAGE) as usize];
            let gaps = read(start, found).then(|| unwritten(found, start, &to, host.copied <= FEW_COPIED));
            for gap in gaps.into_iter().flatten() {
                tracked.contents.written.unmark(gap.start - base..gap.end - base);
                (runs, last) = (runs + u64::from(gap.start > last + 2), gap.end);
            }
        }
        // What was forgotten is all of a buffer, or its ends.
        tracked.contents.has_spare_bytes |= runs > 2;
        if runs > 0 {
            // A copy of a box comes row by row.
            let earlier = host.deliveries.remove(&tracked.allocation.id).filter(|it| it.callers == call.callers);
            let bytes = earlier.map_or(to.clone(), |it| it.bytes.start.min(to.start)..it.bytes.end.max(to.end));
            host.deliveries.insert(tracked.allocation.id, Delivery { bytes, callers: call.callers.clone() });
        }
    }
}

#[cfg(test)]
mod tests {
    use zerocopy::IntoBytes;

    use super::*;

    const KEPT: u32 = UNWRITTEN_WORD;

    fn gaps(words: &[u32], buffer: Range<u64>, trusts_one: bool) -> Vec<(u64, u64)> {
        unwritten(words.as_bytes(), 400, &buffer, trusts_one).into_iter().map(|gap| (gap.start, gap.end)).collect()
    }

    #[test]
    fn a_lone_word_among_much_random_data_counts_only_at_an_end() {
        const RANDOM: u32 = 0x9e37_79b9;
        assert_eq!(gaps(&[RANDOM, KEPT, 2], 0..4000, true), [(404, 408)]);
        assert_eq!(gaps(&[RANDOM, KEPT, 2], 0..4000, false), []);
        assert_eq!(gaps(&[(-1f32).to_bits(), KEPT, -2i32 as u32], 0..4000, false), [(404, 408)]);
        assert_eq!(gaps(&[RANDOM, KEPT], 0..408, false), [(404, 408)]);
        assert_eq!(gaps(&[KEPT, 1, KEPT], 0..4000, false), [(400, 404), (408, 412)]);
    }

    #[test]
    fn a_narrow_store_may_have_changed_nothing() {
        assert_eq!(gaps(&[KEPT ^ 1, 7, KEPT, 7], 0..4000, true), [(410, 412)]);
        assert_eq!(gaps(&[KEPT, 7, 7], 400..412, true), [(402, 404)]);
        assert_eq!(gaps(&[7, KEPT, KEPT, KEPT, KEPT, KEPT], 0..4000, true), [(406, 424)]);
        assert_eq!(gaps(&[KEPT; 5], 400..4000, true), [(400, 420)]);
    }
}
