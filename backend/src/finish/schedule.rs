//! Lowers high register pressure: an instruction that frees at least as many registers as it takes runs as soon as its
//! operands are ready.

use crate::code::Code;
use itertools::Itertools;
use lanesmith_isa::Flag;
use lanesmith_patterns::Value;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// With fewer live values there is nothing to gain.
const LOW_PRESSURE: usize = 32;
/// The most operations that are hoisted together.
const MAX_HOISTED: usize = 8;
const WAITING: usize = usize::MAX;

fn peak(code: &Code) -> usize {
    let mut live: rustc_hash::FxHashSet<_> = code.outputs.iter().copied().collect();
    let mut peak = 0;
    for (operation, index) in code.operations.iter().zip(0..code.operations.len() as u32).rev() {
        live.remove(&Value::Flag(index));
        (0..operation.result_words()).for_each(|word| _ = live.remove(&Value::Word(index, word)));
        live.extend(operation.uses().into_iter().filter(|value| value.step().is_some()));
        peak = peak.max(live.len());
    }
    peak
}

struct Scheduler<'c> {
    code: &'c Code,
    readers: FxHashMap<Value, Vec<usize>>,
    /// How many readers of each value have yet to run. An output keeps one more.
    left: FxHashMap<Value, usize>,
    places: Vec<usize>,
    order: Vec<usize>,
    scc: Value,
}

/// The code in an order with a lower peak of live values, if one is found.
pub(super) fn with_less_pressure(code: &Code) -> Option<Code> {
    let before =
        Some(code).filter(|code| code.operations.len() > LOW_PRESSURE).map(peak).filter(|&peak| peak > LOW_PRESSURE)?;
    let (readers, left, order, scc) = Default::default();
    let mut scheduler = Scheduler { code, readers, left, places: vec![WAITING; code.operations.len()], order, scc };
    for index in 0..code.operations.len() {
        for value in scheduler.operands(index) {
            scheduler.readers.entry(value).or_default().push(index);
            *scheduler.left.entry(value).or_default() += 1;
        }
    }
    code.outputs.iter().for_each(|output| *scheduler.left.entry(*output).or_default() += 1);
    let mut pending = Vec::new();
    for index in 0..code.operations.len() {
        scheduler.run(index, &mut pending);
        while let Some(candidate) = pending.pop() {
            scheduler
                .worth_hoisting(candidate)
                .into_iter()
                .flatten()
                .for_each(|early| scheduler.run(early, &mut pending));
        }
    }
    let code = code.reordered(&scheduler.order);
    (peak(&code) < before).then_some(code)
}

impl Scheduler<'_> {
    fn operands(&self, index: usize) -> SmallVec<[Value; 8]> {
        self.code.operations[index].uses().into_iter().filter(|value| value.step().is_some()).sorted().dedup().collect()
    }

    fn results(&self, index: usize) -> impl Iterator<Item = Value> + use<> {
        let words = (0..self.code.operations[index].result_words()).map(move |word| Value::Word(index as u32, word));
        words.chain([Value::Flag(index as u32)])
    }

    fn left(&self, value: Value) -> usize {
        self.left.get(&value).copied().unwrap_or(0)
    }

    /// Schedules an operation, and notes the operations that may be worth running next.
    fn run(&mut self, index: usize, pending: &mut Vec<usize>) {
        if self.places[index] != WAITING {
            return;
        }
        self.places[index] = self.order.len();
        self.order.push(index);
        if self.code.operations[index].step().is_some_and(|step| step.form.opcode.row.writes == Some(Flag::Scc)) {
            self.scc = Value::Flag(index as u32);
        }
        for value in self.operands(index) {
            self.left.entry(value).and_modify(|left| *left -= 1);
            if (1..=2).contains(&self.left(value)) {
                pending.extend(self.readers[&value].iter().filter(|&&reader| self.places[reader] == WAITING));
            }
        }
        pending.extend(self.results(index).filter_map(|result| self.readers.get(&result)).flatten());
    }

    /// Whether an operation may be hoisted. Accesses and readers of SCC stay, and no live SCC is clobbered.
    fn may_move(&self, index: usize) -> bool {
        self.code.operations[index].step().map(|step| &step.form.opcode.row).is_some_and(|row| {
            let clobbers_nothing = || self.left(Value::Flag(index as u32)) + self.left(self.scc) == 0;
            row.reads != Some(Flag::Scc) && (row.writes != Some(Flag::Scc) || clobbers_nothing())
        })
    }

    /// An operation with its unscheduled operands before it, if running them now takes no more registers than it frees.
    fn worth_hoisting(&self, root: usize) -> Option<SmallVec<[usize; MAX_HOISTED]>> {
        let (mut cone, mut reads, mut next) = (SmallVec::from_elem(root, 1), SmallVec::<[Value; 32]>::new(), 0);
        while let Some(&index) = cone.get(next) {
            if self.places[index] != WAITING || cone.len() > MAX_HOISTED || !self.may_move(index) {
                return None;
            }
            for value in self.operands(index) {
                cone.extend(value.step().filter(|step| self.places[*step] == WAITING && !cone.contains(step)));
                reads.push(value);
            }
            next += 1;
        }
        let survives = |value: &Value| self.left(*value) > reads.iter().filter(|&read| read == value).count();
        let is_there = |value: &&Value| value.step().is_some_and(|step| self.places[step] != WAITING);
        let frees = reads.iter().filter(is_there).unique().filter(|value| !survives(value)).count();
        let takes = cone.iter().flat_map(|&index| self.results(index)).filter(survives).count();
        cone.sort_unstable();
        (frees >= takes.max(1)).then_some(cone)
    }
}
