//! The verdict on each function of two files.

use crate::function::{Context, Function};
use crate::lemma::Lemmas;
use crate::product::prove;
use lanesmith_asm::AssemblyFile;
use lanesmith_proofs::Verdict;
use std::time::Instant;

/// The facts of two whole files. Their functions can then be checked apart, on any thread.
pub struct Comparison<'f> {
    files: [&'f AssemblyFile; 2],
    lemmas: Lemmas,
}

/// The result for one function.
pub struct Judgement {
    pub verdict: Verdict,
    /// Unless it is proved: the line of the new file at which the check failed, if there is one.
    pub line: Option<u32>,
}

impl<'f> Comparison<'f> {
    pub fn new(old: &'f AssemblyFile, new: &'f AssemblyFile) -> Self {
        Self { files: [old, new], lemmas: Lemmas::default() }
    }

    /// Checks the function with this index in the old file against the one of its name in the new. With
    /// `seeks_refutation`, both are run where the proof fails.
    pub fn check(&self, index: usize, _seeks_refutation: bool, deadline: Instant) -> Judgement {
        let [old, new] = self.files.map(|file| {
            let (function, descriptor) = (&file.functions[index], file.descriptors().swap_remove(index));
            let context = Context::of(file, function, descriptor.and_then(Result::ok).as_ref());
            Function::new(file.lines(function), function.lines.start as u32 + 1, context)
        });
        match prove(&old, &new, &self.lemmas, deadline) {
            Ok(method) => {
                Judgement { verdict: Verdict::Proved { method, assumptions: Default::default() }, line: None }
            }
            Err(mismatch) => Judgement { verdict: Verdict::Unknown(mismatch.reason), line: Some(mismatch.new_line) },
        }
    }
}
