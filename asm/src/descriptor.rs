//! A kernel descriptor: the fields from which the hardware starts a kernel.

use crate::names::named_enum;
use lanesmith_isa::{Directive, SourceLine, SyntaxError, integer};

named_enum! {
    /// A field of a descriptor. Its directive is `.amdhsa_` and its name.
    Field {
        GroupSegmentFixedSize = "group_segment_fixed_size",
        PrivateSegmentFixedSize = "private_segment_fixed_size",
        KernargSize = "kernarg_size",
        UserSgprCount = "user_sgpr_count",
        PrivateSegmentBuffer = "user_sgpr_private_segment_buffer",
        DispatchPtr = "user_sgpr_dispatch_ptr",
        QueuePtr = "user_sgpr_queue_ptr",
        KernargSegmentPtr = "user_sgpr_kernarg_segment_ptr",
        DispatchId = "user_sgpr_dispatch_id",
        FlatScratchInit = "user_sgpr_flat_scratch_init",
        KernargPreloadLength = "user_sgpr_kernarg_preload_length",
        KernargPreloadOffset = "user_sgpr_kernarg_preload_offset",
        PrivateSegmentSize = "user_sgpr_private_segment_size",
        WavefrontSize32 = "wavefront_size32",
        UsesDynamicStack = "uses_dynamic_stack",
        EnablePrivateSegment = "enable_private_segment",
        PrivateSegmentWavefrontOffset = "system_sgpr_private_segment_wavefront_offset",
        WorkgroupIdX = "system_sgpr_workgroup_id_x",
        WorkgroupIdY = "system_sgpr_workgroup_id_y",
        WorkgroupIdZ = "system_sgpr_workgroup_id_z",
        WorkgroupInfo = "system_sgpr_workgroup_info",
        WorkitemId = "system_vgpr_workitem_id",
        NextFreeVgpr = "next_free_vgpr",
        NextFreeSgpr = "next_free_sgpr",
        AccumOffset = "accum_offset",
        ReserveVcc = "reserve_vcc",
        ReserveFlatScratch = "reserve_flat_scratch",
        ReserveXnackMask = "reserve_xnack_mask",
        RoundMode32 = "float_round_mode_32",
        RoundMode16And64 = "float_round_mode_16_64",
        DenormMode32 = "float_denorm_mode_32",
        DenormMode16And64 = "float_denorm_mode_16_64",
        Dx10Clamp = "dx10_clamp",
        IeeeMode = "ieee_mode",
        Fp16Overflow = "fp16_overflow",
        TgSplit = "tg_split",
        WorkgroupProcessorMode = "workgroup_processor_mode",
        MemoryOrdered = "memory_ordered",
        ForwardProgress = "forward_progress",
        SharedVgprCount = "shared_vgpr_count",
        InstPrefSize = "inst_pref_size",
        RoundRobinScheduling = "round_robin_scheduling",
        NamedBarrierCount = "named_barrier_count",
        TrapInvalid = "exception_fp_ieee_invalid_op",
        TrapDenormal = "exception_fp_denorm_src",
        TrapDivideByZero = "exception_fp_ieee_div_zero",
        TrapOverflow = "exception_fp_ieee_overflow",
        TrapUnderflow = "exception_fp_ieee_underflow",
        TrapInexact = "exception_fp_ieee_inexact",
        TrapIntegerDivideByZero = "exception_int_div_zero",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingValue {
    Number(u32),
    /// A symbol in which the assembler itself counts the registers that the code names.
    Counted(String),
    Expression(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub field: Field,
    pub value: SettingValue,
    /// Zero if it was not read from a file.
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub kernel: String,
    /// The line of `.amdhsa_kernel`, or zero.
    pub line: u32,
    /// In the order of the text. The assembler has a default for most fields that are left out.
    pub settings: Vec<Setting>,
}

impl Descriptor {
    pub fn new(kernel: &str) -> Self {
        Self { kernel: kernel.into(), line: 0, settings: Vec::new() }
    }

    /// Appends each field that has a value.
    pub fn set(&mut self, fields: impl IntoIterator<Item = (Field, Option<u32>)>) {
        let setting =
            |(field, value): (_, Option<_>)| Some(Setting { field, value: SettingValue::Number(value?), line: 0 });
        self.settings.extend(fields.into_iter().filter_map(setting));
    }

    fn setting(&self, field: Field) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.field == field)
    }

    /// Whether some field that bears on results is an expression.
    pub fn has_expressions(&self) -> bool {
        self.settings
            .iter()
            .any(|it| matches!(it.value, SettingValue::Expression(_)) && it.field != Field::InstPrefSize)
    }

    /// The field's value, if it is given as a plain number.
    pub fn get(&self, field: Field) -> Option<u32> {
        if let SettingValue::Number(number) = self.setting(field)?.value { Some(number) } else { None }
    }

    /// The line that gives the field, or else the descriptor's first line.
    pub fn line_of(&self, field: Field) -> u32 {
        self.setting(field).map_or(self.line, |setting| setting.line)
    }

    /// Adds a field that was read on this line.
    pub(crate) fn add(&mut self, name: &str, value: &str, line: u32) -> Result<(), SyntaxError> {
        let refused =
            |how: &str| SyntaxError::unsupported(line, format!("a kernel descriptor that sets `{name}`{how}"));
        let field = Field::named(name).ok_or_else(|| refused(""))?;
        if self.setting(field).is_some() {
            return Err(refused(" twice"));
        }
        let value = match (integer(value).and_then(|number| number.try_into().ok()), field, value) {
            (Some(number), ..) => SettingValue::Number(number),
            (_, Field::NextFreeVgpr, ".amdgcn.next_free_vgpr") | (_, Field::NextFreeSgpr, ".amdgcn.next_free_sgpr") => {
                SettingValue::Counted(value.into())
            }
            _ => SettingValue::Expression(value.into()),
        };
        self.settings.push(Setting { field, value, line });
        Ok(())
    }

    /// The lines from `.amdhsa_kernel` to `.end_amdhsa_kernel`.
    pub fn lines(&self) -> impl Iterator<Item = SourceLine> {
        let field = |Setting { field, value, .. }: &Setting| Directive::Field {
            name: field.name().into(),
            value: match value {
                SettingValue::Number(number) => number.to_string(),
                SettingValue::Counted(text) | SettingValue::Expression(text) => text.clone(),
            },
        };
        let begin = Directive::BeginDescriptor(self.kernel.clone());
        [begin]
            .into_iter()
            .chain(self.settings.iter().map(field))
            .chain([Directive::EndDescriptor])
            .map(SourceLine::from)
    }
}
