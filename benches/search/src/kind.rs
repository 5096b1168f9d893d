//! The kinds of planted programs, and the instructions that each is made of.

use lanesmith_isa::{Flag, Form, Part, Row, Target, Traits, Ty};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Vector instructions on 32 bits with one exact meaning, and one result.
    Vector,
    /// Scalar instructions on `inreg` arguments. The last instruction takes the result to a vector register.
    Scalar,
    /// Vector instructions, of which one at least has 64 bits or takes a carry.
    Wide,
    /// Float arithmetic and conversions on f32, f16 and pairs of f16.
    Float,
    /// As `Vector`, with two results that share an instruction.
    TwoResults,
}

impl Kind {
    /// The kinds that draw what `Vector` leaves out.
    pub const MIXED: [Kind; 4] = [Kind::Scalar, Kind::Wide, Kind::Float, Kind::TwoResults];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Vector => "vector",
            Kind::Scalar => "scalar",
            Kind::Wide => "wide",
            Kind::Float => "float",
            Kind::TwoResults => "two_results",
        }
    }

    /// The fewest instructions that a program of this kind has.
    pub fn least_length(self) -> usize {
        if matches!(self, Kind::Scalar | Kind::TwoResults) { 2 } else { 1 }
    }

    /// Two 64-bit operands take four arguments.
    pub(crate) fn most_arguments(self) -> usize {
        if self == Kind::Wide { 4 } else { 3 }
    }

    pub(crate) fn has_opcode(self, row: &Row) -> bool {
        let types = || row.sources.iter().chain(&row.result);
        match self {
            Kind::Vector | Kind::TwoResults => !row.is_scalar() && !is_wide(row),
            Kind::Scalar => row.is_scalar() && !row.involves_floats() && !row.is(Traits::COPIES),
            Kind::Wide => !row.is_scalar() && types().all(|ty| ty.format().is_none()),
            Kind::Float => {
                let is_plain = |ty: &Ty| matches!(ty, Ty::F16 | Ty::F32 | Ty::PackedF16 | Ty::I16 | Ty::I32);
                let is_odd = row.is_approximate() || row.is(Traits::WRITES_HIGH) || row.packs.is_some();
                !row.is_scalar() && row.involves_floats() && row.result.is_some() && types().all(is_plain) && !is_odd
            }
        }
    }

    /// A form with open bits is drawn only where a program can leave those bits unread. The checker sees to that.
    pub(crate) fn has_form(self, form: &Form, target: &Target) -> bool {
        let row = &form.opcode.row;
        let is_confirmed = || !form.has_unconfirmed_modifier() && form.doubted(target).is_empty();
        let reads_whole_numbers = || {
            form.sources.iter().zip(row.sources).all(|(view, &ty)| match view.part {
                Part::Half(_) => ty != Ty::F32 || row.is(Traits::MIXED),
                part => part == Part::Whole || ty.format().is_none(),
            })
        };
        let is_natural = || form.destination == Form::plain(form.opcode, target).destination;
        match self {
            Kind::Vector | Kind::Wide | Kind::TwoResults => is_exact(form, target),
            Kind::Scalar => form.is_encodable(target) && is_confirmed(),
            Kind::Float => form.is_encodable(target) && is_confirmed() && reads_whole_numbers() && is_natural(),
        }
    }

    /// Whether an opcode is in the group that gets a fixed share of the draws, however few opcodes the group has.
    pub(crate) fn favours(self, row: &Row) -> bool {
        match self {
            Kind::Vector | Kind::TwoResults => row.sources.iter().chain(&row.result).any(|ty| ty.format().is_some()),
            Kind::Scalar => row.reads == Some(Flag::Scc),
            Kind::Wide => is_wide(row) && row.result.is_some() || gives_carry(row),
            Kind::Float => row.result.is_some_and(Ty::is_packed),
        }
    }

    pub(crate) fn favoured_share(self) -> f64 {
        match self {
            Kind::Vector | Kind::TwoResults => 0.1,
            Kind::Scalar | Kind::Float => 0.25,
            Kind::Wide => 0.6,
        }
    }

    /// Whether an instruction's result may be read as this type. Floats keep their format, as they do in real code.
    pub(crate) fn may_feed(self, row: &Row, wanted: Ty) -> bool {
        row.result.is_some_and(|ty| self != Kind::Float || ty == wanted || (ty, wanted) == (Ty::PackedF16, Ty::F16))
    }
}

/// Whether the form has an encoding and one exact meaning.
pub fn is_exact(form: &Form, target: &Target) -> bool {
    form.is_encodable(target) && !form.is_loose() && !form.has_open_flag()
}

pub(crate) fn is_wide(row: &Row) -> bool {
    row.sources.iter().chain(&row.result).any(|ty| ty.width() > 32)
}

pub(crate) fn gives_carry(row: &Row) -> bool {
    row.result.is_some() && row.writes.is_some()
}
