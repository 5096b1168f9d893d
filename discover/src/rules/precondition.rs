//! Finds the weakest conjunction of atoms under which a rule can be proved.
//!
//! Sample points show where the rule fails. Of the conjunctions that exclude every failing point, the one that keeps
//! the most passing points goes to the checker. A counterexample becomes one more point.

use super::atoms::{Atom, Subject, any_constant, atoms, is_amount, nudge};
use super::draft::Seed;
use super::trial::{Trial, sample};
use crate::no_rule::{NoRule, read_rule};
use itertools::Itertools;
use lanesmith_bits::{Bv, Level, Pool, Role, Word};
use lanesmith_isa::Target;
use lanesmith_patterns::{Placeholder, Record, Rule};
use lanesmith_proofs::{Counterexample, Equation, Verdict, check_rule};
use std::cmp::Reverse;
use std::time::Instant;

const POINTS: usize = 4096;
const MAX_ROUNDS: usize = 24;
/// How many undecided preconditions are skipped for a user's rule.
const MAX_UNDECIDED: u32 = 3;
/// A precondition that leaves fewer choices of constants than this merely lists them.
const FEWEST_CHOICES: usize = 6;
const MAX_ATOMS: usize = 6;
const MAX_BRANCHES: usize = 10;
const MAX_VISITS: usize = 1500;

/// The conditions to add to a rule that fails on `target`, so that it is proved everywhere.
pub fn weakest_precondition(rule: &Rule, target: &Target, deadline: Instant) -> Option<Vec<String>> {
    let share = deadline.saturating_duration_since(Instant::now()) / (1 + MAX_UNDECIDED);
    let weakened =
        weakest(rule, target, None, |candidate| check_rule(candidate, deadline.min(Instant::now() + share)).0).ok()?;
    Some(weakened.record.when[rule.record.when.len()..].into())
}

/// The rule with added conditions under which `check` proves it. With seeds, the conditions hold where the rule was
/// discovered.
pub(super) fn weakest(
    rule: &Rule,
    target: &Target,
    seeds: Option<&[Seed]>,
    check: impl Fn(&Rule) -> Verdict,
) -> Result<Rule, NoRule> {
    let lowering = rule.lowering(target).ok_or(NoRule::NotOnItsProcessor)?;
    let mut atoms = atoms(rule);
    seeds.inspect(|seeds| keep_settled(&mut atoms, rule, seeds));
    let (trial, excluding) = (Trial::new(Equation::of(rule, &lowering, target)), vec![Vec::new(); atoms.len()]);
    let constants = rule.placeholders.iter().positions(|placeholder| placeholder.is_constant);
    let amounts = constants.filter(|&constant| is_amount(&rule.source, constant)).collect();
    let (passing, failing, points, banned) = Default::default();
    let mut learner = Learner {
        rule,
        trial,
        atoms,
        kept: excluding,
        passing,
        failing,
        points,
        banned,
        amounts,
        is_seeded: seeds.is_some(),
    };
    (0..POINTS).for_each(|_| learner.draw(seeds));
    let (mut undecided, mut required) = (0, Vec::new());
    for _ in 0..MAX_ROUNDS {
        let chosen = learner.conjunction().ok_or(NoRule::NoPrecondition)?;
        let added = chosen
            .iter()
            .chain(&required)
            .unique()
            .map(|&atom| learner.atoms[atom].condition.write(&rule.placeholders));
        let when = rule.record.when.iter().cloned().chain(added).collect();
        let candidate = read_rule(Record { when, ..rule.record.clone() })?;
        match check(&candidate) {
            Verdict::Proved { .. } => return Ok(candidate),
            Verdict::Unknown(_) if seeds.is_none() && undecided < MAX_UNDECIDED && !chosen.is_empty() => {
                undecided += 1;
                learner.banned.extend(chosen.iter().min_by_key(|&&atom| size(&learner.kept[atom])));
            }
            // What the model leaves open is mostly about zeros, denormals and NaNs, which samples seldom meet.
            Verdict::Unknown(_) if required.is_empty() && learner.atoms.iter().any(|atom| atom.is_normality) => {
                required = learner.atoms.iter().positions(|atom| atom.is_normality).collect();
            }
            Verdict::Refuted(example) => learner.learn(&example),
            Verdict::Unknown(reason) => return Err(NoRule::Unproved(reason.to_string())),
            Verdict::Unsupported(reason) => return Err(NoRule::Unproved(reason.to_string())),
            Verdict::Faulty { reason, .. } => return Err(NoRule::Unproved(reason.to_string())),
        }
    }
    Err(NoRule::AllPreconditionsRefuted)
}

/// Keeps the atoms that the selector can show to hold for the seeds.
fn keep_settled(atoms: &mut Vec<Atom>, rule: &Rule, seeds: &[Seed]) {
    let pool = Pool::new(Level::Folded);
    let term = |(seed, placeholder): (&Seed, &Placeholder)| match seed {
        Seed::Value(facts) => facts.variable(&pool, placeholder.width),
        Seed::Constant(value) => pool.constant(placeholder.width, value.bits()),
    };
    let (bindings, undefined) =
        (seeds.iter().zip(&rule.placeholders).map(term).collect_vec(), pool.variable("", 16, Role::UndefinedContents));
    atoms.retain(|atom| atom.condition.term(&bindings, undefined).is_constant(1));
}

