//! The data flow of a superblock, and the journal of its changes.

use super::alu::{Alu, DefId, Defs};
use super::operation::{Body, Content, Def, Op, OpId, Position, SPACING};
use crate::analysis::RegisterSet;
use lanesmith_isa::{Register, Target};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

pub(super) enum Undo {
    Op(OpId, Option<Op>),
    Def(DefId, Def),
}

pub(crate) struct Code {
    pub target: Target,
    /// The registers that a definition may be moved to.
    pub available: RegisterSet,
    defs: Vec<Def>,
    ops: Vec<Option<Op>>,
    pub(super) order: BTreeMap<Position, OpId>,
    /// The definitions in each register, by their start.
    pub(super) occupants: FxHashMap<Register, BTreeSet<(Position, DefId)>>,
    /// Every definition that has had each content. Some may be gone.
    holders: FxHashMap<Content, Vec<DefId>>,
    /// The state before each change since the last commit.
    pub(super) journal: Vec<Undo>,
    /// The lines whose instructions have changed.
    pub(super) changed_lines: BTreeSet<usize>,
}

impl Code {
    pub(super) fn empty(target: &Target, available: RegisterSet) -> Self {
        let (defs, ops, order, occupants, holders, journal, changed_lines) = Default::default();
        Self { target: *target, available, defs, ops, order, occupants, holders, journal, changed_lines }
    }

    pub fn def(&self, id: DefId) -> &Def {
        &self.defs[id.0 as usize]
    }

    pub fn get(&self, id: OpId) -> Option<&Op> {
        self.ops[id.0 as usize].as_ref()
    }

    pub fn op(&self, id: OpId) -> &Op {
        self.get(id).expect("the operation exists")
    }

    /// The ALU operations, in their order.
    pub fn editable(&self) -> Vec<OpId> {
        self.order.values().copied().filter(|&id| self.op(id).alu().is_some()).collect()
    }

    /// The definitions with this content that start before a position, the latest first.
    pub fn holders(&self, content: Content, before: Position) -> impl Iterator<Item = DefId> {
        const MAX_HOLDERS: usize = 8;
        let all = self.holders.get(&content).map_or(&[][..], Vec::as_slice);
        let earlier = all[..all.partition_point(|&def| self.def(def).start < before)].iter().rev().take(MAX_HOLDERS);
        earlier.copied().filter(move |&def| self.def(def).exists() && self.def(def).content == Some(content))
    }

    pub fn add_def(&mut self, def: Def) -> DefId {
        let id = DefId(self.defs.len() as u32);
        self.defs.push(Def { is_live_in: false, content: None, ..def.clone() });
        self.change_def(id, |new| *new = def);
        id
    }

    pub fn change_def(&mut self, id: DefId, change: impl FnOnce(&mut Def)) {
        let mut def = self.def(id).clone();
        change(&mut def);
        let before = self.store_def(id, def);
        self.journal.push(Undo::Def(id, before));
    }

    fn store_def(&mut self, id: DefId, def: Def) -> Def {
        let key = |def: &Def| (def.is_placed && def.exists()).then_some((def.register, def.start));
        let filed = |def: &Def| def.content.filter(|_| def.exists()).map(|content| (content, def.start));
        let before = std::mem::replace(&mut self.defs[id.0 as usize], def);
        let (def, defs) = (&self.defs[id.0 as usize], &self.defs);
        if key(&before) != key(def) {
            key(&before)
                .inspect(|&(register, start)| _ = self.occupants.entry(register).or_default().remove(&(start, id)));
            key(def).inspect(|&(register, start)| _ = self.occupants.entry(register).or_default().insert((start, id)));
        }
        if let Some((content, start)) = filed(def).filter(|&new| Some(new) != filed(&before)) {
            let all = self.holders.entry(content).or_default();
            let at = all.partition_point(|other| defs[other.0 as usize].start <= start);
            if at == 0 || all[at - 1] != id {
                all.insert(at, id);
            }
        }
        before
    }

    fn store_op(&mut self, id: OpId, op: Option<Op>) -> Option<Op> {
        let before = std::mem::replace(&mut self.ops[id.0 as usize], op);
        before.iter().for_each(|before| _ = self.order.remove(&before.position));
        self.order.extend(self.ops[id.0 as usize].as_ref().map(|op| (op.position, id)));
        before
    }

    pub fn add_op(&mut self, op: Op) -> OpId {
        let id = OpId(self.ops.len() as u32);
        self.ops.push(None);
        self.replace_op(id, Some(op));
        id
    }

