//! `gdb.Value`, the history and convenience variables.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lanedb_expr::{Evaluator, Expression, Primitive, TextEnd, TypeExt, Value};
use lanedb_render::{Format, Options};
use lanedb_symbols::{Type, TypeKind};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::Server;
use crate::handles::{Operand, number_text};
use crate::{Error, Result};

/// The most characters that are read in search of a string's end.
const LONGEST_STRING: usize = 1 << 24;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Copy(Operand),
    FromBytes(usize, String),
    OptimizedOut(usize),
    /// An expression, and whether it sees only global names.
    Parse(String, bool),
    Fetch(Operand),
    Bytes(Operand),
    Number(Operand),
    Truth(Operand),
    IsOptimizedOut(Operand),
    Apply(String, Vec<Operand>),
    Member(Operand, String),
    /// A class, and an index among its bases and then its members.
    Field(Operand, usize, usize),
    Cast(Operand, String, usize),
    /// The same bytes as another type.
    Retype(Operand, usize),
    Referent(Operand),
    DynamicType(Operand),
    Assign(Operand, Operand),
    /// The characters of a string, or so many of them.
    Characters(Operand, Option<u64>),
    /// With these of `format_string`'s arguments.
    Format(Operand, Map<String, Json>),
    PrintOptions,
    History(i64),
    HistoryLength,
    Record(Operand),
    Convenience(String),
    SetConvenience(String, Option<Operand>),
}

