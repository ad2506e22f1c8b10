//! Fetches pinned packages into the user's own folders.

mod download;
mod home;
mod mirrors;
mod packages;
mod unpack;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use home::{Home, digest, link, make_once, write};
pub use packages::{BUILTINS, OPENMP, ROCM};

use crate::words::on_path;
use packages::{LLVM, Package};

/// Packages that are unpacked into one folder.
pub struct Bundle {
    name: &'static str,
    /// What the user is told that it is.
    title: &'static str,
    packages: &'static [Package],
}

impl Bundle {
    pub fn folder(&self, home: &Home) -> PathBuf {
        let parts = |package: &'static Package| package.parts.iter().flat_map(|&(from, to)| [from, to]);
        home.entry(self.name, self.packages.iter().flat_map(|package| parts(package).chain([package.sha256])))
    }

    /// Installs it unless it is there, and gives its folder.
    pub fn get(&self, home: &Home) -> Result<PathBuf> {
        let folder = self.folder(home);
        let on_wait = || eprintln!("Waiting for another lanedb to install {}", self.title);
        make_once(&folder, on_wait, |partial| self.install(&folder, partial))
            .with_context(|| format!("can't install {}", self.title))?;
        Ok(folder)
    }

    fn install(&self, folder: &Path, partial: &Path) -> Result<()> {
        require_system_tools()?;
        eprintln!("Installing {} in {}", self.title, folder.display());
        // The next try needn't fetch again what an interrupted one has.
        let downloads = folder.with_added_extension("downloads");
        fs::create_dir_all(&downloads)?;
        for (package, number) in self.packages.iter().zip(1..) {
            eprintln!("[{number}/{}] {}", self.packages.len(), package.file);
            let archive = downloads.join(package.file);
            download::fetch(package.sha256, &archive, || mirrors::addresses(package))?;
            unpack::unpack(package, &archive, partial).with_context(|| format!("can't unpack {}", package.file))?;
        }
        Ok(fs::remove_dir_all(downloads)?)
    }
}

/// Says what only an administrator can install, before a long download and not after it.
fn require_system_tools() -> Result<()> {
    let lacks = |names: &[&str]| names.iter().all(|name| on_path(name).is_empty());
    // clang takes the C++ library, its headers and the linker from the machine's own compiler.
    let needs = [("g++", lacks(&["g++", "c++"])), ("curl", lacks(&["curl"]))];
    let missing: Vec<_> = needs.into_iter().filter_map(|(name, is_missing)| is_missing.then_some(name)).collect();
    ensure!(
        missing.is_empty(),
        "this machine has no {}. On Debian, run as root: apt install ca-certificates {}",
        missing.join(" and no "),
        missing.join(" ")
    );
    Ok(())
}

/// clang 22 and its tools: the machine's own if it has them all, and otherwise ours.
pub struct Llvm(PathBuf);

impl Llvm {
    pub fn find(home: &Home) -> Option<Llvm> {
        let root = |clang: PathBuf| Some(clang.canonicalize().ok()?.parent()?.parent()?.to_owned());
        let roots = on_path("clang++-22").into_iter().filter_map(root).chain([LLVM.folder(home)]);
        let tools = ["clang", "lld", "clang-offload-bundler", "llvm-objcopy"];
        roots.map(Llvm).find(|llvm| llvm.resources().exists() && tools.iter().all(|name| llvm.tool(name).exists()))
    }

    pub fn get(home: &Home) -> Result<Llvm> {
        Llvm::find(home).map_or_else(|| LLVM.get(home).map(Llvm), Ok)
    }

    pub fn tools(&self) -> PathBuf {
        self.0.join("bin")
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.tools().join(name)
    }

    /// The folder of clang's own headers.
    pub fn resources(&self) -> PathBuf {
        self.0.join("lib/clang/22")
    }
}
