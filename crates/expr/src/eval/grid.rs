//! Arrays of any number of dimensions, from C or from NumPy.

use lanedb_symbols::{Type, TypeKind};

use crate::error::refuse;
use crate::store::LARGEST_VALUE;
use crate::syntax::tree::Subscript;
use crate::types::{MAX_NESTING, TypeExt};
use crate::{Evaluator, Result, Value};

/// Elements of one type at even distances along each axis.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The type of each.
    pub element: Type,
    /// How many there are along each axis, outermost first.
    pub shape: Vec<u64>,
    /// The bytes from one to the next along each axis.
    pub(crate) strides: Vec<i64>,
    /// What they are all parts of.
    pub(crate) origin: Value,
    /// Where the first is in `origin`.
    pub(crate) start: i64,
}

impl Grid {
    /// How many elements there are.
    pub fn count(&self) -> u64 {
        self.shape.iter().fold(1, |count, &side| count.saturating_mul(side))
    }

    /// The grid of one dimension less at `index` along the first axis. With no dimension left it is an element.
    pub fn row(&self, index: u64) -> Grid {
        let start = self.start.wrapping_add((index as i64).wrapping_mul(self.strides.first().copied().unwrap_or(0)));
        let (shape, strides) =
            (self.shape.iter().skip(1).copied().collect(), self.strides.iter().skip(1).copied().collect());
        Grid { element: self.element.clone(), shape, strides, origin: self.origin.clone(), start }
    }

    /// The first element.
    pub fn first(&self) -> Value {
        self.origin.part(self.start as u64, self.element.clone())
    }

    /// What NumPy's subscripts select.
    pub(crate) fn select(&self, subscripts: &[Subscript<i128>]) -> Result<Grid> {
        let (given, dimensions) = (subscripts.len(), self.shape.len());
        if given > dimensions {
            refuse!("too many indices for array: array is {dimensions}-dimensional, but {given} were indexed");
        }
        let mut selected = Grid { shape: Vec::new(), strides: Vec::new(), ..self.clone() };
        for (axis, (&size, &stride)) in self.shape.iter().zip(&self.strides).enumerate() {
            let first = match subscripts.get(axis).unwrap_or(&Subscript::Slice([None; 3])) {
                &Subscript::At(index) if (-i128::from(size)..size.into()).contains(&index) => {
                    index.rem_euclid(size.into())
                }
                Subscript::At(index) => refuse!("index {index} is out of bounds for axis {axis} with size {size}"),
                Subscript::Slice(bounds) => {
                    let (first, count, step) = slice(*bounds, size)?;
                    selected.shape.push(count);
                    selected.strides.push(stride.wrapping_mul(step));
                    first
                }
            };
            selected.start = selected.start.wrapping_add((first as i64).wrapping_mul(stride));
        }
        Ok(selected)
    }
}

/// The first index, the count and the step of Python's `[start:stop:step]` on an axis of `size`.
pub(crate) fn slice([start, stop, step]: [Option<i128>; 3], size: u64) -> Result<(i128, u64, i64)> {
    let (size, step) = (i128::from(size), step.unwrap_or(1).clamp(-i128::from(i64::MAX), i64::MAX.into()));
    if step == 0 {
        refuse!("slice step cannot be zero");
    }
    let (lowest, highest) = if step > 0 { (0, size) } else { (-1, size - 1) };
    let bound = |index: i128| if index < 0 { index + size } else { index }.clamp(lowest, highest);
    let (from, to) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let (start, stop) = (start.map_or(from, bound), stop.map_or(to, bound));
    let span = ((stop - start) * step.signum()).max(0);
    Ok((start, span.unsigned_abs().div_ceil(step.unsigned_abs()) as u64, step as i64))
}

impl Evaluator<'_> {
    /// `value` as a grid: a C array, a NumPy array, or a container whose elements lie side by side.
    pub fn grid(&self, value: &Value) -> Result<Grid> {
        let value = self.referent(value)?;
        let value = self.tensor_elements(&value).or_else(|| self.optional_held(&value)).unwrap_or(value);
        if let Some(grid) = self.numpy_array(&value) {
            return grid;
        }
        let origin = self.contiguous(&value).transpose()?.unwrap_or(value);
        let mut grid = Grid { element: origin.ty().clone(), shape: Vec::new(), strides: Vec::new(), origin, start: 0 };
        while grid.shape.len() < MAX_NESTING {
            // A `std::array` inside another is an axis too.
            let inner = self.contiguous(&grid.first()).and_then(Result::ok).map(|inner| inner.ty);
            let ty = inner.filter(|inner| inner.size() == grid.element.size()).unwrap_or(grid.element.clone());
            let TypeKind::Array { element, count: Some(count), .. } = ty.class() else {
                grid.element = ty;
                break;
            };
            grid.shape.push(count);
            grid.strides.push(element.stride() as i64);
            grid.element = element;
        }
        if grid.shape.is_empty() {
            refuse!("The value is not an array. For the elements behind a pointer, write *POINTER@COUNT.");
        }
        Ok(grid)
    }

    /// The bytes of all of a grid's elements, last axis fastest.
    pub fn grid_bytes(&self, grid: &Grid) -> Result<Vec<u8>> {
        const BLOCK: u64 = 1 << 16;
        let size = grid.element.stride();
        if grid.count().saturating_mul(size) > LARGEST_VALUE {
            refuse!("The array has more than {LARGEST_VALUE} bytes. Take a part of it.");
        }
        let mut bytes = Vec::new();
        match (&grid.shape[..], &grid.strides[..]) {
            _ if grid.count() == 0 || size == 0 => {}
            ([], _) => bytes.extend(self.fetch(&grid.first())?.bytes()?),
            ([count], [stride]) if *stride as u64 == size => {
                let per_block = BLOCK.div_ceil(size);
                for first in (0..*count).step_by(per_block as usize) {
                    let block = grid.element.array(Some(per_block.min(count - first)));
                    bytes.extend(self.fetch(&grid.origin.part(grid.row(first).start as u64, block))?.bytes()?);
                }
            }
            ([rows, ..], _) => {
                for row in 0..*rows {
                    bytes.extend(self.grid_bytes(&grid.row(row))?);
                }
            }
        }
        Ok(bytes)
    }
}
