//! The folder that stands for a CUDA toolkit: our headers, a runtime that calls HIP's, and AMD's Thrust and CUB.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::{Edits, contents, copy_edited, extract, rocm};
use crate::install::{Home, ROCM, make_once, write};
use crate::words::output;

/// The release of CUDA whose documentation the headers follow.
pub const VERSION: [u32; 3] = [12, 4, 0];

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/cuda");

/// Headers that are only other names for one of ours.
const ALIASES: [(&str, &str); 10] = [
    (
        "cuda_runtime.h",
        "builtin_types.h channel_descriptor.h cuda_device_runtime_api.h cuda_profiler_api.h cuda_texture_types.h \
        device_atomic_functions.h device_functions.h device_launch_parameters.h driver_functions.h math_functions.h \
        sm_20_atomic_functions.h sm_30_intrinsics.h sm_60_atomic_functions.h surface_types.h texture_types.h",
    ),
    ("cuda/atomic", "cuda/std/atomic"),
    ("cuda/barrier", "cuda/std/barrier"),
    ("cuda/semaphore", "cuda/std/semaphore cuda/latch cuda/std/latch"),
    (
        "lanedb/standard.h",
        "cuda/functional cuda/std/array cuda/std/cassert cuda/std/cfloat cuda/std/climits cuda/std/cmath \
        cuda/std/cstddef cuda/std/cstdint cuda/std/functional cuda/std/limits cuda/std/tuple cuda/std/type_traits \
        cuda/std/utility",
    ),
    ("vector_types.h", "vector_functions.h"),
    ("cuda_fp16.h", "cuda_fp16.hpp"),
    ("nvToolsExt.h", "nvtx3/nvToolsExt.h"),
    ("cooperative_groups.h", "cooperative_groups/reduce.h cooperative_groups/scan.h cooperative_groups/memcpy_async.h"),
    ("cub/cub.cuh", "cub/util_macro.cuh cub/util_debug.cuh cub/util_arch.cuh cub/util_math.cuh cub/version.cuh"),
];

/// What lanedb doesn't have, with its headers and its libraries. Using one is an error that names it.
const ABSENT: [(&str, &str, &str); 15] = [
    ("cuBLAS", "cublas.h cublas_v2.h cublasLt.h cublasXt.h", "cublas cublasLt"),
    ("cuDNN", "cudnn.h", "cudnn"),
    ("cuFFT", "cufft.h cufftXt.h cufftw.h", "cufft cufftw"),
    ("cuRAND", "curand.h curand_kernel.h", "curand"),
    ("cuSOLVER", "cusolverDn.h cusolverSp.h", "cusolver"),
    ("cuSPARSE", "cusparse.h cusparse_v2.h", "cusparse"),
    ("CUPTI", "cupti.h", "cupti"),
    ("NCCL", "nccl.h", "nccl"),
    ("NPP", "npp.h nppi.h npps.h", "nppc npps"),
    ("nvJPEG", "nvjpeg.h", "nvjpeg"),
    ("NVML", "nvml.h", "nvidia-ml"),
    ("NVRTC", "nvrtc.h", "nvrtc"),
    ("graphics interoperability", "cuda_gl_interop.h cuda_egl_interop.h", ""),
    ("awbarrier; use cuda::barrier", "cuda_awbarrier.h cuda_awbarrier_primitives.h", ""),
    ("this part of libcu++", "cuda/ptx cuda/annotated_ptr cuda/std/complex cuda/std/chrono", ""),
];

/// What turns AMD's ports of Thrust and CUB, and rocPRIM beneath them, into libraries for our CUDA headers.
const EDITS: &Edits = &[
    // Their code for NVIDIA's compiler stays off, and that for HIP's comes on.
    ("__CUDACC__", "__LANEDB_NEVER__"),
    ("__CUDA_ARCH__", "__LANEDB_NEVER__"),
    ("__NVCC__", "__LANEDB_NEVER__"),
    ("__HIP__", "__LANEDB_NVCC__"),
    ("__HIP_DEVICE_COMPILE__", "__CUDA_ARCH__"),
    ("__HIP_PLATFORM_AMD__", "__linux__"),
    ("HIP_VERSION_MAJOR", "6"),
    ("<hip/hip_runtime.h>", "<lanedb/primitives.h>"),
    ("<hip/hip_runtime_api.h>", "<lanedb/primitives.h>"),
    ("<hip/hip_fp16.h>", "<lanedb/primitives.h>"),
    ("<hip/hip_bfloat16.h>", "<lanedb/primitives.h>"),
    ("<hip/amd_detail/host_defines.h>", "<lanedb/primitives.h>"),
    ("prop.gcnArch == 908", "false"),
    ("sizeof(hipDeviceProp_t::gcnArchName)", "sizeof \"gfx1100\""),
    ("device_props.gcnArchName", "\"gfx1100\""),
    ("return __shfl", "return ::__cuda::shfl"),
    ("return __ballot(", "return ::__ballot("),
    ("::__ballot(", "::__cuda::ballot("),
    ("::__any(", "::__cuda::any("),
    ("::__all(", "::__cuda::all("),
    ("::__lane_id(", "::__cuda::lane("),
    ("__builtin_amdgcn_wave_barrier()", "::__syncwarp(::__activemask())"),
    // They put results behind their scratch memory, which leaves those misaligned.
    ("+ temp_storage_bytes", "+ ::__cuda::padded(temp_storage_bytes)"),
    ("temp_storage_bytes + sizeof", "::__cuda::padded(temp_storage_bytes) + sizeof"),
    ("sizeof(size_type) + ::", "16 + ::"),
    ("(d_num_selected_out) + sizeof(size_type)", "(d_num_selected_out) + 16"),
    ("sizeof(U) + tmp_size", "::__cuda::padded(sizeof(U)) + tmp_size"),
    ("content_ptr + sizeof(U)", "content_ptr + ::__cuda::padded(sizeof(U))"),
    ("#include <thrust/random/detail/erfcinv.h>", ""),
    ("HipcubDebug", "CubDebug"),
    ("HIPCUB_", "CUB_"),
    ("hipcub", "cub"),
    ("hip", "cuda"),
];

