//! The folder that stands for `/opt/rocm`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::{Edits, contents, copy_edited, extract, import_library};
use crate::install::{Home, ROCM, link, make_once};

/// The version of the headers, as `hipconfig` gives it.
pub const HIP_VERSION: &str = "6.2.41134-0";

/// CMake's packages, and the file that tells clang the version.
static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/rocm");

/// What later versions of HIP have mended.
const HIP_EDITS: &Edits = &[
    // A lane whose value nobody reads may shuffle one that it never set. Otherwise clang takes that path for dead.
    // In a method, clang applies the attribute to the parameter before, so the next one has it too.
    (" var, int src", " var __attribute__((maybe_undef)), __attribute__((maybe_undef)) int src"),
    (
        " var, unsigned int lane_delta",
        " var __attribute__((maybe_undef)), __attribute__((maybe_undef)) unsigned int lane_delta",
    ),
    (" var, unsigned int delta", " var __attribute__((maybe_undef)), __attribute__((maybe_undef)) unsigned int delta"),
    (" var, int lane", " var __attribute__((maybe_undef)), __attribute__((maybe_undef)) int lane"),
    (" var,  int lane", " var __attribute__((maybe_undef)), __attribute__((maybe_undef)) int lane"),
    // The operators of `__half` and `__half2` are for the host too.
    ("__device__\n                __half", "__HOST_DEVICE__\n                __half"),
    ("__device__\n                bool operator", "__HOST_DEVICE__\n                bool operator"),
];

/// rocPRIM 5.7 is older than HIP 6 and than some chips.
const ROCPRIM_EDITS: &Edits = &[
    ("prop.gcnArch == 908", "__builtin_strncmp(prop.gcnArchName, \"gfx908\", 6) == 0"),
    ("#if (__gfx1010__ ||", "#if (__GFX10__ || __GFX11__ || __GFX12__ || __gfx1010__ ||"),
    ("defined(__gfx942__)", "defined(__gfx942__) || defined(__gfx950__)"),
];

/// Some of hipCUB 5.7's headers can't be included by themselves.
const HIPCUB_EDITS: &Edits = &[("#include <rocprim/", "#include <hipcub/config.hpp>\n#include <rocprim/")];

/// The parts that are used as they come.
const LINKED: [&str; 2] = ["amdgcn", "include/thrust"];

/// CMake's packages are copied too, since they would follow a link back to the headers that aren't mended.
const COPIED: [(&str, &Edits); 4] = [
    ("include/hip", HIP_EDITS),
    ("include/rocprim", ROCPRIM_EDITS),
    ("include/hipcub", HIPCUB_EDITS),
    ("share/cmake", &[]),
];

/// What lanedb's HIP library has beyond that release of AMD's, for CUDA's runtime to call.
const FOR_CUDA: [&str; 7] = [
    "__hipKernelLimits@@lanedb_1",
    "__hipRefuse@@lanedb_1",
    "__hipSpeakCuda@@lanedb_1",
    "__hipUsePerThreadDefault@@lanedb_1",
    "hipEventRecordWithFlags@@hip_6.4",
    "hipGraphExecGetFlags@@hip_6.2",
    "hipStreamGetId@@hip_7.1",
];

pub fn folder(home: &Home) -> PathBuf {
    let recipe = format!("{:?}", (ROCM.folder(home), LINKED, COPIED, FOR_CUDA));
    home.entry("rocm", contents(&FILES).chain([recipe.as_bytes()]).collect::<Vec<_>>())
}

/// Makes it unless it is there, and gives its path.
pub fn get(home: &Home) -> Result<PathBuf> {
    let (packages, folder) = (ROCM.get(home)?, folder(home));
    make_once(&folder, || (), |kit| lay_out(&packages, kit))
        .with_context(|| format!("can't make {}", folder.display()))?;
    Ok(folder)
}

fn lay_out(packages: &Path, kit: &Path) -> Result<()> {
    extract(&FILES, kit)?;
    for part in LINKED {
        link(&kit.join(part), &packages.join(part))?;
    }
    for (part, edits) in COPIED {
        copy_edited(&packages.join(part), &kit.join(part), edits)?;
    }
    for (library, extra) in [("libamdhip64.so", &FOR_CUDA[..]), ("libhiprtc.so", &[])] {
        let name = format!("{library}.6");
        import_library::make(&packages.join("lib").join(&name), extra, &kit.join("lib").join(&name))?;
        link(&kit.join("lib").join(library), Path::new(&name))?;
    }
    Ok(())
}
