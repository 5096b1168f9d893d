//! What `compile` prints is what is checked.

use crate::random;
use crate::support::{Folder, masked_merge};

fn table_with(source: &str, result: &str) -> String {
    format!(
        "(version: 1, rules: [(name: \"wrong\", source: \"{source}\", result: [\"{result}\"], predicates: [],
         cost: (instructions: 1, cycles: 1, bytes: 4), origin: Written)])"
    )
}

#[test]
fn refuted_code_gives_way_to_that_of_the_base_rules() {
    let folder = Folder::new();
    folder.write("f.ll", masked_merge(0x1234_5678));
    folder.write("t.ron", table_with("(or (and $a, #m), (and $b, #n))", "$r = v_xor_b32 $a, $b"));
    let compile = "compile f.ll --mcpu gfx900 --table t.ron --allow-unproved";
    folder.run(&format!("{compile} -o out.s")).says(0, "falling back on the base rules");
    folder.run("verify f.ll --mcpu gfx900 --asm out.s").says(0, "proved");
    folder.run(&format!("{compile} --unchecked -o out.s")).says(0, "compiled");
    folder.run("verify f.ll --mcpu gfx900 --asm out.s").says(1, "refuted");
}

#[test]
fn what_llvm_mc_makes_of_the_text_is_proved() {
    let folder = Folder::new();
    let halves = "define i32 @halves(i32 inreg %a, i32 inreg %b) {
        %high = and i32 %a, -65536\n %low = lshr i32 %b, 16\n %r = or i32 %high, %low\n ret i32 %r\n}\n";
    let uniform = |function: String| {
        let (head, body) = function.split_once('\n').unwrap();
        let is_plain = !head.contains("inreg") && !head.contains("amdgpu_");
        format!("{}\n{body}", if is_plain { head.replacen(" %", " inreg %", 1) } else { head.into() })
    };
    let functions = (0..60).map(random::function).filter(|function| !function.contains('!')).map(uniform);
    folder.write("in.ll", halves.to_owned() + &functions.collect::<String>());
    for (mcpu, mattr) in [("gfx900", ""), ("gfx1100", "+real-true16"), ("gfx1200", "+real-true16,+wavefrontsize64")] {
        let target = format!("--mcpu={mcpu} --mattr={mattr}");
        folder.run(&format!("compile in.ll {target} -o out.s")).says(0, "compiled");
        folder.assemble("out.s");
        folder
            .write("out.dis", folder.program("llvm-objdump-22", &format!("{target} -D -j .text -j .rodata out.o")).out);
        let reports = folder.run(&format!("verify in.ll {target} --asm out.dis --timeout 1 --json")).reports();
        let undecided: Vec<_> = reports.iter().filter(|report| report["status"] != "proved").collect();
        let is_slow = |report: &&serde_json::Value| report["reason"] == "the time limit was reached";
        assert!(
            reports.len() > 30 && reports[0]["status"] == "proved" && undecided.iter().all(is_slow),
            "{undecided:#?}"
        );
    }
}
