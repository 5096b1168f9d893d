//! The fast paths against the model, on random instructions under random EXEC.

use fastrand::Rng;
use lanesmith_asm::{AssemblyFile, Image};
use lanesmith_bits::Simd;
use lanesmith_emulator::{Argument, Dispatch, Kernel};
use lanesmith_isa::{
    Destination, Encoding, Features, Flag, Form, Instruction, Opcode, Operand, Part, Register, Rest, Statement, Target,
    Traits,
};

/// The vector registers from v2 on that hold inputs, and are stored at the end with a lane mask.
const REGISTERS: u16 = 8;
const DPP: [&str; 4] =
    ["row_shr:3", "quad_perm:[3,0,0,1] bound_ctrl:1", "row_mirror row_mask:0x5", "row_shl:9 bank_mask:0x6"];

/// Floats of each size that are zero, denormal, least normal, infinite or NaN, and then anything.
fn word(rng: &mut Rng) -> u32 {
    let special =
        [0, 1, 0x7f_ffff, 0x80_0000, 0x7f80_0000, 0x7fa0_0001, 0x7ff8_0000, 0x7d01_0400, 0x3f80_3c00, 0x1f80_0000];
    if rng.u8(..3) == 0 { special[rng.usize(..special.len())] | u32::from(rng.bool()) << 31 } else { rng.u32(..) }
}

fn instruction(opcode: &'static Opcode, target: &Target, rng: &mut Rng) -> Option<String> {
    let (row, mut form) = (&opcode.row, Form::plain(opcode, target));
    let register = |rng: &mut Rng, is_vector: bool, count: u8| {
        let index = 2 * rng.u16(..REGISTERS / 2) + if count == 1 { rng.u16(..2) } else { 0 };
        if is_vector { Register::vector(2 + index) } else { Register::scalar(8 + index) }.spanning(count)
    };
    let is_scalar = row.is_scalar();
    let destination = row.result.map(|ty| register(rng, !is_scalar && !row.is(Traits::SCALAR_RESULT), ty.registers()));
    let mut sources = Vec::new();
    for (index, ty) in row.sources.iter().enumerate() {
        sources.push(match rng.u8(..8) {
            _ if row.is(Traits::TIED) && index + 1 == row.sources.len() => Operand::Register(destination?),
            kind if kind == 0 || row.immediate == Some(index) => Operand::Constant(rng.u64(..64)),
            kind => Operand::Register(register(rng, !is_scalar && kind > 1, ty.registers())),
        });
        let modifiers = &mut form.sources[index];
        match rng.u8(..8) {
            0 => (modifiers.neg, modifiers.abs) = (rng.bool(), rng.bool()),
            1 => (modifiers.part, modifiers.sext) = (Part::ALL[rng.usize(..7)], rng.bool()),
            2 => (modifiers.high_from_low, modifiers.neg_high) = (ty.is_packed() && rng.bool(), ty.is_packed()),
            3 => modifiers.part = Part::Half(1),
            _ => {}
        }
    }
    match rng.u8(..8) {
        0 => form.clamp = true,
        1 => {
            form.destination =
                Destination { part: Part::ALL[rng.usize(1..7)], rest: [Rest::Zero, Rest::Keep][rng.usize(..2)] }
        }
        _ => form.table = if row.is(Traits::TRUTH_TABLE) { rng.u8(..) } else { 0 },
    }
    let mask =
        |flag: Option<Flag>| (flag == Some(Flag::Mask)).then_some(Register::VCC.spanning(target.mask_registers()));
    let (mask_out, mask_in) = (mask(row.writes), mask(row.reads).map(Operand::Register));
    let made = Instruction { form, encoding: Encoding::Short, destination, sources: sources.into(), mask_out, mask_in };
    let text = made.encoded(target).ok()?.print(target);
    let varied = match rng.u8(..6) {
        0 => format!("{} {}", text.replace("_e32", "_dpp"), DPP[rng.usize(..DPP.len())]),
        1 => text.replace("v_cmp_", "v_cmpx_"),
        _ => text.clone(),
    };
    [varied, text].into_iter().find(|text| Statement::read(text, target).is_ok())
}

fn access(target: &Target, rng: &mut Rng) -> String {
    let data = 2 + 2 * rng.u16(..3);
    let (pair, offset) = (format!("v[{data}:{}]", data + 1), 4 * rng.u8(..8));
    let half = if target.has(Features::GFX10_UP) { "_d16_hi" } else { "" };
    let access = match rng.u8(..12) {
        0 => format!("ds_write_b8 v10, v{data} offset:{offset}"),
        1 => format!("ds_write2_b32 v10, v{data}, v9 offset0:2 offset1:1"),
        2 => format!("ds_read2_b32 {pair}, v10 offset0:{offset} offset1:1"),
        3 => format!("ds_read_i8{half} v{data}, v10 offset:{offset}"),
        4 => format!("ds_add_rtn_u32 v{data}, v10, v9"),
        5 => format!("global_load_sshort v{data}, v10, s[4:5] offset:{offset}"),
        6 => format!("global_store_short_d16_hi v10, v{data}, s[4:5] offset:{offset}"),
        7 => format!("global_store_dwordx2 v10, {pair}, s[4:5] offset:{offset}"),
        8 => format!("global_atomic_umax v10, v{data}, s[4:5]"),
        9 if target.has_architected_scratch() => format!("scratch_store_dwordx2 v10, {pair}, off offset:{offset}"),
        9 => format!("buffer_store_dwordx2 {pair}, v10, s[0:3], 0 offen offset:{offset}"),
        _ if target.has_architected_scratch() => format!("scratch_load_ubyte v{data}, v10, off offset:{offset}"),
        _ => format!("buffer_load_ubyte v{data}, v10, s[0:3], 0 offen offset:{offset}"),
    };
    // No source says which lane wins where the wide stores of two overlap in part.
    let is_wide_store = access.contains("write2") || access.contains("store_dwordx2");
    let mask = if is_wide_store { 0xf0 } else { [0xf8, 0xfc, 0xff][rng.usize(..3)] };
    format!("v_and_b32 v10, {mask}, v{}\n{access}", rng.u16(2..10))
}

