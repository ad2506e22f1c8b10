//! Which bytes of a range of memory were ever written.

use std::ops::Range;

const BITS: u64 = u64::BITS as u64;

/// A bit for each byte. The default has every byte written.
#[derive(Clone, Default)]
pub struct Written {
    /// Empty once every byte is written, which is soon for most buffers.
    words: Vec<u64>,
    missing: u64,
    size: u64,
}

impl Written {
    /// `size` bytes, none of them written.
    pub fn none(size: u64) -> Written {
        Written { words: vec![0; size.div_ceil(BITS) as usize], missing: size, size }
    }

    /// `size` bytes, all of them written for now.
    pub fn whole(size: u64) -> Written {
        Written { size, ..Written::default() }
    }

    pub fn mark(&mut self, bytes: Range<u64>) {
        if self.missing > 0 {
            for (index, mask) in masks(bytes) {
                self.missing -= u64::from((mask & !self.words[index]).count_ones());
                self.words[index] |= mask;
            }
            if self.missing == 0 {
                self.words = Vec::new();
            }
        }
    }

    /// Makes bytes unwritten again, unless they have been taken as written from the start.
    pub fn unmark(&mut self, bytes: Range<u64>) {
        if bytes.is_empty() || bytes.end > self.size {
            return;
        }
        self.words.resize(self.size.div_ceil(BITS) as usize, u64::MAX);
        for (index, mask) in masks(bytes) {
            self.missing += u64::from((mask & self.words[index]).count_ones());
            self.words[index] &= !mask;
        }
    }

    #[inline]
    pub fn is_whole(&self) -> bool {
        self.missing == 0
    }

    #[inline]
    pub fn all(&self, bytes: Range<u64>) -> bool {
        self.missing == 0 || masks(bytes).all(|(index, mask)| self.words[index] & mask == mask)
    }

    pub fn any(&self, bytes: Range<u64>) -> bool {
        self.missing == 0 || masks(bytes).any(|(index, mask)| self.words[index] & mask != 0)
    }

    /// A bit for each unwritten one of up to 64 bytes. Those past the end count as written.
    pub fn missing(&self, bytes: Range<u64>) -> u64 {
        let is_missing = |&offset: &u64| offset < self.size && !self.all(offset..offset + 1);
        bytes.clone().filter(is_missing).fold(0, |bits, offset| bits | 1 << (offset - bytes.start))
    }

    /// Whether the unwritten byte at `offset` could be a struct's padding. That follows a member, and never crosses a
    /// multiple of the struct's alignment.
    pub fn may_be_padding(&self, offset: u64) -> bool {
        self.any(offset / BITS * BITS..offset)
    }

    /// The stretches of `bytes` that are written, as offsets from its start.
    pub fn stretches(&self, bytes: Range<u64>) -> Vec<Range<u64>> {
        let mut stretches: Vec<Range<u64>> = Vec::new();
        let mut add = |stretch: Range<u64>| match stretches.last_mut() {
            Some(last) if last.end == stretch.start - bytes.start => last.end = stretch.end - bytes.start,
            _ => stretches.push(stretch.start - bytes.start..stretch.end - bytes.start),
        };
        for (index, mask) in masks(bytes.clone()) {
            let mut bits = self.words.get(index).map_or(mask, |word| word & mask);
            while bits != 0 {
                let low = bits.trailing_zeros();
                let high = low + (bits >> low).trailing_ones();
                add(index as u64 * BITS + u64::from(low)..index as u64 * BITS + u64::from(high));
                bits &= u64::MAX.unbounded_shl(high);
            }
        }
        stretches
    }
}

/// The words that `bytes` has bits in, and those bits.
#[inline(always)]
pub(crate) fn masks(bytes: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    (bytes.start / BITS..bytes.end.div_ceil(BITS)).map(move |index| {
        let below = |limit: u64| !u64::MAX.unbounded_shl(limit.saturating_sub(index * BITS).min(BITS) as u32);
        (index as usize, below(bytes.end) & !below(bytes.start))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_exact_to_the_byte() {
        let mut written = Written::none(200);
        written.mark(60..130);
        written.mark(140..141);
        assert!(written.all(60..130) && !written.all(59..61) && !written.all(129..131));
        assert!(written.any(129..133) && !written.any(130..140) && !written.any(0..60));
        assert_eq!(written.stretches(50..200), [10..80, 90..91]);
        assert_eq!([58..62, 198..202].map(|bytes| written.missing(bytes)), [0b0011, 0b0011]);
        assert!(written.may_be_padding(130) && !written.may_be_padding(192));
    }

    #[test]
    fn a_full_buffer_needs_no_bits() {
        let mut written = Written::none(70);
        written.mark(0..40);
        written.mark(30..70);
        assert!(written.words.is_empty() && written.all(0..70));
        assert_eq!(written.stretches(5..70), [Range { start: 0, end: 65 }]);
    }
}
