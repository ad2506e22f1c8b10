//! A wave on its own, with a little memory of each kind.

use lanedb_amdgcn::{
    Architecture, Code, Dispatch, Environment, Exit, Interpreter, KernelDescriptor, Launch, Memory, Observer, Region,
    Subtarget, Wave,
};
use lanedb_machine::LaneMask;
use lanedb_testkit::{Result, ensure};

use crate::llvm::assemble;

/// Where code and global memory are.
pub const CODE: u64 = 0x1000;
pub const GLOBAL: u64 = 0x7_0000_0000;

/// The bytes of global memory, of shared memory, and of each lane's private memory.
pub const SIZE: usize = 2048;

/// One allocation.
#[derive(Clone, PartialEq)]
pub struct Global {
    pub words: Vec<u64>,
    /// The first lane's address in each access that wrote, if those are tracked.
    pub written: Option<Vec<u64>>,
}

// SAFETY: the vector is aligned to 8 bytes, and is borrowed for as long as the interpreter runs.
unsafe impl Memory for Global {
    fn region(&mut self, address: u64) -> Option<Region> {
        let region = Region { start: GLOBAL, size: SIZE as u64, host: self.words.as_mut_ptr().cast(), writable: true };
        (GLOBAL..GLOBAL + region.size).contains(&address).then_some(region)
    }

    fn tracks(&self, write: bool) -> bool {
        write && self.written.is_some()
    }

    fn touch(&mut self, addresses: &[u64], _: LaneMask, _: u32, _: bool) {
        self.written.get_or_insert_default().push(addresses[0]);
    }

    fn nanoseconds(&mut self) -> u64 {
        1000
    }
}

#[derive(Clone, PartialEq)]
pub struct Rig {
    pub wave: Wave,
    pub global: Global,
    pub local: Vec<u8>,
}

/// Assembles lines that are separated by semicolons.
pub fn code(source: &str) -> Result<Code> {
    code_for(Architecture::Gfx942, source)
}

pub fn code_for(subtarget: impl Into<Subtarget>, source: &str) -> Result<Code> {
    let subtarget = subtarget.into();
    let instructions = assemble(subtarget, &source.replace(';', "\n"))?;
    ensure!(instructions.len() == source.split(';').count(), "LLVM refuses a part of: {source}");
    let bytes: Vec<u8> = instructions.into_iter().flat_map(|(bytes, _)| bytes).collect();
    Ok(Code::new(subtarget, CODE, bytes).with_sram_ecc(!subtarget.architecture.is_rdna()))
}

impl Rig {
    /// A full wave with 64 vector and 64 accumulation registers, in the usual floating-point mode. `v0` holds each
    /// lane's number.
    pub fn new() -> Rig {
        Rig::on(Architecture::Gfx942.into())
    }

    /// The same on another chip, which may have no accumulation registers.
    pub fn on(Subtarget { architecture, wave_width }: Subtarget) -> Rig {
        let mut words = [0u32; 16];
        words[14] = u32::from(wave_width == 32) << 10;
        (words[11], words[12]) = (15, 15 | 0xf0 << 12 | 1 << 21 | 1 << 23);
        let kernel = KernelDescriptor::parse(words.map(u32::to_le_bytes).as_flattened()).expect("it has 64 bytes");
        let dispatch = Dispatch {
            descriptor_address: CODE,
            group_size: [64, 1, 1],
            private_size: SIZE as u32,
            ..Dispatch::default()
        };
        let mut wave = Wave::default();
        wave.start(&Launch::new(architecture, &kernel, &dispatch), [0; 3], 0);
        Rig { wave, global: Global { words: vec![0; SIZE / 8], written: None }, local: vec![0; SIZE] }
    }

    pub fn run(&mut self, code: &Code, budget: u64) -> Exit {
        self.run_with(code, budget, None, Interpreter::run)
    }

    pub fn run_with(
        &mut self,
        code: &Code,
        budget: u64,
        observer: Option<&mut dyn Observer>,
        run: fn(&mut Interpreter, &Code, &mut Wave, &mut Environment<'_>, u64) -> Exit,
    ) -> Exit {
        let observer = observer.map(|observer| observer as &mut dyn Observer);
        let mut environment =
            Environment { global: &mut self.global, local: &mut self.local, strict_local: false, observer };
        run(&mut Interpreter::default(), code, &mut self.wave, &mut environment, budget)
    }
}
