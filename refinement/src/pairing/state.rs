//! How far the events of one round, or of the function outside its loops, have been paired.

use crate::condition::Condition;
use crate::prover::Prover;
use crate::{machine, source};
use lanesmith_isa::Target;
use lanesmith_proofs::Method;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// What a proof rests on.
pub(crate) struct Outcome {
    pub method: Method,
    pub freedoms: BTreeSet<&'static str>,
}

/// The guesses that may have kept a proof from going through.
#[derive(Default)]
pub(crate) struct Blame {
    /// The loops of the code around the failure that have other cut points, the innermost first.
    pub loops: Vec<usize>,
    /// An invariant that is not inductive.
    pub invariant: Option<String>,
    /// For the innermost loop of the IR around the failure, its header, and the factors by which the code may have unrolled it.
    pub unrolled: Option<Box<(usize, Vec<u32>)>>,
    /// Whether the IR has more loops than the code.
    pub lacks_loops: bool,
    /// How many events were paired before.
    pub progress: usize,
    /// Whether a piece of inline assembly without effects had more than one partner to choose from.
    pub has_twins: bool,
}

pub(super) struct Pairing<'p, 'r> {
    pub prover: Prover<'p>,
    pub target: Target,
    pub is_called: bool,
    /// Whether such a piece takes the last of its partners.
    pub reverses: bool,
    /// The invariants that earlier attempts could not prove.
    pub refused: &'r FxHashSet<String>,
    /// For each variable of the code's loops that matters, the bits that do.
    pub demanded: FxHashMap<lanesmith_bits::Term<'p>, u128>,
    /// The code's guards in the IR's atoms.
    pub guards: FxHashMap<Condition<'p>, Condition<'p>>,
    pub blame: Blame,
}

/// One pairing of an event of the IR.
#[derive(Clone, Copy)]
pub(super) struct Made<'p> {
    pub guard: Condition<'p>,
    /// The position of the code's event.
    pub time: usize,
}

pub(super) struct Progress<'p> {
    /// For each byte, or for the whole event, where it has been paired.
    pub covered: Vec<Condition<'p>>,
    pub made: Vec<Made<'p>>,
}

pub(super) struct Scope<'p, 's> {
    pub source: &'s [source::Event<'p, 's>],
    pub machine: &'s [machine::Event<'p, 's>],
    pub progress: Vec<Progress<'p>>,
    /// The events of the IR that may run before this round's: those before each enclosing loop, and that loop.
    pub earlier: Vec<&'s source::Event<'p, 's>>,
    /// The position of the code's event that is being paired.
    pub time: usize,
}

impl<'p, 's> Scope<'p, 's> {
    pub fn new(
        source: &'s [source::Event<'p, 's>],
        machine: &'s [machine::Event<'p, 's>],
        earlier: Vec<&'s source::Event<'p, 's>>,
    ) -> Self {
        let progress = |event: &source::Event<'p, 's>| {
            let parts = if let source::Kind::Access(access) = &event.kind { access.location.size as usize } else { 1 };
            Progress { covered: vec![event.guard & !event.guard; parts], made: Vec::new() }
        };
        Self { source, machine, progress: source.iter().map(progress).collect(), earlier, time: 0 }
    }

    pub fn record(&mut self, index: usize, parts: std::ops::Range<usize>, made: Made<'p>) {
        let progress = &mut self.progress[index];
        progress.covered[parts].iter_mut().for_each(|covered| *covered = *covered | made.guard);
        progress.made.push(made);
    }
}
