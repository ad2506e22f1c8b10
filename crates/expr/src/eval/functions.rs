//! Functions that the debugger provides itself, and so work in kernels and without a process.

use lanedb_symbols::{Entity, SourceLine, TOOLCHAIN_HEADERS, TypeKind};

use super::Evaluator;
use super::arithmetic::common_type;
use super::lookup::Meaning;
use super::{math, work_items};
use crate::error::refuse;
use crate::number::{Number, complex_part};
use crate::syntax::Vocabulary;
use crate::syntax::tree::{BinaryOp, Dollar, Name, Node};
use crate::types::TypeExt;
use crate::{Error, Result, TextEnd, Value};

/// The most characters of a string that are compared or counted.
const LONGEST_STRING: usize = 1 << 20;

struct Provided {
    name: &'static str,
    arity: usize,
    run: fn(&Evaluator<'_>, &[Value]) -> Result<Value>,
}

const fn provided(name: &'static str, arity: usize, run: fn(&Evaluator<'_>, &[Value]) -> Result<Value>) -> Provided {
    Provided { name, arity, run }
}

const FUNCTIONS: &[Provided] = &[
    provided("$_streq", 2, equal),
    provided("$_strlen", 1, |e, values| Ok(Value::int(e.string(&values[0])?.len() as i32))),
    provided("$_regex", 2, regex),
    provided("$_memeq", 3, memory_equal),
    provided("$_isvoid", 1, |_, values| Ok(Value::int(matches!(values[0].ty().class(), TypeKind::Void).into()))),
    provided("$_creal", 1, |_, values| half_of_complex(&values[0], 0)),
    provided("$_cimag", 1, |_, values| half_of_complex(&values[0], 1)),
    provided("$_caller_is", 1, |e, values| called_by(e, values, equal, Callers::Last)),
    provided("$_caller_is", 2, |e, values| called_by(e, values, equal, Callers::Last)),
    provided("$_caller_matches", 1, |e, values| called_by(e, values, regex, Callers::Last)),
    provided("$_caller_matches", 2, |e, values| called_by(e, values, regex, Callers::Last)),
    provided("$_any_caller_is", 1, |e, values| called_by(e, values, equal, Callers::Any)),
    provided("$_any_caller_is", 2, |e, values| called_by(e, values, equal, Callers::Any)),
    provided("$_any_caller_matches", 1, |e, values| called_by(e, values, regex, Callers::Any)),
    provided("$_any_caller_matches", 2, |e, values| called_by(e, values, regex, Callers::Any)),
    provided("isnan", 1, |e, values| classify(e, &values[0], f64::is_nan)),
    provided("isinf", 1, |e, values| classify(e, &values[0], f64::is_infinite)),
    provided("isfinite", 1, |e, values| classify(e, &values[0], f64::is_finite)),
    provided("abs", 1, absolute),
    provided("fabs", 1, absolute),
    provided("fabsf", 1, absolute),
    provided("min", 2, |e, values| choose(e, values, BinaryOp::LessOrEqual)),
    provided("max", 2, |e, values| choose(e, values, BinaryOp::GreaterOrEqual)),
    provided("len", 1, |e, values| e.length(&values[0]).map(|length| Value::long(length as i64))),
];

impl Evaluator<'_> {
    /// Whether the code object of the frame has a function of the user's own by this name.
    fn has_device_function(&self, name: &Name) -> bool {
        let Some((function, place)) = self.function() else { return false };
        let is_own = |line: SourceLine| {
            let path = line.file.path().to_string_lossy();
            !TOOLCHAIN_HEADERS.iter().chain(&["/include/c++/"]).any(|part| path.contains(part))
        };
        let mut found = function.lookup(&name.to_string(), place.module.file_address(place.pc)).into_iter();
        found.any(|entity| matches!(entity, Entity::Function(other) if other.declared_at().is_some_and(is_own)))
    }

    /// The name of the provided function that `callee` stands for.
    pub(crate) fn provided_name(&self, callee: &Node) -> Option<&'static str> {
        let names = || FUNCTIONS.iter().map(|function| function.name).chain(math::names()).chain(work_items::names());
        let find = |name: &str| names().find(|other| *other == name);
        match callee {
            Node::Dollar(Dollar::Named(name)) => find(&format!("${name}")),
            Node::Member(module, name) if self.is_python() => match &**module {
                Node::Name(module) if matches!(module.as_plain(), Some("math" | "np" | "numpy")) => find(&name.last),
                _ => None,
            },
            Node::Name(name)
                if name.scopes.iter().all(|scope| scope == "std") && self.local_meaning(name).is_none() =>
            {
                let found = find(&name.last)?;
                // The program's own `max` wins.
                let is_own = || match self.on_device() {
                    true => self.has_device_function(name),
                    false => matches!(self.meaning(name), Ok(Meaning::Functions(_) | Meaning::Variable(..))),
                };
                (self.is_python() || found.starts_with("is") || !is_own()).then_some(found)
            }
            _ => None,
        }
    }

    pub(super) fn call_provided(&self, name: &str, arguments: &[Value]) -> Result<Value> {
        match FUNCTIONS.iter().find(|function| function.name == name && function.arity == arguments.len()) {
            Some(function) => (function.run)(self, arguments),
            None if let Some(result) = math::call(self, name, arguments) => result,
            None if let Some(result) = work_items::call(self, name, arguments) => result,
            None => refuse!("Wrong number of arguments for {name}."),
        }
    }

    /// The bytes of a C string, a character array up to its first zero, or a `std::string`.
    pub fn string(&self, value: &Value) -> Result<Vec<u8>> {
        let value = self.referent(value)?;
        let value = self.string_contents(&value).transpose()?.unwrap_or(value);
        match value.ty().class() {
            TypeKind::Array { element, count: Some(_), .. } if element.size() == Some(1) => {
                Ok(self.fetch(&value)?.bytes()?.iter().copied().take_while(|&byte| byte != 0).collect())
            }
            _ if self.types_only.get() => Ok(Vec::new()),
            TypeKind::Pointer { .. } | TypeKind::Array { .. } => {
                let text = self.text_at(self.address(&value)?, 1, LONGEST_STRING);
                match text.end {
                    TextEnd::Complete => Ok(text.units.into_iter().map(|unit| unit as u8).collect()),
                    TextEnd::Limit => refuse!("The string is longer than {LONGEST_STRING} characters."),
                    TextEnd::Failed(error) => Err(error),
                }
            }
            _ => refuse!("The value is not a string."),
        }
    }
}

