//! The rewrites of one superblock. Each is tried in full, with its registers, and undone unless the code got cheaper.

use crate::analysis::Analysis;
use crate::code::{Code, DefId, OpId, Source};
use crate::cut::{Cut, as_member, joined, windows_at};
use crate::demand::Demands;
use crate::hoist::Hoister;
use crate::modifiers;
use crate::outcome::Rewrite;
use crate::search::Wishes;
use crate::solver::{Replacement, Solver};
use crate::splice::{Plan, Splicer};
use itertools::Itertools;
use lanesmith_equivalence::is_move;
use lanesmith_isa::{Cost, CostModel};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The most readers of a value that are rewritten to do without it.
const MAX_READERS: usize = 8;
/// The most replacements that are tried at one root, and the most other registers that are tried for one value.
const MAX_ATTEMPTS: usize = 3;

/// What the rewrites of a function carry from one round to the next.
#[derive(Default)]
pub(crate) struct Memory {
    /// Their lines are indices into the lines of the round.
    pub rewrites: Vec<Rewrite>,
    pub demands: Demands,
    /// How many rewrites would have paid if each constant were in a register, in this round and in the one before.
    pub missed_constants: [FxHashMap<u32, u32>; 2],
    /// The windows that the table has nothing for, if a search will follow.
    pub wishes: Option<Wishes>,
}

pub(crate) struct Rewriter<'a, 'h, 't> {
    pub analysis: &'a Analysis<'a>,
    pub solver: &'a Solver<'t>,
    pub hoister: &'a mut Hoister<'h>,
    pub memory: &'a mut Memory,
    pub code: Code,
}

/// Whether code of the second cost should replace code of the first. Fewer bytes alone count only if they are asked for.
pub(crate) fn is_gain(model: CostModel, [before, after]: [Cost; 2]) -> bool {
    let rank = |cost: Cost| model.rank(if model == CostModel::Bytes { cost } else { Cost { bytes: 0, ..cost } });
    rank(after) < rank(before) && (model != CostModel::Cycles || after.instructions <= before.instructions)
}

