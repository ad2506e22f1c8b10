//! Handles, and the counts of their references.
//!
//! The loader reads the dispatch table's address through a handle, so each points at a word that holds it. No such word
//! is ever freed, and so a stale handle gives an error.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Deref;
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::cl_int;

use crate::lock;
use crate::status::{Error, Result};

/// A handle is used again only once so many others have been given up after it.
const QUARANTINE: usize = 1 << 16;

pub type Handle = u64;

/// An object, which lives while the program or another object has a reference to it.
pub type Ref<T> = Arc<Object<T>>;

pub struct Object<T: Kind> {
    pub handle: Handle,
    value: T,
}

/// A kind of object.
pub trait Kind: Send + Sync + 'static {
    /// What a call returns for a handle that is none of these.
    const INVALID: cl_int;
    const NAME: &str;

    /// The last reference to it has gone.
    fn destroy(&mut self, _handle: Handle) {}
}

type Erased = dyn Any + Send + Sync;

struct Entry {
    object: Weak<Erased>,
    /// The program's references, and the object if it has any.
    count: u32,
    held: Option<Arc<Erased>>,
}

struct Handles {
    dispatch_table: u64,
    live: BTreeMap<Handle, Entry>,
    spare: VecDeque<Handle>,
}

static HANDLES: Mutex<Handles> =
    Mutex::new(Handles { dispatch_table: 0, live: BTreeMap::new(), spare: VecDeque::new() });

/// Says what handles point at. It comes before any is made.
pub fn use_dispatch_table(address: u64) {
    lock(&HANDLES).dispatch_table = address;
}

/// Makes an object, to which the program has one reference.
pub fn create<T: Kind>(value: T) -> Ref<T> {
    let handles = &mut *lock(&HANDLES);
    let spare = (handles.spare.len() > QUARANTINE).then(|| handles.spare.pop_front()).flatten();
    let handle = spare.unwrap_or_else(|| Box::into_raw(Box::new(handles.dispatch_table)) as Handle);
    let object = Arc::new(Object { handle, value });
    let erased: Arc<Erased> = object.clone();
    handles.live.insert(handle, Entry { object: Arc::downgrade(&erased), count: 1, held: Some(erased) });
    object
}

pub fn get<T: Kind>(handle: Handle) -> Result<Ref<T>> {
    let object = lock(&HANDLES).live.get(&handle).and_then(|entry| entry.object.upgrade());
    match object {
        Some(object) => object.downcast().map_err(|_| T::INVALID.into()),
        None if handle == 0 => Err(T::INVALID.into()),
        None => Err(released::<T>()),
    }
}

fn released<T: Kind>() -> Error {
    Error::misuse(T::INVALID, format_args!("the {} was released, or never created", T::NAME))
}

pub fn retain<T: Kind>(handle: Handle) -> Result {
    let object = get::<T>(handle)?;
    lock(&HANDLES).live.entry(handle).and_modify(|entry| {
        entry.count += 1;
        entry.held = Some(object.clone());
    });
    Ok(())
}

pub fn release<T: Kind>(handle: Handle) -> Result {
    // With this reference, the object outlasts the lock.
    let _object = get::<T>(handle)?;
    let mut handles = lock(&HANDLES);
    let entry = handles.live.get_mut(&handle).filter(|entry| entry.count > 0).ok_or_else(released::<T>)?;
    entry.count -= 1;
    entry.held.take_if(|_| entry.count == 0);
    Ok(())
}

impl<T: Kind> Object<T> {
    /// The program's references.
    pub fn count(&self) -> u32 {
        lock(&HANDLES).live.get(&self.handle).map_or(0, |entry| entry.count)
    }
}

impl<T: Kind> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Kind> PartialEq for Object<T> {
    fn eq(&self, other: &Self) -> bool {
        self.handle == other.handle
    }
}

impl<T: Kind> Drop for Object<T> {
    fn drop(&mut self) {
        self.value.destroy(self.handle);
        let mut handles = lock(&HANDLES);
        handles.live.remove(&self.handle);
        handles.spare.push_back(self.handle);
    }
}
