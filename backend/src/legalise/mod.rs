//! Turns the canonical terms of a function into the word graph, which rules can match.
//!
//! A node is a condition or has 8, 16, 32 or 64 bits. A value of another width lies in the low bits of its container, a
//! 32- or 64-bit word whose other bits are undefined. No ALU instruction is chosen here.
//!
//! Terms of the source pool have the lifetime `'s`, and those of the word graph `'w`.

mod address;
mod bytes;
mod conversion;
mod demand;
mod division;
mod error;
mod float;
mod graph;
mod integer;
mod lanes;
mod memory;
mod scaling;
mod spellings;
mod wide;
mod wiring;

pub(crate) use address::Address;
pub use graph::Graph;
pub(crate) use graph::{Source, Transfer};
pub(crate) use memory::loaded_word;

use crate::promises::{Simplifier, disjuncts};
use crate::record::Record;
use crate::stack::with_enough_stack;
use crate::uniformity::Uniformity;
use demand::Demand;
use error::{LegaliseError, Unsupported};
use graph::container;
use lanesmith_abi::{Contract, Expected};
use lanesmith_bits::{Binary, FloatOp, Op, Pool, Role, Term, Variable, Word};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Register, Target, op};
use rustc_hash::FxHashMap;
use wiring::Home;

/// The results of the earlier stages.
pub(crate) struct Context<'a, 's> {
    pub function: &'a Function,
    pub record: &'a Record<'s>,
    pub uniformity: &'a Uniformity<'s>,
    /// Whether to fuse each product and sum that may be fused.
    pub fuses: bool,
}

struct Legaliser<'a, 's, 'w> {
    pool: &'w Pool,
    target: Target,
    uniformity: &'a Uniformity<'s>,
    /// Whether a conversion to an integer may be one that must saturate.
    saturates: bool,
    /// Whether conversions of an f32 to a word may saturate to a half, of which one instruction makes two.
    packs_conversions: bool,
    fuses: bool,
    graph: Graph<'w>,
    homes: FxHashMap<Term<'s>, Vec<Home<'w>>>,
    /// The words of each operation that has been translated, lowest first.
    done: FxHashMap<Term<'s>, Vec<Term<'w>>>,
    wired: FxHashMap<(Term<'s>, u32), Term<'w>>,
    demand: Demand<'s>,
    bounds: FxHashMap<Term<'s>, Term<'s>>,
}