    /// Changes or removes an operation, and brings its definitions up to date.
    pub(super) fn replace_op(&mut self, id: OpId, op: Option<Op>) {
        let lists = |op: Option<&Op>| op.map(|op| (op.reads(), op.writes(), op.position)).unwrap_or_default();
        let ((mut lost, written, _), (mut gained, writes, position)) = (lists(self.get(id)), lists(op.as_ref()));
        let before = self.store_op(id, op);
        self.journal.push(Undo::Op(id, before));
        lost.retain(|def| gained.iter().position(|other| other == def).map(|at| gained.swap_remove(at)).is_none());
        for def in lost {
            let mut uses = self.def(def).uses.clone();
            uses.remove(uses.iter().rposition(|&user| user == id).expect("a reader is listed"));
            let last_use = uses.iter().filter_map(|&user| self.get(user)).map(|user| user.position).max().unwrap_or(0);
            self.change_def(def, |def| (def.uses, def.last_use) = (uses, last_use));
        }
        for def in gained {
            self.change_def(def, |def| {
                def.uses.push(id);
                def.last_use = def.last_use.max(position);
            });
        }
        if written != writes {
            written.into_iter().for_each(|def| self.change_def(def, |def| def.producer = None));
            writes
                .into_iter()
                .for_each(|def| self.change_def(def, |def| (def.producer, def.start) = (Some(id), position)));
        }
    }

    /// Adds an operation after all others, for good. It takes constant time, however often its operands are read.
    pub(super) fn append(&mut self, op: Op) {
        let (id, position) = (OpId(self.ops.len() as u32), op.position);
        for def in op.reads() {
            let def = &mut self.defs[def.0 as usize];
            def.uses.push(id);
            def.last_use = position;
        }
        for def in op.writes() {
            self.store_def(def, Def { producer: Some(id), start: position, ..self.def(def).clone() });
        }
        self.ops.push(None);
        self.store_op(id, Some(op));
        self.journal.clear();
    }

    pub fn change_alu(&mut self, id: OpId, change: impl FnOnce(&mut Alu)) {
        let mut op = self.op(id).clone();
        if let Body::Alu(alu) = &mut op.body {
            change(alu);
        }
        self.replace_op(id, Some(op));
    }

    /// The other half of a VOPD pair.
    pub(super) fn partner(&self, id: OpId) -> Option<OpId> {
        let op = self.op(id);
        op.alu()?.half?;
        let neighbours =
            self.order.range(..op.position).next_back().into_iter().chain(self.order.range(op.position + 1..).next());
        neighbours
            .map(|(_, &other)| other)
            .find(|&other| self.op(other).line == op.line && self.op(other).alu().is_some_and(|alu| alu.half.is_some()))
    }

    /// Makes two single instructions of a VOPD pair.
    pub fn unpair(&mut self, id: OpId) {
        if let Some(partner) = self.partner(id) {
            [id, partner].into_iter().for_each(|half| self.change_alu(half, |alu| alu.half = None));
        }
    }

    pub fn is_dead(&self, id: OpId) -> bool {
        self.get(id)
            .is_some_and(|op| op.alu().is_some() && op.writes().iter().all(|&def| self.def(def).uses.is_empty()))
    }

    /// Removes an operation if nothing reads it, and then those that only it read.
    pub fn remove_if_dead(&mut self, id: OpId) {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            if self.is_dead(id) {
                pending.extend(self.op(id).reads().iter().filter_map(|&def| self.def(def).producer));
                self.unpair(id);
                self.replace_op(id, None);
            }
        }
    }

    /// Makes every reader of one definition read another.
    pub fn forward(&mut self, from: DefId, to: DefId) {
        while let Some(&user) = self.def(from).uses.last().filter(|_| from != to) {
            let (mut op, redirect) =
                (self.op(user).clone(), |def: &mut DefId| *def = if *def == from { to } else { *def });
            match &mut op.body {
                Body::Alu(alu) => alu.reads_mut().for_each(redirect),
                Body::Fixed { reads, .. } => reads.iter_mut().map(|(def, ..)| def).for_each(redirect),
            }
            self.replace_op(user, Some(op));
        }
    }

    /// Free positions just before an operation, in rising order.
    pub fn positions_before(&self, position: Position) -> impl Iterator<Item = Position> + use<> {
        const MAX_INSERTED: u64 = 31;
        let previous = self.order.range(..position).next_back().map_or(0, |(&previous, _)| previous);
        let step = (position - previous).min(SPACING / 4) / (MAX_INSERTED + 1);
        (1..=MAX_INSERTED).rev().filter(move |_| step > 0).map(move |count| position - count * step)
    }

    pub fn new_defs(&mut self, like: Register, count: u8) -> Defs {
        (0..count).map(|_| self.add_def(Def::new(like, like == Register::SCC))).collect()
    }

    /// A point that [`roll_back`](Self::roll_back) can return to.
    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    pub fn roll_back(&mut self, mark: usize) {
        for undo in self.journal.split_off(mark).into_iter().rev() {
            match undo {
                Undo::Op(id, op) => _ = self.store_op(id, op),
                Undo::Def(id, def) => _ = self.store_def(id, def),
            }
        }
    }
}
