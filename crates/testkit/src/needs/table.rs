//! Every outside tool that the tests, the linters and the benchmarks use. A new one is a constant and a row of [`ALL`].

use super::{Need, Source, Use};

/// Every need.
pub const ALL: &[&Need] = &[
    &GCC,
    &LLVM,
    &PYTHON,
    &CURL,
    &HIP,
    &GDB,
    &CMAKE,
    &OPEN_MPI,
    &NAMESPACES,
    &ROCRAND,
    &LINTERS,
    &NVCC,
    &NVDISASM,
    &NVIDIA,
    &CUDA_PYTHON,
    &DEJAGNU,
    &DWZ,
    &NUMBA,
    &POCL,
    &NODE,
    &DAP_CLIENT,
    &VSCE,
    &EMACS,
    &VIM,
    &PYGDBMI,
    &DPEX,
    &TRITON,
    &OCLGRIND,
    &WHEEL,
    &CARGO_FUZZ,
];

/// gcc and g++, whose standard library clang uses too.
pub const GCC: Need = Need::debian("gcc", Use::Tests, &["g++"], "command -v g++");

/// clang, lld, `llvm-mc` and `llvm-objdump`, all named with the suffix `-22`.
pub const LLVM: Need = Need::debian(
    "llvm",
    Use::Tests,
    &["clang-22", "lld-22", "llvm-22", "clang-tools-22"],
    "for tool in clang++ ld.lld llvm-mc clang-offload-bundler; do command -v $tool-22 || exit; done",
);

/// A Python that can make virtual environments.
pub const PYTHON: Need =
    Need::debian("python", Use::Tests, &["python3", "python3-venv"], "python3 -c 'import ensurepip'");

/// What `lanedb setup` fetches with.
pub const CURL: Need = Need::debian("curl", Use::Tests, &["curl", "ca-certificates"], "command -v curl");

/// The open toolchain, behind `lanedb hipcc` and `lanedb nvcc`.
pub const HIP: Need =
    Need { name: "hip", used_for: Use::Tests, after: &[&GCC, &LLVM, &CURL], source: Source::Toolchain };

/// NVIDIA's compiler, for what needs no GPU.
pub const NVCC: Need = Need {
    name: "nvcc",
    used_for: Use::Tests,
    after: &[&GCC, &PYTHON],
    source: Source::Script(
        "python3 -m venv . && bin/pip install --quiet --target . nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 \
            nvidia-nvvm==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85",
    ),
};

/// NVIDIA's disassembler, in `nvidia/cu13/bin`.
pub const NVDISASM: Need = Need {
    name: "nvdisasm",
    used_for: Use::Tests,
    after: &[&PYTHON],
    source: Source::Script("python3 -m venv . && bin/pip install --quiet --target . nvidia-cuda-nvdisasm==13.2.86"),
};

/// An NVIDIA GPU, with the CUDA toolkit on the path.
pub const NVIDIA: Need = Need::machine(
    "nvidia",
    "an NVIDIA GPU, nvcc and cuda-gdb",
    "nvidia-smi -L && command -v nvcc && command -v cuda-gdb",
);

/// A `python3` that launches kernels on it.
pub const CUDA_PYTHON: Need = Need::machine(
    "cuda-python",
    "an NVIDIA GPU, and a python3 with PyTorch, Triton and numba-cuda",
    "nvidia-smi -L && python3 -m pip show torch triton numba-cuda | grep -c ^Name: | grep 3",
);

/// GDB, the oracle for host debugging.
pub const GDB: Need = Need::debian("gdb", Use::Tests, &["gdb"], "command -v gdb");

/// CMake and ctest.
pub const CMAKE: Need = Need::debian("cmake", Use::Tests, &["cmake", "make"], "command -v ctest && command -v make");

/// `mpirun`.
pub const OPEN_MPI: Need = Need::debian("openmpi", Use::Tests, &["openmpi-bin"], "command -v mpirun.openmpi");

/// The right to make network namespaces, and `ip` to join them.
pub const NAMESPACES: Need = Need::debian("namespaces", Use::OnRequest, &["iproute2"], "unshare -rn ip link set lo up");

/// rocRAND as Debian built it, for ROCm 5.
pub const ROCRAND: Need =
    Need::debian("rocrand", Use::Tests, &["librocrand1"], "cd /usr/lib/x86_64-linux-gnu && test -e librocrand.so.1");

/// ruff and mypy.
pub const LINTERS: Need = Need::python("linters", Use::Lint, &["ruff==0.17.8", "mypy==2.5.0"]);