impl<'w> Graph<'w> {
    pub(crate) fn new<'s>(contract: &Contract<'s>, context: &Context<'_, 's>, pool: &'w Pool) -> Result<Self, Problem> {
        // Every lane computes a scalar result as if it were the first lane, whose value the copy to an SGPR takes.
        let mut simplifier = context.record.simplifier.resumed();
        let wanted_bits = |result: &Expected<'s>| {
            live_bits(result, &mut simplifier)
                .map(|bits| if result.register.is_vector() { bits } else { contract.as_first_lane(&[bits])[0] })
        };
        let results = float::with_zero_signs_kept(contract.results.iter().map(wanted_bits).collect());
        let Context { function, record, uniformity, fuses } = *context;
        let mut legaliser = Legaliser::new(pool, contract.machine.target(), record, uniformity, &results, fuses);
        legaliser.saturates =
            function.intrinsics().any(|name| name.starts_with("fpto") || name.starts_with("amdgcn.cvt"));
        // An expansion has conversions that the function does not show.
        legaliser.packs_conversions = op::v_cvt_pk_i16_f32.opcode().exists_on(&legaliser.target)
            && function.converts_only_to_half_vectors()
            && record.calls.all.is_empty();
        legaliser.run(&contract.inputs, record, &results).map_err(|LegaliseError { reason, term }| {
            term.and_then(|term| record.place_of(term)).unwrap_or(function.place).unsupported(reason.to_string())
        })?;
        contract.results.iter().for_each(|result| legaliser.add_promises(result, contract.undefined));
        Ok(legaliser.graph)
    }

    /// The graph of terms over the contents of some registers. `None` if a term cannot be legalised.
    pub(crate) fn of_terms<'s>(
        inputs: &[(Register, Term<'s>)],
        results: &[Term<'s>],
        target: &Target,
        pool: &'w Pool,
    ) -> Option<Self> {
        let (record, uniformity) = (Record::new(results.first()?.pool(), target), Uniformity::default());
        let results: Vec<_> = results.iter().copied().map(Some).collect();
        let mut legaliser = Legaliser::new(pool, target, &record, &uniformity, &results, true);
        legaliser.run(inputs, &record, &results).ok().map(|()| legaliser.graph)
    }
}

/// The fields of a result up to the last that is not poison.
fn live_bits<'s>(expected: &Expected<'s>, simplifier: &mut Simplifier<'s>) -> Option<Term<'s>> {
    let last = expected.fields.iter().rposition(|field| !field.value.poison.is_constant(1))?;
    expected.fields[..=last].iter().map(|field| simplifier.bits(field.value)).reduce(|low, high| high.concat(low))
}

impl<'a, 's, 'w> Legaliser<'a, 's, 'w> {
    fn new(
        pool: &'w Pool,
        target: &Target,
        record: &Record<'s>,
        uniformity: &'a Uniformity<'s>,
        results: &[Option<Term<'s>>],
        fuses: bool,
    ) -> Self {
        let (undefined, above_byte) =
            (pool.variable("undef", 16, Role::UndefinedContents), pool.variable("undef", 24, Role::Input));
        let (inputs, outputs, promises, promised, transfers, sources, spellings) = Default::default();
        Self {
            pool,
            target: *target,
            uniformity,
            saturates: true,
            packs_conversions: false,
            fuses,
            graph: Graph { inputs, outputs, undefined, above_byte, promises, promised, transfers, sources, spellings },
            homes: FxHashMap::default(),
            done: FxHashMap::default(),
            wired: FxHashMap::default(),
            demand: Demand::new(results.iter().flatten().copied(), record, fuses),
            bounds: record.bounds.clone(),
        }
    }

    fn run(
        &mut self,
        inputs: &[(Register, Term<'s>)],
        record: &Record<'s>,
        results: &[Option<Term<'s>>],
    ) -> Result<(), LegaliseError> {
        for (&(register, content), index) in inputs.iter().zip(0..) {
            let register = self.pool.stand_in(register.to_string(), self.bounded(content));
            self.graph.inputs.push(register);
            self.graph.sources.insert(register, Source::Input(index));
            self.add_homes(content, register);
        }
        let mut refused = record.expander.iter().flat_map(|expander| &expander.refused);
        if let Some(&(term, refusal)) = refused.find(|(term, _)| self.demand.bits(*term) != 0) {
            return Err(LegaliseError { reason: Unsupported::Unexpanded(refusal), term: Some(term.index()) });
        }
        let planned: Vec<_> =
            record.groups.iter().enumerate().map(|(number, group)| self.plan(number, group)).collect();
        for call in &record.calls.all {
            if self.demand.bits(call.result) != 0 {
                let operands = call
                    .operands
                    .iter()
                    .map(|&operand| Ok(self.limbs(operand)?[0]))
                    .collect::<Result<_, LegaliseError>>()?;
                let per_lane = !call.step.form.opcode.row.is(lanesmith_isa::Traits::SCALAR_RESULT);
                let variable = Variable { name: call.step.form.opcode.name.clone(), role: Role::Input, per_lane };
                let result = self.pool.declare(variable, call.result.width());
                self.graph.sources.insert(result, Source::Call(call.step, operands));
                self.done.insert(call.result, vec![result]);
            }
        }
        record.groups.iter().zip(&planned).try_for_each(|(group, pieces)| self.complete(group, pieces, &planned))?;
        for &result in results {
            let output = match result {
                Some(bits) if bits.width() == 1 => self.wired(bits, 32)?.low(2),
                Some(bits) => self.value(bits)?.low(bits.width()),
                None => self.graph.undefined,
            };
            self.graph.outputs.push(output);
        }
        let mut roots = self.graph.outputs.clone();
        self.pair_words(&roots);
        roots.extend(self.graph.transfers.iter().flat_map(|transfer| &transfer.data));
        self.pair_halves(&roots);
        self.shift_pairs(&Vec::from_iter(results.iter().flatten().copied()))
    }

    /// The contents of a register with what ranges say of them.
    fn bounded(&self, content: Term<'s>) -> Term<'s> {
        if self.bounds.is_empty() { content } else { Term::substitute(&[content], &self.bounds)[0] }
    }

    /// Notes the conditions under which all of a result is poison or the function is `undefined`, where they have a form
    /// that preconditions have.
    fn add_promises(&mut self, result: &Expected<'s>, undefined: Term<'s>) {
        let causes = result.fields.iter().map(|field| disjuncts(field.value.poison));
        let common = causes.reduce(|all, more| all.into_iter().filter(|cause| more.contains(cause)).collect());
        let is_simple = |cause: &Term| match cause.op() {
            Op::Binary(Binary::Eq) => cause.operand(1).is_constant(0),
            Op::Binary(Binary::Ult) => cause.operand(0).value().is_none(),
            // A signed sum overflows by the sign of a conjunction.
            Op::Extract(_) => cause.operand(0).as_binary(Binary::And).is_some() && *cause == cause.operand(0).sign(),
            op => matches!(op, Op::Float(FloatOp::IsNan, _)),
        };
        let numbers =
            disjuncts(undefined).into_iter().filter(|cause| matches!(cause.op(), Op::Float(FloatOp::IsNan, _)));
        let mut promised = 0;
        for cause in common
            .into_iter()
            .flatten()
            .chain(numbers)
            .filter(|cause| result.register.is_vector() || !cause.is_per_lane())
        {
            let Some(Ok(condition)) = is_simple(&cause).then(|| self.condition(cause)) else { continue };
            let promises = &mut self.graph.promises;
            promises.extend((!promises.contains(&condition) && promises.len() < 64).then_some(condition));
            promised |= promises.iter().position(|&known| known == condition).map_or(0, |index| 1 << index);
        }
        self.graph.promised.push(promised);
    }

    /// A term of up to 64 bits in its container.
    fn value(&mut self, term: Term<'s>) -> Result<Term<'w>, LegaliseError> {
        self.wired(term, container(term.width()))
    }

    /// A term extended to fill a container of `width` bits.
    fn extended(&mut self, term: Term<'s>, width: u32, signed: bool) -> Result<Term<'w>, LegaliseError> {
        self.wired(term.extend(width, signed), width)
    }

    /// The result of an operation that is not wiring: one container, or 64-bit limbs if it is wider.
    fn operation(&mut self, term: Term<'s>) -> Result<Vec<Term<'w>>, LegaliseError> {
        if let Some(words) = self.done.get(&term) {
            return Ok(words.clone());
        }
        let words = with_enough_stack(|| match term.op() {
            Op::Variable(_) => {
                let name = term.variable().map(|variable| variable.name).unwrap_or_default();
                Err(Unsupported::UnheldVariable(name).into())
            }
            Op::Float(op, format) => self.float(term, op, format),
            _ => self.integer(term),
        });
        // A term that legalisation built has no source line, so the original term around it is blamed.
        let is_original = self.demand.bits(term) != 0;
        let words =
            words.map_err(|error| LegaliseError { term: error.term.or(is_original.then(|| term.index())), ..error })?;
        self.done.insert(term, words.clone());
        Ok(words)
    }

    /// A term of any width in the form that `operation` gives.
    fn limbs(&mut self, term: Term<'s>) -> Result<Vec<Term<'w>>, LegaliseError> {
        match term.width() {
            1 => Ok(vec![self.condition(term)?]),
            ..=64 => Ok(vec![self.value(term)?]),
            width => Ok(vec![self.value(term.low(64))?, self.wired(term.high(width - 64), 64)?]),
        }
    }

    /// A one-bit term as a condition.
    fn condition(&mut self, term: Term<'s>) -> Result<Term<'w>, LegaliseError> {
        match term.op() {
            Op::Constant | Op::Variable(_) | Op::Extract(_) => self.bit_test(term),
            _ => Ok(self.operation(term)?[0]),
        }
    }
}
