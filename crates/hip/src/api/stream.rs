//! Streams and host callbacks.

use super::conclude;
use super::launch::PRIORITY;
use crate::ffi::{HostFunction, In, Out, StreamCallback};
use crate::runtime::{Callback, Handle, Work, with};
use crate::status::{Error, Result, require, valid};

/// The least and the greatest priority. Streams share the GPU evenly whatever theirs is.
const PRIORITIES: (i32, i32) = (1, -1);
/// `hipLaunchAttributeSynchronizationPolicy`.
const WAIT_POLICY: u32 = 3;

fn create(out: &Out<Handle>, flags: u32, priority: i32) -> Result {
    out.fill(|| with(|gpu| gpu.create_stream(flags, priority.clamp(PRIORITIES.1, PRIORITIES.0))))
}

#[unsafe(no_mangle)]
extern "C" fn hipGetStreamDeviceId(stream: Handle) -> i32 {
    let mut device = -1;
    conclude("hipGetStreamDeviceId", || with(|gpu| gpu.stream(stream).map(|stream| device = stream.device as i32)));
    device
}

exports! {
    fn hipStreamCreate(out: Out<Handle>) {
        create(&out, 0, 0)
    }

    fn hipStreamCreateWithFlags(out: Out<Handle>, flags: u32) {
        create(&out, flags, 0)
    }

    fn hipStreamCreateWithPriority(out: Out<Handle>, flags: u32, priority: i32) {
        create(&out, flags, priority)
    }

    /// A mask says where kernels run, which they can't observe here.
    fn hipExtStreamCreateWithCUMask(out: Out<Handle>, words: u32, mask: In<u32>) {
        // SAFETY: the caller passes `words` words.
        let units = valid(words > 0).and_then(|()| unsafe { mask.list(words as usize) })?;
        create(&out, 0, 0)?;
        let units = Some(units).filter(|it| it.iter().any(|&word| word != 0));
        with(|gpu| gpu.stream(out.get()?).map(|stream| stream.units = units))
    }

    fn hipExtStreamGetCUMask(stream: Handle, words: u32, out: Out<u32>) {
        with(|gpu| {
            let count = gpu.description()?.chip.compute_units;
            let given = valid(words >= count.div_ceil(32)).and(gpu.stream(stream))?.units.as_deref();
            let word = |index: u32| {
                let all = ((1u64 << count.saturating_sub(32 * index).min(32)) - 1) as u32;
                all & given.map_or(u32::MAX, |given| given.get(index as usize).copied().unwrap_or(0))
            };
            // SAFETY: the caller passes room for `words` words.
            unsafe { out.set_all((0..count.div_ceil(32)).map(word)) }
        })
    }

    fn hipStreamGetAttribute(stream: Handle, attribute: u32, out: Out<i32>) {
        with(|gpu| match (attribute, gpu.stream_or(stream, Error::InvalidHandle)?) {
            (WAIT_POLICY, stream) => out.set(stream.wait_policy),
            (PRIORITY, stream) => out.set(stream.priority),
            _ => Err(Error::InvalidValue),
        })
    }

    fn hipStreamSetAttribute(stream: Handle, attribute: u32, value: In<i32>) {
        let policy = value.get().ok().filter(|policy| attribute == WAIT_POLICY && (1..=4).contains(policy));
        let policy = policy.ok_or(Error::InvalidValue)?;
        with(|gpu| gpu.stream_or(stream, Error::InvalidHandle).map(|stream| stream.wait_policy = policy))
    }

    fn hipStreamCopyAttributes(to: Handle, from: Handle) {
        with(|gpu| {
            let policy = gpu.stream_or(from, Error::InvalidHandle)?.wait_policy;
            gpu.stream_or(to, Error::InvalidHandle).map(|stream| stream.wait_policy = policy)
        })
    }

    fn hipStreamDestroy(stream: Handle) {
        with(|gpu| gpu.drain_stream(stream))?;
        with(|gpu| gpu.destroy_stream(stream))
    }

    fn hipDeviceGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) {
        least.offer(PRIORITIES.0);
        greatest.offer(PRIORITIES.1);
        Ok(())
    }

    fn hipStreamGetFlags | hipStreamGetFlags_spt(stream: Handle, out: Out<u32>) {
        with(|gpu| out.set(gpu.stream(stream)?.flags))
    }

    fn hipStreamGetDevice(stream: Handle, out: Out<u32>) {
        with(|gpu| out.set(gpu.stream(stream)?.device))
    }

    fn hipStreamGetId(stream: Handle, out: Out<u64>) {
        with(|gpu| gpu.stream_or(stream, Error::InvalidHandle).map(drop).and_then(|()| out.set(gpu.resolve(stream)?)))
    }

    fn hipStreamGetPriority | hipStreamGetPriority_spt(stream: Handle, out: Out<i32>) {
        with(|gpu| out.set(gpu.stream(stream)?.priority))
    }

    fn hipStreamQuery | hipStreamQuery_spt(stream: Handle) {
        with(|gpu| gpu.query_stream(stream))
    }

    fn hipStreamSynchronize | hipStreamSynchronize_spt(stream: Handle) {
        with(|gpu| gpu.await_stream(stream))
    }

    fn hipStreamWaitEvent | hipStreamWaitEvent_spt(stream: Handle, event: Handle, flags: u32) {
        valid(flags <= 1).and_then(|()| with(|gpu| gpu.wait_for_event(stream, event)))
    }

    fn hipLaunchHostFunc | hipLaunchHostFunc_spt(stream: Handle, function: Option<HostFunction>, data: u64) {
        let function = function.ok_or(Error::InvalidValue)?;
        with(|gpu| gpu.submit(stream, Work::Host(Callback::Host { function, data })))
    }

    fn hipStreamAddCallback | hipStreamAddCallback_spt(
        stream: Handle,
        function: Option<StreamCallback>,
        data: u64,
        flags: u32,
    ) {
        let function = function.filter(|_| flags == 0).ok_or(Error::InvalidValue)?;
        with(|gpu| {
            require(!gpu.is_capturing(stream)?, Error::StreamCaptureUnsupported)?;
            gpu.submit(stream, Work::Host(Callback::Stream { function, stream, data }))
        })
    }
}
