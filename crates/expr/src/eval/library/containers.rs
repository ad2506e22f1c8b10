//! Walks libstdc++'s containers.

use std::ops::Range;

use lanedb_machine::Address;
use lanedb_symbols::{CompositeKind, Member, Type};

use super::{template_name, type_argument};
use crate::error::refuse;
use crate::types::{MAX_NESTING, Primitive, TypeExt};
use crate::{Evaluator, Result, Value};

/// The most nodes that are walked to reach an element. An unconstructed container may claim any length.
const LONGEST_WALK: u64 = 1 << 20;

/// A red-black tree of 2^64 nodes is no higher.
const TALLEST_TREE: usize = 128;

/// Where the links are in a node of a `std::map`, and where they end.
const PARENT: u64 = 8;
const LEFT: u64 = 16;
const RIGHT: u64 = 24;
const TREE_NODE: u64 = 32;

/// A standard container.
#[derive(Debug)]
pub struct Container {
    /// Its template, such as `std::vector`.
    pub template: String,
    /// What its elements are to it.
    pub kind: ContainerKind,
    /// How many it has.
    pub length: u64,
    pub(super) storage: Storage,
}

/// What a [`Container`]'s elements are to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContainerKind {
    /// A sequence that has room for this many.
    Vector(u64),
    /// Any other sequence that can be indexed.
    Sequence,
    /// A linked list.
    List,
    /// Keys.
    Set,
    /// Pairs of a key, `first`, and a value, `second`.
    Map,
    /// Values of various types.
    Tuple,
}

#[derive(Debug)]
pub(super) enum Storage {
    Contiguous(Type, Address),
    Bits(Address),
    /// Blocks of elements, from a table of pointers to them, with some of the first block unused.
    Blocks {
        element: Type,
        table: Address,
        skipped: u64,
    },
    /// Nodes that start with a pointer to the next, and have `links` bytes before the element.
    Chain {
        element: Type,
        first: Address,
        links: u64,
    },
    Tree {
        element: Type,
        header: Address,
    },
    Values(Vec<Value>),
}

type Layout = (ContainerKind, u64, Storage);

