//! `Opcode::cycles` against the latencies of `llvm-mca`.

use crate::tools::{Findings, plain_instruction, run_for};
use lanesmith_isa::{Opcode, Target};

#[test]
fn cycles_are_the_latencies_of_llvm_mca() {
    let mut findings = Findings::default();
    let mut targets = Target::representatives();
    targets.dedup_by_key(|target| target.name());
    for target in targets {
        let opcodes = Opcode::named("v_and_b32").into_iter().chain(Opcode::all());
        let instructions: Vec<_> = opcodes.filter_map(|opcode| plain_instruction(opcode, &target)).collect();
        let text: String = instructions.iter().map(|instruction| instruction.print(&target) + "\n").collect();
        let output =
            run_for(&target, "llvm-mca-22", &["-iterations=1", "-all-views=false", "-instruction-info"], &text);
        let rows = output.text.lines().skip_while(|line| !line.ends_with("Instructions:")).skip(1);
        let latencies: Vec<u32> = rows.filter_map(|row| row.split_whitespace().nth(1)?.parse().ok()).collect();
        assert_eq!(latencies.len(), instructions.len(), "{}: {:.2000}", target.name(), output.errors);
        for (instruction, latency) in instructions.iter().zip(&latencies) {
            let opcode = instruction.form.opcode;
            let expected = if opcode.row.is_scalar() { 1 } else { (latency + 1).saturating_sub(latencies[0]).max(1) };
            if opcode.cycles(&target) != expected {
                findings.add(
                    format!("{opcode:?}"),
                    format!("{}: {expected}, not {}", target.name(), opcode.cycles(&target)),
                );
            }
        }
    }
    findings.assert_none();
}
