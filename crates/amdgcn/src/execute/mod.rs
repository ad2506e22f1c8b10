//! What instructions do to a wave.
//!
//! An instruction is lowered once into a [`Step`], which names a handler and holds its operands ready. Every
//! instruction has a general handler that runs on any host and honours every modifier, mode and observer. The common
//! cases also have one in [`avx2`], which falls back to the general one whenever it meets anything unusual.

pub mod avx2;
pub mod control;
mod conversion;
pub mod hardware;
pub mod instruction;
mod lower;
mod matrix;
pub mod memory;
pub mod scalar;
pub mod taint;
pub mod vector;
pub mod waits;
mod wmma;

use std::sync::Arc;

pub use self::lower::{Lowering, ends_divergence, is_observed};
use crate::execute::instruction::{File, Instruction, Registers};
use crate::wave::{grow, mode};
use crate::{Environment, Exit, Row, Wave};

/// Runs a step. It is unsafe only for those in [`avx2`]; see [`Step::run`].
pub type Handler = unsafe fn(&mut Wave, &Step, &mut Context<'_, '_>) -> Flow;

/// Where a wave goes after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// To its `pc`, which the step has set.
    Jump,
    /// Out of the interpreter, with the instruction done.
    StopAfter,
    /// Out of the interpreter, with the instruction still to do.
    StopBefore,
    /// The same as `StopAfter` with [`Exit::Barrier`], which is frequent enough to deserve a short cut.
    Barrier,
    /// Nowhere: the instruction is done, and was the last.
    End,
}

/// Code is lowered into several variants, each of which handles more than the one before, so that the usual one pays
/// nothing for observers and unusual modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variant {
    Plain,
    /// An observer sees accesses and fences.
    Accesses,
    /// Also, every instruction is followed, for the marks on its values.
    Values,
    /// Also, floats are watched, or the MODE register treats them in an unusual way.
    Floats,
    /// Also, vector registers are indexed.
    Indexing,
}

impl Variant {
    pub const ALL: [Variant; 5] =
        [Variant::Plain, Variant::Accesses, Variant::Values, Variant::Floats, Variant::Indexing];

    /// This variant, or a later one if the MODE register calls for it.
    #[inline(always)]
    pub fn with_mode(self, value: u32) -> Variant {
        const USUAL: u32 = mode::DENORMALS | mode::IEEE;
        match value & (USUAL | mode::ROUNDING | mode::EXCEPTIONS | mode::HALF_OVERFLOW | mode::INDEXING) {
            USUAL => self,
            unusual => {
                std::hint::cold_path();
                self.max(if unusual >= mode::INDEXING { Variant::Indexing } else { Variant::Floats })
            }
        }
    }
}

/// Who must be told of what a wave does. Each has compiled code of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Watcher {
    Nobody,
    /// Global memory, of stores.
    Stores,
    /// An observer, or global memory of loads too.
    Accesses,
    /// An observer that follows values.
    Values,
    /// One that also looks for bugs.
    Bugs,
    /// A [`Skimmer`](crate::Skimmer), and one that watches floats.
    Skimmer,
    FloatSkimmer,
}

impl Watcher {
    pub const COUNT: usize = 7;

    #[inline(always)]
    pub fn skims(self) -> bool {
        matches!(self, Watcher::Skimmer | Watcher::FloatSkimmer)
    }

    /// Whether an observer may be told.
    pub fn observes(self) -> bool {
        !matches!(self, Watcher::Nobody | Watcher::Stores)
    }
}

/// An array of rows that a [`Slot`] can name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Bank {
    Vector,
    Accumulator,
    /// Inline constants, already spread over all lanes.
    #[default]
    Constant,
    /// [`Workspace::staging`].
    Staging,
}

/// The first row of an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Slot {
    bank: Bank,
    row: u8,
}

/// An instruction, or a part of one, ready to run.
#[derive(Clone)]
pub struct Step {
    handler: Handler,
    /// A scalar operand's value is its register in `scalars`, or-ed with its constant here. One of the two is zero.
    constants: [u64; 2],
    scalars: [u8; 2],
    scalar_result: u8,
    sources: [Slot; 3],
    result: Slot,
    /// How many rows of the staging area the first scalar operand must be spread over.
    spread: u8,
    /// How far a step that prepares an operand shifts it left, and then right.
    shifts: [u8; 2],
    /// The instruction's position in its block.
    position: u8,
    /// Whether a memory access has an address in each lane that can lead to private memory.
    may_be_private: bool,
    /// What `handler` calls, if that only wraps it: to show an access to an observer, or to follow a spill.
    inner: Handler,
    instruction: Arc<Instruction>,
}

