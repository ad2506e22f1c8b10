//! The outside tools that development needs: whether each is there, and how to install it.

mod table;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::cache::{cache_folder, fill_once, is_filled};
use crate::{repository, run, skip};

pub use table::*;

/// An outside tool.
#[derive(Debug)]
pub struct Need {
    /// What `cargo xtask install` calls it.
    pub name: &'static str,
    /// Which task installs it.
    pub used_for: Use,
    /// What must be there first.
    pub after: &'static [&'static Need],
    /// Where it comes from.
    pub source: Source,
}

/// Which task installs a need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// `cargo xtask test`.
    Tests,
    /// `cargo xtask lint`.
    Lint,
    /// Only a benchmark or another need that names it, or `cargo xtask install NAME`.
    OnRequest,
}

/// Where a need comes from.
#[derive(Debug)]
pub enum Source {
    /// Debian's packages, installed for the whole machine.
    Debian {
        /// Their names.
        packages: &'static [&'static str],
        /// A shell command that succeeds if they are there, from whatever source.
        probe: &'static str,
    },
    /// A Python virtual environment in the need's folder.
    Python {
        /// The arguments of `pip install`.
        requirements: &'static [&'static str],
    },
    /// A shell script, run in the need's folder. `$REPOSITORY` is the root of the checkout.
    Script(&'static str),
    /// Hardware and what comes with it, which can't be installed.
    Machine {
        /// What it is.
        what: &'static str,
        /// A shell command that succeeds if it is there.
        probe: &'static str,
    },
    /// What `lanedb setup` installs, in the folder that it uses for any user.
    Toolchain,
}

impl Need {
    /// A need that is Debian's `packages`, and is there if the shell command `probe` succeeds.
    pub const fn debian(
        name: &'static str,
        used_for: Use,
        packages: &'static [&'static str],
        probe: &'static str,
    ) -> Need {
        Need { name, used_for, after: &[], source: Source::Debian { packages, probe } }
    }

    /// A need that is `what` the machine has if the shell command `probe` succeeds.
    pub const fn machine(name: &'static str, what: &'static str, probe: &'static str) -> Need {
        Need { name, used_for: Use::OnRequest, after: &[], source: Source::Machine { what, probe } }
    }

    /// A need that is a Python environment of its own.
    pub const fn python(name: &'static str, used_for: Use, requirements: &'static [&'static str]) -> Need {
        Need { name, used_for, after: &[&PYTHON], source: Source::Python { requirements } }
    }

    /// Its folder in the user's cache. Debian's packages and the toolchain have nothing there.
    pub fn folder(&self) -> PathBuf {
        cache_folder().join("tools").join(self.name)
    }

    /// Its [folder](Need::folder), or the error that skips a test if it isn't installed.
    pub fn require(&self) -> Result<PathBuf> {
        match self.source {
            _ if self.is_installed() => Ok(self.folder()),
            Source::Machine { what, .. } => skip(format!("needs {what}")),
            _ => skip(format!("needs `cargo xtask install {}`", self.name)),
        }
    }

    /// Installs it and what comes before it, unless they are there, and gives its [folder](Need::folder).
    pub fn install(&self) -> Result<PathBuf> {
        for earlier in self.after {
            earlier.install()?;
        }
        if !matches!(self.source, Source::Machine { .. }) && !self.is_installed() {
            eprintln!("Installing {}", self.name);
            self.fetch().with_context(|| format!("cannot install {}", self.name))?;
        }
        self.require()
    }

    /// Whether it is there.
    pub fn is_installed(&self) -> bool {
        match self.source {
            Source::Debian { probe, .. } | Source::Machine { probe, .. } => {
                let status = shell(probe).stdout(Stdio::null()).stderr(Stdio::null()).status();
                status.is_ok_and(|status| status.success())
            }
            Source::Toolchain => lanedb_toolchain::installed().is_some(),
            _ => is_filled(&self.folder(), &self.recipe()),
        }
    }

    fn recipe(&self) -> String {
        match self.source {
            Source::Debian { packages: words, .. } | Source::Python { requirements: words } => words.join(" "),
            Source::Script(script) | Source::Machine { probe: script, .. } => script.to_owned(),
            Source::Toolchain => String::new(),
        }
    }

    fn fetch(&self) -> Result<()> {
        let (folder, recipe) = (self.folder(), self.recipe());
        match self.source {
            Source::Machine { .. } => Ok(()),
            Source::Debian { packages, .. } => {
                run(apt_get().arg("update"))?;
                run(apt_get().args(["install", "--yes", "--no-install-recommends"]).args(packages))
            }
            Source::Python { requirements } => fill_once(&folder, &recipe, || {
                run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
                let mut python = Command::new(folder.join("bin/python"));
                run(python.args(["-m", "pip", "install", "--quiet"]).args(requirements).current_dir(repository()))
            }),
            Source::Script(script) => {
                fill_once(&folder, &recipe, || run(shell(script).current_dir(&folder).env("REPOSITORY", repository())))
            }
            Source::Toolchain => lanedb_toolchain::setup().map(drop),
        }
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-ec", script]);
    command
}

fn apt_get() -> Command {
    let is_root = nix::unistd::geteuid().is_root();
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args((!is_root).then_some("env"));
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-oDPkg::Lock::Timeout=300"]);
    command
}
