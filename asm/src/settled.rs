//! Descriptors as the assembler leaves them. The source is `ParseDirectiveAMDHSAKernel` in LLVM.

use crate::descriptor::{Descriptor, Field, Setting, SettingValue};
use crate::file::{AssemblyFile, MachineFunction};
use crate::symbols::Symbols;
use lanesmith_isa::{Expression, Features, Mode, SyntaxError, Target};

/// The user SGPRs that each field takes for each unit of its value.
const USER_REGISTERS: [(Field, u32); 8] = [
    (Field::PrivateSegmentBuffer, 4),
    (Field::DispatchPtr, 2),
    (Field::QueuePtr, 2),
    (Field::KernargSegmentPtr, 2),
    (Field::DispatchId, 2),
    (Field::FlatScratchInit, 2),
    (Field::PrivateSegmentSize, 1),
    (Field::KernargPreloadLength, 1),
];

/// The lowest bit of each of the descriptor's fields in the MODE register.
const MODE_FIELDS: [(Field, u32); 7] = [
    (Field::RoundMode32, 0),
    (Field::RoundMode16And64, 2),
    (Field::DenormMode32, 4),
    (Field::DenormMode16And64, 6),
    (Field::Dx10Clamp, 8),
    (Field::IeeeMode, 9),
    (Field::Fp16Overflow, 23),
];

impl Descriptor {
    /// The target in the float mode and the group modes of a descriptor that has a number for every field.
    pub fn applied_to(&self, target: &Target) -> Target {
        let is = |field, wanted| self.get(field).map(|value| value == wanted);
        let mut target = target.with_group_modes(is(Field::WorkgroupProcessorMode, 0), is(Field::TgSplit, 1));
        let bits = MODE_FIELDS.iter().fold(0, |bits, &(field, low)| bits | self.get(field).unwrap_or(0) << low);
        target.mode = Mode::from_register(bits, &target);
        target
    }
}

impl Field {
    /// Whether the processor's descriptor has the field.
    pub fn exists_on(self, target: &Target) -> bool {
        use Field::*;
        match self {
            PrivateSegmentBuffer | FlatScratchInit | PrivateSegmentWavefrontOffset | ReserveFlatScratch => {
                !target.has_architected_scratch()
            }
            EnablePrivateSegment => target.has_architected_scratch(),
            KernargPreloadLength | KernargPreloadOffset | AccumOffset | TgSplit => target.has(Features::GFX90A),
            WavefrontSize32 | WorkgroupProcessorMode | MemoryOrdered | ForwardProgress => {
                target.has(Features::GFX10_UP)
            }
            Dx10Clamp | IeeeMode => !target.has(Features::GFX12),
            Fp16Overflow => target.has(Features::GFX9_UP),
            SharedVgprCount => target.has(Features::GFX10 | Features::GFX11),
            InstPrefSize => target.has(Features::GFX11_UP),
            RoundRobinScheduling => target.has(Features::GFX12),
            NamedBarrierCount => false,
            _ => true,
        }
    }

    fn most(self) -> u32 {
        use Field::*;
        match self {
            GroupSegmentFixedSize | PrivateSegmentFixedSize | KernargSize => u32::MAX,
            NextFreeVgpr | KernargPreloadOffset => 512,
            NextFreeSgpr | AccumOffset | InstPrefSize => 256,
            UserSgprCount | KernargPreloadLength => 31,
            SharedVgprCount => 15,
            WorkitemId | RoundMode32 | RoundMode16And64 | DenormMode32 | DenormMode16And64 => 3,
            _ => 1,
        }
    }

    /// `None` for a field that must be given.
    fn default_in(self, descriptor: &Descriptor, target: &Target) -> Option<u32> {
        use Field::*;
        Some(match self {
            NextFreeVgpr | NextFreeSgpr | AccumOffset => return None,
            UserSgprCount => implied_user_registers(descriptor),
            DenormMode16And64 => 3,
            WorkgroupIdX | ReserveVcc | ReserveFlatScratch | Dx10Clamp | IeeeMode | MemoryOrdered | ForwardProgress => {
                1
            }
            ReserveXnackMask => target.may_replay().into(),
            WavefrontSize32 => (target.wave_size() == 32).into(),
            WorkgroupProcessorMode => (!target.is_in_cu_mode()).into(),
            TgSplit => target.splits_groups().into(),
            _ => 0,
        })
    }
}

