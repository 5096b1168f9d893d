//! A node's other spellings: equal terms, which the selector costs beside the node itself.

use super::{Graph, Legaliser};
use lanesmith_bits::{Binary, Op, Role, Term, Ternary, Unary, Variable, Word};
use smallvec::SmallVec;

/// The most levels of logic that are lifted from two halves to their word.
const MAX_LIFTED: u32 = 8;
/// The most leaves that are reassociated. A longer chain in another order would be too hard to prove.
const MAX_CHAINED: usize = 12;

impl<'w> Legaliser<'_, '_, 'w> {
    /// Notes that two terms are equal, and gives the first.
    pub(super) fn add_spelling(&mut self, term: Term<'w>, other: Term<'w>) -> Term<'w> {
        let known = self.graph.spellings.entry(term).or_default();
        if term != other && !known.contains(&other) {
            known.push(other);
        }
        term
    }

    /// A new node for the cheapest of these terms. They agree only in the demanded bits, so none is a spelling of
    /// another.
    pub(super) fn any_of(&mut self, terms: Vec<Term<'w>>) -> Term<'w> {
        let per_lane = terms.iter().any(|term| term.is_per_lane());
        let node =
            self.pool.declare(Variable { name: "a spelling".into(), role: Role::Input, per_lane }, terms[0].width());
        self.graph.spellings.insert(node, terms);
        node
    }
}

impl<'w> Graph<'w> {
    pub fn given_spellings(&self, term: Term<'w>) -> &[Term<'w>] {
        self.spellings.get(&term).map_or(&[], Vec::as_slice)
    }

    /// The given and the derived spellings of a term, without the term itself. `has_one_use` says whether a term has one
    /// user.
    pub(crate) fn spellings(&self, term: Term<'w>, has_one_use: impl Fn(Term<'w>) -> bool) -> SmallVec<[Term<'w>; 4]> {
        let derived = [
            merged(term, MAX_LIFTED),
            chained(term, &has_one_use),
            on_each_arm(term),
            hoisted(term),
            by_low_product(term, has_one_use),
        ];
        self.given_spellings(term).iter().copied().chain(derived.into_iter().filter(|&other| other != term)).collect()
    }
}

