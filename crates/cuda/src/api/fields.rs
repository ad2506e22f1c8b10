//! Reading the driver's structs, which are packed and little-endian.

use lanedb_target::Dim3;

/// The rest of a struct.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn u32(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(*self.bytes(4)?.first_chunk()?))
    }

    pub fn u64(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes(8)?.first_chunk()?))
    }

    pub fn dim3(&mut self) -> Option<Dim3> {
        Some([self.u32()?, self.u32()?, self.u32()?])
    }

    /// Passes over 8-byte fields.
    pub fn skip_words(&mut self, count: usize) -> Option<&mut Self> {
        self.bytes(8 * count)?;
        Some(self)
    }
}