impl Evaluator<'_> {
    pub(super) fn container(&self, value: &Value, template: String) -> Option<Result<Container>> {
        let layout = match template.strip_prefix("std::")? {
            "vector" => self.vector(value)?,
            "span" => self.span(value)?,
            "deque" => self.deque(value)?,
            "__cxx11::list" => self.list(value)?,
            "set" | "multiset" => self.tree(value, ContainerKind::Set)?,
            "map" | "multimap" => self.tree(value, ContainerKind::Map)?,
            "unordered_set" | "unordered_multiset" => self.hash_table(value, ContainerKind::Set)?,
            "unordered_map" | "unordered_multimap" => self.hash_table(value, ContainerKind::Map)?,
            "tuple" => {
                let elements = self.tuple_elements(value)?;
                Ok((ContainerKind::Tuple, elements.len() as u64, Storage::Values(elements)))
            }
            _ => return None,
        };
        Some(layout.map(|(kind, length, storage)| Container { template, kind, length, storage }))
    }

    /// The words in the members at the ends of `paths`. `None` if the type has no such member.
    fn words<const N: usize>(&self, value: &Value, paths: [&[&str]; N]) -> Option<Result<[u64; N]>> {
        let mut words = [0; N];
        for (word, path) in words.iter_mut().zip(paths) {
            match self.integer(&self.inner(value, path)?) {
                Ok(number) => *word = number as u64,
                Err(error) => return Some(Err(error)),
            }
        }
        Some(Ok(words))
    }

    fn in_program(&self, offset: u64) -> Address {
        Address::new(self.space_of(&Type::void().pointer()), offset)
    }

    fn link(&self, at: Address) -> Result<Address> {
        self.target_of(&Value::at(Type::void().pointer(), at))
    }

    fn vector(&self, value: &Value) -> Option<Result<Layout>> {
        let parts = self.inner(value, &["_M_impl"])?;
        let bits =
            [&["_M_start", "_M_p"][..], &["_M_finish", "_M_p"], &["_M_finish", "_M_offset"], &["_M_end_of_storage"]];
        if let Some(words) = self.words(&parts, bits) {
            return Some(words.and_then(|[start, last, used, end]| {
                let [length, capacity] = extent(start, last, end)?.map(|bytes| bytes.saturating_mul(8));
                Ok((
                    ContainerKind::Vector(capacity),
                    length.saturating_add(used),
                    Storage::Bits(self.in_program(start)),
                ))
            }));
        }
        let element = type_argument(value.ty(), 0)?;
        let size = element_size(&element)?;
        Some(self.words(&parts, [&["_M_start"], &["_M_finish"], &["_M_end_of_storage"]])?.and_then(
            |[start, last, end]| {
                let [length, capacity] = extent(start, last, end)?.map(|bytes| bytes / size);
                Ok((ContainerKind::Vector(capacity), length, Storage::Contiguous(element, self.in_program(start))))
            },
        ))
    }

    fn span(&self, value: &Value) -> Option<Result<Layout>> {
        let element = type_argument(value.ty(), 0)?;
        let fixed = || Some(Ok([value.ty().template_arguments().get(1)?.value? as u64]));
        let length = self.words(value, [&["_M_extent", "_M_extent_value"]]).or_else(fixed)?;
        Some(self.words(value, [&["_M_ptr"]])?.and_then(|[start]| {
            Ok((ContainerKind::Sequence, length?[0], Storage::Contiguous(element, self.in_program(start))))
        }))
    }

    fn deque(&self, value: &Value) -> Option<Result<Layout>> {
        let element = type_argument(value.ty(), 0)?;
        let size = element_size(&element)?;
        let end =
            |name| self.words(&self.inner(value, &["_M_impl", name])?, [&["_M_node"], &["_M_first"], &["_M_cur"]]);
        let (start, finish) = (end("_M_start")?, end("_M_finish")?);
        Some(start.and_then(|[table, first, current]| {
            let [last_node, last_first, last_current] = finish?;
            let skipped = current.wrapping_sub(first) / size;
            let whole_blocks = (last_node.wrapping_sub(table) / 8).wrapping_mul(block_length(size));
            let length = whole_blocks.wrapping_add(last_current.wrapping_sub(last_first) / size).wrapping_sub(skipped);
            Ok((ContainerKind::Sequence, length, Storage::Blocks { element, table: self.in_program(table), skipped }))
        }))
    }

    fn list(&self, value: &Value) -> Option<Result<Layout>> {
        let element = type_argument(value.ty(), 0)?;
        let header = self.inner(value, &["_M_impl", "_M_node"])?;
        Some(self.words(&header, [&["_M_next"], &["_M_size"]])?.map(|[first, length]| {
            (ContainerKind::List, length, Storage::Chain { element, first: self.in_program(first), links: 16 })
        }))
    }

    fn tree(&self, value: &Value, kind: ContainerKind) -> Option<Result<Layout>> {
        let element = entry_type(value.ty(), kind)?;
        let parts = self.inner(value, &["_M_t", "_M_impl"])?;
        let header = self.inner(&parts, &["_M_header"])?.address()?;
        Some(
            self.words(&parts, [&["_M_node_count"]])?.map(|[length]| (kind, length, Storage::Tree { element, header })),
        )
    }

    fn hash_table(&self, value: &Value, kind: ContainerKind) -> Option<Result<Layout>> {
        let element = entry_type(value.ty(), kind)?;
        let words =
            self.words(&self.inner(value, &["_M_h"])?, [&["_M_before_begin", "_M_nxt"], &["_M_element_count"]])?;
        Some(
            words.map(|[first, length]| {
                (kind, length, Storage::Chain { element, first: self.in_program(first), links: 8 })
            }),
        )
    }

    /// A tuple derives from a chain of `_Tuple_impl`, each of which has one element in its `_Head_base`.
    pub(super) fn tuple_elements(&self, tuple: &Value) -> Option<Vec<Value>> {
        let base_named = |value: &Value, name: &str| {
            let base = value.ty().bases().into_iter().find(|base| template_name(&base.ty).as_deref() == Some(name))?;
            self.base(value, &base).ok()
        };
        let rest = |value: &Value| base_named(value, "std::_Tuple_impl");
        let element = |link: Value| {
            let head = base_named(&link, "std::_Head_base")?;
            self.inner(&head, &["_M_head_impl"]).or_else(|| self.base(&head, head.ty().bases().first()?).ok())
        };
        std::iter::successors(rest(tuple), rest).take(MAX_NESTING).map(element).collect()
    }

    /// Those of a container's elements whose positions are in `range`.
    pub fn items(&self, container: &Container, range: Range<u64>) -> Result<Vec<Value>> {
        let range = range.start..range.end.min(container.length).min(range.start.saturating_add(LONGEST_WALK));
        match &container.storage {
            Storage::Values(values) => Ok(range.filter_map(|index| values.get(index as usize).cloned()).collect()),
            Storage::Contiguous(element, start) => {
                let size = element_size(element).unwrap_or(0);
                Ok(range.map(|index| Value::at(element.clone(), start.plus(index.wrapping_mul(size)))).collect())
            }
            Storage::Bits(start) => {
                let bool_type = Primitive::Bool.ty();
                Ok(range
                    .map(|index| Value::at(bool_type.clone(), *start).bit_field(index, 1, bool_type.clone()))
                    .collect())
            }
            Storage::Blocks { element, table, skipped } => {
                let size = element_size(element).unwrap_or(1);
                let find = |index: u64| {
                    let (position, length) = (index.wrapping_add(*skipped), block_length(size));
                    let block = self.link(table.plus((position / length).wrapping_mul(8)))?;
                    Ok(Value::at(element.clone(), block.plus(position % length * size)))
                };
                range.map(find).collect()
            }
            Storage::Chain { element, first, links } => walk(*first, range, element, *links, |node| self.link(node)),
            Storage::Tree { element, header } => {
                walk(self.link(header.plus(LEFT))?, range, element, TREE_NODE, |node| self.next_in_tree(node))
            }
        }
    }

    /// The node after `node`, which is not the last.
    fn next_in_tree(&self, mut node: Address) -> Result<Address> {
        let right = self.link(node.plus(RIGHT))?;
        let descending = right.offset != 0;
        if descending {
            node = right;
        }
        for _ in 0..TALLEST_TREE {
            let next = self.link(node.plus(if descending { LEFT } else { PARENT }))?;
            if descending && next.offset == 0 {
                return Ok(node);
            }
            if !descending && self.link(next.plus(LEFT))?.offset == node.offset {
                return Ok(next);
            }
            node = next;
        }
        refuse!("The container's nodes form a loop.")
    }
}

