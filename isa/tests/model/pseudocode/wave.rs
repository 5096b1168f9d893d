//! The instructions of a whole wave against AMD's pseudocode.

use super::interpreter::{Interpreter, Manual};
use super::value::Value;
use super::{MANUALS, read_manual};
use crate::tools::{Findings, seed};
use crate::wave::concrete::{Concrete, NEXT_ADDRESS};
use crate::wave::expand;
use fastrand::Rng;
use lanesmith_isa::{Features, IndexMode, Next, Register, Statement, Target};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

const SAMPLES: usize = 8;
/// The immediate of each branch, in words.
const DISTANCE: u64 = 5;

/// Each template, and whether its pseudocode is that of one lane. The destination is register 4, and the first source 0.
const TEMPLATES: [(&str, bool); 22] = [
    ("s_{and,or,xor,nand,nor,xnor}_saveexec_b{32 s4~ s0,64 s[4:5]~ s[0:1]}", false),
    ("s_{andn1,andn2,orn1,orn2,and_not0,and_not1,or_not0,or_not1}_{save,wr}exec_b{32 s4~ s0,64 s[4:5]~ s[0:1]}", false),
    ("s_{branch,cbranch_scc0,cbranch_scc1,cbranch_vccz,cbranch_vccnz,cbranch_execz,cbranch_execnz} 5", false),
    ("s_{getpc_b64 s[4:5],setpc_b64 s[0:1],swappc_b64 s[4:5]~ s[0:1],call_b64 s[4:5]~ 5}", false),
    ("s_movrel{s,d,sd_2}_b32 s4, s0", false),
    ("s_set_gpr_idx_{on s0~ 9,off,idx s0,mode 5}", false),
    ("s_getreg_b32 s4, 0x1901", false),
    ("s_setreg_b32 0x1901, s0", false),
    ("s_setreg_imm32_b32 0x1901, 0x1234", false),
    ("v_readfirstlane_b32 s4, v0", false),
    ("v_readlane_b32 s4, v0, s2", false),
    ("v_writelane_b32 v4, s0, m0", false),
    ("v_permlane{,x}16_b32 v4, v0, s2, s3 op_sel:[1,0]", false),
    ("v_permlane{,x}16_var_b32 v4, v0, v1 op_sel:[1,0]", false),
    ("v_permlane{64,16_swap,32_swap}_b32 v4, v0", false),
    ("ds_{permute,bpermute,bpermute_fi}_b32 v4, v1, v0 offset:12", false),
    ("v_mbcnt_{lo,hi}_u32_b32 v4, v0, v1", true),
    ("v_movrel{s,d,sd,sd_2}_b32 v4, v0", true),
    ("v_swap{,rel}_b32 v4, v0", true),
    ("v_cmpx_{lt,eq,le,gt,ne,ge}_{i,u}32 {s[4:5]~ ,}v0, v1", true),
    ("v_cmpx_{lt,neq,u}_f32 {s[4:5]~ ,}v0, v1", true),
    ("v_cmpx_class_f32 {s[4:5]~ ,}v0, v1", true),
];

/// The places where a manual's pseudocode is not followed, and so not compared.
pub const EXCEPTIONS: [&str; 3] = [
    "RDNA3's `ds_permute_b32` and `ds_bpermute_b32` name only the first 32 lanes in wave64. The manual's text says that \
     each half of the wave works alone, and the model follows that.",
    "RDNA3's `s_setreg` does not shift its mask to the field. RDNA4's does, and the model follows that.",
    "The swaps of gfx950 ignore EXEC in the pseudocode, and AMD's rocjitsu emulator masks their writes. They are compared \
     with all lanes active.",
];

fn is_excepted(title: &str, line: &str, target: &Target) -> bool {
    title == "RDNA3" && (line.starts_with("s_setreg") || line.starts_with("ds_") && target.wave_size() == 64)
}

