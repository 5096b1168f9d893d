//! What `compile` gives a linker and a loader, compared with what llc gives them.

use crate::support::Folder;
use std::collections::BTreeSet;

/// The lines that a tool prints for our object file and for llc's.
fn both(folder: &Folder, mcpu: &str, mattr: &str, tool: &str) -> [BTreeSet<String>; 2] {
    folder.run(&format!("compile in.ll --mcpu {mcpu} --mattr={mattr} -o out.s")).says(0, "compiled");
    folder.assemble("out.s");
    let flags = format!("-mtriple=amdgcn-amd-amdhsa -mcpu={mcpu} -mattr={mattr} -filetype=obj in.ll -o llc.o");
    assert_eq!(folder.program("llc-22", &flags).errors, "");
    ["out.o", "llc.o"].map(|object| folder.shell(&tool.replace("FILE", object)).out.lines().map(String::from).collect())
}

const SYMBOLS: &str = r#"
$shared = comdat any
@limit = protected addrspace(1) global i32 7
@table = weak_odr hidden addrspace(4) constant { i8, [2 x i16], float } { i8 1, [2 x i16] [i16 2, i16 -3], float 1.0 }, align 16
@text = addrspace(4) constant [4 x i8] c"a\\\00b"
@zeros = addrspace(1) global [1000 x i64] zeroinitializer
@elsewhere = external addrspace(1) global i32
define linkonce_odr hidden i32 @shared(i32 %x) comdat { ret i32 %x }
define weak protected i32 @soft(i32 %x) align 64 { ret i32 %x }
define i32 @placed(i32 %x) section ".text.hot" { ret i32 %x }
define amdgpu_kernel void @plain() { ret void }
define protected amdgpu_kernel void @guarded() { ret void }
"#;

#[test]
fn symbols_and_data_are_those_of_llc() {
    let folder = Folder::new();
    folder.write("in.ll", SYMBOLS);
    let symbols =
        "llvm-readelf-22 -s FILE | awk '$4 ~ /FUNC|OBJECT/ { print $4 == \"FUNC\" ? 0 : $3, $4, $5, $6, $8 }'";
    let [ours, theirs] = both(&folder, "gfx900", "", symbols);
    assert!(ours == theirs && ours.len() == 11, "{ours:#?} {theirs:#?}");
    folder.write("in.ll", SYMBOLS.split("define").next().unwrap().to_owned() + "define void @f() { ret void }");
    let [ours, theirs] = both(&folder, "gfx900", "", "llvm-readelf-22 -x .data -x .rodata FILE");
    assert!(ours == theirs && ours.len() >= 4, "{ours:#?} {theirs:#?}");
}

#[test]
fn two_objects_with_the_same_inline_and_local_functions_link() {
    let folder = Folder::new();
    let functions = ["linkonce_odr hidden i32 @a", "internal i32 @b", "private i32 @c", "i32 @0"];
    folder.write("in.ll", functions.map(|head| format!("define {head}(i32 %x) {{\n ret i32 %x\n}}\n")).concat());
    folder.run("compile in.ll --mcpu gfx900 --verify -o out.s").says(0, "proved");
    folder.assemble("out.s");
    assert_eq!(folder.program("ld.lld-22", "-shared out.o out.o -o linked.hsaco").errors, "");
}

#[test]
fn what_cannot_be_kept_is_refused_by_name() {
    let folder = Folder::new();
    for (item, name) in [
        ("@pointer = addrspace(1) global ptr @f", "@pointer"),
        ("@other = alias void (), ptr @f", "@other"),
        ("module asm \"s_nop 0\"", "module-level assembly"),
    ] {
        folder.write("in.ll", format!("{item}\ndefine void @f() {{\n ret void\n}}\n"));
        folder.run("compile in.ll --mcpu gfx900 -o out.s").says(3, name);
        assert!(!folder.path("out.s").exists());
        folder.run("compile in.ll --mcpu gfx900 --function f").says(0, "s_setpc_b64");
    }
}

const OPENCL: &str = r#"
define amdgpu_kernel void @k(ptr addrspace(1) noalias readonly %a, ptr addrspace(3) %l, ptr addrspace(4) %i) #0
    !kernel_arg_type !1 !kernel_arg_base_type !1 !kernel_arg_type_qual !2 !kernel_arg_access_qual !3
    !work_group_size_hint !4 !vec_type_hint !5 !reqd_work_group_size !4 {
  ret void
}
attributes #0 = { "amdgpu-lds-size"="512" "uniform-work-group-size"="true" "amdgpu-max-num-workgroups"="4,5,6"
  "amdgpu-flat-work-group-size"="64,64" "amdgpu-ieee"="false" "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
!opencl.ocl.version = !{!0}
!llvm.printf.fmts = !{!6}
!0 = !{i32 2, i32 0}
!1 = !{!"float*", !"int*", !"image2d_t"}
!2 = !{!"restrict const", !"volatile", !""}
!3 = !{!"none", !"none", !"read_only"}
!4 = !{i32 8, i32 4, i32 2}
!5 = !{<4 x i32> poison, i32 0}
!6 = !{!"1:1:4:%d\\n"}
"#;

#[test]
fn descriptors_and_metadata_agree_with_llc_wherever_the_source_fixes_a_field() {
    let folder = Folder::new();
    folder.write("in.ll", OPENCL);
    // Which registers a kernel takes and starts with is the compiler's choice.
    let fields = "{ llvm-readobj-22 --notes FILE; llvm-objdump-22 -D -j .rodata FILE; } \
        | grep -E '^[ -]*(\\.|amdhsa|- )' | grep -vE '[sv]gpr|reserve_|accum_offset|inst_pref' | cat -n";
    for (mcpu, mattr) in
        [("tonga", ""), ("gfx90a", "+xnack,-sramecc,+tgsplit"), ("gfx1030", "+cumode"), ("gfx1200", "+wavefrontsize64")]
    {
        let [ours, theirs] = both(&folder, mcpu, mattr, fields);
        assert!(ours == theirs && ours.len() > 100, "{mcpu}: {:#?}", ours.symmetric_difference(&theirs));
    }
}

#[test]
fn a_mixed_module_assembles_or_is_refused_with_the_cause() {
    let folder = Folder::new();
    folder.write(
        "in.ll",
        "define amdgpu_ps float @s(float %x) {\n ret float %x\n}\ndefine amdgpu_kernel void @k() {\n ret void\n}",
    );
    folder.run("compile in.ll --mcpu gfx900 --verify -o out.s").says(0, "proved");
    folder.assemble("out.s");
    let function =
        |size| format!("define void @w{size}() \"target-features\"=\"+wavefrontsize{size}\" {{\n ret void\n}}\n");
    folder.write("in.ll", function(32) + &function(64));
    folder.run("compile in.ll --mcpu gfx1030 -o waves.s").says(3, "gfx1030 in wave64, and cannot share a file");
    assert!(!folder.path("waves.s").exists());
}

#[test]
fn a_misspelt_feature_is_an_error_with_a_suggestion() {
    let run = Folder::new().run("compile examples/mission/bytes.ll --mcpu gfx1030 --mattr=+wavefrontsize46");
    run.says(2, "did you mean `wavefrontsize64`?");
}
