//! Loads and stores whose lanes all use one space. Each function gives `None`, having changed nothing, for what it
//! leaves to the general handler.
//!
//! A step's first source is the address and its `result` the data, loaded or stored. Its first scalar is the base,
//! and its second the offset.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use lanedb_machine::LaneMask;

use super::linear::{self, Window};
use super::rows::{bounds, is_full, uniform};
use super::{RESULT, consecutive, private};
use crate::concurrent;
use crate::execute::instruction::{Action, Addressing, Half, MemoryInstruction, Operand, Segment};
use crate::execute::memory::{access, observed, private_buffer_base};
use crate::execute::{Context, Flow, Handler, Slot, Step, Variant};
use crate::{LANES, LOCAL_APERTURE, Memory, PRIVATE_APERTURE, Row, Wave};

/// Lanes whose addresses differ by no more than this are one access to memory that tracks.
const CLOSE: u32 = 4096;

/// A load or a store of `SIZE` bytes. Only a narrow load is `SIGNED`.
struct Move<const SIZE: usize, const STORE: bool, const SIGNED: bool>;

/// The forms of address, as values of a const parameter.
mod form {
    pub const FLAT: u8 = 0;
    /// A base in scalar registers and an offset in each lane.
    pub const GLOBAL_BASED: u8 = 1;
    pub const LOCAL: u8 = 2;
    pub const LOCAL_PAIR: u8 = 3;
    pub const SCRATCH: u8 = 4;
    pub const BUFFER: u8 = 5;
}

impl<const SIZE: usize, const STORE: bool, const SIGNED: bool> Move<SIZE, STORE, SIGNED> {
    fn handler(form: u8) -> Handler {
        match form {
            form::FLAT => Self::run::<{ form::FLAT }>,
            form::GLOBAL_BASED => Self::run::<{ form::GLOBAL_BASED }>,
            form::LOCAL => Self::run::<{ form::LOCAL }>,
            form::LOCAL_PAIR if SIZE == 4 || SIZE == 8 => Self::run::<{ form::LOCAL_PAIR }>,
            form::SCRATCH => Self::run::<{ form::SCRATCH }>,
            _ => Self::run::<{ form::BUFFER }>,
        }
    }

