//! llc's code for work across a wave must give what its IR asks for, whichever lanes are active.

use super::concrete::Concrete;
use crate::tools::{Findings, label, run_for, seed};
use fastrand::Rng;
use lanesmith_isa::{Item, Listing, Next, Register, Statement, Target, step};
use std::collections::BTreeSet;
use std::sync::LazyLock;

const MAX_STEPS: usize = 10_000;

/// llc turns the atomic into a scan and one atomic for the wave, and each variable index into a loop over its values.
const MODULE: &str = "
define amdgpu_cs float @scan(i32 %value) {
  %old = atomicrmw add ptr addrspace(3) null, i32 %value monotonic
  %result = bitcast i32 %old to float
  ret float %result
}
define amdgpu_cs float @index(i32 %value, i32 %to, i32 %from) {
  %changed = insertelement <32 x i32> <ELEMENTS>, i32 %value, i32 %to
  %element = extractelement <32 x i32> %changed, i32 %from
  %result = bitcast i32 %element to float
  ret float %result
}";

/// Runs a function to its end, and notes its mnemonics.
fn run(listing: &Listing, name: &str, wave: &mut Concrete, mnemonics: &mut BTreeSet<String>) {
    let place = |label: &str| listing.lines.iter().position(|line| line.label.as_deref() == Some(label)).unwrap();
    let mut at = place(name);
    for _ in 0..MAX_STEPS {
        let line = &listing.lines[at];
        at += 1;
        match &line.item {
            Item::Statement(statement) => {
                mnemonics.extend(line.code().split(' ').next().map(str::to_owned));
                let next = step(statement, wave).unwrap_or_else(|fault| panic!("{}: {fault}", line.code()));
                if let (Statement::Wave(branch), Next::Branch(is_taken)) = (statement, next)
                    && is_taken.is_set()
                {
                    at = place(branch.label().unwrap());
                }
            }
            Item::Opaque(_, reason) => panic!("{}: {reason}", line.code()),
            _ if line.label.as_deref().is_some_and(|label| label.starts_with(".Lfunc_end")) => return,
            _ => {}
        }
    }
    panic!("{name} does not end on {}", label(&wave.target));
}

/// The findings, and the mnemonics that ran.
pub static OUTCOME: LazyLock<(Findings, BTreeSet<String>)> = LazyLock::new(|| {
    let (mut findings, mut mnemonics, mut random) = (Findings::default(), BTreeSet::new(), Rng::with_seed(seed()));
    let elements: Vec<_> = (0..32).map(|index| format!("i32 {}", 100 + index)).collect();
    let (module, wave64) = (MODULE.replace("ELEMENTS", &elements.join(", ")), "+wavefrontsize64");
    let runs = [
        ("gfx803", "", "DPP"),
        ("gfx900", "", "Iterative"),
        ("gfx942", "", "DPP"),
        ("gfx1030", "", "DPP"),
        ("gfx1030", wave64, "DPP"),
        ("gfx1100", wave64, "DPP"),
        ("gfx1200", "", "DPP"),
    ];
    for (name, attributes, strategy) in runs {
        let target = Target::new(name, attributes).unwrap();
        let strategy = format!("-amdgpu-atomic-optimizer-strategy={strategy}");
        let text = run_for(&target, "llc-22", &[&strategy, "-amdgpu-use-divergent-register-indexing"], &module).text;
        let listing = Listing::read(&text, &target);
        for (function, _) in ["scan", "index"].into_iter().cycle().zip(0..12) {
            let mut wave = Concrete::random(&target, &mut random);
            let (exec, [value, to, from]) =
                (wave.get(wave.exec()) | 1 << random.u32(..32), [0, 1, 2].map(Register::vector));
            wave.set(wave.exec(), exec);
            wave.fill(to, |_| random.u32(..3) * 15);
            wave.fill(from, |_| random.u32(..3) * 15);
            let (before, mut sum) = (wave.clone(), 0_u32);
            run(&listing, function, &mut wave, &mut mnemonics);
            for lane in (0..target.wave_size()).filter(|lane| exec >> lane & 1 != 0) {
                let [value, to, from] = [value, to, from].map(|register| before.lane(register, lane));
                let expected = match function {
                    "scan" => sum,
                    _ if to == from => value,
                    _ => 100 + from,
                };
                sum = sum.wrapping_add(value);
                if wave.lane(Register::vector(0), lane) != expected {
                    findings.add(function, format!("{}: lane {lane} of {exec:#x}", label(&target)));
                }
            }
            if wave.get(wave.exec()) != exec || function == "scan" && wave.cell != sum {
                findings.add(function, format!("{}: the final state for {exec:#x}", label(&target)));
            }
        }
    }
    (findings, mnemonics)
});

#[test]
fn the_scans_and_variable_indices_of_llc_give_what_the_ir_asks() {
    let (findings, mnemonics) = &*OUTCOME;
    findings.assert_none();
    for wanted in ["v_add_u32_dpp", "v_permlanex16_b32", "s_set_gpr_idx_on", "v_movrels_b32_e32", "v_writelane_b32"] {
        assert!(mnemonics.contains(wanted), "llc no longer uses {wanted}");
    }
}
