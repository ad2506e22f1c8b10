//! The variables that give a program our `libamdhip64`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lanedb_wire::variables;

use super::{library, python, vendors};

/// Variables by name.
pub type Environment = BTreeMap<OsString, OsString>;

/// The flag of a check that leaves the program's allocator and stack alone.
pub const NO_FILL: &str = "--no-host-fill";

const PRELOAD: &str = "LD_PRELOAD";
const PYTHON_PATH: &str = "PYTHONPATH";
const SANITIZER_OPTIONS: &str = "ASAN_OPTIONS";
/// AddressSanitizer refuses to start after any other preloaded library, though ours pass its calls on to it.
const ANY_LINK_ORDER: &str = "verify_asan_link_order=0";

/// These have MPI libraries copy a message in the process that owns its buffer. Another process can't reach the pages that
/// a check protects, and its accesses would pass unseen.
const OWNER_COPIES: [(&str, &str); 7] = [
    ("OMPI_MCA_btl_vader_single_copy_mechanism", "none"),
    ("OMPI_MCA_smsc", "^cma,knem,xpmem"),
    ("MPIR_CVAR_CH4_CMA_ENABLE", "0"),
    ("MPICH_SMP_SINGLE_COPY_MODE", "NONE"),
    ("MV2_SMP_USE_CMA", "0"),
    ("FI_SHM_DISABLE_CMA", "1"),
    ("UCX_TLS", "^cma,knem,xpmem"),
];

/// LLVM's OpenMP threads would spin for 0.2 s after each parallel region, and a check delays each wait until they stop.
const NO_SPINNING: (&str, &str) = ("KMP_BLOCKTIME", "0");

/// What to set in `current` for its HIP programs to use the libraries `ours`. Setting it twice changes nothing more.
///
/// The library is preloaded because nothing else comes before a program's `DT_RPATH`.
fn changes(current: &Environment, ours: &[PathBuf], prefers_our_opencl: bool) -> Result<Environment> {
    let value = |name: &str| current.get(OsStr::new(name)).map_or(&[][..], |value| value.as_bytes());
    let others = value(PRELOAD).split(|byte| b" :".contains(byte));
    let others = others.filter(|entry| !entry.is_empty() && !library::is_ours(Path::new(OsStr::from_bytes(entry))));
    let mut flags = value(variables::CHECK).split(|&byte| byte == b'\n');
    let fills_host_memory = !value(variables::CHECK).is_empty() && !flags.any(|flag| flag == NO_FILL.as_bytes());
    let ours = &ours[usize::from(!fills_host_memory)..];
    let preload: Vec<_> = others.chain(ours.iter().map(|path| path.as_os_str().as_bytes())).collect();

    let options = value(SANITIZER_OPTIONS).split(|&byte| byte == b':');
    let options = options.filter(|&option| !option.is_empty() && option != ANY_LINK_ORDER.as_bytes());
    let options: Vec<_> = [ANY_LINK_ORDER.as_bytes()].into_iter().chain(options).collect();

    let lanedb = std::env::current_exe().context("can't find lanedb's own executable")?;
    let mut changes = Environment::from([
        (PRELOAD.into(), OsString::from_vec(preload.join(&b':'))),
        (SANITIZER_OPTIONS.into(), OsString::from_vec(options.join(&b':'))),
        (variables::SERVER.into(), lanedb.into()),
    ]);
    let is_wanted = |(name, _): &(&str, &str)| !value(variables::CHECK).is_empty() && value(name).is_empty();
    changes.extend(
        OWNER_COPIES
            .into_iter()
            .chain([NO_SPINNING])
            .filter(is_wanted)
            .map(|(name, value)| (name.into(), value.into())),
    );
    // With no folder to write to, only OpenCL and Triton go without.
    changes.extend(vendors::settings(current, prefers_our_opencl).unwrap_or_default());
    if let Ok(folder) = python::unpack() {
        let others = value(PYTHON_PATH).split(|&byte| byte == b':').filter(|_| !value(PYTHON_PATH).is_empty());
        let others = others.filter(|entry| !python::is_ours(Path::new(OsStr::from_bytes(entry))));
        let path: Vec<_> = [folder.as_os_str().as_bytes()].into_iter().chain(others).collect();
        changes.insert(PYTHON_PATH.into(), OsString::from_vec(path.join(&b':')));
    }
    Ok(changes)
}

/// What a shell must set for the programs that it starts, along with those `of_check`.
pub fn shell_settings(of_check: &Environment) -> Result<Environment> {
    changes(&std::env::vars_os().chain(of_check.clone()).collect(), &library::unpack()?, true)
}

/// Sets all that a child of this process needs to reach the server with this socket.
pub fn direct_to(environment: &mut Environment, socket: &str, prefers_our_opencl: bool) -> Result<()> {
    environment.extend(changes(environment, &library::unpack_for_child()?, prefers_our_opencl)?);
    environment.insert(variables::SOCKET.into(), socket.into());
    Ok(())
}
