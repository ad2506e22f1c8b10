//! The words for the debugger's errors. They are GDB's where GDB has the same error.

use lanedb_engine::{Error, InvalidCondition, Unresolved, plain_words};

/// Why the debugger refused a request.
pub fn refusal_text(error: &Error) -> String {
    let text = match error {
        Error::NoProgram => "No executable file specified.\nUse the \"file\" command.",
        Error::Open(path, error) => &format!("{}: {}.", path.display(), plain_words(error)),
        Error::NoProcess => "The program is not being run.",
        Error::NoInferior(id) => &format!("Inferior ID {} not known.", id.0),
        Error::InferiorIsCurrent(id) => &format!("Can not remove current inferior {}.", id.0),
        Error::InferiorIsActive(id) => &format!("Can not remove active inferior {}.", id.0),
        Error::SharesMemory => "A vfork child shares its parent's breakpoints. Let it reach its exec first.",
        Error::NoSelection => "No thread selected.",
        Error::UnknownThread(number) => &format!("Unknown thread {number}."),
        Error::ThreadExited => "Cannot execute this command without a live selected thread.",
        Error::ThreadRunning => "Selected thread is running.",
        Error::NoLane(lane) => &format!("Lane {lane} does not exist on this thread."),
        Error::NoStack => "No stack.",
        Error::NoFrame(level) => &format!("No frame at level {level}."),
        Error::OutermostFrame => "\"finish\" not meaningful in the outermost frame.",
        Error::NoBreakpoint(number) => &format!("No breakpoint number {number}."),
        Error::EmptyLocation => "malformed linespec error: unexpected end of input",
        Error::AfterLocation(text) => {
            let kind = if text.parse::<i64>().is_ok() { "number" } else { "string" };
            &format!("malformed linespec error: unexpected {kind}, \"{text}\"")
        }
        Error::UnknownLocationOption(option) => &format!("invalid explicit location argument, \"{option}\""),
        Error::LineOutOfRange(digits) => &format!("Line number {digits} out of range."),
        Error::InvalidPattern(pattern) => &format!("Invalid pattern \"{pattern}\"."),
        Error::NoKernel => "No kernel is running.",
        Error::WorkItemNotResident => {
            "That thread has ended or has yet to start. A breakpoint with a condition on blockIdx will catch it."
        }
        Error::WorkItemOutsideGrid => "That thread is outside the grid.",
        Error::NotRecordable => {
            "Only kernels on the virtual GPU can be recorded and run backwards, not the host or a real GPU."
        }
        Error::NotRecording => {
            "Nothing is being recorded.  Type \"record\" before the kernel runs; it needs the virtual GPU."
        }
        Error::NotReversible => "That can't be done backwards.",
        Error::ReverseInNonStop => "Every wave goes back together, which non-stop mode doesn't allow.",
        Error::NoMoreHistory => "No more reverse-execution history.",
        Error::Cancelled => {
            "The called function was interrupted. The call was abandoned, and the thread is where it was before."
        }
        Error::NotInMemory => "The value is not in memory.",
        Error::NoAddress => "Attempt to take address of value not located in memory.",
        Error::ReturnOnDevice => "lanedb can make a function return only on a host thread.",
        Error::ReturnFromInlined => "Can not force return from an inlined function.",
        Error::NoInterpreter => "The program lacks a function of CPython or of the C library that lanedb needs.",
        Error::PythonThread => {
            "Only the main thread can be stepped by Python lines from here. Set a breakpoint on the line instead."
        }
        Error::Interpreted => "lanedb can't do that to code that Python interprets.",
        Error::PopOutermost => "Cannot pop the outermost frame.",
        Error::CallerRegistersLost => "The frame doesn't say where it has saved its caller's registers.",
        Error::UnknownReturnLocation => "The place for a result of this type is unknown. Return with no value.",
        Error::WatchedConstant(expression) => &format!("Cannot watch constant value `{expression}'."),
        Error::WatchedRegister => "Expression cannot be implemented with read/access watchpoint.",
        Error::RegisterWatchInHistory => "A watchpoint on a register doesn't work in recorded history. Disable it.",
        Error::NoWatchpoints => "This device can't watch memory.",
        Error::Unresolved(reason) => &unresolved_text(reason),
        Error::Condition(InvalidCondition::NeedsLanes) => "The condition has a meaning only on a GPU.",
        Error::Condition(InvalidCondition::Names(error)) | Error::Expression(error) => &plain_words(error),
        Error::Target(error) => &plain_words(error),
    };
    text.to_owned()
}

fn unresolved_text(reason: &Unresolved) -> String {
    match reason {
        Unresolved::Symbols => "No symbol table is loaded.  Use the \"file\" command.".to_owned(),
        Unresolved::File(file) => format!("No source file named {file}."),
        Unresolved::Function(name, None) => format!("Function \"{name}\" not defined."),
        Unresolved::Function(name, Some(file)) => format!("Function \"{name}\" not defined in \"{file}\"."),
        Unresolved::Label(label, function) => format!("No label \"{label}\" defined in function \"{function}\"."),
        Unresolved::Line(line, None) => format!("No compiled code for line {line} in the current file."),
        Unresolved::Line(line, Some(file)) => format!("No compiled code for line {line} in file \"{file}\"."),
    }
}
