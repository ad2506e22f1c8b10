//! Draws arrays of numbers with characters.

use std::ops::Range;

use lanedb_expr::{Error, Evaluator, FloatFormat, Grid, Numeric, Result, TypeExt};

use crate::float::{Notation, float};
use crate::type_name;

const WIDTH: usize = 64;
const LINE_HEIGHT: usize = 10;
const MAP_HEIGHT: usize = 32;

/// The shades of a heat map, from least to greatest, and their colours among a terminal's 256.
const SHADES: [(char, u8); 9] =
    [('.', 53), (':', 60), ('-', 24), ('=', 30), ('+', 36), ('*', 71), ('#', 113), ('%', 148), ('@', 226)];
const NAN_MARK: char = 'N';
const INFINITY_MARK: char = 'I';

/// What some numbers have in common. The least, the greatest and the sum are of those that are finite.
#[derive(Clone, Copy)]
struct Summary {
    least: f64,
    greatest: f64,
    sum: f64,
    finite: usize,
    nans: usize,
    infinities: usize,
}

impl FromIterator<f64> for Summary {
    fn from_iter<I: IntoIterator<Item = f64>>(numbers: I) -> Summary {
        let mut all =
            Summary { least: f64::INFINITY, greatest: f64::NEG_INFINITY, sum: 0.0, finite: 0, nans: 0, infinities: 0 };
        for number in numbers {
            all.nans += usize::from(number.is_nan());
            all.infinities += usize::from(number.is_infinite());
            if number.is_finite() {
                (all.least, all.greatest) = (all.least.min(number), all.greatest.max(number));
                (all.sum, all.finite) = (all.sum + number, all.finite + 1);
            }
        }
        all
    }
}

impl Summary {
    /// Which of `levels` even steps from the least to the greatest `number` is nearest to.
    fn level(&self, number: f64, levels: usize) -> usize {
        // Halved, so that the range of two huge numbers is still finite.
        let fraction = (number / 2.0 - self.least / 2.0) / (self.greatest / 2.0 - self.least / 2.0);
        ((fraction * (levels - 1) as f64).round() as usize).min(levels - 1)
    }

    fn mark(&self) -> Option<char> {
        (self.nans > 0).then_some(NAN_MARK).or((self.infinities > 0).then_some(INFINITY_MARK))
    }
}

/// The elements of a grid, last axis fastest.
struct Numbers {
    bytes: Vec<u8>,
    numeric: Numeric,
    size: usize,
}

impl Numbers {
    fn range(&self, range: Range<usize>) -> impl Iterator<Item = f64> {
        self.bytes[range.start * self.size..range.end * self.size]
            .chunks(self.size)
            .map(|bytes| self.numeric.decode(bytes).float())
    }

    fn text(&self, number: f64) -> String {
        let digits = if matches!(self.numeric, Numeric::Float(_)) { 6 } else { 15 };
        float(FloatFormat::Double.unpack(&number.to_le_bytes()), Notation::General, digits)
    }
}

/// A line for a grid of one dimension or a heat map for one of two, and a summary of its numbers.
pub fn plot(evaluator: &Evaluator<'_>, grid: &Grid, coloured: bool) -> Result<String> {
    let element = type_name(&grid.element);
    let numeric = Numeric::of(&grid.element)
        .ok_or_else(|| Error::new(format!("Elements of type {element} can't be plotted.")))?;
    if grid.count() == 0 {
        return Err(Error::new("The array is empty."));
    }
    if !matches!(grid.shape.len(), 1 | 2) {
        return Err(Error::new(format!(
            "The array has {} dimensions. Subscript it to leave one or two.",
            grid.shape.len()
        )));
    }
    let numbers = Numbers { bytes: evaluator.grid_bytes(grid)?, numeric, size: grid.element.stride() as usize };
    let count = grid.count() as usize;
    let all: Summary = numbers.range(0..count).collect();
    let picture = match grid.shape[..] {
        [rows, columns] => heat_map(&numbers, rows as usize, columns as usize, &all, coloured),
        _ => line(&numbers, count, &all),
    };
    let sides: Vec<_> = grid.shape.iter().map(u64::to_string).collect();
    Ok(format!("{picture}{} {element}: {}\n", sides.join(" x "), facts(&numbers, grid, &all)))
}

