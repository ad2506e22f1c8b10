//! Objects of the program's that graphs keep alive.

use crate::ffi::{HostFunction, Out};
use crate::runtime::{Callback, Handle, with};
use crate::status::{Error, Result, valid};

/// `hipUserObjectNoDestructorSync`, which every object must have.
const NO_DESTRUCTOR_SYNC: u32 = 1;
/// `hipGraphUserObjectMove`.
const MOVE: u32 = 1;

/// A count of references to `object`.
fn checked(object: Handle, count: u32) -> Result<u64> {
    valid(object != 0 && count.cast_signed() > 0).map(|()| count.into())
}

exports! {
    fn hipUserObjectCreate(out: Out<Handle>, data: u64, destructor: Option<HostFunction>, count: u32, flags: u32) {
        let function = destructor.filter(|_| flags == NO_DESTRUCTOR_SYNC).ok_or(Error::InvalidValue)?;
        out.fill(|| with(|gpu| gpu.create_user_object(Callback::Host { function, data }, count.into())))
    }

    fn hipUserObjectRetain(object: Handle, count: u32) {
        with(|gpu| checked(object, count).map(|count| gpu.retain_user_object(object, count)))
    }

    fn hipUserObjectRelease(object: Handle, count: u32) {
        with(|gpu| gpu.release_user_object(object, checked(object, count)?))
    }

    fn hipGraphRetainUserObject(graph: Handle, object: Handle, count: u32, flags: u32) {
        let count = valid(flags <= MOVE).and(checked(object, count))?;
        with(|gpu| {
            *gpu.references_of(graph)?.entry(object).or_default() += count;
            gpu.retain_user_object(object, if flags == MOVE { 0 } else { count });
            Ok(())
        })
    }

    fn hipGraphReleaseUserObject(graph: Handle, object: Handle, count: u32) {
        let count = checked(object, count)?;
        with(|gpu| {
            let references = gpu.references_of(graph)?;
            let Some(held) = references.get_mut(&object).filter(|held| **held >= count) else { return Ok(()) };
            *held -= count;
            references.retain(|_, held| *held > 0);
            gpu.release_user_object(object, count)
        })
    }
}
