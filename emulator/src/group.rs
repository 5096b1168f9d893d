//! The waves of one work-group, with their LDS and their barrier.

use crate::finding::{Finding, FindingKind, Place};
use crate::launch::{Entry, Launch, WaveShape};
use crate::memory::{History, LocalMemory};
use crate::unwritten::Storage;
use crate::wave::{Executor, Machine, SharedMemory, Slice, Suspicions, Wave, WaveStatus, Workspace};

/// A thread reuses one for group after group.
pub(crate) struct Group {
    /// Its place among the groups of the grid, counted along x first.
    pub number: u64,
    id: [u32; 3],
    /// Only the first `count` take part, as a group at the edge of the grid may have fewer.
    waves: Vec<Wave>,
    count: usize,
    shared: SharedMemory,
}

impl Group {
    pub fn new(launch: &Launch, machine: &Machine) -> Self {
        let (target, lds_bytes) = (launch.kernel.target, launch.lds_bytes());
        let count = launch.group.iter().product::<u32>().div_ceil(target.wave_size()) as usize;
        let scratch_bytes = launch.scratch_bytes as usize * target.wave_size() as usize;
        let shared = SharedMemory {
            memory: LocalMemory::new(Storage::Lds, lds_bytes, machine.fill),
            history: (count > 1).then(|| History::new(lds_bytes, machine.program.shared_granule, false)),
        };
        let waves = (0..count).map(|_| Wave::new(target, scratch_bytes, machine.fill)).collect();
        Self { number: 0, id: [0; 3], waves, count, shared }
    }

    pub fn start(&mut self, number: u64, launch: &Launch, entry: &Entry) {
        let [across, down, _] = launch.group_counts().map(u64::from);
        self.number = number;
        self.id = [number % across, number / across % down, number / across / down].map(|id| id as u32);
        let group_size =
            [0, 1, 2].map(|axis| launch.group[axis].min(launch.grid[axis] - self.id[axis] * launch.group[axis]));
        self.count = group_size.iter().product::<u32>().div_ceil(launch.kernel.target.wave_size()) as usize;
        let SharedMemory { memory, history } = &mut self.shared;
        history.iter_mut().for_each(|history| history.clear(4 * memory.words.len()));
        memory.clear();
        for (wave, index) in self.waves[..self.count].iter_mut().zip(0..) {
            entry.start(wave, &WaveShape { group_id: self.id, group_size, wave: index });
        }
    }

    pub fn wave_count(&self) -> usize {
        self.count
    }

    pub fn has_ended(&self) -> bool {
        self.waves[..self.count].iter().all(|wave| wave.status == WaveStatus::Ended)
    }

    pub fn waits_in_split_barrier(&self, wave: usize) -> bool {
        self.waves[wave].is_in_split_barrier && self.waves[wave].status == WaveStatus::AtBarrier
    }

    pub fn is_running(&self, wave: usize) -> bool {
        self.waves[wave].status == WaveStatus::Running
    }

    pub fn run_wave(
        &mut self,
        wave: usize,
        machine: &Machine,
        slice: &mut Slice,
        (suspicions, workspace): (&mut Suspicions, &mut Workspace),
    ) -> Result<(), Finding> {
        let place = (Place { group: self.id, wave: wave as u32, lane: 0 }, self.number);
        Executor::new(machine, &mut self.waves[wave], &mut self.shared, suspicions, place).run(slice, workspace)
    }

    /// The line that a wave last ran, and its first active lane.
    pub fn whereabouts(&self, wave: usize) -> (u32, Place) {
        let lane = self.waves[wave].exec().0.trailing_zeros() % 64;
        (self.waves[wave].line, Place { group: self.id, wave: wave as u32, lane })
    }

    /// Lets waves past the barrier once all have signalled it. Fails if one never will.
    pub fn release_barrier(&mut self) -> Result<(), Finding> {
        let waves = &mut self.waves[..self.count];
        let completed = waves.iter().map(|wave| wave.signals).min().unwrap_or(0);
        for wave in waves.iter_mut().filter(|wave| wave.status == WaveStatus::AtBarrier && wave.passed < completed) {
            (wave.status, wave.passed) = (WaveStatus::Running, wave.passed + 1);
            wave.epoch += u32::from(!std::mem::take(&mut wave.is_in_split_barrier));
        }
        let is_stuck = waves.iter().all(|wave| wave.status != WaveStatus::Running);
        let Some(waiting) = waves.iter().position(|wave| is_stuck && wave.status == WaveStatus::AtBarrier) else {
            return Ok(());
        };
        let absent = waves.iter().position(|wave| wave.signals == completed).unwrap_or(waiting);
        let fate = if waves[absent].status == WaveStatus::Ended { "ends" } else { "waits without a signal" };
        let ((line, place), last_line) = (self.whereabouts(waiting), self.waves[absent].line);
        let finding =
            Finding::new(FindingKind::Barrier, format!("wave {absent} never reaches this barrier"), line, place);
        Err(finding.with(last_line, format!("wave {absent} {fate} here")))
    }
}