/// The variables of the pseudocode that stand for the scalar registers, and for these lanes of the vector ones.
fn shared_names(lanes: std::ops::Range<u32>) -> Vec<(String, Register, u32)> {
    let special = [
        ("EXEC", Register::EXEC.spanning(2)),
        ("SCC", Register::SCC),
        ("M0", Register::M0),
        ("HW_REGISTERS[1]", Register::MODE),
    ];
    let scalars = (0..8).map(|index| (format!("SGPR[{index}]"), Register::scalar(index), 0));
    let vectors = (0..8).flat_map(|index| {
        lanes.clone().map(move |lane| (format!("VGPR[{lane}][{index}]"), Register::vector(index), lane))
    });
    special.map(|(name, register)| (name.to_owned(), register, 0)).into_iter().chain(scalars).chain(vectors).collect()
}

/// The registers after the pseudocode has run for this lane, and the next address.
fn by_manual(manual: &Manual, line: &str, before: &Concrete, lane: u32) -> Option<(Concrete, u64)> {
    let (mnemonic, operands) = line.split_once(' ').unwrap_or((line, ""));
    let (mut machine, mut after) = (Interpreter::new(manual), before.clone());
    let mut registers = operands.split([',', ' ']).filter_map(|word| word.parse::<Register>().ok()).peekable();
    let destination = registers.next_if(|first| first.index == 4).map(|register| ("D0", register));
    let named = destination.into_iter().chain(["S0", "S1", "S2"].into_iter().zip(registers));
    let mut names = shared_names(if mnemonic.starts_with("s_") { 0..0 } else { 0..before.target.wave_size() });
    names.extend(named.map(|(name, register)| (name.into(), register, if register.is_vector() { lane } else { 0 })));
    let content = |register: Register, lane| {
        if register.is_vector() { before.lane(register, lane).into() } else { before.get(register) }
    };
    let (exec, is_wave64) = (before.get(before.exec()), before.target.wave_size() == 64);
    let index_mode = before.get(Register::MODE) >> IndexMode::BIT;
    let fields = [
        ("laneId", lane.into()),
        ("DST", 4),
        ("VDST", 4),
        ("SRC0", 0),
        ("DATA0", 0),
        ("SRC1", if mnemonic.starts_with("s_") { 9 } else { 1 }),
        ("ADDR", 1),
        ("OFFSET", 12),
        ("SIMM16", if mnemonic.contains("etreg") { 0x1901 } else { DISTANCE }),
        ("SIMM32", 0x1234),
        ("PC", NEXT_ADDRESS - 4),
        ("EXEC_LO", exec & 0xffff_ffff),
        ("EXECZ", (exec == 0).into()),
        ("VCCZ", (before.get(Register::VCC.spanning(2)) == 0).into()),
        ("WAVE64", is_wave64.into()),
        ("WAVE32", (!is_wave64).into()),
        ("wave32", (!is_wave64).into()),
        ("WAVE_STATUS.PRIV", 0),
        ("WAVE_MODE.GPR_IDX_EN", index_mode),
    ];
    fields.into_iter().for_each(|(name, bits)| machine.set(name, Value::unsigned(bits.into(), 64)));
    for (name, register, lane) in &names {
        machine.set(name, Value::unsigned(content(*register, *lane).into(), 32 * u32::from(register.count)));
    }
    machine.run(&manual[mnemonic])?;
    let get = |name: &str| machine.variables[name].bits as u64;
    for (name, register, lane) in
        names.into_iter().filter(|(name, register, lane)| get(name) != content(*register, *lane))
    {
        match register.is_vector() {
            true => _ = after.words.insert((register, lane), get(&name) as u32),
            false => after.set(register, get(&name)),
        }
    }
    after.set(Register::MODE, after.get(Register::MODE) ^ (index_mode ^ get("WAVE_MODE.GPR_IDX_EN")) << IndexMode::BIT);
    Some((after, if get("PC") == NEXT_ADDRESS - 4 { NEXT_ADDRESS } else { get("PC") }))
}

