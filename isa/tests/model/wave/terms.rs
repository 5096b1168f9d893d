//! Terms against single values, and the registers that a statement names against those that it touches.

use super::concrete::{COMPUTE_MODE, Concrete, NEXT_ADDRESS};
use super::expand;
use crate::tools::{Findings, label, seed};
use fastrand::Rng;
use lanesmith_bits::{Level, Pool, Term};
use lanesmith_isa::{Action, Line, Next, Register, Statement, SymbolicWave, Target, WaveState, step};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// `M` stands for a lane mask in VCC. Each processor runs the lines that it has.
const TEMPLATES: [&str; 33] = [
    "{v_add_co_u32,v_sub_u32} v4, M, s0, v1",
    "{v_addc_co_u32,v_add_co_ci_u32} v4, M, v0, v1, M",
    "v_{cndmask_b32 v4~ v0~ v1~ M,lshlrev_b64 v[4:5]~ v0~ v[2:3],mov_b16 v4.h~ v0.l,readfirstlane_b32 s4~ v0}",
    "v_mbcnt_{lo,hi}_u32_b32 v4, s0, v1",
    "v_dual_mov_b32 v4, v1 :: v_dual_and_b32 v1, v4, v2",
    "v_swap_b{32 v0~ v1,16 v0.h~ v1.l}",
    "s_{addc_u32 s4~ s0~ s1,cselect_b64 s[4:5]~ s[0:1]~ -1,wqm_b64 exec~ exec}",
    "v_cmp{,x}_lt_u32 {M~,} v0, v1",
    "s_{and,nor,orn2,andn1}_saveexec_b{32 s4~ s0,64 s[4:5]~ s[0:1]}",
    "s_andn2_wrexec_b64 s[4:5], s[0:1]",
    "s_cbranch_{scc0,vccnz,execz} label",
    "s_{getpc_b64 s[4:5],setpc_b64 s[0:1],swappc_b64 s[0:1]~ s[0:1],call_b64 s[4:5]~ label}",
    "v_xor_b32 v0, v0, v1 {row_shr:3,row_ror:5 bound_ctrl:1,wave_rol:1,row_xmask:9 fi:1,dpp8:[7~0~3~3~2~1~6~5]}",
    "v_subrev_u32 v1, v0, v1 {quad_perm:[2~0~0~3] bank_mask:5,row_bcast:15 row_mask:10,row_bcast:31}",
    "v_add_co_u32 v4, M, v0, v1 row_shl:2 row_mask:1",
    "v_cmpx_gt_u32 v0, v1 row_shl:2",
    "v_mov_b64 v[0:1], v[0:1] row_newbcast:3",
    "v_readlane_b32 s4, v0, {s2,7}",
    "v_writelane_b32 v4, 5, {s2,7}",
    "v_permlane{,x}16_b32 v0, v0, s2, s3{, op_sel:[1~0], op_sel:[0~1]}",
    "v_permlane{,x}16_var_b32 v4, v0, v1",
    "v_permlane{64,16_swap,32_swap}_b32 v4, v0",
    "ds_swizzle_b32 v0, v0 offset:{0x1234,0x80b1,0xc4a0,0xe010}",
    "ds_{,b}permute_b32 v0, v1, v0 offset:12",
    "v_accvgpr_{read_b32 v4~ a0,write_b32 a1~ v0,mov_b32 a1~ a0}",
    "s_mov_b64 s[4:5], {src_shared_base,src_private_limit,ttmp[0:1]}",
    "v_and_b32 v4, {scc,vccz,execz}, v1",
    "s_movrel{s,d}_b{32 s4~ s0,64 s[4:5]~ s[0:1]}",
    "v_{movrels,movreld,movrelsd,swaprel}_b32 v4, v0",
    "s_set_gpr_idx_{on s0~ gpr_idx(SRC0~DST),off,idx s0,mode 3}",
    "s_getreg_b32 s4, hwreg({1~ 4~ 4,2,15~ 16~ 16,21})",
    "s_setreg_b32 hwreg({1~ 12~ 7,20}), s0",
    "s_{denorm_mode 3,barrier_signal_isfirst -1,memtime s[4:5]}",
];

