//! Turns a difference into a counterexample, with the inputs that flow into it.

use super::difference::{Aspect, Difference};
use super::trace::{Event, Kind, SCALAR_UNIT, Trace};
use lanesmith_bits::Bv;
use lanesmith_isa::{Action, Register, Space, Statement};
use lanesmith_proofs::Counterexample;
use std::collections::BTreeSet;

const MAX_INPUTS: usize = 16;

type Named = (String, Bv);

fn in_lane(lane: u32) -> String {
    if lane == SCALAR_UNIT { String::new() } else { format!(" in lane {lane}") }
}

fn register_name(register: Register, lane: u32) -> String {
    match register {
        Register::SCC => "scc".into(),
        Register::MODE => "mode".into(),
        _ if register.is_vector() => format!("{register}{}", in_lane(lane)),
        _ => register.to_string(),
    }
}

fn event_name(kind: Kind, lane: u32) -> String {
    let (what, space, size) = match kind {
        Kind::Load(space, size) => ("load", space, size),
        Kind::Store(space, size) => ("store", space, size),
        Kind::Atomic(space, size) => ("atomic", space, size),
        Kind::Signal | Kind::Barrier => return "a barrier".into(),
        Kind::Trap => return "a trap".into(),
        Kind::End => return "the end of the wave".into(),
        Kind::Return => return "the return".into(),
    };
    let size = if size == 4 { String::new() } else { format!("{size}-byte ") };
    format!("the {size}{}{what}{}", if space == Space::Shared { "LDS " } else { "" }, in_lane(lane))
}

fn words(registers: impl IntoIterator<Item = Register>) -> impl Iterator<Item = Register> {
    registers.into_iter().flat_map(Register::words)
}

/// The words that a statement reads and writes, with SCC and the destination that it keeps a part of.
fn operands(statement: &Statement) -> [Vec<Register>; 2] {
    let (mut reads, mut writes) = (statement.reads(), statement.writes());
    for instruction in statement.instructions() {
        reads.extend(instruction.reads_scc().then_some(Register::SCC));
        reads.extend(instruction.destination.filter(|_| instruction.form.keeps_destination()));
        writes.extend(instruction.writes_scc().then_some(Register::SCC));
    }
    [reads, writes].map(|registers| words(registers).collect())
}

/// One run, as one lane sees it.
struct View<'v> {
    trace: &'v Trace<'v>,
    lane: u32,
    place: &'v dyn Fn(u32) -> String,
}