fn walk(
    mut node: Address,
    range: Range<u64>,
    element: &Type,
    links: u64,
    next: impl Fn(Address) -> Result<Address>,
) -> Result<Vec<Value>> {
    if range.end > LONGEST_WALK {
        refuse!("Only the first {LONGEST_WALK} elements of a linked container can be reached.");
    }
    let offset = links.next_multiple_of(element.alignment().clamp(1, 4096));
    let mut values = Vec::new();
    for index in 0..range.end {
        node = if index == 0 { node } else { next(node)? };
        values.extend(range.contains(&index).then(|| Value::at(element.clone(), node.plus(offset))));
    }
    Ok(values)
}

/// The bytes that a vector uses and has.
fn extent(start: u64, last: u64, end: u64) -> Result<[u64; 2]> {
    if start > last || last > end {
        refuse!("The vector is damaged or not yet constructed.");
    }
    Ok([last - start, end - start])
}

fn element_size(element: &Type) -> Option<u64> {
    Some(element.stride()).filter(|&size| size > 0)
}

/// How many elements of `size` bytes a block of a deque holds.
fn block_length(size: u64) -> u64 {
    (512 / size).max(1)
}

/// What a node of a set or a map holds. The pair is made up, as a program may not describe its own.
fn entry_type(container: &Type, kind: ContainerKind) -> Option<Type> {
    let key = type_argument(container, 0)?;
    if kind == ContainerKind::Set {
        return Some(key);
    }
    let mapped = type_argument(container, 1)?;
    let alignment = if mapped.is_incomplete() { 8 } else { mapped.alignment().max(1) };
    let offset = element_size(&key)?.checked_next_multiple_of(alignment)?;
    let size = offset.checked_add(element_size(&mapped)?)?;
    let members = vec![Member::at("first", key, 0), Member::at("second", mapped, offset)];
    Some(Type::structure(CompositeKind::Struct, None, size, members))
}
