//! Each crate reads from the bottom up: no circles of imports, and none from an upper layer.
//!
//! A name counts for the file that defines it, whichever module re-exports it. Unit tests do not count.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use syn::{
    Expr, ItemMod, ItemUse, Token, UseTree, Visibility,
    punctuated::Punctuated,
    visit::{self, Visit},
};

use crate::support::process::checkout;

/// Top-level modules, from the lowest layer up. One that is not named only has to be in no circle.
const LAYERS: &[(&str, &[&str])] = &[
    ("crates/ticklease-core", &["error key ids text url", "coordinator registry", "kit"]),
    (
        "crates/ticklease",
        &[
            "codec env singletons space",
            "record store update bell",
            "lease",
            "client work",
            "semaphore",
            "election job ledger",
            "builder revoke token",
        ],
    ),
    ("crates/ticklease-host", &["fork", "log", "runtime", "call", "connection", "client"]),
];

type Path = Vec<String>;
/// The modules that each module imports, by names such as `lease::term`.
type Graph = BTreeMap<String, BTreeSet<String>>;

#[derive(Default)]
struct File {
    children: Vec<String>,
    /// What each name that a `use` brings in stands for.
    aliases: BTreeMap<String, Path>,
    /// Every path in the file, but for those that it only re-exports.
    paths: Vec<Path>,
}

impl File {
    fn add_use(&mut self, mut path: Path, tree: &UseTree, is_reexport: bool) {
        let (name, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree, is_reexport);
            }
            UseTree::Group(group) => {
                let add = |tree| self.add_use(path.clone(), tree, is_reexport);
                return group.items.iter().for_each(add);
            }
            UseTree::Name(it) => (it.ident.to_string(), None),
            UseTree::Rename(it) => (it.ident.to_string(), Some(it.rename.to_string())),
            UseTree::Glob(_) => ("*".into(), None),
        };
        path.extend(Some(name).filter(|name| name != "self"));
        self.paths.extend((!is_reexport).then(|| path.clone()));
        let alias = alias.or(path.last().cloned()).filter(|alias| alias != "*");
        self.aliases.extend(alias.map(|alias| (alias, path)));
    }
}

impl Visit<'_> for File {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        let is_test = |attribute: &syn::Attribute| {
            attribute.parse_args::<syn::Ident>().is_ok_and(|condition| condition == "test")
        };
        match &item.content {
            _ if item.attrs.iter().any(is_test) => {}
            None => self.children.push(item.ident.to_string()),
            // An inline module is a part of this file, so its `super` is the file itself.
            Some(_) => {
                let mut inline = Self::default();
                visit::visit_item_mod(&mut inline, item);
                let outside = |path: Path| path[usize::from(path[0] == "super")..].to_vec();
                self.paths.extend(inline.paths.into_iter().map(outside));
            }
        }
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(Path::new(), &item.tree, !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Path = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        // A lone word in lower case may be a variable with the name of a module.
        if names.len() > 1 || names[0].starts_with(char::is_uppercase) {
            self.paths.push(names);
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
    }
}

#[derive(Default)]
struct Crate(BTreeMap<Path, File>);

impl Crate {
    /// Adds `module` and those below it. `read` gives the text of a file under `src`.
    fn load(&mut self, module: Path, read: &dyn Fn(&str) -> Option<String>) {
        let stem = if module.is_empty() { "lib".into() } else { module.join("/") };
        let text = read(&format!("{stem}.rs")).or_else(|| read(&format!("{stem}/mod.rs")));
        let mut file = File::default();
        file.visit_file(&syn::parse_file(&text.expect(&stem)).expect(&stem));
        for child in &file.children {
            self.load([&module[..], std::slice::from_ref(child)].concat(), read);
        }
        self.0.insert(module, file);
    }

    /// The module that defines what `path` names in `module`, unless another crate does.
    fn resolve(&self, module: &[String], path: &[String], is_start: bool) -> Option<Path> {
        let Some((name, rest)) = path.split_first() else { return Some(module.to_vec()) };
        let file = &self.0[module];
        let is_child = file.children.contains(name);
        let alias = file.aliases.get(name).filter(|alias| is_child || alias[0] != *name);
        match (name.as_str(), alias) {
            ("crate", _) => self.resolve(&[], rest, false),
            ("self", _) => self.resolve(module, rest, false),
            ("super", _) => self.resolve(module.split_last()?.1, rest, false),
            // A function can have the name of a module.
            (_, Some(alias)) if !is_child || rest.is_empty() => {
                self.resolve(module, &[alias, rest].concat(), true)
            }
            _ if is_child => self.resolve(&[module, &path[..1]].concat(), rest, false),
            _ => (!is_start).then(|| module.to_vec()),
        }
    }

