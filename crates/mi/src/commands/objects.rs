//! The commands of variable objects.

use std::ops::Range;

use lanedb_engine::Selection;
use lanedb_expr::Expression;
use lanedb_render::Format;
use lanedb_session::Result;

use super::stack::values;
use super::{Call, Command, Effect, number};
use crate::describe::Values;
use crate::objects::{Binding, Change, Object, Objects, Scope, Visualizer};
use crate::refusal;
use crate::syntax::{Fields, Item};

pub const FAMILY: &[Command] = &[
    ("var-create", Effect::Text, |call| with_objects(call, create)),
    ("var-delete", Effect::Other, |call| with_objects(call, delete)),
    ("var-list-children", Effect::Text, |call| with_objects(call, list_children)),
    ("var-update", Effect::Text, |call| with_objects(call, update)),
    ("var-evaluate-expression", Effect::Text, |call| with_objects(call, evaluate)),
    ("var-assign", Effect::Memory, |call| with_objects(call, assign)),
    ("var-set-format", Effect::Other, |call| with_objects(call, set_format)),
    ("var-set-frozen", Effect::Other, |call| with_objects(call, set_frozen)),
    ("var-set-update-range", Effect::Other, |call| with_objects(call, set_range)),
    ("var-set-visualizer", Effect::Text, |call| with_objects(call, set_visualizer)),
    ("var-show-format", Effect::Other, |call| ask(call, |_, object| Fields::one("format", format_name(object.format)))),
    ("var-info-num-children", Effect::Other, |call| {
        ask(call, |_, object| Fields::one("numchild", object.child_count()))
    }),
    ("var-info-type", Effect::Other, |call| {
        ask(call, |_, object| Fields::one("type", object.type_name().unwrap_or_default()))
    }),
    ("var-info-path-expression", Effect::Other, |call| ask(call, |_, object| Fields::one("path_expr", &object.path))),
    ("var-info-expression", Effect::Other, |call| {
        ask(call, |objects, object| Fields::one("lang", objects.language_of(object)).with("exp", &object.expression))
    }),
    ("var-show-attributes", Effect::Other, |call| {
        ask(call, |_, object| Fields::one("attr", if object.is_editable() { "editable" } else { "noneditable" }))
    }),
    ("enable-pretty-printing", Effect::Other, |call| {
        call.client.shared.objects.borrow_mut().uses_printers = true;
        Ok(Fields::new())
    }),
];

const FORMATS: [(&str, Option<Format>); 6] = [
    ("natural", None),
    ("binary", Some(Format::Binary)),
    ("decimal", Some(Format::Signed)),
    ("hexadecimal", Some(Format::Hexadecimal)),
    ("octal", Some(Format::Octal)),
    ("zero-hexadecimal", Some(Format::PaddedHexadecimal)),
];

fn format_name(format: Option<Format>) -> &'static str {
    FORMATS.into_iter().find(|(_, own)| *own == format).map_or("natural", |(name, _)| name)
}

fn format_named(word: &str) -> Result<Option<Format>> {
    let found = FORMATS.into_iter().find(|(name, _)| !word.is_empty() && name.starts_with(word));
    let names = || FORMATS.map(|(name, _)| format!("\"{name}\"")).join(", ");
    Ok(found.ok_or_else(|| refusal(format!("Must specify the format as: {}", names())))?.1)
}

fn with_objects(call: &mut Call<'_>, work: fn(&mut Call<'_>, &mut Objects) -> Result<Fields>) -> Result<Fields> {
    let client = call.client;
    let mut objects =
        client.shared.objects.try_borrow_mut().map_err(|_| call.refuse("A variable object is being evaluated."))?;
    work(call, &mut objects)
}

fn ask(call: &mut Call<'_>, answer: fn(&Objects, &Object) -> Fields) -> Result<Fields> {
    let ([name], objects) = (call.exactly("NAME.")?, call.client.shared.objects.borrow());
    Ok(answer(&objects, objects.get(&name)?))
}

fn value(object: &Object, values: Values) -> Fields {
    let is_wanted =
        values == Values::All || (values == Values::Simple && (object.dynamic.is_some() || !object.is_aggregate()));
    Fields::each("value", is_wanted.then_some(&object.text))
}

