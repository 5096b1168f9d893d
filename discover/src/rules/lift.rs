//! Frees a draft from the processor and the bank that it was found on.
//!
//! An instruction that a base rule gives is written as that rule's pattern, and a source modifier as the value that it
//! reads. The selector then chooses again, with all its rules and on either unit.

use super::draft::{Draft, Seed};
use super::trial::Trial;
use crate::pattern::{MAX_NODES, with_plain_amounts};
use itertools::Itertools;
use lanesmith_bits::{Level, Op, Pool, Role, Term, Word};
use lanesmith_isa::{Form, Modifiers, Part, Rest, Traits};
use lanesmith_patterns::{Dag, Lowering, Rule, Sequence, Step, Table, Value};

/// A rule that is one instruction on placeholders, and that instruction.
pub(super) type Primitive = (Rule, Step);

pub(super) fn primitives(base: &Table) -> Vec<Primitive> {
    let primitive = |rule: &Rule| {
        let (Lowering { sequence: Sequence { steps, outputs }, .. }, _) = rule.variants().into_iter().next()?;
        let is_leaf = |dag: &Dag| matches!(dag, Dag::Placeholder(_));
        let is_plain =
            |dag: &Dag| is_leaf(dag) || matches!(dag, Dag::Node((Op::Concat, _), halves) if halves.iter().all(is_leaf));
        let fits = rule.conditions.is_empty()
            && rule.operands().iter().all(is_plain)
            && outputs.iter().all(|output| output.step().is_some());
        let step = steps.into_iter().exactly_one().ok().filter(|step| fits && !step.on_masks)?;
        (outputs[0] != Value::Word(0, 1)
            && step.form.opcode.row.result.is_none_or(|ty| ty.width().max(32) == rule.width().max(32)))
        .then(|| (rule.clone(), step))
    };
    base.rules.iter().filter_map(primitive).sorted_by_key(|(rule, _)| (rule.width(), rule.source.size())).collect()
}

struct Lifter<'d, 'p> {
    steps: &'d [Step],
    primitives: &'d [Primitive],
    operands: Vec<Term<'p>>,
    undefined: Term<'p>,
}

/// The draft with as few instructions as it can be written with, if that is another draft and passes the samples.
pub(super) fn lifted(draft: &Draft, primitives: &[Primitive]) -> Option<Draft> {
    let pool = Pool::new(Level::Folded);
    let leaves =
        draft.placeholders.iter().map(|placeholder| pool.variable("", placeholder.width, Role::Input)).collect_vec();
    let (undefined, Sequence { steps, outputs }) =
        (pool.variable("", 16, Role::UndefinedContents), &draft.lowering.sequence);
    let operands = draft.operands.iter().map(|operand| operand.term(&leaves, undefined)).collect();
    let (lifter, mut lifted) = (Lifter { steps, primitives, operands, undefined }, draft.clone());
    let mut operand = |term: Term| {
        lifted.operands.push(with_plain_amounts(
            &Dag::of_term(term, &leaves, &mut { MAX_NODES }).filter(|dag| !dag.contains(&|part| is_odd(part)))?,
        ));
        Some([0, 1].map(|word| Value::Input(2 * (lifted.operands.len() as u32 - 1) + word)))
    };
    let (width, mut sequence) = (draft.source.width(&draft.placeholders), draft.lowering.sequence.clone());
    if let Some(words) = lifter.words(outputs, width).filter(|_| !steps.is_empty()).and_then(&mut operand) {
        sequence.outputs = words[..outputs.len()].into();
    }
    for (step, original) in sequence.steps.iter_mut().zip(steps).filter(|(step, _)| !step.on_masks) {
        let row = &original.form.opcode.row;
        for (index, ty) in row.sources.iter().enumerate().filter(|_| !row.is(Traits::MIXED)) {
            let is_plain =
                original.sources[index][0].step().is_none() && original.form.sources[index] == Modifiers::default();
            if let Some(words) =
                (!is_plain).then(|| lifter.source(original, index, ty.width())).flatten().and_then(&mut operand)
            {
                step.sources[index][..original.source_words(index)]
                    .copy_from_slice(&words[..original.source_words(index)]);
                step.form.sources[index] = Modifiers::default();
            }
        }
        if let Some([flag, _]) =
            original.flag.step().and_then(|_| lifter.value(original.flag, 1)).and_then(&mut operand)
        {
            step.flag = flag;
        }
    }
    lifted.lowering.sequence = sequence;
    let lifted = lifted
        .tidied()
        .filter(|lifted| lifted.record() != draft.record() && lifted.operands != [lifted.source.clone()])?;
    Trial::new(lifted.equation()).holds(&lifted.seeds).then_some(lifted)
}

