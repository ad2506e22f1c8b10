//! Stream capture: work given to a stream becomes nodes of a graph.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::table::{Handle, Object};
use super::{Gpu, Work};
use crate::status::{Error, Result, require, valid};
use crate::system::this_thread;

/// `hipStreamCaptureMode`: which threads must keep from calls that a graph couldn't repeat, such as `hipMalloc`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CaptureMode {
    Global = 0,
    ThreadLocal = 1,
    Relaxed = 2,
}

impl CaptureMode {
    pub fn from_code(code: u32) -> Result<CaptureMode> {
        let modes = [CaptureMode::Global, CaptureMode::ThreadLocal, CaptureMode::Relaxed];
        modes.get(code as usize).copied().ok_or(Error::InvalidValue)
    }
}

thread_local! {
    /// The mode of `hipThreadExchangeStreamCaptureMode`.
    pub static CAPTURE_MODE: Cell<CaptureMode> = const { Cell::new(CaptureMode::Global) };
}

/// A capture in progress, over one or more streams.
pub struct Capture {
    graph: Handle,
    /// Whether the graph is the runtime's until the capture ends.
    owns_graph: bool,
    origin: Handle,
    mode: CaptureMode,
    thread: u64,
    invalidated: bool,
}

impl Object for Capture {}

/// A place in a capture.
#[derive(Clone)]
pub struct Capturing {
    pub capture: Handle,
    /// The nodes that the next one depends on.
    pub frontier: Vec<Handle>,
}

/// What `hipStreamGetCaptureInfo` tells of a capturing stream.
pub struct CaptureInfo<'a> {
    pub id: Handle,
    pub invalidated: bool,
    pub graph: Handle,
    pub frontier: &'a [Handle],
}

impl Gpu {
    pub fn is_capturing(&mut self, stream: Handle) -> Result<bool> {
        Ok(self.stream(stream)?.capturing.is_some())
    }

