//! What a printer makes of a value. Such an object is *dynamic*: its children come and go.

use std::ops::Range;

use lanedb_expr::{NamedValue, Value};
use lanedb_render::{Children, Options, PrettyRequest, escape};

use super::View;
use super::parts::{Part, Step};

/// Which printer an object has.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum Visualizer {
    /// The one that `print` would use, if the client has enabled printers.
    #[default]
    Usual,
    None,
    /// What this expression of a script gives when it is called with the value.
    Script(String),
}

/// How many elements a container's own text shows. The rest are its children.
const PREVIEW: usize = 20;

pub struct Printed {
    pub text: String,
    /// `array`, `map` or `string`.
    pub hint: Option<String>,
    pub children: Vec<Part>,
    /// Whether there are more after those.
    pub more: bool,
}

/// `None` if the value has no printer. Only the children in `range` are given.
pub fn print(view: &View<'_>, value: &Value, visualizer: &Visualizer, range: Range<u64>) -> Option<Printed> {
    let evaluator = view.evaluator;
    let script = match visualizer {
        Visualizer::Script(script) => Some(script.as_str()),
        Visualizer::Usual if view.uses_printers && !view.options.raw => None,
        _ => return None,
    };
    let request = PrettyRequest { children: range.clone(), visualizer: script };
    if let Some(pretty) = lanedb_render::pretty(evaluator, value, view.options, &request) {
        let text = lanedb_render::summary(evaluator, &pretty, view.options);
        view.printed.borrow_mut().push_str(&pretty.output);
        let children =
            pretty.children.iter().map(|(name, item)| NamedValue { name: escape(name), value: Ok(item.value()) });
        return Some(Printed { text, children: children.map(part).collect(), hint: pretty.hint, more: pretty.more });
    }
    // These are the libraries' types that lanedb knows by itself.
    evaluator.view(value).filter(|_| script.is_none())?.ok()?;
    let (hint, count, children) = match lanedb_render::children(evaluator, value) {
        Children::None => (None, 0, Vec::new()),
        Children::Indexed(count) => (Some("array"), count, lanedb_render::elements(evaluator, value, range.clone())),
        Children::Named(all) => {
            (None, all.len() as u64, all.into_iter().take(range.end as usize).skip(range.start as usize).collect())
        }
    };
    let max_elements = if count > 0 { Some(PREVIEW) } else { view.options.max_elements };
    let text = lanedb_render::value(evaluator, value, &Options { max_elements, pretty: false, ..view.options.clone() });
    let children = children.into_iter().map(part).collect();
    Some(Printed { text, hint: hint.map(str::to_owned), children, more: count > range.end })
}

fn part(NamedValue { name, value }: NamedValue) -> Part {
    let value = value.unwrap_or_else(|error| Value::string(format!("<error: {error}>")));
    Part { expression: name.clone(), name, ty: value.ty().clone(), step: Step::Printed, value: Some(value) }
}
