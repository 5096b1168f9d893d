//! Each matrix instruction against a plain product of small whole numbers, which no rounding changes.
//!
//! The model asks where an element lies. This test asks which element a lane holds, as AMD's matrix instruction
//! calculator also does.

use super::lines::LINES;
use super::wave::TestWave;
use lanesmith_bits::{Bv, Format, ones};
use lanesmith_isa::{Action, Element, Features, Matrix, Register, Statement, Target};

/// The pattern of a number. The small floats take only 0 to 3.
fn encoded(number: i64, ty: Element, target: &Target) -> u128 {
    let is_fnuz = target.has(Features::GFX940) && !target.has(Features::GFX950);
    let float = |format: Format| format.from_int(Bv::new(32, number as u128), true).bits.bits();
    let small = |patterns: [u128; 4]| patterns[number as usize];
    match ty {
        Element::Integer { bits, .. } => number as u128 & ones(bits),
        Element::F64 => float(Format::F64),
        Element::F32 | Element::Xf32 => float(Format::F32),
        Element::F16 => float(Format::F16),
        Element::Bf16 => float(Format::Bf16),
        Element::Fp8 => small(if is_fnuz { [0, 0x40, 0x48, 0x4c] } else { [0, 0x38, 0x40, 0x44] }),
        Element::Bf8 => small(if is_fnuz { [0, 0x40, 0x44, 0x46] } else { [0, 0x3c, 0x40, 0x42] }),
        Element::Fp6 => small([0, 0x08, 0x10, 0x14]),
        Element::Bf6 => small([0, 0x0c, 0x10, 0x12]),
        Element::Fp4 => small([0, 2, 4, 5]),
    }
}

fn put(wave: &mut TestWave, registers: Register, lane: u32, slot: u32, bits: u32, value: u128) {
    let words = registers.word((slot * bits / 32) as u8).spanning(2);
    wave.set(words, lane, wave.get(words, lane) | value << (slot * bits % 32));
}

/// The block, the row or column, and the place along the stored depth of a slot of A or B. `None` for an unused lane.
fn factor_element(matrix: &Matrix, target: &Target, factor: usize, lane: u32, slot: u32) -> Option<[u32; 3]> {
    let (bits, group) = (matrix.inputs[factor].bits(), lane / (matrix.rows * matrix.blocks));
    let depth = matrix.depth >> u32::from(factor == 0 && matrix.is_sparse());
    let slots = 32 * u32::from(matrix.factors[factor].count) / bits;
    let k = match target.wave_size() {
        _ if target.has(Features::GFX11) => slot,
        // The upper four registers continue after the lower four of all lanes.
        _ if target.has(Features::GFX9) && slots * bits == 256 => {
            slot / (slots / 2) * depth / 2 + group * slots / 2 + slot % (slots / 2)
        }
        _ if target.has(Features::GFX9) => group * slots + slot,
        32 if bits == 16 => slot / (slots / 2) * depth / 2 + group * slots / 2 + slot % (slots / 2),
        64 if bits != 16 && 4 * slots == depth => (group % 2 * 2 + group / 2) * slots + slot,
        _ => group * slots + slot,
    };
    (k < depth).then_some([lane / matrix.rows % matrix.blocks, lane % matrix.rows, k])
}

/// The block, row and column of a slot of C or D.
fn result_element(matrix: &Matrix, target: &Target, lane: u32, slot: u32) -> [u32; 3] {
    let (group, rows) = (lane / matrix.rows, matrix.rows);
    let [block, row] = match (rows, matrix.output) {
        _ if target.has(Features::GFX11) => [0, target.wave_size() / 16 * slot + group],
        _ if target.has(Features::GFX12) => [0, 8 * (group % 2) + 4 * (group / 2) + slot],
        (4, Element::F64) => [group % 4, lane / 16],
        (_, Element::F64) => [0, 4 * slot + group],
        (4, _) => [group, slot],
        (16, _) => [slot / 4, 4 * group + slot % 4],
        _ => [slot / 16, 8 * (slot / 4) % 32 + 4 * group + slot % 4],
    };
    [block, row, lane % rows]
}

