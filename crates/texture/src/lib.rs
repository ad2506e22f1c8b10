//! The descriptors of images and samplers, which the runtime writes and image instructions read.
//!
//! To compiled code a descriptor is opaque, so the layout is lanedb's own, and the same on every chip. The exceptions
//! are the few fields that AMD's device library reads, which are where it expects them.

mod image;
mod sampler;

pub use image::{Channel, FACES, Format, Image, LARGEST_DEPTH, LARGEST_SIDE, Level, Reading, Shape};
pub use sampler::{AddressMode, Sampler};

/// What a `hipTextureObject_t` or a `hipSurfaceObject_t` points at: 12 words for the image, and 8 for the sampler.
pub fn object(image: &Image, sampler: &Sampler) -> Vec<u8> {
    let words = image.to_words().into_iter().chain(image.queried_words()).chain(sampler.to_words()).chain([0; 4]);
    words.flat_map(u32::to_le_bytes).collect()
}

/// The `width` bits of `word` from bit `lowest` up.
fn field(word: u32, lowest: u32, width: u32) -> u32 {
    word >> lowest & ((1 << width) - 1)
}
