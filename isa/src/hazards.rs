//! The places where hardware does not interlock, and the padding that they need.

use crate::row::Rate;
use crate::{Encoding, Features, Instruction, Part, Register, Statement, Target, Traits, Wait};
use std::collections::VecDeque;

/// No hazard that is cured by distance reaches further than this.
const HORIZON: u8 = 8;

/// Follows a straight-line program and says what must come before each statement.
#[derive(Clone)]
pub struct Hazards {
    target: Target,
    /// Recent vector instructions, each with the wait states since.
    recent: VecDeque<(Instruction, u8)>,
    /// Scalar registers that a vector instruction has read in a way that arms a hazard.
    armed: [bool; 128],
    /// Armed registers that were written since, each with the counter that clears it.
    pending: Vec<(Register, &'static str)>,
}

impl Hazards {
    /// A callee cannot know what its caller has read.
    pub fn new(target: &Target, callee: bool) -> Self {
        let armed = [callee && target.has(Features::GFX12); 128];
        Self { target: *target, recent: VecDeque::new(), armed, pending: Vec::new() }
    }

    /// The statements with the padding that they need.
    pub fn pad(mut self, statements: impl IntoIterator<Item = Statement>) -> Vec<Statement> {
        let mut padded = Vec::new();
        for statement in statements {
            for statement in self.needed_before(&statement).into_iter().chain([statement]) {
                self.advance(&statement);
                padded.push(statement);
            }
        }
        padded
    }

    pub fn needed_before(&self, next: &Statement) -> Option<Statement> {
        let pairs =
            || self.recent.iter().flat_map(|earlier| next.instructions().iter().map(move |later| (earlier, later)));
        let missing =
            pairs().map(|((earlier, since), later)| self.distance(earlier, later).saturating_sub(*since)).max();
        if let Some(states @ 1..) = missing {
            return Some(Statement::Nop(states));
        }
        let unsettled = |&&(register, counter): &&(Register, &str)| {
            let reads = |later: &Instruction| {
                let exposed = later.is_vector() || counter == "sa_sdst" || self.target.has(Features::GFX11);
                exposed && later.reads().any(|read| read.overlaps(register))
            };
            matches!(next, Statement::Return(_)) || next.instructions().iter().any(reads)
        };
        let mut counters: Vec<_> = self.pending.iter().filter(unsettled).map(|(_, counter)| *counter).collect();
        let early = pairs()
            .any(|((earlier, _), later)| is_transcendental(earlier) && later.is_vector() && feeds(earlier, later));
        counters.extend((early && self.target.has(Features::TRANSCENDENTAL_HAZARD)).then_some("va_vdst"));
        counters.sort_unstable();
        counters.dedup();
        (!counters.is_empty()).then(|| Statement::Wait(Wait::for_alu(&counters, &self.target)))
    }

    /// The wait states that must lie between two instructions.
    fn distance(&self, earlier: &Instruction, later: &Instruction) -> u8 {
        if !later.is_vector() || !self.target.has(Features::GFX940) {
            return 0;
        }
        let touches = |register: Register| later.reads().chain(later.writes()).any(|other| other.overlaps(register));
        let (reads, touches) = (feeds(earlier, later), earlier.destination.is_some_and(touches));
        let scalar =
            earlier.writes().any(|written| !written.is_vector() && later.reads().any(|read| read.overlaps(written)));
        let (form, part) = (&earlier.form, earlier.form.destination.part);
        let partial = part == Part::Half(1)
            || earlier.encoding == Encoding::Sdwa && part != Part::Whole
            || form.opcode.row.family == crate::Family::Vop3p && !form.opcode.row.is(Traits::DOT_PRODUCT);
        let needs = [
            (scalar, 2),
            (reads && is_transcendental(earlier) && !is_transcendental(later), 1),
            (reads && later.form.opcode.row.is(Traits::CROSS_LANE), 1),
            (touches && partial, 1),
            (touches && form.opcode.row.is(Traits::DOT_PRODUCT), 3),
        ];
        needs.into_iter().filter(|(applies, _)| *applies).map(|(_, states)| states).max().unwrap_or(0)
    }

    pub fn advance(&mut self, statement: &Statement) {
        let by_distance = self.target.has(Features::GFX8_9);
        let states = match statement {
            Statement::Nop(states) if by_distance => *states,
            _ => u8::from(by_distance || statement.instructions().iter().any(Instruction::is_vector)),
        };
        self.recent.iter_mut().for_each(|(_, since)| *since = since.saturating_add(states));
        self.recent.retain(|(_, since)| *since < if by_distance { HORIZON } else { 6 });
        if let Statement::Wait(wait) = statement {
            self.pending.retain(|(_, counter)| !wait.drains(counter));
            self.recent.retain(|_| !wait.drains("va_vdst"));
        }
        for instruction in statement.instructions() {
            self.track_scalars(instruction);
            self.recent.extend(instruction.is_vector().then(|| (instruction.clone(), 0)));
        }
    }

    fn track_scalars(&mut self, instruction: &Instruction) {
        let masks_only = self.target.has(Features::GFX11) && self.target.wave_size() == 64;
        let arms = |register: &Register| {
            let as_mask = instruction.mask_in.and_then(|mask| mask.register()) == Some(*register);
            !register.is_vector()
                && instruction.is_vector()
                && (self.target.has(Features::GFX12) || masks_only && as_mask)
        };
        for register in instruction.reads().filter(arms).flat_map(Register::words).collect::<Vec<_>>() {
            self.armed[usize::from(register.index / 2)] = true;
        }
        for register in instruction.writes().filter(|register| !register.is_vector()) {
            let counter = match (instruction.is_vector(), register.overlaps(Register::VCC.spanning(2))) {
                (false, _) => "sa_sdst",
                (true, true) => "va_vcc",
                (true, false) => "va_sdst",
            };
            if self.armed[usize::from(register.index / 2)] && !self.pending.contains(&(register, counter)) {
                self.pending.push((register, counter));
            }
        }
    }
}

fn is_transcendental(instruction: &Instruction) -> bool {
    matches!(instruction.form.opcode.row.rate, Rate::Transcendental | Rate::DoubleTranscendental)
}

fn feeds(earlier: &Instruction, later: &Instruction) -> bool {
    earlier.destination.is_some_and(|written| later.reads().any(|read| read.overlaps(written)))
}
