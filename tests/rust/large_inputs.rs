//! Generated inputs that are too large to write out. Input past a limit is refused by name, and input near a limit
//! needs no deep stack.

use crate::assertions::asm;
use crate::support::{Folder, Run};

/// Runs `lanesmith` in 1 GiB of address space. It gets two threads, since each takes address space for its stack and its heap.
fn capped(folder: &Folder, arguments: &str) -> Run {
    folder.shell(&format!("ulimit -v 1048576; lanesmith {arguments} --mcpu gfx900 --jobs 2"))
}

fn chain(ty: &str, length: usize, operation: impl Fn(usize) -> String) -> String {
    let steps: String = (0..length).map(|step| format!("%v{} = {}\n", step + 1, operation(step))).collect();
    format!("define {ty} @f({ty} %v0, {ty} %b) {{\n{steps}ret {ty} %v{length}\n}}\n")
}

#[test]
fn input_past_a_limit_is_refused_within_a_gibibyte() {
    let taking = |ty: &str| format!("define void @f({ty} %x) {{\n ret void\n}}\n");
    let doubling: String = (0..14).map(|n| format!("%t{} = type {{ %t{n}, %t{n}, %t{n}, %t{n} }}\n", n + 1)).collect();
    let inlining = |n: usize| {
        let call = format!("call i32 @g{n}(i32 %a)");
        format!("define i32 @g{}(i32 %a) alwaysinline {{\n %b = {call}\n %c = {call}\n ret i32 %c\n}}\n", n + 1)
    };
    let leaf = "define i32 @g0(i32 %a) alwaysinline {\n ret i32 %a\n}\n";
    let dump = |nodes: usize| (0..nodes).map(|n| format!("t{}: i32 = add t{n}, t{n}\n", n + 1)).collect::<String>();
    let folder = Folder::new();
    for (text, flags, status, message) in [
        (taking(&format!("{}i8{}", "{".repeat(50_000), "}".repeat(50_000))), "", 3, "nested more than 32 deep"),
        (taking("<100000000 x i32>"), "", 3, "more than 4096 elements"),
        (taking("[18446744073709551615 x [99 x i8]]"), "", 3, "more than 4096 elements"),
        (format!("%t0 = type {{}}\n{doubling}{}", taking("%t14")), "", 3, "a type of more than 16384 parts"),
        (chain("i32", 1_000_000, |n| format!("add i32 %v{n}, 1")), "", 3, "more than 250000 instructions"),
        (chain("<4096 x i8>", 9000, |n| format!("add <4096 x i8> %v{n}, undef")), "", 3, "more than 500000 values"),
        (leaf.to_owned() + &(0..30).map(inlining).collect::<String>(), " --function g30", 3, "a call to @g29"),
        (dump(50_001), "", 2, "a dump of more than 50000 nodes"),
        (format!("t1: i32 = add t0,\n{}", "t0,\n".repeat(50_000)), "", 2, "a node of more than 32768 bytes"),
    ] {
        folder.write("in", text);
        capped(&folder, &format!("compile in{flags}")).says(status, message);
    }
    std::fs::File::create(folder.path("in")).unwrap().set_len(3 << 30).unwrap();
    for command in ["compile in", "run in", "table check in", "compile - <in"] {
        capped(&folder, command).says(2, "larger than the limit of 250 MB");
    }
}

#[test]
fn long_chains_with_shared_operands_are_proved() {
    let folder = Folder::new();
    let step = |n: usize| match n % 3 {
        0 => format!("xor i32 %v{n}, {}", n * 7919 + 3),
        1 => format!("xor i32 %v{n}, %b"),
        _ => format!("xor i32 %v{n}, %v{}", n.saturating_sub(4)),
    };
    folder.write("in", chain("i32", 600, step));
    capped(&folder, "compile in --verify --timeout 300 -o out.s").says(0, "proved");
    let node = |n: usize| format!("t{}: i32 = {} # D:1 t{n}, t0\n", n + 1, ["add", "xor"][n % 2]);
    folder.write("in", (0..20_000).map(node).collect::<String>());
    capped(&folder, "compile in --verify --timeout 300 -o out.s").says(0, "proved");
}

