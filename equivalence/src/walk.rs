//! Walks one function, or two side by side, from the entry through all their blocks.
//!
//! Each function runs by itself up to its next event, branch or join. An [`Observer`] then compares the two. Blocks are
//! paired by these points alone, so labels, layout and plain jumps may differ.

use crate::footprint::{Footprint, Role};
use crate::function::Function;
use crate::joins::{Guesses, joined};
use crate::machine::Machine;
use crate::ordering::InFlight;
use crate::outline::{Exit, Outline};
use crate::state::{Layout, State};
use crate::values::{Definition, ValueId, Values};
use lanesmith_asm::BlockId;
use lanesmith_isa::Register;
use rustc_hash::FxHashMap;

/// The most times that the guesses at the heads of loops are revised.
const MAX_ROUNDS: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub function: &'a Function<'a>,
    pub outline: &'a Outline,
}

#[derive(Clone, Copy)]
enum Place {
    /// On the way to a block, or off the end of the text.
    Edge(Option<BlockId>),
    Before(BlockId, usize),
}

/// Where a function has stopped for the other.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stop {
    Event(usize),
    Branch { node: usize, condition: ValueId },
    Join(BlockId),
    EndOfText,
}

/// One function on one path.
#[derive(Clone)]
pub(crate) struct Thread {
    place: Place,
    pub state: State,
    pub in_flight: InFlight,
}

pub(crate) struct Walk<'a> {
    pub sides: Vec<Side<'a>>,
    pub layout: Layout,
    pub values: Values,
    guesses: FxHashMap<BlockId, Guesses>,
    /// Whether the first guess is that every register keeps its value through a loop. That finds renamed registers
    /// too, but takes more rounds.
    is_optimistic: bool,
}

pub(crate) trait Observer {
    type Failure;

    fn sweep(&mut self, values: &Values, side: usize, value: ValueId) -> ValueId;
    /// Sees the first function's state at the start of a block.
    fn enter(&mut self, block: BlockId, state: &State);
    /// Checks that the functions have stopped alike. At a branch, it says whether they take opposite edges.
    fn compare(&mut self, walk: &mut Walk, threads: &mut [Thread], stops: &[Stop]) -> Result<bool, Self::Failure>;
    /// Sees the states on an edge into a join, and may replace a value by an equal one.
    fn arrive(&mut self, walk: &Walk, states: &mut [State]);
    fn give_up(&self, reason: &'static str) -> Self::Failure;
}

/// The edges that have reached a join of the first function.
struct Arrivals {
    /// The join of each function.
    blocks: Vec<BlockId>,
    edges: Vec<Vec<State>>,
    in_flight: InFlight,
    /// The states with which the block has started, if it is the head of a loop.
    started: Option<Vec<State>>,
}

impl<'a> Walk<'a> {
    pub fn new(sides: Vec<Side<'a>>, is_optimistic: bool) -> Self {
        let (target, footprints) =
            (&sides[0].function.context.target, sides.iter().flat_map(|side| &side.outline.footprints));
        let registers = footprints.flat_map(|footprint| footprint.reads.iter().chain(&footprint.writes)).copied();
        let guesses = sides[0].outline.loops.iter().map(|cycle| (cycle.head, Guesses::default())).collect();
        Self {
            layout: Layout::new(registers, target.mask_registers()),
            values: Values::new(target),
            sides,
            guesses,
            is_optimistic,
        }
    }

    pub fn with_machine<T>(
        &mut self,
        side: usize,
        state: &mut State,
        sweep: &mut dyn FnMut(&Values, ValueId) -> ValueId,
        work: impl FnOnce(&mut Machine) -> T,
    ) -> T {
        let (function, layout, values) = (self.sides[side].function, &self.layout, &mut self.values);
        work(&mut Machine { function, layout, values, state, sweep, kept_level: 0 })
    }

    pub fn footprint(&self, side: usize, node: usize) -> &'a Footprint {
        &self.sides[side].outline.footprints[node]
    }

    /// Walks until the guesses for all loops hold. A failure under guesses that are too bold is a failure under any.
    pub fn run<O: Observer>(&mut self, observer: &mut O) -> Result<(), O::Failure> {
        for _ in 0..MAX_ROUNDS {
            if self.round(observer)? {
                return Ok(());
            }
        }
        Err(observer.give_up("no invariant was found for a loop"))
    }

