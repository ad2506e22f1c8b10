//! `gdb.Symbol`, `gdb.Block` and `gdb.Symtab`.

use lanedb_expr::{Evaluator, Value};
use lanedb_machine::Address;
use lanedb_symbols::{Block, Entity, Module, NameKind, ObjectFile, SourceLine};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Server;
use super::frames::FrameName;
use crate::handles::{Handles, Named};
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// What a name means outside functions, in one object or in all. Those of the script's frame come first.
    Lookup(String, Option<usize>),
    /// Every variable and function of that name.
    LookupAll(String),
    Value(usize, Option<FrameName>),
    BlockAt(u64),
    Block(usize),
    Contents(usize),
    Unit(usize),
    FullName(usize),
    /// A symtab's lines, each with its address.
    Rows(usize),
    LineAt(u64),
    Locate(String),
    ObjectAt(u64),
    FormatAddress(u64),
}

impl Server<'_> {
    pub(super) fn symbol_request(&mut self, request: Request) -> Result<Json> {
        let handles = &self.python.handles;
        match request {
            Request::Value(number, frame) => {
                let named = handles.borrow().symbols.get(number)?;
                let at = frame.map(|frame| self.find_frame(&frame)).transpose()?.map(|(at, _)| at).or(self.own_frame());
                self.produce(at, |evaluator| match named {
                    Named::Variable(variable) => Ok(evaluator.variable(&variable)?),
                    Named::Function(function) => {
                        let entry = module_of(evaluator, &function.object())?.address(function.entry());
                        Ok(Value::at(function.ty(), Address::global(entry)))
                    }
                })
            }
            Request::FullName(number) => {
                let (_, file) = handles.borrow().symtabs.get(number)?;
                let found = self.scope.host().ok().and_then(|host| host.find_source(&file));
                Ok(found.as_deref().unwrap_or(file.path()).to_string_lossy().into())
            }
            Request::Locate(text) => {
                let spec = self.scope.host()?.parse_location(&text)?;
                let places = self.ask(|debugger| debugger.locate(&spec))?;
                let handles = &mut handles.borrow_mut();
                let place = |place: lanedb_engine::Location| {
                    let object = place.module.map(|module| module.object);
                    describe_line(object.as_ref(), place.source.as_ref(), place.address, None, handles)
                };
                Ok(places.into_iter().map(place).collect())
            }
            request => self.evaluate(None, |evaluator| look(evaluator, request, &mut handles.borrow_mut())),
        }
    }
}

/// Answers the requests that need only symbols.
fn look(evaluator: &Evaluator<'_>, request: Request, handles: &mut Handles) -> Result<Json> {
    let module_at = |address| evaluator.modules().iter().find(|module| module.contains(address));
    Ok(match request {
        Request::Lookup(name, object) => {
            let only = object.map(|number| handles.objects.get(number)).transpose()?;
            let here = evaluator.function().filter(|_| only.is_none());
            let nearby = here.map(|(function, place)| function.lookup(&name, place.module.file_address(place.pc)));
            let objects = evaluator.modules().iter().map(|module| &module.object);
            let objects = objects.filter(|&object| only.as_ref().is_none_or(|only| only == object));
            let found = nearby.into_iter().flatten().chain(objects.flat_map(|object| object.lookup(&name)));
            found.map(|entity| describe_symbol(&name, &entity, handles)).collect()
        }
        Request::LookupAll(name) => {
            let of_kind = |module: &Module, kind| module.object.names_with(kind, &name, &|other| other == name);
            let of_module =
                |module| [NameKind::Variable, NameKind::Function].map(|kind| of_kind(module, kind)).concat();
            let found = evaluator.modules().iter().flat_map(of_module);
            found.map(|(name, entity)| describe_symbol(&name, &entity, handles)).collect()
        }
        Request::BlockAt(pc) => {
            let block = module_at(pc).and_then(|module| module.object.block_at(module.file_address(pc)));
            json!(block.map(|block| handles.blocks.number(&block)))
        }
        Request::Block(number) => describe_block(evaluator, &handles.blocks.get(number)?, handles)?,
        Request::Contents(number) => {
            let entities = handles.blocks.get(number)?.entities();
            entities.iter().map(|(name, entity)| describe_symbol(name, entity, handles)).collect()
        }
        Request::Unit(number) => {
            let (object, file) = handles.symtabs.get(number)?;
            json!(object.unit_of(&file).map(|unit| handles.blocks.number(&unit)))
        }
        Request::Rows(number) => {
            let (object, file) = handles.symtabs.get(number)?;
            let module = module_of(evaluator, &object)?;
            let ranges = object.unit_of(&file).into_iter().flat_map(|unit| unit.ranges());
            let rows = ranges.flat_map(|range| object.lines_in(range)).filter(|row| row.file == file && row.line != 0);
            rows.map(|row| json!([row.line, module.address(row.range.start)])).collect()
        }
        Request::LineAt(pc) => line_at(module_at(pc), pc, handles),
        Request::ObjectAt(address) => json!(module_at(address).map(|module| handles.objects.number(&module.object))),
        Request::FormatAddress(address) => lanedb_render::address(evaluator, Address::global(address)).into(),
        Request::Value(..) | Request::FullName(_) | Request::Locate(_) => Json::Null,
    })
}

