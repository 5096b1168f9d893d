//! The registers and constants that each encoding can name.

use super::error::{Checked, EncodingError, UNCONFIRMED, require};
use crate::{Encoding, Family, Features, File, Instruction, Operand, Part, Register, Target, Traits, Ty};
use smallvec::SmallVec;

impl Instruction {
    /// The instruction in the first encoding that can express it. The error is that of the most capable encoding.
    pub fn encoded(mut self, target: &Target) -> Result<Self, EncodingError> {
        let mut reason = None;
        for encoding in Encoding::ALL {
            self.encoding = encoding;
            match self.form.fits(encoding, target).map(|()| self.check_operands(target)) {
                Ok(Ok(())) => return Ok(self),
                Ok(Err(why)) => reason = reason.filter(|_| encoding == Encoding::Sdwa).or(Some(why)),
                Err(_) => {}
            }
        }
        Err(reason.unwrap_or_else(|| {
            self.form.fits(Encoding::Long, target).err().unwrap_or(EncodingError("no encoding fits"))
        }))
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
            let mask = mask
                .register()
                .filter(|register| !register.is_vector())
                .ok_or(EncodingError("a lane mask is a scalar register"))?;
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
        self.check_small_constant(target)?;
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
        // The hidden operand is all of VCC even in wave32, so its low half is another value and the pair is the same.
        let beside_hidden = |register: Register| {
            let hides_pair = row.is(Traits::IMPLICIT_VCC) && target.wave_size() == 32;
            usize::from(hides_pair && self.sources.contains(&Operand::Register(register)))
        };
        let scalars =
            self.scalar_reads().len() + beside_hidden(Register::VCC) - beside_hidden(Register::VCC.spanning(2));
        require(scalars + literals.len() <= bus, "too many scalar values for the constant bus")?;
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
                    .enumerate()
                    .map(|(index, operand)| (operand.register(), self.form.named_type(index, target)))
                    .chain(row.result.map(|ty| (self.destination, ty)));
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
            // With SDWA the assembler takes the inline constants of f16 for a bf16.
            Ty::Bf16 if self.encoding == Encoding::Sdwa => ty.is_inline(bits) || !Ty::F16.is_inline(bits),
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
        require(!register.is_accumulator(), "it takes no accumulation register")?;
        require(end <= 256, "there are 256 vector registers")?;
        return require(
            count == 1 || register.index.is_multiple_of(2) || !target.has(Features::GFX90A),
            "a vector register pair must be even",
        );
    }
    require(register.exists_on(target), "the processor has no such scalar register")?;
    require(
        register.index.is_multiple_of(u16::from(count).next_power_of_two().min(4)),
        "a scalar register range must be aligned",
    )
}
