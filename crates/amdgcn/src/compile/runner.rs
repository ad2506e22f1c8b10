//! Enters traces, and deals with the reasons for which they leave.

use std::any::Any;
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::{NonNull, null_mut, with_exposed_provenance};
use std::sync::atomic::{AtomicPtr, Ordering};

use lanedb_jit::{Compiled, Frame, Place, Window};
use lanedb_machine::LaneMask;

use super::groups::Totals;
use super::traces::{Departure, Head, Reason, Start};
use super::{GroupTrace, GroupsExit, LONGEST, Traces, record};
use crate::block::Block;
use crate::execute::{Context, Flow};
use crate::wave::{grow, sgpr};
use crate::{Code, Exit, Launch, Memory, Row, Wave};

/// How many windows onto global memory a thread keeps. Those with an odd number are writable.
pub(super) const WINDOWS: usize = 1024;

/// Which of the frame's pointers leads to what.
pub(super) mod pointer {
    pub const WAVE: u8 = 0;
    pub const VECTORS: u8 = 1;
    pub const PRIVATE: u8 = 2;
    pub const ACCUMULATORS: u8 = 3;
    /// For a skimmer: the lanes that have written each byte of private memory.
    pub const WRITTEN: u8 = 4;
}

/// The part of an allocation that one instruction last used. All its addresses have the same high word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub(super) struct GlobalWindow {
    /// The words of the GPU's address, which is a multiple of 4.
    pub low: u64,
    pub high: u64,
    /// This process's address.
    pub start: u64,
    pub size: u64,
}

impl GlobalWindow {
    pub fn around(memory: &mut dyn Memory, address: u64, write: bool) -> Option<GlobalWindow> {
        let region = memory.region(address).filter(|region| region.writable || !write)?;
        let segment = address - address % Window::LARGEST;
        let first = region.start.next_multiple_of(4).max(segment);
        let size = (region.start + region.size).min(segment + Window::LARGEST).checked_sub(first)?;
        let start = region.host.expose_provenance() as u64 + (first - region.start);
        Some(GlobalWindow { low: first & 0xffff_ffff, high: first >> 32, start, size })
    }
}

/// A bit for each window that has been moved since the code last got anywhere. One that must move twice is no use.
type Moved = [u64; WINDOWS / 64];

/// What traces and the code around them share.
#[repr(C)]
pub(super) struct Shared {
    /// The wave's count of instructions at which it must have stopped.
    pub limit: u64,
    /// How many rows the wave has: vector registers, private memory and accumulation registers.
    pub rows: [u64; 3],
    /// The start and the size of shared memory.
    pub local: [u64; 2],
    /// For a skimmer: the start and the size of the kernel's arguments, and all but the first word of a wide store.
    pub arguments: [u64; 2],
    pub staged: [Row; 3],
    /// For a whole group: the scalar registers that its waves start with, and its coordinates.
    initial: [u64; sgpr::ZERO as usize],
    group: [u64; 3],
    pub totals: Totals,
    skims: bool,
    /// The running thread's [`Context`].
    context: *mut (),
    /// What came of the last instruction that a trace left to the interpreter.
    interpreted: Result<Flow, Box<dyn Any + Send>>,
    pub windows: [GlobalWindow; WINDOWS],
}

impl Shared {
    pub const LIMIT: Place = Place::shared(offset_of!(Shared, limit));
    pub const ARGUMENTS: Place = Place::shared(offset_of!(Shared, arguments));
    pub const GROUP: Place = Place::shared(offset_of!(Shared, group));
    pub const LOCAL: Place = Place::shared(offset_of!(Shared, local));

    /// How many rows one of the frame's pointers leads to.
    pub const fn rows_of(pointer: u8) -> Place {
        Place::shared(offset_of!(Shared, rows) + 8 * (pointer as usize - 1))
    }

    pub const fn initial(register: u8) -> Place {
        Place::shared(offset_of!(Shared, initial) + 8 * register as usize)
    }

    pub const fn window(slot: usize) -> Place {
        Place::shared(offset_of!(Shared, windows) + slot * size_of::<GlobalWindow>())
    }
}

/// What one thread needs to run traces.
#[derive(Default)]
pub struct Runner {
    /// See [`crate::Interpreter::allow_pauses`].
    pub may_pause: bool,
    frame: Option<Box<Frame<Shared>>>,
    /// Whether the frame knows the current [`Context`].
    is_bound: bool,
    /// The memory's, when the windows were opened.
    generation: Option<u64>,
    open_windows: Vec<usize>,
}

// SAFETY: the frame's pointers are set again before each use, by the thread that uses them.
unsafe impl Send for Runner {}

