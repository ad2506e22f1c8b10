//! Choosing among the ranks of a job.

use std::rc::Rc;

use crate::error::{Result, error};
use crate::interpreter::{Command, Family, Job, Session, Setting, Topic};
use crate::output::{out, outln};

pub const FAMILY: Family = Family {
    topic: Topic::Threads,
    commands: &[
        Command::new("ranks", choose)
            .once()
            .usage("[all | LIST]")
            .summary("Choose the ranks that commands go to, or show which they are.")
            .details("A list is like `0,2-3`. There are ranks when lanedb is started with `--job`."),
        Command::new("info ranks", describe).summary("Say where each rank of the job is."),
    ],
    settings: &[Setting::limit("rank-patience", |session| &mut session.options.rank_patience)
        .summary("How many seconds a command waits for ranks that run on after others have stopped.")
        .shows("Seconds to wait for ranks that run on is {}.")],
};

fn job(session: &Session) -> Result<Rc<dyn Job>> {
    session
        .job
        .clone()
        .ok_or_else(|| error!("There is no job. Start one with \"lanedb --job mpirun ... lanedb rank PROGRAM\"."))
}

fn choose(session: &mut Session, text: &str) -> Result {
    let job = job(session)?;
    let range = |word: &str| {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty())
    };
    match text {
        "" => {}
        "all" => job.choose(session, None)?,
        _ => {
            let ranges = text.split([',', ' ']).filter(|word| !word.is_empty()).map(range).collect::<Option<Vec<_>>>();
            let ranges = ranges.filter(|ranges| !ranges.is_empty());
            job.choose(
                session,
                Some(ranges.ok_or_else(|| error!("Invalid list of ranks: {text}. One is like 0,2-3."))?),
            )?;
        }
    }
    let chosen = job.chosen(session)?;
    outln!(session, "Commands go to [{chosen}].");
    Ok(())
}

fn describe(session: &mut Session, _: &str) -> Result {
    let lines = job(session)?.describe(session)?;
    out!(session, "{lines}");
    Ok(())
}

impl Session {
    /// Where the selected thread is in the user's own code, such as `MPI_Recv, called from main at ring.c:30`.
    pub fn whereabouts(&self) -> Result<String> {
        const DEEPEST: usize = 200;
        let at = self.debugger.selection()?;
        let frames: Vec<_> = self.debugger.frames(at.thread, at.lane)?.take(DEEPEST).collect();
        let is_own = |path: std::path::PathBuf| !path.starts_with("/usr") && path.is_file();
        let own = frames.iter().position(|frame| frame.source().is_some_and(|it| is_own(self.source_path(&it.file))));
        let index = own.unwrap_or(0);
        let frame = frames.get(index).ok_or_else(|| error!("No stack."))?;
        let callee = index.checked_sub(1).map(|inner| format!("{}, called from ", self.frame_name(&frames[inner])));
        let line = frame.source().map(|source| format!(" at {}", self.file_and_line(&source)));
        Ok(format!("{}{}{}", callee.unwrap_or_default(), self.frame_name(frame), line.unwrap_or_default()))
    }
}
