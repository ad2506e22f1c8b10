//! Events: names for points in streams.

use lanedb_wire::{Call, Operation, Point, Request};

use super::capture::Capturing;
use super::interprocess::{SharedEvent, SharedHandle};
use super::table::{Handle, Object};
use super::{CURRENT_DEVICE, Gpu};
use crate::status::{Error, Result, require, valid};

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;
/// Blocking, timing, interprocess, and the three that choose a fence.
const ALL_FLAGS: u32 = 7 | FENCES;
const FENCES: u32 = 0xe000_0000;

pub struct Event {
    /// Only its streams can record it.
    device: u32,
    timed: bool,
    last: Option<Record>,
    is_shareable: bool,
    /// What other processes know it by, and the device that it was shared on.
    shared: Option<(SharedEvent, u32)>,
}

#[derive(Clone)]
enum Record {
    At(Point),
    Captured(Capturing),
}

impl Object for Event {
    const UNKNOWN: Error = Error::InvalidHandle;
    const NAME: Option<&str> = Some("event");
}

impl Gpu {
    pub fn create_event(&mut self, flags: u32) -> Result<Handle> {
        let timed = flags & DISABLE_TIMING == 0;
        valid(flags & !ALL_FLAGS == 0 && (flags & FENCES).count_ones() <= 1 && !(timed && flags & INTERPROCESS != 0))?;
        let (device, is_shareable) = (CURRENT_DEVICE.get(), flags & INTERPROCESS != 0);
        Ok(self.events.add(Event { device, timed, last: None, is_shareable, shared: None }))
    }

    pub fn export_event(&mut self, handle: Handle, device: u32) -> Result<SharedHandle> {
        let event = self.events.get(handle)?;
        require(event.is_shareable, Error::InvalidConfiguration)?;
        if let Some((shared, _)) = &event.shared {
            return shared.handle();
        }
        let mut shared = self.share_event(None, device)?;
        if self.event_point(handle)?.is_some() {
            self.run_after_all(device, shared.record()?)?;
        }
        self.events.get_mut(handle)?.shared.insert((shared, device)).0.handle()
    }

    pub fn import_event(&mut self, handle: &SharedHandle, device: u32) -> Result<Handle> {
        let shared = Some((self.share_event(Some(handle), device)?, device));
        Ok(self.events.add(Event { device, timed: false, last: None, is_shareable: true, shared }))
    }

    pub fn destroy_event(&mut self, event: Handle) -> Result {
        if let Some((shared, device)) = self.events.remove(event)?.shared {
            self.unshare_event(shared, device)?;
        }
        self.connection.send(&Request::ForgetEvent { event })
    }

    pub fn check_event(&self, event: Handle) -> Result {
        self.events.get(event).map(drop)
    }

    pub fn record_event(&mut self, event: Handle, stream: Handle) -> Result {
        self.check_event(event)?;
        let record = match self.stream(stream)?.capturing.clone() {
            Some(capturing) => Record::Captured(capturing),
            None => {
                if self.stream(stream)?.device != self.events.get(event)?.device {
                    return Err(
                        Error::InvalidHandle.misuse("the event was created on another device than the stream", None)
                    );
                }
                let operation = self.stamp(event)?;
                Record::At(self.enqueue(stream, Vec::new(), operation)?)
            }
        };
        self.events.get_mut(event)?.last = Some(record);
        Ok(())
    }

    /// The operation that records an event.
    pub(super) fn stamp(&mut self, event: Handle) -> Result<Operation> {
        match self.events.get_mut(event)? {
            Event { shared: Some((shared, _)), .. } => shared.record(),
            Event { timed: true, .. } => Ok(Operation::Stamp { event }),
            _ => Ok(Operation::Marker),
        }
    }

    pub(super) fn set_event(&mut self, event: Handle, point: Point) -> Result {
        self.events.get_mut(event)?.last = Some(Record::At(point));
        Ok(())
    }

    /// Where an event was last recorded, if it ever was outside a capture.
    pub(super) fn event_point(&mut self, event: Handle) -> Result<Option<Point>> {
        if let Some(mut shared) = self.events.get_mut(event)?.shared.take() {
            let foreign = self.foreign_record(&mut shared.0);
            self.events.get_mut(event)?.shared = Some(shared);
            foreign?.map_or(Ok(()), |point| self.set_event(event, point))?;
        }
        match self.events.get(event)?.last.clone() {
            Some(Record::At(point)) => Ok(Some(point)),
            Some(Record::Captured(Capturing { capture, .. })) if self.captures.get(capture).is_ok() => {
                self.invalidate(&[capture], Error::CapturedEvent).map(|()| None)
            }
            _ => Ok(None),
        }
    }

    /// Makes a stream's later work follow an event.
    pub fn wait_for_event(&mut self, stream: Handle, event: Handle) -> Result {
        self.stream_or(stream, Error::InvalidHandle)?;
        if let Some(Record::Captured(captured)) = self.events.get(event)?.last.clone()
            && self.captures.get(captured.capture).is_ok()
        {
            return self.join_capture(stream, captured);
        }
        let capturing = self.is_capturing(stream)?;
        match self.event_point(event)? {
            Some(_) if capturing => self.submit(stream, super::Work::WaitEvent(event)),
            Some(point) => self.enqueue(stream, vec![point], Operation::Marker).map(drop),
            None => Ok(()),
        }
    }

    pub fn query_event(&mut self, event: Handle) -> Result {
        self.event_point(event)?.map_or(Ok(()), |point| self.query_for_program(vec![point]))
    }

    /// Has the current call wait for an event.
    pub fn await_event(&mut self, event: Handle) -> Result {
        let point = self.event_point(event)?;
        self.awaited.extend(point);
        Ok(())
    }

    pub fn elapsed_milliseconds(&mut self, start: Handle, stop: Handle) -> Result<f32> {
        if self.events.get(start)?.device != self.events.get(stop)?.device {
            return Err(Error::InvalidHandle.misuse("the events were created on different devices", None));
        }
        let mut points = Vec::new();
        for event in [start, stop] {
            require(self.events.get(event)?.timed, Error::InvalidHandle)?;
            points.push(self.event_point(event)?.ok_or(Error::InvalidHandle)?);
        }
        self.query_for_program(points)?;
        let time = |event| self.connection.ask(Call::EventTime { event });
        Ok((time(stop)?.wrapping_sub(time(start)?) as i64 as f64 / 1e6) as f32)
    }
}
