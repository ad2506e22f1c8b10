//! Prints arrays as NumPy's `print` does with its default options, and numbers as Python's does.

use lanedb_expr::{Error, Evaluator, FloatFormat, Grid, Numeric, Result, TypeExt, Value, complex_part};
use lanedb_symbols::Type;

use crate::Options;

/// Arrays of more elements than this show only their edges.
const THRESHOLD: u64 = 1000;
const EDGE: u64 = 3;
const LINE_WIDTH: usize = 75;
/// The most digits after the point.
const PRECISION: usize = 8;
/// The most elements to read. The edges of an array of many dimensions are still too many.
const MOST_SHOWN: usize = 1 << 16;

/// What is shown of an array.
enum Shown {
    /// An element, by its place among those shown.
    Element(usize),
    Ellipsis,
    Rows(Vec<Shown>),
}

pub(super) fn array(evaluator: &Evaluator<'_>, grid: &Grid, options: &Options) -> Result<String> {
    if grid.count() == 0 {
        return Ok("[]".to_owned());
    }
    let mut elements = Vec::new();
    let shown = select(grid, grid.count() > THRESHOLD && options.max_elements.is_some(), &mut elements)?;
    let elements = elements.iter().map(|element| evaluator.fetch(element)).collect::<Result<Vec<_>>>()?;
    let floats = |offset: u64, ty: &Type| -> Result<Vec<f64>> {
        elements.iter().map(|element| Ok(element.part(offset, ty.clone()).number()?.float())).collect()
    };
    let part = complex_part(&grid.element);
    let words = match Numeric::of(part.as_ref().unwrap_or(&grid.element)) {
        Some(Numeric::Float(format)) if let Some(part) = &part => {
            let (reals, imaginaries) =
                (float_words(&floats(0, part)?, format, ""), float_words(&floats(part.stride(), part)?, format, "+"));
            let join = |(real, imaginary): (&String, &String)| {
                let digits = imaginary.trim_end();
                format!("{real}{digits}j{}", &imaginary[digits.len()..])
            };
            aligned(reals).iter().zip(&aligned(imaginaries)).map(join).collect()
        }
        Some(Numeric::Float(format)) if options.format.is_none() => float_words(&floats(0, &grid.element)?, format, ""),
        _ => elements.iter().map(|element| super::value(evaluator, element, options)).collect(),
    };
    let mut text = String::new();
    lay_out(&shown, &aligned(words), 0, grid.shape.len(), &mut text);
    Ok(text)
}

fn aligned(words: Vec<String>) -> Vec<String> {
    // Booleans are as wide as `False` even when all are true.
    let width = words.iter().map(|word| if word == "True" { 5 } else { word.len() }).max().unwrap_or(0);
    words.iter().map(|word| format!("{word:>width$}")).collect()
}

fn select(grid: &Grid, edges_only: bool, elements: &mut Vec<Value>) -> Result<Shown> {
    let Some(&side) = grid.shape.first() else {
        if elements.len() == MOST_SHOWN {
            return Err(Error::new("The array is too large to show. Take a slice of it."));
        }
        elements.push(grid.first());
        return Ok(Shown::Element(elements.len() - 1));
    };
    let hidden = if edges_only && side > 2 * EDGE { EDGE..side - EDGE } else { side..side };
    let mut rows = Vec::new();
    for index in (0..hidden.start).chain(hidden.end..side) {
        rows.extend((index == hidden.end).then_some(Shown::Ellipsis));
        rows.push(select(&grid.row(index), edges_only, elements)?);
    }
    Ok(Shown::Rows(rows))
}

fn lay_out(shown: &Shown, words: &[String], axis: usize, dimensions: usize, text: &mut String) {
    let rows = match shown {
        Shown::Element(index) => return text.push_str(&words[*index]),
        Shown::Ellipsis => return text.push_str("..."),
        Shown::Rows(rows) => rows,
    };
    text.push('[');
    for (index, row) in rows.iter().enumerate() {
        let column = text.len() - text.rfind('\n').map_or(0, |newline| newline + 1);
        let width = if let Shown::Element(index) = row { words[*index].len() } else { 3 };
        let wraps = column + 1 + width > LINE_WIDTH - dimensions;
        match (dimensions - axis - 1).max(wraps.into()) {
            _ if index == 0 => {}
            0 => text.push(' '),
            newlines => {
                text.truncate(text.trim_end_matches(' ').len());
                text.push_str(&("\n".repeat(newlines) + &" ".repeat(axis + 1)));
            }
        }
        lay_out(row, words, axis + 1, dimensions, text);
    }
    text.push(']');
}

