//! The instructions at which the lanes of a wave meet.

use super::interpreter::{Interpreter, Thread, Value, certain};
use crate::lanes::dpp_of;
use itertools::Itertools;
use lanesmith_bits::Word;
use lanesmith_ir::{Element, StepKind, intrinsic_stem};
use lanesmith_isa::DppSource;

const ACROSS_LANES: [&str; 5] = ["ballot", "readfirstlane", "readlane", "update.dpp", "ds.bpermute"];

impl<'p, 'f> Interpreter<'p, 'f, '_> {
    fn intrinsic_at(&self, step: usize) -> Option<&'f str> {
        let StepKind::Intrinsic(name) = self.launch.flow.step(step).kind else { return None };
        intrinsic_stem(name).strip_prefix("amdgcn.")
    }

    pub fn is_barrier(&self, step: usize) -> bool {
        self.intrinsic_at(step) == Some("s.barrier")
    }

    pub fn reads_lanes(&self, step: usize) -> bool {
        self.intrinsic_at(step).is_some_and(|name| ACROSS_LANES.contains(&name))
    }

    /// Runs an instruction in the lanes that wait at it. `first` is the work-item of the first thread.
    pub fn meet(&mut self, step: usize, first: usize, threads: &mut [Thread<'p, 'f>]) -> Option<()> {
        let (launch, count) = (self.launch, threads.len());
        let waiting = threads
            .iter_mut()
            .zip(&launch.items[first..])
            .filter(|(thread, _)| thread.result.is_none() && thread.next == step);
        let (mut threads, lanes): (Vec<_>, Vec<_>) = waiting.map(|(thread, item)| (thread, item.lane)).unzip();
        // In a loop, the IR does not say which lanes meet.
        (count == 1 || !launch.flow.has_loops()).then_some(())?;
        let operands = threads.iter_mut().map(|thread| thread.frame.operands(step)).collect_vec();
        for (position, thread) in threads.into_iter().enumerate() {
            let open = || launch.flow.step(step).ty.scalars().iter().map(|scalar| self.open(scalar.width())).collect();
            thread.frame.values[step] = self.across_lanes(step, &lanes, &operands, position).unwrap_or_else(open);
            thread.next += 1;
        }
        Some(())
    }

    /// The result in the lane at this position, if it is certain.
    fn across_lanes(
        &self,
        step: usize,
        lanes: &[u32],
        operands: &[Vec<Value<'p>>],
        position: usize,
    ) -> Option<Value<'p>> {
        let (ours, width, count) =
            (&operands[position], self.launch.flow.step(step).ty.element_width(), self.launch.target.wave_size());
        let of_lane = |lane: u128, operand: usize| {
            Some(operands[lanes.iter().position(|&other| u128::from(other) == lane)?][operand].clone())
        };
        match self.intrinsic_at(step)? {
            "ballot" if width >= count => {
                let bits = lanes
                    .iter()
                    .zip(operands)
                    .map(|(lane, given)| Some(certain(given[0][0])?.bits() << lane))
                    .sum::<Option<_>>()?;
                Some(vec![Element::defined(self.pool.constant(width, bits))])
            }
            "readfirstlane" => Some(operands[0][0].clone()),
            "readlane" => of_lane(operands.iter().map(|given| certain(given[1][0])).all_equal_value().ok()??.bits(), 0),
            "ds.bpermute" => of_lane(Some(certain(ours[0][0])?.bits() / 4).filter(|&lane| lane < 32)?, 1),
            "update.dpp" => {
                let (dpp, lane) = (dpp_of(ours)?, lanes[position]);
                match dpp.source_lane(lane) {
                    _ if !dpp.enables(lane) => Some(ours[0].clone()),
                    DppSource::Lane(source) => of_lane(source.into(), 1),
                    DppSource::OutOfRange if dpp.fetch.fills_zero => {
                        Some(ours[1].iter().map(|element| Element::defined(element.bits.of(0))).collect())
                    }
                    DppSource::OutOfRange => Some(ours[0].clone()),
                    DppSource::Unconstrained => None,
                }
            }
            _ => None,
        }
    }
}