    fn round<O: Observer>(&mut self, observer: &mut O) -> Result<bool, O::Failure> {
        let (first, count, mut holds) = (self.sides[0], self.sides.len(), true);
        let entry = State::of_leaves(&self.layout, &mut self.values, Definition::Entry);
        let in_flight = if first.function.context.is_kernel { InFlight::NOTHING } else { InFlight::ANYTHING };
        let start =
            Arrivals { blocks: vec![BlockId(0); count], edges: vec![vec![entry; count]], in_flight, started: None };
        let mut joins = FxHashMap::from_iter([(BlockId(0), start)]);
        for &block in first.outline.order.iter().filter(|&&block| first.outline.is_join(block)) {
            let arrivals = joins.get_mut(&block).expect("a forward edge leads to each block");
            let mut pending = vec![self.start(block, arrivals, observer)];
            while let Some(mut threads) = pending.pop() {
                let stops: Vec<_> = (0..count).map(|side| self.advance(side, &mut threads[side], observer)).collect();
                let is_crossed = observer.compare(self, &mut threads, &stops)?;
                match stops[0] {
                    Stop::Event(event) => {
                        self.complete(event, &mut threads, &stops, observer);
                        pending.extend((!self.leaves(&threads[0])).then_some(threads));
                    }
                    Stop::Branch { .. } => {
                        pending.extend([false, true].map(|takes| self.follow(&threads, takes, is_crossed)))
                    }
                    Stop::Join(_) => holds &= self.arrive(threads, &stops, &mut joins, observer)?,
                    Stop::EndOfText => {}
                }
            }
        }
        Ok(holds)
    }

    fn start(&mut self, block: BlockId, arrivals: &mut Arrivals, observer: &mut impl Observer) -> Vec<Thread> {
        let mut edges = std::mem::take(&mut arrivals.edges);
        let depths: Vec<_> = (0..self.sides.len())
            .map(|side| edges.iter().map(|edge| edge[side].depth).min().unwrap_or(0).max(1))
            .collect();
        edges.iter_mut().for_each(|edge| self.reshape(edge, &depths, observer));
        let mut guesses = self.guesses.get_mut(&block);
        if let Some(guesses) = guesses.as_mut().filter(|guesses| guesses.changing.is_empty() && !self.is_optimistic) {
            guesses.changing = self
                .sides
                .iter()
                .zip(&arrivals.blocks)
                .map(|(side, &head)| side.written_in_loop(head).collect())
                .collect();
        }
        let is_loop = guesses.is_some();
        let states = joined(block, &edges, guesses, &self.layout, &mut self.values);
        arrivals.started = is_loop.then(|| states.clone());
        observer.enter(block, &states[0]);
        let in_flight = if is_loop { InFlight::ANYTHING } else { arrivals.in_flight };
        let thread = |(state, (side, &block)): (State, (&Side, &BlockId))| Thread {
            place: side.top_of(block),
            state,
            in_flight,
        };
        states.into_iter().zip(self.sides.iter().zip(&arrivals.blocks)).map(thread).collect()
    }

    fn reshape(&mut self, states: &mut [State], depths: &[usize], observer: &mut impl Observer) {
        states.iter_mut().zip(depths).for_each(|(state, &depth)| state.reshape(&self.layout, &mut self.values, depth));
        observer.arrive(self, states);
    }

    fn advance(&mut self, index: usize, thread: &mut Thread, observer: &mut impl Observer) -> Stop {
        let side @ Side { function, outline } = self.sides[index];
        loop {
            let (block, at) = match thread.place {
                Place::Edge(None) => return Stop::EndOfText,
                Place::Edge(Some(block)) if outline.is_join(block) => return Stop::Join(block),
                Place::Edge(Some(block)) => {
                    if index == 0 {
                        observer.enter(block, &thread.state);
                    }
                    thread.place = side.top_of(block);
                    continue;
                }
                Place::Before(block, at) => (block, at),
            };
            if at == function.graph.blocks[block.0].nodes.end {
                thread.place = Place::Edge(outline.exits[block.0].successors().next());
                continue;
            }
            thread.place = Place::Before(block, at + 1);
            let (node, footprint) = (&function.graph.nodes[at], &outline.footprints[at]);
            let sweep = &mut |values: &Values, value| observer.sweep(values, index, value);
            match footprint.role {
                Role::Event => return Stop::Event(at),
                Role::Idle => thread.in_flight.pass_wait(node),
                Role::Branch => {
                    let condition =
                        self.with_machine(index, &mut thread.state, sweep, |machine| machine.branch_condition(node));
                    return Stop::Branch { node: at, condition };
                }
                _ => self.with_machine(index, &mut thread.state, sweep, |machine| machine.execute(node, footprint)),
            }
        }
    }

