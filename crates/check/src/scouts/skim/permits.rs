//! Where a site that has been checked in full may go with no further check.

use std::cell::RefCell;
use std::hash::Hasher;
use std::ops::Range;

use lanedb_machine::skim::SkimmedAccess;
use lanedb_machine::{AccessKind, Address, Call, Space};
use lanedb_target::NamedRange;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::Mode;
use crate::access::Inspection;
use crate::buffers::Buffers;
use crate::scouts::Scouting;
use crate::shadow::Effect;
use crate::sites::{Class, SiteId};
use crate::speculation::Following;
use crate::stretches::Stretches;
use crate::written::Written;
use crate::{Coherence, MemoryKind, WaveView};

/// The most keys, and the most permits for each.
const MOST_KEYS: usize = 1 << 16;
const MOST_FOR_ONE: usize = 8;

/// A larger range of constants is unlikely ever to be read whole.
const LARGEST_TABLE: u64 = 64 << 10;

const ANYWHERE: Range<u64> = 0..u64::MAX;

/// A hash of an event's instruction, the calls that led there and where their frames are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    /// The parts that stand for events other than accesses.
    pub const BARRIER: u8 = u8::MAX;
    pub const SUM: u8 = u8::MAX - 1;

    /// `part` is which of the instruction's accesses it is.
    #[inline(always)]
    pub fn new(pc: u64, calls: &[Call], part: u8) -> Key {
        let mut hasher = FxHasher::default();
        hasher.write_u64(pc << 8 | u64::from(part));
        for call in calls {
            hasher.write_u64(call.return_address);
            hasher.write_u32(call.stack_pointer);
        }
        Key(hasher.finish())
    }
}

pub struct Permit {
    space: Space,
    /// All the bytes of an access must be in it, or the pointers that a sum starts from.
    pub range: Range<u64>,
    pub terms: Terms,
    /// Present if the range is a table of constants. It has the bytes that gathers have been listed for.
    listed: Option<RefCell<Written>>,
}

impl Permit {
    /// Whether a gather within the range must be listed. Only a copy can race with a table of constants, so to know of
    /// one read of each byte is enough.
    #[inline(always)]
    pub fn lists(&self, access: &SkimmedAccess<'_>) -> bool {
        let Some(mut listed) = self.listed.as_ref().map(RefCell::borrow_mut) else { return true };
        let is_new = !listed.is_whole();
        for offset in access.lanes.iter().take_while(|_| is_new).map(|lane| access.address(lane) - self.range.start) {
            listed.mark(offset..offset + u64::from(access.size));
        }
        is_new
    }
}

/// What else a permit asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Terms {
    None,
    /// The access goes in the journal. It has the id of its allocation.
    Listed {
        site: SiteId,
        allocation: u64,
        is_constant: bool,
    },
    /// The template must say that the range has only accesses with this effect just then.
    Commutes(Effect),
    /// A sum must stay in the range.
    Bounded,
}

#[derive(Default)]
pub struct Permits(FxHashMap<Key, SmallVec<[Permit; 1]>>);

impl Permits {
    #[inline(always)]
    pub fn find(&self, key: Key, address: Address) -> Option<&Permit> {
        self.0.get(&key)?.iter().find(|permit| permit.space == address.space && permit.range.contains(&address.offset))
    }

    /// Whether a permit for this address is missing, and there is room for it.
    fn lacks(&self, key: Key, address: Address) -> bool {
        let has_room = self.0.get(&key).map_or(self.0.len() < MOST_KEYS, |all| all.len() < MOST_FOR_ONE);
        has_room && self.find(key, address).is_none()
    }

    fn grant(&mut self, key: Key, address: Address, range: Range<u64>, terms: Terms) {
        if range.contains(&address.offset) && self.lacks(key, address) {
            let is_table =
                matches!(terms, Terms::Listed { is_constant: true, .. }) && range.end - range.start <= LARGEST_TABLE;
            let listed = is_table.then(|| Written::none(range.end - range.start).into());
            self.0.entry(key).or_default().push(Permit { space: address.space, range, terms, listed });
        }
    }
}

fn common(one: Range<u64>, other: &Range<u64>) -> Range<u64> {
    one.start.max(other.start)..one.end.min(other.end)
}

fn addresses_of(variable: &NamedRange) -> Range<u64> {
    variable.address.offset..variable.end()
}

impl Scouting {
    #[inline(always)]
    pub fn is_learning(&self) -> bool {
        matches!(self.skim.mode, Mode::Learning(_))
    }

    /// A wave's instruction makes accesses to private memory that need no check.
    pub fn permit_local(&mut self, wave: &WaveView<'_>) {
        let key = Key::new(wave.pc, wave.calls, 0);
        self.skim.permits.grant(key, Address::new(Space::PrivateLane, 0), ANYWHERE, Terms::None);
    }

    /// A wave adds to a pointer, which is in this variable if it is in any.
    pub fn permit_sum(&mut self, wave: &WaveView<'_>, base: Address, variable: Option<&NamedRange>) {
        let (range, terms) =
            variable.map_or((base.offset..base.offset + 1, Terms::None), |it| (addresses_of(it), Terms::Bounded));
        self.skim.permits.grant(Key::new(wave.pc, wave.calls, Key::SUM), base, range, terms);
    }
}

