//! A thread's calls of Python functions, and their variables.

use std::iter::successors;

use crate::{Reader, Version, lines};

const MOST_THREADS: usize = 1 << 14;
const MOST_FRAMES: usize = 1 << 16;

/// Flags of a code object: its variables are in the frame, it takes `*args`, and it takes `**kwargs`.
const OPTIMIZED: i32 = 1;
const VARARGS: i32 = 4;
const VARKEYWORDS: i32 = 8;

/// Who owns a frame. From `C_STACK` on, it is a marker in the C frame of the interpreter's loop.
const GENERATOR: u8 = 1;
const C_STACK: u8 = 3;

/// The kinds of variable that are kept in a cell, for a closure.
const IN_CELL: u8 = 0xc0;

/// One call of a Python function.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The version that runs it.
    pub version: Version,
    /// Where the interpreter keeps it.
    pub address: u64,
    /// An address in the C frame of the interpreter's loop that runs it.
    pub stack_address: u64,
    /// The function's name. A module's code is `<module>`.
    pub function: String,
    /// The file, as it was given to Python.
    pub file: String,
    /// The line that is running.
    pub line: u32,
    code: u64,
}

/// A variable of a frame.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// The address of its object, unless it is unassigned.
    pub object: Option<u64>,
    /// Whether it is a parameter.
    pub is_argument: bool,
}

