//! The loops of the code, as one arbitrary round or as their first rounds.
//!
//! In a divergent loop the wave goes on after this lane has left. No vector write reaches the lane then, so its registers
//! after the loop are those after its last round. The same holds for its bit of a mask, if a round keeps the bits of the
//! lanes that have left. All other scalars that the loop changes are arbitrary afterwards.

use super::shape::{Content, Held, Shape};
use super::state::{Scalar, Shared, Slot, State, gathered, value_given, within};
use super::trace::{Carried, Kind, Loop};
use super::tracer::Tracer;
use crate::condition::Condition;
use crate::stuck::Stuck;
use crate::terms::Origin;
use crate::walk::{Body, Edges, Round, Walker, components};
use itertools::Itertools;
use lanesmith_bits::{Op, Term, Ternary, Word};
use lanesmith_isa::{Fault, Register};
use std::collections::{BTreeMap, BTreeSet};

/// The start of an arbitrary round.
struct Cut<'p> {
    state: State<'p>,
    /// The lanes that are in the loop.
    inside: Condition<'p>,
    is_staying: Option<Term<'p>>,
    /// The variables, with their values in the first round.
    scalars: BTreeMap<Scalar, [Term<'p>; 2]>,
    vectors: BTreeMap<Slot, [Term<'p>; 2]>,
}

fn is_exec(place: Scalar) -> bool {
    matches!(place, Scalar::Register(register) if register.overlaps(Register::EXEC.spanning(2)))
}

impl<'p> Tracer<'p, '_, '_> {
    /// The IR tests at the end of a round, so the likeliest cut point follows a test.
    pub fn chosen_cut(&mut self, blocks: &BTreeSet<usize>, entries: &[usize]) -> usize {
        let (name, header) = (*blocks.first().expect("a loop has a block"), entries[0]);
        let leaves = |block: &&usize| self.successors(**block).iter().any(|next| !blocks.contains(next));
        let after_tests = blocks
            .iter()
            .filter(leaves)
            .flat_map(|&block| self.successors(block))
            .filter(|next| blocks.contains(next))
            .collect_vec();
        let nested: BTreeSet<_> = components(self, blocks, Some(header))
            .into_iter()
            .filter(|(_, is_loop)| *is_loop)
            .flat_map(|(inner, _)| inner)
            .collect();
        let is_header_next = |&block: &usize| {
            block == header || self.graph.blocks[block].nodes.len() == 1 && self.successors(block) == [header]
        };
        let likeliest = after_tests.iter().any(is_header_next).then_some(header);
        let others = after_tests.iter().rev().chain(entries).copied().filter(|block| !nested.contains(block));
        let cuts = likeliest.into_iter().chain(others).unique().collect_vec();
        self.shapes.entry(name).or_default().cuts = cuts.len();
        cuts[self.setting.cuts.get(&name).copied().unwrap_or(0) % cuts.len()]
    }

    pub fn unrolled(&mut self, body: &Body, state: State<'p>, count: u32) -> Result<Edges<State<'p>>, Stuck> {
        let entry = state.clone();
        let Round { back, exits } = self.run_rounds(body, state, count)?;
        let Some(back) = back else { return Ok(exits) };
        self.require_lane(&back, "the loop goes on")?;
        self.emit(
            &back,
            Kind::Duty(self.terms.pool.truth(false), format!("the loop ends within {count} rounds, as the IR's does")),
        )?;
        Ok(exits.into_iter().map(|(to, exit)| (to, leaving(exit, &entry, &back))).collect())
    }

    pub fn summarised(&mut self, body: &Body, entry: State<'p>) -> Result<Edges<State<'p>>, Stuck> {
        let (terms, name) = (self.terms, *body.blocks.first().expect("a loop has a block"));
        let line = self.graph.nodes.get(self.graph.blocks[body.cut].nodes.start).map_or(self.line, |node| node.line);
        self.line = line;
        self.require_lane(&entry, "the loop is entered")?;
        let outer = (std::mem::take(&mut self.events), self.round, self.confinement);
        let (mark, cut, round, shape) = loop {
            let (mark, shape) = (terms.mark(), self.shapes[&name].clone());
            self.line = line;
            let cut = self.at_cut(&entry, &shape);
            (self.events, self.confinement) = (Vec::new(), cut.inside);
            self.round = self.arbitrary("the round", 64, true);
            let round = self.run_round(body, cut.state.clone())?;
            let weaker = round.back.as_ref().map_or(shape.clone(), |back| self.weakened(&shape, &entry, &cut, back));
            if weaker == shape {
                break (mark, cut, round, shape);
            }
            self.shapes.insert(name, weaker);
        };
        self.line = line;
        let back = round.back.unwrap_or_else(|| self.narrowed(&cut.state, terms.never()));
        self.require_lane(&back, "the loop goes on")?;
        let continues = self.active(&back);
        let carried = self.carried(&cut, &back, continues);
        let (events, counter) = (std::mem::replace(&mut self.events, outer.0), self.round);
        (self.round, self.confinement) = (outer.1, outer.2);
        let has_other_cuts = self.setting.cuts.get(&name).copied().unwrap_or(0) + 1 < shape.cuts;
        let (made, is_staying) = (mark..terms.mark(), cut.is_staying);
        self.emit(
            &entry,
            Kind::Loop(Loop {
                name,
                has_other_cuts,
                round: counter,
                is_staying,
                made,
                carried,
                events,
                back: continues,
            }),
        )?;
        let Some(is_staying) = is_staying else {
            return Ok(round.exits.into_iter().map(|(to, exit)| (to, leaving(exit, &entry, &back))).collect());
        };
        let Ok((to, exit)) = round.exits.into_iter().exactly_one() else {
            return Err(Fault::unsupported(line, "a divergent loop without a single block to leave to").into());
        };
        let after = self.after_last_round(&entry, &cut, [&back, &exit], is_staying);
        terms.diverge(mark);
        Ok(vec![(to, after)])
    }

    fn at_cut(&mut self, entry: &State<'p>, shape: &Shape) -> Cut<'p> {
        let (terms, entered, care) = (self.terms, self.exec(entry), self.active(entry));
        let variable = |name: String, first: Term<'p>, is_uniform| {
            [terms.variable_from(Origin::Carried { first }, name, first.width(), is_uniform), first]
        };
        let is_staying =
            shape.is_divergent.then(|| variable("whether the lane stays".into(), terms.pool.truth(true), false)[0]);
        let inside = is_staying.map_or(entered, |is_staying| entered & terms.condition(is_staying));
        let has_lane = if shape.is_divergent { self.any(entry, inside) } else { terms.always() };
        let mut cut = Cut {
            state: self.narrowed(entry, has_lane),
            inside,
            is_staying,
            scalars: BTreeMap::new(),
            vectors: BTreeMap::new(),
        };
        self.set_mask(&mut cut.state, Register::EXEC.spanning(self.target.mask_registers()), inside)
            .expect("EXEC can be written");
        let mut low_halves = BTreeMap::new();
        for (&place, &held) in &shape.scalars {
            let first = self.scalar(entry, place);
            let word = match held {
                Held::Bits => Shared::Bits(
                    cut.scalars.entry(place).or_insert(variable(place.to_string(), self.bits(entry, first), true))[0],
                ),
                Held::Mask { half, content, keeps_others } => {
                    let first = self.bit(entry, first, half);
                    // The two words of a mask start as one condition, which each round must show again.
                    let low = low_half(place).filter(|low| {
                        half == 1
                            && !shape.parted.contains(&place)
                            && shape.scalars.get(low) == Some(&Held::Mask { half: 0, content, keeps_others })
                    });
                    let twin = low
                        .and_then(|low| low_halves.get(&low))
                        .filter(|&&(low_first, _)| low_first == first)
                        .map(|&(_, bit)| bit);
                    let bit = twin.unwrap_or_else(|| {
                        let ours = match content {
                            Content::Constant(value) => terms.pool.truth(value),
                            _ => cut.scalars.entry(place).or_insert(variable(
                                place.to_string(),
                                first.canonical_given(care).term(),
                                content == Content::Uniform,
                            ))[0],
                        };
                        let others = terms.condition(self.arbitrary(place, 1, false));
                        let others = if keeps_others { entered.select(others, first) } else { others };
                        inside.select(terms.condition(ours), others)
                    });
                    low_halves.insert(place, (first, bit));
                    Shared::Mask(half, bit)
                }
            };
            cut.state.scalars.insert(place, word);
        }
        for (&slot, &content) in &shape.vectors {
            let before = self.cases(entry, slot);
            let ours = *cut.vectors.entry(slot).or_insert(variable(
                slot.to_string(),
                value_given(&before, care),
                content == Content::Uniform,
            ));
            let others =
                [(entered & !inside, self.arbitrary(slot, 32, false))].into_iter().chain(within(&before, !entered));
            cut.state.vectors.insert(slot, gathered([(inside, ours[0])].into_iter().chain(others)));
        }
        for &slot in &shape.spoiled {
            cut.state.vectors.insert(slot, [(terms.always(), self.arbitrary(slot, 32, false))].into());
        }
        cut
    }

    /// The strongest shape, no stronger than `shape`, that holds on entry and at the end of this round.
    fn weakened(&mut self, shape: &Shape, entry: &State<'p>, cut: &Cut<'p>, back: &State<'p>) -> Shape {
        let (terms, mut weaker) = (self.terms, shape.clone());
        let (entering, staying) = (self.active(entry), self.active(back));
        weaker.is_divergent |= staying != back.here & cut.inside;
        let content = |bits: [Term<'p>; 2]| match bits {
            [first, next] if first.width() == 1 && first == next && first.value().is_some() => {
                Content::Constant(first.is_constant(1))
            }
            _ if bits.iter().all(|&value| terms.is_uniform(value)) => Content::Uniform,
            _ => Content::Varying,
        };
        let places = back
            .scalars
            .keys()
            .chain(cut.state.scalars.keys())
            .copied()
            .filter(|&place| !is_exec(place))
            .unique()
            .collect_vec();
        for place in places {
            let [first, current, next] = [entry, &cut.state, back].map(|state| self.scalar(state, place));
            let old = shape.scalars.get(&place).copied();
            let held = match (old, first, next) {
                (None, ..) if current == next => continue,
                (Some(Held::Mask { half, .. }), ..)
                | (_, _, Shared::Mask(half, _))
                | (None, Shared::Mask(half, _), _)
                    if place != Scalar::Register(Register::SCC) =>
                {
                    let [first, current, next] = [(entry, first), (&cut.state, current), (back, next)]
                        .map(|(state, word)| self.bit(state, word, half));
                    let outside = back.here & !cut.inside;
                    let mut content = content([first.given(entering).term(), next.given(staying).term()]);
                    let mut keeps_others = current & outside == next & outside;
                    if let Some(Held::Mask { content: assumed, keeps_others: kept, .. }) = old {
                        content = if assumed == content { content } else { assumed.max(content).max(Content::Uniform) };
                        keeps_others &= kept;
                    }
                    Held::Mask { half, content, keeps_others }
                }
                _ => Held::Bits,
            };

            let is_parted = low_half(place)
                .filter(|_| matches!(held, Held::Mask { half: 1, .. }) && old.is_some())
                .is_some_and(|low| {
                    let [current_low, next_low] = [&cut.state, back].map(|state| self.scalar(state, low));
                    matches!((current_low, current), (Shared::Mask(0, a), Shared::Mask(1, b)) if a == b)
                        && self.bit(back, next_low, 0) != self.bit(back, next, 1)
                });
            weaker.parted.extend(is_parted.then_some(place));
            weaker.scalars.insert(place, held);
        }
        for slot in back.vectors.keys().copied().collect_vec() {
            let [first, current, next] = [entry, &cut.state, back].map(|state| self.cases(state, slot));
            if current == next && !shape.vectors.contains_key(&slot) || shape.spoiled.contains(&slot) {
                continue;
            }
            let is_kept = |&(guard, value): &(Condition<'p>, Term<'p>)| {
                let before =
                    current.iter().filter(|(_, old)| *old == value).fold(terms.never(), |any, (guard, _)| any | *guard);
                (guard & back.here & !cut.inside).implies(before)
            };
            if next.iter().all(is_kept) {
                let content = content([value_given(&first, entering), value_given(&next, staying)]);
                weaker.vectors.insert(slot, content.max(shape.vectors.get(&slot).copied().unwrap_or(content)));
            } else {
                weaker.spoiled.insert(slot);
                weaker.vectors.remove(&slot);
            }
        }
        // What was learnt of a loop that seemed uniform does not carry over.
        if weaker.is_divergent && !shape.is_divergent {
            Shape { cuts: shape.cuts, is_divergent: true, ..Shape::default() }
        } else {
            weaker
        }
    }

    fn carried(&mut self, cut: &Cut<'p>, back: &State<'p>, continues: Condition<'p>) -> Vec<Carried<'p>> {
        let mut carried = Vec::new();
        for (&place, &[variable, first]) in &cut.scalars {
            let next = match (cut.state.scalars[&place], self.scalar(back, place)) {
                (Shared::Mask(half, _), next) => self.bit(back, next, half).canonical_given(continues).term(),
                (_, next) => self.decided(self.bits(back, next), variable, continues),
            };
            carried.push(Carried { name: place.to_string(), variable, first, next });
        }
        for (&slot, &[variable, first]) in &cut.vectors {
            carried.push(Carried {
                name: slot.to_string(),
                variable,
                first,
                next: value_given(&self.cases(back, slot), continues),
            });
        }
        carried
    }

    /// A scalar without the selects that are decided where this lane goes on, as are those of the blocks that it has run.
    /// Nothing older than the round's `variable` is looked at.
    fn decided(&self, value: Term<'p>, variable: Term<'p>, continues: Condition<'p>) -> Term<'p> {
        let terms = self.terms;
        let selects = terms.cone(&[value], |term| term > variable && term.width() > 1).into_iter();
        let tests = selects.filter(|term| term.op() == Op::Ternary(Ternary::Select)).map(|select| select.operand(0));
        let outcome = |test: Term<'p>| {
            let condition = self.in_lane(terms.condition(test));
            (continues.implies(condition) || continues.implies(!condition))
                .then(|| (test, test.truth(continues.implies(condition))))
        };
        terms.substitute(value, &tests.filter_map(outcome).collect())
    }

    fn after_last_round(
        &mut self,
        entry: &State<'p>,
        cut: &Cut<'p>,
        [back, exit]: [&State<'p>; 2],
        is_staying: Term<'p>,
    ) -> State<'p> {
        let (terms, entered, last) = (self.terms, self.exec(entry), self.either(back, exit));
        let as_staying = |condition: Condition<'p>| condition.with_atom(is_staying, true);
        let (care, outside) = (as_staying(last.here & cut.inside & !self.active(back)), last.here & !cut.inside);
        let mut after = entry.clone();
        let (mut kept, mut changed) = (Vec::new(), Vec::new());
        for place in last.scalars.keys().chain(cut.state.scalars.keys()).copied().unique().collect_vec() {
            let [first, current, next] = [entry, &cut.state, &last].map(|state| self.scalar(state, place));
            match next {
                _ if first == current && current == next => {}
                Shared::Mask(half, bit) if self.bit(&cut.state, current, half) & outside == bit & outside => {
                    let bit = entered.select(as_staying(bit).given(care), self.bit(entry, first, half));
                    after.scalars.insert(place, Shared::Mask(half, bit));
                    kept.push((next, Shared::Mask(half, bit)));
                }
                _ => changed.push((place, next)),
            }
        }
        for (place, next) in changed {
            // A word that ends each round as a copy of such a mask ends the loop so too.
            let copied = kept.iter().find(|(original, _)| *original == next).map(|&(_, word)| word);
            let width = if place == Scalar::Register(Register::SCC) { 1 } else { 32 };
            after.scalars.insert(place, copied.unwrap_or_else(|| Shared::Bits(self.arbitrary(place, width, true))));
        }
        for (&slot, next) in &last.vectors {
            let first = self.cases(entry, slot);
            if first != *next {
                let ours = next.iter().map(|&(guard, value)| (entered & as_staying(guard).given(care), value));
                after.vectors.insert(slot, gathered(ours.chain(within(&first, !entered))));
            }
        }
        for &slot in self.written_across.iter().filter(|slot| entry.vectors.get(slot) != last.vectors.get(slot)) {
            after.vectors.insert(slot, [(terms.always(), self.arbitrary(slot, 32, false))].into());
        }
        after
    }
}

/// The place of the low word, if this one holds the high word of a mask.
fn low_half(place: Scalar) -> Option<Scalar> {
    Some(match place {
        Scalar::Register(register) => Scalar::Register(Register { index: register.index.checked_sub(1)?, ..register }),
        Scalar::Lane(slot, lane) => Scalar::Lane(slot, lane.checked_sub(1)?),
    })
}

/// The state at an exit, as it is once the wave takes no further round.
fn leaving<'p>(mut exit: State<'p>, entry: &State<'p>, back: &State<'p>) -> State<'p> {
    let (wave, here) = (entry.wave & !back.wave, entry.here & !back.here);
    (exit.wave, exit.here) = (entry.wave & exit.wave.given(wave), entry.here & exit.here.given(here));
    for word in exit.scalars.values_mut() {
        if let Shared::Mask(_, bit) = word {
            *bit = bit.given(here);
        }
    }
    exit
}
