//! Kernels and memory: right code is proved, and each kind of fault is found.

use super::*;

const WAIT: &str = "s_waitcnt vmcnt(0)";

/// A function with `%p` in v[0:1], `%q` in v[2:3] and `%x` in v4.
fn result(attribute: &str, body: &str, assembly: &str) -> Value {
    let source = format!("define i32 @f(P {attribute} %p, P %q, i32 %x) {{\n{}\n}}", body.replace(" | ", "\n"));
    check(&source.replace('P', "ptr addrspace(1)"), "gfx900", assembly, &[])
}

#[test]
fn llc_is_right_on_the_example_kernels() {
    let file = project("examples/verify/kernels.ll");
    for processor in ["gfx803", "gfx900", "gfx942", "gfx1010", "gfx1100", "gfx1200"] {
        assert_all_proved(&verify(&file, &["--mcpu", processor]));
        assert_all_proved(&verify(&file, &["--mcpu", processor, "--", "-global-isel"]));
    }
    assert_all_proved(&verify(&file, &["--mcpu", "tonga", "--mtriple", "amdgcn", "--mattr", "-flat-for-global"]));
    assert_all_proved(&verify(&file, &["--mcpu", "gfx900", "--", "-O0"]));
}

#[test]
fn spills_are_followed() {
    let source = "define amdgpu_kernel void @f(ptr addrspace(1) %p) {\n";
    let loads: String =
        (0..68).map(|index| format!(" %v{index} = load volatile <4 x i32>, ptr addrspace(1) %p\n")).collect();
    let stores: String =
        (0..68).map(|index| format!(" store volatile <4 x i32> %v{index}, ptr addrspace(1) %p\n")).collect();
    let folder = Folder::new();
    let file = folder.file("f.ll", &format!("{source}{loads}{stores} ret void\n}}"));
    for (processor, triple, spill) in [
        ("gfx900", "amdgcn", "buffer_store"),
        ("gfx900", "amdgcn-amd-amdhsa", "buffer_store"),
        ("gfx1100", "amdgcn", "scratch_store"),
    ] {
        assert_is(&verify(&file, &["--mcpu", processor, "--mtriple", triple])[0], "proved", spill);
    }
}

#[test]
fn a_load_must_be_waited_for() {
    let body = "%a = load i32, P %p | %b = load i32, P %q | %r = sub i32 %a, %b | ret i32 %r";
    let code = |wait| {
        format!("global_load_dword v5, v[0:1], off | global_load_dword v6, v[2:3], off | {wait} | v_sub_u32 v0, v5, v6")
    };
    assert_is(&result("", body, &code(WAIT)), "proved", "");
    assert_is(
        &result("", body, &code("s_waitcnt vmcnt(1)")),
        "refuted",
        "v6 is read before a wait for the load on line 2",
    );
    assert_is(&result("", body, &code("s_waitcnt lgkmcnt(0)")), "refuted", "before a wait");
    assert_is(
        &result("", "%a = load i32, P %p | ret i32 %a", "global_load_dword v0, v[0:1], off"),
        "refuted",
        "returns before",
    );
}

#[test]
fn a_load_may_be_widened_only_within_its_alignment() {
    let body = |alignment| format!("%a = load i8, P %p, align {alignment} | %r = zext i8 %a to i32 | ret i32 %r");
    let code = format!("global_load_dword v0, v[0:1], off | {WAIT} | v_and_b32 v0, 0xff, v0");
    assert_is(&result("", &body(4), &code), "proved", "");
    assert_is(&result("", &body(2), &code), "refuted", "reads only where the IR reads");
}

#[test]
fn a_load_may_pass_a_store_only_if_they_cannot_overlap() {
    let body = "store i32 %x, P %p | %r = load i32, P %q | ret i32 %r";
    let code =
        format!("global_load_dword v5, v[2:3], off | global_store_dword v[0:1], v4, off | {WAIT} | v_mov_b32 v0, v5");
    assert_is(&result("noalias", body, &code), "proved", "");
    assert_is(&result("", body, &code), "refuted", "counterexample");
}

