//! A wave's registers, by AMD's DWARF numbers. Those with a part for each lane have one for each width of wave.

use lanedb_amdgcn::{Call, Row, Wave};
use lanedb_machine::{Address, Register, Space};
use lanedb_target::Caller;

pub(crate) const PC: Register = Register(16);
pub(crate) const STATUS: Register = Register(128);
// DWARF has no numbers for these.
pub(crate) const M0: Register = Register(4096);
pub(crate) const FLAT_SCRATCH: Register = Register(4097);
pub(crate) const XNACK_MASK: Register = Register(4098);
pub(crate) const MODE: Register = Register(4099);

pub(crate) const fn exec(width: u32) -> Register {
    Register(if width == 32 { 1 } else { 17 })
}

pub(crate) const fn vcc(width: u32) -> Register {
    Register(if width == 32 { 512 } else { 768 })
}

pub(crate) const fn sgpr(number: u32) -> Register {
    Register(if number < 64 { 32 + number } else { 1024 + number })
}

pub(crate) const fn vgpr(width: u32, number: u32) -> Register {
    Register(if width == 32 { 1536 } else { 2560 } + number)
}

pub(crate) const fn agpr(number: u32) -> Register {
    Register(3072 + number)
}

/// Where a wave keeps a register.
#[derive(Clone, Copy)]
pub(crate) enum Storage {
    Pc,
    Status,
    Mode,
    /// In scalar registers: the first, and how many.
    Scalars(usize, usize),
    Vector(usize),
    Accumulator(usize),
}

impl Storage {
    pub fn of(register: Register) -> Option<Storage> {
        let number = register.0 as usize;
        Some(match register {
            PC => Storage::Pc,
            STATUS => Storage::Status,
            MODE => Storage::Mode,
            FLAT_SCRATCH => Storage::Scalars(102, 2),
            XNACK_MASK => Storage::Scalars(104, 2),
            Register(512) => Storage::Scalars(106, 1),
            Register(768) => Storage::Scalars(106, 2),
            M0 => Storage::Scalars(124, 1),
            Register(1) => Storage::Scalars(126, 1),
            Register(17) => Storage::Scalars(126, 2),
            Register(32..96) => Storage::Scalars(number - 32, 1),
            Register(1088..1130) => Storage::Scalars(number - 1024, 1),
            Register(1536..1792) => Storage::Vector(number - 1536),
            Register(2560..2816) => Storage::Vector(number - 2560),
            Register(3072..3328) => Storage::Accumulator(number - 3072),
            _ => return None,
        })
    }
}

/// Calls `reader` with the 4-byte words of a register, if the wave has it.
pub(crate) fn with_words<T>(wave: &Wave, register: Register, reader: impl FnOnce(&[u32]) -> T) -> Option<T> {
    Some(match Storage::of(register)? {
        Storage::Pc => reader(&[wave.pc as u32, (wave.pc >> 32) as u32]),
        Storage::Status => reader(&[wave.status()]),
        Storage::Mode => reader(&[wave.mode]),
        Storage::Scalars(first, count) => reader(&wave.sgprs()[first..first + count]),
        Storage::Vector(number) => reader(&wave.vgprs().get(number)?[..wave.width() as usize]),
        Storage::Accumulator(number) => reader(&wave.agprs().get(number)?.0),
    })
}

pub(crate) fn read(wave: &Wave, register: Register) -> Option<Vec<u8>> {
    with_words(wave, register, |words| words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

/// Replaces a register, if the wave has it and it is as wide as `bytes`.
pub(crate) fn write(wave: &mut Wave, register: Register, bytes: &[u8]) -> Option<()> {
    with_words(wave, register, |words| 4 * words.len() == bytes.len())?.then_some(())?;
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    match Storage::of(register)? {
        Storage::Pc => wave.pc = u64::from(words[0]) | u64::from(words[1]) << 32,
        Storage::Status => wave.scc = words[0] & 1 != 0,
        Storage::Mode => wave.mode = words[0],
        Storage::Scalars(first, count) => wave.sgprs_mut()[first..first + count].copy_from_slice(&words),
        Storage::Vector(number) => wave.vgprs_mut()[number][..words.len()].copy_from_slice(&words),
        Storage::Accumulator(number) => wave.agprs_mut()[number] = Row(words.try_into().ok()?),
    }
    Some(())
}

/// What is known of the frame that made a call.
pub(crate) fn caller(call: &Call, width: u32) -> Caller {
    let registers = vec![
        (sgpr(32), call.stack_pointer.to_le_bytes().into()),
        (sgpr(33), call.frame_pointer.to_le_bytes().into()),
        (exec(width), call.exec.0.to_le_bytes()[..width as usize / 8].into()),
    ];
    let result_address = call.first_argument.map(|offset| Address::new(Space::PrivateLane, offset.into()));
    Caller { return_address: call.return_address, registers, result_address }
}

/// The registers by which to tell that a wave has gone round a loop and changed nothing.
pub(crate) struct Snapshot {
    pc: u64,
    scalars: Vec<u32>,
    vectors: Vec<Row>,
}

impl Snapshot {
    pub fn of(wave: &Wave) -> Snapshot {
        Snapshot { pc: wave.pc, scalars: wave.sgprs().into(), vectors: wave.vgprs().into() }
    }

    pub fn matches(&self, wave: &Wave) -> bool {
        wave.pc == self.pc && wave.sgprs() == self.scalars && wave.vgprs() == self.vectors
    }
}
