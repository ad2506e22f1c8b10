//! Calling a device function for an expression.
//!
//! It runs in a copy of the wave, with one lane active, and what it writes is kept aside until it has returned. So a
//! call that fails changes nothing.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lanedb_check::Memory as _;
use lanedb_machine::{Address, Lane, Space};
use lanedb_target::{Call, Control, Error, Focus, Inspect, Result, ReturnLocation};

use super::VirtualTarget;
use crate::amd::{self, Arguments, Environment, Exit, FunctionCall, Interpreter, Region, Wave, registers};
use crate::execute::{GroupId, tick};

/// A function that runs more is taken never to return.
const MOST_INSTRUCTIONS: u64 = 20_000_000;

/// The most bytes of global memory that a call may write.
const MOST_WRITTEN: usize = 1 << 20;

/// An address that has no code.
const RETURN_ADDRESS: u64 = 0x10;

/// Global memory, under what the call has written.
struct Overlay<'a> {
    target: &'a VirtualTarget,
    id: &'a GroupId,
    written: BTreeMap<u64, u8>,
    clock: u64,
}

// SAFETY: it gives out no region.
unsafe impl amd::Memory for Overlay<'_> {
    fn region(&mut self, _: u64) -> Option<Region> {
        None
    }

    fn read_unmapped(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        let is_read = self.id.dispatch.find(address).is_some()
            && self.target.read_memory(None, Address::global(address), bytes).is_ok();
        let written = self.written.range(address..address.saturating_add(bytes.len() as u64));
        written.for_each(|(at, &byte)| bytes[(at - address) as usize] = byte);
        is_read
    }

    fn write_unmapped(&mut self, address: u64, bytes: &[u8]) -> bool {
        let allocation = self.id.dispatch.find(address).filter(|_| self.written.len() < MOST_WRITTEN);
        let is_writable = allocation.is_some_and(|found| {
            found.holds(address, bytes.len() as u64) && address >= found.address + found.read_only
        });
        self.written.extend((address..).zip(bytes.iter().copied()).filter(|_| is_writable));
        is_writable
    }

    fn nanoseconds(&mut self) -> u64 {
        tick(&mut self.clock)
    }
}

fn abandoned(reason: impl std::fmt::Display) -> Error {
    Error::Refused(format!("The called function {reason}. The call was abandoned, and changed nothing."))
}

fn private_memory(wave: &Wave, lane: Lane, start: u32, size: u64) -> Vec<u8> {
    let mut bytes = vec![0; size as usize];
    wave.read_private(lane, start.into(), &mut bytes);
    bytes
}

/// The bytes of `new` that differ from those of `old`, with their offsets.
fn changes(old: &[u8], new: &[u8]) -> Vec<(u64, u8)> {
    (0..).zip(old.iter().zip(new)).filter(|(_, (old, new))| old != new).map(|(at, (_, &new))| (at, new)).collect()
}

