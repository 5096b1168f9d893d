//! The state where paths meet.
//!
//! Registers of either function that hold one value on each path get one phi. At the head of a loop that is a guess,
//! which the backward edges must bear out. Where they do not, the classes are split and the walk starts again.

use crate::state::{Layout, State};
use crate::values::{Definition, ValueId, Values};
use lanesmith_asm::BlockId;
use lanesmith_isa::Register;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// Slots of different colours are not taken to be equal.
type Colour = u32;
/// The colour of a slot that is taken to keep its value through the loop.
const INVARIANT: Colour = 0;
/// The colours below this are those of first guesses.
const FIRST_SPLIT: Colour = 2 * Register::MAX_INDEX as Colour + 1;

/// The guesses for the head of one loop.
#[derive(Default)]
pub(crate) struct Guesses {
    /// For each function, the registers that are first taken to change, and to equal their namesakes in the other.
    pub changing: Vec<FxHashSet<Register>>,
    /// The colour of each slot of each function for which the first guess failed.
    revised: FxHashMap<(usize, usize), Colour>,
    splits: FxHashMap<(Colour, ValueId, ValueId), Colour>,
    /// The colours with which the current walk entered the loop.
    assumed: Vec<Vec<Colour>>,
}

impl Guesses {
    fn colour(&self, layout: &Layout, side: usize, slot: usize, depth: usize) -> Colour {
        let (register, level) = layout.register_of(slot);
        let changes = level.is_none_or(|level| level == depth)
            && self.changing.get(side).is_some_and(|changing| changing.contains(&register));
        let by_name = 1 + Colour::from(register.index + u16::from(register.is_vector()) * Register::MAX_INDEX);
        self.revised.get(&(side, slot)).copied().unwrap_or(if changes { by_name } else { INVARIANT })
    }

    /// Whether the states on a backward edge fit those at the head. If they do not, the guesses are revised.
    pub fn confirm(&mut self, head: &[State], arriving: &[State]) -> bool {
        let slots = || {
            let of_side = |side: usize| (0..head[side].slots.len()).map(move |slot| (side, slot));
            (0..head.len())
                .flat_map(of_side)
                .map(|(side, slot)| ((side, slot), head[side].slots[slot], arriving[side].slots[slot]))
        };
        let (mut assigned, mut broken) = (FxHashMap::default(), FxHashSet::default());
        for ((side, slot), assumed, actual) in slots() {
            if self.assumed[side][slot] != INVARIANT && *assigned.entry(assumed).or_insert(actual) != actual {
                broken.insert(assumed);
            }
        }
        let mut holds = true;
        for (place, assumed, actual) in slots() {
            let colour = self.assumed[place.0][place.1];
            if if colour == INVARIANT { assumed != actual } else { broken.contains(&assumed) } {
                let (next, colour) =
                    (FIRST_SPLIT + self.splits.len() as Colour, self.revised.get(&place).unwrap_or(&colour));
                self.revised.insert(place, *self.splits.entry((*colour, assumed, actual)).or_insert(next));
                holds = false;
            }
        }
        holds
    }
}

/// The state of each function at the start of a block, from the states on each forward edge. Those of one function have
/// one depth.
pub(crate) fn joined(
    block: BlockId,
    edges: &[Vec<State>],
    mut guesses: Option<&mut Guesses>,
    layout: &Layout,
    values: &mut Values,
) -> Vec<State> {
    let (mut states, mut phis) = (edges[0].clone(), FxHashMap::<(SmallVec<[ValueId; 4]>, Colour), ValueId>::default());
    guesses.iter_mut().for_each(|guesses| guesses.assumed = vec![Vec::new(); states.len()]);
    let mut class = 0;
    for (side, state) in states.iter_mut().enumerate() {
        for slot in 0..state.slots.len() {
            class += 1;
            let colour = guesses.as_mut().map_or(INVARIANT, |guesses| {
                let colour = guesses.colour(layout, side, slot, state.depth);
                guesses.assumed[side].push(colour);
                colour
            });
            let (first, arriving) = (state.slots[slot], || edges.iter().map(|edge| edge[side].slots[slot]));
            if colour == INVARIANT && arriving().all(|value| value == first) {
                continue;
            }
            state.slots[slot] = *phis.entry((arriving().collect(), colour)).or_insert_with(|| {
                let definition = Definition::Phi { block: block.0 as u32, class };
                let known = arriving().map(|value| values.known(value)).reduce(|all, known| all.either(known));
                match values.is_condition(first) {
                    true => values.condition(definition),
                    false => values.word(definition, known.filter(|_| colour == INVARIANT).unwrap_or_default()),
                }
            });
        }
    }
    states
}
