//! No files import each other, directly or round a longer circle.
//!
//! A module and the modules inside it are one unit, so imports between those do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::UseTree;
use syn::visit::{self, Visit};

use super::layers::sources;

/// A module's path from the crate's root.
type Module = Vec<String>;

/// Every path that a file names, outside its inline modules, which are its tests.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_tree(&mut self, mut path: Vec<String>, tree: &UseTree) {
        match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                self.add_tree(path, &step.tree);
            }
            UseTree::Name(syn::UseName { ident })
            | UseTree::Rename(syn::UseRename { ident, .. }) => {
                path.push(ident.to_string());
                self.0.push(path);
            }
            UseTree::Glob(_) => self.0.push(path),
            UseTree::Group(group) => {
                group.items.iter().for_each(|tree| self.add_tree(path.clone(), tree));
            }
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

/// The file that `path` leads to, when it is written in the file `from`.
fn resolve(files: &BTreeMap<Module, String>, from: &Module, path: &[String]) -> Module {
    let mut module = from.clone();
    for name in path {
        match name.trim_start_matches("r#") {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            name => {
                module.push(name.to_owned());
                if !files.contains_key(&module) {
                    module.pop();
                    break;
                }
            }
        }
    }
    module
}

/// Each import that is a part of a circle, as `a -> b`.
fn imports_in_circles(files: &BTreeMap<Module, String>) -> Vec<String> {
    let mut imports = BTreeMap::<&Module, BTreeSet<Module>>::new();
    for (module, source) in files {
        let mut paths = Paths::default();
        paths.visit_file(&syn::parse_file(source).unwrap());
        let targets = paths.0.iter().map(|path| resolve(files, module, path));
        let is_apart = |other: &Module| !other.starts_with(module) && !module.starts_with(other);
        imports.insert(module, targets.filter(is_apart).collect());
    }
    let leads_to = |from: &Module, to: &Module| {
        let (mut seen, mut open) = (BTreeSet::new(), vec![from]);
        while let Some(module) = open.pop() {
            open.extend(imports[module].iter().filter(|next| seen.insert(*next)));
        }
        seen.contains(to)
    };
    let mut found = Vec::new();
    for (module, targets) in &imports {
        // Layers are in order, so a circle stays inside one top-level module.
        for target in targets.iter().filter(|it| it[0] == module[0] && leads_to(it, module)) {
            found.push(format!("{} -> {}", module.join("::"), target.join("::")));
        }
    }
    found
}

#[test]
fn no_files_import_each_other() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = BTreeMap::new();
    for file in sources(&src) {
        let name = file.strip_prefix(&src).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_str().unwrap().to_owned());
        let module: Module = parts.filter(|part| part != "mod").collect();
        if !module.iter().any(|part| part == "tests") {
            files.insert(module, fs::read_to_string(file).unwrap());
        }
    }
    assert!(files.len() > 100);
    assert_eq!(imports_in_circles(&files), [""; 0], "move what they share to a file below both");
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    let files = [
        ("top", "use self::a::A;"),
        ("top/a", "use super::{Shared, b::B};"),
        ("top/b", "fn f() { crate::top::c::g() }"),
        ("top/c", "use super::a as first; use super::d::*;"),
        ("top/d", "mod tests { use crate::top::c; }"),
    ];
    let files =
        files.map(|(name, code)| (name.split('/').map(String::from).collect(), code.into()));
    assert_eq!(
        imports_in_circles(&files.into()),
        ["top::a -> top::b", "top::b -> top::c", "top::c -> top::a"]
    );
}
