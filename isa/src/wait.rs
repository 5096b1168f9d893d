//! The counters of unfinished work, and the instructions that wait for them.

use crate::{Features, Target, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counter {
    /// Vector memory loads before gfx12, and stores too before gfx10.
    Vm,
    /// Vector memory stores on gfx10 and gfx11.
    Vs,
    /// LDS accesses, scalar loads and messages before gfx12.
    Lgkm,
    Exp,
    /// gfx12 splits the three above into the next six.
    Load,
    Store,
    Sample,
    Bvh,
    Ds,
    Km,
    /// From here on, the counters track dependences between ALU instructions.
    SaSdst,
    VaVcc,
    VmVsrc,
    VaSsrc,
    VaSdst,
    VaVdst,
    Hold,
    /// A counter that no modelled instruction raises.
    Other,
}

impl Counter {
    /// The counter that an access raises. A flat access that reaches LDS also raises that of [`Unit::Shared`].
    pub fn of(unit: Unit, store: bool, target: &Target) -> Self {
        let (before_gfx12, on_gfx12) = match unit {
            Unit::Scalar => (Counter::Lgkm, Counter::Km),
            Unit::Shared => (Counter::Lgkm, Counter::Ds),
            _ if store && target.has(Features::GFX10_UP) => (Counter::Vs, Counter::Store),
            _ => (Counter::Vm, Counter::Load),
        };
        if target.has(Features::GFX12) { on_gfx12 } else { before_gfx12 }
    }

    pub fn is_for_alu(self) -> bool {
        (Counter::SaSdst..=Counter::Hold).contains(&self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    /// The count that each counter must have fallen to.
    pub counts: Vec<(Counter, u32)>,
    /// The instruction as the reader saw it. Only the printer looks at this.
    pub(crate) text: String,
}

impl Wait {
    pub fn drains(&self, counter: Counter) -> bool {
        self.counts.contains(&(counter, 0))
    }

    /// Whether it waits only for ALU instructions.
    pub fn is_for_alu(&self) -> bool {
        self.counts.iter().all(|(counter, _)| counter.is_for_alu())
    }
}
