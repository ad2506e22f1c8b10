//! GDB's settings that leave no choice here. Scripts and init files set them, and must not stop at that.

use crate::interpreter::{Family, Setting, Topic};

/// A setting that GDB's scripts often set, and that changes nothing here for the reason given.
macro_rules! inert {
    ($name:literal, $default:literal, $reason:literal) => {
        Setting::text(
            $name,
            |session| session.options.inert.get($name).map_or($default, String::as_str).to_owned(),
            |session, value| {
                session.options.inert.insert($name, value.to_owned());
                Ok(())
            },
        )
        .summary(concat!("Accepted for GDB's scripts. ", $reason))
    };
}

/// A setting that changes what the program does, and of whose values only one is supported.
const fn fixed(name: &'static str, value: &'static [&'static str], reason: &'static str) -> Setting {
    Setting::choice(name, value, |_| 0, |_, _| Ok(())).summary(reason)
}

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[],
    settings: &[
        inert!("pagination", "off", "Output is never paged."),
        inert!("height", "unlimited", "Output is never paged."),
        inert!("width", "unlimited", "Output is never wrapped."),
        inert!("editing", "on", "Lines are edited unless `TERM` is `dumb`."),
        inert!("history save", "on", "History is always saved."),
        inert!("verbose", "off", "There is one level of detail."),
        inert!("debuginfod enabled", "off", "Nothing is downloaded."),
        inert!("auto-load safe-path", "", "No script is loaded unasked."),
        inert!("can-use-hw-watchpoints", "1", "Debug registers are used while they last."),
        inert!("displaced-stepping", "auto", "A thread always passes a breakpoint without lifting it."),
        inert!("amdgpu precise-memory", "on", "The virtual GPU always stops at the instruction that faults.")
            .shows("AMDGPU precise memory access reporting is {} (currently enabled)."),
        inert!("breakpoint always-inserted", "on", "They always are."),
        inert!("amdgpu precise-alu-exceptions", "on", "The virtual GPU always stops at the instruction that faults."),
        inert!("history size", "2000", "The last 2,000 lines are kept."),
        inert!("history filename", "", "History has a file of its own."),
        inert!("print demangle", "on", "Names are always demangled."),
        inert!("demangle-style", "auto", "There is one style."),
        inert!("print vtbl", "off", "A virtual table prints as its address."),
        inert!("print sevenbit-strings", "off", "Strings print as UTF-8."),
        inert!("print entry-values", "no", "An argument prints once."),
        inert!("print symbol-loading", "off", "Symbols are read silently, when they are needed."),
        inert!("auto-solib-add", "on", "Symbols are read silently, when they are needed."),
        inert!("index-cache enabled", "off", "No index is kept."),
        inert!("mi-async", "on", "`&` always works."),
        inert!("target-async", "on", "`&` always works."),
        fixed("follow-fork-mode", &["parent"], "A child can't be followed."),
        fixed("detach-on-fork", &["on"], "A child always runs free."),
        fixed("follow-exec-mode", &["same"], "There is one inferior."),
        fixed("schedule-multiple", &["off"], "There is one inferior."),
        fixed("startup-with-shell", &["on"], "A shell always reads the program's arguments."),
    ],
};