fn printer(object: &Object) -> Fields {
    let Some((hint, _)) = &object.dynamic else { return Fields::new() };
    Fields::each("displayhint", hint.as_ref()).with("dynamic", 1)
}

fn has_more(object: &Object) -> u32 {
    object.dynamic.as_ref().is_some_and(|(_, more)| *more).into()
}

fn describe(objects: &Objects, object: &Object, is_child: bool, values: Values) -> Fields {
    Fields::one("name", &object.name)
        .maybe("exp", is_child.then_some(&object.expression))
        .with("numchild", object.child_count())
        .and(value(object, values))
        .maybe("type", object.type_name())
        .maybe("thread-id", objects.thread_of(object))
        .maybe("frozen", object.is_frozen.then_some(1))
        .and(printer(object))
}

fn children(objects: &Objects, names: &[String], values: Values) -> Result<Vec<Fields>> {
    names.iter().map(|name| Ok(describe(objects, objects.get(name)?, true, values))).collect()
}

/// The frame of the selected lane that has this address, or this frame pointer.
fn frame_at(call: &mut Call<'_>, text: &str) -> Result<Selection> {
    let (wanted, pointer) = (call.session.integer(text)?, Expression::parse("$fp")?);
    let (debugger, at) = (&call.session.debugger, call.session.debugger.selection()?);
    let found = debugger.frames(at.thread, at.lane)?.find(|frame| {
        debugger.frame_address(frame).is_some_and(|address| i128::from(address.offset) == wanted)
            || debugger.evaluate_in(frame, |it| it.integer(&it.evaluate(&pointer)?)).is_ok_and(|own| own == wanted)
    });
    Ok(Selection { level: found.ok_or_else(|| refusal("Failed to find the specified frame"))?.level, ..at })
}

fn create(call: &mut Call<'_>, objects: &mut Objects) -> Result<Fields> {
    let [name, frame, expression] = call.exactly("NAME FRAME EXPRESSION.")?;
    if name != "-" && !name.starts_with(char::is_alphabetic) {
        return Err(call.refuse("name of object must begin with a letter"));
    }
    let keeps_lane = call.context.lane.is_some();
    let binding = match frame.as_str() {
        "@" => Binding::Floating,
        "*" => Binding::Fixed { at: call.session.debugger.selection().ok(), keeps_lane },
        address => Binding::Fixed { at: Some(frame_at(call, address)?), keeps_lane },
    };
    let name = objects.create(call.session, Some(name.as_str()).filter(|&name| name != "-"), binding, &expression)?;
    let object = objects.get(&name)?;
    Ok(describe(objects, object, false, Values::All).with("has_more", has_more(object)))
}

fn delete(call: &mut Call<'_>, objects: &mut Objects) -> Result<Fields> {
    let options = call.options(&["-c"])?;
    let [name] = &options.words[..] else { return Err(call.refuse("Usage: [-c] EXPRESSION.")) };
    objects.get(name)?;
    Ok(Fields::one("ndeleted", if options.has("-c") { objects.delete_children(name) } else { objects.delete(name) }))
}

/// Either bound being negative means all.
fn range(from: &str, to: &str) -> Result<Range<u64>> {
    let [from, to] = [number::<i64>(from)?, number(to)?].map(|bound| u64::try_from(bound).ok());
    Ok(from.zip(to).map_or(0..u64::MAX, |(from, to)| from.min(to)..to))
}

fn list_children(call: &mut Call<'_>, objects: &mut Objects) -> Result<Fields> {
    let words = call.words()?;
    let (shown, rest) = match words.split_first() {
        Some((first, rest)) if words.len().is_multiple_of(2) => (values(first)?, rest),
        _ => (Values::None, &words[..]),
    };
    let (name, range) = match rest {
        [name] => (name, 0..u64::MAX),
        [name, from, to] => (name, range(from, to)?),
        _ => return Err(call.refuse("Usage: [PRINT_VALUES] NAME [FROM TO]")),
    };
    let (names, more) = objects.list(call.session, name, range)?;
    let hint = objects.get(name)?.dynamic.as_ref().and_then(|(hint, _)| hint.as_ref());
    let list = Item::NamedList(Fields::each("child", children(objects, &names, shown)?));
    let fields = Fields::one("numchild", names.len()).maybe("displayhint", hint);
    Ok(fields.maybe("children", (!names.is_empty()).then_some(list)).with("has_more", u32::from(more)))
}

