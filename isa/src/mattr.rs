//! LLVM's subtarget features. Each is modelled, has no bearing on modelled code, or is refused.

use crate::suggestion::nearest;
use crate::{Features, TargetError};

bitflags::bitflags! {
    /// The settings that the features and the triple choose, besides the wave size and the syntax.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(crate) struct Switches: u16 {
        /// With neither of a pair, code must be right under both settings.
        const XNACK_ON = 1;
        const XNACK_OFF = 1 << 1;
        const SRAMECC_ON = 1 << 2;
        const SRAMECC_OFF = 1 << 3;
        /// With neither, the triple decides.
        const UNALIGNED_ON = 1 << 4;
        const UNALIGNED_OFF = 1 << 5;
        const CU_MODE = 1 << 6;
        const TG_SPLIT = 1 << 7;
        const FLAT_SCRATCH = 1 << 8;
        const HSA = 1 << 9;
        const MESA = 1 << 10;
    }
}

/// Each feature with the switch that `+` sets, and the one that `-` sets.
pub(crate) const SWITCHES: [(&str, Switches, Switches); 6] = [
    ("sramecc", Switches::SRAMECC_ON, Switches::SRAMECC_OFF),
    ("xnack", Switches::XNACK_ON, Switches::XNACK_OFF),
    ("unaligned-access-mode", Switches::UNALIGNED_ON, Switches::UNALIGNED_OFF),
    ("cumode", Switches::CU_MODE, Switches::empty()),
    ("tgsplit", Switches::TG_SPLIT, Switches::empty()),
    ("enable-flat-scratch", Switches::FLAT_SCRATCH, Switches::empty()),
];

const WAVE_AND_SYNTAX: &str = "wavefrontsize32 wavefrontsize64 real-true16";

/// The features that steer only LLVM's choices, or concern only instructions that are not modelled.
const INERT: &str = "DumpCode a16 agent-scope-fine-grained-remote-memory-atomics assembler-permissive-wavesize \
    atomic-buffer-global-pk-add-f16-insts atomic-buffer-global-pk-add-f16-no-rtn-insts \
    atomic-buffer-pk-add-bf16-inst atomic-csub-no-rtn-insts atomic-ds-pk-add-16-insts \
    atomic-fadd-insts atomic-fadd-no-rtn-insts atomic-fadd-rtn-insts atomic-flat-pk-add-16-insts \
    atomic-fmin-fmax-flat-f32 atomic-fmin-fmax-flat-f64 atomic-fmin-fmax-global-f32 \
    atomic-fmin-fmax-global-f64 atomic-global-pk-add-bf16-inst auto-waitcnt-before-barrier \
    back-off-barrier block-vgpr-csr cvt-fp8-vop1-bug default-component-broadcast \
    default-component-zero dpp dpp-64bit dpp-src1-sgpr dpp8 dumpcode emulated-system-scope-atomics \
    enable-ds128 enable-prt-strict-null extended-image-insts fast-denormal-f32 fast-fmaf \
    flat-atomic-fadd-f32-inst flat-for-global full-rate-64-ops g16 gds gws half-rate-64-ops \
    image-gather4-d16-bug image-insts image-store-d16-bug lds-barrier-arrive-atomic \
    lds-branch-vmem-war-hazard ldsbankcount16 ldsbankcount32 load-store-opt mai-insts \
    max-private-element-size-16 max-private-element-size-4 max-private-element-size-8 \
    memory-atomic-fadd-f32-denormal-support mfma-inline-literal-bug mimg-r128 movrel \
    msaa-load-dst-sel-bug nsa-clause-bug nsa-encoding nsa-max-size-13 nsa-max-size-5 nsa-to-vmem-bug \
    offset-3f-bug partial-nsa-encoding point-sample-accel priv-enabled-trap2-nop-bug promote-alloca \
    r128-a16 relaxed-buffer-oob-mode required-export-priority s-memrealtime s-memtime-inst \
    safe-cu-prefetch safe-smem-prefetch scalar-atomics scalar-stores shader-cycles-hi-lo-registers \
    shader-cycles-register si-scheduler trap-handler unpacked-d16-vmem unsafe-ds-offset-folding \
    vcmpx-exec-war-hazard vcmpx-permlane-hazard vgpr-index-mode vgpr-singleuse-hint";

