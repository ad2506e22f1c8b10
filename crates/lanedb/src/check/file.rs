//! The JSON file, which is always one whole report, and which several processes may share.

use std::fs::{self, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, fcntl};

use super::report::Report;

/// What else may write to a process's file, apart from whatever runs at the same time.
pub enum Sharing {
    Nothing,
    /// The programs of the checked environment of this name.
    Environment(String),
    /// The other ranks of the job of this name.
    Job(String, u32),
}

pub struct ReportFile {
    path: PathBuf,
    sharing: Sharing,
    /// This process's part of what the file says.
    written: Option<Box<Report>>,
    /// The file's folder, in which each writer keeps a read lock on one byte for as long as it lives.
    presence: Option<File>,
}

impl ReportFile {
    pub fn new(path: PathBuf, sharing: Sharing) -> ReportFile {
        ReportFile { path, sharing, written: None, presence: None }
    }

    /// Makes `report` this process's part of the file. A pipe or a device takes only one that `is_final`.
    pub fn save(&mut self, report: &Report, is_final: bool) -> Result<()> {
        let saved = match regular_file(&self.path) {
            Some(path) => self.merge(&path, report),
            None if is_final => fs::write(&self.path, text(report)),
            None => Ok(()),
        };
        saved.with_context(|| format!("can't write {}", self.path.display()))
    }

    fn merge(&mut self, path: &Path, report: &Report) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        loop {
            let current = lock(path)?;
            let old = current.as_ref().and_then(|file| serde_json::from_reader(io::BufReader::new(file)).ok());
            let has_company = self.written.is_some() || self.announce(path);
            let old = old.filter(|old| has_company || self.continues(old));
            match replace(path, current.as_ref(), &text(&self.merged(old, report))) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists && path.exists() => {}
                result => return result.map(|()| self.written = Some(report.clone().into())),
            }
        }
    }

    /// Whether a finished report is of the same run as this process. A rank that comes again begins a new one.
    fn continues(&self, old: &Report) -> bool {
        match &self.sharing {
            Sharing::Nothing => false,
            Sharing::Environment(name) => old.run.as_ref() == Some(name),
            Sharing::Job(name, rank) => old.run.as_ref() == Some(name) && !old.ranks.contains(rank),
        }
    }

    fn merged(&self, old: Option<Report>, report: &Report) -> Report {
        let mut merged = old.unwrap_or_else(|| Report { rank: report.rank, ..Report::default() });
        self.written.iter().for_each(|written| merged.remove(written));
        merged.add(report);
        if matches!(self.sharing, Sharing::Nothing) {
            merged.ranks.extend(&report.ranks);
        }
        merged.rank = merged.rank.filter(|&rank| Some(rank) == report.rank);
        if let Sharing::Environment(name) | Sharing::Job(name, _) = &self.sharing {
            merged.run = Some(name.clone());
        }
        if let Sharing::Job(_, rank) = self.sharing
            && let Err(index) = merged.ranks.binary_search(&rank)
        {
            merged.ranks.insert(index, rank);
        }
        merged
    }

    /// Shows later writers of the file that this one is alive, and says whether an earlier one is.
    fn announce(&mut self, path: &Path) -> bool {
        self.presence = self.presence.take().or_else(|| File::open(path.parent()?).ok());
        let Some(folder) = &self.presence else { return false };
        let mut name = DefaultHasher::new();
        path.file_name().hash(&mut name);
        let l_start = (name.finish() >> 2).cast_signed();
        let byte = |kind: i32| libc::flock { l_type: kind as i16, l_whence: 0, l_start, l_len: 1, l_pid: 0 };
        let mut rival = byte(libc::F_WRLCK);
        let asked = fcntl(folder, FcntlArg::F_OFD_SETLK(&byte(libc::F_RDLCK)))
            .and_then(|_| fcntl(folder, FcntlArg::F_OFD_GETLK(&mut rival)));
        asked.is_ok() && i32::from(rival.l_type) != libc::F_UNLCK
    }
}

/// Deletes an earlier run's report, so that it can't pass for this one's.
pub fn remove_stale(path: &Path) -> io::Result<()> {
    let Some(path) = regular_file(path).filter(|path| path.exists()) else { return Ok(()) };
    fs::remove_file(&path).or_else(|_| fs::write(&path, ""))
}

fn text(report: &Report) -> String {
    format!("{:#}\n", serde_json::json!(report))
}

