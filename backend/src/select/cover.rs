//! The graph of all ways to compute a function, and the choice of the cheapest among them.
//!
//! A first choice goes by flow, in which a shared node passes on only its share of its cost. Each
//! choice is then revisited with the exact change in total cost, given all the others.

use lanesmith_patterns::{Bank, Rule, Step, Value};
use smallvec::SmallVec;

/// A node's children are older than it is.
pub(super) type Id = u32;
pub(super) type Ways = SmallVec<[Way; 1]>;

/// A trial that touches more nodes than this is given up, so that the time stays linear.
const MOST_TOUCHED: usize = 96;
const MOST_WAYS: usize = 8;
const ROUNDS: usize = 3;
const NOISE: f32 = 1e-5;

/// One way to have a node. `Input(2 * id + w)` is word `w` of a need; `Word` and `Flag` name a step's node.
#[derive(Clone, Default)]
pub(super) struct Way {
    pub outputs: [Value; 2],
    pub children: SmallVec<[Id; 4]>,
    pub flow: f32,
}

pub(super) enum Kind<'a> {
    /// A term in a bank.
    Need,
    /// An instruction, which all rules that have it share, and the first of those rules that assumes most.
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
    /// How many users it is expected to have.
    pub share: f32,
    /// The chosen one is the first.
    pub ways: Ways,
    references: u32,
}

#[derive(Default)]
pub(super) struct Cover<'a> {
    pub nodes: Vec<Node<'a>>,
    /// The nodes whose counts the running trial has changed, and by how much.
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
        self.weight + self.ways[0].flow
    }
}

impl<'a> Cover<'a> {
    pub fn add(&mut self, kind: Kind<'a>, bank: Bank, weight: f32, share: u32, mut ways: Ways) -> Id {
        ways.sort_by(|a, b| a.flow.total_cmp(&b.flow));
        ways.resize_with(ways.len().clamp(1, MOST_WAYS), Way::default);
        self.nodes.push(Node { kind, bank, weight, share: share.max(1) as f32, ways, references: 0 });
        self.nodes.len() as Id - 1
    }

    /// What its steps reach by several paths counts once.
    pub fn way(&self, outputs: [Value; 2], children: SmallVec<[Id; 4]>) -> Way {
        let is_step = |&id: &Id| matches!(self[id].kind, Kind::Step(..));
        if !children.iter().any(is_step) {
            let distinct = children.iter().enumerate().filter(|(index, id)| !children[..*index].contains(id));
            return Way { outputs, flow: distinct.map(|(_, &id)| self[id].flow() / self[id].share).sum(), children };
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
                visit(&mut seen, &node.ways[0].children);
            } else {
                flow += node.flow() / node.share;
            }
            next += 1;
        }
        Way { outputs, children, flow }
    }

    /// Counts one user more or less of each node, and gives the change in cost.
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
                node.ways[0].children.iter().for_each(|&child| self.pending.push(child));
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

    /// Takes another way for a node that is in use, if the change in cost is below `most`, and gives that change.
    fn switch(&mut self, id: usize, way: usize, limit: usize, most: f32) -> Option<f32> {
        let [old, new] = [0, way].map(|way| SmallVec::<[Id; 4]>::from_slice(&self.nodes[id].ways[way].children));
        self.log.clear();
        let change = self.refer(&new, 1, limit).and_then(|added| Some(added + self.refer(&old, -1, limit)?));
        let change = change.filter(|&change| change < most);
        if change.is_some() {
            self.nodes[id].ways.swap(0, way)
        } else {
            self.undo()
        }
        change
    }

    /// Gives a node that is not in use the way that would add least, should a trial call for it.
    fn prepare(&mut self, id: usize) {
        let mut best = (f32::INFINITY, 0);
        for way in 0..self.nodes[id].ways.len() {
            let children = SmallVec::<[Id; 4]>::from_slice(&self.nodes[id].ways[way].children);
            self.log.clear();
            let added = self.refer(&children, 1, MOST_TOUCHED / 4).filter(|added| *added < best.0 - NOISE);
            self.undo();
            best = added.map_or(best, |added| (added, way));
        }
        self.nodes[id].ways.swap(0, best.1);
    }

    pub fn refine(&mut self, roots: &[Id]) {
        self.refer(roots, 1, usize::MAX);
        for round in 0..ROUNDS {
            let mut has_changed = false;
            for id in 0..self.nodes.len() {
                match (self.nodes[id].references, self.nodes[id].ways.len()) {
                    (_, 1) => {}
                    (0, _) if round == 0 => self.prepare(id),
                    (0, _) => {}
                    (_, ways) => {
                        (1..ways).for_each(|way| has_changed |= self.switch(id, way, MOST_TOUCHED, -NOISE).is_some())
                    }
                }
            }
            if !has_changed {
                break;
            }
        }
        self.try_sharing();
    }

    /// The unused steps and copies that several nodes in use have a way through, each with those ways.
    fn sharable(&self) -> Vec<(Id, usize, usize)> {
        let mut found = Vec::new();
        let is_unused = |id: &&Id| self[**id].references == 0 && self[**id].weight > 0.0;
        for (id, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.references > 0) {
            for (way, own) in node.ways.iter().enumerate().skip(1) {
                let below = own
                    .children
                    .iter()
                    .filter(|&&child| self[child].references == 0)
                    .flat_map(|&child| &self[child].ways[0].children);
                found.extend(own.children.iter().chain(below).filter(is_unused).map(|&shared| (shared, id, way)));
            }
        }
        found.sort_unstable();
        found.dedup_by_key(|(shared, id, _)| (*shared, *id));
        found
    }

    /// Tries what pays only if several nodes change together, such as a constant in a register.
    fn try_sharing(&mut self) {
        for users in self.sharable().chunk_by(|a, b| a.0 == b.0).filter(|users| users.len() > 1) {
            let shared = [users[0].0];
            self.log.clear();
            let Some(mut change) = self.refer(&shared, 1, MOST_TOUCHED) else {
                self.undo();
                continue;
            };
            let mut changed = Vec::new();
            for &(_, id, way) in users {
                if let Some(own) =
                    (self.nodes[id].references > 0).then(|| self.switch(id, way, MOST_TOUCHED, -NOISE)).flatten()
                {
                    change += own;
                    changed.push((id, way));
                }
            }
            if change + self.refer(&shared, -1, usize::MAX).unwrap_or(0.0) > -NOISE {
                changed.into_iter().rev().for_each(|(id, way)| _ = self.switch(id, way, usize::MAX, f32::INFINITY));
            }
        }
    }
}
