//! Checks two rules of style on the workspace's sources: the modules of a crate do not use each other in a circle, and
//! no name contains the word `own`.
//!
//! A module counts together with everything below it, so `a::x` may not use `b` if `b` uses `a::y`. A parent and its
//! children may use each other in one direction only, except that a child may name a type of its parent for which it
//! has an `impl` block. A re-export is not a use: a name belongs to the module that defines it.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The segments of a Rust path. The path of a module starts below the crate's root.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    /// The path of each name that a `use` item binds.
    imports: BTreeMap<String, Segments>,
    /// Every path that the module's code names.
    uses: Vec<Segments>,
    /// The types that have an `impl` block here.
    implemented: BTreeSet<String>,
}

#[derive(Default)]
struct Crate(BTreeMap<Segments, Module>);

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type().unwrap().is_dir() && name != "target" && !name.starts_with('.') {
            files.extend(rust_files(&entry.path()));
        } else if name.ends_with(".rs") {
            files.push(entry.path());
        }
    }
    files.sort();
    files
}

fn tokens_of(file: &Path) -> TokenStream {
    fs::read_to_string(file).unwrap().parse().unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

fn is_group(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter)
}

/// Every path in the tokens, with `a::{b, c}` expanded. Each comes with the name that it would bind in a `use` item.
fn paths(stream: TokenStream, prefix: &[String]) -> Vec<(String, Segments)> {
    let (tokens, mut found, mut path) = (Vec::from_iter(stream), Vec::new(), prefix.to_vec());
    for (index, token) in tokens.iter().enumerate() {
        match (token, &tokens[index + 1..]) {
            (TokenTree::Ident(segment), [a, b, ..]) if is_punct(a, ':') && is_punct(b, ':') => {
                path.push(segment.to_string());
                continue;
            }
            _ if is_punct(token, ':') => continue,
            (TokenTree::Group(group), _) => found.extend(paths(group.stream(), &path)),
            (TokenTree::Ident(last), rest) => {
                path.extend((last != "self").then(|| last.to_string()));
                let name = match rest {
                    [TokenTree::Ident(keyword), alias, ..] if keyword == "as" => Some(alias.to_string()),
                    _ => path.last().cloned(),
                };
                found.extend(name.map(|name| (name, path.clone())));
            }
            // A glob or a turbofish ends the path.
            (mark, _) if path.len() > prefix.len() => {
                found.push(("*".into(), [path.clone(), vec![mark.to_string()]].concat()))
            }
            _ => {}
        }
        path.truncate(prefix.len());
    }
    found
}

/// The type of an `impl` block: the last name of its header that is outside angle brackets.
fn implemented_type(header: &[TokenTree]) -> Option<String> {
    let (mut depth, mut last) = (0, None);
    for token in header {
        depth += i32::from(is_punct(token, '<')) - i32::from(is_punct(token, '>'));
        match token {
            TokenTree::Ident(name) if name == "where" => break,
            TokenTree::Ident(name) if depth == 0 => last = Some(name.to_string()),
            _ => {}
        }
    }
    last
}

impl Crate {
    /// Adds a module and all below it, but for those that only tests compile. `folder` holds the files of its children.
    fn read(&mut self, path: Segments, folder: &Path, stream: TokenStream) {
        let (tokens, mut module) = (Vec::from_iter(stream), Module::default());
        for item in tokens.split_inclusive(|token| is_punct(token, ';') || is_group(token, Delimiter::Brace)) {
            let start = item.iter().position(|token| matches!(token, TokenTree::Ident(word) if word != "pub"));
            let (head, item) = item.split_at(start.unwrap_or(item.len()));
            let head: Vec<_> = head.iter().map(|token| token.to_string().replace(' ', "")).collect();
            if head.iter().any(|token| token == "[cfg(test)]") {
                continue;
            }
            match item {
                [TokenTree::Ident(keyword), name, body] if keyword == "mod" => {
                    let folder = folder.join(name.to_string());
                    let file = Some(folder.with_extension("rs")).filter(|file| file.exists());
                    let stream = match body {
                        TokenTree::Group(inline) => inline.stream(),
                        _ => tokens_of(&file.unwrap_or(folder.join("mod.rs"))),
                    };
                    self.read([&path[..], &[name.to_string()]].concat(), &folder, stream);
                }
                [TokenTree::Ident(keyword), tree @ ..] if keyword == "use" => {
                    for (name, imported) in paths(tree.iter().cloned().collect(), &[]) {
                        module.uses.extend((!head.iter().any(|token| token == "pub")).then(|| imported.clone()));
                        module.imports.entry(name).or_insert(imported);
                    }
                }
                _ => {
                    if matches!(item, [TokenTree::Ident(keyword), ..] if keyword == "impl") {
                        module.implemented.extend(implemented_type(item));
                    }
                    module.uses.extend(paths(item.iter().cloned().collect(), &[]).into_iter().map(|(_, used)| used));
                }
            }
        }
        self.0.insert(path, module);
    }

    /// The module that defines what `path` names in the module `from`, and the name there. A name of another crate
    /// stays in the module that imports it.
    fn resolve(&self, from: &[String], path: &[String]) -> (Segments, String) {
        let Some((first, rest)) = path.split_first() else { return (from.to_vec(), String::new()) };
        let child = [from, std::slice::from_ref(first)].concat();
        match (first.as_str(), self.0[from].imports.get(first)) {
            ("crate", _) => self.resolve(&[], rest),
            ("super", _) => self.resolve(&from[..from.len().saturating_sub(1)], rest),
            ("self", _) => self.resolve(from, rest),
            _ if !rest.is_empty() && self.0.contains_key(&child) => self.resolve(&child, rest),
            (_, Some(imported)) if imported[0] != *first => self.resolve(from, &[imported, rest].concat()),
            (_, Some(imported)) if self.0.contains_key(&child) => self.resolve(&child, &imported[1..]),
            _ => (from.to_vec(), first.clone()),
        }
    }

