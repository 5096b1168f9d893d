//! The value of one ALU instruction, with fresh variables for whatever the model leaves open.

use super::doubt;
use super::state::Machine;
use crate::{Form, Outputs, Rest, Signals, Traits, op};
use lanesmith_bits::{Role, Term, Variable, Word};

impl<'p> Machine<'p> {
    /// The outputs of a form on these register contents. No register changes.
    pub fn compute(&mut self, form: &Form, sources: &[Term<'p>], flag: Term<'p>, old: Term<'p>) -> Outputs<Term<'p>> {
        let mut sources = [0, 1, 2].map(|index| sources[index.min(sources.len() - 1)]);
        match form.opcode.id {
            op::v_readfirstlane_b32 => sources[0] = self.wave.in_first_lane(sources[0]),
            op::v_mbcnt_lo_u32_b32 => sources[0] = sources[0] & self.wave.lanes_below().low(32),
            op::v_mbcnt_hi_u32_b32 => sources[0] = sources[0] & self.wave.lanes_below().high(32),
            _ => {}
        }
        self.compute_on_line(self.line, form, sources, flag, old)
    }

    /// The outputs on sources that already hold what the opcode reads of other lanes.
    pub(crate) fn compute_on_line(
        &mut self,
        line: u32,
        form: &Form,
        sources: [Term<'p>; 3],
        flag: Term<'p>,
        old: Term<'p>,
    ) -> Outputs<Term<'p>> {
        self.line = line;
        // Lanes that are given the same operands behave alike.
        let per_lane = sources.iter().chain([&flag]).any(|source| source.is_per_lane());
        let what =
            if form.has_unconfirmed_modifier() { "the effect of the modifiers of" } else { "what is left open of" };
        let doubted = form.doubted(&self.target);
        let free = match form.is_loose() || !doubted.is_empty() {
            true => self.open_as_in_intrinsic(form, &sources).unwrap_or_else(|| {
                self.unconstrained(&format!("{what} `{}`", form.opcode.spelling(&self.target)), 64, per_lane)
            }),
            false => self.pool.constant(64, 0),
        };
        self.assumed.extend(form.assumptions().filter(|&assumption| !doubted.contains(assumption)));
        let unit = form.opcode.mode(&self.target);
        let mut outputs = form.evaluate(Signals { sources, flag, old, free }, unit);
        if form.has_open_flag_in(unit) {
            outputs.flag = self.unconstrained("the flag", 1, per_lane);
        }
        for assumption in doubted.iter() {
            outputs.value = doubt::loosened(assumption, form, sources, outputs.value, free.low(outputs.value.width()));
        }
        outputs
    }

    /// The outputs of an intrinsic that stands for this form. The instruction, run later on the same
    /// operands, gives the same even where the model leaves the result open.
    pub fn compute_intrinsic(&mut self, form: &Form, operands: &[Term<'p>]) -> Outputs<Term<'p>> {
        let sources: Vec<_> =
            operands.iter().map(|operand| operand.zext(operand.width().next_multiple_of(32))).collect();
        let is_open = form.is_loose() || !form.doubted(&self.target).is_empty();
        if is_open && self.open_as_in_intrinsic(form, &sources).is_none() {
            let name = format!("what is left open of intrinsic {} (`{}`)", self.open.len() + 1, form.opcode.name);
            let per_lane = operands.iter().any(|operand| operand.is_per_lane());
            let free = self.pool.declare(Variable { name, role: Role::Unconstrained, per_lane }, 64);
            self.open.push((*form, operands.to_vec(), free));
        }
        self.compute(form, &sources, self.pool.truth(false), self.pool.constant(32, 0))
    }

    fn open_as_in_intrinsic(&self, form: &Form, sources: &[Term<'p>]) -> Option<Term<'p>> {
        let row = &form.opcode.row;
        let operand =
            |index: usize| form.sources[index].read(sources[index], row.sources[index], row.is(Traits::MIXED));
        let plain = form.destination.rest != Rest::Unknown && form.scale == 0 && !form.has_unconfirmed_modifier();
        let in_order = |operands: &[Term<'p>], order: [usize; 3]| {
            operands.iter().zip(order).all(|(&given, index)| given == operand(index))
        };
        // The order of float operands can decide which NaN comes out.
        let commutes = row.is(Traits::COMMUTES) && !row.involves_floats();
        let same = |operands: &[Term<'p>]| in_order(operands, [0, 1, 2]) || commutes && in_order(operands, [1, 0, 2]);
        let is_alike = |other: &Form| plain && (other.opcode, other.table) == (form.opcode, form.table);
        self.open.iter().find(|(other, operands, _)| is_alike(other) && same(operands)).map(|entry| entry.2)
    }
}
