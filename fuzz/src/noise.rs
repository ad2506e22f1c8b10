//! A stopped thread whose registers and memory can all be read, and hold noise.

use lanedb_expr::{Context, LanePosition, LexicalScope, Result};
use lanedb_machine::{Address, Register};
use lanedb_symbols::{FrameContext, LocationError, Machine, Module};
use lanedb_target::WavePosition;

const WAVE: WavePosition = WavePosition {
    agent: 1,
    queue: 1,
    dispatch: 1,
    kernel: 0,
    grid: [5, 4, 1],
    block: [16, 8, 1],
    offset: [0; 3],
    group: [3, 2, 0],
    group_size: [16, 8, 1],
    wave: 1,
    wave_size: 64,
    is_cuda: false,
};

/// A number that looks unrelated to `number`: SplitMix64's.
pub fn scramble(number: u64) -> u64 {
    let mixed = number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// Most words are small, so that they pass for lengths, and strings end.
fn fill(start: u64, buffer: &mut [u8]) {
    for (index, word) in (0..).zip(buffer.chunks_mut(8)) {
        let noise = scramble((start / 8).wrapping_add(index));
        let bits = [0, noise >> 60, noise >> 52, noise][noise as usize % 4];
        word.copy_from_slice(&bits.to_le_bytes()[..word.len()]);
    }
}

/// The thread, at a run-time address of its one module.
pub(crate) struct Noise {
    pub module: Module,
    pub pc: u64,
}

impl Context for Noise {
    fn modules(&self) -> Vec<Module> {
        vec![self.module.clone()]
    }

    fn frame(&self) -> Option<LexicalScope> {
        Some(LexicalScope { module: self.module.clone(), pc: self.pc, inline_depth: 0 })
    }

    fn read_memory(&self, address: Address, bytes: &mut [u8]) -> Result<()> {
        fill(address.offset, bytes);
        Ok(())
    }

    fn write_memory(&self, _: Address, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn read_register(&self, register: Register) -> Result<Option<Vec<u8>>> {
        let mut bytes = vec![0; 256];
        fill(u64::from(register.0) << 8, &mut bytes);
        Ok(Some(bytes))
    }

    fn write_register(&self, _: Register, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn cfa(&self) -> Result<Address> {
        Ok(Address::global(scramble(self.pc)))
    }

    fn lane(&self) -> Option<LanePosition> {
        (self.module.object.machine() != Machine::X86_64).then_some(LanePosition {
            lane: 5,
            used_lanes: 64,
            wave: WAVE,
        })
    }
}

impl FrameContext for Noise {
    fn register(&mut self, register: Register, offset: usize, buffer: &mut [u8]) -> Result<(), LocationError> {
        fill(u64::from(register.0) << 8 ^ offset as u64, buffer);
        Ok(())
    }

    fn memory(&mut self, address: Address, buffer: &mut [u8]) -> Result<(), LocationError> {
        fill(address.offset, buffer);
        Ok(())
    }

    fn cfa(&mut self) -> Result<Address, LocationError> {
        Ok(Address::global(scramble(self.pc)))
    }
}
