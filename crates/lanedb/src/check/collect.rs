//! Gathers the reports of the programs that a checked program starts, such as a script's or a test runner's.
//!
//! The lanedb of each keeps a file locked in a private folder, and leaves its report there.

use std::fs::File;
use std::io::{Seek, Write};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;

use super::job;
use crate::hip::Environment;

const FOLDER_VARIABLE: &str = "LANEDB_CHECK_FOLDER";
/// When time is up for all of them, in seconds since 1970.
const DEADLINE_VARIABLE: &str = "LANEDB_CHECK_DEADLINE";

/// How long a report may take once the program above has ended. Only one that was left running takes so long.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Collector {
    folder: TempDir,
    deadline: Option<Duration>,
}

impl Collector {
    pub fn new(timeout: Option<Duration>) -> Result<Collector> {
        let folder = TempDir::with_prefix("lanedb-check-").context("can't make a temporary folder")?;
        Ok(Collector { folder, deadline: timeout.map(|timeout| now() + timeout) })
    }

    pub fn environment(&self) -> Environment {
        let deadline = self.deadline.map(|deadline| deadline.as_secs_f64().to_string()).unwrap_or_default();
        [(FOLDER_VARIABLE.into(), self.folder.path().into()), (DEADLINE_VARIABLE.into(), deadline.into())].into()
    }

    /// The reports, oldest first. One that never came is `None`.
    pub fn finish(self) -> Vec<Option<Value>> {
        let entries = self.folder.path().read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        let read = |path| {
            job::lock_within(File::open(path).ok()?, PATIENCE);
            serde_json::from_slice(&std::fs::read(path).ok()?).ok()
        };
        paths.iter().map(read).collect()
    }
}

/// Where a lanedb below a [`Collector`] leaves its report.
pub struct Contribution(File);

impl Contribution {
    pub fn begin() -> Option<Contribution> {
        let name = format!("{:020}-{}", now().as_nanos(), std::process::id());
        let file = File::create_new(std::path::Path::new(&std::env::var_os(FOLDER_VARIABLE)?).join(name)).ok()?;
        file.lock().ok().map(|()| Contribution(file))
    }

    /// How long the collector's time-out has left to run.
    pub fn time_left(&self) -> Option<Duration> {
        let deadline = Duration::try_from_secs_f64(std::env::var(DEADLINE_VARIABLE).ok()?.parse().ok()?).ok()?;
        Some(deadline.saturating_sub(now()))
    }

    pub fn write(&self, report: &Value) -> std::io::Result<()> {
        let mut file = &self.0;
        file.set_len(0)?;
        file.rewind()?;
        file.write_all(report.to_string().as_bytes())
    }
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
