//! Events.

use crate::ffi::Out;
use crate::runtime::{Handle, Work, with};
use crate::status::valid;

exports! {
    fn hipEventCreate(out: Out<Handle>) {
        out.fill(|| with(|gpu| gpu.create_event(0)))
    }

    fn hipEventCreateWithFlags(out: Out<Handle>, flags: u32) {
        out.fill(|| with(|gpu| gpu.create_event(flags)))
    }

    fn hipEventDestroy(event: Handle) {
        with(|gpu| gpu.destroy_event(event))
    }

    fn hipEventRecord | hipEventRecord_spt(event: Handle, stream: Handle) {
        with(|gpu| gpu.record_event(event, stream))
    }

    fn hipEventQuery(event: Handle) {
        with(|gpu| gpu.query_event(event))
    }

    fn hipEventSynchronize(event: Handle) {
        with(|gpu| gpu.await_event(event))
    }

    fn hipEventRecordWithFlags(event: Handle, stream: Handle, flags: u32) {
        const EXTERNAL: u32 = 1;
        valid(flags <= EXTERNAL)?;
        with(|gpu| {
            let as_node = flags == EXTERNAL && gpu.is_capturing(stream)?;
            if as_node { gpu.submit(stream, Work::RecordEvent(event)) } else { gpu.record_event(event, stream) }
        })
    }

    fn hipEventElapsedTime(out: Out<f32>, start: Handle, stop: Handle) {
        out.fill(|| with(|gpu| gpu.elapsed_milliseconds(start, stop)))
    }
}
