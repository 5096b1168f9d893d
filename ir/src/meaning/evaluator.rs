//! The state of an evaluation, and the reading of operands, with `undef` in them.

use super::element::{Element, Value};
use super::host::Host;
use crate::function::Function;
use crate::function::attributes::Attributes;
use crate::function::operation::{Instruction, Literal, Operand, Source};
use crate::program::Flags;
use crate::types::Scalar;
use lanesmith_bits::{Pool, Role, Term, Word};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Evaluator<'p, 'f> {
    pub pool: &'p Pool,
    pub function: &'f Function,
    pub host: &'f mut dyn Host<'p>,
    pub values: Vec<Value<'p>>,
    pub undefined: Term<'p>,
    pub open_ended: Option<String>,
    pub implied_flags: Flags,
    /// Whether an operation has depended on the rounding or denormal mode.
    pub has_read_mode: bool,
    pub undefs: FxHashSet<Term<'p>>,
    /// For each value: whether an `undef` reaches it, and whether it has been used. A [`Frame`](super::Frame) keeps none,
    /// so all uses see the same `undef`.
    pub from_undef: Vec<(bool, bool)>,
}

impl<'p, 'f> Evaluator<'p, 'f> {
    pub fn new(pool: &'p Pool, function: &'f Function, host: &'f mut dyn Host<'p>, values: Vec<Value<'p>>) -> Self {
        let (undefined, implied_flags) = (pool.truth(false), function.implied_flags());
        let (open_ended, has_read_mode, undefs, from_undef) = Default::default();
        Self { pool, function, host, values, undefined, open_ended, implied_flags, has_read_mode, undefs, from_undef }
    }

    /// The instruction that gives a value. A parameter has none.
    pub fn producer(&self, index: usize) -> Option<&'f Instruction> {
        index.checked_sub(self.function.parameters.len()).map(|at| &self.function.body[at])
    }

    /// A fresh nondeterministic choice.
    pub fn choice(&self, name: &str, width: u32) -> Term<'p> {
        self.pool.lane_variable(name, width, Role::Choice)
    }

    pub fn undefined_if(&mut self, condition: Term<'p>) {
        self.undefined = self.undefined | condition;
    }

    pub fn undef(&mut self, width: u32) -> Term<'p> {
        let variable = self.choice("undef", width);
        self.undefs.insert(variable);
        variable
    }

    pub fn reaches_undef(&self, operand: &Operand) -> bool {
        match &operand.source {
            Source::Value(index) => self.from_undef[*index].0,
            Source::Constant(literals) => literals.iter().any(|literal| matches!(literal, Literal::Undef)),
        }
    }

    pub fn operand(&mut self, operand: &Operand) -> Value<'p> {
        let literals = match &operand.source {
            Source::Value(index) => return self.use_of(*index),
            Source::Constant(literals) => literals,
        };
        let element = |(literal, scalar): (&Literal, Scalar)| match literal {
            Literal::Bits(bits) => Element::defined(self.pool.constant(scalar.width(), *bits)),
            Literal::Undef => Element::defined(self.undef(scalar.width())),
            Literal::Poison => Element { bits: self.pool.constant(scalar.width(), 0), poison: self.pool.truth(true) },
        };
        literals.iter().cycle().zip(operand.ty.scalars()).map(element).collect()
    }

    /// Each use of a value may see the `undef`s in it differently.
    pub fn use_of(&mut self, index: usize) -> Value<'p> {
        /// Fresh variables for every use of an `undef` can grow exponentially in number.
        const MAX_UNDEFS: usize = 4096;
        let value = self.values[index].clone();
        let Some(&(from_undef, used)) = self.from_undef.get(index) else { return value };
        self.from_undef[index].1 = true;
        if !(from_undef && used) {
            return value;
        }
        if self.undefs.len() > MAX_UNDEFS {
            self.open_ended = Some("too many uses of `undef` to vary them all".into());
            return value;
        }
        let terms: Vec<_> = value.iter().flat_map(|element| [element.bits, element.poison]).collect();
        let mut stale = Term::variables(&terms);
        stale.retain(|variable| self.undefs.contains(variable));
        self.from_undef[index].0 = !stale.is_empty();
        let fresh: FxHashMap<_, _> = stale.into_iter().map(|old| (old, self.undef(old.width()))).collect();
        Term::substitute(&terms, &fresh).chunks(2).map(|pair| Element { bits: pair[0], poison: pair[1] }).collect()
    }

    /// Lets the host narrow a value to the bits that its ranges need.
    pub fn bound(&mut self, value: &mut Value<'p>, attributes: &Attributes) {
        for element in value {
            if let Some((bits, is_signed)) = attributes.significant_bits(element.bits.width()) {
                element.bits = self.host.bounded(element.bits, bits, is_signed);
            }
        }
    }

    /// Makes a value poison, or the function undefined, where the value breaks the promise of an attribute.
    pub fn constrained(&mut self, mut value: Value<'p>, scalar: Option<Scalar>, attributes: &Attributes) -> Value<'p> {
        for element in &mut value {
            let bits = element.bits;
            let within = |&(low, high): &(u128, u128)| {
                (bits - bits.of(low as i128)).ult(bits.of(high.wrapping_sub(low) as i128))
            };
            if let Some(within_any) = attributes.ranges.iter().map(within).reduce(|a, b| a | b) {
                *element = element.poisoned_if(!within_any);
            }
            match scalar {
                Some(Scalar::Float(format)) if attributes.excluded_classes != 0 => {
                    const NANS: u16 = 3;
                    // Both kinds of NaN are spelled as `nnan` spells them, so that they make the same promise.
                    let (number, classes) = (format.of(bits), attributes.excluded_classes);
                    let nans = if classes & NANS == NANS { NANS } else { 0 };
                    let is_nan = bits.truth(nans != 0) & number.is_nan();
                    *element = element.poisoned_if(is_nan | number.is_in_class(bits.of((classes & !nans).into())));
                }
                Some(Scalar::Pointer(_)) => {
                    let misaligned = !(bits & bits.of(i128::from(attributes.alignment.unwrap_or(1)) - 1)).is_zero();
                    *element = element.poisoned_if(misaligned | bits.truth(attributes.nonnull) & bits.is_zero());
                }
                _ => {}
            }
            if attributes.noundef {
                self.undefined_if(element.poison | bits.truth(self.undefs.contains(&bits)));
                element.poison = bits.truth(false);
            }
        }
        value
    }
}
