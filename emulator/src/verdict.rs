//! Decides whether a result depends on unwritten storage or on the order of the waves.
//!
//! A run only gathers suspicions. A dependence is a fault once a second run, with other contents or in another order,
//! has given another result.

use crate::decoded::Program;
use crate::finding::{Finding, FindingKind};
use crate::grid::{Grid, Schedule, Trace};
use crate::launch::Launch;
use crate::memory::{GlobalMemory, Region};
use crate::unwritten::{Fill, Origin};
use crate::wave::{Machine, Race, UndefinedUse, Use};
use lanesmith_bits::Simd;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

const MAX_NAMED_ACCESSES: usize = 16;

pub(crate) struct Judge<'j> {
    pub launch: &'j Launch<'j>,
    pub program: &'j Program<'j>,
    pub simd: Option<Simd>,
    pub open_results: Option<u64>,
    pub deadline: Instant,
    pub faults: Vec<Finding>,
    pub warnings: Vec<Finding>,
}

pub(crate) struct Run {
    pub memory: GlobalMemory,
    pub trace: Trace,
    schedule: Schedule,
}

/// How a second run ended, beside one that finished.
enum Difference {
    /// The first byte that differs, in the buffer of this index.
    Byte(usize, usize),
    Stop(Finding),
}

impl Run {
    /// The instructions after which a second run counts as endless.
    fn budget_of_another(&self) -> u64 {
        8 * self.trace.instructions + 1_000_000
    }

    pub fn region(&self, address: u64) -> &Region {
        self.memory.nearest(address).expect("each buffer has a region")
    }
}

