//! A file of assembly, read once for each target that asks.

use crate::VerifyError;
use crate::footprint::Body;
use lanesmith_abi::Environment;
use lanesmith_asm::{AssemblyFile, MachineFunction};
use lanesmith_files::{Content, TextFile};
use lanesmith_ir::{Flow, Module, Problem};
use lanesmith_isa::{Features, Item, Line, Listing, SyntaxError, Target, suggestion};
use lanesmith_refinement::{Judgement, Subject, WholeFile};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

self_cell::self_cell!(
    struct Prepared {
        owner: AssemblyFile,
        #[not_covariant]
        dependent: WholeFile,
    }
);

/// The file as one target reads it.
struct Reading {
    file: Prepared,
    /// The index of each function by its name. Code before any label has no name.
    indices: HashMap<Option<String>, usize>,
}

/// One function of a file.
pub struct Listed {
    reading: Arc<Reading>,
    pub(crate) index: usize,
}

impl Listed {
    pub(crate) fn file(&self) -> &AssemblyFile {
        self.reading.file.borrow_owner()
    }

    pub fn code(&self) -> &MachineFunction {
        &self.file().functions[self.index]
    }

    /// Checks the code against a function with all its blocks.
    pub fn check(&self, flow: &Flow, environment: Environment, deadline: Instant) -> Result<Judgement, Problem> {
        let subject = Subject { flow, file: self.file(), index: self.index, environment };
        self.reading.file.with_dependent(|file, whole| lanesmith_refinement::check(subject, (file, whole), deadline))
    }

    /// The first line outside inline assembly that is no instruction of the target.
    pub(crate) fn invalid_line(&self) -> Option<&SyntaxError> {
        let (code, mut inline, mut is_inline) = (self.code(), HashSet::new(), false);
        let mut errors = Vec::from_iter(code.program.as_ref().err());
        for (line, number) in self.file().lines(code).iter().zip(code.lines.start as u32 + 1..) {
            is_inline = line.comment() == "#ASMSTART" || is_inline && line.comment() != "#ASMEND";
            inline.extend(is_inline.then_some(number));
            errors.extend(if let Item::Opaque(_, error) = &line.item { Some(error) } else { None });
        }
        errors.into_iter().find(|error| !error.unsupported && !inline.contains(&error.line))
    }
}

pub struct Assembly {
    pub file: TextFile,
    /// The processor and features in its `.amdgcn_target`.
    pub target_id: Option<String>,
    read: Mutex<HashMap<Target, Arc<Reading>>>,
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
    pub fn function_in_either_syntax(&self, name: &str, module: &Module, target: &Target) -> Option<(Listed, Target)> {
        let listed = self.function(name, module, target)?;
        let is_open = target.has(Features::GFX11_UP) && listed.invalid_line().is_some();
        let other = is_open.then(|| target.with_true16(!target.has(Features::TRUE16)));
        let reread = other.and_then(|other| Some((self.function(name, module, &other)?, other)));
        reread.filter(|(listed, _)| listed.invalid_line().is_none()).or(Some((listed, *target)))
    }

    /// The code under this label, or else any that has none.
    pub fn function(&self, name: &str, module: &Module, target: &Target) -> Option<Listed> {
        let mut read = self.read.lock().expect("a panic has already ended the run");
        let reading = read.entry(*target).or_insert_with(|| {
            let (mut file, mut indices) = (parsed(&self.file.text, module, target), HashMap::new());
            for (index, function) in file.functions.iter_mut().enumerate() {
                if let Some(name) = name_of(function, &file.listing, module) {
                    function.name.clone_from(&name);
                    indices.insert(name, index);
                }
            }
            Arc::new(Reading { file: Prepared::new(file, |_| WholeFile::default()), indices })
        });
        let &index = reading.indices.get(&Some(name.to_owned())).or(reading.indices.get(&None))?;
        Some(Listed { reading: reading.clone(), index })
    }

    /// The error for a function that is not there.
    pub fn lacks(&self, name: &str, target: &Target) -> VerifyError {
        let read = self.read.lock().expect("a panic has already ended the run");
        let labels = read.get(target).into_iter().flat_map(|reading| reading.indices.keys().flatten());
        let hint = suggestion(name, labels.map(String::as_str));
        VerifyError::MissingLabel { file: self.file.name.clone(), name: name.into(), hint }
    }

    /// The instructions of each function, whether or not they are modelled. Code before any label has the empty name.
    pub(crate) fn bodies(&self, module: &Module) -> HashMap<String, Body> {
        // Any processor will do, because an opaque instruction still has its operands.
        let file = parsed(&self.file.text, module, &Target::baseline());
        let body = |function: &MachineFunction| {
            Some((function.name.clone().unwrap_or_default(), Body::of(file.lines(function))?))
        };
        file.functions.iter().filter_map(body).collect()
    }

    pub fn line(&self, number: u32) -> Option<&str> {
        self.file.line(number).map(str::trim)
    }
}

/// Code runs on past a label that names no function of the module.
pub(crate) fn parsed(text: &str, module: &Module, target: &Target) -> AssemblyFile {
    let names: HashSet<_> = module.definitions.iter().map(|definition| definition.name.as_str()).collect();
    AssemblyFile::new(Listing::read(text, target), |label| names.contains(label))
}

/// A private function has a local label, so its code seems to have none. That code must not stand for another function.
fn name_of(function: &MachineFunction, listing: &Listing, module: &Module) -> Option<Option<String>> {
    if function.name.is_some() {
        return Some(function.name.clone());
    }
    let names: HashSet<_> = module.definitions.iter().map(|definition| definition.name.as_str()).collect();
    let named_by = |label: &str| names.get(label).or_else(|| names.get(label.strip_prefix(".L")?)).copied();
    let mut lines = listing.lines[..function.lines.end].iter().enumerate();
    match lines.find_map(|(index, line)| Some((index, named_by(line.label.as_deref()?)?))) {
        None => Some(None),
        Some((index, name)) if index <= function.lines.start => Some(Some(name.into())),
        Some(_) => None,
    }
}

/// The modelled statements of a function.
pub(crate) fn statements(file: &AssemblyFile, index: usize) -> Vec<Line> {
    let lines = file.lines(&file.functions[index]).iter();
    Line::numbered(
        lines.filter_map(
            |line| if let Item::Statement(statement) = &line.item { Some(statement.clone()) } else { None },
        ),
    )
}
