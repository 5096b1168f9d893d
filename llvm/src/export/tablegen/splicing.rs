//! What a pattern would do to the places of the user's modules that only llc's DAG has.
//!
//! Legalisation makes shapes that no IR shows, above all from vectors of bytes. They show after selection, as the
//! instructions that llc selects for the pattern's example. The pattern's own are put in their place, and llc goes on.

use super::pattern::Pattern;
use super::ranking::{Case, length, targets_of, triple_flag};
use super::selected::{Selected, from_selection, to_selection};
use crate::Llc;
use crate::export::llc_flags;
use crate::input::keeping;
use itertools::Itertools;
use lanesmith_ir::{Definition, Module};
use lanesmith_isa::Target;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

/// The functions of one module that are compiled for one target.
struct Unit<'u> {
    module: &'u Module,
    definitions: Vec<&'u Definition>,
    target: Target,
    /// Whether the functions or the user name that target. If not, it counts only for a family that has a test on it.
    is_named: bool,
    selected: OnceLock<Vec<Selected>>,
    /// The length of each function without any pattern.
    lengths: Mutex<HashMap<String, usize>>,
}

pub struct Splicer<'s> {
    units: Vec<Unit<'s>>,
    llc: &'s Llc,
}

/// The MIR without the marks of last uses, which a splice makes false, and without the notes on fences, which llc
/// prints but does not read.
fn editable(mir: &str) -> String {
    let line = |line: &str| line.split(",  mmra !").next().unwrap_or(line).replace(" killed %", " %") + "\n";
    mir.lines().map(line).collect()
}

/// The MIR with the pattern's instructions in each place.
fn spliced(mir: &str, pattern: &Pattern) -> String {
    let functions = Selected::read(mir);
    let places = functions.iter().flat_map(|function| function.places(&pattern.selected));
    let new: HashMap<_, _> = places.filter_map(|place| Some((place.line, pattern.machine_code.at(&place)?))).collect();
    mir.lines().enumerate().map(|(index, line)| new.get(&index).map_or(line, String::as_str)).join("\n") + "\n"
}

impl Unit<'_> {
    fn flags(&self, stage: Vec<String>) -> Vec<String> {
        [vec![triple_flag(self.module)], llc_flags(&self.target).split_off(1), stage].concat()
    }

    /// The length of each of these functions. `None` if llc fails on one.
    fn lengths(&self, mir: &str, names: &[&str], llc: &Llc) -> Option<Vec<usize>> {
        let [assembly, _] = llc.run(&mir, names.len(), &self.flags(from_selection())).ok()?.ok()?;
        let labelled =
            |name| [format!("\n{name}:"), format!("\n\"{name}\":")].into_iter().find_map(|label| assembly.find(&label));
        names.iter().map(|name| labelled(name).map(|start| length(&assembly[start..]))).collect()
    }

    /// Each function in which the pattern has a place.
    fn cases(&self, pattern: &Pattern, llc: &Llc) -> Vec<Case> {
        let all = self.selected.get_or_init(|| {
            let batches = llc.compile(self.module, &self.definitions, &self.flags(to_selection())).unwrap_or_default();
            batches.into_iter().filter_map(|(_, mir)| mir.ok()).flat_map(|mir| Selected::read(&mir)).collect()
        });
        let having = all.iter().filter(|function| !function.places(&pattern.selected).is_empty());
        let having: HashSet<_> = having.map(|function| &function.name).collect();
        let kept = self.definitions.iter().copied().filter(|it| having.contains(&it.name)).collect_vec();
        let (mut cases, mut pending) = (Vec::new(), Vec::from_iter((!kept.is_empty()).then_some(&kept[..])));
        // llc refuses some of its own MIR, which costs only that function.
        while let Some(part) = pending.pop() {
            match self.measured(pattern, part, llc) {
                Some(measured) => cases.extend(measured),
                None if part.len() > 1 => pending.extend(part.chunks(part.len().div_ceil(2))),
                None => {}
            }
        }
        cases
    }

    fn measured(&self, pattern: &Pattern, kept: &[&Definition], llc: &Llc) -> Option<Vec<Case>> {
        let names = kept.iter().map(|definition| definition.name.as_str()).collect_vec();
        let [mir, _] = llc.run(&keeping(self.module, kept), kept.len(), &self.flags(to_selection())).ok()?.ok()?;
        let mir = editable(&mir);
        let lock = || self.lengths.lock().expect("a panic has already ended the run");
        let known: Option<Vec<_>> = names.iter().map(|name| lock().get(*name).copied()).collect();
        let before = known.or_else(|| self.lengths(&mir, &names, llc))?;
        lock().extend(names.iter().map(|name| (*name).to_owned()).zip(before.iter().copied()));
        let after = self.lengths(&spliced(&mir, pattern), &names, llc)?;
        let case = |(name, before, after): (&str, _, _)| Case {
            function: name.into(),
            processor: self.target.name(),
            instructions: [before, after],
        };
        Some(itertools::izip!(names, before, after).map(case).collect())
    }
}

impl<'s> Splicer<'s> {
    /// `target` is the one that the user has named, and `others` are those of the patterns' tests.
    pub fn new(modules: &'s [(String, Module)], llc: &'s Llc, target: Option<Target>, others: &[Target]) -> Self {
        let mut units = Vec::<Unit>::new();
        for (_, module) in modules {
            let first = units.len();
            for definition in &module.definitions {
                let is_named = !targets_of(definition, target, &[]).is_empty();
                for target in targets_of(definition, target, others) {
                    match units[first..].iter_mut().find(|unit| (unit.target, unit.is_named) == (target, is_named)) {
                        Some(unit) => unit.definitions.push(definition),
                        None => {
                            let (definitions, selected, lengths) =
                                (vec![definition], OnceLock::new(), Mutex::default());
                            units.push(Unit { module, definitions, target, is_named, selected, lengths });
                        }
                    }
                }
            }
        }
        Self { units, llc }
    }

    /// `tested` are the targets of the tests of the pattern's family.
    pub fn cases(&self, pattern: &Pattern, tested: &[Target]) -> Vec<Case> {
        let counts = |unit: &&Unit| {
            let features = unit.target.features();
            pattern.reach.contains(&features) && (unit.is_named || tested.iter().any(|it| it.features() == features))
        };
        self.units.par_iter().filter(counts).flat_map(|unit| unit.cases(pattern, self.llc)).collect()
    }
}