    with_avx2!(
        unsafe fn run<const FORM: u8>(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
            // SAFETY: the caller vouches for the step's rows.
            if wave.exec().is_empty() || unsafe { Self::attempt::<FORM>(wave, step, context) }.is_some() {
                return Flow::Next;
            }
            fall_back(wave, step, context)
        }

        #[inline]
        unsafe fn attempt<const FORM: u8>(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Option<()> {
            let (offsets, data, offset) = (context.row(step.sources[0]), context.row(step.result), step.constants[1]);
            // SAFETY: the slots name rows that exist. The offsets are read before any register is written.
            unsafe {
                match FORM {
                    form::FLAT => {
                        let high = u64::from(uniform(&*offsets.add(1), wave.exec().0)?) << 32;
                        match high {
                            PRIVATE_APERTURE if step.may_be_private => {
                                Self::private(wave, offset as u32, offsets, data)
                            }
                            LOCAL_APERTURE if step.may_be_private => {
                                Self::local(wave, context, offset as u32, offsets, data)
                            }
                            _ => Self::global(wave, context, high.wrapping_add(offset), offsets, data),
                        }
                    }
                    form::GLOBAL_BASED => {
                        Self::global(wave, context, step.scalar_pair(wave, 0).wrapping_add(offset), offsets, data)
                    }
                    form::LOCAL => Self::local(wave, context, offset as u32, offsets, data),
                    form::LOCAL_PAIR => Self::local_pair(wave, step, context),
                    _ => {
                        let base = match FORM {
                            form::SCRATCH => step.scalar(wave, 0),
                            _ => private_buffer_base(wave, step.scalars[0], wave.sgpr(step.scalars[1]))?,
                        };
                        let start = base.wrapping_add(offset as u32);
                        if step.may_be_private {
                            Self::private(wave, start, offsets, data)
                        } else {
                            Self::private_uniform(wave, start, data)
                        }
                    }
                }
            }
        }

        #[inline]
        unsafe fn private_uniform(wave: &mut Wave, address: u32, data: *mut Row) -> Option<()> {
            let lanes = wave.exec().0;
            // SAFETY: the caller vouches for the registers.
            unsafe {
                if STORE {
                    private::store_uniform::<SIZE>(wave, address, data, lanes)
                } else {
                    private::load_uniform::<SIZE, SIGNED>(wave, address, data, lanes)
                }
            }
        }

        #[inline]
        unsafe fn private(wave: &mut Wave, start: u32, offsets: *const Row, data: *mut Row) -> Option<()> {
            let lanes = wave.exec().0;
            // SAFETY: the caller vouches for the registers.
            unsafe {
                if let Some(offset) = uniform(&*offsets, lanes) {
                    return Self::private_uniform(wave, start.wrapping_add(offset), data);
                }
                Self::private_irregular(wave, start, offsets, data)
            }
        }

        #[inline(never)]
        unsafe fn private_irregular(wave: &mut Wave, start: u32, offsets: *const Row, data: *mut Row) -> Option<()> {
            let lanes = wave.exec().0;
            // SAFETY: the caller vouches for the registers.
            unsafe {
                let addresses = private::check_addresses::<SIZE>(wave, start, &*offsets, lanes)?;
                if STORE {
                    private::store::<SIZE>(wave, &addresses, data, lanes);
                } else {
                    private::load::<SIZE, SIGNED>(wave, &addresses, data, lanes);
                }
            }
            Some(())
        }

        #[inline(never)]
        unsafe fn local(
            wave: &Wave,
            context: &mut Context<'_, '_>,
            start: u32,
            offsets: *const Row,
            data: *mut Row,
        ) -> Option<()> {
            let window = Window::local(context.environment.local, start, SIZE as u32)?;
            // SAFETY: the caller vouches for the registers.
            unsafe { Self::linear(window, offsets, wave.exec().0, [(0, data)], context.row(RESULT)) }
        }

        /// The step's constants are the two offsets, and its second source is the second access's data.
        #[inline]
        unsafe fn local_pair(wave: &Wave, step: &Step, context: &mut Context<'_, '_>) -> Option<()> {
            let [first, second] = step.constants.map(|offset| offset as u32);
            let start = first.min(second);
            let window = Window::local(context.environment.local, start, first.abs_diff(second) + SIZE as u32)?;
            let accesses = [(first - start, context.row(step.result)), (second - start, context.row(step.sources[1]))];
            // SAFETY: the caller vouches for the registers, and the window allows for both displacements.
            unsafe { Self::linear(window, context.row(step.sources[0]), wave.exec().0, accesses, context.row(RESULT)) }
        }

        #[inline(never)]
        unsafe fn global(
            wave: &Wave,
            context: &mut Context<'_, '_>,
            base: u64,
            offsets: *const Row,
            data: *mut Row,
        ) -> Option<()> {
            let lanes = wave.exec().0;
            // SAFETY: the caller vouches for the registers.
            unsafe {
                if context.tracked[usize::from(STORE)] {
                    touch(context.environment.global, base, &*offsets, lanes, SIZE as u32, STORE);
                }
                let offset = (&*offsets)[lanes.trailing_zeros() as usize % LANES];
                let address = base.wrapping_add(offset.into());
                let region = context.environment.global.region(address)?;
                let window = Window::global(&region, address, offset, SIZE as u32, STORE)?;
                // The next waves will most likely want what follows.
                let ahead = region.host.wrapping_add((address - region.start) as usize + 8 * LANES * SIZE);
                (0..wave.width() as usize * SIZE.min(4))
                    .step_by(64)
                    .for_each(|line| _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(line).cast()));
                Self::linear(window, offsets, lanes, [(0, data)], context.row(RESULT))
            }
        }

        /// Each access is a displacement that the window allows for, and its registers.
        #[inline]
        unsafe fn linear<const COUNT: usize>(
            window: Window,
            offsets: *const Row,
            lanes: u64,
            accesses: [(u32, *mut Row); COUNT],
            spare: *mut Row,
        ) -> Option<()> {
            let may_run = !STORE || is_full(lanes) || SIZE == 4 && window.exclusive;
            // SAFETY: the caller vouches for the registers and the displacements.
            unsafe {
                let Some(start) = (if may_run { consecutive::find::<SIZE>(window, &*offsets, lanes) } else { None })
                else {
                    return Self::irregular(window, offsets, lanes, &accesses, spare);
                };
                for (displacement, data) in accesses {
                    let start = start.add(displacement as usize);
                    if STORE {
                        consecutive::store::<SIZE>(start, data, lanes)
                    } else {
                        consecutive::load::<SIZE>(start, data, lanes)
                    }
                }
            }
            Some(())
        }

        #[inline(never)]
        unsafe fn irregular(
            window: Window,
            offsets: *const Row,
            lanes: u64,
            accesses: &[(u32, *mut Row)],
            spare: *mut Row,
        ) -> Option<()> {
            // SAFETY: the caller vouches for the registers and the displacements.
            unsafe {
                let addresses = linear::check_addresses::<SIZE>(window, &*offsets, lanes)?;
                for &(displacement, data) in accesses {
                    if STORE {
                        addresses.store::<SIZE>(displacement, data)
                    } else {
                        addresses.load::<SIZE, SIGNED>(displacement, data, spare)
                    }
                }
            }
            Some(())
        }
    );
}

with_avx2!(
    /// Tells memory that tracks of an access at `base` plus each lane's offset.
    #[inline(never)]
    fn touch(memory: &mut dyn Memory, base: u64, offsets: &Row, lanes: u64, size: u32, write: bool) {
        let (low, high) = bounds(offsets, lanes);
        if high - low <= CLOSE {
            memory.touch(&[base.wrapping_add(low.into())], LaneMask::only(0), high - low + size, write);
        } else {
            let mut addresses = [base; LANES];
            for lane in 0..LANES {
                addresses[lane] = base.wrapping_add(offsets[lane].into());
            }
            memory.touch(&addresses, LaneMask(lanes), size, write);
        }
    }
);

