//! Comparing variable objects with the program.

use std::cmp::Reverse;

use lanedb_expr::Value;
use lanedb_session::{Result, Session};

use super::parts::Step;
use super::{LONGEST_LIST, Objects, View};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    In,
    Out,
    /// For good.
    Invalid,
}

/// What has become of an object.
pub struct Change {
    pub name: String,
    pub scope: Scope,
    /// If so its children are gone.
    pub has_new_type: bool,
    pub has_new_count: bool,
    pub new_children: Vec<String>,
}

impl Change {
    fn of(name: &str, scope: Scope) -> Change {
        Change { name: name.to_owned(), scope, has_new_type: false, has_new_count: false, new_children: Vec::new() }
    }
}

impl Objects {
    /// Updates the tree below the object called `name`, or with `None` every tree that isn't frozen, newest first.
    pub fn update(&mut self, session: &mut Session, name: Option<&str>) -> Result<Vec<Change>> {
        let mut roots: Vec<_> =
            self.roots.iter().filter(|(root, _)| name.is_none() && !self.by_name[*root].is_frozen).collect();
        roots.sort_by_key(|(_, root)| Reverse(root.order));
        let names: Vec<String> =
            roots.into_iter().map(|(name, _)| name.as_str()).chain(name).map(str::to_owned).collect();
        let mut changes = Vec::new();
        for name in names {
            session.check_interrupt()?;
            self.update_tree(session, &name, &mut changes)?;
        }
        Ok(changes)
    }

    fn update_tree(&mut self, session: &mut Session, name: &str, changes: &mut Vec<Change>) -> Result {
        let root_name = self.get(name)?.root.clone();
        let Some(root) = self.roots.get_mut(&root_name).filter(|root| !root.is_running(session)) else { return Ok(()) };
        root.check_code(session);
        if root.is_invalid {
            let object = self.get_mut(name)?;
            (object.ty, object.value) = (None, None);
            changes.push(Change::of(name, Scope::Invalid));
            return Ok(());
        }
        self.in_view(session, name, |objects, view| {
            let value = objects.present_value(view, name);
            let root = objects.roots.get_mut(name);
            let has_moved =
                root.is_some_and(|root| std::mem::replace(&mut root.is_in_scope, value.is_some()) != value.is_some());
            if name == root_name && value.is_none() {
                objects.by_name.entry(name.to_owned()).and_modify(|object| object.take(view, None));
                return changes.extend(has_moved.then(|| Change::of(name, Scope::Out)));
            }
            let mut waiting = vec![(name.to_owned(), value, has_moved)];
            while let Some((name, value, is_news)) = waiting.pop() {
                let children = objects.update_one(view, &name, value, is_news, changes);
                let thawed = children.into_iter().rev().filter(|(child, _)| !objects.by_name[child].is_frozen);
                waiting.extend(thawed.map(|(child, value)| (child, value, false)));
            }
        })
    }

    /// Gives the children that were there before, with their new values.
    fn update_one(
        &mut self,
        view: &View<'_>,
        name: &str,
        value: Option<Value>,
        is_news: bool,
        changes: &mut Vec<Change>,
    ) -> Vec<(String, Option<Value>)> {
        let Some(object) = self.by_name.get_mut(name) else { return Vec::new() };
        let (ty, text, was_read, dynamic) =
            (object.type_name(), object.text.clone(), object.value.is_some(), object.dynamic.clone());
        object.take(view, value);
        let mut change = Change::of(name, Scope::In);
        change.has_new_type = object.type_name() != ty;
        let has_own_value = !object.is_aggregate() || object.dynamic.is_some();
        let mut is_news = is_news
            | std::mem::take(&mut object.is_assigned)
            | (has_own_value && (object.text != text || object.value.is_some() != was_read))
            | (!object.is_listed && object.dynamic != dynamic);
        if change.has_new_type || object.dynamic.is_some() != dynamic.is_some() {
            object.is_listed &= !change.has_new_type;
            is_news = true;
            change.has_new_count = true;
            self.delete_children(name);
        }
        let object = &self.by_name[name];
        let children = match object.dynamic {
            Some(_) if object.is_listed => self.update_printed(view, name, &mut change),
            _ => {
                let value_of = |step: &Step| object.value.as_ref().and_then(|value| step.follow(view, value));
                object.children.values().map(|child| (child.clone(), value_of(&self.by_name[child].step))).collect()
            }
        };
        if is_news || change.has_new_count {
            changes.push(change);
        }
        children
    }

    /// Makes and deletes the children of a dynamic object, so that they are those that its printer now gives.
    fn update_printed(&mut self, view: &View<'_>, name: &str, change: &mut Change) -> Vec<(String, Option<Value>)> {
        let object = &self.by_name[name];
        let range = object.range.start..object.range.end.min(object.range.start.saturating_add(LONGEST_LIST));
        let (parts, more) = object.parts(view, range.clone());
        // From the first that has another name, as after an insertion in a map, all are made anew.
        let is_renamed = |(index, part): (u64, &super::parts::Part)| {
            object
                .children
                .get(&index)
                .filter(|child| self.by_name[*child].expression != part.expression)
                .map(|_| index)
        };
        let end =
            (range.start..).zip(&parts).find_map(is_renamed).or((!more).then_some(range.start + parts.len() as u64));
        let gone: Vec<String> =
            object.children.range(end.unwrap_or(u64::MAX)..).map(|(_, child)| child.clone()).collect();
        change.has_new_count |= !gone.is_empty();
        gone.iter().for_each(|child| _ = self.delete(child));
        let mut kept = Vec::new();
        for (index, part) in (range.start..).zip(parts) {
            match self.by_name[name].children.get(&index) {
                Some(child) => kept.push((child.clone(), part.value)),
                None => change.new_children.push(self.adopt(view, name, index, part)),
            }
        }
        change.has_new_count |= !change.new_children.is_empty();
        self.by_name.entry(name.to_owned()).and_modify(|object| object.dynamic.iter_mut().for_each(|own| own.1 = more));
        kept
    }
}