    pub fn capture_info(&mut self, stream: Handle) -> Result<Option<CaptureInfo<'_>>> {
        let stream = self.resolve(stream)?;
        let Some(Capturing { capture: id, frontier }) = &self.streams.table.get(stream)?.capturing else {
            return Ok(None);
        };
        let &Capture { graph, invalidated, .. } = self.captures.get(*id)?;
        Ok(Some(CaptureInfo { id: *id, invalidated, graph, frontier }))
    }

    /// Begins to capture, into a new graph unless the program gives one.
    pub fn begin_capture(
        &mut self,
        stream: Handle,
        mode: CaptureMode,
        into: Option<Handle>,
        frontier: Vec<Handle>,
    ) -> Result {
        let origin = self.resolve(stream)?;
        require(!self.stream(origin)?.is_legacy(), Error::StreamCaptureUnsupported)?;
        require(!self.is_capturing(origin)?, Error::IllegalState)?;
        let graph = into.unwrap_or_else(|| self.create_graph());
        self.check_members(graph, &frontier)?;
        let owns_graph = into.is_none();
        let capture =
            self.captures.add(Capture { graph, owns_graph, origin, mode, thread: this_thread(), invalidated: false });
        self.stream(origin)?.capturing = Some(Capturing { capture, frontier });
        Ok(())
    }

    pub fn end_capture(&mut self, stream: Handle) -> Result<Handle> {
        let stream = self.resolve(stream)?;
        let id = self.stream(stream)?.capturing.as_ref().ok_or(Error::IllegalState)?.capture;
        let capture = self.captures.get(id)?;
        require(capture.origin == stream, Error::StreamCaptureUnmatched)?;
        require(
            capture.mode == CaptureMode::Relaxed || capture.thread == this_thread(),
            Error::StreamCaptureWrongThread,
        )?;
        let outcome =
            require(!capture.invalidated, Error::StreamCaptureInvalidated).and_then(|()| self.check_joined(stream));
        let graph = self.close_capture(id, outcome.is_ok())?;
        outcome.map(|()| graph)
    }

    /// Ends the capture that began on a stream that is being destroyed.
    pub(super) fn abandon_capture(&mut self, stream: Handle) -> Result {
        let begun = self.captures.select(|capture| capture.origin == stream);
        begun.into_iter().try_for_each(|capture| self.close_capture(capture, false).map(drop))
    }

    fn close_capture(&mut self, id: Handle, keep_graph: bool) -> Result<Handle> {
        let capture = self.captures.remove(id)?;
        for stream in self.streams.table.values_mut() {
            stream.capturing.take_if(|capturing| capturing.capture == id);
        }
        if capture.owns_graph && !keep_graph {
            self.destroy_graph(capture.graph)?;
        }
        Ok(capture.graph)
    }

    /// Every stream that was drawn into a capture must have been waited for by the one that began it.
    fn check_joined(&self, origin: Handle) -> Result {
        let Some(Capturing { capture, frontier }) = &self.streams.table.get(origin)?.capturing else { return Ok(()) };
        let (mut joined, mut unvisited) = (BTreeSet::new(), frontier.clone());
        while let Some(node) = unvisited.pop() {
            if joined.insert(node) {
                unvisited.extend(&self.node(node)?.dependencies);
            }
        }
        let others = self.streams.table.values().filter_map(|stream| stream.capturing.as_ref());
        let mut ends = others.filter(|other| other.capture == *capture).flat_map(|other| &other.frontier);
        require(ends.all(|end| joined.contains(end)), Error::StreamCaptureUnjoined)
    }

    /// Adds a node after a capturing stream's last.
    pub(super) fn capture(&mut self, stream: Handle, work: Work) -> Result {
        let info = self.capture_info(stream)?.ok_or(Error::IllegalState)?;
        require(!info.invalidated, Error::StreamCaptureInvalidated)?;
        let (graph, frontier) = (info.graph, info.frontier.to_vec());
        let node = self.add_node(graph, frontier, work)?;
        self.set_frontier(stream, vec![node], true)
    }

    /// Adds to, or replaces, the nodes that a capturing stream's next depends on.
    pub fn set_frontier(&mut self, stream: Handle, nodes: Vec<Handle>, replace: bool) -> Result {
        let graph = self.capture_info(stream)?.ok_or(Error::IllegalState)?.graph;
        valid(nodes.iter().all(|&node| self.node(node).is_ok_and(|node| node.graph == graph)))?;
        let frontier = &mut self.stream(stream)?.capturing.as_mut().ok_or(Error::IllegalState)?.frontier;
        frontier.retain(|node| !replace && !nodes.contains(node));
        frontier.extend(nodes);
        Ok(())
    }

    /// A stream waits for an event that was recorded in a capture, and so becomes part of that.
    pub(super) fn join_capture(&mut self, stream: Handle, event: Capturing) -> Result {
        let joining = self.stream(stream)?;
        if joining.is_legacy() {
            return self.invalidate(&[event.capture], Error::StreamCaptureImplicit);
        }
        let own = joining.capturing.get_or_insert(Capturing { capture: event.capture, frontier: Vec::new() }).capture;
        if own != event.capture {
            return self.invalidate(&[own, event.capture], Error::StreamCaptureMerge);
        }
        self.set_frontier(stream, event.frontier, false)
    }

    /// Refuses a call that acts at once, if it is on a capturing `stream` or the modes forbid it to this thread.
    pub fn forbid_in_capture(&mut self, stream: Option<Handle>) -> Result {
        let (thread, mode) = (this_thread(), CAPTURE_MODE.get());
        let mut captures = self.captures.select(|capture| match (mode, capture.mode) {
            (CaptureMode::Relaxed, _) | (_, CaptureMode::Relaxed) => false,
            (CaptureMode::Global, CaptureMode::Global) => true,
            _ => capture.thread == thread,
        });
        if let Some(stream) = stream {
            captures.extend(self.stream(stream)?.capturing.as_ref().map(|capturing| capturing.capture));
        }
        self.invalidate(&captures, Error::StreamCaptureUnsupported)
    }

    /// Refuses, with `error`, a call that no capture allows, whatever its mode and thread.
    pub fn forbid_in_any_capture(&mut self, error: Error) -> Result {
        self.invalidate(&self.captures.select(|_| true), error)
    }

    /// Spoils `captures` and fails with `error`, unless there are none.
    pub(super) fn invalidate(&mut self, captures: &[Handle], error: Error) -> Result {
        for &capture in captures {
            self.captures.get_mut(capture)?.invalidated = true;
        }
        require(captures.is_empty(), error)
    }
}
