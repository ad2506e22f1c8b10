//! Says which of clang's errors in CUDA source come from what lanedb lacks.

use anyhow::Result;
use regex_lite::Regex;

/// A pattern in an error, and what it shows the source to need.
const SIGNS: [(&str, &str); 6] = [
    (r"(identifier|type name) '(cu[A-Z]|CU[a-z_]|CUDA_(SUCCESS|ERROR_))", "CUDA's driver API, only its runtime API"),
    (r"device-side kernel call|reference to __global__ function .* in __(global|device)__", "launches from a kernel"),
    (r"(identifier|type name) '(texCubemap|tex[123]D\w*(Lod|Grad)|cuda\w*(Mipmapped|Cubemap))", "mipmaps or cube maps"),
    (r"template named 'texture'|identifier 'cudaBindTexture", "texture references, which ended with CUDA 11"),
    (r"(identifier|type name) 'cuda(Graphics|\w*External)", "graphics interoperability"),
    (r"' in asm|identifier '__cvta_", "inline PTX, except for `trap` and reading special registers"),
];

/// The notes to print after clang's `messages`.
pub fn notes(messages: &str) -> Result<String> {
    let mut notes = String::new();
    for (pattern, what) in SIGNS {
        if Regex::new(pattern)?.is_match(messages) {
            notes += &format!("note: lanedb nvcc doesn't have {what}\n");
        }
    }
    Ok(notes)
}
