//! The value of each instruction, with its poison in atoms and with its freedom in the result.

use super::approximations::{RELAXING, is_root};
use super::tracer::{Tracer, Value};
use crate::stuck::Stuck;
use crate::terms::{Meaning, joined, split, without_nan_bits};
use itertools::Itertools;
use lanesmith_bits::{Binary, FloatOp, Format, Op, Role, Term, Word};
use lanesmith_ir::program::Flags;
use lanesmith_ir::{Effect, Element, Frame, Step, StepKind, Type, intrinsic_stem};
use rustc_hash::FxHashMap;

impl<'p, 'f> Tracer<'p, 'f, '_> {
    pub fn value_of(&mut self, index: usize, frame: &mut Frame<'p, 'f>) -> Result<Value<'p>, Stuck> {
        let (step, mark) = (self.flow.step(index), self.terms.mark());
        self.index = index;
        let operands = frame.operands(index).into_iter().map(|value| self.resolved(value)).collect_vec();
        let outside = match (step.effect, step.kind) {
            (Some(Effect::Atomic(_)) | None, StepKind::Access) => Some(self.access(index, frame)?),
            (Some(effect), _) => Some(self.effect(effect, frame, &operands)?),
            (_, StepKind::Intrinsic(name)) => self.intrinsic(name, &operands)?,
            (_, StepKind::AddressSpaceCast) => self.cast_address(&step, &operands[0], true),
            _ => None,
        };
        let (raw, undefined) = match outside {
            Some(value) => (value, self.terms.pool.truth(false)),
            None => frame.evaluate(index, self)?,
        };
        self.undefined_if(undefined);
        let (mut value, all) =
            (self.resolved(raw.clone()), operands.iter().flatten().map(|element| element.bits).collect_vec());
        for (lane, (element, raw)) in value.iter_mut().zip(raw).enumerate() {
            let given = operands.iter().filter_map(|value| value.get(lane).or(value.first()));
            let inherited = given.clone().fold(self.terms.pool.truth(false), |any, element| any | element.poison);
            let operands = given.clone().map(|element| element.bits).collect_vec();
            if matches!(step.kind, StepKind::Intrinsic(name) if intrinsic_stem(name) == "arithmetic.fence") {
                self.fence(element.bits);
            }
            if matches!(step.kind, StepKind::Move) {
                element.bits =
                    self.extremum(&step, element.bits, &given.copied().collect_vec()).unwrap_or(element.bits);
                self.poisons.insert(element.poison);
                continue;
            }
            if let (&[a, b], 1) = (&operands[..], element.bits.width())
                && a.width() == b.width()
                && [element.bits, !element.bits].contains(&a.equals(b))
            {
                self.compared.insert(a.equals(b), [a, b]);
            }
            // An `undef` may be the NaN or the infinity that the flags forbid.
            let is_undef =
                |(operand, ty): (&Term<'p>, &Type)| ty.format().is_some() && self.terms.unspecified(*operand).is_true();
            if step.accuracy.flags.intersects(Flags::NNAN | Flags::NINF)
                && (step.kind == StepKind::FloatArithmetic
                    || matches!(step.kind, StepKind::Intrinsic(name) if matches!(intrinsic_stem(name), "fma" | "fmuladd")))
                && operands.iter().zip(step.operand_types()).any(is_undef)
            {
                element.poison = element.poison.truth(true);
            }
            let broken;
            (element.poison, broken) = self.as_poison(element.poison);
            self.note_ordering(&step, *element, &operands);
            // The flags' promise is the atom's alone only if no part of it is the poison of an earlier value.
            let is_alone =
                |&atom: &Term<'p>| self.terms.condition(element.poison) == self.terms.condition(inherited | atom);
            let broken = broken.filter(is_alone);
            let equations = equations(&step, element.bits, &operands).into_iter().map(|sides| (element.bits, sides));
            if let Some(atom) = broken {
                let mut notes = self.terms.notes.borrow_mut();
                let known = notes.equations.entry(atom).or_default();
                *known = known.iter().copied().chain(equations).unique().collect();
            }
            self.follow_growth(&step, *element, &operands);
            element.bits = match (step.kind, step.ty.format()) {
                (StepKind::Freeze, _) => self.frozen(element.bits),
                (StepKind::Integer(Binary::Xor | Binary::Add), _) if self.is_hashed(&step, element.bits) => {
                    joined(split(element.bits, 32).map(|word| self.terms.named(vec![word])))
                }
                (StepKind::Integer(op), _) => {
                    self.expanded_division(op, &operands, element.bits).unwrap_or(element.bits)
                }
                (_, Some(format))
                    if !matches!(self.terms.meaning(without_nan_bits(element.bits)), Some(Meaning::Relaxed(..))) =>
                {
                    self.relaxed(&step, format, [raw.bits, element.bits], [&operands, &all], mark)
                }
                _ => element.bits,
            };
        }
        Ok(value)
    }

    fn fence(&self, bits: Term<'p>) {
        self.terms.cone(&[bits], |term| {
            let is_relaxed = matches!(self.terms.meaning(term), Some(Meaning::Relaxed(..)));
            self.terms.notes.borrow_mut().fenced.extend(is_relaxed.then_some(term));
            !is_relaxed
        });
    }

    /// Whether a value is a link in a long chain of 64-bit logic. The code computes such a chain word by word, and the
    /// pool would rewrite the two spellings ever further apart unless each word has a name.
    fn is_hashed(&self, step: &Step, bits: Term<'p>) -> bool {
        const LEAST_LINKS: usize = 16;
        let is_wide = bits.width() == 64 && bits.known().unknown == u64::MAX.into();
        is_wide && self.wide_xors >= LEAST_LINKS && !step.accuracy.flags.intersects(Flags::NUW | Flags::NSW)
    }

    pub fn note_types(&self, value: &[Element<Term<'p>>], ty: &Type) {
        let floats =
            value.iter().zip(ty.scalars()).filter_map(|(element, scalar)| Some((element.bits, scalar.format()?)));
        self.terms.notes.borrow_mut().floats.extend(floats);
    }

    /// The condition with all that is not the poison of an earlier value in one atom, and that atom.
    pub fn as_poison(&mut self, condition: Term<'p>) -> (Term<'p>, Option<Term<'p>>) {
        let never = self.terms.pool.truth(false);
        let (mut pending, mut earlier, mut new) = (vec![condition], never, never);
        while let Some(part) = pending.pop() {
            match part.as_binary(Binary::Or) {
                _ if part.value().is_some() || self.poisons.contains(&part) => earlier = earlier | part,
                Some((a, b)) => pending.extend([a, b]),
                None if self.reads_poison(part) => earlier = earlier | part,
                None => new = new | part,
            }
        }
        let atom = new.value().is_none().then(|| self.terms.apply(Meaning::Broken, vec![new], 1));
        let poison = earlier | atom.unwrap_or(new);
        self.poisons.extend(atom.into_iter().chain([poison]));
        (poison, atom)
    }

    fn reads_poison(&self, condition: Term<'p>) -> bool {
        let is_poison = |term: &Term<'p>| term.value().is_none() && self.poisons.contains(term);
        let mut is_found = false;
        self.terms.cone(&[condition], |term| {
            is_found |= is_poison(&term);
            !is_found && term.width() == 1
        });
        is_found
    }

    /// `freeze` may give any value for `undef`, but the same one to all users.
    fn frozen(&self, bits: Term<'p>) -> Term<'p> {
        let undefs = self.terms.notes.borrow().undefs.clone();
        let read = if undefs.is_empty() { Vec::new() } else { self.terms.cone(&[bits], |_| true) };
        let zeros: FxHashMap<_, _> =
            read.into_iter().filter(|term| undefs.contains(term)).map(|undef| (undef, undef.of(0))).collect();
        if zeros.is_empty() { bits } else { self.terms.substitute(bits, &zeros) }
    }

    /// A float result, which the instruction's flags and fusions may let be another. `all` are the operands' elements, and
    /// `operands` those in its own lane.
    fn relaxed(
        &mut self,
        step: &Step,
        format: Format,
        [raw, bits]: [Term<'p>; 2],
        [operands, all]: [&[Term<'p>]; 2],
        mark: usize,
    ) -> Term<'p> {
        let (terms, core, flags) = (self.terms, without_nan_bits(bits), step.accuracy.flags & RELAXING);
        let is_passed_on = all.iter().any(|&operand| without_nan_bits(operand) == core);
        if !matches!(bits.op(), Op::Float(FloatOp::WithNan, _)) || is_passed_on {
            return bits;
        }
        let is_fusion =
            |term: &Term| term.variable().is_some_and(|choice| choice.role == Role::Choice && choice.name == "fuse");
        let fusions = terms.cone(&[raw], |term| term.index() > mark).into_iter().filter(is_fusion).collect_vec();
        let fusing = |fused: Option<&Term<'p>>| {
            let choices = fusions.iter().map(|choice| (*choice, choice.truth(Some(choice) == fused))).collect();
            without_nan_bits(terms.resolved(terms.substitute(raw, &choices)))
        };
        let mut results = vec![core];
        results.extend(fusions.iter().map(Some).chain([None]).filter(|_| !fusions.is_empty()).map(fusing));
        results.extend(self.approximations(step, format, operands, core));
        let results = results.into_iter().unique().collect_vec();
        let named = |results| {
            let relaxed = terms.apply(Meaning::Relaxed(flags, format), results, format.width());
            format.of(relaxed).with_nan(format.of(bits.operand(1))).bits
        };
        let value = match self.double_root(step, operands, |expansion| named([&results[..], &[expansion]].concat())) {
            Some(root) => root,
            None if flags.is_empty() && results.len() == 1 => {
                terms.notes.borrow_mut().exact.insert(core);
                bits
            }
            None => named(results),
        };
        if is_root(step) {
            self.roots.insert(terms.resolved(value), (operands[0], step.accuracy));
        }
        value
    }
}

/// The equations on 64 bits that hold unless an integer instruction breaks the promise of its flags.
fn equations<'p>(step: &Step, result: Term<'p>, operands: &[Term<'p>]) -> Vec<[Term<'p>; 2]> {
    let (flags, mut found) = (step.accuracy.flags, Vec::new());
    if operands.iter().chain([&result]).any(|term| term.width() > 64) {
        return found;
    }
    for (signed, promise) in [(false, Flags::NUW), (true, Flags::NSW)] {
        let wide = |term: Term<'p>| term.extend(64, signed);
        let exact = match (step.kind, operands) {
            (StepKind::Integer(Binary::Or), &[a, b]) if flags.contains(Flags::DISJOINT) => wide(a) + wide(b),
            (StepKind::Resize, &[a]) if signed && flags.contains(Flags::NNEG) => wide(a),
            _ if !flags.contains(promise) => continue,
            (StepKind::Integer(op @ (Binary::Add | Binary::Sub | Binary::Mul)), &[a, b]) => wide(a).binary(op, wide(b)),
            (StepKind::Integer(Binary::Shl), &[a, b]) if b.value().is_some() => wide(a).shl(b.zext(64)),
            (StepKind::Resize, &[a]) => wide(a),
            _ => continue,
        };
        found.push([wide(result), exact]);
    }
    found
}