#[inline(always)]
fn show_wave(frame: &mut Frame<Shared>, wave: &mut Wave) {
    frame.shared.rows = [wave.vgprs.len() as u64, wave.private.len() as u64, wave.agprs.len() as u64];
    let [vectors, private, accumulators] =
        [wave.vgprs.as_mut_ptr(), wave.private.as_mut_ptr(), wave.agprs.as_mut_ptr()];
    let written = if frame.shared.skims { written_bytes(wave) } else { null_mut() };
    frame.pointers = [std::ptr::from_mut(wave).cast(), vectors.cast(), private.cast(), accumulators.cast(), written];
}

/// It has room for as many words as private memory has rows.
#[inline(always)]
fn written_bytes(wave: &mut Wave) -> *mut u8 {
    let written = &mut wave.shadow.get_or_insert_default().written;
    if written.len() < wave.private.len() {
        written.resize(wave.private.len(), [0; 4]);
    }
    written.as_mut_ptr().cast()
}

impl Runner {
    /// It must be called for each new [`Context`].
    #[inline(always)]
    pub fn unbind(&mut self) {
        self.is_bound = false;
    }

    #[inline(never)]
    fn bind(&mut self, context: &mut Context<'_, '_>) {
        let frame = self.frame.get_or_insert_with(|| {
            let (windows, interpreted) = ([GlobalWindow::default(); WINDOWS], Ok(Flow::Next));
            Frame::new(Shared {
                limit: 0,
                rows: [0; 3],
                local: [0; 2],
                arguments: [0; 2],
                staged: [Row::ZERO; 3],
                initial: [0; _],
                group: [0; 3],
                totals: Totals::default(),
                skims: false,
                context: null_mut(),
                interpreted,
                windows,
            })
        });
        let local = &mut *context.environment.local;
        frame.shared.local = [local.as_mut_ptr().expose_provenance() as u64, Window::LARGEST.min(local.len() as u64)];
        let skimmer = context.environment.observer.as_deref_mut().and_then(|observer| observer.skimmer());
        let arguments = skimmer.map_or(0..0, |skimmer| skimmer.arguments());
        (frame.shared.arguments, frame.shared.skims) =
            ([arguments.start, arguments.end - arguments.start], context.watcher.skims());
        let generation = context.environment.global.generation();
        if generation.is_none() || generation != self.generation {
            self.open_windows.drain(..).for_each(|slot| frame.shared.windows[slot] = GlobalWindow::default());
        }
        (self.generation, self.is_bound) = (generation, true);
    }

    /// Runs the wave in a trace that begins where it is, or records one there. Gives `None` if the interpreter must go
    /// on. With `has_arrived`, the wave has come by a jump or from another block, and hasn't merely been resumed.
    #[inline(always)]
    pub fn run(
        &mut self,
        (code, traces): (&Code, &Traces),
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
        limit: u64,
        has_arrived: bool,
    ) -> Option<Flow> {
        let head = traces.head(wave.pc, context.watcher)?;
        if head.entry.load(Ordering::Relaxed).is_null() {
            let counts = has_arrived || wave.retired == 0 || head.misses.load(Ordering::Relaxed) > 0;
            return if counts { miss((code, traces), head, wave, context, limit) } else { None };
        }
        self.resume(code, Start { traces, head }, wave, context, limit)
    }

    /// For a wave that may pass the breakpoint where it is: records a trace that begins by testing its filter, if many waves
    /// have come this way.
    #[inline(never)]
    pub fn pass_breakpoint(
        &mut self,
        (code, traces): (&Code, &Traces),
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
        limit: u64,
    ) -> Option<Flow> {
        let head = traces.head(wave.pc, context.watcher)?;
        let is_due = (traces.compiler.patience / 2..Head::GIVEN_UP).contains(&head.misses.load(Ordering::Relaxed));
        (is_due && limit - wave.retired >= LONGEST).then_some(())?;
        head.misses.store(0, Ordering::Relaxed);
        record::record((code, traces), wave, context, true)
    }

    /// The same as [`Runner::run`], where the wave is known to be. Gives `None` too if no trace begins there.
    #[inline(always)]
    pub fn resume(
        &mut self,
        code: &Code,
        Start { traces, head }: Start<'_>,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
        limit: u64,
    ) -> Option<Flow> {
        let entry = NonNull::new(head.entry.load(Ordering::Acquire))?.as_ptr();
        if !self.is_bound {
            self.bind(context);
        }
        // SAFETY: `traces` keeps every entry that a head has had.
        let departure = unsafe { self.enter(entry, wave, context, limit) }?;
        match departure.reason {
            Reason::Barrier => Some(Flow::Barrier),
            Reason::End => Some(Flow::End),
            _ => self.depart(departure, (code, traces), wave, context, limit),
        }
    }

