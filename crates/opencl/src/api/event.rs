//! Events.

use lanedb_hip::driver::In;
use opencl_sys::*;

use super::queue::read_events;
use crate::objects::{Event, Handle, create, get, release, retain};
use crate::status::{require, valid};

creators! {
    fn clCreateUserEvent(context: Handle) {
        Ok(create(Event::for_user(get(context)?)).handle)
    }
}

actions! {
    fn clSetUserEventStatus(event: Handle, status: cl_int) {
        let event = get::<Event>(event)?;
        require(event.queue.is_none(), CL_INVALID_EVENT)?;
        valid(status <= CL_COMPLETE).and_then(|()| event.set(status))
    }

    fn clWaitForEvents(count: u32, list: In<Handle>) {
        let events = read_events(count, list)?;
        let first = events.first().ok_or(CL_INVALID_VALUE)?;
        require(events.iter().all(|event| event.context == first.context), CL_INVALID_CONTEXT)?;
        Event::wait(&events)
    }

    fn clRetainEvent(event: Handle) {
        retain::<Event>(event)
    }

    fn clReleaseEvent(event: Handle) {
        release::<Event>(event)
    }

    fn clSetEventCallback(event: Handle, stage: cl_int, function: Option<extern "C" fn(Handle, cl_int, u64)>, data: u64) {
        let event = get::<Event>(event)?;
        let function = function.filter(|_| matches!(stage, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE)).ok_or(CL_INVALID_VALUE)?;
        let kept = event.clone();
        event.call_back(stage, move |status| function(kept.handle, status, data));
        Ok(())
    }
}

queries! {
    fn clGetEventInfo(event: Handle, name: cl_event_info) {
        let event = get::<Event>(event)?;
        match name {
            CL_EVENT_COMMAND_QUEUE => event.queue.as_ref().map_or(0, |queue| queue.handle).into(),
            CL_EVENT_CONTEXT => event.context.handle.into(),
            CL_EVENT_COMMAND_TYPE => event.command_type.into(),
            CL_EVENT_COMMAND_EXECUTION_STATUS => event.status()?.into(),
            CL_EVENT_REFERENCE_COUNT => event.count().into(),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }

    fn clGetEventProfilingInfo(event: Handle, name: cl_profiling_info) {
        let event = get::<Event>(event)?;
        match name {
            CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => event.time(0)?.into(),
            CL_PROFILING_COMMAND_START => event.time(1)?.into(),
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => event.time(2)?.into(),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }
}