impl Step {
    /// # Safety
    ///
    /// `context` must have [entered](Context::enter) the step's block with this wave.
    #[inline(always)]
    pub unsafe fn run(&self, wave: &mut Wave, context: &mut Context<'_, '_>) -> Flow {
        // SAFETY: lowering chooses a handler that needs AVX2 only on a host that has it, and the caller vouches for
        // the rows that the slots name.
        unsafe { (self.handler)(wave, self, context) }
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        self.position.into()
    }

    /// The lane that an operand names, which wraps around at the end of the wave.
    #[inline(always)]
    fn lane(&self, number: u32) -> usize {
        (number & (self.instruction.subtarget.wave_width - 1)) as usize
    }

    #[inline(always)]
    fn scalar(&self, wave: &Wave, index: usize) -> u32 {
        wave.sgpr(self.scalars[index]) | self.constants[index] as u32
    }

    /// Two loads of 32 bits can take their values from two recent stores, where one of 64 must wait.
    #[inline(always)]
    fn scalar_high(&self, wave: &Wave, index: usize) -> u32 {
        wave.sgprs[usize::from(self.scalars[index]) + 1] | (self.constants[index] >> 32) as u32
    }

    #[inline(always)]
    fn scalar_pair(&self, wave: &Wave, index: usize) -> u64 {
        wave.pair(self.scalars[index]) | self.constants[index]
    }
}

/// Space for intermediate values, which lasts from wave to wave.
pub struct Workspace {
    staging: Vec<Row>,
    values: vector::Values,
    memory: memory::Values,
}

impl Default for Workspace {
    fn default() -> Workspace {
        Workspace {
            staging: vec![Row::ZERO; avx2::STAGING_ROWS],
            values: vector::Values::ZERO,
            memory: memory::Values::ZERO,
        }
    }
}

/// What handlers need besides the wave.
pub struct Context<'a, 'e> {
    /// The first row of each [`Bank`].
    banks: [*mut Row; 4],
    pub environment: &'a mut Environment<'e>,
    workspace: &'a mut Workspace,
    /// What the wave's count of instructions would be at the start of the block.
    retired_at_start: u64,
    /// Whether global memory wants to be told of each load, and of each access that writes.
    tracked: [bool; 2],
    pub watcher: Watcher,
    /// What the observer wants.
    follows_values: bool,
    watches_floats: bool,
    /// The least variant that the wave runs.
    variant: Variant,
    exit: Option<Exit>,
}

impl<'a, 'e> Context<'a, 'e> {
    #[inline(always)]
    pub fn new(environment: &'a mut Environment<'e>, workspace: &'a mut Workspace) -> Context<'a, 'e> {
        let constants = avx2::constant_rows();
        let banks = [constants, constants, constants, workspace.staging.as_mut_ptr()];
        let tracked = [false, true].map(|write| environment.global.tracks(write));
        let skims = environment.observer.as_deref_mut().is_some_and(|observer| observer.skimmer().is_some());
        let values = environment.observer.as_deref_mut().and_then(|observer| observer.values());
        let looks_for_bugs = values.as_ref().is_some_and(|values| values.looks_for_bugs());
        let (follows_values, watches_floats) = (values.is_some(), values.is_some_and(|values| values.watches_floats()));
        let variant = match environment.observer {
            Some(_) if watches_floats => Variant::Floats,
            Some(_) => Variant::Accesses,
            None => Variant::Plain,
        };
        let watcher = match tracked {
            _ if skims && watches_floats => Watcher::FloatSkimmer,
            _ if skims => Watcher::Skimmer,
            _ if looks_for_bugs => Watcher::Bugs,
            _ if follows_values => Watcher::Values,
            [loads, _] if loads || variant != Variant::Plain => Watcher::Accesses,
            [_, true] => Watcher::Stores,
            _ => Watcher::Nobody,
        };
        Context {
            watcher,
            banks,
            environment,
            workspace,
            retired_at_start: 0,
            tracked,
            follows_values,
            watches_floats,
            variant,
            exit: None,
        }
    }

