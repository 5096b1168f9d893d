//! Which of the ranked patterns are written.

use super::family::Family;
use super::pattern::Pattern;
use super::precedence::Precedence;
use super::ranking::{Case, Corpus};
use super::splicing::Splicer;
use crate::export::ExportStatus;
use itertools::Itertools;

/// A family with the functions of the user's modules that it changes.
pub type Ranked = (Family, Vec<Case>);

/// The first `top` families that have a pattern which fires on its test. With a `splicer`, it must also make no function
/// longer. A rule that is left without a pattern gets the reason as its status.
pub fn best(
    ranked: Vec<Ranked>,
    top: usize,
    corpus: &Corpus,
    splicer: Option<&Splicer>,
    statuses: &mut [ExportStatus],
) -> Vec<Ranked> {
    let (mut chosen, mut precedence) = (Vec::<Ranked>::new(), Precedence::default());
    for (mut family, cases) in ranked {
        let objection = splicer.and_then(|_| Case::objection(&cases));
        let objection = objection.or_else(|| (chosen.len() == top).then(|| "it is not among the best".into()));
        let (tested, mut kept, mut last_reason) = (family.targets(), Vec::<Pattern>::new(), None);
        let count = family.patterns.len();
        for pattern in std::mem::take(&mut family.patterns) {
            let earlier = chosen.iter().flat_map(|(family, _)| &family.patterns).chain(&kept).collect_vec();
            let reason = objection.clone().or_else(|| Case::objection(&splicer?.cases(&pattern, &tested)));
            let reason = reason.or_else(|| {
                let stronger = precedence.add(&earlier, &pattern).err()?;
                Some(format!("in llc's DAG it is the same pattern as {}", stronger.example.symbol))
            });
            match reason {
                Some(reason) => statuses[pattern.rule] = ExportStatus::LeftOut(last_reason.insert(reason).clone()),
                None => kept.push(pattern),
            }
        }
        for &rule in &family.rules {
            if kept.iter().any(|pattern| pattern.rule == rule) {
                statuses[rule] = ExportStatus::Exported;
            } else if let Some(reason) = last_reason.as_ref().filter(|_| statuses[rule] == ExportStatus::Exported) {
                statuses[rule] = ExportStatus::LeftOut(reason.clone());
            }
        }
        family.rules.retain(|&rule| statuses[rule] == ExportStatus::Exported);
        family.patterns = kept;
        family.global_isel = family.expected_skip();
        if !family.patterns.is_empty() {
            let cases = if family.patterns.len() < count { corpus.cases(&family) } else { cases };
            chosen.push((family, cases));
        }
    }
    precedence.apply(chosen.iter_mut().flat_map(|(family, _)| &mut family.patterns));
    chosen
}
