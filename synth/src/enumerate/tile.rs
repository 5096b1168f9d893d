//! Lays the tuples of a cuboid out in SIMD lanes, one example at a time.
//!
//! The two longer axes fill the lanes. Where they are enough, each position of the third axis in turn is broadcast to
//! all lanes, so that the layout is paid for once.

use super::cross::{Cuboid, shortest_first};
use super::operands::{Operand, Tuple};
use crate::column::vectorised;
use crate::space::Slot;
use crate::window::{Charges, Leaf, Support};
use lanesmith_bits::Simd;
use lanesmith_simd::BLOCK;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut, Range};

/// A tile of this size stays in the first-level cache, with its results.
pub(crate) const CAPACITY: usize = 1024;

/// How many examples a tile can be tried on.
pub(crate) const PROBES: usize = 10;

/// One word for each lane. No vector straddles a cache line, and the padding keeps the same lane of neighbouring arrays
/// from being a whole number of pages apart, which would make loads wait for unrelated stores.
#[repr(C, align(64))]
pub(crate) struct Lanes([u32; CAPACITY], [u32; 80]);

impl Lanes {
    pub const ZERO: Self = Self([0; _], [0; _]);
}

impl Default for Lanes {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Deref for Lanes {
    type Target = [u32; CAPACITY];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Lanes {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

type Needs = (Support, Charges);

/// The inputs that a tuple must cover, the cost that is needed already, and the limit on that cost.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub support: Support,
    pub kept: Charges,
    pub most_kept: u32,
}

impl Demand {
    pub fn is_met_by(&self, (support, kept): Needs) -> bool {
        self.support & !support == 0 && (self.kept | kept).count_ones() <= self.most_kept
    }
}

/// Lanes that share their positions on two axes, and take consecutive ones on the longest.
struct Run {
    first_lane: usize,
    positions: [usize; 3],
    length: usize,
}

/// The memory of a tile, which each thread uses again.
#[derive(Default)]
struct Buffers {
    /// For each source, those of its operands that can be part of a wanted tuple.
    operands: [Vec<Operand>; 3],
    /// For each axis, what each position needs.
    needs: [Vec<Needs>; 3],
    /// For each probe and source, the values of the operands, and the same laid out in lanes.
    values: [[Vec<u32>; 3]; PROBES],
    lanes: [[Lanes; 3]; PROBES],
    runs: Vec<Run>,
}

pub(crate) struct Tile<'a> {
    buffers: &'a mut Buffers,
    slots: &'a [&'a Slot],
    leaves: &'a [Leaf],
    probes: &'a [usize],
    simd: Simd,
    axes: [usize; 3],
    long: usize,
    /// The axis that is the same in all lanes, and its position.
    broadcast: Option<(usize, usize)>,
    length: usize,
    /// How many of the probes have their values, their lanes and their broadcast operand up to date.
    ready: [usize; 3],
    /// What the layout has cost, in candidates.
    work: u64,
}

/// Calls `visit` on tiles that hold all the tuples that meet the demand, and some others, until it returns false. Gives
/// the work of the layout.
pub(crate) fn for_each_tile(
    simd: Simd,
    cuboid: Cuboid,
    (slots, leaves): (&[&Slot], &[Leaf]),
    (demand, probes): (Demand, &[usize]),
    visit: impl FnMut(&mut Tile) -> bool,
) -> u64 {
    thread_local!(static BUFFERS: RefCell<Box<Buffers>> = RefCell::default());
    BUFFERS.with_borrow_mut(|buffers| {
        let axes = cuboid.sources.map(|(axis, _)| axis);
        let mut tile = Tile {
            buffers,
            slots,
            leaves,
            probes,
            simd,
            axes,
            long: 0,
            broadcast: None,
            length: 0,
            ready: [0; 3],
            work: 0,
        };
        tile.select(cuboid, demand);
        tile.walk(demand, visit);
        tile.work
    })
}

fn covered(needs: &[Needs]) -> Support {
    needs.iter().fold(0, |all, (support, _)| all | support)
}

impl<'a> Tile<'a> {
    /// Drops the positions that no choice on the other axes can complete.
    fn select(&mut self, cuboid: Cuboid, demand: Demand) {
        let Buffers { operands, needs, .. } = &mut *self.buffers;
        for (axis, needs) in needs.iter_mut().enumerate() {
            needs.clear();
            match cuboid.sources.iter().find(|(on, _)| *on == axis) {
                Some((_, list)) => needs.extend(list.iter().map(|operand| operand.needs(self.leaves))),
                None => needs.push((0, 0)),
            }
        }
        let supports = needs.each_ref().map(|needs| covered(needs));
        let fits = |axis: usize, (support, kept): Needs| {
            demand.is_met_by((support | supports[(axis + 1) % 3] | supports[(axis + 2) % 3], kept))
        };
        for (operands, (axis, list)) in operands.iter_mut().zip(cuboid.sources) {
            operands.clear();
            operands.extend(
                list.iter().zip(&needs[axis]).filter(|(_, needs)| fits(axis, **needs)).map(|(operand, _)| *operand),
            );
        }
        self.work += 1024 + 32 * needs.iter().map(Vec::len).sum::<usize>() as u64;
        needs.iter_mut().enumerate().for_each(|(axis, needs)| needs.retain(|&needs| fits(axis, needs)));
    }

