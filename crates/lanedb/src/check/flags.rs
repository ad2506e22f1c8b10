//! What the user asks of a check, on the command line or through the environment.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use lanedb_vgpu::CheckOptions;
use nix::unistd::{AccessFlags, access};

use super::collect::unique_name;
use super::file::{self, ReportFile, Sharing};
use crate::file_pattern::{self, expand, is_pattern};
use crate::hip::{Environment, NO_FILL};
use crate::job;

/// Holds the flags for the programs of a checked environment, with [`SEPARATOR`] after each.
const CHECK_VARIABLE: &str = lanedb_wire::variables::CHECK;
const SEPARATOR: &str = "\n";
/// Names one `lanedb env --check`, whose programs add to each other's reports.
const RUN_VARIABLE: &str = "LANEDB_CHECK_RUN";

pub struct Flags {
    pub options: CheckOptions,
    pub seed: u64,
    pub timeout: Option<Duration>,
    /// Whether they came from the environment, and not from the command line.
    pub is_inherited: bool,
    /// Where the JSON report goes, with `%p` and `%r` still in it.
    pub json: Option<PathBuf>,
    suppression_files: Vec<PathBuf>,
    no_fill: bool,
}

pub fn arguments() -> [Arg; 8] {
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
        Arg::new("leaks").long("leaks").action(ArgAction::SetTrue).help("Report memory that is never freed"),
        Arg::new("no-fill")
            .long(&NO_FILL[2..])
            .action(ArgAction::SetTrue)
            .help("Leave the host's heap and stack as they are, and take them as written"),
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
pub fn environment_settings(arguments: &ArgMatches) -> Result<Environment> {
    if !arguments.get_flag("check") {
        return Ok(std::env::var_os(CHECK_VARIABLE).map(|_| (CHECK_VARIABLE.into(), "".into())).into_iter().collect());
    }
    let flags = Flags::from_arguments(arguments)?;
    flags.require_writable_json()?;
    if let Some(path) = flags.json_path(0)?.filter(|_| !flags.json_has_pid()) {
        file::remove_stale(&path).with_context(|| format!("can't write {}", path.display()))?;
    }
    Ok([flags.setting(), (RUN_VARIABLE.into(), unique_name().into())].into())
}

impl Flags {
    pub fn from_arguments(arguments: &ArgMatches) -> Result<Flags> {
        // The programs that get these paths may run in other folders.
        let here = std::env::current_dir().unwrap_or_default();
        let paths = arguments.get_many::<PathBuf>("suppressions").into_iter().flatten();
        let suppression_files: Vec<PathBuf> = paths.map(|path| here.join(path)).collect();
        let kernels = arguments.get_many("kernel").into_iter().flatten().cloned().collect();
        let (nan, leaks) = (arguments.get_flag("nan"), arguments.get_flag("leaks"));
        let mut options = CheckOptions { bugs: true, nan, leaks, kernels, ..Default::default() };
        for path in &suppression_files {
            let bytes = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
            options.suppressions.add_file(&bytes).with_context(|| path.display().to_string())?;
        }
        let json = arguments.get_one::<PathBuf>("json").map(|path| file_pattern::absolute(path));
        let seed = arguments.get_one("seed").copied().unwrap_or(0);
        let timeout = arguments.get_one("timeout").copied();
        let no_fill = arguments.get_flag("no-fill");
        Ok(Flags { options, seed, timeout, is_inherited: false, json, suppression_files, no_fill })
    }

    /// The flags of a checked environment, if this is one.
    pub fn from_environment() -> Result<Option<Flags>> {
        let Some(value) = std::env::var_os(CHECK_VARIABLE).filter(|value| !value.is_empty()) else { return Ok(None) };
        let words = value.as_bytes().split(|byte| SEPARATOR.as_bytes() == [*byte]).filter(|word| !word.is_empty());
        let command = Command::new(CHECK_VARIABLE).no_binary_name(true).args(arguments());
        let arguments = command.try_get_matches_from(words.map(OsStr::from_bytes));
        let flags = Flags::from_arguments(&arguments.with_context(|| format!("{CHECK_VARIABLE} is not valid"))?)?;
        Ok(Some(Flags { is_inherited: true, ..flags }))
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
        let switches = [("--nan", self.options.nan), ("--leaks", self.options.leaks), (NO_FILL, self.no_fill)];
        switches.into_iter().filter(|&(_, is_on)| is_on).for_each(|(flag, _)| add(flag, "".as_ref()));
        (CHECK_VARIABLE.into(), text)
    }

    /// Where the report of the process `pid` goes.
    pub fn report_file(&self, pid: u32) -> Result<Option<ReportFile>> {
        let is_for_all_ranks = !self.json.as_deref().is_some_and(is_pattern);
        let sharing = match (std::env::var(RUN_VARIABLE), job::rank()) {
            (Ok(run), _) if self.is_inherited => Sharing::Environment(run),
            (_, Some(rank)) if is_for_all_ranks => Sharing::Job(job::name(), rank),
            _ => Sharing::Nothing,
        };
        Ok(self.json_path(pid)?.map(|path| ReportFile::new(path, sharing)))
    }

    pub fn json_has_pid(&self) -> bool {
        self.json_path(1).ok() != self.json_path(2).ok()
    }

    fn json_path(&self, pid: u32) -> Result<Option<PathBuf>> {
        self.json.as_deref().map(|pattern| expand(pattern, pid, job::rank().unwrap_or(0))).transpose()
    }

    /// Fails now, and not after a long run, if the report can't be written.
    pub fn require_writable_json(&self) -> Result<()> {
        let Some(path) = self.json_path(std::process::id())? else { return Ok(()) };
        let folder = path.parent().unwrap_or(&path);
        let result = if path.exists() {
            if path.is_dir() {
                Err(ErrorKind::IsADirectory.into())
            } else {
                access(&path, AccessFlags::W_OK).map_err(Into::into)
            }
        } else if self.json.as_ref().and_then(|json| json.parent()).is_some_and(is_pattern) {
            Ok(())
        } else {
            std::fs::create_dir_all(folder).and_then(|()| Ok(access(folder, AccessFlags::W_OK)?))
        };
        result.with_context(|| format!("can't write {}", path.display()))
    }
}

fn seconds(text: &str) -> Result<Duration> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    let seconds: f64 = text.strip_suffix('s').unwrap_or(text).parse().ok().context("it must be a number")?;
    ensure!(seconds > 0.0, "it must be above 0");
    Ok(Duration::from_secs_f64(seconds.min(YEAR)))
}
