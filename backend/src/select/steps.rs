//! Turns the instructions of a rule into nodes, with the source and destination modifiers that fit them.

use super::cover::{Alternative, Alternatives, Id, Kind};
use super::{Selector, Views, word_of, words_of};
use crate::finish::{FormKey, move_cost, plan};
use lanesmith_bits::{Term, Word};
use lanesmith_isa::{Cost, Destination, Features, Form, Modifiers, Part, Traits, op};
use lanesmith_patterns::{Bank, Lowering, Rule, Sequence, Step, Value, View};
use smallvec::{SmallVec, smallvec};

/// The cost of each register that is read or written, and of a partial write, which only breaks ties.
const TIE_BREAK: f32 = 1.0 / 8192.0;
/// The expected cost of overwriting a value that has other users: it needs a copy unless they all come first.
const LIKELY_COPY: f32 = 0.6;
/// The expected cost without other users: the value may not lie where the result must end.
const POSSIBLE_COPY: f32 = 0.02;

type Variants = SmallVec<[Id; 4]>;
/// The modifiers and term through which a source is read instead, if any.
type Reading<'w> = Option<(Modifiers, Term<'w>)>;

fn node_of(value: Value) -> Option<Id> {
    if let Value::Input(word) = value { Some(word / 2) } else { value.step().map(|id| id as Id) }
}

/// A step packed into a few words, since hashing it field by field takes longer than the rest of its costing.
fn key_of(step: &Step) -> (FormKey, [u64; 4]) {
    let mut kinds = u64::from(step.on_masks) << 1 | u64::from(step.keeps_denormals);
    let pairs = [step.sources[0], step.sources[1], step.sources[2], [step.flag, step.old]].map(|pair| {
        pair.into_iter().fold(0, |packed, value| {
            let (kind, number) = match value {
                Value::Undefined => (0, 0),
                Value::Exec => (1, 0),
                Value::Constant(bits) => (2, bits),
                Value::Input(word) => (3, word),
                Value::Flag(id) => (4, id),
                Value::Word(id, word) => (5 + u64::from(word), id),
            };
            kinds = kinds << 3 | kind;
            packed << 32 | u64::from(number)
        })
    });
    (FormKey::new(&step.form, kinds as u32), pairs)
}

impl<'a, 'w> Selector<'a, 'w> {
    fn bank_of(&self, value: Value) -> Bank {
        match node_of(value).map(|id| &self.cover[id]) {
            Some(node) => {
                if let Kind::Step(step, _) = &node.kind {
                    step.bank_of(value)
                } else {
                    node.bank
                }
            }
            None => self.frame.bank_of(value, &[]),
        }
    }

    /// The node that copies a value into a bank, shared by all its users there.
    pub(super) fn copy(&mut self, value: Value, bank: Bank) -> Id {
        let (weight, cover) = (self.weight(move_cost(value)), &mut self.cover);
        let share = || if let Value::Constant(bits) = value { self.users.of_constant(bits) } else { 1 };
        *self
            .copies
            .entry((value, bank))
            .or_insert_with(|| cover.add(Kind::Copy, bank, weight, share(), Alternatives::new()))
    }

    /// The node of a step; `None` if no encoding takes it.
    pub(super) fn step(&mut self, step: Step, rule: Option<&'a Rule>, surcharge: f32) -> Option<Id> {
        let key = key_of(&step);
        if let Some(&known) = self.steps.get(&key) {
            let assumed = |rule: Option<&Rule>| rule.map_or(0, |rule| rule.assumptions().iter().count());
            if let Some(Kind::Step(_, credited)) = known.map(|id| &mut self.cover.nodes[id as usize].kind)
                && assumed(rule) > assumed(*credited)
            {
                *credited = rule;
            }
            return known;
        }
        let planned = plan(&step, &|value| self.bank_of(value), &|_, _| false, &self.frame.target);
        let id = planned.map(|planned| {
            let mut children = SmallVec::new();
            for &value in step.sources.as_flattened().iter().chain([&step.old, &step.flag]) {
                node_of(value).inspect(|&id| children.push(id));
            }
            planned.moved().for_each(|(value, bank)| children.push(self.copy(value, bank)));
            let (weight, alternative) = (
                self.weight(planned.base_cost) + surcharge + self.side_costs(&step),
                self.cover.alternative(Default::default(), children),
            );
            self.cover.add(Kind::Step(Box::new(step), rule), Bank::Vector, weight, 1, smallvec![alternative])
        });
        self.steps.insert(key, id);
        id
    }

