//! The intrinsics of the target: those that are one ALU instruction, that read other lanes, or that are events.

use super::trace::{Kind, Opaque};
use super::tracer::{Tracer, Value};
use super::unmodelled::{from_words, words};
use crate::alu::compute;
use crate::event::Drained;
use crate::event::TRAP;
use crate::lanes::{HINTS, Lanes, REDUCTIONS, dpp_of, immediate, is_one_wave};
use crate::stuck::Stuck;
use itertools::Itertools;
use lanesmith_abi::{code_object_version, hidden_bytes, instruction_of};
use lanesmith_bits::Format;
use lanesmith_bits::{Term, Word};
use lanesmith_ir::{Access, Element, Host, HostError, intrinsic_stem};
use lanesmith_isa::Mode;
use lanesmith_isa::{Features, op};

impl<'p> Tracer<'p, '_, '_> {
    /// The value of an intrinsic that the evaluator of one block does not take.
    pub fn intrinsic(&mut self, full: &str, operands: &[Value<'p>]) -> Result<Option<Value<'p>>, Stuck> {
        let (target, function) = (*self.start.machine.target(), &self.flow.function);
        if full == "trap" {
            self.barrier(TRAP);
            self.has_trapped = true;
            return Ok(Some(Vec::new()));
        }
        let Some(name) = intrinsic_stem(full).strip_prefix("amdgcn.") else {
            return Ok(self.elementary(intrinsic_stem(full), operands));
        };
        match name {
            _ if HINTS.contains(&name) => {}
            "wave.barrier" => self.emit(Kind::Wait(Drained::default())),
            // The lanes of one wave need no instruction to meet.
            "s.barrier" if is_one_wave(function, &target) => self.emit(Kind::Wait(Drained::default())),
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
            "addrspacecast.nonnull" => {
                return Ok(operands
                    .first()
                    .and_then(|pointers| self.cast_address(&self.flow.step(self.index), pointers, false)));
            }
            _ => {
                return Ok(self
                    .across_lanes(name, operands)
                    .or_else(|| self.unmodelled(&full["amdgcn.".len()..], operands)));
            }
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

    pub fn lanes(&self) -> Lanes<'p> {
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
            ("icmp" | "fcmp", [a, b, predicate]) if ty.element_width() >= lanes.count => {
                let holds = compared(
                    immediate(predicate)?,
                    [a[0].bits, b[0].bits],
                    self.flow.step(self.index).operand_types().next()?.format(),
                    self.start.requested.mode,
                )?;
                vec![
                    Lanes { active: self.guard & self.terms.condition(holds), ..lanes }
                        .ballot()
                        .zext(ty.element_width()),
                ]
            }
            ("readlane", [value, lane]) => each(value, &|word| lanes.read(word, lanes.first(lane[0].bits))),
            ("writelane", [value, lane, old]) => {
                let bits = lanes.count.ilog2();
                let is_written = lanes.lane.low(bits).equals(lanes.first(lane[0].bits).low(bits));
                each(value, &|word| lanes.first(word))
                    .into_iter()
                    .zip(words(old))
                    .map(|(new, old)| is_written.select(new, old))
                    .collect()
            }
            (_, [value, _])
                if name.starts_with("wave.reduce.") && ty.element_width() == 32 && ty.format().is_none() =>
            {
                let operation = ["add", "and", "or", "xor", "umin", "umax", "min", "max"]
                    .iter()
                    .position(|known| name.rsplit('.').next() == Some(known))?;
                vec![lanes.reduction(REDUCTIONS[operation], value[0].bits)]
            }
            ("ds.bpermute" | "ds.permute", [address, value]) => {
                each(value, &|word| lanes.apply(name.into(), &[address[0].bits, word], 32, false))
            }
            ("ds.swizzle", [value, pattern]) => {
                let name = format!("{name} {}", immediate(pattern)?);
                each(value, &|word| lanes.apply(name.clone(), &[word], 32, false))
            }
            ("update.dpp" | "mov.dpp", [.., value, _, _, _, _]) => {
                let dpp = dpp_of(operands)?;
                let moved = |(word, old): (Term<'p>, Term<'p>)| {
                    let (fetched, is_written) = lanes.fetch(&dpp, word.zext(32))?;
                    Some(is_written.select(fetched.low(word.width()), old))
                };
                words(value).into_iter().zip(words(&operands[0])).map(moved).collect::<Option<_>>()?
            }
            _ => return None,
        };
        Some(from_words(result, ty))
    }
}

/// A comparison by the number of its predicate in LLVM's `CmpInst`.
fn compared<'p>(predicate: u32, [a, b]: [Term<'p>; 2], format: Option<Format>, mode: Mode) -> Option<Term<'p>> {
    if let Some(format) = format.filter(|_| predicate < 16) {
        let [a, b] =
            [a, b].map(|bits| if mode.flushes_operands(format) { format.of(bits).flushed() } else { format.of(bits) });
        let outcomes = [a.equals(b), b.less(a), a.less(b), a.is_nan() | b.is_nan()];
        return Some((0..).zip(outcomes).fold(a.bits.truth(false), |any, (bit, outcome)| {
            any | outcome & outcome.truth(predicate >> bit & 1 != 0)
        }));
    }
    let all =
        [a.equals(b), !a.equals(b), b.ult(a), !a.ult(b), a.ult(b), !b.ult(a), b.slt(a), !a.slt(b), a.slt(b), !b.slt(a)];
    all.get(predicate.checked_sub(32)? as usize).copied()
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
