use std::ops::{Deref, DerefMut};

use lanedb_jit::symbolic;
use lanedb_machine::{Call, Lane, LaneMask};

use crate::shadow::Shadow;

/// How many lanes a [`Row`] has room for. How many a wave has is [`Wave::width`].
pub const LANES: usize = LaneMask::WIDTH;

/// Scalar registers that have a name, by the number that instructions give them.
pub(crate) mod sgpr {
    pub const STACK_POINTER: u8 = 32;
    pub const FRAME_POINTER: u8 = 33;
    pub const VCC: u8 = 106;
    pub const TTMP0: u8 = 108;
    pub const M0: u8 = 124;
    pub const EXEC: u8 = 126;
    /// A pair that no instruction can write, so that reading a constant needs no branch: it is or-ed with this.
    pub const ZERO: u8 = 128;
    /// Three pairs that hold VCCZ, EXECZ and SCC for an instruction that has one of them as an operand.
    pub const CONDITIONS: u8 = 130;
    /// Sixteen that take what is written to `null`, and are never read.
    pub const NULL: u8 = 136;
    /// Stands for SCC as the result of a comparison of scalar floats.
    pub const SCC: u8 = 152;
}

/// Fields of the MODE register.
pub(crate) mod mode {
    pub const ROUNDING: u32 = 0xf;
    /// Denormal inputs and outputs are kept: two bits for single precision, then two for half and double.
    pub const DENORMALS: u32 = 0xf0;
    /// The clamp modifier turns NaN into 0.
    pub const DX10_CLAMP: u32 = 1 << 8;
    /// A signalling NaN wins in a minimum or a maximum, and the output scale is ignored.
    pub const IEEE: u32 = 1 << 9;
    /// `EXCP_EN`: which arithmetic exceptions trap.
    pub const EXCEPTIONS: u32 = 0x7f << 12;
    /// A result in 16 or 8 bits that overflows becomes the largest number.
    pub const HALF_OVERFLOW: u32 = 1 << 23;
    /// M0 is added to the numbers of vector registers.
    pub const INDEXING: u32 = 1 << 27;
}

/// The deepest chain of calls that a wave remembers.
const MOST_CALLS: usize = 1 << 16;

/// 32 bits for each lane: a vector register, or 4 bytes of every lane's private memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Row(pub [u32; LANES]);

impl Row {
    /// Zero in every lane.
    pub const ZERO: Row = Row([0; LANES]);
}

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &[u32; LANES] {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u32; LANES] {
        &mut self.0
    }
}

/// A stretch of code in which the compiler has borrowed EXEC to spill registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BorrowedExec {
    /// The lanes that the program has active.
    pub logical: u64,
    /// What EXEC was set to. Once it holds anything else the stretch is over.
    pub actual: u64,
}

impl BorrowedExec {
    /// Whenever the two are equal, nothing is borrowed.
    pub const NONE: BorrowedExec = BorrowedExec { logical: 0, actual: 0 };
}

#[symbolic]
#[inline]
pub(crate) fn logical_lanes(exec: u64, logical: u64, actual: u64) -> u64 {
    if exec == actual { logical } else { exec }
}

/// A place for a wave on a chip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaveSlot {
    /// The compute unit.
    pub unit: u32,
    /// Which of that unit's waves it is.
    pub slot: u32,
}

/// Which wave of its dispatch it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position<T = u32> {
    /// Its work-group's coordinates, and that group's threads along each axis.
    pub group: [T; 3],
    pub group_size: [T; 3],
    /// Its number in the group.
    pub index: T,
}

/// A wave's registers and private memory. A clone is a complete snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wave {
    /// The address of the next instruction.
    pub pc: u64,
    /// The scalar condition code.
    pub scc: bool,
    /// The MODE register: rounding, denormals and indexing.
    pub mode: u32,
    /// Where on the chip it runs, which it can read from a hardware register.
    pub place: WaveSlot,
    pub(crate) position: Position,
    /// A bit for each lane that it has. A wave of 32 has no use for the upper half of a row.
    pub(crate) all_lanes: u64,
    /// Any `u8` and the one after it index this.
    pub(crate) sgprs: [u32; 257],
    pub(crate) vgprs: Vec<Row>,
    pub(crate) agprs: Vec<Row>,
    /// Private memory as far as it has been touched.
    pub(crate) private: Vec<Row>,
    pub(crate) private_size: u32,
    pub(crate) calls: Vec<Call>,
    pub(crate) borrowed_exec: BorrowedExec,
    pub(crate) retired: u64,
    /// Present once an observer has had its values followed.
    pub(crate) shadow: Option<Box<Shadow>>,
}

