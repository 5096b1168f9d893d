//! `GCNPat` records for the rules on whose examples llc is longer.
//!
//! The source of a pattern is not the rule's own spelling but the DAG that llc's selector is given for the example.
//! The pattern is proved anew from that DAG, with as many of the constants left open as the proof allows.

mod cpp;
mod prelude;
mod probe;
mod proof;
mod result;
mod source;
mod subtarget;

use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::spelling::selected;
use crate::export::{
    Export, ExportError, ExportStatus, Exporter, USUAL_PROCESSORS, check_stamp, flags, in_mode_for, llc_flags,
    omissions, symbols,
};
use crate::{Llc, LlcError};
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_ir::{Module, Program};
use lanesmith_isa::{Cost, Features, Line, Listing, Part, Target};
use lanesmith_patterns::{Lowering, Rule, Step, Table};
use prelude::Prelude;
use probe::Probe;
use proof::Proved;
use rayon::prelude::*;
use std::collections::HashMap;

/// A rule's example on one target, with the rule's code and llc's.
struct Trial {
    rule: usize,
    example: Example,
    code: ExampleCode,
    llc_program: Vec<Line>,
}

/// A `GCNPat` with the records that only it uses.
struct Pattern {
    text: String,
    /// The pattern's source and result without the names of its records, by which duplicates are found.
    canonical_text: String,
    prelude: Prelude,
    /// The feature sets on which its predicates hold.
    reach: Vec<Features>,
}

/// With more than this, TableGen takes minutes over one pattern.
const MAX_COMMUTATIVE: usize = 10;

/// Leaves out `and`, which mostly has a constant that TableGen keeps on the right.
fn commutative_operations(pattern: &str) -> usize {
    const NAMES: [&str; 10] = ["add", "mul", "or", "xor", "umin", "umax", "smin", "smax", "fadd", "fmul"];
    pattern.split(['(', '<', '>', ' ']).filter(|word| NAMES.contains(word)).count()
}

fn commented(text: &str) -> String {
    text.lines().map(|line| format!("//   {line}\n")).collect()
}

impl Trial {
    fn is_shorter(&self) -> bool {
        let [exported, by_llc] =
            [&self.code.program, &self.llc_program].map(|program| Cost::of(program, &self.example.target));
        exported.instructions < by_llc.instructions && exported.cycles <= by_llc.cycles
    }

    /// The trial with the code that `backend` selects instead of the rule's, if that is still shorter than llc's.
    fn with_other_code(&self, backend: &Backend) -> Option<Self> {
        let mut example = self.example.clone();
        example.leave_to_backend();
        let code = ExampleCode::new(&example, backend).ok()?;
        Some(Self { example, code, llc_program: self.llc_program.clone(), rule: self.rule }).filter(Self::is_shorter)
    }

    fn pattern(&self, rule: &Rule, name: &str, llc: &Llc) -> Result<Pattern, ExportError> {
        let (example, code) = (&self.example, &self.code);
        let probe = Probe::of(example, &self.llc_program, llc)?;
        let Proved { mut source, result, mut prelude } = proof::pattern(example, code, &probe, name)?;
        let orders = commutative_operations(&source.pattern);
        (orders <= MAX_COMMUTATIVE).then_some(()).ok_or(ExportError::TooManyOrders(orders))?;
        source.drop_unused_names(&result);
        let (settings, reach) = subtarget::settings(rule, example, code, source.has_halves(), &mut prelude)?;
        let listing = |program: &[Line]| {
            let work = program.iter().filter(|line| line.statement.cost(&example.target).instructions > 0);
            let count = Cost::of(program, &example.target).instructions;
            format!("{count}:\n{}", commented(&work.map(|line| line.statement.print(&example.target)).join("\n")))
        };
        let mut text = format!("// {name}\n{}", commented(&example.procedure().to_string()));
        text += &format!(
            "// llc {} needs {}// where this pattern needs {}",
            flags(&example.target),
            listing(&self.llc_program),
            listing(&code.program)
        );
        let fixed = (0..example.samples.len())
            .filter(|index| example.samples[*index].is_some() && !source.open.contains(index))
            .count();
        text.extend((fixed > 0).then(|| format!("// The rule is wider: {fixed} of its constants did not stay open in llc's DAG, and are those of the example.\n")));
        text.extend(
            probe
                .is_selected_by_hand()
                .then_some("// AMDGPUDAGToDAGISel::Select may take this root before any pattern is tried.\n"),
        );
        let record = format!("let {} in\ndef : GCNPat<\n  {},\n  {result}\n>;\n", settings.join(", "), source.pattern);
        let canonical_text = (source.records.clone() + &record).replace(name, "");
        Ok(Pattern { text: text + &source.records + &record, canonical_text, prelude, reach })
    }
}

