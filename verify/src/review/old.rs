//! The old side of a comparison: an llc, a lit test or a file of assembly.

use crate::{Assembly, CodeSource, Verifier, VerifyError};
use lanesmith_files::{Content, TextFile};
use lanesmith_ir::Module;
use lanesmith_llvm::{Invocation, Llc, lit};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

pub struct OldVersion {
    /// A lit test is checked against its own IR.
    test: Option<(TextFile, Module, Vec<Invocation>)>,
    code_source: CodeSource,
}

/// A name that is no file counts as a program, to be looked up on the PATH.
fn is_program(path: &Path) -> bool {
    let mut start = [0; 4];
    match std::fs::File::open(path) {
        _ if path == Path::new("-") => false,
        Ok(mut file) => {
            file.read_exact(&mut start).is_ok()
                && (start.starts_with(b"#!") || start.iter().any(|byte| matches!(byte, 0x7f | 0xcf | 0x90)))
        }
        Err(_) => path.extension().is_none_or(|extension| extension != "s" && extension != "ll"),
    }
}

/// The RUN line of the old file that compiles as `new` does, or else one for the same processor.
fn counterpart(new: &Invocation, old: &[Invocation]) -> Invocation {
    let selector = |run: &Invocation| {
        run.flags
            .iter()
            .any(|flag| matches!(flag.trim_start_matches('-'), "global-isel" | "global-isel=1" | "global-isel=true"))
    };
    let likeness = |run: &&Invocation| {
        [
            selector(run) == selector(new),
            run.target.mattr == new.target.mattr,
            run.flags == new.flags,
            run.target.mtriple == new.target.mtriple,
        ]
    };
    let best = old.iter().rev().filter(|run| run.target.mcpu == new.target.mcpu).max_by_key(likeness);
    let prefixes = if old.is_empty() { vec!["CHECK".into()] } else { Vec::new() };
    let obstacle = (!old.is_empty()).then(|| "the old file has no RUN line for this processor".into());
    best.cloned().unwrap_or(Invocation { prefixes, obstacle, ..new.clone() })
}

impl OldVersion {
    pub fn open(path: &Path, new: &Verifier) -> Result<Self, VerifyError> {
        if is_program(path) {
            return Ok(Self { test: None, code_source: CodeSource::Llc(Llc::find(Some(path), new.timeout)?.into()) });
        }
        let file = TextFile::read(path, Content::Anything)?;
        if file.text.lines().any(|line| line.trim_start().starts_with("define ")) {
            return Self::of_test(file.keeping(Content::Ir)?.module_like(new.source)?);
        }
        let file = file.keeping(Content::Assembly)?;
        Ok(Self {
            test: None,
            code_source: CodeSource::File(Arc::new(Assembly::new(&file.name, file.part_for(new.source)))),
        })
    }

    pub(super) fn of_test(file: TextFile) -> Result<Self, VerifyError> {
        let (module, run_lines) = (file.module()?, lit::invocations(&file.text));
        Ok(Self { test: Some((file, module, run_lines)), code_source: CodeSource::CheckLines })
    }

    pub(super) fn verifier<'a>(&'a self, new: &Verifier<'a>) -> Verifier<'a> {
        let (source, module) = self.test.as_ref().map_or((new.source, new.module), |(file, module, _)| (file, module));
        Verifier { source, module, code_source: self.code_source.clone(), timeout: new.timeout }
    }

    /// How the old side was compiled, when the new one is compiled so.
    pub(super) fn invocation(&self, new: &Invocation) -> Invocation {
        self.test.as_ref().map_or_else(|| new.clone(), |(.., run_lines)| counterpart(new, run_lines))
    }
}
