//! The state of all of a GPU's warps, which the driver gives in one call.
//!
//! Whichever is asked for, an answer may hold only what has changed since the one before. At each level (device,
//! multiprocessor, warp) a fixed part ends with a word of flags, and is followed by an attribute for each flag.

use std::collections::BTreeMap;

use lanedb_machine::{Lane, LaneMask};
use lanedb_target::Dim3;

use super::fields::Fields;
use crate::sass::LANES;

pub const SIZES_SIZE: usize = 4 + 4 * (1 + 32) * 4;
/// A GPU has no more multiprocessors than this.
const MOST_SMS: u32 = 1024;

/// At each level, the attribute that says which of its parts have changed.
const CHANGED: usize = 0;
const ACTIVE_SMS: usize = 1;
const HAS_LANE_ATTRIBUTES: usize = 1;
const EXCEPTION: usize = 2;
const ERROR_PC: usize = 3;

/// A warp as the hardware has it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WarpState {
    pub grid: u64,
    pub block: Dim3,
    /// `threadIdx` in lane 0.
    pub first_thread: Dim3,
    /// The lanes that have not exited.
    pub valid: LaneMask,
    pub active: LaneMask,
    /// Whether it has trapped at a breakpoint. The driver steps such a warp past it on resuming.
    pub is_broken: bool,
    pub exception: u32,
    pub error_pc: Option<u64>,
    pub pcs: [u64; LANES],
}

impl WarpState {
    /// Where its active lanes are.
    pub fn pc(&self) -> u64 {
        self.pcs[self.active.first().or(self.valid.first()).unwrap_or(0) as usize]
    }
}

/// The sizes of one level's fixed part and attributes.
#[derive(Clone, Copy)]
struct Level {
    fixed: usize,
    attributes: [usize; 32],
}

struct Attributes<'a>([Option<&'a [u8]>; 32]);

impl Level {
    fn parse(fields: &mut Fields) -> Option<Level> {
        let mut level = Level { fixed: fields.u32()? as usize, attributes: [0; 32] };
        for size in &mut level.attributes {
            *size = fields.u32()? as usize;
        }
        Some(level)
    }

    fn attributes<'a>(&self, flags: u32, input: &mut Fields<'a>) -> Option<Attributes<'a>> {
        let mut found = [None; 32];
        for index in bits(flags.into()) {
            found[index as usize] = Some(input.bytes(self.attributes[index as usize])?);
        }
        Some(Attributes(found))
    }
}

impl Attributes<'_> {
    /// A bit of a mask. An absent mask has them all.
    fn has(&self, mask: usize, bit: u32) -> bool {
        self.0[mask].is_none_or(|bytes| bytes.get(bit as usize / 8).is_some_and(|byte| byte >> (bit % 8) & 1 != 0))
    }
}

fn bits(mask: u64) -> impl Iterator<Item = Lane> {
    LaneMask(mask).iter()
}

type Multiprocessor = BTreeMap<u32, WarpState>;

/// One GPU's warps, by multiprocessor and slot.
pub struct Snapshot {
    pub buffer_size: usize,
    levels: [Level; 4],
    pub multiprocessors: BTreeMap<u32, Multiprocessor>,
}

impl Snapshot {
    pub fn new(sizes: &[u8]) -> Option<Snapshot> {
        let fields = &mut Fields(sizes);
        let buffer_size = fields.u32()? as usize;
        let levels = [Level::parse(fields)?, Level::parse(fields)?, Level::parse(fields)?, Level::parse(fields)?];
        Some(Snapshot { buffer_size, levels, multiprocessors: BTreeMap::new() })
    }

    /// Takes in an answer. One that has no news calls every multiprocessor idle, so `is_idle` is asked about those.
    pub fn update(&mut self, answer: &[u8], is_idle: impl Fn(u32) -> bool) -> Option<()> {
        let input = &mut Fields(answer);
        let fixed = &mut Fields(input.bytes(self.levels[0].fixed)?);
        let (_kind, flags) = (fixed.u32()?, fixed.u32()?);
        let device = self.levels[0].attributes(flags, input)?;
        self.multiprocessors.retain(|&sm, _| device.has(ACTIVE_SMS, sm) || !(device.has(CHANGED, sm) || is_idle(sm)));
        for sm in (0..MOST_SMS).filter(|&sm| device.has(ACTIVE_SMS, sm) && device.has(CHANGED, sm)) {
            let mut warps = self.multiprocessors.remove(&sm).unwrap_or_default();
            self.update_multiprocessor(&mut warps, input)?;
            self.multiprocessors.insert(sm, warps);
        }
        Some(())
    }

    fn update_multiprocessor(&self, warps: &mut Multiprocessor, input: &mut Fields) -> Option<()> {
        let fixed = &mut Fields(input.bytes(self.levels[1].fixed)?);
        let (valid, broken) = (fixed.u64()?, fixed.u64()?);
        let attributes = self.levels[1].attributes(fixed.u32()?, input)?;
        warps.retain(|slot, _| valid >> slot & 1 != 0);
        for slot in bits(valid) {
            let warp = warps.entry(slot).or_default();
            warp.is_broken = broken >> slot & 1 != 0;
            if attributes.has(CHANGED, slot) {
                self.update_warp(warp, input)?;
            }
        }
        Some(())
    }

    fn update_warp(&self, warp: &mut WarpState, input: &mut Fields) -> Option<()> {
        let fixed = &mut Fields(input.bytes(self.levels[2].fixed)?);
        (warp.grid, warp.block, warp.first_thread) = (fixed.u64()?, fixed.dim3()?, fixed.dim3()?);
        (warp.valid, warp.active) = (LaneMask(fixed.u32()?.into()), LaneMask(fixed.u32()?.into()));
        let attributes = self.levels[2].attributes(fixed.u32()?, input)?;
        warp.exception = attributes.0[EXCEPTION].and_then(|bytes| Fields(bytes).u32()).unwrap_or(0);
        warp.error_pc = attributes.0[ERROR_PC].and_then(|bytes| Fields(bytes).u64());
        for lane in warp.valid.iter().filter(|&lane| attributes.has(CHANGED, lane)) {
            warp.pcs[lane as usize] = Fields(input.bytes(self.levels[3].fixed)?).u64()?;
            if attributes.0[HAS_LANE_ATTRIBUTES].is_some() {
                self.levels[3].attributes(input.u32()?, input)?;
            }
        }
        Some(())
    }
}