/// The library that a program's `-l` names, if lanedb doesn't have it.
pub fn absent_library(name: &str) -> Option<&'static str> {
    let is_named = |libraries: &str| libraries.split_whitespace().any(|it| it == name.trim_end_matches("_static"));
    ABSENT.iter().find(|(_, _, libraries)| is_named(libraries)).map(|(what, ..)| *what)
}

/// The entry that holds the kit. The kit is its folder `cuda`, since debuggers know CUDA's headers by `/cuda/include/`.
fn entry(home: &Home) -> PathBuf {
    let recipe = format!("{:?}", (rocm::folder(home), ALIASES, ABSENT, EDITS));
    home.entry("nvcc", contents(&FILES).chain([recipe.as_bytes()]).collect::<Vec<_>>())
}

pub fn folder(home: &Home) -> PathBuf {
    entry(home).join("cuda")
}

/// Makes it unless it is there, and gives its path.
pub fn get(home: &Home) -> Result<PathBuf> {
    let (packages, rocm, entry) = (ROCM.get(home)?, rocm::get(home)?, entry(home));
    let lay_out = |partial: &Path| {
        let kit = partial.join("cuda");
        extract(&FILES, &kit)?;
        add_headers(&packages.join("include"), &kit.join("include"))?;
        build_runtime(&kit, &rocm)
    };
    make_once(&entry, || (), lay_out).with_context(|| format!("can't make {}", entry.display()))?;
    Ok(entry.join("cuda"))
}

fn add_headers(amds: &Path, include: &Path) -> Result<()> {
    for (from, to) in [("rocprim", "rocprim"), ("hipcub", "cub"), ("thrust", "thrust")] {
        copy_edited(&amds.join(from), &include.join(to), EDITS)?;
    }
    // rocThrust still has the system for NVIDIA's GPUs, whose place HIP's takes.
    let systems = include.join("thrust/system");
    fs::remove_dir_all(systems.join("cuda"))?;
    fs::rename(systems.join("hip"), systems.join("cuda"))?;
    fs::rename(
        systems.join("cuda/detail/guarded_hip_runtime_api.h"),
        systems.join("cuda/detail/guarded_cuda_runtime_api.h"),
    )?;
    for folder in ["", "backend/rocprim"].map(|folder| include.join("cub").join(folder)) {
        fs::rename(folder.join("hipcub.hpp"), folder.join("cub.hpp"))?;
    }
    fs::rename(include.join("cub/hipcub_version.hpp"), include.join("cub/cub_version.hpp"))?;
    for folder in ["", "block", "device", "grid", "iterator", "thread", "warp"] {
        for header in fs::read_dir(include.join("cub").join(folder))?.collect::<Result<Vec<_>, _>>()? {
            if header.file_type()?.is_file() {
                let text = format!("#include <cub/cub.hpp>\n#include \"{}\"\n", header.file_name().display());
                write(&header.path().with_extension("cuh"), text)?;
            }
        }
    }

    let aliases = ALIASES.map(|(target, names)| (names, format!("#include <{target}>\n")));
    let errors = ABSENT.map(|(what, names, _)| (names, format!("#error \"lanedb nvcc doesn't have {what}\"\n")));
    for (names, text) in aliases.iter().chain(&errors) {
        names.split_whitespace().try_for_each(|name| write(&include.join(name), text))?;
    }
    Ok(())
}

/// Each of the runtime's names in `lib` is a linker script, which brings in the HIP library too.
fn build_runtime(kit: &Path, rocm: &Path) -> Result<()> {
    let run = |line: &str| output(Command::new("sh").args(["-c", line]).current_dir(kit.join("runtime")));
    // Unoptimized, each function has a frame of its own, with CUDA's name.
    run("g++ -c -std=gnu++17 -O0 -fPIC -fno-exceptions -I../include *.cpp")?;
    run("mkdir ../lib && ar rcs ../lib/lanedb_cudart.a *.o")?;
    fs::remove_dir_all(kit.join("runtime"))?;
    // Nothing else may refer to the object that says, when the program starts, that it is in CUDA.
    let script = format!(
        "EXTERN(cudaGetErrorName) INPUT(lanedb_cudart.a \"{}\")\n",
        rocm.join("lib/libamdhip64.so.6").display()
    );
    for name in ["libcudart.so", "libcudart_static.a"] {
        write(&kit.join("lib").join(name), &script)?;
    }
    ["libcudadevrt.a", "libcuda.a", "libnvToolsExt.a"]
        .iter()
        .try_for_each(|name| write(&kit.join("lib").join(name), "!<arch>\n"))
}