/// The fewest digits that identify `number`, in positional or scientific notation.
fn shortest(number: f64, format: FloatFormat, scientific: bool) -> String {
    match (format <= FloatFormat::Single, scientific) {
        (true, true) => format!("{:e}", number as f32),
        (true, false) => format!("{}", number as f32),
        (false, true) => format!("{number:e}"),
        (false, false) => format!("{number}"),
    }
}

/// The digits before the point, those after it, and the exponent.
fn split(text: &str) -> (String, String, i32) {
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    (whole.to_owned(), fraction.trim_end_matches('0').to_owned(), exponent.parse().unwrap_or(0))
}

/// The elements of one array, in one notation and with their points in line. `plus` goes before those with no minus.
fn float_words(numbers: &[f64], format: FloatFormat, plus: &str) -> Vec<String> {
    let sizes = || numbers.iter().map(|number| number.abs()).filter(|size| size.is_finite() && *size != 0.0);
    let (least, most) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
    let scientific = most >= 1e8 || least < 1e-4 || most / least > 1e3;
    let parts = |&number: &f64| match split(&shortest(number, format, scientific)) {
        parts if parts.1.len() <= PRECISION => parts,
        _ if scientific => split(&format!("{number:.PRECISION$e}")),
        _ => split(&format!("{number:.PRECISION$}")),
    };
    let parts: Vec<_> = numbers.iter().map(parts).collect();
    let places = parts.iter().map(|(_, fraction, _)| fraction.len()).max().unwrap_or(0);
    let exponent_width = if parts.iter().any(|(.., exponent)| exponent.abs() >= 100) { 4 } else { 3 };
    let word = |(number, (whole, fraction, exponent)): (&f64, (String, String, i32))| match number.is_finite() {
        false => whole.to_lowercase(),
        true if scientific => format!("{whole}.{fraction:0<places$}e{exponent:+0exponent_width$}"),
        true => format!("{whole}.{fraction:<places$}"),
    };
    numbers
        .iter()
        .zip(parts)
        .map(word)
        .map(|word| if word.starts_with('-') { word } else { format!("{plus}{word}") })
        .collect()
}

/// Python's `repr` of a float, without the `.0` of a whole number.
fn repr(number: f64, format: FloatFormat) -> String {
    if !number.is_finite() || number == 0.0 || (1e-4..1e16).contains(&number.abs()) {
        return shortest(number, format, false).to_lowercase();
    }
    let (whole, fraction, exponent) = split(&shortest(number, format, true));
    format!("{whole}{}{fraction}e{exponent:+03}", if fraction.is_empty() { "" } else { "." })
}

fn read_float(evaluator: &Evaluator<'_>, value: &Value) -> Result<String> {
    let format = if let Some(Numeric::Float(format)) = Numeric::of(value.ty()) { format } else { FloatFormat::Double };
    Ok(repr(evaluator.number(value)?.float(), format))
}

/// `value` as Python shows it, if it is a float that can be read.
pub(super) fn python_float(evaluator: &Evaluator<'_>, value: &Value) -> Option<String> {
    let text = matches!(Numeric::of(value.ty())?, Numeric::Float(_)).then(|| read_float(evaluator, value))?.ok()?;
    Some(if text.contains(['.', 'e', 'n']) { text } else { text + ".0" })
}

pub(super) fn python_complex(evaluator: &Evaluator<'_>, [real, imaginary]: &[Value; 2]) -> Result<String> {
    let (real, imaginary) = (read_float(evaluator, real)?, read_float(evaluator, imaginary)?);
    Ok(match (real.as_str(), imaginary.starts_with('-')) {
        ("0", _) => format!("{imaginary}j"),
        (_, true) => format!("({real}{imaginary}j)"),
        (_, false) => format!("({real}+{imaginary}j)"),
    })
}
