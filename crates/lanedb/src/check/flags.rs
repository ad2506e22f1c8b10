//! What the user asks of a check, on the command line or through the environment.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use lanedb_vgpu::CheckOptions;
use nix::unistd::{AccessFlags, access};

use super::job;

/// Holds the flags for the programs of a checked environment, with [`SEPARATOR`] after each.
const CHECK_VARIABLE: &str = "LANEDB_CHECK";
const SEPARATOR: &str = "\n";

pub struct Flags {
    pub options: CheckOptions,
    pub seed: u64,
    pub timeout: Option<Duration>,
    /// Where the JSON report goes, with `%p` and `%r` still in it.
    json: Option<PathBuf>,
    suppression_files: Vec<PathBuf>,
}

pub fn arguments() -> [Arg; 6] {
    let flag = |name: &'static str, value: &'static str| Arg::new(name).long(name).value_name(value);
    [
        flag("json", "FILE")
            .value_parser(value_parser!(PathBuf))
            .help("Write the findings here too; %p is the process id, and %r its MPI or Slurm rank"),
        flag("kernel", "NAME").action(ArgAction::Append).help("Report only on these kernels; * is any text"),
        flag("suppressions", "FILE")
            .alias("suppress")
            .action(ArgAction::Append)
            .value_parser(value_parser!(PathBuf))
            .help("Leave out the findings that this file's KIND:PATTERN lines name"),
        Arg::new("nan").long("nan").action(ArgAction::SetTrue).help("Report where NaNs and infinities come from"),
        flag("timeout", "SECONDS").value_parser(seconds).help("End the program then, and show where its waves are"),
        flag("seed", "N").value_parser(value_parser!(u64)).help("Run waves in another order [default: 0, in order]"),
    ]
}

/// `--check` and its flags, for `lanedb env`.
pub fn environment_flags() -> impl Iterator<Item = Arg> {
    let check = Arg::new("check").long("check").action(ArgAction::SetTrue);
    let check = check.help("Check each program as `lanedb check` does, and make it fail if it has findings");
    std::iter::once(check).chain(arguments().map(|flag| flag.requires("check")))
}

/// What the arguments of `lanedb env` add to an environment. Without `--check`, they undo an earlier one.
pub fn environment_setting(arguments: &ArgMatches) -> Result<Option<(OsString, OsString)>> {
    if !arguments.get_flag("check") {
        return Ok(std::env::var_os(CHECK_VARIABLE).map(|_| (CHECK_VARIABLE.into(), OsString::new())));
    }
    let flags = Flags::from_arguments(arguments)?;
    if flags.json.as_ref().is_some_and(|json| !is_pattern(json)) {
        eprintln!("lanedb: each program will overwrite the JSON file; put %p in its name for a report a process");
    }
    flags.prepare_json()?;
    Ok(Some(flags.setting()))
}

impl Flags {
    pub fn from_arguments(arguments: &ArgMatches) -> Result<Flags> {
        // The programs that get these paths may run in other folders.
        let here = std::env::current_dir().unwrap_or_default();
        let paths = arguments.get_many::<PathBuf>("suppressions").into_iter().flatten();
        let suppression_files: Vec<PathBuf> = paths.map(|path| here.join(path)).collect();
        let kernels = arguments.get_many("kernel").into_iter().flatten().cloned().collect();
        let mut options = CheckOptions { bugs: true, nan: arguments.get_flag("nan"), kernels, ..Default::default() };
        for path in &suppression_files {
            let bytes = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
            options.suppressions.add_file(&bytes).with_context(|| path.display().to_string())?;
        }
        let literal_here = here.as_os_str().as_bytes().split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]);
        let json =
            arguments.get_one::<PathBuf>("json").map(|path| Path::new(OsStr::from_bytes(&literal_here)).join(path));
        let seed = arguments.get_one("seed").copied().unwrap_or(0);
        Ok(Flags { options, seed, timeout: arguments.get_one("timeout").copied(), json, suppression_files })
    }

    /// The flags of a checked environment, if this is one.
    pub fn from_environment() -> Result<Option<Flags>> {
        let Some(value) = std::env::var_os(CHECK_VARIABLE).filter(|value| !value.is_empty()) else { return Ok(None) };
        let words = value.as_bytes().split(|byte| SEPARATOR.as_bytes() == [*byte]).filter(|word| !word.is_empty());
        let command = Command::new(CHECK_VARIABLE).no_binary_name(true).args(arguments());
        let arguments = command.try_get_matches_from(words.map(OsStr::from_bytes));
        Flags::from_arguments(&arguments.with_context(|| format!("{CHECK_VARIABLE} is not valid"))?).map(Some)
    }

    /// The variable that passes them on to other programs.
    pub fn setting(&self) -> (OsString, OsString) {
        let mut text = OsString::new();
        let mut add = |flag: &str, value: &OsStr| text.extend([flag.as_ref(), value, SEPARATOR.as_ref()]);
        add("--seed=", self.seed.to_string().as_ref());
        self.timeout.iter().for_each(|timeout| add("--timeout=", timeout.as_secs_f64().to_string().as_ref()));
        self.json.iter().for_each(|path| add("--json=", path.as_ref()));
        self.options.kernels.iter().for_each(|name| add("--kernel=", name.as_ref()));
        self.suppression_files.iter().for_each(|path| add("--suppressions=", path.as_ref()));
        if self.options.nan {
            add("--nan", "".as_ref());
        }
        (CHECK_VARIABLE.into(), text)
    }

    /// Where the report of the process `pid` goes.
    pub fn json_path(&self, pid: u32) -> Result<Option<PathBuf>> {
        self.json.as_deref().map(|pattern| expand(pattern, pid, job::rank().unwrap_or(0))).transpose()
    }

    /// Fails now, and not after a long run, if the report can't be written. An old one must not pass for this run's.
    pub fn prepare_json(&self) -> Result<()> {
        let Some(path) = self.json_path(std::process::id())? else { return Ok(()) };
        let folder = path.parent().unwrap_or(&path);
        let result = if path.exists() {
            std::fs::File::options().write(true).truncate(path.is_file()).open(&path).map(drop)
        } else if self.json.as_ref().and_then(|json| json.parent()).is_some_and(is_pattern) {
            Ok(())
        } else {
            std::fs::create_dir_all(folder).and_then(|()| Ok(access(folder, AccessFlags::W_OK)?))
        };
        result.with_context(|| format!("can't write {}", path.display()))
    }
}

fn is_pattern(path: &Path) -> bool {
    expand(path, 1, 1).ok() != expand(path, 2, 2).ok()
}

fn expand(pattern: &Path, pid: u32, rank: u32) -> Result<PathBuf> {
    let (mut expanded, mut bytes) = (Vec::new(), pattern.as_os_str().as_bytes().iter().copied());
    while let Some(byte) = bytes.next() {
        match (byte == b'%').then(|| bytes.next()) {
            None | Some(Some(b'%')) => expanded.push(byte),
            Some(Some(b'p')) => expanded.extend(pid.to_string().bytes()),
            Some(Some(b'r')) => expanded.extend(rank.to_string().bytes()),
            Some(_) => bail!("{}: a % must be followed by p, r or %", pattern.display()),
        }
    }
    Ok(OsString::from_vec(expanded).into())
}

fn seconds(text: &str) -> Result<Duration> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    let seconds: f64 = text.strip_suffix('s').unwrap_or(text).parse().ok().context("it must be a number")?;
    ensure!(seconds > 0.0, "it must be above 0");
    Ok(Duration::from_secs_f64(seconds.min(YEAR)))
}
