//! Graphs and their nodes. An executable graph is a private copy of the one that it was made from.

use std::collections::{BTreeMap, BTreeSet};

use super::table::{Handle, Object, Table};
use super::{Gpu, Work};
use crate::status::{Error, Result, require, valid};

#[derive(Default)]
pub struct Graphs {
    graphs: Table<Graph>,
    nodes: Table<Node>,
    executables: Table<Executable>,
}

#[derive(Default)]
struct Graph {
    /// Oldest first.
    nodes: Vec<Handle>,
    /// Its node for each node of the graph that it is a copy of.
    copies: BTreeMap<Handle, Handle>,
    /// How many references it holds to each user object.
    references: BTreeMap<Handle, u64>,
}

pub struct Node {
    pub graph: Handle,
    pub work: Work,
    pub dependencies: Vec<Handle>,
    pub enabled: bool,
}

pub struct Executable {
    pub graph: Handle,
    pub flags: u64,
    /// The graph that it was made from.
    source: Handle,
}

impl Object for Graph {}
impl Object for Node {}
impl Object for Executable {}

/// Why an executable graph can't take another graph's parameters, as a `hipGraphExecUpdateResult`.
#[derive(Clone, Copy)]
pub enum Mismatch {
    Topology = 2,
    NodeType = 3,
    Parameters = 5,
}

impl Gpu {
    pub fn create_graph(&mut self) -> Handle {
        self.graphs.graphs.add(Graph::default())
    }

    pub fn destroy_graph(&mut self, graph: Handle) -> Result {
        let Graph { nodes, references, .. } = self.graphs.graphs.remove(graph)?;
        for node in nodes {
            let work = self.graphs.nodes.remove(node)?.work;
            self.discard(work)?;
        }
        references.into_iter().try_for_each(|(object, count)| self.release_user_object(object, count))?;
        self.sweep()
    }

    pub fn references_of(&mut self, graph: Handle) -> Result<&mut BTreeMap<Handle, u64>> {
        Ok(&mut self.graphs.graphs.get_mut(graph)?.references)
    }

    pub fn nodes(&self, graph: Handle) -> Result<&[Handle]> {
        Ok(&self.graphs.graphs.get(graph)?.nodes)
    }

    pub fn node(&self, node: Handle) -> Result<&Node> {
        self.graphs.nodes.get(node)
    }

    pub fn enable_node(&mut self, node: Handle, enabled: bool) -> Result {
        self.graphs.nodes.get_mut(node)?.enabled = enabled;
        Ok(())
    }

    /// Every pair of a node and one that depends on it.
    pub fn edges(&self, graph: Handle) -> Result<Vec<(Handle, Handle)>> {
        let mut edges = Vec::new();
        for &to in self.nodes(graph)? {
            edges.extend(self.node(to)?.dependencies.iter().map(|&from| (from, to)));
        }
        Ok(edges)
    }

    /// Checks that `nodes` are distinct nodes of `graph`.
    pub(super) fn check_members(&self, graph: Handle, nodes: &[Handle]) -> Result {
        self.nodes(graph)?;
        valid(nodes.iter().collect::<BTreeSet<_>>().len() == nodes.len())?;
        nodes.iter().try_for_each(|&node| valid(self.node(node)?.graph == graph))
    }

    pub fn add_node(&mut self, graph: Handle, dependencies: Vec<Handle>, work: Work) -> Result<Handle> {
        self.check_members(graph, &dependencies)?;
        self.check(&work)?;
        if let Work::Free(address) = work {
            self.retire(address);
        }
        let work = self.adopt(work)?;
        self.insert_node(Node { graph, work, dependencies, enabled: true })
    }

    fn insert_node(&mut self, node: Node) -> Result<Handle> {
        let graph = self.graphs.graphs.get_mut(node.graph)?;
        let node = self.graphs.nodes.add(node);
        graph.nodes.push(node);
        Ok(node)
    }

    /// A node has its own copy of a child graph.
    fn adopt(&mut self, work: Work) -> Result<Work> {
        if let Work::Child(child) = work { self.clone_graph(child).map(Work::Child) } else { Ok(work) }
    }

    fn discard(&mut self, work: Work) -> Result {
        if let Work::Child(child) = work { self.destroy_graph(child) } else { Ok(()) }
    }

    /// Replaces a node's work with work of the same type.
    pub fn set_work(&mut self, node: Handle, work: Work) -> Result {
        valid(self.node(node)?.work.node_type() == work.node_type())?;
        self.check(&work)?;
        let work = self.adopt(work)?;
        let old = std::mem::replace(&mut self.graphs.nodes.get_mut(node)?.work, work);
        self.discard(old)
    }

    pub fn destroy_node(&mut self, handle: Handle) -> Result {
        let node = self.graphs.nodes.remove(handle)?;
        let members = &mut self.graphs.graphs.get_mut(node.graph)?.nodes;
        members.retain(|&member| member != handle);
        for &member in members.iter() {
            self.graphs.nodes.get_mut(member)?.dependencies.retain(|&dependency| dependency != handle);
        }
        self.discard(node.work)
    }

    /// Adds or removes the edge that makes `to` wait for `from`.
    pub fn set_edge(&mut self, graph: Handle, from: Handle, to: Handle, present: bool) -> Result {
        self.check_members(graph, &[from, to])?;
        let dependencies = &mut self.graphs.nodes.get_mut(to)?.dependencies;
        valid(dependencies.contains(&from) != present)?;
        dependencies.retain(|&dependency| dependency != from);
        dependencies.extend(present.then_some(from));
        Ok(())
    }

