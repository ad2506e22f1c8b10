use lanedb_machine::{Address, Space};

/// An instruction set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// CDNA 2: the MI200 series.
    Gfx90a,
    /// CDNA 3: the MI300 series.
    #[default]
    Gfx942,
}

impl Architecture {
    /// Every architecture, newest first.
    pub const ALL: [Architecture; 2] = [Architecture::Gfx942, Architecture::Gfx90a];

    /// LLVM's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Architecture::Gfx90a => "gfx90a",
            Architecture::Gfx942 => "gfx942",
        }
    }

    /// The architecture with this [name](Architecture::name).
    pub fn named(name: &str) -> Option<Architecture> {
        Architecture::ALL.into_iter().find(|architecture| architecture.name() == name)
    }

    /// The architecture of a code object whose ELF header has these flags.
    pub fn of_elf_flags(flags: u32) -> Option<Architecture> {
        match flags & 0xff {
            0x3f => Some(Architecture::Gfx90a),
            0x4c => Some(Architecture::Gfx942),
            _ => None,
        }
    }

    /// Whether a code object with these flags in its ELF header can run on a chip whose registers have ECC.
    pub fn allows_sram_ecc(flags: u32) -> bool {
        const EF_AMDGPU_FEATURE_SRAMECC_V4: u32 = 0xc00;
        const OFF: u32 = 0x800;
        flags & EF_AMDGPU_FEATURE_SRAMECC_V4 != OFF
    }

    /// How many lanes a wave has.
    pub const fn wave_width(self) -> u32 {
        64
    }

    /// The most bytes of shared memory that a work-group can have.
    pub const fn local_size(self) -> u32 {
        64 << 10
    }

    /// What `s32` and `s33` are divided by to give an address in a lane's private memory.
    pub fn stack_scale(self) -> u32 {
        match self {
            Architecture::Gfx90a => self.wave_width(),
            Architecture::Gfx942 => 1,
        }
    }
}

/// Where the 4 GiB window onto a work-group's shared memory starts among generic addresses.
pub const LOCAL_APERTURE: u64 = 1 << 48;

/// Where the 4 GiB window onto a lane's private memory starts among generic addresses.
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// The global, local or private address that a generic address stands for.
pub fn resolve_generic(address: u64) -> Address {
    let offset = address & 0xffff_ffff;
    match address - offset {
        LOCAL_APERTURE => Address::new(Space::Local, offset),
        PRIVATE_APERTURE => Address::new(Space::PrivateLane, offset),
        _ => Address::global(address),
    }
}
