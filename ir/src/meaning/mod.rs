//! Runs a function on terms. A value is its scalars, each with a bit that says whether it is poison.

mod flags;
mod float;
mod integer;
mod intrinsic;
mod memory;
mod provenance;
mod vector;

pub use memory::{Access, from_bytes, to_bytes};
pub use provenance::Origin;

use crate::function::{Cast, Flags, Instruction, Literal, Operand, Operation, Source};
use crate::{Attributes, Function, Problem, Scalar};
use lanesmith_bits::{Pool, Role, Term, Word};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element<W> {
    pub bits: W,
    pub poison: W,
}

impl<W: Word> Element<W> {
    pub fn defined(bits: W) -> Self {
        Self { bits, poison: bits.truth(false) }
    }

    fn poisoned_if(self, condition: W) -> Self {
        Self { bits: self.bits, poison: self.poison | condition }
    }

    pub fn select(condition: W, if_set: Self, if_clear: Self) -> Self {
        Self {
            bits: condition.select(if_set.bits, if_clear.bits),
            poison: condition.select(if_set.poison, if_clear.poison),
        }
    }
}

type Value<'p> = Vec<Element<Term<'p>>>;

/// What a function needs from the machine that it runs on. An error is the reason why it is unsupported.
pub trait Host<'p> {
    /// Gives the bytes, lowest address first.
    fn load(&mut self, access: Access<'p, '_>) -> Result<Vec<Element<Term<'p>>>, String>;
    fn store(&mut self, access: Access<'p, '_>, bytes: Vec<Element<Term<'p>>>) -> Result<(), String>;
    /// `llvm.amdgcn.<name>`, with each argument and the result as one word.
    fn target_intrinsic(&mut self, name: &str, arguments: &[Term<'p>], width: u32) -> Result<Term<'p>, String>;
    /// Called with the value of each instruction.
    fn computed(&mut self, _place: crate::Place, _value: &[Element<Term<'p>>]) {}
    /// When the result of that intrinsic is poison, given when an argument is in this lane.
    fn target_poison(&mut self, _name: &str, poison: Term<'p>) -> Term<'p> {
        poison
    }
    /// Sees each of [`Function::values`] in turn, and may change what its users get.
    fn observe(&mut self, _value: &mut [Element<Term<'p>>]) {}
}

pub struct Outcome<'p> {
    pub result: Vec<Element<Term<'p>>>,
    /// One for each of [`Function::values`].
    pub values: Vec<Vec<Element<Term<'p>>>>,
    /// Set on inputs for which the function has undefined behaviour.
    pub undefined: Term<'p>,
    /// Why other results than these may be right too, in which case a mismatch refutes nothing.
    pub open_ended: Option<String>,
}

struct Evaluator<'p, 'f> {
    pool: &'p Pool,
    function: &'f Function,
    host: &'f mut dyn Host<'p>,
    values: Vec<Value<'p>>,
    undefined: Term<'p>,
    open_ended: Option<String>,
    implied_flags: Flags,
    /// Whether an operation has depended on the rounding or denormal mode.
    has_read_mode: bool,
    undefs: FxHashSet<Term<'p>>,
    /// For each value: whether an `undef` reaches it, and whether it has been used.
    from_undef: Vec<(bool, bool)>,
}

#[doc(hidden)]
impl Function {
    /// `arguments` holds the scalars of each parameter.
    pub fn evaluate<'p>(
        &self,
        pool: &'p Pool,
        arguments: &[Vec<Term<'p>>],
        host: &mut dyn Host<'p>,
    ) -> Result<Outcome<'p>, Problem> {
        let mut evaluator = Evaluator {
            pool,
            function: self,
            host,
            values: Vec::new(),
            undefined: pool.truth(false),
            open_ended: None,
            implied_flags: self.implied_flags(),
            has_read_mode: false,
            undefs: FxHashSet::default(),
            from_undef: vec![(false, false); arguments.len()],
        };
        for (parameter, scalars) in self.parameters.iter().zip(arguments) {
            let value = scalars.iter().copied().map(Element::defined).collect();
            let mut value = evaluator.constrained(value, parameter.ty.scalar(), &parameter.attributes);
            evaluator.host.observe(&mut value);
            evaluator.values.push(value);
        }
        let unmodelled = self.unmodelled_float_mode();
        for instruction in &self.body {
            let value = evaluator.instruction(instruction)?;
            if let Some(reason) = unmodelled.as_ref().filter(|_| evaluator.has_read_mode) {
                return Err(instruction.place.unsupported(reason.clone()));
            }
            let mut value = match &instruction.attributes {
                Some(attributes) => evaluator.constrained(value, instruction.ty.scalar(), attributes),
                None => value,
            };
            evaluator.host.observe(&mut value);
            let from_undef = !matches!(instruction.operation, Operation::Freeze | Operation::Load { .. })
                && instruction.operands.iter().any(|operand| evaluator.reaches_undef(operand));
            evaluator.from_undef.push((from_undef, false));
            evaluator.host.computed(instruction.place, &value);
            evaluator.values.push(value);
        }
        let result = self.returned.as_ref().map_or(Vec::new(), |operand| evaluator.operand(operand));
        let result = evaluator.constrained(result, self.result.scalar(), &self.result_attributes);
        Ok(Outcome {
            result,
            values: evaluator.values,
            undefined: evaluator.undefined,
            open_ended: evaluator.open_ended,
        })
    }
}

impl<'p> Evaluator<'p, '_> {
    fn choice(&self, name: &str, width: u32) -> Term<'p> {
        self.pool.lane_variable(name, width, Role::Choice)
    }

    fn undefined_if(&mut self, condition: Term<'p>) {
        self.undefined = self.undefined | condition;
    }

    fn undef(&mut self, width: u32) -> Term<'p> {
        let variable = self.choice("undef", width);
        self.undefs.insert(variable);
        variable
    }

    fn reaches_undef(&self, operand: &Operand) -> bool {
        match &operand.source {
            Source::Value(index) => self.from_undef[*index].0,
            Source::Constant(literals) => literals.iter().any(|literal| matches!(literal, Literal::Undef)),
        }
    }

    fn operand(&mut self, operand: &Operand) -> Value<'p> {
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
    fn use_of(&mut self, index: usize) -> Value<'p> {
        /// Copying them for every use can grow exponentially.
        const MOST_UNDEFS: usize = 4096;
        let value = self.values[index].clone();
        let (from_undef, used) = self.from_undef[index];
        self.from_undef[index].1 = true;
        if !(from_undef && used) {
            return value;
        }
        if self.undefs.len() > MOST_UNDEFS {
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

    /// Applies what attributes promise of a value.
    fn constrained(&mut self, mut value: Value<'p>, scalar: Option<Scalar>, attributes: &Attributes) -> Value<'p> {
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
                    *element =
                        element.poisoned_if(format.of(bits).is_in_class(bits.of(attributes.excluded_classes.into())));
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

    fn instruction(&mut self, instruction: &Instruction) -> Result<Value<'p>, Problem> {
        let operands: Vec<_> = instruction.operands.iter().map(|operand| self.operand(operand)).collect();
        let unsupported = |reason: String| instruction.place.unsupported(reason);
        let width = instruction.ty.scalar().map_or(0, Scalar::width);
        Ok(match &instruction.operation {
            Operation::Bitcast => vector::regroup(&operands[0], width),
            Operation::ExtractElement => vec![vector::extract(&operands[0], operands[1][0])],
            Operation::InsertElement => vector::insert(&operands[0], operands[1][0], operands[2][0]),
            Operation::Shuffle => vector::shuffle(&operands[0], &operands[1], &operands[2]),
            Operation::ExtractValue(first) => operands[0][*first..][..instruction.ty.count()].to_vec(),
            Operation::InsertValue(first) => {
                [&operands[0][..*first], &operands[1], &operands[0][first + operands[1].len()..]].concat()
            }
            Operation::Load { .. } | Operation::Store { .. } => {
                self.access(instruction, &operands).map_err(unsupported)?
            }
            Operation::Intrinsic(name) => self.intrinsic(name, instruction, &operands)?,
            Operation::Cast(Cast::AddressSpace) if width != 64 || operands[0][0].bits.width() != 64 => {
                return Err(unsupported("a cast between address spaces of different memories".into()));
            }
            _ => (0..instruction.ty.count())
                .map(|lane| self.lane(instruction, lane, &lane_of(&operands, lane)))
                .collect(),
        })
    }

    /// One lane of an operation that treats its lanes alike.
    fn lane(&mut self, instruction: &Instruction, lane: usize, operands: &[Element<Term<'p>>]) -> Element<Term<'p>> {
        let (flags, a, b) = (instruction.flags, operands[0], operands[operands.len() - 1]);
        let width = instruction.ty.scalar().map_or(0, Scalar::width);
        match &instruction.operation {
            Operation::Integer(op) => {
                self.undefined_if(integer::division_is_undefined(*op, a, b));
                integer::binary(*op, flags, a, b)
            }
            Operation::IntegerCompare(comparison) => integer::compare(*comparison, flags, a, b),
            Operation::Cast(Cast::Resize | Cast::AddressSpace) => integer::resize(flags, a, width),
            Operation::Cast(Cast::SignExtend) => Element { bits: a.bits.sext(width), poison: a.poison },
            Operation::Select => {
                let picked = Element::select(a.bits, operands[1], b).poisoned_if(a.poison);
                self.selected(instruction, picked)
            }
            Operation::Freeze => {
                let roots = if self.undefs.is_empty() { &[][..] } else { &[a.bits, a.poison] };
                Term::variables(roots).iter().for_each(|variable| _ = self.undefs.remove(variable));
                Element::defined(a.poison.select(self.choice("freeze", a.bits.width()), a.bits))
            }
            Operation::Address { strides, offset } => memory::address(flags, operands, strides, *offset),
            _ => self.float_lane(instruction, lane, operands),
        }
    }
}

/// The operands of one lane; a scalar serves every lane.
fn lane_of<'p>(operands: &[Value<'p>], lane: usize) -> Value<'p> {
    operands.iter().map(|value| value[lane.min(value.len() - 1)]).collect()
}

fn any_poison<W: Word>(like: W, elements: &[Element<W>]) -> W {
    elements.iter().fold(like.truth(false), |poison, element| poison | element.poison)
}

impl Flags {
    /// `condition` if the flag is present, and it is computed only then.
    fn guard<W: Word>(self, flag: Flags, like: W, condition: impl FnOnce() -> W) -> W {
        if self.contains(flag) { condition() } else { like.truth(false) }
    }
}
