//! Decides whether two values are equal for all values of a cut below them.

use crate::samples::{drawn, scrambled};
use crate::values::{Application, Definition, KnownBits, Uninterpreted, ValueId, Values};
use lanesmith_bits::{Binary, Bv, Level, Op, Pool, Role, Term, Unary, Word};
use lanesmith_isa::{Domain, Form, Target};
use lanesmith_proofs::{Answer, Method, satisfy};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Instant;

/// The most atoms of a bitwise equation that is decided on single bits.
const MAX_ATOMS: usize = 16;

/// A value of a lemma, with nothing that depends on where it lies in its graph.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Kind {
    Leaf {
        known: KnownBits,
        is_condition: bool,
    },
    /// A word of the result, or else the flag.
    Step {
        form: Form,
        word: Option<u8>,
        has_mode: bool,
    },
    Fixed(Definition),
    Logic(Binary),
    Merge,
}

#[derive(PartialEq, Eq, Hash)]
struct Statement {
    target: Target,
    nodes: Vec<(Kind, SmallVec<[u16; 4]>)>,
    sides: [u16; 2],
    demanded: u32,
}

#[derive(Clone)]
pub(crate) enum Decision {
    Holds(Method),
    /// With a number for each value of the lemma's [`order`](Lemma::order) that is a leaf.
    Fails(Vec<Option<u32>>),
    Unknown(String),
}

/// The lemmas that have been decided. The functions of a file share them.
#[derive(Default)]
pub struct Lemmas(Mutex<FxHashMap<Statement, Decision>>);

/// The claim that two values agree in some bits, whatever the values outside a set are.
pub(crate) struct Lemma<'a> {
    values: &'a Values,
    /// Each value comes after its operands, which are given by their positions. A leaf has none.
    pub order: Vec<(ValueId, Option<SmallVec<[u16; 4]>>)>,
    sides: [u16; 2],
    demanded: u32,
}

impl<'a> Lemma<'a> {
    pub fn new(values: &'a Values, sides: [ValueId; 2], expanded: &FxHashSet<ValueId>, demanded: u32) -> Self {
        let (mut lemma, mut positions) =
            (Self { values, order: Vec::new(), sides: [0; 2], demanded }, FxHashMap::default());
        lemma.sides = sides.map(|side| lemma.add(side, expanded, &mut positions));
        lemma
    }

    fn add(&mut self, value: ValueId, expanded: &FxHashSet<ValueId>, positions: &mut FxHashMap<ValueId, u16>) -> u16 {
        if let Some(&position) = positions.get(&value) {
            return position;
        }
        let is_fixed = matches!(self.values.definition(value), Definition::Constant(_) | Definition::Truth(_));
        let operands = (is_fixed || expanded.contains(&value)).then(|| {
            self.values.operands(value).iter().map(|&operand| self.add(operand, expanded, positions)).collect()
        });
        self.order.push((value, operands));
        positions.insert(value, self.order.len() as u16 - 1);
        self.order.len() as u16 - 1
    }

    /// The demanded bits of both sides.
    fn evaluate<W: Domain>(
        &self,
        like: W,
        mut leaf: impl FnMut(usize, ValueId) -> W,
        apply: Uninterpreted<W>,
    ) -> [W; 2] {
        let mut results: Vec<W> = Vec::with_capacity(self.order.len());
        for (position, (value, operands)) in self.order.iter().enumerate() {
            results.push(match operands {
                Some(operands) => {
                    let operands: SmallVec<[W; 10]> = operands.iter().map(|&at| results[usize::from(at)]).collect();
                    self.values.evaluate(*value, &operands, like, apply)
                }
                None => leaf(position, *value),
            });
        }
        self.sides.map(|side| results[usize::from(side)]).map(|side| side & side.of(self.demanded.into()))
    }

    pub fn holds_on_samples(&self, mut rounds: Range<usize>) -> bool {
        rounds.all(|round| {
            let leaf = |position: usize, value| drawn(self.values, value, position as u64, round);
            let [a, b] = self.evaluate(Bv::new(1, 0), leaf, &mut scrambled);
            a == b
        })
    }

    fn statement(&self) -> Statement {
        let node = |(value, operands): &(ValueId, Option<SmallVec<[u16; 4]>>)| {
            let of_step = |step, word| {
                let step = self.values.step(step);
                Kind::Step { form: step.form, word, has_mode: step.mode.is_some() }
            };
            let kind = match self.values.definition(*value) {
                _ if operands.is_none() => {
                    Kind::Leaf { known: self.values.known(*value), is_condition: self.values.is_condition(*value) }
                }
                Definition::Result(step, word) => of_step(step, Some(word)),
                Definition::Flag(step) => of_step(step, None),
                Definition::Logic(op, ..) => Kind::Logic(op),
                Definition::Merge { .. } => Kind::Merge,
                constant => Kind::Fixed(constant),
            };
            (kind, operands.clone().unwrap_or_default())
        };
        let nodes = self.order.iter().map(node).collect();
        Statement { target: self.values.target, nodes, sides: self.sides, demanded: self.demanded }
    }

