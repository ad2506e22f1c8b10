//! Capturing streams into graphs.

use crate::ffi::{In, Out};
use crate::runtime::{CAPTURE_MODE, CaptureMode, Handle, with};
use crate::status::{Result, valid};

/// Stores a stream's `hipStreamCaptureStatus`, and if it is capturing gives its capture's id, graph and last nodes.
fn info(stream: Handle, status: &Out<u32>, tell: impl FnOnce(u64, Handle, &[Handle])) -> Result {
    with(|gpu| {
        gpu.require_no_blocking_capture(stream)?;
        let Some(info) = gpu.capture_info(stream)? else { return status.set(0) };
        tell(info.id, info.graph, info.frontier);
        status.set(if info.invalidated { 2 } else { 1 })
    })
}

exports! {
    fn hipStreamBeginCapture | hipStreamBeginCapture_spt(stream: Handle, mode: u32) {
        with(|gpu| gpu.begin_capture(stream, CaptureMode::from_code(mode)?, None, Vec::new()))
    }

    fn hipStreamBeginCaptureToGraph(
        stream: Handle,
        graph: Handle,
        after: In<Handle>,
        _edges: u64,
        count: usize,
        mode: u32,
    ) {
        // SAFETY: the caller passes `count` nodes.
        let after = unsafe { after.list(count) }?;
        with(|gpu| gpu.begin_capture(stream, CaptureMode::from_code(mode)?, Some(graph), after))
    }

    fn hipStreamEndCapture | hipStreamEndCapture_spt(stream: Handle, out: Out<Handle>) {
        out.set(0)?;
        out.set(with(|gpu| gpu.end_capture(stream))?)
    }

    fn hipStreamIsCapturing | hipStreamIsCapturing_spt(stream: Handle, status: Out<u32>) {
        info(stream, &status, |_, _, _| {})
    }

    fn hipStreamGetCaptureInfo | hipStreamGetCaptureInfo_spt(stream: Handle, status: Out<u32>, id_out: Out<u64>) {
        info(stream, &status, |id, _, _| id_out.offer(id))
    }

    fn hipStreamGetCaptureInfo_v2 | hipStreamGetCaptureInfo_v2_spt(
        stream: Handle,
        status: Out<u32>,
        id_out: Out<u64>,
        graph_out: Out<Handle>,
        nodes: Out<*const Handle>,
        count: Out<usize>,
    ) {
        info(stream, &status, |id, graph, frontier| {
            id_out.offer(id);
            graph_out.offer(graph);
            nodes.offer(frontier.as_ptr());
            count.offer(frontier.len());
        })
    }

    fn hipStreamUpdateCaptureDependencies(stream: Handle, nodes: In<Handle>, count: usize, flags: u32) {
        // SAFETY: the caller passes `count` nodes.
        let nodes = unsafe { nodes.list(count) }?;
        valid(flags <= 1).and_then(|()| with(|gpu| gpu.set_frontier(stream, nodes, flags == 1)))
    }

    fn hipThreadExchangeStreamCaptureMode(mode: Out<u32>) {
        mode.set(CAPTURE_MODE.replace(CaptureMode::from_code(mode.get()?)?) as u32)
    }
}
