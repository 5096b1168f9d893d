//! `GCNPat` records for the rules on whose examples llc is longer, as one file or as a patch for each rule.
//!
//! The source of a pattern is not the rule's own spelling but the DAG that llc's selector is given for the example, after
//! InstCombine. The pattern is proved anew from that DAG. Start reading in `pattern.rs`.

mod choice;
mod cpp;
mod definitions;
mod expr;
mod family;
mod firing;
mod machine_code;
mod obstacles;
mod opt;
mod patch;
mod pattern;
mod precedence;
mod predicates;
mod prelude;
mod probe;
mod proof;
mod ranking;
mod result;
mod selected;
mod sites;
mod source;
mod splicing;
mod subtarget;
mod test;
mod tree;
mod vocabulary;

pub use tree::{LlvmTree, TreeError};

use crate::export::spelling::selected;
use crate::export::{Export, ExportError, ExportStatus, Exporter, Standing, llc_flags, symbols};
use crate::{Llc, LlcError};
use choice::Ranked;
use definitions::Definitions;
use family::Family;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_ir::Module;
use lanesmith_isa::{Part, Target};
use lanesmith_patterns::{Lowering, Rule, Step, Table};
use opt::Opt;
use pattern::{Pattern, Tools, Trial};
use prelude::Prelude;
use ranking::{Case, Corpus};
use rayon::prelude::*;
use source::Context;
use splicing::Splicer;
use std::cmp::Reverse;
use std::collections::HashMap;
use vocabulary::Vocabulary;

/// TableGen stops at some errors, so each run may show only one pattern that it refuses.
const MAX_CHECKS: usize = 8;

pub struct PatternOptions<'o> {
    pub llc: &'o Llc,
    pub tree: Option<&'o LlvmTree>,
    /// The user's modules with their names, by which the patterns are ranked.
    pub modules: &'o [(String, Module)],
    /// Whether a pattern that makes a function of those longer is written too.
    pub keeps_longer: bool,
    /// How many rules are written at most.
    pub top: Option<usize>,
    pub as_patches: bool,
}