    /// # Safety
    ///
    /// `entry` must be that of a trace for this wave's code that lives for `'t`, and the runner must be bound to the context.
    #[inline(always)]
    unsafe fn enter<'t>(
        &mut self,
        entry: *const u8,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
        limit: u64,
    ) -> Option<&'t Departure> {
        let frame = &mut **self.frame.as_mut()?;
        (frame.shared.limit, frame.shared.context) = (limit, std::ptr::from_mut(context).cast());
        show_wave(frame, wave);
        // SAFETY: a trace first tests that the wave has the rows that it uses, and reaches other memory only inside
        // windows, which `Memory` keeps mapped. Its tokens point to departures that live as long as it does.
        let departure = unsafe { &*with_exposed_provenance::<Departure>(Compiled::run(entry, frame)) };
        if !matches!(departure.reason, Reason::Indirect | Reason::Interpreted) {
            wave.pc = departure.pc;
        }
        Some(departure)
    }

    #[inline(never)]
    fn depart(
        &mut self,
        mut departure: &Departure,
        (code, traces): (&Code, &Traces),
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
        limit: u64,
    ) -> Option<Flow> {
        let (mut moved, mut retired) = (Moved::default(), wave.retired);
        loop {
            let frame = self.frame.as_mut()?;
            let head = || traces.head(wave.pc, context.watcher);
            if std::mem::replace(&mut retired, wave.retired) != wave.retired {
                moved.fill(0);
            }
            let link = match departure.reason {
                Reason::Jump | Reason::Indirect => return Some(Flow::Jump),
                Reason::Barrier => return Some(Flow::Barrier),
                Reason::End => return Some(Flow::End),
                Reason::Miss => return miss((code, traces), head()?, wave, context, limit),
                Reason::Budget => return self.may_pause.then(|| context.stop_before(Exit::Paused)),
                Reason::Interpreted => {
                    let outcome = std::mem::replace(&mut frame.shared.interpreted, Ok(Flow::Next));
                    return Some(outcome.unwrap_or_else(|panic| resume_unwind(panic)));
                }
                Reason::Room => return make_room(wave, frame.evidence).then_some(Flow::Jump),
                Reason::Window { slot, has_high, otherwise } => {
                    if self.move_window(slot, has_high, context.environment.global, &mut moved) {
                        // The trace may be a later version, or the wave may be in its middle.
                        head().map(|head| &head.entry)
                    } else {
                        // SAFETY: a trace's exits point to what lives as long as it does.
                        unsafe {
                            departure = &*with_exposed_provenance(otherwise.token);
                            otherwise.link.map(|link| &*with_exposed_provenance::<AtomicPtr<u8>>(link))
                        }
                    }
                }
            };
            match link.map(|link| link.load(Ordering::Acquire)).filter(|entry| !entry.is_null()) {
                // SAFETY: `traces` keeps every entry that a link has had.
                Some(entry) => departure = unsafe { self.enter(entry, wave, context, limit) }?,
                None if matches!(departure.reason, Reason::Window { .. }) => return None,
                None => {}
            }
        }
    }

    /// Opens a window around the address that a trace has left at. Gives whether that may help.
    fn move_window(&mut self, slot: usize, has_high: bool, memory: &mut dyn Memory, moved: &mut Moved) -> bool {
        let Some(frame) = self.frame.as_mut().filter(|_| moved[slot / 64] >> (slot % 64) & 1 == 0) else {
            return false;
        };
        let (window, [offset, high]) = (&mut frame.shared.windows[slot], frame.evidence);
        let high = if has_high { high.into() } else { window.high };
        let address = high << 32 | u64::from(offset.wrapping_add(window.low as u32));
        let found = GlobalWindow::around(memory, address, slot % 2 == 1);
        let Some(found) = found.filter(|found| found != window) else { return false };
        self.open_windows.extend((*window == GlobalWindow::default()).then_some(slot));
        (*window, moved[slot / 64]) = (found, moved[slot / 64] | 1 << (slot % 64));
        true
    }

    /// See [`crate::Interpreter::run_groups`].
    pub fn run_groups(
        &mut self,
        (trace, launch): (&GroupTrace, &Launch),
        groups: impl Iterator<Item = [u32; 3]>,
        context: &mut Context<'_, '_>,
        budget: u64,
    ) -> GroupsExit {
        self.bind(context);
        self.set_initial(launch.dispatch_registers());
        self.frame.iter_mut().for_each(|frame| frame.shared.totals.begin(trace.reduction));
        let (mut exit, mut has_missed) = (GroupsExit::default(), false);
        for group in groups.take_while(|_| trace.is_live()) {
            self.set_initial(launch.group_registers(group));
            self.frame.iter_mut().for_each(|frame| frame.shared.group = group.map(u64::from));
            let ended_waves = self.run_group(trace, context.environment.global);
            exit.retired += trace.retired[ended_waves.unwrap_or(trace.retired.len() - 1)];
            (exit.waves, has_missed) = (ended_waves.unwrap_or(0), ended_waves.is_some());
            exit.groups += u64::from(!has_missed);
            if has_missed || exit.retired >= budget {
                break;
            }
        }
        self.frame.iter_mut().for_each(|frame| frame.shared.totals.flush());
        trace.account(exit.groups, has_missed);
        exit
    }

    #[inline(always)]
    fn set_initial(&mut self, registers: impl Iterator<Item = (u8, u32)>) {
        let Some(frame) = &mut self.frame else { return };
        registers.for_each(|(number, value)| frame.shared.initial[usize::from(number)] = value.into());
    }

    /// Gives `None` if the group has ended, and otherwise how many of its waves have.
    #[inline(always)]
    fn run_group(&mut self, trace: &GroupTrace, memory: &mut dyn Memory) -> Option<usize> {
        let mut moved = None;
        loop {
            let Some(frame) = self.frame.as_deref_mut() else { return Some(0) };
            // SAFETY: such a trace has no links and uses no wave. It reaches memory only inside windows, which `Memory` keeps
            // mapped, and in shared memory, whose size it tests. Its tokens point to departures that live as long as it does.
            let departure = unsafe { &*with_exposed_provenance::<Departure>(Compiled::run(trace.code.entry(), frame)) };
            let may_succeed = match departure.reason {
                Reason::End => return None,
                Reason::Window { slot, has_high, .. } => {
                    frame.shared.totals.flush();
                    self.move_window(slot, has_high, memory, moved.get_or_insert_default())
                }
                _ => false,
            };
            if !may_succeed || departure.pc > 0 {
                return Some(departure.pc as usize);
            }
        }
    }
}

