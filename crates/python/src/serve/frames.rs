//! `gdb.Frame` and `gdb.Architecture`.

use lanedb_engine::{Debugger, Frame, Selection};
use lanedb_expr::{Expression, shape};
use lanedb_symbols::Entity;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::Server;
use super::symbols::{describe_line, describe_symbol, line_at};
use crate::{Error, Result};

/// How Python names a frame. Its level changes as the program runs, and the rest doesn't.
#[derive(Clone, Deserialize, Serialize)]
pub struct FrameName {
    pid: Option<u32>,
    thread: u32,
    lane: u32,
    level: usize,
    /// Tells it from the lane's other frames.
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Selected,
    /// The frame at a level of a thread's lane, if there is one.
    At(u32, u32, usize),
    Describe(FrameName),
    Select(FrameName),
    Function(FrameName),
    Line(FrameName),
    Block(FrameName),
    Variable(FrameName, String),
    Register(FrameName, String),
    /// The value of this type that a function has just returned to the frame.
    Returned(FrameName, usize),
    /// The name and registers of the instruction set at an address, or else of the selected thread.
    Architecture(u64),
    Instruction(u64),
}

fn id_of(debugger: &Debugger, frame: &Frame) -> String {
    let name = frame.name().unwrap_or_default();
    match debugger.frame_address(frame) {
        Some(address) => format!("stack={address},code={name}"),
        None => {
            let callers = std::iter::successors(debugger.caller_of(frame), |frame| debugger.caller_of(frame));
            format!("callers={},code={name}", callers.count())
        }
    }
}

fn name_of(debugger: &Debugger, at: Selection) -> lanedb_engine::Result<FrameName> {
    let Selection { thread, lane, level } = at;
    Ok(FrameName { pid: debugger.pid(), thread, lane, level, id: id_of(debugger, &debugger.frame(at)?) })
}

impl Server<'_> {
    /// Where the frame is now.
    pub(super) fn find_frame(&mut self, name: &FrameName) -> Result<(Selection, Frame)> {
        let FrameName { pid, thread, lane, level, id } = name;
        let (thread, lane) = (*thread, *lane);
        let found = self.ask(|debugger| {
            let is_it = |frame: &Frame| debugger.pid() == *pid && id_of(debugger, frame) == *id;
            let unmoved = debugger.frame(Selection { thread, lane, level: *level }).ok().filter(is_it);
            let mut frames = debugger.frames(thread, lane)?;
            Ok(unmoved.or_else(|| frames.find(is_it)))
        });
        let frame = found.ok().flatten().ok_or_else(|| Error::new("Frame is invalid."))?;
        Ok((Selection { thread, lane, level: frame.level }, frame))
    }

    pub(super) fn frame_request(&mut self, request: Request) -> Result<Json> {
        let handles = &self.python.handles;
        Ok(match request {
            Request::Selected => {
                let selected = self.ask(|debugger| name_of(debugger, debugger.selection()?));
                json!(selected.map_err(|_| Error::new("No frame is currently selected."))?)
            }
            Request::At(thread, lane, level) => {
                json!(self.ask(|debugger| name_of(debugger, Selection { thread, lane, level })).ok())
            }
            Request::Describe(name) => describe(&self.find_frame(&name)?.1),
            Request::Select(name) => {
                let (at, _) = self.find_frame(&name)?;
                self.scope.host()?.debugger().select(at).map_err(|error| self.refusal(error))?;
                Json::Null
            }
            Request::Function(name) => {
                let function = self.find_frame(&name)?.1.function().cloned().map(Entity::Function);
                json!(function.map(|function| describe_symbol("", &function, &mut handles.borrow_mut())))
            }
            Request::Line(name) => {
                let ((_, frame), handles) = (self.find_frame(&name)?, &mut handles.borrow_mut());
                // A caller's address may be the first of the next line.
                let row = line_at(frame.module(), frame.pc().wrapping_sub((frame.level > 0).into()), handles);
                match frame.source().filter(|source| row[1] != source.line) {
                    Some(source) => {
                        describe_line(frame.module().map(|module| &module.object), Some(&source), 0, None, handles)
                    }
                    None => row,
                }
            }
            Request::Block(name) => {
                let (at, _) = self.find_frame(&name)?;
                self.evaluate(Some(at), |evaluator| {
                    let block = evaluator
                        .function()
                        .map(|(function, place)| function.block_at(place.module.file_address(place.pc)));
                    Ok(json!(block.map(|block| handles.borrow_mut().blocks.number(&block))))
                })?
            }
            Request::Variable(name, variable) => {
                let (at, _) = self.find_frame(&name)?;
                self.produce(Some(at), |evaluator| Ok(evaluator.evaluate(&Expression::parse(&variable)?)?))?
            }
            Request::Register(name, register) => {
                let (at, _) = self.find_frame(&name)?;
                self.produce(Some(at), |evaluator| {
                    Ok(evaluator
                        .register(&evaluator.register_named(&register).ok_or_else(|| Error::new("Bad register"))?)?)
                })?
            }
            Request::Returned(name, ty) => {
                let ((at, _), ty) = (self.find_frame(&name)?, handles.borrow().ty(ty)?);
                self.produce(Some(at), |evaluator| {
                    let architecture = evaluator.context().architecture();
                    let location = architecture.and_then(|set| set.return_location(&shape(&ty), at.lane));
                    Ok(evaluator
                        .returned(&ty, &location.ok_or_else(|| Error::new("The result's place is unknown."))?)?)
                })?
            }
            Request::Architecture(address) => {
                let architecture = self.ask(|debugger| debugger.architecture_at(address))?;
                let registers = architecture.registers().iter();
                let registers: Json = registers.map(|info| json!([info.name, info.register.0, info.groups])).collect();
                json!([architecture.name(), registers])
            }
            Request::Instruction(address) => {
                let (instruction, bytes) = self.ask(|debugger| debugger.instruction_at(address))?;
                let text = instruction.map_or_else(|| "(bad)".to_owned(), |instruction| instruction.text);
                json!({"addr": address, "asm": text, "length": bytes.len()})
            }
        })
    }
}

fn describe(frame: &Frame) -> Json {
    let kind = match frame {
        _ if frame.is_dummy() => "DUMMY_FRAME",
        _ if frame.is_signal_trampoline() => "SIGTRAMP_FRAME",
        _ if frame.is_inlined() => "INLINE_FRAME",
        _ => "NORMAL_FRAME",
    };
    let language = frame.language().map(|language| format!("{language:?}"));
    json!({"level": frame.level, "name": frame.name(), "pc": frame.pc(), "type": kind, "language": language})
}