/// Whether the word graph lacks such a node: one of another width, or one that computes with an undefined half.
fn is_odd(dag: &Dag) -> bool {
    let Dag::Node((op, width), operands) = dag else { return false };
    !matches!(width, 1 | 8 | 16 | 32 | 64) || operands[usize::from(*op == Op::Concat)..].contains(&Dag::Undefined)
}

impl<'p> Lifter<'_, 'p> {
    fn words(&self, words: &[Value], width: u32) -> Option<Term<'p>> {
        if width == 64 {
            Some(self.value(words[1], 32)?.concat(self.value(words[0], 32)?))
        } else {
            self.value(words[0], width)
        }
    }

    /// The low bits of a value. `None` if some are undefined, or no pattern gives them.
    fn value(&self, value: Value, width: u32) -> Option<Term<'p>> {
        match value {
            Value::Constant(bits) => Some(self.undefined.constant(32, bits.into()).low(width)),
            Value::Input(word) => match self.operands[word as usize / 2] {
                pair if pair.width() == 64 => Some(pair.field(32 * (word % 2), 32).low(width)),
                half if (half.width(), width) == (16, 32) => Some(self.undefined.concat(half)),
                operand => (width <= operand.width()).then(|| operand.low(width)),
            },
            Value::Flag(step) => self.computed(&self.steps[step as usize], 1),
            Value::Word(step, word) => {
                let step = &self.steps[step as usize];
                let (low, size) = step.form.destination.part.span();
                match step.form.destination.rest {
                    _ if step.result_words() == 2 => {
                        Some(self.computed(step, 64)?.field(32 * u32::from(word), 32).low(width))
                    }
                    _ if low == 0 && width <= size => self.computed(step, width),
                    Rest::Keep if size == 16 && width == 32 => {
                        let kept =
                            if low == 0 { self.value(step.old, 32)?.high(16) } else { self.value(step.old, 16)? };
                        let written = self.computed(step, 16)?;
                        Some(if low == 0 { kept.concat(written) } else { written.concat(kept) })
                    }
                    rest @ (Rest::Zero | Rest::Sign) if low == 0 => {
                        Some(self.computed(step, size)?.extend(width, rest == Rest::Sign))
                    }
                    _ => None,
                }
            }
            Value::Undefined | Value::Exec => None,
        }
    }

    /// The low bits of what the opcode sees of a source.
    fn source(&self, step: &Step, index: usize, width: u32) -> Option<Term<'p>> {
        let (modifiers, ty, words) =
            (step.form.sources[index], step.form.opcode.row.sources[index], &step.sources[index]);
        let ((low, size), has_signs) = (modifiers.part.span(), modifiers.abs || modifiers.neg);
        match modifiers.part {
            _ if modifiers == Modifiers::default() => self.words(words, width),
            _ if ty.is_packed() && ty.width() == 32 => {
                Some(modifiers.read(self.value(words[0], 32)?, ty, false).low(width))
            }
            _ if ty.width() == 64 || ty.is_packed() => None,
            Part::Whole => Some(modifiers.read(self.value(words[0], ty.width())?, ty, false).low(width)),
            _ => {
                let part =
                    self.value(words[0], (low + size.min(width)).next_power_of_two())?.field(low, size.min(width));
                let plain = Modifiers { part: Part::Whole, ..modifiers };
                if has_signs {
                    Some(plain.read(part.extend(ty.width().max(part.width()), modifiers.sext), ty, false).low(width))
                } else {
                    Some(part.extend(width, modifiers.sext))
                }
            }
        }
    }

    /// The low bits of an instruction's result, or its flag, by the narrowest rule that gives them.
    fn computed(&self, step: &Step, width: u32) -> Option<Term<'p>> {
        if step.form.opcode.row.is(Traits::COPIES) && !step.form.clamp {
            return self.source(step, 0, width);
        }
        let mirrored = step.form.opcode.swapped().map(|opcode| {
            let mut mirrored = Step { form: Form { opcode, ..step.form }, ..*step };
            mirrored.sources.swap(0, 1);
            mirrored.form.sources.swap(0, 1);
            mirrored
        });
        let by_rule = |(step, (rule, template)): (Step, &Primitive)| {
            let identity = |form: &Form| (form.opcode, form.clamp, form.table, form.scale);
            (identity(&template.form) == identity(&step.form)
                && (rule.width() == 1) == (width == 1)
                && rule.width() >= width)
                .then_some(())?;
            let mut bindings = vec![None; rule.placeholders.len()];
            let sources =
                (0..step.form.opcode.row.sources.len()).map(|index| (template.sources[index][0], Some(index)));
            for (value, index) in sources.chain([(template.flag, None)]) {
                let Value::Input(word) = value else { continue };
                let operand = &rule.operands()[word as usize / 2];
                let size = operand.width(&rule.placeholders);
                let term = index.map_or_else(|| self.value(step.flag, 1), |index| self.source(&step, index, size))?;
                let parts = match operand.operands() {
                    [high, low] => vec![(high, term.high(size / 2)), (low, term.low(size / 2))],
                    _ => vec![(operand, term)],
                };
                for (leaf, term) in parts {
                    let Dag::Placeholder(leaf) = leaf else { return None };
                    (*bindings[*leaf].get_or_insert(term) == term).then_some(())?;
                }
            }
            Some(rule.source.term(&bindings.into_iter().collect::<Option<Vec<_>>>()?, self.undefined).low(width))
        };
        self.primitives
            .iter()
            .flat_map(|primitive| [*step].into_iter().chain(mirrored).map(move |step| (step, primitive)))
            .find_map(by_rule)
    }
}