/// Counts a wave that found no trace, and records it if many have.
#[inline(always)]
fn miss(
    code: (&Code, &Traces),
    head: &Head,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
    limit: u64,
) -> Option<Flow> {
    let misses = head.misses.load(Ordering::Relaxed);
    if misses < code.1.compiler.patience {
        head.misses.store(misses + 1, Ordering::Relaxed);
        return None;
    }
    (limit - wave.retired >= LONGEST && misses != Head::GIVEN_UP).then_some(())?;
    head.misses.store(0, Ordering::Relaxed);
    record::record(code, wave, context, false)
}

/// The evidence for [`Reason::Room`].
pub(super) fn pack_room([vectors, private, accumulators]: [u64; 3]) -> [u64; 2] {
    [vectors | accumulators << 16, private]
}

/// Gives a wave the rows that a trace uses, unless its private memory is too small.
fn make_room(wave: &mut Wave, [registers, private]: [u32; 2]) -> bool {
    let fits = private <= wave.private_size / 4;
    if fits {
        grow(&mut wave.vgprs, registers as usize & 0xffff);
        grow(&mut wave.agprs, registers as usize >> 16);
        grow(&mut wave.private, private as usize);
    }
    fits
}

pub(super) fn context_of<'a>(frame: &Frame<Shared>) -> &'a mut Context<'a, 'a> {
    // SAFETY: only a running trace calls the functions that use this, and the runner has lent it its context.
    unsafe { &mut *frame.shared.context.cast() }
}

pub(super) fn wave_of<'a>(frame: &Frame<Shared>) -> &'a mut Wave {
    // SAFETY: only a running trace calls the functions that use this, and it lends them the wave that it was given.
    unsafe { &mut *frame.pointers[usize::from(pointer::WAVE)].cast() }
}

/// For a trace: runs a block of one instruction. Gives 0 if the wave goes on to the next.
pub(super) extern "sysv64" fn interpret(frame: &mut Frame<Shared>, block: &Block) -> u64 {
    let (wave, context) = (wave_of(frame), context_of(frame));
    // A panic can't pass through generated code.
    let outcome = catch_unwind(AssertUnwindSafe(|| block.run(0..1, wave, context)));
    show_wave(frame, wave);
    let goes_on = matches!(outcome, Ok(Flow::Next));
    if !goes_on {
        frame.shared.interpreted = outcome;
    }
    (!goes_on).into()
}

/// For a trace: notes a call, given the stack and frame pointers as two words.
pub(super) extern "sysv64" fn enter_call(
    frame: &Frame<Shared>,
    return_address: u64,
    pointers: u64,
    exec: u64,
    v0: &Row,
) {
    wave_of(frame).push_call(return_address, [pointers as u32, (pointers >> 32) as u32], LaneMask(exec), v0);
}

/// For a trace: notes a jump that may be a return.
pub(super) extern "sysv64" fn leave_call(frame: &Frame<Shared>, target: u64) {
    wave_of(frame).leave_call(target);
}
