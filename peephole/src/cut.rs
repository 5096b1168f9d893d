//! The windows that end at one instruction, and how each is tied to the code around it.

use crate::code::{Alu, Code, DefId, Defs, OpId, Source};
use crate::demand::Demands;
use crate::window::{Input, Window, is_exact};
use itertools::Itertools;
use lanesmith_isa::{Cost, Form, Predicate, Target, Traits, op};
use lanesmith_patterns::{Sequence, Step, Value};
use smallvec::{SmallVec, smallvec};

/// Every connected set of up to this many instructions is a window. Larger ones are the whole cone that dies with the root.
const MAX_ENUMERATED: usize = 4;
const MAX_CONE: usize = 10;
/// The largest cone at a root that is in no other cone.
const MAX_WHOLE_CONE: usize = 40;
const MAX_WINDOWS: usize = 24;

/// In the order of the code, so the root is last.
pub(crate) type Members = SmallVec<[OpId; 8]>;

/// A register's word, or a whole lane mask.
#[derive(Clone)]
pub(crate) struct Port {
    pub defs: Defs,
    pub is_mask: bool,
}

pub(crate) struct Cut {
    pub root: OpId,
    pub window: Window,
    pub inputs: SmallVec<[Port; 6]>,
    pub outputs: SmallVec<[Port; 2]>,
    /// The steps that stay because other code reads them, with their instructions.
    pub shared: SmallVec<[(usize, OpId); 2]>,
    /// The cost of the other instructions.
    pub freed: Cost,
    /// Whether it computes a lane mask as words, and so may be replaced only by logic on whole masks.
    pub is_mask_logic: bool,
}

/// Whether the checker can follow every step lane by lane.
pub(crate) fn is_mask_logic(sequence: &Sequence, target: &Target) -> bool {
    sequence.steps.iter().all(|step| {
        let row = &step.form.opcode.row;
        let is_uniform = |value| !matches!(value, Value::Constant(bits) if bits != 0 && bits != u32::MAX);
        row.is(Traits::BITWISE)
            && row.reads.is_none()
            && step.result_words() == target.mask_registers()
            && step.uses().all(is_uniform)
    })
}

/// The instruction, if a window may hold it.
pub(crate) fn as_member(code: &Code, id: OpId) -> Option<&Alu> {
    let op = code.get(id)?;
    op.alu().filter(|alu| is_exact(&alu.form, op.knows_mode))
}

fn is_read_only_by(code: &Code, id: OpId, readers: &[OpId]) -> bool {
    code.op(id).writes().iter().all(|&def| code.def(def).uses.iter().all(|user| readers.contains(user)))
}

fn producers(code: &Code, members: &[OpId]) -> Members {
    let mut found = Members::new();
    for def in members.iter().flat_map(|&member| code.op(member).reads()) {
        let producer = code.def(def).producer.filter(|op| !members.contains(op) && !found.contains(op));
        found.extend(producer.filter(|&op| as_member(code, op).is_some()));
    }
    found
}

pub(crate) fn joined(code: &Code, members: &[OpId], added: OpId) -> Members {
    let mut members = Members::from(members);
    members.insert(members.partition_point(|&member| code.op(member).position < code.op(added).position), added);
    members
}

/// Whether the instruction has several results, of which those that other code reads could be computed at the root.
fn can_sink(code: &Code, id: OpId, members: &[OpId]) -> bool {
    let (root, alu) = (code.op(members[members.len() - 1]), code.op(id).alu().expect("a member is an ALU instruction"));
    let outside = |def: &DefId| code.def(*def).uses.iter().filter(|user| !members.contains(user));
    let flags = || alu.mask_out.iter().chain(&alu.scc_out);
    let has_several =
        alu.destination.len() > 1 || !alu.destination.is_empty() && flags().any(|&def| !code.def(def).uses.is_empty());
    has_several
        && root.alu().is_some_and(|root| root.form.opcode.row.is_scalar() == alu.form.opcode.row.is_scalar())
        && flags().all(|def| outside(def).next().is_none())
        && alu.destination.iter().flat_map(outside).all(|&user| code.op(user).position > root.position)
}

/// The members that go with the root. With `sinks`, so do those whose results the window can give.
fn freed(code: &Code, members: &[OpId], sinks: bool) -> Members {
    let mut freed: Members = smallvec![members[members.len() - 1]];
    for &member in members.iter().rev().skip(1) {
        if is_read_only_by(code, member, &freed) || sinks && can_sink(code, member, members) {
            freed.push(member);
        }
    }
    freed
}