fn facts(numbers: &Numbers, grid: &Grid, all: &Summary) -> String {
    let first = |test: fn(f64) -> bool| {
        let index = numbers.range(0..grid.count() as usize).position(test).unwrap_or(0) as u64;
        match grid.shape[..] {
            [_, columns] => format!("[{}][{}]", index / columns, index % columns),
            _ => format!("[{index}]"),
        }
    };
    let [least, greatest, sum] = [all.least, all.greatest, all.sum].map(|number| numbers.text(number));
    let facts = [
        (all.finite > 0).then(|| format!("min {least}, max {greatest}, sum {sum}")),
        (all.nans > 0).then(|| format!("{} NaN ({NAN_MARK}), first at {}", all.nans, first(f64::is_nan))),
        (all.infinities > 0)
            .then(|| format!("{} infinite ({INFINITY_MARK}), first at {}", all.infinities, first(f64::is_infinite))),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// Splits `count` things into at most `most` runs of one length, but for the last.
fn buckets(count: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let length = count.div_ceil(most);
    (0..count).step_by(length).map(move |start| start..count.min(start + length))
}

/// A column spans the least to the greatest of its elements, so that no spike is averaged away.
fn line(numbers: &Numbers, count: usize, all: &Summary) -> String {
    let columns: Vec<Summary> = buckets(count, WIDTH).map(|bucket| numbers.range(bucket).collect()).collect();
    let stretch = (WIDTH / columns.len()).min(4);
    let draw = |cell: &dyn Fn(&Summary) -> char| -> String {
        columns
            .iter()
            .flat_map(|column| std::iter::repeat_n(cell(column), stretch))
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    let (top, bottom) = (numbers.text(all.greatest), numbers.text(all.least));
    let margin = top.len().max(bottom.len());
    let height = if all.least < all.greatest { LINE_HEIGHT } else { usize::from(all.finite > 0) };
    let mut picture = String::new();
    for row in (0..height).rev() {
        let label = if row == 0 {
            &bottom
        } else if row == height - 1 {
            &top
        } else {
            ""
        };
        let reaches = |column: &Summary| {
            column.finite > 0 && (all.level(column.least, height)..=all.level(column.greatest, height)).contains(&row)
        };
        picture += &format!("{label:>margin$} |{}\n", draw(&|column| if reaches(column) { '*' } else { ' ' }));
    }
    picture += &format!("{:margin$} +{}\n", "", draw(&|column| column.mark().unwrap_or('-')));
    picture + &format!("{:margin$}  {}\n", "", axis(count, columns.len() * stretch))
}

/// The first and the last index, at the ends of `width` columns.
fn axis(count: usize, width: usize) -> String {
    if count == 1 { "0".to_owned() } else { format!("0 {:>room$}", count - 1, room = width.saturating_sub(2)) }
}

/// A cell has the shade of the mean of its elements, unless one of them is not finite.
fn heat_map(numbers: &Numbers, rows: usize, columns: usize, all: &Summary, coloured: bool) -> String {
    let stretch = if 2 * columns <= WIDTH { 2 } else { 1 };
    let shade = |level: usize| match SHADES[level] {
        (shade, colour) if coloured => format!("\x1b[30;48;5;{colour}m{shade}\x1b[0m"),
        (shade, _) => shade.to_string(),
    };
    let margin = (rows - 1).to_string().len();
    let mut picture = format!("{:margin$}  {}\n", "", axis(columns, buckets(columns, WIDTH).count() * stretch));
    for band in buckets(rows, MAP_HEIGHT) {
        picture += &format!("{:>margin$} |", band.start);
        for span in buckets(columns, WIDTH) {
            let rows = band.clone().map(|row| row * columns);
            let cell: Summary = rows.flat_map(|row| numbers.range(row + span.start..row + span.end)).collect();
            let text = match cell.mark() {
                Some(mark) if coloured => format!("\x1b[1;97;41m{mark}\x1b[0m"),
                Some(mark) => mark.to_string(),
                None => shade(all.level(cell.sum / cell.finite as f64, SHADES.len())),
            };
            picture += &text.repeat(stretch);
        }
        picture += "|\n";
    }
    if all.least < all.greatest {
        let scale: String = (0..SHADES.len()).map(shade).collect();
        picture += &format!("{:margin$}  {} {scale} {}\n", "", numbers.text(all.least), numbers.text(all.greatest));
    }
    picture
}
