//! The notes of a core file: its threads, its command line and its mapped files.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use libc::user_regs_struct;
use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::NoteIterator;

use crate::memory::PAGE;
use crate::x86::registers;

const NT_PRSTATUS: u32 = 1;
const NT_FPREGSET: u32 = 2;
const NT_PRPSINFO: u32 = 3;
const NT_AUXV: u32 = 6;
const NT_X86_XSTATE: u32 = crate::task::NT_X86_XSTATE as u32;
const NT_SIGINFO: u32 = 0x5349_4749;
const NT_FILE: u32 = 0x4649_4c45;

/// The size of the kernel's `elf_prstatus`, and the places of its fields.
const STATUS_SIZE: usize = 336;
const STATUS_SIGNAL: Range<usize> = 12..14;
const STATUS_LWP: Range<usize> = 32..36;
const STATUS_REGISTERS: Range<usize> = 112..328;
/// The same for `elf_prpsinfo`.
const INFO_SIZE: usize = 136;
const INFO_PID: Range<usize> = 24..28;
const INFO_NAME: Range<usize> = 40..56;
const INFO_COMMAND: Range<usize> = 56..136;
/// The part of the `xsave` area that has the x87's and SSE's registers.
const LEGACY_AREA: usize = 512;

pub struct SavedThread {
    pub lwp: u32,
    /// The signal that it had stopped with, or 0.
    pub signal: i32,
    pub registers: user_regs_struct,
    /// As much of the `xsave` area as was saved.
    pub extended: Vec<u8>,
    pub signal_info: Option<Vec<u8>>,
}

pub struct MappedFile {
    pub range: Range<u64>,
    pub offset: u64,
    pub path: PathBuf,
}

#[derive(Default)]
pub struct Notes {
    pub pid: u32,
    pub name: Vec<u8>,
    pub command: Vec<u8>,
    pub auxiliary: Vec<u8>,
    /// The one that the core was made for comes first.
    pub threads: Vec<SavedThread>,
    pub files: Vec<MappedFile>,
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

impl Notes {
    /// Adds the notes of one segment. Says whether they were all whole and sound.
    pub fn parse(&mut self, bytes: &[u8]) -> bool {
        let Ok(mut notes) = NoteIterator::<FileHeader64<LE>>::new(LE, 4, bytes) else { return false };
        notes.all(|note| {
            note.is_ok_and(|note| {
                ![&b"CORE"[..], b"LINUX"].contains(&note.name()) || self.add(note.n_type(LE).0, note.desc()).is_some()
            })
        })
    }

    fn add(&mut self, kind: u32, bytes: &[u8]) -> Option<()> {
        match kind {
            NT_PRSTATUS => {
                let mut registers = registers::zeroed();
                let words = bytes.get(STATUS_REGISTERS)?.chunks(8).map(number);
                registers::words_mut(&mut registers).iter_mut().zip(words).for_each(|(word, saved)| *word = saved);
                let (lwp, signal) = (number(&bytes[STATUS_LWP]) as u32, number(&bytes[STATUS_SIGNAL]) as i32);
                self.threads.push(SavedThread { lwp, signal, registers, extended: Vec::new(), signal_info: None });
            }
            NT_FPREGSET | NT_X86_XSTATE => self.threads.last_mut()?.extended = bytes.to_vec(),
            NT_SIGINFO => {
                self.threads.last_mut()?.signal_info = Some(bytes.get(..size_of::<libc::siginfo_t>())?.into())
            }
            NT_PRPSINFO => {
                self.command = bytes.get(INFO_COMMAND)?.split(|&byte| byte == 0).next()?.trim_ascii_end().into();
                self.pid = number(&bytes[INFO_PID]) as u32;
            }
            NT_AUXV => self.auxiliary = bytes.to_vec(),
            NT_FILE => {
                let (count, unit) = (number(bytes.get(..8)?) as usize, number(bytes.get(8..16)?));
                let (entries, names) = bytes[16..].split_at_checked(count.checked_mul(24)?)?;
                for (entry, name) in entries.chunks(24).zip(names.split(|&byte| byte == 0)) {
                    let [start, end, offset] = [0, 8, 16].map(|at| number(&entry[at..at + 8]));
                    let path = OsStr::from_bytes(name).into();
                    self.files.push(MappedFile { range: start..end, offset: offset.checked_mul(unit)?, path });
                }
            }
            _ => {}
        }
        Some(())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut info = [0; INFO_SIZE];
        info[INFO_PID].copy_from_slice(&self.pid.to_le_bytes());
        for (field, text) in [(INFO_NAME, &self.name), (INFO_COMMAND, &self.command)] {
            info[field.start..field.end - 1].iter_mut().zip(text).for_each(|(byte, text)| *byte = *text);
        }
        let entries = self.files.iter().flat_map(|file| [file.range.start, file.range.end, file.offset / PAGE]);
        let words = [self.files.len() as u64, PAGE].into_iter().chain(entries).flat_map(u64::to_le_bytes);
        let names = self.files.iter().flat_map(|file| [file.path.as_os_str().as_bytes(), b"\0"].concat());

        let mut all = [note(NT_PRPSINFO, &info), note(NT_AUXV, &self.auxiliary)].concat();
        all.extend(note(NT_FILE, &words.chain(names).collect::<Vec<u8>>()));
        for thread in &self.threads {
            let mut status = [0; STATUS_SIZE];
            status[STATUS_SIGNAL].copy_from_slice(&(thread.signal as u16).to_le_bytes());
            status[STATUS_LWP].copy_from_slice(&thread.lwp.to_le_bytes());
            let registers = registers::words(&thread.registers).map(u64::to_le_bytes);
            status[STATUS_REGISTERS].copy_from_slice(registers.as_flattened());
            all.extend(note(NT_PRSTATUS, &status));
            if let Some(legacy) = thread.extended.get(..LEGACY_AREA) {
                all.extend([note(NT_FPREGSET, legacy), note(NT_X86_XSTATE, &thread.extended)].concat());
            }
            all.extend(thread.signal_info.iter().flat_map(|info| note(NT_SIGINFO, info)));
        }
        all
    }
}

fn note(kind: u32, contents: &[u8]) -> Vec<u8> {
    let owner: &[u8] = if kind == NT_X86_XSTATE { b"LINUX\0" } else { b"CORE\0" };
    let mut bytes = [owner.len() as u32, contents.len() as u32, kind].map(u32::to_le_bytes).concat();
    for part in [owner, contents] {
        bytes.extend(part);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
    bytes
}
