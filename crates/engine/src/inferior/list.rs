//! A session's inferiors, and which one is meant.

use std::cell::Cell;

use super::Inferior;
use super::process::Process;
use crate::ids::{InferiorId, InferiorKey};
use crate::settings::Invocation;

/// There is always one that the user has selected. It is the current one too, but for while another is being served.
pub(crate) struct Inferiors {
    /// In order of their keys, so a parent comes before its children.
    all: Vec<Inferior>,
    pub selected: InferiorKey,
    pub visited: Cell<Option<InferiorKey>>,
    last_key: u32,
    last_id: u32,
}

impl Default for Inferiors {
    fn default() -> Inferiors {
        let mut inferiors =
            Inferiors { all: Vec::new(), selected: InferiorKey(1), visited: Cell::default(), last_key: 0, last_id: 0 };
        let id = inferiors.next_id();
        inferiors.add(Invocation::default()).id = Some(id);
        inferiors
    }
}

impl Inferiors {
    /// Adds one that isn't listed, and is a family of its own.
    pub fn add(&mut self, invocation: Invocation) -> &mut Inferior {
        self.last_key += 1;
        let key = InferiorKey(self.last_key);
        self.all.push(Inferior {
            key,
            id: None,
            family: key,
            program: None,
            process: None,
            invocation,
            is_forked: false,
            vfork_parent: None,
            detaches_after_vfork: false,
        });
        self.get_mut(key)
    }

    pub fn next_id(&mut self) -> InferiorId {
        self.last_id += 1;
        InferiorId(self.last_id)
    }

    pub fn remove(&mut self, key: InferiorKey) {
        self.all.retain(|inferior| inferior.key != key);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Inferior> {
        self.all.iter()
    }

    pub fn listed(&self) -> impl Iterator<Item = &Inferior> {
        self.iter().filter(|inferior| inferior.is_listed())
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.iter().flat_map(|inferior| &inferior.process)
    }

    /// The members of the current inferior's family that have a process.
    pub fn relatives(&self) -> impl Iterator<Item = &Inferior> {
        let family = self.current().family;
        self.iter().filter(move |inferior| inferior.family == family && inferior.process.is_some())
    }

    pub fn keys(&self) -> Vec<InferiorKey> {
        self.iter().map(|inferior| inferior.key).collect()
    }

    fn index(&self, key: InferiorKey) -> Option<usize> {
        self.all.binary_search_by_key(&key, |inferior| inferior.key).ok()
    }

    /// `None` if it has been removed.
    pub fn find(&self, key: InferiorKey) -> Option<&Inferior> {
        self.all.get(self.index(key)?)
    }

    pub fn get(&self, key: InferiorKey) -> &Inferior {
        self.find(key).expect("an inferior is removed only when nothing refers to it")
    }

    pub fn get_mut(&mut self, key: InferiorKey) -> &mut Inferior {
        let index = self.index(key).expect("an inferior is removed only when nothing refers to it");
        &mut self.all[index]
    }

    pub fn current(&self) -> &Inferior {
        self.get(self.visited.get().unwrap_or(self.selected))
    }

    pub fn current_mut(&mut self) -> &mut Inferior {
        self.get_mut(self.visited.get().unwrap_or(self.selected))
    }

    /// The current inferior's process.
    pub fn process(&self) -> Option<&Process> {
        self.current().process.as_ref()
    }

    pub fn process_mut(&mut self) -> Option<&mut Process> {
        self.current_mut().process.as_mut()
    }
}
