//! Data flows one way: a module uses only those before it.

use std::path::Path;

use syn::visit::Visit;

use crate::support::ROOT;

/// Each module may use those on earlier lines. Modules on one line may not use each other.
const LAYERS: &[&[&str]] = &[
    &["units", "text"],
    &["abi"],
    &["problem"],
    &["model"],
    &["load::graph", "load::options"],
    &["load::link", "load::object"],
    &["load::dwarf::decode"],
    &["load::dwarf::identity"],
    &["load::dwarf::build"],
    &["load::dwarf::schedule", "load::dwarf::resolve"],
    &["load::dwarf"],
    &["load"],
    &["analysis::layout"],
    &["analysis"],
    &["compare"],
    &["gate"],
    &["report"],
    &["cli"],
];

/// Libraries that only some modules may use.
const CONFINED: &[(&str, &[&str])] = &[
    ("gimli", &["load::dwarf"]),
    ("object", &["load::object"]),
    ("clap", &["cli"]),
    ("anyhow", &["cli"]),
    ("std::fs", &["load::object", "gate", "cli"]),
    ("std::env", &["cli"]),
];

/// Every path that a file names, with `use` groups expanded and `self` and `super` resolved.
struct Paths {
    module: Vec<String>,
    found: Vec<String>,
}

impl Paths {
    fn of(module: &str, source: &str) -> Vec<String> {
        let module = module.split("::").map(String::from).collect();
        let mut paths = Paths { module, found: Vec::new() };
        let file =
            syn::parse_file(source).unwrap_or_else(|error| panic!("{:?}: {error}", paths.module));
        paths.visit_file(&file);
        paths.found
    }

    fn add(&mut self, steps: Vec<String>) {
        let mut path = Vec::new();
        if matches!(&*steps[0], "self" | "super") {
            path = [&["crate".to_owned()], &self.module[..]].concat();
        }
        for step in steps {
            match &*step {
                "self" => {}
                "super" => _ = path.pop(),
                _ => path.push(step),
            }
        }
        self.found.push(path.join("::"));
    }

    fn add_tree(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            syn::UseTree::Name(name) => self.add(with(&name.ident)),
            syn::UseTree::Rename(rename) => self.add(with(&rename.ident)),
            syn::UseTree::Glob(_) => self.add(prefix.to_vec()),
            syn::UseTree::Group(group) => {
                group.items.iter().for_each(|item| self.add_tree(prefix, item))
            }
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.add(path.segments.iter().map(|step| step.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// A module with a body is a module of tests, which may use any layer to set itself up.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    /// `pub(super)` and `pub(in ..)` use nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// The innermost of `LAYERS` that holds a path, with its line.
fn layer_of(path: &str) -> Option<(usize, &'static str)> {
    let layers = LAYERS.iter().enumerate();
    layers
        .flat_map(|(line, layers)| layers.iter().map(move |&layer| (line, layer)))
        .filter(|(_, layer)| is_within(path, layer))
        .max_by_key(|(_, layer)| layer.len())
}

/// The paths in a module's source that it may not use.
fn breaches(module: &str, source: &str) -> Vec<String> {
    let own = layer_of(module).unwrap_or_else(|| panic!("{module} is in no layer"));
    let is_breach = |path: &String| match path.strip_prefix("crate::") {
        // What is in no layer is a re-export of the crate's root, which could hide any.
        Some(inner) => layer_of(inner).is_none_or(|used| used != own && used.0 >= own.0),
        None => CONFINED.iter().any(|(library, users)| {
            is_within(path, library) && !users.iter().any(|user| is_within(module, user))
        }),
    };
    Paths::of(module, source).into_iter().filter(is_breach).collect()
}

/// The name and the source of every module in a folder, but for the tests and the crate's roots.
fn modules(folder: &Path, parent: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let name = format!("{parent}::{stem}");
        let name = name.trim_start_matches("::").trim_end_matches("::mod");
        if stem == "tests" || matches!(name, "lib" | "main") {
            continue;
        }
        if path.is_dir() {
            found.extend(modules(&path, name));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push((name.to_owned(), std::fs::read_to_string(&path).unwrap()));
        }
    }
    found
}

#[test]
fn no_module_uses_a_later_one() {
    let modules = modules(&Path::new(ROOT).join("src"), "");
    for layer in LAYERS.concat() {
        assert!(modules.iter().any(|(name, _)| name == layer), "there is no module {layer}");
    }
    let mut all = Vec::new();
    for (name, source) in &modules {
        all.extend(breaches(name, source).iter().map(|path| format!("{name} uses {path}")));
    }
    assert!(all.is_empty(), "{all:#?}");
}

#[test]
fn every_way_to_name_a_later_module_is_caught() {
    for (source, breach) in [
        ("use crate::report::Look;", "crate::report::Look"),
        ("use crate::{model::Program, report::{self as r}};", "crate::report"),
        ("use crate::{\n    gate::*,\n};", "crate::gate"),
        ("use super::super::dwarf::Reader;", "crate::load::dwarf::Reader"),
        ("use crate::load::object::Binary;", "crate::load::object::Binary"),
        ("fn f() { crate::cli::main(); }", "crate::cli::main"),
        ("use crate::LoadError;", "crate::LoadError"),
        ("use std::{fs, io};", "std::fs"),
        ("fn f(_: Vec<gimli::DwAt>) {}", "gimli::DwAt"),
    ] {
        assert_eq!(breaches("load::link::merge", source), [breach]);
    }
}