/// The framework of GDB's test suite.
pub const DEJAGNU: Need = Need::debian("dejagnu", Use::OnRequest, &["dejagnu"], "command -v runtest");

/// The tool that factors out what several files' debug information shares.
pub const DWZ: Need = Need::debian("dwz", Use::Tests, &["dwz"], "command -v dwz");

/// A Python with current Numba.
pub const NUMBA: Need = Need::python("numba", Use::Tests, &["numba==0.68.1"]);

/// PoCL, with OpenCL's headers and loader, and `clinfo`.
pub const POCL: Need = Need::debian(
    "pocl",
    Use::Tests,
    &["pocl-opencl-icd", "ocl-icd-opencl-dev", "clinfo"],
    "test -e /etc/OpenCL/vendors/pocl.icd -a -e /usr/include/CL/cl.h && command -v clinfo",
);

/// Node.js and npm.
pub const NODE: Need = Need::debian("node", Use::Tests, &["nodejs", "npm"], "command -v node && command -v npm");

/// Microsoft's client for testing debug adapters.
pub const DAP_CLIENT: Need = Need {
    name: "dap-client",
    used_for: Use::Tests,
    after: &[&NODE],
    source: Source::Script("npm install --prefix . --silent --ignore-scripts @vscode/debugadapter-testsupport@1.68.0"),
};

/// The tool that packages VS Code extensions.
pub const VSCE: Need = Need {
    name: "vsce",
    used_for: Use::OnRequest,
    after: &[&NODE],
    source: Source::Script("npm install --prefix . --silent --ignore-scripts @vscode/vsce@3.9.2"),
};

/// numba-dpex on Intel's OpenCL runtime for CPUs: 2.8 GB, for Python 3.11 alone. Its folder's `icd` names the runtime.
pub const DPEX: Need = Need {
    name: "dpex",
    used_for: Use::OnRequest,
    after: &[&PYTHON],
    source: Source::Script(
        r"python3.11 -m venv .
        intel=$(printf '%s==2024.2.0 ' dpcpp-cpp-rt dpcpp-llvm-spirv intel-cmplr-lib-rt \
            intel-cmplr-lib-ur intel-cmplr-lic-rt intel-opencl-rt intel-openmp intel-sycl-rt mkl \
            mkl-dpcpp onemkl-sycl-blas onemkl-sycl-datafitting onemkl-sycl-dft onemkl-sycl-lapack \
            onemkl-sycl-rng onemkl-sycl-sparse onemkl-sycl-stats onemkl-sycl-vm)
        bin/pip install --quiet --no-deps $intel dpctl==0.17.0 dpnp==0.15.0 llvmlite==0.42.0 \
            numba==0.59.1 numba-dpex==0.23.0 numpy==1.26.4 packaging==26.4 tbb==2021.13.1
        mkdir icd
        echo $PWD/lib/libintelocl.so >icd/intel.icd",
    ),
};

/// Triton, with PyTorch and pytest: 6 GB. PyTorch's build for CUDA works with no GPU, and is the one that PyPI has.
pub const TRITON: Need = Need::python("triton", Use::OnRequest, &["torch==2.16.0", "triton==3.9.0", "numpy", "pytest"]);

/// An interpreter for OpenCL kernels, a peer of the virtual GPU.
pub const OCLGRIND: Need = Need::debian("oclgrind", Use::OnRequest, &["oclgrind"], "command -v oclgrind");

/// Emacs, whose `gdb-mi` is a client of GDB/MI.
pub const EMACS: Need = Need::debian("emacs", Use::OnRequest, &["emacs-nox"], "command -v emacs");

/// Vim, whose Termdebug is another.
pub const VIM: Need = Need::debian("vim", Use::OnRequest, &["vim"], "vim --version | grep +terminal");

/// A library that is a third.
pub const PYGDBMI: Need = Need::python("pygdbmi", Use::OnRequest, &["pygdbmi==0.11.0.0"]);

/// The tool that packs Python wheels.
pub const WHEEL: Need = Need::python("wheel", Use::OnRequest, &["wheel==0.48.0"]);

/// The tool that builds and runs fuzz targets.
pub const CARGO_FUZZ: Need = Need {
    name: "cargo-fuzz",
    used_for: Use::OnRequest,
    after: &[&GCC],
    source: Source::Script("cargo install --quiet --debug --locked --root . cargo-fuzz@0.13.2"),
};
