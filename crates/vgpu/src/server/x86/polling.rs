//! Tells a load that waits for a flag from one that takes a result, by the code that follows it.
//!
//! A `volatile` or atomic load is an ordinary instruction on x86-64. And the GPU has most often set the flag by the time
//! that the host first looks, so the loop never goes round.

use std::collections::VecDeque;

use iced_x86::{
    FlowControl, Instruction, InstructionInfo, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};
use lanedb_check::Polling;
use lanedb_wire::HostAccess;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{MOST_STEPS, Reader, decode, is_call, successors, writes};

/// A loop that polls tests what it has loaded within this many instructions.
const MOST_BEFORE_TEST: usize = 32;
/// Where the first test has a load of its own, the loop's comes within this many.
const MOST_BEFORE_LOOP: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Location {
    Register(Register),
    Memory(u64),
    /// Any address that isn't known.
    Elsewhere,
    Flags,
}

/// One way on from a load, with the values that are sure to be there if it is taken.
#[derive(Clone)]
struct Path {
    pc: u64,
    length: usize,
    registers: [Option<u64>; 16],
    /// What it has stored, by address.
    stores: Vec<(u64, Option<u64>)>,
    /// The instructions on it that load the same address as the first.
    loads: Vec<u64>,
    /// What depends on the value that was loaded, and whether a branch has.
    dependents: FxHashSet<Location>,
    has_tested: bool,
    has_called: bool,
    /// Whether one of its calls makes the last launch again. Such a loop looks at a result of each.
    has_launched: bool,
    /// What it has written since the last of those loads: where each value was then, and whether it has been added to.
    sources: FxHashMap<Location, Option<(Location, bool)>>,
    /// Whether it has returned from the load's function.
    has_returned: bool,
}

impl Path {
    fn value(&self, register: Register) -> Option<u64> {
        match register {
            Register::ES | Register::CS | Register::SS | Register::DS => Some(0),
            _ => self.registers[register.is_gpr().then(|| register.full_register().number())?],
        }
    }

    /// The address of an instruction's memory operand.
    fn address(&self, instruction: &Instruction) -> Option<u64> {
        let operand = (0..instruction.op_count()).find(|&operand| instruction.op_kind(operand) == OpKind::Memory)?;
        instruction.virtual_address(operand, 0, |register, _, _| self.value(register))
    }

    /// What an instruction that moves a pointer or an index moves.
    fn moved(&self, read: Reader<'_>, instruction: &Instruction) -> Option<u64> {
        match (instruction.mnemonic(), instruction.op1_kind()) {
            (Mnemonic::Lea, _) => self.address(instruction),
            (Mnemonic::Mov | Mnemonic::Movsxd, OpKind::Register) => self.value(instruction.op1_register()),
            (Mnemonic::Mov | Mnemonic::Movsxd, OpKind::Memory) => {
                let (address, mut bytes) = (self.address(instruction)?, [0; 8]);
                let stored = self.stores.iter().rfind(|(at, _)| *at == address).map(|&(_, value)| value);
                let size = instruction.memory_size().size().min(bytes.len());
                stored.unwrap_or_else(|| read(address, &mut bytes[..size]).then(|| u64::from_le_bytes(bytes)))
            }
            _ => None,
        }
    }

    /// Whether some variable or register has had something added to it.
    fn has_counted(&self) -> bool {
        self.sources.iter().any(|(&location, &source)| source == Some((location, true)))
    }

    fn location(&self, instruction: &Instruction, operand: u32) -> Option<Location> {
        match instruction.op_kind(operand) {
            OpKind::Memory if instruction.mnemonic() != Mnemonic::Lea => {
                self.address(instruction).map(Location::Memory)
            }
            OpKind::Memory => Some(Location::Register(instruction.memory_base().full_register())),
            OpKind::Register => Some(Location::Register(instruction.op_register(operand).full_register())),
            _ => None,
        }
        .filter(|&location| location != Location::Register(Register::RSP))
    }

    fn trace_source(&mut self, instruction: &Instruction) {
        use Mnemonic::{Add, Dec, Inc, Lea, Mov, Movsxd, Sub};
        let source = |operand| {
            let location = self.location(instruction, operand)?;
            self.sources.get(&location).copied().unwrap_or(Some((location, false)))
        };
        let source = match instruction.mnemonic() {
            Mov | Movsxd => source(1),
            Lea => source(1).map(|(location, _)| (location, true)),
            Add | Sub | Inc | Dec => source(0).map(|(location, _)| (location, true)),
            _ => return,
        };
        self.sources.extend(self.location(instruction, 0).map(|location| (location, source)));
    }

