//! ALU instructions on terms, for the code and for the intrinsics that stand for them.

use crate::recipe::{Part, Recipe};
use crate::terms::{Meaning, Terms, without_nan_bits};
use lanesmith_bits::{FloatOp, Format, Op, Term, Word};
use lanesmith_isa::{Assumptions, Form, Outputs, Rest, Signals, Target, Traits, op};

/// The outputs of a form on whole registers. What the model leaves open is a function of the operands.
pub(crate) fn compute<'p>(
    terms: &Terms<'p>,
    form: &Form,
    sources: &[Term<'p>],
    [flag, old]: [Term<'p>; 2],
    target: &Target,
) -> Outputs<Term<'p>> {
    let (row, target) = (&form.opcode.row, target.assuming(Assumptions::ALL));
    let read = |index: usize| {
        terms.resolved(form.sources[index].read(sources[index], row.sources[index], row.is(Traits::MIXED)))
    };
    let operands = || (0..row.sources.len()).map(read).chain(row.reads.map(|_| flag)).collect::<Vec<_>>();
    let is_plain = !form.clamp && form.scale == 0 && !form.has_unconfirmed_modifier();
    let open = |what: &str, width| {
        let Form { opcode, clamp, scale, table, .. } = form;
        terms.apply(
            Meaning::Open(format!("{what} {} {clamp} {scale} {table} {:?}", opcode.name, target.mode)),
            operands(),
            width,
        )
    };
    if let Some(format) =
        row.result.and_then(|ty| ty.format()).filter(|_| is_plain && row.is_approximate() && row.sources.len() == 1)
    {
        let operand = without_nan_bits(read(0));
        let meaning = match form.opcode.id {
            op::v_rcp_f16 | op::v_rcp_f32 | op::v_rcp_iflag_f32 | op::v_s_rcp_f16 | op::v_s_rcp_f32 => {
                Meaning::Reciprocal(format)
            }
            _ => Meaning::Open(form.opcode.name.replace("v_s_", "v_")),
        };
        let other = if form.destination.rest == Rest::Keep { old } else { open("upper half", 32) };
        let value = terms.computed(format.of(terms.apply(meaning, vec![operand], format.width())));
        return Outputs { value: form.destination.write(value, other), flag };
    }
    // These matter only within a whole division, which is recognised by its shape.
    if matches!(form.opcode.id, op::v_div_scale_f32 | op::v_div_scale_f64 | op::v_div_fmas_f32 | op::v_div_fmas_f64) {
        return Outputs { value: open("result", row.sources[0].width()), flag: open("flag", 1) };
    }
    let free = if form.is_loose() { open("result", 64) } else { terms.pool.constant(64, 0) };
    let unit = form.opcode.mode(&target);
    let sources = [0, 1, 2].map(|index| sources[index.min(sources.len() - 1)]);
    let outputs = form.evaluate(Signals { sources, flag, old, free }, unit);
    let flag = if form.has_open_flag_in(unit) { open("flag", 1) } else { outputs.flag };
    Outputs { value: terms.resolved(outputs.value), flag: terms.resolved(flag) }
}

impl<'p> Recipe<'p> {
    /// In a mode that flushes, a quotient that rounds up to the least normal number may also be kept, as in the IR.
    fn quotient(&self, terms: &Terms<'p>, operands: &[Term<'p>]) -> Outputs<Term<'p>> {
        let (form, mode, ty) = (&self.form, self.target.mode, self.form.opcode.row.sources[0]);
        let format = ty.format().expect("a division is of floats");
        let [divisor, dividend] = [1, 2].map(|index| format.of(form.sources[index].read(operands[index], ty, false)));
        let mut quotient = format.of(terms.computed(match mode.flushes(format) {
            true => dividend.flushed().over_flushing(divisor.flushed()),
            false => dividend.over(divisor),
        }));
        if form.clamp {
            let [zero, one] = [0, format.power_of_two(0)].map(|bits| quotient.pattern(bits));
            let of_nan = if mode.dx10_clamp { zero } else { quotient };
            quotient = quotient.max(zero).min(one).unless(quotient.is_nan(), of_nan);
        }
        let other = if form.keeps_destination() { operands[4] } else { terms.variable("an upper half", 32, false) };
        Outputs { value: terms.resolved(form.destination.write(quotient.bits, other)), flag: operands[3] }
    }

    pub fn run_on(&self, terms: &Terms<'p>, operands: &[Term<'p>]) -> Outputs<Term<'p>> {
        if self.is_division {
            return self.quotient(terms, operands);
        }
        let (sources, &others) = operands.split_last_chunk().expect("a recipe has a flag and a destination");
        compute(terms, &self.form, sources, others, &self.target)
    }

    /// Runs it, and notes it for the results that are new.
    pub fn run(self, terms: &Terms<'p>) -> Outputs<Term<'p>> {
        let (outputs, newest) = (self.run_on(terms, &self.operands), self.operands.iter().copied().max());
        let is_half =
            self.form.opcode.row.is_approximate() && self.form.opcode.row.result.is_some_and(|ty| ty.width() == 16);
        let words = (0..outputs.value.width() / 32).map(Part::Word).chain(is_half.then_some(Part::Half));
        let (recipe, parts) =
            (std::rc::Rc::new(self), [Part::Value, Part::Flag, Part::InverseFlag].into_iter().chain(words));
        for (part, result) in parts
            .map(|part| (part, part.of(outputs)))
            .filter(|(_, result)| Some(*result) > newest && result.value().is_none())
        {
            terms.notes.borrow_mut().recipes.entry(result).or_insert((recipe.clone(), part));
        }
        recipe.note_nan_tests(terms, &recipe.operands);
        outputs
    }

    pub fn note_nan_tests(&self, terms: &Terms<'p>, operands: &[Term<'p>]) {
        let (form, row) = (&self.form, &self.form.opcode.row);
        let compared = row
            .sources
            .iter()
            .enumerate()
            .filter(|_| row.result.is_none())
            .filter_map(|(index, &ty)| Some(ty.format()?.of(form.sources[index].read(operands[index], ty, false))));
        let clamped =
            row.result.and_then(|ty| ty.format()).filter(|&format| form.clamp && format == Format::F32).map(|format| {
                let unclamped = Recipe { form: Form { clamp: false, ..*form }, operands: Vec::new(), ..*self };
                format.of(unclamped.run_on(terms, operands).value.low(32))
            });
        for float in compared.chain(clamped) {
            let test = float.is_nan();
            if test.op() == Op::Float(FloatOp::IsNan, float.format) && test.operand(0) < without_nan_bits(float.bits) {
                terms.notes.borrow_mut().nan_tests.entry(test).or_insert(float);
            }
        }
    }
}
