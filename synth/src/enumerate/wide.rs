//! Finds the steps with 64-bit sources or results that meet a window's goal.

use super::context::{Context, Proposal};
use super::operands::oddity;
use crate::column::EXAMPLES;
use crate::constants::listed::listed;
use crate::rewrite::Patch;
use crate::simulate::{fixed_column, place, run};
use crate::space::{Floats, Slot, slowness};
use crate::window::{Charges, Leaf, Support, Window, results_of};
use itertools::{Itertools, iproduct};
use lanesmith_bits::Lane;
use lanesmith_isa::{Form, Modifiers, Part, Ty};
use lanesmith_patterns::{Step, Value};
use lanesmith_simd::{Operands, Wanted, compute_coarsely};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// How many examples all tuples are tried on.
const PROBES: usize = 3;
const MAX_PROPOSALS_OF_FORM: usize = 8;

/// One source: its words, how it is read, and what the opcode then sees on each probe.
#[derive(Clone, Copy)]
struct Source {
    words: [Value; 2],
    view: Modifiers,
    seen: [u64; PROBES],
    support: Support,
    keeps: Charges,
}

struct Wide<'a> {
    window: &'a Window,
    leaves: FxHashMap<Value, &'a Leaf>,
    probes: [usize; PROBES],
    context: Context<'a>,
}

/// The patches of one such step, in an order that does not depend on the threads.
pub(crate) fn search(window: &Window, context: Context) -> Vec<Proposal> {
    let goal = &window.goal;
    let variety = |index: usize| {
        (goal.target[index] & goal.care[index]).count_ones().min((!goal.target[index] & goal.care[index]).count_ones())
    };
    let mut telling = (0..EXAMPLES).sorted_by_key(|&index| (goal.care[index] == 0, std::cmp::Reverse(variety(index))));
    let probes = [(); PROBES].map(|()| telling.next().unwrap_or(0));
    let wide = Wide { window, leaves: window.leaves.iter().map(|leaf| (leaf.value, leaf)).collect(), probes, context };
    let is_suited = |(form, _): &&(Form, Vec<Slot>)| {
        let (row, step) = (&form.opcode.row, Step::new(*form, &[]));
        let is_likely = Floats::of(row) <= window.floats || row.sources[0].format().is_none();
        is_likely
            && context.allowance > 0
            && results_of(&step, 0).any(|result| window.banks.contains(&step.bank_of(result)))
    };
    let forms = context.space.wide(&context.frame.target).iter().filter(is_suited).collect_vec();
    let slots = forms.iter().flat_map(|(_, slots)| slots).fold(Vec::new(), |mut all, slot| {
        all.extend((!all.contains(&slot)).then_some(slot));
        all
    });
    let sources = slots.iter().map(|slot| wide.sources(slot)).collect_vec();
    let of_slot = |slot: &Slot| &sources[slots.iter().position(|known| *known == slot).unwrap_or(0)][..];
    forms
        .par_iter()
        .flat_map_iter(|(form, slots)| wide.proposals(form, &slots.iter().map(of_slot).collect_vec()))
        .collect()
}

