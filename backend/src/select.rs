//! Covers the word graph with rules at least cost.
//!
//! Each node is costed once for each bank. A shared operand passes on only its share of its cost,
//! so that it counts once over all its users. The only instructions that come from no rule are
//! copies between banks.

use crate::finish::{Frame, estimate};
use crate::legalise::Graph;
use itertools::Itertools;
use lanesmith_bits::{Op, Term, Word};
use lanesmith_isa::{Cost, CostModel, Form, Modifiers, Opcode, Part, Traits};
use lanesmith_patterns::{Bank, Index, Match, Sequence, Step, Value, View};
use rustc_hash::FxHashMap;
use std::rc::Rc;

type Words = [Value; 2];
type Need<'w> = (Term<'w>, Bank);

/// Expansions nested deeper than this are taken to be endless.
const MOST_EXPANSIONS: u32 = 64;
/// What uniform work on the vector unit is charged, so that it stays on the scalar unit if it can.
const VECTOR_SURCHARGE: f64 = 2.0;

/// Steps whose `Input(2 * i + w)` is word `w` of `needs[i]`.
#[derive(Default)]
struct Cover<'w> {
    weight: f64,
    sequence: Sequence,
    needs: Vec<Need<'w>>,
}

struct Selector<'a, 'w> {
    graph: &'a Graph<'w>,
    frame: &'a Frame,
    index: &'a Index<'a>,
    model: CostModel,
    users: FxHashMap<Term<'w>, u32>,
    matches: FxHashMap<Term<'w>, Rc<[Match<'a, 'w>]>>,
    /// The best cover that ends in the bank itself.
    direct: FxHashMap<Need<'w>, Option<Rc<Cover<'w>>>>,
    /// The covers that are being worked out, each with its depth. Rules can lead back to one.
    open: FxHashMap<Need<'w>, usize>,
    /// The least depth that has been led back to.
    reentered: usize,
    expansions: u32,
    emitted: FxHashMap<Need<'w>, Words>,
    sequence: Sequence,
}

pub(crate) fn select(graph: &Graph, frame: &Frame, index: &Index, model: CostModel) -> Result<Sequence, String> {
    let nodes = Term::reachable(&graph.outputs);
    let mut users = FxHashMap::default();
    nodes
        .iter()
        .flat_map(|node| node.operands())
        .chain(graph.outputs.iter().copied())
        .for_each(|used| *users.entry(used).or_insert(0) += 1);
    let (matches, direct, open, emitted, sequence) = Default::default();
    let mut selector = Selector {
        graph,
        frame,
        index,
        model,
        users,
        matches,
        direct,
        open,
        reentered: usize::MAX,
        expansions: 0,
        emitted,
        sequence,
    };
    for (&output, register) in graph.outputs.iter().zip(&frame.outputs) {
        let need = (output, if register.is_vector() { Bank::Vector } else { Bank::Scalar });
        if selector.cover(need).is_none() {
            let stuck = nodes.iter().find(|&&node| selector.operand(node, None).is_none()).unwrap_or(&output);
            let types = stuck.operands().iter().map(|operand| operand.width()).join(", ");
            return Err(format!(
                "no rule lowers {:?} on operands of {types} bits for {}",
                stuck.op(),
                frame.target.name()
            ));
        }
        let words = selector.emit(need);
        selector.sequence.outputs.push(words[0]);
    }
    Ok(selector.sequence.pruned())
}

fn words_of(term: Term) -> impl Iterator<Item = Value> {
    (0..term.width().div_ceil(32)).map(Value::Input)
}

impl<'a, 'w> Selector<'a, 'w> {
    fn weight(&self, cost: Cost) -> f64 {
        let [first, second, third] = self.model.rank(Cost { bytes: cost.bytes / 4, ..cost }).map(f64::from);
        first + second / 64.0 + third / 4096.0
    }

    /// A term that a rule has just built is shared as much as what it is built from.
    fn share(&self, term: Term<'w>, weight: f64) -> f64 {
        let inherited = || {
            term.operands()
                .iter()
                .filter(|part| part.value().is_none())
                .map(|part| self.users.get(part).copied().unwrap_or(1))
                .min()
                .filter(|_| term.op() == Op::Concat)
        };
        weight / f64::from(self.users.get(&term).copied().or_else(inherited).unwrap_or(1))
    }

    fn matches(&mut self, term: Term<'w>) -> Rc<[Match<'a, 'w>]> {
        self.matches.entry(term).or_insert_with(|| self.index.matches(term, self.graph.undefined).into()).clone()
    }

