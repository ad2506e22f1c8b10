//! Translates loads and stores whose lanes all use one space, and of global memory one allocation.

use std::mem::offset_of;

use lanedb_jit::{Access, Compare, Exit, Place, Symbol, Window};
use lanedb_machine::{AccessKind, Space};

use super::record::Translation;
use super::registers::PRIVATE;
use super::runner::{GlobalWindow, Shared, WINDOWS, pointer};
use super::skim::Site;
use super::traces::Reason;
use crate::execute::instruction::{
    Action, Addressing, Atomic, File, Half, Instruction, MemoryInstruction, Operand, Registers, Segment, Transfer,
};
use crate::execute::memory::{Part, parts_of, private_buffer_base};
use crate::execute::{Context, Watcher};
use crate::wave::sgpr;
use crate::{CachePolicy, Fence, LOCAL_APERTURE, PRIVATE_APERTURE, Row, Wave};

const ROW_SIZE: u32 = size_of::<Row>() as u32;

/// A load or a store, as the recorded wave makes it.
struct Observed<'a> {
    instruction: &'a MemoryInstruction,
    wave: &'a Wave,
    transfer: Transfer,
    is_store: bool,
    /// One, or two for a pair of accesses to shared memory.
    parts: Vec<Part>,
}

/// Where each lane's bytes are.
enum Location {
    /// At this address in each lane's private memory, whose rows are then treated as registers are.
    Slot(u32),
    /// At a displacement for each part. Words that follow each other are `step` bytes apart.
    Lanes { window: Window, offsets: Symbol<u32>, seen: Box<Row>, exit: Exit, displacements: [u32; 2], step: u32 },
}

fn constant(value: u32) -> Symbol<u32> {
    Symbol::constant(value)
}

impl Observed<'_> {
    fn addresses(&self) -> impl Iterator<Item = u64> {
        self.parts
            .iter()
            .flat_map(|part| lanedb_machine::LaneMask(part.lanes).iter().map(|lane| part.addresses[lane as usize]))
    }

    /// Whether every lane is inside `size` bytes at `start`, along with the whole word that a narrow load reads.
    fn fits(&self, start: u64, size: u64) -> bool {
        let Transfer { size: length, .. } = self.transfer;
        let end = |offset: u64| match length {
            ..4 if !self.is_store => offset.checked_add(length.into()).map(|end| end.next_multiple_of(4)),
            _ => offset.checked_add(length.into()),
        };
        self.addresses().all(|address| address.checked_sub(start).and_then(end).is_some_and(|end| end <= size))
    }

    fn seen(&self, offset: impl Fn(u64, u32) -> u64) -> Box<Row> {
        Box::new(Row(std::array::from_fn(|lane| offset(self.parts[0].addresses[lane], lane as u32) as u32)))
    }
}

