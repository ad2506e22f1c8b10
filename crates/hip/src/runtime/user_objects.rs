//! Objects of the program's that graphs keep alive.
//!
//! As on ROCm, it does nothing to retain one that is gone, or to release more references than there are.

use super::table::{Handle, Object};
use super::{CURRENT_DEVICE, Callback, Gpu};
use crate::status::{Result, valid};

pub struct UserObject {
    destructor: Callback,
    references: u64,
}

impl Object for UserObject {}

impl Gpu {
    pub fn create_user_object(&mut self, destructor: Callback, references: u64) -> Result<Handle> {
        valid(references > 0).map(|()| self.user_objects.add(UserObject { destructor, references }))
    }

    pub fn retain_user_object(&mut self, object: Handle, count: u64) {
        self.user_objects.get_mut(object).into_iter().for_each(|object| object.references += count);
    }

    /// The destructor waits for all work so far, since a graph that has been destroyed may still be running.
    pub fn release_user_object(&mut self, handle: Handle, count: u64) -> Result {
        let object = self.user_objects.get_mut(handle).ok().filter(|object| object.references >= count);
        let Some(object) = object else { return Ok(()) };
        object.references -= count;
        if object.references > 0 {
            return Ok(());
        }
        let destructor = self.user_objects.remove(handle)?.destructor;
        let operation = self.call_back(destructor)?;
        self.run_after_all(CURRENT_DEVICE.get(), operation)
    }
}