fn update(call: &mut Call<'_>, objects: &mut Objects) -> Result<Fields> {
    let (shown, name) = match &call.words()?[..] {
        [name] => (Values::None, name.clone()),
        [first, name] => (values(first)?, name.clone()),
        _ => return Err(call.refuse("Usage: [PRINT_VALUES] NAME.")),
    };
    let changes = objects.update(call.session, Some(name.as_str()).filter(|&name| !matches!(name, "*" | "@")))?;
    let describe = |Change { name, scope, has_new_type, has_new_count, new_children }| {
        let object = objects.get(&name)?;
        let (word, shown) = match scope {
            Scope::In => ("true", shown),
            Scope::Out => ("false", Values::None),
            Scope::Invalid => ("invalid", Values::None),
        };
        let new_children = Some(children(objects, &new_children, shown)?).filter(|list| !list.is_empty());
        Ok(Fields::one("name", name)
            .and(value(object, shown))
            .with("in_scope", word)
            .maybe("type_changed", (scope != Scope::Invalid).then_some(has_new_type))
            .maybe("new_type", object.type_name().filter(|_| has_new_type))
            .maybe("new_num_children", has_new_count.then(|| object.child_count()))
            .and(printer(object))
            .with("has_more", has_more(object))
            .maybe("new_children", new_children.map(Item::list)))
    };
    Ok(Fields::one("changelist", Item::list(changes.into_iter().map(describe).collect::<Result<Vec<_>>>()?)))
}

fn evaluate(call: &mut Call<'_>, objects: &mut Objects) -> Result<Fields> {
    let options = call.options(&["-f="])?;
    let [name] = &options.words[..] else { return Err(refusal("Usage: [-f FORMAT] NAME")) };
    match options.value("-f") {
        Some(word) => Ok(Fields::one("value", objects.text_in(call.session, name, format_named(word)?)?)),
        None => Ok(value(objects.get(name)?, Values::All)),
    }
}

fn assign(call: &mut Call<'_>, objects: &mut Objects) -> Result<Fields> {
    let [name, source] = call.exactly("NAME EXPRESSION.")?;
    objects.assign(call.session, &name, &source)?;
    Ok(value(objects.get(&name)?, Values::All))
}

fn set_format(call: &mut Call<'_>, objects: &mut Objects) -> Result<Fields> {
    let [name, word] = call.exactly("NAME FORMAT.")?;
    let format = format_named(&word)?;
    let text = objects.text_in(call.session, &name, format)?;
    let object = objects.get_mut(&name)?;
    (object.format, object.text) = (format, text);
    Ok(Fields::one("format", format_name(format)).and(value(object, Values::All)))
}

fn set_frozen(call: &mut Call<'_>, objects: &mut Objects) -> Result<Fields> {
    let [name, flag] = call.exactly("NAME FROZEN_FLAG.")?;
    if !matches!(flag.as_str(), "0" | "1") {
        return Err(refusal("Invalid flag value"));
    }
    objects.get_mut(&name)?.is_frozen = flag == "1";
    Ok(Fields::new())
}

fn set_range(call: &mut Call<'_>, objects: &mut Objects) -> Result<Fields> {
    let [name, from, to] = call.exactly("VAROBJ FROM TO")?;
    objects.get_mut(&name)?.range = range(&from, &to)?;
    Ok(Fields::new())
}

fn set_visualizer(call: &mut Call<'_>, objects: &mut Objects) -> Result<Fields> {
    let [name, choice] = call.exactly("NAME VISUALIZER_FUNCTION.")?;
    let visualizer = match choice.as_str() {
        "None" => Visualizer::None,
        "gdb.default_visualizer" => Visualizer::Usual,
        _ => Visualizer::Script(choice),
    };
    objects.set_visualizer(call.session, &name, visualizer).map(|()| Fields::new())
}
