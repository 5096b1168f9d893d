//! The ABI and the target intrinsics, against llc.

use super::*;

const ENTRY: &str = "f: | s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)";
const RETURN: &str = "s_setpc_b64 s[30:31]";
const COPY: &str = "define i32 @f(i32 %a, i32 %b) {\n ret i32 %b\n}";

#[test]
fn arguments_and_results_lie_where_llc_puts_them() {
    let types = [
        "i1",
        "i8",
        "i16",
        "i48",
        "i64",
        "half",
        "double",
        "<3 x i8>",
        "<3 x i16>",
        "<2 x i64>",
        "<3 x half>",
        "{ i8, <2 x float> }",
        "[2 x i16]",
    ];
    let mut source = String::new();
    for (index, ty) in types.iter().enumerate() {
        let mut function = |name: &str, head: &str, attribute: &str| {
            source += &format!(
                "define {head} {ty} @{name}{index}(i8 {attribute} %a, {ty} {attribute} %x) {{\n ret {ty} %x\n}}\n"
            );
        };
        function("plain", "", "");
        function("uniform", "", "inreg");
        if *ty != "i1" {
            function("graphics", "amdgpu_gfx", "");
        }
        if index < 3 {
            function("zero", "zeroext", "signext");
            function("sign", "signext", "zeroext");
        }
        source += &format!(
            "define amdgpu_kernel void @kernel{index}(i8 %a, {ty} %x, ptr addrspace(1) %p) {{\n store {ty} %x, ptr addrspace(1) %p\n ret void\n}}\n"
        );
    }
    source += "define amdgpu_ps float @pixel(float %unused, i32 inreg %s, float %x) {\n ret float %x\n}\n";
    source += "define amdgpu_cs i32 @compute(i32 %unused, i32 %x) {\n ret i32 %x\n}\n";
    let folder = Folder::new();
    for processor in ["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1200"] {
        assert_all_proved(&verify(&folder.file("f.ll", &source), &["--mcpu", processor]));
    }
}

#[test]
fn ids_lie_where_llc_puts_them() {
    let mut source = String::new();
    for (index, (head, attributes)) in
        [("amdgpu_kernel", ""), ("", ""), ("amdgpu_kernel", "\"amdgpu-no-queue-ptr\" \"amdgpu-no-workgroup-id-y\"")]
            .iter()
            .enumerate()
    {
        for id in ["workitem.id.x", "workitem.id.z", "workgroup.id.x", "workgroup.id.z"] {
            source += &format!(
                "define {head} void @{id}{index}(ptr addrspace(1) %p) {attributes} {{\n %id = call i32 @llvm.amdgcn.{id}()\n"
            );
            source += " store i32 %id, ptr addrspace(1) %p\n ret void\n}\n";
        }
    }
    let folder = Folder::new();
    for triple in ["amdgcn", "amdgcn-amd-amdhsa", "amdgcn-amd-amdpal"] {
        for processor in ["gfx803", "gfx90a", "gfx1010", "gfx1100", "gfx1151"] {
            assert_all_proved(&verify(&folder.file("f.ll", &source), &["--mcpu", processor, "--mtriple", triple]));
        }
    }
}

#[test]
fn target_intrinsics_are_proved_against_llc() {
    let calls = [
        ("i32", "ubfe.i32(i32 %a, i32 %b, i32 %c)"),
        ("i32", "perm(i32 %a, i32 %b, i32 %c)"),
        ("i32", "mul.i24.i32(i32 %a, i32 %b)"),
        ("i32", "sudot4(i1 true, i32 %a, i1 false, i32 %b, i32 %c, i1 true)"),
        ("i32", "udot8(i32 %a, i32 %b, i32 %c, i1 false)"),
        ("i32", "mbcnt.lo(i32 %a, i32 %b)"),
        ("i32", "readfirstlane.i32(i32 %a)"),
        ("i32", "frexp.exp.i32.f32(float %x)"),
        ("i1", "class.f32(float %x, i32 %a)"),
        ("float", "rcp.f32(float %x)"),
        ("float", "fract.f32(float %x)"),
        ("float", "fmed3.f32(float %x, float %y, float 3.0)"),
        ("<2 x half>", "cvt.pkrtz(float %x, float %y)"),
    ];
    let function = |(index, (ty, call)): (usize, &(&str, &str))| {
        format!(
            "define {ty} @f{index}(i32 %a, i32 %b, i32 %c, float %x, float %y) {{\n %r = call {ty} @llvm.amdgcn.{call}\n ret {ty} %r\n}}\n"
        )
    };
    let source: String = calls.iter().enumerate().map(function).collect();
    assert_all_proved(&verify(&Folder::new().file("f.ll", &source), &["--mcpu", "gfx1100"]));
}