    pub fn clone_graph(&mut self, original: Handle) -> Result<Handle> {
        let nodes = self.nodes(original)?.to_vec();
        let graph = self.create_graph();
        let mut copies = BTreeMap::new();
        for &node in &nodes {
            let work = self.adopt(self.node(node)?.work.clone())?;
            copies.insert(node, self.insert_node(Node { graph, work, dependencies: Vec::new(), enabled: true })?);
        }
        for (from, to) in self.edges(original)? {
            self.graphs.nodes.get_mut(copies[&to])?.dependencies.push(copies[&from]);
        }
        self.graphs.graphs.get_mut(graph)?.copies = copies;
        let references = self.references_of(original)?.clone();
        references.iter().for_each(|(&object, &count)| self.retain_user_object(object, count));
        *self.references_of(graph)? = references;
        Ok(graph)
    }

    /// The node of `clone` that is a copy of `original`.
    pub fn copy_of(&self, original: Handle, clone: Handle) -> Result<Handle> {
        let copy = self.graphs.graphs.get(clone)?.copies.get(&original).copied();
        copy.filter(|&copy| self.node(copy).is_ok()).ok_or(Error::InvalidValue)
    }

    /// The nodes, each after those that it depends on and otherwise oldest first. A cycle is an error.
    pub(super) fn sorted(&self, graph: Handle) -> Result<Vec<Handle>> {
        let (mut unmet, mut dependents) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, Vec<_>>::new());
        for (from, to) in self.edges(graph)? {
            *unmet.entry(to).or_default() += 1;
            dependents.entry(from).or_default().push(to);
        }
        let nodes = self.nodes(graph)?;
        let mut ready: BTreeSet<_> = nodes.iter().copied().filter(|node| !unmet.contains_key(node)).collect();
        let mut sorted = Vec::new();
        while let Some(node) = ready.pop_first() {
            sorted.push(node);
            for dependent in dependents.remove(&node).unwrap_or_default() {
                if *unmet.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert(dependent);
                }
            }
        }
        valid(sorted.len() == nodes.len()).map(|()| sorted)
    }

    /// A graph that allocates or frees memory can have only one executable at a time.
    pub fn instantiate(&mut self, source: Handle, flags: u64) -> Result<Handle> {
        let owns_memory =
            |&node: &Handle| matches!(self.node(node), Ok(Node { work: Work::Allocate(_) | Work::Free(_), .. }));
        if self.sorted(source)?.iter().any(owns_memory) {
            require(self.graphs.executables.values().all(|other| other.source != source), Error::NotSupported)?;
        }
        let graph = self.clone_graph(source)?;
        Ok(self.graphs.executables.add(Executable { graph, flags, source }))
    }

    pub fn executable(&self, executable: Handle) -> Result<&Executable> {
        self.graphs.executables.get(executable)
    }

    /// An executable graph's own copy of a node, which must still exist.
    pub fn executable_node(&self, executable: Handle, node: Handle) -> Result<Handle> {
        self.node(node).and_then(|_| self.copy_of(node, self.executable(executable)?.graph))
    }

    pub fn destroy_executable(&mut self, executable: Handle) -> Result {
        let graph = self.graphs.executables.remove(executable)?.graph;
        self.destroy_graph(graph)
    }

    /// Pairs of a node of `new` and the one of `own` that was added at the same turn.
    fn pairs(&self, own: Handle, new: Handle) -> Result<BTreeMap<Handle, Handle>> {
        Ok(self.nodes(new)?.iter().copied().zip(self.nodes(own)?.iter().copied()).collect())
    }

    /// How the shape of `new` differs from that of `own`, if it does, and at which of its nodes.
    pub fn mismatch(&self, own: Handle, new: Handle) -> Result<Option<(Mismatch, Handle)>> {
        if self.nodes(own)?.len() != self.nodes(new)?.len() {
            return Ok(Some((Mismatch::Topology, 0)));
        }
        let pairs = self.pairs(own, new)?;
        for (&handle, &own) in &pairs {
            let (new, own) = (self.node(handle)?, self.node(own)?);
            let dependencies: BTreeSet<_> = new.dependencies.iter().map(|dependency| &pairs[dependency]).collect();
            let mismatch = match (&own.work, &new.work) {
                (own, new) if own.node_type() != new.node_type() => Mismatch::NodeType,
                _ if dependencies != own.dependencies.iter().collect() => Mismatch::Topology,
                (Work::Copy(own), Work::Copy(new)) if own.opposes(new) => Mismatch::Parameters,
                _ => continue,
            };
            return Ok(Some((mismatch, handle)));
        }
        Ok(None)
    }

    /// Gives an executable graph the work of a graph of the same shape, or says where the shapes differ.
    pub fn update_executable(&mut self, executable: Handle, graph: Handle) -> Result<Option<(Mismatch, Handle)>> {
        let own = self.executable(executable)?.graph;
        let mismatch = self.mismatch(own, graph)?;
        if mismatch.is_none() {
            self.pairs(own, graph)?
                .into_iter()
                .try_for_each(|(new, own)| self.set_work(own, self.node(new)?.work.clone()))?;
        }
        Ok(mismatch)
    }

    /// Whether any graph has a node that allocates this memory.
    pub fn graph_allocates(&self, address: u64) -> bool {
        self.graphs.nodes.values().any(|node| matches!(node.work, Work::Allocate(allocated) if allocated == address))
    }
}
