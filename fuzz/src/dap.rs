//! The Debug Adapter Protocol, on a program that isn't running.

use std::io::{Cursor, sink};

use lanedb_dap::{Incoming, read_message};
use lanedb_testkit::Result;

use crate::{commands, samples};

fn frame(body: &[u8]) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// Whether a request of `stream` would open a file or a process that it names.
fn reaches_outside(mut stream: &[u8]) -> bool {
    std::iter::from_fn(|| read_message(&mut stream).ok()?).any(
        |message| matches!(message, Incoming::Request(request) if ["launch", "attach"].contains(&&*request.command)),
    )
}

/// Serves `input` as a stream. One that starts with a brace is instead a message a line, as few changes keep the frames.
pub fn run(input: &[u8]) {
    let lines = input.split(|&byte| byte == b'\n');
    let stream = if input.starts_with(b"{") { lines.flat_map(frame).collect() } else { input.to_vec() };
    if !reaches_outside(&stream) {
        let _ = lanedb_dap::serve(samples::debugger(), commands::is_allowed, Cursor::new(stream), sink(), None);
    }
}

/// Requests, framed and not.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    samples::shapes().build()?;
    let requests = [
        ("initialize", r#"{"linesStartAt1":false,"columnsStartAt1":false}"#),
        ("setBreakpoints", r#"{"source":{"path":"shapes.cpp"},"breakpoints":[{"line":60,"logMessage":"a {1+2}"}]}"#),
        ("setFunctionBreakpoints", r#"{"breakpoints":[{"name":"main","condition":"1 > 2","hitCondition":">=3"}]}"#),
        ("setInstructionBreakpoints", r#"{"breakpoints":[{"instructionReference":"0x1200","offset":-4}]}"#),
        ("setExceptionBreakpoints", r#"{"filters":["throw"]}"#),
        ("dataBreakpointInfo", r#"{"name":"*(int *)0x1200","variablesReference":1}"#),
        ("setDataBreakpoints", r#"{"breakpoints":[{"dataId":"x","accessType":"write"}]}"#),
        ("evaluate", r#"{"expression":"*(short *)0x1200@300","context":"repl","format":{"hex":true}}"#),
        ("evaluate", r#"{"expression":"define two\nbreak main\ninfo breakpoints\nend\ntwo","context":"repl"}"#),
        ("variables", r#"{"variablesReference":1,"start":2,"count":5}"#),
        ("setExpression", r#"{"expression":"$a","value":"{1, 2}"}"#),
        ("completions", r#"{"text":"1 + ma","column":7}"#),
        ("readMemory", r#"{"memoryReference":"0x1200","offset":-8,"count":64}"#),
        ("writeMemory", r#"{"memoryReference":"local#0x10","data":"AAEC"}"#),
        ("disassemble", r#"{"memoryReference":"0x1200","instructionOffset":-3,"instructionCount":9}"#),
        ("stackTrace", r#"{"threadId":1,"startFrame":0,"levels":20}"#),
        ("modules", r#"{"startModule":0,"moduleCount":1}"#),
    ];
    let bodies = requests
        .map(|(name, arguments)| format!(r#"{{"seq":1,"type":"request","command":"{name}","arguments":{arguments}}}"#));
    let framed = bodies.chunks(8).map(|bodies| bodies.iter().flat_map(|body| frame(body.as_bytes())).collect());
    Ok(bodies.windows(2).map(|pair| pair.join("\n").into_bytes()).chain(framed).collect())
}
