//! The cheapest known code for each window, from the table or from a search.

use crate::outcome::Find;
use crate::window::{Window, bare_cost, is_exact, output_terms};
use lanesmith_backend::Backend;
use lanesmith_bits::{Binary, Level, Op, Pool, Term, Word};
use lanesmith_equivalence::is_move;
use lanesmith_isa::{CostModel, Target};
use lanesmith_patterns::{Sequence, Value};
use lanesmith_proofs::{Answer, satisfy};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// The most steps of a window on integers whose proof is left to the check of the whole function.
const MAX_UNPROVED: usize = 8;
/// The time to prove the table's code for any other.
const PROOF: Duration = Duration::from_millis(500);
/// The most bits of adders in such a proof. The solver is slow to see that a long sum has only changed its order.
const MAX_ADDER_BITS: u32 = 192;

pub(crate) struct Replacement {
    pub find: Arc<Find>,
    /// The rule of its last step. The search has none.
    pub rule: Option<String>,
    pub is_searched: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Solution {
    /// Only code with a lower bare cost than the window's is kept.
    pub best: Option<Arc<Replacement>>,
    /// The most candidates that a search has been allowed.
    pub budget: u64,
}

/// The solutions on one target, which the functions of a file share.
pub(crate) struct Solver<'a> {
    backend: &'a Backend<'a>,
    pub target: Target,
    solutions: Mutex<FxHashMap<Window, Solution>>,
}

impl<'a> Solver<'a> {
    pub fn new(backend: &'a Backend<'a>, target: &Target) -> Self {
        Self { backend, target: *target, solutions: Mutex::default() }
    }

    pub fn model(&self) -> CostModel {
        self.backend.model()
    }

    fn solutions(&self) -> MutexGuard<'_, FxHashMap<Window, Solution>> {
        self.solutions.lock().expect("no holder of the lock panics")
    }

    pub fn solve(&self, window: &Window) -> Solution {
        if let Some(known) = self.solutions().get(window) {
            return known.clone();
        }
        let best = self.by_table(window).map(Arc::new);
        self.solutions().entry(window.clone()).or_insert(Solution { best, budget: 0 }).clone()
    }

    /// Notes the result of a search, and says whether it is the best so far.
    pub fn add_search(&self, window: &Window, budget: u64, found: Option<&Sequence>) -> bool {
        let known = self.solve(window);
        let to_beat = known.best.as_ref().map_or(&window.sequence, |best| &best.find.replacement);
        let better = found.map(without_moves).filter(|found| self.is_cheaper(found, to_beat));
        let replacement = |replacement| Replacement {
            find: Find { window: window.clone(), replacement }.into(),
            rule: None,
            is_searched: true,
        };
        let (is_better, best) = (better.is_some(), better.map(replacement).map(Arc::new).or(known.best));
        self.solutions().insert(window.clone(), Solution { best, budget: budget.max(known.budget) });
        is_better
    }

    fn is_cheaper(&self, sequence: &Sequence, other: &Sequence) -> bool {
        let rank = |sequence| self.model().rank(bare_cost(sequence, &self.target));
        rank(sequence) < rank(other) && sequence.steps.iter().all(|step| is_exact(&step.form, true))
    }

    fn by_table(&self, window: &Window) -> Option<Replacement> {
        let (pool, target) = (Pool::new(Level::Canonical), &self.target);
        let inputs = window.input_terms(&pool);
        let outputs = output_terms(&window.sequence, &pool, &inputs, target);
        let low_bits = |(output, demanded): (&Term<'_>, &u32)| 32 - demanded.leading_zeros().min(output.width() - 1);
        let wanted: Vec<_> = outputs.iter().zip(&window.demanded).map(|pair| pair.0.low(low_bits(pair))).collect();
        let (selected, mut rules) = self.backend.select_terms(&window.frame(target), &inputs, &wanted)?;
        let replacement =
            Some(without_moves(&selected)).filter(|sequence| self.is_cheaper(sequence, &window.sequence))?;
        // A rule may give any NaN that the IR allows, but here every bit must stay. And a long window whose proof is hard
        // would cost its function all the other rewrites.
        let has_floats =
            window.sequence.steps.iter().chain(&replacement.steps).any(|step| step.form.opcode.row.involves_floats());
        if (has_floats || window.sequence.steps.len() > MAX_UNPROVED) && !is_easily_proved(window, &replacement, target)
        {
            return None;
        }
        // The step that makes a word of a mask is no part of the rewrite.
        let is_adaptor = |index: usize| {
            window.sequence.steps.last().is_some_and(|last| {
                last.sources[..2] == selected.steps[index].sources[..2] && last.form == selected.steps[index].form
            })
        };
        let rule = (0..rules.len()).rev().filter(|&index| !is_adaptor(index)).find_map(|index| rules[index].take());
        Some(Replacement { find: Find { window: window.clone(), replacement }.into(), rule, is_searched: false })
    }
}

/// Whether rewriting proves a replacement, or else the solver if there is little arithmetic.
fn is_easily_proved(window: &Window, replacement: &Sequence, target: &Target) -> bool {
    let pool = Pool::new(Level::Algebraic);
    let inputs = window.input_terms(&pool);
    let [expected, actual] =
        [&window.sequence, replacement].map(|sequence| output_terms(sequence, &pool, &inputs, target));
    let mut differs = pool.truth(false);
    for ((expected, actual), &demanded) in expected.into_iter().zip(actual).zip(&window.demanded) {
        let demanded = actual.of(demanded.into());
        differs = differs | !(expected & demanded).equals(actual & demanded);
    }
    let adder_bits = |term: Term| match term.op() {
        Op::Binary(Binary::Add | Binary::Sub) => term.width(),
        Op::Binary(Binary::Mul | Binary::UMulHigh | Binary::SMulHigh) => term.width() * term.width(),
        _ => 0,
    };
    Term::reachable(&[differs]).into_iter().map(adder_bits).sum::<u32>() <= MAX_ADDER_BITS
        && matches!(satisfy(differs, Instant::now() + PROOF), Answer::Never(_))
}

/// The sequence without its plain moves. Which of those are needed depends on the code around it.
fn without_moves(sequence: &Sequence) -> Sequence {
    let mut direct = Sequence::default();
    let resolved = |value: Value, direct: &Sequence| match value {
        Value::Word(step, word)
            if is_move(&direct.steps[step as usize].form) && !direct.steps[step as usize].on_masks =>
        {
            direct.steps[step as usize].sources[0][usize::from(word)]
        }
        other => other,
    };
    for step in &sequence.steps {
        direct.push(step.map(|value| resolved(value, &direct)));
    }
    direct.outputs = sequence.outputs.iter().map(|&output| resolved(output, &direct)).collect();
    direct.pruned()
}
