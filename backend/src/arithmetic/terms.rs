//! What the inputs and outputs of the arithmetic hold, as terms of the IR.

use super::{Arithmetic, Operand};
use crate::calls::Call;
use crate::code::Shape;
use crate::legalise::{Address, loaded_word};
use crate::record::{Group, Record};
use itertools::Itertools;
use lanesmith_abi::Entry;
use lanesmith_bits::{Pool, Term, Word};
use lanesmith_ir::{Element, Function};
use lanesmith_isa::{Machine, Target, Traits};
use lanesmith_patterns::{Step, Value};
use rustc_hash::FxHashMap;

/// A run of demanded bits, after the number of its lowest bit.
type Field<'p> = (u32, Element<Term<'p>>);

pub struct ArithmeticTerms<'p> {
    pub inputs: Vec<Term<'p>>,
    pub outputs: Vec<Vec<Field<'p>>>,
    /// Set on the inputs for which the function has undefined behaviour.
    pub undefined: Term<'p>,
}

impl Arithmetic {
    /// The terms for the function that was selected, in a `Canonical` pool. They keep the freedom of its flags, unless
    /// its accesses would be grouped otherwise with them.
    pub fn terms<'p>(&self, pool: &'p Pool, function: &Function) -> Option<ArithmeticTerms<'p>> {
        let with_promises = || self.terms_as_written(pool, &function.with_promises()?);
        let plain = || self.terms_as_written(pool, &function.without_freedoms());
        self.terms_as_written(pool, function).or_else(with_promises).or_else(plain)
    }

    fn terms_as_written<'p>(&self, pool: &'p Pool, function: &Function) -> Option<ArithmeticTerms<'p>> {
        let (target, environment) = (&self.frame.target, self.selected.blank.environment());
        let mut record = Record::for_search(pool, target);
        let mut contract = Entry::new(pool, function, target, &environment, &mut record).ok()?.contract;
        let group_of = |operation: usize| {
            let access = self.access(operation)?;
            let group = record.groups.get(access.shape.group)?;
            (group.store == access.shape.store).then_some((access, group))
        };
        let input = |&value: &Value| match value {
            Value::Input(index) => Some(contract.inputs.get(index as usize)?.1),
            Value::Word(operation, word) => {
                group_of(operation as usize).map(|(access, group)| loaded_word(group, &access.shape, word.into()))
            }
            _ => None,
        };
        let operand = |&Operand { operation, tuple, word }: &Operand| {
            let (access, group) = group_of(operation)?;
            match address_tuples(group, &access.shape, target).get(tuple) {
                Some(part) => {
                    let part = part.filter(|part| part.width() as usize == 32 * access.tuples()[tuple].len())?;
                    Some(vec![(0, Element::defined(part.field(32 * word as u32, 32)))])
                }
                None => stored_fields(group, &access.shape, word),
            }
        };
        let results = contract
            .results
            .iter()
            .map(|result| Some(result.fields.iter().map(|field| (field.low, field.value)).collect()));
        let mut terms = ArithmeticTerms {
            inputs: self.inputs.iter().map(input).collect::<Option<_>>()?,
            outputs: self.operands.iter().map(operand).chain(results).collect::<Option<_>>()?,
            undefined: contract.undefined,
        };
        terms.substitute(&meanings(&record.calls.all, &mut contract.machine));
        Some(terms)
    }
}

impl<'p> ArithmeticTerms<'p> {
    fn substitute(&mut self, replacements: &FxHashMap<Term<'p>, Term<'p>>) {
        let fields = self.outputs.iter_mut().flatten().flat_map(|(_, value)| [&mut value.bits, &mut value.poison]);
        let places = fields.chain([&mut self.undefined]).collect_vec();
        let replaced = Term::substitute(&places.iter().map(|place| **place).collect_vec(), replacements);
        places.into_iter().zip(replaced).for_each(|(place, term)| *place = term);
    }
}

/// The base and the index of an access.
fn address_tuples<'p>(group: &Group<'p>, shape: &Shape, target: &Target) -> [Option<Term<'p>>; 2] {
    let Address { base, index, addend, .. } = Address::of(group, shape.unit, shape.start, target);
    [base, index].map(|part| part.map(|part| addend.map_or(part, |addend| part + addend)))
}

/// The bytes that a store takes from one of its registers. Neighbours with the same poison are one field.
fn stored_fields<'p>(group: &Group<'p>, shape: &Shape, word: usize) -> Option<Vec<Field<'p>>> {
    let lowest = 16 * u32::from(shape.half.unwrap_or(0));
    let byte = |(at, low)| Some((low, Element { bits: *group.bytes.get(&at)?, poison: *group.poison.get(&at)? }));
    let bytes: Vec<Field> = shape.bytes_of_word(word).zip((lowest..).step_by(8)).map(byte).collect::<Option<_>>()?;
    let joined = |low: Field<'p>, high: Field<'p>| match low.1.poison == high.1.poison {
        true => Ok((low.0, Element { bits: high.1.bits.concat(low.1.bits), ..low.1 })),
        false => Err((low, high)),
    };
    Some(bytes.into_iter().coalesce(joined).collect())
}

/// The value of each intrinsic that was kept as an instruction, in the first active lane.
fn meanings<'p>(calls: &[Call<'p>], machine: &mut Machine<'p>) -> FxHashMap<Term<'p>, Term<'p>> {
    let mut meanings = FxHashMap::default();
    for Call { step: Step { form, .. }, operands, result } in calls {
        let (operands, row) = (Term::substitute(operands, &meanings), &form.opcode.row);
        let value = match row.is(Traits::SCALAR_RESULT) && row.is(Traits::CROSS_LANE) {
            true => operands[0],
            false => machine.compute_intrinsic(form, &operands).value,
        };
        if value.width() >= result.width() {
            meanings.insert(*result, value.low(result.width()));
        }
    }
    meanings
}
