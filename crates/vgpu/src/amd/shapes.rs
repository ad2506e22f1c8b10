//! The sizes of a grid's groups. The last along each axis may be cut short.

use lanedb_amdgcn as amdgcn;
use lanedb_target::Dim3;

use crate::Launch;

/// A size of group, and what its waves start from.
pub(crate) struct Shape {
    pub size: Dim3,
    pub start: amdgcn::Launch,
}

pub(crate) struct Shapes {
    /// The work-items along each axis.
    pub items: Dim3,
    /// Along each axis, how many groups are whole.
    whole: Dim3,
    /// By a bit for each axis along which a group is cut short.
    all: Vec<Shape>,
}

impl Shapes {
    pub fn new(launch: &Launch, items: Dim3, start: impl Fn(Dim3) -> amdgcn::Launch) -> Shapes {
        let (whole, block) = (std::array::from_fn(|axis| items[axis] / launch.block[axis]), launch.block);
        let shape = |cuts: usize| {
            let size =
                std::array::from_fn(|axis| if cuts >> axis & 1 == 0 { block[axis] } else { items[axis] % block[axis] });
            Shape { size, start: start(size) }
        };
        Shapes { items, whole, all: (0..if whole == launch.grid { 1 } else { 8 }).map(shape).collect() }
    }

    /// How many waves a whole group has. Every group has that many ids for them.
    #[inline]
    pub fn most_waves(&self) -> usize {
        self.all[0].start.waves_per_group()
    }

    /// That of the groups that aren't cut short.
    pub fn whole(&self) -> &Shape {
        &self.all[0]
    }

    #[inline]
    pub fn is_whole(&self, group: Dim3) -> bool {
        (0..3).all(|axis| group[axis] < self.whole[axis])
    }

    /// The shape of the group at these coordinates.
    #[inline]
    pub fn of(&self, group: Dim3) -> &Shape {
        if let [only] = &self.all[..] {
            return only;
        }
        &self.all[(0..3).fold(0, |cuts, axis| cuts | usize::from(group[axis] >= self.whole[axis]) << axis)]
    }

    /// About how many bytes they take.
    pub fn size(&self) -> usize {
        self.all.len() * self.most_waves() * 2 * size_of::<amdgcn::Row>()
    }
}
