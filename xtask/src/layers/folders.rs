//! Circles among the folders of one crate.
//!
//! A folder uses another if its code, tests aside, has a path that leads into the other: directly, or through a name
//! that the crate's root imports from it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// Describes each set of folders that reach each other, with the paths that make it so. `root` is `lib.rs` or `main.rs`.
pub fn circles(root: &Path) -> Result<Vec<String>> {
    let source = root.parent().context("a crate's root is in no folder")?;
    let mut tree = ModuleTree::default();
    tree.read_file(root, &[], source)?;

    let is_folder = |name: &str| source.join(name).is_dir();
    let mut graph = DiGraphMap::<&str, BTreeSet<String>>::new();
    for (module, path) in &tree.paths {
        let Some(user) = module.first().filter(|name| is_folder(name)) else { continue };
        let Some(name) = name_in_root(module, path) else { continue };
        for used in tree.modules_behind(name).into_iter().filter(|used| used != user && is_folder(used)) {
            let mut uses = graph.remove_edge(user, used).unwrap_or_default();
            uses.insert(format!("{} in {}", path.last().unwrap_or(user), module.join("::")));
            graph.add_edge(user, used, uses);
        }
    }
    let describe = |mut circle: Vec<&str>| {
        circle.sort_unstable();
        let edges = graph.all_edges().filter(|(user, used, _)| circle.contains(user) && circle.contains(used));
        let edges = edges.map(|(user, used, uses)| {
            format!("\n  {user} uses {used}: {}", Vec::from_iter(uses.iter().map(String::as_str)).join(", "))
        });
        circle.join(", ") + &String::from_iter(BTreeSet::from_iter(edges))
    };
    Ok(tarjan_scc(&graph).into_iter().filter(|circle| circle.len() > 1).map(describe).collect())
}

/// The name that `path`, written in `module`, looks up in the crate's root, if it goes through the root.
fn name_in_root<'a>(module: &[String], path: &'a [String]) -> Option<&'a str> {
    let skipped = match path.first()?.as_str() {
        "crate" => 1,
        "self" if module.is_empty() => 1,
        _ if path.iter().take_while(|segment| *segment == "super").count() == module.len() => module.len(),
        _ => return None,
    };
    path.get(skipped).map(String::as_str)
}

/// What a crate's source says about names. Modules and paths are lists of segments, and a glob ends in `*`.
#[derive(Default)]
struct ModuleTree {
    /// Every path, after the module that it is written in.
    paths: Vec<(Vec<String>, Vec<String>)>,
    /// The root's imports: the name that each gives, and its path.
    root_imports: Vec<(String, Vec<String>)>,
    /// The names that each top-level module, or a module inside it, declares for others to see.
    names: BTreeMap<String, BTreeSet<String>>,
}

impl ModuleTree {
    /// The top-level modules that a name in the root stands for, or comes from.
    fn modules_behind(&self, name: &str) -> Vec<&str> {
        let mut modules = Vec::from_iter(self.names.keys().filter(|module| name == "*" || *module == name));
        for (imported, path) in &self.root_imports {
            if let Some((module, names)) = name_in_root(&[], path).and_then(|first| self.names.get_key_value(first))
                && (imported == name || imported == "*" && names.contains(name))
            {
                modules.push(module);
            }
        }
        modules.into_iter().map(String::as_str).collect()
    }

    /// Reads `module`, whose own modules are in `folder`.
    fn read_file(&mut self, file: &Path, module: &[String], folder: &Path) -> Result<()> {
        let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        let syntax = syn::parse_file(&text).with_context(|| format!("cannot parse {}", file.display()))?;
        self.read_items(&syntax.items, module, folder)
    }

    fn read_items(&mut self, items: &[Item], module: &[String], folder: &Path) -> Result<()> {
        for item in items {
            let mut found = Paths::default();
            match item {
                Item::Mod(child) if child.attrs.iter().any(is_for_tests) => {}
                Item::Mod(child) => {
                    let name = child.ident.to_string();
                    let folder = folder.join(&name);
                    let module = [module, &[name]].concat();
                    self.names.entry(module[0].clone()).or_default();
                    let file = Some(folder.join("mod.rs")).filter(|file| file.exists());
                    match &child.content {
                        Some((_, items)) => self.read_items(items, &module, &folder)?,
                        None => self.read_file(&file.unwrap_or(folder.with_extension("rs")), &module, &folder)?,
                    }
                }
                _ => found.visit_item(item),
            }
            self.paths.extend(found.paths.into_iter().map(|path| (module.to_vec(), path)));
            match module.first() {
                None if matches!(item, Item::Use(_)) => self.root_imports.extend(found.imports),
                None => {}
                Some(top) => self.names.entry(top.clone()).or_default().extend(public_name(item)),
            }
        }
        Ok(())
    }
}