    /// The decision on an equal lemma, if there has been one.
    pub fn recall(&self, lemmas: &Lemmas) -> Option<Decision> {
        lemmas.0.lock().expect("no holder of the lock panics").get(&self.statement()).cloned()
    }

    pub fn decide(&self, lemmas: &Lemmas, deadline: Instant) -> Decision {
        let decision = self.solve(deadline);
        lemmas.0.lock().expect("no holder of the lock panics").insert(self.statement(), decision.clone());
        decision
    }

    fn solve(&self, deadline: Instant) -> Decision {
        if is_bitwise_identity(self.terms(&Pool::new(Level::Constant)).0, deadline) {
            return Decision::Holds(Method::Exhaustive);
        }
        let pool = Pool::new(Level::Algebraic).with_deadline(deadline);
        let ([a, b], variables) = self.terms(&pool);
        if pool.has_stopped() {
            return Decision::Unknown("the time limit was reached".into());
        }
        match satisfy(!a.equals(b), deadline) {
            Answer::Never(method) => Decision::Holds(method),
            Answer::Unknown(reason) => Decision::Unknown(reason),
            Answer::When(model) => {
                let number =
                    |variable: Option<Term>| variable.map(|variable| model.get(&variable).copied().unwrap_or(0) as u32);
                Decision::Fails(variables.into_iter().map(number).collect())
            }
        }
    }

    /// Both sides, and the variable of each leaf.
    fn terms<'p>(&self, pool: &'p Pool) -> ([Term<'p>; 2], Vec<Option<Term<'p>>>) {
        let (mut variables, mut applied) = (vec![None; self.order.len()], Vec::<(Application, Vec<Term>, Term)>::new());
        let leaf = |position: usize, value| {
            let (known, width) = (self.values.known(value), if self.values.is_condition(value) { 1 } else { 32 });
            let variable = *variables[position].insert(pool.variable("a leaf", width, Role::Input));
            if known == KnownBits::default() {
                variable
            } else {
                variable & variable.of(known.unknown().into()) | variable.of(known.ones.into())
            }
        };
        // Ackermann's reduction: a function gives what it gave before on equal operands.
        let mut apply = |function: Application, operands: &[Term<'p>]| {
            let earlier = || applied.iter().filter(|(known, ..)| *known == function);
            if let Some((.., same)) = earlier().find(|(_, given, _)| given == operands) {
                return *same;
            }
            let result = earlier().rfold(
                pool.variable("an open result", function.width, Role::Input),
                |other, (_, given, result)| {
                    given
                        .iter()
                        .zip(operands)
                        .fold(pool.truth(true), |all, (&a, &b)| all & a.equals(b))
                        .select(*result, other)
                },
            );
            applied.push((function, operands.to_vec(), result));
            result
        };
        (self.evaluate(pool.truth(true), leaf, &mut apply), variables)
    }
}

/// Whether two terms are one function of their operands that are not bitwise logic. One bit then stands for all.
fn is_bitwise_identity(sides: [Term; 2], deadline: Instant) -> bool {
    let (bits, mut atoms) = (Pool::new(Level::Constant), 0);
    let mut done = FxHashMap::default();
    let [a, b] = sides.map(|side| on_one_bit(side, &bits, &mut done, &mut atoms));
    atoms <= MAX_ATOMS && matches!(satisfy(a ^ b, deadline), Answer::Never(_))
}

fn on_one_bit<'p, 'b>(
    term: Term<'p>,
    bits: &'b Pool,
    done: &mut FxHashMap<Term<'p>, Term<'b>>,
    atoms: &mut usize,
) -> Term<'b> {
    if let Some(&bit) = done.get(&term) {
        return bit;
    }
    let mut operand = |index| on_one_bit(term.operand(index), bits, done, atoms);
    let bit = match term.op() {
        _ if term.is_constant(0) || term.is_constant(-1) => bits.truth(term.is_constant(-1)),
        Op::Unary(Unary::Not) => !operand(0),
        Op::Binary(op) if op.is_bitwise() => operand(0).binary(op, operand(1)),
        _ => {
            *atoms += 1;
            bits.variable("an atom", 1, Role::Input)
        }
    };
    done.insert(term, bit);
    bit
}
