//! Runs all the groups of a grid once, in one order.

use crate::finding::{Finding, FindingKind};
use crate::group::Group;
use crate::launch::{Entry, Launch};
use crate::wave::{Machine, Slice, Suspicions, Workspace};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// The work between two looks at the clock.
const SLICE: i64 = 4096;
/// The slices after which the next wave has its turn, so that a wave may spin while another works.
const SLICES_IN_TURN: u32 = 64;
const POLLS_IN_TURN: u32 = 64;
/// After this many polls, a group may be waiting for one that has not started, so more are started.
const POLLS_BEFORE_ADMISSION: u32 = 1024;
/// The most waves that one thread keeps going at once.
const MAX_RESIDENT_WAVES: usize = 4096;
/// The most scratch that those waves may have between them.
const MAX_RESIDENT_SCRATCH: usize = 64 << 20;
const LOCKSTEP_WAVES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Schedule {
    /// On all cores. The run is given up at the first conflict, since its result could then vary.
    Parallel,
    /// Group after group, and in each wave after wave, up to the next barrier.
    Forward,
    Backward,
    /// Many groups at once, whose waves take turns at each access.
    Lockstep,
}

pub(crate) struct Grid<'g> {
    pub launch: &'g Launch<'g>,
    pub machine: Machine<'g>,
    pub schedule: Schedule,
    /// The numbers of the groups to run.
    pub groups: Range<u64>,
    pub deadline: Instant,
    /// For each thread. Another run may lower it.
    pub most_instructions: &'g AtomicU64,
}

#[derive(Default)]
pub(crate) struct Trace {
    /// Why the run ended early.
    pub stop: Option<Finding>,
    pub suspicions: Suspicions,
    /// Counted for each wave, not for each lane.
    pub instructions: u64,
}

/// Hands out the groups by their positions in the order of the run.
struct Queue {
    next: AtomicU64,
    /// No group from here on matters any more. Earlier ones still do, so the first fault is the same on any number of cores.
    end: AtomicU64,
}

impl Grid<'_> {
    pub fn run(&self) -> Trace {
        let (entry, count) =
            (Entry::new(self.launch, self.machine.memory, self.machine.fill), self.groups.end - self.groups.start);
        let queue = Queue { next: AtomicU64::new(0), end: AtomicU64::new(count) };
        let threads =
            if self.schedule == Schedule::Parallel { rayon::current_num_threads().min(count as usize) } else { 1 };
        let worker = |_| Worker::new(self, &entry, &queue).run();
        let (mut trace, mut stops) = (Trace::default(), Vec::new());
        for (part, position) in (0..threads).into_par_iter().map(worker).collect::<Vec<_>>() {
            trace.suspicions.absorb(part.suspicions);
            trace.instructions += part.instructions;
            stops.extend(part.stop.map(|stop| (position, stop)));
        }
        trace
            .suspicions
            .undefined_uses
            .sort_by_key(|found| found.place.group.map(u64::from).iter().rfold(0, |key, id| key << 20 | id));
        let first = stops.into_iter().min_by_key(|(position, stop)| (stop.kind == FindingKind::Timeout, *position));
        Trace { stop: first.map(|(_, stop)| stop), ..trace }
    }
}

struct Worker<'w> {
    grid: &'w Grid<'w>,
    entry: &'w Entry,
    queue: &'w Queue,
    /// The groups that have started, each with its position.
    resident: Vec<(u64, Group)>,
    spare: Vec<Group>,
    trace: Trace,
    workspace: Box<Workspace>,
    work_since_clock: i64,
    polls: u32,
}

impl<'w> Worker<'w> {
    fn new(grid: &'w Grid, entry: &'w Entry, queue: &'w Queue) -> Self {
        let (resident, spare, trace, workspace) = Default::default();
        Self { grid, entry, queue, resident, spare, trace, workspace, work_since_clock: 0, polls: 0 }
    }