fn is_for_tests(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("cfg") && attribute.parse_args::<syn::Ident>().is_ok_and(|word| word == "test")
}

/// The name that an item declares, if other modules can see it.
fn public_name(item: &Item) -> Option<String> {
    let (visibility, name) = match item {
        Item::Const(item) => (&item.vis, &item.ident),
        Item::Enum(item) => (&item.vis, &item.ident),
        Item::Fn(item) => (&item.vis, &item.sig.ident),
        Item::Static(item) => (&item.vis, &item.ident),
        Item::Struct(item) => (&item.vis, &item.ident),
        Item::Trait(item) => (&item.vis, &item.ident),
        Item::Type(item) => (&item.vis, &item.ident),
        Item::Union(item) => (&item.vis, &item.ident),
        _ => return None,
    };
    (!matches!(visibility, syn::Visibility::Inherited)).then(|| name.to_string())
}

/// The paths in one item.
#[derive(Default)]
struct Paths {
    paths: Vec<Vec<String>>,
    imports: Vec<(String, Vec<String>)>,
}

impl Paths {
    fn read_import(&mut self, prefix: &[String], tree: &UseTree) {
        let (last, name) = match tree {
            UseTree::Path(path) => return self.read_import(&[prefix, &[path.ident.to_string()]].concat(), &path.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.read_import(prefix, tree)),
            UseTree::Name(name) => (name.ident.to_string(), name.ident.to_string()),
            UseTree::Rename(rename) => (rename.ident.to_string(), rename.rename.to_string()),
            UseTree::Glob(_) => ("*".to_owned(), "*".to_owned()),
        };
        let path = [prefix, &[last]].concat();
        self.paths.push(path.clone());
        self.imports.push((name, path));
    }

    /// A macro's body has no syntax yet, so any words with colons between them are taken for a path.
    fn read_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match &token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(word) if colons == 2 => path.push(word.to_string()),
                TokenTree::Ident(word) => self.paths.push(std::mem::replace(&mut path, vec![word.to_string()])),
                TokenTree::Group(group) => self.read_tokens(group.stream()),
                _ => {}
            }
            colons = 0;
        }
        self.paths.push(path);
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if !item.attrs.iter().any(is_for_tests) {
            self.read_import(&[], &item.tree);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.read_tokens(call.tokens.clone());
    }

    /// `pub(in crate::folder)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The circles of a crate whose folder `upper` uses `lower`, if `lower/inner.rs` has this code.
    fn circles_with(code: &str) -> Result<Vec<String>> {
        let source = tempfile::tempdir()?;
        for (name, text) in [
            ("lib.rs", "mod lower; mod upper; pub use upper::Top as Renamed; pub use self::upper::*;"),
            ("upper/mod.rs", "pub struct Top(crate::lower::Bottom);"),
            ("lower/mod.rs", "mod inner; pub struct Bottom;"),
            ("lower/inner.rs", code),
        ] {
            let path = source.path().join(name);
            std::fs::create_dir_all(path.with_file_name(""))?;
            std::fs::write(path, text)?;
        }
        circles(&source.path().join("lib.rs"))
    }

    #[test]
    fn every_way_to_name_another_folder_closes_a_circle() -> Result<()> {
        let circle = "lower, upper\n  lower uses upper: Top in lower::inner\n  upper uses lower: Bottom in upper";
        assert_eq!(circles_with("use crate::upper::Top;")?, [circle]);
        for code in [
            "use crate::{lower::Bottom, Renamed};",
            "use crate::Top;",
            "use crate::*;",
            "fn f(_: Vec<super::super::upper::Top>) {}",
            "fn f() { vec![S { field: crate::Renamed::new() }]; }",
        ] {
            assert_eq!(circles_with(code)?.len(), 1, "{code}");
        }
        for code in ["use super::*;", "use std::upper::Top;", "#[cfg(test)] mod tests { use crate::Top; }"] {
            assert_eq!(circles_with(code)?, [""; 0], "{code}");
        }
        Ok(())
    }
}
