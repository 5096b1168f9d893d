//! Addresses, bounds and the movement of data, on cases that were worked out from the sources of `docs/memory.md`.

use super::lines::LINES;
use super::wave::TestWave;
use lanesmith_isa::{Features, Register, Space, Statement, Target, scratch_descriptor};

const BASE: u64 = 0x7_0000_1000;

fn at(name: &str) -> Register {
    name.parse().unwrap()
}

/// A wave with a descriptor of `BASE` in `s[0:3]`, whose format is one float. `flags` goes into its last word.
fn with_buffer(processor: &str, stride: u128, records: u128, flags: u128) -> TestWave {
    let mut wave = TestWave::on(processor);
    let format = if wave.target.has(Features::GFX8_9) { 0x27fac } else { 0x16fac };
    wave.set(at("s[0:3]"), 0, u128::from(BASE) | stride << 48 | records << 64 | (format | flags) << 96);
    wave
}

#[test]
fn every_access_runs_and_writes_only_what_it_declares() {
    for (target, lines) in LINES.iter() {
        for (line, statement) in lines.values().filter_map(|line| Some((line, Statement::read(line, target).ok()?))) {
            if statement.access().is_none() {
                continue;
            }
            let mut wave = with_buffer(target.name(), 0, 64, 3 << 28);
            wave.target = *target;
            wave.set(Register::SHARED_BASE.spanning(2), 0, 1 << 48);
            wave.set(Register::PRIVATE_BASE.spanning(2), 0, 2 << 48);
            wave.set(Register::M0, 0, 0xffff);
            wave.set(Register::EXEC.spanning(2), 0, if line.contains("_tr_") { u64::MAX.into() } else { 6 });
            let registers = (0..40).flat_map(|index| [(Register::vector(index), 1), (Register::scalar(index), 0)]);
            let contents =
                |wave: &TestWave| Vec::from_iter(registers.clone().map(|(register, lane)| wave.get(register, lane)));
            let before = contents(&wave);
            assert!(wave.try_run(line).is_ok() || line.contains("format"), "{line}");
            for ((register, _), (old, new)) in registers.clone().zip(before.into_iter().zip(contents(&wave))) {
                assert!(old == new || statement.writes().iter().any(|written| written.overlaps(register)), "{line}");
            }
        }
    }
}

#[test]
fn flat_scratch_and_buffer_instructions_reach_the_same_private_bytes() {
    for (processor, attributes) in super::PROCESSORS {
        let target = Target::new(processor, attributes).unwrap();
        let (mut wave, lanes) = (TestWave::new(target), u64::from(target.wave_size()));
        let descriptor =
            scratch_descriptor(&target, BASE).into_iter().rev().fold(0, |high, word| high << 32 | u128::from(word));
        wave.set(at("s[0:3]"), 0, descriptor);
        wave.set(Register::PRIVATE_BASE.spanning(2), 0, 2 << 48);
        wave.set(Register::SCRATCH_POOL.spanning(2), 0, (BASE - 0x300).into());
        wave.set(Register::FLAT_SCRATCH.spanning(2), 0, if target.has(Features::GFX8) { 3 << 32 } else { BASE.into() });
        // The eight bytes lie in three words.
        wave.fill("v[0:1]", |_| 2 << 48 | 6);
        wave.fill("v[2:3]", |lane| 0x8877_6655_4433_2200 + lane);
        wave.run("flat_store_dwordx2 v[0:1], v[2:3]");
        assert_eq!(wave.read(Space::Global, BASE + 4 * lanes + 4 * 5 + 2, 2), 0x2205, "{processor}");
        assert_eq!(wave.read(Space::Global, BASE + 8 * lanes + 4 * 5, 4), 0x6655_4433, "{processor}");
        wave.run("buffer_load_dwordx2 v[4:5], v0, s[0:3], s4 offen");
        wave.run(if target.has(Features::GFX8) {
            "flat_load_dwordx2 v[6:7], v[0:1]"
        } else {
            "scratch_load_dwordx2 v[6:7], v0, off"
        });
        for lane in 0..target.wave_size() {
            assert_eq!([wave.get(at("v[4:5]"), lane), wave.get(at("v[6:7]"), lane)], [wave.get(at("v[2:3]"), lane); 2]);
        }
    }
}

