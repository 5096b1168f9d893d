//! Reads and writes registers, with lane masks as conditions.

use super::state::{Cases, Scalar, Shared, Slot, State, gathered, value_given, within};
use super::tracer::Tracer;
use crate::condition::Condition;
use crate::lanes::Lanes;
use crate::stack::with_enough_stack;
use crate::terms::{Meaning, Origin, joined, split};
use lanesmith_bits::{Term, Word};
use lanesmith_isa::{Fault, Operand, Register};

const MAX_MASK_NODES: usize = 512;

impl<'p> Tracer<'p, '_, '_> {
    /// A value of which nothing is known.
    pub fn arbitrary(&self, name: impl std::fmt::Display, width: u32, is_uniform: bool) -> Term<'p> {
        let origin = Origin::Carried { first: self.terms.pool.constant(width, 0) };
        self.terms.variable_from(origin, format!("{name} after line {}", self.line), width, is_uniform)
    }

    pub fn scalar(&mut self, state: &State<'p>, place: Scalar) -> Shared<'p> {
        match (state.scalars.get(&place), place) {
            (Some(&known), _) => known,
            (_, Scalar::Register(Register::SCC)) => Shared::Bits(self.start.machine.scc),
            (_, Scalar::Register(register)) => Shared::Bits(self.start.machine.read(register)),
            (_, Scalar::Lane(..)) => Shared::Bits(self.arbitrary(place, 32, true)),
        }
    }

    pub fn cases(&mut self, state: &State<'p>, slot: Slot) -> Cases<'p> {
        state.vectors.get(&slot).cloned().unwrap_or_else(|| {
            let content = match slot {
                Slot::Register(register) => self.start.machine.read(register),
                Slot::Frame(offset) => {
                    *self.frame.entry(offset).or_insert_with(|| self.terms.variable(slot.to_string(), 32, false))
                }
            };
            [(self.terms.always(), content)].into()
        })
    }

    pub fn word(&mut self, state: &State<'p>, operand: Operand, offset: u8) -> Result<Shared<'p>, Fault> {
        let constant = |bits: u64| Shared::Bits(self.terms.pool.constant(32, (bits >> (32 * offset)).into()));
        Ok(match operand {
            Operand::Constant(bits) => constant(bits),
            Operand::Register(register) if register.is_null() => constant(0),
            Operand::Register(register) if register.is_derived() => {
                return Err(Fault::unsupported(self.line, format!("the special register `{register}`")));
            }
            Operand::Register(register) => self.scalar(state, Scalar::Register(register.word(offset))),
        })
    }

    pub fn lanes(&self, active: Condition<'p>) -> Lanes<'p> {
        // A proof is about a lane that runs the IR, so it shows nothing of what other lanes contribute.
        let is_within = active.implies(self.confinement & self.terms.condition(self.is_started));
        let round = if is_within { self.round } else { self.round + self.stray_lanes };
        Lanes { terms: self.terms, active, round, lane: self.start.machine.wave.lane, count: self.target.wave_size() }
    }

    pub fn bits(&self, state: &State<'p>, word: Shared<'p>) -> Term<'p> {
        match word {
            Shared::Bits(bits) => bits,
            Shared::Mask(_, bit) if self.terms.is_uniform(bit.term()) => bit.term().sext(32),
            Shared::Mask(half, bit) => match self.merged_words.get(&(half, bit)) {
                Some(&(here, bits)) if state.here.implies(here) => bits,
                _ => {
                    // That some lane took a branch says nothing of which lanes have the bit.
                    let here = state.here.projected(|atom| !matches!(self.terms.meaning(atom), Some(Meaning::Any(_))));
                    self.lanes(here & bit).ballot().field(32 * u32::from(half), 32)
                }
            },
        }
    }

    /// This lane's bit of a word, supposing that the lane lies in that word of a mask.
    pub fn bit(&self, state: &State<'p>, word: Shared<'p>, half: u8) -> Condition<'p> {
        match (word, || self.bits(state, word)) {
            (Shared::Mask(held, bit), _) if held == half => bit,
            (_, bits) if bits().sign_bits() == 32 => self.in_lane(self.terms.condition(bits().sign())),
            (_, bits) => self.terms.condition(bits().lshr(self.start.machine.wave.lane.zext(32)).bit(0)),
        }
    }

    /// This lane's bit of a mask of `count` words, which is clear if they do not reach the lane.
    pub fn mask_of(&mut self, state: &State<'p>, operand: Operand, count: u8) -> Result<Condition<'p>, Fault> {
        let mut bits = [self.terms.never(); 2];
        for half in 0..count {
            let word = self.word(state, operand, half)?;
            bits[usize::from(half)] = self.bit(state, word, half);
        }
        Ok(self.terms.condition(self.start.machine.wave.lane.sign()).select(bits[1], bits[0]))
    }

    pub fn mask(&mut self, state: &State<'p>, operand: Operand) -> Result<Condition<'p>, Fault> {
        self.mask_of(state, operand, self.target.mask_registers())
    }

    pub fn exec(&mut self, state: &State<'p>) -> Condition<'p> {
        self.mask(state, Operand::Register(Register::EXEC)).expect("EXEC is no special register")
    }

    /// Where the lane runs the next vector instruction.
    pub fn active(&mut self, state: &State<'p>) -> Condition<'p> {
        state.here & self.exec(state)
    }

    /// The words of an operand, as a lane sees them that is within `care`.
    pub fn words(
        &mut self,
        state: &State<'p>,
        operand: Operand,
        count: u8,
        care: Condition<'p>,
    ) -> Result<Vec<Term<'p>>, Fault> {
        let word = |offset| match operand {
            Operand::Register(register) if register.is_vector() => {
                Ok(value_given(&self.cases(state, Slot::Register(register.word(offset))), care))
            }
            _ => self.word(state, operand, offset).map(|word| self.bits(state, word)),
        };
        (0..count).map(word).collect()
    }

    pub fn read(
        &mut self,
        state: &State<'p>,
        operand: Operand,
        count: u8,
        care: Condition<'p>,
    ) -> Result<Term<'p>, Fault> {
        let words = self.words(state, operand, count, care)?;
        let whole = joined(words.iter().copied());
        self.terms.notes.borrow_mut().words.extend(words.try_into().ok().map(|pair| (whole, pair)));
        Ok(whole)
    }

    pub fn set_scalar(&mut self, state: &mut State<'p>, register: Register, word: Shared<'p>) -> Result<(), Fault> {
        if register.is_trap_temporary() || register.overlaps(Register::XNACK_MASK.spanning(2)) {
            return Err(Fault::unsupported(self.line, format!("a write to {register}")));
        } else if register.overlaps(Register::FLAT_SCRATCH.spanning(2)) && self.start.scratch.has_flat_scratch {
            return Err(Fault::unsupported(self.line, "a write to the base of scratch"));
        }
        state.scalars.extend((!register.is_null()).then_some((Scalar::Register(register), word)));
        Ok(())
    }

    pub fn set_mask(&mut self, state: &mut State<'p>, register: Register, bit: Condition<'p>) -> Result<(), Fault> {
        let words = register.words().zip(0..).filter(|_| !register.is_null());
        words.into_iter().try_for_each(|(word, half)| self.set_scalar(state, word, Shared::Mask(half, bit)))
    }

    /// Writes the cases in the lanes of `written`.
    pub fn set_cases(
        &mut self,
        state: &mut State<'p>,
        slot: Slot,
        new: &[(Condition<'p>, Term<'p>)],
        written: Condition<'p>,
    ) -> Result<(), Fault> {
        if !(state.here & written).implies(self.confinement) {
            self.written_across.insert(slot);
        }
        let old = self.cases(state, slot);
        let kept = within(&old, !written).filter(|(guard, _)| guard.meets(state.here));
        state.vectors.insert(slot, gathered(within(new, written).chain(kept)));
        state.scalars.retain(|place, _| !matches!(place, Scalar::Lane(holder, _) if *holder == slot));
        Ok(())
    }

    /// Writes whole registers. Of vector ones it writes the active lanes.
    pub fn write(&mut self, state: &mut State<'p>, register: Register, value: Term<'p>) -> Result<(), Fault> {
        for (word, bits) in register.words().zip(split(value, 32)).filter(|_| !register.is_null()) {
            if word.is_vector() {
                let exec = self.exec(state);
                self.set_cases(state, Slot::Register(word), &[(self.terms.always(), bits)], exec)?;
            } else {
                self.set_scalar(state, word, Shared::Bits(bits))?;
            }
        }
        Ok(())
    }

    /// A condition on the wave, knowing that what holds in this lane holds in some lane.
    pub fn in_lane(&self, condition: Condition<'p>) -> Condition<'p> {
        condition.map(|atom| match self.terms.application(atom) {
            Some(application) if matches!(application.meaning, Meaning::Any(_)) => {
                self.terms.condition(application.operands[0]) | self.terms.condition(atom)
            }
            _ => self.terms.condition(atom),
        })
    }

    /// Whether a bit of a mask is set in any lane, as a condition on which all lanes agree.
    pub fn any(&mut self, state: &State<'p>, bit: Condition<'p>) -> Condition<'p> {
        self.any_lane(bit.given(state.wave))
    }

    fn any_lane(&mut self, bit: Condition<'p>) -> Condition<'p> {
        if bit.is_false() || self.terms.condition(self.is_started).implies(bit) {
            return if bit.is_false() { bit } else { self.terms.always() };
        }
        let (atoms, terms) = (bit.atoms(), self.terms);
        let key = (bit, atoms.last().map_or(0, |&newest| terms.divergences(newest)));
        if let Some(&known) = self.any_lanes.get(&key) {
            return known;
        }
        let any = match atoms.into_iter().rfind(|&atom| terms.is_uniform(atom)) {
            Some(atom) => {
                let [if_set, if_clear] =
                    with_enough_stack(|| [true, false].map(|value| self.any_lane(bit.with_atom(atom, value))));
                terms.condition(atom).select(if_set, if_clear)
            }
            None => terms.condition(terms.apply(Meaning::Any(key.1), vec![bit.term()], 1)),
        };
        *self.any_lanes.entry(key).or_insert(any)
    }

    /// Whether some lane is sure to be active.
    pub fn has_active_lane(&mut self, state: &State<'p>) -> bool {
        let (exec, terms) = (self.exec(state), self.terms);
        let (atoms, inactive) = (state.wave.atoms(), state.wave & state.here & !exec);
        // Where a lane has the bit that a branch tested, and every lane with that bit is active.
        let witness = |&atom: &Term<'p>| {
            let any = terms.application(atom).filter(|application| matches!(application.meaning, Meaning::Any(_)))?;
            let misses = terms.condition(any.operands[0]) & inactive;
            Some(terms.condition(atom) & !misses.projected(|other| atoms.binary_search(&other).is_ok()))
        };
        let shown = atoms.iter().filter_map(witness).fold(terms.never(), |any, witness| any | witness);
        state.wave.implies(shown) || state.wave.implies(shown | self.any(state, exec))
    }

    /// The state after either of two paths.
    pub fn either(&mut self, first: &State<'p>, second: &State<'p>) -> State<'p> {
        let (wave, here) = (first.wave | second.wave, first.here | second.here);
        let (is_first, mut merged) = (first.wave.canonical_given(wave).term(), State { wave, here, ..second.clone() });
        for &place in
            first.scalars.keys().chain(second.scalars.keys().filter(|place| !first.scalars.contains_key(place)))
        {
            let word = match [first, second].map(|state| self.scalar(state, place)) {
                [a, b] if a == b => a,
                [Shared::Bits(a), Shared::Bits(b)] => Shared::Bits(is_first.select(a, b)),
                [a @ Shared::Mask(half, _), b] | [a, b @ Shared::Mask(half, _)] => {
                    let is_number = |word| {
                        matches!(word, Shared::Bits(bits) if bits.sign_bits() < 32)
                            || matches!(word, Shared::Mask(half, bit) if self.merged_words.contains_key(&(half, bit)))
                    };
                    let bits = (is_number(a) || is_number(b))
                        .then(|| is_first.select(self.bits(first, a), self.bits(second, b)));
                    let (a, b) = (self.bit(first, a, half), self.bit(second, b, half));
                    let bit =
                        [a, b].into_iter().zip([second, first]).find(|(_, other)| a & other.here == b & other.here);
                    let bit = bit.map_or_else(|| first.here.select(a, b).given(here), |(bit, _)| bit);
                    self.merged_words.extend(bits.map(|bits| ((half, bit), (here, bits))));
                    // The carries that a row of branches leaves in a dead register double its diagram with each.
                    let is_garbage = bit.size() > MAX_MASK_NODES + 4 * first.here.size();
                    if is_garbage { Shared::Bits(self.arbitrary(place, 32, true)) } else { Shared::Mask(half, bit) }
                }
            };
            merged.scalars.insert(place, word);
        }
        for &slot in first.vectors.keys().chain(second.vectors.keys().filter(|slot| !first.vectors.contains_key(slot)))
        {
            let (a, b) = (self.cases(first, slot), self.cases(second, slot));
            if a != b {
                let cases = gathered(within(&a, first.here).chain(within(&b, second.here & !first.here)));
                merged.vectors.insert(slot, cases.iter().map(|&(guard, value)| (guard.given(here), value)).collect());
            }
        }
        merged
    }
}