impl Judge<'_> {
    /// Gives the run whose result stands.
    pub fn judge(&mut self) -> Run {
        let budget = AtomicU64::new(u64::MAX);
        let mut run = self.run(Schedule::Parallel, Fill::ZEROS, &budget);
        if !run.trace.suspicions.races.is_empty() {
            drop(run);
            let forward = || {
                let run = self.run(Schedule::Forward, Fill::ZEROS, &budget);
                budget.store(run.budget_of_another(), Relaxed);
                run
            };
            let backward;
            (run, backward) = rayon::join(forward, || self.run(Schedule::Backward, Fill::ZEROS, &budget));
            if run.trace.stop.is_none() {
                self.judge_order(&run, backward);
            }
        }
        if let Some((line, place)) = run.trace.suspicions.unbounded_flat_access {
            let reason = "M0 is unwritten, and LLVM's manual has it bound this access to LDS; it ran without a bound";
            self.warnings.push(Finding::new(FindingKind::Undefined, reason, line, place));
        }
        match run.trace.stop.clone() {
            Some(stop) => self.faults.push(with_suspects(stop, &run.trace)),
            None => self.judge_contents(&run),
        }
        run
    }

    fn run(&self, schedule: Schedule, fill: Fill, most_instructions: &AtomicU64) -> Run {
        let Self { launch, program, simd, deadline, .. } = *self;
        let memory = launch.memory(fill, program.global_granule, usize::MAX);
        let machine = Machine { program, memory: &memory, simd, fill, open_results: self.open_results };
        let groups = 0..launch.group_counts().iter().fold(1, |all: u64, &count| all.saturating_mul(count.into()));
        let trace = Grid { launch, machine, schedule, groups, deadline, most_instructions }.run();
        Run { memory, trace, schedule }
    }

    fn difference(&self, first: &Run, second: &Run) -> Option<Difference> {
        let in_buffers = || {
            self.launch.buffers().iter().enumerate().find_map(|(index, buffer)| {
                let pairs = first.region(buffer.address).words.iter().zip(&second.region(buffer.address).words);
                let changes =
                    pairs.map(|(a, b)| a.load(Relaxed) ^ b.load(Relaxed)).enumerate().filter(|(_, bits)| *bits != 0);
                let mut bytes = changes.flat_map(|(word, bits)| {
                    (0..4).filter(move |byte| bits >> (8 * byte) & 0xff != 0).map(move |byte| 4 * word + byte)
                });
                bytes.find(|&offset| !buffer.is_padding(offset)).map(|offset| Difference::Byte(index, offset))
            })
        };
        second.trace.stop.clone().map(Difference::Stop).or_else(in_buffers)
    }

    fn describe(&self, difference: &Difference) -> String {
        match difference {
            Difference::Byte(index, offset) => {
                format!("byte {offset} of arg{}", self.launch.buffers()[*index].argument)
            }
            Difference::Stop(stop) if stop.kind == FindingKind::Timeout => "whether the kernel ends".into(),
            Difference::Stop(stop) => format!("a fault ({})", stop.reason),
        }
    }

    /// Says so if a second run could not tell, and then gives `true`.
    fn is_inconclusive(&mut self, difference: &Option<Difference>, suspicion: &Finding) -> bool {
        let Some(Difference::Stop(stop)) = difference else { return false };
        let is_out_of_time = stop.kind == FindingKind::Timeout && Instant::now() > self.deadline;
        if is_out_of_time || stop.kind == FindingKind::Unsupported {
            let reason = format!(
                "a second run could not tell whether the result depends on {} ({})",
                suspicion.reason, stop.reason
            );
            self.faults.push(Finding { kind: stop.kind, reason, ..suspicion.clone() });
        }
        is_out_of_time || stop.kind == FindingKind::Unsupported
    }

    fn judge_order(&mut self, forward: &Run, backward: Run) {
        let mut races: Vec<_> =
            [forward, &backward].iter().flat_map(|run| &run.trace.suspicions.races).cloned().collect();
        races.sort_by_key(|race| (race.is_atomic, race.earlier.line.is_none()));
        let Some(first) = races.first() else { return };
        let (suspicion, has_atomics) =
            (with_other_races(order_finding(first), &races), races.iter().any(|race| race.is_atomic));
        // A group may wait for an earlier one, and then an order that starts it first says nothing.
        let compared = |second: Run| {
            let is_endless = second.trace.instructions > forward.budget_of_another() && second.trace.stop.is_some();
            self.difference(forward, &second).filter(|_| !is_endless)
        };
        let in_lockstep = || self.run(Schedule::Lockstep, Fill::ZEROS, &forward.budget_of_another().into());
        let difference = compared(backward).or_else(|| (!first.is_atomic).then(in_lockstep).and_then(compared));
        if self.is_inconclusive(&difference, &suspicion) {
            return;
        }
        let (cause, effect) = (&suspicion.reason, difference.as_ref().map(|difference| self.describe(difference)));
        let reason = match effect {
            None if first.is_atomic => return,
            None => format!("the result was the same in other orders of the waves, but may depend on {cause}"),
            Some(effect) if first.is_atomic => format!("{effect} depends on {cause}"),
            Some(effect) if has_atomics => {
                format!("{effect} depends on the order of atomics, or on a race between waves: {cause}")
            }
            Some(effect) => format!("{effect} depends on a race between waves: {cause}"),
        };
        // A lock may order the other accesses, and a right kernel may still give several results.
        let may_be_right = first.is_atomic || has_atomics && forward.trace.suspicions.may_lock;
        let is_fault = matches!(difference, Some(Difference::Stop(_))) || difference.is_some() && !may_be_right;
        (if is_fault { &mut self.faults } else { &mut self.warnings }).push(Finding { reason, ..suspicion });
    }

    fn judge_contents(&mut self, run: &Run) {
        let stored_in = |index: usize, offset: usize| {
            let buffer = &self.launch.buffers()[index];
            let store = run.region(buffer.address).undefined_store(offset).filter(|_| !buffer.is_padding(offset))?;
            Some(UndefinedUse { kind: Use::Data, origin: store.origin, line: store.line, place: store.place })
        };
        let mut buffers =
            self.launch.buffers().iter().enumerate().filter(|(_, buffer)| !run.region(buffer.address).is_all_defined());
        let left =
            buffers.find_map(|(index, buffer)| (0..buffer.bytes.len()).find_map(|offset| stored_in(index, offset)));
        let steering = run.trace.suspicions.undefined_uses.iter().find(|found| found.kind != Use::Data).copied();
        let Some(suspect) = steering.or(left) else { return };
        let most_instructions = &run.budget_of_another().into();
        let difference = Fill::OTHERS.into_iter().find_map(|fill| {
            let mut second = self.run(run.schedule, fill, most_instructions);
            if run.schedule == Schedule::Parallel && !second.trace.suspicions.races.is_empty() {
                second = self.run(Schedule::Forward, fill, most_instructions);
            }
            self.difference(run, &second)
        });
        let suspicion = contents_finding(match difference {
            Some(Difference::Byte(index, offset)) => stored_in(index, offset).unwrap_or(suspect),
            _ => suspect,
        });
        if self.is_inconclusive(&difference, &suspicion) {
            return;
        }
        match difference {
            Some(difference) => {
                let reason = format!("{} is undefined: it depends on {}", self.describe(&difference), suspicion.reason);
                self.faults.push(Finding { reason, ..suspicion });
            }
            None => {
                let reason =
                    format!("the result was the same for five contents, but may depend on {}", suspicion.reason);
                self.warnings.push(Finding { reason, ..suspicion });
            }
        }
    }
}

