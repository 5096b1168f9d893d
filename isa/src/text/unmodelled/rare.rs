//! GDS and GWS, and the accesses that compute kernels hardly use.

use super::items::{Items, exact};
use crate::text::availability::{Availability, on};
use crate::text::memory;
use crate::text::operands::integer;
use crate::{AccessKind, Class, Counter, ExactKind, Features, Opaque, Register, Target, Unit};

const GDS: Availability = on!(GFX8_TO_11 - GFX90A);

/// Instructions with their unit, the operands that they write, the first that they read, and how many they have.
#[rustfmt::skip]
const LISTED: [(&str, Unit, [usize; 3], Availability); 9] = [
    ("ds_gws_init ds_gws_sema_br ds_gws_barrier", Unit::Shared, [0, 0, 1], on!(GFX8_TO_11)),
    ("ds_gws_sema_v ds_gws_sema_p ds_gws_sema_release_all", Unit::Shared, [0, 0, 0], on!(GFX8_TO_11)),
    ("ds_ordered_count", Unit::Shared, [1, 1, 2], GDS),
    ("ds_add_gs_reg_rtn ds_sub_gs_reg_rtn", Unit::Shared, [1, 1, 2], on!(GFX11)),
    ("ds_bvh_stack_rtn_b32", Unit::Shared, [2, 1, 4], on!(GFX11_UP)),
    ("ds_bvh_stack_push4_pop1_rtn_b32 ds_bvh_stack_push8_pop1_rtn_b32 ds_bvh_stack_push8_pop2_rtn_b64",
        Unit::Shared, [2, 1, 4], on!(GFX12)),
    ("ds_nop", Unit::Shared, [0, 0, 0], on!(ANY)),
    ("s_get_waveid_in_workgroup", Unit::Scalar, [1, 1, 1], on!(GFX10 - GFX10_3)),
    ("buffer_store_lds_dword", Unit::Buffer, [0, 0, 2], on!(GFX8_9 - GFX940)),
];

/// The modifiers of an fp8 conversion with DPP.
const DPP_OF_BYTES: &str = "byte_sel op_sel quad_perm row_shl row_shr row_ror row_share row_xmask row_mirror \
                            row_half_mirror dpp8 row_mask bank_mask bound_ctrl fi";

/// The operations of `ds_*_src2`, which take their operand from LDS too, with their types.
const BETWEEN_WORDS: [(&str, &str); 4] = [
    ("add sub rsub inc dec", "u32 u64"),
    ("add", "f32"),
    ("min max", "i32 i64 u32 u64 f32 f64"),
    ("and or xor write", "b32 b64"),
];

pub(super) fn describe(mnemonic: &str, items: &Items, target: &Target) -> Option<Opaque> {
    let has = |list: &str, name: &str| list.split(' ').any(|known| known == name);
    if let Some(&(_, unit, counts, _)) =
        LISTED.iter().find(|(names, .., on)| has(names, mnemonic) && on.includes(target))
    {
        return listed(mnemonic, unit, counts, items, target);
    }
    if let Some((operation, ty)) = mnemonic.strip_prefix("ds_").and_then(|name| name.split_once("_src2_")) {
        let exists = BETWEEN_WORDS.iter().any(|(operations, types)| has(operations, operation) && has(types, ty));
        let exists = exists && on!(GFX8_TO_10 - GFX90A - GFX10_3).includes(target);
        return listed(mnemonic, Unit::Shared, [0, 0, 1], items, target).filter(|_| exists);
    }
    let of_gfx12 = target.has(Features::GFX12).then(|| new_in_gfx12(mnemonic, items)).flatten();
    of_gfx12.or_else(|| like_modelled(mnemonic, items, target))
}

