//! The rules against llc's hazard passes, on random machine code that is dense with dependences.

use super::{target, violations};
use fastrand::Rng;
use lanesmith_asm::Violation;
use lanesmith_isa::{Features, Target};
use std::io::Write;
use std::process::{Command, Stdio};

/// Instructions in LLVM's machine IR, with the processors that have them. `<v2>` stands for two
/// vector registers, `<=>` for the first operand again, and `!` for the implicit operands of a vector instruction.
#[rustfmt::skip]
const INSTRUCTIONS: [(Features, &str); 15] = [
    (Features::ANY, "<v1> = V_MOV_B32_e32 <s1>!
        <v1> = V_ADD_F32_e32 <v1>, <v1>!
        <v1> = V_RCP_F32_e32 <v1>!
        <v1> = V_MOV_B32_dpp <=>, <v1>, 1, 15, 15, 0!
        <v1> = V_CNDMASK_B32_e64 0, <v1>, 0, <v1>, <s2>!
        <v1> = V_DIV_FMAS_F32_e64 0, <v1>, 0, <v1>, 0, <v1>, 0, 0, implicit $vcc!
        <v2> = V_FMA_F64_e64 0, <v2>, 0, <v2>, 0, <v2>, 0, 0!
        <s2> = V_CMP_EQ_U32_e64 <v1>, <v1>!
        $vcc = V_CMP_EQ_U32_e64 <v1>, <v1>!
        <s1> = V_READLANE_B32 <v1>, <s1>
        <s1> = S_MOV_B32 <s1>
        $exec = S_MOV_B64 <s2>
        <s1> = S_LOAD_DWORD_IMM <s2>, 0, 0
        FLAT_STORE_DWORDX4 <v2>, <v4>, 0, 0, implicit $flat_scr!"),
    (Features::GFX8_9, "V_CMPX_EQ_U32_e32 <v1>, <v1>, implicit-def $vcc, implicit-def $exec!
        $m0 = S_MOV_B32 <s1>
        S_SENDMSG 1, implicit $m0!
        S_SETREG_B32 <s1>, 1, implicit-def $mode, implicit $mode
        <s1> = S_GETREG_B32 1, implicit $mode"),
    (Features::GFX9_UP, "<v1> = GLOBAL_LOAD_DWORD_SADDR <s2>, <v1>, 0, 0!
        <v1> = DS_READ_B32_gfx9 <v1>, 0, 0!
        <v1> = V_PK_ADD_U16 8, <v1>, 8, <v1>, 0, 0, 0, 0, 0!"),
    (Features::GFX908, "<a1> = V_ACCVGPR_WRITE_B32_e64 <v1>!
        <v1> = V_ACCVGPR_READ_B32_e64 <a1>!
        <a4> = V_MFMA_F32_4X4X1F32_e64 <v1>, <v1>, <a4>, 0, 0, 0!
        <a4> = V_MFMA_F32_16X16X16F16_e64 <v2>, <a2>, <a4>, 0, 0, 0!
        <a16> = V_MFMA_F32_32X32X2F32_e64 <v1>, <v1>, <=>, 0, 0, 0!
        <a16> = V_MFMA_I32_16X16X4I8_e64 <a1>, <v1>, <=>, 0, 0, 0!"),
    (Features::GFX90A, "<v2> = V_MFMA_F64_4X4X4F64_vgprcd_e64 <v2>, <v2>, <v2>, 0, 0, 0!
        <a8> = V_MFMA_F64_16X16X4F64_e64 <v2>, <v2>, <=>, 0, 0, 0!
        <v4> = V_MFMA_I32_4X4X4I8_vgprcd_e64 <v1>, <v1>, <v4>, 0, 0, 0!
        <v1> = V_DOT4C_I32_I8_e32 <v1>, <v1>, <=>!"),
    (Features::GFX940, "<a4> = V_SMFMAC_F32_16X16X32_F16_e64 <v2>, <v4>, <v1>, 0, 0, <=>!"),
    (Features::GFX940, "<v1> = V_MOV_B32_sdwa 0, <v1>, 0, 1, 0, 6!"),
    (Features::GFX950, "$vgpr0, $vgpr1 = V_PERMLANE32_SWAP_B32_e32 $vgpr0, $vgpr1!"),
    (Features::GFX10_UP, "V_CMPX_EQ_U32_nosdst_e32 <v1>, <v1>, implicit-def $exec!"),
    (Features::GFX10_UP, "<v1> = V_PERMLANE16_B32_e64 0, <v1>, 0, <s1>, 0, <s1>, <=>, 0!"),
    (Features::GFX10, "S_DENORM_MODE 0, implicit-def $mode, implicit $mode"),
    (Features::GFX10, "GLOBAL_ATOMIC_FMIN <v2>, <v1>, 0, 0!"),
    (Features::GFX11, "<v1> = LDS_PARAM_LOAD 0, 0, 0, implicit $m0!"),
    (Features::GFX12, "<v1> = DS_PARAM_LOAD 0, 0, 0, 1, implicit $m0!"),
    (Features::GFX12, "early-clobber $vgpr8_vgpr9_vgpr10_vgpr11 = V_WMMA_F32_16X16X16_F16_w64_twoaddr 8, <v2>, 8, $vgpr8_vgpr9, 8, $vgpr8_vgpr9_vgpr10_vgpr11, 0, 0!"),
];

fn with_registers(pattern: &str, random: &mut Rng) -> String {
    let (mut pieces, mut first) = (pattern.split(['<', '>']), None);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    while let (Some(operand), Some(rest)) = (pieces.next(), pieces.next()) {
        let register = operand[1..].parse().ok().map(|count: u32| {
            let start = random.u32(0..(8 / count).max(1)) * count;
            Vec::from_iter((start..start + count).map(|index| format!("{}gpr{index}", &operand[..1]))).join("_")
        });
        first = first.or(register.clone());
        text += &format!("${}{rest}", register.or(first.clone()).unwrap());
    }
    text.replace('!', ", implicit $mode, implicit $exec")
}

/// The functions as llc pads them, each with ` | ` between its instructions.
fn padded_by_llc(target: &Target, count: usize, random: &mut Rng) -> Vec<String> {
    let available = INSTRUCTIONS.iter().filter(|(on, _)| target.has(*on));
    let patterns = Vec::from_iter(available.flat_map(|(_, patterns)| patterns.lines().map(str::trim)));
    let mut module = String::new();
    for index in 0..count {
        // A few kinds of instruction meet more often than many.
        let chosen = random.choose_multiple(&patterns, 5);
        let mut block =
            || Vec::from_iter((0..5).map(|_| with_registers(chosen[random.usize(..5)], random))).join("\n    ");
        module += &format!(
            "---\nname: f{index}\nbody: |\n  bb.0:\n    {}\n    S_CBRANCH_SCC1 %bb.1, implicit $scc\n  bb.1:\n    {}\n    \
             S_SETPC_B64_return $sgpr30_sgpr31\n...\n",
            block(),
            block()
        );
    }
    let mut llc = Command::new("llc-22")
        .args(["-x=mir", "-mtriple=amdgcn", "-start-before=post-RA-hazard-rec", "-asm-verbose=false"])
        .args([format!("-mcpu={}", target.name()), format!("-mattr={}", target.attributes())])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("llc-22 is missing; `scripts/setup tests` installs it");
    llc.stdin.take().unwrap().write_all(module.as_bytes()).unwrap();
    let output = llc.wait_with_output().unwrap();
    assert!(output.status.success(), "llc failed for {}", target.name());
    let text = String::from_utf8(output.stdout).unwrap();
    let body = |function: &str| {
        Vec::from_iter(function.lines().skip(1).map(str::trim).take_while(|line| !line.starts_with(".Lfunc_end")))
            .join(" | ")
    };
    text.split("\nf").skip(1).map(body).collect()
}

#[test]
fn we_accept_the_padding_of_llc_and_miss_little_of_it() {
    let seed = std::env::var("LANESMITH_SEED").map_or(0, |seed| seed.parse().expect("LANESMITH_SEED is a number"));
    let (mut random, mut wrong) = (Rng::with_seed(seed), Vec::new());
    for name in ["gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200"]
    {
        let (processor, mut pads, mut missed) = (format!("{name}/64"), 0, Vec::new());
        for text in padded_by_llc(&target(&processor), 150, &mut random) {
            let known = violations(&processor, &text, true);
            let lines = Vec::from_iter(text.split(" | "));
            // llc does not check the move that it puts before a permutation, which may read a transcendental's result.
            let is_move = |line: u32| lines[line as usize - 1].starts_with("v_mov_b32_e32");
            let is_excused = |found: &Violation| found.rule == "trans-use" && is_move(found.line);
            wrong.extend(
                known
                    .iter()
                    .filter(|found| found.is_certain && !is_excused(found))
                    .map(|found| format!("{name} {}:{:?}-{}: {text}", found.rule, found.earlier, found.line)),
            );
            for (index, line) in lines.iter().enumerate() {
                let shorter = match line.split_once(' ').unwrap_or((line, "")) {
                    ("s_nop", count) => {
                        count.parse::<u8>().unwrap().checked_sub(1).map(|count| format!("s_nop {count}"))
                    }
                    ("v_nop" | "s_waitcnt_depctr" | "s_wait_alu" | "s_waitcnt_vscnt", _) => None,
                    _ => continue,
                };
                let mut changed = lines.clone();
                changed[index] = shorter.as_deref().unwrap_or("; deleted");
                pads += 1;
                if violations(&processor, &changed.join(" | "), true) == known {
                    missed.push(
                        lines[index.saturating_sub(4)..].iter().take(7).copied().collect::<Vec<_>>().join(" | ")
                            + &format!(" @{}", index.min(4)),
                    );
                }
            }
        }
        println!("{name}: {} of {pads} changes go unnoticed: {:#?}", missed.len(), &missed[..missed.len().min(6)]);
        if missed.len() > 2 + pads / 10 {
            wrong.push(format!("{name} misses too much"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
