//! The names of an OpenCL program's functions, and the file that it was read from. The runtime gets only its text.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use crate::dwarf::{DebugInfo, Unit};
use crate::source::{Language, SourceFile};

/// Clang moves the body of an OpenCL kernel into a function with this before its name.
pub(crate) const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";

/// How the line starts that PyOpenCL adds to a source.
const PYOPENCL_ENDING: &str = "\n__constant int pyopencl_defeat_cache_";

/// The search stops after this many directory entries.
const MOST_ENTRIES: usize = 4096;

const LARGEST_SOURCE: u64 = 16 << 20;

/// A function's name as its source has it.
pub(crate) fn source_name(name: Cow<'_, str>) -> Cow<'_, str> {
    name.strip_prefix(KERNEL_BODY).map(|rest| rest.to_owned().into()).unwrap_or(name)
}

/// Whether a runtime made this file name up: Intel's numbers its programs, PoCL writes a temporary file, and
/// lanedb's own has one name for all.
pub(crate) fn is_generated_name(name: &[u8]) -> bool {
    let name = name.rsplit(|byte| *byte == b'/').next().unwrap_or(name);
    name.starts_with(b"tempfile_") || name == b"string.cl" || (!name.is_empty() && name.iter().all(u8::is_ascii_digit))
}

/// The `.cl` file near the program's working directory that `generated`, file `index` of `unit`, is a copy of.
pub(crate) fn true_source(debug: &DebugInfo, unit: &Unit, index: u64, generated: &SourceFile) -> Option<SourceFile> {
    let name = generated.path().as_os_str().as_encoded_bytes();
    let directory = generated
        .compilation_directory()
        .filter(|_| is_generated_name(name) && unit.language(debug) == Language::OpenCl)?;
    let defined =
        unit.entries(debug).filter(|die| die.is_function() && die.unsigned(gimli::DW_AT_decl_file) == Some(index));
    let functions: Vec<_> =
        defined.filter_map(|die| Some((die.unsigned(gimli::DW_AT_decl_line)?, source_name(die.name()?)))).collect();
    let copy = read(generated.path());
    // Without a copy to compare, a file will do that names each function on the line where it was defined.
    let is_source = |text: String| match &copy {
        Some(copy) => copy.split(PYOPENCL_ENDING).next().unwrap_or(copy).trim_end() == text.trim_end(),
        None => {
            let lines: Vec<_> = text.lines().collect();
            let names = |(line, name): &(u64, _)| {
                lines
                    .get((*line as usize).wrapping_sub(1))
                    .is_some_and(|text| text.contains(AsRef::<str>::as_ref(name)))
            };
            !functions.is_empty() && functions.iter().all(names)
        }
    };
    let path = sources_near(directory).find(|path| read(path).is_some_and(is_source))?;
    // Code that was never in a file has no time to compare, but a file that matches the copy is as it was compiled.
    let checksum = copy.and_then(|_| fs::read(&path).ok()).map(|bytes| md5::compute(bytes).0);
    Some(SourceFile::new(path.strip_prefix(directory).unwrap_or(&path), Some(directory)).with_md5(checksum))
}

fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_SOURCE)?;
    Some(encoding_rs::UTF_8.decode(&fs::read(path).ok()?).0.into_owned())
}

/// The `.cl` files under `start`, nearest first, and then those under its parent.
fn sources_near(start: &Path) -> impl Iterator<Item = PathBuf> {
    let is_source = |path: &PathBuf| {
        path.extension().is_some_and(|ending| ending == "cl") && !is_generated_name(path.as_os_str().as_encoded_bytes())
    };
    let under = move |root: &Path| {
        let mut queue = VecDeque::from([root.to_owned()]);
        let mut room = MOST_ENTRIES;
        std::iter::from_fn(move || {
            let path = queue.pop_front()?;
            let is_searched = |entry: &fs::DirEntry| {
                let name = entry.file_name();
                let is_other_file =
                    entry.file_type().is_ok_and(|kind| kind.is_file()) && !name.as_encoded_bytes().ends_with(b".cl");
                !is_other_file && !name.as_encoded_bytes().starts_with(b".")
            };
            let entries: Vec<_> =
                (room > 0).then(|| fs::read_dir(&path)).into_iter().flatten().flatten().flatten().take(room).collect();
            room -= entries.len();
            let mut inside: Vec<_> = entries
                .into_iter()
                .filter(is_searched)
                .map(|entry| entry.path())
                .filter(|path| path != start)
                .collect();
            inside.sort();
            queue.extend(inside);
            Some(path)
        })
    };
    std::iter::once(start).chain(start.parent()).flat_map(under).filter(is_source)
}
