//! One set of ids for the editor, out of each rank's own.

use std::collections::HashMap;

use serde_json::Value as Json;

/// The fields that hold a rank's id for something, in requests, responses and events alike.
const NUMBERS: [&str; 3] = ["threadId", "frameId", "variablesReference"];
/// The lists whose items have such an `id`.
const LISTS: [&str; 2] = ["threads", "stackFrames"];
const ADDRESSES: [&str; 2] = ["memoryReference", "instructionPointerReference"];

/// An id is a rank and a number, whatever kind of thing it names there.
#[derive(Default)]
pub struct Ids {
    outer: HashMap<(u32, u64), u64>,
    inner: Vec<(u32, u64)>,
}

impl Ids {
    /// Replaces the ids of `rank` in `value`, which is under `key`, with the editor's.
    pub fn export(&mut self, rank: u32, key: &str, value: &mut Json) {
        match value {
            Json::Array(items) => items.iter_mut().for_each(|item| self.export(rank, key, item)),
            Json::Object(fields) => {
                for (name, field) in fields {
                    self.export(rank, if name == "id" && LISTS.contains(&key) { NUMBERS[0] } else { name }, field);
                }
            }
            Json::String(text) if ADDRESSES.contains(&key) => *text = format!("{text}/{rank}"),
            // 0 means that there is none.
            _ if NUMBERS.contains(&key)
                && let Some(own @ 1..) = value.as_u64() =>
            {
                let id = self.outer.entry((rank, own)).or_insert_with(|| {
                    self.inner.push((rank, own));
                    self.inner.len() as u64
                });
                *value = (*id).into();
            }
            _ => {}
        }
    }

    /// Replaces the editor's ids in a request's arguments, and gives the rank that they belong to. One that the editor was
    /// never given is an error.
    pub fn import(&self, arguments: &mut Json) -> Result<Option<u32>, String> {
        let mut owner = None;
        for (key, value) in arguments.as_object_mut().into_iter().flatten() {
            let own = match (value.as_u64(), value.as_str()) {
                (Some(id @ 1..), _) if NUMBERS.contains(&key.as_str()) => {
                    self.inner.get(id as usize - 1).map(|&(rank, own)| (rank, own.into()))
                }
                (_, Some(text)) if ADDRESSES.contains(&key.as_str()) => match text.rsplit_once('/') {
                    Some((own, rank)) => rank.parse().ok().map(|rank| (rank, own.into())),
                    None => continue,
                },
                _ => continue,
            };
            let (rank, own) = own.ok_or_else(|| format!("No rank has the {key} {value}."))?;
            (owner, *value) = (Some(rank), own);
        }
        Ok(owner)
    }
}
