//! Streams and host callbacks.

use super::conclude;
use crate::ffi::{HostFunction, In, Out, StreamCallback};
use crate::runtime::{Callback, Handle, Work, with};
use crate::status::{Error, Result, require, valid};

/// The least and the greatest priority. Streams share the GPU evenly whatever theirs is.
const PRIORITIES: (i32, i32) = (1, -1);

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
        valid(words > 0 && !mask.is_null()).and_then(|()| create(&out, 0, 0))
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