/// `None` if the interpreter cannot run the pseudocode.
fn agrees(manual: &Manual, line: &str, is_per_lane: bool, target: &Target, random: &mut Rng) -> Option<bool> {
    let mut wave = Concrete::random(target, random);
    match () {
        _ if line.contains("_swap_b32") && line.contains("permlane") => wave.set(wave.exec(), u64::MAX),
        _ if line.contains("sd_2") || line.contains("swaprel") => wave.set(Register::M0, 0x8c02_0c01),
        // Two of the manuals divide the address as a signed number.
        _ if line.starts_with("ds_") => wave.fill(Register::vector(1), |_| random.u32(..1 << 30)),
        _ if line.contains("gpr_idx") || line.contains("writelane") => wave.set(Register::M0, random.u64(..)),
        _ => {}
    }
    if line.contains("gpr_idx_off") {
        wave.set(Register::MODE, 1 << IndexMode::BIT);
    }
    // Few lanes keep the run short. The pseudocode of one lane does not say what becomes of the others' mask bits.
    if is_per_lane {
        let exec = (0..4).fold(0, |exec, _| exec | 1 << random.u32(..target.wave_size()));
        wave.set(wave.exec(), exec);
        wave.set(Register::scalar(4).spanning(2), exec & random.u64(..));
    }
    let exec = if is_per_lane { wave.get(wave.exec()) } else { 1 };
    let mut lanes = (0..64).filter(|lane| exec >> lane & 1 != 0);
    let (expected, address) =
        lanes.try_fold((wave.clone(), 0), |(wave, _), lane| by_manual(manual, line, &wave, lane))?;
    let next = match wave.run(line).unwrap() {
        Next::Branch(is_taken) if is_taken.is_set() => NEXT_ADDRESS + 4 * DISTANCE,
        Next::Jump(address) => address.bits() as u64,
        _ => NEXT_ADDRESS,
    };
    let mut places = wave.words.keys().chain(expected.words.keys());
    Some(next == address && places.all(|&(register, lane)| wave.lane(register, lane) == expected.lane(register, lane)))
}

#[derive(Default)]
pub struct Outcome {
    findings: Findings,
    /// For each mnemonic, the manuals that agree.
    pub agreed: BTreeMap<String, BTreeSet<&'static str>>,
    undefined: BTreeSet<String>,
}

pub static OUTCOME: LazyLock<Outcome> = LazyLock::new(|| {
    let (mut outcome, mut random) = (Outcome::default(), Rng::with_seed(seed()));
    for (title, folder, processor) in MANUALS {
        let manual = read_manual(folder);
        let targets = ["", "+wavefrontsize64"].map(|attributes| Target::new(processor, attributes).unwrap());
        let lines = TEMPLATES
            .iter()
            .flat_map(|(template, per_lane)| expand(template).into_iter().map(|line| (line, *per_lane)));
        for (line, is_per_lane) in lines {
            let mnemonic = line.split(' ').next().unwrap();
            let has_line =
                |target: &&Target| Statement::read(&line, target).is_ok() && !is_excepted(title, &line, target);
            let targets = &targets[usize::from(targets[0].has(Features::WAVE64))..];
            for target in targets.iter().filter(has_line).filter(|_| manual.contains_key(mnemonic)) {
                match (0..SAMPLES)
                    .try_fold(true, |all, _| Some(all & agrees(&manual, &line, is_per_lane, target, &mut random)?))
                {
                    Some(true) => _ = outcome.agreed.entry(mnemonic.into()).or_default().insert(title),
                    Some(false) => outcome.findings.add(&line, format!("{title} in wave{}", target.wave_size())),
                    None => _ = outcome.undefined.insert(format!("{mnemonic} of {title}")),
                }
            }
        }
    }
    outcome
});

#[test]
fn a_wave_does_what_the_pseudocode_gives() {
    println!("{} instructions agree; the interpreter cannot run {:?}", OUTCOME.agreed.len(), OUTCOME.undefined);
    OUTCOME.findings.assert_none();
    assert!(OUTCOME.agreed.len() >= 80);
}