    /// Gives the position of the group that stopped, if one did.
    fn run(mut self) -> (Trace, u64) {
        let mut wanted_waves = if self.grid.schedule == Schedule::Lockstep { LOCKSTEP_WAVES } else { 1 };
        let mut stopped_at = u64::MAX;
        loop {
            self.admit(wanted_waves);
            if self.resident.is_empty() {
                return (self.trace, stopped_at);
            }
            for (position, mut group) in std::mem::take(&mut self.resident) {
                let is_wanted = |worker: &Self| position < worker.queue.end.load(Relaxed);
                if let Some(Err(stop)) = is_wanted(&self).then(|| self.run_round(&mut group)) {
                    self.queue.end.fetch_min(position, Relaxed);
                    (self.trace.stop, stopped_at) = (Some(stop), position);
                }
                if self.grid.schedule == Schedule::Parallel && !self.trace.suspicions.races.is_empty() {
                    self.queue.end.store(0, Relaxed);
                }
                if group.has_ended() {
                    self.polls = 0;
                }
                match group.has_ended() || !is_wanted(&self) {
                    true => self.spare.push(group),
                    false => self.resident.push((position, group)),
                }
            }
            if self.polls > POLLS_BEFORE_ADMISSION {
                let waves: usize = self.resident.iter().map(|(_, group)| group.wave_count()).sum();
                (wanted_waves, self.polls) = ((2 * waves).clamp(wanted_waves, MAX_RESIDENT_WAVES), 0);
            }
        }
    }

    fn admit(&mut self, wanted_waves: usize) {
        let Grid { launch, machine, schedule, groups, .. } = self.grid;
        let mut waves: usize = self.resident.iter().map(|(_, group)| group.wave_count()).sum();
        let scratch = launch.scratch_bytes as usize * launch.kernel.target.wave_size() as usize;
        while waves < wanted_waves.min(MAX_RESIDENT_SCRATCH / scratch.max(1)) {
            let position = self.queue.next.fetch_add(1, Relaxed);
            if position >= self.queue.end.load(Relaxed) {
                return;
            }
            let mut group = self.spare.pop().unwrap_or_else(|| Group::new(launch, machine));
            let number =
                if *schedule == Schedule::Backward { groups.end - 1 - position } else { groups.start + position };
            group.start(number, launch, self.entry);
            waves += group.wave_count();
            self.resident.push((position, group));
        }
    }

    /// Gives each wave of the group one turn.
    fn run_round(&mut self, group: &mut Group) -> Result<(), Finding> {
        let (Grid { machine, schedule, deadline, most_instructions, .. }, count) = (self.grid, group.wave_count());
        let ends_at_access = *schedule == Schedule::Lockstep;
        for wave in (0..count).map(|turn| if *schedule == Schedule::Backward { count - 1 - turn } else { turn }) {
            for _ in 0..if ends_at_access { 1 } else { SLICES_IN_TURN } {
                if !group.is_running(wave) {
                    break;
                }
                let mut slice = Slice { work_left: SLICE, ends_at_access, ..Slice::default() };
                let ran = group.run_wave(wave, machine, &mut slice, (&mut self.trace.suspicions, &mut self.workspace));
                self.trace.instructions += slice.instructions;
                (self.polls, self.work_since_clock) =
                    (self.polls.saturating_add(slice.polls), self.work_since_clock + SLICE - slice.work_left);
                ran?;
                let is_late = self.work_since_clock >= SLICE && {
                    self.work_since_clock = 0;
                    Instant::now() > *deadline
                };
                if is_late || self.trace.instructions > most_instructions.load(Relaxed) {
                    let (line, place) = group.whereabouts(wave);
                    return Err(Finding::new(FindingKind::Timeout, "timeout: the kernel has not ended", line, place));
                }
                if group.waits_in_split_barrier(wave) {
                    group.release_barrier()?;
                } else if slice.has_given_way || slice.polls > POLLS_IN_TURN {
                    break;
                }
            }
        }
        group.release_barrier()
    }
}