impl VirtualTarget {
    pub(super) fn call_in_lane(&self, focus: Focus, call: &Call<'_>) -> Result<Vec<u8>> {
        let (id, index, mut wave, old_shared) = self.with_wave(focus.thread, |group, index| {
            let shared = &group.shared[..group.id.dispatch.launch.shared_size() as usize];
            Ok((group.id.clone(), index, group.slots[index].wave.clone(), shared.to_vec()))
        })?;
        let (lane, kernel) = (focus.lane, &id.dispatch.launch.kernel);
        let location = self.architecture(focus.thread)?.return_location(&call.result, lane);
        if location.is_none() && call.result.size > 0 && !call.result.by_reference {
            return Err(Error::Refused("lanedb can't tell where a device function returns this type.".into()));
        }
        let arguments = Arguments::new(call, wave.private_size())
            .map_err(|what| Error::Refused(format!("lanedb can't pass a device function {what}.")))?;
        let old_private = private_memory(&wave, lane, 0, wave.private_size().into());
        let start = FunctionCall {
            function: call.function,
            return_address: RETURN_ADDRESS,
            lane,
            work_item: id.position(index).work_item(lane),
            group: id.coordinates,
            hidden_arguments: amd::hidden_arguments(kernel, id.dispatch.buffer),
            words: &arguments.words,
            stack: arguments.start + arguments.memory.len() as u32,
        };
        wave.start_call(&id.shape().start, &start);
        wave.write_private(lane, arguments.start.into(), &arguments.memory);

        let mut shared = old_shared.clone();
        let global = self.run_call(&id, &mut wave, &mut shared)?;
        let private = private_memory(&wave, lane, 0, old_private.len() as u64);
        self.write_bytes(focus, Space::Global, &Vec::from_iter(global))?;
        self.write_bytes(focus, Space::Local, &changes(&old_shared, &shared))?;
        self.write_bytes(focus, Space::PrivateLane, &changes(&old_private, &private))?;

        let mut result = private_memory(&wave, lane, arguments.start, call.result.size);
        if let Some(ReturnLocation::Registers(parts)) = location {
            result.fill(0);
            for part in parts {
                let register = registers::read(&wave, part.register).ok_or(Error::Register(part.register))?;
                result[part.value_offset..][..part.size]
                    .copy_from_slice(&register[part.register_offset..][..part.size]);
            }
        }
        Ok(result)
    }

    /// Runs a wave from the start of a function to its return, and gives what it wrote to global memory.
    fn run_call(&self, id: &GroupId, wave: &mut Wave, shared: &mut [u8]) -> Result<BTreeMap<u64, u8>> {
        let own = id.dispatch.launch.kernel.subtarget;
        let objects: Vec<_> = self.lock().modules.iter().map(|module| module.object.clone()).collect();
        let code = objects.iter().filter_map(|object| object.code_for(own)).find(|code| code.contains(wave.pc));
        let missing = "The GPU has no code for that function: it is the host's, is never called, or was inlined.";
        let code = code.ok_or_else(|| Error::Refused(missing.into()))?;
        let mut global = Overlay { target: self, id, written: BTreeMap::new(), clock: 0 };
        let (mut interpreter, limit) = (Interpreter::default(), wave.retired() + MOST_INSTRUCTIONS);
        loop {
            let mut environment =
                Environment { global: &mut global, local: shared, strict_local: true, observer: None };
            let budget = limit - wave.retired();
            let run = AssertUnwindSafe(|| interpreter.resume(code, wave, &mut environment, budget));
            return Err(match catch_unwind(run).map_err(|_| abandoned("met an internal error in lanedb"))? {
                Exit::OutsideCode if wave.pc == RETURN_ADDRESS => return Ok(global.written),
                Exit::Breakpoint | Exit::Sleep | Exit::Observed => continue,
                Exit::Budget | Exit::Paused => {
                    abandoned(format_args!("has not returned after {MOST_INSTRUCTIONS} instructions"))
                }
                Exit::Barrier | Exit::GridBarrier(_) => {
                    abandoned("waits at a barrier, which one lane alone can't pass")
                }
                Exit::Message(_) => abandoned("needs the host, as printf, assert and malloc do"),
                Exit::Fault(fault) => abandoned(format_args!("faulted at address {}", fault.address)),
                Exit::Trap(crate::amd::trap::MEETING) => abandoned("waits for other threads of its warp"),
                Exit::Trap(_) | Exit::Exception(..) => abandoned("trapped"),
                Exit::Ended | Exit::OutsideCode => abandoned("ended the wave, or jumped out of its code"),
                Exit::Unknown(what) => abandoned(format_args!("needs {what}, which the virtual GPU can't run")),
            });
        }
    }

    fn write_bytes(&self, focus: Focus, space: Space, bytes: &[(u64, u8)]) -> Result<()> {
        bytes.chunk_by(|before, after| before.0 + 1 == after.0).try_for_each(|run| {
            let bytes: Vec<u8> = run.iter().map(|&(_, byte)| byte).collect();
            self.write_memory(Some(focus), Address::new(space, run[0].0), &bytes)
        })
    }
}