#[test]
fn a_labelled_function_must_wait_and_return() {
    let result = |assembly: String| check(COPY, "gfx900", &assembly, &[]);
    assert_is(&result(format!("{ENTRY} | v_mov_b32 v0, v1 | {RETURN}")), "proved", "");
    assert_is(&result(format!("{ENTRY} | v_mov_b32 v0, v1")), "refuted", "does not return");
    assert_is(&result(format!("{ENTRY} | v_mov_b32 v0, v1 | s_endpgm")), "refuted", "must return");
    assert_is(&result(format!("f: | v_mov_b32 v0, v1 | {RETURN}")), "refuted", "without waiting");
    assert_is(&result(format!("{ENTRY} | v_mov_b32 v0, v1 | .long 0x7e000280 | {RETURN}")), "unsupported", ".long");
    assert_is(
        &result(format!("{ENTRY} | v_mov_b32 v0, v1 | inner: v_mov_b32 v0, 0 | {RETURN}")),
        "refuted",
        "counterexample",
    );
}

#[test]
fn a_preserved_register_is_judged_by_its_value() {
    let result = |assembly| check(COPY, "gfx900", &format!("v_mov_b32 v0, v1 | {assembly}"), &[]);
    assert_is(&result("v_xor_b32 v40, v40, v1 | v_xor_b32 v40, v40, v1"), "proved", "");
    assert_is(&result("v_xor_b32 v40, v40, v1"), "refuted", "v40, which must be preserved");
    assert_is(&result("s_add_u32 s30, s30, 4"), "refuted", "s30");
}

#[test]
fn an_addend_may_overlap_the_destination_only_where_that_is_unused() {
    let source = "define i32 @f(i32 %a, i32 %b, i32 %c) {\n %p = mul i32 %a, %b\n %r = add i32 %p, %c\n ret i32 %r\n}";
    let code = |first: u32| {
        format!(
            "{ENTRY} | v_mad_u64_u32 v[{first}:{}], null, v0, v1, v[2:3] | v_mov_b32 v0, v{first} | {RETURN}",
            first + 1
        )
    };
    assert_is(&check(source, "gfx1100", &code(3), &[]), "proved", "");
    assert_is(&check(source, "gfx1100", &code(1), &[]), "refuted", "overlapping");
}

#[test]
fn a_missing_hazard_pad_is_refuted() {
    let source = "define i32 @f(i32 %a, i32 %b) {\n %r = call i32 @llvm.umin.i32(i32 %a, i32 %b)\n ret i32 %r\n}";
    let code = |pad| format!("{ENTRY} | v_cmp_lt_u32 vcc, v0, v1 | {pad} | v_cndmask_b32 v0, v1, v0, vcc | {RETURN}");
    assert_is(&check(source, "gfx942", &code("s_nop 1"), &[]), "proved", "");
    assert_is(&check(source, "gfx942", &code("s_nop 0"), &[]), "refuted", "hazard");
}

#[test]
fn an_implicit_argument_stays_in_place_when_attributes_remove_others() {
    let inputs =
        "dispatch-ptr queue-ptr dispatch-id workgroup-id-x cluster-id-x workgroup-id-z cluster-id-z lds-kernel-id";
    let mut random = fastrand::Rng::with_seed(1);
    let function = |number| {
        let removed = inputs.split(' ').filter(|_| random.bool()).map(|name| format!(" \"amdgpu-no-{name}\""));
        format!(
            "define {{ <12 x i32>, i32, ptr addrspace(4) }} @f{number}(<12 x i32> inreg %x){} {{
               %id = call i32 @llvm.amdgcn.workgroup.id.y()
               %pointer = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
               %a = insertvalue {{ <12 x i32>, i32, ptr addrspace(4) }} poison, <12 x i32> %x, 0
               %b = insertvalue {{ <12 x i32>, i32, ptr addrspace(4) }} %a, i32 %id, 1
               %c = insertvalue {{ <12 x i32>, i32, ptr addrspace(4) }} %b, ptr addrspace(4) %pointer, 2
               ret {{ <12 x i32>, i32, ptr addrspace(4) }} %c
             }}\n",
            removed.collect::<String>()
        )
    };
    let (folder, source) = (Folder::new(), (0..24).map(function).collect::<String>());
    for processor in ["gfx900", "gfx942", "gfx1100", "gfx1200"] {
        assert_all_proved(&verify(&folder.file("f.ll", &source), &["--mcpu", processor]));
    }
}

#[test]
fn a_pixel_shader_whose_input_may_have_been_optimised_away_is_not_refuted() {
    let source = "define amdgpu_ps float @f(i32 %a, i32 %b) {
        %zero = and i32 %a, 0\n %r = or i32 %b, %zero\n %s = add i32 %r, 1\n %f = bitcast i32 %s to float\n ret float %f\n}";
    assert_is(&check(source, "gfx900", "v_add_u32 v0, 1, v1", &[]), "proved", "");
    assert_is(&check(source, "gfx900", "v_add_u32 v0, 1, v0", &[]), "unknown", "without %a");
    assert_is(&check(source, "gfx900", "v_add_u32 v0, 2, v0", &[]), "refuted", "");
}
