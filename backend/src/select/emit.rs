//! Writes out the chosen cover, depth first from each store and result. Loads come as early as a
//! budget of registers allows, and otherwise when they are needed.

use super::cover::{Cover, Id, Kind};
use crate::code::{Access, Code, Operation, Tuple};
use crate::legalise::Transfer;
use crate::stack::with_enough_stack;
use lanesmith_bits::{Term, Word};
use lanesmith_isa::{Flag, Unit};
use lanesmith_patterns::{Rule, Step, Value};
use smallvec::SmallVec;

/// The words that may be loaded ahead of their first use, into vector and into scalar registers.
const MAX_AHEAD: [u32; 2] = [48, 32];

struct Emitter<'c, 'a, 'w> {
    cover: &'c Cover<'a>,
    transfers: &'c [Transfer<'w>],
    /// The base, index and data of each transfer.
    operands: Vec<[Tuple; 3]>,
    /// The operation of each step, and of each transfer, once it is emitted.
    steps: Vec<Option<u32>>,
    issued: Vec<Option<u32>>,
    /// Whether each load is still ahead of its first use, and for each register file the words of all such loads.
    is_ahead: Vec<bool>,
    ahead: [u32; 2],
    /// The step whose flag is in SCC, and its operation.
    scc: Option<(Id, u32)>,
    code: Code,
    rules: Vec<Option<&'a Rule>>,
}

/// Gives the code, and the rule of each operation. `roots` has the nodes of `results` results, and then those of the
/// transfers.
pub(super) fn emit<'a>(
    cover: &Cover<'a>,
    transfers: &[Transfer],
    roots: &[Id],
    results: usize,
) -> (Code, Vec<Option<&'a Rule>>) {
    let (results, mut rest) = (&roots[..results], roots[results..].iter());
    let mut tuple = |terms: &[Term]| -> Tuple {
        let words = terms
            .iter()
            .zip(rest.by_ref())
            .flat_map(|(term, id)| (0..term.width().div_ceil(32)).map(move |word| 2 * id + word));
        words.map(Value::Input).collect()
    };
    let mut emitter = Emitter {
        cover,
        transfers,
        operands: transfers
            .iter()
            .map(|transfer| [transfer.base.as_slice(), transfer.index.as_slice(), &transfer.data].map(&mut tuple))
            .collect(),
        steps: vec![None; cover.nodes.len()],
        issued: vec![None; transfers.len()],
        is_ahead: vec![false; transfers.len()],
        ahead: [0; 2],
        scc: None,
        code: Code::default(),
        rules: Vec::new(),
    };
    let mut next_load = 0;
    for index in (0..transfers.len()).filter(|&index| transfers[index].shape.store || transfers[index].shape.volatile) {
        emitter.load_ahead(&mut next_load, index);
        emitter.transfer(index);
    }
    emitter.load_ahead(&mut next_load, transfers.len());
    emitter.code.outputs = results.iter().map(|&id| emitter.value(Value::Input(2 * id))).collect();
    (emitter.code, emitter.rules)
}

impl<'a> Emitter<'_, 'a, '_> {
    fn push(&mut self, operation: Operation, rule: Option<&'a Rule>) -> u32 {
        self.rules.push(rule);
        self.code.push(operation);
        self.rules.len() as u32 - 1
    }

    fn load_ahead(&mut self, next: &mut usize, end: usize) {
        for index in *next..end {
            let shape = self.transfers[index].shape;
            let (file, words) = (usize::from(shape.unit == Unit::Scalar), u32::from(shape.words()));
            if self.issued[index].is_none() {
                if self.ahead[file] + words > MAX_AHEAD[file] {
                    return;
                }
                self.transfer(index);
                (self.is_ahead[index], self.ahead[file]) = (true, self.ahead[file] + words);
            }
            *next = index + 1;
        }
    }

