//! Which texels an instruction reaches, and how much each counts.

use lanedb_texture::{AddressMode, FACES, Image, Level, Sampler, Shape};

use super::is_float;

/// Positions and levels are rounded to so many steps a texel or a level, as hardware has 8 bits for a fraction.
const STEPS: i64 = 256;

/// One texel that a lane reaches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tap {
    /// `None` beyond the edge, where all stored channels are 0.
    pub address: Option<u64>,
    pub weight: f32,
}

/// The address of the texel at x, y, and z or a layer, in a level. Both count from the first that can be seen.
pub fn texel_at(image: &Image, [x, y, z]: [u32; 3], level: u32) -> Option<u64> {
    let level = image.level(image.levels[0].checked_add(level).filter(|&level| level <= image.levels[1])?);
    let z = z.checked_add(image.layers[0]).filter(|&layer| !image.shape.is_layered() || layer <= image.layers[1])?;
    (0..3).all(|axis| [x, y, z][axis] < level.extent[axis]).then(|| address_in(image, &level, [x, y, z]))
}

fn address_in(image: &Image, level: &Level, index: [u32; 3]) -> u64 {
    let [x, y, z] = index.map(u64::from);
    level.address.wrapping_add(x * u64::from(image.format.size()) + y * level.row_pitch + z * level.slice_pitch())
}

/// The level at which a step along the larger of two gradients moves by one texel.
pub fn level_of_gradients(image: &Image, sampler: &Sampler, gradients: [[f32; 3]; 2]) -> f32 {
    let extent = image.level(image.levels[0]).extent.map(|side| if sampler.normalized { side as f32 } else { 1.0 });
    let [across, down] = gradients.map(|it| (0..3).map(|axis| (it[axis] * extent[axis]).powi(2)).sum::<f32>());
    across.max(down).log2() / 2.0
}

/// Where a lane samples an image.
pub struct Point<'a> {
    pub image: &'a Image,
    pub sampler: &'a Sampler,
    /// Along the axes that the instruction has. Any other of the image's is at its first texel.
    pub coordinates: &'a [f32],
    pub layer: f32,
}

impl Point<'_> {
    /// Calls `tap` for each texel with any weight, at this level of detail.
    pub fn sample(&self, level: f32, mut tap: impl FnMut(Tap)) {
        let (Image { levels: [first, last], .. }, Sampler { level_range: [least, greatest], .. }) =
            (self.image, self.sampler);
        let level = (level + self.sampler.bias).max(*least).min(*greatest).min((last - first) as f32);
        let steps = (level * STEPS as f32).round() as i64;
        let blends = |asked| asked && is_float(self.image);
        let levels =
            neighbours(if blends(self.sampler.blends_levels) { steps } else { (steps + STEPS / 2) / STEPS * STEPS });
        for (level, level_weight) in levels.into_iter().filter(|&(_, weight)| weight > 0.0) {
            let level = self.image.level(first + level as u32);
            let sides = [0, 1, 2].map(|axis| match self.position(&level, axis) {
                Some(steps) if blends(self.sampler.blends_texels) => neighbours(steps - STEPS / 2),
                steps => [(steps.unwrap_or(0).div_euclid(STEPS), 1.0), (0, 0.0)],
            });
            for corner in 0..8 {
                let [x, y, z] = [0, 1, 2].map(|axis| sides[axis][corner >> axis & 1]);
                let weight = level_weight * x.1 * y.1 * z.1;
                if weight > 0.0 {
                    tap(Tap { address: self.address(&level, [x.0, y.0, z.0]), weight });
                }
            }
        }
    }

    /// The four texels that blending would reach: counter-clockwise from the lower left, where y points down.
    pub fn gather(&self) -> [Tap; 4] {
        let level = self.image.level(self.image.levels[0]);
        let sides =
            |axis| self.position(&level, axis).map_or([0; 2], |steps| neighbours(steps - STEPS / 2).map(|it| it.0));
        let ([left, right], [top, bottom]) = (sides(0), sides(1));
        [[left, bottom], [right, bottom], [right, top], [left, top]]
            .map(|[x, y]| Tap { address: self.address(&level, [x, y, 0]), weight: 1.0 })
    }

    /// How many steps it is from the start of an axis, if it has a coordinate there.
    fn position(&self, level: &Level, axis: usize) -> Option<i64> {
        const FARTHEST: f64 = 1e15;
        let coordinate = *self.coordinates.get(axis).filter(|_| axis < self.image.shape.axes())?;
        let scale = if self.sampler.normalized { level.extent[axis].into() } else { 1.0 };
        Some((f64::from(coordinate) * scale * STEPS as f64).round().clamp(-FARTHEST, FARTHEST) as i64)
    }

    fn address(&self, level: &Level, index: [i64; 3]) -> Option<u64> {
        let fold = |axis: usize| fold(index[axis], level.extent[axis].into(), self.sampler.modes[axis]);
        let (x, y, z) = (fold(0)?, fold(1)?, fold(2)?);
        Some(address_in(self.image, level, [x, y, if self.image.shape.is_layered() { self.layer() } else { z }]))
    }

    /// The nearest layer that can be seen.
    fn layer(&self) -> u32 {
        let ([first, last], number) = (self.image.layers, self.layer.round_ties_even() as u32);
        if self.image.shape != Shape::Cubes {
            return first.saturating_add(number).min(last);
        }
        // The coordinate is the face plus 8 times the cube.
        let cube = (number / 8).min((last - first) / FACES);
        (first + cube * FACES + (number % 8).min(FACES - 1)).min(last)
    }
}

/// The whole numbers on either side of so many steps, each with its weight.
fn neighbours(steps: i64) -> [(i64, f32); 2] {
    let (below, fraction) = (steps.div_euclid(STEPS), steps.rem_euclid(STEPS) as f32 / STEPS as f32);
    [(below, 1.0 - fraction), (below + 1, fraction)]
}

/// The texel of an axis of `size` that stands for `index`.
fn fold(index: i64, size: i64, mode: AddressMode) -> Option<u32> {
    let folded = match mode {
        AddressMode::Wrap => index.rem_euclid(size),
        AddressMode::Clamp => index.clamp(0, size - 1),
        AddressMode::Mirror => index.rem_euclid(2 * size).min(2 * size - 1 - index.rem_euclid(2 * size)),
        AddressMode::Border => index,
    };
    (0..size).contains(&folded).then_some(folded as u32)
}
