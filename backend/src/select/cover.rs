//! The graph of all alternatives for computing a function, and the choice of the cheapest cover.
//!
//! The first choice goes by area flow, as in technology mapping: a shared node charges each user only a share of its
//! cost. Each choice is then revisited with the exact change in total cost, given all the others.

use lanesmith_patterns::{Bank, Rule, Step, Value};
use smallvec::SmallVec;

/// The index of a node. A node's children have smaller ones.
pub(super) type Id = u32;
pub(super) type Alternatives = SmallVec<[Alternative; 1]>;

/// The most nodes that one trial may touch, so that the time stays linear.
const MAX_TOUCHED: usize = 96;
const MAX_ALTERNATIVES: usize = 12;
/// The most nodes below an alternative that are tried as shared ones.
const MAX_SHARABLE: usize = 12;
const ROUNDS: usize = 3;
/// Costs that differ by less count as equal.
const NOISE: f32 = 1e-5;

/// One way to compute a node. In its outputs, `Input(2 * id + w)` is word `w` of a need, and `Word` and `Flag` name a
/// step's node.
#[derive(Clone, Default)]
pub(super) struct Alternative {
    pub outputs: [Value; 2],
    pub children: SmallVec<[Id; 4]>,
    pub flow: f32,
    /// A bit for each of the graph's promises that its rule relies on.
    pub promises: u64,
}

pub(super) enum Kind<'a> {
    /// A term in a bank.
    Need,
    /// An instruction, shared by all the rules that have it, and the first of those rules with the most assumptions.
    Step(Box<Step>, Option<&'a Rule>),
    /// A value that must be copied to another bank.
    Copy,
    Input(u32),
    Loaded(usize, u8),
}

pub(super) struct Node<'a> {
    pub kind: Kind<'a>,
    pub bank: Bank,
    pub weight: f32,
    /// The number of users that the node is expected to have.
    pub share: f32,
    /// The chosen alternative is the first.
    pub alternatives: Alternatives,
    references: u32,
}

#[derive(Default)]
pub(super) struct Cover<'a> {
    pub nodes: Vec<Node<'a>>,
    /// The reference counts that the current trial has changed, and by how much.
    log: Vec<(Id, i32)>,
    pending: Vec<Id>,
}

impl<'a> std::ops::Index<Id> for Cover<'a> {
    type Output = Node<'a>;

    fn index(&self, id: Id) -> &Node<'a> {
        &self.nodes[id as usize]
    }
}

impl Node<'_> {
    pub fn flow(&self) -> f32 {
        self.weight + self.alternatives[0].flow
    }
}

impl<'a> Cover<'a> {
    pub fn add(&mut self, kind: Kind<'a>, bank: Bank, weight: f32, share: u32, mut alternatives: Alternatives) -> Id {
        alternatives.sort_by(|a, b| a.flow.total_cmp(&b.flow));
        alternatives.resize_with(alternatives.len().clamp(1, MAX_ALTERNATIVES), Alternative::default);
        self.nodes.push(Node { kind, bank, weight, share: share.max(1) as f32, alternatives, references: 0 });
        self.nodes.len() as Id - 1
    }

    /// Makes an alternative and computes its flow. A node that its steps reach by several paths counts once.
    pub fn alternative(&self, outputs: [Value; 2], children: SmallVec<[Id; 4]>) -> Alternative {
        let is_step = |&id: &Id| matches!(self[id].kind, Kind::Step(..));
        if !children.iter().any(is_step) {
            let distinct = children.iter().enumerate().filter(|(index, id)| !children[..*index].contains(id));
            return Alternative {
                outputs,
                flow: distinct.map(|(_, &id)| self[id].flow() / self[id].share).sum(),
                children,
                promises: 0,
            };
        }
        let (mut seen, mut flow, mut next) = (SmallVec::<[Id; 16]>::new(), 0.0, 0);
        let visit = |seen: &mut SmallVec<[Id; 16]>, children: &[Id]| {
            for child in children {
                if !seen.contains(child) {
                    seen.push(*child);
                }
            }
        };
        visit(&mut seen, &children);
        while let Some(node) = seen.get(next).map(|&id| &self[id]) {
            if let Kind::Step(..) = node.kind {
                flow += node.weight;
                visit(&mut seen, &node.alternatives[0].children);
            } else {
                flow += node.flow() / node.share;
            }
            next += 1;
        }
        Alternative { outputs, children, flow, promises: 0 }
    }

