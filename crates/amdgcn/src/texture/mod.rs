//! What a texture unit does, whichever instruction asks: it finds texels, converts them and blends them.

mod filter;
mod texel;

pub use self::filter::{Point, Tap, level_of_gradients, texel_at};
pub use self::texel::{Texel, blend, decode, encode, is_float, narrow, widen};