/// The features that add instructions. The processor alone decides which exist here, so `+` changes nothing and `-` is refused.
const INSTRUCTION_SETS: &str = "16-bit-insts add-min-max-insts add-no-carry-insts add-sub-u64-insts aperture-regs ashr-pk-insts \
    bf16-cvt-insts bf16-pk-insts bf16-trans-insts bf8-cvt-scale-insts bitop3-insts \
    bvh-dual-bvh-8-insts ci-insts clusters cube-insts cvt-norm-insts cvt-pk-f16-f32-inst \
    cvt-pknorm-vop2-insts cvt-pknorm-vop3-insts dl-insts dot1-insts dot10-insts dot11-insts \
    dot12-insts dot13-insts dot2-insts dot3-insts dot4-insts dot5-insts dot6-insts dot7-insts \
    dot8-insts dot9-insts ds-src2-insts f16bf16-to-fp6bf6-cvt-scale-insts \
    f32-to-f16bf16-cvt-sr-insts flat-address-space flat-buffer-global-fadd-f64-inst \
    flat-global-insts flat-inst-offsets flat-scratch-insts fma-mix-bf16-insts fma-mix-insts \
    fmacf64-inst fmaf fp4-cvt-scale-insts fp64 fp6bf6-cvt-scale-insts fp8-conversion-insts \
    fp8-cvt-scale-insts fp8-insts fp8e5m3-insts gcn3-encoding get-wave-id-inst gfx10-3-insts \
    gfx10-insts gfx10_a-encoding gfx10_b-encoding gfx11-insts gfx12-insts gfx1250-insts \
    gfx7-gfx8-gfx9-insts gfx8-insts gfx9-insts gfx90a-insts gfx940-insts gfx950-insts \
    ieee-minimum-maximum-insts int-clamp-insts inv-2pi-inline-imm kernarg-preload lerp-inst \
    lshl-add-u64-inst mad-mac-f32-insts mad-mix-insts mad-u32-inst mcast-load-insts min3-max3-pkf16 \
    minimum3-maximum3-f16 minimum3-maximum3-f32 minimum3-maximum3-pkf16 packed-fp32-ops \
    permlane16-swap permlane32-swap pk-add-min-max-insts pk-fmac-f16-inst prng-inst \
    pseudo-scalar-trans qsad-insts s-wakeup-barrier-inst sad-insts salu-float scalar-dwordx3-loads \
    scalar-flat-scratch-insts sdwa sdwa-mav sdwa-omod sdwa-out-mods-vopc sdwa-scalar sdwa-sdst \
    setprio-inc-wg-inst tanh-insts tensor-cvt-lut-insts transpose-load-f4f6-insts true16 \
    vmem-pref-insts vmem-to-lds-load-insts vop3-literal vop3p vopd xf32-insts";

/// The features that are accepted where they only repeat what the processor has or lacks.
const NATIVE: [(&str, Features); 7] = [
    ("architected-flat-scratch", Features::GFX940.union(Features::GFX11_UP)),
    ("architected-sgprs", Features::GFX12),
    ("packed-tid", Features::GFX90A.union(Features::GFX11_UP)),
    ("unaligned-buffer-access", Features::ANY),
    ("unaligned-ds-access", Features::GFX9_UP),
    ("unaligned-scratch-access", Features::GFX9_UP),
    ("vscnt", Features::GFX10_UP),
];

/// The features that describe other hardware, or ask for code that the model cannot check.
const REFUSED: &str = "1024-addressable-vgprs 45-bit-num-records-buffer-resource 64-bit-literals \
    addressablelocalmemorysize163840 addressablelocalmemorysize32768 \
    addressablelocalmemorysize327680 addressablelocalmemorysize65536 allocate1_5xvgprs \
    d16-write-vgpr32 dynamic-vgpr dynamic-vgpr-block-size-32 flat-gvs-mode flat-segment-offset-bug \
    force-store-sc0-sc1 gfx10 gfx11 gfx12 gfx9 globally-addressable-scratch inst-fwd-prefetch-bug \
    lds-misaligned-bug localmemorysize32768 localmemorysize65536 mad-intra-fwd-bug \
    max-hard-clause-length-32 max-hard-clause-length-63 negative-scratch-offset-bug \
    negative-unaligned-scratch-offset-bug no-data-dep-hazard no-sdst-cmpx precise-memory \
    requires-cov6 restricted-soffset sea-islands setreg-vgpr-msb-fixup sgpr-init-bug \
    smem-to-vector-write-hazard southern-islands sramecc-support trig-reduced-range \
    user-sgpr-init16-bug valu-trans-use-hazard vgpr-align2 vmem-to-scalar-write-hazard \
    vmem-write-vgpr-in-order volcanic-islands wait-xcnt waits-before-system-scope-stores \
    wavefrontsize16 xnack-support";

/// Applies one item of `-mattr`, such as `+xnack`.
pub(crate) fn apply(item: &str, features: &mut Features, switches: &mut Switches) -> Result<(), TargetError> {
    let name = item.strip_prefix(['+', '-']).ok_or_else(|| TargetError::Feature(item.into()))?;
    let (on, is_among) = (item.starts_with('+'), |list: &str| list.split(' ').any(|known| known == name));
    let refused = || Err(TargetError::UnsupportedFeature(item.into()));
    if let Some(&(_, set, unset)) = SWITCHES.iter().find(|(known, ..)| *known == name) {
        switches.set(set, on);
        switches.set(unset, !on);
        return Ok(());
    }
    if let Some(&(_, holders)) = NATIVE.iter().find(|(known, _)| *known == name) {
        return if features.intersects(holders) == on { Ok(()) } else { refused() };
    }
    match name {
        "wavefrontsize64" => features.set(Features::WAVE64, on),
        "wavefrontsize32" if on => features.remove(Features::WAVE64),
        "real-true16" => features.set(Features::TRUE16, on && features.intersects(Features::GFX11_UP)),
        "wavefrontsize32" => {}
        "wavefrontsize16" | "precise-memory" | "dynamic-vgpr" if !on => {}
        _ if is_among(INERT) || on && is_among(INSTRUCTION_SETS) => {}
        _ if is_among(INSTRUCTION_SETS) || is_among(REFUSED) => return refused(),
        _ => {
            let lists =
                [WAVE_AND_SYNTAX, INERT, INSTRUCTION_SETS, REFUSED].into_iter().flat_map(|list| list.split(' '));
            let known = SWITCHES.iter().map(|row| row.0).chain(NATIVE.iter().map(|row| row.0)).chain(lists);
            return Err(TargetError::UnknownFeature { name: name.into(), hint: nearest(name, known) });
        }
    }
    Ok(())
}
