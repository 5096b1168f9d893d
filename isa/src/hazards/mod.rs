//! The places where hardware does not interlock, and the padding that they need.
//!
//! The rules are those of llc's hazard passes. Where llc pads without a known need, we pad our own
//! code too, but do not fault code that leaves the padding out.

mod event;
mod placement;
mod replay;
mod scalar_writes;

pub use placement::first_misplaced;

use crate::{Features, Line, Register, Statement, Target, Traits, Unit, Wait};
use event::{Event, Kind};
use replay::SoftClause;
use scalar_writes::ScalarWrites;
use std::collections::VecDeque;

/// No hazard that is cured by distance reaches further than this.
const HORIZON: u8 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Confirmed,
    Suspected,
}

/// Follows a straight-line program and says what must come before each statement.
#[derive(Clone)]
pub struct Hazards {
    target: Target,
    /// Recent instructions, each with the wait states since; from gfx10 on, the vector instructions since.
    recent: VecDeque<(Event, u8)>,
    scalar_writes: ScalarWrites,
    clause: SoftClause,
    /// On gfx10.1, the registers that scalar loads may have yet to read.
    scalar_addresses: Vec<Register>,
}

impl Hazards {
    /// A callee cannot know what its caller has read.
    pub fn new(target: &Target, callee: bool) -> Self {
        let (recent, clause, scalar_addresses) = Default::default();
        Self { target: *target, recent, scalar_writes: ScalarWrites::new(target, callee), clause, scalar_addresses }
    }

    /// The statements with the padding that they need.
    pub fn pad(mut self, statements: impl IntoIterator<Item = Statement>) -> Vec<Statement> {
        let mut padded = Vec::new();
        for statement in statements {
            while let Some(padding) = self.needed_before(&statement) {
                self.advance(&padding);
                padded.push(padding);
            }
            self.advance(&statement);
            padded.push(statement);
        }
        padded
    }

    /// The number of the first line that runs into a confirmed hazard, and what is wrong there.
    pub fn first_violation(target: &Target, callee: bool, program: &[Line]) -> Option<(u32, String)> {
        let mut hazards = Self::new(target, callee);
        for Line { number, statement } in program {
            if Event::of(statement).is_some_and(|next| hazards.clause.must_end_before(&next, Need::Confirmed, target)) {
                let reason =
                    "with XNACK, this access may be replayed with those before it, and one overwrites an address";
                return Some((*number, format!("{reason}: it needs `s_nop 0` before it")));
            }
            if let Some(padding) = hazards.padding(statement, Need::Confirmed) {
                return Some((
                    *number,
                    format!("a hardware hazard needs `{}` before this line", padding.print(target)),
                ));
            }
            if matches!(statement, Statement::Return(_) | Statement::End) {
                break;
            }
            hazards.advance(statement);
        }
        None
    }

    pub fn needed_before(&self, next: &Statement) -> Option<Statement> {
        self.padding(next, Need::Suspected)
    }

    fn padding(&self, next: &Statement, need: Need) -> Option<Statement> {
        let later = Event::of(next)?;
        if self.clause.must_end_before(&later, need, &self.target) {
            return Some(Statement::Nop(1));
        }
        let overwrites = |written: &Register| self.scalar_addresses.iter().any(|address| address.overlaps(*written));
        if later.kind == Kind::Vector && later.writes.iter().any(overwrites) {
            return Statement::read("s_waitcnt lgkmcnt(0)", &self.target).ok();
        }
        if self.target.has(Features::GFX8_9) {
            let missing = |(earlier, since): &(Event, u8)| self.distance(earlier, &later, need).saturating_sub(*since);
            return self.recent.iter().map(missing).max().filter(|&states| states > 0).map(Statement::Nop);
        }
        let mut counters = self.scalar_writes.counters_before(&later, need);
        counters.extend(self.reads_fresh_transcendental(&later, need).then_some("va_vdst"));
        counters.extend(self.overwrites_address_in_use(&later).then_some("vm_vsrc"));
        (!counters.is_empty()).then(|| Statement::Wait(Wait::for_alu(&counters, &self.target)))
    }