impl Translation<'_> {
    pub fn memory(
        &mut self,
        whole: &Instruction,
        instruction: &MemoryInstruction,
        wave: &Wave,
        context: &mut Context<'_, '_>,
    ) -> Option<()> {
        let (transfer, is_store) = match instruction.action {
            Action::Load(transfer) => (transfer, false),
            Action::Store(transfer) => (transfer, true),
            Action::Atomic(atomic) if self.may_update(instruction, atomic) => {
                (Transfer { size: atomic.size, signed: false, half: Half::Whole }, true)
            }
            Action::Swizzle | Action::Permute { backward: true, .. } => {
                return self.permute(instruction, whole.subtarget, wave);
            }
            Action::Fence(Fence::Group) | Action::Prefetch(_) | Action::Nothing => return Some(()),
            _ => return None,
        };
        let is_scalar = instruction.segment == Segment::Scalar;
        if !is_scalar && self.exec().known() == Some(0) {
            return Some(());
        }
        let is_plain = matches!(instruction.op.addressing, Addressing::Plain | Addressing::Pair(_));
        (self.may_access && is_plain && !(is_scalar && (is_store || transfer.size < 4))).then_some(())?;
        // With no lane active, the first gives a hint of what others will do.
        let lanes = if is_scalar { 1 } else { wave.exec().0.max(1) };
        let parts = parts_of(wave, (instruction, whole.subtarget.generation()), lanes);
        let space = parts.first().filter(|first| parts.iter().all(|part| part.space == first.space))?.space;
        let observed = Observed { instruction, wave, transfer, is_store, parts };
        let (mut address, mut seen_window) = ([Symbol::default(); 2], None);
        let location = match space {
            Space::PrivateLane if matches!(instruction.action, Action::Atomic(_)) => return None,
            Space::PrivateLane => self.private(&observed, whole.address)?,
            Space::Local => self.local(&observed, whole.address, context.environment.local.len() as u64)?,
            _ => self.global(&observed, whole.address, context, &mut address, &mut seen_window)?,
        };
        if !is_scalar {
            let exec = self.exec();
            self.trace.activate(exec, self.fallback.0);
        }
        if self.skim.is_some() {
            self.skim_access(&observed, &location, (whole.address, address), context)?;
        }
        if is_store && space == Space::Global && self.skim.is_some() {
            return Some(());
        } else if let Action::Atomic(atomic) = instruction.action {
            self.update(&observed, &location, atomic, address[0])?;
        } else if is_store {
            self.store(&observed, &location);
        } else {
            self.load(&observed, &location, instruction.result?);
        }
        if let (Space::Global, Location::Lanes { window, .. }) = (space, &location) {
            self.order_in_group(whole.address, instruction, (window.start, seen_window))?;
        }
        if is_store && space == Space::PrivateLane && !matches!(location, Location::Slot(_)) {
            self.must_forget_private = true;
        }
        Some(())
    }

    /// Does for a skimmer what an access calls for. Of one to global memory, it takes the words of the address.
    fn skim_access(
        &mut self,
        observed: &Observed<'_>,
        location: &Location,
        (pc, address): (u64, [Symbol<u32>; 2]),
        context: &mut Context<'_, '_>,
    ) -> Option<()> {
        let Observed { instruction, wave, is_store, transfer: Transfer { size, .. }, .. } = *observed;
        let (space, kind) = (observed.parts[0].space, if is_store { AccessKind::Store } else { AccessKind::Load });
        let mut site =
            Site { pc, space, kind, size, scalar: instruction.segment == Segment::Scalar, displacements: vec![0] };
        match *location {
            Location::Slot(slot) => {
                if is_store { self.note_written(slot, size) } else { self.require_written(slot, size, wave) }?;
                let has_offset = instruction.segment == Segment::Flat && instruction.offset.unwrap_or(0) != 0;
                if !instruction.is_fixed() && (has_offset || !self.skim.as_ref()?.bounds_pointers) {
                    self.tell_access(site, [constant(slot), constant(0)], &[]);
                }
            }
            Location::Lanes { offsets, displacements, .. } if space == Space::Local => {
                site.displacements = displacements[..observed.parts.len()].to_vec();
                self.tell_access(site, [offsets, constant(0)], &[]);
            }
            _ if is_store => {
                let words = self.stored_words(observed);
                self.tell_access(site, address, &words);
            }
            _ => match context.environment.observer.as_deref_mut()?.skimmer()?.arguments() {
                arguments if self.may_assume && observed.addresses().all(|at| arguments.contains(&at)) => {
                    self.require_arguments(Symbol::join(address));
                }
                _ => self.tell_access(site, address, &[]),
            },
        }
        Some(())
    }

    /// Loads come before the stores that wait, so those must be made first.
    fn await_stores(&mut self, observed: &Observed<'_>, pc: u64, space: usize) {
        if !observed.is_store && self.has_stores[space] && self.group.is_none() {
            self.commit(pc);
        }
        self.has_stores[space] |= observed.is_store;
    }

    fn lane_address(&mut self, observed: &Observed<'_>) -> Symbol<u64> {
        let address = observed.instruction.address;
        self.operand(
            address.map_or(Operand::None, Operand::Registers),
            address.map_or(0, |it| it.count.into()),
            observed.wave,
        )
    }

    fn base_address(&mut self, observed: &Observed<'_>, words: usize) -> Symbol<u64> {
        self.operand(observed.instruction.base.map_or(Operand::None, Operand::Registers), words, observed.wave)
    }

    /// The same as [`Translation::require`], in the active lanes.
    pub fn require_of_active(&mut self, condition: Symbol<bool>) {
        let exec = self.exec();
        self.trace.activate(exec, self.fallback.0);
        self.require(if condition.is_uniform() { condition } else { condition | !self.trace.lanes_of(exec) });
    }

    /// The lanes' part of an address of 32 bits. A generic one must be in the aperture.
    fn narrow_address(&mut self, observed: &Observed<'_>, aperture: u64) -> Symbol<u32> {
        let [low, high] = self.lane_address(observed).split();
        if observed.instruction.segment == Segment::Flat {
            self.require_of_active(high.eq(&constant((aperture >> 32) as u32)));
        }
        low
    }

    fn local(&mut self, observed: &Observed<'_>, pc: u64, size: u64) -> Option<Location> {
        (observed.fits(0, size) || observed.wave.exec().is_empty()).then_some(())?;
        self.await_stores(observed, pc, 1);
        let (first, second) = observed.instruction.offsets(observed.transfer.size);
        let [start, actual_size] =
            [(0, u64::MAX), (8, u32::MAX.into())].map(|(at, bits)| self.trace.fixed(Shared::LOCAL.plus(at), bits));
        // With that known, the tests of addresses that come from threads' ids fold.
        if self.group.is_some() {
            self.assume(actual_size, size);
        }
        let size = actual_size;
        Some(Location::Lanes {
            window: Window { start, size, is_far: false },
            offsets: self.narrow_address(observed, LOCAL_APERTURE),
            seen: observed.seen(|address, _| address.wrapping_sub(first.into())),
            exit: self.fallback.0,
            displacements: [first, second.unwrap_or(0)],
            step: 4,
        })
    }

    /// It also gives the `words` of the address, of which the high one is uniform, and where the window started for this wave.
    fn global(
        &mut self,
        observed: &Observed<'_>,
        pc: u64,
        context: &mut Context<'_, '_>,
        words: &mut [Symbol<u32>; 2],
        seen_window: &mut Option<u64>,
    ) -> Option<Location> {
        let Observed { instruction, wave, is_store, .. } = *observed;
        // A trace reorders loads, and splits wide ones. One that is meant to see another core's store must be exact.
        let is_coherent = CachePolicy { non_temporal: false, hint: 0, ..instruction.policy } != CachePolicy::default();
        let is_special = if is_store { self.watcher == Watcher::Stores } else { is_coherent };
        (!is_special && !matches!(instruction.segment, Segment::Buffer { .. })).then_some(())?;
        if instruction.segment != Segment::Global || !wave.exec().is_empty() {
            let found = GlobalWindow::around(context.environment.global, observed.addresses().next()?, is_store)?;
            observed.fits(found.high << 32 | found.low, found.size).then_some(())?;
            *seen_window = Some(found.start);
        }
        self.await_stores(observed, pc, 0);
        let (base, offset) = (self.base_address(observed, 2), Symbol::constant(instruction.offset.unwrap_or(0)).cast());
        let address = if instruction.segment == Segment::Scalar {
            let aligned = Symbol::constant(!3);
            (base & aligned) + ((self.operand(instruction.scalar_offset, 1, wave) + offset) & aligned)
        } else {
            self.lane_address(observed) + (base + offset)
        };

        let slot = 2 * self.traces.site(pc) % WINDOWS + usize::from(is_store);
        let field = |offset: usize, bits: u64| self.trace.fixed(Shared::window(slot).plus(offset as i32), bits);
        let [low, high, size] =
            [offset_of!(GlobalWindow, low), offset_of!(GlobalWindow, high), offset_of!(GlobalWindow, size)]
                .map(|offset| field(offset, u32::MAX.into()));
        let window = Window { start: field(offset_of!(GlobalWindow, start), u64::MAX), size, is_far: true };
        let (otherwise, restart) = self.fallback;
        let [exit, elsewhere] =
            [false, true].map(|has_high| self.exit(restart, Reason::Window { slot, has_high, otherwise }, None));
        let [own_low, own_high] = address.split();
        let (offsets, is_elsewhere, exec) = (own_low - low.cast(), own_high.ne(&high.cast()), self.exec());
        let active = if address.is_uniform() { Symbol::constant(true) } else { self.trace.lanes_of(exec) };
        self.trace.leave_if(is_elsewhere & active, elsewhere, &[offsets, own_high]);
        let seen = observed.seen(|address, _| address);
        *words = [own_low, high.cast()];
        Some(Location::Lanes { window, offsets, seen, exit, displacements: [0; 2], step: 4 })
    }

    fn private_address(&mut self, observed: &Observed<'_>) -> Option<Symbol<u32>> {
        let Observed { instruction, wave, .. } = *observed;
        let start = match (instruction.segment, instruction.base) {
            (Segment::Buffer { indexed: false, .. }, Some(resource)) if self.may_assume => {
                let resource_words = [0, 1, 3].map(|word| resource.first + word);
                for number in resource_words.into_iter().chain(instruction.scalar_offset.registers().map(|it| it.first))
                {
                    let value = self.sgpr(number);
                    self.assume(value, wave.sgpr(number));
                }
                let is_fixed = !matches!(instruction.scalar_offset, Operand::Condition(_));
                let scalar_offset = wave.scalar_operand(instruction.scalar_offset) as u32;
                constant(private_buffer_base(wave, resource.first, scalar_offset).filter(|_| is_fixed)?)
            }
            (Segment::Buffer { .. }, _) => return None,
            _ => self.base_address(observed, 1).cast(),
        };
        Some(
            self.narrow_address(observed, PRIVATE_APERTURE)
                + (start + constant(instruction.offset.unwrap_or(0) as u32)),
        )
    }

    fn private(&mut self, observed: &Observed<'_>, pc: u64) -> Option<Location> {
        let (Observed { instruction, wave, .. }, size) = (observed, observed.transfer.size);
        let is_aligned = observed.addresses().all(|address| address.is_multiple_of(size.min(4).into()));
        (is_aligned && observed.fits(0, (wave.private_size & !3).into())).then_some(())?;
        let (address, seen) = (self.private_address(observed)?, observed.addresses().next()? as u32);
        // Any other scalar base is likely to be an index.
        let is_frame = |base: Registers| matches!(base.first, sgpr::STACK_POINTER | sgpr::FRAME_POINTER);
        let is_local = instruction.segment == Segment::Flat
            || instruction.base.is_some_and(is_frame) && instruction.address.is_none();
        if self.may_assume && is_local && address.is_uniform() && !wave.exec().is_empty() {
            self.assume(address, seen);
        }
        if address.known() == Some(seen.into()) {
            return Some(Location::Slot(seen));
        }

        // The interpreter follows which lanes have written such bytes, and a whole group has no private memory to index.
        (self.skim.is_none() && self.group.is_none()).then_some(())?;
        // A store must also come after the copies from slots, which wait for a commit.
        if observed.is_store || self.trace.has_unsaved(|place| place.base == PRIVATE) {
            self.commit(pc);
        }
        // Private memory exists only as far as it has been touched.
        self.row(pointer::PRIVATE, (observed.addresses().max()? as usize + size as usize - 1) / 4);
        let (address, rows) =
            (self.private_address(observed)?, self.trace.read::<u64>(Shared::rows_of(pointer::PRIVATE)));
        let start = self.trace.read(Place::of_pointer(pointer::PRIVATE));
        let window = Window { start, size: (rows.cast() * constant(ROW_SIZE)).cast(), is_far: false };
        let is_aligned = (address & constant(size.min(4) - 1)).eq(&constant(0));
        self.require_of_active(is_aligned & (address >> constant(2)).lt(&rows.cast()));
        let byte = if size < 4 { address & constant(3) } else { constant(0) };
        let offsets = ((address >> constant(2)) * constant(ROW_SIZE) + byte) + self.trace.lane_numbers() * constant(4);
        let seen = observed.seen(|address, lane| address / 4 * u64::from(ROW_SIZE) + address % 4 + 4 * u64::from(lane));
        Some(Location::Lanes { window, offsets, seen, exit: self.fallback.0, displacements: [0; 2], step: ROW_SIZE })
    }

    fn load(&mut self, observed: &Observed<'_>, location: &Location, result: Registers) {
        let (Transfer { size, signed, .. }, exec) = (observed.transfer, self.exec());
        let (count, filled) = (size.div_ceil(4), observed.transfer.filled_bits());
        let (mut words, byte) = match *location {
            Location::Slot(address) => {
                let rows: Vec<Place> =
                    (0..count).map(|at| self.row(pointer::PRIVATE, (address / 4 + at) as usize)).collect();
                let rows: Vec<Symbol<u32>> = rows.into_iter().map(|place| self.trace.read_row(place)).collect();
                (rows.into_iter().map(|row| self.trace.within(row, exec)).collect(), constant(address))
            }
            Location::Lanes { window, offsets, ref seen, exit, displacements: [first, _], .. } if size < 4 => {
                let word_at = |translation: &Self, displacement: u32| {
                    let (offsets, seen) =
                        (offsets + constant(displacement), seen.map(|it| it.wrapping_add(displacement) & !3));
                    let observed = (&seen[..observed.wave.width() as usize], observed.parts[0].lanes);
                    let access = Access { window, offsets: offsets & constant(!3), active: exec, observed, exit };
                    (translation.trace.load(&access, 0, 0), offsets)
                };
                if observed.addresses().all(|address| address.is_multiple_of(size.into())) {
                    self.require_of_active(((offsets + constant(first)) & constant(size - 1)).eq(&constant(0)));
                    let (word, offsets) = word_at(self, first);
                    (vec![word], offsets)
                } else {
                    // The two bytes may be in different words.
                    let byte = |(word, offsets): (Symbol<u32>, Symbol<u32>)| {
                        word >> ((offsets & constant(3)) * constant(8)) & constant(0xff)
                    };
                    let [low, high] = [0, 1].map(|index| byte(word_at(self, first.wrapping_add(index))));
                    (vec![low | high << constant(8)], constant(0))
                }
            }
            Location::Lanes { window, offsets, ref seen, exit, displacements, step } => {
                let pattern = (&seen[..observed.wave.width() as usize], observed.parts[0].lanes);
                let access = Access { window, offsets, active: exec, observed: pattern, exit };
                let starts = displacements.into_iter().take(observed.parts.len());
                let all = starts.flat_map(|start| (0..count).map(move |word| start.wrapping_add(word * step)));
                let stride = if step == 4 { size } else { 4 };
                (all.map(|displacement| self.trace.load(&access, displacement, stride)).collect(), constant(0))
            }
        };
        if size < 4 {
            let unused = constant(32 - 8 * size);
            let high = words[0] << (unused - (byte & constant(3)) * constant(8));
            let value = if signed { (high.cast::<i32>() >> unused).cast() } else { high >> unused };
            words[0] = value << constant(filled.trailing_zeros()) & constant(filled);
            if observed.instruction.keeps_other_half {
                words[0] = words[0] | self.word(Operand::Registers(result), 0, observed.wave) & constant(!filled);
            }
        }
        for (index, word) in words.into_iter().enumerate() {
            if result.file == File::Scalar {
                self.set_sgpr(result.first + index as u8, word);
            } else {
                let place = self.row_of(result, index);
                self.trace.write_row(place, word, exec);
            }
        }
    }

    fn stored_words(&mut self, observed: &Observed<'_>) -> Vec<Symbol<u32>> {
        let sources = observed.instruction.data.into_iter().flatten();
        let sources = sources.flat_map(|registers| (0..registers.count.into()).map(move |index| (registers, index)));
        let mut words: Vec<_> =
            sources.map(|(from, index)| self.word(Operand::Registers(from), index, observed.wave)).collect();
        if observed.transfer.half == Half::High {
            words[0] = words[0] >> constant(16);
        }
        words
    }

    fn store(&mut self, observed: &Observed<'_>, location: &Location) {
        let (size, exec, words) = (observed.transfer.size, self.exec(), self.stored_words(observed));
        match *location {
            Location::Slot(address) => {
                for (mut word, row) in words.into_iter().zip(address as usize / 4..) {
                    let place = self.row(pointer::PRIVATE, row);
                    if size < 4 {
                        let (old, shift) = (self.trace.read_row(place), 8 * (address % 4));
                        let field = constant(((1 << (8 * size)) - 1) << shift);
                        word = self.trace.within(old, exec) & !field | word << constant(shift) & field;
                    }
                    self.trace.write_row(place, word, exec);
                }
            }
            Location::Lanes { window, offsets, ref seen, exit, displacements, step } => {
                let pattern = (&seen[..observed.wave.width() as usize], observed.parts[0].lanes);
                let access = Access { window, offsets, active: exec, observed: pattern, exit };
                let (size, starts) = match step {
                    4 => (size, displacements.to_vec()),
                    _ => (size.min(4), (0..4).map(|word| word * step).collect()),
                };
                for (start, words) in starts.into_iter().zip(words.chunks(size.div_ceil(4) as usize)) {
                    self.trace.store(&access, start, size, words);
                    self.share(observed);
                }
            }
        }
    }

    /// A whole group has its shared memory to itself, so the last store needn't wait if it is there.
    fn share(&mut self, observed: &Observed<'_>) {
        if let Some(group) = self.group.as_mut().filter(|_| observed.parts[0].space == Space::Local) {
            group.has_shared = true;
            self.trace.commit_last_store();
        }
    }

    /// An atomic whose old value nobody wants can wait as a store does.
    fn may_update(&self, instruction: &MemoryInstruction, atomic: Atomic) -> bool {
        let is_blind = instruction.result.is_none() && atomic.operands == 1;
        is_blind && instruction.op.addressing == Addressing::Plain && !self.watcher.observes()
    }

    /// `low` is the low word of a global address.
    fn update(&mut self, observed: &Observed<'_>, location: &Location, atomic: Atomic, low: Symbol<u32>) -> Option<()> {
        let Location::Lanes { window, offsets, exit, displacements: [displacement, _], .. } = *location else {
            return None;
        };
        self.require_of_active((low & constant(atomic.size - 1)).eq(&constant(0)));
        let function = atomic.blind[usize::from(observed.parts[0].space == Space::Global)];
        let (words, active) = (self.stored_words(observed), self.exec());
        let access = Access { window, offsets, active, observed: (&[], 0), exit };
        self.trace.update(&access, displacement, function as *const (), &words);
        self.share(observed);
        Some(())
    }

    /// After a store to an address in private memory that wasn't known, no slot's value is.
    pub fn settle_private(&mut self, pc: u64) {
        if std::mem::take(&mut self.must_forget_private) {
            self.commit(pc);
            self.trace.forget(|place| place.base == PRIVATE);
        }
    }
}
