//! The shape of a rule about two instructions: the first opens a window on some registers, and the second must not use
//! them until the window has closed.

use super::event::Event;
use super::finding::{About, Need, Padding};
use super::kinds::Is;
use super::operands::Operands;
use lanesmith_isa::{Counter, Features, MatrixClass, OpcodeId, Part, Register, Target};

/// One of the two instructions.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub any_of: Is,
    none_of: Is,
    pub operands: Operands,
}

impl Side {
    pub fn takes(&self, event: &Event) -> bool {
        event.is(self.any_of) && !event.is(self.none_of)
    }
}

/// `side!(VALU | VMEM - DOT, VectorReads)` is the vector sources of an instruction of the first two kinds but not the last.
macro_rules! side {
    ($($any:ident)|+ $(- $but:ident)*, $($operands:tt)+) => {
        $crate::hazards::rule::side_of(
            $crate::hazards::kinds::Is::empty()$(.union($crate::hazards::kinds::Is::$any))+,
            $crate::hazards::kinds::Is::empty()$(.union($crate::hazards::kinds::Is::$but))*,
            $crate::hazards::operands::Operands::$($operands)+,
        )
    };
}
pub(super) use side;

pub(super) const fn side_of(any_of: Is, none_of: Is, operands: Operands) -> Side {
    Side { any_of, none_of, operands }
}

/// The unit in which a window's age is counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clock {
    WaitStates,
    VectorInstructions,
    /// The window stays open until an instruction closes it.
    Stopped,
}

/// The facts about the first instruction on which a distance may depend.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Origin {
    /// The opcode of a dot product.
    pub opcode: Option<OpcodeId>,
    /// The half that a 16-bit transcendental writes.
    pub half: Option<u8>,
    pub class: Option<MatrixClass>,
    pub passes: u8,
    /// The counter that shows an access done.
    pub counter: Option<Counter>,
    pub is_flat: bool,
}

impl Origin {
    pub fn of(event: &Event, target: &Target) -> Self {
        let form = |kind| event.instruction.filter(|_| event.is(kind)).map(|instruction| &instruction.form);
        Self {
            opcode: form(Is::DOT).map(|form| form.opcode.id),
            half: form(Is::TRANSCENDENTAL)
                .and_then(|form| if let Part::Half(half) = form.destination.part { Some(half) } else { None }),
            class: event.matrix().map(|matrix| matrix.class),
            passes: event.matrix().map_or(0, |matrix| matrix.passes as u8),
            counter: event.access.and_then(|access| access.counter(target)),
            is_flat: event.is(Is::FLAT),
        }
    }
}

/// An open window.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub rule: &'static Rule,
    pub line: u32,
    pub register: Register,
    pub origin: Origin,
    pub age: u8,
    /// The instructions of the kinds that the rule counts, from the first instruction on.
    pub counted: u8,
    /// Whether a call or an unknown instruction may have closed it.
    pub is_doubtful: bool,
}

/// An instruction that uses a register of an open window.
pub(super) struct Meeting<'a> {
    pub window: &'a Window,
    pub later: &'a Event<'a>,
    pub used: Register,
    pub target: &'a Target,
}

pub(super) struct Rule {
    pub about: About,
    on: Features,
    except: Features,
    pub first: Side,
    pub second: Side,
    pub clock: Clock,
    /// The age at which the window closes.
    pub reach: u8,
    /// `None` for as many wait states as are missing.
    pub padding: Option<Padding>,
    /// A distance that is shorter than the reach for some pairs.
    pub distance: fn(&Meeting) -> u8,
    pub need: fn(&Meeting) -> Need,
    pub counts: Is,
    /// Whether a window closes the older ones on its registers.
    pub supersedes: bool,
    /// Whether an instruction closes the window, beside the wait that is its padding.
    pub is_closed_by: fn(&Window, &Event) -> bool,
}

impl Rule {
    pub const fn new(name: &'static str, source: &'static str, message: &'static str) -> Self {
        let nobody = side_of(Is::empty(), Is::empty(), Operands::Any);
        Self {
            about: About { name, source, message },
            on: Features::ANY,
            except: Features::empty(),
            first: nobody,
            second: nobody,
            clock: Clock::Stopped,
            reach: 1,
            padding: None,
            distance: |meeting| meeting.window.rule.reach,
            need: |_| Need::Confirmed,
            counts: Is::empty(),
            supersedes: false,
            is_closed_by: |_, _| false,
        }
    }

    pub const fn on(self, on: Features) -> Self {
        Self { on, ..self }
    }

    pub const fn except(self, except: Features) -> Self {
        Self { except, ..self }
    }

    pub const fn between(self, first: Side, second: Side) -> Self {
        Self { first, second, ..self }
    }

    pub const fn states(self, reach: u8) -> Self {
        Self { clock: Clock::WaitStates, reach, ..self }
    }

    pub const fn vector_instructions(self, reach: u8) -> Self {
        Self { clock: Clock::VectorInstructions, reach, ..self }
    }

    pub const fn distance(self, distance: fn(&Meeting) -> u8) -> Self {
        Self { distance, ..self }
    }

    pub const fn need(self, need: fn(&Meeting) -> Need) -> Self {
        Self { need, ..self }
    }

    pub const fn suspected(self) -> Self {
        self.need(|_| Need::Suspected)
    }

    pub const fn padded_by(self, padding: Padding) -> Self {
        Self { padding: Some(padding), ..self }
    }

    pub const fn closed_by(self, is_closed_by: fn(&Window, &Event) -> bool) -> Self {
        Self { is_closed_by, ..self }
    }

    /// Only the last first instruction on a register matters, since the unit works in order.
    pub const fn latest_only(self) -> Self {
        Self { supersedes: true, ..self }
    }

    pub const fn counting(self, counts: Is) -> Self {
        Self { counts, ..self }
    }

    /// The hazard exists only if an instruction of these kinds lies between the two.
    pub const fn across(self, kinds: Is) -> Self {
        self.counting(kinds).distance(|Meeting { window, .. }| if window.counted > 0 { window.rule.reach } else { 0 })
    }

    pub fn holds_on(&self, target: &Target) -> bool {
        target.has(self.on) && !target.has(self.except)
    }

    pub fn is_waited_for_by(&self, event: &Event) -> bool {
        matches!(self.padding, Some(Padding::AluWait(counter) | Padding::MemoryWait(counter)) if event.drains(counter))
    }
}
