//! Runs every check on one function.

use crate::addresses::Survey;
use crate::descriptor::{self, DESCRIPTOR};
use crate::findings::Findings;
use crate::ordering::Depth;
use crate::subject::Subject;
use crate::subroutines::Subroutines;
use crate::unwritten::{Faults, Unwritten};
use crate::usage::{Bank, Usage};
use crate::values::{Setting, Values};
use crate::{gaps, memory, ordering};
use lanesmith_asm::{Addresses, AssemblyFile, Dataflow, Descriptor, solve};
use lanesmith_isa::{Directive, Linkage, Register, SourceLine, SymbolType, SyntaxError};
use rustc_hash::FxHashSet;

/// One unwritten register may hide another in a value, so the search is repeated, at most this often.
const MAX_ROUNDS: usize = 8;

/// The facts of a whole file. Its functions can then be checked apart, on any thread.
pub struct Linter<'f> {
    file: &'f AssemblyFile,
    descriptors: Vec<Option<Result<Descriptor, SyntaxError>>>,
    usages: Vec<Usage>,
    /// The symbols that are global or typed as functions, and so keep the calling convention.
    declared: FxHashSet<&'f str>,
    subroutines: Subroutines<'f>,
}

impl<'f> Linter<'f> {
    pub fn new(file: &'f AssemblyFile) -> Self {
        let declared = file.listing.lines.iter().filter_map(|line| match line.directive()? {
            Directive::Type(name, SymbolType::Function) | Directive::Linkage(Linkage::Global | Linkage::Weak, name) => {
                Some(name.as_str())
            }
            _ => None,
        });
        let declared = declared.collect();
        let subroutines = Subroutines::of_file(file, &declared);
        Self { file, descriptors: file.descriptors(), usages: Usage::of_file(file), declared, subroutines }
    }

    /// The indices of the file's functions that have code, and their names. Code before any label has an empty one.
    pub fn functions(&self) -> impl Iterator<Item = (usize, &'f str)> {
        let (file, functions) = (self.file, self.file.functions.iter().enumerate());
        let with_code = functions.filter(|(_, function)| file.lines(function).iter().any(SourceLine::is_instruction));
        with_code.map(|(index, function)| (index, function.name.as_deref().unwrap_or_default()))
    }

    /// The highest vector, accumulation and scalar register, and word of VCC, that the function or a callee names.
    pub fn highest_registers(&self, index: usize) -> [Option<(Register, u32)>; 4] {
        [Bank::Vector, Bank::Accumulator, Bank::Scalar, Bank::Vcc].map(|bank| self.usages[index].highest(bank))
    }

    pub fn check(&self, index: usize) -> Findings {
        self.check_edited(index, None, Depth::Notes)
    }

    /// An edited function is entered and left as the comments of its `original` say, whatever became of them.
    pub fn check_edited(&self, index: usize, original: Option<&[SourceLine]>, depth: Depth) -> Findings {
        let (mut findings, usage) = (Findings::default(), &self.usages[index]);
        let descriptor = self.descriptors[index].as_ref().and_then(|descriptor| {
            let unread = |error: &&SyntaxError| findings.faults.push(DESCRIPTOR.in_doubt(error.line, &*error.message));
            descriptor.as_ref().inspect_err(unread).ok()
        });
        let is_declared = self.file.functions[index].name.as_deref().is_some_and(|name| self.declared.contains(name));
        let is_private = !is_declared && !usage.callers.is_empty();
        let subject = Subject::new(self.file, index, original, descriptor, is_private, &self.subroutines);
        gaps::check(&subject, &self.subroutines, &mut findings);
        descriptor::check(&subject, usage, &mut findings);
        let addresses = check_values(&subject, usage, depth, &mut findings);
        ordering::check(&subject, addresses, depth, &mut findings);
        findings.faults.sort_by_key(|fault| fault.line);
        if subject.has_subroutines {
            let mut seen = FxHashSet::default();
            findings
                .faults
                .retain(|fault| seen.insert((fault.line, fault.earlier, fault.message.clone(), fault.mend.clone())));
        }
        findings.notes.sort_by_key(|note| note.line);
        findings
    }
}

/// Finds unwritten registers and accesses out of bounds, and gives what the waits need to know of the addresses.
fn check_values(subject: &Subject, usage: &Usage, depth: Depth, findings: &mut Findings) -> Addresses {
    let (graph, mut faults, mut round) = (&subject.graph, Faults::default(), 0);
    loop {
        let setting = Setting::new(subject, usage.may_call_outside, faults.registers());
        let (mut unwritten, mut survey) = (Unwritten::new(subject), Survey::new(subject));
        for (block, values) in graph.blocks.iter().zip(solve(graph, Values::on_entry(&setting))) {
            let Some(mut values) = values else { continue };
            for &node in graph.nodes_of(block) {
                values.prepare(node);
                if depth == Depth::Notes {
                    unwritten.visit(node, &values);
                }
                survey.visit(node, &values);
                values.advance(node);
            }
        }
        round += 1;
        if !unwritten.add_faults(&mut faults) || round == MAX_ROUNDS {
            unwritten.finish(faults, findings);
            memory::check(subject, &survey, findings);
            return survey.finish();
        }
    }
}
