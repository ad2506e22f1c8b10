//! Threads as the user knows them: their numbers, and which thread, lane and frame is selected.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use lanedb_machine::{Lane, LaneMask};
use lanedb_target::{ThreadInfo, WavePosition};
use rustc_hash::{FxHashMap, FxHashSet};

use super::process::Process;
use super::wave_name::wave_name;
use crate::error::{Error, Result};
use crate::ids::{InferiorId, TargetId, ThreadKey};

/// A host thread or a wave.
#[derive(Clone, Debug)]
pub struct Thread {
    /// From 1. No thread of another inferior has the same.
    pub number: u32,
    /// Its inferior.
    pub inferior: InferiorId,
    /// Its number within that: the 3 of `2.3`.
    pub local: u32,
    /// How the system names it.
    pub target_id: String,
    /// The name that the user, the program or its kernel gave it.
    pub name: Option<String>,
    /// Where it is in its grid, if it is a wave.
    pub position: Option<WavePosition>,
    /// How many lanes hold a work-item.
    pub used_lanes: u32,
    /// The lane that is selected whenever the thread is.
    pub lane: Lane,
    /// Whether it is running.
    pub running: bool,
    /// Whether it has ended. Only the selected thread stays known after that.
    pub exited: bool,
}

/// The threads that have a number. Millions of waves come and go unseen, so one is numbered only when the user could
/// get to see it.
#[derive(Default)]
pub(crate) struct Threads {
    records: FxHashMap<ThreadKey, Record>,
    keys: BTreeMap<u32, ThreadKey>,
    /// Their inferior's number, if it has one.
    pub inferior: Option<InferiorId>,
    /// Shared by all the inferiors that the user can see.
    last_number: Rc<Cell<u32>>,
    last_local: u32,
    /// The selected thread and frame.
    pub selected: Option<(ThreadKey, usize)>,
    kernel_names: FxHashMap<u64, Option<String>>,
}

struct Record {
    number: u32,
    local: u32,
    /// As it was when the thread was numbered, for when it has ended.
    info: ThreadInfo,
    lane: Option<Lane>,
    user_name: Option<String>,
}

impl Process {
    /// Every live thread, host threads first. They all have numbers afterwards.
    pub fn live_threads(&self) -> Vec<ThreadKey> {
        let of = |target| self.target(target).threads().into_iter().map(move |id| ThreadKey { target, id });
        let mut live: Vec<ThreadKey> = self.target_ids().flat_map(of).collect();
        let threads = &mut *self.threads.borrow_mut();
        live.retain(|&key| {
            threads.records.contains_key(&key)
                || self.target(key.target).thread_info(key.id).map(|info| threads.add(key, info)).is_ok()
        });
        // A host thread is forgotten when its exit is announced.
        let selected = threads.selected.map(|(key, _)| key);
        let alive: FxHashSet<ThreadKey> = live.iter().copied().chain(selected).collect();
        let may_return = |key: &ThreadKey| self.control.is_awaited(*key) || self.control.is_replaying(key.target);
        threads.records.retain(|key, _| key.is_host() || alive.contains(key) || may_return(key));
        threads.keys.retain(|_, key| threads.records.contains_key(key));
        live
    }

    pub fn number_of(&self, key: ThreadKey) -> Option<u32> {
        let number = || self.threads.borrow().records.get(&key).map(|record| record.number);
        number().or_else(|| {
            self.live_threads();
            number()
        })
    }

    pub fn key_of(&self, number: u32) -> Result<ThreadKey> {
        let key = || self.threads.borrow().keys.get(&number).copied();
        let after_listing = || {
            self.live_threads();
            key()
        };
        key().or_else(after_listing).ok_or(Error::UnknownThread(number))
    }

    pub fn is_alive(&self, key: ThreadKey) -> bool {
        self.target(key.target).thread_info(key.id).is_ok()
    }

    /// The thread with this number, if it is alive and stopped.
    pub fn stopped_thread(&self, number: u32) -> Result<ThreadKey> {
        match self.key_of(number)? {
            key if !self.is_alive(key) => Err(Error::ThreadExited),
            key if self.control.is_running(key) => Err(Error::ThreadRunning),
            key => Ok(key),
        }
    }

    pub fn active_lanes(&self, key: ThreadKey) -> Result<LaneMask> {
        Ok(self.target(key.target).active_lanes(key.id)?)
    }

    /// The lane that was last selected in the thread, or else its first active one.
    pub fn lane_of(&self, key: ThreadKey) -> Lane {
        let chosen = self.threads.borrow().records.get(&key).and_then(|record| record.lane);
        let first_active = || self.active_lanes(key).ok().filter(|_| !self.control.is_running(key))?.first();
        chosen.or_else(first_active).unwrap_or(0)
    }

    pub fn set_lane(&self, key: ThreadKey, lane: Lane) {
        if let Some(record) = self.threads.borrow_mut().records.get_mut(&key) {
            record.lane = Some(lane);
        }
    }

    pub fn describe(&self, key: ThreadKey) -> Option<Thread> {
        let number = self.number_of(key)?;
        let lane = self.lane_of(key);
        let live = self.target(key.target).thread_info(key.id).ok();
        let exited = live.is_none();
        let (info, user_name, local, inferior) = {
            let mut threads = self.threads.borrow_mut();
            let inferior = threads.inferior?;
            let record = threads.records.get_mut(&key)?;
            record.info = live.unwrap_or_else(|| record.info.clone());
            (record.info.clone(), record.user_name.clone(), record.local, inferior)
        };
        let name = user_name.or(info.name).or_else(|| self.kernel_name(key.target, info.position?.kernel));
        let running = !exited && self.control.is_running(key);
        let ThreadInfo { target_id, position, used_lanes, .. } = info;
        Some(Thread { number, inferior, local, target_id, name, position, used_lanes, lane, running, exited })
    }

    fn kernel_name(&self, target: TargetId, entry: u64) -> Option<String> {
        let look_up = || {
            let module = &self.module_at(target, entry)?.symbols;
            Some(wave_name(&module.object.symbol_at(module.file_address(entry))?.linkage_name))
        };
        self.threads.borrow_mut().kernel_names.entry(entry).or_insert_with(look_up).clone()
    }
}

impl Threads {
    pub fn of_listed(inferior: InferiorId, last_number: &Rc<Cell<u32>>) -> Threads {
        Threads { inferior: Some(inferior), last_number: Rc::clone(last_number), ..Threads::default() }
    }

    fn add(&mut self, key: ThreadKey, info: ThreadInfo) {
        self.last_number.update(|last| last + 1);
        self.last_local += 1;
        let (number, local) = (self.last_number.get(), self.last_local);
        self.keys.insert(number, key);
        self.records.insert(key, Record { number, local, info, lane: None, user_name: None });
    }

    pub fn has_number(&self, number: u32) -> bool {
        self.keys.contains_key(&number)
    }

    /// Drops a thread that has ended, unless it is selected.
    pub fn forget(&mut self, key: ThreadKey) {
        if self.selected.is_none_or(|(selected, _)| selected != key)
            && let Some(record) = self.records.remove(&key)
        {
            self.keys.remove(&record.number);
        }
    }

    pub fn set_name(&mut self, key: ThreadKey, name: Option<String>) {
        if let Some(record) = self.records.get_mut(&key) {
            record.user_name = name;
        }
    }

    pub fn is_numbered(&self, key: ThreadKey) -> bool {
        self.records.contains_key(&key)
    }

    /// Other code may be loaded where a kernel was.
    pub fn forget_kernel_names(&mut self) {
        self.kernel_names.clear();
    }
}