impl View<'_> {
    fn statement(&self, step: usize) -> Option<&Statement> {
        self.trace.placed(step).statement.as_ref().ok()
    }

    fn writes(&self, step: usize) -> Vec<Register> {
        let is_active = self.trace.path[step].1 >> (self.lane % SCALAR_UNIT) & 1 != 0;
        let Some(statement) = self.statement(step) else { return Vec::new() };
        let [_, mut writes] = operands(statement);
        writes.retain(|word| is_active || !word.is_vector() || statement.writes_lane());
        writes
    }

    /// The words that decide this aspect of an event.
    fn causes(&self, event: &Event, position: usize, aspect: Aspect) -> Vec<Register> {
        let Some(statement) = self.statement(event.step) else { return Vec::new() };
        let stored: Vec<_> = words(statement.access().into_iter().flat_map(|access| access.stored())).collect();
        let earlier =
            self.trace.events[self.lane as usize][..position].iter().rev().take_while(|other| other.step == event.step);
        match (aspect, event.kind) {
            (Aspect::Data, Kind::Store(..)) => stored.get(earlier.count()).map_or(stored.clone(), |&word| vec![word]),
            (Aspect::Data, _) => stored,
            (Aspect::Address, _) => words(statement.reads()).filter(|word| !stored.contains(word)).collect(),
            (Aspect::Kind, _) => {
                let mut actions = (0..event.step).rev().filter_map(|step| self.statement(step)?.action());
                let branch = actions.find(|action| matches!(action, Action::Branch(_)));
                words(branch.into_iter().flat_map(Action::reads)).chain([Register::EXEC]).collect()
            }
        }
    }

    /// The loaded words and the registers on entry that flow into these words before a step, the nearest first.
    fn inputs(&self, causes: Vec<Register>, before: usize) -> Vec<Named> {
        let (mut live, mut inputs) = (BTreeSet::from_iter(causes), Vec::new());
        for step in (0..before).rev() {
            let writes = self.writes(step).into_iter().enumerate();
            let reached: Vec<_> = writes.filter(|(_, word)| live.remove(word)).collect();
            let Some(statement) = self.statement(step).filter(|_| !reached.is_empty()) else { continue };
            if statement.access().is_none() {
                let [reads, _] = operands(statement);
                live.extend(reads);
            }
            for (index, word) in reached.into_iter().filter(|_| statement.access().is_some()) {
                let lane = if word.is_vector() { self.lane % SCALAR_UNIT } else { SCALAR_UNIT };
                if let Some(Event { kind: Kind::Load(space, _), address, data, .. }) =
                    self.trace.events_at(lane, step).get(index)
                {
                    let memory = if *space == Space::Shared { "lds" } else { "memory" };
                    let place = (self.place)(self.trace.placed(step).line);
                    inputs.push((format!("{memory}[{:#x}] ({place})", address.bits()), data.exact()));
                }
            }
        }
        let on_entry = |word: Register| {
            let lane = if word.is_vector() { self.lane % SCALAR_UNIT } else { 0 };
            (register_name(word, lane), self.trace.registers.start.value(word, lane).exact())
        };
        live.into_iter().filter(|word| !word.is_null()).map(on_entry).chain(inputs).collect()
    }

    /// What the run did where it differs, the line of that, and its inputs.
    fn outcome(&self, difference: Difference) -> (Named, u32, Vec<Named>) {
        let trace = self.trace;
        let (name, value, step, inputs) = match difference {
            Difference::Event { lane, position, aspect } => {
                let event = &trace.events[lane as usize][position];
                let (name, value) = match (event_name(event.kind, lane), event.kind) {
                    (name, _) if aspect == Aspect::Data => (format!("data of {name}"), event.data.exact()),
                    (name, Kind::Signal | Kind::Barrier | Kind::Trap | Kind::End) => (name, Bv::new(1, 1)),
                    (name, _) => (format!("address of {name}"), event.address.exact()),
                };
                (name, value, event.step, self.inputs(self.causes(event, position, aspect), event.step))
            }
            Difference::Register { register, lane } => {
                let steps = trace.path.len();
                let written = (0..steps).rfind(|&step| self.writes(step).contains(&register));
                let value = trace.registers.get(register, lane).exact();
                (register_name(register, lane), value, written.unwrap_or(steps - 1), self.inputs(vec![register], steps))
            }
        };
        let line = trace.placed(step).line;
        ((format!("{name} ({})", (self.place)(line)), value), line, inputs)
    }
}

/// The counterexample, and the line of the new file that shows the difference.
pub(super) fn of(
    difference: Difference,
    traces: &[Trace; 2],
    place: &dyn Fn(usize, u32) -> String,
) -> (Counterexample, u32) {
    let lane = match difference {
        Difference::Register { register, .. } if !register.is_vector() => SCALAR_UNIT,
        Difference::Event { lane, .. } | Difference::Register { lane, .. } => lane,
    };
    let [(expected, _, old_inputs), (actual, line, new_inputs)] =
        [0, 1].map(|side| View { trace: &traces[side], lane, place: &|line| place(side, line) }.outcome(difference));
    let (target, exec) = (traces[0].registers.start.wave.target, traces[0].path[0].1);
    let partial =
        (exec.count_ones() < target.wave_size()).then(|| ("exec".to_owned(), Bv::new(target.wave_size(), exec.into())));
    // A word of memory is one input, whichever line loads it.
    let mut seen = BTreeSet::from([Register::EXEC.to_string(), Register::EXEC.word(1).to_string()]);
    let all = partial.into_iter().chain(old_inputs).chain(new_inputs);
    let inputs =
        all.filter(|(name, _)| seen.insert(name.split(" (").next().unwrap_or(name).to_owned())).take(MAX_INPUTS);
    let example = Counterexample {
        inputs: inputs.collect(),
        expected: vec![expected],
        actual: vec![actual],
        ..Default::default()
    };
    (example, line)
}
