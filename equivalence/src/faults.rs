//! Tells the faults that an edit has made from those that the old function has too.

use crate::function::Function;
use crate::offsets::far_branches;
use lanesmith_asm::Violation;
use lanesmith_isa::{OpcodeId, Statement};
use lanesmith_lint::Depth;
use rustc_hash::{FxHashMap, FxHashSet};

/// The rules that say that lint did not see all the code.
const GAPS: [&str; 2] = ["unreached", "unresolved-branch"];
/// The rules about addresses, which the proof shows to be the same. Lint may see through one spelling and not another.
const BOUNDS: [&str; 2] = ["lds-size", "scratch-size"];

/// An instruction, by what an edit that is proved leaves of it: its opcodes and the number of accesses before it.
type Site = (usize, Vec<OpcodeId>);

#[derive(PartialEq, Eq, Hash)]
struct Identity {
    rule: &'static str,
    is_certain: bool,
    sites: [Option<Site>; 2],
    /// It tells how bad the fault is.
    mend: Option<String>,
}

fn identities(function: &Function, faults: &[Violation]) -> Vec<Identity> {
    let nodes = &function.graph.nodes;
    let accesses = nodes.iter().filter(|node| node.statement().is_none_or(|statement| statement.access().is_some()));
    let accesses: Vec<_> = accesses.map(|node| node.line).collect();
    let site = |line: Option<u32>| {
        let node = nodes[nodes.binary_search_by_key(&line?, |node| node.line).ok()?];
        let instructions = node.statement().into_iter().flat_map(Statement::instructions);
        let opcodes = instructions.map(|instruction| instruction.form.opcode.id).collect();
        Some((accesses.partition_point(|&access| access < node.line), opcodes))
    };
    let identity = |fault: &Violation| Identity {
        rule: fault.rule,
        is_certain: fault.is_certain,
        sites: [Some(fault.line), fault.earlier].map(site),
        mend: fault.mend.as_ref().map(|mend| mend.instruction.clone()),
    };
    faults.iter().map(identity).collect()
}

/// The faults of the new function.
#[derive(Default)]
pub(crate) struct Faults {
    /// The worst that the old function does not have. It is not certain if it may be an old one that has moved.
    pub made: Option<Violation>,
    pub inherited: Vec<Violation>,
}

pub(crate) struct Inspection<'i> {
    pub functions: [&'i Function<'i>; 2],
    /// Lints the old function, 0, or the new, 1.
    pub lint: &'i dyn Fn(usize, Depth) -> Vec<Violation>,
    pub alignments: [u32; 2],
    pub has_same_code: bool,
    pub has_same_sizes: bool,
}

impl Inspection<'_> {
    fn faults_of(&self, side: usize, depth: Depth) -> Vec<Violation> {
        let mut faults = (self.lint)(side, depth);
        faults.retain(|fault| !self.has_same_sizes || !BOUNDS.contains(&fault.rule));
        faults.extend(far_branches(self.functions[side], self.alignments[side]));
        faults
    }

    fn sorted(&self, depth: Depth) -> Faults {
        let new = self.faults_of(1, depth);
        if new.is_empty() {
            return Faults::default();
        }
        let mut unmatched = FxHashMap::<_, usize>::default();
        for identity in identities(self.functions[0], &self.faults_of(0, depth)) {
            *unmatched.entry(identity).or_default() += 1;
        }
        let (mut made, mut inherited) = (Vec::new(), Vec::new());
        for (identity, fault) in identities(self.functions[1], &new).into_iter().zip(new) {
            match unmatched.get_mut(&identity).filter(|count| **count > 0) {
                Some(count) if self.has_same_code || !GAPS.contains(&fault.rule) => {
                    *count -= 1;
                    inherited.push(fault);
                }
                _ => made.push(fault),
            }
        }
        let gone = unmatched.into_iter().filter(|(identity, count)| *count > 0 && identity.is_certain);
        let gone: FxHashSet<_> = gone.map(|(identity, _)| identity.rule).collect();
        made.iter_mut().for_each(|fault| fault.is_certain &= !gone.contains(fault.rule));
        Faults { made: made.into_iter().min_by_key(|fault| !fault.is_certain), inherited }
    }

    pub fn faults(&self) -> Faults {
        let mut faults = self.sorted(Depth::Faults);
        // Lint goes on as if each fault were mended, and the mend of an old one might stand in for a wait that is gone.
        if faults.made.is_none() && !faults.inherited.is_empty() && !self.has_same_code {
            faults.made = self.sorted(Depth::Unmended).made.map(|fault| Violation { is_certain: false, ..fault });
        }
        faults
    }
}
