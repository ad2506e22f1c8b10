//! The deprecated context API. As on ROCm, a context is only another name for a device.

use std::cell::RefCell;

use super::current_device;
use super::device::{device, reset, set_peer_access, synchronize};
use crate::ffi::Out;
use crate::runtime::{CURRENT_DEVICE, with};
use crate::status::{Error, Result, valid};

/// Where the numbers that stand for contexts begin.
const FIRST: u64 = 0x100;

thread_local! {
    /// The devices that were current before each push.
    static PUSHED: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

pub fn context_of(device: u32) -> u64 {
    FIRST + u64::from(device)
}

fn device_of(context: u64) -> Result<u32> {
    let ordinal = i32::try_from(context.wrapping_sub(FIRST)).ok();
    ordinal.and_then(|ordinal| device(ordinal).ok()).ok_or(Error::InvalidContext)
}

fn push(device: u32) -> Result {
    let before = CURRENT_DEVICE.replace(device);
    PUSHED.try_with(|pushed| pushed.borrow_mut().push(before)).map_err(|_| Error::Deinitialized)
}

fn pop() -> Result<u32> {
    let before = PUSHED.try_with(|pushed| pushed.borrow_mut().pop()).ok().flatten();
    Ok(CURRENT_DEVICE.replace(before.ok_or(Error::InvalidContext)?))
}

exports! {
    fn hipCtxCreate(out: Out<u64>, _flags: u32, ordinal: i32) {
        let device = device(ordinal)?;
        out.fill(|| push(device).map(|()| context_of(device)))
    }

    fn hipCtxDestroy(context: u64) {
        if device_of(context)? == current_device() {
            // It may have been made current without a push.
            let _ = pop();
        }
        Ok(())
    }

    fn hipCtxPushCurrent(context: u64) {
        push(device_of(context)?)
    }

    fn hipCtxPopCurrent(out: Out<u64>) {
        pop().map(|device| out.offer(context_of(device)))
    }

    fn hipCtxGetCurrent(out: Out<u64>) {
        out.set(context_of(current_device()))
    }

    fn hipCtxGetDevice(out: Out<u32>) {
        out.set(current_device())
    }

    fn hipCtxSynchronize() {
        synchronize()
    }

    fn hipCtxGetFlags(out: Out<u32>) {
        with(|gpu| out.set(gpu.settings.flags))
    }

    fn hipCtxEnablePeerAccess(peer: u64, flags: u32) {
        set_peer_access(device_of(peer)? as i32, flags, true)
    }

    fn hipCtxDisablePeerAccess(peer: u64) {
        set_peer_access(device_of(peer)? as i32, 0, false)
    }

    fn hipCtxSetCurrent(context: u64) {
        CURRENT_DEVICE.set(if context == 0 { 0 } else { device_of(context)? });
        Ok(())
    }

    fn hipDevicePrimaryCtxRetain(out: Out<u64>, ordinal: i32) {
        out.set(context_of(device(ordinal)?))
    }

    fn hipDevicePrimaryCtxRelease(ordinal: i32) {
        device(ordinal).map(drop)
    }

    fn hipDevicePrimaryCtxReset(ordinal: i32) {
        reset(device(ordinal)?)
    }

    /// The primary context is always active.
    fn hipDevicePrimaryCtxSetFlags(ordinal: i32, _flags: u32) {
        device(ordinal).and(Err(Error::ContextAlreadyInUse))
    }

    fn hipDevicePrimaryCtxGetState(ordinal: i32, flags: Out<u32>, active: Out<i32>) {
        valid(!flags.is_null() && !active.is_null())?;
        with(|gpu| gpu.device(ordinal).and(flags.set(gpu.settings.flags)).and(active.set(1)))
    }
}