impl Wide<'_> {
    /// The pairs of these words that need no copy, then the others, each with its rank.
    fn pairs(&self, words: &[Value]) -> Vec<(usize, [Value; 2])> {
        const MAX_WORDS: usize = 12;
        let inputs = &self.context.frame.inputs;
        let is_adjacent = |pair: &[Value; 2]| match *pair {
            [Value::Input(low), Value::Input(high)] => inputs[low as usize].word(1) == inputs[high as usize],
            [Value::Word(low, 0), Value::Word(high, 1)] if low == high => true,
            _ => self.context.steps.iter().take(words.len() * 8).any(|step| step.sources.contains(pair)),
        };
        let ranked = || words.iter().copied().zip(1..).take(MAX_WORDS);
        let both = iproduct!(ranked(), ranked()).map(|((low, i), (high, j))| ([low, high], i, j));
        let both = both.map(|(pair, i, j)| (if is_adjacent(&pair) { 1 } else { 2 * i * j }, pair));
        let half = |word: Value| [[word, Value::Constant(0)], [Value::Undefined, word], [word, Value::Undefined]];
        both.chain(ranked().flat_map(|(word, i)| half(word).map(|pair| (4 * i, pair)))).collect()
    }

    /// The register pairs in which these words lie. The other lane of a packed step may compute another value of the
    /// program, from words that the root does not depend on.
    fn pairs_around(&self, words: &[Value]) -> Vec<(usize, [Value; 2])> {
        let inputs = &self.context.frame.inputs;
        let around = |&word: &Value| match word {
            Value::Input(index) => {
                let low = index.checked_sub(u32::from(inputs[index as usize].index % 2))?;
                (inputs.get(low as usize + 1) == Some(&inputs[low as usize].word(1)))
                    .then_some([low, low + 1].map(Value::Input))
            }
            Value::Word(step, _) if self.context.steps[step as usize].result_words() == 2 => {
                Some([0, 1].map(|word| Value::Word(step, word)))
            }
            _ => None,
        };
        words.iter().filter_map(around).unique().map(|pair| (1, pair)).collect()
    }

    /// What a source can read, likeliest first.
    fn sources(&self, slot: &Slot) -> Vec<Source> {
        let (window, most) = (self.window, self.context.effort as usize / 4);
        let takes = |leaf: &&Leaf| slot.takes(leaf.bank) && leaf.keeps.count_ones() < self.context.allowance;
        let words = window.leaves.iter().filter(takes).map(|leaf| leaf.value).take(most).collect_vec();
        let constants =
            listed(&window.constants, &window.goal, if slot.ty.width() == 64 { Ty::I32 } else { slot.ty }, most);
        let constants = constants.into_iter().zip(1..).map(|(bits, rank)| {
            let upper =
                if slot.ty.width() == 64 { Value::Constant((bits as i32 >> 31) as u32) } else { Value::Undefined };
            (2 * rank, [Value::Constant(bits), upper], Modifiers::default())
        });
        let registers = match slot.ty.width() {
            64 if slot.ty.is_packed() => [self.pairs_around(&words), self.pairs(&words)].concat(),
            64 => self.pairs(&words),
            _ => words.iter().zip(1..).map(|(&word, rank)| (rank, [word, Value::Undefined])).collect(),
        };
        // Both halves of a packed source are negated or neither is, and they are not swapped.
        let is_even = |view: &&Modifiers| {
            !slot.ty.is_packed() || view.neg == view.neg_high && view.part == Part::Whole && !view.high_from_low
        };
        let viewed = iproduct!(registers, slot.views.iter().filter(is_even))
            .map(|((rank, words), &view)| (rank << oddity(view), words, view));
        let source = |(_, words, view): (usize, [Value; 2], Modifiers)| {
            let leaves = words.map(|word| self.leaves.get(&word));
            let word = |index: usize, probe: usize| {
                leaves[index].map_or_else(|| fixed_column(words[index])[probe], |leaf| leaf.column[probe])
            };
            let raw = |probe: usize| {
                Lane::new(slot.ty.width().max(32), u64::from(word(1, probe)) << 32 | u64::from(word(0, probe)))
            };
            let (support, keeps) =
                leaves.iter().flatten().fold((0, 0), |all, leaf| (all.0 | leaf.support, all.1 | leaf.keeps));
            Source {
                words,
                view,
                seen: self.probes.map(|probe| view.read(raw(probe), slot.ty, false).bits()),
                support,
                keeps,
            }
        };
        let sources = viewed.chain(constants).sorted_by_key(|(rank, ..)| *rank).take(most).map(source).collect_vec();
        self.context.clock.spend(512 * sources.len() as u64 + 100_000);
        sources
    }

    fn proposals(&self, form: &Form, lists: &[&[Source]]) -> Vec<Proposal> {
        const TUPLE: u64 = 32;
        let (window, context, slowness) = (self.window, self.context, slowness(&form.opcode.row));
        let (effort, list) =
            ((context.effort / slowness.isqrt()) as usize, |index: usize| lists[index.min(lists.len() - 1)]);
        let within = |index: usize, rank: usize| {
            list(index).iter().zip(1..).take(if index < lists.len() { effort / rank } else { 1 })
        };
        let mut tuples = Vec::new();
        for (a, i) in within(0, 1) {
            for (b, j) in within(1, i) {
                let b = if lists.len() > 1 { b } else { a };
                let thirds = within(2, i * j).map(|(c, _)| if lists.len() > 2 { c } else { b });
                let fits = |c: &&Source| {
                    let support = a.support | b.support | c.support;
                    support != 0
                        && window.support & !support == 0
                        && (a.keeps | b.keeps | c.keeps).count_ones() < context.allowance
                };
                tuples.extend(thirds.filter(fits).map(|c| [a, b, c]));
            }
        }
        context.clock.spend(TUPLE * (effort + tuples.len() * (2 + slowness as usize)) as u64);
        let (bare, mut proposals) = (Step::new(*form, &[]), Vec::new());
        for result in
            results_of(&bare, context.steps.len()).filter(|&result| window.banks.contains(&bare.bank_of(result)))
        {
            let wanted = [Wanted::Low, Wanted::High, Wanted::Flag][place(result)];
            let survivors = (0..PROBES).fold(None, |alive: Option<Vec<_>>, depth| {
                Some(self.passing(form, wanted, alive.as_ref().unwrap_or(&tuples), depth))
            });
            let survivors =
                survivors.into_iter().flatten().take(effort).take_while(|_| context.clock.must_abandon().is_none());
            proposals.extend(
                survivors
                    .filter_map(|tuple| self.proposal(form, &tuple[..lists.len()], result))
                    .take(MAX_PROPOSALS_OF_FORM),
            );
        }
        proposals
    }

    /// The tuples that pass one probe.
    fn passing<'s>(
        &self,
        form: &Form,
        wanted: Wanted,
        tuples: &[[&'s Source; 3]],
        depth: usize,
    ) -> Vec<[&'s Source; 3]> {
        let words = |shift: u32| {
            [0, 1, 2].map(|source| tuples.iter().map(|tuple| (tuple[source].seen[depth] >> shift) as u32).collect_vec())
        };
        let (low, high, mut results) = (words(0), words(32), vec![0; tuples.len()]);
        let operands = Operands {
            low: low.each_ref().map(|words| &words[..]),
            high: high.each_ref().map(|words| &words[..]),
            flag: &low[0],
        };
        compute_coarsely(self.context.simd, form, wanted, &operands, &mut results);
        let (target, care) = (self.window.goal.target[self.probes[depth]], self.window.goal.care[self.probes[depth]]);
        tuples
            .iter()
            .zip(results)
            .filter(|(_, result)| (result ^ target) & care == 0)
            .map(|(tuple, _)| *tuple)
            .collect()
    }

    fn proposal(&self, form: &Form, sources: &[&Source], value: Value) -> Option<Proposal> {
        let mut step = Step::new(*form, &[]);
        for (index, source) in sources.iter().enumerate() {
            (step.sources[index], step.form.sources[index]) = (source.words, source.view);
        }
        self.context.clock.spend(1024 * slowness(&form.opcode.row));
        let column = |value: Value| self.leaves.get(&value).map_or_else(|| fixed_column(value), |leaf| leaf.column);
        let keeps = sources.iter().fold(0, |keeps, source| keeps | source.keeps);
        self.window.goal.is_met_by(&run(self.context.simd, &step, column)[place(value)]).then_some(())?;
        self.context.priced(Patch { steps: vec![step], value }, keeps.count_ones())
    }
}