impl Server<'_> {
    pub(super) fn value_request(&mut self, request: Request) -> Result<Json> {
        let python = self.python;
        let ty = |number| python.handles.borrow().ty(number);
        match request {
            Request::Copy(value) => self.derive(value, |_, value| Ok(value)),
            Request::FromBytes(number, bytes) => {
                self.produce(None, |_| Ok(Value::from_bytes(ty(number)?, decode(&bytes)?)))
            }
            Request::OptimizedOut(number) => self.produce(None, |_| Ok(Value::optimized_out(ty(number)?))),
            Request::Parse(text, is_global) => {
                let (expression, at) = (Expression::parse(&text)?, self.own_frame());
                self.produce(at, |evaluator| match is_global {
                    true => Ok(evaluator.evaluate_globally(&expression)?),
                    false => Ok(evaluator.evaluate(&expression)?),
                })
            }
            Request::Fetch(value) => self.derive(value, |evaluator, value| Ok(evaluator.fetch(&value)?)),
            Request::Bytes(value) => {
                self.inspect(value, |evaluator, value| Ok(encode(evaluator.fetch(&value)?.bytes()?)))
            }
            Request::Number(value) => self.inspect(value, |evaluator, value| {
                let is_pointer = value.ty().pointee().is_some();
                let value = if is_pointer { evaluator.convert(&Primitive::UnsignedLong.ty(), &value)? } else { value };
                Ok(number_text(evaluator.number(&value)?).into())
            }),
            Request::Truth(value) => self.inspect(value, |evaluator, value| Ok(evaluator.truth(&value)?.into())),
            Request::IsOptimizedOut(value) => {
                self.inspect(value, |_, value| Ok((value.absence().is_some() || value.gaps().next().is_some()).into()))
            }
            Request::Apply(operator, operands) => {
                let (operands, at) = self.operands(&operands)?;
                self.produce(at, |evaluator| Ok(evaluator.apply(&operator, &operands)?))
            }
            Request::Member(value, name) => self.derive(value, |evaluator, value| Ok(evaluator.member(&value, &name)?)),
            Request::Field(value, class, index) => {
                self.derive(value, |evaluator, value| field(evaluator, &value, &ty(class)?, index))
            }
            Request::Cast(value, keyword, number) => {
                self.derive(value, |evaluator, value| Ok(evaluator.cast_with(&keyword, &ty(number)?, &value)?))
            }
            Request::Retype(value, number) => self.derive(value, |_, value| Ok(value.part(0, ty(number)?))),
            Request::Referent(value) => self.derive(value, |evaluator, value| Ok(evaluator.referent(&value)?)),
            Request::DynamicType(value) => self.inspect(value, |evaluator, value| {
                Ok(python.handles.borrow_mut().type_number(&dynamic_type(evaluator, &value)).into())
            }),
            Request::Assign(target, source) => {
                let (values, at) = self.operands(&[target, source])?;
                self.produce(at, |evaluator| Ok(evaluator.assign(&values[0], &values[1])?))
            }
            Request::Characters(value, length) => {
                self.inspect(value, |evaluator, value| characters(evaluator, &value, length))
            }
            Request::Format(value, arguments) => {
                let options = with_arguments(self.print_options(), &arguments);
                self.inspect(value, |evaluator, value| Ok(lanedb_render::value(evaluator, &value, &options).into()))
            }
            Request::PrintOptions => Ok(describe_options(&self.print_options())),
            Request::History(number) => {
                let text = if number > 0 { format!("${number}") } else { format!("$${}", number.unsigned_abs()) };
                self.value_request(Request::Parse(text, false))
            }
            Request::HistoryLength => self.evaluate(None, |evaluator| Ok(evaluator.store().history_length().into())),
            Request::Record(value) => {
                self.inspect(value, |evaluator, value| Ok(evaluator.store().record(evaluator.fetch(&value)?).into()))
            }
            Request::Convenience(name) => self.produce(None, |evaluator| Ok(evaluator.convenience(&name)?)),
            Request::SetConvenience(name, value) => {
                let (values, at) = self.operands(value.as_slice())?;
                let value = values.into_iter().next().unwrap_or_else(Value::void);
                self.evaluate(at, |evaluator| {
                    evaluator.store().set(&name, evaluator.fetch(&value)?);
                    Ok(Json::Null)
                })
            }
        }
    }

    /// Those of the printer that is running, or else the session's.
    fn print_options(&self) -> Options {
        self.python.options.borrow().last().cloned().unwrap_or_default()
    }

    /// Gives Python the value that `work` makes of another.
    fn derive(&mut self, operand: Operand, work: impl FnOnce(&Evaluator<'_>, Value) -> Result<Value>) -> Result<Json> {
        let (mut values, at) = self.operands(&[operand])?;
        self.produce(at, |evaluator| work(evaluator, values.swap_remove(0)))
    }

    /// Answers a question about a value.
    pub(super) fn inspect(
        &mut self,
        operand: Operand,
        work: impl FnOnce(&Evaluator<'_>, Value) -> Result<Json>,
    ) -> Result<Json> {
        let (mut values, at) = self.operands(&[operand])?;
        self.evaluate(at, |evaluator| work(evaluator, values.swap_remove(0)))
    }
}

pub fn encode(bytes: &[u8]) -> Json {
    BASE64_STANDARD.encode(bytes).into()
}

pub fn decode(text: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(text).map_err(|error| Error::new(error.to_string()))
}

/// A base of an object that a pointer or a reference leads to is a pointer or a reference too.
fn field(evaluator: &Evaluator<'_>, value: &Value, class: &Type, index: usize) -> Result<Value> {
    let is_pointer = value.ty().pointee().is_some();
    let object = if is_pointer { evaluator.dereference(value)? } else { evaluator.referent(value)? };
    let (object, bases) = (evaluator.convert(class, &object)?, class.bases());
    let Some(base) = bases.get(index) else {
        let member = class.members().into_iter().nth(index - bases.len());
        return Ok(evaluator.field(&object, &member.ok_or_else(|| Error::new("The type has no such field."))?)?);
    };
    let part = evaluator.base(&object, base)?;
    Ok(match value.ty().class() {
        TypeKind::Pointer { .. } => evaluator.apply("&", &[part])?,
        TypeKind::Reference { .. } => evaluator.cast_with("", &base.ty.reference(), &part)?,
        _ => part,
    })
}

fn dynamic_type(evaluator: &Evaluator<'_>, value: &Value) -> Type {
    let class_of = |object: lanedb_expr::Result<Value>| Some(evaluator.most_derived(&object.ok()?)?.ty().clone());
    let dynamic = match value.ty().class() {
        TypeKind::Pointer { .. } => class_of(evaluator.dereference(value)).map(|class| class.pointer()),
        TypeKind::Reference { .. } => class_of(evaluator.referent(value)).map(|class| class.reference()),
        _ => class_of(Ok(value.clone())),
    };
    dynamic.unwrap_or_else(|| value.ty().clone())
}

/// The bytes of a string, and how many make a character.
fn characters(evaluator: &Evaluator<'_>, value: &Value, length: Option<u64>) -> Result<Json> {
    let value = evaluator.referent(value)?;
    let (character, room) = match value.ty().class() {
        TypeKind::Pointer { target, .. } => (target, None),
        TypeKind::Array { element, count, .. } => (element, count.filter(|&count| count > 0)),
        _ => (Type::void(), None),
    };
    let (TypeKind::Base(_), Some(width @ (1 | 2 | 4))) = (character.class(), character.size()) else {
        let name = lanedb_render::type_name(value.ty());
        return Err(Error::new(format!("Trying to read string with inappropriate type `{name}'")));
    };
    let read = |start: Value| Ok::<_, Error>(evaluator.fetch(&start)?.bytes()?.to_vec());
    let address = || evaluator.address(&evaluator.apply("&", &[evaluator.dereference(&value)?])?);
    let bytes = match (length, room) {
        (Some(length), Some(room)) if length <= room => read(value.part(0, character.array(Some(length))))?,
        (Some(length), _) => read(Value::at(character.array(Some(length)), address()?))?,
        (None, Some(_)) => {
            let all = read(value.clone())?;
            all.chunks(width as usize)
                .take_while(|unit| unit.iter().any(|&byte| byte != 0))
                .flatten()
                .copied()
                .collect()
        }
        (None, None) => {
            let text = evaluator.text_at(address()?, width as usize, LONGEST_STRING);
            if let TextEnd::Failed(error) = text.end {
                return Err(error.into());
            }
            text.units.iter().flat_map(|unit| unit.to_le_bytes().into_iter().take(width as usize)).collect()
        }
    };
    Ok(json!([encode(&bytes), width]))
}

/// A switch among the options, by the name that scripts have for it.
type Switch = (&'static str, fn(&mut Options) -> &mut bool);

const SWITCHES: [Switch; 12] = [
    ("raw", |options| &mut options.raw),
    ("pretty_arrays", |options| &mut options.pretty_arrays),
    ("pretty_structs", |options| &mut options.pretty),
    ("array_indexes", |options| &mut options.array_indexes),
    ("symbols", |options| &mut options.symbols),
    ("unions", |options| &mut options.unions),
    ("address", |options| &mut options.addresses),
    ("nibbles", |options| &mut options.nibbles),
    ("deref_refs", |options| &mut options.follow_references),
    ("actual_objects", |options| &mut options.dynamic_types),
    ("static_members", |options| &mut options.static_members),
    ("summary", |options| &mut options.summary),
];

fn with_arguments(mut options: Options, arguments: &Map<String, Json>) -> Options {
    options.follow_references = false;
    for (name, argument) in arguments {
        let number = argument.as_u64().map(|number| number as usize);
        let limit = number.filter(|&number| number != 0);
        match (name.as_str(), SWITCHES.iter().find(|(switch, _)| switch == name)) {
            (_, Some((_, switch))) => *switch(&mut options) = *argument == true,
            ("max_elements", _) => options.max_elements = limit,
            ("max_characters", _) => options.max_characters = limit.map(Some),
            ("max_depth", _) => options.max_depth = number,
            ("repeat_threshold", _) => options.repeat_threshold = limit,
            ("format", _) => {
                options.format = argument.as_str().and_then(|text| Format::from_letter(text.chars().next()?))
            }
            _ => {}
        }
    }
    options
}

fn describe_options(options: &Options) -> Json {
    let mut described = json!({
        "max_elements": options.max_elements.unwrap_or(0),
        "max_characters": options.character_limit().unwrap_or(0),
        "max_depth": options.max_depth.map_or(-1, |depth| depth as i64),
        "repeat_threshold": options.repeat_threshold.unwrap_or(0),
    });
    let mut options = options.clone();
    SWITCHES.iter().for_each(|(name, switch)| described[name] = (*switch(&mut options)).into());
    if let Some(letter) =
        ('a'..='z').find(|&letter| options.format.is_some() && Format::from_letter(letter) == options.format)
    {
        described["format"] = letter.to_string().into();
    }
    described
}
