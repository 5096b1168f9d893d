//! A file of assembly, read once for each target that asks.

use crate::VerifyError;
use crate::footprint::Body;
use lanesmith_asm::{AssemblyFile, MachineFunction};
use lanesmith_files::{Content, TextFile};
use lanesmith_ir::Module;
use lanesmith_isa::{Features, Listing, Target, suggestion};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

/// The functions by name. Code before any label has no name.
type Functions = HashMap<Option<String>, MachineFunction>;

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
    ) -> Option<(MachineFunction, Target)> {
        let code = self.function(name, module, target)?;
        let is_open = target.has(Features::GFX11_UP) && code.program.as_ref().is_err_and(|error| !error.unsupported);
        let other = is_open.then(|| target.with_true16(!target.has(Features::TRUE16)));
        let reread = other.and_then(|other| Some((self.function(name, module, &other)?, other)));
        reread.filter(|(code, _)| code.program.is_ok()).or(Some((code, *target)))
    }

    /// The code under this label, or else any that has none.
    pub fn function(&self, name: &str, module: &Module, target: &Target) -> Option<MachineFunction> {
        let mut read = self.read.lock().expect("a panic has already ended the run");
        let functions = read.entry(*target).or_insert_with(|| {
            let AssemblyFile { listing, functions } = self.parsed(module, target);
            let named = functions.into_iter().filter_map(|function| with_private_name(function, &listing, module));
            named.map(|function| (function.name.clone(), function)).collect()
        });
        functions.get(&Some(name.to_owned())).or(functions.get(&None)).cloned()
    }

    /// The error for a function that is not there.
    pub fn lacks(&self, name: &str, target: &Target) -> VerifyError {
        let read = self.read.lock().expect("a panic has already ended the run");
        let labels = read.get(target).into_iter().flat_map(|functions| functions.keys().flatten());
        let hint = suggestion(name, labels.map(String::as_str));
        VerifyError::MissingLabel { file: self.file.name.clone(), name: name.into(), hint }
    }

    /// The instructions of each function, whether or not they are modelled. Code before any label has the empty name.
    pub(crate) fn bodies(&self, module: &Module) -> HashMap<String, Body> {
        // Any processor will do, because an opaque instruction still has its operands.
        let file = self.parsed(module, &Target::baseline());
        let body = |function: &MachineFunction| {
            Some((function.name.clone().unwrap_or_default(), Body::of(file.lines(function))?))
        };
        file.functions.iter().filter_map(body).collect()
    }

    /// Code runs on past a label that names no function of the module.
    fn parsed(&self, module: &Module, target: &Target) -> AssemblyFile {
        let names: HashSet<_> = module.definitions.iter().map(|definition| definition.name.as_str()).collect();
        AssemblyFile::new(Listing::read(&self.file.text, target), |label| names.contains(label))
    }

    pub fn line(&self, number: u32) -> Option<&str> {
        self.file.line(number).map(str::trim)
    }
}

/// A private function has a local label, so its code seems to have none. That code must not stand for another function.
fn with_private_name(function: MachineFunction, listing: &Listing, module: &Module) -> Option<MachineFunction> {
    if function.name.is_some() {
        return Some(function);
    }
    let names: HashSet<_> = module.definitions.iter().map(|definition| definition.name.as_str()).collect();
    let named_by = |label: &str| names.get(label).or_else(|| names.get(label.strip_prefix(".L")?)).copied();
    let mut lines = listing.lines[..function.lines.end].iter().enumerate();
    match lines.find_map(|(index, line)| Some((index, named_by(line.label.as_deref()?)?))) {
        None => Some(function),
        Some((index, name)) if index <= function.lines.start => {
            Some(MachineFunction { name: Some(name.into()), ..function })
        }
        Some(_) => None,
    }
}