/// A set of points, with one bit for each.
type Set = Vec<u64>;

fn both(a: &Set, b: &Set) -> Set {
    a.iter().zip(b).map(|(a, b)| a & b).collect()
}

fn size(set: &Set) -> u32 {
    set.iter().map(|word| word.count_ones()).sum()
}

fn has(set: &Set, point: usize) -> bool {
    set[point / 64] >> (point % 64) & 1 != 0
}

struct Learner<'r> {
    rule: &'r Rule,
    trial: Trial,
    atoms: Vec<Atom>,
    /// For each atom, the points at which it holds.
    kept: Vec<Set>,
    passing: Set,
    failing: Set,
    points: Vec<Vec<Bv>>,
    /// The atoms under which the checker could not decide.
    banned: Vec<usize>,
    is_seeded: bool,
    /// The constants that the pattern shifts by.
    amounts: Vec<usize>,
}

impl Learner<'_> {
    fn draw(&mut self, seeds: Option<&[Seed]>) {
        let (sampler, placeholders) = (&mut self.trial.sampler, &self.rule.placeholders);
        let widths = placeholders.iter().map(|placeholder| placeholder.width).collect_vec();
        let loosened = |(index, placeholder): (usize, &Placeholder)| match seeds.filter(|_| sampler.below(2) == 0) {
            Some(seeds) => seeds[index],
            None if self.amounts.contains(&index) && sampler.below(4) > 0 => {
                Seed::Constant(Bv::new(placeholder.width, sampler.below(placeholder.width).into()))
            }
            None if placeholder.is_constant => Seed::Constant(any_constant(placeholder.width, sampler)),
            None => Seed::Value(Default::default()),
        };
        let seeds = placeholders.iter().enumerate().map(loosened).collect_vec();
        let mut point = sample(&seeds, &widths, sampler);
        nudge(&mut point, &self.atoms, self.rule, sampler);
        self.add(&point, false);
    }

    fn add(&mut self, point: &[Bv], is_refuted: bool) {
        if !self.rule.conditions.iter().all(|condition| condition.value(point).is_set()) {
            return;
        }
        let (fails, count) = (is_refuted || self.trial.fails(point), self.points.len());
        let is_trivial = self.is_trivial(point);
        let holding = self.atoms.iter().map(|atom| atom.condition.value(point).is_set());
        for (set, is_in) in self
            .kept
            .iter_mut()
            .zip(holding)
            .chain([(&mut self.passing, !fails && !is_trivial), (&mut self.failing, fails)])
        {
            set.resize(count / 64 + 1, 0);
            set[count / 64] |= u64::from(is_in) << (count % 64);
        }
        self.points.push(point.into());
    }

    /// Whether a precondition gets no credit for keeping this point. Many wrong rules hold for zero.
    fn is_trivial(&self, point: &[Bv]) -> bool {
        let of_kind = |is_constant| {
            point
                .iter()
                .zip(&self.rule.placeholders)
                .filter(move |(_, placeholder)| placeholder.is_constant == is_constant)
                .map(|(value, _)| *value)
        };
        let is_flat = of_kind(false).any(|value| value.width() > 1 && matches!(value.signed(), -1 | 0))
            || of_kind(true).map(Bv::bits).max() == Some(0);
        is_flat && !self.is_seeded
            || self.amounts.iter().any(|&index| point[index].bits() >= point[index].width().into())
    }

    /// Adds a counterexample and points near it, since the failures that sampling misses come in families.
    fn learn(&mut self, example: &Counterexample) {
        let value = |placeholder: &Placeholder| {
            let named =
                example.inputs.iter().find(|(name, _)| name.strip_prefix(['$', '#']) == Some(&placeholder.name));
            named.map_or(Bv::new(placeholder.width, 0), |(_, value)| *value)
        };
        let point = self.rule.placeholders.iter().map(value).collect_vec();
        self.add(&point, true);
        for _ in 0..if point.is_empty() { 0 } else { 128 } {
            let (mut near, sampler) = (point.clone(), &mut self.trial.sampler);
            let index = sampler.below(near.len() as u32) as usize;
            near[index] = any_constant(near[index].width(), sampler);
            let atoms = if sampler.below(2) == 0 { &self.atoms[..] } else { &[] };
            nudge(&mut near, atoms, self.rule, sampler);
            self.add(&near, false);
        }
    }

    /// The best conjunction of the atoms that the selector can decide most often. Others are used only if these fail.
    fn conjunction(&self) -> Option<Vec<usize>> {
        let up_to = |subject: Subject| {
            let atoms = self.atoms.iter().positions(|atom| atom.subject <= subject);
            self.cover(&atoms.filter(|atom| !self.banned.contains(atom)).collect_vec())
        };
        let chosen = up_to(Subject::Constants).filter(|chosen| self.is_wide(chosen));
        let chosen = chosen.or_else(|| up_to(Subject::Range)).or_else(|| up_to(Subject::Bits));
        // A discovery whose constants can hardly vary is better kept concrete.
        let has_constants = self.rule.placeholders.iter().any(|placeholder| placeholder.is_constant);
        chosen.filter(|chosen| !self.is_seeded || !has_constants || self.is_wide(chosen))
    }

    /// Whether a conjunction leaves enough choices of constants.
    fn is_wide(&self, chosen: &[usize]) -> bool {
        let kept = chosen.iter().fold(self.passing.clone(), |left, &atom| both(&left, &self.kept[atom]));
        let constants = |point: &Vec<Bv>| {
            point
                .iter()
                .zip(&self.rule.placeholders)
                .filter(|(_, placeholder)| placeholder.is_constant)
                .map(|(value, _)| *value)
                .collect_vec()
        };
        let points = self.points.iter().enumerate().filter(|(index, _)| has(&kept, *index));
        points.map(|(_, point)| constants(point)).unique().nth(FEWEST_CHOICES - 1).is_some()
    }

    /// A subset of these atoms that excludes every failing point and keeps the most passing points.
    fn cover(&self, atoms: &[usize]) -> Option<Vec<usize>> {
        let excluders = |&point: &usize| atoms.iter().filter(|&&atom| !has(&self.kept[atom], point)).count();
        let hardest = (0..self.points.len()).filter(|&point| has(&self.failing, point)).sorted_by_cached_key(excluders);
        let mut search = Cover { kept: &self.kept, atoms, hardest: hardest.collect(), best: (0, None), visits: 0 };
        if search.hardest.is_empty() {
            return Some(Vec::new());
        }
        search.extend(&mut Vec::new(), &self.passing, &self.failing);
        let mut chosen = search.best.1?;
        while let Some(better) = self.improved(&chosen, atoms) {
            chosen = better;
        }
        chosen.sort_unstable();
        Some(chosen)
    }

    /// Replaces one or two atoms by at most one, if that keeps more points, or almost as many with a shorter condition.
    fn improved(&self, chosen: &[usize], atoms: &[usize]) -> Option<Vec<usize>> {
        let left = |set: &Set, atoms: &[usize]| {
            size(&atoms.iter().fold(set.clone(), |left, &atom| both(&left, &self.kept[atom])))
        };
        let worth = |atoms: &[usize]| {
            let words: usize = atoms.iter().map(|&atom| self.atoms[atom].condition.size()).sum();
            (u64::from(left(&self.passing, atoms)) * (100 - 2 * atoms.len() as u64), Reverse(words))
        };
        let rests = (1..=chosen.len().min(2)).flat_map(|gone| chosen.iter().copied().combinations(chosen.len() - gone));
        let additions = [None].into_iter().chain(atoms.iter().copied().map(Some));
        let options = rests.cartesian_product(additions).map(|(rest, more)| rest.into_iter().chain(more).collect_vec());
        let best =
            options.filter(|option| left(&self.failing, option) == 0).min_by_key(|option| Reverse(worth(option)));
        best.filter(|best| worth(best) > worth(chosen))
    }
}

