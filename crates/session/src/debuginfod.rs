//! A client of the debuginfod servers that `DEBUGINFOD_URLS` names, with the cache that elfutils' client keeps.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lanedb_symbols::DebugServer;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

/// How long an empty file in the cache says that no server has the real one.
const MISS_LIFETIME: Duration = Duration::from_secs(600);

/// What is escaped in a source file's path.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// curl's statuses for a server that has answered that it lacks the file.
const NOT_FOUND: [i32; 2] = [22, 37];

#[derive(Debug)]
pub struct Debuginfod {
    pub enabled: AtomicBool,
    /// A server that can't be reached is dropped, so that it costs one wait and not one for each library.
    urls: Mutex<Vec<String>>,
}

impl Default for Debuginfod {
    fn default() -> Debuginfod {
        let client = Debuginfod { enabled: AtomicBool::new(true), urls: Mutex::default() };
        client.set_urls(&std::env::var("DEBUGINFOD_URLS").unwrap_or_default());
        client
    }
}

impl Debuginfod {
    pub fn urls(&self) -> MutexGuard<'_, Vec<String>> {
        self.urls.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_urls(&self, text: &str) {
        // The list may also have options for elfutils, such as `ima:ignore`.
        let urls = text.split_whitespace().filter(|word| !word.starts_with("ima:"));
        *self.urls() = urls.map(|url| url.trim_end_matches('/').to_owned()).collect();
    }

    /// The source file that the object with this build id had at `path`.
    pub fn source(&self, build_id: &[u8], path: &Path) -> Option<PathBuf> {
        let bytes = path.is_absolute().then(|| path.as_os_str().as_bytes())?;
        let request = format!("source{}", percent_encode(bytes, ESCAPED));
        let name = request.replace('/', "#");
        self.fetch(build_id, &request, &name, &format!("source file {}", path.display()))
    }

    fn fetch(&self, build_id: &[u8], request: &str, name: &str, what: &str) -> Option<PathBuf> {
        let mut urls = Some(self.urls()).filter(|urls| !urls.is_empty() && self.enabled.load(Ordering::Relaxed))?;
        let id: String = build_id.iter().map(|byte| format!("{byte:02x}")).collect();
        let cache = std::env::var_os("DEBUGINFOD_CACHE_PATH").map(PathBuf::from);
        let folder = cache.or_else(|| Some(crate::folders::cache()?.join("debuginfod_client")))?.join(&id);
        let path = folder.join(name);
        match path.metadata() {
            Ok(file) if file.len() > 0 => return Some(path),
            Ok(file) if file.modified().ok()?.elapsed().is_ok_and(|age| age < MISS_LIFETIME) => return None,
            _ => fs::create_dir_all(&folder).ok()?,
        }
        // This may be any thread, in the middle of a command that won't print until it is done.
        eprintln!("Downloading {}...", lanedb_render::escape(what));
        let partial = tempfile::NamedTempFile::new_in(&folder).ok()?.into_temp_path();
        for url in urls.clone() {
            match download(&format!("{url}/buildid/{id}/{request}"), &partial) {
                Ok(true) => return partial.persist(&path).ok().map(|()| path),
                Ok(false) => {}
                Err(reason) => {
                    let server = url.rsplit('@').next().unwrap_or_default();
                    eprintln!("warning: Nothing more is asked of {server}: {}", lanedb_render::escape(reason.trim()));
                    urls.retain(|other| *other != url);
                }
            }
        }
        if !urls.is_empty() {
            fs::write(&path, []).ok()?;
        }
        None
    }
}

impl DebugServer for Debuginfod {
    fn debug_file(&self, build_id: &[u8], name: &str) -> Option<PathBuf> {
        self.fetch(build_id, "debuginfo", "debuginfo", &format!("separate debug info for {name}"))
    }
}

/// Says whether the server has the file.
fn download(url: &str, to: &Path) -> Result<bool, String> {
    let patience = std::env::var("DEBUGINFOD_TIMEOUT").ok().and_then(|text| text.parse().ok()).unwrap_or(30_u32);
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--show-error", "--fail", "--globoff", "--location", "--proto", "=http,https,file"]);
    curl.args(["--connect-timeout", &patience.min(10).to_string(), "--speed-time", &patience.to_string()]);
    let output = curl.arg("--output").arg(to).arg("--url").arg(url).stdin(Stdio::null()).output();
    match output.map_err(|error| format!("curl can't be run: {error}"))? {
        output if output.status.success() => Ok(true),
        output if output.status.code().is_some_and(|code| NOT_FOUND.contains(&code)) => Ok(false),
        output => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}