#[test]
fn the_stored_bytes_must_be_those_of_the_ir() {
    let body = "%h = trunc i32 %x to i16 | store i16 %h, P %p, align 4 | ret i32 poison";
    let bytes =
        "global_store_byte v[0:1], v4, off | v_lshrrev_b32 v4, 8, v4 | global_store_byte v[0:1], v4, off offset:1";
    assert_is(&result("", body, bytes), "proved", "");
    assert_is(&result("", body, "global_store_byte v[0:1], v4, off"), "refuted", "store on line 3");
    assert_is(&result("", body, "global_store_short v[2:3], v4, off"), "refuted", "counterexample");
    // Writing back what was there would race with other lanes.
    let merged = format!(
        "global_load_dword v5, v[0:1], off | {WAIT} | s_mov_b32 s4, 0xffff | v_bfi_b32 v5, s4, v4, v5 | global_store_dword v[0:1], v5, off"
    );
    assert_is(&result("", body, &merged), "refuted", "counterexample");
}

#[test]
fn volatile_accesses_keep_their_number_and_order() {
    let body = "store volatile i32 %x, P %p | store volatile i32 %x, P %q | ret i32 poison";
    let [first, second] = ["v[0:1]", "v[2:3]"].map(|address| format!("global_store_dword {address}, v4, off | {WAIT}"));
    assert_is(&result("", body, &format!("{first} | {second}")), "proved", "");
    assert_is(&result("", body, &format!("{second} | {first}")), "refuted", "out of order");
    assert_is(&result("", body, &format!("{first} | {second} | {second}")), "refuted", "repeated");
    assert_is(&result("", body, &first), "refuted", "is not made");
}

#[test]
fn an_address_that_is_wrong_on_one_input_is_found() {
    let body = "%i = zext i32 %x to i64 | %at = getelementptr i8, P %p, i64 %i | %a = load i8, P %at | %r = zext i8 %a to i32 | ret i32 %r";
    let code = |carry| format!("v_add_co_u32 v0, vcc, v0, v4 | {carry} | global_load_ubyte v0, v[0:1], off | {WAIT}");
    assert_is(&result("", body, &code("v_addc_co_u32 v1, vcc, 0, v1, vcc")), "proved", "");
    assert_is(&result("", body, &code("s_nop 0")), "refuted", "counterexample");
}

#[test]
fn a_load_of_a_neighbouring_word_is_refuted_even_where_it_cannot_fault() {
    let body = "%a = load i32, P %p, align 4 | store i32 %a, P %q, align 16 | ret i32 poison";
    for (offset, verdict) in [(0, "proved"), (4, "refuted"), (8, "refuted"), (-4, "refuted")] {
        let code =
            format!("global_load_dword v0, v[0:1], off offset:{offset} | {WAIT} | global_store_dword v[2:3], v0, off");
        assert_is(&result("", body, &code), verdict, "");
    }
}

#[test]
fn undef_is_one_arbitrary_address_and_poison_is_none() {
    let body = |address| format!("store volatile i32 %x, P {address} | ret i32 poison");
    assert_is(&result("", &body("undef"), "global_store_dword v[8:9], v4, off"), "proved", "");
    assert_is(&result("", &body("undef"), "global_store_dword v[8:9], v3, off"), "refuted", "counterexample");
    assert_is(&result("", &body("poison"), "s_nop 0"), "unknown", "undefined on every input");
}

#[test]
fn the_first_lane_stands_for_all_only_where_they_agree() {
    let source = |shift, size| {
        format!(
            "define amdgpu_kernel void @f(ptr addrspace(1) %out) !reqd_work_group_size !0 {{
              %id = call i32 @llvm.amdgcn.workitem.id.x()
              %wave = lshr i32 %id, {shift}
              %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
              store i32 %wave, ptr addrspace(1) %at
              ret void\n}}\n!0 = !{{{size}, i32 1}}"
        )
    };
    let code = |shift| {
        format!(
            "s_load_dwordx2 s[0:1], s[8:9], 0 | v_readfirstlane_b32 s2, v0 | v_lshlrev_b32 v0, 2, v0 | s_lshr_b32 s2, s2, {shift} | \
             v_mov_b32 v1, s2 | s_waitcnt lgkmcnt(0) | global_store_dword v0, v1, s[0:1]"
        )
    };
    let (row, ragged) = ("i32 256, i32 1", "i32 65, i32 2");
    for (shift, size, processor, status) in [
        (6, row, "gfx900", "proved"),
        (5, row, "gfx900", "refuted"),
        (5, row, "gfx1030", "proved"),
        (6, ragged, "gfx900", "refuted"),
    ] {
        assert_is(&check(&source(shift, size), processor, &code(shift), &[]), status, "");
    }
}
