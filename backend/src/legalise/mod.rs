//! Turns the canonical terms of a function into a graph of machine words, which rules can match.
//!
//! A node is a condition or has 16, 32 or 64 bits. A value of another width lies in the low bits of
//! the next larger word, and what is above it is arbitrary. No instruction is chosen here.

mod division;
mod float;
mod integer;
mod wiring;

use lanesmith_abi::{Contract, Expected};
use lanesmith_bits::{Binary, Op, Pool, Role, Term, Unary, Word};
use rustc_hash::FxHashMap;

type Legal<T> = Result<T, String>;

pub struct Graph<'w> {
    /// One for each input register of the contract.
    pub inputs: Vec<Term<'w>>,
    /// One for each result register, as wide as the part of it that matters.
    pub outputs: Vec<Term<'w>>,
    /// The upper half of a register that holds a 16-bit value.
    pub undefined: Term<'w>,
    /// Other spellings of a node, of which the selector takes the cheapest.
    alternatives: FxHashMap<Term<'w>, Vec<Term<'w>>>,
}

/// Bits of a source variable that arrive in an input register.
#[derive(Clone, Copy)]
struct Home<'w> {
    from: u32,
    width: u32,
    register: Term<'w>,
    at: u32,
}

struct Legaliser<'s, 'w> {
    pool: &'w Pool,
    graph: Graph<'w>,
    homes: FxHashMap<Term<'s>, Vec<Home<'w>>>,
    /// The words of each operation that has been translated, lowest first.
    done: FxHashMap<Term<'s>, Vec<Term<'w>>>,
    /// The bits of each operation that something reads.
    demanded: FxHashMap<Term<'s>, u128>,
}

fn container(width: u32) -> u32 {
    match width {
        16 => 16,
        ..=32 => 32,
        _ => 64,
    }
}

impl<'w> Graph<'w> {
    pub(crate) fn new<'s>(contract: &Contract<'s>, pool: &'w Pool) -> Legal<Self> {
        let undefined = pool.variable("undef", 16, Role::Leftover);
        let graph = Graph { inputs: Vec::new(), outputs: Vec::new(), undefined, alternatives: FxHashMap::default() };
        // Every lane computes a scalar result as if it were the first, and the copy picks that one's.
        let own = |result: &Expected<'s>| {
            live_bits(result)
                .map(|bits| if result.register.is_vector() { bits } else { contract.as_first_lane(&[bits])[0] })
        };
        let results: Vec<_> = contract.results.iter().map(own).collect();
        let demanded = float::demanded_bits(&results.iter().flatten().copied().collect::<Vec<_>>());
        let mut legaliser =
            Legaliser { pool, graph, homes: FxHashMap::default(), done: FxHashMap::default(), demanded };
        for (register, content) in &contract.inputs {
            let (register, mut at) = (pool.stand_in(register.to_string(), *content), 0);
            legaliser.graph.inputs.push(register);
            for piece in content.pieces() {
                let bits = if piece.op() == Op::SignExtend { piece.operand(0) } else { piece };
                let (variable, from) = bits.as_field();
                legaliser.homes.entry(variable).or_default().push(Home { from, width: bits.width(), register, at });
                at += piece.width();
            }
        }
        for result in results {
            let output = match result {
                Some(bits) if bits.width() == 1 => legaliser.wired(bits, 32)?.low(2),
                Some(bits) => legaliser.value(bits)?.low(bits.width()),
                None => undefined,
            };
            legaliser.graph.outputs.push(output);
        }
        Ok(legaliser.graph)
    }

    pub(crate) fn any_extended(&self, value: Term<'w>) -> Term<'w> {
        match value.as_field() {
            _ if value.width() != 16 => value,
            (whole, 0) if whole.width() == 32 => whole,
            _ => self.undefined.concat(value),
        }
    }

    /// The spellings of a node besides its own.
    pub(crate) fn alternatives(&self, term: Term<'w>) -> Vec<Term<'w>> {
        let halves =
            (term.op() == Op::Concat && term.width() == 32).then(|| lifted(term.operand(0), term.operand(1), 8));
        self.alternatives
            .get(&term)
            .into_iter()
            .flatten()
            .copied()
            .chain(halves)
            .filter(|&other| other != term)
            .collect()
    }
}

/// Two halves as one word, with the logic that they share done once on the word.
fn lifted<'w>(high: Term<'w>, low: Term<'w>, depth: u32) -> Term<'w> {
    let operand = |of_high: usize, of_low: usize| lifted(high.operand(of_high), low.operand(of_low), depth - 1);
    match high.op() {
        op if op != low.op() || depth == 0 => high.concat(low),
        Op::Unary(Unary::Not) => !operand(0, 0),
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

/// The fields of a result up to the last that is not poison.
fn live_bits<'s>(expected: &Expected<'s>) -> Option<Term<'s>> {
    let last = expected.fields.iter().rposition(|field| !field.value.poison.is_constant(1))?;
    expected.fields[..=last].iter().map(|field| field.value.bits).reduce(|low, high| high.concat(low))
}

impl<'s, 'w> Legaliser<'s, 'w> {
    /// A term of up to 64 bits in its container.
    fn value(&mut self, term: Term<'s>) -> Legal<Term<'w>> {
        self.wired(term, container(term.width()))
    }

    /// A term in a container of `width` bits, which it fills.
    fn extended(&mut self, term: Term<'s>, width: u32, signed: bool) -> Legal<Term<'w>> {
        self.wired(term.extend(width, signed), width)
    }

    /// The result of an operation that is not wiring: one container, or 64-bit limbs if it is wider.
    fn operation(&mut self, term: Term<'s>) -> Legal<Vec<Term<'w>>> {
        if let Some(words) = self.done.get(&term) {
            return Ok(words.clone());
        }
        let words = match term.op() {
            Op::Float(op, format) => vec![self.float(term, op, format)?],
            _ => self.integer(term)?,
        };
        self.done.insert(term, words.clone());
        Ok(words)
    }

    /// A one-bit term as a condition.
    fn condition(&mut self, term: Term<'s>) -> Legal<Term<'w>> {
        match term.op() {
            Op::Constant | Op::Variable(_) | Op::Extract(_) => self.bit_test(term),
            _ => Ok(self.operation(term)?[0]),
        }
    }

    fn also(&mut self, term: Term<'w>, alternative: Term<'w>) -> Term<'w> {
        let known = self.graph.alternatives.entry(term).or_default();
        if term != alternative && !known.contains(&alternative) {
            known.push(alternative);
        }
        term
    }
}
