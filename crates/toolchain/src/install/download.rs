//! Fetches a file with curl, which knows the user's proxies and certificates, and checks it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, IsTerminal};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};

use super::home::hexadecimal;
use crate::words::status;

/// Makes `path` the file with this checksum, from the first of `addresses` that has it.
pub fn fetch(sha256: &str, path: &Path, addresses: impl FnOnce() -> Result<Vec<String>>) -> Result<()> {
    if checksum(path).is_ok_and(|found| found == sha256) {
        return Ok(());
    }
    let mut failures = String::new();
    for address in addresses()? {
        let progress = if std::io::stderr().is_terminal() { "--progress-bar" } else { "--silent" };
        let failure = match status(curl(&address).args([progress, "--output"]).arg(path))?.success() {
            true if checksum(path)? == sha256 => return Ok(()),
            true => "gave a file with the wrong checksum",
            false => "didn't give it",
        };
        failures += &format!("\n  {} {failure}", host(&address));
        let _ = fs::remove_file(path);
    }
    bail!("can't fetch {}:{failures}", path.file_name().unwrap_or_default().display())
}

pub fn curl(address: &str) -> Command {
    let mut command = Command::new("curl");
    command.args(["--fail", "--location", "--show-error", "--globoff", "--netrc-optional", "--retry", "2"]);
    command.args(["--connect-timeout", "30", "--speed-limit", "1", "--speed-time", "120", "--url", address]);
    command.stdin(Stdio::null());
    command
}

/// The host in an address, without the password that a mirror's may have.
fn host(address: &str) -> &str {
    address.split('/').nth(2).and_then(|authority| authority.rsplit('@').next()).unwrap_or_default()
}

fn checksum(path: &Path) -> Result<String> {
    let (mut file, mut hasher) = (BufReader::with_capacity(1 << 20, File::open(path)?), Sha256::new());
    while let length @ 1.. = file.fill_buf()?.len() {
        hasher.update(file.buffer());
        file.consume(length);
    }
    Ok(hexadecimal(&hasher.finalize()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_with_the_pinned_checksum_is_kept() -> Result<()> {
        const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        let folder = tempfile::tempdir()?;
        let path = |name: &str| folder.path().join(name);
        let addresses =
            |names: &[&str]| Ok(names.iter().map(|name| format!("file://{}", path(name).display())).collect());
        fs::write(path("good"), "abc")?;
        fs::write(path("forged"), "abd")?;
        let error = fetch(ABC, &path("package"), || addresses(&["forged"])).unwrap_err();
        assert!(error.to_string().contains("wrong checksum") && !path("package").exists());
        fs::write(path("package"), "a")?;
        fetch(ABC, &path("package"), || addresses(&["absent", "forged", "good"]))?;
        assert_eq!(fs::read(path("package"))?, b"abc");
        fetch(ABC, &path("package"), || bail!("it was fetched again"))
    }

    #[test]
    fn a_message_has_no_password() {
        assert_eq!(host("https://user:secret@mirror.example/simple/a"), "mirror.example");
    }
}