fn implied_user_registers(descriptor: &Descriptor) -> u32 {
    USER_REGISTERS.iter().map(|&(field, count)| count * descriptor.get(field).unwrap_or(0)).sum()
}

impl AssemblyFile {
    /// For each of [`functions`](Self::functions) that is a kernel, its descriptor with a number for every field that
    /// the processor has. A field that the text leaves out has the assembler's default, and the descriptor's line.
    pub fn descriptors(&self) -> Vec<Option<Result<Descriptor, SyntaxError>>> {
        let mut symbols = Symbols::of(&self.listing);
        self.functions.iter().map(|function| settled(function, &mut symbols)).collect()
    }

    /// Gives the number that a symbol stands for at the end of the file.
    pub fn symbol_values(&self) -> impl FnMut(&str) -> Option<i64> {
        let (mut symbols, end) = (Symbols::of(&self.listing), self.listing.lines.len());
        move |name| {
            let expression = symbols.is_defined(name).then(|| Expression::read(name).ok())??;
            symbols.value(&expression, end).ok().filter(|value| !value.is_address).map(|value| value.bits)
        }
    }
}

pub(crate) fn settled(function: &MachineFunction, symbols: &mut Symbols) -> Option<Result<Descriptor, SyntaxError>> {
    let written = function.launch.descriptor.as_ref()?;
    Some(function.launch.error.clone().map_or_else(|| settle(written, &function.target, symbols), Err))
}

fn settle(written: &Descriptor, target: &Target, symbols: &mut Symbols) -> Result<Descriptor, SyntaxError> {
    let mut descriptor = written.clone();
    for setting in &mut descriptor.settings {
        setting.value = SettingValue::Number(number(setting, target, symbols)?);
    }
    for &field in Field::ALL.iter().filter(|field| field.exists_on(target)) {
        if descriptor.get(field).is_none() {
            let missing =
                || SyntaxError::invalid(written.line, format!("the descriptor lacks `.amdhsa_{}`", field.name()));
            let value = SettingValue::Number(field.default_in(&descriptor, target).ok_or_else(missing)?);
            descriptor.settings.push(Setting { field, value, line: written.line });
        }
    }
    let implied = implied_user_registers(&descriptor);
    if descriptor.get(Field::UserSgprCount) < Some(implied) {
        let reason = format!("`.amdhsa_user_sgpr_count` is less than the {implied} user SGPRs that are enabled");
        return Err(SyntaxError::invalid(descriptor.line_of(Field::UserSgprCount), reason));
    }
    Ok(descriptor)
}

fn number(
    Setting { field, value, line }: &Setting,
    target: &Target,
    symbols: &mut Symbols,
) -> Result<u32, SyntaxError> {
    let invalid = |cause: String| SyntaxError::invalid(*line, format!("`.amdhsa_{}`: {cause}", field.name()));
    if !field.exists_on(target) {
        return Err(invalid(format!("{} has no such field", target.name())));
    }
    let bits = match value {
        SettingValue::Number(number) => (*number).into(),
        SettingValue::Counted(text) | SettingValue::Expression(text) => {
            match Expression::read(text).and_then(|expression| symbols.value(&expression, *line as usize - 1)) {
                Ok(value) => value.bits,
                // The size to prefetch may depend on the size of the code, and changes no result.
                Err(_) if *field == Field::InstPrefSize => 0,
                Err(error) => return Err(invalid(error.to_string())),
            }
        }
    };
    u32::try_from(bits)
        .ok()
        .filter(|&bits| bits <= field.most())
        .ok_or_else(|| invalid(format!("{bits} is out of range")))
}