    /// The variant that the observer needs for this wave.
    #[inline(always)]
    pub fn choose_variant(&mut self, wave: &Wave) -> Variant {
        if self.follows_values && !self.watches_floats {
            let is_marked = wave.shadow.as_ref().is_some_and(|shadow| !shadow.registers.is_empty());
            self.variant = if is_marked { Variant::Values } else { Variant::Accesses };
        }
        self.variant
    }

    /// The last variant in whose place traces may run.
    #[inline(always)]
    pub fn compiled_variant(&self) -> Variant {
        match self.watcher {
            Watcher::Nobody | Watcher::Stores => Variant::Plain,
            Watcher::FloatSkimmer => Variant::Floats,
            _ => Variant::Accesses,
        }
    }

    /// Prepares to run a block from `position`. Code that uses more registers than its kernel declared gets them.
    #[inline(always)]
    pub fn enter(&mut self, wave: &mut Wave, [vgprs, agprs]: [usize; 2], position: usize) {
        grow(&mut wave.vgprs, vgprs);
        grow(&mut wave.agprs, agprs);
        self.banks[Bank::Vector as usize] = wave.vgprs.as_mut_ptr();
        self.banks[Bank::Accumulator as usize] = wave.agprs.as_mut_ptr();
        self.retired_at_start = wave.retired.wrapping_sub(position as u64);
    }

    /// The wave's count of instructions when it is at `position` in the block.
    #[inline(always)]
    pub fn retired_before(&self, position: usize) -> u64 {
        self.retired_at_start.wrapping_add(position as u64)
    }

    /// Why the last step asked to stop.
    #[inline(always)]
    pub fn take_exit(&mut self) -> Exit {
        self.exit.take().unwrap_or(Exit::Observed)
    }

    /// Brings up to date what a wave leaves stale inside a block, for an observer to see.
    fn settle(&self, wave: &mut Wave, step: &Step) {
        wave.pc = step.instruction.address;
        wave.retired = self.retired_before(step.position());
    }

    #[inline(always)]
    fn stop_after(&mut self, exit: Exit) -> Flow {
        self.exit = Some(exit);
        Flow::StopAfter
    }

    #[inline(always)]
    pub fn stop_before(&mut self, exit: Exit) -> Flow {
        self.exit = Some(exit);
        Flow::StopBefore
    }
}

/// The flow after an instruction that an observer has seen.
fn after_observer(stop: bool) -> Flow {
    if stop { Flow::StopAfter } else { Flow::Next }
}

impl Wave {
    /// Vector or accumulation registers.
    pub(crate) fn rows(&self, registers: Registers) -> &[Row] {
        &(if registers.file == File::Accumulator { &self.agprs } else { &self.vgprs })[registers.range()]
    }

    fn rows_mut(&mut self, registers: Registers) -> &mut [Row] {
        &mut (if registers.file == File::Accumulator { &mut self.agprs } else { &mut self.vgprs })[registers.range()]
    }
}

impl Row {
    #[inline(always)]
    const fn splat(value: u32) -> Row {
        Row([value; crate::LANES])
    }

    /// Takes the `bits` of the given lanes from `new`.
    #[inline(always)]
    fn merge(&mut self, new: &Row, lanes: u64, bits: u32) {
        for lane in 0..crate::LANES {
            let half = if lane < 32 { lanes as u32 } else { (lanes >> 32) as u32 };
            let taken = (half >> (lane % 32) & 1).wrapping_neg() & bits;
            self[lane] = self[lane] & !taken | new[lane] & taken;
        }
    }
}

/// The numbers of the bits that are set.
#[inline(always)]
fn each_lane(mut lanes: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize)?;
        lanes &= lanes - 1;
        Some(lane)
    })
}

/// A lane's value in one or two rows.
#[inline(always)]
fn lane_bits(rows: &[Row], lane: usize) -> u64 {
    match rows {
        [] => 0,
        [low] => low[lane].into(),
        [low, high, ..] => u64::from(low[lane]) | u64::from(high[lane]) << 32,
    }
}

#[inline(always)]
fn set_lane_bits(rows: &mut [Row], lane: usize, bits: u64) {
    for (row, word) in rows.iter_mut().zip([bits as u32, (bits >> 32) as u32]) {
        row[lane] = word;
    }
}
