//! Takes the parts that are needed out of a package.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use zip::ZipArchive;

use super::packages::{Package, Registry};

/// `archive` has the pinned checksum, so its paths and links are trusted.
pub fn unpack(package: &Package, archive: &Path, folder: &Path) -> Result<()> {
    let file = BufReader::new(File::open(archive)?);
    let place = |path: &Path| destination(package, path, folder);
    match package.registry {
        Registry::CondaForge => {
            let mut zip = ZipArchive::new(file)?;
            let name = format!("pkg-{}.tar.zst", package.file.trim_end_matches(".conda"));
            untar(ruzstd::decoding::StreamingDecoder::new(BufReader::new(zip.by_name(&name)?))?, place)
        }
        Registry::PyPi { .. } => {
            let mut zip = ZipArchive::new(file)?;
            for index in 0..zip.len() {
                let mut entry = zip.by_index(index)?;
                let name = entry.enclosed_name().context("a path leaves the archive")?;
                if let (true, Some(path)) = (entry.is_file(), place(&name)?) {
                    io::copy(&mut entry, &mut File::create(path)?)?;
                }
            }
            Ok(())
        }
        Registry::Debian { .. } => {
            let mut members = ar::Archive::new(file);
            while let Some(member) = members.next_entry().transpose()? {
                if member.header().identifier() == b"data.tar.xz" {
                    let mut tar = Vec::new();
                    lzma_rs::xz_decompress(&mut BufReader::new(member), &mut tar)?;
                    return untar(&tar[..], place);
                }
            }
            bail!("it has no data.tar.xz")
        }
    }
}

fn untar(tar: impl Read, place: impl Fn(&Path) -> Result<Option<PathBuf>>) -> Result<()> {
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        if let Some(path) = place(&entry.path()?)? {
            entry.unpack(path)?;
        }
    }
    Ok(())
}

/// Where a path of the package goes, if it is kept. The folders above it are made.
fn destination(package: &Package, path: &Path, folder: &Path) -> Result<Option<PathBuf>> {
    let moved = |&(from, to): &(&str, &str)| Some(Path::new(to).iter().chain(path.strip_prefix(from).ok()?).collect());
    let Some(inside): Option<PathBuf> = package.parts.iter().find_map(moved) else { return Ok(None) };
    let path = folder.join(inside);
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(Some(path))
}
