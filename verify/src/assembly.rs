//! A file of assembly, read once for each target that asks.

use crate::VerifyError;
use lanesmith_files::{Content, TextFile};
use lanesmith_ir::Module;
use lanesmith_isa::{Features, Listing, ListingFunction, SyntaxError, Target, suggestion};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

/// By name; code before any label has none.
type Functions = HashMap<Option<String>, ListingFunction>;

pub struct Assembly {
    pub file: TextFile,
    /// The processor and features in its `.amdgcn_target`.
    pub target_id: Option<String>,
    read: Mutex<HashMap<Target, Functions>>,
}

impl Assembly {
    pub fn new(name: &str, text: String) -> Self {
        Self::of(TextFile::new(name, text))
    }

    fn of(file: TextFile) -> Self {
        Self { target_id: Listing::target_id(&file.text).map(str::to_owned), file, read: Mutex::default() }
    }

    pub fn read(path: &Path) -> Result<Arc<Self>, VerifyError> {
        let file = TextFile::read(path, Content::Assembly)?;
        if file.text.trim().is_empty() {
            return Err(VerifyError::NoInstruction(file.name));
        }
        Ok(Arc::new(Self::of(file)))
    }

    /// Whether LLVM names register halves by default depends on its version, so its output may be in either syntax.
    pub fn function_in_either_syntax(
        &self,
        name: &str,
        module: &Module,
        target: &Target,
    ) -> Option<(ListingFunction, Target)> {
        let code = self.function(name, module, target)?;
        let is_open = target.has(Features::GFX11_UP) && code.program.as_ref().is_err_and(|error| !error.unsupported);
        let attributes =
            format!("{},{}real-true16", target.attributes(), if target.has(Features::TRUE16) { '-' } else { '+' });
        let other = Target::new(target.name(), &attributes).ok().filter(|_| is_open);
        let other = other.map(|other| other.assuming(target.assumptions()));
        let reread = other.and_then(|other| Some((self.function(name, module, &other)?, other)));
        reread.filter(|(code, _)| code.program.is_ok()).or(Some((code, *target)))
    }

    /// The code under this label, or else any that has none.
    pub fn function(&self, name: &str, module: &Module, target: &Target) -> Option<ListingFunction> {
        let mut read = self.read.lock().expect("a panic has already ended the run");
        let functions = read.entry(*target).or_insert_with(|| by_name(Listing::read(&self.file.text, target), module));
        functions.get(&Some(name.to_owned())).or(functions.get(&None)).cloned()
    }

    /// The error for a function that is not there.
    pub fn lacks(&self, name: &str, target: &Target) -> VerifyError {
        let read = self.read.lock().expect("a panic has already ended the run");
        let labels = read.get(target).into_iter().flat_map(|functions| functions.keys().flatten());
        let hint = suggestion(name, labels.map(String::as_str));
        VerifyError::MissingLabel { file: self.file.name.clone(), name: name.into(), hint }
    }

    /// The lines of each function as they are written, whether or not they are modelled, but without directives.
    /// Code before any label has the empty name.
    pub fn bodies<'m>(&self, module: &'m Module) -> HashMap<&'m str, Vec<&str>> {
        let names: HashSet<_> = module.definitions.iter().map(|definition| definition.name.as_str()).collect();
        let (mut bodies, mut current) = (HashMap::<_, Vec<_>>::new(), Some(""));
        for line in self.file.text.lines().map(str::trim) {
            let code = line.split(';').next().unwrap_or_default().trim_end();
            match Listing::split_label(line).0.as_deref() {
                Some(label) if names.contains(label) => current = names.get(label).copied(),
                Some(label) if label.starts_with(".Lfunc_end") || line.starts_with('"') => current = None,
                None if code.starts_with(".size") || code.starts_with(".amdgpu_") && code.ends_with("metadata") => {
                    current = None
                }
                None if !code.is_empty() && !code.starts_with('.') => {
                    current.into_iter().for_each(|name| bodies.entry(name).or_default().push(line));
                }
                _ => {}
            }
        }
        bodies
    }

    pub fn line(&self, number: u32) -> Option<&str> {
        self.file.line(number).map(str::trim)
    }
}

fn by_name(listing: Listing, module: &Module) -> Functions {
    let names: HashSet<_> = module.definitions.iter().map(|definition| &definition.name).collect();
    let mut merged: Vec<ListingFunction> = Vec::new();
    for next in listing.functions {
        // Code runs on past a label that names no function.
        let is_function = next.name.as_ref().is_some_and(|name| names.contains(name));
        match merged.last_mut().filter(|earlier| !earlier.has_ended() && !is_function) {
            Some(earlier) => earlier.append(next),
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
