//! The terms that both sides share, with variables that stand for more than a pool can say: applications of
//! uninterpreted functions, loaded values, and the values that a loop carries.

use crate::condition::{Condition, Conditions};
use crate::recipe::{Part, Recipe};
use crate::stack::with_enough_stack;
use itertools::Itertools;
use lanesmith_bits::{Binary, Float, FloatOp, Format, Op, Pool, Role, Term, Ternary, Variable, Word};
use lanesmith_ir::program::Flags;
use lanesmith_isa::Assumption;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Meaning {
    /// A float of the IR that may be any of the operands, or what these flags let the first become.
    Relaxed(Flags, Format),
    /// As an operand of `Relaxed`: its own operands, which that float may be for this reason. It has no value itself.
    Allowed(Licence),
    /// Any one of the operands, which are equal wherever the IR is defined. The pool cannot merge it into its users.
    Named,
    /// Set where the operand is: where an instruction of the IR breaks a promise. It keeps diagrams small.
    Broken,
    /// Whether the operand holds in any lane. The number tells apart the rounds that the lanes may be in.
    Any(usize),
    /// An approximate instruction.
    Reciprocal(Format),
    /// Whatever else an instruction leaves open. It is the same for the same operands.
    Open(String),
    /// A function of all lanes. The operands are the lanes that take part, the round of the loop, and each lane's values.
    Lanes { name: String, is_uniform: bool },
}

/// Why the code may compute a float in some way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Licence {
    Freedom(&'static str),
    Assumption(Assumption),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Application<'p> {
    pub meaning: Meaning,
    pub operands: Vec<Term<'p>>,
}

/// Where a variable comes from. It guides samples, and so only guesses.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'p> {
    Loaded { address: Term<'p> },
    Carried { first: Term<'p> },
}

#[derive(Default)]
pub(crate) struct Notes<'p> {
    applications: FxHashMap<Term<'p>, Application<'p>>,
    interned: FxHashMap<(Application<'p>, u32), Term<'p>>,
    resolved: FxHashMap<Term<'p>, Term<'p>>,
    nans: FxHashMap<Format, Term<'p>>,
    uniform: FxHashMap<Term<'p>, bool>,
    /// The variables that were made in a loop which the lanes may leave in different rounds.
    diverged: Vec<Range<usize>>,
    pub origins: FxHashMap<Term<'p>, Origin<'p>>,
    pub floats: FxHashMap<Term<'p>, Format>,
    pub undefs: FxHashSet<Term<'p>>,
    /// For a bit of poison, equations that hold where it is clear. Each comes with the value that it speaks of.
    pub equations: FxHashMap<Term<'p>, Vec<(Term<'p>, [Term<'p>; 2])>>,
    /// For an atom that ends a loop, the loop's round and its value where the atom is set.
    pub last_rounds: FxHashMap<Term<'p>, [Term<'p>; 2]>,
    /// For an atom that is set past the last round that a loop can have, the loop's round and that bound.
    pub round_bounds: FxHashMap<Term<'p>, [Term<'p>; 2]>,
    /// How the code came by each result of an ALU instruction.
    pub recipes: FxHashMap<Term<'p>, (Rc<Recipe<'p>>, Part)>,
    /// The two registers that each 64-bit operand was read from.
    pub words: FxHashMap<Term<'p>, [Term<'p>; 2]>,
    /// For a test for a NaN that the pool has moved inside a float, the float that the code tests.
    pub nan_tests: FxHashMap<Term<'p>, Float<Term<'p>>>,
    /// The floats that the IR computes with no freedom.
    pub exact: FxHashSet<Term<'p>>,
    /// The relaxed floats that pass `llvm.arithmetic.fence`.
    pub fenced: FxHashSet<Term<'p>>,
    /// Those by which an expansion has been taken for its result.
    pub assumptions: FxHashSet<Assumption>,
}

pub(crate) struct Terms<'p> {
    pub pool: &'p Pool,
    conditions: &'p Conditions<'p>,
    pub notes: RefCell<Notes<'p>>,
}

