//! LLVM's selection patterns as rules, so that the checker can prove or refute them.
//!
//! `translate.rs` drives one pattern. Its source side is expanded (`expand.rs`), typed (`inference.rs`) and evaluated
//! (`source.rs`) by the stated meanings in `nodes.rs`, `modifiers.rs` and `cpp/`. Its result side (`result.rs`) becomes
//! instructions on each processor that its predicates allow. What has no stated meaning is [`Unsupported`].

mod cpp;
mod dags;
mod expand;
mod inference;
mod instruction;
mod matched;
mod modifiers;
mod nodes;
mod operations;
mod pattern;
mod reach;
mod refutation;
mod registers;
mod result;
mod source;
mod translate;
mod types;
mod unsupported;

pub use pattern::{PatternKind, file_and_line};
pub use refutation::{predicates_that_mend, usual_precondition};
pub use translate::Translation;
pub use unsupported::Unsupported;

use crate::records::Records;
use lanesmith_bits::{Level, Pool, Role};
use lanesmith_patterns::{Dag, Record, Rule};
use pattern::{Fingerprints, Pattern};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use translate::Translator;

/// One pattern of a dump.
pub struct Imported {
    pub name: String,
    /// The `file:line` of the pattern, and then of each `defm` around it.
    pub places: Vec<String>,
    pub kind: PatternKind,
    pub outcome: Result<Translation, Unsupported>,
    fingerprint: u64,
}

impl Imported {
    /// Whether its fragments and predicates leave it any match, as far as they are understood.
    pub fn can_match(&self) -> bool {
        !self.outcome.as_ref().is_ok_and(|translation| translation.instances.is_empty())
    }

    /// All that a patch may have changed. The translation shows what a processor's features do to the pattern.
    fn identity(&self) -> (u64, Vec<&[String]>) {
        let instances = self.outcome.iter().flat_map(|translation| &translation.instances);
        (self.fingerprint, instances.map(|rule| rule.record.predicates.as_slice()).collect())
    }
}

pub fn import(records: &Records) -> Vec<Imported> {
    let (patterns, mut fingerprints) = (Pattern::all(records), Fingerprints::new(records));
    let translator = Translator::new(records, &patterns);
    let outcomes: Vec<_> = patterns.par_iter().map(|pattern| translator.translate(pattern)).collect();
    patterns
        .into_iter()
        .zip(outcomes)
        .map(|(Pattern { record, name, kind, .. }, outcome)| Imported {
            name,
            places: record.places.clone(),
            kind,
            outcome,
            fingerprint: fingerprints.of(&record.name),
        })
        .collect()
}

/// The rule with its source as the backend's graph spells it, if that differs: LLVM has no `not`, for one.
pub fn respelled(rule: &Rule) -> Option<Rule> {
    let pool = Pool::new(Level::Canonical);
    let leaves: Vec<_> = rule.placeholders.iter().map(|it| pool.variable(&it.name, it.width, Role::Input)).collect();
    let term = rule.source.term(&leaves, pool.variable("undefined", 16, Role::UndefinedContents));
    let source =
        Dag::of_term(term, &leaves, &mut (2 * rule.source.size() as u32 + 8)).filter(|it| *it != rule.source)?;
    Rule::new(Record { source: source.write(&rule.placeholders), ..rule.record.clone() }).ok()
}

/// The patterns of `new` that `old` does not have.
pub fn changed<'n>(new: &'n [Imported], old: &[Imported]) -> Vec<&'n Imported> {
    let known: FxHashSet<_> = old.iter().map(Imported::identity).collect();
    new.iter().filter(|pattern| !known.contains(&pattern.identity())).collect()
}
