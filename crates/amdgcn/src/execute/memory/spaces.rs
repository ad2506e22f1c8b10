//! One lane's access to one space.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use lanedb_machine::Space;

use super::Part;
use crate::concurrent;
use crate::execute::{each_lane, lane_bits, set_lane_bits};
use crate::{AccessKind, Environment, Region, Row, Wave};

/// The most bytes that one access moves.
const LARGEST: usize = 64;

/// Makes atomics on memory that is not mapped here indivisible, at least among waves.
static UNMAPPED_ATOMICS: Mutex<()> = Mutex::new(());

/// Every space that a wave can reach. Each access gives the lanes for which it failed.
pub(super) struct Spaces<'a, 'e> {
    wave: &'a mut Wave,
    environment: &'a mut Environment<'e>,
    /// The allocation that the last lane used.
    region: Option<Region>,
}

fn failing(lanes: u64, mut succeeds: impl FnMut(usize) -> bool) -> u64 {
    each_lane(lanes).filter(|&lane| !succeeds(lane)).fold(0, |bad, lane| bad | 1 << lane)
}

/// How many of an atomic's bytes must be in an allocation. One that is meant for 16 bits is made on their word.
fn certain_bytes(size: usize) -> usize {
    if size == 4 { 2 } else { size }
}

impl<'a, 'e> Spaces<'a, 'e> {
    pub fn new(wave: &'a mut Wave, environment: &'a mut Environment<'e>) -> Spaces<'a, 'e> {
        Spaces { wave, environment, region: None }
    }

    /// This process's address of global memory.
    #[inline(always)]
    fn mapped(&mut self, address: u64, size: usize, write: bool) -> Option<*mut u8> {
        if self.region.is_none_or(|region| address.wrapping_sub(region.start) >= region.size) {
            self.region = self.environment.global.region(address);
        }
        self.region?.find(address, size as u64, write)
    }

    fn local(&mut self, address: u64, size: usize) -> Option<&mut [u8]> {
        self.environment.local.get_mut(address as usize..address as usize + size)
    }

    pub fn all_local(&mut self) -> &mut [u8] {
        self.environment.local
    }

    fn read(&mut self, space: Space, lane: usize, address: u64, bytes: &mut [u8]) -> bool {
        match space {
            Space::PrivateLane => return self.wave.read_private(lane as u32, address, bytes),
            Space::Local if self.environment.strict_local && self.local(address, bytes.len()).is_none() => {
                return false;
            }
            Space::Local => match self.local(address, bytes.len()) {
                Some(stored) => bytes.copy_from_slice(stored),
                // What lies beyond the end reads as 0.
                None => (address..).zip(bytes).for_each(|(at, byte)| *byte = self.local(at, 1).map_or(0, |at| at[0])),
            },
            _ => match self.mapped(address, bytes.len(), false) {
                // SAFETY: the bytes are inside a region, which `Memory` keeps mapped.
                Some(host) => unsafe { concurrent::read::<false>(host, bytes) },
                None => return self.environment.global.read_unmapped(address, bytes),
            },
        }
        true
    }

    fn write(&mut self, space: Space, lane: usize, address: u64, bytes: &[u8]) -> bool {
        match space {
            Space::PrivateLane => self.wave.write_private(lane as u32, address, bytes),
            Space::Local => self.local(address, bytes.len()).map(|stored| stored.copy_from_slice(bytes)).is_some(),
            _ => match self.mapped(address, bytes.len(), true) {
                Some(host) => {
                    // SAFETY: the bytes are inside a writable region, which `Memory` keeps mapped.
                    unsafe { concurrent::write::<false>(host, bytes) };
                    true
                }
                None => self.environment.global.write_unmapped(address, bytes),
            },
        }
    }

