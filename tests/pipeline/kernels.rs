//! `compile` on kernels and on memory.

use crate::support::{Folder, PROCESSORS, asm, example, shared};
use serde_json::Value;

fn proved(folder: &Folder, arguments: &str) -> Vec<Value> {
    let run = folder.run(&format!("compile {arguments} --verify --timeout 60 --json"));
    assert_eq!(run.code, 0, "{arguments}: {}{}", run.out, run.errors);
    run.reports()
}

fn count(report: &Value, mnemonic: &str) -> usize {
    asm(report).iter().filter(|line| line.starts_with(mnemonic)).count()
}

#[test]
fn the_mission_counts_are_reached() {
    let (folder, table) = (Folder::new(), std::fs::read_to_string(example("mission/at-most.tsv")).unwrap());
    for row in table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        for (mcpu, most) in [("gfx900", row[2]), ("gfx1100", row[3])] {
            let report =
                &proved(&folder, &format!("examples/mission/{} --function {} --mcpu {mcpu}", row[0], row[1]))[0];
            assert!(report["instructions"].as_u64() <= most.parse().ok(), "at most {most}: {report}");
        }
    }
}

#[test]
fn exactly_the_loads_that_are_uniform_in_a_wave_are_scalar() {
    for (size, uniform) in
        [(32, "lshr5 ashr5 lshr6 masked divided or_then_shift"), (64, "lshr6 masked divided or_then_shift")]
    {
        let reports =
            proved(&Folder::new(), &format!("examples/mission/wave-id.ll --mcpu gfx1010 --mattr=+wavefrontsize{size}"));
        let scalar =
            reports.iter().filter(|report| count(report, "global_load") == 0 && count(report, "v_readfirstlane") == 1);
        assert_eq!(scalar.map(|report| report["function"].as_str().unwrap()).collect::<Vec<_>>().join(" "), uniform);
    }
}

#[test]
fn the_scalar_form_of_a_divergent_load_is_refuted() {
    let (folder, text) = (Folder::new(), std::fs::read_to_string(example("mission/wave-id.ll")).unwrap());
    folder.write("even.ll", text.replace("i32 65, i32 2", "i32 128, i32 2"));
    assert_eq!(folder.run("compile even.ll --function ragged_rows --mcpu gfx1010 -o out.s").code, 0);
    assert!(folder.read("out.s").contains("v_readfirstlane_b32"));
    for (file, code) in [("even.ll", 0), ("examples/mission/wave-id.ll", 1)] {
        assert_eq!(
            folder.run(&format!("verify {file} --function ragged_rows --mcpu gfx1010 --asm out.s --timeout 60")).code,
            code
        );
    }
}

fn indexed_kernel(index: &str, before: &str, attributes: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) {attributes} %table, ptr addrspace(1) %out, i32 %n) !reqd_work_group_size !0 {{
           %x = call i32 @llvm.amdgcn.workitem.id.x()
           %y = call i32 @llvm.amdgcn.workitem.id.y()
           {index}
           {before}
           %from = getelementptr i32, ptr addrspace(1) %table, i32 %i
           %value = load i32, ptr addrspace(1) %from
           %to = getelementptr i32, ptr addrspace(1) %out, i32 %x
           store i32 %value, ptr addrspace(1) %to
           ret void
         }}
         !0 = !{{i32 192, i32 2, i32 1}}"
    )
}

