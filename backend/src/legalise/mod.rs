//! Turns the canonical terms of a function into a graph of machine words, which rules can match.
//!
//! A node is a condition or has 8, 16, 32 or 64 bits. A value of another width lies in the low bits
//! of a 32- or 64-bit word, and what is above it is arbitrary. No ALU instruction is chosen here.

mod bytes;
mod conversion;
mod demand;
mod division;
mod float;
mod integer;
mod memory;
mod spellings;
mod wide;
mod wiring;

pub(crate) use memory::Transfer;

use crate::record::Record;
use crate::uniformity::Uniformity;
use demand::Demand;
use lanesmith_abi::{Contract, Expected};
use lanesmith_bits::{Op, Pool, Role, Term, Variable, Word};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Form, Target};
use rustc_hash::FxHashMap;

/// Why a term cannot be compiled, and its number once that is known.
struct Illegal(String, Option<usize>);
type Legal<T> = Result<T, Illegal>;

impl<T: Into<String>> From<T> for Illegal {
    fn from(reason: T) -> Self {
        Self(reason.into(), None)
    }
}

pub struct Graph<'w> {
    /// One for each input register of the contract.
    pub inputs: Vec<Term<'w>>,
    /// One for each result register, as wide as the part of it that matters.
    pub outputs: Vec<Term<'w>>,
    /// The upper half of a register that holds a 16-bit value.
    pub undefined: Term<'w>,
    /// The same for a byte. No rule can name it.
    above_byte: Term<'w>,
    /// In the order of the program.
    pub(crate) transfers: Vec<Transfer<'w>>,
    pub(crate) sources: FxHashMap<Term<'w>, Source<'w>>,
    /// Other spellings of a node, of which the selector takes the cheapest.
    spellings: FxHashMap<Term<'w>, Vec<Term<'w>>>,
}

/// Where a variable of the graph comes from.
pub(crate) enum Source<'w> {
    Input(u32),
    /// A transfer, and a word of it.
    Loaded(usize, u8),
    Call(Form, Vec<Term<'w>>),
}

/// What is known of a function besides its contract.
pub(crate) struct Context<'a, 's> {
    pub function: &'a Function,
    pub record: &'a Record<'s>,
    pub uniformity: &'a Uniformity<'s>,
}

/// Bits of a source variable that arrive in a register.
#[derive(Clone, Copy)]
struct Home<'w> {
    from: u32,
    width: u32,
    register: Term<'w>,
    at: u32,
}

struct Legaliser<'a, 's, 'w> {
    pool: &'w Pool,
    target: Target,
    uniformity: &'a Uniformity<'s>,
    /// Whether a conversion to an integer may be one that must saturate.
    saturates: bool,
    graph: Graph<'w>,
    homes: FxHashMap<Term<'s>, Vec<Home<'w>>>,
    /// The words of each operation that has been translated, lowest first.
    done: FxHashMap<Term<'s>, Vec<Term<'w>>>,
    wired: FxHashMap<(Term<'s>, u32), Term<'w>>,
    demand: Demand<'s>,
}

fn container(width: u32) -> u32 {
    match width {
        8 | 16 => width,
        ..=32 => 32,
        _ => 64,
    }
}

impl<'w> Graph<'w> {
    pub(crate) fn new<'s>(contract: &Contract<'s>, context: &Context<'_, 's>, pool: &'w Pool) -> Result<Self, Problem> {
        let (undefined, above_byte) =
            (pool.variable("undef", 16, Role::UndefinedContents), pool.variable("undef", 24, Role::Input));
        let (inputs, outputs, transfers, sources, spellings) = Default::default();
        // Every lane computes a scalar result as if it were the first, and the copy picks that one's.
        let own = |result: &Expected<'s>| {
            live_bits(result)
                .map(|bits| if result.register.is_vector() { bits } else { contract.as_first_lane(&[bits])[0] })
        };
        let results = float::with_plain_zeros(contract.results.iter().map(own).collect());
        let Context { function, record, uniformity } = *context;
        let mut legaliser = Legaliser {
            pool,
            target: *contract.machine.target(),
            uniformity,
            saturates: function.intrinsics().any(|name| name.starts_with("fpto") || name.starts_with("amdgcn.cvt")),
            graph: Graph { inputs, outputs, undefined, above_byte, transfers, sources, spellings },
            homes: FxHashMap::default(),
            done: FxHashMap::default(),
            wired: FxHashMap::default(),
            demand: Demand::new(results.iter().flatten().copied(), record),
        };
        legaliser.run(contract, record, &results).map_err(|Illegal(reason, term)| {
            term.and_then(|term| record.place_of(term)).unwrap_or(function.place).unsupported(reason)
        })?;
        Ok(legaliser.graph)
    }

    pub(crate) fn any_extended(&self, value: Term<'w>) -> Term<'w> {
        match (value.as_field(), value.width()) {
            (_, 32..) => value,
            ((whole, 0), _) if whole.width() >= 32 => whole.low(32),
            ((half, 0), 8) if half.width() == 16 => self.undefined.concat(half),
            (_, 8) => self.above_byte.concat(value),
            _ => self.undefined.concat(value),
        }
    }

    /// Whether any content will do for it.
    pub fn is_undefined(&self, term: Term<'w>) -> bool {
        [self.undefined, self.above_byte].contains(&term.as_field().0)
    }
}

