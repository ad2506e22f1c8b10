//! Objects that the program names by opaque pointers.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::status::{Error, Result};

/// What the program holds in place of a pointer. No two objects of any kind ever get the same one, so a stale or
/// mixed-up handle gives an error.
pub type Handle = u64;

const FIRST: Handle = 0x1000;

/// A handle that has not been used. It is aligned as a pointer would be, and clear of those that HIP reserves.
pub fn new_handle() -> Handle {
    static NEXT: AtomicU64 = AtomicU64::new(FIRST);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

/// A kind of object.
pub trait Object {
    /// What a call returns for a handle that is none of these.
    const UNKNOWN: Error = Error::InvalidValue;
    /// What it is called, if no correct program passes one that it has destroyed.
    const NAME: Option<&str> = None;

    fn unknown(handle: Handle) -> Error {
        match Self::NAME.filter(|_| handle >= FIRST) {
            Some(name) => Self::UNKNOWN.misuse(format_args!("the {name} was destroyed, or never created"), None),
            None => Self::UNKNOWN,
        }
    }
}

/// The live objects of one kind, oldest first.
pub struct Table<T>(BTreeMap<Handle, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table(BTreeMap::new())
    }
}

impl<T: Object> Table<T> {
    pub fn add(&mut self, object: T) -> Handle {
        let handle = new_handle();
        self.0.insert(handle, object);
        handle
    }

    pub fn get(&self, handle: Handle) -> Result<&T> {
        self.0.get(&handle).ok_or_else(|| T::unknown(handle))
    }

    pub fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        self.0.get_mut(&handle).ok_or_else(|| T::unknown(handle))
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T> {
        self.0.remove(&handle).ok_or_else(|| T::unknown(handle))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut()
    }

    /// The handles of the objects that pass `test`.
    pub fn select(&self, test: impl Fn(&T) -> bool) -> Vec<Handle> {
        self.0.iter().filter(|(_, object)| test(object)).map(|(&handle, _)| handle).collect()
    }
}