    /// The wait states that must lie between two instructions on gfx8 and gfx9.
    fn distance(&self, earlier: &Event, later: &Event, need: Need) -> u8 {
        let (forwards, matrix) = (self.target.has(Features::GFX940), self.target.has(Features::GFX90A));
        let (reads, touches) = (later.reads_vector_of(earlier), later.touches_vector_of(earlier));
        let (scalar, alu) =
            (earlier.kind == Kind::Vector && later.reads_scalar_of(earlier), later.kind == Kind::Vector);
        let partial = earlier.writes_part() || need == Need::Suspected && earlier.is_packed();
        let needs = [
            (scalar && later.is(Traits::IMPLICIT_VCC) && earlier.writes_vcc(), 4),
            (scalar && later.is_vector_memory(), 5),
            (alu && later.overwrites_data_of(earlier), if forwards { 2 } else { 1 }),
            (scalar && alu && forwards, 2),
            (reads && alu && forwards && earlier.is_transcendental() && !later.is_transcendental(), 1),
            (reads && forwards && earlier.kind == Kind::Vector && later.reads_one_lane, 1),
            (touches && alu && forwards && partial, 1),
            (touches && matrix && earlier.is(Traits::DOT_PRODUCT) && !later.only_accumulates(earlier), 3),
        ];
        needs.into_iter().filter(|(applies, _)| *applies).map(|(_, states)| states).max().unwrap_or(0)
    }

    /// The result has arrived once two more transcendentals have issued.
    fn reads_fresh_transcendental(&self, later: &Event, need: Need) -> bool {
        let latest = self.recent.iter().rev().map(|(event, _)| event).filter(|event| event.is_transcendental());
        self.target.has(Features::TRANSCENDENTAL_HAZARD)
            && later.kind == Kind::Vector
            && latest.take(2).any(|earlier| {
                later.reads_vector_of(earlier) && (need == Need::Suspected || !later.reads_other_half_of(earlier))
            })
    }

    /// On gfx10.1 a vector memory access reads its scalar registers late, unless a vector instruction follows it.
    fn overwrites_address_in_use(&self, later: &Event) -> bool {
        let in_use = |(earlier, since): &(Event, u8)| {
            *since == 0 && earlier.is_vector_memory() && later.overwrites_scalar_read_by(earlier)
        };
        self.target.is_gfx10_1()
            && matches!(later.kind, Kind::Scalar | Kind::Memory(Unit::Scalar))
            && self.recent.iter().any(in_use)
    }

    pub fn advance(&mut self, statement: &Statement) {
        let event = Event::of(statement);
        self.clause.advance(event.as_ref(), &self.target);
        match (statement, &event) {
            (Statement::Wait(wait), _) if wait.drains("lgkmcnt") => self.scalar_addresses.clear(),
            (_, Some(Event { kind: Kind::Scalar, .. })) => self.scalar_addresses.clear(),
            (_, Some(Event { kind: Kind::Memory(Unit::Scalar), reads, .. })) if self.target.is_gfx10_1() => {
                self.scalar_addresses.extend(reads)
            }
            _ => {}
        }
        let states = match (statement, self.target.has(Features::GFX8_9)) {
            (Statement::Nop(states), true) => *states,
            (_, true) => 1,
            (_, false) => event.as_ref().is_some_and(|event| event.kind == Kind::Vector).into(),
        };
        self.recent.iter_mut().for_each(|(_, since)| *since = since.saturating_add(states));
        self.recent.retain(|(_, since)| *since < HORIZON);
        if let Statement::Wait(wait) = statement {
            self.scalar_writes.wait(wait);
            let drained = |event: &Event| match event.kind {
                Kind::Vector => wait.drains("va_vdst"),
                _ => {
                    let completion = if event.writes.is_empty() { "vscnt" } else { "vmcnt" };
                    self.target.has(Features::GFX10) && (wait.drains("vm_vsrc") || wait.drains(completion))
                }
            };
            self.recent.retain(|(event, _)| !drained(event));
        }
        if let Some(event) = event {
            self.scalar_writes.advance(&event);
            if self.target.has(Features::GFX11_UP)
                && (event.is_vector_memory() || event.kind == Kind::Memory(Unit::Shared))
            {
                // These wait for the vector unit by themselves.
                self.recent.clear();
            } else if event.kind == Kind::Vector || event.is_vector_memory() {
                self.recent.push_back((event, 0));
            }
        }
    }
}
