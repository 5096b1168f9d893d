//! What a source pattern matches: a value for each of its nodes.

use super::dags::{Dags, any, number};
use super::expand::Tree;
use super::types::Type;
use super::unsupported::Unsupported;
use lanesmith_patterns::Dag;

#[derive(Clone)]
pub struct Lane {
    /// The lane's defined bits, which are its lowest. `None` if it has none.
    pub bits: Option<Dag>,
    /// When the lane is poison.
    pub poison: Dag,
}

impl Lane {
    pub fn defined(bits: Dag) -> Self {
        Self { bits: Some(bits), poison: number(1, 0) }
    }

    pub fn undefined() -> Self {
        Self { bits: None, poison: number(1, 0) }
    }
}

#[derive(Clone)]
pub struct Matched<'t> {
    pub tree: &'t Tree<'t>,
    pub ty: Type,
    pub lanes: Vec<Lane>,
    /// The operands that are values.
    pub operands: Vec<Matched<'t>>,
}

pub fn split(dags: &Dags, whole: &Dag, ty: Type) -> Vec<Lane> {
    (0..ty.lanes).map(|lane| Lane::defined(dags.field(whole, lane * ty.width, ty.width))).collect()
}

impl Matched<'_> {
    pub fn lane(&self, dags: &Dags, index: usize) -> Result<Dag, Unsupported> {
        let bits = self.lanes.get(index).and_then(|lane| lane.bits.clone());
        bits.filter(|bits| dags.width(bits) == self.ty.width).ok_or(Unsupported::UndefinedBits)
    }

    pub fn whole(&self, dags: &Dags) -> Result<Dag, Unsupported> {
        let lanes: Result<Vec<_>, _> = (0..self.lanes.len()).map(|index| self.lane(dags, index)).collect();
        Ok(dags.joined(&lanes?))
    }

    pub fn poison(&self) -> Dag {
        any(self.lanes.iter().map(|lane| lane.poison.clone()))
    }

    /// The node and all below it.
    pub fn nodes(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.operands.iter().flat_map(Self::nodes)).collect()
    }
}