impl Default for Wave {
    fn default() -> Wave {
        Wave {
            pc: 0,
            scc: false,
            mode: 0,
            place: WaveSlot::default(),
            position: Position::default(),
            all_lanes: u64::MAX,
            sgprs: [0; 257],
            vgprs: Vec::new(),
            agprs: Vec::new(),
            private: Vec::new(),
            private_size: 0,
            calls: Vec::new(),
            borrowed_exec: BorrowedExec::NONE,
            retired: 0,
            shadow: None,
        }
    }
}

impl Wave {
    /// How many lanes it has.
    #[inline(always)]
    pub fn width(&self) -> u32 {
        if self.all_lanes == u64::MAX { 64 } else { 32 }
    }

    /// The scalar registers: `s0` to `s105`, then `vcc` at 106, `ttmp0` at 108, `m0` at 124 and `exec` at 126. On gfx9
    /// the pair at 102 is `flat_scratch`, and that at 104 is `xnack_mask`.
    pub fn sgprs(&self) -> &[u32] {
        &self.sgprs[..sgpr::ZERO as usize]
    }

    /// The same as [`Wave::sgprs`], for writing.
    pub fn sgprs_mut(&mut self) -> &mut [u32] {
        &mut self.sgprs[..sgpr::ZERO as usize]
    }

    /// The vector registers that the kernel has.
    pub fn vgprs(&self) -> &[Row] {
        &self.vgprs
    }

    /// The same as [`Wave::vgprs`], for writing.
    pub fn vgprs_mut(&mut self) -> &mut [Row] {
        &mut self.vgprs
    }

    /// The accumulation registers that the kernel has.
    pub fn agprs(&self) -> &[Row] {
        &self.agprs
    }

    /// The same as [`Wave::agprs`], for writing.
    pub fn agprs_mut(&mut self) -> &mut [Row] {
        &mut self.agprs
    }

    /// The EXEC register.
    #[inline(always)]
    pub fn exec(&self) -> LaneMask {
        LaneMask(self.pair(sgpr::EXEC) & self.all_lanes)
    }

    #[inline(always)]
    pub(crate) fn vcc(&self) -> u64 {
        self.pair(sgpr::VCC) & self.all_lanes
    }

    /// The lanes that are active as the source program sees it. That differs from EXEC while compiled code turns on
    /// other lanes to spill a register.
    #[inline]
    pub fn logical_exec(&self) -> LaneMask {
        LaneMask(logical_lanes(self.exec().0, self.borrowed_exec.logical, self.borrowed_exec.actual))
    }

    /// The calls that have not returned, outermost first.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// The stack pointer and the frame pointer.
    #[inline]
    pub fn frame_registers(&self) -> [u32; 2] {
        [sgpr::STACK_POINTER, sgpr::FRAME_POINTER].map(|number| self.sgpr(number))
    }

    /// How many instructions the wave has finished since it started.
    #[inline]
    pub fn retired(&self) -> u64 {
        self.retired
    }

    /// Zeroes the registers and private memory that [`Wave::start`] would leave as they are.
    pub fn clear(&mut self) {
        self.sgprs_mut().fill(0);
        for rows in [&mut self.vgprs, &mut self.agprs] {
            // SAFETY: the vector has this many rows, and a row is plain integers. `fill` would copy them one by one.
            unsafe { rows.as_mut_ptr().write_bytes(0, rows.len()) };
        }
        self.private.clear();
    }

    /// The bytes that a clone allocates.
    pub fn heap_size(&self) -> usize {
        (self.vgprs.len() + self.agprs.len() + self.private.len()) * size_of::<Row>() + size_of_val(self.calls())
    }