fn new_in_gfx12(mnemonic: &str, items: &Items) -> Option<Opaque> {
    let described = |class, bytes, first_read, writes| {
        exact(class, ExactKind::Other, bytes, items.registers(first_read, usize::MAX), writes)
    };
    let has_plain_operands =
        |count| items.all.len() == count && items.words.iter().all(|word| matches!(integer(word), Some(-16..=64)));
    match mnemonic {
        "s_alloc_vgpr" => has_plain_operands(1).then(|| described(Class::Scalar, 4, 0, vec![Register::SCC])),
        "s_get_barrier_state" => has_plain_operands(2)
            .then(|| described(Class::Memory(Unit::Scalar), 4, 1, items.registers(0, 1)).counted_by([Counter::Km])),
        _ => {
            let name = mnemonic.strip_prefix("v_cvt_")?.strip_suffix("_dpp")?;
            let (name, bytes) = name.strip_suffix("_e64").map_or((name, 8), |name| (name, 12));
            let sources = match name {
                "f32_fp8" | "f32_bf8" => 1,
                "pk_fp8_f32" | "pk_bf8_f32" | "sr_fp8_f32" | "sr_bf8_f32" => 2,
                _ => return None,
            };
            let fits = items.operands.len() == 1 + sources && items.words_besides(DPP_OF_BYTES).next().is_none();
            fits.then(|| described(Class::Vector, bytes, 1, items.registers(0, 1)).merging(true))
        }
    }
}

fn finish(unit: Unit, is_gds: bool, bytes: u32, counter: Option<Counter>, registers: [Vec<Register>; 2]) -> Opaque {
    let ([mut reads, writes], kind) = (registers, if is_gds { ExactKind::GlobalDataShare } else { ExactKind::Other });
    reads.extend(is_gds.then_some(Register::M0));
    exact(Class::Memory(unit), kind, bytes, reads, writes)
        .counted_by(counter.into_iter().chain(is_gds.then_some(Counter::Exp)))
}

fn listed(
    mnemonic: &str,
    unit: Unit,
    [written, first_read, count]: [usize; 3],
    items: &Items,
    target: &Target,
) -> Option<Opaque> {
    let is_gds = items.has("gds") || ["_gws_", "_ordered_", "_gs_reg_"].iter().any(|part| mnemonic.contains(part));
    let keys = match unit {
        Unit::Shared if target.has(Features::GFX8_TO_11) => "offset gds",
        Unit::Shared => "offset",
        Unit::Buffer => "offset lds glc slc",
        _ => "",
    };
    // The scalar offset of a buffer may be a constant.
    let others = Vec::from_iter(items.words_besides(keys));
    let fits = others.iter().all(|word| unit == Unit::Buffer && integer(word).is_some());
    let mut reads = items.registers(first_read, usize::MAX);
    reads.extend((unit == Unit::Buffer).then_some(Register::M0));
    let counter = (mnemonic != "ds_nop").then(|| Counter::of(unit, written == 0, target));
    (fits && items.operands.len() + others.len() == count)
        .then(|| finish(unit, is_gds, 8, counter, [reads, items.registers(0, written)]))
}

/// An instruction that has the operands of a modelled one.
fn like_modelled(mnemonic: &str, items: &Items, target: &Target) -> Option<Opaque> {
    let mut operands: Vec<String> = items.all.iter().map(|&item| item.to_owned()).collect();
    let mut without =
        |modifier: &str| operands.iter().position(|item| item == modifier).map(|at| operands.remove(at)).is_some();
    let is_gds = mnemonic.starts_with("ds_") && GDS.includes(target) && without("gds");
    let reports = mnemonic.starts_with("buffer_load_") && on!(ANY - GFX90A).includes(target) && without("tfe");
    let twin = match mnemonic.strip_prefix("s_scratch_") {
        Some(rest) if on!(GFX9 | GFX10 - GFX10_3).includes(target) => format!("s_{rest}"),
        _ if mnemonic == "global_atomic_ordered_add_b64" && target.has(Features::GFX12) => {
            "global_atomic_add_u64".into()
        }
        _ if is_gds || reports => mnemonic.into(),
        _ => return None,
    };
    // `tfe` adds a register for the status to the data.
    let with_status = items.operands.first().map(|data| data[0]).filter(|_| reports);
    if let Some(data) = with_status {
        operands[0] = data.spanning(data.count.checked_sub(1).filter(|&count| count > 0)?).to_string();
    }
    let (access, bytes) = memory::read(&twin, &operands.join(" "), target)?.ok()?;
    if access.unit == Unit::Scalar
        && (access.kind != AccessKind::Plain || access.descriptor.is_some() || access.size > 16)
    {
        return None;
    }
    let writes = with_status.map_or_else(|| access.writes(), |data| vec![data]);
    let opaque = finish(access.unit, is_gds, bytes, access.counter(target), [access.reads(), writes]);
    Some(opaque.merging(reports || access.half.is_some()))
}