#[test]
fn uniformity_goes_by_value_and_a_scalar_load_by_what_may_have_been_written() {
    let stored = "store i32 0, ptr addrspace(1) %out";
    let cases = [
        ("%i = add i32 %y, 0", "", "", true),
        ("%r = urem i32 %x, 64\n %i = sub i32 %x, %r", "", "", true),
        ("%c = icmp ult i32 %x, 128\n %i = select i1 %c, i32 %n, i32 7", "", "", true),
        ("%c = icmp ult i32 %x, 100\n %i = select i1 %c, i32 %n, i32 7", "", "", false),
        ("%b = shl i32 %n, 8\n %g = add i32 %b, %x\n %i = lshr i32 %g, 6", "", "", true),
        ("%g = add i32 %n, %x\n %i = lshr i32 %g, 6", "", "", false),
        ("%i = add i32 %y, 0", stored, "", false),
        ("%i = add i32 %y, 0", stored, "noalias", true),
    ];
    for (index, before, attributes, is_scalar) in cases {
        let folder = Folder::new();
        folder.write("in.ll", indexed_kernel(index, before, attributes));
        let report = &proved(&folder, "in.ll --mcpu gfx900")[0];
        assert_eq!(count(report, "global_load") == 0, is_scalar, "{index} {before} {attributes}: {report}");
    }
}

const ARGUMENTS: &str = r#"
define amdgpu_kernel void @mixed(ptr addrspace(1) %out, i8 %c, <3 x i16> %v, ptr addrspace(3) align 4 %l,
    ptr addrspace(4) byref({i32, i64}) align 32 %s, i1 %b, ptr %f, {i8, double} %pair, <16 x i32> %"long: one", half %0) {
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %p = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %d = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %h = load i32, ptr addrspace(4) %p
  %g = load i32, ptr addrspace(4) %d
  %w = load i32, ptr addrspace(4) %s
  %e = sext i8 %c to i32
  %last = extractelement <16 x i32> %"long: one", i32 15
  %s1 = add i32 %y, %z
  %s2 = xor i32 %s1, %h
  %s3 = add i32 %s2, %g
  %s4 = select i1 %b, i32 %s3, i32 %w
  %s5 = sub i32 %s4, %e
  store i32 %s5, ptr addrspace(1) %out
  store i32 %last, ptr addrspace(3) %l
  ret void
}
define amdgpu_kernel void @true() { ret void }
define amdgpu_kernel void @"odd name"(i16 %x) "amdgpu-no-implicitarg-ptr" { ret void }
define amdgpu_kernel void @lean(i32 %x) "amdgpu-no-heap-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-flat-work-group-size"="1,256" { ret void }
"#;

/// The lines of a code object's metadata that say where arguments lie.
fn layout(folder: &Folder, object: &str) -> Vec<String> {
    assert_eq!(folder.program("ld.lld-22", &format!("-shared {object} -o linked.hsaco")).errors, "");
    let notes = folder.program("llvm-readobj-22", "--notes linked.hsaco").out;
    let keys = [
        ".name:",
        ".offset:",
        ".size:",
        ".value_kind:",
        ".address_space:",
        ".pointee_align:",
        ".kernarg_segment",
        ".symbol:",
        ".max_flat",
        ".wavefront",
        "amdhsa.",
    ];
    let lines = notes.lines().map(|line| line.trim_start_matches([' ', '-']));
    lines.filter(|line| keys.iter().any(|key| line.starts_with(key))).map(String::from).collect()
}

#[test]
fn kernels_link_to_code_objects_with_the_argument_layout_of_llc() {
    let folder = Folder::new();
    let old = "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 400}";
    for (mcpu, flags) in PROCESSORS.map(|mcpu| (mcpu, "")).into_iter().chain([("gfx900", old)]) {
        folder.write("in.ll", ARGUMENTS.to_owned() + flags);
        proved(&folder, &format!("in.ll --mcpu {mcpu} -o out.s"));
        folder.assemble("out.s");
        let llc =
            folder.program("llc-22", &format!("-mtriple=amdgcn-amd-amdhsa -mcpu={mcpu} -filetype=obj in.ll -o llc.o"));
        assert_eq!(llc.errors, "");
        assert_eq!(layout(&folder, "out.o"), layout(&folder, "llc.o"), "{mcpu}");
        assert_eq!(folder.run(&format!("verify in.ll --mcpu {mcpu} --asm out.s --timeout 60")).code, 0, "{mcpu}");
    }
}

