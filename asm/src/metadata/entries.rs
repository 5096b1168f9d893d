//! The keys and values of the metadata. Keys that no crate uses are left in the listing alone.

use crate::names::named_enum;
use std::fmt;

named_enum! {
    /// A key of a kernel or of one of its arguments, without its leading dot.
    Key {
        Name = "name",
        Symbol = "symbol",
        KernargSegmentSize = "kernarg_segment_size",
        KernargSegmentAlign = "kernarg_segment_align",
        GroupSegmentFixedSize = "group_segment_fixed_size",
        PrivateSegmentFixedSize = "private_segment_fixed_size",
        MaxFlatWorkgroupSize = "max_flat_workgroup_size",
        WavefrontSize = "wavefront_size",
        WorkgroupProcessorMode = "workgroup_processor_mode",
        SgprCount = "sgpr_count",
        VgprCount = "vgpr_count",
        AgprCount = "agpr_count",
        SgprSpillCount = "sgpr_spill_count",
        VgprSpillCount = "vgpr_spill_count",
        Language = "language",
        LanguageVersion = "language_version",
        ReqdWorkgroupSize = "reqd_workgroup_size",
        WorkgroupSizeHint = "workgroup_size_hint",
        VecTypeHint = "vec_type_hint",
        UniformWorkGroupSize = "uniform_work_group_size",
        Kind = "kind",
        MaxNumWorkgroupsX = "max_num_workgroups_x",
        MaxNumWorkgroupsY = "max_num_workgroups_y",
        MaxNumWorkgroupsZ = "max_num_workgroups_z",
        UsesDynamicStack = "uses_dynamic_stack",
        Offset = "offset",
        Size = "size",
        TypeName = "type_name",
        ValueKind = "value_kind",
        AddressSpace = "address_space",
        PointeeAlign = "pointee_align",
        Access = "access",
        ActualAccess = "actual_access",
        IsConst = "is_const",
        IsRestrict = "is_restrict",
        IsVolatile = "is_volatile",
        IsPipe = "is_pipe",
    }
}

named_enum! {
    /// An argument that the runtime adds.
    Hidden {
        None = "none",
        BlockCountX = "block_count_x",
        BlockCountY = "block_count_y",
        BlockCountZ = "block_count_z",
        GroupSizeX = "group_size_x",
        GroupSizeY = "group_size_y",
        GroupSizeZ = "group_size_z",
        RemainderX = "remainder_x",
        RemainderY = "remainder_y",
        RemainderZ = "remainder_z",
        GlobalOffsetX = "global_offset_x",
        GlobalOffsetY = "global_offset_y",
        GlobalOffsetZ = "global_offset_z",
        GridDims = "grid_dims",
        PrintfBuffer = "printf_buffer",
        HostcallBuffer = "hostcall_buffer",
        MultigridSyncArg = "multigrid_sync_arg",
        Heap = "heap_v1",
        DefaultQueue = "default_queue",
        CompletionAction = "completion_action",
        DynamicLdsSize = "dynamic_lds_size",
        PrivateBase = "private_base",
        SharedBase = "shared_base",
        QueuePtr = "queue_ptr",
    }
}

/// How the runtime fills in an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    ByValue,
    GlobalBuffer,
    DynamicSharedPointer,
    Sampler,
    Image,
    Pipe,
    Queue,
    Hidden(Hidden),
}

const EXPLICIT_KINDS: [(ValueKind, &str); 7] = [
    (ValueKind::ByValue, "by_value"),
    (ValueKind::GlobalBuffer, "global_buffer"),
    (ValueKind::DynamicSharedPointer, "dynamic_shared_pointer"),
    (ValueKind::Sampler, "sampler"),
    (ValueKind::Image, "image"),
    (ValueKind::Pipe, "pipe"),
    (ValueKind::Queue, "queue"),
];

impl ValueKind {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name.strip_prefix("hidden_") {
            Some(hidden) => Hidden::named(hidden).map(ValueKind::Hidden),
            None => EXPLICIT_KINDS.iter().find(|(_, known)| *known == name).map(|(kind, _)| *kind),
        }
    }
}

impl fmt::Display for ValueKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ValueKind::Hidden(hidden) => write!(out, "hidden_{}", hidden.name()),
            _ => out.write_str(EXPLICIT_KINDS.iter().find(|(kind, _)| kind == self).map_or("", |(_, name)| name)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Number(u64),
    Numbers(Vec<u64>),
    Flag(bool),
    /// A name from the source, which may hold any character.
    Name(String),
    /// A keyword, which is printed as it is.
    Word(String),
    Kind(ValueKind),
}

/// The keys of one kernel or argument, in the order of the text.
#[derive(Clone, Debug, Default)]
pub struct Entries {
    /// Each with its line, which is zero if it was not read from a file.
    pub(super) entries: Vec<(Key, Value, u32)>,
}

impl Entries {
    pub fn get(&self, key: Key) -> Option<&Value> {
        self.entries.iter().find(|(known, ..)| *known == key).map(|(_, value, _)| value)
    }

    pub fn number(&self, key: Key) -> Option<u64> {
        if let Value::Number(number) = self.get(key)? { Some(*number) } else { None }
    }

    pub fn name(&self, key: Key) -> Option<&str> {
        if let Value::Name(name) = self.get(key)? { Some(name) } else { None }
    }

    /// The line of the key, or else that of the first key.
    pub fn line_of(&self, key: Key) -> u32 {
        self.entries.iter().find(|(known, ..)| *known == key).or(self.entries.first()).map_or(0, |(.., line)| *line)
    }
}

/// Keeps each key that has a value.
impl FromIterator<(Key, Option<Value>)> for Entries {
    fn from_iter<I: IntoIterator<Item = (Key, Option<Value>)>>(entries: I) -> Self {
        Self { entries: entries.into_iter().filter_map(|(key, value)| Some((key, value?, 0))).collect() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct KernelMetadata {
    pub entries: Entries,
    /// The explicit arguments, and then the hidden ones.
    pub arguments: Vec<Entries>,
}

/// One `.amdgpu_metadata` block.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    /// The line of `.amdgpu_metadata`, or zero.
    pub line: u32,
    /// The major and minor version of the metadata, which differ from the code object's.
    pub version: Option<[u64; 2]>,
    pub target: Option<String>,
    pub printf_formats: Option<Vec<String>>,
    pub kernels: Vec<KernelMetadata>,
}