    /// Adds `by` to the reference count of each root, and gives the change in cost; `None` if that touches too many
    /// nodes.
    fn refer(&mut self, roots: &[Id], by: i32, limit: usize) -> Option<f32> {
        let mut change = 0.0;
        self.pending.clear();
        roots.iter().for_each(|&root| self.pending.push(root));
        while let Some(id) = self.pending.pop() {
            if self.log.len() >= limit {
                return None;
            }
            self.log.push((id, by));
            let node = &mut self.nodes[id as usize];
            node.references = node.references.wrapping_add_signed(by);
            if node.references == u32::from(by > 0) {
                change += node.weight * by as f32;
                node.alternatives[0].children.iter().for_each(|&child| self.pending.push(child));
            }
        }
        Some(change)
    }

    fn undo(&mut self) {
        for (id, by) in self.log.drain(..) {
            let references = &mut self.nodes[id as usize].references;
            *references = references.wrapping_add_signed(-by);
        }
    }

    /// Switches a node in use to another alternative if the change in cost is below `threshold`, and gives that change.
    fn switch(&mut self, id: usize, alternative: usize, limit: usize, threshold: f32) -> Option<f32> {
        let [old, new] = [0, alternative]
            .map(|alternative| SmallVec::<[Id; 4]>::from_slice(&self.nodes[id].alternatives[alternative].children));
        self.log.clear();
        let change = self.refer(&new, 1, limit).and_then(|added| Some(added + self.refer(&old, -1, limit)?));
        let change = change.filter(|&change| change < threshold);
        if change.is_some() {
            self.nodes[id].alternatives.swap(0, alternative)
        } else {
            self.undo()
        }
        change
    }

    /// Gives an unused node the alternative that would add the least cost, in case a trial uses the node.
    fn prepare(&mut self, id: usize) {
        let mut best = (f32::INFINITY, 0);
        for alternative in 0..self.nodes[id].alternatives.len() {
            let children = SmallVec::<[Id; 4]>::from_slice(&self.nodes[id].alternatives[alternative].children);
            self.log.clear();
            let added = self.refer(&children, 1, MAX_TOUCHED / 4).filter(|added| *added < best.0 - NOISE);
            self.undo();
            best = added.map_or(best, |added| (added, alternative));
        }
        self.nodes[id].alternatives.swap(0, best.1);
    }

    pub fn refine(&mut self, roots: &[Id]) {
        self.refer(roots, 1, usize::MAX);
        for round in 0..ROUNDS {
            let mut has_changed = false;
            for id in 0..self.nodes.len() {
                match (self.nodes[id].references, self.nodes[id].alternatives.len()) {
                    (_, 1) => {}
                    (0, _) if round == 0 => self.prepare(id),
                    (0, _) => {}
                    (_, alternatives) => (1..alternatives).for_each(|alternative| {
                        has_changed |= self.switch(id, alternative, MAX_TOUCHED, -NOISE).is_some()
                    }),
                }
            }
            if !has_changed {
                break;
            }
        }
        self.try_sharing();
        self.try_dropping();
    }

    /// For each node, the promises that its chosen code relies on.
    pub fn promises(&self) -> Vec<u64> {
        self.nodes.iter().fold(Vec::new(), |mut known, node| {
            let Alternative { children, promises, .. } = &node.alternatives[0];
            known.push(children.iter().fold(*promises, |all, &child| all | known[child as usize]));
            known
        })
    }

