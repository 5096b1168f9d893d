//! The intrinsics of the target: those that are one ALU instruction, that read other lanes, or that are events.

use super::trace::{Kind, Opaque};
use super::tracer::{Tracer, Value};
use crate::alu::compute;
use crate::event::Drained;
use crate::lanes::Lanes;
use crate::stuck::Stuck;
use crate::terms::{joined, split};
use itertools::Itertools;
use lanesmith_abi::{code_object_version, hidden_bytes, instruction_of, largest_group};
use lanesmith_bits::{Term, Word};
use lanesmith_ir::{Access, Convention, Element, Host, HostError, intrinsic_stem};
use lanesmith_isa::{Dpp, DppControl, Features, Fetch, op};

/// The intrinsics that only guide the scheduler.
const HINTS: [&str; 6] = ["sched.barrier", "sched.group.barrier", "iglp.opt", "s.setprio", "s.nop", "s.sleep"];

/// The numbers are those of `DPP_CTRL` in AMD's manuals.
fn dpp_control(number: u32) -> Option<DppControl> {
    let low = (number & 15) as i8;
    Some(match number {
        ..=0xff => DppControl::Quad([0, 2, 4, 6].map(|at| (number >> at & 3) as u8)),
        0x101..=0x10f => DppControl::RowShift(low),
        0x111..=0x11f => DppControl::RowShift(-low),
        0x121..=0x12f => DppControl::RowRotate(-low),
        0x130 => DppControl::WaveShift(1),
        0x134 => DppControl::WaveRotate(1),
        0x138 => DppControl::WaveShift(-1),
        0x13c => DppControl::WaveRotate(-1),
        0x140 => DppControl::RowXor(15),
        0x141 => DppControl::RowXor(7),
        0x142 => DppControl::Broadcast(16),
        0x143 => DppControl::Broadcast(32),
        0x150..=0x15f => DppControl::RowShare(low as u8),
        0x160..=0x16f => DppControl::RowXor(low as u8),
        _ => return None,
    })
}

fn immediate(value: &[Element<Term>]) -> Option<u32> {
    Some(value.first()?.bits.value()?.bits() as u32)
}

impl<'p> Tracer<'p, '_, '_> {
    /// The value of an intrinsic that the evaluator of one block does not take.
    pub fn intrinsic(&mut self, full: &str, operands: &[Value<'p>]) -> Result<Option<Value<'p>>, Stuck> {
        let (target, function) = (*self.start.machine.target(), &self.flow.function);
        let Some(name) = intrinsic_stem(full).strip_prefix("amdgcn.") else { return Ok(None) };
        match name {
            _ if HINTS.contains(&name) => {}
            "wave.barrier" => self.emit(Kind::Wait(Drained::default())),
            // The lanes of one wave need no instruction to meet.
            "s.barrier"
                if function.convention == Convention::Kernel && largest_group(function) <= target.wave_size() =>
            {
                self.emit(Kind::Wait(Drained::default()));
            }
            "s.barrier" if target.has(Features::GFX12) => {
                ["the barrier's signal", "the barrier's wait"].into_iter().for_each(|name| self.barrier(name))
            }
            "s.barrier" => self.barrier("the barrier"),
            "s.barrier.signal" if operands.first().and_then(|id| immediate(id)) == Some(u32::MAX) => {
                self.barrier("the barrier's signal")
            }
            "s.barrier.wait" if operands.first().and_then(|id| immediate(id)) == Some(u16::MAX.into()) => {
                self.barrier("the barrier's wait")
            }
            "is.shared" | "is.private" if operands.len() == 1 => {
                let (aperture, pointer) = (self.aperture(if name == "is.shared" { 3 } else { 5 }), operands[0][0]);
                return Ok(
                    aperture.map(|aperture| vec![Element { bits: pointer.bits.high(32).equals(aperture), ..pointer }])
                );
            }
            _ if name.contains("buffer") => return self.buffer_intrinsic(name, operands),
            _ => return Ok(self.across_lanes(name, operands)),
        }
        Ok(Some(Vec::new()))
    }

    fn barrier(&mut self, name: &str) {
        self.emit(Kind::Opaque(Opaque {
            name: name.into(),
            operands: Vec::new(),
            results: Vec::new(),
            has_effects: true,
        }));
    }

    fn lanes(&self) -> Lanes<'p> {
        let machine = &self.start.machine;
        Lanes {
            terms: self.terms,
            active: self.guard,
            round: self.round,
            lane: machine.wave.lane,
            count: machine.target().wave_size(),
        }
    }

    /// The result is never taken as poison, so the operands must be equal even where they are.
    fn across_lanes(&mut self, name: &str, operands: &[Value<'p>]) -> Option<Value<'p>> {
        let (lanes, ty) = (self.lanes(), self.flow.step(self.index).ty);
        let words = |value: &Value<'p>| {
            let bytes = lanesmith_ir::to_bytes(value).into_iter().map(|byte| byte.bits).collect_vec();
            bytes.chunks(4).map(|word| joined(word.iter().copied())).collect_vec()
        };
        let each = |value: &Value<'p>, change: &dyn Fn(Term<'p>) -> Term<'p>| {
            words(value).into_iter().map(|word| change(word.zext(32)).low(word.width())).collect_vec()
        };
        let result = match (name, operands) {
            ("ballot", [bit]) if ty.element_width() >= lanes.count => {
                vec![
                    Lanes { active: self.guard & self.terms.condition(bit[0].bits), ..lanes }
                        .ballot()
                        .zext(ty.element_width()),
                ]
            }
            ("inverse.ballot", [mask]) => vec![mask[0].bits.lshr(lanes.lane.zext(mask[0].bits.width())).bit(0)],
            ("readfirstlane", [value]) => each(value, &|word| lanes.first(word)),
            ("readlane", [value, lane]) => each(value, &|word| lanes.read(word, lane[0].bits)),
            ("ds.bpermute" | "ds.permute", [address, value]) => {
                each(value, &|word| lanes.apply(name.into(), &[address[0].bits, word], 32, false))
            }
            ("ds.swizzle", [value, pattern]) => {
                let name = format!("{name} {}", immediate(pattern)?);
                each(value, &|word| lanes.apply(name.clone(), &[word], 32, false))
            }
            ("update.dpp" | "mov.dpp", [.., value, control, rows, banks, fills_zero]) => {
                let fetch = Fetch { reads_inactive: false, fills_zero: immediate(fills_zero)? != 0 };
                let (row_mask, bank_mask) = (immediate(rows)? as u8, immediate(banks)? as u8);
                let dpp = Dpp { source: 0, control: dpp_control(immediate(control)?)?, row_mask, bank_mask, fetch };
                let moved = |(word, old): (Term<'p>, Term<'p>)| {
                    let (fetched, is_written) = lanes.fetch(&dpp, word.zext(32))?;
                    Some(is_written.select(fetched.low(word.width()), old))
                };
                words(value).into_iter().zip(words(&operands[0])).map(moved).collect::<Option<_>>()?
            }
            _ => return None,
        };
        let bits = result.into_iter().flat_map(|word| split(word, 8)).map(Element::defined).collect_vec();
        Some(lanesmith_ir::from_bytes(&bits, ty))
    }
}