    fn step(&self, name: &str, sources: &[Value]) -> Step {
        Step::new(Form::plain(Opcode::named(name).expect("every processor can copy"), &self.frame.target), sources)
    }

    /// The cheapest way to have a term in a bank, with a copy from the neighbouring bank if that helps.
    fn cover(&mut self, (term, bank): Need<'w>) -> Option<Rc<Cover<'w>>> {
        let direct = self.direct((term, bank));
        let from = match bank {
            Bank::Vector => Bank::Scalar,
            Bank::Scalar => Bank::Vector,
            Bank::Mask => Bank::Scc,
            Bank::Scc => Bank::Mask,
        };
        let Some(other) = self.direct((term, from)).filter(|_| term.value().is_none()) else { return direct };
        let copy = self.weight(Cost { instructions: 1, cycles: 1, bytes: 4 }) * f64::from(term.width().div_ceil(32));
        let weight =
            other.weight + copy + if from == Bank::Vector || from == Bank::Mask { VECTOR_SURCHARGE } else { 0.0 };
        if direct.as_ref().is_some_and(|direct| direct.weight <= weight) {
            return direct;
        }
        let mut sequence = other.sequence.clone();
        let wave = self.frame.target.wave_size();
        for word in std::mem::take(&mut sequence.outputs) {
            let copied = match bank {
                // The allocator copies to a vector register when it has to.
                Bank::Vector => word,
                Bank::Scalar => sequence.push(self.step("v_readfirstlane_b32", &[word])),
                Bank::Mask => sequence.push(Step {
                    on_masks: true,
                    flag: word,
                    ..self.step(&format!("s_cselect_b{wave}"), &[Value::Constant(u32::MAX), Value::Constant(0)])
                }),
                Bank::Scc => Value::Flag(
                    sequence
                        .push(Step { on_masks: true, ..self.step(&format!("s_and_b{wave}"), &[word, Value::Exec]) })
                        .step()? as u32,
                ),
            };
            sequence.outputs.push(copied);
        }
        Some(Rc::new(Cover { weight, sequence, needs: other.needs.clone() }))
    }

    /// The bank and the share of the cost of an operand; any bank that a vector instruction reads if none is given.
    fn operand(&mut self, term: Term<'w>, bank: Option<Bank>) -> Option<(Bank, f64)> {
        let (bank, weight) = match bank.or((term.width() == 1).then_some(Bank::Mask)) {
            Some(bank) => (bank, self.cover((term, bank))?.weight),
            None if term.is_per_lane() => (Bank::Vector, self.cover((term, Bank::Vector))?.weight),
            None => {
                let scalar = self.direct((term, Bank::Scalar)).map(|cover| (Bank::Scalar, cover.weight));
                let vector =
                    self.direct((term, Bank::Vector)).map(|cover| (Bank::Vector, cover.weight + VECTOR_SURCHARGE));
                scalar.into_iter().chain(vector).min_by(|a, b| a.1.total_cmp(&b.1))?
            }
        };
        Some((bank, if bank == Bank::Scc { weight } else { self.share(term, weight) }))
    }

    fn direct(&mut self, need @ (term, bank): Need<'w>) -> Option<Rc<Cover<'w>>> {
        if let Some(known) = self.direct.get(&need) {
            return known.clone();
        }
        if term.is_per_lane() && matches!(bank, Bank::Scalar | Bank::Scc) || self.expansions > MOST_EXPANSIONS {
            return None;
        }
        if let Some(&depth) = self.open.get(&need) {
            self.reentered = self.reentered.min(depth);
            return None;
        }
        let (depth, reentered) = (self.open.len(), std::mem::replace(&mut self.reentered, usize::MAX));
        self.open.insert(need, depth);
        let mut covers: Vec<_> = self.free(need).into_iter().collect();
        let is_new = u32::from(!self.users.contains_key(&term));
        let outer = std::mem::replace(&mut self.expansions, 0);
        self.expansions = (outer + 1) * is_new;
        for found in self.matches(term).iter().filter(|found| found.lowering.view.is_none()) {
            covers.extend(self.apply(found, bank));
        }
        for other in self.graph.alternatives(term) {
            let outputs = words_of(term).collect();
            covers.extend(self.direct((other, bank)).map(|cover| Cover {
                weight: cover.weight,
                sequence: Sequence { steps: Vec::new(), outputs },
                needs: vec![(other, bank)],
            }));
        }
        self.expansions = outer;
        let best = covers.into_iter().min_by(|a, b| a.weight.total_cmp(&b.weight)).map(Rc::new);
        // A cover that is missing only because it leads back to an open one may exist once that is done.
        if best.is_some() || self.reentered >= depth {
            self.direct.insert(need, best.clone());
        }
        self.open.remove(&need);
        self.reentered = self.reentered.min(reentered);
        best
    }

    /// The cover of a node that is a constant, an input, or a mere naming of registers.
    fn free(&mut self, (term, bank): Need<'w>) -> Option<Cover<'w>> {
        let leaf = |outputs| Some(Cover { sequence: Sequence { steps: Vec::new(), outputs }, ..Cover::default() });
        let (parts, outputs) = match (term.op(), term.value()) {
            (_, Some(value)) if term.width() > 1 => {
                return leaf(
                    (0..term.width().div_ceil(32))
                        .map(|word| Value::Constant((value.bits() >> (32 * word)) as u32))
                        .collect(),
                );
            }
            (Op::Variable(_), _) if term == self.graph.undefined => return leaf(vec![Value::Undefined]),
            (Op::Variable(_), _) => return leaf(Vec::new()).filter(|_| term.is_per_lane() == (bank == Bank::Vector)),
            (Op::Extract(low @ (0 | 32)), _) => {
                (vec![term.operand(0)], words_of(term).map(|_| Value::Input((low / 32).into())).collect())
            }
            (Op::Concat, _) if term.operand(0) == self.graph.undefined => {
                (vec![term.operand(1)], vec![Value::Input(0)])
            }
            (Op::Concat, _) if term.width() == 64 => {
                (vec![term.operand(1), term.operand(0)], vec![Value::Input(0), Value::Input(2)])
            }
            _ => return None,
        };
        let mut cover = Cover { sequence: Sequence { steps: Vec::new(), outputs }, ..Cover::default() };
        for &part in &parts {
            let own = if parts.len() == 1 { self.direct((part, bank)) } else { self.cover((part, bank)) };
            cover.weight += self.share(part, own?.weight);
            cover.needs.push((part, bank));
        }
        Some(cover)
    }

    /// The ways for an instruction to read a term through source modifiers.
    fn views(&mut self, term: Term<'w>, packed: bool) -> Vec<(Modifiers, Term<'w>)> {
        let mut views = Vec::new();
        for spelling in [term].into_iter().chain(self.graph.alternatives(term)) {
            for found in self.matches(spelling).iter() {
                let Some(View { modifiers, .. }) = found.lowering.view.filter(|view| view.packed == packed) else {
                    continue;
                };
                views.push((modifiers, found.operands[0]));
                // Signs are applied last, so they go on top of a selection, and `neg` on top of `abs`.
                if modifiers == (Modifiers { neg: modifiers.neg, abs: modifiers.abs, ..Modifiers::default() })
                    && !packed
                    && found.operands[0] < spelling
                {
                    let inner = self
                        .views(found.operands[0], packed)
                        .into_iter()
                        .filter(|(inner, _)| !inner.neg && !inner.sext);
                    views.extend(inner.map(|(inner, term)| {
                        (Modifiers { neg: modifiers.neg, abs: modifiers.abs || inner.abs, ..inner }, term)
                    }));
                }
            }
        }
        views
    }

    fn apply(&mut self, found: &Match<'a, 'w>, bank: Bank) -> Option<Cover<'w>> {
        let template = &found.lowering.sequence;
        if template
            .outputs
            .iter()
            .any(|&output| output.step().is_some_and(|step| template.steps[step].bank_of(output) != bank))
        {
            return None;
        }
        let mut cover = Cover::default();
        for step in &template.steps {
            let row = &step.form.opcode.row;
            let ways = (0..row.sources.len()).map(|index| {
                let plain =
                    step.form.sources[index] == Modifiers::default() && !row.is_scalar() && !row.is(Traits::MIXED);
                let whole = |&term: &Term| term.width() == row.sources[index].width() && plain;
                let operand = if let Value::Input(word) = step.sources[index][0] {
                    Some(found.operands[word as usize / 2])
                } else {
                    None
                };
                let views = operand.filter(whole).map(|term| self.views(term, row.sources[index].is_packed()));
                [None].into_iter().chain(views.into_iter().flatten().map(Some)).collect_vec()
            });
            let ways = ways.collect_vec().into_iter().multi_cartesian_product();
            let options = ways.filter_map(|views| self.with_step(&cover, step, &views, found)).collect_vec();
            cover = options.into_iter().min_by(|a, b| a.weight.total_cmp(&b.weight))?;
        }
        for &output in &template.outputs {
            if let Value::Input(word) = output {
                let term = found.operands[word as usize / 2];
                self.direct((term, bank))?;
                let first = self.need(&mut cover, term, Some(bank))?;
                cover.sequence.outputs.push(Value::Input(first + word % 2));
            } else {
                cover.sequence.outputs.push(output);
            }
        }
        Some(cover)
    }

    /// Adds an operand to a cover, and gives the input number of its low word.
    fn need(&mut self, cover: &mut Cover<'w>, term: Term<'w>, bank: Option<Bank>) -> Option<u32> {
        let (bank, weight) = self.operand(term, bank)?;
        let index = cover.needs.iter().position(|&need| need == (term, bank)).unwrap_or_else(|| {
            cover.weight += weight;
            cover.needs.push((term, bank));
            cover.needs.len() - 1
        });
        Some(2 * index as u32)
    }

    /// `before` and one more step of a rule, with some sources read through views.
    fn with_step(
        &mut self,
        before: &Cover<'w>,
        template: &Step,
        views: &[Option<(Modifiers, Term<'w>)>],
        found: &Match<'a, 'w>,
    ) -> Option<Cover<'w>> {
        let (mut step, row) = (*template, &template.form.opcode.row);
        for (index, (modifiers, _)) in views.iter().enumerate().filter_map(|(index, view)| Some((index, (*view)?))) {
            let low_half = modifiers.part == Part::Half(0) && row.sources[index].width() == 16;
            step.form.sources[index] =
                if low_half { Modifiers { part: Part::Whole, sext: false, ..modifiers } } else { modifiers };
        }
        if step.form != template.form
            && (!step.form.is_encodable(&self.frame.target) || step.form.has_unconfirmed_modifier())
        {
            return None;
        }
        let mut cover = Cover { weight: before.weight, sequence: before.sequence.clone(), needs: before.needs.clone() };
        let bank = if step.on_masks { Some(Bank::Mask) } else { row.is_scalar().then_some(Bank::Scalar) };
        let slots = step
            .sources
            .iter_mut()
            .zip(views)
            .flat_map(|(words, view)| words.iter_mut().map(move |word| (word, *view, bank)));
        for (slot, view, bank) in
            slots.chain([(&mut step.old, None, bank), (&mut step.flag, None, row.reads.map(Bank::from))])
        {
            let Value::Input(word) = *slot else { continue };
            let term = view.map_or(found.operands[word as usize / 2], |(_, term)| term);
            *slot = match term.value().filter(|_| term.width() > 1) {
                Some(value) => Value::Constant((value.bits() >> (32 * (word % 2))) as u32),
                None => Value::Input(self.need(&mut cover, term, bank)? + word % 2),
            };
        }
        let bank_of = |value: Value| match value {
            Value::Input(word) => cover.needs[word as usize / 2].1,
            _ => value.step().map_or(Bank::Scalar, |step| cover.sequence.steps[step].bank_of(value)),
        };
        cover.weight += self.weight(estimate(&step, &bank_of, &self.frame.target)?);
        cover.sequence.steps.push(step);
        Some(cover)
    }

    fn emit(&mut self, need @ (term, bank): Need<'w>) -> Words {
        if let Some(&words) = self.emitted.get(&need) {
            return words;
        }
        if let Some(index) =
            self.graph.inputs.binary_search(&term).ok().filter(|_| bank == Bank::Vector || !term.is_per_lane())
        {
            return [Value::Input(index as u32), Value::Undefined];
        }
        let cover = self.cover(need).expect("it was costed before");
        // Conditions come last, so that nothing runs between one and its reader.
        let mut inputs = vec![Words::default(); cover.needs.len()];
        for index in (0..inputs.len())
            .sorted_by_key(|&index| (cover.needs[index].1 == Bank::Scc, cover.needs[index].1 == Bank::Mask))
        {
            inputs[index] = self.emit(cover.needs[index]);
        }
        let first = self.sequence.steps.len();
        let placed = |value: Value| match value {
            Value::Input(word) => inputs[word as usize / 2][word as usize % 2],
            _ => value.step().map_or(value, |step| value.with_step(first + step)),
        };
        self.sequence.steps.extend(cover.sequence.steps.iter().map(|step| step.map(placed)));
        let words =
            [0, 1].map(|word| cover.sequence.outputs.get(word).map_or(Value::Undefined, |&value| placed(value)));
        // There is one SCC, so each reader has it computed afresh.
        if bank != Bank::Scc {
            self.emitted.insert(need, words);
        }
        words
    }
}