    /// Each unused step or copy that an alternative of a node in use would read, with that node and alternative.
    fn sharable(&self) -> Vec<(Id, usize, usize)> {
        let mut found = Vec::new();
        for (id, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.references > 0) {
            for (alternative, other) in node.alternatives.iter().enumerate().skip(1) {
                let (mut unused, mut next) = (SmallVec::<[Id; 16]>::from_slice(&other.children), 0);
                while let Some(&child) = unused.get(next).filter(|_| next < MAX_SHARABLE) {
                    if self[child].references == 0 {
                        found.extend((self[child].weight > 0.0).then_some((child, id, alternative)));
                        unused.extend_from_slice(&self[child].alternatives[0].children);
                    }
                    next += 1;
                }
            }
        }
        found.sort_unstable();
        found.dedup_by_key(|(shared, id, _)| (*shared, *id));
        found
    }

    /// Tries the changes that pay only if several nodes make them together, such as keeping a constant in a register.
    fn try_sharing(&mut self) {
        for users in self.sharable().chunk_by(|a, b| a.0 == b.0).filter(|users| users.len() > 1) {
            let shared = [users[0].0];
            self.log.clear();
            let Some(mut change) = self.refer(&shared, 1, MAX_TOUCHED) else {
                self.undo();
                continue;
            };
            let mut changed = Vec::new();
            for &(_, id, alternative) in users {
                if let Some(saving) =
                    (self.nodes[id].references > 0).then(|| self.switch(id, alternative, MAX_TOUCHED, -NOISE)).flatten()
                {
                    change += saving;
                    changed.push((id, alternative));
                }
            }
            if change + self.refer(&shared, -1, usize::MAX).unwrap_or(0.0) > -NOISE {
                self.switch_back(&changed);
            }
        }
    }

    fn switch_back(&mut self, changed: &[(usize, usize)]) {
        changed.iter().rev().for_each(|&(id, alternative)| _ = self.switch(id, alternative, usize::MAX, f32::INFINITY));
    }

    /// The nodes that an alternative reads, itself or in its last steps.
    fn operands(&self, alternative: &Alternative) -> SmallVec<[Id; 8]> {
        let steps = alternative.children.iter().filter(|&&child| matches!(self[child].kind, Kind::Step(..)));
        let below = steps.flat_map(|&step| &self[step].alternatives[0].children);
        alternative.children.iter().chain(below).copied().collect()
    }

    /// Tries to have all the users of a shared value do without it, such as a negation that each has a modifier for.
    fn try_dropping(&mut self) {
        /// A user that would take another instruction is not tried.
        const SLIGHT: f32 = 0.5;
        let mut uses = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            if node.references > 0 && node.alternatives.len() > 1 {
                let is_shared = |&read: &Id| self[read].references > 1 && matches!(self[read].kind, Kind::Need);
                uses.extend(self.operands(&node.alternatives[0]).into_iter().filter(is_shared).map(|read| (read, id)));
            }
        }
        uses.sort_unstable();
        uses.dedup();
        for users in uses.chunk_by(|a, b| a.0 == b.0).filter(|users| users.len() > 1) {
            let (shared, mut change, mut changed) = (users[0].0, 0.0, Vec::new());
            for &(_, id) in users {
                let others = (1..self.nodes[id].alternatives.len()).filter(|_| self.nodes[id].references > 0);
                let others: SmallVec<[_; 8]> = others
                    .filter(|&other| !self.operands(&self.nodes[id].alternatives[other]).contains(&shared))
                    .collect();
                let switched =
                    others.into_iter().find_map(|other| Some((other, self.switch(id, other, MAX_TOUCHED, SLIGHT)?)));
                let Some((other, added)) = switched else { break };
                change += added;
                changed.push((id, other));
            }
            if change > -NOISE {
                self.switch_back(&changed);
            }
        }
    }
}
