//! The reader against `llvm-mc`, on every processor's lines and on variations of them.

use super::lines::{LINES, sizes};
use crate::tools::{Findings, label, seed};
use lanesmith_isa::{Item, SourceLine, Target};
use std::collections::BTreeSet;

const SUFFIXES: &str = "glc slc dlc sc0 sc1 nt scc gds lds tfe clamp idxen offset:4095 offset:4096 offset:-8 offset:65535 \
                        offset1:255 scope:SCOPE_DEV th:TH_LOAD_NT th:TH_STORE_NT_WB th:TH_ATOMIC_NT th:TH_LOAD_BYPASS \
                        cbsz:1 abid:1 blgp:4 neg:[1,0,1] neg_lo:[1,1,0] neg_lo:[0,0,1] neg_hi:[1,0,0] op_sel:[0,0,1] \
                        index_key:1 index_key:3";
const REPLACEMENTS: [(&str, &str); 9] = [
    (" v0", " a0"),
    (" v[0:", " a[0:"),
    ("v[0:1]", "v[1:2]"),
    ("v[0:1]", "v0"),
    (" v0", " v[0:1]"),
    (" s0", " m0"),
    (" s0", " off"),
    (" off", " s0"),
    ("s[0:3]", "s[2:5]"),
];

/// Forms that no variation reaches. Some processor takes each.
const FORMS: [&str; 34] = [
    "image_bvh_intersect_ray v[0:3], v[0:7], s[4:7] a16",
    "global_atomic_cmpswap v4, v[0:1], v[2:3], off glc",
    "global_atomic_add_f32 v4, v0, v2, s[0:1] sc0",
    "flat_atomic_add_u64 v[4:5], v[0:1], v[2:3] th:TH_ATOMIC_RETURN scope:SCOPE_SYS",
    "buffer_atomic_cmpswap_x2 v[0:3], v[4:5], s[0:3], 4 idxen offen offset:8 glc",
    "buffer_load_b32 v0, v[4:5], s[0:3], null idxen offen offset:8388607",
    "buffer_load_dword v0, s[0:3], 0 offen lds",
    "buffer_load_dwordx4 v0, s[0:3], 0 offen lds",
    "buffer_load_dwordx2 v[0:2], off, s[0:3], s4 tfe",
    "global_load_dword v0, s[0:1] offset:-4 lds",
    "scratch_load_dword v0, v1, s2 offset:-4",
    "scratch_store_dword off, v1, off offset:4",
    "s_buffer_load_dword s0, s[4:7], m0 offset:16",
    "tbuffer_load_format_xy v[0:1], v2, s[0:3], s4 format:[BUF_DATA_FORMAT_32_32,BUF_NUM_FORMAT_FLOAT] idxen",
    "tbuffer_store_format_x v0, v2, s[0:3], s4 format:[BUF_FMT_32_UINT] offen",
    "tbuffer_load_format_x v0, off, s[0:3], dfmt:4, nfmt:7, 0",
    "ds_read_b96_tr_b6 v[1:3], v0",
    "image_load v[0:4], v[5:6], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D unorm tfe",
    "image_sample_d v[0:3], [v4, v6, v8, v9, v3, v1], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D",
    "image_sample v[0:1], [v4, v6], s[0:7], s[8:11] dmask:0x7 dim:SQ_RSRC_IMG_2D d16",
    "image_gather4 v[0:3], v[4:5], s[0:7], s[8:11] dmask:0x1 da",
    "image_store a[0:1], v4, s[0:7] dmask:0x3 unorm",
    "image_bvh_intersect_ray v[0:3], [v9, v10, v[11:13], v[14:16], v[17:19]], s[4:7]",
    "exp mrt0 v0, v1, off, off done vm",
    "exp null off, off, off, off",
    "exp param3 v0, v0, v1, v1 compr",
    "export pos0 v0, v1, v2, v3 done row_en",
    "v_interp_p2_f32 v0, -v1, attr3.y",
    "v_interp_p2_f16 v0, v1, attr3.y, v2 high",
    "v_interp_p10_f32 v0, v1, -v2, v3 wait_exp:5",
    "v_mfma_f32_32x32x2f32 a[0:15], v0, a20, 1.0",
    "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:5], v[8:11], 0 cbsz:2 blgp:4",
    "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[8:15], v[16:23], v[0:3], v4, v5 op_sel:[0,1,0] op_sel_hi:[1,0,0]",
    "v_wmma_i32_16x16x16_iu8 v[4:7], v0, v1, 1",
];

/// The size, and whether the line has a meaning. `None` unless it is a statement or exactly described.
pub fn our_size(line: &str, target: &Target) -> Option<(u32, bool)> {
    match SourceLine::read(line, 1, target).item {
        Item::Statement(statement) => Some((statement.cost(target).bytes, true)),
        Item::Opaque(opaque, _) => opaque.exact.map(|exact| (exact.bytes, false)),
        _ => None,
    }
}

#[test]
fn memory_and_matrix_lines_are_read_as_the_assembler_reads_them() {
    let (mut findings, mut random, mut total) = (Findings::default(), fastrand::Rng::with_seed(seed()), 0);
    let everywhere: BTreeSet<_> = LINES.iter().flat_map(|(_, lines)| lines.values().map(String::as_str)).collect();
    let suffixes = Vec::from_iter(SUFFIXES.split_whitespace());
    let mut unused = BTreeSet::from(FORMS);
    for (target, known) in LINES.iter() {
        let mut lines = Vec::from_iter(known.values().cloned().chain(FORMS.map(String::from)));
        let required = lines.len();
        lines.extend(everywhere.iter().map(|&line| line.to_owned()));
        for line in known.values() {
            lines.extend((0..3).map(|_| format!("{line} {}", suffixes[random.usize(..suffixes.len())])));
            let fitting = REPLACEMENTS.iter().filter(|(old, _)| line.contains(old));
            lines.extend(random.choice(Vec::from_iter(fitting)).map(|(old, new)| line.replacen(old, new, 1)));
        }
        total += lines.len();
        for (index, (line, theirs)) in lines.iter().zip(sizes(target, &lines)).enumerate() {
            unused.retain(|form| theirs.is_err() || form != line);
            let kind = match (theirs, our_size(line, target)) {
                (Ok(theirs), Some((ours, _))) if theirs != ours => "another size",
                (Err(_), Some((_, true))) => "accepted, but not by llvm-mc",
                (Err(false), Some(_)) => "exact, but no instruction",
                (Ok(_), None) if index < required => "refused, but not by llvm-mc",
                _ => continue,
            };
            findings.add(kind, format!("{}: {line}", label(target)));
        }
    }
    println!("{total} lines");
    findings.assert_none();
    assert!(unused.is_empty() && everywhere.len() > 1400, "{unused:?} of {}", everywhere.len());
}
