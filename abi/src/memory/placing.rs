//! Guesses in which regions an address of the machine lies. A guess that is used becomes a demand, and so is proved.

use super::budget::OverBudget;
use super::state::{Addressing, Memory};
use lanesmith_bits::{Bv, Term, Word, ones};
use std::hash::{DefaultHasher, Hash, Hasher};

const SAMPLES: u64 = 16;

/// The claim that an address is this offset of this region.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Placement {
    pub region: usize,
    pub offset: i64,
    pub is_guess: bool,
}

/// Plausible values: aligned pointers and small indices, the same in the first lane as in this one.
fn sample(variable: Term, round: u64) -> u128 {
    let name = variable.variable().map(|variable| variable.name).unwrap_or_default();
    let mut hasher = DefaultHasher::new();
    (name.trim_end_matches(" in the first lane"), round).hash(&mut hasher);
    let random = u128::from(hasher.finish());
    if variable.width() == 64 { random & ones(40) & !ones(8) } else { random & ones(6 + round as u32 % 8) }
}

impl<'p> Memory<'p> {
    /// The placements that are certain come first.
    pub(super) fn placements(&self, address: Term<'p>, size: u32) -> Result<Vec<Placement>, OverBudget> {
        self.budget.spend(self.regions.len() + self.events.len() / 16)?;
        let (base, offset) = self.split(address);
        let regions = || {
            self.regions
                .iter()
                .enumerate()
                .filter(|(_, region)| !region.is_undef && region.base.width() == base.width())
        };
        let certain = regions().filter(|(_, region)| region.base == base);
        let mut found: Vec<_> = certain.map(|(region, _)| Placement { region, offset, is_guess: false }).collect();
        let covers = |placement: &Placement| {
            (offset..offset + i64::from(size)).all(|at| self.regions[placement.region].accessed.contains(&at))
        };
        if !matches!(self.addressing, Addressing::Symbolic { guess: true }) || found.iter().any(covers) {
            return Ok(found);
        }
        let others: Vec<_> = regions().filter(|(_, region)| region.base != base).collect();
        let roots: Vec<_> = others.iter().map(|(_, region)| region.base).chain([address]).collect();
        self.budget.spend(SAMPLES as usize * Term::reachable(&roots).len())?;
        let samples: Vec<_> =
            (0..SAMPLES).map(|round| Term::evaluate(&roots, |variable| sample(variable, round))).collect();
        for (index, (region, _)) in others.iter().enumerate() {
            let distances: Vec<Bv> = samples.iter().map(|values| values[others.len()] - values[index]).collect();
            // One sample may be an input on which the function is undefined.
            let is_usual = |distance: &&Bv| distances.iter().filter(|other| other != distance).count() <= 1;
            let offset = distances[..2]
                .iter()
                .find(is_usual)
                .map(|distance| distance.signed())
                .filter(|offset| offset.abs() < 1 << 30);
            found.extend(offset.map(|offset| Placement { region: *region, offset: offset as i64, is_guess: true }));
        }
        Ok(found)
    }
}
