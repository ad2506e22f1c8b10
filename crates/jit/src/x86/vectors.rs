//! The host's two kinds of vectors. With AVX-512 a predicate is in a mask register, and with AVX2 it is a vector.

use iced_x86::Code::{self, *};
use iced_x86::{MemoryOperand, Register};

/// An instruction for AVX2, and the same for AVX-512.
pub(super) type Codes = [Code; 2];

pub(super) const LOAD: Codes = [VEX_Vmovdqu_ymm_ymmm256, EVEX_Vmovdqu32_zmm_k1z_zmmm512];
pub(super) const STORE: Codes = [VEX_Vmovdqu_ymmm256_ymm, EVEX_Vmovdqu32_zmmm512_k1z_zmm];
pub(super) const BROADCAST: Codes = [VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32];
pub(super) const ADD: Codes = [VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32];
pub(super) const XOR: Codes = [VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32];
pub(super) const MAXIMUM: Codes = [VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32];
pub(super) const PERMUTE: Codes = [VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32];

/// The vector instructions that code is compiled to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vectors {
    pub(super) is_avx512: bool,
}

impl Vectors {
    /// Those of eight words, which this host may lack.
    pub const AVX2: Vectors = Vectors { is_avx512: false };

    /// Those that this host has, the best last.
    pub fn available() -> impl Iterator<Item = Vectors> {
        let avx2 = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2");
        let avx512 = avx2 && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq");
        [(avx2, false), (avx512, true)].into_iter().filter_map(|(has, is_avx512)| has.then_some(Vectors { is_avx512 }))
    }

    /// How many words one holds.
    pub fn lanes(self) -> u32 {
        if self.is_avx512 { 16 } else { 8 }
    }

    pub(super) fn code(self, codes: Codes) -> Code {
        codes[usize::from(self.is_avx512)]
    }

    pub(super) fn register(self, number: usize) -> Register {
        (if self.is_avx512 { Register::ZMM0 } else { Register::YMM0 }) + number as u32
    }

    /// The register that holds the lower half of a vector.
    pub(super) fn lower_half(self, vector: Register) -> Register {
        (if self.is_avx512 { Register::YMM0 } else { Register::XMM0 }) + vector.number() as u32
    }
}

/// The register that holds a vector's first four words.
pub(super) fn first_four(vector: Register) -> Register {
    Register::XMM0 + vector.number() as u32
}

/// An instruction's last source.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Register(Register),
    Memory(MemoryOperand),
}

/// The same as `emit!` where the operand after the `;` is a [`Source`], which an immediate may follow.
macro_rules! emit_from {
    ($out:expr, $code:expr, $($before:expr),* ; $source:expr $(, $immediate:expr)?) => {
        match $source {
            Source::Register(source) => emit!($out, $code, $($before,)* source $(, $immediate)?),
            Source::Memory(source) => emit!($out, $code, $($before,)* source $(, $immediate)?),
        }
    };
}