    /// The uses between siblings, and between a parent and a child, each with the names behind it.
    fn edges(&self) -> BTreeMap<(Segments, Segments), BTreeSet<String>> {
        let mut edges = BTreeMap::<_, BTreeSet<_>>::new();
        for (user, module) in &self.0 {
            for (definer, name) in module.uses.iter().map(|path| self.resolve(user, path)) {
                let is_submodule = self.0.contains_key(&[&definer[..], std::slice::from_ref(&name)].concat());
                let extends_parent = user.starts_with(&definer) && module.implemented.contains(&name);
                // The path of `pub(super)` has no name.
                if definer != *user && !name.is_empty() && !is_submodule && !extends_parent {
                    let shared = user.iter().zip(&definer).take_while(|(a, b)| a == b).count();
                    let [from, to] = [user, &definer].map(|path| path[..path.len().min(shared + 1)].to_vec());
                    edges.entry((from, to)).or_default().insert(name);
                }
            }
        }
        edges
    }

    /// A line for each use that lies on a circle.
    fn circles(&self) -> Vec<String> {
        let edges = self.edges();
        let parent = |from: &Segments, to: &Segments| from.iter().zip(to).take_while(|(a, b)| a == b).count();
        let leads_back = |from: &Segments, to: &Segments| {
            let (mut reached, mut pending) = (BTreeSet::new(), vec![to]);
            while let Some(module) = pending.pop() {
                let onward = edges.keys().filter(|(a, b)| a == module && parent(a, b) == parent(from, to));
                pending.extend(onward.map(|(_, next)| next).filter(|&next| reached.insert(next)));
            }
            reached.contains(from)
        };
        let spelled = |path: &Segments| [&["crate".into()], &path[..]].concat().join("::");
        let on_circles = edges.iter().filter(|((from, to), _)| leads_back(from, to));
        on_circles.map(|((from, to), names)| format!("{} uses {}: {names:?}", spelled(from), spelled(to))).collect()
    }
}

fn circles_in(source: &str) -> Vec<String> {
    let mut modules = Crate::default();
    modules.read(Vec::new(), Path::new(""), source.parse().unwrap());
    modules.circles()
}

fn has_word_own(name: &str) -> bool {
    let in_camel_case = name.split("Own").skip(1).any(|rest| !rest.starts_with(char::is_lowercase));
    in_camel_case || name.split('_').any(|word| word.eq_ignore_ascii_case("own"))
}

#[test]
fn no_modules_of_a_crate_use_each_other_in_a_circle() {
    let (workspace, mut report) = (Path::new(env!("CARGO_MANIFEST_DIR")), String::new());
    let mut roots = rust_files(workspace);
    roots.retain(|file| file.ends_with("src/lib.rs") || file.ends_with("src/main.rs"));
    assert!(roots.len() > 10, "only {} crates were found", roots.len());
    for root in roots {
        let mut modules = Crate::default();
        modules.read(Vec::new(), root.parent().unwrap(), tokens_of(&root));
        let root = root.strip_prefix(workspace).unwrap().display();
        report.extend(modules.circles().iter().map(|line| format!("{root}: {line}\n")));
    }
    assert!(report.is_empty(), "move what these modules share into one that uses neither:\n{report}");
}

#[test]
fn no_name_contains_the_word_own() {
    let (workspace, mut report) = (Path::new(env!("CARGO_MANIFEST_DIR")), String::new());
    for file in rust_files(workspace).into_iter().filter(|file| !file.ends_with(file!())) {
        let names = paths(tokens_of(&file), &[]).into_iter().flat_map(|(_, path)| path);
        let names: BTreeSet<_> = names.filter(|name| has_word_own(name)).collect();
        let file = file.strip_prefix(workspace).unwrap().display();
        report.extend((!names.is_empty()).then(|| format!("{file}: {names:?}\n")));
    }
    assert!(report.is_empty(), "name these by their roles:\n{report}");
}

#[test]
fn circles_are_found_through_re_exports_and_submodules() {
    for circular in [
        "mod a { use crate::b::B; } mod b { fn f() { super::a::g() } }",
        "pub use {a::A, b::B as C}; mod a { use crate::C; } mod b { use crate::{A}; }",
        "mod a { mod x { use crate::b::B; } mod y {} } mod b { use crate::a::y::Y; }",
        "mod a { use crate::b::B; } mod b { use crate::c::C; } mod c { use crate::a; fn f() { a::g() } }",
        "mod a { mod x { use super::*; } fn f() { x::g() } }",
    ] {
        assert!(!circles_in(circular).is_empty(), "{circular}");
    }
    for layered in [
        "pub use a::A; mod a { use crate::B; } struct B;",
        "mod a { mod x { use super::T; impl<'t> T<'t> { pub(super) fn f() {} } } fn f() { x::g() } }",
        "mod a { use crate::b::B; } mod b { #[cfg(test)] mod tests { use crate::a::A; } }",
    ] {
        assert_eq!(circles_in(layered), [""; 0], "{layered}");
    }
}

#[test]
fn only_the_whole_word_own_counts() {
    assert_eq!(["own", "is_own_bank", "OWN", "OwnCost", "IsOwn"].map(has_word_own), [true; 5]);
    assert_eq!(["known", "to_owned", "Owner", "Down", "UNKNOWN"].map(has_word_own), [false; 5]);
}
