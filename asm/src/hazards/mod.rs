//! The places where hardware does not interlock, and the padding that they need.
//!
//! The rules are those of llc's hazard passes. Where llc pads without a known need, the backend pads too, but code that
//! leaves the padding out has no fault. An opaque instruction takes part only through its class and its registers, so
//! the hazards that are special to DPP, matrix and other unmodelled instructions are not found.

mod event;
mod placement;
mod replay;
mod scalar_writes;

pub use placement::first_misplaced;

use crate::dataflow::{Dataflow, faults, unite};
use crate::graph::{Graph, Node, Operation};
use event::{Event, Kind, Need};
use lanesmith_isa::{Counter, Fault, Features, Flow, Line, Register, Statement, Target, Traits, Unit, Wait};
use replay::SoftClause;
use scalar_writes::ScalarWrites;

/// No hazard that is cured by distance reaches further than this.
const HORIZON: u8 = 6;

/// An instruction that may still cause a hazard.
#[derive(Clone, PartialEq)]
struct Recent {
    event: Event,
    /// The wait states since it issued; from gfx10 on, the vector instructions since.
    distance: u8,
    later_transcendentals: u8,
}

/// The hazards that are open at one point of a function.
#[derive(Clone)]
pub struct Hazards {
    target: Target,
    recent: Vec<Recent>,
    scalar_writes: ScalarWrites,
    clause: SoftClause,
    /// On gfx10.1, the registers that scalar loads may have yet to read.
    scalar_addresses: Vec<Register>,
}

/// The first line of straight-line code that runs into a confirmed hazard.
pub fn first_hazard(program: &[Line], target: &Target, is_called: bool) -> Option<Fault> {
    faults(&Graph::of_program(program), Hazards::new(target, is_called)).into_iter().next()
}

impl Hazards {
    /// The state on entry. A function that is called cannot know which registers its caller has read.
    pub fn new(target: &Target, is_called: bool) -> Self {
        let (recent, clause, scalar_addresses) = Default::default();
        Self { target: *target, recent, scalar_writes: ScalarWrites::new(target, is_called), clause, scalar_addresses }
    }

    /// The padding that llc would put before the statement, which covers suspected hazards too.
    pub fn needed_before(&self, next: &Statement) -> Option<Statement> {
        self.padding(&Event::of(Operation::Modelled(next))?, Need::Suspected)
    }

    fn padding(&self, later: &Event, need: Need) -> Option<Statement> {
        if self.clause.must_end_before(later, need, &self.target) {
            return Some(Statement::Nop(1));
        }
        let overwrites = |written: &Register| self.scalar_addresses.iter().any(|address| address.overlaps(*written));
        if later.kind == Kind::Vector && later.writes.iter().any(overwrites) {
            return Some(Statement::Wait(Wait::for_memory(&[(Counter::Lgkm, 0)], &self.target)));
        }
        if self.target.has(Features::GFX8_9) {
            let missing =
                |earlier: &Recent| self.distance(&earlier.event, later, need).saturating_sub(earlier.distance);
            return self.recent.iter().map(missing).max().filter(|&states| states > 0).map(Statement::Nop);
        }
        let mut counters = self.scalar_writes.counters_before(later, need);
        counters.extend(self.reads_fresh_transcendental(later, need).then_some(Counter::VaVdst));
        counters.extend(self.overwrites_address_in_use(later).then_some(Counter::VmVsrc));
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
        let is_fresh = |earlier: &&Recent| earlier.event.is_transcendental() && earlier.later_transcendentals < 2;
        self.target.has(Features::TRANSCENDENTAL_HAZARD)
            && later.kind == Kind::Vector
            && self.recent.iter().filter(is_fresh).any(|Recent { event: earlier, .. }| {
                later.reads_vector_of(earlier) && (need == Need::Suspected || !later.reads_other_half_of(earlier))
            })
    }

    /// On gfx10.1 a vector memory access reads its scalar registers late, unless a vector instruction follows it.
    fn overwrites_address_in_use(&self, later: &Event) -> bool {
        let in_use = |Recent { event: earlier, distance, .. }: &Recent| {
            *distance == 0 && earlier.is_vector_memory() && later.overwrites_scalar_read_by(earlier)
        };
        self.target.is_gfx10_1()
            && matches!(later.kind, Kind::Scalar | Kind::Memory(Unit::Scalar))
            && self.recent.iter().any(in_use)
    }