impl<'p> Host<'p> for Tracer<'p, '_, '_> {
    fn load(&mut self, access: Access<'p, '_>) -> Result<Value<'p>, HostError> {
        self.load_bytes(access)
    }

    fn store(&mut self, access: Access<'p, '_>, bytes: Value<'p>) -> Result<(), HostError> {
        self.store_bytes(access, bytes)
    }

    fn target_intrinsic(&mut self, name: &str, arguments: &[Term<'p>], width: u32) -> Result<Term<'p>, HostError> {
        let (function, target) = (&self.flow.function, self.start.requested);
        let value = match arguments {
            [] if name == "wavefrontsize" => Some(self.terms.pool.constant(32, target.wave_size().into())),
            [] => self.start.intrinsic(name, function).inspect(|&pointer| match name {
                "dispatch.ptr" => self.surroundings.add("the dispatch packet", pointer, 64),
                "queue.ptr" => self.surroundings.add("the queue", pointer, 0),
                "implicitarg.ptr" => self.surroundings.add(
                    "the hidden arguments",
                    pointer,
                    hidden_bytes(function, code_object_version(Some(4))),
                ),
                _ => {}
            }),
            _ => instruction_of(&self.start.machine, name, arguments, width).map(|(form, operands)| {
                let mut sources = operands
                    .iter()
                    .map(|&operand| self.terms.resolved(operand).zext(operand.width().next_multiple_of(32)))
                    .collect_vec();
                if let Some(word) =
                    [op::v_mbcnt_lo_u32_b32, op::v_mbcnt_hi_u32_b32].iter().position(|&id| id == form.opcode.id)
                {
                    sources[0] = sources[0] & self.lanes().below(word as u32);
                }
                self.assumptions = form.assumptions().fold(self.assumptions, |all, assumption| all | assumption);
                let outputs = compute(
                    self.terms,
                    &form,
                    &sources,
                    [sources[0].truth(false), sources[0].constant(32, 0)],
                    &target,
                );
                if form.opcode.row.result.is_some() { outputs.value.low(width) } else { outputs.flag }
            }),
        };
        value.filter(|value| value.width() == width).ok_or_else(|| HostError::Intrinsic(name.into()))
    }
}
