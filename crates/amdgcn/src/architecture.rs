use lanedb_machine::{Address, Space};

/// A set of bit layouts for instructions, named by the first part of its chips' numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    /// Vega and CDNA.
    Gfx9,
    /// RDNA 2.
    Gfx10,
    /// RDNA 3.
    Gfx11,
    /// RDNA 4.
    Gfx12,
}

/// Chips that run the same instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// The MI50 and the Radeon VII.
    Vega20,
    /// The MI100.
    Cdna1,
    /// The MI200 series.
    Cdna2,
    /// The MI300 series.
    Cdna3,
    /// The MI350 series.
    Cdna4,
    /// The Radeon RX 6000 series.
    Rdna2,
    /// The Radeon RX 7000 series.
    Rdna3,
    /// RDNA 3.5, which adds scalar floats.
    Rdna35,
    /// The Radeon RX 9000 series.
    Rdna4,
}

/// Each row gives LLVM's name, the number in a code object's ELF flags, the family, and the generic target that a chip
/// belongs to.
macro_rules! architectures {
    ($($(#[$attribute:meta])* $variant:ident $name:literal $number:literal $family:ident $(in $generic:ident)?;)*) => {
        /// A chip, or a generic target, whose code runs on several.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum Architecture {
            $(#[doc = $name] $(#[$attribute])* $variant,)*
        }

        impl Architecture {
            /// Every architecture, from the one to prefer for a program that has code for several.
            pub const ALL: [Architecture; [$($name),*].len()] = [$(Architecture::$variant),*];

            const fn facts(self) -> (&'static str, u32, Family) {
                match self {
                    $(Architecture::$variant => ($name, $number, Family::$family),)*
                }
            }

            /// The generic target whose code this chip runs too.
            pub fn generic(self) -> Option<Architecture> {
                match self {
                    $($(Architecture::$variant => Some(Architecture::$generic),)?)*
                    _ => None,
                }
            }
        }
    };
}

architectures! {
    #[default] Gfx942 "gfx942" 0x4c Cdna3 in Gfx94Generic;
    Gfx90a "gfx90a" 0x3f Cdna2;
    Gfx950 "gfx950" 0x4f Cdna4 in Gfx94Generic;
    Gfx1100 "gfx1100" 0x41 Rdna3 in Gfx11Generic;
    Gfx1101 "gfx1101" 0x46 Rdna3 in Gfx11Generic;
    Gfx1102 "gfx1102" 0x47 Rdna3 in Gfx11Generic;
    Gfx1103 "gfx1103" 0x44 Rdna3 in Gfx11Generic;
    Gfx1150 "gfx1150" 0x43 Rdna35 in Gfx11Generic;
    Gfx1151 "gfx1151" 0x4a Rdna35 in Gfx11Generic;
    Gfx1152 "gfx1152" 0x55 Rdna35 in Gfx11Generic;
    Gfx1153 "gfx1153" 0x58 Rdna35 in Gfx11Generic;
    Gfx1201 "gfx1201" 0x4e Rdna4 in Gfx12Generic;
    Gfx1200 "gfx1200" 0x48 Rdna4 in Gfx12Generic;
    Gfx1030 "gfx1030" 0x36 Rdna2 in Gfx103Generic;
    Gfx1031 "gfx1031" 0x37 Rdna2 in Gfx103Generic;
    Gfx1032 "gfx1032" 0x38 Rdna2 in Gfx103Generic;
    Gfx1033 "gfx1033" 0x39 Rdna2 in Gfx103Generic;
    Gfx1034 "gfx1034" 0x3e Rdna2 in Gfx103Generic;
    Gfx1035 "gfx1035" 0x3d Rdna2 in Gfx103Generic;
    Gfx1036 "gfx1036" 0x45 Rdna2 in Gfx103Generic;
    Gfx908 "gfx908" 0x30 Cdna1;
    Gfx906 "gfx906" 0x2f Vega20 in Gfx9Generic;
    Gfx94Generic "gfx9-4-generic" 0x5f Cdna3;
    Gfx11Generic "gfx11-generic" 0x54 Rdna3;
    Gfx12Generic "gfx12-generic" 0x59 Rdna4;
    Gfx103Generic "gfx10-3-generic" 0x53 Rdna2;
    Gfx9Generic "gfx9-generic" 0x51 Vega20;
}

impl Architecture {
    /// LLVM's name for it.
    pub const fn name(self) -> &'static str {
        self.facts().0
    }

    /// Its family.
    pub const fn family(self) -> Family {
        self.facts().2
    }

    /// How it lays out instructions.
    pub const fn generation(self) -> Generation {
        match self.family() {
            Family::Rdna2 => Generation::Gfx10,
            Family::Rdna3 | Family::Rdna35 => Generation::Gfx11,
            Family::Rdna4 => Generation::Gfx12,
            _ => Generation::Gfx9,
        }
    }

    /// Whether it is a Radeon of RDNA 2 or later, which runs waves of 32 lanes as well as of 64.
    pub const fn is_rdna(self) -> bool {
        !matches!(self.generation(), Generation::Gfx9)
    }

    /// Itself, or for a generic target the first of its chips.
    pub fn chip(self) -> Architecture {
        Architecture::ALL.into_iter().find(|chip| chip.generic() == Some(self)).unwrap_or(self)
    }

    /// The architecture with this [name](Architecture::name).
    pub fn named(name: &str) -> Option<Architecture> {
        Architecture::ALL.into_iter().find(|architecture| architecture.name() == name)
    }

    /// The architecture of a code object whose ELF header has these flags.
    pub fn of_elf_flags(flags: u32) -> Option<Architecture> {
        Architecture::ALL.into_iter().find(|architecture| architecture.facts().1 == flags & 0xff)
    }

    /// Whether a code object with these flags in its ELF header can run on a chip whose registers have ECC.
    pub fn allows_sram_ecc(flags: u32) -> bool {
        const EF_AMDGPU_FEATURE_SRAMECC_V4: u32 = 0xc00;
        const ANY: u32 = 0x400;
        const ON: u32 = 0xc00;
        matches!(flags & EF_AMDGPU_FEATURE_SRAMECC_V4, ANY | ON)
    }

    /// How many lanes a wave has, unless its kernel was built with `-mwavefrontsize64`.
    pub const fn wave_width(self) -> u32 {
        if self.is_rdna() { 32 } else { 64 }
    }

    /// The most bytes of shared memory that a work-group can have.
    pub const fn local_size(self) -> u32 {
        if matches!(self.family(), Family::Cdna4) { 160 << 10 } else { 64 << 10 }
    }

    /// Whether a wave has accumulation registers.
    pub fn has_accumulators(self) -> bool {
        (Family::Cdna1..=Family::Cdna4).contains(&self.family())
    }

    /// Whether it is gfx942 or its successor.
    pub(crate) fn is_gfx94(self) -> bool {
        matches!(self.family(), Family::Cdna3 | Family::Cdna4)
    }
}

/// An architecture and a width of wave, which together say what machine code means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subtarget {
    /// The chip.
    pub architecture: Architecture,
    /// How many lanes a wave has: 32 or 64.
    pub wave_width: u32,
}

impl From<Architecture> for Subtarget {
    fn from(architecture: Architecture) -> Subtarget {
        Subtarget { architecture, wave_width: architecture.wave_width() }
    }
}

impl Subtarget {
    /// What `s32` and `s33` are divided by to give an address in a lane's private memory. Where the stack is reached
    /// through a buffer, they count the bytes of all lanes.
    pub fn stack_scale(self) -> u32 {
        let has_scratch_stack = self.architecture.is_gfx94() || self.generation() >= Generation::Gfx11;
        if has_scratch_stack { 1 } else { self.wave_width }
    }

    pub(crate) fn generation(self) -> Generation {
        self.architecture.generation()
    }

    /// A bit for each lane of a wave.
    pub(crate) fn all_lanes(self) -> u64 {
        u64::MAX >> (64 - self.wave_width)
    }

    /// How many scalar registers hold a bit for each lane.
    pub(crate) fn mask_words(self) -> usize {
        self.wave_width as usize / 32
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
