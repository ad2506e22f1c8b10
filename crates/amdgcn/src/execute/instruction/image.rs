//! Image instructions, and the buffer instructions that convert a format.

use lanedb_texture::Shape;

use super::{File, Registers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageAction {
    /// Reads the texel at whole coordinates, after which may come a level.
    Load {
        has_level: bool,
    },
    Store {
        has_level: bool,
    },
    Sample(Detail),
    /// Reads one channel of the four texels around a point.
    Gather,
}

/// How a sample chooses its mipmap level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Zero,
    /// It comes after the coordinates.
    Level,
    /// Two gradients come before them.
    Gradients,
}

/// The coordinates that an instruction gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Given(Shape),
    /// Before RDNA the descriptor says, and the instruction only whether there is a layer.
    Described {
        has_layer: bool,
    },
}

pub struct ImageInstruction {
    pub action: ImageAction,
    pub dimension: Dimension,
    /// A bit for each channel that `data` has a register for.
    pub channels: u8,
    pub data: Registers,
    /// The registers of the gradients, coordinates and level. Any that are missing follow the last.
    pub addresses: Vec<Registers>,
    pub image: Registers,
    pub sampler: Option<Registers>,
    /// Whether coordinates count texels, whatever the sampler says.
    pub unnormalized: bool,
}

impl ImageAction {
    /// How many registers of gradients come first for an image with so many `axes`.
    pub fn gradients(self, axes: usize) -> usize {
        if self == ImageAction::Sample(Detail::Gradients) { 2 * axes } else { 0 }
    }

    /// How many registers its address takes.
    pub fn address_size(self, axes: usize, has_layer: bool) -> usize {
        use ImageAction::{Load, Sample, Store};
        let has_level = matches!(self, Load { has_level: true } | Store { has_level: true } | Sample(Detail::Level));
        self.gradients(axes) + axes + usize::from(has_layer) + usize::from(has_level)
    }
}

impl ImageInstruction {
    /// The registers that it loads.
    pub fn result(&self) -> Option<Registers> {
        (!matches!(self.action, ImageAction::Store { .. })).then_some(self.data)
    }

    /// The first `count` registers of its address, one by one.
    pub fn address_registers(&self, count: usize) -> Vec<Registers> {
        let (last, others) = self.addresses.split_last().map_or((0, &[][..]), |(last, others)| (last.first, others));
        let numbers = others.iter().flat_map(|registers| registers.range()).chain(usize::from(last)..256);
        numbers.take(count).map(|number| Registers { file: File::Vector, first: number as u8, count: 1 }).collect()
    }
}
