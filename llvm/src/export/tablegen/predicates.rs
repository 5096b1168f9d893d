//! LLVM's predicates on the subtarget, and where each holds.

use itertools::Itertools;
use lanesmith_isa::{Features, OpcodeId, Target, op};

/// LLVM's predicates, each with the features of which a target needs one.
#[rustfmt::skip]
const GENERATIONS: [(&str, Features); 18] = {
    use Features as F;
    [
        ("isGFX8Plus", F::ANY), ("isGFX9Plus", F::GFX9_UP), ("isGFX10Plus", F::GFX10_UP), ("isGFX11Plus", F::GFX11_UP),
        ("isGFX12Plus", F::GFX12), ("isGFX8GFX9GFX10GFX11", F::GFX8_TO_11), ("isGFX8GFX9GFX10", F::GFX8_TO_10),
        ("isGFX8GFX9", F::GFX8_9), ("isGFX9GFX10", F::GFX9.union(F::GFX10)), ("isGFX10GFX11", F::GFX10.union(F::GFX11)),
        ("isGFX8Only", F::GFX8), ("isGFX9Only", F::GFX9), ("isGFX10Only", F::GFX10), ("isGFX11Only", F::GFX11),
        ("isGFX90APlus", F::GFX90A), ("isGFX940Plus", F::GFX940), ("HasGFX950Insts", F::GFX950),
        ("HasMADIntraFwdBug", F::TRANSCENDENTAL_HAZARD),
    ]
};

/// LLVM's predicates for extensions, each with an opcode that exists exactly where it holds.
#[rustfmt::skip]
const EXTENSIONS: [(&str, OpcodeId); 9] = [
    ("HasDLInsts", op::v_xnor_b32), ("HasMadMixInsts", op::v_mad_mix_f32), ("HasFmaMixInsts", op::v_fma_mix_f32),
    ("HasMadMacF32Insts", op::v_mad_f32), ("HasDot1Insts", op::v_dot4_i32_i8), ("HasDot2Insts", op::v_dot2_u32_u16),
    ("HasDot7Insts", op::v_dot4_u32_u8), ("HasDot8Insts", op::v_dot4_i32_iu8), ("HasSALUFloatInsts", op::s_add_f32),
];

pub fn holds(predicate: &str, target: &Target) -> bool {
    GENERATIONS.iter().any(|(name, features)| *name == predicate && target.has(*features))
        || EXTENSIONS.iter().any(|(name, opcode)| *name == predicate && opcode.opcode().exists_on(target))
}

/// The predicate `isGFX…Plus` that holds on exactly these feature sets.
pub fn generation_predicate(reach: &[Features]) -> Option<&'static str> {
    let (all, from_a_generation_on) = (Target::representatives(), GENERATIONS[..5].iter().map(|(name, _)| *name));
    from_a_generation_on
        .into_iter()
        .find(|name| all.iter().all(|target| holds(name, target) == reach.contains(&target.features())))
}

/// The C++ of a predicate, as a stand-in needs it.
pub fn condition(predicate: &str) -> String {
    const NAMES: [(&str, Features); 5] = [
        ("VOLCANIC_ISLANDS", Features::GFX8),
        ("GFX9", Features::GFX9),
        ("GFX10", Features::GFX10),
        ("GFX11", Features::GFX11),
        ("GFX12", Features::GFX12),
    ];
    let generations =
        GENERATIONS.iter().find(|(name, features)| *name == predicate && Features::ANY.contains(*features));
    match (predicate, generations) {
        (_, Some((_, features))) => {
            let among = NAMES.iter().filter(|(_, generation)| features.contains(*generation));
            among.map(|(name, _)| format!("Subtarget->getGeneration() == AMDGPUSubtarget::{name}")).join(" || ")
        }
        ("NotHasTrue16BitInsts", _) => "!Subtarget->hasTrue16BitInsts()".into(),
        ("UseFakeTrue16Insts", _) => "Subtarget->hasTrue16BitInsts() && !Subtarget->useRealTrue16Insts()".into(),
        _ if predicate.ends_with("Plus") => format!("Subtarget->has{}Insts()", &predicate[2..predicate.len() - 4]),
        _ => format!("Subtarget->{}{}()", predicate[..1].to_lowercase(), &predicate[1..]),
    }
}

/// The predicate on the 16-bit instructions that a target has.
pub fn true16_predicate(target: &Target) -> &'static str {
    match target.has(Features::TRUE16) {
        true => "UseRealTrue16Insts",
        false if target.has(Features::GFX11_UP) => "UseFakeTrue16Insts",
        false => "NotHasTrue16BitInsts",
    }
}

/// The predicates on processors.
pub fn on_processors() -> impl Iterator<Item = &'static str> + Clone {
    GENERATIONS.iter().map(|(name, _)| *name).chain(EXTENSIONS.iter().map(|(name, _)| *name))
}

/// All that a pattern may name.
pub fn names() -> impl Iterator<Item = &'static str> {
    on_processors().chain(["isWave32", "isWave64", "UseRealTrue16Insts", "UseFakeTrue16Insts", "NotHasTrue16BitInsts"])
}
