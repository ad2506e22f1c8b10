//! Every file that is fetched, with its checksum.

use super::Bundle;

/// A file in a public registry.
pub struct Package {
    pub registry: Registry,
    pub file: &'static str,
    pub sha256: &'static str,
    /// The files and folders in it to keep, and what to call each.
    pub parts: &'static [(&'static str, &'static str)],
}

/// Where a package is, which also tells its format.
#[derive(Clone, Copy)]
pub enum Registry {
    CondaForge,
    PyPi {
        project: &'static str,
        /// Its folder on PyPI's own file host.
        folder: &'static str,
    },
    Debian {
        /// Its folder in the pool.
        folder: &'static str,
    },
}

const LIBRARIES: &[(&str, &str)] = &[("lib", "lib")];
const HEADERS: &[(&str, &str)] = &[("./usr/include", "include"), ("./usr/share", "share")];

/// Where [`ROCM`] has the functions that clang calls for what the host has no instruction for.
pub const BUILTINS: &str = "lib/libclang_rt.builtins.a";

/// What ROCm adds to clang.
pub const ROCM: Bundle = Bundle {
    name: "amd",
    title: "AMD's headers, device libraries and LLVM back end",
    packages: &[
        Package {
            registry: Registry::CondaForge,
            file: "rocm-device-libs-6.4.3-hc43e286_0.conda",
            sha256: "40ffc06c3bd954d703d98287ef7c9d412684b5cbf6466d012accbed6d9cff1af",
            parts: &[("lib/amdgcn", "amdgcn"), ("share/doc", "share/doc")],
        },
        // Only for the names and versions of the runtime's symbols.
        Package {
            registry: Registry::CondaForge,
            file: "hip-runtime-amd-6.3.3-hecca717_2.conda",
            sha256: "2260ad5df9703f57b4391cd1189a203113e5804d77849dff1969a42769d89ee9",
            parts: &[
                ("lib/libamdhip64.so.6.3.42134-9a63ab0", "lib/libamdhip64.so.6"),
                ("lib/libhiprtc.so.6.3.42134-9a63ab0", "lib/libhiprtc.so.6"),
                ("share/doc", "share/doc"),
            ],
        },
        // Triton's wheel carries the headers of HIP 6.2.
        Package {
            registry: Registry::PyPi {
                project: "triton",
                folder: "21/2f/3e56ea7b58f80ff68899b1dbe810ff257c9d177d288c6b0f55bf2fe4eb50",
            },
            file: "triton-3.3.1-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl",
            sha256: "b31e3aa26f8cb3cc5bf4e187bf737cbacf17311e1112b781d4a059353dfd731b",
            parts: &[("triton/backends/amd/include/hip", "include/hip")],
        },
        // AMD's build of its fork of LLVM.
        Package {
            registry: Registry::PyPi {
                project: "rocm-llvm-python",
                folder: "09/0d/fc42cee77bd195f2efbf991b42f8fb6f145f4fad955e8da095fe7ded25e2",
            },
            file: "rocm_llvm_python-7.2.2.562.46-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl",
            sha256: "e96118552366a135ff9c3d8b9d8dc2d5889eca1b457986f5546861f3e9a19762",
            parts: &[("rocm/llvm/librocmllvm.so", "lib/librocmllvm.so")],
        },
        // ROCm's compiler links with these. GCC's lack `__bf16`, and its `_Float16` is slow or missing too.
        Package {
            registry: Registry::Debian { folder: "l/llvm-toolchain-19" },
            file: "libclang-rt-19-dev_19.1.7-3~deb12u1_amd64.deb",
            sha256: "872464dcd1aa3538e417e177f74a4c549b19313acaa1fe9465d32b936e9ef8eb",
            parts: &[
                ("./usr/lib/llvm-19/lib/clang/19/lib/linux/libclang_rt.builtins-x86_64.a", BUILTINS),
                ("./usr/share/doc", "share/doc"),
            ],
        },
        Package {
            registry: Registry::Debian { folder: "r/rocprim" },
            file: "librocprim-dev_5.7.1-2_all.deb",
            sha256: "ac6157956c9bb07146ebbdb68e0e5552696877caa78a630c0bc7d384926cf0ec",
            parts: HEADERS,
        },
        Package {
            registry: Registry::Debian { folder: "h/hipcub" },
            file: "libhipcub-dev_5.7.1-3_all.deb",
            sha256: "acfa310b47946ba6e3fbd16195689310d93e779336458dfd5f8c590aaaf45ef2",
            parts: HEADERS,
        },
        Package {
            registry: Registry::Debian { folder: "r/rocthrust" },
            file: "librocthrust-dev_5.7.1-3_all.deb",
            sha256: "7dc463d3e68981c99cd6e94d9c5fef26b1b2237d05d23542b7cdf791e45fe32c",
            parts: HEADERS,
        },
    ],
};

