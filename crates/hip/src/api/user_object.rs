//! Objects of the program's that graphs keep alive.

use crate::ffi::{HostFunction, Out};
use crate::runtime::{Callback, Handle, with};
use crate::status::{Error, valid};

/// `hipUserObjectNoDestructorSync`, which every object must have.
const NO_DESTRUCTOR_SYNC: u32 = 1;
/// `hipGraphUserObjectMove`.
const MOVE: u32 = 1;

exports! {
    fn hipUserObjectCreate(out: Out<Handle>, data: u64, destructor: Option<HostFunction>, count: u32, flags: u32) {
        let function = destructor.filter(|_| flags == NO_DESTRUCTOR_SYNC).ok_or(Error::InvalidValue)?;
        out.fill(|| with(|gpu| gpu.create_user_object(Callback::Host { function, data }, count.into())))
    }

    fn hipUserObjectRetain(object: Handle, count: u32) {
        with(|gpu| valid(count > 0).and(gpu.retain_user_object(object, count.into())))
    }

    fn hipUserObjectRelease(object: Handle, count: u32) {
        with(|gpu| valid(count > 0).and(gpu.release_user_object(object, count.into())))
    }

    fn hipGraphRetainUserObject(graph: Handle, object: Handle, count: u32, flags: u32) {
        valid(count > 0 && flags <= MOVE)?;
        with(|gpu| {
            gpu.references_of(graph)?;
            gpu.retain_user_object(object, if flags == MOVE { 0 } else { count.into() })?;
            *gpu.references_of(graph)?.entry(object).or_default() += u64::from(count);
            Ok(())
        })
    }

    fn hipGraphReleaseUserObject(graph: Handle, object: Handle, count: u32) {
        with(|gpu| {
            let references = gpu.references_of(graph)?;
            let held = references.get_mut(&object).ok_or(Error::InvalidValue)?;
            *held = held.checked_sub(count.into()).ok_or(Error::InvalidValue)?;
            references.retain(|_, held| *held > 0);
            gpu.release_user_object(object, count.into())
        })
    }
}