fn equal(evaluator: &Evaluator<'_>, values: &[Value]) -> Result<Value> {
    Ok(Value::int((evaluator.string(&values[0])? == evaluator.string(&values[1])?).into()))
}

fn regex(evaluator: &Evaluator<'_>, values: &[Value]) -> Result<Value> {
    let [text, pattern] = [&values[0], &values[1]].map(|value| evaluator.string(value));
    let pattern = regex_lite::Regex::new(&format!("^(?:{})", String::from_utf8_lossy(&pattern?)));
    let pattern = pattern.map_err(|error| Error::new(format!("Invalid regular expression: {error}")))?;
    Ok(Value::int(pattern.is_match(&String::from_utf8_lossy(&text?)).into()))
}

fn memory_equal(evaluator: &Evaluator<'_>, values: &[Value]) -> Result<Value> {
    let length =
        u64::try_from(evaluator.integer(&values[2])?).map_err(|_| Error::new("length must be non-negative"))?;
    let bytes = crate::Primitive::UnsignedChar.ty().array(Some(length));
    let read = |start: &Value| match start.ty().class() {
        TypeKind::Array { .. } => evaluator.fetch(&start.part(0, bytes.clone())),
        _ => evaluator.fetch(&Value::at(bytes.clone(), evaluator.address(start)?)),
    };
    Ok(Value::int((read(&values[0])?.bytes()? == read(&values[1])?.bytes()?).into()))
}

fn half_of_complex(value: &Value, index: u64) -> Result<Value> {
    let part = complex_part(value.ty()).ok_or_else(|| Error::new("expected a complex number"))?;
    Ok(value.part(index * part.stride(), part))
}

/// Which of the frames up to some depth count.
enum Callers {
    Last,
    Any,
}

/// Whether a caller's name passes `test` against the first of `values`. The second, if any, is how far out to look.
fn called_by(
    evaluator: &Evaluator<'_>,
    values: &[Value],
    test: fn(&Evaluator<'_>, &[Value]) -> Result<Value>,
    callers: Callers,
) -> Result<Value> {
    let last = values.get(1).map_or(Ok(1), |depth| evaluator.integer(depth))?;
    let last = u8::try_from(last).map_err(|_| Error::new("nframes must be >= 0 and at most 255."))?;
    for depth in (if let Callers::Any = callers { 0 } else { last })..=last {
        let name = super::memory::in_caller(evaluator.context, depth.into(), &mut |frame| {
            Ok(Evaluator::new(frame, evaluator.store).function().map(|(function, _)| function.name()))
        });
        if let Ok(Some(name)) = name
            && evaluator.truth(&test(evaluator, &[Value::string(name), values[0].clone()])?)?
        {
            return Ok(Value::int(1));
        }
    }
    Ok(Value::int(0))
}

fn classify(evaluator: &Evaluator<'_>, value: &Value, test: fn(f64) -> bool) -> Result<Value> {
    Ok(evaluator.boolean(test(evaluator.number(value)?.float())))
}

fn absolute(evaluator: &Evaluator<'_>, values: &[Value]) -> Result<Value> {
    let value = evaluator.operand(&values[0])?;
    let number = match evaluator.number(&value)? {
        Number::Integer(number) => Number::Integer(number.wrapping_abs()),
        Number::Float(number) => Number::Float(number.abs()),
    };
    Ok(Value::from_number(common_type(value.ty(), value.ty()).unwrap_or(value.ty), number))
}

fn choose(evaluator: &Evaluator<'_>, values: &[Value], first_if: BinaryOp) -> Result<Value> {
    let first = evaluator.truth(&evaluator.binary(first_if, &values[0], &values[1])?)?;
    Ok(evaluator.fetch(&evaluator.operand(&values[usize::from(!first)])?)?.detached())
}
