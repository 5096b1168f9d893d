//! The demands on memory once both sides have run, and which starting states can really occur.

use super::budget::OverBudget;
use super::state::{Byte, Demand, Event, Memory, Region};
use lanesmith_bits::{Role, Term, Word};
use lanesmith_ir::Element;
use lanesmith_isa::Fault;
use std::ops::Range;

/// Comparing more pairs of bytes than this is beyond the solver anyway.
const MAX_BYTE_PAIRS: usize = 1 << 14;
const MAX_REGIONS: usize = 256;

impl<'p> Memory<'p> {
    /// All the demands on memory. A missing access is blamed on `last_line` of the assembly.
    pub fn finish(&mut self, last_line: u32) -> Result<Vec<Demand<'p>>, Fault> {
        let mut demands = Vec::new();
        for event in &self.events {
            let pairs: Vec<_> = match &event.performed {
                Some(_) if event.first_missing().is_some() => {
                    return Err(Fault::wrong(
                        last_line,
                        format!("the volatile access on line {} of the IR is not made", event.line),
                    ));
                }
                Some(moved) => event.bytes.iter().copied().zip(moved.iter().flatten().copied()).collect(),
                None => Vec::new(),
            };
            demands.extend(by_element(event, "stored by", &pairs));
            if event.store && !(event.performed.is_some() && self.regions[event.region].is_undef) {
                let pairs = (event.offset..).take(event.bytes.len()).map(|at| self.final_byte(event, at));
                let pairs = pairs.collect::<Result<Vec<_>, _>>().map_err(|error| error.on_line(last_line))?;
                demands.extend(by_element(event, "left at the address of", &pairs));
            }
        }
        demands.append(&mut self.demands);
        Ok(demands)
    }

    fn final_byte(&self, event: &Event<'p>, offset: i64) -> Result<(Byte<'p>, Term<'p>), OverBudget> {
        let untouched = || {
            let name = format!("the old byte {} behind the store on line {}", offset - event.offset, event.line);
            let known = self.regions[event.region].initial.get(&offset).copied();
            Element::defined(known.unwrap_or_else(|| self.pool.lane_variable(name, 8, Role::UndefinedContents)))
        };
        let read = |log: &super::state::Log<'p>| log.read(self, event.region, offset, untouched);
        Ok((read(&self.source_log)?, read(&self.machine_log)?.bits))
    }

    fn extent(&self, region: &Region) -> Option<Range<i64>> {
        let start = region.readable.iter().map(|range| range.start).min()?;
        Some(start..region.readable.iter().map(|range| range.end).max()?)
    }

    /// The pairs of the IR's regions that could overlap, with their extents.
    fn neighbours(&self) -> Vec<[(&Region<'p>, Range<i64>); 2]> {
        let used: Vec<_> = self.regions.iter().filter_map(|region| Some((region, self.extent(region)?))).collect();
        let pairs =
            used.iter().enumerate().flat_map(|(index, a)| used[..index].iter().map(move |b| [a.clone(), b.clone()]));
        pairs.filter(|[(a, _), (b, _)]| a.shares_space_with(b)).collect()
    }

    /// Set where no two regions overlap, which makes them consistent. Never set if there are too many to compare.
    pub fn apart(&self) -> Term<'p> {
        if self.regions.len() > MAX_REGIONS {
            return self.pool.truth(false);
        }
        let is_before = |a: &Region<'p>, span: &Range<i64>, other: Term<'p>| {
            !(other - a.at(span.start)).ult(other.of((span.end - span.start).into()))
        };
        self.neighbours().iter().fold(self.pool.truth(true), |all, [(a, first), (b, second)]| {
            all & is_before(a, first, b.at(second.start)) & is_before(b, second, a.at(first.start))
        })
    }

    /// Set exactly where overlapping regions start with the same bytes and break no promise.
    /// `None` if that takes too many terms.
    pub fn consistent(&self) -> Option<Term<'p>> {
        let neighbours = (self.regions.len() <= MAX_REGIONS).then(|| self.neighbours())?;
        if neighbours.iter().map(|[(a, _), (b, _)]| a.accessed.len() * b.accessed.len()).sum::<usize>() > MAX_BYTE_PAIRS
        {
            return None;
        }
        let mut all = self.pool.truth(true);
        for [(a, _), (b, _)] in neighbours {
            for (&x, &y) in a.accessed.iter().flat_map(|x| b.accessed.iter().map(move |y| (x, y))) {
                let forbidden =
                    b.stored.contains(&y) && a.is_shielded(x, b, y) || a.stored.contains(&x) && b.is_shielded(y, a, x);
                let agree = a.initial.get(&x).zip(b.initial.get(&y)).map_or(all.truth(true), |(x, y)| x.equals(*y));
                all = all & (!a.meets(x, b, y) | agree & all.truth(!forbidden));
            }
        }
        Some(all)
    }
}

/// One demand for each element, or for each byte of one that is not poison as a whole.
fn by_element<'p>(event: &Event, what: &str, pairs: &[(Byte<'p>, Term<'p>)]) -> Vec<Demand<'p>> {
    let (mut demands, mut first) = (Vec::new(), 0);
    for run in pairs.chunks(event.step).flat_map(|element| element.chunk_by(|a, b| a.0.poison == b.0.poison)) {
        let join = |bytes: &mut dyn Iterator<Item = Term<'p>>| {
            bytes.reduce(|low, byte| byte.concat(low)).expect("a run is not empty")
        };
        let expected = Element { bits: join(&mut run.iter().map(|pair| pair.0.bits)), poison: run[0].0.poison };
        let offset = if run.len() == pairs.len() { String::new() } else { format!(", at byte {first}") };
        let name = format!("the value {what} the store on line {}{offset}", event.line);
        demands.push(Demand { name, expected, actual: join(&mut run.iter().map(|pair| pair.1)) });
        first += run.len();
    }
    demands
}