/// Loads the registers from the one buffer, runs `body` on some lanes, and stores them back.
fn kernel(body: &str, target: &Target, rng: &mut Rng) -> String {
    let each = |line: &dyn Fn(u16) -> String| (0..REGISTERS).map(line).collect::<Vec<_>>().join("\n");
    let load = each(&|at| {
        format!("global_load_dword v{}, v0, s[4:5] offset:{}\nv_readfirstlane_b32 s{}, v{0}", 2 + at, 256 * at, 8 + at)
    });
    let store = each(&|at| {
        format!("v_xor_b32 v1, s{}, v{}\nglobal_store_dword v0, v1, s[4:5] offset:{}", 8 + at, 2 + at, 256 * at)
    });
    let (is_wide, has_buffer) = (target.wave_size() == 64, !target.has_architected_scratch());
    let (vcc, arguments) = (if is_wide { "vcc" } else { "vcc_lo" }, if has_buffer { "s[4:5]" } else { "s[0:1]" });
    let mut set = |mask: &str, bits: u64| {
        let bits = if bits == 0 { rng.u64(..) } else { bits };
        format!("s_mov_b32 {mask}_lo, {}\ns_mov_b32 {mask}_hi, {}", bits as u32, if is_wide { bits >> 32 } else { 0 })
    };
    let (flags, some, all) = (set("vcc", 0), set("exec", 0), set("exec", !0));
    let scratch = if has_buffer { "user_sgpr_private_segment_buffer" } else { "enable_private_segment" };
    let denormals = 3 * u8::from(rng.u8(..3) != 0);
    format!(
        "k:\ns_load_dwordx2 s[4:5], {arguments}, 0\nv_lshlrev_b32 v0, 2, v0\n{load}\n{flags}\n{some}\ns_cmp_lt_u32 s8, s9\n{body}
        s_cselect_b32 s6, 1, 2\ns_xor_b32 s8, s8, s6\ns_xor_b32 s9, s9, exec_lo\n{all}\nv_cndmask_b32 v9, v9, v0, {vcc}\n{store}\ns_endpgm
        .amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_{scratch} 1\n.amdhsa_next_free_vgpr 12
        .amdhsa_next_free_sgpr 16\n.amdhsa_group_segment_fixed_size 512\n.amdhsa_private_segment_fixed_size 512
        .amdhsa_float_denorm_mode_32 {denormals}\n.amdhsa_float_denorm_mode_16_64 {denormals}\n{}.end_amdhsa_kernel",
        if target.has(Features::GFX90A) { ".amdhsa_accum_offset 12\n" } else { "" }
    )
}

fn paths_agree(body: &str, target: &Target, rng: &mut Rng) -> bool {
    let image = Image::load(&AssemblyFile::read(&kernel(body, target, rng), target)).unwrap();
    let bytes = (0..64 * REGISTERS).flat_map(|_| word(rng).to_le_bytes()).collect();
    let dispatch = Dispatch::new(&[target.wave_size()], &[target.wave_size()], vec![Argument::Buffer(bytes)]);
    let run = |simd| Kernel::new(&image, &image.kernels[0]).run(&Dispatch { simd, ..dispatch.clone() }).unwrap();
    let (model, fast) = (run(None), run(rng.choice(Simd::available())));
    assert!(model.buffers.is_some(), "{}: {body}\n{:?}", target.name(), model.faults);
    (model.buffers, model.faults.len(), model.warnings.len()) == (fast.buffers, fast.faults.len(), fast.warnings.len())
}

fn targets() -> [Target; 4] {
    let names = ["gfx900", "gfx950", "gfx1100", "gfx1200"];
    names.map(|name| Target::new(name, "").unwrap().on_system("amdhsa"))
}

fn rng() -> Rng {
    Rng::with_seed(std::env::var("LANESMITH_SEED").map_or(0, |seed| seed.parse().unwrap()))
}

#[test]
fn every_opcode_gives_the_models_bits() {
    let (mut rng, mut count, mut differing) = (rng(), 0, Vec::new());
    for target in targets() {
        for opcode in Opcode::all().iter().filter(|opcode| opcode.exists_on(&target)) {
            if let Some(text) = (0..20).find_map(|_| instruction(opcode, &target, &mut rng)) {
                differing
                    .extend((!paths_agree(&text, &target, &mut rng)).then(|| format!("{}: {text}", target.name())));
                count += 1;
            }
        }
    }
    assert!(differing.is_empty(), "{}", differing.join("\n"));
    assert!(count > 1900, "only {count} instructions were made");
}

#[test]
fn accesses_give_the_models_bits() {
    let mut rng = rng();
    for target in targets().iter().cycle().take(200) {
        let body: Vec<_> = (0..6).map(|_| access(target, &mut rng)).collect();
        assert!(paths_agree(&body.join("\n"), target, &mut rng), "{}: {body:#?}", target.name());
    }
}
