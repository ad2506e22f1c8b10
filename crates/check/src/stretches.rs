//! Cuts an instruction's lanes into stretches, each of which can be checked as one access.

use std::arch::x86_64::{
    __m256i, _mm256_castsi256_pd, _mm256_cmpeq_epi64, _mm256_movemask_pd, _mm256_set1_epi64x, _mm256_setzero_si256,
    _mm256_sub_epi64,
};

use lanedb_machine::{Lane, LaneMask};

use crate::Access;

type Addresses = [u64; LaneMask::WIDTH];

/// Neighbouring lanes whose addresses are all the same, or follow one another with no gap.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub first: Lane,
    pub count: u32,
    pub address: u64,
    /// The bytes that each lane accesses.
    pub size: u64,
    pub is_uniform: bool,
}

impl Stretch {
    pub fn length(&self) -> u64 {
        if self.is_uniform { self.size } else { self.size * u64::from(self.count) }
    }

    pub fn lanes(&self) -> LaneMask {
        LaneMask(LaneMask::first_n(self.count).0 << self.first)
    }

    /// The part that has the byte at `address`: one lane, unless all have it.
    pub fn at(&self, address: u64) -> Stretch {
        let index = if self.is_uniform { return *self } else { address.wrapping_sub(self.address) / self.size };
        let address = self.address.wrapping_add(index * self.size);
        Stretch { first: self.first + index as Lane, count: 1, address, is_uniform: true, size: self.size }
    }

    /// Its parts that each have one address.
    pub fn split(self) -> impl Iterator<Item = Stretch> {
        (0..self.length()).step_by(self.size as usize).map(move |offset| self.at(self.address.wrapping_add(offset)))
    }
}

/// The stretches of some of an access's lanes, lowest first.
pub struct Stretches<'a, A = u64> {
    /// What is added to each of `addresses`.
    base: u64,
    addresses: &'a [A; LaneMask::WIDTH],
    size: u64,
    lanes: u64,
    /// A bit for each lane whose next has the same address, and one for each whose next has the bytes after its own.
    same: u64,
    consecutive: u64,
}

impl<'a> Stretches<'a> {
    #[inline(always)]
    pub fn of(access: &Access<'a>, lanes: u64) -> Stretches<'a> {
        let (addresses, size, pairs) = (access.addresses, u64::from(access.size), lanes & lanes >> 1);
        let [same, consecutive] = match pairs {
            0 => [0; 2],
            // SAFETY: the processor has AVX2.
            _ if is_x86_feature_detected!("avx2") => unsafe { compare_with_avx2(addresses, size) },
            _ => [0, size].map(|step| lanes_with_step(addresses, step)),
        };
        Stretches::new((0, addresses), size, lanes, [same, consecutive])
    }
}

impl<'a, A> Stretches<'a, A> {
    /// It takes the lanes whose next has the same address, and those whose next has the bytes after their own.
    #[inline(always)]
    pub fn new(
        (base, addresses): (u64, &'a [A; LaneMask::WIDTH]),
        size: u64,
        lanes: u64,
        [same, consecutive]: [u64; 2],
    ) -> Self {
        let pairs = lanes & lanes >> 1;
        let consecutive = if size.is_power_of_two() { consecutive & pairs } else { 0 };
        Stretches { base, addresses, size, lanes, same: same & pairs, consecutive }
    }

    /// The lanes that may be in one stretch with the next.
    #[inline(always)]
    pub fn joined(&self) -> u64 {
        self.same | self.consecutive
    }
}

impl<A: Copy + Into<u64>> Iterator for Stretches<'_, A> {
    type Item = Stretch;

    #[inline(always)]
    fn next(&mut self) -> Option<Stretch> {
        let first = LaneMask(self.lanes).first()?;
        let is_uniform = self.consecutive >> first & 1 == 0;
        let count = 1 + (if is_uniform { self.same } else { self.consecutive } >> first).trailing_ones();
        self.lanes &= u64::MAX.unbounded_shl(first + count);
        let address = self.base + self.addresses[first as usize].into();
        Some(Stretch { first, count, address, size: self.size, is_uniform })
    }
}

/// The lanes whose next one's address is higher by `step`.
#[inline(always)]
fn lanes_with_step(addresses: &Addresses, step: u64) -> u64 {
    let has_it = |lane: usize| addresses[lane + 1].wrapping_sub(addresses[lane]) == step;
    (0..addresses.len() - 1).fold(0, |lanes, lane| lanes | u64::from(has_it(lane)) << lane)
}

/// The same for the steps 0 and `size`.
#[target_feature(enable = "avx2")]
#[inline]
fn compare_with_avx2(addresses: &Addresses, size: u64) -> [u64; 2] {
    let vector = |first: usize| -> __m256i {
        let four: [u64; 4] = std::array::from_fn(|at| addresses[first + at]);
        // SAFETY: any 32 bytes are a vector.
        unsafe { std::mem::transmute(four) }
    };
    let (steps, mut found) = ([_mm256_setzero_si256(), _mm256_set1_epi64x(size as i64)], [0; 2]);
    for index in 0..addresses.len() / 4 {
        // The last lane has no next, so the last four pairs overlap those before.
        let first = (4 * index).min(addresses.len() - 5);
        let distances = _mm256_sub_epi64(vector(first + 1), vector(first));
        for which in 0..2 {
            let equal = _mm256_cmpeq_epi64(distances, steps[which]);
            found[which] |= (_mm256_movemask_pd(_mm256_castsi256_pd(equal)) as u64) << first;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_of_comparing_agree() {
        let addresses: Addresses = std::array::from_fn(|lane| (lane as u64 * 37 % 11 / 4 + lane as u64 / 3) * 4);
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            let quick = unsafe { compare_with_avx2(&addresses, 4) };
            assert_eq!(quick, [0, 4].map(|step| lanes_with_step(&addresses, step)));
        }
        assert_eq!(lanes_with_step(&std::array::from_fn(|lane| lane as u64 / 2), 0), 0x5555_5555_5555_5555);
    }
}
