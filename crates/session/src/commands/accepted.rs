//! GDB's settings that leave no choice here. Scripts and init files set them, so a value is accepted if lanedb gives the
//! results that it asks for, and refused otherwise.

use crate::interpreter::{Family, Mode, OFF_ON, Setting, Topic};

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

/// A setting that changes results, and of whose values only one is supported.
const fn fixed(name: &'static str, value: &'static [&'static str], reason: &'static str) -> Setting {
    Setting::choice(name, value, |_| 0, |_, _| Ok(())).summary(reason)
}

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
        Setting::text(
            "auto-load safe-path",
            |session| session.options.safe_path.clone(),
            |session, folders| {
                session.options.safe_path = folders.to_owned();
                Ok(())
            },
        )
        .summary("Accepted for GDB's scripts. No script is loaded unasked."),
        inert!("displaced-stepping", Mode::NAMES, 2, "A thread always passes a breakpoint without lifting it."),
        inert!("amdgpu precise-memory", OFF_ON, 1, "The virtual GPU always stops at the instruction that faults.")
            .shows("AMDGPU precise memory access reporting is {} (currently enabled)."),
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
        inert!("mi-async", OFF_ON, 1, "`&` always works."),
        inert!("target-async", OFF_ON, 1, "`&` always works."),
        fixed("debuginfod enabled", &["off"], "Nothing is downloaded."),
        fixed("print demangle", &["on"], "Names are always demangled."),
        fixed(
            "auto-solib-add",
            &["on"],
            "A library's symbols are always used, unless `nosharedlibrary` discards them.",
        ),
        fixed("follow-fork-mode", &["parent"], "A child can't be followed."),
        fixed("detach-on-fork", &["on"], "A child always runs free."),
        fixed("follow-exec-mode", &["same"], "There is one inferior."),
        fixed("schedule-multiple", &["off"], "There is one inferior."),
        fixed("startup-with-shell", &["on"], "A shell always reads the program's arguments."),
    ],
};
