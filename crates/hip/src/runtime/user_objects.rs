//! Objects of the program's that graphs keep alive.

use super::table::{Handle, Object};
use super::{CURRENT_DEVICE, Callback, Gpu};
use crate::status::{Error, Result, valid};

pub struct UserObject {
    destructor: Callback,
    references: u64,
}

impl Object for UserObject {}

impl Gpu {
    pub fn create_user_object(&mut self, destructor: Callback, references: u64) -> Result<Handle> {
        valid(references > 0).map(|()| self.user_objects.add(UserObject { destructor, references }))
    }

    pub fn retain_user_object(&mut self, object: Handle, count: u64) -> Result {
        self.user_objects.get_mut(object)?.references += count;
        Ok(())
    }

    /// The destructor waits for all work so far, since a graph that has been destroyed may still be running.
    pub fn release_user_object(&mut self, handle: Handle, count: u64) -> Result {
        let object = self.user_objects.get_mut(handle)?;
        object.references = object.references.checked_sub(count).ok_or(Error::InvalidValue)?;
        if object.references > 0 {
            return Ok(());
        }
        let destructor = self.user_objects.remove(handle)?.destructor;
        let operation = self.call_back(destructor)?;
        self.run_after_all(CURRENT_DEVICE.get(), operation)
    }
}
