//! The `set print` settings, each of which is also an option of `print`.

use lanedb_render::Format;

use crate::error::Result;
use crate::interpreter::arguments::number_or;
use crate::interpreter::{Session, Setting};

pub const SETTINGS: &[Setting] = &[
    Setting::limit("print elements", |session| &mut session.options.print.max_elements)
        .summary("The most elements of an array, or characters of a string, to print.")
        .shows("Limit on string chars or array elements to print is {}."),
    Setting::text("print characters", max_characters, set_max_characters)
        .summary("The most characters of a string to print: a number, `unlimited`, or `elements` for that setting's.")
        .shows("Limit on string characters to print is {}."),
    Setting::switch("print nibbles", |session| &mut session.options.print.nibbles)
        .summary("Print binary digits in groups of four.")
        .shows("Printing binary values in groups is {}."),
    Setting::limit("print repeats", |session| &mut session.options.print.repeat_threshold)
        .summary("Fold runs of equal elements that are longer than this.")
        .shows("Threshold for repeated print elements is {}."),
    Setting::text("print max-depth", max_depth, set_max_depth)
        .summary("How many levels of structs and arrays to print: a number, or `unlimited`.")
        .shows("Maximum recursion depth is {}."),
    Setting::switch("print pretty", |session| &mut session.options.print.pretty)
        .summary("Print each member of a struct on a line of its own.")
        .shows("Pretty formatting of structures is {}."),
    Setting::switch("print array", |session| &mut session.options.print.pretty_arrays)
        .summary("Print each element of an array on a line of its own.")
        .shows("Pretty formatting of arrays is {}."),
    Setting::switch("print array-indexes", |session| &mut session.options.print.array_indexes)
        .summary("Print each element of an array with its index.")
        .shows("Printing of array indexes is {}."),
    Setting::switch("print null-stop", |session| &mut session.options.print.null_stop)
        .summary("End an array of characters at its first zero.")
        .shows("Printing of char arrays to stop at first null char is {}."),
    Setting::switch("print address", |session| &mut session.options.print.addresses)
        .summary("Print the addresses in pointers and references.")
        .shows("Printing of addresses is {}."),
    Setting::switch("print symbol", |session| &mut session.options.print.symbols)
        .summary("Print the symbol that a pointer points to.")
        .shows("Printing of symbol names when printing pointers is {}."),
    Setting::switch("print static-members", |session| &mut session.options.print.static_members)
        .summary("Print the static members of an object.")
        .shows("Printing of C++ static members is {}."),
    Setting::switch("print union", |session| &mut session.options.print.unions)
        .summary("Print unions that are inside other values.")
        .shows("Printing of unions interior to structures is {}."),
    Setting::switch("print object", |session| &mut session.options.print.dynamic_types)
        .summary("Print an object as the class that its virtual table says it has.")
        .shows("Printing of object's derived type based on vtable info is {}."),
    Setting::switch("print raw-values", |session| &mut session.options.print.raw)
        .summary("Print library types, and those with a pretty printer, by their members.")
        .shows("Printing of values in raw form is {}."),
    Setting::choice("print asm-demangle", &["on"], |_| 0, |_, _| Ok(()))
        .summary("Names in machine code are always demangled."),
    Setting::choice(
        "disassembly-flavor",
        &["att", "intel"],
        |session| session.debugger.settings.intel_syntax.into(),
        set_flavor,
    )
    .summary("The syntax of the host's instructions.")
    .shows("The disassembly flavor is \"{}\"."),
    Setting::switch("disassemble-next-line", |session| &mut session.options.shows_instructions)
        .summary("Show the instructions of the line where the program stops.")
        .shows("Debugger's willingness to use disassemble-next-line is {}."),
    Setting::switch("print finish", |session| &mut session.options.shows_returned)
        .summary("Whether `finish` prints the result, besides keeping it in the history.")
        .shows("Printing of return value after `finish' is {}."),
    Setting::choice(
        "target-charset",
        &["UTF-8", "ASCII", "auto"],
        |session| session.options.print.ascii.into(),
        set_charset,
    )
    .summary("The encoding of the program's strings. Under ASCII, other bytes print as escapes.")
    .shows("The target character set is \"{}\"."),
    super::language::LANGUAGE,
    Setting::switch("may-call-functions", |session| &mut session.debugger.settings.may_call_functions)
        .summary("Whether expressions may call the program's functions.")
        .shows("Permission to call functions in the program is {}."),
    Setting::choice("output-radix", &["10", "16", "8"], radix, set_radix)
        .summary("The radix that integers are printed in.")
        .shows("Default output radix for printing of values is {}."),
    Setting::text("max-value-size", max_value_size, set_max_value_size)
        .summary("The most bytes to read for one value: a number, or `unlimited`.")
        .shows("Maximum value size is {}."),
];

const RADIXES: [Option<Format>; 3] = [None, Some(Format::Hexadecimal), Some(Format::Octal)];

fn set_flavor(session: &mut Session, index: usize) -> Result {
    session.debugger.settings.intel_syntax = index == 1;
    Ok(())
}

fn set_charset(session: &mut Session, index: usize) -> Result {
    session.options.print.ascii = index == 1;
    Ok(())
}

fn radix(session: &Session) -> usize {
    RADIXES.iter().position(|&radix| radix == session.options.print.radix).unwrap_or(0)
}

fn set_radix(session: &mut Session, index: usize) -> Result {
    session.options.print.radix = RADIXES[index];
    Ok(())
}

fn limit_text(limit: Option<impl ToString>) -> String {
    limit.map_or_else(|| "unlimited".to_owned(), |limit| limit.to_string())
}

fn max_characters(session: &Session) -> String {
    session.options.print.max_characters.map_or_else(|| "elements".to_owned(), limit_text)
}

fn set_max_characters(session: &mut Session, text: &str) -> Result {
    session.options.print.max_characters = match !text.is_empty() && "elements".starts_with(text) {
        true => None,
        false => Some(number_or(session, text, "unlimited")?.filter(|&limit| limit != 0).map(|limit| limit as usize)),
    };
    Ok(())
}

fn max_depth(session: &Session) -> String {
    limit_text(session.options.print.max_depth)
}

fn set_max_depth(session: &mut Session, text: &str) -> Result {
    session.options.print.max_depth = number_or(session, text, "unlimited")?.map(|depth| depth as usize);
    Ok(())
}

fn max_value_size(session: &Session) -> String {
    limit_text(session.debugger.store.max_value_size().map(|size| format!("{size} bytes")))
}

fn set_max_value_size(session: &mut Session, text: &str) -> Result {
    /// Room for the largest scalar.
    const LEAST: u64 = 16;
    let size = number_or(session, text.trim_end_matches(" bytes"), "unlimited")?;
    session.debugger.store.set_max_value_size(size.map(|size| size.max(LEAST)));
    Ok(())
}
