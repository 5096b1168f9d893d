//! The private memory that spills use, and buffer descriptors.

use super::state::Memory;
use lanesmith_bits::{Role, Term, Word};
use lanesmith_isa::{Fault, Features, Request, Unit};

/// The last word of the descriptors that LLVM makes for plain addresses, on each generation and system.
const PLAIN_FORMATS: [u128; 6] = [0xf000, 0x0100_f000, 0x1100_f000, 0x3101_6000, 0x3100_4000, 0x3101_4000];
/// The last word of the descriptors for scratch, which interleave the lanes.
const SCRATCH_FORMATS: [u128; 4] = [0xe8_0000, 0xe0_0000, 0x31c1_6000, 0x31e1_6000];

fn is_among(format: Term, known: &[u128]) -> bool {
    format.value().is_some_and(|format| known.contains(&format.bits()))
}

/// Whether the last word of a buffer descriptor is one that LLVM makes for plain addresses.
pub fn is_plain_format(format: Term) -> bool {
    is_among(format, &PLAIN_FORMATS)
}

impl<'p> super::state::Scratch<'p> {
    /// If the last word of a buffer descriptor is that of scratch, the base and the size that it must have.
    pub fn expected_descriptor(&self, format: Term<'p>) -> Option<[Term<'p>; 2]> {
        match self.descriptor? {
            (base, Some([size, given])) => (format == given).then_some([base, size]),
            (base, None) => is_among(format, &SCRATCH_FORMATS).then(|| [base, format.of(-1)]),
        }
    }
}

impl<'p> Memory<'p> {
    /// The address of an access that is not to scratch.
    pub(super) fn address(&mut self, request: &Request<'p>) -> Result<Option<Term<'p>>, Fault> {
        let line = request.line;
        if let Some(limit) = request.limit {
            self.demand(format!("m0, which bounds the LDS access on line {line}"), limit.of(-1), limit);
        }
        let Some([low, high, records, format]) = request.descriptor else {
            return Ok((request.unit != Unit::Scratch).then(|| request.address()));
        };
        let name = |part: &str| format!("{part} of the buffer descriptor on line {line}");
        match self.scratch.expected_descriptor(format) {
            Some([base, size]) => {
                self.demand(name("the base"), base, high.concat(low));
                self.demand(name("the size"), size, records);
                return Ok(None);
            }
            _ if is_plain_format(format) => {}
            _ if format.value().is_some() => {
                return Err(Fault::unsupported(line, "a buffer descriptor of an unknown format"));
            }
            _ => self.demand(name("the format"), format.of(PLAIN_FORMATS[0] as i128), format),
        }
        if records.value().is_some() && !records.is_constant(-1) {
            return Err(Fault::unsupported(line, "a buffer with bounds"));
        }
        self.demand(name("the size"), records.of(-1), records);
        Ok(Some(high.concat(low) + request.address()))
    }

    /// The offsets in the frame of the bytes that a spill or a reload moves.
    fn slot(&self, request: &Request<'p>) -> Result<std::ops::Range<i64>, Fault> {
        let is_buffer = request.unit == Unit::Buffer;
        let frame = self.scratch.frame.filter(|_| is_buffer || self.scratch.has_flat_scratch);
        let distance = frame.map(|frame| self.split(request.registers.low(32) - frame));
        // A buffer's scalar offset counts the bytes of all lanes, so it can only be the frame itself.
        let distance =
            distance.filter(|(rest, bytes)| rest.is_constant(0) && (*bytes == 0 || !is_buffer)).map(|(_, bytes)| bytes);
        let start = distance
            .ok_or_else(|| Fault::unsupported(request.line, "private memory other than a spill slot"))?
            + request.immediate;
        let end = start + i64::from(request.size);
        if start % i64::from(self.target.needed_alignment(Unit::Scratch, request.size, true)) != 0 {
            return Err(Fault::wrong(request.line, "a spill slot is not aligned"));
        }
        if request.immediate < 0 && self.target.has(Features::GFX9 | Features::GFX10) {
            return Err(Fault::unsupported(
                request.line,
                "a negative scratch offset, which gfx9 and gfx10.1 mishandle",
            ));
        }
        match start < 0 || self.scratch.size.is_some_and(|size| end > size.into()) {
            true => Err(Fault::wrong(request.line, "a spill slot lies outside the function's frame")),
            false => Ok(start..end),
        }
    }

    pub(super) fn spill(&mut self, request: &Request<'p>, bytes: Vec<Term<'p>>) -> Result<(), Fault> {
        let slot = self.slot(request)?;
        self.scratch.bytes.extend(slot.zip(bytes));
        Ok(())
    }

    pub(super) fn reload(&mut self, request: &Request<'p>) -> Result<Vec<Term<'p>>, Fault> {
        let undefined = |at| self.pool.lane_variable(format!("byte {at} of the frame"), 8, Role::UndefinedContents);
        Ok(self.slot(request)?.map(|at| *self.scratch.bytes.entry(at).or_insert_with(|| undefined(at))).collect())
    }
}
