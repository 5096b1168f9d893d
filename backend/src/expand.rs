//! Applies the table's expansions to divisions, roots and transcendental functions.

use crate::calls::Calls;
use crate::powers::exact_reciprocal;
use lanesmith_bits::{Float, Format, Role, Term, Word};
use lanesmith_ir::{Accuracy, Expandable, Type};
use lanesmith_isa::{Assumption, Form, Signals, Target, op};
use lanesmith_patterns::{Dag, Expanded, Expansion, ExpansionStep, Step};

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("a division of more than 64 bits by a variable")]
    LongDivision,
    #[error("`{name}` on {}, for which the table has no expansion{}", .format.map_or(Type::int(*.width), Type::float), if *.is_flushed { " where its denormals are flushed" } else { "" })]
    NoRule { name: &'static str, format: Option<Format>, width: u32, is_flushed: bool },
    #[error("an expansion that needs `--assume {}`", .0.name())]
    Assumption(Assumption),
}

pub(crate) struct Expander<'s> {
    expansions: &'s [Expansion],
    target: Target,
    earlier: Expanded<'s>,
    /// The cases that were applied, each once.
    pub applied: Vec<&'s Expansion>,
    /// The variables that stand for operations without an expansion. A later pattern may still cover all their uses.
    pub refused: Vec<(Term<'s>, Refusal)>,
}

impl<'s> Expander<'s> {
    pub fn new(expansions: &'s [Expansion], target: &Target) -> Self {
        Self { expansions, target: *target, earlier: Expanded::default(), applied: Vec::new(), refused: Vec::new() }
    }

    /// `None` where the plain operation needs no approximate instruction.
    pub fn expand(&mut self, operation: Expandable, operands: &[Term<'s>], calls: &mut Calls<'s>) -> Option<Term<'s>> {
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        let expanded = match (operation.format, operation.name) {
            (None, _) if last.value().is_some() => return None,
            (None, _) => self.division(operation, [first, last], calls),
            (_, "fdiv" | "sqrt") if first.value().is_some() && last.value().is_some() => return None,
            (Some(format), "fdiv") if exact_reciprocal(format, last).is_some() => return None,
            _ => self.apply(operation, operands, calls),
        };
        let result = expanded.unwrap_or_else(|refusal| {
            let variable = first.pool().variable(operation.name, first.width(), Role::Input);
            self.refused.push((variable, refusal));
            variable
        });
        // Operations that share their steps keep only the freedom that all of them have.
        let (Expandable { accuracy: known, .. }, _) =
            self.earlier.entry(result).or_insert_with(|| (operation, operands.to_vec()));
        let Accuracy { flags, ulps } = operation.accuracy;
        *known = Accuracy { flags: known.flags & flags, ulps: known.ulps.min(ulps) };
        Some(result)
    }

    /// Divides in the narrowest word that holds the operands.
    fn division(
        &mut self,
        operation: Expandable,
        given: [Term<'s>; 2],
        calls: &mut Calls<'s>,
    ) -> Result<Term<'s>, Refusal> {
        let (width, is_signed) = (given[0].width(), operation.is_signed());
        // The quotient of the least signed number and -1 needs one bit more than they have.
        let bits =
            |value: Term| if is_signed { width + 2 - value.sign_bits() } else { width - value.known().leading_zeros() };
        let size = match bits(given[0]).max(bits(given[1])).min(width) {
            ..=32 => 32,
            _ if width <= 64 => 64,
            _ => return Err(Refusal::LongDivision),
        };
        let resized = |value: Term<'s>, to: u32| value.extend(width.max(size), is_signed).low(to);
        Ok(resized(self.apply(operation, &given.map(|operand| resized(operand, size)), calls)?, width))
    }

    /// Takes the first expansion that matches and whose assumptions are on.
    fn apply(
        &mut self,
        operation: Expandable,
        operands: &[Term<'s>],
        calls: &mut Calls<'s>,
    ) -> Result<Term<'s>, Refusal> {
        let Expandable { name, format, .. } = operation;
        let is_flushed = format.is_some_and(|format| self.target.mode.flushes(format));
        let mut refusal = Refusal::NoRule { name, format, width: operands[0].width(), is_flushed };
        for expansion in self.expansions {
            let matched = expansion.matches(operation, operands, &self.earlier);
            let Some(bindings) = matched.filter(|_| expansion.applies_on(&self.target)) else { continue };
            if let Some(missing) = (expansion.assumptions() - self.target.assumptions()).iter().next() {
                refusal = Refusal::Assumption(missing);
                continue;
            }
            if !self.applied.iter().any(|&known| std::ptr::eq(known, expansion)) {
                self.applied.push(expansion);
            }
            return Ok(self.run(expansion.steps(), bindings, calls));
        }
        Err(refusal)
    }

    fn run(&self, steps: &[ExpansionStep], mut values: Vec<Term<'s>>, calls: &mut Calls<'s>) -> Term<'s> {
        for step in steps {
            // No step has undefined bits, so any term will do for those.
            let term = |dag: &Dag| dag.term(&values, values[0]);
            values.push(match *step {
                ExpansionStep::Dag(ref dag) => term(dag),
                ExpansionStep::Instruction { opcode, ref operands, width, keeps_denormals } => {
                    let (form, operands) =
                        (Form::plain(opcode, &self.target), Vec::from_iter(operands.iter().map(term)));
                    let step = Step { keeps_denormals, ..Step::new(form, &[]) };
                    self.folded(&form, &operands, width).unwrap_or_else(|| calls.step(step, &operands, width))
                }
            });
        }
        values[values.len() - 1]
    }

    /// The reciprocal, the fraction or the exponent of a normal constant. The rounded reciprocal is one of the results that
    /// the instruction may give.
    fn folded(&self, form: &Form, operands: &[Term<'s>], width: u32) -> Option<Term<'s>> {
        let is_normal = |value: &Float<Term>| (value.exponent().is_zero() | value.exponent().is(-1)).is_constant(0);
        let format = form.opcode.row.sources[0].format()?;
        let value = Some(format.of(operands[0])).filter(|value| value.bits.value().is_some() && is_normal(value))?;
        match form.opcode.id {
            op::v_rcp_f16 | op::v_rcp_f32 | op::v_rcp_f64 => {
                Some(value.pattern(format.encode(1.0)).over(value)).filter(is_normal).map(|inverse| inverse.bits)
            }
            op::v_frexp_mant_f32 | op::v_frexp_exp_i32_f32 => {
                let (bits, free) = (value.bits, value.bits.constant(64, 0));
                let signals = Signals { sources: [bits; 3], flag: bits.truth(false), old: bits, free };
                Some(form.evaluate(signals, form.opcode.mode(&self.target)).value.low(width))
            }
            _ => None,
        }
    }
}
