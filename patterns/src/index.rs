//! Finds the rules that match a term. Rules are filed under the operations at the top of their
//! pattern, so a term meets only those that agree with it that far.

use crate::{Dag, Lowering, Operator, Rule, Table};
use lanesmith_bits::{Op, Term, Word};
use lanesmith_isa::Target;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The root, and what the first two operands must be; `None` is anything.
type Key = (Operator, [Option<Op>; 2]);

pub struct Index<'t> {
    rules: Vec<(&'t Rule, Lowering)>,
    filed: FxHashMap<Key, Vec<usize>>,
}

pub struct Match<'i, 'p> {
    pub rule: &'i Rule,
    pub lowering: &'i Lowering,
    /// The terms of the rule's operands.
    pub operands: SmallVec<[Term<'p>; 4]>,
}

impl<'t> Index<'t> {
    /// Of the rules that apply on the target.
    pub fn new(table: &'t Table, target: &Target) -> Self {
        let rules: Vec<_> = table.rules.iter().filter_map(|rule| Some((rule, rule.lowering(target)?))).collect();
        let mut filed = FxHashMap::<_, Vec<_>>::default();
        for (position, (rule, _)) in rules.iter().enumerate() {
            let Dag::Node(root, operands) = &rule.source else { continue };
            let head = |index: usize| match operands.get(index)? {
                Dag::Node((op, _), _) => Some(*op),
                Dag::Number(_) => Some(Op::Constant),
                Dag::Placeholder(placeholder) => rule.placeholders[*placeholder].is_constant.then_some(Op::Constant),
                Dag::Undefined => None,
            };
            filed.entry((*root, [head(0), head(1)])).or_default().push(position);
        }
        Self { rules, filed }
    }

    /// In the order of the table. `undefined` is the term for an upper half that holds nothing.
    pub fn matches<'p>(&self, term: Term<'p>, undefined: Term<'p>) -> Vec<Match<'_, 'p>> {
        let operands = term.operands();
        let [first, second] = [0, 1].map(|index| operands.get(index).map(|operand| operand.op()));
        let swapped =
            [[second, first], [second, None], [None, first]].into_iter().filter(|_| term.op().is_commutative());
        let keys = [[first, second], [first, None], [None, second], [None, None]].into_iter().chain(swapped);
        let mut candidates: SmallVec<[usize; 16]> =
            keys.filter_map(|heads| self.filed.get(&((term.op(), term.width()), heads))).flatten().copied().collect();
        candidates.sort_unstable();
        candidates.dedup();
        let mut found = Vec::new();
        for (rule, lowering) in candidates.into_iter().map(|position| &self.rules[position]) {
            let mut matcher = Matcher {
                rule,
                undefined,
                bindings: SmallVec::from_elem(None, rule.placeholders.len()),
                pending: SmallVec::new(),
                found: Vec::new(),
            };
            matcher.pending.push((&rule.source, term));
            matcher.search();
            found.extend(matcher.found.into_iter().map(|operands| Match { rule, lowering, operands }));
        }
        found
    }
}

/// Ways to match one rule beyond which no more are tried: commutative operations multiply them.
const MOST_MATCHES: usize = 4;

struct Matcher<'r, 'p> {
    rule: &'r Rule,
    undefined: Term<'p>,
    bindings: SmallVec<[Option<Term<'p>>; 8]>,
    pending: SmallVec<[(&'r Dag, Term<'p>); 8]>,
    found: Vec<SmallVec<[Term<'p>; 4]>>,
}

impl<'p> Matcher<'_, 'p> {
    /// Matches all that is pending in every way, and leaves it pending again.
    fn search(&mut self) {
        let Some((pattern, term)) = self.pending.pop() else { return self.accept() };
        match pattern {
            _ if self.found.len() >= MOST_MATCHES => {}
            Dag::Placeholder(index) => {
                let (placeholder, before) = (&self.rule.placeholders[*index], self.bindings[*index]);
                let fits = placeholder.width == term.width()
                    && (!placeholder.is_constant || term.value().is_some())
                    && term != self.undefined;
                if fits && before.is_none_or(|bound| bound == term) {
                    self.bindings[*index] = Some(term);
                    self.search();
                    self.bindings[*index] = before;
                }
            }
            Dag::Number(value) if term.value() == Some(*value) => self.search(),
            Dag::Undefined if term == self.undefined => self.search(),
            Dag::Node(operator, patterns) if *operator == (term.op(), term.width()) => {
                let (mut operands, depth) = (term.operands(), self.pending.len());
                for _ in 0..1 + usize::from(term.op().is_commutative() && operands[0] != operands[1]) {
                    self.pending.extend(patterns.iter().zip(operands.iter().copied()));
                    self.search();
                    self.pending.truncate(depth);
                    let last = operands.len().min(2) - 1;
                    operands.swap(0, last);
                }
            }
            _ => {}
        }
        self.pending.push((pattern, term));
    }

    /// A condition counts only if constants and known bits settle it.
    fn accept(&mut self) {
        let bindings: SmallVec<[_; 8]> = self.bindings.iter().flatten().copied().collect();
        let term = |dag: &Dag| dag.term(&bindings, self.undefined);
        if self.rule.conditions.iter().all(|condition| term(condition).is_constant(1)) {
            self.found.push(self.rule.operands().iter().map(term).collect());
        }
    }
}
