//! Makes the registers fit again after an edit, by renaming the definitions that are in each other's way.

use super::alu::DefId;
use super::operation::{Body, OpId, Position};
use super::ssa::{Code, Undo};
use itertools::Itertools;
use lanesmith_isa::{Instruction, Register};
use smallvec::{SmallVec, smallvec};

/// The most definitions that tuples and tied operands may bind together, and the most readers of one that is renamed.
const MAX_GROUP: usize = 12;
const MAX_READERS: usize = 64;
/// The most definitions that are moved out of the way of one.
const MAX_EVICTED: usize = 3;

/// Definitions that move as one, each with its distance from the first.
type Group = SmallVec<[(DefId, i32); 4]>;

impl Code {
    /// The other definitions that hold a register somewhere between a definition's start and `end`.
    fn rivals(&self, id: DefId, register: Register, end: Position) -> impl Iterator<Item = DefId> {
        let (start, all) = (self.def(id).start, self.occupants.get(&register));
        let split = (start, DefId(0));
        let earlier = all.into_iter().flat_map(move |all| all.range(..split).rev().take(2));
        let later = all
            .into_iter()
            .flat_map(move |all| all.range(split..).take_while(move |(at, _)| *at < end || *at == start));
        earlier
            .filter(move |(_, other)| self.def(*other).end() > start)
            .chain(later)
            .map(|(_, other)| *other)
            .filter(move |&other| other != id)
    }

    /// Whether a definition is still in its register at a position.
    pub fn survives_until(&self, id: DefId, position: Position) -> bool {
        self.def(id).is_placed && self.rivals(id, self.def(id).register, position).next().is_none()
    }

    /// The registers in which the code that is not edited has the definition.
    fn anchors(&self, id: DefId) -> impl Iterator<Item = Register> {
        let def = self.def(id);
        let fixed = def.uses.iter().flat_map(|&user| match &self.op(user).body {
            Body::Fixed { reads, .. } => &reads[..],
            Body::Alu(_) => &[],
        });
        def.is_pinned
            .then_some(def.register)
            .into_iter()
            .chain(fixed.filter(move |read| read.0 == id).map(|read| read.1))
    }

    fn fits(&self, id: DefId) -> bool {
        let def = self.def(id);
        !def.exists() || self.survives_until(id, def.end()) && self.anchors(id).all(|anchor| anchor == def.register)
    }

    fn touching(&self, id: DefId) -> impl Iterator<Item = OpId> {
        self.def(id).producer.into_iter().chain(self.def(id).uses.iter().copied())
    }

    fn encoded(&self, id: OpId) -> Option<Instruction> {
        let encode =
            |id| self.op(id).alu()?.encoded(|def| self.def(def).register, self.op(id).knows_mode, &self.target);
        let (instruction, Some(partner)) = (encode(id)?, self.partner(id)) else { return encode(id) };
        let (other, is_first) = (encode(partner)?, self.op(id).alu()?.half == Some(0));
        let (x, y) = if is_first { (&instruction, &other) } else { (&other, &instruction) };
        // Both halves read before either writes.
        let is_independent =
            |reader: OpId, writer| self.op(reader).reads().iter().all(|&def| self.def(def).producer != Some(writer));
        (x.pairs_with(y, &self.target).is_ok() && is_independent(id, partner) && is_independent(partner, id))
            .then_some(instruction)
    }

    /// An operation with a definition that has no register yet is judged later.
    fn is_encodable(&self, id: OpId) -> bool {
        let op = self.op(id);
        op.alu().is_none()
            || op.reads().iter().chain(&op.writes()).any(|&def| !self.def(def).is_placed)
            || self.encoded(id).is_some()
    }

    fn group_of(&self, first: DefId) -> Option<Group> {
        let (mut group, mut next): (Group, _) = (smallvec![(first, 0)], 0);
        while let Some(&(def, offset)) = group.get(next) {
            if group.len() > MAX_GROUP || self.def(def).uses.len() > MAX_READERS {
                return None;
            }
            let mut bound = Group::new();
            for alu in self.touching(def).filter_map(|op| self.op(op).alu()) {
                for tuple in alu.read_tuples().chain(alu.written_tuples()) {
                    let at = tuple.iter().position(|&member| member == def);
                    bound.extend(at.into_iter().flat_map(|at| tuple.iter().copied().zip(offset - at as i32..)));
                }
                let tied = alu.tied().zip(alu.destination.first().copied()).map(<[DefId; 2]>::from);
                bound.extend(
                    tied.filter(|pair| pair.contains(&def)).into_iter().flatten().map(|member| (member, offset)),
                );
            }
            for (member, offset) in bound {
                match group.iter().find(|(known, _)| *known == member) {
                    Some(&(_, known)) if known != offset => return None,
                    Some(_) => {}
                    None => group.push((member, offset)),
                }
            }
            next += 1;
        }
        Some(group)
    }

