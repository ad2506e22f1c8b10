//! Image instructions, and the buffer instructions that convert a format.

use lanedb_texture::Shape;

use super::{File, Operand, Registers};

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

/// Which of an instruction's values have 16 bits, and so go two to a register.
#[derive(Clone, Copy, Debug, Default)]
pub struct Halves {
    /// `d16`.
    pub data: bool,
    /// `a16`: the coordinates, the layer and the level.
    pub coordinates: bool,
    /// `g16`.
    pub gradients: bool,
}

/// The bytes that a buffer instruction adds to its texel's address.
#[derive(Clone, Copy, Debug, Default)]
pub struct Offsets {
    /// Whether the register after the index has one for each lane.
    pub by_lane: bool,
    pub scalar: Operand,
    pub immediate: u32,
}

/// Where one value is among the registers of an address or of data.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub register: usize,
    /// Its lowest bit, if it has only 16.
    pub half: Option<u32>,
}

impl Slot {
    /// The slots of `count` values, from the register `first` on.
    pub fn run(first: usize, count: usize, are_halves: bool) -> impl Iterator<Item = Slot> {
        (0..count).map(move |index| match are_halves {
            true => Slot { register: first + index / 2, half: Some(16 * (index as u32 % 2)) },
            false => Slot { register: first + index, half: None },
        })
    }

    /// How many registers some slots take.
    pub fn size(slots: impl IntoIterator<Item = Slot>) -> usize {
        slots.into_iter().last().map_or(0, |slot| slot.register + 1)
    }
}

pub struct ImageInstruction {
    pub action: ImageAction,
    pub dimension: Dimension,
    /// A bit for each channel that is in `data`.
    pub channels: u8,
    pub data: Registers,
    /// The registers of the gradients, coordinates and level. Any that are missing follow the last.
    pub addresses: Vec<Registers>,
    pub image: Registers,
    pub sampler: Option<Registers>,
    /// Whether coordinates count texels, whatever the sampler says.
    pub unnormalized: bool,
    pub halves: Halves,
    pub offsets: Offsets,
}

impl ImageAction {
    /// How many values of gradients come first for an image with so many `axes`.
    pub fn gradients(self, axes: usize) -> usize {
        if self == ImageAction::Sample(Detail::Gradients) { 2 * axes } else { 0 }
    }

    /// The values of its address. Each gradient starts a register, and so do the coordinates.
    pub fn address(self, halves: Halves, axes: usize, has_layer: bool) -> Vec<Slot> {
        use ImageAction::{Load, Sample, Store};
        let has_level = matches!(self, Load { has_level: true } | Store { has_level: true } | Sample(Detail::Level));
        let gradient = (self.gradients(axes) / 2, halves.gradients);
        let rest = (axes + usize::from(has_layer) + usize::from(has_level), halves.coordinates);
        let mut slots = Vec::new();
        for (count, are_halves) in [gradient, gradient, rest] {
            slots.extend(Slot::run(Slot::size(slots.last().copied()), count, are_halves));
        }
        slots
    }
}

impl ImageInstruction {
    /// The registers that it loads.
    pub fn result(&self) -> Option<Registers> {
        (!matches!(self.action, ImageAction::Store { .. })).then_some(self.data)
    }

    /// The values of its data.
    pub fn data_slots(&self) -> impl Iterator<Item = Slot> {
        let count = if self.action == ImageAction::Gather { 4 } else { self.channels.count_ones() as usize };
        Slot::run(0, count, self.halves.data)
    }

    /// The first `count` registers of its address, one by one.
    pub fn address_registers(&self, count: usize) -> Vec<Registers> {
        let (last, others) = self.addresses.split_last().map_or((0, &[][..]), |(last, others)| (last.first, others));
        let numbers = others.iter().flat_map(|registers| registers.range()).chain(usize::from(last)..256);
        numbers.take(count).map(|number| Registers { file: File::Vector, first: number as u8, count: 1 }).collect()
    }
}
