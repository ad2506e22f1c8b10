//! The fat binaries, kernels and variables that the program's constructors declare.

use std::collections::BTreeMap;

use super::table::{Handle, new_handle};

/// What is registered. None of it reaches the GPU until it is used.
#[derive(Default)]
pub struct Registry {
    /// The address of each fat binary.
    binaries: BTreeMap<Handle, u64>,
    /// By the address that stands for each on the host.
    symbols: BTreeMap<u64, Symbol>,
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
        self.binaries.insert(handle, image);
        handle
    }

    pub fn remove_binary(&mut self, binary: Handle) {
        self.binaries.remove(&binary);
        self.symbols.retain(|_, symbol| symbol.binary != binary);
    }

    /// Several units may register one template's instance. They are alike, and the first stays.
    pub fn add_symbol(&mut self, address: u64, binary: Handle, name: String, managed: Option<Managed>) {
        self.symbols.entry(address).or_insert(Symbol { binary, name, managed });
    }

    pub(super) fn image(&self, binary: Handle) -> Option<u64> {
        self.binaries.get(&binary).copied()
    }

    pub(super) fn symbol(&self, address: u64) -> Option<&Symbol> {
        self.symbols.get(&address)
    }

    /// The host pointer and the name of each managed variable in a fat binary.
    pub(super) fn managed_in(&self, binary: Handle) -> Vec<(u64, String)> {
        let managed = self.symbols.iter().filter(|(_, symbol)| symbol.binary == binary && symbol.managed.is_some());
        managed.map(|(&pointer, symbol)| (pointer, symbol.name.clone())).collect()
    }

    /// The latest few fat binaries, latest first. An executable's constructors run after its libraries'.
    pub(super) fn images(&self) -> Vec<u64> {
        self.binaries.values().rev().take(16).copied().collect()
    }
}
