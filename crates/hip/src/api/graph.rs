//! Graphs: their shape, and launching them.

use super::cuda::is_cuda;
use crate::ffi::{In, Out};
use crate::runtime::{Gpu, Handle, Work, with};
use crate::status::{Error, Result, valid};

/// `hipGraphInstantiateParams`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Instantiation {
    culprit: Handle,
    flags: u64,
    result: u32,
    stream: Handle,
}

/// Answers a request for a list: its length if there is no array, else as much as fits and nulls after that.
fn answer(array: &Out<Handle>, count: &Out<usize>, list: &[Handle]) -> Result {
    if array.is_null() {
        return count.set(list.len());
    }
    let capacity = count.get()?;
    // SAFETY: every call that asks for a list passes an array with room for `*count` handles.
    unsafe { array.set_all(list.iter().copied().chain(std::iter::repeat(0)).take(capacity)) }?;
    count.set(capacity.min(list.len()))
}

fn set_edges(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize, present: bool) -> Result {
    // SAFETY: both calls that change edges pass two arrays of `count` nodes.
    let edges = unsafe { from.list(count)?.into_iter().zip(to.list(count)?) };
    with(|gpu| edges.into_iter().try_for_each(|(from, to)| gpu.set_edge(graph, from, to, present)))
}

fn instantiate(out: &Out<Handle>, graph: Handle, flags: u64) -> Result {
    // ROCm takes only one flag at a time.
    valid(flags <= 0xf && (flags.count_ones() <= 1 || is_cuda()))?;
    out.fill(|| with(|gpu| gpu.instantiate(graph, flags)))
}

/// An executable graph's copy of a kernel, copy or fill node: those can be switched off.
fn switchable(gpu: &Gpu, executable: Handle, node: Handle) -> Result<Handle> {
    let node = gpu.executable_node(executable, node)?;
    valid(matches!(gpu.node(node)?.work, Work::Kernel(_) | Work::Copy(_) | Work::Fill(_))).map(|()| node)
}

exports! {
    fn hipGraphCreate(out: Out<Handle>, flags: u32) {
        out.fill(|| with(|gpu| valid(flags == 0).map(|()| gpu.create_graph())))
    }

    fn hipGraphDestroy(graph: Handle) {
        with(|gpu| gpu.destroy_graph(graph))
    }

    fn hipGraphClone(out: Out<Handle>, graph: Handle) {
        out.fill(|| with(|gpu| gpu.clone_graph(graph)))
    }

    fn hipGraphNodeFindInClone(out: Out<Handle>, node: Handle, clone: Handle) {
        with(|gpu| out.set(gpu.copy_of(node, clone)?))
    }

    fn hipGraphDestroyNode(node: Handle) {
        with(|gpu| gpu.destroy_node(node))
    }

    fn hipGraphNodeGetType(node: Handle, out: Out<u32>) {
        with(|gpu| out.set(gpu.node(node)?.work.node_type()))
    }

    fn hipGraphAddDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) {
        set_edges(graph, from, to, count, true)
    }

    fn hipGraphRemoveDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) {
        set_edges(graph, from, to, count, false)
    }

    fn hipGraphGetNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) {
        with(|gpu| answer(&nodes, &count, gpu.nodes(graph)?))
    }

    fn hipGraphGetRootNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) {
        with(|gpu| {
            let mut roots = gpu.nodes(graph)?.to_vec();
            roots.retain(|&node| gpu.node(node).is_ok_and(|node| node.dependencies.is_empty()));
            answer(&nodes, &count, &roots)
        })
    }

    fn hipGraphGetEdges(graph: Handle, from: Out<Handle>, to: Out<Handle>, count: Out<usize>) {
        valid(from.is_null() == to.is_null())?;
        let (sources, targets): (Vec<_>, Vec<_>) = with(|gpu| gpu.edges(graph))?.into_iter().unzip();
        answer(&from, &count, &sources).and(answer(&to, &count, &targets))
    }

    fn hipGraphNodeGetDependencies(node: Handle, nodes: Out<Handle>, count: Out<usize>) {
        with(|gpu| answer(&nodes, &count, &gpu.node(node)?.dependencies))
    }

    fn hipGraphNodeGetDependentNodes(node: Handle, nodes: Out<Handle>, count: Out<usize>) {
        let edges = with(|gpu| gpu.edges(gpu.node(node)?.graph))?;
        answer(
            &nodes,
            &count,
            &edges.into_iter().filter(|&(from, _)| from == node).map(|(_, to)| to).collect::<Vec<_>>(),
        )
    }

    fn hipGraphInstantiate(out: Out<Handle>, graph: Handle, _culprit: u64, _log: u64, _log_size: usize) {
        instantiate(&out, graph, 0)
    }

    fn hipGraphInstantiateWithFlags(out: Out<Handle>, graph: Handle, flags: u64) {
        instantiate(&out, graph, flags)
    }

    fn hipGraphInstantiateWithParams(out: Out<Handle>, graph: Handle, parameters: Out<Instantiation>) {
        let given = parameters.get()?;
        let outcome = instantiate(&out, graph, given.flags);
        parameters.set(Instantiation { culprit: 0, result: outcome.is_err().into(), ..given }).and(outcome)
    }

    fn hipGraphExecDestroy(executable: Handle) {
        with(|gpu| gpu.destroy_executable(executable))
    }

    fn hipGraphExecGetFlags(executable: Handle, out: Out<u64>) {
        with(|gpu| out.set(gpu.executable(executable)?.flags))
    }

    fn hipGraphExecUpdate(executable: Handle, graph: Handle, culprit: Out<Handle>, result: Out<u32>) {
        valid(!result.is_null())?;
        let Some((mismatch, node)) = with(|gpu| gpu.update_executable(executable, graph))? else {
            return result.set(0);
        };
        culprit.offer(node);
        result.set(mismatch as u32).and(Err(Error::GraphExecUpdateFailure))
    }

    fn hipGraphNodeSetEnabled(executable: Handle, node: Handle, enabled: u32) {
        with(|gpu| gpu.enable_node(switchable(gpu, executable, node)?, enabled != 0))
    }

    fn hipGraphNodeGetEnabled(executable: Handle, node: Handle, out: Out<u32>) {
        with(|gpu| out.set(gpu.node(switchable(gpu, executable, node)?)?.enabled.into()))
    }

    /// Its kernels were loaded as their nodes were made.
    fn hipGraphUpload(executable: Handle, stream: Handle) {
        with(|gpu| gpu.executable(executable).map(drop).and(gpu.stream(stream).map(drop)))
    }

    fn hipGraphLaunch | hipGraphLaunch_spt(executable: Handle, stream: Handle) {
        with(|gpu| gpu.launch_graph(gpu.executable(executable)?.graph, stream))
    }
}