    fn wait(&mut self, wait: &Wait) {
        self.scalar_writes.wait(wait);
        if wait.drains(Counter::Lgkm) {
            self.scalar_addresses.clear();
        }
        let is_drained = |event: &Event| match event.kind {
            Kind::Vector => wait.drains(Counter::VaVdst),
            _ => {
                let completion = if event.writes.is_empty() { Counter::Vs } else { Counter::Vm };
                self.target.has(Features::GFX10) && (wait.drains(Counter::VmVsrc) || wait.drains(completion))
            }
        };
        self.recent.retain(|earlier| !is_drained(&earlier.event));
    }

    fn issue(&mut self, event: Event) {
        self.scalar_writes.advance(&event);
        match event.kind {
            Kind::Scalar => self.scalar_addresses.clear(),
            Kind::Memory(Unit::Scalar) if self.target.is_gfx10_1() => {
                _ = unite(&mut self.scalar_addresses, &event.reads)
            }
            // Vector memory and LDS instructions wait for the vector unit in hardware.
            Kind::Memory(unit) if unit != Unit::Scalar && self.target.has(Features::GFX11_UP) => self.recent.clear(),
            Kind::Memory(unit) if unit.is_vector_memory() && self.target.has(Features::GFX8_9) => self.remember(event),
            // Only a vector instruction ages an access, so equal accesses are kept once.
            Kind::Memory(unit) if unit.is_vector_memory() && self.target.is_gfx10_1() => {
                unite(&mut self.recent, &[Recent { event, distance: 0, later_transcendentals: 0 }]);
            }
            Kind::Vector => self.remember(event),
            _ => {}
        }
    }

    fn remember(&mut self, event: Event) {
        if event.is_transcendental() {
            self.recent.iter_mut().for_each(|earlier| earlier.later_transcendentals += 1);
        }
        self.recent.push(Recent { event, distance: 0, later_transcendentals: 0 });
    }
}

impl Dataflow for Hazards {
    fn join(&mut self, other: &Self) -> bool {
        unite(&mut self.recent, &other.recent)
            | unite(&mut self.scalar_addresses, &other.scalar_addresses)
            | self.scalar_writes.join(&other.scalar_writes)
            | self.clause.join(&other.clause)
    }

    fn advance(&mut self, node: Node) {
        let event = Event::of(node.operation);
        self.clause.advance(event.as_ref(), &self.target);
        let states = match (node.statement(), self.target.has(Features::GFX8_9)) {
            (Some(Statement::Nop(states)), true) => *states,
            (_, true) => 1,
            (_, false) => event.as_ref().is_some_and(|event| event.kind == Kind::Vector).into(),
        };
        self.recent.retain_mut(|earlier| {
            earlier.distance = earlier.distance.saturating_add(states);
            earlier.distance < HORIZON
        });
        match (node.statement(), event) {
            (Some(Statement::Wait(wait)), _) => self.wait(wait),
            // The callee has settled its own hazards before it returned, but may have read any register.
            _ if *node.flow() == Flow::Call => *self = Self::new(&self.target, true),
            (_, Some(event)) => self.issue(event),
            _ => {}
        }
    }

    fn check(&self, node: Node) -> Result<(), Fault> {
        let Some(next) = Event::of(node.operation) else { return Ok(()) };
        let reason = if self.clause.must_end_before(&next, Need::Confirmed, &self.target) {
            "with XNACK, this access may be replayed with those before it, and one overwrites an address: it needs \
             `s_nop 0` before it"
                .to_owned()
        } else if let Some(padding) = self.padding(&next, Need::Confirmed) {
            format!("a hardware hazard needs `{}` before this line", padding.print(&self.target))
        } else {
            return Ok(());
        };
        let is_opaque = |event: &Event| event.is_opaque && event.kind != Kind::Branch;
        let unsupported = is_opaque(&next) || self.recent.iter().any(|earlier| is_opaque(&earlier.event));
        Err(Fault { line: node.line, reason, unsupported })
    }
}