    /// Modules that are deeper than `depth` count as a part of their parent.
    fn graph(&self, depth: usize) -> Graph {
        let name = |module: &Path| match &module[..module.len().min(depth)] {
            [] => "lib".to_owned(),
            names => names.join("::"),
        };
        let mut graph = Graph::new();
        for (module, file) in &self.0 {
            let imports = file.paths.iter().filter_map(|path| self.resolve(module, path, true));
            let others = imports.map(|it| name(&it)).filter(|other| *other != name(module));
            graph.entry(name(module)).or_default().extend(others);
        }
        graph
    }
}

/// A shortest chain of imports that leads from `from` to `to`.
fn chain(graph: &Graph, from: &str, to: &str) -> Option<String> {
    let (mut queue, mut seen) = (vec![(from, from.to_owned())], BTreeSet::new());
    while !queue.is_empty() {
        let (last, chain) = queue.remove(0);
        for next in graph[last].iter().filter(|next| seen.insert(*next)) {
            let chain = format!("{chain} -> {next}");
            if next == to {
                return Some(chain);
            }
            queue.push((next, chain));
        }
    }
    None
}

fn faults(read: &dyn Fn(&str) -> Option<String>, layers: &[&str]) -> BTreeSet<String> {
    let mut source = Crate::default();
    source.load(Path::new(), read);
    let (files, folders) = (source.graph(usize::MAX), source.graph(1));
    let mut faults = BTreeSet::new();
    for graph in [&files, &folders] {
        faults.extend(graph.keys().filter_map(|module| chain(graph, module, module)));
    }
    let modules = layers.iter().enumerate();
    let modules = modules.flat_map(|(level, names)| names.split(' ').map(move |it| (level, it)));
    for (level, lower) in modules.clone() {
        assert!(folders.contains_key(lower), "a layer names {lower}, which is no module");
        let uppers = modules.clone().filter(|(other, _)| *other > level);
        faults.extend(uppers.filter_map(|(_, upper)| chain(&folders, lower, upper)));
    }
    faults
}

#[test]
fn no_files_import_each_other_in_a_circle_and_no_layer_imports_one_above_it() {
    let crates = fs::read_dir(checkout().join("crates")).unwrap();
    let crates = crates.map(|entry| format!("crates/{}", entry.unwrap().file_name().display()));
    let mut found = Vec::new();
    for folder in crates.chain(["bindings/c".into(), "bindings/python".into()]) {
        let read = |file: &str| fs::read_to_string(checkout().join(&folder).join("src").join(file));
        let layers = LAYERS.iter().find(|(name, _)| *name == folder).map_or(&[][..], |it| it.1);
        let faults = faults(&|file| read(file).ok(), layers);
        found.extend(faults.iter().map(|chain| format!("{folder}: {chain}")));
    }
    assert!(found.is_empty(), "these imports go in a circle or upwards:\n{}", found.join("\n"));
}

#[test]
fn an_import_is_found_however_it_is_written() {
    let faults_with = |low: &str| {
        let read = |file: &str| {
            let text = match file {
                "lib.rs" => "mod low; mod mid; mod top; pub use mid::Thing as Renamed;",
                "low.rs" => low,
                "mid/mod.rs" => "mod a; mod b; pub use a::Thing; pub use b::Other;",
                "mid/a.rs" => "use crate::low::Base;",
                "mid/b.rs" | "top.rs" => "",
                _ => return None,
            };
            Some(text.to_owned())
        };
        faults(&read, &["low", "top"])
    };
    let cases = [
        ("use crate::Renamed;", "low -> mid::a -> low"),
        ("use super::{mid::{a::*}};", "low -> mid::a -> low"),
        ("use crate::mid::{self}; fn f(_: Vec<mid::Thing>) {}", "low -> mid::a -> low"),
        ("fn f() { assert!(crate::Renamed::new()) }", "low -> mid::a -> low"),
        ("use crate::mid::Other;", "low -> mid -> low"),
        ("fn f() { crate::top::run() }", "low -> top"),
        ("mod inline { use super::super::top; }", "low -> top"),
    ];
    for (low, expected) in cases {
        assert!(faults_with(low).contains(expected), "{low}: {:?}", faults_with(low));
    }
    let harmless = "mod inline { use super::top; } #[cfg(test)] mod tests { use crate::Renamed; }";
    assert_eq!(faults_with(harmless), BTreeSet::new());
}