    fn trace_value(&mut self, instruction: &Instruction, info: &InstructionInfo, address: Option<u64>) {
        let (memory, is_call) = (address.map_or(Location::Elsewhere, Location::Memory), is_call(instruction));
        let registers =
            info.used_registers().iter().map(|it| (Location::Register(it.register().full_register()), it.access()));
        let used: Vec<_> = registers
            .chain(info.used_memory().iter().map(|it| (memory, it.access())))
            .chain((instruction.rflags_read() != 0).then_some((Location::Flags, OpAccess::Read)))
            .chain((instruction.rflags_modified() != 0).then_some((Location::Flags, OpAccess::Write)))
            .chain(is_call.then_some((Location::Register(Register::RDI), OpAccess::Read)))
            .chain(is_call.then_some((Location::Register(Register::RAX), OpAccess::Write)))
            .filter(|&(location, _)| location != Location::Register(Register::RSP))
            .collect();
        let depends =
            used.iter().any(|(location, access)| *access != OpAccess::Write && self.dependents.contains(location));
        for &(location, _) in used.iter().filter(|(_, access)| writes(*access)) {
            if depends {
                self.dependents.insert(location);
            } else if location != Location::Elsewhere {
                self.dependents.remove(&location);
            }
        }
        self.has_tested |= depends && instruction.flow_control() == FlowControl::ConditionalBranch;
    }

    fn follow(&mut self, read: Reader<'_>, instruction: &Instruction, factory: &mut InstructionInfoFactory) {
        use Register::{R8, R9, R10, R11, RAX, RCX, RDI, RDX, RSI};
        let (moved, address, info) =
            (self.moved(read, instruction), self.address(instruction), factory.info(instruction));
        self.trace_source(instruction);
        self.trace_value(instruction, info, address);
        if info.used_memory().iter().any(|memory| writes(memory.access())) {
            self.stores.extend(address.map(|address| (address, moved)));
        }
        if is_call(instruction) {
            self.has_called = true;
            [RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11].iter().for_each(|lost| self.registers[lost.number()] = None);
        } else {
            let changed = info.used_registers().iter().filter(|used| writes(used.access()) && used.register().is_gpr());
            changed.for_each(|used| self.registers[used.register().full_register().number()] = moved);
        }
        self.length += 1;
    }
}

/// Whether the instruction that has faulted begins a loop that tests the same address again and again. Compilers often
/// give the first test an instruction of its own. `launch` has the return addresses of the last launch.
pub fn polling(read: Reader<'_>, access: &HostAccess, launch: &[u64]) -> Polling {
    let mut first = Path {
        pc: access.registers[16],
        length: 0,
        registers: std::array::from_fn(|index| Some(access.registers[index])),
        stores: Vec::new(),
        loads: Vec::new(),
        dependents: FxHashSet::default(),
        has_tested: false,
        has_called: false,
        has_launched: false,
        sources: FxHashMap::default(),
        has_returned: false,
    };
    let Some(load) = decode(read, first.pc) else { return Polling::No };
    if load.has_lock_prefix() || load.mnemonic() == Mnemonic::Xchg {
        return Polling::Maybe;
    }
    let Some(polled) = first.address(&load).filter(|_| !access.writes) else { return Polling::No };
    first.dependents.insert(Location::Memory(polled));
    let (mut pending, mut seen, mut best) = (VecDeque::from([first]), FxHashSet::default(), Polling::No);
    let mut launches = false;
    let (mut factory, caller) = (InstructionInfoFactory::new(), access.callers[1]);
    while let Some(mut path) = pending.pop_front().filter(|_| seen.len() < MOST_STEPS) {
        let Some(instruction) = decode(read, path.pc) else { continue };
        let is_load = path.address(&instruction) == Some(polled) && instruction.mnemonic() != Mnemonic::Lea;
        if path.has_tested
            && if path.has_returned { path.pc == caller } else { is_load && path.loads.contains(&path.pc) }
        {
            launches |= path.has_launched;
            best = best.max(match path {
                _ if path.has_counted() => Polling::Unlikely,
                Path { has_called: true, .. } => Polling::Maybe,
                _ => Polling::Surely,
            });
        } else if (path.has_tested || path.has_returned || path.length < MOST_BEFORE_TEST)
            && !(is_load && path.length > MOST_BEFORE_LOOP)
            && seen.insert((
                path.pc,
                path.loads.len(),
                path.has_tested,
                path.has_called,
                path.has_counted(),
                path.has_launched,
            ))
        {
            if is_load {
                path.loads.push(path.pc);
                path.sources.clear();
            }
            path.follow(read, &instruction, &mut factory);
            path.has_launched |= is_call(&instruction) && launch.contains(&instruction.next_ip());
            // Without optimization, `std::atomic` loads in a function of its own.
            if instruction.flow_control() == FlowControl::Return && !path.has_tested && !path.has_called {
                pending.push_back(Path { pc: caller, has_returned: true, ..path.clone() });
            }
            pending.extend(successors(&instruction).map(|pc| Path { pc, ..path.clone() }));
        }
    }
    // Some way round such a loop skips the launch, for when it can't be configured.
    if launches && best == Polling::Maybe { Polling::Unlikely } else { best }
}