    /// The expected cost of the copies and hazard padding that later passes add for a step.
    fn side_costs(&self, step: &Step) -> f32 {
        let (row, target) = (&step.form.opcode.row, &self.frame.target);
        let writes_part = step.form.destination != Destination::natural(step.form.opcode, target);
        let tied = if row.is(Traits::TIED) { step.sources[row.sources.len() - 1][0] } else { step.old };
        let copies = match node_of(tied) {
            _ if tied == Value::Undefined => 0.0,
            Some(id) if (self.bank_of(tied) == Bank::Scalar) == row.is_scalar() => match self.tactics.avoids_copies {
                true => 1.0,
                false if self.cover[id].share > 1.0 => LIKELY_COPY,
                false => POSSIBLE_COPY,
            },
            _ => 1.0,
        };
        let padding = Cost { instructions: 0, cycles: 1, bytes: 4 };
        let padding = if writes_part && target.has(Features::GFX940) { self.weight(padding) / 2.0 } else { 0.0 };
        let reads =
            step.uses().filter(|&value| node_of(value).is_some_and(|id| self.cover[id].bank == Bank::Vector)).count();
        copies + padding + TIE_BREAK * (f32::from(step.result_words() + u8::from(writes_part)) + reads as f32 / 4.0)
    }

    /// The ways for an instruction to read a term through source modifiers.
    fn views(&mut self, term: Term<'w>, packed: bool) -> Views<'w> {
        if let Some(known) = self.views.get(&(term, packed)) {
            return known.clone();
        }
        let (index, mut views) = (self.index, Views::new());
        let is_wanted = |lowering: &Lowering| lowering.view.is_some_and(|view| view.packed == packed);
        for spelling in [term].into_iter().chain(self.spellings(term)) {
            for found in index.matches_where(spelling, self.graph.undefined, &[], is_wanted) {
                let (Some(View { modifiers, .. }), inner) = (found.lowering.view, found.operands[0]) else { continue };
                views.extend((!views.contains(&(modifiers, inner))).then_some((modifiers, inner)));
                // The hardware selects a part, then applies `abs`, then `neg`, so modifiers compose only in that order.
                let Modifiers { neg, abs, .. } = modifiers;
                if modifiers == (Modifiers { neg, abs, ..Modifiers::default() }) && !packed && inner < term {
                    let below = self.views(inner, packed).into_iter().filter(|(first, _)| !first.neg && !first.sext);
                    views.extend(below.map(|(first, term)| (Modifiers { neg, abs: abs || first.abs, ..first }, term)));
                }
            }
        }
        self.views.entry((term, packed)).or_insert(views).clone()
    }

    /// Adds the alternatives of an intrinsic that is one instruction.
    pub(super) fn call(
        &mut self,
        mut step: Step,
        operands: &[Term<'w>],
        (result, bank): (Term<'w>, Bank),
        alternatives: &mut Alternatives,
    ) {
        for (operand, index) in operands.iter().zip(0..) {
            match index as usize {
                source if source < step.form.opcode.row.sources.len() => {
                    step.sources[source] = words_of(index, *operand)
                }
                _ => step.flag = words_of(index, *operand)[0],
            }
        }
        let words = (0..step.result_words()).map(|word| Value::Word(0, word));
        let outputs = if result.width() == 1 { vec![Value::Flag(0)] } else { words.collect() };
        self.apply(&Sequence { steps: vec![step], outputs }, operands, None, bank, alternatives);
    }

    /// Adds the alternatives of a rule. Its last step keeps all its variants, and each other step its cheapest.
    pub(super) fn apply(
        &mut self,
        template: &Sequence,
        operands: &[Term<'w>],
        rule: Option<&'a Rule>,
        bank: Bank,
        alternatives: &mut Alternatives,
    ) -> Option<()> {
        let (mut placed, mut last) = (SmallVec::<[Id; 8]>::new(), smallvec![0]);
        for step in &template.steps {
            last = self.variants(step, operands, &placed, rule);
            placed.push(last.iter().copied().min_by(|&a, &b| self.cover[a].flow().total_cmp(&self.cover[b].flow()))?);
        }
        for variant in last {
            placed.last_mut().into_iter().for_each(|id| *id = variant);
            let (mut outputs, mut children) = ([Value::Undefined; 2], SmallVec::<[Id; 4]>::new());
            for (slot, &output) in outputs.iter_mut().zip(&template.outputs) {
                *slot = match (output, output.step()) {
                    (Value::Input(word), _) => {
                        Value::Input(2 * self.direct((operands[word as usize / 2], bank))? + word % 2)
                    }
                    (_, Some(step)) if template.steps[step].bank_of(output) != bank => return None,
                    (_, Some(step)) => output.with_step(placed[step] as usize),
                    _ => output,
                };
                node_of(*slot).filter(|id| !children.contains(id)).inspect(|&id| children.push(id));
            }
            let alternative = match children[..] {
                // A step, or the operand of a rule that only respells the term, is charged in full, since it has no
                // other user.
                [id] if template.steps.is_empty() || matches!(self.cover[id].kind, Kind::Step(..)) => {
                    Alternative { outputs, flow: self.cover[id].flow(), children, promises: 0 }
                }
                _ => self.cover.alternative(outputs, children),
            };
            if !alternatives.iter().any(|known| known.outputs == alternative.outputs) {
                alternatives.push(alternative);
            }
        }
        Some(())
    }

    /// The ways to read one source of a rule's step, of which the first is the rule's own.
    fn readings(&mut self, template: &Step, index: usize, operands: &[Term<'w>]) -> SmallVec<[Reading<'w>; 4]> {
        let (row, mut readings) = (&template.form.opcode.row, smallvec![None]);
        let (Some(&ty), Value::Input(word), false) =
            (row.sources.get(index), template.sources[index][0], row.is_scalar())
        else {
            return readings;
        };
        let (term, stated @ Modifiers { neg, abs, .. }) = (operands[word as usize / 2], template.form.sources[index]);
        // A mixed source says by its part that it is a half.
        let is_mixed = row.is(Traits::MIXED);
        let (whole, width) =
            if is_mixed && stated.part == Part::Half(0) { (stated.part, 16) } else { (Part::Whole, ty.width()) };
        // A rule holds whatever lies above a narrow operand, so a wider source may take a view of it.
        let is_narrow = (2..width.min(32)).contains(&term.width()) && ty.format().is_none() && !ty.is_packed();
        let changes_sign =
            stated == Modifiers { part: whole, neg, abs, ..Modifiers::default() } && !is_narrow && !ty.is_packed();
        if term.width() != width && !is_narrow
            || stated != Modifiers::default() && !changes_sign
            || term.value().is_some()
        {
            return readings;
        }
        for (mut view, inner) in self.views(term, ty.is_packed()) {
            if view.part == Part::Whole || view.part == Part::Half(0) && width == 16 {
                (view.part, view.sext) = (whole, false);
            }
            if !(is_narrow && (view.neg || view.abs) || is_mixed && whole == Part::Whole && view.part != whole) {
                // The rule's own change of sign comes after that of the view.
                readings.push(Some((Modifiers { neg: neg ^ (view.neg && !abs), abs: abs || view.abs, ..view }, inner)));
            }
        }
        readings
    }

    fn variants(&mut self, template: &Step, operands: &[Term<'w>], placed: &[Id], rule: Option<&'a Rule>) -> Variants {
        let mut variants = Variants::new();
        let readings = [0, 1, 2].map(|index| self.readings(template, index, operands));
        for (&a, &b, &c) in itertools::iproduct!(&readings[0], &readings[1], &readings[2]) {
            let Some(step) = self.bound(template, [a, b, c], operands, placed) else { continue };
            self.step(step, rule, 0.0).inspect(|&id| variants.push(id));
            self.fuse(&step, &mut variants);
        }
        variants
    }

    /// A step of a rule on the nodes of its operands.
    fn bound(
        &mut self,
        template: &Step,
        readings: [Reading<'w>; 3],
        operands: &[Term<'w>],
        placed: &[Id],
    ) -> Option<Step> {
        let (mut step, row) = (*template, &template.form.opcode.row);
        for (slot, (modifiers, _)) in
            step.form.sources.iter_mut().zip(readings).filter_map(|(slot, new)| Some((slot, new?)))
        {
            *slot = modifiers;
        }
        if step.form != template.form && !self.is_usable(&step.form) {
            return None;
        }
        let bank = if step.on_masks { Some(Bank::Mask) } else { row.is_scalar().then_some(Bank::Scalar) };
        let mut bind = |slot: &mut Value, reading: Reading<'w>, bank| {
            if let Value::Input(word) = *slot {
                let term = reading.map_or(operands[word as usize / 2], |(_, term)| term);
                *slot = match term.value().filter(|_| term.width() > 1) {
                    Some(value) => word_of(value, word % 2),
                    None => Value::Input(2 * self.operand(term, bank)? + word % 2),
                };
            } else if let Some(earlier) = slot.step() {
                *slot = slot.with_step(placed[earlier] as usize);
            }
            Some(())
        };
        for (words, reading) in step.sources.iter_mut().zip(readings) {
            words.iter_mut().try_for_each(|word| bind(word, reading, bank))?;
        }
        bind(&mut step.old, None, bank)?;
        bind(&mut step.flag, None, row.reads.map(Bank::from))?;
        Some(step)
    }

    fn is_usable(&self, form: &Form) -> bool {
        crate::finish::is_usable(form, &self.frame.target)
    }

    /// Folds a move that writes only part of a register into the instruction before it, which then writes that part
    /// itself.
    fn fuse(&mut self, copy: &Step, variants: &mut Variants) {
        const MAX_VISITED: usize = 16;
        let (Destination { part, .. }, [source, _]) = (copy.form.destination, copy.sources[0]);
        let is_move = || matches!(copy.form.opcode.id, op::v_mov_b32 | op::v_mov_b16);
        if part == Part::Whole || !is_move() || copy.form.sources[0] != Modifiers::default() || copy.form.clamp {
            return;
        }
        let mut pending = SmallVec::<[Value; 8]>::from_elem(source, 1);
        for _ in 0..MAX_VISITED {
            let Some(value) = pending.pop() else { break };
            let (mut step, rule) = match (value, value.step().map(|id| &self.cover[id as Id].kind)) {
                (Value::Input(word), _) => {
                    let alternatives = self.cover[word / 2].alternatives.iter().take(6).rev();
                    let alternatives = alternatives.filter(|alternative| alternative.promises == 0);
                    pending.extend(alternatives.map(|alternative| alternative.outputs[word as usize % 2]));
                    continue;
                }
                (Value::Word(..), Some(Kind::Step(step, rule))) => (**step, *rule),
                _ => continue,
            };
            let (row, (low, width)) = (&step.form.opcode.row, step.form.destination.part.span());
            // No document says to which width an integer is clamped when it is then narrowed.
            let narrows_clamp = step.form.clamp && row.result.is_some_and(|ty| ty.width() > part.span().1);
            let writes_low_part =
                step.result_words() == 1 && low == 0 && width >= part.span().1 && step.old == Value::Undefined;
            (step.form.destination, step.old) = (copy.form.destination, copy.old);
            if writes_low_part
                && !narrows_clamp
                && step.bank_of(value) == Bank::Vector
                && !row.is(Traits::TIED)
                && self.is_usable(&step.form)
            {
                variants.extend(self.step(step, rule, 0.0));
            }
        }
    }
}
