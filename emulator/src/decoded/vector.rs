//! Vector ALU instructions, with all that the SIMD path can work out in advance.

use lanesmith_bits::{Lane, ones};
use lanesmith_isa::{
    Dpp, DppSource, Fetch, Form, Instruction, Mode, Modifiers, Operand, Part, Register, Rest, Traits, Ty, op,
};

/// How the words of a source become the operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Plain,
    /// `abs` and `neg` clear the bits that are not kept, and then flip some.
    Signs {
        keep: u64,
        flip: u64,
    },
    /// A byte or a half is extended to a word.
    Field {
        low: u32,
        width: u32,
        signed: bool,
    },
    /// Bits move in another way, so the model's function reads each lane.
    Moved,
}

#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub operand: Operand,
    pub ty: Ty,
    pub modifiers: Modifiers,
    pub reading: Reading,
}

pub(crate) struct VectorOperation {
    pub form: Form,
    pub sources: Vec<Source>,
    pub mask_in: Option<Operand>,
    pub destination: Option<Register>,
    pub mask_out: Option<Register>,
    /// Whether the flags also replace EXEC.
    pub writes_exec: bool,
    /// For `v_mbcnt`, the first lane that the mask in its first source stands for.
    pub counts_from: Option<u32>,
    /// Whether a NaN operand may matter even where the result is no NaN.
    pub picks_nans: bool,
    pub uses_floats: bool,
    /// Whether it makes one whole word from single words, with no modifier on them, no flag and no choice of NaN.
    pub is_bare: bool,
    /// How many vector registers must exist.
    pub vectors: usize,
}

impl VectorOperation {
    pub(super) fn new(instruction: &Instruction) -> Option<Self> {
        let (form, row) = (instruction.form, &instruction.form.opcode.row);
        let is_float = row.result.is_some_and(|ty| ty.format().is_some());
        let is_rare = form.scale != 0
            || form.has_unconfirmed_modifier()
            || matches!(form.destination.rest, Rest::Sign | Rest::Unknown)
            || form.clamp
                && !is_float
                && row.result.is_some_and(|ty| form.destination.part.span().1 < ty.width().min(32))
            || row.is(Traits::SCALAR_RESULT)
            || instruction.reads().any(Register::is_derived);
        let source = |((&operand, &ty), modifiers)| Source {
            operand,
            ty,
            modifiers,
            reading: Reading::of(modifiers, ty, row.is(Traits::MIXED)),
        };
        let named = instruction.reads().chain(instruction.writes()).filter(|register| register.is_vector());
        let picks_nans = row.involves_floats() && row.is(Traits::DEFINES_NAN | Traits::MAY_SIGNAL | Traits::LOOSE);
        let is_bare = row.sources.iter().chain(&row.result).all(|ty| ty.registers() == 1)
            && (form.sources, form.destination) == Default::default()
            && (row.reads, row.writes, picks_nans, row.is(Traits::CROSS_LANE)) == (None, None, false, false);
        (!is_rare).then(|| Self {
            form,
            sources: instruction.sources.iter().zip(row.sources).zip(form.sources).map(source).collect(),
            mask_in: instruction.mask_in,
            destination: instruction.destination,
            mask_out: instruction.mask_out.filter(|mask| !mask.is_null()),
            writes_exec: false,
            counts_from: [op::v_mbcnt_lo_u32_b32, op::v_mbcnt_hi_u32_b32]
                .iter()
                .position(|&id| id == form.opcode.id)
                .map(|half| 32 * half as u32),
            uses_floats: row.involves_floats(),
            picks_nans,
            is_bare,
            vectors: named
                .map(|register| usize::from(register.index) + usize::from(register.count))
                .fold(0, usize::max),
        })
    }

    /// Whether the SIMD loops are right in this mode, but for the lanes with NaNs and tiny numbers.
    #[inline(always)]
    pub fn suits(&self, mode: Mode) -> bool {
        let row = &self.form.opcode.row;
        // A result inside the opcode may be tiny, or a NaN that `clamp` hides, where no operand or result shows it.
        let hides_values = row.is(Traits::MIXED | Traits::DOT_PRODUCT) || row.packs.is_some();
        !self.uses_floats
            || mode.is_ordinary()
                && (mode.dx10_clamp || !self.form.clamp)
                && !(hides_values && (mode.flush_f32 || mode.flush_f16_f64))
    }
}

/// An instruction with DPP, whose source from another lane is gathered into a spare register.
pub(crate) struct Gathering {
    pub operation: VectorOperation,
    pub from: usize,
    pub spare: usize,
    /// For each lane, the lane that it reads.
    pub sources: [Option<u8>; 64],
    pub enabled: u64,
    pub fetch: Fetch,
}

impl Gathering {
    pub(super) fn new(instruction: &Instruction, dpp: &Dpp) -> Option<Self> {
        let from = instruction.sources[dpp.source]
            .register()
            .filter(|from| from.count == 1 && instruction.mask_out.is_none())?;
        let mut operation = VectorOperation::new(instruction)?;
        let spare = operation.vectors;
        (operation.sources[dpp.source].operand, operation.vectors) =
            (Operand::Register(Register::vector(spare as u16)), spare + 1);
        let sources = std::array::from_fn(|lane| match dpp.source_lane(lane as u32) {
            DppSource::Lane(source) => Some(source as u8),
            DppSource::Unconstrained => Some(lane as u8),
            DppSource::OutOfRange => None,
        });
        let enabled = (0..64).map(|lane| u64::from(dpp.enables(lane)) << lane).sum();
        Some(Self { operation, from: from.index.into(), spare, sources, enabled, fetch: dpp.fetch })
    }
}

impl Reading {
    fn of(modifiers: Modifiers, ty: Ty, is_mixed: bool) -> Self {
        if modifiers == Modifiers::default() {
            return Self::Plain;
        } else if modifiers == (Modifiers { sext: modifiers.sext, ..Modifiers::part(modifiers.part) })
            && !ty.is_packed()
            && !is_mixed
            && ty.registers() == 1
        {
            let (low, width) = modifiers.part.span();
            return Self::Field { low, width, signed: modifiers.sext };
        } else if modifiers.part != Part::Whole || modifiers.high_from_low {
            return Self::Moved;
        }
        let width = 32 * u32::from(ty.registers());
        let [flip, of_ones] =
            [0, ones(width) as u64].map(|bits| modifiers.read(Lane::new(width, bits), ty, false).bits());
        Self::Signs { keep: flip ^ of_ones, flip }
    }
}
