//! Queues, markers and barriers, and what all calls that enqueue share.

use lanedb_hip::driver::{In, Out};
use opencl_sys::*;

use crate::call::{pairs, properties};
use crate::objects::{Command, Context, Event, Handle, Ordering, Queue, Ref, create, get, release, retain};
use crate::status::{Error, Result, require, valid};

/// What a queue may be.
pub const QUEUE_FLAGS: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

/// The last three parameters of a call that enqueues: how many events it waits for, those, and where its own goes.
pub struct Events(pub u32, pub In<Handle>, pub Out<Handle>);

/// Gives a queue the command that `make` makes for it.
pub fn enqueue(
    queue: Handle,
    Events(count, list, event): Events,
    make: impl FnOnce(&Queue) -> Result<Command>,
) -> Result {
    let queue = get::<Queue>(queue)?;
    require((count == 0) == list.is_null(), CL_INVALID_EVENT_WAIT_LIST)?;
    let events = read_events(count, list).map_err(|error| Error { code: CL_INVALID_EVENT_WAIT_LIST, ..error })?;
    require(events.iter().all(|event| event.context == queue.context), CL_INVALID_CONTEXT)?;
    make(&queue)?.enqueue(&queue, &events, !event.is_null())?.into_iter().for_each(|made| event.offer(made));
    Ok(())
}

pub fn read_events(count: u32, list: In<Handle>) -> Result<Vec<Ref<Event>>> {
    // SAFETY: every call that takes events says how many.
    unsafe { list.list(count as usize) }?.into_iter().map(get).collect()
}

fn mark(queue: Handle, events: Events, ordering: Ordering) -> Result {
    let kind = if ordering == Ordering::Marker { CL_COMMAND_MARKER } else { CL_COMMAND_BARRIER };
    enqueue(queue, events, |_| Ok(Command { kind, ordering, ..Command::default() }))
}

fn create_queue(context: Handle, device: Handle, flags: u64, properties: Vec<u64>) -> Result<Handle> {
    let context = get::<Context>(context)?;
    let device = context.device(device)?;
    valid(flags & !(QUEUE_FLAGS | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT) == 0)?;
    require(flags & !QUEUE_FLAGS == 0, CL_INVALID_QUEUE_PROPERTIES)?;
    Ok(create(Queue::new(context, device, flags, properties)).handle)
}

creators! {
    fn clCreateCommandQueue(context: Handle, device: Handle, flags: u64) {
        create_queue(context, device, flags, Vec::new())
    }

    fn clCreateCommandQueueWithProperties(context: Handle, device: Handle, list: In<u64>) {
        let (properties, mut flags) = (properties(list), 0);
        for &[name, value] in pairs(&properties, CL_INVALID_VALUE)? {
            require(name != CL_QUEUE_SIZE.into(), CL_INVALID_QUEUE_PROPERTIES)?;
            flags = valid(name == CL_QUEUE_PROPERTIES.into()).map(|()| value)?;
        }
        create_queue(context, device, flags, properties)
    }
}

actions! {
    fn clRetainCommandQueue(queue: Handle) {
        retain::<Queue>(queue)
    }

    fn clReleaseCommandQueue(queue: Handle) {
        release::<Queue>(queue)
    }

    /// Commands are sent as soon as they can be.
    fn clFlush(queue: Handle) {
        get::<Queue>(queue).map(drop)
    }

    fn clFinish(queue: Handle) {
        get::<Queue>(queue)?.finish()
    }

    fn clEnqueueMarker(queue: Handle, event: Out<Handle>) {
        valid(!event.is_null())?;
        mark(queue, Events(0, In::NULL, event), Ordering::Marker)
    }

    fn clEnqueueMarkerWithWaitList(queue: Handle, count: u32, waits: In<Handle>, event: Out<Handle>) {
        mark(queue, Events(count, waits, event), Ordering::Marker)
    }

    fn clEnqueueBarrier(queue: Handle) {
        mark(queue, Events(0, In::NULL, Out::NULL), Ordering::Barrier)
    }

    fn clEnqueueBarrierWithWaitList(queue: Handle, count: u32, waits: In<Handle>, event: Out<Handle>) {
        mark(queue, Events(count, waits, event), Ordering::Barrier)
    }

    fn clEnqueueWaitForEvents(queue: Handle, count: u32, waits: In<Handle>) {
        valid(!read_events(count, waits)?.is_empty())?;
        mark(queue, Events(count, waits, Out::NULL), Ordering::Barrier)
    }
}

queries! {
    fn clGetCommandQueueInfo(queue: Handle, name: cl_command_queue_info) {
        let queue = get::<Queue>(queue)?;
        match name {
            CL_QUEUE_CONTEXT => queue.context.handle.into(),
            CL_QUEUE_DEVICE => queue.device.handle.into(),
            CL_QUEUE_REFERENCE_COUNT => queue.count().into(),
            CL_QUEUE_PROPERTIES => queue.flags.into(),
            CL_QUEUE_PROPERTIES_ARRAY => queue.properties.clone().into(),
            CL_QUEUE_DEVICE_DEFAULT => 0u64.into(),
            CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE.into()),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }
}
