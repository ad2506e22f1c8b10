//! GDB's settings that leave no choice here. Scripts and init files set them, so a value is accepted if lanedb gives the
//! results that it asks for, and refused otherwise.

use crate::interpreter::{Family, Mode, OFF_ON, Session, Setting, Topic};

/// A setting none of whose `choices` changes a result, for the reason given. `default` is an index into them.
macro_rules! inert {
    ($name:literal, $choices:expr, $default:literal, $reason:literal) => {
        Setting::choice(
            $name,
            $choices,
            |session| session.options.inert.get($name).copied().unwrap_or($default),
            |session, choice| {
                session.options.inert.insert($name, choice);
                Ok(())
            },
        )
        .summary(concat!("Accepted for GDB's scripts. ", $reason))
    };
}

/// As `inert`, for a setting that takes any text.
macro_rules! inert_text {
    ($name:expr, $reason:literal) => {
        Setting::text(
            $name,
            |session| session.options.inert_texts.get($name).cloned().unwrap_or_default(),
            |session, text| {
                session.options.inert_texts.insert($name, text.to_owned());
                Ok(())
            },
        )
        .summary(concat!("Accepted for GDB's scripts. ", $reason))
    };
}

/// A setting that changes results, and of whose values only one is supported.
const fn fixed(name: &'static str, value: &'static [&'static str], reason: &'static str) -> Setting {
    Setting::choice(name, value, |_| 0, |_, _| Ok(())).summary(reason)
}

/// ROCgdb's sentence, whose end says whether the request applies to a process.
fn show_precise_memory(session: &Session) -> String {
    let is_on = session.debugger.settings.precise_memory;
    let (asked, now) =
        (OFF_ON[usize::from(is_on)], if is_on && session.debugger.is_live() { "enabled" } else { "disabled" });
    format!(
        "The virtual GPU stops at the exact instruction whatever this is set to.\n\
         AMDGPU precise memory access reporting is {asked} (currently {now})."
    )
}

const UTF_8: &[&str] = &["auto", "UTF-8"];

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[],
    settings: &[
        inert!("pagination", OFF_ON, 0, "Output is never paged."),
        Setting::limit("height", |session| &mut session.options.height)
            .summary("Accepted for GDB's scripts. Output is never paged."),
        Setting::limit("width", |session| &mut session.options.width)
            .summary("Accepted for GDB's scripts. Output is never wrapped."),
        inert!("verbose", OFF_ON, 0, "There is one level of detail."),
        inert!("displaced-stepping", Mode::NAMES, 2, "A thread always passes a breakpoint without lifting it."),
        Setting::switch("amdgpu precise-memory", |session| &mut session.debugger.settings.precise_memory)
            .summary("Kept for each inferior, as in ROCgdb. The virtual GPU stops at the instruction that faults either way.")
            .shows_with(show_precise_memory),
        inert!(
            "amdgpu precise-alu-exceptions",
            OFF_ON,
            1,
            "The virtual GPU always stops at the instruction that faults."
        ),
        inert!("breakpoint always-inserted", OFF_ON, 1, "They always are, and never show in memory."),
        inert!("demangle-style", &["auto", "gnu-v3"], 0, "There is one style."),
        inert!("print vtbl", OFF_ON, 0, "A virtual table prints as its address, as in GDB."),
        inert!("print sevenbit-strings", OFF_ON, 0, "Strings print as UTF-8, as in GDB under that character set."),
        inert!("print entry-values", &["no", "default"], 0, "An argument prints once, with its present value."),
        inert!(
            "print symbol-loading",
            &["off", "brief", "full"],
            0,
            "Symbols are read silently, when they are needed."
        ),
        inert!("index-cache enabled", OFF_ON, 0, "No index is kept."),
        inert!("sysroot", &["/", "target:", "target:/"], 0, "A process's files are read from this machine's root."),
        inert_text!("solib-search-path", "A library is read from where the process loaded it."),
        inert!("charset", UTF_8, 0, "Text is UTF-8."),
        inert!("host-charset", UTF_8, 0, "Text is UTF-8."),
        inert!("target-wide-charset", &["auto", "UTF-32", "UTF-32LE", "UCS-4"], 0, "Wide text is UTF-32."),
        inert!("endian", &["auto", "little"], 0, "Every target is little-endian.")
            .shows("The target endianness is set automatically (currently little endian)."),
        inert!("check type", OFF_ON, 1, "A function's arguments are converted as C converts them."),
        inert!("breakpoint auto-hw", OFF_ON, 1, "A breakpoint can be set in any code."),
        inert!("breakpoint condition-evaluation", &["auto", "host", "target"], 0, "The result is the same."),
        inert!("style sources", OFF_ON, 1, "Source is coloured whenever other output is."),
        inert_text!("tui border-kind", "A pane has one kind of border."),
        inert_text!("tui border-mode", "A pane has one kind of border."),
        inert_text!("tui active-border-mode", "A pane has one kind of border."),
        inert!("tui compact-source", OFF_ON, 1, "Line numbers take no more room than they need."),
        fixed("tui mouse-events", &["off"], "The mouse is the terminal's."),
        inert_text!("history remove-duplicates", "A line that repeats the one before it is kept once."),
        inert_text!("complaints", "Damaged debug information is treated as absent."),
        inert_text!("remotetimeout", "There are no remote targets."),
        inert!("remotecache", OFF_ON, 0, "There are no remote targets."),
        inert_text!("remote exec-file", "There are no remote targets."),
        inert_text!("trace-notes", "There are no tracepoints."),
        inert!("record full stop-at-limit", &["off"], 0, "The oldest history is dropped at `record memory-limit`."),
        fixed("step-mode", &["off"], "A step passes over functions that have no lines."),
        fixed("history expansion", &["off"], "`!` starts a shell command."),
        fixed("input-radix", &["10"], "Numbers are read as C writes them."),
        fixed("exec-done-display", &["off"], "The end of a background command is told by its stop."),
        fixed("print symbol-filename", &["off"], "An address prints with its symbol alone."),
        fixed("overload-resolution", &["on"], "A call always picks the function that fits its arguments."),
        fixed("multiple-symbols", &["all"], "A breakpoint is set on every function that matches."),
        fixed("print demangle", &["on"], "Names are always demangled."),
        fixed(
            "auto-solib-add",
            &["on"],
            "A library's symbols are always used, unless `nosharedlibrary` discards them.",
        ),
        fixed("startup-with-shell", &["on"], "A shell always reads the program's arguments."),
    ],
};