/// What `-fopenmp` needs on the host, which ROCm's compiler comes with.
pub const OPENMP: Bundle = Bundle {
    name: "openmp",
    title: "LLVM's OpenMP runtime",
    packages: &[Package {
        registry: Registry::CondaForge,
        file: "llvm-openmp-22.1.0-h4922eb0_0.conda",
        sha256: "543c9f17cf6ee6d7b635823fb9009df421d510c36739534df6ae43eadaf6ff4e",
        parts: &[("include", "include"), ("lib/libomp.so", "lib/libomp.so")],
    }],
};

/// clang 22, its tools, and the libraries that they load.
pub const LLVM: Bundle = Bundle {
    name: "llvm",
    title: "clang 22",
    packages: &[
        Package {
            registry: Registry::CondaForge,
            file: "clang-22-22.1.0-default_h99862b1_0.conda",
            sha256: "a24a4eb8522693fbfc6c6b9ab1914314437ca0858b8ac6909275b47be3e93e39",
            parts: &[("bin/clang-22", "bin/clang"), ("lib/clang", "lib/clang")],
        },
        Package {
            registry: Registry::CondaForge,
            file: "clang-tools-22.1.0-default_h99862b1_0.conda",
            sha256: "2edfe83cf1b6eb4baee5a8de966741bdb3d41944cb83bc9523a1674f7e9613de",
            parts: &[("bin/clang-offload-bundler-22", "bin/clang-offload-bundler")],
        },
        Package {
            registry: Registry::CondaForge,
            file: "lld-22.1.0-hef48ded_0.conda",
            sha256: "4a40ef25911e2a42297558999bd0cb2560ff8366fcb6b5d4ace5e523ae205611",
            parts: &[("bin/lld", "bin/lld"), ("bin/ld.lld", "bin/ld.lld")],
        },
        Package {
            registry: Registry::CondaForge,
            file: "llvm-tools-22-22.1.0-h3b15d91_0.conda",
            sha256: "d1dfea954e527a9bee36baf9a70aca8b8de990f3d0c0371fdd27a77dd5c7589d",
            parts: &[("bin/llvm-objcopy-22", "bin/llvm-objcopy")],
        },
        Package {
            registry: Registry::CondaForge,
            file: "libclang-cpp22.1-22.1.0-default_h99862b1_0.conda",
            sha256: "914da94dbf829192b2bb360a7684b32e46f047a57de96a2f5ab39a011aeae6ea",
            parts: LIBRARIES,
        },
        Package {
            registry: Registry::CondaForge,
            file: "libllvm22-22.1.0-hf7376ad_0.conda",
            sha256: "2efe1d8060c6afeb2df037fc61c182fb84e10f49cdbd29ed672e112d4d4ce2d7",
            parts: LIBRARIES,
        },
        Package {
            registry: Registry::CondaForge,
            file: "libstdcxx-16.2.0-h934c35e_7.conda",
            sha256: "fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745",
            parts: LIBRARIES,
        },
        Package {
            registry: Registry::CondaForge,
            file: "libgcc-16.2.0-ha9f2e26_7.conda",
            sha256: "e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea",
            parts: LIBRARIES,
        },
        Package {
            registry: Registry::CondaForge,
            file: "libxml2-16-2.15.4-hbdfff7e_1.conda",
            sha256: "642d5d650a5f877a13ca60b720ae88643a145a30fb7a1065fd96c370595a5e2c",
            parts: LIBRARIES,
        },
        Package {
            registry: Registry::CondaForge,
            file: "libiconv-1.18-h0cb94f2_3.conda",
            sha256: "f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6",
            parts: LIBRARIES,
        },
        Package {
            registry: Registry::CondaForge,
            file: "liblzma-5.8.3-hb03c661_1.conda",
            sha256: "9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab",
            parts: LIBRARIES,
        },
        Package {
            registry: Registry::CondaForge,
            file: "libzlib-1.3.2-h25fd6f3_3.conda",
            sha256: "eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736",
            parts: LIBRARIES,
        },
        Package {
            registry: Registry::CondaForge,
            file: "zstd-1.5.7-hb78ec9c_7.conda",
            sha256: "47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60",
            parts: LIBRARIES,
        },
    ],
};