    fn complete(&mut self, event: usize, threads: &mut [Thread], stops: &[Stop], observer: &mut impl Observer) {
        for (side, (thread, stop)) in threads.iter_mut().zip(stops).enumerate() {
            let Stop::Event(at) = *stop else { unreachable!("the observer has compared the stops") };
            let (node, footprint) = (&self.sides[side].function.graph.nodes[at], self.footprint(side, at));
            let sweep = &mut |values: &Values, value| observer.sweep(values, side, value);
            self.with_machine(side, &mut thread.state, sweep, |machine| machine.complete(node, footprint, event));
            thread.in_flight.pass_event(node, &self.values.target);
        }
    }

    /// Whether the first function's last instruction was its way out.
    fn leaves(&self, thread: &Thread) -> bool {
        let Side { function, outline } = self.sides[0];
        matches!(thread.place, Place::Before(block, at)
            if at == function.graph.blocks[block.0].nodes.end && matches!(outline.exits[block.0], Exit::Leave))
    }

    /// The threads on the edge that the first function `takes` or does not take.
    fn follow(&self, threads: &[Thread], takes: bool, is_crossed: bool) -> Vec<Thread> {
        let along = |(index, thread): (usize, &Thread)| {
            let Place::Before(block, _) = thread.place else { unreachable!("it has stopped at a branch") };
            let Exit::Branch { taken, next } = self.sides[index].outline.exits[block.0] else {
                unreachable!("a branch ends its block")
            };
            Thread {
                place: Place::Edge(if takes != (is_crossed && index > 0) { Some(taken) } else { next }),
                ..thread.clone()
            }
        };
        threads.iter().enumerate().map(along).collect()
    }

    /// Gives false if the edge leads backward, and breaks a guess.
    fn arrive<O: Observer>(
        &mut self,
        threads: Vec<Thread>,
        stops: &[Stop],
        joins: &mut FxHashMap<BlockId, Arrivals>,
        observer: &mut O,
    ) -> Result<bool, O::Failure> {
        let blocks: Vec<_> =
            stops.iter().filter_map(|stop| if let Stop::Join(block) = stop { Some(*block) } else { None }).collect();
        let in_flight = threads[0].in_flight;
        let arrivals = joins.entry(blocks[0]).or_insert_with(|| Arrivals {
            blocks: blocks.clone(),
            edges: Vec::new(),
            in_flight,
            started: None,
        });
        if arrivals.blocks != blocks {
            return Err(observer.give_up("the branches lead to different blocks"));
        }
        let mut states: Vec<_> = threads.into_iter().map(|thread| thread.state).collect();
        let Some(head) = &arrivals.started else {
            arrivals.in_flight = arrivals.in_flight.either(in_flight);
            arrivals.edges.push(states);
            return Ok(true);
        };
        self.reshape(&mut states, &head.iter().map(|state| state.depth).collect::<Vec<_>>(), observer);
        Ok(self.guesses.get_mut(&blocks[0]).expect("the block heads a loop").confirm(head, &states))
    }
}

impl Side<'_> {
    fn top_of(&self, block: BlockId) -> Place {
        Place::Before(block, self.function.graph.blocks[block.0].nodes.start)
    }

    fn written_in_loop(&self, head: BlockId) -> impl Iterator<Item = Register> {
        let blocks = self.outline.loops.iter().filter(move |cycle| cycle.head == head).flat_map(|cycle| &cycle.blocks);
        let nodes = blocks.flat_map(|block| self.function.graph.blocks[block.0].nodes.clone());
        let written =
            nodes.flat_map(|node| &self.outline.footprints[node].writes).flat_map(|register| register.words());
        // Most loops restore EXEC.
        written.filter(|word| !word.overlaps(Register::EXEC.spanning(2)))
    }
}
