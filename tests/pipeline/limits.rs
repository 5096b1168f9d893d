//! Input past the stated limits is refused by name, and input near them needs no great stack.

use crate::support::Folder;

/// Two threads, since each takes address space for its stack and its heap.
fn capped(folder: &Folder, arguments: &str) -> crate::support::Run {
    folder.shell(&format!("ulimit -v 1048576; lanesmith {arguments} --mcpu gfx900 --jobs 2"))
}

fn chain(ty: &str, length: usize, operation: impl Fn(usize) -> String) -> String {
    let steps: String = (0..length).map(|step| format!("%v{} = {}\n", step + 1, operation(step))).collect();
    format!("define {ty} @f({ty} %v0, {ty} %b) {{\n{steps}ret {ty} %v{length}\n}}\n")
}

#[test]
fn what_is_past_a_limit_is_refused_within_a_gibibyte() {
    let taking = |ty: &str| format!("define void @f({ty} %x) {{\n ret void\n}}\n");
    let doubling: String = (0..14).map(|n| format!("%t{} = type {{ %t{n}, %t{n}, %t{n}, %t{n} }}\n", n + 1)).collect();
    let inlining = |n: usize| {
        let call = format!("call i32 @g{n}(i32 %a)");
        format!("define i32 @g{}(i32 %a) alwaysinline {{\n %b = {call}\n %c = {call}\n ret i32 %c\n}}\n", n + 1)
    };
    let leaf = "define i32 @g0(i32 %a) alwaysinline {\n ret i32 %a\n}\n";
    let dump = |nodes: usize| (0..nodes).map(|n| format!("t{}: i32 = add t{n}, t{n}\n", n + 1)).collect::<String>();
    let folder = Folder::new();
    for (text, flags, code, mention) in [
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
        capped(&folder, &format!("compile in{flags}")).says(code, mention);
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
