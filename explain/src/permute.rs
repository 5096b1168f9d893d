//! The `v_perm_b32` that gathers a word's bytes from their origins, and its proof.

use crate::flow::{End, Flow, Trace, whole_values};
use crate::label::Label;
use lanesmith_abi::as_instruction;
use lanesmith_bits::{Level, Pool, Term, Word};
use lanesmith_ir::{Element, Function, to_bytes};
use lanesmith_isa::Target;
use lanesmith_proofs::{Claim, Decision, Goal};
use serde::Serialize;
use std::ops::Range;
use std::time::{Duration, Instant};

const ZERO: u8 = 0x0c;
const ONES: u8 = 0x0d;

#[derive(Serialize)]
pub struct Permute {
    /// The index of the word that the permute gives.
    pub word: u32,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Proved {
        src0: String,
        src1: String,
        selector: String,
        method: &'static str,
        /// The selector with the sources the other way round.
        #[serde(skip)]
        swapped: String,
    },
    None {
        reason: String,
    },
}

#[derive(Debug, thiserror::Error)]
enum NoPermute {
    #[error("byte {0} is not a copy of a whole byte")]
    PartialByte(u32),
    #[error("it is a constant")]
    Constant,
    #[error("its bytes come from {0} words")]
    TooManyWords(usize),
    #[error("it is not modelled")]
    NotModelled,
    #[error("the selector {0:#010x} is refuted")]
    Refuted(u32),
    #[error("the selector {selector:#010x} is not proved: {reason}")]
    Undecided { selector: u32, reason: String },
}

/// A value and the number of a word in it.
type Source = (usize, u32);

/// A selector for `src1`, and the source if it needs one.
type Selector = (u8, Option<Source>);

/// The ways to select a byte, the one nearest its origin last.
fn selectors_for(traces: &[Trace]) -> Vec<Selector> {
    let width: u32 = traces.iter().map(Trace::width).sum();
    let is_all = |bits: fn(&Trace) -> u8| {
        traces.iter().all(|trace| trace.end == End::Undefined || trace.end == End::Constant(bits(trace)))
    };
    if is_all(|_| 0) || is_all(|trace| u8::MAX >> (8 - trace.width())) {
        return vec![(if is_all(|_| 0) { ZERO } else { ONES }, None)];
    }
    // The parts of a byte may travel together for a while before they part.
    let first = &traces[0];
    let selectors = first.steps.iter().enumerate().skip(1).filter_map(|(depth, step)| {
        let source = Some((step.value, step.low / 32));
        let is_in_place = |trace: &Trace| {
            let place = step.low + trace.steps[0].low % 8;
            trace
                .steps
                .get(depth)
                .is_some_and(|span| (span.value, span.low, span.width) == (step.value, place, trace.width()))
        };
        match step.low % 16 {
            0 | 8 if traces.iter().all(is_in_place) => Some(((step.low % 32 / 8) as u8, source)),
            15 if step.width == 1 && first.width() == width => Some((8 + (step.low % 32 / 16) as u8, source)),
            _ => None,
        }
    });
    selectors.collect()
}

/// `src0`, `src1` and the selectors. The sources are origins of bytes, but one may serve for a byte that has
/// passed through it from another.
fn plan(traces: &[Vec<Trace>]) -> Result<([Source; 2], [u8; 4]), NoPermute> {
    let (all, mut origins): (Vec<_>, _) = (traces.iter().map(|byte| selectors_for(byte)).collect(), Vec::new());
    for (candidates, traces) in all.iter().zip(traces) {
        let (_, source) = candidates.last().ok_or(NoPermute::PartialByte(traces[0].byte))?;
        origins.extend(source.filter(|source| !origins.contains(source)));
    }
    let from = |[src0, src1]: [Source; 2]| {
        let mut selectors = [ZERO; 4];
        for (selector, candidates) in selectors.iter_mut().zip(&all) {
            let &(candidate, source) =
                candidates.iter().rfind(|(_, source)| source.is_none_or(|word| word == src0 || word == src1))?;
            *selector = if source == Some(src1) { candidate } else { in_other_source(candidate) };
        }
        Some(([src0, src1], selectors))
    };
    let pairs =
        origins.iter().enumerate().flat_map(|(at, &src1)| origins[at + 1..].iter().map(move |&src0| [src0, src1]));
    origins.iter().map(|&only| [only; 2]).chain(pairs).find_map(from).ok_or(match origins.len() {
        0 => NoPermute::Constant,
        count => NoPermute::TooManyWords(count),
    })
}

