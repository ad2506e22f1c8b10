//! The fat binaries, kernels and variables that the program's constructors declare.

use std::collections::btree_map::{BTreeMap, Entry};

use super::table::{Handle, new_handle};

/// What is registered. None of it reaches the GPU until it is used.
#[derive(Default)]
pub struct Registry {
    binaries: BTreeMap<Handle, Binary>,
    /// By the address that stands for each on the host.
    symbols: BTreeMap<u64, Symbol>,
}

struct Binary {
    image: u64,
    /// The host addresses of the symbols that it registered first.
    symbols: Vec<u64>,
}

/// A kernel or a device variable.
#[derive(Clone)]
pub struct Symbol {
    pub binary: Handle,
    pub name: String,
    pub managed: Option<Managed>,
}

/// A `__managed__` variable. Host and device code each reach it through a pointer of their own, which the runtime sets.
#[derive(Clone, Copy)]
pub struct Managed {
    /// The address of its initial value.
    pub initial: u64,
    pub size: u64,
}

impl Registry {
    pub const fn new() -> Registry {
        Registry { binaries: BTreeMap::new(), symbols: BTreeMap::new() }
    }

    pub fn add_binary(&mut self, image: u64) -> Handle {
        let handle = new_handle();
        self.binaries.insert(handle, Binary { image, symbols: Vec::new() });
        handle
    }

    pub fn remove_binary(&mut self, binary: Handle) {
        for address in self.binaries.remove(&binary).into_iter().flat_map(|binary| binary.symbols) {
            self.symbols.remove(&address);
        }
    }

    /// Several units may register one template's instance. They are alike, and the first stays.
    pub fn add_symbol(&mut self, address: u64, binary: Handle, name: String, managed: Option<Managed>) {
        if let (Some(owner), Entry::Vacant(entry)) = (self.binaries.get_mut(&binary), self.symbols.entry(address)) {
            owner.symbols.push(address);
            entry.insert(Symbol { binary, name, managed });
        }
    }

    pub(super) fn image(&self, binary: Handle) -> Option<u64> {
        self.binaries.get(&binary).map(|binary| binary.image)
    }

    pub(super) fn symbol(&self, address: u64) -> Option<&Symbol> {
        self.symbols.get(&address)
    }

    /// The host pointer and the name of each managed variable in a fat binary.
    pub(super) fn managed_in(&self, binary: Handle) -> Vec<(u64, String)> {
        let addresses = self.binaries.get(&binary).into_iter().flat_map(|binary| &binary.symbols);
        let managed = addresses.filter(|address| self.symbols[address].managed.is_some());
        managed.map(|pointer| (*pointer, self.symbols[pointer].name.clone())).collect()
    }

    /// The latest few fat binaries, latest first. An executable's constructors run after its libraries'.
    pub(super) fn images(&self) -> Vec<u64> {
        self.binaries.values().rev().take(16).map(|binary| binary.image).collect()
    }
}