    /// Moves a group so that its first definition lies at `base`. The definitions in its way are moved too, if `evicts`.
    fn move_group(&mut self, group: &Group, base: i32, evicts: bool) -> bool {
        let mut places = SmallVec::<[_; 4]>::new();
        for &(id, offset) in group {
            let def = self.def(id);
            let Some(index) = u16::try_from(base + offset).ok().filter(|&index| index < Register::FIRST_ACCUMULATOR)
            else {
                return false;
            };
            let register = Register { index, ..def.register };
            let is_allowed = self.available.contains(register)
                || def.is_placed && register == def.register
                || self.anchors(id).any(|anchor| anchor == register);
            let is_free =
                || self.rivals(id, register, def.end()).all(|rival| group.iter().any(|(member, _)| *member == rival));
            if !is_allowed || def.is_pinned && register != def.register || !evicts && !is_free() {
                return false;
            }
            places.push((id, register));
        }
        let mark = self.mark();
        places
            .iter()
            .for_each(|&(id, register)| self.change_def(id, |def| (def.register, def.is_placed) = (register, true)));
        let in_the_way = places.iter().flat_map(|&(id, register)| self.rivals(id, register, self.def(id).end()));
        let evicted: Vec<_> = in_the_way.take(MAX_EVICTED + 1).collect();
        let succeeds = evicted.len() <= if evicts { MAX_EVICTED } else { 0 }
            && evicted.into_iter().all(|rival| self.fits(rival) || self.place(rival, false))
            && places.iter().all(|&(id, register)| self.def(id).register == register && self.fits(id))
            && places.iter().all(|&(id, _)| self.touching(id).all(|op| self.is_encodable(op)));
        if !succeeds {
            self.roll_back(mark);
        }
        succeeds
    }

    /// Finds registers for the group of a definition, trying first those that its members have.
    fn place(&mut self, id: DefId, may_evict: bool) -> bool {
        let Some(group) = self.group_of(id) else { return false };
        let base_for = |register: Register, offset| i32::from(register.index) - offset;
        let anchored =
            group.iter().flat_map(|&(member, offset)| self.anchors(member).map(move |anchor| base_for(anchor, offset)));
        let present = group
            .iter()
            .filter(|(member, _)| self.def(*member).is_placed)
            .map(|&(member, offset)| base_for(self.def(member).register, offset));
        let (near, others): (Vec<_>, Vec<_>) = match anchored.take(1).collect_vec() {
            anchored if !anchored.is_empty() => (anchored, Vec::new()),
            _ => {
                let def = self.def(id);
                let is_mask =
                    def.producer.and_then(|op| self.op(op).alu()).is_some_and(|alu| alu.mask_out.contains(&id));
                let all = self.available.iter().filter(|register| register.file == def.register.file);
                // VCC gives a mask the short encodings.
                let (vcc, general): (Vec<_>, Vec<_>) =
                    all.partition(|register| register.overlaps(Register::VCC.spanning(2)));
                let others = vcc.into_iter().filter(|_| is_mask).chain(general);
                (present.unique().collect(), others.map(|register| base_for(register, 0)).collect())
            }
        };
        near.iter().chain(&others).any(|&base| self.move_group(&group, base, false))
            || may_evict && near.iter().any(|&base| self.move_group(&group, base, true))
    }

    fn changed_since(&self, mark: usize) -> (Vec<DefId>, Vec<OpId>) {
        let (mut defs, mut ops) = (Vec::new(), Vec::new());
        for undo in &self.journal[mark..] {
            match undo {
                Undo::Def(id, _) => defs.push(*id),
                Undo::Op(id, _) => ops.push(*id),
            }
        }
        defs.sort_unstable();
        defs.dedup();
        ops.sort_unstable();
        ops.dedup();
        ops.retain(|&op| self.get(op).is_some_and(|op| op.alu().is_some()));
        (defs, ops)
    }

    /// Gives all that has changed since a mark registers and encodings. After a failure, the caller rolls back.
    pub fn settle(&mut self, mark: usize) -> bool {
        let (mut defs, ops) = self.changed_since(mark);
        // A new temporary takes whatever the others leave.
        defs.sort_by_key(|&def| !self.def(def).is_placed);
        if !defs.into_iter().all(|def| self.fits(def) || self.place(def, true)) {
            return false;
        }
        for id in ops {
            let operands = self.op(id).writes().into_iter().chain(self.op(id).reads());
            if !self.is_encodable(id) && !operands.into_iter().any(|def| self.place(def, true)) {
                self.unpair(id);
            }
        }
        let (defs, mut ops) = self.changed_since(mark);
        let was_in = |id| {
            self.journal[mark..].iter().find_map(|undo| {
                if let Undo::Def(def, before) = undo { (*def == id).then_some(before.register) } else { None }
            })
        };
        let renamed = defs.iter().filter(|&&def| was_in(def) != Some(self.def(def).register));
        ops.extend(renamed.flat_map(|&def| self.touching(def)).filter(|&op| self.op(op).alu().is_some()));
        for id in ops {
            let Some(instruction) = self.encoded(id) else { return false };
            if self.op(id).alu().is_some_and(|alu| alu.instruction.as_ref() != Some(&instruction)) {
                self.change_alu(id, |alu| alu.instruction = Some(instruction));
            }
        }
        defs.into_iter().all(|def| self.fits(def))
    }
}
