//! The `gdb` package, which the binary carries.

macro_rules! modules {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../gdb/", $name, ".py")))),*]
    };
}

/// Each module's name in the package, and its source.
pub const MODULES: &[(&str, &str)] = modules![
    "__init__",
    "_architecture",
    "_breakpoints",
    "_commands",
    "_constants",
    "_frames",
    "_inferiors",
    "_link",
    "_objfiles",
    "_parameters",
    "_printers",
    "_registry",
    "_serve",
    "_symbols",
    "_types",
    "_values",
    "events",
    "printing",
    "types",
    "xmethod"
];

/// The program that Python is started with. It reads [`MODULES`] from its standard input.
pub const BOOTSTRAP: &str = include_str!("../bootstrap.py");