    fn transfer(&mut self, index: usize) -> u32 {
        if let Some(operation) = self.issued[index] {
            return operation;
        }
        let (transfer, words) = (&self.transfers[index], std::mem::take(&mut self.operands[index]));
        let [data, base, address] = [2, 0, 1].map(|tuple| words[tuple].iter().map(|&word| self.value(word)).collect());
        transfer.follows.iter().for_each(|&load| _ = self.transfer(load));
        let operation =
            self.push(Operation::Memory(Box::new(Access { shape: transfer.shape, base, index: address, data })), None);
        *self.issued[index].insert(operation)
    }

    /// Follows needs to a constant, a word of a leaf, or a result of a step.
    fn resolved(&self, mut value: Value) -> Value {
        while let Value::Input(word) = value
            && let Kind::Need = self.cover[word / 2].kind
        {
            value = self.cover[word / 2].alternatives[0].outputs[word as usize % 2];
        }
        value
    }

    fn value(&mut self, value: Value) -> Value {
        match self.resolved(value) {
            Value::Input(word) => match self.cover[word / 2].kind {
                Kind::Loaded(index, loaded_word) => {
                    let (shape, operation) = (self.transfers[index].shape, with_enough_stack(|| self.transfer(index)));
                    if std::mem::take(&mut self.is_ahead[index]) {
                        self.ahead[usize::from(shape.unit == Unit::Scalar)] -= u32::from(shape.words());
                    }
                    Value::Word(operation, loaded_word)
                }
                Kind::Input(index) => Value::Input(index),
                _ => unreachable!("only leaves are left"),
            },
            value => value.step().map_or(value, |id| value.with_step(self.step(id as Id) as usize)),
        }
    }

    fn step_of(&self, id: Id) -> (Step, Option<&'a Rule>) {
        let Kind::Step(step, rule) = &self.cover[id].kind else { unreachable!("a result names a step") };
        (**step, *rule)
    }

    /// The step that sets the SCC which this one reads.
    fn scc_source(&self, step: &Step) -> Option<Id> {
        self.resolved(step.flag).step().filter(|_| step.form.opcode.row.reads == Some(Flag::Scc)).map(|id| id as Id)
    }

    fn step(&mut self, id: Id) -> u32 {
        self.steps[id as usize].unwrap_or_else(|| {
            with_enough_stack(|| self.operands_of(id));
            self.issue(id)
        })
    }

    /// Emits the operands of a step, the most expensive first, since its result takes only one register while the
    /// others are computed. A cheap mask comes last, so that VCC is soon free again. The step that sets SCC is left to
    /// `issue`.
    fn operands_of(&mut self, id: Id) {
        const CHEAP: f32 = 6.0;
        let (step, _) = self.step_of(id);
        let scc = self.scc_source(&step);
        let rank =
            |value: &Value| self.resolved(*value).step().map_or(0, |id| (self.cover[id as Id].flow() / CHEAP) as u32);
        let mut words: SmallVec<[Value; 8]> = step.uses().filter(|&word| scc.is_none() || word != step.flag).collect();
        words.sort_by_key(|word| std::cmp::Reverse(rank(word)));
        scc.into_iter().for_each(|source| self.operands_of(source));
        words.into_iter().for_each(|word| _ = self.value(word));
    }

    /// Emits a step whose operands are ready. The step that sets its SCC is emitted just before, again if SCC was
    /// clobbered.
    fn issue(&mut self, id: Id) -> u32 {
        let (step, rule) = self.step_of(id);
        let flag = match (self.scc_source(&step), self.scc) {
            (Some(source), Some((holder, operation))) if source == holder => Value::Flag(operation),
            (Some(source), _) => Value::Flag(self.issue(source)),
            (None, _) => self.value(step.flag),
        };
        let step = Step { flag, ..Step { flag: Value::Undefined, ..step }.map(|value| self.value(value)) };
        let operation = self.push(Operation::Alu(step), rule);
        if step.form.opcode.row.writes == Some(Flag::Scc) {
            self.scc = Some((id, operation));
        }
        self.steps[id as usize].get_or_insert(operation);
        operation
    }
}
