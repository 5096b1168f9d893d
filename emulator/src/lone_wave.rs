//! Runs one wave that has no memory, for code that branches or reads other lanes.

use crate::decoded::Program;
use crate::finding::{Finding, FindingKind, Place};
use crate::memory::{GlobalMemory, LocalMemory};
use crate::setting::Setting;
use crate::straight::{Reading, name_of, shown_registers};
use crate::unwritten::{Fill, Storage};
use crate::wave::{Executor, Machine, Scalars, SharedMemory, Slice, Suspicions, Wave, WaveStatus, Workspace};
use lanesmith_asm::{Image, Placed};
use lanesmith_isa::{Features, Flow, Register, Statement, Target};
use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

/// The runs with other choices for the results that the model leaves open.
const CHOICES: u64 = 16;

struct LoneWave<'l> {
    program: Program<'l>,
    /// Indices into the image's code.
    function: Range<usize>,
    target: Target,
    settings: &'l [Setting],
    deadline: Instant,
}

/// Runs the code on these `lines` of the image, as [`run`](crate::run) does straight-line code.
pub fn run_wave(
    image: &Image,
    lines: Range<u32>,
    target: &Target,
    settings: &[Setting],
    timeout: Duration,
) -> Result<Vec<Reading>, Finding> {
    // The entry after the last instruction of a section has that instruction's line.
    let first = image.code.iter().position(|placed| lines.contains(&placed.line)).unwrap_or(0);
    let is_next = |pair: &[Placed]| pair[0].line < pair[1].line && lines.contains(&pair[1].line);
    let function = first..first + 1 + image.code[first..].windows(2).take_while(|pair| is_next(pair)).count();
    let mut target = *target;
    target.mode.ieee = !target.has(Features::GFX12);
    let lone = LoneWave {
        program: Program::new(image, &target),
        function,
        target,
        settings,
        deadline: Instant::now() + timeout,
    };
    let (wave, written) = lone.run(None)?;
    let shown = shown_registers(written, settings);
    let value = |wave: &Wave, register: Register| {
        register.words().rfold(0, |bits, word| bits << 32 | u128::from(wave.registers.word(word, 0).bits()))
    };
    let mut readings: Vec<_> = shown
        .iter()
        .map(|&register| Reading { name: name_of(register), value: value(&wave, register), unconstrained: 0 })
        .collect();
    for other in (0..CHOICES).filter_map(|seed| lone.run(Some(seed)).ok()) {
        readings
            .iter_mut()
            .zip(&shown)
            .for_each(|(reading, &register)| reading.unconstrained |= reading.value ^ value(&other.0, register));
    }
    Ok(readings)
}

impl LoneWave<'_> {
    fn start(&self) -> Wave {
        let mut wave = Wave::new(self.target, 0, Fill::ZEROS);
        let registers = &mut wave.registers;
        registers.scalars = Scalars::at_start(Fill::ZEROS, self.target.mode.register(&self.target));
        registers.scalars.undefined.fill(0);
        registers.scalars.define(Register::EXEC.spanning(self.target.mask_registers()), u64::MAX);
        registers.reach(Register::MAX_INDEX.into());
        registers.shadows.iter_mut().for_each(|shadow| shadow.lanes = 0);
        for (register, bits) in self.settings.iter().map(Setting::as_register) {
            for (word, at) in register.words().zip(0..) {
                match word.is_vector() {
                    true => registers.vectors[usize::from(word.index)].0.fill((bits >> (32 * at)) as u32),
                    false => registers.scalars.define(word, (bits >> (32 * at)) as u64),
                }
            }
        }
        Wave { next: self.function.start, ..wave }
    }

    /// Gives the final state, and the words that were written.
    fn run(&self, open_results: Option<u64>) -> Result<(Wave, BTreeSet<Register>), Finding> {
        let machine = Machine {
            program: &self.program,
            memory: &GlobalMemory::default(),
            simd: None,
            fill: Fill::ZEROS,
            open_results,
        };
        let mut shared = SharedMemory { memory: LocalMemory::new(Storage::Lds, 0, Fill::ZEROS), history: None };
        let (mut wave, mut written, mut workspace, mut calls) =
            (self.start(), BTreeSet::new(), Workspace::default(), 0);
        while wave.status != WaveStatus::Ended && (wave.next != self.function.end || calls > 0) {
            match self.program.code.get(wave.next).and_then(|decoded| decoded.placed.statement.as_ref().ok()) {
                Some(Statement::Return(_)) if calls == 0 => break,
                Some(statement) if statement.access().is_some() => {
                    let (line, reason) = (
                        self.program.code[wave.next].placed.line,
                        "an access to memory, which only a kernel that runs over a grid has",
                    );
                    return Err(Finding::new(FindingKind::Unsupported, reason, line, Place::default()));
                }
                Some(Statement::Return(_)) => calls -= 1,
                Some(Statement::Wave(call)) if call.flow == Flow::Call => calls += 1,
                _ => {}
            }
            let statement = self.program.code.get(wave.next).and_then(|decoded| decoded.placed.statement.as_ref().ok());
            written.extend(statement.into_iter().flat_map(Statement::writes).flat_map(Register::words));
            let writes_scc = statement.into_iter().flat_map(Statement::instructions).any(|alu| alu.writes_scc());
            written.extend(writes_scc.then_some(Register::SCC));
            let (mut slice, mut suspicions) = (Slice { work_left: 1, ..Slice::default() }, Suspicions::default());
            Executor::new(&machine, &mut wave, &mut shared, &mut suspicions, Default::default())
                .run(&mut slice, &mut workspace)?;
            if Instant::now() > self.deadline {
                return Err(Finding::new(
                    FindingKind::Timeout,
                    "timeout: the code has not ended",
                    wave.line,
                    Place::default(),
                ));
            }
        }
        Ok((wave, written))
    }
}