/// The sets of instructions that are worth trying at a root, each with whether results sink to the root.
pub(crate) fn windows_at(code: &Code, root: OpId) -> Vec<(Members, bool)> {
    let (mut sets, mut next): (Vec<Members>, _) = (vec![smallvec![root]], 0);
    while let Some(members) =
        sets.get(next).filter(|members| members.len() < MAX_ENUMERATED && sets.len() < MAX_WINDOWS).cloned()
    {
        for grown in producers(code, &members).into_iter().map(|producer| joined(code, &members, producer)) {
            let shared = grown.len() - freed(code, &grown, true).len();
            let is_promising = shared <= usize::from(grown.len() < MAX_ENUMERATED);
            sets.extend((is_promising && !sets.contains(&grown)).then_some(grown));
        }
        next += 1;
    }
    let is_whole = code
        .op(root)
        .writes()
        .iter()
        .flat_map(|&def| &code.def(def).uses)
        .all_equal_value()
        .map_or(true, |&user| as_member(code, user).is_none());
    let mut cone: Members = smallvec![root];
    for limit in [MAX_CONE].into_iter().chain(is_whole.then_some(MAX_WHOLE_CONE)) {
        while cone.len() < limit {
            let dies = |&producer: &OpId| {
                is_read_only_by(code, producer, &cone) || can_sink(code, producer, &joined(code, &cone, producer))
            };
            let Some(producer) = producers(code, &cone).into_iter().find(dies) else { break };
            cone = joined(code, &cone, producer);
        }
        sets.extend((!sets.contains(&cone)).then(|| cone.clone()));
    }
    let variants = |members: Members| {
        let sinks = freed(code, &members, true).len() > freed(code, &members, false).len();
        sinks.then(|| (members.clone(), true)).into_iter().chain([(members, false)])
    };
    sets.into_iter().flat_map(variants).collect()
}

struct Cutter<'a> {
    code: &'a Code,
    cut: Cut,
    /// The definitions inside the window, each with whether it is a part of a lane mask.
    inner: SmallVec<[(DefId, Value, bool); 12]>,
}

impl Cut {
    /// `None` if a flag goes in or out that no window can name.
    pub fn new(code: &Code, members: &[OpId], sinks: bool, demands: &mut Demands) -> Option<Self> {
        let (root, freed) = (members[members.len() - 1], freed(code, members, sinks));
        let window = Window { sequence: Sequence::default(), inputs: Vec::new(), demanded: Vec::new() };
        let cost = freed.iter().fold(Cost::default(), |sum, &id| sum + code.op(id).cost(&code.target));
        let cut = Self {
            root,
            window,
            inputs: SmallVec::new(),
            outputs: SmallVec::new(),
            shared: SmallVec::new(),
            freed: cost,
            is_mask_logic: false,
        };
        let mut cutter = Cutter { code, cut, inner: SmallVec::new() };
        for &member in members {
            let step = cutter.add(member)?;
            cutter.cut.shared.extend((!freed.contains(&member)).then_some((step, member)));
        }
        for &member in members.iter().filter(|member| freed.contains(member)) {
            let alu = code.op(member).alu()?;
            let is_live = |def: &DefId| code.def(*def).uses.iter().any(|user| !freed.contains(user));
            if alu.scc_out.iter().any(is_live) {
                return None;
            }
            for defs in [&alu.destination, &alu.mask_out].into_iter().filter(|defs| defs.iter().any(is_live)) {
                match cutter.find(defs[0])? {
                    (mask, true) => cutter.add_mask_output(defs, mask),
                    _ => defs.iter().filter(|def| is_live(def)).try_for_each(|&def| cutter.add_output(def, demands))?,
                }
            }
        }
        cutter.cut.is_mask_logic = cutter.inner.iter().any(|&(def, _, is_mask)| !is_mask && code.def(def).is_ballot);
        if cutter.cut.is_mask_logic && !is_mask_logic(&cutter.cut.window.sequence, &code.target) {
            return None;
        }
        // A shared instruction cannot read a result that is only computed later.
        let reads_freed = |&(_, id): &(usize, OpId)| {
            code.op(id).reads().iter().any(|&def| code.def(def).producer.is_some_and(|op| freed.contains(&op)))
        };
        (!cutter.cut.outputs.is_empty() && !cutter.cut.shared.iter().any(reads_freed)).then_some(cutter.cut)
    }
}

