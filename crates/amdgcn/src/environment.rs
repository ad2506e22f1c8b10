use lanedb_machine::LaneMask;

use crate::Observer;

/// Everything outside a wave that its instructions reach.
pub struct Environment<'a> {
    /// Global memory.
    pub global: &'a mut dyn Memory,
    /// The work-group's shared memory. A load beyond its end gives 0, as on hardware; a store there faults.
    pub local: &'a mut [u8],
    /// Whether a load beyond the end of `local` faults too.
    pub strict_local: bool,
    /// Who is told of each access, if anyone.
    pub observer: Option<&'a mut dyn Observer>,
}

/// An allocation of global memory that is mapped in this process.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// The GPU's address of its first byte.
    pub start: u64,
    /// Its size in bytes.
    pub size: u64,
    /// This process's address of its first byte.
    pub host: *mut u8,
    /// Whether kernels may write it.
    pub writable: bool,
}

/// Global memory, which other threads and processes use at the same time.
///
/// # Safety
///
/// A [`Region`] that this returns must stay mapped, and writable if it says so, until the call to the interpreter
/// that asked for it has returned, and in later calls that find the same [`Memory::generation`]. Its `host` and `start` must be equal modulo 8, so that atomics are aligned.
pub unsafe trait Memory {
    /// The mapped allocation that holds `address`. An instruction whose lanes stay within one allocation asks once.
    fn region(&mut self, address: u64) -> Option<Region>;

    /// A number that no other memory has, and that changes when regions that it has given may be wrong.
    fn generation(&self) -> Option<u64> {
        None
    }

    /// Reads memory that is in no region, such as another process's. Returns whether it could.
    fn read_unmapped(&mut self, _address: u64, _bytes: &mut [u8]) -> bool {
        false
    }

    /// Writes memory that is in no region. Returns whether it could.
    fn write_unmapped(&mut self, _address: u64, _bytes: &[u8]) -> bool {
        false
    }

    /// Whether to call [`Memory::touch`] for accesses that write, or for those that don't. It is asked once a run.
    fn tracks(&self, _write: bool) -> bool {
        false
    }

    /// Each of `lanes` is about to access `size` bytes at its address, or to fault trying. A scalar access is lane 0's,
    /// and so is one whose lanes lie close together, with the gaps between them. An access may be told twice.
    fn touch(&mut self, _addresses: &[u64], _lanes: LaneMask, _size: u32, _write: bool) {}

    /// The time in nanoseconds, for the instructions that read a clock. It must advance while a wave polls it.
    fn nanoseconds(&mut self) -> u64;
}

impl Region {
    /// This process's address of `size` bytes, if they are all inside and allow the access.
    #[inline(always)]
    pub(crate) fn find(&self, address: u64, size: u64, write: bool) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.size && size <= self.size - offset && (self.writable || !write))
            .then(|| self.host.wrapping_add(offset as usize))
    }
}