/// The fields of a result up to the last that is not poison.
fn live_bits<'s>(expected: &Expected<'s>) -> Option<Term<'s>> {
    let last = expected.fields.iter().rposition(|field| !field.value.poison.is_constant(1))?;
    expected.fields[..=last].iter().map(|field| field.value.bits).reduce(|low, high| high.concat(low))
}

impl<'s, 'w> Legaliser<'_, 's, 'w> {
    fn run(&mut self, contract: &Contract<'s>, record: &Record<'s>, results: &[Option<Term<'s>>]) -> Legal<()> {
        for (&(register, content), index) in contract.inputs.iter().zip(0..) {
            let register = self.pool.stand_in(register.to_string(), content);
            self.graph.inputs.push(register);
            self.graph.sources.insert(register, Source::Input(index));
            self.add_homes(content, register);
        }
        let planned: Vec<_> = record.groups.iter().map(|group| self.plan(group)).collect();
        for call in &record.calls {
            if self.demand.bits(call.result) != 0 {
                let operands = call.operands.iter().map(|&operand| self.value(operand)).collect::<Legal<_>>()?;
                let per_lane = !call.form.opcode.row.is(lanesmith_isa::Traits::SCALAR_RESULT);
                let own = Variable { name: call.form.opcode.name.clone(), role: Role::Input, per_lane };
                let result = self.pool.declare(own, call.result.width());
                self.graph.sources.insert(result, Source::Call(call.form, operands));
                self.done.insert(call.result, vec![result]);
            }
        }
        record.groups.iter().zip(&planned).try_for_each(|(group, own)| self.complete(group, own, &planned))?;
        for &result in results {
            let output = match result {
                Some(bits) if bits.width() == 1 => self.wired(bits, 32)?.low(2),
                Some(bits) => self.value(bits)?.low(bits.width()),
                None => self.graph.undefined,
            };
            self.graph.outputs.push(output);
        }
        self.pair_up(&self.graph.outputs.clone());
        Ok(())
    }

    fn add_homes(&mut self, content: Term<'s>, register: Term<'w>) {
        let mut at = 0;
        for piece in content.pieces() {
            let bits = if piece.op() == Op::SignExtend { piece.operand(0) } else { piece };
            let (variable, from) = bits.as_field();
            let homes = self.homes.entry(variable).or_default();
            homes.insert(
                homes.partition_point(|home| home.from <= from),
                Home { from, width: bits.width(), register, at },
            );
            at += piece.width();
        }
    }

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
        let words = crate::deeply(|| match term.op() {
            Op::Variable(_) => {
                let name = term.variable().map(|own| own.name).unwrap_or_default();
                Err(format!("a read of {name}, which no register holds").into())
            }
            Op::Float(op, format) => self.float(term, op, format),
            _ => self.integer(term),
        });
        // A term that legalisation itself built has no line, but the one that it stands for has.
        let is_original = self.demand.bits(term) != 0;
        let words = words.map_err(|Illegal(reason, own)| Illegal(reason, own.or(is_original.then(|| term.index()))))?;
        self.done.insert(term, words.clone());
        Ok(words)
    }

    /// A term of any width as an operation's result.
    fn limbs(&mut self, term: Term<'s>) -> Legal<Vec<Term<'w>>> {
        match term.width() {
            1 => Ok(vec![self.condition(term)?]),
            ..=64 => Ok(vec![self.value(term)?]),
            width => Ok(vec![self.value(term.low(64))?, self.wired(term.high(width - 64), 64)?]),
        }
    }

    /// A one-bit term as a condition.
    fn condition(&mut self, term: Term<'s>) -> Legal<Term<'w>> {
        match term.op() {
            Op::Constant | Op::Variable(_) | Op::Extract(_) => self.bit_test(term),
            _ => Ok(self.operation(term)?[0]),
        }
    }
}