impl Cutter<'_> {
    fn find(&self, def: DefId) -> Option<(Value, bool)> {
        self.inner.iter().find(|(inner, ..)| *inner == def).map(|&(_, value, is_mask)| (value, is_mask))
    }

    fn input(&mut self, port: Port, input: Input) -> Value {
        let content = |port: &Port| self.code.def(port.defs[0]).content;
        let is_same = |(known, other): (&Port, &Input)| {
            known.is_mask == port.is_mask
                && *other == input
                && (known.defs == port.defs
                    || !port.is_mask && content(known).is_some() && content(known) == content(&port))
        };
        let index = self.cut.inputs.iter().zip(&self.cut.window.inputs).position(is_same).unwrap_or_else(|| {
            self.cut.inputs.push(port.clone());
            self.cut.window.inputs.push(input);
            self.cut.inputs.len() - 1
        });
        Value::Input(index as u32)
    }

    fn word(&mut self, id: DefId) -> Option<Value> {
        let def = self.code.def(id);
        match (self.find(id), def.constant()) {
            (Some((value, is_mask)), _) => (!is_mask).then_some(value),
            (None, Some(bits)) => Some(Value::Constant(bits)),
            (None, None) => {
                let input = Input { is_vector: def.register.is_vector(), ones: def.known.ones, zeros: def.known.zeros };
                Some(self.input(Port { defs: smallvec![id], is_mask: false }, input))
            }
        }
    }

    fn inner_mask(&self, defs: &Defs) -> Option<Value> {
        let (mask, _) = self.find(defs[0])?;
        defs.iter().all(|&def| self.find(def) == Some((mask, true))).then_some(mask)
    }

    /// A mask from outside comes in as a word that is compared with zero, since the table and the search take only words.
    fn mask(&mut self, defs: &Defs) -> Option<Value> {
        if defs.iter().any(|&def| self.find(def).is_some()) {
            return self.inner_mask(defs);
        }
        let word = self.input(Port { defs: defs.clone(), is_mask: true }, Input { is_vector: true, ones: 0, zeros: 0 });
        let test = Step::new(
            Form::plain(op::v_cmp_u32.comparing(Predicate::NotEqual), &self.code.target),
            &[Value::Constant(0), word],
        );
        let steps = &mut self.cut.window.sequence.steps;
        let index = steps.iter().position(|step| *step == test).unwrap_or_else(|| (steps.len(), steps.push(test)).0);
        Some(Value::Flag(index as u32))
    }

    /// Adds an instruction, and gives the index of its step.
    fn add(&mut self, id: OpId) -> Option<usize> {
        let (code, alu) = (self.code, self.code.op(id).alu()?);
        let (row, mut step) = (&alu.form.opcode.row, Step::new(alu.form, &[]));
        let of_compare = |source: &Source| match source {
            Source::Defs(defs) => self
                .inner_mask(defs)
                .filter(|_| code.def(defs[0]).producer.is_some_and(|op| code.op(op).exec == code.op(id).exec)),
            Source::Constant(_) => None,
        };
        // Such logic leaves the bits of the inactive lanes clear, as a comparison does.
        let is_monotone = matches!(
            alu.form.opcode.id,
            op::s_and_b32 | op::s_and_b64 | op::s_or_b32 | op::s_or_b64 | op::s_xor_b32 | op::s_xor_b64
        );
        if let Some(masks) = alu.sources.iter().map(of_compare).collect::<Option<Vec<_>>>().filter(|_| is_monotone) {
            step = Step { on_masks: true, ..Step::new(alu.form, &masks) };
        } else {
            for (index, source) in alu.sources.iter().enumerate() {
                for word in 0..step.source_words(index) {
                    step.sources[index][word] = match source {
                        Source::Constant(bits) => Value::Constant((bits >> (32 * word)) as u32),
                        Source::Defs(defs) => self.word(defs[word])?,
                    };
                }
            }
        }
        if !alu.mask_in.is_empty() {
            step.flag = self.mask(&alu.mask_in).filter(|_| !row.is(Traits::IMPLICIT_VCC))?;
        }
        alu.scc_in.iter().try_for_each(|&def| self.find(def).map(|(flag, _)| step.flag = flag))?;
        alu.old.iter().try_for_each(|&def| self.word(def).map(|old| step.old = old))?;
        let index = self.cut.window.sequence.steps.len() as u32;
        self.cut.window.sequence.steps.push(step);
        self.inner.extend(
            alu.destination
                .iter()
                .zip(0..)
                .map(|(&def, word)| (def, Value::Word(index, if step.on_masks { 0 } else { word }), step.on_masks)),
        );
        self.inner.extend(alu.mask_out.iter().map(|&def| (def, Value::Flag(index), true)));
        self.inner.extend(alu.scc_out.iter().filter(|_| !step.on_masks).map(|&def| (def, Value::Flag(index), false)));
        Some(index as usize)
    }

    fn add_output(&mut self, def: DefId, demands: &mut Demands) -> Option<()> {
        let (value, _) = self.find(def)?;
        self.cut.window.sequence.outputs.push(value);
        self.cut.window.demanded.push(Some(demands.of(self.code, def)).filter(|&bits| bits != 0).unwrap_or(u32::MAX));
        self.cut.outputs.push(Port { defs: smallvec![def], is_mask: false });
        Some(())
    }

    /// A mask goes out as 0 or 1.
    fn add_mask_output(&mut self, defs: &Defs, mask: Value) {
        let select = Step::new(op::v_cndmask_b32.form(&self.code.target), &[Value::Constant(0), Value::Constant(1)]);
        let value = self.cut.window.sequence.push(Step { flag: mask, ..select });
        self.cut.window.sequence.outputs.push(value);
        self.cut.window.demanded.push(u32::MAX);
        self.cut.outputs.push(Port { defs: defs.clone(), is_mask: true });
    }
}
