//! Padding that can go.

use super::read;
use lanesmith_asm::needless_padding;

/// Each finding as its line, with what may stand there.
fn notes(processor: &str, text: &str) -> Vec<String> {
    let file = read(processor, text);
    let found = needless_padding(&file.graph(&file.functions[0]), &file.listing.target, true);
    found.into_iter().map(|padding| format!("{} {}", padding.line, padding.instead.as_deref().unwrap_or("-"))).collect()
}

#[test]
fn spare_padding_is_dropped_or_shortened() {
    let (write, load) = ("v_readfirstlane_b32 s0, v0", "global_load_dword v0, v1, s[0:1] | s_endpgm");
    assert_eq!(notes("gfx900", &format!("{write} | s_nop 7 | {load}")), ["2 s_nop 4"]);
    assert_eq!(notes("gfx1030", &format!("{write} | s_nop 7 | v_nop | {load}")), ["2 -", "3 -"]);
    assert_eq!(
        notes("gfx1200", "s_mov_b32 s0, 0 | s_wait_alu 0xfffc | v_mov_b32 v0, s0 | s_endpgm"),
        ["2 s_wait_alu 0xfffe"]
    );
}

#[test]
fn of_two_that_stand_for_each_other_one_is_named() {
    let wait = "s_wait_alu 0xfffe";
    assert_eq!(notes("gfx1200", &format!("s_mov_b32 s0, 0 | {wait} | {wait} | v_mov_b32 v0, s0 | s_endpgm")), ["2 -"]);
    let across = format!("s_mov_b32 s0, 0 | {wait} | s_cbranch_scc0 .La | .La: {wait} | v_mov_b32 v0, s0 | s_endpgm");
    assert_eq!(notes("gfx1200", &across), ["2 -"]);
    let around = format!(".La: {wait} | v_mov_b32 v0, s0 | s_mov_b32 s0, 0 | {wait} | s_cbranch_scc0 .La | s_endpgm");
    assert_eq!(notes("gfx1200", &around), ["1 -"]);
}

#[test]
fn padding_that_may_serve_something_else_stays() {
    let cases = [
        ("gfx942", "v_pk_add_u16 v0, v0, v1 | s_nop 0 | v_not_b32 v1, v0 | s_endpgm"),
        ("gfx942", "v_mfma_f32_16x16x4f32 v[4:7], v0, v1, 0 | s_nop 8 | s_setpc_b64 s[30:31]"),
        ("gfx1100", "s_nop 0 | s_sendmsg sendmsg(MSG_DEALLOC_VGPRS) | s_endpgm"),
        ("gfx1030", "s_clause 2 | s_load_dword s0, s[2:3], 0 | s_nop 0 | s_load_dword s1, s[2:3], 4 | s_endpgm"),
        ("gfx900", "s_getpc_b64 s[0:1] | s_nop 0 | s_add_u32 s0, s0, 12 | s_endpgm"),
        ("gfx900", "some_macro | s_nop 0 | s_endpgm"),
    ];
    for (processor, text) in cases {
        assert_eq!(notes(processor, text), [""; 0], "{text}");
    }
}
