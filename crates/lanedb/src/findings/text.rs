//! A finding in the manner of a compiler's error.

use std::fmt::{self, Display, Formatter, Write};
use std::io::IsTerminal;

use anstyle::{AnsiColor, Style};
use lanedb_target::{Finding, FindingKind, Party, Role, Trace};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Magenta.on_default().bold();
const NOTE: Style = AnsiColor::Cyan.on_default().bold();
const CARET: Style = AnsiColor::Green.on_default().bold();
const STRONG: Style = Style::new().bold();

/// The most characters shown of one name or source line.
const LONGEST: usize = 400;

/// Prints a finding on several lines, each ended.
pub struct FindingText<'a> {
    /// The finding.
    pub finding: &'a Finding,
    /// The process's number in its MPI or Slurm job.
    pub rank: Option<u32>,
    /// Whether to use colour.
    pub styled: bool,
}

impl Display for FindingText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Finding { kind, count, message, culprit, other, .. } = self.finding;
        let others = match (*count, kind) {
            (0 | 1, _) => String::new(),
            (count, FindingKind::BarrierDivergence) => format!("; {} threads skipped it", Grouped(count)),
            (_, FindingKind::Leak) => String::new(),
            (count, _) if culprit.thread.is_none() => format!("; {} times in all", Grouped(count)),
            (count, _) => format!("; {} threads in all", Grouped(count)),
        };
        let label = if kind.is_warning() { (WARNING, "warning") } else { (ERROR, "error") };
        self.side(f, label, &format!("{}: {message}", kind.name()), culprit, &others)?;
        other
            .iter()
            .try_for_each(|other| self.side(f, (NOTE, "note"), &format!("the other side: {}", other.action), other, ""))
    }
}

impl FindingText<'_> {
    fn side(
        &self,
        f: &mut Formatter<'_>,
        label: (Style, &str),
        message: &str,
        party: &Party,
        others: &str,
    ) -> fmt::Result {
        let column =
            party.trace.source().filter(|source| source.column > 0).map(|source| format!(":{}", source.column));
        let position = format!("{}{}:", Escaped(&party.trace.to_string()), column.unwrap_or_default());
        let label = self.paint(label.0, format_args!("{}:", label.1));
        writeln!(f, "{} {label} {}", self.paint(STRONG, position), Escaped(message))?;
        self.excerpt(f, &party.trace)?;
        let rank = self.rank.map(|rank| format!("rank {rank}, ")).unwrap_or_default();
        match party.thread {
            Some(thread) => writeln!(f, "  in {rank}launch {}, {thread}{others}", thread.dispatch)?,
            // Another process's, or one that has left a block of device `malloc`.
            None if party.trace.role != Role::Unknown => writeln!(f, "  in a kernel{others}")?,
            None => writeln!(f, "  in {rank}the host{others}")?,
        }
        for (level, frame) in party.trace.frames.iter().skip(party.trace.blamed).enumerate() {
            write!(f, "    #{level} {}", Escaped(&frame.function))?;
            frame.source.iter().try_for_each(|source| write!(f, " at {}:{}", Escaped(&source.file), source.line))?;
            writeln!(f)?;
        }
        let launch = self.finding.launch_of(party).filter(|launch| launch.blamed_frame().is_some());
        launch.iter().try_for_each(|launch| writeln!(f, "    launched at {}", Escaped(&launch.launch_site())))
    }

    fn excerpt(&self, f: &mut Formatter<'_>, trace: &Trace) -> fmt::Result {
        if trace.source_changed {
            return writeln!(f, "      | (The file has changed since the program was built, so it was not read.)");
        }
        let Some((source, text)) = trace.source().zip(trace.text.as_deref()) else { return Ok(()) };
        writeln!(f, "{:>5} | {}", source.line, Escaped(text))?;
        let before = (source.column as usize).checked_sub(1).filter(|&length| length < LONGEST);
        let Some(before) = before.and_then(|length| text.get(..length)) else { return Ok(()) };
        let indent: String = before.chars().map(|character| if character == '\t' { '\t' } else { ' ' }).collect();
        writeln!(f, "{:>5} | {indent}{}", "", self.paint(CARET, '^'))
    }

    fn paint(&self, style: Style, text: impl Display) -> String {
        if self.styled { format!("{style}{text}{style:#}") } else { text.to_string() }
    }
}

/// Whether findings on standard error are to be in colour.
pub fn is_styled() -> bool {
    let is_set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    std::io::stderr().is_terminal() && is_set("NO_COLOR").is_none() && is_set("TERM").is_some_and(|term| term != "dumb")
}

/// Prints a number with commas between its thousands.
pub struct Grouped(pub u64);

impl Display for Grouped {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            small @ ..1000 => write!(f, "{small}"),
            large => write!(f, "{},{:03}", Grouped(large / 1000), large % 1000),
        }
    }
}

/// The program's own text, which must not command the terminal.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for character in self.0.chars().take(LONGEST) {
            if character.is_control() && character != '\t' {
                write!(f, "{}", character.escape_default())?;
            } else {
                f.write_char(character)?;
            }
        }
        f.write_str(if self.0.chars().nth(LONGEST).is_some() { "..." } else { "" })
    }
}
