//! Offers OpenCL's loader the platform that the binary carries, beside the machine's own.
//!
//! A loader opens the libraries that the `.icd` files of one folder name, so it is given a folder that has them all.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lanedb_wire::variables::OPENCL;

use super::environment::Environment;
use super::library::{self, in_own_folder, install, make_private};

const VENDORS: &str = "OCL_ICD_VENDORS";
const SYSTEM_FOLDER: &str = "etc/OpenCL/vendors";
/// The names of our file where it is to be first and last. Khronos's loader takes the files in order of name.
const OURS: [&str; 2] = ["000-lanedb.icd", "zzz-lanedb.icd"];

/// The variables that offer the platform. It `is_first` or else last, unless `current` says which.
pub fn settings(current: &Environment, is_first: bool) -> Result<Environment> {
    let place = current.get(OsStr::new(OPENCL)).cloned().unwrap_or(if is_first { "first" } else { "last" }.into());
    let mut files = others(current);
    files.push((OURS[usize::from(place != "first")].into(), line(library::unpack_opencl()?.as_os_str())));
    let mut digest = DefaultHasher::new();
    files.hash(&mut digest);
    let folder = in_own_folder(|parent| {
        let folder = make_private(&parent.join(format!("opencl-{:016x}", digest.finish())))?;
        files.iter().try_for_each(|(name, text)| install(folder.join(name), text).map(drop)).map(|()| folder)
    })?;
    Ok(Environment::from([(VENDORS.into(), folder.into()), (OPENCL.into(), place)]))
}

/// The name and the text of each file that a loader would read in `current`.
fn others(current: &Environment) -> Vec<(OsString, Vec<u8>)> {
    let variable = |name: &str| current.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from);
    let is_file = |path: &Path| path.extension().is_some_and(|ending| ending == "icd");
    let system = variable("OPENCL_VENDOR_PATH").unwrap_or_else(|| Path::new("/").join(SYSTEM_FOLDER));
    let within = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<PathBuf> = match variable(VENDORS) {
        Some(folder) if folder.is_dir() => within(folder).collect(),
        Some(file) if is_file(&file) => vec![Some(system.join(&file)).filter(|path| path.exists()).unwrap_or(file)],
        Some(library) => return vec![("chosen.icd".into(), line(library.as_os_str()))],
        // conda's loader has a folder of its own.
        None => [system]
            .into_iter()
            .chain(variable("CONDA_PREFIX").map(|it| it.join(SYSTEM_FOLDER)))
            .flat_map(within)
            .collect(),
    };
    paths.retain(|path| is_file(path) && !OURS.iter().any(|name| path.ends_with(name)));
    let files = paths.into_iter().filter_map(|path| Some((path.file_name()?.to_owned(), fs::read(path).ok()?)));
    files.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect()
}

fn line(library: &OsStr) -> Vec<u8> {
    [library.as_bytes(), b"\n"].concat()
}