/// The selector of the same byte in the other source.
fn in_other_source(selector: u8) -> u8 {
    match selector {
        0..8 => selector ^ 4,
        8..12 => selector ^ 2,
        _ => selector,
    }
}

fn word_of<'p>(value: &[Element<Term<'p>>], word: u32) -> Term<'p> {
    let bytes = to_bytes(value).into_iter().skip(4 * word as usize).take(4).map(|byte| byte.bits);
    bytes.reduce(|low, high| high.concat(low)).expect("the value has the word").zext(32)
}

/// A permute, or the reason why there is none, for each of these words of the value.
pub fn find(
    function: &Function,
    target: &Target,
    flow: &Flow,
    labels: &[Option<Label>],
    value: usize,
    words: Range<u32>,
    timeout: Duration,
) -> Vec<Permute> {
    let pool = Pool::new(Level::Algebraic);
    let Ok((outcome, mut machine)) = whole_values(&pool, function, target) else { return Vec::new() };
    let mut permute = |word: u32| {
        let bytes = 4 * word..flow.bytes(value).min(4 * word + 4);
        let traces: Vec<_> = bytes.clone().map(|byte| flow.trace(value, byte)).collect();
        let (pair, selectors) = plan(&traces)?;
        let [src0, src1] = pair.map(|(value, word)| word_of(&outcome.values[value], word));
        let selector = u32::from_le_bytes(selectors);
        let result = as_instruction(&mut machine, "perm", &[src0, src1, src0.of(selector.into())], 32)
            .ok_or(NoPermute::NotModelled)?;
        let expected = to_bytes(&outcome.values[value]);
        let claim = |byte: u32| {
            let Element { bits, poison } = expected[byte as usize];
            Claim { name: String::new(), expected: bits, poison, actual: result.field(byte % 4 * 8, bits.width()) }
        };
        let method = match (Goal { defined: !outcome.undefined, claims: bytes.map(claim).collect() })
            .decide(Instant::now() + timeout)
        {
            Decision::Holds(method) => method.name(),
            Decision::Fails(_) => return Err(NoPermute::Refuted(selector)),
            Decision::Unknown(reason) => return Err(NoPermute::Undecided { selector, reason }),
        };
        // A word of a wide value goes by the name of a node that extracts it, if there is one.
        let name = |(source, word): Source| {
            let steps = || traces.iter().flatten().flat_map(|trace| trace.steps.iter().rev()).map(|step| step.value);
            let bits = word_of(&outcome.values[source], word);
            let holds =
                |&other: &usize| other != value && flow.bytes(other) <= 4 && word_of(&outcome.values[other], 0) == bits;
            let alias = [source].into_iter().chain(steps()).filter(holds).find_map(|other| labels[other].as_ref());
            let nearest = || steps().skip_while(|&other| other != source).find_map(|other| labels[other].as_ref());
            let part = |label: &Label| format!("{}[{}..{}]", label.name, 4 * word, (4 * word + 4).min(label.bytes) - 1);
            alias.map(|label| label.name.clone()).or(nearest().map(part)).unwrap_or("the result".into())
        };
        let [src0, src1] = pair.map(name);
        let [selector, swapped] =
            [selectors, selectors.map(in_other_source)].map(|bytes| format!("{:#010x}", u32::from_le_bytes(bytes)));
        Ok(Outcome::Proved { src0, src1, selector, method, swapped })
    };
    words
        .map(|word| Permute {
            word,
            outcome: permute(word).unwrap_or_else(|error| Outcome::None { reason: error.to_string() }),
        })
        .collect()
}

impl Permute {
    pub fn describe(&self) -> String {
        match &self.outcome {
            Outcome::Proved { src0, src1, selector, method, swapped } => {
                let other = if src0 == src1 { String::new() } else { format!("; {swapped} with the sources swapped") };
                format!("v_perm_b32 {src0}, {src1}, {selector}  (proved by {method}{other})")
            }
            Outcome::None { reason } => format!("no byte permute: {reason}"),
        }
    }
}