    fn walk(&mut self, demand: Demand, mut visit: impl FnMut(&mut Tile) -> bool) -> Option<()> {
        let lengths = self.buffers.needs.each_ref().map(Vec::len);
        let [short, middle, long] = shortest_first(lengths);
        let broadcasts = lengths[short] > 1 && lengths[middle] * lengths[long] >= CAPACITY / 4;
        let [on_short, on_long] = [short, long].map(|axis| covered(&self.buffers.needs[axis]));
        let mut flush = |tile: &mut Self, on_lanes: Support| {
            for position in 0..if broadcasts { lengths[short] } else { 1 } {
                let (support, kept) = if broadcasts { tile.buffers.needs[short][position] } else { (0, 0) };
                (tile.broadcast, tile.ready[2]) = (broadcasts.then_some((short, position)), 0);
                (tile.length == 0 || !demand.is_met_by((support | on_lanes, kept)) || visit(tile)).then_some(())?;
            }
            tile.buffers.runs.clear();
            (tile.length, tile.ready[1]) = (0, 0);
            Some(())
        };
        self.buffers.runs.clear();
        self.long = long;
        let mut on_lanes = on_long;
        for first in 0..if broadcasts { 1 } else { lengths[short] } {
            let outer = if broadcasts { (on_short, 0) } else { self.buffers.needs[short][first] };
            for second in 0..lengths[middle] {
                let (support, kept) = self.buffers.needs[middle][second];
                if !demand.is_met_by((outer.0 | support | on_long, outer.1 | kept)) {
                    continue;
                }
                let mut positions = [0; 3];
                (positions[short], positions[middle]) = (first, second);
                while positions[long] < lengths[long] {
                    let length = (lengths[long] - positions[long]).min(CAPACITY - self.length);
                    self.buffers.runs.push(Run { first_lane: self.length, positions, length });
                    (self.length, positions[long]) = (self.length + length, positions[long] + length);
                    on_lanes |= support | if broadcasts { 0 } else { outer.0 };
                    if self.length == CAPACITY {
                        flush(self, std::mem::replace(&mut on_lanes, on_long))?;
                    }
                }
            }
        }
        flush(self, on_lanes)
    }

    /// How many lanes hold a tuple.
    pub fn len(&self) -> usize {
        self.length
    }

    /// How many lanes are computed.
    pub fn lanes(&self) -> usize {
        self.length.next_multiple_of(BLOCK)
    }

    pub fn tuple(&self, lane: usize) -> Tuple<'a> {
        let runs = &self.buffers.runs;
        let run = &runs[runs.partition_point(|run| run.first_lane <= lane) - 1];
        let mut positions = run.positions;
        positions[self.long] += lane - run.first_lane;
        self.broadcast.inspect(|&(axis, position)| positions[axis] = position);
        let operands = [0, 1, 2].map(|source| self.buffers.operands[source][positions[self.axes[source]]]);
        Tuple { operands, slots: self.slots, leaves: self.leaves }
    }

    /// The most that one operand needs, in each lane.
    pub fn dearest(&self, costs: &mut Vec<u32>) {
        let cost = |axis: usize, position: usize| self.buffers.needs[axis][position].1.count_ones();
        costs.clear();
        for Run { positions, length, .. } in &self.buffers.runs {
            let mut positions = *positions;
            self.broadcast.inspect(|&(axis, position)| positions[axis] = position);
            let shared = (0..3).filter(|&axis| axis != self.long).map(|axis| cost(axis, positions[axis])).max();
            let part: Range<usize> = positions[self.long]..positions[self.long] + length;
            costs.extend(part.map(|position| cost(self.long, position).max(shared.unwrap_or(0))));
        }
    }

    #[cold]
    fn lay_out(&mut self, depth: usize) {
        let (count, Buffers { operands, values, lanes, runs, .. }) = (self.lanes(), &mut *self.buffers);
        for (source, slot) in self.slots.iter().enumerate() {
            let (values, lanes, axis) = (&mut values[depth][source], &mut lanes[depth][source], self.axes[source]);
            if depth >= self.ready[0] {
                values.clear();
                values.extend(
                    operands[source].iter().map(|operand| operand.on_example(self.probes[depth], slot, self.leaves)),
                );
                self.work += 16 * values.len() as u64;
            }
            for Run { first_lane, positions, length } in
                runs.iter().filter(|_| self.broadcast.is_none_or(|(on, _)| on != axis))
            {
                let (run, position) = (&mut lanes[*first_lane..][..*length], positions[axis]);
                if axis == self.long {
                    run.copy_from_slice(&values[position..][..*length])
                } else {
                    run.fill(values[position])
                }
            }
            // What an earlier task left in the spare lanes would make the work depend on the thread.
            let first = lanes[0];
            lanes[self.length..count].fill(first);
        }
        self.work += (count + 64 * runs.len()) as u64;
        (self.ready[0], self.ready[1]) = (self.ready[0].max(depth + 1), depth + 1);
    }

    /// The sources on one probe. A source that the opcode lacks repeats the last.
    #[inline]
    pub fn sources(&mut self, depth: usize) -> [&[u32]; 3] {
        while self.ready[2] <= depth {
            let next = self.ready[2];
            if self.ready[1] <= next {
                self.lay_out(next);
            }
            for source in 0..self.slots.len() {
                if let Some((_, position)) = self.broadcast.filter(|(axis, _)| *axis == self.axes[source]) {
                    let (word, count) = (self.buffers.values[next][source][position], self.lanes());
                    let lanes = &mut self.buffers.lanes[next][source][..count];
                    vectorised(
                        self.simd,
                        #[inline(always)]
                        || lanes.fill(word),
                    );
                }
            }
            self.ready[2] += 1;
        }
        let (lanes, last) = (&self.buffers.lanes[depth], self.slots.len() - 1);
        [&lanes[0][..], &lanes[last.min(1)][..], &lanes[last][..]]
    }
}
