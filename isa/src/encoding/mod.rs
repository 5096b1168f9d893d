//! The operand rules: which encodings can express an instruction, and how long they are.

mod pair;

use crate::{
    Destination, Encoding, Family, Features, File, Form, Instruction, Modifiers, Operand, Part, Register, Rest, Target,
    Traits, Ty,
};
use smallvec::SmallVec;

type Checked = Result<(), &'static str>;

/// Why a form is refused that the assembler may take.
pub(crate) const UNCONFIRMED: &str = "no source says what this form of it does";

fn require(holds: bool, otherwise: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Form {
    /// Whether the 16-bit operands are named as `vN.l` and `vN.h`.
    pub(crate) fn names_halves(&self, target: &Target) -> bool {
        target.has(Features::TRUE16)
            && !self.opcode.row.is_scalar()
            && !self.opcode.row.is(Traits::MIXED | Traits::SCALAR_RESULT)
    }

    /// Whether its VOP3 form has `op_sel` without true16.
    pub(crate) fn takes_op_sel(&self, target: &Target) -> bool {
        let row = &self.opcode.row;
        let widened = target.has(Features::GFX10) && row.family == Family::Short && row.result == Some(Ty::I16);
        let aligns = row.is(Traits::HALF_AMOUNT) && target.has(Features::GFX9_UP);
        (row.is(Traits::OP_SEL) || widened || aligns) && self.opcode.family(target) == Family::Vop3
    }

    /// Whether `encoding` has room for these modifiers, whatever the operands are.
    pub fn fits(&self, encoding: Encoding, target: &Target) -> Checked {
        let (row, family) = (&self.opcode.row, self.opcode.family(target));
        require(self.opcode.exists_on(target), "the processor does not have this instruction")?;
        require(self.table == 0 || row.is(Traits::TRUTH_TABLE | Traits::SIGNEDNESS), "the instruction takes no table")?;
        let float_result = row.result.is_some_and(|ty| ty.format().is_some());
        let on_floats = float_result || row.sources.iter().any(|ty| ty.format().is_some());
        let clamps = on_floats && !row.is(Traits::NO_CLAMP)
            || row.is(Traits::SATURATES | Traits::OPEN_CLAMP)
            || family == Family::Vop3p
            || self.takes_op_sel(target) && (row.is(Traits::HALF_AMOUNT) || target.has(Features::GFX10));
        require(!self.clamp || clamps || encoding == Encoding::Sdwa, "the instruction takes no clamp")?;
        require(
            self.scale == 0 || on_floats && family != Family::Vop3p && !row.is(Traits::NO_SCALE),
            "the instruction takes no output modifier",
        )?;
        let sources = || self.sources.iter().copied().zip(row.sources.iter().copied());
        for (index, (modifiers, ty)) in sources().enumerate() {
            let packed = family == Family::Vop3p && !row.is(Traits::MIXED);
            let classes = row.is(Traits::NO_CLAMP) && ty == Ty::I16 && target.has(Features::GFX11_UP);
            let signs = ty.format().is_some() || row.is(Traits::SIGN_MODIFIERS) || packed || classes;
            require(signs || !(modifiers.neg || modifiers.abs), "only a float operand takes neg or abs")?;
            // The mask takes the place of abs in the instruction word.
            require(!modifiers.abs || !row.is(Traits::OPEN_FLAG), UNCONFIRMED)?;
            require(packed || !(modifiers.neg_high || modifiers.high_from_low), "the operand is not packed")?;
            let selects = modifiers.high_from_low || modifiers.part != Part::Whole;
            require(!(packed && selects && row.is(Traits::DOT_PRODUCT)), UNCONFIRMED)?;
            let tied = row.is(Traits::TIED) && index + 1 == row.sources.len();
            let follows = if self.destination.part == Part::Half(1) { Part::Half(1) } else { Part::Whole };
            require(!tied || modifiers == Modifiers::part(follows), "the accumulator takes no modifiers")?;
        }
        let natural = Destination::natural(self.opcode, target);
        let high = Destination { part: Part::Half(1), rest: Rest::Keep };
        let halves = |allowed: bool| {
            let source = |(index, (modifiers, ty)): (usize, (Modifiers, Ty))| {
                let is_half =
                    ty.width() == 16 || index == 2 && row.is(Traits::HALF_AMOUNT) && self.names_halves(target);
                !modifiers.sext && (modifiers.part == Part::Whole || allowed && is_half && modifiers.part == high.part)
            };
            let destination =
                self.destination == natural || allowed && natural.rest == Rest::Keep && self.destination == high;
            require(
                destination && sources().enumerate().all(source),
                "this encoding cannot select that part of a register",
            )
        };
        match encoding {
            Encoding::Short => {
                require(!matches!(family, Family::Vop3 | Family::Vop3p), "the instruction has no 32-bit encoding")?;
                let bare = sources().all(|(modifiers, _)| modifiers == Modifiers::part(modifiers.part));
                require(bare && !self.clamp && self.scale == 0, "the 32-bit encoding takes no modifiers")?;
                halves(self.names_halves(target))
            }
            Encoding::Long if family == Family::Vop3p => {
                let source = |(modifiers, ty): (Modifiers, Ty)| match modifiers.part {
                    _ if modifiers.sext || modifiers.abs && !row.is(Traits::MIXED) => false,
                    Part::Half(index) => row.is(Traits::MIXED) || ty.is_packed() && index == 1,
                    part => part == Part::Whole,
                };
                require(
                    self.destination == natural && sources().all(source),
                    "a packed instruction takes no such modifier",
                )
            }
            Encoding::Long => {
                let short_dot = row.is(Traits::DOT_PRODUCT) && row.is(Traits::TIED) && target.has(Features::GFX10_UP);
                require(
                    !row.is_scalar() && !row.is(Traits::ONLY_SHORT) && !short_dot,
                    "the instruction has no 64-bit encoding",
                )?;
                halves(self.names_halves(target) || self.takes_op_sel(target))
            }
            Encoding::Sdwa => {
                let narrow = row.sources.iter().chain(&row.result).all(|ty| ty.width() <= 32);
                let has_sdwa = family == Family::Short && narrow && !row.is(Traits::NO_SDWA | Traits::ONLY_SHORT);
                require(has_sdwa && target.has(Features::GFX8_TO_10), "the instruction has no SDWA form")?;
                let whole = self.destination == natural && target.has(Features::GFX8);
                require(
                    whole || !row.is(Traits::TIED),
                    "an accumulator has SDWA only on gfx8, and with a whole result",
                )?;
                require(self.scale == 0 || target.has(Features::GFX9_UP), "SDWA has no output modifier on gfx8")?;
                require(
                    self.scale == 0 || float_result || row.sources.len() == 2,
                    "an integer takes no output modifier",
                )?;
                require(
                    !self.clamp || row.result.is_some() || target.has(Features::GFX8),
                    "an SDWA comparison takes no clamp",
                )?;
                let extends = |(modifiers, ty): (Modifiers, Ty)| {
                    !modifiers.sext || ty.format().is_none() && !row.is(Traits::SIGN_MODIFIERS)
                };
                require(sources().all(extends), "only an integer operand takes sext")
            }
        }
    }

    /// Whether some encoding has room for these modifiers.
    pub fn is_encodable(&self, target: &Target) -> bool {
        Encoding::ALL.iter().any(|&encoding| self.fits(encoding, target).is_ok())
    }
}

impl Encoding {
    /// In order of preference.
    pub const ALL: [Encoding; 3] = [Encoding::Short, Encoding::Long, Encoding::Sdwa];
}

impl Instruction {
    /// With the first encoding that can express it, or why the most capable one cannot.
    pub fn encoded(mut self, target: &Target) -> Result<Self, &'static str> {
        let mut reason = None;
        for encoding in Encoding::ALL {
            self.encoding = encoding;
            match self.form.fits(encoding, target).map(|()| self.check_operands(target)) {
                Ok(Ok(())) => return Ok(self),
                Ok(Err(why)) => reason = reason.filter(|_| encoding == Encoding::Sdwa).or(Some(why)),
                Err(_) => {}
            }
        }
        Err(reason.unwrap_or_else(|| self.form.fits(Encoding::Long, target).err().unwrap_or("no encoding fits")))
    }

    pub fn check(&self, target: &Target) -> Checked {
        self.form.fits(self.encoding, target)?;
        self.check_operands(target)
    }

    /// The distinct 32-bit literals that follow the instruction.
    pub fn literals(&self) -> SmallVec<[Option<u32>; 3]> {
        let row = &self.form.opcode.row;
        let mut literals = SmallVec::new();
        for (index, operand) in self.sources.iter().enumerate() {
            let (ty, always) = (self.form.constant_type(index), row.immediate == Some(index));
            if let &Operand::Constant(bits) = operand
                && (always || !ty.is_inline(bits))
                && !(always && row.family == Family::ScalarImmediate)
                && !literals.contains(&ty.literal(bits))
            {
                literals.push(ty.literal(bits));
            }
        }
        literals
    }

    pub fn bytes(&self) -> u32 {
        4 * (1 + u32::from(self.encoding != Encoding::Short) + self.literals().len() as u32)
    }

    /// The distinct scalar registers that a vector instruction reads.
    pub(crate) fn scalar_reads(&self) -> SmallVec<[Register; 4]> {
        let mut distinct: SmallVec<[Register; 4]> = self.reads().filter(|register| !register.is_vector()).collect();
        distinct.sort_unstable();
        distinct.dedup();
        distinct
    }

    fn check_operands(&self, target: &Target) -> Checked {
        let row = &self.form.opcode.row;
        let to_scalar = row.is_scalar() || row.is(Traits::SCALAR_RESULT);
        let file = if to_scalar { File::Scalar } else { File::Vector };
        if let Some((register, ty)) = self.destination.zip(row.result) {
            require(register.file == file, "the destination is in the wrong register file")?;
            let barred = if row.is(Traits::CROSS_LANE) { Register::M0 } else { Register::EXEC.spanning(2) };
            require(!row.is(Traits::SCALAR_RESULT) || !register.overlaps(barred), "it cannot write that register")?;
            check_register(register, ty.registers(), target)?;
        }
        for (operand, ty) in self.sources.iter().zip(row.sources) {
            operand.register().map_or(Ok(()), |register| check_register(register, ty.registers(), target))?;
        }
        for mask in self.mask_out.map(Operand::Register).into_iter().chain(self.mask_in) {
            let mask =
                mask.register().filter(|register| !register.is_vector()).ok_or("a lane mask is a scalar register")?;
            check_register(mask, target.mask_registers(), target)?;
        }
        require(
            !row.is(Traits::TIED) || self.sources.last().copied() == self.destination.map(Operand::Register),
            "the accumulator is not the destination",
        )?;
        require(
            row.immediate.is_none_or(|index| self.sources[index].register().is_none()),
            "the operand must be a constant",
        )?;
        require((0..self.sources.len()).all(|index| self.has_known_bits(index)), UNCONFIRMED)?;
        let literals = self.literals();
        require(!literals.contains(&None), "no literal gives this constant")?;
        require(literals.len() <= 1, "an instruction has only one literal")?;
        if row.is_scalar() {
            require(
                !self.sources.iter().any(|operand| operand.is_vector()),
                "a scalar instruction cannot read a vector register",
            )?;
            return self.check_immediate();
        }
        match (to_scalar, row.is(Traits::CROSS_LANE)) {
            (true, true) => require(self.sources[0].is_vector(), "the source must be a vector register")?,
            (true, false) => require(!self.sources[0].is_vector(), UNCONFIRMED)?,
            _ => {}
        }
        let bus = if target.has(Features::GFX10_UP) && !row.is(Traits::NARROW_BUS) { 2 } else { 1 };
        // The hidden operand is all of VCC even in wave32, so its low half is another value.
        let twice = row.is(Traits::IMPLICIT_VCC)
            && target.wave_size() == 32
            && self.sources.contains(&Operand::Register(Register::VCC));
        require(
            self.scalar_reads().len() + usize::from(twice) + literals.len() <= bus,
            "too many scalar values for the constant bus",
        )?;
        let is_vcc = |mask: Option<Register>| mask.is_none_or(|register| register.word(0) == Register::VCC);
        let (reads_vcc, writes_vcc) = (is_vcc(self.mask_in.and_then(Operand::register)), is_vcc(self.mask_out));
        require(reads_vcc || !row.is(Traits::IMPLICIT_VCC), "the instruction reads only VCC")?;
        match self.encoding {
            Encoding::Short => {
                let vector = |(index, operand): (usize, &Operand)| {
                    index == 0 || operand.is_vector() || row.immediate == Some(index)
                };
                require(
                    self.sources.iter().enumerate().all(vector),
                    "only the first source of the 32-bit encoding may be scalar",
                )?;
                require(reads_vcc && writes_vcc, "the 32-bit encoding has VCC as its mask")?;
                require(
                    !self.reads_upper_half_of_scalar(),
                    "the 32-bit encoding names halves only of vector registers",
                )?;
                let typed = self
                    .sources
                    .iter()
                    .map(|operand| operand.register())
                    .zip(row.sources)
                    .chain(row.result.as_ref().map(|ty| (self.destination, ty)));
                let low = typed
                    .into_iter()
                    .all(|(register, ty)| ty.width() > 16 || register.is_none_or(|r| !r.is_vector() || r.index < 128));
                require(
                    low || !target.has(Features::GFX11_UP),
                    "a 16-bit operand of the 32-bit encoding reaches only v0 to v127",
                )
            }
            Encoding::Long => {
                // Such a half has no name, and the assembler takes no `op_sel` after a mask.
                require(
                    row.reads.is_none() || !self.reads_upper_half_of_scalar(),
                    "the upper half of a scalar cannot be selected here",
                )?;
                require(
                    literals.is_empty() || target.has(Features::GFX10_UP),
                    "the 64-bit encoding has no literal before gfx10",
                )
            }
            Encoding::Sdwa => {
                require(literals.is_empty(), "SDWA has no literal")?;
                let modern = target.has(Features::GFX9_UP);
                require(
                    modern || self.sources.iter().all(|operand| operand.is_vector()),
                    "SDWA reads only vector registers on gfx8",
                )?;
                require(reads_vcc && (writes_vcc || modern && row.result.is_none()), "SDWA has VCC as its mask")
            }
        }
    }

    fn reads_upper_half_of_scalar(&self) -> bool {
        let mut sources = self.sources.iter().zip(&self.form.sources);
        sources.any(|(operand, view)| view.part == Part::Half(1) && !operand.is_vector())
    }

    /// False for a constant that the assembler, the compiler and the manuals do not read alike.
    fn has_known_bits(&self, source: usize) -> bool {
        let Operand::Constant(bits @ 1..) = self.sources[source] else { return true };
        let (row, modifiers, ty) = (&self.form.opcode.row, self.form.sources[source], self.form.constant_type(source));
        let low_half = matches!(modifiers.part, Part::Whole | Part::Half(0) | Part::Byte(0 | 1));
        match ty {
            _ if ty.width() == 16 && !low_half => false,
            Ty::I16 if self.encoding == Encoding::Sdwa => ty.inline_integer(bits).is_some() || bits < 0xfff0,
            Ty::I16 if row.is_scalar() => !ty.inline_floats().contains(&bits),
            Ty::F64 => ty.is_inline(bits) || !(modifiers.neg || modifiers.abs),
            // The exponent of `v_ldexp_f16` and the classes of `v_cmp_class_f16` are f16 on some processors.
            Ty::I16 if row.sources[0] == Ty::F16 => {
                ty.inline_integer(bits).is_some() || bits < 0xfff0 && !Ty::F16.is_inline(bits)
            }
            Ty::F32 if row.is(Traits::MIXED) => ty.is_inline(bits),
            Ty::I32 if source == 2 && row.is(Traits::HALF_AMOUNT) => {
                low_half && (bits < 0x8000 || ty.inline_integer(bits).is_some())
            }
            Ty::PackedF16 => !row.is(Traits::ONLY_SHORT),
            Ty::PackedF32 => low_half && modifiers.high_from_low,
            Ty::PackedI32 => low_half,
            _ => true,
        }
    }

    fn check_immediate(&self) -> Checked {
        let row = &self.form.opcode.row;
        let Some(index) = row.immediate.filter(|_| row.family == Family::ScalarImmediate) else { return Ok(()) };
        let fits = |operand: &Operand| match *operand {
            Operand::Constant(bits) if row.is(Traits::UNSIGNED_IMMEDIATE) => bits <= 0xffff,
            Operand::Constant(bits) => i16::try_from(bits as i32).is_ok(),
            Operand::Register(_) => false,
        };
        require(fits(&self.sources[index]), "the immediate does not fit 16 bits")?;
        require(index == 0 || self.sources[0].register().is_some(), "the first operand must be a register")
    }
}

pub(crate) fn check_register(register: Register, count: u8, target: &Target) -> Checked {
    if register.is_null() {
        return require(target.has(Features::GFX10_UP), "`null` came with gfx10");
    }
    require(register.count == count, "the operand has the wrong number of registers")?;
    let end = register.index + u16::from(count);
    if register.is_vector() {
        require(end <= 256, "there are 256 vector registers")?;
        return require(
            count == 1 || register.index.is_multiple_of(2) || !target.has(Features::GFX90A),
            "a vector register pair must be even",
        );
    }
    let named = Register::NAMED.iter().any(|(_, named)| *named == register);
    require(named || end <= target.scalar_registers(), "the processor has no such scalar register")?;
    require(
        register.index.is_multiple_of(u16::from(count).next_power_of_two().min(4)),
        "a scalar register range must be aligned",
    )
}
