//! Vector arithmetic, and the steps that prepare its operands.

use std::mem::MaybeUninit;

use super::SPREAD;
use super::rows::{HALF, Half, halves, pack, unpack, write, write_half};
use crate::execute::vector::passes::changed;
use crate::execute::{Context, Flow, Handler, Step};
use crate::rule::{Inputs, Kind, Output, Rule};
use crate::{Row, Wave};

/// Takes the rows of the result and of three operands, and the flags. Gives the new flags.
type Kernel = unsafe fn(*mut Row, *const Row, *const Row, *const Row, u64) -> u64;

/// A rule's vector code.
#[derive(Clone, Copy)]
pub struct Compiled {
    kernel: Kernel,
    pub(super) handler: Handler,
}

pub const fn compile<R: Rule>() -> Compiled {
    Compiled { kernel: kernel::<R>, handler: run::<R> }
}

impl Compiled {
    /// Runs the rule in all lanes, and gives the new flags.
    ///
    /// # Safety
    ///
    /// The host must have AVX2.
    pub unsafe fn apply(self, result: &mut [Row; 2], [a, b, c]: &[[Row; 2]; 3], flags: u64) -> u64 {
        // SAFETY: no value has more than two rows.
        unsafe { (self.kernel)(result.as_mut_ptr(), a.as_ptr(), b.as_ptr(), c.as_ptr(), flags) }
    }
}

/// A [`Kernel`] that may write only some lanes, to be inlined where the host is known to have AVX2.
///
/// The result may overlap the operands, so it is built in locals, which the optimizer keeps in registers.
#[inline(always)]
unsafe fn apply<R: Rule>(result: *mut Row, a: *const Row, b: *const Row, c: *const Row, flags: u64, lanes: u64) -> u64 {
    let mut raised = 0;
    for half in 0..halves(lanes) {
        let [a, b, c] = [a, b, c].map(|row| row.cast::<Half>().wrapping_add(half));
        let [flags, lanes] = [flags, lanes].map(|bits| (bits >> (HALF * half)) as u32);
        // SAFETY: each row has two halves, and the caller vouches for the rows and the host.
        let bits = unsafe { apply_half::<R>(result.cast::<Half>().add(half), [a, b, c], flags, lanes, HALF * half) };
        raised |= u64::from(bits) << (HALF * half);
    }
    raised
}

/// One lane's bits of the operand whose first half is at `low`. Left to itself, the optimizer may make this a call, and
/// then the loop over lanes is no vector code.
#[inline(always)]
unsafe fn operand(low: *const Half, kind: Kind, lane: usize) -> u64 {
    // SAFETY: the caller passes as many rows as the kind has.
    unsafe {
        match kind.rows() {
            0 => 0,
            1 => (*low).0[lane].into(),
            _ => u64::from((*low).0[lane]) | u64::from((*low.add(2)).0[lane]) << 32,
        }
    }
}

/// The same as [`apply`] for the 32 lanes from `first` on. The high word of a value is two halves after its low one.
#[inline(always)]
unsafe fn apply_half<R: Rule>(
    result: *mut Half,
    sources: [*const Half; 3],
    flags: u32,
    lanes: u32,
    first: usize,
) -> u32 {
    let ([a, b, c], kinds) = (sources, R::In::KINDS);
    // SAFETY: the caller vouches for the host.
    let flags = if R::In::HAS_FLAG { unsafe { unpack(flags) } } else { Half([0; HALF]) };
    let [mut low, mut high, mut raised] = [MaybeUninit::<Half>::uninit(); 3];
    for lane in 0..HALF {
        // SAFETY: the caller passes as many rows as each operand's kind has.
        let operands = unsafe { [operand(a, kinds[0], lane), operand(b, kinds[1], lane), operand(c, kinds[2], lane)] };
        let (bits, flag) = R::on_bits(operands, R::In::HAS_FLAG && (flags.0[lane] as i32) < 0, (first + lane) as u32);
        // SAFETY: each is a half, which has this lane.
        unsafe {
            low.as_mut_ptr().cast::<u32>().add(lane).write(bits as u32);
            high.as_mut_ptr().cast::<u32>().add(lane).write((bits >> 32) as u32);
            raised.as_mut_ptr().cast::<i32>().add(lane).write(-i32::from(flag));
        }
    }
    // SAFETY: the loop has written every lane, and the caller passes as many rows as the result's kind has.
    unsafe {
        if R::Out::KIND.rows() > 0 {
            write_half(&mut *result, low.assume_init_ref(), lanes);
        }
        if R::Out::KIND.rows() > 1 {
            write_half(&mut *result.add(2), high.assume_init_ref(), lanes);
        }
        if R::Out::HAS_FLAG { pack(raised.assume_init_ref()) } else { 0 }
    }
}