    /// The lanes whose store or atomic would fail.
    pub fn unwritable(&mut self, part: &Part, kind: AccessKind) -> u64 {
        let size = part.size as usize;
        // Mostly even the lanes that are off are inside, and this test compiles to vector instructions.
        let last = (self.environment.local.len() as u64).wrapping_sub(part.size.into());
        if part.space == Space::Local
            && part.addresses.iter().fold(0, |all, &at| all | last.wrapping_sub(at)) >> 63 == 0
        {
            return 0;
        }
        let span =
            |(low, high, bits): (u64, u64, u64), address: u64| (low.min(address), high.max(address), bits | address);
        let (low, high, bits) = each_lane(part.lanes).map(|lane| part.addresses[lane]).fold((u64::MAX, 0, 0), span);
        let is_all_writable = match (part.space, high.checked_sub(low)) {
            (Space::Local, _) => self.local(high, size).is_some(),
            (Space::Global, Some(spread)) if bits.is_multiple_of(part.size.next_power_of_two().into()) => {
                self.mapped(low, size.saturating_add(spread as usize), true).is_some()
            }
            _ => false,
        };
        failing(if is_all_writable { 0 } else { part.lanes }, |lane| {
            let address = part.addresses[lane];
            match part.space {
                Space::PrivateLane => address + u64::from(part.size) <= self.wave.private_size.into(),
                Space::Local => self.local(address, size).is_some(),
                _ if kind == AccessKind::Atomic && !address.is_multiple_of(part.size.into()) => false,
                _ => {
                    self.mapped(address, if kind == AccessKind::Atomic { certain_bytes(size) } else { size }, true)
                        .is_some()
                        || self.environment.global.read_unmapped(address, &mut [0; LARGEST][..size])
                }
            }
        })
    }

    /// A `scalar` load may run past the end of the allocation that it starts in, as compilers widen those.
    pub fn load(&mut self, part: &Part, scalar: bool, rows: &mut [Row]) -> u64 {
        let size = part.size as usize;
        failing(part.lanes, |lane| {
            let mut words = [[0; 4]; LARGEST / 4];
            let (address, bytes) = (part.addresses[lane], words.as_flattened_mut());
            let done = self.read(part.space, lane, address, &mut bytes[..size])
                || scalar && (1..size).rev().any(|size| self.read(part.space, lane, address, &mut bytes[..size]));
            rows.iter_mut()
                .zip(&words[..size.div_ceil(4)])
                .for_each(|(row, word)| row[lane] = u32::from_le_bytes(*word));
            done
        })
    }

    pub fn store(&mut self, part: &Part, rows: &[Row]) -> u64 {
        failing(part.lanes, |lane| {
            let mut words = [[0; 4]; 4];
            words.iter_mut().zip(rows).for_each(|(word, row)| *word = row[lane].to_le_bytes());
            self.write(part.space, lane, part.addresses[lane], &words.as_flattened()[..part.size as usize])
        })
    }

    /// Lanes that follow each other with one address share one indivisible step, which spares the other cores.
    pub fn update(
        &mut self,
        part: &Part,
        operation: impl Fn([u64; 3]) -> u64,
        operands: &[Row],
        old: &mut [Row],
    ) -> u64 {
        let width = part.size as usize / 4;
        let (mut rest, mut bad) = (part.lanes, 0);
        while let Some(first) = each_lane(rest).next() {
            let address = part.addresses[first];
            let shares =
                |&lane: &usize| lane == first || part.space != Space::PrivateLane && part.addresses[lane] == address;
            let run = each_lane(rest).take_while(shares).fold(0, |run, lane| run | 1 << lane);
            let mut apply = |value: u64| {
                each_lane(run).fold(value, |value, lane| {
                    set_lane_bits(&mut old[..width], lane, value);
                    let operand = |index: usize| {
                        operands.get(index * width..(index + 1) * width).map_or(0, |rows| lane_bits(rows, lane))
                    };
                    operation([value, operand(0), operand(1)])
                })
            };
            if !self.update_one(part.space, first, address, part.size as usize, &mut apply) {
                bad |= run;
            }
            rest &= !run;
        }
        bad
    }

    fn update_one(
        &mut self,
        space: Space,
        lane: usize,
        address: u64,
        size: usize,
        apply: &mut impl FnMut(u64) -> u64,
    ) -> bool {
        const ORDER: Ordering = Ordering::SeqCst;
        match (space == Space::Global).then(|| self.mapped(address, certain_bytes(size), true)).flatten() {
            Some(host) if size == 4 => {
                // SAFETY: the word starts in a writable region, and so is in its page: `unwritable` has seen it aligned.
                unsafe { AtomicU32::from_ptr(host.cast()) }.update(ORDER, ORDER, |value| apply(value.into()) as u32);
                true
            }
            Some(host) => {
                // SAFETY: as above.
                unsafe { AtomicU64::from_ptr(host.cast()) }.update(ORDER, ORDER, apply);
                true
            }
            None => {
                let _alone =
                    (space == Space::Global).then(|| UNMAPPED_ATOMICS.lock().unwrap_or_else(PoisonError::into_inner));
                let mut bytes = [0; 8];
                self.read(space, lane, address, &mut bytes[..size])
                    && self.write(space, lane, address, &apply(u64::from_le_bytes(bytes)).to_le_bytes()[..size])
            }
        }
    }
}