fn order_finding(Race { kind, line, place, location, earlier, is_atomic }: &Race) -> Finding {
    let other = format!(
        "{} {}",
        earlier.kind.noun(),
        if earlier.is_in_other_group { "of another group" } else { "of another wave" }
    );
    let finding = match is_atomic {
        true => {
            Finding::new(FindingKind::AtomicOrder, format!("the order of the atomics on {location}"), *line, *place)
        }
        false => Finding::new(
            FindingKind::Race,
            format!("the order of this {} and the {other} on {location}", kind.noun()),
            *line,
            *place,
        ),
    };
    earlier.line.into_iter().fold(finding, |finding, line| finding.with(line, format!("the {other}")))
}

/// The runs do not show which conflict changed the result, so each is listed.
fn with_other_races(mut finding: Finding, races: &[Race]) -> Finding {
    let mut named: Vec<_> =
        finding.at.iter().map(|(line, _)| *line).chain(finding.related.iter().map(|(line, _)| *line)).collect();
    for race in races.iter().filter(|race| !race.is_atomic) {
        for (line, kind) in
            [(race.line, race.kind)].into_iter().chain(race.earlier.line.map(|line| (line, race.earlier.kind)))
        {
            if !named.contains(&line) && named.len() < MAX_NAMED_ACCESSES {
                named.push(line);
                finding = finding.with(line, format!("this {} is unordered too, on {}", kind.noun(), race.location));
            }
        }
    }
    finding
}

fn contents_finding(UndefinedUse { kind, origin, line, place }: UndefinedUse) -> Finding {
    let how = match kind {
        Use::Address => "reaches this address",
        Use::Control => "decides what runs here",
        Use::Data => "reaches this store",
    };
    with_origin(Finding::new(FindingKind::Undefined, format!("{}, which {how}", origin.storage), line, place), origin)
}

fn with_origin(finding: Finding, origin: Origin) -> Finding {
    finding.with(origin.line, format!("the read of {}", origin.storage))
}

/// A fault may be the mere effect of an undefined address or branch before it.
fn with_suspects(stop: Finding, trace: &Trace) -> Finding {
    match trace.suspicions.undefined_uses.iter().rfind(|found| found.kind != Use::Data) {
        Some(found) if stop.kind != FindingKind::Unsupported => {
            let reason = format!("{}, after a use of {}", stop.reason, found.origin.storage);
            with_origin(Finding { reason, ..stop }, found.origin)
        }
        _ => stop,
    }
}
