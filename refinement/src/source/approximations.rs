//! The expansions that a quotient, a root or a function of the C library may be, each with the reason.
//!
//! `afn` allows any approximation, and these are llc's. Under `!fpmath`, each has the error that is given with it, if the
//! approximate instruction is off by one unit in the last place at most, as AMD's manuals say.

use super::tracer::{Tracer, Value};
use crate::expansions::{Steps, Symbolic, elementary, quotient, root};
use crate::terms::{Licence, Meaning, without_nan_bits};
use itertools::Itertools;
use lanesmith_bits::{FloatOp, Format, Op, Term, Word};
use lanesmith_ir::program::Flags;
use lanesmith_ir::{Accuracy, Element, Step, StepKind, intrinsic_stem};
use lanesmith_isa::{Assumption, op};

/// The flags that let a result be another than the rounded one.
pub(super) const RELAXING: Flags = Flags::INEXACT.union(Flags::CONTRACT).union(Flags::NSZ);
const AFN: Licence = Licence::Freedom("afn");
const HALF: Licence = Licence::Assumption(Assumption::HalfApproximationsRoundCorrectly);

type Forms<'p> = Vec<(Licence, Term<'p>)>;

pub(super) fn is_root(step: &Step) -> bool {
    matches!(step.kind, StepKind::Intrinsic(name) if intrinsic_stem(name) == "sqrt")
}

/// What allows an error of so many units in the last place.
fn allowing(Accuracy { flags, ulps }: Accuracy, error: f32) -> Option<Licence> {
    flags.contains(Flags::AFN).then_some(AFN).or((ulps >= error).then_some(Licence::Freedom("fpmath")))
}

/// The tests that find each zero and infinity under a reciprocal root, unless the flags make its result poison.
fn special_roots<'p>(
    steps: Steps<Symbolic<'p, '_>>,
    value: Term<'p>,
    [of_quotient, of_root]: [Accuracy; 2],
) -> Vec<Term<'p>> {
    let [has_no_zero, is_finite] =
        [of_quotient.flags, of_quotient.flags | of_root.flags].map(|flags| flags.contains(Flags::NINF));
    let equals = |constant| steps.format.of(value).equals(steps.format.of(steps.number(value, constant)));
    let narrower = [(is_finite, equals(0.0)), (has_no_zero, equals(f64::INFINITY)), (has_no_zero, value.truth(false))];
    [root::is_fixed_point(steps, value)]
        .into_iter()
        .chain(narrower.into_iter().filter_map(|(does, test)| does.then_some(test)))
        .collect()
}

impl<'p> Tracer<'p, '_, '_> {
    fn steps(&self, format: Format) -> Steps<Symbolic<'p, '_>> {
        Symbolic::steps(self.terms, &self.start.requested, format)
    }