#[test]
fn loads_are_narrowed_merged_and_forwarded() {
    let cases = [
        (
            "%v = load i64, ptr addrspace(1) %p\n %s = ashr i64 %v, 56\n %r = trunc i64 %s to i32",
            "global_load_sbyte v0, v[0:1], off offset:7",
        ),
        (
            "%v = load <8 x i16>, ptr addrspace(1) %p\n %e = extractelement <8 x i16> %v, i32 5\n %r = zext i16 %e to i32",
            "global_load_ushort v0, v[0:1], off offset:10",
        ),
        (
            "%q = getelementptr i32, ptr addrspace(1) %p, i32 1\n %a = load i32, ptr addrspace(1) %p\n %b = load i32, ptr addrspace(1) %q\n %r = add i32 %a, %b",
            "global_load_dwordx2 v[1:2], v[0:1], off|v_add_u32_e32 v0, v1, v2",
        ),
        (
            "store i32 %x, ptr addrspace(1) %p\n %r = load i32, ptr addrspace(1) %p",
            "global_store_dword v[0:1], v2, off|v_mov_b32_e32 v0, v2",
        ),
    ];
    for (body, expected) in cases {
        let folder = Folder::new();
        folder.write("in.ll", format!("define i32 @f(ptr addrspace(1) %p, i32 %x) {{\n {body}\n ret i32 %r\n}}"));
        let report = &proved(&folder, "in.ll --mcpu gfx900")[0];
        assert_eq!(
            asm(report).into_iter().filter(|line| !line.starts_with("s_wait")).collect::<Vec<_>>().join("|"),
            expected
        );
    }
}

#[test]
fn two_sums_over_more_loads_than_registers_need_no_spill() {
    let mut body = "%s0 = add i32 %n, 0\n%x0 = add i32 %n, 1\n".to_owned();
    for index in 0..400 {
        let (next, offset) = (index + 1, 64 * index);
        body += &format!(
            "%a{index} = getelementptr i8, ptr addrspace(1) %p, i32 {offset}\n%v{index} = load i32, ptr addrspace(1) %a{index}\n\
             %s{next} = sub i32 %v{index}, %s{index}\n%x{next} = xor i32 %v{index}, %x{index}\n"
        );
    }
    let folder = Folder::new();
    folder.write(
        "in.ll",
        format!("define i32 @f(ptr addrspace(1) %p, i32 %n) {{\n{body}%r = and i32 %s400, %x400\nret i32 %r\n}}"),
    );
    assert_eq!(count(&proved(&folder, "in.ll --mcpu gfx1030")[0], "global_load"), 400);
}

#[test]
fn llvms_own_tests_are_no_longer_than_llvm_makes_them() {
    let Some(lit) = shared("cases/lit") else { return };
    let folder = Folder::new();
    for (mcpu, llc) in [("gfx803", 2469), ("gfx900", 1547), ("gfx1100", 1562)] {
        let reports = proved(&folder, &format!("{lit}/load-constant-i1.ll --mcpu {mcpu}"));
        assert!(reports.iter().map(|report| report["instructions"].as_u64().unwrap()).sum::<u64>() <= llc, "{mcpu}");
    }
    let checked = folder.run(&format!("verify {lit}/mad.u16.ll --checks --json")).reports();
    let settings = ["gfx803", "gfx900", "gfx1010", "gfx1100 --mattr=+real-true16", "gfx1100 --mattr=-real-true16"];
    let ours: Vec<_> = settings
        .iter()
        .flat_map(|own| proved(&folder, &format!("{lit}/mad.u16.ll --mtriple amdgcn --mcpu {own}")))
        .collect();
    assert_eq!(ours.len(), checked.len());
    for (ours, theirs) in ours.iter().zip(checked) {
        assert_eq!((&ours["function"], &ours["mcpu"]), (&theirs["function"], &theirs["mcpu"]));
        assert!(ours["instructions"].as_u64() <= theirs["instructions"].as_u64(), "{ours}\n{theirs}");
    }
}