/// Branch and bound over the atoms that exclude the hardest remaining point.
struct Cover<'k> {
    kept: &'k [Set],
    atoms: &'k [usize],
    hardest: Vec<usize>,
    best: (u32, Option<Vec<usize>>),
    visits: usize,
}

impl Cover<'_> {
    fn extend(&mut self, chosen: &mut Vec<usize>, passing: &Set, failing: &Set) {
        let Some(&point) = self.hardest.iter().find(|&&point| has(failing, point)) else {
            return self.best = (size(passing), Some(chosen.clone()));
        };
        self.visits += 1;
        if chosen.len() == MAX_ATOMS || self.visits > MAX_VISITS {
            return;
        }
        let options = self.atoms.iter().copied().filter(|&atom| !has(&self.kept[atom], point));
        let options =
            options.map(|atom| (atom, size(&both(passing, &self.kept[atom])), size(&both(failing, &self.kept[atom]))));
        // Atoms that keep many passing points and few failing ones come first, so that a good bound is known early.
        let purity = |&(_, kept, left): &(usize, u32, u32)| Reverse((u64::from(kept) << 16) / u64::from(1 + left));
        let options = options.filter(|&(_, kept, _)| kept > self.best.0).sorted_by_key(purity).collect_vec();
        let widest = options.iter().copied().sorted_by_key(|&(_, kept, _)| Reverse(kept));
        for (atom, kept, _) in options.iter().copied().interleave(widest).unique().take(MAX_BRANCHES) {
            if kept > self.best.0 {
                chosen.push(atom);
                self.extend(chosen, &both(passing, &self.kept[atom]), &both(failing, &self.kept[atom]));
                chosen.pop();
            }
        }
    }
}
