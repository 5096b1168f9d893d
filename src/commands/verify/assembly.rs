//! A file of assembly, read once for each target that asks.

use crate::files::TextFile;
use lanesmith_ir::Module;
use lanesmith_isa::{Listing, ListingFunction, SyntaxError, Target};
use std::collections::HashMap;
use std::sync::Mutex;

/// By name; code before any label has none.
type Functions = HashMap<Option<String>, ListingFunction>;

pub struct Assembly {
    pub file: TextFile,
    read: Mutex<HashMap<Target, Functions>>,
}

impl Assembly {
    pub fn new(name: &str, text: String) -> Self {
        Self { file: TextFile { name: name.into(), text }, read: Mutex::default() }
    }

    /// The code under this label, or else any that has none.
    pub fn function(&self, name: &str, module: &Module, target: &Target) -> Option<ListingFunction> {
        let mut read = self.read.lock().expect("a panic has already ended the run");
        let functions = read.entry(*target).or_insert_with(|| by_name(Listing::read(&self.file.text, target), module));
        functions.get(&Some(name.to_owned())).or(functions.get(&None)).cloned()
    }

    pub fn line(&self, number: u32) -> Option<&str> {
        self.file.text.lines().nth((number as usize).checked_sub(1)?).map(str::trim)
    }
}

fn by_name(listing: Listing, module: &Module) -> Functions {
    let mut merged: Vec<ListingFunction> = Vec::new();
    for next in listing.functions {
        // Code runs on past a label that names no function.
        let is_inner = |earlier: &&mut ListingFunction| {
            !earlier.has_ended() && !module.definitions.iter().any(|own| Some(&own.name) == next.name.as_ref())
        };
        match merged.last_mut().filter(is_inner) {
            Some(earlier) => {
                earlier.program = earlier.program.clone().and_then(|start| Ok([start, next.program?].concat()));
                earlier.directives.extend(next.directives);
            }
            None => merged.push(next),
        }
    }
    let mut functions = Functions::new();
    for mut function in merged {
        if let Some(name) = function.name.as_ref().filter(|_| functions.contains_key(&function.name)) {
            let line = function
                .program
                .as_ref()
                .map_or_else(|error| error.line, |lines| lines.first().map_or(1, |line| line.number));
            function.program =
                Err(SyntaxError { line, message: format!("the label `{name}` is defined twice"), unsupported: false });
        }
        functions.insert(function.name.clone(), function);
    }
    functions
}