/// The draft on narrow placeholders, where it reads only the low parts of registers that it needs to be extended. Its
/// operands then say so, and the selector finds out whether that costs anything.
pub(super) fn with_extended_operands(draft: Draft) -> Draft {
    (0..draft.placeholders.len())
        .fold(draft.clone(), |draft, index| narrowed(&draft, index).unwrap_or(draft))
        .tidied()
        .unwrap_or(draft)
}

fn narrowed(draft: &Draft, index: usize) -> Option<Draft> {
    let (Seed::Value(facts), leaf, whole) =
        (draft.seeds[index], Dag::Placeholder(index), draft.placeholders[index].width)
    else {
        return None;
    };
    let low = |width| Dag::Node((Op::Extract(0), width), vec![leaf.clone()]);
    let is_read_otherwise = |width| draft.source.contains(&|dag| dag.operands().contains(&leaf) && *dag != low(width));
    let width = [8, 16].into_iter().find(|&width| whole == 32 && !is_read_otherwise(width))?;
    let extension = match () {
        _ if facts.zeros >> width == u64::from(u32::MAX) >> width => {
            Dag::Node((Op::Concat, 32), vec![Dag::Number(lanesmith_bits::Bv::new(32 - width, 0)), leaf.clone()])
        }
        _ if u32::from(facts.copies) >= 32 - width => Dag::Node((Op::SignExtend, 32), vec![leaf.clone()]),
        _ => return None,
    };
    let replaced = |dag: &Dag| {
        dag.replacing(&mut |part| {
            if *part == low(width) { Some(leaf.clone()) } else { (*part == leaf).then(|| extension.clone()) }
        })
    };
    let mut narrow = Draft {
        source: replaced(&draft.source),
        operands: draft.operands.iter().map(replaced).collect(),
        ..draft.clone()
    };
    (narrow.placeholders[index].width, narrow.seeds[index]) = (width, Seed::Value(Default::default()));
    Trial::new(narrow.equation()).holds(&narrow.seeds).then_some(narrow)
}

#[cfg(test)]
mod tests {
    use super::*;
    use lanesmith_patterns::Record;

    #[test]
    fn the_half_above_a_narrow_operand_is_not_computed_with() {
        let result = [
            "$above = v_cmp_lt_i16 $a.word1, 0",
            "$kept = v_cndmask_b32 $c, $b, $above",
            "$positive = v_cmp_ge_i16 $a, 0",
            "$r = v_cndmask_b16 $b, $c, $positive dst:word0 preserve:$kept",
        ];
        let source = "(select:i16 (slt i16:$a, 0), i16:$b, i16:$c)".into();
        let rule = Rule::new(Record { source, result: result.map(String::from).into(), ..Record::default() }).unwrap();
        let draft = Draft::of_rule(&rule, &lanesmith_isa::Target::new("gfx1100", "").unwrap()).unwrap();
        let lifted = lifted(&draft, &primitives(&Table::shipped(true))).unwrap();
        let computed = lifted.operands.iter().filter(|operand| operand.size() > 0);
        assert_eq!(computed.map(|dag| dag.write(&lifted.placeholders)).collect_vec(), ["(not (slt i16:$a, 0))"]);
    }
}