/// A tree of one associative operation as a chain, which three-operand instructions cover best.
fn chained<'w>(root: Term<'w>, has_one_use: impl Fn(Term<'w>) -> bool) -> Term<'w> {
    use Binary::*;
    let Op::Binary(op @ (Add | Or | Xor | UMin | UMax | SMin | SMax)) = root.op() else { return root };
    let is_inner = |term: Term<'w>| term.op() == root.op() && has_one_use(term);
    if !root.operands().into_iter().any(is_inner) {
        return root;
    }
    let (mut leaves, mut pending, mut forks) = (SmallVec::<[Term; 16]>::new(), vec![root], false);
    while let Some(term) = pending.pop() {
        if leaves.len() + pending.len() >= MAX_CHAINED {
            return root;
        } else if term == root || is_inner(term) {
            forks |= term.operands().into_iter().all(is_inner);
            pending.extend(term.operands().into_iter().rev());
        } else {
            leaves.push(term);
        }
    }
    leaves.into_iter().filter(|_| forks).reduce(|chain, leaf| chain.binary(op, leaf)).unwrap_or(root)
}

/// A 64-bit product or its sum, from the product of the low words. That takes the summand before the others are added.
fn by_low_product<'w>(term: Term<'w>, has_one_use: impl Fn(Term<'w>) -> bool) -> Term<'w> {
    if term.width() != 64 || !term.is_per_lane() {
        return term;
    }
    let (a, b) = term.as_binary(Binary::Add).unwrap_or((term, term.of(0)));
    let respelled = [(a, b), (b, a)].into_iter().find_map(|(product, summand)| {
        let (x, y) = product.as_binary(Binary::Mul).filter(|_| product == term || has_one_use(product))?;
        let crossed = [x.low(32) * y.high(32), x.high(32) * y.low(32)];
        let low = x.low(32).zext(64) * y.low(32).zext(64) + summand;
        (low != term).then(|| (low.high(32) + crossed[0] + crossed[1]).concat(low.low(32)))
    });
    respelled.unwrap_or(term)
}

/// An integer operation on constants and on one select between constants, as a select between its results.
fn on_each_arm(term: Term) -> Term {
    fn as_select(term: Term, depth: u32) -> Option<[Term; 3]> {
        let operands = term.operands();
        let mut variables = operands.iter().enumerate().filter(|(_, operand)| operand.value().is_none());
        let (index, &operand) = variables.next().filter(|_| variables.next().is_none() && depth > 0)?;
        match term.op() {
            Op::Ternary(Ternary::Select) if index == 0 => Some([operand, operands[1], operands[2]]),
            Op::Float(..) => None,
            op => {
                let ([condition, a, b], mut operands) = (as_select(operand, depth - 1)?, operands.clone());
                let [a, b] = [a, b].map(|arm| {
                    operands[index] = arm;
                    Term::apply(op, term.width(), &operands)
                });
                Some([condition, a, b])
            }
        }
    }
    as_select(term, 4).filter(|_| term.width() <= 32).map_or(term, |[condition, a, b]| condition.select(a, b))
}

/// A select whose arms change the sign alike, as one change of the select's sign.
fn hoisted<'w>(term: Term<'w>) -> Term<'w> {
    let (Op::Ternary(Ternary::Select), 16 | 32) = (term.op(), term.width()) else { return term };
    let (condition, arms) = (term.operand(0), [term.operand(1), term.operand(2)]);
    let without = |op: Binary, mask: Term<'w>| {
        let plain = arms.map(|arm| match arm.as_binary(op) {
            Some((plain, given)) if given == mask => Some(plain),
            _ => arm.value().map(|_| arm.binary(op, mask)).filter(|plain| plain.binary(op, mask) == arm),
        });
        arms.iter().any(|arm| arm.value().is_none()).then_some(())?;
        Some(condition.select(plain[0]?, plain[1]?).binary(op, mask))
    };
    without(Binary::Xor, term.signed_min()).or_else(|| without(Binary::And, term.signed_max())).unwrap_or(term)
}

fn merged(term: Term, depth: u32) -> Term {
    let is_pair = term.op() == Op::Concat && term.width() <= 32 && 2 * term.operand(0).width() == term.width();
    if is_pair { lifted(term.operand(0), term.operand(1), depth) } else { term }
}

/// Two halves as one word, with the logic that they share done once on the word.
fn lifted<'w>(high: Term<'w>, low: Term<'w>, depth: u32) -> Term<'w> {
    let [high, low] = [high, low].map(|half| hoisted(merged(half, depth)));
    let operand = |of_high: usize, of_low: usize| lifted(high.operand(of_high), low.operand(of_low), depth - 1);
    match high.op() {
        op if op != low.op() || depth == 0 => high.concat(low),
        Op::Unary(Unary::Not) => !operand(0, 0),
        Op::Ternary(Ternary::Select) if high.operand(0) == low.operand(0) => {
            high.operand(0).select(operand(1, 1), operand(2, 2))
        }
        Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) => {
            let crossed =
                usize::from(likeness(high.operand(0), low.operand(1)) > likeness(high.operand(0), low.operand(0)));
            operand(0, crossed).binary(op, operand(1, 1 - crossed))
        }
        _ => high.concat(low),
    }
}

/// How much two terms look like the same computation on different lanes.
fn likeness(a: Term, b: Term) -> u32 {
    match a.op() {
        _ if a.as_field().0 == b.as_field().0 => 3,
        op if op == b.op() => {
            1 + u32::from(a.operands().last().is_some_and(|&last| last == b.operand(a.operands().len() - 1)))
        }
        _ => 0,
    }
}