fn module_of(evaluator: &Evaluator<'_>, object: &ObjectFile) -> Result<Module> {
    let module = evaluator.modules().iter().find(|module| module.object == *object);
    module.cloned().ok_or_else(|| Error::new(format!("{} is not loaded.", object.name())))
}

fn describe_symtab(object: Option<&ObjectFile>, source: Option<&SourceLine>, handles: &mut Handles) -> Json {
    let Some((object, source)) = object.zip(source) else { return Json::Null };
    let number = handles.symtabs.number(&(object.clone(), source.file.clone()));
    json!([number, source.file.name(), handles.objects.number(object)])
}

/// A line, and the first and last addresses of its code.
pub fn describe_line(
    object: Option<&ObjectFile>,
    source: Option<&SourceLine>,
    first: u64,
    last: Option<u64>,
    handles: &mut Handles,
) -> Json {
    json!([describe_symtab(object, source, handles), source.map_or(0, |source| source.line), first, last])
}

pub fn line_at(module: Option<&Module>, pc: u64, handles: &mut Handles) -> Json {
    let Some((module, row)) = module.and_then(|module| Some((module, module.object.line_at(module.file_address(pc))?)))
    else {
        return describe_line(None, None, pc, None, handles);
    };
    // A line that has several columns has a row for each.
    let next = |row: &lanedb_symbols::LineRow| {
        module
            .object
            .line_at(row.range.end)
            .filter(|next| next.source() == row.source() && next.range.end > row.range.end)
    };
    let end = std::iter::successors(Some(row.clone()), next).last().map_or(row.range.end, |row| row.range.end);
    let (first, last) = (module.address(row.range.start), module.address(end).wrapping_sub(1));
    describe_line(Some(&module.object), Some(&row.source()), first, Some(last), handles)
}

fn describe_block(evaluator: &Evaluator<'_>, block: &Block, handles: &mut Handles) -> Result<Json> {
    let (module, ranges) = (module_of(evaluator, &block.object())?, block.ranges());
    let ranges: Json =
        ranges.iter().map(|range| json!([module.address(range.start), module.address(range.end)])).collect();
    Ok(json!({
        "ranges": ranges,
        "parent": block.parent().map(|parent| handles.blocks.number(&parent)),
        "function": block.function().map(|function| describe_symbol("", &Entity::Function(function), handles)),
        "objfile": handles.objects.number(&module.object),
    }))
}

pub fn describe_symbol(name: &str, entity: &Entity, handles: &mut Handles) -> Json {
    let (mut symbol, ty, object, source) = match entity {
        Entity::Variable(variable) => {
            let symbol = json!({
                "kind": if variable.is_parameter() { "argument" } else { "variable" },
                "number": handles.symbols.number(&Named::Variable(variable.clone())),
                "name": name,
                "linkage_name": variable.linkage_name(),
                "is_external": variable.is_external(),
                "is_artificial": variable.is_artificial(),
                "needs_frame": variable.needs_frame(),
            });
            (symbol, variable.ty(), Some(variable.object()), variable.declared_at())
        }
        Entity::Function(function) => {
            let symbol = json!({
                "kind": "function",
                "number": handles.symbols.number(&Named::Function(function.clone())),
                "name": function.signature_name(),
                "linkage_name": function.linkage_name(),
                "is_external": function.is_external(),
            });
            (symbol, function.ty(), Some(function.object()), function.declared_at())
        }
        Entity::Type(ty) => (json!({"kind": "type", "name": name}), ty.clone(), ty.object(), ty.declared_at()),
        Entity::Enumerator { ty, value } => {
            let symbol = json!({"kind": "constant", "name": name, "value": value.to_string()});
            (symbol, ty.clone(), ty.object(), ty.declared_at())
        }
    };
    symbol["type"] = handles.type_number(&ty).into();
    symbol["objfile"] = json!(object.as_ref().map(|object| handles.objects.number(object)));
    symbol["line"] = source.as_ref().map_or(0, |source| source.line).into();
    symbol["symtab"] = describe_symtab(object.as_ref(), source.as_ref(), handles);
    symbol
}