/// A failure that is the fault of no rule.
#[derive(Debug, thiserror::Error)]
pub enum PatternsError {
    #[error(transparent)]
    Llc(#[from] LlcError),
    #[error(transparent)]
    Tree(#[from] TreeError),
    #[error("{file} cannot be measured: {cause}")]
    Module { file: String, cause: String },
    #[error("llvm-tblgen still refuses patterns after {MAX_CHECKS} runs; the last error is: {0}")]
    KeepsRefusing(String),
}

fn set_all(statuses: &mut [ExportStatus], family: &Family, status: &ExportStatus) {
    family.rules.iter().for_each(|&rule| statuses[rule] = status.clone());
}

impl Exporter<'_> {
    /// The trials of each rule, in the order of the targets.
    fn trials(
        &self,
        rules: &[&Rule],
        statuses: &mut Vec<ExportStatus>,
        tools: &Tools,
    ) -> Result<Vec<Vec<Trial>>, LlcError> {
        let (symbols, targets) = (symbols(rules), self.targets());
        let examples: Vec<_> =
            rules.par_iter().zip(&symbols).map(|(rule, symbol)| self.examples(rule, symbol, &targets)).collect();
        let unread = || "llc gives no code for its example that the model can read".into();
        statuses.extend(
            examples.iter().map(|built| {
                ExportStatus::Inexpressible(built.as_ref().map_or_else(ToString::to_string, |_| unread()))
            }),
        );
        let all = examples.into_iter().enumerate();
        let all =
            all.flat_map(|(rule, built)| built.into_iter().flatten().map(move |(example, code)| (rule, example, code)));
        let groups = all.into_group_map_by(|(_, example, _)| llc_flags(&example.target)).into_values().collect_vec();
        let compiled: Vec<_> =
            groups.into_par_iter().map(|group| pattern::trials(group, tools)).collect::<Result<_, _>>()?;
        let mut by_rule = rules.iter().map(|_| Vec::new()).collect_vec();
        let position =
            |trial: &Trial| targets.iter().position(|target| target.features() == trial.example.target.features());
        for trial in compiled.into_iter().flatten().sorted_by_key(position) {
            statuses[trial.rule] = ExportStatus::AlreadyInLlc;
            by_rule[trial.rule].push(trial);
        }
        Ok(by_rule)
    }

    /// One family for each rule that has a pattern, and the stand-ins that they need.
    fn families(
        &self,
        rules: &[&Rule],
        statuses: &mut Vec<ExportStatus>,
        tools: &Tools,
        vocabulary: Vocabulary,
    ) -> Result<(Vec<Family>, Prelude), LlcError> {
        let (trials, table, symbols) = (self.trials(rules, statuses, tools)?, rules_without_sdwa(), symbols(rules));
        let (fallback, positions) = (Backend::new(&table, self.backend.model()), (0..rules.len()).collect_vec());
        let write = |instances: &[usize]| {
            let symbol = symbols[instances[0]].clone();
            let mut context =
                Context { vocabulary, definitions: Definitions::new(&symbol), prelude: Prelude::default() };
            let (mut patterns, mut outcomes) = (Vec::new(), Vec::new());
            for &rule in instances.iter().filter(|&&rule| trials[rule].iter().any(Trial::is_shorter)) {
                outcomes.push((
                    rule,
                    add_patterns(&mut patterns, rules[rule], &trials[rule], &fallback, tools, &mut context),
                ));
            }
            // The first pattern speaks for the family, and vector code is the commoner.
            patterns.sort_by_key(|pattern| pattern.example.is_scalar);
            let rules = outcomes.iter().filter(|(_, outcome)| outcome.is_ok()).map(|(rule, _)| *rule).collect();
            let mut family = Family { symbol, rules, patterns, definitions: context.definitions, global_isel: None };
            family.global_isel = family.expected_skip();
            (family, context.prelude, outcomes)
        };
        let chunks = positions.chunk_by(|&a, &b| rules[a].record.name == rules[b].record.name).collect_vec();
        let (mut families, mut prelude, mut seen) = (Vec::new(), Prelude::default(), HashMap::new());
        for (mut family, stand_ins, outcomes) in chunks.into_par_iter().map(write).collect::<Vec<_>>() {
            outcomes.iter().for_each(|(rule, outcome)| statuses[*rule] = ExportStatus::of(outcome));
            let mut twin = None;
            family.patterns.retain(|pattern| {
                let source = pattern.source.flat();
                let key = (family.definitions.used_by(&source) + &source).replace(&family.definitions.family, "");
                let earlier: &mut Vec<(String, _)> = seen.entry(key).or_default();
                let covering =
                    earlier.iter().find(|(_, reach): &&(_, Vec<_>)| reach.contains(&pattern.example.target.features()));
                let is_new = covering.inspect(|(symbol, _)| twin = Some(symbol.clone())).is_none();
                earlier.extend(is_new.then(|| (family.symbol.clone(), pattern.reach.clone())));
                is_new
            });
            match twin.filter(|_| family.patterns.is_empty()) {
                Some(twin) => set_all(
                    statuses,
                    &family,
                    &ExportStatus::LeftOut(format!("in llc's DAG it is the same pattern as {twin}")),
                ),
                None => families.extend((!family.patterns.is_empty()).then_some(family)),
            }
            prelude.absorb(stand_ins);
        }
        Ok((families, prelude))
    }

    /// The families from the one that saves most: on the modules, and then on the table's corpus, where a small pattern counts
    /// for more since it is met in more kinds of code.
    fn ranked(families: Vec<Family>, rules: &[&Rule], corpus: &Corpus) -> Vec<Ranked> {
        let mut ranked: Vec<_> = families
            .into_par_iter()
            .map(|family| (corpus.cases(&family), family))
            .map(|(cases, family)| (family, cases))
            .collect();
        ranked.sort_by_cached_key(|(family, cases)| {
            let name = &rules[family.rules[0]].record.name;
            let recorded = rules.iter().filter(|rule| rule.record.name == *name).filter_map(|rule| rule.record.saves);
            let size = family.patterns.iter().map(|pattern| pattern.source.parts().len() as i64).min().unwrap_or(1);
            let elsewhere = recorded.map(|saving| i64::from(saving.instructions)).sum::<i64>();
            (Reverse((cases.iter().map(Case::saving).sum::<i64>(), 1000 * elsewhere / size.pow(2))), size)
        });
        ranked
    }

    pub fn tablegen(&self, rules: &[&Rule], options: &PatternOptions) -> Result<Export, PatternsError> {
        let (tools, mut statuses) = (Tools { llc: options.llc, opt: Opt::beside(options.llc)? }, Vec::new());
        let vocabulary = Vocabulary { records: options.tree.map(|tree| &tree.records) };
        let corpus = Corpus::new(options.modules, &tools, self.target);
        let corpus = corpus.map_err(|(file, error)| PatternsError::Module { file, cause: error.to_string() })?;
        let (families, prelude) = self.families(rules, &mut statuses, &tools, vocabulary)?;
        let tested = families.iter().flat_map(Family::targets).unique_by(Target::features).collect_vec();
        let splicer = (!options.keeps_longer).then(|| Splicer::new(options.modules, options.llc, self.target, &tested));
        let (ranked, top) = (Self::ranked(families, rules, &corpus), options.top.unwrap_or(usize::MAX));
        let mut ranked = choice::best(ranked, top, &corpus, splicer.as_ref(), &mut statuses);
        options.tree.map_or(Ok(()), |tree| keep_accepted(&mut ranked, &mut statuses, tree))?;
        let release =
            options.llc.release().map_or("an unknown release of LLVM".into(), |major| format!("LLVM {major}"));
        let measured = !options.modules.is_empty();
        let text = if options.as_patches {
            let all = ranked.iter().flat_map(|(family, _)| &family.patterns).collect_vec();
            let write = |(family, cases): &Ranked| {
                patch::patch(family, &all, measured.then_some(cases), &release, options.tree, &tools)
            };
            let patches: Vec<_> = ranked.par_iter().map(write).collect();
            ranked
                .iter()
                .zip(&patches)
                .for_each(|((family, _), patch)| set_all(&mut statuses, family, &ExportStatus::of(patch)));
            patches.into_iter().flatten().collect()
        } else {
            let patterns = ranked.iter().map(|(family, _)| format!("\n{}", family.text())).join("");
            let stand_ins = if options.tree.is_some() { String::new() } else { prelude.write(&patterns) };
            head(rules, &statuses, &release, options.tree.is_some()) + &stand_ins + &patterns
        };
        let standing = |((family, cases), rank): (&Ranked, usize)| {
            let saves = measured.then(|| cases.iter().map(Case::saving).sum());
            family
                .rules
                .iter()
                .map(move |&rule| (rule, Standing { rank, saves, global_isel: family.global_isel.clone() }))
                .collect_vec()
        };
        Ok(Export { text, statuses, standings: ranked.iter().zip(1..).flat_map(standing).collect() })
    }
}

/// The comments at the top of a file, with the rules that are missing from it.
fn head(rules: &[&Rule], statuses: &[ExportStatus], release: &str, is_checked: bool) -> String {
    let known = statuses.iter().filter(|status| **status == ExportStatus::AlreadyInLlc).count();
    let basis =
        if is_checked { "checked with llvm-tblgen in the LLVM tree" } else { "not checked against an LLVM tree" };
    let omissions = symbols(rules)
        .into_iter()
        .zip(statuses)
        .filter_map(|(symbol, status)| Some(format!("Not exported, {symbol}: {}", status.reason()?)));
    let first = format!(
        "Patterns for the AMDGPU backend, from lanesmith, the best first. They are written for {release}, and {basis}. Rules left out as llc gets them: {known}."
    );
    [first].into_iter().chain(omissions).map(|text| expr::comment(&text)).collect()
}

/// Drops the families that TableGen refuses in the tree, and notes which of the others GlobalISel skips.
fn keep_accepted(
    ranked: &mut Vec<Ranked>,
    statuses: &mut [ExportStatus],
    tree: &LlvmTree,
) -> Result<(), PatternsError> {
    let mut last_error = String::new();
    for _ in 0..MAX_CHECKS {
        let texts = ranked.iter().map(|(family, _)| family.records()).collect_vec();
        let owners = texts.iter().enumerate().flat_map(|(index, text)| text.lines().map(move |_| index)).collect_vec();
        let outcome = if texts.is_empty() { Ok(Vec::new()) } else { tree.check(&texts.concat())? };
        let (Ok(remarks) | Err(remarks)) = &outcome;
        let remark_on = |index| {
            remarks
                .iter()
                .find(|remark| owners.get(remark.line - 1) == Some(&index))
                .map(|remark| remark.message.clone())
        };
        if outcome.is_ok() {
            ranked.iter_mut().enumerate().for_each(|(index, (family, _))| {
                family.global_isel = remark_on(index).map(|reason| family.expected_skip().unwrap_or(reason));
            });
            return Ok(());
        }
        let mut errors = (0..).map(remark_on);
        ranked.retain(|(family, _)| {
            let refusal = errors.next().flatten().map(|error| Err::<(), _>(ExportError::TableGenRefused(error)));
            refusal.map(|refusal| set_all(statuses, family, &ExportStatus::of(&refusal))).is_none()
        });
        last_error.clone_from(&remarks[0].message);
    }
    Err(PatternsError::KeepsRefusing(last_error))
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

/// Adds a pattern for each trial whose target no earlier pattern of the instance reaches. Where the rule's own
/// instructions cannot be one, those of `fallback` are tried. Fails only if none can be written.
fn add_patterns(
    patterns: &mut Vec<Pattern>,
    rule: &Rule,
    trials: &[Trial],
    fallback: &Backend,
    tools: &Tools,
    context: &mut Context,
) -> Result<(), ExportError> {
    let (first, mut reason) = (patterns.len(), None);
    for trial in trials.iter().filter(|trial| trial.is_shorter()) {
        if patterns[first..].iter().all(|earlier| !earlier.reach.contains(&trial.example.target.features())) {
            let outcome = trial.pattern(rule, trials, tools, context).or_else(|reason| {
                let other = reason.is_about_result().then(|| trial.with_other_code(fallback)).flatten();
                other.and_then(|other| other.pattern(rule, trials, tools, context).ok()).ok_or(reason)
            });
            match outcome {
                Ok(pattern) => patterns.push(pattern),
                Err(error) => _ = reason.get_or_insert(error),
            }
        }
    }
    reason.filter(|_| patterns.len() == first).map_or(Ok(()), Err)
}
