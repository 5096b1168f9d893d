//! Operations that change nothing where their operand's known bits say so, such as extending what is extended already.

use super::corpus::Corpus;
use super::draft::{Draft, Seed};
use super::trial::Trial;
use crate::facts::Facts;
use crate::pattern::MAX_NODES;
use itertools::Itertools;
use lanesmith_bits::{Term, Word};
use lanesmith_isa::Target;
use lanesmith_patterns::{Dag, Lowering, Placeholder, Sequence, Value};
use rayon::prelude::*;

const MAX_OPERATIONS: usize = 2;

fn only_operand<'w>(term: &Term<'w>) -> Option<Term<'w>> {
    term.operands().into_iter().filter(|operand| operand.value().is_none()).exactly_one().ok()
}

/// The drafts that pass the samples, each with a function that has its pattern.
pub(super) fn identities(corpus: &Corpus, target: &Target) -> Vec<(Draft, u32)> {
    let mut chains = Vec::new();
    for &root in corpus.terms.iter().filter(|term| matches!(term.width(), 16 | 32)) {
        let below = std::iter::successors(only_operand(&root), only_operand).take(MAX_OPERATIONS);
        for leaf in below.filter(|leaf| leaf.width() == root.width()) {
            let facts = Facts { uniform: false, ..Facts::of(leaf) };
            let source = Dag::of_term(root, &[leaf], &mut { MAX_NODES }).filter(|_| facts != Facts::default());
            chains.extend(source.map(|source| ((source, leaf.width(), facts), corpus.place(root).0)));
        }
    }
    let draft = |((source, width, facts), function): ((Dag, u32, Facts), u32)| {
        let placeholders = vec![Placeholder { name: String::new(), width, is_constant: false }];
        let lowering =
            Lowering { sequence: Sequence { steps: Vec::new(), outputs: vec![Value::Input(0)] }, view: None };
        let (seeds, operands) = (vec![Seed::Value(facts)], vec![Dag::Placeholder(0)]);
        let draft = Draft { placeholders, seeds, source, conditions: Vec::new(), operands, lowering, target: *target }
            .tidied()?;
        Trial::new(draft.equation()).holds(&draft.seeds).then_some((draft, function))
    };
    chains.into_iter().unique_by(|(chain, _)| chain.clone()).collect_vec().into_par_iter().filter_map(draft).collect()
}
