//! Ranks the bank for one window, and prices each entry by the steps that the window would have to add or keep for it.

use super::families::families;
use super::values::{Id, ValueBank};
use crate::column::any;
use crate::constants::listed::{listed, replicated};
use crate::enumerate::context::Context;
use crate::window::{Charges, Leaf, Window};
use itertools::Itertools;
use lanesmith_isa::{Ty, op};
use lanesmith_patterns::{Bank, Step, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The values of the bank that a window can read, and the steps that give them.
pub(crate) struct Offer {
    /// The steps of the window's sequence, then the new ones.
    pub steps: Vec<Step>,
    /// The value and the charges of each entry that was looked at. `None` if it is too dear.
    priced: FxHashMap<Id, Option<(Value, Charges)>>,
    /// The new steps with two results.
    shared: FxHashMap<Step, (usize, Charges)>,
    /// The sequence's steps that write a part into nothing. The same step into another value can take the place of one.
    partial: FxHashMap<Step, Charges>,
    most_kept: u32,
    /// How many units the new steps have been charged. Their bits wrap around, which can only make a tuple seem cheaper.
    charged: u32,
}

/// Entries in the order of their rank.
pub(super) struct Ranking {
    pub ids: Vec<Id>,
    seen: FxHashSet<Id>,
}

impl Offer {
    /// `usable` are the values of the sequence that a replacement may read.
    pub fn new(usable: impl IntoIterator<Item = (Id, Value, Charges)>, context: Context) -> Self {
        let inputs = (0..context.frame.inputs.len() as Id).map(|input| (input, Value::Input(input), 0));
        let (mut priced, mut partial) = (FxHashMap::default(), FxHashMap::default());
        for (id, value, keeps) in inputs.chain(usable).sorted_by_key(|(.., keeps)| keeps.count_ones()) {
            let step = value
                .step()
                .map(|index| context.steps[index])
                .filter(|step| step.form.keeps_destination() && step.old == Value::Undefined);
            partial.extend(step.map(|step| (step, keeps)));
            priced.entry(id).or_insert((keeps.count_ones() <= context.allowance).then_some((value, keeps)));
        }
        // A dear value of the sequence may have a cheaper recipe.
        priced.retain(|_, priced| priced.is_some());
        Self {
            steps: context.steps.to_vec(),
            priced,
            shared: FxHashMap::default(),
            partial,
            most_kept: context.allowance,
            charged: 0,
        }
    }

    pub(super) fn price(&mut self, id: Id, bank: &ValueBank) -> Option<(Value, Charges)> {
        if let Some(&priced) = self.priced.get(&id) {
            return priced;
        }
        let priced = self.placed(id, bank);
        self.priced.insert(id, priced);
        priced
    }

    fn placed(&mut self, id: Id, bank: &ValueBank) -> Option<(Value, Charges)> {
        let (recipe, mut keeps, mut is_priced) = (bank.entry(id).recipe?, 0, true);
        let step = recipe.step.map(|used| {
            let Value::Input(operand) = used else { return used };
            let priced = self.price(operand, bank);
            (keeps, is_priced) = (keeps | priced.map_or(0, |(_, keeps)| keeps), is_priced && priced.is_some());
            priced.map_or(used, |(value, _)| value)
        });
        let superseded =
            self.partial.get(&Step { old: Value::Undefined, ..step }).filter(|_| step.form.keeps_destination());
        let (mut keeps, units) = superseded.map_or((keeps, recipe.units), |superseded| (keeps | superseded, 0));
        (is_priced && keeps.count_ones() + units <= self.most_kept).then_some(())?;
        if let Some(&(place, keeps)) = self.shared.get(&step).filter(|_| recipe.has_two_results()) {
            return Some((recipe.result.with_step(place), keeps));
        }
        keeps |= Charges::from(((1u64 << units) - 1).rotate_left(self.charged)) << u64::BITS;
        self.charged += units;
        self.shared.extend(recipe.has_two_results().then_some((step, (self.steps.len(), keeps))));
        self.steps.push(step);
        Some((recipe.result.with_step(self.steps.len() - 1), keeps))
    }

    pub(super) fn leaf(&mut self, id: Id, bank: &ValueBank) -> Option<Leaf> {
        let ((value, keeps), entry) = (self.price(id, bank)?, bank.entry(id));
        Some(Leaf { value, bank: entry.bank, column: entry.column, support: entry.support, keeps })
    }

    /// Gives the window up to `count` leaves. `near` are the entries that its sequence suggests, likeliest first.
    pub fn fill(&mut self, window: &mut Window, near: &[Id], count: usize, bank: &mut ValueBank, context: Context) {
        let ranking = self.ranking(window, near, count, bank, context);
        window.leaves = ranking.ids.into_iter().filter_map(|id| self.leaf(id, bank)).collect();
    }

    /// The near and the promising entries take turns at the top. Further down, the families on these join in.
    pub(super) fn ranking(
        &mut self,
        window: &Window,
        near: &[Id],
        count: usize,
        bank: &mut ValueBank,
        context: Context,
    ) -> Ranking {
        const TOP: usize = 24;
        bank.rank(context);
        let trimmed = trimmed_inputs(window, bank, context);
        let is_related =
            |bank: &ValueBank, id: Id| bank.entry(id).support & !window.reach == 0 && bank.entry(id).support != 0;
        let related = bank.promising().iter().copied().filter(|&id| is_related(bank, id)).take(8 * count.max(TOP));
        let priced = related.filter_map(|id| Some((bank.entry(id).standing(self.price(id, bank)?.1.count_ones()), id)));
        let promising = priced.sorted_by_key(|(standing, _)| *standing).map(|(_, id)| id).collect_vec();
        let near = near.iter().copied().filter(|&id| self.price(id, bank).is_some()).collect_vec();
        let mut likely = near.into_iter().interleave(promising).unique().collect_vec();
        let at = window.reads.len().min(likely.len());
        likely.splice(at..at, trimmed.into_iter().filter(|&id| self.price(id, bank).is_some()));
        let later = likely.split_off(TOP.min(likely.len()));
        let [merges, steps, variants] = self.plain(&likely, window, count.saturating_sub(likely.len()), bank, context);
        let mut ranking = Ranking { ids: Vec::new(), seen: FxHashSet::default() };
        for id in likely
            .into_iter()
            .chain(later.into_iter().interleave(merges).interleave(steps.into_iter().interleave(variants)))
        {
            ranking.ids.extend((ranking.ids.len() < count && ranking.seen.insert(id)).then_some(id));
        }
        context.clock.spend(512 * self.priced.len() as u64);
        ranking
    }

    /// About `count` members of the families on these entries, by kind, each cheap enough for a step to read it.
    fn plain(
        &mut self,
        entries: &[Id],
        window: &Window,
        count: usize,
        bank: &mut ValueBank,
        context: Context,
    ) -> [Vec<Id>; 3] {
        const MAX_CONSTANTS: usize = 24;
        let (most_kept, mut plain) = (self.most_kept.saturating_sub(1), <[Vec<Id>; 3]>::default());
        if count == 0 || most_kept == 0 {
            return plain;
        }
        let constants = listed(&window.constants, &window.goal, Ty::I32, MAX_CONSTANTS);
        let is_condition = |id: Id| matches!(bank.entry(id).bank, Bank::Mask | Bank::Scc);
        let mut families = families(entries, is_condition, &constants, 2 * count);
        families.retain(|family| {
            let keeps = family.needs().map(|id| self.price(id, bank).map_or(Charges::MAX, |(_, keeps)| keeps));
            keeps.fold(0, |all, keeps| all | keeps).count_ones() < most_kept
        });
        let (mut seen, mut left) = (FxHashSet::from_iter(entries.iter().copied()), count);
        // Each kind with how many kinds are left to share the count, and how many of its families go to the threads at once.
        for (kind, sharing, at_once) in [(0, 3, 16), (2, 2, 1), (1, 1, 2)] {
            let families = families.iter().filter(|family| family.kind() == kind).cloned().collect_vec();
            for families in families.chunks(at_once * (1 + count / 1024)) {
                if plain[kind].len() >= left / sharing || context.clock.must_abandon().is_some() {
                    break;
                }
                let members = bank.members(families, window.floats, context).into_iter().filter(|&id| seen.insert(id));
                plain[kind].extend(
                    members
                        .filter(|&id| self.price(id, bank).is_some_and(|(_, keeps)| keeps.count_ones() <= most_kept)),
                );
            }
            left -= plain[kind].len().min(left / sharing);
        }
        plain
    }
}

/// Each input with only the bits that the goal depends on, and with the same bits of every lane.
fn trimmed_inputs(window: &Window, bank: &mut ValueBank, context: Context) -> Vec<Id> {
    let mut trimmed = Vec::new();
    for &(input, reads) in window.reads.iter().filter(|(_, reads)| any(*reads).count_ones() <= 24) {
        let is_scalar = bank.entry(input).bank == Bank::Scalar;
        let and = if is_scalar { op::s_and_b32 } else { op::v_and_b32 }.form(&context.frame.target);
        for mask in replicated(any(reads)).into_iter().chain([any(reads)]).filter(|&mask| mask != 0 && mask != u32::MAX)
        {
            let word = bank
                .newcomers(Step::new(and, &[Value::Constant(mask), Value::Input(input)]), context)
                .into_iter()
                .next();
            trimmed.extend(word.map(|word| bank.admit(word, &[])));
        }
    }
    trimmed
}