fn matrix(line: &str, target: &Target) -> Option<Matrix> {
    let Statement::Wave(wave) = Statement::read(line, target).ok()? else { return None };
    if let Action::Matrix(matrix) = wave.action { Some(*matrix) } else { None }
}

/// The same instruction on registers that do not overlap.
fn spread(line: &str, matrix: &Matrix, modifiers: &str) -> String {
    let result = |index| Register { index: index + matrix.destination.index / 256 * 256, ..matrix.destination };
    let [a, b] =
        [0, 1].map(|factor| Register::vector(64 + 16 * factor).spanning(matrix.factors[usize::from(factor)].count));
    let third = if matrix.is_sparse() { Register::vector(100) } else { result(32) };
    let scales = if matrix.scales.is_some() { ", v102, v104" } else { "" };
    format!("{} {}, {a}, {b}, {third}{scales} {modifiers}", line.split(' ').next().unwrap(), result(0))
}

/// `term` gives a product from the block, from a function for A in each block, and from B. `addend` changes C.
fn compare(line: &str, target: &Target, term: fn(u32, &dyn Fn(u32) -> i64, i64) -> i64, addend: fn(i64) -> i64) {
    let (matrix, mut wave) = (matrix(line, target).unwrap_or_else(|| panic!("{line}")), TestWave::new(*target));
    let number = |salt: u32, [block, line, k]: [u32; 3]| {
        fastrand::Rng::with_seed(u64::from(salt << 24 | block << 16 | line << 8 | k)).i64(0..4)
    };
    let index = |row: u32, k: u32| 2 * (k % 2) + number(3, [0, row, k]) as u32 % 2;
    let shift =
        |factor: usize, line: u32, k: u32| matrix.scales.map_or(0, |_| number(4 + factor as u32, [0, line, k / 32]));
    for (factor, lane) in (0..2).flat_map(|factor| (0..target.wave_size()).map(move |lane| (factor, lane))) {
        let (registers, ty) = (matrix.factors[factor], matrix.inputs[factor]);
        let slots = 32 * u32::from(registers.count) / ty.bits();
        for slot in 0..slots {
            let Some(at) = factor_element(&matrix, target, factor, lane, slot) else { continue };
            put(&mut wave, registers, lane, slot, ty.bits(), encoded(number(factor as u32, at), ty, target));
            if let (Some((indices, set)), 0) = (matrix.indices, factor) {
                put(&mut wave, indices, lane, set * slots + slot, 2, index(at[1], at[2]).into());
            }
        }
        if let Some((scale, byte)) = matrix.scales.map(|scales| scales[factor]) {
            put(
                &mut wave,
                scale,
                lane,
                byte,
                8,
                127 + shift(factor, lane % matrix.rows, lane / matrix.rows * 32) as u128,
            );
        }
    }
    let (bits, count) = (matrix.output.bits(), matrix.blocks * matrix.rows * matrix.rows / target.wave_size());
    let stored = |slot: u32| matrix.half.map_or(slot, |half| 2 * slot + u32::from(half));
    let places = (0..target.wave_size()).flat_map(|lane| (0..count).map(move |slot| (lane, slot)));
    for (lane, slot) in places.clone() {
        let c = encoded(number(2, result_element(&matrix, target, lane, slot)) - 1, matrix.output, target);
        put(&mut wave, matrix.addend.register().unwrap(), lane, stored(slot), bits, c);
    }
    wave.run(line);
    for (lane, slot) in places {
        let at @ [block, row, column] = result_element(&matrix, target, lane, slot);
        let products = (0..matrix.depth >> u32::from(matrix.is_sparse())).map(|k| {
            let b = number(1, [block, column, if matrix.is_sparse() { k / 2 * 4 + index(row, k) } else { k }]);
            term(block, &|block| number(0, [block, row, k]), b) << (shift(0, row, k) + shift(1, column, k))
        });
        let expected = encoded(products.sum::<i64>() + addend(number(2, at) - 1), matrix.output, target);
        let low = stored(slot) * bits;
        let found = wave.get(matrix.destination.word((low / 32) as u8).spanning(2), lane) >> (low % 32) & ones(bits);
        // Zeros of either sign are alike.
        let is_zero = |value: u128| value & ones(bits - 1) == 0;
        assert!(found == expected || is_zero(found) && is_zero(expected), "{}: {line} at {at:?}", target.name());
    }
}