impl Reader<'_> {
    /// The state of the thread whose `pthread_t` is `handle`. `runtime` is the address of `_PyRuntime`.
    pub fn thread_state(&self, runtime: u64, handle: u64) -> Option<u64> {
        self.find_state(runtime, |other| other == handle)
    }

    /// The same for the thread that the system knows by the number `task`, whose registers need not be at hand.
    pub fn task_state(&self, runtime: u64, task: u32) -> Option<u64> {
        // A `pthread_t` is the address of glibc's `struct pthread`, which has the number here.
        const TASK: u64 = 0x2d0;
        self.find_state(runtime, |handle| self.int(handle, TASK) == Some(task.cast_signed()))
    }

    fn find_state(&self, runtime: u64, is_wanted: impl Fn(u64) -> bool) -> Option<u64> {
        // From 3.13 on the runtime starts with a table of offsets, as they change between patch releases.
        let offset = |fixed: [u64; 3], listed| match self.since(13) {
            true => self.word(runtime, listed),
            false => Some(fixed[usize::from(self.version.0 - 10)]),
        };
        let (first, next, threads) = (offset([32, 40, 40], 40)?, offset([0; 3], 64)?, offset([8, 16, 72], 72)?);
        let interpreters = successors(self.pointer(runtime, first), |&interpreter| self.pointer(interpreter, next));
        let states = interpreters
            .take(MOST_THREADS)
            .flat_map(|interpreter| successors(self.pointer(interpreter, threads), |&state| self.pointer(state, 8)));
        let own = |&state: &u64| self.word(state, self.pick([176, 152, 136, 152, 152])).is_some_and(&is_wanted);
        states.take(MOST_THREADS).filter(own).find(|&state| self.innermost(state).is_some())
    }

    fn innermost(&self, state: u64) -> Option<u64> {
        match self.version.0 {
            10 => self.pointer(state, 24),
            11 => self.pointer(self.word(state, 56)?, 8),
            12 => self.pointer(self.word(state, 56)?, 0),
            _ => self.pointer(state, 72),
        }
    }

    /// The innermost `most` frames of a thread, innermost first.
    pub fn frames(&self, state: u64, most: usize) -> Vec<Frame> {
        let chain = successors(self.innermost(state), |&frame| self.pointer(frame, self.pick([24, 48, 8, 8, 8])));
        let mut frames: Vec<Frame> = Vec::new();
        // Up to 3.11 each run of the loop links a record on its C stack. Later it puts a marker among the frames.
        let mut record = if self.since(12) { 0 } else { self.word(state, self.pick([48, 56, 0, 0, 0])).unwrap_or(0) };
        let mut placed = 0;
        for address in chain.take(MOST_FRAMES) {
            if self.since(12) && self.owner(address).is_none_or(|owner| owner >= C_STACK) {
                frames[placed..].iter_mut().for_each(|frame| frame.stack_address = address);
                placed = frames.len();
                continue;
            }
            if frames.len() == most {
                break;
            }
            frames.extend(self.frame(address, record));
            if !self.since(11) || (!self.since(12) && self.byte(address, 68) == Some(1)) {
                record = self.word(record, self.pick([8, 16, 0, 0, 0])).unwrap_or(0);
            }
        }
        frames
    }

    fn owner(&self, frame: u64) -> Option<u8> {
        self.byte(frame, self.pick([0, 69, 70, 70, 74]))
    }

    /// `None` also for a frame that is still being set up, which Python doesn't show either.
    fn frame(&self, address: u64, stack_address: u64) -> Option<Frame> {
        let code = self.reference(self.word(address, self.pick([32, 32, 0, 0, 0]))?)?;
        let first_line = self.int(code, self.pick([40, 72, 68, 68, 68]))?;
        let table = self.byte_string(self.word(code, self.pick([120, 136, 136, 136, 136]))?)?;
        let line = if self.since(11) {
            let start = code.wrapping_add(self.pick([0, 184, 192, 200, 208]));
            let instruction = (self.word(address, 56)?.wrapping_sub(start) as i64) >> 1;
            let first_shown = self.int(code, self.pick([0, 168, 176, 184, 192]))?;
            (instruction >= first_shown.into() || self.owner(address)? == GENERATOR).then_some(())?;
            lines::in_locations(&table, first_line, instruction)
        } else {
            lines::in_pairs(&table, first_line, self.int(address, 96)?.into())
        };
        Some(Frame {
            version: self.version,
            address,
            stack_address,
            function: self.name(self.word(code, self.pick([112, 120, 120, 120, 120]))?)?,
            file: self.name(self.word(code, self.pick([104, 112, 112, 112, 112]))?)?,
            line: line?.max(1) as u32,
            code,
        })
    }

    /// The object in a frame's slot. 3.14 keeps flags in the low bits.
    fn reference(&self, slot: u64) -> Option<u64> {
        Some(slot & !3).filter(|&object| object != 0 && slot & 3 != 3)
    }

    /// A frame's parameters, then its other variables.
    pub fn variables(&self, frame: &Frame) -> Option<Vec<Variable>> {
        let code = frame.code;
        let flags = self.int(code, self.pick([36, 48, 48, 48, 48]))?;
        if flags & OPTIMIZED == 0 {
            let named = self.named_entries(self.word(frame.address, self.pick([56, 24, 40, 40, 40]))?)?;
            let variable = |(name, object)| Variable { name, object: Some(object), is_argument: false };
            return Some(named.into_iter().map(variable).collect());
        }
        let counts = [[16, 56, 52, 52, 52], [24, 64, 60, 60, 60]].map(|offsets| self.int(code, self.pick(offsets)));
        let stars = (flags & (VARARGS | VARKEYWORDS)).count_ones();
        let arguments = (counts[0]? as usize).saturating_add(counts[1]? as usize).saturating_add(stars as usize);
        let names = self.slot_names(code)?;
        let slots = self.words(frame.address, self.pick([352, 72, 72, 72, 80]), names.len() as u64)?;
        let mut variables: Vec<Variable> = Vec::new();
        for (index, ((name, in_cell), slot)) in names.into_iter().zip(slots).enumerate() {
            let object = self.reference(slot).and_then(|object| match in_cell && self.class(object)? == "cell" {
                true => self.pointer(object, 16),
                false => Some(object),
            });
            // In 3.10 a parameter that a closure uses has a second slot, for its cell.
            match variables.iter_mut().find(|variable| variable.name == name) {
                Some(variable) => variable.object = object.or(variable.object),
                None => variables.push(Variable { name, object, is_argument: index < arguments }),
            }
        }
        Some(variables)
    }

    /// The name of each of a frame's slots, and whether it holds a cell.
    fn slot_names(&self, code: u64) -> Option<Vec<(String, bool)>> {
        let names = |offset| -> Option<Vec<String>> {
            self.tuple_items(self.word(code, offset)?)?.into_iter().map(|name| self.name(name)).collect()
        };
        if self.since(11) {
            let kinds = self.byte_string(self.word(code, 104)?)?;
            return Some(names(96)?.into_iter().zip(kinds).map(|(name, kind)| (name, kind & IN_CELL != 0)).collect());
        }
        let cells = [names(88)?, names(80)?].concat().into_iter().map(|name| (name, true));
        Some(names(72)?.into_iter().map(|name| (name, false)).chain(cells).collect())
    }

    /// The object of a variable of the module that a frame's function is in.
    pub fn global(&self, frame: &Frame, name: &str) -> Option<u64> {
        let globals = self.entries(self.word(frame.address, self.pick([48, 8, 24, 24, 24]))?)?;
        globals.into_iter().find(|&(key, _)| self.name(key).is_some_and(|key| key == name)).map(|(_, object)| object)
    }
}
