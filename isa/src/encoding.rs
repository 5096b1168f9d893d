//! The operand rules: which encodings can express an instruction, and how long they are.

use crate::{
    Destination, Encoding, Family, Features, File, Form, Instruction, Modifiers, Operand, Part, Register, Rest, Target,
    Traits, Ty,
};
use smallvec::SmallVec;

type Checked = Result<(), &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Form {
    /// Whether the 16-bit operands are named as `vN.l` and `vN.h`.
    pub(crate) fn names_halves(&self, target: &Target) -> bool {
        target.has(Features::TRUE16) && !self.opcode.row.is_scalar() && !self.opcode.row.is(Traits::MIXED)
    }

    /// Whether `encoding` has room for these modifiers, whatever the operands are.
    pub fn fits(&self, encoding: Encoding, target: &Target) -> Checked {
        let (row, family) = (&self.opcode.row, self.opcode.family(target));
        require(self.opcode.exists_on(target), "the processor does not have this instruction")?;
        require(self.table == 0 || row.is(Traits::TRUTH_TABLE | Traits::SIGNEDNESS), "the instruction takes no table")?;
        let float_result = row.result.is_some_and(|ty| ty.format().is_some());
        let reads_floats = row.sources.iter().any(|ty| ty.format().is_some());
        require(
            !self.clamp
                || float_result
                || reads_floats
                || row.is(Traits::SATURATES)
                || family == Family::Vop3p
                || encoding == Encoding::Sdwa,
            "the instruction takes no clamp",
        )?;
        require(
            self.scale == 0 || (float_result || reads_floats) && family != Family::Vop3p,
            "the instruction takes no output modifier",
        )?;
        let sources = || self.sources.iter().copied().zip(row.sources.iter().copied());
        for (index, (modifiers, ty)) in sources().enumerate() {
            let signs = ty.format().is_some()
                || row.is(Traits::SIGN_MODIFIERS)
                || ty.is_packed() && index == 0
                || ty == Ty::PackedI16;
            require(signs || !(modifiers.neg || modifiers.abs), "only a float operand takes neg or abs")?;
            require(ty.is_packed() || !(modifiers.neg_high || modifiers.high_from_low), "the operand is not packed")?;
            let tied = row.is(Traits::TIED) && index + 1 == row.sources.len();
            let follows = if self.destination.part == Part::Half(1) { Part::Half(1) } else { Part::Whole };
            require(!tied || modifiers == Modifiers::part(follows), "the accumulator takes no modifiers")?;
        }
        let natural = Destination::natural(self.opcode, target);
        let high = Destination { part: Part::Half(1), rest: Rest::Keep };
        let halves = |allowed: bool| {
            let source = |(modifiers, ty): (Modifiers, Ty)| {
                !modifiers.sext
                    && (modifiers.part == Part::Whole || allowed && ty.width() == 16 && modifiers.part == high.part)
            };
            let destination =
                self.destination == natural || allowed && natural.rest == Rest::Keep && self.destination == high;
            require(destination && sources().all(source), "this encoding cannot select that part of a register")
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
                require(!row.is_scalar() && !row.is(Traits::ONLY_SHORT), "the instruction has no 64-bit encoding")?;
                halves(self.names_halves(target) || row.is(Traits::OP_SEL) && family == Family::Vop3)
            }
            Encoding::Sdwa => {
                let narrow = row.sources.iter().chain(&row.result).all(|ty| ty.width() <= 32);
                let has_sdwa = family == Family::Short && narrow && !row.is(Traits::NO_SDWA | Traits::ONLY_SHORT);
                require(has_sdwa && target.has(Features::GFX8_TO_10), "the instruction has no SDWA form")?;
                require(self.scale == 0 || target.has(Features::GFX9_UP), "SDWA has no output modifier on gfx8")?;
                require(
                    !self.clamp || row.result.is_some() || target.has(Features::GFX8),
                    "an SDWA comparison takes no clamp",
                )?;
                let extends = |(modifiers, ty): (Modifiers, Ty)| {
                    !modifiers.sext || ty.format().is_none() && !(modifiers.neg || modifiers.abs)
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
        for (index, (operand, ty)) in self.sources.iter().zip(row.sources).enumerate() {
            let always = row.immediate == Some(index);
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
        let to_scalar = row.is_scalar() || self.form.opcode.name == "v_readfirstlane_b32";
        let file = if to_scalar { File::Scalar } else { File::Vector };
        if let Some((register, ty)) = self.destination.zip(row.result) {
            require(register.file == file, "the destination is in the wrong register file")?;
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
        require(!to_scalar || self.sources[0].is_vector(), "the source must be a vector register")?;
        let bus = if target.has(Features::GFX10_UP) && !row.is(Traits::NARROW_BUS) { 2 } else { 1 };
        require(self.scalar_reads().len() + literals.len() <= bus, "too many scalar values for the constant bus")?;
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
            Encoding::Long => require(
                literals.is_empty() || target.has(Features::GFX10_UP),
                "the 64-bit encoding has no literal before gfx10",
            ),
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

    /// Whether the two can issue as the halves of one VOPD instruction.
    pub fn pairs_with(&self, second: &Instruction, target: &Target) -> Checked {
        require(target.has(Features::GFX11_UP) && target.wave_size() == 32, "VOPD needs gfx11 or later, in wave32")?;
        let (x, y) = (&self.form.opcode.row, &second.form.opcode.row);
        require(
            x.is(Traits::DUAL) && y.is(Traits::DUAL | Traits::DUAL_SECOND),
            "the instruction cannot be this half of a pair",
        )?;
        require(self.encoding == Encoding::Short && second.encoding == Encoding::Short, "VOPD takes no modifiers")?;
        let differ = |a: Option<Register>, b: Option<Register>, banks: u16| {
            a.zip(b).is_none_or(|(a, b)| !a.is_vector() || !b.is_vector() || a.index % banks != b.index % banks)
        };
        require(differ(self.destination, second.destination, 2), "one destination must be even and the other odd")?;
        let moves = target.has(Features::GFX12) && x.sources.len() == 1 && y.sources.len() == 1;
        for index in 0..3 {
            let source = |half: &Instruction| half.sources.get(index).and_then(|operand| operand.register());
            require(
                moves || differ(source(self), source(second), if index == 2 { 2 } else { 4 }),
                "the sources share a register bank",
            )?;
        }
        let (mut literals, mut scalars) = (self.literals(), self.scalar_reads());
        literals.extend(second.literals().into_iter().filter(|literal| !self.literals().contains(literal)));
        scalars.extend(second.scalar_reads().into_iter().filter(|register| !self.scalar_reads().contains(register)));
        require(literals.len() <= 1, "a pair has only one literal")?;
        require(literals.len() + scalars.len() <= 2, "too many scalar values for the constant bus")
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
