//! The meaning of a value in terms of its operands, in any domain.
//!
//! Where the model leaves a result open, as it does the NaN of all float arithmetic, the result is an uninterpreted
//! function of the operands. So it is equal only to that of the same opcode on equal operands in the same order.

use super::graph::{Definition, KnownBits, Step, ValueId, Values, may_keep_destination};
use lanesmith_bits::{Known, Word};
use lanesmith_isa::{Domain, Form, Opcode, Outputs, Rest, Signals, Target, Traits, op};
use smallvec::SmallVec;

/// The parts of an instruction that the model may leave open.
const UNFILLED: u8 = 0;
const RESULT: u8 = 1;
const FLAG: u8 = 2;
const FREE: u8 = 3;

/// One uninterpreted function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Application {
    form: Form,
    /// Tells apart the functions that one instruction needs.
    part: u8,
    pub width: u32,
}

/// Gives the result of an uninterpreted function on some operands.
pub(crate) type Uninterpreted<'a, W> = &'a mut dyn FnMut(Application, &[W]) -> W;

/// The opcode that stands for all the encodings of one operation.
fn representative(opcode: &'static Opcode) -> &'static Opcode {
    match opcode.id {
        op::v_fmac_f32 | op::v_fmaak_f32 | op::v_fmamk_f32 => op::v_fma_f32.opcode(),
        op::v_fmac_f64 => op::v_fma_f64.opcode(),
        _ => opcode,
    }
}

impl Step {
    /// Whether nothing is known of the result but that it is a function of the operands.
    pub fn is_uninterpreted(&self) -> bool {
        let form = &self.form;
        self.mode.is_some()
            || form.opcode.row.involves_floats() && form.is_loose()
            || form.assumptions().next().is_some()
    }

    /// `operands` are in the order of [`operands`](Self::operands).
    fn evaluate<W: Domain>(&self, operands: &[W], target: &Target, apply: Uninterpreted<W>) -> Outputs<W> {
        let (form, row, like) = (&self.form, &self.form.opcode.row, operands[0]);
        let mut rest = operands.iter().copied();
        let mut next =
            |is_present: bool, width| is_present.then(|| rest.next()).flatten().unwrap_or(like.constant(width, 0));
        let sources = [0, 1, 2].map(|index| match row.sources.get(index).map(|ty| ty.registers()) {
            Some(2) => {
                let low = next(true, 32);
                next(true, 32).concat(low)
            }
            words => next(words.is_some(), 32),
        });
        let (flag, old) = (next(row.reads.is_some(), 1), next(may_keep_destination(form), 32));
        let (mode, unit) = (next(self.mode.is_some(), 32), form.opcode.mode(target));
        let mut open = |part: u8, width: u32| {
            let mut form = Form { opcode: representative(form.opcode), ..*form };
            let mut arguments: SmallVec<[W; 5]> = sources[..row.sources.len()].into();
            // A conversion from a half loses its NaN, so such a source counts as it lies in its register.
            if !row.is(Traits::MIXED) && !self.form.has_unconfirmed_modifier() {
                for (index, argument) in arguments.iter_mut().enumerate() {
                    *argument = std::mem::take(&mut form.sources[index]).read(*argument, row.sources[index], false);
                }
            }
            arguments.extend([flag, mode].into_iter().chain((part == UNFILLED).then_some(old)));
            apply(Application { form, part: part + 8 * u8::from(self.mode.is_some()), width }, &arguments)
        };
        if self.is_uninterpreted() {
            let other = if form.destination.rest == Rest::Unknown { open(UNFILLED, 32) } else { old };
            let value = row.result.map_or(old, |ty| form.destination.write(open(RESULT, ty.width().max(32)), other));
            return Outputs { value, flag: if row.writes.is_some() { open(FLAG, 1) } else { flag } };
        }
        let mut free = if form.is_loose() { open(FREE, 64) } else { like.constant(64, 0) };
        if form.destination.rest == Rest::Unknown {
            free = free.with_field(32, open(UNFILLED, 32));
        }
        let outputs = form.evaluate(Signals { sources, flag, old, free }, unit);
        Outputs { flag: if form.has_open_flag_in(unit) { open(FLAG, 1) } else { outputs.flag }, ..outputs }
    }
}

impl Values {
    /// The low word, the high word and the flag of a step. Those that it lacks are zero.
    pub fn results(&mut self, step: Step) -> [ValueId; 3] {
        if let Some(&results) = self.results.get(&step) {
            return results;
        }
        let operands: SmallVec<[Known; 10]> = step.operands().iter().map(|&operand| self.as_known(operand)).collect();
        let outputs = step.evaluate(&operands, &self.target, &mut |function, _| Known::anything(function.width));
        let (id, row) = (self.add_step(step), &step.form.opcode.row);
        let mut results = [ValueId::ZERO, ValueId::ZERO, ValueId::FALSE];
        for word in 0..row.result.map_or(0, |ty| ty.registers()) {
            let known = KnownBits::of(outputs.value.field(32 * u32::from(word), 32));
            results[usize::from(word)] = self.word(Definition::Result(id, word), known);
        }
        if row.writes.is_some() {
            let known = outputs.flag.value().map(|flag| Definition::Truth(flag.is_set()));
            results[2] = self.condition(known.unwrap_or(Definition::Flag(id)));
        }
        self.results.insert(step, results);
        results
    }

    fn as_known(&self, value: ValueId) -> Known {
        match (value, self.known(value)) {
            (ValueId::FALSE | ValueId::TRUE, _) => Known::new(1, (value == ValueId::TRUE).into(), 0),
            _ if self.is_condition(value) => Known::anything(1),
            (_, known) => Known::new(32, known.ones.into(), known.unknown().into()),
        }
    }

    /// Whether a value follows from what its operands are in the same lane.
    pub(crate) fn is_lanewise(&self, value: ValueId) -> bool {
        use Definition::*;
        matches!(self.definition(value), Constant(_) | Truth(_) | Result(..) | Flag(_) | Logic(..) | Merge { .. })
    }

    /// A [lanewise](Self::is_lanewise) value, from its operands in the domain of `like`.
    pub(crate) fn evaluate<W: Domain>(&self, value: ValueId, operands: &[W], like: W, apply: Uninterpreted<W>) -> W {
        match self.definition(value) {
            Definition::Constant(bits) => like.constant(32, bits.into()),
            Definition::Truth(truth) => like.truth(truth),
            Definition::Result(step, word) => {
                self.step(step).evaluate(operands, &self.target, apply).value.field(32 * u32::from(word), 32)
            }
            Definition::Flag(step) => self.step(step).evaluate(operands, &self.target, apply).flag,
            Definition::Logic(op, ..) => operands[0].binary(op, operands[1]),
            Definition::Merge { .. } => operands[0].select(operands[1], operands[2]),
            _ => unreachable!("the value is lanewise"),
        }
    }
}
