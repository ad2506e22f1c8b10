//! A function's control flow graph. Its methods name a basic block by any address in it.

use std::ops::Range;

/// An instruction that ends a block.
pub(super) struct Branch {
    /// The address after it.
    pub next: u64,
    pub target: Option<u64>,
    pub conditional: bool,
}

pub(crate) struct FlowGraph {
    /// Where each block starts, in order. The first is the entry.
    starts: Vec<u64>,
    successors: Vec<[Option<usize>; 2]>,
    /// Each block's rank in reverse postorder, in which only the edges that close a loop lead to an earlier block.
    ranks: Vec<usize>,
}

impl FlowGraph {
    /// The graph of `code`, given its `branches` in order.
    pub(super) fn new(code: Range<u64>, branches: Vec<Branch>) -> FlowGraph {
        let later = branches.iter().flat_map(|branch| [Some(branch.next), branch.target]).flatten();
        let mut starts: Vec<_> = later.filter(|start| code.contains(start)).chain([code.start]).collect();
        starts.sort_unstable();
        starts.dedup();
        let successors = |block: usize| {
            let (end, next) = starts.get(block + 1).map_or((code.end, None), |&end| (end, Some(block + 1)));
            match branches.binary_search_by_key(&end, |branch| branch.next).map(|index| &branches[index]) {
                Ok(Branch { target, conditional, .. }) => {
                    [target.and_then(|target| starts.binary_search(&target).ok()), next.filter(|_| *conditional)]
                }
                Err(_) => [None, next],
            }
        };
        let successors: Vec<_> = (0..starts.len()).map(successors).collect();
        FlowGraph { ranks: reverse_postorder(&successors), starts, successors }
    }

    pub fn block_starts(&self) -> &[u64] {
        &self.starts
    }

    /// The number of the block that holds `address`.
    pub fn block(&self, address: u64) -> usize {
        self.starts.partition_point(|&start| start <= address).saturating_sub(1)
    }

    /// A key that sorts instructions into the order in which they run, but for loops.
    pub fn order(&self, address: u64) -> (usize, u64) {
        (self.ranks[self.block(address)], address)
    }

    /// Whether `later` can run after `earlier` in the same turn of every loop.
    pub fn follows(&self, later: u64, earlier: u64) -> bool {
        let (from, goal) = (self.block(earlier), self.block(later));
        let forwards = |from: usize, to: usize| self.ranks[from] < self.ranks[to] && self.ranks[to] <= self.ranks[goal];
        if from == goal { earlier <= later } else { self.reaches(from, goal, forwards) }
    }

    /// Whether every path from the entry to `address` passes one of `points`.
    pub fn is_dominated(&self, address: u64, points: &[u64]) -> bool {
        let (goal, blocked) = (self.block(address), self.blocks_of(points));
        blocked[goal] || blocked[0] || (goal != 0 && !self.reaches(0, goal, |_, to| !blocked[to]))
    }

    /// Whether `address` can run again without passing one of `points`.
    pub fn repeats(&self, address: u64, points: &[u64]) -> bool {
        let (goal, blocked) = (self.block(address), self.blocks_of(points));
        self.reaches(goal, goal, |_, to| !blocked[to])
    }

    /// Whether one of `points` is passed before each time that `address` runs.
    pub fn is_guarded(&self, address: u64, points: &[u64]) -> bool {
        self.is_dominated(address, points) && !self.repeats(address, points)
    }

    /// Whether the block of `address` can go straight back to the head of a loop.
    pub fn is_latch(&self, address: u64) -> bool {
        let block = self.block(address);
        self.successors[block].iter().flatten().any(|&next| self.ranks[next] <= self.ranks[block])
    }

    fn blocks_of(&self, points: &[u64]) -> Vec<bool> {
        let mut blocks = vec![false; self.starts.len()];
        points.iter().for_each(|&point| blocks[self.block(point)] = true);
        blocks
    }

    /// Whether one or more edges that are `allowed` lead from `start` to `goal`.
    fn reaches(&self, start: usize, goal: usize, allowed: impl Fn(usize, usize) -> bool) -> bool {
        let (mut unvisited, mut seen) = (vec![start], vec![false; self.starts.len()]);
        while let Some(from) = unvisited.pop().filter(|_| !seen[goal]) {
            let next = self.successors[from].into_iter().flatten();
            unvisited.extend(next.filter(|&to| allowed(from, to) && !std::mem::replace(&mut seen[to], true)));
        }
        seen[goal]
    }
}

/// Blocks that only an indirect branch leads to come after the others.
fn reverse_postorder(successors: &[[Option<usize>; 2]]) -> Vec<usize> {
    let (mut ranks, mut seen, mut ranked) = (vec![0; successors.len()], vec![false; successors.len()], 0);
    for root in 0..successors.len() {
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        let (mut path, mut finished) = (vec![root], Vec::new());
        while let Some(&block) = path.last() {
            match successors[block].into_iter().flatten().find(|&next| !seen[next]) {
                Some(next) => {
                    seen[next] = true;
                    path.push(next);
                }
                None => finished.extend(path.pop()),
            }
        }
        for block in finished.into_iter().rev() {
            (ranks[block], ranked) = (ranked, ranked + 1);
        }
    }
    ranks
}