    /// How many bytes of private memory each lane has.
    pub fn private_size(&self) -> u32 {
        self.private_size
    }

    /// Private memory as far as it has been touched: a row for every 4 bytes.
    pub fn private_rows(&self) -> &[Row] {
        &self.private
    }

    /// Reads a lane's private memory. Returns whether all of it exists.
    pub fn read_private(&self, lane: Lane, offset: u64, bytes: &mut [u8]) -> bool {
        if !self.has_private(lane, offset, bytes.len()) {
            return false;
        }
        for (at, byte) in (offset as usize..).zip(bytes) {
            *byte = self.private.get(at / 4).map_or(0, |row| row[lane as usize].to_le_bytes()[at % 4]);
        }
        true
    }

    /// Writes a lane's private memory. Returns whether all of it exists.
    pub fn write_private(&mut self, lane: Lane, offset: u64, bytes: &[u8]) -> bool {
        if !self.has_private(lane, offset, bytes.len()) {
            return false;
        }
        grow(&mut self.private, (offset as usize + bytes.len()).div_ceil(4));
        for (at, &byte) in (offset as usize..).zip(bytes) {
            let word = &mut self.private[at / 4][lane as usize];
            let mut parts = word.to_le_bytes();
            parts[at % 4] = byte;
            *word = u32::from_le_bytes(parts);
        }
        true
    }

    fn has_private(&self, lane: Lane, offset: u64, size: usize) -> bool {
        lane < self.width() && offset.saturating_add(size as u64) <= u64::from(self.private_size)
    }

    #[inline(always)]
    pub(crate) fn sgpr(&self, number: u8) -> u32 {
        self.sgprs[usize::from(number)]
    }

    #[inline(always)]
    pub(crate) fn set_sgpr(&mut self, number: u8, value: u32) {
        self.sgprs[usize::from(number)] = value;
    }

    #[inline(always)]
    pub(crate) fn pair(&self, first: u8) -> u64 {
        let first = usize::from(first);
        u64::from(self.sgprs[first]) | u64::from(self.sgprs[first + 1]) << 32
    }

    #[inline(always)]
    pub(crate) fn set_pair(&mut self, first: u8, value: u64) {
        let first = usize::from(first);
        self.sgprs[first..first + 2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
    }

    /// Writes a bit for each lane, which takes one register in a wave of 32 and two in a wave of 64.
    #[inline(always)]
    pub(crate) fn set_mask(&mut self, first: u8, lanes: u64) {
        if self.all_lanes == u64::MAX { self.set_pair(first, lanes) } else { self.set_sgpr(first, lanes as u32) }
    }

    pub(crate) fn enter_call(&mut self, return_address: u64) {
        let v0 = self.vgprs.first().copied().unwrap_or(Row::ZERO);
        self.push_call(return_address, self.frame_registers(), self.exec(), &v0);
    }

    /// Notes a call that was made with these registers.
    #[inline]
    pub(crate) fn push_call(&mut self, return_address: u64, frame_registers: [u32; 2], exec: LaneMask, v0: &Row) {
        let ([stack_pointer, frame_pointer], lanes) = (frame_registers, &v0[..self.width() as usize]);
        let is_uniform = |&value: &u32| {
            let is_everywhere = lanes.iter().fold(0, |differences, other| differences | (other ^ value)) == 0;
            is_everywhere || exec.iter().all(|lane| lanes[lane as usize] == value)
        };
        if self.calls.len() < MOST_CALLS {
            let first_argument = exec.first().map(|lane| lanes[lane as usize]).filter(is_uniform);
            self.calls.push(Call { return_address, stack_pointer, frame_pointer, first_argument, exec });
        }
    }

    /// Notes a jump, which may be a return.
    #[inline]
    pub(crate) fn leave_call(&mut self, target: u64) {
        self.calls.pop_if(|call| call.return_address == target);
    }
}

/// Makes `rows` at least `count` long.
#[inline(always)]
pub(crate) fn grow(rows: &mut Vec<Row>, count: usize) {
    #[cold]
    fn extend(rows: &mut Vec<Row>, count: usize) {
        rows.resize(count, Row::ZERO);
    }
    if rows.len() < count {
        extend(rows, count);
    }
}
