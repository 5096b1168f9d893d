//! One instruction of a pair, with its constants left open.

use super::flow::Flow;
use super::held::Held;
use crate::constants::bit_search::PerConstant;
use crate::constants::exact::work_of;
use lanesmith_bits::Known;
use lanesmith_isa::{Destination, Domain, Encoding, Flag, Form, Instruction, Operand, Outputs};
use lanesmith_isa::{Register, Signals, Target, Traits, op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Registers([Held; 2]),
    /// Any constant. The mask holds the bits that can matter.
    Open(u64),
    Fixed(u64),
    /// The same literal as the source with this index.
    Same(u8),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    /// The form, with the whole register as its destination.
    pub form: Form,
    pub sources: [Source; 3],
    /// The register whose lowest bit is the flag that the instruction reads.
    pub flag: Held,
    pub flow: Flow,
    /// An upper bound on the bits that the instruction reads from registers.
    pub freedom: u32,
    /// Whether the shape stands in for other instructions, whose constants need not fit its encodings.
    pub stands_in: bool,
}

impl Shape {
    pub fn new(form: Form, sources: [Source; 3]) -> Self {
        Self { form, sources, flag: Held::Zero, flow: Flow::default(), freedom: 0, stands_in: false }
    }

    pub fn copy(source: Source, target: &Target) -> Self {
        Self::new(op::v_mov_b32.form(target), [source; 3])
    }

    pub fn work(&self) -> u64 {
        work_of(&self.form)
    }

    /// A byte of a `v_perm_b32` selector above 15 does what 13 does, unless another source is the same literal.
    pub fn with_short_selector(mut self) -> Self {
        if let (op::v_perm_b32, Source::Open(bits)) = (self.form.opcode.id, &mut self.sources[2]) {
            *bits &= 0x0f0f_0f0f;
        }
        self
    }

    pub fn used_sources(&self) -> &[Source] {
        &self.sources[..self.form.opcode.row.sources.len()]
    }

    /// The contents of the registers that the instruction reads.
    pub fn holds(&self) -> impl Iterator<Item = Held> {
        let words = |source: &Source| if let Source::Registers(words) = *source { words } else { [Held::Zero; 2] };
        self.used_sources().iter().flat_map(words).chain([self.flag])
    }

    fn source_width(&self, index: usize) -> u32 {
        self.form.opcode.row.sources[index].width().max(32)
    }

    pub fn open_count(&self) -> usize {
        self.used_sources().iter().filter(|source| matches!(source, Source::Open(_))).count()
    }

    pub fn open_constants(&self) -> PerConstant<Known> {
        let open = |(index, source): (usize, &Source)| match *source {
            Source::Open(bits) => Some(Known::new(self.source_width(index), 0, bits.into())),
            _ => None,
        };
        self.used_sources().iter().enumerate().filter_map(open).collect()
    }

    /// The bare result, with one of `constants` for each open source. Bits that the model leaves open are zero.
    pub fn evaluate<W: Domain>(&self, constants: &[W], held: impl Fn(Held) -> W, target: &Target) -> Outputs<W> {
        let (zero, mut constants) = (held(Held::Zero), constants.iter().copied());
        let mut sources = [zero; 3];
        for (index, source) in self.used_sources().iter().enumerate() {
            sources[index] = match *source {
                Source::Registers([low, high]) if self.source_width(index) == 64 => held(high).concat(held(low)),
                Source::Registers([low, _]) => held(low),
                Source::Open(_) => constants.next().expect("each open source has a constant"),
                Source::Fixed(bits) => zero.constant(self.source_width(index), bits.into()),
                Source::Same(other) => sources[usize::from(other)],
            };
        }
        let signals = Signals { sources, flag: held(self.flag).bit(0), old: zero, free: zero.constant(64, 0) };
        self.form.evaluate(signals, self.form.opcode.mode(target).coarse())
    }

    /// Whether some encoding takes a literal as this source, when all other sources are registers.
    pub fn takes_literal(&self, index: usize, destination: Destination, target: &Target) -> bool {
        let row = &self.form.opcode.row;
        let register = |index: usize| {
            if row.is_scalar() { Register::scalar(2 * index as u16) } else { Register::vector(2 * index as u16) }
        };
        let source = |source: usize| match source == index || row.immediate == Some(source) {
            true => Operand::Constant(0x1234),
            false => Operand::Register(register(source).spanning(row.sources[source].registers())),
        };
        let mask = |flag| (flag == Some(Flag::Mask)).then_some(Register::VCC.spanning(target.mask_registers()));
        let instruction = Instruction {
            form: Form { destination, ..self.form },
            encoding: Encoding::Short,
            destination: row.result.map(|ty| register(3).spanning(ty.registers())),
            sources: (0..row.sources.len()).map(source).collect(),
            mask_out: mask(row.writes),
            mask_in: mask(row.reads).map(Operand::Register),
        };
        self.stands_in || row.is(Traits::TIED) || row.immediate == Some(index) || instruction.encoded(target).is_ok()
    }
}
