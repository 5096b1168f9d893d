//! The values of terms on a few inputs. They only suggest what to prove.

use crate::stack::with_enough_stack;
use crate::terms::{Meaning, Terms};
use lanesmith_bits::{Bv, Format, Term, Word, ones};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

pub(crate) const COUNT: usize = 24;
/// The first samples have small positive integers, on which the promises of flags mostly hold.
pub(super) const TAME: usize = 8;

pub(crate) type Sample = Rc<[u128; COUNT]>;

/// Gives a variable a term to stand for, or else its values.
type Given<'g, 'p> = dyn FnMut(Term<'p>) -> Option<Result<Term<'p>, Sample>> + 'g;

pub(crate) struct Samples<'p> {
    terms: &'p Terms<'p>,
    known: FxHashMap<Term<'p>, Sample>,
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    fastrand::Rng::with_seed(hasher.finish()).u64(..)
}

/// Values for a variable that nothing defines.
pub(crate) fn arbitrary(variable: Term, format: Option<Format>) -> Sample {
    let (mut random, width) = (fastrand::Rng::with_seed(hash(variable.index())), variable.width());
    Rc::new(std::array::from_fn(|round| {
        let bits = match (format, round) {
            (Some(format), _) => {
                let magnitude = 0.5 + 3.5 * random.f64();
                format.encode(if round >= TAME && random.bool() { -magnitude } else { magnitude })
            }
            _ if width == 1 => random.u128(..),
            (_, ..TAME) => random.u128(1..8 << round),
            (_, ..14) => random.u128(..4),
            (_, ..19) => random.i128(-9..9) as u128,
            _ => random.u128(..),
        };
        bits & ones(width)
    }))
}

/// The rounded function that an instruction approximates.
fn nominal(opcode: &str, operand: Bv) -> Option<u128> {
    let (name, format) = match opcode.strip_prefix("v_")?.split_once('_')? {
        (name, "f16") => (name, Format::F16),
        (name, "f32") => (name, Format::F32),
        (name, "f64") => (name, Format::F64),
        _ => return None,
    };
    let function: fn(f64) -> f64 = match name {
        "rcp" => f64::recip,
        "sqrt" => f64::sqrt,
        "rsq" => |value| value.sqrt().recip(),
        "exp" => f64::exp2,
        "log" => f64::log2,
        _ => return None,
    };
    let wide = if format == Format::F64 { operand } else { format.of(operand).convert(Format::F64).bits };
    Some(format.encode(function(f64::from_bits(wide.bits() as u64))))
}

impl<'p> Samples<'p> {
    pub fn new(terms: &'p Terms<'p>) -> Self {
        Self { terms, known: FxHashMap::default() }
    }

    pub fn of(&mut self, term: Term<'p>, given: &mut Given<'_, 'p>) -> Sample {
        if let Some(known) = self.known.get(&term) {
            return known.clone();
        }
        let sample = with_enough_stack(|| self.computed(term, given));
        self.known.entry(term).or_insert(sample).clone()
    }

    pub fn set(&mut self, term: Term<'p>, sample: Sample) {
        self.known.insert(term, sample);
    }

    fn computed(&mut self, term: Term<'p>, given: &mut Given<'_, 'p>) -> Sample {
        let (children, meaning, width) = (self.terms.children(term), self.terms.meaning(term), term.width());
        if let Some(value) = term.value() {
            return Rc::new([value.bits(); COUNT]);
        } else if children.is_empty() {
            return match given(term) {
                Some(Ok(value)) => self.of(value, given),
                Some(Err(sample)) => sample,
                None => arbitrary(term, self.terms.notes.borrow().floats.get(&term).copied()),
            };
        } else if matches!(
            meaning,
            Some(Meaning::Relaxed(..) | Meaning::Allowed(_) | Meaning::Named | Meaning::Broken | Meaning::Any(_))
        ) {
            return self.of(children[0], given);
        }
        // The lanes that take part are spelled in too many ways to be compared by samples.
        let skipped = if matches!(meaning, Some(Meaning::Lanes { .. })) { 2 } else { 0 };
        let operands: Vec<_> =
            children[skipped..].iter().map(|&child| (child.width(), self.of(child, given))).collect();
        Rc::new(std::array::from_fn(|round| {
            let values = operands.iter().map(|(width, sample)| Bv::new(*width, sample[round]));
            match &meaning {
                None => {
                    let mut given = [Bv::new(1, 0); 3];
                    given.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
                    Bv::apply(term.op(), width, &given[..operands.len()]).bits()
                }
                Some(Meaning::Reciprocal(format)) => {
                    let value = format.of(Bv::new(width, operands[0].1[round]));
                    value.pattern(format.power_of_two(0)).over(value).bits.bits()
                }
                Some(meaning) => {
                    let first = values.clone().next();
                    let known = if let Meaning::Open(name) = meaning {
                        first.and_then(|first| nominal(name, first))
                    } else {
                        None
                    };
                    let hashed = || values.fold(hash((meaning, round)), |all, value| hash((all, value.bits()))).into();
                    known.unwrap_or_else(hashed) & ones(width)
                }
            }
        }))
    }
}
