//! Finds the rules that match a term. Rules are filed under the operations at the top of their
//! pattern, so a term meets only those that agree with it that far.

mod matcher;
mod paths;

pub use matcher::Match;

use crate::{Dag, Lowering, Rule, Table};
use lanesmith_bits::{Op, Term, Word};
use lanesmith_isa::Target;
use matcher::{add_matches, head, shape};
use paths::PathIndex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::BuildHasher;
use std::sync::Arc;

/// The root operation, its width, and the operations of its first two operands, in 16 bits each.
type Key = u64;
/// The code in a key that matches any operand.
const ANY: u64 = 0;
/// A bucket with more rules gets a [`PathIndex`].
const MAX_LINEAR_BUCKET: usize = 64;

fn key(root: Op, width: u32, [first, second]: [u64; 2]) -> Key {
    op_code(root) << 48 | u64::from(width) << 32 | first << 16 | second
}

/// An operation's code in a key. A collision only puts more rules in one bucket.
fn op_code(op: Op) -> u64 {
    match op {
        Op::Constant => 1,
        Op::Variable(_) => 2,
        Op::Concat => 3,
        Op::SignExtend => 4,
        Op::Unary(op) => 0x10 + op as u64,
        Op::Ternary(op) => 0x20 + op as u64,
        Op::Binary(op) => 0x40 + op as u64,
        Op::Extract(low) => 0x100 + u64::from(low),
        Op::Float(..) => 0x8000 | FxBuildHasher.hash_one(op) & 0x7fff,
    }
}

/// The positions of the rules with one key.
enum Bucket {
    Few(Vec<usize>),
    Many(PathIndex),
}

/// Says of each rule that matches, by its position in the table, whether it may be used.
pub type RuleFilter = Arc<dyn Fn(usize) -> bool + Send + Sync>;

/// The rules of a table that apply on one target, filed for matching. Clones share their data.
#[derive(Clone)]
pub struct Index<'t> {
    /// Each rule with its position in the table.
    rules: Arc<[(&'t Rule, Lowering, usize)]>,
    buckets: Arc<FxHashMap<Key, Bucket>>,
    filter: Option<RuleFilter>,
}

impl<'t> Index<'t> {
    /// Indexes the rules that apply on the target under its assumptions.
    pub fn new(table: &'t Table, target: &Target) -> Self {
        let rules: Vec<_> = table
            .rules
            .iter()
            .zip(0..)
            .filter_map(|(rule, position)| Some((rule, rule.allowed_lowering(target)?, position)))
            .collect();
        let mut buckets = FxHashMap::<_, Vec<_>>::default();
        for (position, (rule, ..)) in rules.iter().enumerate() {
            let Dag::Node(root, operands) = &rule.source else { continue };
            let head = |index: usize| match operands.get(index)? {
                Dag::Node((op, _), _) => Some(*op),
                Dag::Number(_) => Some(Op::Constant),
                Dag::Placeholder(placeholder) => rule.placeholders[*placeholder].is_constant.then_some(Op::Constant),
                Dag::Undefined => None,
            };
            buckets
                .entry(key(root.0, root.1, [0, 1].map(|index| head(index).map_or(ANY, op_code))))
                .or_default()
                .push(position);
        }
        let bucket = |positions: Vec<usize>| match positions.len() {
            ..=MAX_LINEAR_BUCKET => Bucket::Few(positions),
            _ => Bucket::Many(PathIndex::new(positions.into_iter().map(|position| (position, rules[position].0)))),
        };
        let buckets = Arc::new(buckets.into_iter().map(|(key, positions)| (key, bucket(positions))).collect());
        Self { rules: rules.into(), buckets, filter: None }
    }

    /// The index restricted to the rules that `filter` accepts, without filing them again.
    pub fn filtered(&self, filter: RuleFilter) -> Self {
        Self { filter: Some(filter), ..self.clone() }
    }

    /// The matches at the root of `term`, in the order of the table. `undefined` is the term that stands for an
    /// undefined upper half.
    pub fn matches<'p>(&self, term: Term<'p>, undefined: Term<'p>) -> Vec<Match<'_, 'p>> {
        self.matches_where(term, undefined, &[], |_| true)
    }

    /// As [`matches`](Self::matches), for only the rules whose lowering is wanted. A precondition also holds if
    /// it is the opposite of one of at most 64 `promises`.
    pub fn matches_where<'p>(
        &self,
        term: Term<'p>,
        undefined: Term<'p>,
        promises: &[Term<'p>],
        is_wanted: impl Fn(&Lowering) -> bool,
    ) -> Vec<Match<'_, 'p>> {
        let ((op, operands), width) = (shape(term), term.width());
        let [first, second] = [0, 1].map(|index| operands.get(index).map_or(ANY, |&operand| op_code(head(operand))));
        let heads =
            [[ANY, ANY], [first, ANY], [ANY, second], [first, second], [second, first], [second, ANY], [ANY, first]];
        let mut candidates = SmallVec::<[usize; 16]>::new();
        for heads in &heads[..[0, 2, if op.is_commutative() { 7 } else { 4 }][operands.len().min(2)]] {
            let mut consider = |position: usize| {
                if is_wanted(&self.rules[position].1) {
                    candidates.push(position);
                }
            };
            match self.buckets.get(&key(op, width, *heads)) {
                Some(Bucket::Few(positions)) => positions.iter().copied().for_each(consider),
                Some(Bucket::Many(paths)) => paths.candidates(term, &mut consider),
                None => {}
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
        let mut found = Vec::new();
        for (rule, lowering, position) in candidates.into_iter().map(|position| &self.rules[position]) {
            let count = found.len();
            add_matches(rule, lowering, term, undefined, promises, &mut found);
            if found.len() > count && self.filter.as_ref().is_some_and(|filter| !filter(*position)) {
                found.truncate(count);
            }
        }
        found
    }
}