fn statements(target: &Target) -> Vec<(String, Statement)> {
    let mask = Register::VCC.spanning(target.mask_registers()).to_string();
    let lines =
        TEMPLATES.iter().flat_map(|template| expand(template)).map(|line| line.replace(" M", &format!(" {mask}")));
    lines.filter_map(|line| Statement::read(&line, target).ok().map(|statement| (line, statement))).collect()
}

fn targets() -> [Target; 4] {
    [("gfx950", ""), ("gfx1030", ""), ("gfx1100", "+wavefrontsize64"), ("gfx1200", "")]
        .map(|(name, attributes)| Target::new(name, attributes).unwrap())
}

fn operand<W>(next: Next<W>) -> Option<W> {
    if let Next::Branch(value) | Next::Jump(value) = next { Some(value) } else { None }
}

#[test]
fn terms_give_what_single_values_give() {
    const STATES: usize = 6;
    let (mut findings, mut random, mut count) = (Findings::default(), Rng::with_seed(seed()), 0);
    for target in targets() {
        for (text, statement) in statements(&target) {
            let (pool, line) = (Pool::new(Level::Algebraic), Line { number: 1, statement });
            // A register index must be a constant.
            let mut before = SymbolicWave::new(&pool, &target, COMPUTE_MODE, ());
            before.set_scalar(Register::M0, pool.constant(32, 2));
            let mut after = before.clone();
            let next = operand(after.run(&line, pool.constant(64, NEXT_ADDRESS.into())).unwrap());
            for _ in 0..STATES {
                let mut wave = Concrete::random(&target, &mut random);
                wave.set(Register::M0, 2);
                let mut inputs = FxHashMap::default();
                for (&(register, lane), &bits) in &wave.words {
                    let variables = Term::variables(&[before.vector(register, lane)]);
                    inputs.extend(variables.first().map(|&variable| (variable, u128::from(bits))));
                }
                let expected_next = operand(step(&line.statement, &mut wave).unwrap());
                let terms = wave.words.keys().map(|&(register, lane)| after.vector(register, lane)).chain(next);
                let found =
                    Term::evaluate(&terms.collect::<Vec<_>>(), |variable| inputs.get(&variable).copied().unwrap_or(0));
                let expected =
                    wave.words.values().map(|&bits| bits.into()).chain(expected_next.map(|value| value.bits()));
                if !found.iter().map(|value| value.bits()).eq(expected) {
                    findings.add(&text, label(&target));
                }
                count += 1;
            }
        }
    }
    println!("{count} steps agree");
    findings.assert_none();
    assert!(count > 1500, "{count}");
}

#[test]
fn an_action_names_the_registers_that_it_touches() {
    let (mut findings, mut random) = (Findings::default(), Rng::with_seed(seed()));
    let words = |registers: Vec<Register>| registers.into_iter().flat_map(Register::words).collect::<BTreeSet<_>>();
    for target in targets() {
        for (text, statement) in statements(&target) {
            let Some(action) = statement.action() else { continue };
            let mut wave = Concrete::random(&target, &mut random);
            wave.set(wave.exec(), u64::MAX);
            wave.set(Register::M0, 0);
            step(&statement, &mut wave).unwrap();
            let (reads, writes) = (words(action.reads()), words(action.writes()));
            let allowed = words([action.reads(), action.writes(), vec![wave.exec(), Register::MODE]].concat());
            // The limit of an aperture needs only the upper word of its base.
            let is_unread = |read: &Register| !wave.read.contains(read) && *read != Register::PRIVATE_BASE;
            let is_idle = matches!(action, Action::Permute(_)) && wave.written.is_empty() && target.wave_size() == 32;
            if !is_idle && (wave.written != writes || !wave.read.is_subset(&allowed) || reads.iter().any(is_unread)) {
                findings.add(text, format!("{}: reads {:?} and writes {:?}", label(&target), wave.read, wave.written));
            }
        }
    }
    findings.assert_none();
}