/// The float that this one is the negation of.
pub(crate) fn negation_of(term: Term<'_>) -> Option<Term<'_>> {
    let (source, _) =
        (term.op() == Op::Concat && term.operand(0).width() == 1).then(|| (!term.operand(0)).as_field())?;
    (source.width() == term.width()
        && term.operand(0) == !source.sign()
        && term.operand(1) == source.low(term.width() - 1))
    .then_some(source)
}

/// A computed float with the canonical NaN in place of the pattern that it was given.
pub(crate) fn without_nan_bits(term: Term<'_>) -> Term<'_> {
    if is_computed(term) { term.operand(0) } else { term }
}

fn is_computed(term: Term) -> bool {
    matches!(term.op(), Op::Float(FloatOp::WithNan, _))
}

/// A float without what changes only the bits of a NaN: a sum with -0, and the sign of the NaN that it was given.
fn as_operand(term: Term<'_>) -> Term<'_> {
    if term.op() == Op::Concat && term.operand(0).width() == 1 {
        let (sign, (core, low)) = (term.operand(0), term.operand(1).as_field());
        let is_sign_of_core = |bit: Term| {
            is_computed(bit.as_field().0) && bit.as_field().0.operand(0) == core && bit.as_field().1 + 1 == term.width()
        };
        if let Some(is_kept) =
            [true, false].into_iter().find(|&is_kept| low == 0 && is_sign_of_core(if is_kept { sign } else { !sign }))
        {
            return if is_kept { core } else { (!core.sign()).concat(term.operand(1)) };
        }
    }
    let core = without_nan_bits(term);
    let is_sum =
        matches!(core.op(), Op::Float(FloatOp::Add, _)) && core.operand(1).is_constant(1 << (term.width() - 1));
    if is_sum { core.operand(0) } else { term }
}

pub(crate) fn joined<W: Word>(parts: impl IntoIterator<Item = W>) -> W {
    parts.into_iter().reduce(|low, high| high.concat(low)).expect("a value has a part")
}

/// The parts of `width` bits, lowest first. The last may be short.
pub(crate) fn split<W: Word>(term: W, width: u32) -> impl Iterator<Item = W> {
    (0..term.width()).step_by(width as usize).map(move |low| term.field(low, width.min(term.width() - low)))
}

/// An address as a base and a constant.
pub(crate) fn base_and_offset(address: Term<'_>) -> (Term<'_>, i128) {
    let (base, constant) = address.as_binary(Binary::Add).unwrap_or((address.of(0), address));
    constant.value().map_or((address, 0), |offset| (base, offset.signed()))
}

impl<'p> Terms<'p> {
    pub fn new(pool: &'p Pool, conditions: &'p Conditions<'p>) -> Self {
        Self { pool, conditions, notes: RefCell::default() }
    }

    pub fn condition(&self, term: Term<'p>) -> Condition<'p> {
        self.conditions.of(term)
    }

    pub fn always(&self) -> Condition<'p> {
        self.conditions.constant(true)
    }

    pub fn never(&self) -> Condition<'p> {
        self.conditions.constant(false)
    }

    pub fn is_outgrown(&self) -> bool {
        self.conditions.is_outgrown()
    }

    pub fn must_stop(&self) -> bool {
        self.conditions.is_exhausted() || self.pool.must_stop()
    }

    pub fn variable(&self, name: impl Into<String>, width: u32, is_uniform: bool) -> Term<'p> {
        self.pool.declare(Variable { name: name.into(), role: Role::Input, per_lane: !is_uniform }, width)
    }

    pub fn variable_from(&self, origin: Origin<'p>, name: String, width: u32, is_uniform: bool) -> Term<'p> {
        let variable = self.variable(name, width, is_uniform);
        self.notes.borrow_mut().origins.insert(variable, origin);
        variable
    }

    pub fn undef(&self, width: u32) -> Term<'p> {
        let variable = self.variable("undef", width, false);
        self.notes.borrow_mut().undefs.insert(variable);
        variable
    }

    /// An index that every later term lies above.
    pub fn mark(&self) -> usize {
        self.variable("", 1, true).index()
    }

    pub fn apply(&self, meaning: Meaning, operands: Vec<Term<'p>>, width: u32) -> Term<'p> {
        let key = (Application { meaning, operands }, width);
        if let Some(&known) = self.notes.borrow().interned.get(&key) {
            return known;
        }
        let Application { meaning, operands } = &key.0;
        let is_uniform = match meaning {
            Meaning::Any(_) => true,
            Meaning::Lanes { is_uniform, .. } => *is_uniform,
            _ => !operands.iter().any(|operand| operand.is_per_lane()),
        };
        let variable = self.variable(format!("{meaning:?}"), width, is_uniform);
        let mut notes = self.notes.borrow_mut();
        notes.applications.insert(variable, key.0.clone());
        notes.interned.insert(key, variable);
        variable
    }

    /// One value for terms that are equal.
    pub fn named(&self, forms: Vec<Term<'p>>) -> Term<'p> {
        let first = forms[0];
        if first.value().is_some() {
            first
        } else {
            self.apply(Meaning::Named, forms.into_iter().unique().collect(), first.width())
        }
    }

    pub fn application(&self, term: Term<'p>) -> Option<Application<'p>> {
        matches!(term.op(), Op::Variable(_)).then(|| self.notes.borrow().applications.get(&term).cloned())?
    }

    pub fn meaning(&self, term: Term<'p>) -> Option<Meaning> {
        Some(self.application(term)?.meaning)
    }

    /// The operands of an operation or of an application.
    pub fn children(&self, term: Term<'p>) -> Vec<Term<'p>> {
        self.application(term).map_or_else(|| term.operands().to_vec(), |application| application.operands)
    }

    /// The term on other operands.
    pub fn rebuilt(&self, term: Term<'p>, operands: Vec<Term<'p>>) -> Term<'p> {
        match self.application(term) {
            Some(application) => {
                let rebuilt = self.apply(application.meaning, operands, term.width());
                if self.notes.borrow().fenced.contains(&term) {
                    self.notes.borrow_mut().fenced.insert(rebuilt);
                }
                rebuilt
            }
            None if operands.is_empty() => term,
            None => Term::apply(term.op(), term.width(), &operands),
        }
    }

    /// The terms under these roots that `enters` accepts, oldest first. Nothing below a rejected term is looked at.
    pub fn cone(&self, roots: &[Term<'p>], mut enters: impl FnMut(Term<'p>) -> bool) -> Vec<Term<'p>> {
        let (mut pending, mut seen, mut found) = (roots.to_vec(), FxHashSet::default(), Vec::new());
        while let Some(term) = pending.pop() {
            if seen.insert(term) && enters(term) {
                pending.extend(self.children(term));
                found.push(term);
            }
        }
        found.sort_unstable();
        found
    }

    /// Like [`Term::substitute`], but also inside applications.
    pub fn substitute(&self, root: Term<'p>, replacements: &FxHashMap<Term<'p>, Term<'p>>) -> Term<'p> {
        let (oldest, mut done) = (replacements.keys().min().copied(), replacements.clone());
        for term in
            self.cone(&[root], |term| oldest.is_some_and(|oldest| term >= oldest) && !replacements.contains_key(&term))
        {
            let operands = self.children(term).into_iter().map(|child| done.get(&child).copied().unwrap_or(child));
            done.insert(term, self.rebuilt(term, operands.collect()));
        }
        done.get(&root).copied().unwrap_or(root)
    }

    /// Whether a term reads nothing that is loaded or carried from this mark on.
    pub fn is_invariant(&self, term: Term<'p>, mark: usize) -> bool {
        let varies = |term: &Term<'p>| {
            self.notes.borrow().origins.contains_key(term)
                || matches!(self.meaning(*term), Some(Meaning::Any(_) | Meaning::Lanes { .. }))
        };
        !self.cone(&[term], |term| term.index() > mark).iter().any(varies)
    }

    /// From now on, the variables since the mark stand for their values in each lane's last round.
    pub fn diverge(&self, mark: usize) {
        let end = self.mark();
        let mut notes = self.notes.borrow_mut();
        notes.diverged.push(mark..end);
        notes.uniform.clear();
    }

    /// How many loops that have diverged may have made a part of this term.
    pub fn divergences(&self, term: Term<'p>) -> usize {
        self.notes.borrow().diverged.iter().filter(|made| made.start <= term.index()).count()
    }

    /// Whether all lanes that compute the term have one value for it.
    pub fn is_uniform(&self, term: Term<'p>) -> bool {
        if term.is_per_lane() || self.divergences(term) == 0 {
            return !term.is_per_lane();
        } else if let Some(&known) = self.notes.borrow().uniform.get(&term) {
            return known;
        }
        let is_uniform = match self.meaning(term) {
            meaning
                if meaning.is_none() && self.notes.borrow().origins.contains_key(&term)
                    || matches!(meaning, Some(Meaning::Any(_) | Meaning::Lanes { .. })) =>
            {
                !self.notes.borrow().diverged.iter().any(|made| made.contains(&term.index()))
            }
            _ => with_enough_stack(|| self.children(term).into_iter().all(|child| self.is_uniform(child))),
        };
        self.notes.borrow_mut().uniform.insert(term, is_uniform);
        is_uniform
    }

    /// The one quiet NaN that stands for whatever NaN arithmetic gives.
    fn nan(&self, format: Format) -> Term<'p> {
        let known = self.notes.borrow().nans.get(&format).copied();
        let nan = known.unwrap_or_else(|| {
            let bits = self.variable("a computed NaN", format.width(), true);
            bits | bits.of(format.nan() as i128)
        });
        *self.notes.borrow_mut().nans.entry(format).or_insert(nan)
    }

    /// A float that arithmetic gives, with that NaN.
    pub fn computed(&self, value: Float<Term<'p>>) -> Term<'p> {
        value.with_nan(value.format.of(self.nan(value.format))).bits
    }

    /// The term with the IR's choices made as the hardware makes them, and with one pattern for each computed NaN.
    pub fn resolved(&self, term: Term<'p>) -> Term<'p> {
        if let Some(&known) = self.notes.borrow().resolved.get(&term) {
            return known;
        }
        let choice =
            |term: Term| term.variable().filter(|variable| variable.role == Role::Choice).map(|choice| choice.name);
        let operand = |index| with_enough_stack(|| self.resolved(term.operand(index)));
        let result = match term.op() {
            Op::Constant => return term,
            Op::Variable(_) => match choice(term).as_deref() {
                None => term,
                Some("flush" | "fuse") => term.of(1),
                Some("undef" | "padding" | "exponent" | "out of range") => self.undef(term.width()),
                Some(_) => term.of(0),
            },
            Op::Ternary(Ternary::Select) if choice(term.operand(1)).as_deref() == Some("freeze") => operand(2),
            Op::Float(FloatOp::WithNan, format) if term.operand(1).value().is_none() => {
                self.computed(format.of(operand(0)))
            }
            Op::Ternary(Ternary::Select)
                if is_computed(operand(1))
                    && operand(1).op() == operand(2).op()
                    && operand(1).operand(1) == operand(2).operand(1) =>
            {
                let [if_set, if_clear] = [1, 2].map(operand);
                Term::apply(
                    if_set.op(),
                    term.width(),
                    &[operand(0).select(if_set.operand(0), if_clear.operand(0)), if_set.operand(1)],
                )
            }
            op @ Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma | FloatOp::Div, _) => Term::apply(
                op,
                term.width(),
                &(0..term.operands().len()).map(|index| as_operand(operand(index))).collect::<Vec<_>>(),
            ),
            op => Term::apply(op, term.width(), &(0..term.operands().len()).map(operand).collect::<Vec<_>>()),
        };
        self.notes.borrow_mut().resolved.extend([(term, result), (result, result)]);
        result
    }

    /// Where a value is `undef` as a whole, so that any bits will do for it.
    pub fn unspecified(&self, term: Term<'p>) -> Condition<'p> {
        let is_undef = |piece: &Term<'p>| self.notes.borrow().undefs.contains(&piece.as_field().0);
        if self.notes.borrow().undefs.is_empty() {
            return self.never();
        }
        let (mut arms, mut done) = (vec![term], FxHashMap::default());
        let mut selects = Vec::new();
        while let Some(arm) = arms.pop() {
            let whole = self.conditions.constant(arm.pieces().iter().all(is_undef));
            if done.insert(arm, whole).is_none() && arm.op() == Op::Ternary(Ternary::Select) {
                arms.extend([arm.operand(1), arm.operand(2)]);
                selects.push(arm);
            }
        }
        selects.sort_unstable();
        for select in selects {
            let [if_set, if_clear] = [1, 2].map(|arm| done[&select.operand(arm)]);
            done.insert(
                select,
                if if_set == if_clear { if_set } else { self.condition(select.operand(0)).select(if_set, if_clear) },
            );
        }
        done[&term]
    }
}