    fn allowed(&self, licence: Licence, forms: impl IntoIterator<Item = Term<'p>>) -> Term<'p> {
        let forms = forms.into_iter().map(without_nan_bits).unique().collect_vec();
        let width = forms[0].width();
        self.terms.apply(Meaning::Allowed(licence), forms, width)
    }

    /// The other results that an instruction may have, whose rounded result is `core`.
    pub fn approximations(&self, step: &Step, format: Format, operands: &[Term<'p>], core: Term<'p>) -> Vec<Term<'p>> {
        let forms = match *operands {
            _ if format == Format::Bf16 => Vec::new(),
            // The pool has made a product of a division by a power of two.
            [_, _] if matches!(core.op(), Op::Float(FloatOp::Scale, _)) => Vec::new(),
            [dividend, divisor] if step.is_quotient() => {
                let operands = [dividend, divisor];
                [self.quotients(step.accuracy, format, operands), self.inverse_roots(step.accuracy, format, operands)]
                    .concat()
            }
            [value] if is_root(step) => self.square_roots(step.accuracy, format, value),
            _ => Vec::new(),
        };
        let groups = forms.chunk_by(|a, b| a.0 == b.0);
        groups.map(|group| self.allowed(group[0].0, group.iter().map(|&(_, form)| form))).collect()
    }

    /// The correctly rounded expansion is not among them, since the code's term for it is the quotient already.
    fn quotients(
        &self,
        accuracy: Accuracy,
        format: Format,
        operands @ [dividend, divisor]: [Term<'p>; 2],
    ) -> Forms<'p> {
        let (steps, may_invert, mut found) = (self.steps(format), accuracy.flags.contains(Flags::ARCP), Vec::new());
        if accuracy.flags.contains(Flags::AFN) {
            found.extend(quotient::fast(steps, operands).into_iter().map(|form| (AFN, form)));
        } else if format == Format::F16 {
            let inverted = may_invert.then(|| steps.times(dividend, steps.reciprocal(divisor)));
            let licence = allowing(accuracy, 1.0).unwrap_or(HALF);
            found.extend(quotient::plain_reciprocal(steps, operands).or(inverted).map(|form| (licence, form)));
        }
        if format == Format::F32 && allowing(accuracy, 1.0).is_some() {
            let bounded = quotient::bounded(steps, operands, may_invert).into_iter();
            found.extend(bounded.filter_map(|(error, form)| Some((allowing(accuracy, error)?, form))));
        }
        if may_invert && dividend != steps.number(divisor, 1.0) {
            let inverse = format.of(steps.number(divisor, 1.0)).over(format.of(divisor));
            found.push((Licence::Freedom("arcp"), steps.times(dividend, inverse.bits)));
        }
        found
    }

    /// A quotient with a root as its divisor, from one instruction for both.
    fn inverse_roots(&self, accuracy: Accuracy, format: Format, [dividend, divisor]: [Term<'p>; 2]) -> Forms<'p> {
        let Some(&(value, of_root)) = self.roots.get(&divisor) else { return Vec::new() };
        let (steps, both) = (self.steps(format), accuracy.flags & of_root.flags);
        let sign = [1.0, -1.0].into_iter().find(|&one| dividend == steps.number(value, one));
        if format == Format::F64 {
            let sign = sign.filter(|_| both.contains(Flags::CONTRACT) && !steps.mode.flush_f16_f64);
            let tests = special_roots(steps, value, [accuracy, of_root]).into_iter().cartesian_product(sign);
            let form =
                |(test, sign)| (Licence::Freedom("contract"), root::double_inverse(steps, value, test, sign < 0.0));
            return tests.map(form).collect();
        }
        let licence = match allowing(of_root, 1.0).and(allowing(accuracy, 1.0)) {
            _ if !both.intersects(Flags::CONTRACT | Flags::AFN) => return Vec::new(),
            Some(licence) => licence,
            // The error of 0.51 units is less than that of the two roundings.
            None if format == Format::F16 => Licence::Freedom("contract"),
            None => return Vec::new(),
        };
        let (plain, is_free) = (steps.inverse_root(value), both.contains(Flags::AFN));
        let mut forms = Vec::from_iter(match sign {
            _ if !is_free && format == Format::F32 && !steps.mode.flush_f32 => None,
            Some(sign) => Some(if sign < 0.0 { steps.negated(plain) } else { plain }),
            None => (is_free || accuracy.flags.contains(Flags::ARCP)).then(|| steps.times(dividend, plain)),
        });
        forms.extend(
            sign.filter(|_| format == Format::F32)
                .into_iter()
                .flat_map(|sign| root::bounded_inverses(steps, value, sign)),
        );
        forms.into_iter().map(|form| (licence, form)).collect()
    }

    fn square_roots(&self, accuracy: Accuracy, format: Format, value: Term<'p>) -> Forms<'p> {
        let (steps, licence) = (self.steps(format), allowing(accuracy, 1.0));
        match format {
            Format::F16 => return vec![(licence.unwrap_or(HALF), steps.root(value))],
            Format::F32 => {}
            _ => return Vec::new(),
        }
        let is_widened = without_nan_bits(value).op() == Op::Float(FloatOp::Convert(format), Format::F16);
        let (has_no_denormal, mut found) = (steps.mode.flush_f32 || is_widened, Vec::new());
        if let Some(licence) = licence {
            found.extend((licence == AFN || has_no_denormal).then(|| (licence, steps.root(value))));
            found.push((licence, root::bounded(steps, value)));
        }
        if self.setting.opcodes.contains(&op::v_cmp_class_f32) {
            let rounded =
                |method| (Licence::Assumption(Assumption::InvalidRootIsNan), root::single(steps, value, method));
            found.extend((!steps.mode.flush_f32).then(|| rounded(root::among_neighbours)));
            found.extend(has_no_denormal.then(|| rounded(root::by_iteration)));
        }
        found
    }

    /// The root of an f64 ends in a select of each word, so the IR's gets that select too. It changes no rounded root.
    /// `named` gives the float that may be the rounded root or the expansion.
    pub fn double_root(
        &self,
        step: &Step,
        operands: &[Term<'p>],
        named: impl FnOnce(Term<'p>) -> Term<'p>,
    ) -> Option<Term<'p>> {
        let is_expanded = is_root(step)
            && step.ty.format() == Some(Format::F64)
            && self.setting.opcodes.contains(&op::v_rsq_f64)
            && !self.start.requested.mode.flush_f16_f64;
        let licence = match step.accuracy.flags.contains(Flags::AFN) {
            true => AFN,
            false => Licence::Assumption(Assumption::DoubleIterationsRoundCorrectly),
        };
        is_expanded
            .then(|| root::double(self.steps(Format::F64), operands[0], |root| named(self.allowed(licence, [root]))))
    }

    /// A function of the C library. `None` for any other intrinsic.
    pub fn elementary(&self, name: &str, operands: &[Value<'p>]) -> Option<Value<'p>> {
        let (step, terms) = (self.flow.step(self.index), self.terms);
        let (format, flags) = (step.ty.format()?, step.accuracy.flags);
        let lane = |lane: usize| {
            let given: Vec<_> = operands.iter().map(|operand| operand.get(lane)).collect::<Option<_>>()?;
            let bits = given.iter().map(|element| element.bits).collect_vec();
            let forms = elementary::expansions(self.steps(format), name, &bits, flags, RELAXING);
            let forms = match flags.contains(Flags::AFN) {
                _ if forms.is_empty() => return None,
                true => forms.into_iter().map(without_nan_bits).collect(),
                false => vec![self.allowed(Licence::Assumption(Assumption::TranscendentalExpansionsSuffice), forms)],
            };
            let relaxed = terms.apply(Meaning::Relaxed(flags & Flags::AFN, format), forms, format.width());
            let poison = given.iter().map(|element| element.poison).reduce(|any, next| any | next)?;
            Some(Element { bits: terms.computed(format.of(relaxed)), poison })
        };
        (0..operands.first()?.len()).map(lane).collect()
    }
}
