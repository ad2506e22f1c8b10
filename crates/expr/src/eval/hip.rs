//! `threadIdx` and its kin, which come from the wave's position and not from debug information.

use lanedb_symbols::{CompositeKind, Member, Type};

use crate::types::{Primitive, sized_integer};
use crate::{Gap, LanePosition, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HipVariable {
    ThreadIdx,
    BlockIdx,
    BlockDim,
    GridDim,
    WarpSize,
}

impl HipVariable {
    pub const NAMED: [(&str, HipVariable); 5] = [
        ("threadIdx", HipVariable::ThreadIdx),
        ("blockIdx", HipVariable::BlockIdx),
        ("blockDim", HipVariable::BlockDim),
        ("gridDim", HipVariable::GridDim),
        ("warpSize", HipVariable::WarpSize),
    ];

    pub fn named(name: &str) -> Option<HipVariable> {
        HipVariable::NAMED.into_iter().find_map(|(other, variable)| (other == name).then_some(variable))
    }

    fn ty(self) -> Type {
        if self == HipVariable::WarpSize {
            return Primitive::UnsignedInt.ty();
        }
        let members =
            [("x", 0), ("y", 4), ("z", 8)].map(|(name, offset)| Member::at(name, sized_integer(4, false), offset));
        Type::structure(CompositeKind::Struct, Some("__gdb_hip_builtin_vec"), 12, members.into())
    }

    pub fn value(self, position: Option<LanePosition>) -> Value {
        let Some(LanePosition { lane, wave, .. }) = position else {
            return Value::missing(self.ty(), Gap::Unavailable);
        };
        let axes = match self {
            HipVariable::ThreadIdx => wave.work_item(lane),
            HipVariable::BlockIdx => wave.group,
            HipVariable::BlockDim => wave.block,
            HipVariable::GridDim => wave.grid,
            HipVariable::WarpSize => return Value::from_integer(self.ty(), wave.wave_size),
        };
        Value::from_bytes(self.ty(), axes.map(u32::to_le_bytes).concat())
    }
}
