//! Finds the rules that match a term. Rules are filed under the operations at the top of their
//! pattern, so a term meets only those that agree with it that far.

use crate::crowd::Crowd;
use crate::{Dag, Lowering, Rule, Table};
use lanesmith_bits::{Op, Term, Word};
use lanesmith_isa::Target;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::BuildHasher;
use std::sync::Arc;

/// The root with its width, and what the first two operands must be, each in 16 bits.
type Key = u64;
/// Stands for any operand.
const ANY: u64 = 0;
/// More rules with one key are filed again, as a crowd.
const MOST_TRIED_IN_TURN: usize = 64;

fn key(root: Op, width: u32, [first, second]: [u64; 2]) -> Key {
    code(root) << 48 | u64::from(width) << 32 | first << 16 | second
}

/// Operations that share a code only share a file.
fn code(op: Op) -> u64 {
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
enum File {
    Few(Vec<usize>),
    Many(Crowd),
}

/// Is asked about each rule that matches, and says whether it counts.
pub type RuleFilter = Arc<dyn Fn(&Rule) -> bool + Send + Sync>;

#[derive(Clone)]
pub struct Index<'t> {
    rules: Arc<[(&'t Rule, Lowering)]>,
    filed: Arc<FxHashMap<Key, File>>,
    filter: Option<RuleFilter>,
}

pub struct Match<'i, 'p> {
    pub rule: &'i Rule,
    pub lowering: &'i Lowering,
    /// The terms of the rule's operands.
    pub operands: SmallVec<[Term<'p>; 4]>,
}

impl<'t> Index<'t> {
    /// Of the rules that apply on the target, under its assumptions.
    pub fn new(table: &'t Table, target: &Target) -> Self {
        let rules: Vec<_> =
            table.rules.iter().filter_map(|rule| Some((rule, rule.allowed_lowering(target)?))).collect();
        let mut filed = FxHashMap::<_, Vec<_>>::default();
        for (position, (rule, _)) in rules.iter().enumerate() {
            let Dag::Node(root, operands) = &rule.source else { continue };
            let head = |index: usize| match operands.get(index)? {
                Dag::Node((op, _), _) => Some(*op),
                Dag::Number(_) => Some(Op::Constant),
                Dag::Placeholder(placeholder) => rule.placeholders[*placeholder].is_constant.then_some(Op::Constant),
                Dag::Undefined => None,
            };
            filed
                .entry(key(root.0, root.1, [0, 1].map(|index| head(index).map_or(ANY, code))))
                .or_default()
                .push(position);
        }
        let file = |positions: Vec<usize>| match positions.len() {
            ..=MOST_TRIED_IN_TURN => File::Few(positions),
            _ => File::Many(Crowd::new(positions.into_iter().map(|position| (position, rules[position].0)))),
        };
        let filed = Arc::new(filed.into_iter().map(|(key, positions)| (key, file(positions))).collect());
        Self { rules: rules.into(), filed, filter: None }
    }

    /// The index of fewer rules, without filing them again.
    pub fn filtered(&self, filter: RuleFilter) -> Self {
        Self { filter: Some(filter), ..self.clone() }
    }

    /// In the order of the table. `undefined` is the term for an upper half that holds nothing.
    pub fn matches<'p>(&self, term: Term<'p>, undefined: Term<'p>) -> Vec<Match<'_, 'p>> {
        self.matches_where(term, undefined, |_| true)
    }

    /// Only of the rules whose lowering is wanted.
    pub fn matches_where<'p>(
        &self,
        term: Term<'p>,
        undefined: Term<'p>,
        is_wanted: impl Fn(&Lowering) -> bool,
    ) -> Vec<Match<'_, 'p>> {
        let ((op, operands), width) = (shape(term), term.width());
        let [first, second] = [0, 1].map(|index| operands.get(index).map_or(ANY, |&operand| code(head(operand))));
        let heads =
            [[ANY, ANY], [first, ANY], [ANY, second], [first, second], [second, first], [second, ANY], [ANY, first]];
        let mut candidates = SmallVec::<[usize; 16]>::new();
        for heads in &heads[..[0, 2, if op.is_commutative() { 7 } else { 4 }][operands.len().min(2)]] {
            let mut consider = |position: usize| {
                if is_wanted(&self.rules[position].1) {
                    candidates.push(position);
                }
            };
            match self.filed.get(&key(op, width, *heads)) {
                Some(File::Few(positions)) => positions.iter().copied().for_each(consider),
                Some(File::Many(crowd)) => crowd.candidates(term, &mut consider),
                None => {}
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
        let mut found = Vec::new();
        for (rule, lowering) in candidates.into_iter().map(|position| &self.rules[position]) {
            let bindings = SmallVec::from_elem(None, rule.placeholders.len());
            let mut matcher = Matcher {
                rule,
                lowering,
                undefined,
                bindings,
                deferred: SmallVec::new(),
                first: found.len(),
                found: &mut found,
            };
            matcher.search(&rule.source, term, None);
        }
        if let Some(filter) = &self.filter {
            found.retain(|found| filter(found.rule));
        }
        found
    }
}

/// A field of one word of a 64-bit term counts as a field of that word.
pub(crate) fn shape(term: Term) -> (Op, SmallVec<[Term; 3]>) {
    match word_around(term) {
        Some(start) => (head(term), SmallVec::from_elem(term.operand(0).field(start.into(), 32), 1)),
        None => (term.op(), term.operands()),
    }
}

pub(crate) fn head(term: Term) -> Op {
    match term.op() {
        Op::Extract(low) => Op::Extract(low - word_around(term).unwrap_or(0)),
        op => op,
    }
}

fn word_around(term: Term) -> Option<u8> {
    let Op::Extract(low) = term.op() else { return None };
    let is_inside = term.width() < 32 && u32::from(low % 32) + term.width() <= 32;
    (is_inside && term.operand(0).width() == 64).then_some(low / 32 * 32)
}

/// Ways to match one rule beyond which no more are tried: commutative operations multiply them.
const MOST_MATCHES: usize = 4;

/// The parts of a pattern that are still to be matched, as a list on the stack.
struct Pending<'s, 'i, 'p>(&'i Dag, Term<'p>, Option<&'s Pending<'s, 'i, 'p>>);

struct Matcher<'f, 'i, 'p> {
    rule: &'i Rule,
    lowering: &'i Lowering,
    undefined: Term<'p>,
    bindings: SmallVec<[Option<Term<'p>>; 8]>,
    deferred: SmallVec<[(&'i Dag, Term<'p>); 2]>,
    found: &'f mut Vec<Match<'i, 'p>>,
    /// Where the matches of this rule start.
    first: usize,
}

impl<'i, 'p> Matcher<'_, 'i, 'p> {
    fn go_on(&mut self, rest: Option<&Pending<'_, 'i, 'p>>) {
        match rest {
            Some(&Pending(pattern, term, rest)) => self.search(pattern, term, rest),
            None => self.accept(),
        }
    }

    /// Matches a pattern, and then the rest, in every way.
    fn search(&mut self, pattern: &'i Dag, term: Term<'p>, rest: Option<&Pending<'_, 'i, 'p>>) {
        match pattern {
            _ if self.found.len() - self.first >= MOST_MATCHES => {}
            Dag::Placeholder(index) => {
                let (placeholder, before) = (&self.rule.placeholders[*index], self.bindings[*index]);
                let fits = placeholder.width == term.width()
                    && (!placeholder.is_constant || term.value().is_some())
                    && term != self.undefined;
                if fits && before.is_none_or(|bound| bound == term) {
                    self.bindings[*index] = Some(term);
                    self.go_on(rest);
                    self.bindings[*index] = before;
                }
            }
            Dag::Number(value) if term.value() == Some(*value) => self.go_on(rest),
            Dag::Undefined if term == self.undefined => self.go_on(rest),
            Dag::Node(operator, patterns) if *operator == (head(term), term.width()) => {
                let operands = shape(term).1;
                let last = patterns.get(2).map(|pattern| Pending(pattern, operands[2], rest));
                let rest = last.as_ref().or(rest);
                for first in 0..1 + usize::from(operator.0.is_commutative() && operands[0] != operands[1]) {
                    let second = patterns.get(1).map(|pattern| Pending(pattern, operands[1 - first], rest));
                    self.search(&patterns[0], operands[first], second.as_ref().or(rest));
                }
            }
            // A word of a pair has no operation of its own, so it is compared once the pair is known.
            Dag::Node((Op::Extract(_), 32), whole) if matches!(whole[0], Dag::Placeholder(_)) && term.width() == 32 => {
                self.deferred.push((pattern, term));
                self.go_on(rest);
                self.deferred.pop();
            }
            _ => {}
        }
    }

    /// A condition counts only if constants and known bits settle it.
    fn accept(&mut self) {
        let mut bindings = SmallVec::<[Term; 8]>::new();
        for binding in &self.bindings {
            let Some(bound) = *binding else { return };
            bindings.push(bound);
        }
        let term = |dag: &Dag| {
            if let Dag::Placeholder(index) = dag { bindings[*index] } else { dag.term(&bindings, self.undefined) }
        };
        let holds = self.deferred.iter().all(|&(pattern, own)| term(pattern) == own)
            && self.rule.conditions.iter().all(|condition| term(condition).is_constant(1));
        if holds {
            let mut operands = SmallVec::new();
            self.rule.operands().iter().for_each(|operand| operands.push(term(operand)));
            if !self.found[self.first..].iter().any(|known| known.operands == operands) {
                self.found.push(Match { rule: self.rule, lowering: self.lowering, operands });
            }
        }
    }
}
