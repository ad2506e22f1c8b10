/// SplitMix64. It is spelled out here so that a seed means the same schedule in every version.
#[derive(Clone, Debug)]
pub(super) struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// A number less than `limit`, which isn't 0.
    pub fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    /// A number from 1 to `limit`, as likely to be in one power of two as in another.
    pub fn scale(&mut self, limit: u64) -> u64 {
        let ceiling = limit >> self.below(limit.ilog2() as usize + 1);
        1 + self.next() % ceiling
    }
}