/// Where `path` leads through any links, unless that is a pipe, a device, or a descriptor such as `/dev/stdout`.
fn regular_file(path: &Path) -> Option<PathBuf> {
    const MOST_LINKS: usize = 40;
    let links = std::iter::successors(Some(path.to_owned()), |link| Some(link.parent()?.join(link.read_link().ok()?)));
    let is_descriptor = |link: &PathBuf| link.starts_with("/proc") || link.starts_with("/dev/fd");
    let end = links.take(MOST_LINKS).try_fold(PathBuf::new(), |_, link| (!is_descriptor(&link)).then_some(link))?;
    end.symlink_metadata().ok().is_none_or(|metadata| metadata.is_file()).then_some(end)
}

/// Opens and locks the file that is at `path` now, if there is one.
fn lock(path: &Path) -> io::Result<Option<File>> {
    loop {
        let file = match File::options().read(true).write(true).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        // Some cluster file systems have no locks. A report must be written there all the same.
        let _ = file.lock();
        if path.metadata().map(|metadata| metadata.ino()).ok() == Some(file.metadata()?.ino()) {
            return Ok(Some(file));
        }
    }
}

/// Puts `text` in the place of the file `current` in one step. With none, it fails if another process has made one.
fn replace(path: &Path, current: Option<&File>, text: &str) -> io::Result<()> {
    let rename = || {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".lanedb-").permissions(Permissions::from_mode(0o666));
        let mut new = builder.tempfile_in(path.parent().unwrap_or(path))?;
        new.write_all(text.as_bytes())?;
        let Some(current) = current else { return Ok(new.persist_noclobber(path).map(drop)?) };
        new.as_file().set_permissions(current.metadata()?.permissions())?;
        io::Result::Ok(new.persist(path).map(drop)?)
    };
    let fixed = [ErrorKind::PermissionDenied, ErrorKind::ReadOnlyFilesystem, ErrorKind::ResourceBusy];
    match (rename(), current) {
        // A file that is mounted into a container, or is in another's folder, can be written but not replaced.
        (Err(error), Some(file)) if fixed.contains(&error.kind()) => {
            file.write_all_at(text.as_bytes(), 0).and_then(|()| file.set_len(text.len() as u64))
        }
        (result, _) => result,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(name: &str) -> Report {
        Report { findings: vec![name.into()], launches: 1, ..Report::default() }
    }

    /// Writes as one process that then ends, and gives the file's findings.
    fn run(path: &Path, sharing: Sharing, name: &str) -> Vec<serde_json::Value> {
        ReportFile::new(path.to_owned(), sharing).save(&finding(name), true).unwrap();
        read(path).findings
    }

    fn read(path: &Path) -> Report {
        serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
    }

    #[test]
    fn a_report_is_merged_only_with_those_of_its_own_run() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("report.json");
        assert_eq!(run(path, Sharing::Nothing, "a"), ["a"]);
        assert_eq!(run(path, Sharing::Nothing, "b"), ["b"]);
        assert_eq!(run(path, Sharing::Environment("1".into()), "c"), ["c"]);
        assert_eq!(run(path, Sharing::Environment("1".into()), "d"), ["c", "d"]);
        assert_eq!(run(path, Sharing::Environment("2".into()), "e"), ["e"]);
        assert_eq!(run(path, Sharing::Job("j".into(), 1), "f"), ["f"]);
        assert_eq!(run(path, Sharing::Job("j".into(), 0), "g"), ["f", "g"]);
        assert_eq!(run(path, Sharing::Job("j".into(), 1), "h"), ["h"]);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn writers_at_the_same_time_each_keep_their_last_word() {
        let folder = tempfile::tempdir().unwrap();
        let (path, all_begun) = (&folder.path().join("report.json"), &std::sync::Barrier::new(8));
        run(path, Sharing::Nothing, "stale");
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(move || {
                    let mut file = ReportFile::new(path.clone(), Sharing::Nothing);
                    file.save(&Report { errors: vec!["unfinished".into()], ..finding("early") }, false).unwrap();
                    all_begun.wait();
                    file.save(&finding("late"), true).unwrap();
                });
            }
        });
        assert_eq!(read(path), Report { findings: vec!["late".into(); 8], launches: 8, ..Report::default() });
    }

    #[test]
    fn a_link_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link.json");
        std::os::unix::fs::symlink("report.json", &link).unwrap();
        run(&link, Sharing::Nothing, "a");
        run(&link, Sharing::Nothing, "b");
        assert_eq!(read(&folder.path().join("report.json")).findings, ["b"]);
    }
}