/// Under an observer the general handler is already running, and takes over.
#[cold]
fn fall_back(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    if context.environment.observer.is_some() { Flow::StopBefore } else { access(wave, step, context) }
}

/// The step's first scalar is the base, and its second a register and a constant to add.
fn load_scalars<const COUNT: usize>(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    let offset = u64::from(wave.sgpr(step.scalars[1])).wrapping_add(step.constants[1]);
    let address = (wave.pair(step.scalars[0]) & !3).wrapping_add(offset & !3);
    if context.tracked[0] {
        context.environment.global.touch(&[address], LaneMask::only(0), 4 * COUNT as u32, false);
    }
    let region = context.environment.global.region(address);
    let Some(host) = region.and_then(|region| region.find(address, 4 * COUNT as u64, false)) else {
        return fall_back(wave, step, context);
    };
    let mut words = [[0; 4]; COUNT];
    // SAFETY: the bytes are inside a region, which `Memory` keeps mapped.
    unsafe { concurrent::read::<false>(host, words.as_flattened_mut()) };
    wave.sgprs[step.scalar_result.into()..][..COUNT].copy_from_slice(&words.map(u32::from_le_bytes));
    Flow::Next
}

/// Lets the observer see an access, and then makes it with the step's quick handler if it can.
#[target_feature(enable = "avx2")]
unsafe fn observe_first(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    // SAFETY: the caller vouches for the step's rows.
    let quick = |wave: &mut Wave, context: &mut Context<'_, '_>| unsafe { (step.inner)(wave, step, context) };
    if context.environment.observer.is_none() {
        return quick(wave, context);
    }
    observed(wave, step, context, |wave, context| quick(wave, context) == Flow::Next)
}

/// Gives the step a quick handler, if there is one for the instruction.
pub fn lower_memory(step: &mut Step, instruction: &MemoryInstruction, variant: Variant) -> Option<()> {
    step.set_scalar(0, instruction.base.map_or(Operand::None, Operand::Registers));
    step.set_scalar(1, instruction.scalar_offset);
    if step.constants[1] != 0 {
        return None;
    }
    step.constants[1] = i64::from(instruction.offset.unwrap_or(0)) as u64;
    let quick = if instruction.segment == Segment::Scalar {
        lower_scalar(step, instruction)?
    } else {
        lower_vector(step, instruction)?
    };
    step.inner = quick;
    step.handler = if variant == Variant::Plain { quick } else { observe_first };
    Some(())
}

fn lower_scalar(step: &mut Step, instruction: &MemoryInstruction) -> Option<Handler> {
    let (Action::Load(transfer), Addressing::Plain) = (instruction.action, instruction.op.addressing) else {
        return None;
    };
    step.scalar_result = instruction.result?.first;
    Some(match transfer.size {
        4 => load_scalars::<1>,
        8 => load_scalars::<2>,
        12 => load_scalars::<3>,
        16 => load_scalars::<4>,
        32 => load_scalars::<8>,
        64 => load_scalars::<16>,
        _ => return None,
    })
}

fn lower_vector(step: &mut Step, instruction: &MemoryInstruction) -> Option<Handler> {
    let (transfer, is_store) = match instruction.action {
        Action::Load(transfer) => (transfer, false),
        Action::Store(transfer) => (transfer, true),
        _ => return None,
    };
    step.result = Slot::of(instruction.result.or(instruction.data[0])?)?;
    step.sources[0] = instruction.address.and_then(Slot::of).unwrap_or_default();
    step.may_be_private = instruction.address.is_some() && instruction.segment != Segment::Global;
    let form = match (instruction.segment, instruction.op.addressing) {
        (_, Addressing::ByLane) => return None,
        (Segment::Global, _) if instruction.base.is_some() => form::GLOBAL_BASED,
        (Segment::Flat | Segment::Global, _) => form::FLAT,
        (Segment::Scratch, _) => form::SCRATCH,
        (Segment::Buffer { indexed: false, .. }, _) => form::BUFFER,
        (Segment::Local, Addressing::Plain) => form::LOCAL,
        (Segment::Local, Addressing::Pair(_)) => {
            let (first, second) = instruction.offsets(transfer.size);
            step.constants = [first.into(), second?.into()];
            let after_first = || Slot { row: step.result.row + (transfer.size / 4) as u8, ..step.result };
            step.sources[1] = instruction.data[1].and_then(Slot::of).unwrap_or_else(after_first);
            form::LOCAL_PAIR
        }
        _ => return None,
    };
    macro_rules! choose {
        ($(($size:literal, $store:literal, $signed:literal))*) => {
            match (transfer.size, is_store, transfer.signed, transfer.half) {
                $(($size, $store, $signed, Half::Whole) => Some(Move::<$size, $store, $signed>::handler(form)),)*
                _ => None,
            }
        };
    }
    choose! {
        (1, false, false) (1, false, true) (2, false, false) (2, false, true)
        (4, false, false) (8, false, false) (12, false, false) (16, false, false)
        (1, true, false) (2, true, false) (4, true, false) (8, true, false) (12, true, false) (16, true, false)
    }
}