#[test]
fn each_lane_of_a_flat_access_picks_its_memory() {
    let mut wave = TestWave::on("gfx900");
    wave.set(Register::SHARED_BASE.spanning(2), 0, 1 << 48);
    wave.set(Register::EXEC.spanning(2), 0, 3);
    wave.fill("v[0:1]", |lane| if lane == 0 { 1 << 48 | 16 } else { BASE.into() });
    wave.fill("v2", |lane| 0xab00_0000 + lane);
    wave.run("flat_store_short_d16_hi v[0:1], v2 offset:2");
    wave.run("flat_load_sbyte v3, v[0:1] offset:3");
    assert_eq!([wave.read(Space::Shared, 18, 2), wave.read(Space::Global, BASE + 2, 2)], [0xab00; 2]);
    assert_eq!([0, 1, 2].map(|lane| wave.get(at("v3"), lane)), [0xffff_ffab, 0xffff_ffab, 0]);
    assert_eq!(wave.written.map(|bytes| bytes.len()), [2, 2]);
}

#[test]
fn m0_ends_lds_on_gfx8_only() {
    for (processor, bytes) in [("gfx803", 16), ("gfx900", 256)] {
        let mut wave = TestWave::on(processor);
        wave.set(Register::M0, 0, 16);
        wave.fill("v0", |lane| 4 * lane);
        wave.run("ds_write_b32 v0, v1");
        assert_eq!(wave.written[Space::Shared as usize].len(), bytes);
    }
}

#[test]
fn buffers_end_as_each_generation_says() {
    const RAW: &str = "buffer_load_dwordx2 v[2:3], v0, s[0:3], s4 offen";
    const INDEXED: &str = "buffer_load_dwordx2 v[2:3], v1, s[0:3], s4 idxen offset:4";
    // The words that are surely and possibly in bounds, when lane n has the offset 8n, the index n and an soffset of 8.
    let cases = [
        ("gfx942", RAW, 0, 28, 0, [5, 5]),
        ("gfx900", RAW, 0, 28, 0, [5, 7]),
        ("gfx900", INDEXED, 8, 3, 0, [6, 6]),
        ("gfx803", INDEXED, 8, 32, 0, [5, 7]),
        ("gfx1030", RAW, 0, 28, 3, [5, 7]),
        ("gfx1100", RAW, 0, 30, 3, [5, 5]),
        ("gfx1100", INDEXED, 8, 3, 0, [3, 3]),
        ("gfx1200", INDEXED, 8, 3, 1, [6, 6]),
        ("gfx1200", RAW, 0, 1, 2, [64, 64]),
        ("gfx1200", RAW, 0, 0, 2, [0, 0]),
    ];
    for (processor, line, stride, records, select, expected) in cases {
        let counts = [0, u64::MAX].map(|flipped| {
            let mut wave = with_buffer(processor, stride, records, select << 28);
            wave.flipped = flipped;
            wave.set(at("s4"), 0, 8);
            wave.fill("v[0:1]", |lane| lane << 32 | (8 * lane));
            wave.run(line);
            let first = wave.read(Space::Global, BASE + if line == RAW { 16 } else { 20 }, 4);
            assert!(records == 0 || wave.get(at("v2"), 1) == first, "{processor}: {line}");
            (0..64).flat_map(|lane| ["v2", "v3"].map(|name| wave.get(at(name), lane))).filter(|&word| word != 0).count()
        });
        assert_eq!(counts, expected, "{processor}: {line}");
    }
}

#[test]
fn a_scalar_buffer_load_counts_records_of_its_stride() {
    let mut wave = with_buffer("gfx1030", 4, 3, 0);
    wave.run("s_buffer_load_dwordx4 s[4:7], s[0:3], 0x4");
    assert_eq!(wave.get(at("s[4:7]"), 0), wave.read(Space::Global, BASE + 4, 8));
}