#[test]
fn a_module_that_would_not_fit_under_the_memory_limit_is_refused() {
    let (folder, function) = (Folder::new(), include_str!("../fixtures/masked-merge.ll"));
    let module = (0..250_000).map(|index| function.replacen("@f", &format!("@f{index}"), 1));
    folder.write("f.ll", module.collect::<String>());
    capped(&folder, "compile f.ll").says(2, "MiB of memory, and the limit is 1024 MiB");
}

/// Volatile loads from `%p` and then stores of the loaded values, so that all the values are live at once.
fn live_values(ty: &str, count: usize) -> String {
    let loads = (0..count).map(|index| format!("%v{index} = load volatile {ty}, ptr addrspace(1) %p\n"));
    let stores = (0..count).map(|index| format!("store volatile {ty} %v{index}, ptr addrspace(1) %p\n"));
    loads.chain(stores).collect()
}

#[test]
fn the_backend_refuses_more_live_values_than_registers() {
    let folder = Folder::new();
    folder.write("f.ll", format!("define void @f(ptr addrspace(1) %p) {{\n{}ret void\n}}", live_values("i32", 300)));
    let run = folder.run("compile f.ll --mcpu gfx900 -o out.s");
    assert!(run.status == 3 && run.stderr.contains("more live values than vector registers"), "{}", run.stderr);
    assert!(!folder.path("out.s").exists());
}

#[test]
fn the_checker_follows_llc_s_spills() {
    let (folder, body) = (Folder::new(), live_values("<4 x i32>", 68));
    folder.write("f.ll", format!("define amdgpu_kernel void @f(ptr addrspace(1) %p) {{\n{body}ret void\n}}"));
    for (processor, triple, spill) in [
        ("gfx900", "amdgcn", "buffer_store"),
        ("gfx900", "amdgcn-amd-amdhsa", "buffer_store"),
        ("gfx1100", "amdgcn", "scratch_store"),
    ] {
        let report =
            folder.run(&format!("verify f.ll --mcpu {processor} --mtriple {triple} --timeout 300 --json")).report();
        assert!(report["status"] == "proved" && asm(&report).concat().contains(spill), "{report}");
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
    let report = folder.run("compile in.ll --mcpu gfx1030 --verify --timeout 300 --json").report();
    assert_eq!(asm(&report).iter().filter(|line| line.starts_with("global_load")).count(), 400);
}

#[test]
fn among_many_rules_of_one_shape_each_is_found_and_only_the_duplicate_is_rejected() {
    let rule = |name: String, mask: u32| {
        let result = format!("$r = v_bfi_b32 {mask}, $a, $b");
        format!(r#"(name: "{name}", source: "(or (and $a, {mask}), (and $b, {}))", result: ["{result}"]),"#, !mask)
    };
    let mut rules: Vec<_> = (0..80).map(|index| rule(format!("r{index}"), 0xff00 + 0x10001 * index)).collect();
    rules.push(rule("again".into(), 0xff00));
    let folder = Folder::new();
    folder.write("t.ron", format!("(version: 1, rules: [{}])", rules.concat()));
    let reports = folder.run("table check t.ron --stamp --json").reports();
    let rejected: Vec<_> = reports.iter().filter_map(|report| report["rejected"].as_str()).collect();
    assert_eq!(rejected, ["it is a duplicate of `r0`"]);
    let report =
        folder.run("compile tests/fixtures/masked-merge.ll --mcpu gfx1030 --base-only --table t.ron --json").report();
    assert!(asm(&report)[0].starts_with("v_bfi_b32"), "{report}");
}