impl Rewriter<'_, '_, '_> {
    /// Without `is_thorough`, it only removes dead code, unless that changes something.
    pub fn run(&mut self, mut is_thorough: bool) {
        for id in self.code.editable().into_iter().rev() {
            is_thorough |= self.code.is_dead(id)
                && self.attempt(id, "dead", None, |this| Some((this.code.remove_if_dead(id), Vec::new()).1));
        }
        for id in self.code.editable().into_iter().filter(|_| is_thorough) {
            _ = self.code.get(id).is_none() || self.reuse(id) || self.replace(id);
        }
        for id in self.code.editable().into_iter().filter(|_| is_thorough) {
            let folds = |this: &mut Self| modifiers::fold(&mut this.code, id).map(|()| Vec::new());
            _ = self.code.get(id).is_none() || self.absorb(id) || self.attempt(id, "modifier", None, folds);
        }
    }

    fn loop_depth(&self, id: OpId) -> usize {
        self.analysis.loops_around[self.code.op(id).block.0].len()
    }

    /// Runs an edit, which gives the constants that it had to put in registers, and keeps it if it pays.
    fn attempt(
        &mut self,
        root: OpId,
        kind: &'static str,
        replacement: Option<&Replacement>,
        edit: impl FnOnce(&mut Self) -> Option<Vec<u32>>,
    ) -> bool {
        let (line, loop_depth) = (self.code.op(root).line as u32, self.loop_depth(root) as u32);
        let (hoisted, available, model) = (self.hoister.hoisted.len(), self.code.available, self.solver.model());
        if let Some(constants) = edit(self).filter(|_| self.code.settle(0)) {
            let difference = self.code.difference();
            let [before, after] = difference.costs(&self.code);
            let moves =
                |count: usize| Cost { instructions: count as u32, cycles: count as u32, bytes: 8 * count as u32 };
            let hoists = &self.hoister.hoisted[hoisted..];
            let costs = [before, after + moves(hoists.len())];
            let after = after + Cost { cycles: difference.added_padding(&self.code), ..Cost::default() };
            let total = after + moves(hoists.len());
            // A move ahead of a loop, or one that later rewrites will share, may use up the gain but not exceed it.
            let pays_later =
                is_gain(model, [before + moves(constants.len()), after]) && !is_gain(model, [total, before]);
            let [missed, missed_before] = &mut self.memory.missed_constants;
            if is_gain(model, [before, total])
                || pays_later && constants.iter().all(|bits| missed_before.get(bits) > Some(&1))
            {
                let [before, mut after] = difference.texts(&self.code);
                after.splice(
                    ..0,
                    hoists.iter().map(|hoisted| hoisted.statement(&self.code.target).print(&self.code.target)),
                );
                self.hoister.touched |= self.code.commit(&difference);
                let (rule, find) = replacement.map(|known| (known.rule.clone(), known.find.clone())).unzip();
                self.memory.rewrites.push(Rewrite {
                    line,
                    before,
                    after,
                    rule: rule.flatten(),
                    kind,
                    costs,
                    loop_depth,
                    find,
                });
                return true;
            }
            constants.iter().filter(|_| pays_later).for_each(|&bits| *missed.entry(bits).or_default() += 1);
        }
        self.code.roll_back(0);
        self.code.available = available;
        self.hoister.hoisted.truncate(hoisted);
        false
    }

    /// Makes the readers of an instruction take its results from where they are already.
    fn reuse(&mut self, id: OpId) -> bool {
        let (code, op) = (&self.code, self.code.op(id));
        let live = op.writes().into_iter().filter(|&def| !code.def(def).uses.is_empty()).collect_vec();
        let Some(&first) = live.first() else { return false };
        let holders =
            |def: DefId| code.def(def).content.into_iter().flat_map(|content| code.holders(content, op.position));
        let beside = |leader: DefId| {
            let distance =
                |from: DefId, to: DefId| code.def(to).register.index.wrapping_sub(code.def(from).register.index);
            let fits = |def, holder| {
                (
                    code.def(holder).producer == code.def(leader).producer,
                    distance(leader, holder) == distance(first, def),
                )
            };
            let others =
                live[1..].iter().map(|&def| holders(def).min_by_key(|&holder| std::cmp::Reverse(fits(def, holder))));
            [Some(leader)].into_iter().chain(others).collect::<Option<Vec<_>>>()
        };
        let moved = op.alu().filter(|alu| is_move(&alu.form)).and_then(|alu| match &alu.sources[0] {
            Source::Defs(from) => Some(
                alu.destination
                    .iter()
                    .zip(from)
                    .filter(|(to, _)| live.contains(to))
                    .map(|(_, from)| *from)
                    .collect_vec(),
            ),
            Source::Constant(_) => None,
        });
        let kind = if moved.is_some() { "copy" } else { "reuse" };
        let choices =
            moved.into_iter().chain(holders(first).filter_map(beside)).unique().take(MAX_ATTEMPTS).collect_vec();
        let is_constant =
            live.iter().all(|&def| code.def(def).constant().is_some() && code.def(def).uses.len() <= MAX_READERS);
        let finish = |this: &mut Self| (this.code.remove_if_dead(id), Vec::new()).1;
        is_constant
            && self.attempt(id, "constant", None, |this| {
                live.iter().try_for_each(|&def| this.fold_constant(def)).map(|()| finish(this))
            })
            || choices.into_iter().any(|holders| {
                self.attempt(id, kind, None, |this| {
                    live.iter().zip(holders).for_each(|(&def, holder)| this.code.forward(def, holder));
                    Some(finish(this))
                })
            })
    }

    /// Puts a constant in the instructions that read it.
    fn fold_constant(&mut self, def: DefId) -> Option<()> {
        while let Some(&user) = self.code.def(def).uses.last() {
            let (index, defs) =
                self.code.op(user).alu()?.sources.iter().enumerate().find_map(|(index, source)| match source {
                    Source::Defs(defs) if defs.contains(&def) => Some((index, defs)),
                    _ => None,
                })?;
            let bits = defs
                .iter()
                .try_rfold(0, |high, &word| Some(high << 32 | u64::from(self.code.def(word).constant()?)))?;
            self.code.change_alu(user, |alu| alu.sources[index] = Source::Constant(bits));
        }
        Some(())
    }

    fn splice(&mut self, cut: &Cut, plan: &Plan, copies: bool) -> Option<Vec<u32>> {
        let mut splicer = Splicer::new(&mut self.code, &self.analysis.flow.values, self.hoister, cut);
        splicer.splice(plan, copies).map(|()| splicer.materialised())
    }

    /// Replaces the window at a root that promises most.
    fn replace(&mut self, root: OpId) -> bool {
        let (model, target, depth) = (self.solver.model(), self.code.target, self.loop_depth(root));
        let mut solved = Vec::new();
        for (members, sinks) in as_member(&self.code, root).map(|_| windows_at(&self.code, root)).unwrap_or_default() {
            let Some(cut) = Cut::new(&self.code, &members, sinks, &mut self.memory.demands) else { continue };
            let solution = self.solver.solve(&cut.window);
            self.memory.wishes.iter_mut().for_each(|wishes| wishes.add(&cut, depth));
            solved.extend(solution.best.map(|replacement| (cut, replacement)));
        }
        let plans = solved.iter().filter_map(|(cut, replacement)| {
            let plan = Plan::new(cut, &replacement.find.replacement, true, &target)?;
            let [before, after] = [cut.freed, plan.bare_cost(&target)].map(|cost| model.rank(cost).map(i64::from));
            let loss = [after[0] - before[0], after[1] - before[1], before[1]];
            is_gain(model, [cut.freed, plan.bare_cost(&target)]).then_some((loss, cut, plan, replacement))
        });
        let best = plans.sorted_by_key(|(loss, ..)| *loss).take(MAX_ATTEMPTS).collect_vec();
        best.into_iter().any(|(_, cut, plan, replacement)| {
            let may_copy = replacement.find.replacement.steps.iter().all(|step| step.form.opcode.row.is_scalar());
            let mut splice = |copies| {
                self.attempt(root, kind_of(replacement), Some(replacement), |this| this.splice(cut, &plan, copies))
            };
            splice(false) || may_copy && splice(true)
        })
    }

    /// Removes an instruction with several readers, by folding it into each.
    fn absorb(&mut self, id: OpId) -> bool {
        let Some(op) = as_member(&self.code, id).map(|_| self.code.op(id)) else { return false };
        let readers = op
            .writes()
            .into_iter()
            .flat_map(|def| self.code.def(def).uses.iter().copied())
            .take(2 * MAX_READERS + 1)
            .unique()
            .collect_vec();
        if !(2..=MAX_READERS).contains(&readers.len()) {
            return false;
        }
        let fold = |this: &mut Self, reader: OpId| -> Option<(Cut, Arc<Replacement>)> {
            as_member(&this.code, reader)?;
            let cut = Cut::new(&this.code, &joined(&this.code, &[reader], id), false, &mut this.memory.demands)?;
            this.solver.solve(&cut.window).best.map(|replacement| (cut, replacement))
        };
        let Some(folds) = readers.iter().map(|&reader| fold(self, reader)).collect::<Option<Vec<_>>>() else {
            return false;
        };
        self.attempt(id, kind_of(&folds[0].1), Some(&folds[0].1), |this| {
            let mut constants = Vec::new();
            for reader in readers.iter().copied() {
                this.code.get(id)?;
                let (cut, replacement) = fold(this, reader)?;
                let plan = Plan::new(&cut, &replacement.find.replacement, false, &this.code.target)?;
                constants.extend(this.splice(&cut, &plan, false)?);
            }
            Some(constants)
        })
    }
}

fn kind_of(replacement: &Replacement) -> &'static str {
    if replacement.is_searched { "search" } else { "table" }
}