#[test]
fn only_plain_formats_have_a_meaning() {
    let mut wave = with_buffer("gfx1030", 8, 1, 1 << 28);
    wave.run("tbuffer_load_format_xy v[2:3], v0, s[0:3], 0 format:[BUF_FMT_32_32_UINT] idxen");
    wave.run("buffer_load_format_x v4, v0, s[0:3], 0 idxen");
    assert_eq!(wave.get(at("v[2:4]"), 0), wave.read(Space::Global, BASE, 8) | wave.read(Space::Global, BASE, 4) << 64);
    for line in [
        "buffer_load_format_xy v[0:1], off, s[0:3], 0",
        "tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_FMT_8_UINT]",
    ] {
        assert!(wave.try_run(line).unwrap_err().unsupported, "{line}");
    }
}

#[test]
fn a_load_to_lds_gives_each_lane_its_slot() {
    for (line, size, slot) in [("global_load_lds_ubyte", 1, 4), ("global_load_lds_dwordx3", 12, 16)] {
        let mut wave = TestWave::on("gfx950");
        wave.set(Register::M0, 0, 0x1_0000);
        wave.fill("v[0:1]", |lane| u128::from(BASE) + 100 * lane);
        wave.run(&format!("{line} v[0:1], off offset:8"));
        assert_eq!(
            wave.read(Space::Shared, 0x1_0008 + 3 * slot, size.max(4)),
            wave.read(Space::Global, BASE + 308, size)
        );
        assert_eq!(wave.written[Space::Shared as usize].len() as u32, 64 * size.max(4));
    }
}

#[test]
fn lanes_of_an_atomic_see_each_other() {
    let mut wave = TestWave::on("gfx1100");
    wave.set(Register::EXEC, 0, 0b1101);
    wave.write(Space::Shared, 8, 8, 10);
    wave.fill("v[1:2]", |_| 7 << 32 | 5);
    wave.run("ds_add_rtn_u32 v3, v0, v1 offset:8");
    assert_eq!([0, 1, 2, 3].map(|lane| wave.get(at("v3"), lane)), [10, 0, 15, 20]);
    wave.run("ds_consume v3 offset:8");
    assert_eq!([wave.get(at("v3"), 2), wave.read(Space::Shared, 8, 4)], [25, 22]);
    wave.run("ds_storexchg_2addr_rtn_b32 v[4:5], v0, v1, v2 offset0:3 offset1:2");
    assert_eq!([wave.get(at("v[4:5]"), 0), wave.read(Space::Shared, 8, 8)], [22 << 32, 5 << 32 | 7]);
}

#[test]
fn a_block_moves_the_words_that_m0_selects() {
    let mut wave = TestWave::on("gfx1200");
    wave.set(Register::M0, 0, 0b101);
    wave.fill("v[32:33]", |_| BASE.into());
    wave.run("global_load_block v[0:31], v[32:33], off");
    assert_eq!(wave.get(at("v[0:3]"), 1), wave.read(Space::Global, BASE, 12) & !(0xffff_ffff << 32));
}

#[test]
fn a_transposing_load_gives_each_lane_a_column() {
    // The matrices lie row by row, and each lane addresses the next bytes.
    let cases = [
        ("gfx950", "ds_read_b64_tr_b16 v[2:3], v0", Space::Shared, 8, 16, 16),
        ("gfx950", "ds_read_b64_tr_b8 v[2:3], v0", Space::Shared, 8, 8, 16),
        ("gfx950", "ds_read_b96_tr_b6 v[2:4], v0", Space::Shared, 12, 6, 16),
        ("gfx950", "ds_read_b64_tr_b4 v[2:3], v0", Space::Shared, 8, 4, 16),
        ("gfx1200", "global_load_tr_b128 v[2:5], v[0:1], off", Space::Global, 16, 16, 8),
        ("gfx1200", "global_load_tr_b64 v[2:3], v[0:1], off", Space::Global, 8, 8, 8),
    ];
    for (processor, line, space, size, bits, columns) in cases {
        let mut wave = TestWave::on(processor);
        wave.fill("v0", |lane| u128::from(size) * lane);
        wave.run(line);
        for (lane, row) in (0..32).flat_map(|lane| (0..8 * size / bits).map(move |row| (lane, row))) {
            let bit = lane / columns * columns * 8 * size + (row * columns + lane % columns) * bits;
            let stored = wave.read(space, (bit / 8).into(), 3) >> (bit % 8);
            assert_eq!((wave.get(at("v[2:5]"), lane) >> (row * bits) ^ stored) % (1 << bits), 0, "{line}");
        }
    }
}
