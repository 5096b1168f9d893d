//! The loops against the model, in the lanes for which the emulator trusts them.

use lanesmith_bits::{Bv, Format, Sampler, Simd, Word};
use lanesmith_isa::{Destination, FloatUnit, Form, Opcode, Signals, Target, Traits, Ty, op};
use lanesmith_simd::{Operands, Wanted, compute, compute_coarsely, compute_pair};

const LANES: usize = 64;

fn sample(ty: Ty, sampler: &mut Sampler) -> u64 {
    let width = ty.width() / if ty.is_packed() { 2 } else { 1 };
    let mut element = || match ty.format() {
        Some(format) if sampler.below(2) == 0 => format.encode((sampler.uniform(24) as f64 - 8e6) / 1e6) as u64,
        _ => sampler.value(width) as u64,
    };
    if ty.is_packed() { element() << width | element() } else { element() }
}

/// Whether the value holds a NaN, or a tiny number that the mode may flush.
fn is_exempt(bits: Bv, format: Option<Format>, width: u32, flushes: bool) -> bool {
    let elements = format.into_iter().flat_map(|format| {
        (0..width / format.width()).map(move |index| format.of(bits.field(index * format.width(), format.width())))
    });
    { elements }.any(|x| x.is_nan().is_set() || flushes && x.exponent().bits() < 2 && !x.is_zero().is_set())
}

fn compare(form: &Form, unit: FloatUnit, sampler: &mut Sampler) {
    let (row, flushes) = (&form.opcode.row, unit.mode.flush_f32);
    let ty = |index: usize| row.sources[index.min(row.sources.len() - 1)];
    let mut sources = [0, 1, 2].map(|index| [(); LANES].map(|()| sample(ty(index), sampler)));
    if row.is(Traits::OPEN_FLAG) {
        sources[0] = sources[1 + sampler.below(2) as usize];
    }
    let [low, high] = [0, 32].map(|shift| sources.map(|lanes| lanes.map(|bits| (bits >> shift) as u32)));
    let flag = [(); LANES].map(|()| sampler.below(2));
    let operands = Operands { low: low.each_ref().map(|x| &x[..]), high: high.each_ref().map(|x| &x[..]), flag: &flag };
    let width = row.result.map_or(0, Ty::width);
    let expected = |lane: usize| {
        let sources = [0, 1, 2].map(|index| Bv::new(ty(index).width().max(32), sources[index][lane].into()));
        let (flag, zero) = (Bv::new(1, flag[lane].into()), Bv::new(64, 0));
        let outputs = form.evaluate(Signals { sources, flag, old: zero, free: zero }, unit);
        let hidden = (form.opcode.id == op::s_cvt_hi_f32_f16).then_some(Format::F16);
        let exempt =
            |index: usize| is_exempt(sources[index], ty(index).format().or(hidden), ty(index).width(), flushes);
        let format = row.result.and_then(Ty::format).or(row.packs);
        let is_trusted = !(0..row.sources.len()).any(exempt) && !is_exempt(outputs.value, format, width, flushes);
        is_trusted.then_some((outputs.value.bits() as u64, outputs.flag.bits() as u32))
    };
    let expected: Vec<_> = (0..LANES).map(expected).collect();
    for simd in Simd::available() {
        let [low, high, flags] = [Wanted::Low, Wanted::High, Wanted::Flag].map(|wanted| {
            let mut results = [0; LANES];
            (if unit.coarse { compute_coarsely } else { compute })(simd, form, wanted, &operands, &mut results);
            results
        });
        if width == 64 && !unit.coarse {
            let (mut first, mut second) = ([0; LANES], [0; LANES]);
            compute_pair(simd, form, &operands, &mut first, &mut second);
            assert_eq!((first, second), (low, high), "{form:?}");
        }
        for (lane, &(value, flag)) in expected.iter().enumerate().filter_map(|(lane, x)| Some((lane, x.as_ref()?))) {
            let found = u64::from(low[lane]) | if width == 64 { u64::from(high[lane]) << 32 } else { 0 };
            let format = row.result.and_then(Ty::format).or(row.packs);
            let agrees = (width == 0 || found == value) && (row.writes.is_none() || flags[lane] == flag);
            assert!(
                agrees || flushes && is_exempt(Bv::new(64, found.into()), format, width, true),
                "{:?} {unit:?} on {}: {:x?} gives {found:#x}, not {value:#x}",
                (form.opcode, form.clamp),
                simd.name(),
                sources.map(|lanes| lanes[lane]),
            );
        }
    }
}

#[test]
fn loops_give_the_values_of_the_model() {
    let (mut sampler, targets) = (Sampler::new(0), Target::representatives());
    for opcode in Opcode::all() {
        let having: Vec<_> = targets.iter().filter(|target| opcode.exists_on(target)).collect();
        for round in 0..if opcode.row.involves_floats() { 8 } else { 2 } {
            let mut target = *sampler.pick(&having);
            (target.mode.flush_f32, target.mode.flush_f16_f64) = (round % 4 == 2, round % 4 == 2);
            let clamped = Form { clamp: round % 4 == 1, ..Form::plain(opcode, &target) };
            let clamp = clamped.clamp && clamped.is_encodable(&target);
            let form = Form { clamp, destination: Destination::default(), ..clamped };
            compare(&form, FloatUnit { nominal: true, ..opcode.mode(&target) }, &mut sampler);
            if round == 0 {
                compare(&form, opcode.mode(&target).coarse(), &mut sampler);
            }
        }
    }
}