#[test]
fn every_matrix_instruction_gives_the_plain_product() {
    let mut compared = 0;
    for (target, lines) in LINES.iter() {
        for (line, matrix) in lines.values().filter_map(|line| Some((line, matrix(line, target)?))) {
            compare(&spread(line, &matrix, ""), target, |block, a, b| a(block) * b, |c| c);
            compared += 1;
        }
    }
    assert!(compared > 200, "{compared}");
}

#[test]
fn modifiers_choose_blocks_types_indices_and_signs() {
    let on = |processor, attributes| Target::new(processor, attributes).unwrap();
    let plain = [
        (on("gfx950", ""), "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:5], v[8:15], a[4:7] cbsz:2 blgp:1"),
        (
            on("gfx950", ""),
            "v_mfma_scale_f32_32x32x64_f8f6f4 a[0:15], v[0:3], v[8:13], a[0:15], v20, v22 op_sel:[1,0,0] op_sel_hi:[1,1,0] cbsz:4 blgp:3",
        ),
        (on("gfx942", ""), "v_smfmac_f32_16x16x32_f16 v[20:23], v[0:1], v[4:7], v10 abid:3"),
        (on("gfx1200", ""), "v_swmmac_i32_16x16x32_iu8 v[20:27], v[0:1], v[4:7], v10 index_key:1 neg_lo:[1,1,0] clamp"),
        (
            on("gfx1100", "+wavefrontsize64"),
            "v_wmma_f16_16x16x16_f16 v[20:23], v[0:7], v[8:15], v[24:27] op_sel:[0,0,1]",
        ),
    ];
    for (target, line) in plain {
        compare(line, &target, |block, a, b| a(block) * b, |c| c);
    }
    let broadcast = "v_mfma_i32_4x4x4i8 a[0:3], v0, v2, a[4:7] cbsz:2 abid:1";
    compare(broadcast, &on("gfx908", ""), |block, a, b| a(block / 4 * 4 + 1) * b, |c| c);
    let negated = "v_mfma_f64_16x16x4_f64 v[8:15], v[0:1], v[2:3], v[16:23] neg:[0,1,1]";
    compare(negated, &on("gfx942", ""), |block, a, b| -a(block) * b, |c| -c);
    let magnitude = "v_wmma_f32_16x16x16_f16 v[8:15], v[0:3], v[4:7], v[16:23] neg_lo:[1,0,1] neg_hi:[1,0,1]";
    compare(magnitude, &on("gfx1200", ""), |block, a, b| -a(block) * b, |c| -c.abs());
}

#[test]
fn integers_follow_blgp_their_signs_and_clamp() {
    let mut wave = TestWave::on("gfx908");
    wave.fill("v[0:1]", |lane| lane << 32 | 0xff);
    wave.run("v_mfma_i32_4x4x4i8 a[0:3], v0, v1, a[0:3] blgp:3");
    assert_eq!([5, 50].map(|lane| wave.get(Register::accumulator(2), lane) as i32), [-21, -2]);

    let mut wave = TestWave::on("gfx1100");
    wave.fill("v0", |_| 0xff);
    wave.fill("v4", |_| 0xff);
    wave.fill("v8", |_| 0x7fff_fff0);
    for (modifiers, expected) in
        [("neg_lo:[1,0,0]", 0x7fff_fff0 - 255), ("", 0x7fff_fff0 + 255 * 255), ("clamp", 0x7fff_ffff)]
    {
        wave.run(&format!("v_wmma_i32_16x16x16_iu8 v[16:23], v[0:3], v[4:7], v[8:15] {modifiers}"));
        assert_eq!(wave.get(Register::vector(16), 0), expected, "{modifiers}");
    }
}
