//! Dictionaries, and the attributes of instances.

use crate::Reader;

/// Flags of a type: where its instances keep their attributes.
const INLINE_VALUES: u64 = 1 << 2;
const MANAGED_DICT: u64 = 1 << 4;

impl Reader<'_> {
    /// The keys and values of a `dict`, in order.
    pub(crate) fn entries(&self, dict: u64) -> Option<Vec<(u64, u64)>> {
        self.entries_of(self.word(dict, 32)?, self.pointer(dict, 40))
    }

    /// Instances of one class share their keys, and each has only `values`.
    fn entries_of(&self, keys: u64, values: Option<u64>) -> Option<Vec<(u64, u64)>> {
        let (start, count, width) = if self.since(11) {
            let has_hashes = self.byte(keys, 10)? == 0;
            let indices = 1u64.checked_shl(self.byte(keys, 9)?.into())?;
            (indices.checked_add(32)?, self.word(keys, 24)?, if has_hashes { 3 } else { 2 })
        } else {
            let size = self.word(keys, 8)?;
            let index = [0xff, 0xffff, 0xffff_ffff].iter().take_while(|&&most| size > most).count();
            (size.checked_mul(1 << index)?.checked_add(40)?, self.word(keys, 32)?, 3)
        };
        let words = self.words(keys, start, count.checked_mul(width)?)?;
        let own = |index: u64| self.word(values?, 8 * (index + u64::from(self.since(13))));
        let room = match values {
            Some(values) if self.since(13) => self.byte(values, 0)?.into(),
            _ => count,
        };
        let entries = (0..room).zip(words.chunks_exact(width as usize)).filter_map(|(index, entry)| {
            let &[.., key, value] = entry else { return None };
            Some((key, if values.is_some() { own(index)? } else { value }))
        });
        Some(entries.filter(|&(key, value)| key != 0 && value != 0).collect())
    }

    pub(crate) fn named_entries(&self, dict: u64) -> Option<Vec<(String, u64)>> {
        self.named(self.entries(dict)?)
    }

    fn named(&self, entries: Vec<(u64, u64)>) -> Option<Vec<(String, u64)>> {
        entries.into_iter().map(|(key, value)| Some((self.name(key)?, value))).collect()
    }

    /// The attributes that an object has of its own: its `__slots__`, then its `__dict__`.
    pub fn attributes(&self, object: u64) -> Vec<(String, u64)> {
        let classes = self.classes(object);
        let slots = classes.iter().rev().flat_map(|&class| self.slots(object, class).unwrap_or_default());
        slots.chain(self.instance_dict(object).unwrap_or_default()).collect()
    }

    fn instance_dict(&self, object: u64) -> Option<Vec<(String, u64)>> {
        let class = self.word(object, 8)?;
        let flags = self.word(class, 168)?;
        if !self.since(11) || flags & MANAGED_DICT == 0 {
            let offset = Some(self.word(class, 288)?).filter(|&offset| offset as i64 > 0)?;
            return self.named_entries(self.pointer(object, offset)?);
        }
        let before = |distance: u64| self.pointer(object, distance.wrapping_neg());
        let values = match self.version.0 {
            11 => before(32),
            12 => before(24).filter(|tagged| tagged & 1 == 1).map(|tagged| tagged.wrapping_add(1)),
            _ => Some(object.wrapping_add(self.word(class, 32)?))
                .filter(|&values| flags & INLINE_VALUES != 0 && self.byte(values, 3) == Some(1)),
        };
        match values {
            Some(_) => self.named(self.entries_of(self.word(class, self.pick([0, 872, 880, 880, 880]))?, values)?),
            None => self.named_entries(before(24)?),
        }
    }

    /// The `__slots__` that one class gives an object. They are a table of the members' names, kinds and offsets.
    fn slots(&self, object: u64, class: u64) -> Option<Vec<(String, u64)>> {
        const HEAP_TYPE: u64 = 1 << 9;
        const OBJECT: i32 = 16;
        const MEMBER_SIZE: u64 = 40;
        (self.word(class, 168)? & HEAP_TYPE != 0).then_some(())?;
        let table = self.pointer(class, 240)?;
        let members = (0..256).map(|index| table.wrapping_add(index * MEMBER_SIZE));
        let slots = members.take_while(|&member| self.pointer(member, 0).is_some()).filter_map(|member| {
            (self.int(member, 8)? == OBJECT).then_some(())?;
            Some((self.c_string(self.word(member, 0)?)?, self.pointer(object, self.word(member, 16)?)?))
        });
        Some(slots.collect())
    }

    /// An attribute of an object, or else of its class. A property is not called.
    pub fn attribute(&self, object: u64, name: &str) -> Option<u64> {
        let of_classes =
            self.classes(object).into_iter().filter_map(|class| self.named_entries(self.word(class, 264)?));
        let mut all = self.attributes(object).into_iter().chain(of_classes.flatten());
        all.find(|(other, _)| other == name).map(|(_, attribute)| attribute)
    }
}