#[inline(always)]
unsafe fn spread(wave: &Wave, step: &Step, to: *mut Row) {
    for half in 0..halves(wave.all_lanes) {
        // SAFETY: the caller passes as many rows as the step spreads over.
        unsafe {
            (*to).halves_mut()[half] = Half([step.scalar(wave, 0); HALF]);
            if step.spread > 1 {
                (*to.add(1)).halves_mut()[half] = Half([step.scalar_high(wave, 0); HALF]);
            }
        }
    }
}

with_avx2!(
    unsafe fn kernel<R: Rule>(result: *mut Row, a: *const Row, b: *const Row, c: *const Row, flags: u64) -> u64 {
        // SAFETY: the caller vouches for the rows.
        unsafe { apply::<R>(result, a, b, c, flags, u64::MAX) }
    }

    /// The step's first scalar is the one to spread, and its second holds the flags.
    unsafe fn run<R: Rule>(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
        let lanes = wave.exec().0;
        if lanes == 0 && !R::Out::HAS_FLAG {
            return Flow::Next;
        }
        let flags = if R::In::HAS_FLAG { step.scalar_pair(wave, 1) } else { 0 };
        let (a, b, c) = (context.row(step.sources[0]), context.row(step.sources[1]), context.row(step.sources[2]));
        // SAFETY: the slots name rows that exist.
        let raised = unsafe {
            if step.spread != 0 {
                spread(wave, step, context.row(SPREAD));
            }
            apply::<R>(context.row(step.result), a, b, c, flags, lanes)
        };
        if R::Out::HAS_FLAG {
            wave.set_mask(step.scalar_result, raised & lanes);
        }
        Flow::Next
    }

    /// The general handler, compiled for this host.
    pub fn run_modified(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
        // SAFETY: this function runs only on a host with AVX2.
        unsafe { crate::execute::vector::run::<true>(wave, step, context) }
    }

    /// Moves `ROWS` scalar registers to the active lanes, which is most of what unoptimized code does.
    pub unsafe fn move_scalar<const ROWS: usize>(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
        let (lanes, result) = (wave.exec().0, context.row(step.result));
        let words = [step.scalar(wave, 0), step.scalar_high(wave, 0)];
        for (index, word) in words.into_iter().enumerate().take(ROWS) {
            // SAFETY: the slot names that many rows.
            write(unsafe { &mut *result.add(index) }, &Row::splat(word), lanes);
        }
        Flow::Next
    }

    /// Copies an operand of `ROWS` rows, and changes the last: shifts it left, then right with its sign, ands it with
    /// the low half of the step's second constant, and xors it with the high half.
    pub unsafe fn prepare<const ROWS: usize>(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
        let (from, to) = (context.row(step.sources[0]), context.row(step.result));
        let [left, right] = step.shifts.map(u32::from);
        let (kept, flipped) = (step.constants[1] as u32, (step.constants[1] >> 32) as u32);
        // SAFETY: the slots name that many rows, and the staging rows overlap nothing else.
        unsafe {
            if step.spread != 0 {
                spread(wave, step, context.row(SPREAD));
            }
            to.copy_from_nonoverlapping(from, ROWS - 1);
            let last = *from.add(ROWS - 1);
            for (to, from) in (*to.add(ROWS - 1)).iter_mut().zip(last.iter()) {
                *to = changed(*from, left, right, kept, flipped);
            }
        }
        Flow::Next
    }
);