impl Exporter<'_> {
    pub fn tablegen(&self, rules: &[&Rule], llc: &Llc) -> Result<Export, LlcError> {
        let (symbols, targets) = (symbols(rules), self.targets());
        let examples: Vec<_> =
            rules.par_iter().zip(&symbols).map(|(rule, symbol)| self.examples(rule, symbol, &targets)).collect();
        let unread = ExportStatus::Inexpressible("llc gives no code for its example that the model can read".into());
        let mut statuses: Vec<_> = examples
            .iter()
            .map(|built| {
                built.as_ref().map_or_else(|reason| ExportStatus::Inexpressible(reason.to_string()), |_| unread.clone())
            })
            .collect();
        let all = examples
            .into_iter()
            .enumerate()
            .flat_map(|(rule, built)| built.into_iter().flatten().map(move |(example, code)| (rule, example, code)));
        let groups: Vec<_> = all.into_group_map_by(|(_, example, _)| llc_flags(&example.target)).into_iter().collect();
        let compiled: Vec<Vec<Trial>> =
            groups.into_par_iter().map(|(flags, group)| trials(group, &flags, llc)).collect::<Result<_, _>>()?;
        let mut trials: Vec<_> = compiled.into_iter().flatten().collect();
        trials.iter().for_each(|trial| statuses[trial.rule] = ExportStatus::AlreadyInLlc);
        trials.retain(Trial::is_shorter);
        trials.sort_by_key(|trial| {
            (trial.rule, targets.iter().position(|target| target.features() == trial.example.target.features()))
        });
        let by_rule: Vec<_> = trials.chunk_by(|a, b| a.rule == b.rule).collect();
        let table = rules_without_sdwa();
        let fallback = Backend::new(&table, self.backend.model());
        let patterns: Vec<_> =
            by_rule.par_iter().map(|trials| patterns(rules[trials[0].rule], trials, &fallback, llc)).collect();
        let (mut prelude, mut text, mut seen) = (Prelude::default(), String::new(), HashMap::new());
        for (rule, patterns) in by_rule.iter().map(|trials| trials[0].rule).zip(patterns) {
            statuses[rule] = ExportStatus::of(&patterns);
            for pattern in patterns.into_iter().flatten() {
                text += &match seen.get(&pattern.canonical_text) {
                    Some(first) => format!("\n// {} is the same pattern as {first} in llc's DAG.\n", symbols[rule]),
                    None => format!("\n{}", pattern.text),
                };
                seen.entry(pattern.canonical_text).or_insert(&symbols[rule]);
                prelude.absorb(pattern.prelude);
            }
        }
        let count = statuses.iter().filter(|status| **status == ExportStatus::AlreadyInLlc).count();
        let head = format!(
            "// Patterns for the AMDGPU backend, from lanesmith. {count} rules that llc already gets are left out.\n"
        );
        Ok(Export { text: head + &omissions("//", &symbols, &statuses) + &prelude.write() + &text, statuses })
    }
}

/// The built-in rules without SDWA, the commonest source of operands that a pattern cannot express.
fn rules_without_sdwa() -> Table {
    let is_sdwa = |step: &Step, target: &Target| {
        selected(&step.form, target).is_ok_and(|spelling| spelling.name.ends_with("_sdwa"))
    };
    let has_no_sdwa = |(lowering, targets): &(Lowering, Vec<Target>)| {
        let reads_part = lowering.view.is_some_and(|view| !view.packed && view.modifiers.part != Part::Whole);
        !reads_part && !lowering.sequence.steps.iter().any(|step| is_sdwa(step, &targets[0]))
    };
    let mut table = Table::shipped(false);
    table.rules.retain(|rule| rule.variants().iter().all(has_no_sdwa));
    table
}

/// Compiles the examples of one target with llc.
fn trials(group: Vec<(usize, Example, ExampleCode)>, flags: &[String], llc: &Llc) -> Result<Vec<Trial>, LlcError> {
    let program = Program::of(group.iter().map(|(_, example, _)| example.procedure()));
    let module = Module::new(program).expect("each example has a symbol that no other has");
    let batches = llc.compile(&module, &module.definitions.iter().collect_vec(), flags)?;
    let assembly: String = batches.into_iter().filter_map(|(_, output)| output.ok()).collect();
    let functions = Listing::read(&assembly, &group[0].1.target).functions.into_iter();
    let mut programs: HashMap<_, _> =
        functions.filter_map(|function| Some((function.name?, function.program.ok()?))).collect();
    let trial = |(rule, example, code): (usize, Example, ExampleCode)| {
        Some(Trial { llc_program: programs.remove(&example.symbol)?, rule, example, code })
    };
    Ok(group.into_iter().filter_map(trial).collect())
}

/// A pattern for each trial whose target no earlier pattern of the rule reaches. Fails only if none can be written.
fn patterns(rule: &Rule, trials: &[Trial], fallback: &Backend, llc: &Llc) -> Result<Vec<Pattern>, ExportError> {
    let (mut patterns, mut reason) = (Vec::<Pattern>::new(), None);
    for trial in trials {
        let Example { symbol, target, .. } = &trial.example;
        if !patterns.iter().any(|earlier| earlier.reach.contains(&target.features())) {
            let name = format!("{symbol}_{}", target.name().replace('-', "_"));
            let instead = |reason: ExportError| {
                let other = trial.with_other_code(fallback).and_then(|other| other.pattern(rule, &name, llc).ok());
                let Some(mut pattern) = other else { return Err(reason) };
                pattern.text.insert_str(0, &format!("// Not the rule's own instructions, since {reason}.\n"));
                Ok(pattern)
            };
            match trial.pattern(rule, &name, llc).or_else(instead) {
                Ok(pattern) => patterns.push(pattern),
                Err(error) => _ = reason.get_or_insert(error),
            }
        }
    }
    reason.filter(|_| patterns.is_empty()).map_or(Ok(patterns), Err)
}