impl Inspection<'_> {
    fn key(&self) -> Key {
        Key::new(self.wave.pc, self.wave.calls, self.world.sites[self.site].shape.part)
    }

    /// Learns from a [signal](crate::signals).
    #[cold]
    pub fn learn_signal(&mut self) {
        let (key, is_copying) = (self.key(), self.is_copying());
        if let Some(recording) = self.world.scouting.as_mut().and_then(|scouting| scouting.skim.recording()) {
            recording.is_spoilt |= is_copying || self.verdict.label.is_some();
            recording.signal(self.wave.index, key, self.access);
        }
    }

    /// Learns from an access that has been checked. What a group that is then given up has taught is never used.
    #[cold]
    pub fn learn(&mut self, buffers: &mut Buffers) {
        let (Some(mut scouting), key, access) = (self.world.scouting.take(), self.key(), self.access) else { return };
        let skim = &mut scouting.skim;
        for stretch in Stretches::of(access, access.lanes.0) {
            let address = Address::new(access.space, stretch.address);
            if let Some((range, terms)) =
                skim.permits.lacks(key, address).then(|| self.permit(buffers, address)).flatten()
            {
                skim.permits.grant(key, address, range, terms);
            }
        }
        if let (Space::Local, Some(lane), Mode::Learning(Some(recording))) =
            (access.space, access.lanes.first(), &mut skim.mode)
        {
            let site = &self.world.sites[self.site];
            let is_simple = matches!((site.class, site.effect), (Class::Plain, _) | (Class::Atomic, Effect::Update));
            recording.is_spoilt |= self.is_suspicious || !is_simple || site.release.is_some() || site.shape.after_fence;
            let permit = skim.permits.find(key, Address::new(Space::Local, access.addresses[lane as usize]));
            recording.access(self.wave.index, key, access, site.effect, permit.map(|permit| permit.range.clone()));
        }
        self.world.scouting = Some(scouting);
    }

    /// The bytes around `address` in which this site's accesses would have no finding of their own, and teach nothing.
    fn permit(&mut self, buffers: &mut Buffers, address: Address) -> Option<(Range<u64>, Terms)> {
        let (access, dispatch) = (self.access, &self.run.dispatch);
        let site = &self.world.sites[self.site];
        let is_plain = (site.class, access.coherence) == (Class::Plain, Coherence::Ordinary)
            && matches!(site.following, Following::Never | Following::Trusted)
            || (site.class, access.kind, site.release) == (Class::Atomic, AccessKind::Atomic, None);
        let is_unlisted = site.class == Class::Trusted || site.following == Following::Always;
        let (home, effect, is_plain) = (site.home.clone(), site.effect, is_plain && !site.shape.after_fence);
        let variable = self.world.variables.at(address, self.wave, dispatch).map(|it| addresses_of(&it));
        let (range, terms) = match address.space {
            Space::Local if is_plain && effect != Effect::Write => (common(variable?, &home), Terms::Commutes(effect)),
            Space::Local => return None,
            Space::PrivateLane => (home, Terms::None),
            _ => {
                let tracked = buffers.find(address.offset)?;
                let allocation = &tracked.allocation;
                let constants = allocation.address..allocation.address + allocation.read_only;
                let listed = Terms::Listed {
                    site: self.site,
                    allocation: allocation.id,
                    is_constant: constants.contains(&address.offset),
                };
                let (range, terms) = match allocation.kind {
                    MemoryKind::Runtime | MemoryKind::Heap | MemoryKind::Registered => return None,
                    _ if constants.contains(&address.offset) && access.kind == AccessKind::Load => {
                        let range = common(common(variable.unwrap_or(ANYWHERE), &constants), &home);
                        let offsets = range.start - allocation.address..range.end.max(range.start) - allocation.address;
                        let written = tracked.contents.written.stretches(offsets).into_iter();
                        let mut written = written.map(|it| range.start + it.start..range.start + it.end);
                        (
                            written.find(|it| it.contains(&address.offset))?,
                            if is_unlisted { Terms::None } else { listed },
                        )
                    }
                    _ if !is_plain => return None,
                    MemoryKind::Module => {
                        (common(common(variable?, &(constants.end..allocation.end())), &home), listed)
                    }
                    _ => (common(constants.end..allocation.end(), &self.bound_range(allocation, address)?), listed),
                };
                let length = range.end.checked_sub(range.start)?;
                tracked.variables.overrun(range.start, length).is_none().then_some((range, terms))?
            }
        };
        Some((self.keeping_to_pointer(range, address), terms))
    }

    /// Narrows a range to where unoptimized code's pointer is in the same variable as the bytes at its offset.
    fn keeping_to_pointer(&mut self, range: Range<u64>, address: Address) -> Range<u64> {
        let (dispatch, variables) = (&self.run.dispatch, &mut self.world.variables);
        let offset = i64::from(self.access.pointer_offset.unwrap_or(0));
        if offset == 0 || variables.function(self.wave.pc, dispatch).is_none_or(|function| function.is_optimized) {
            return range;
        }
        let base = address.plus(-offset as u64);
        let bases = match variables.at(base, self.wave, dispatch) {
            Some(variable) => addresses_of(&variable),
            None if variables.covers(address) => {
                return common(range, &(address.offset..address.offset + u64::from(self.access.size)));
            }
            None => range.clone(),
        };
        let reached = bases.start.saturating_add_signed(offset)..bases.end.saturating_add_signed(offset);
        common(common(range, &bases), &reached)
    }
}
