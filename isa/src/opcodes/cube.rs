//! Cube-map coordinates: which face a direction points at, and where on that face.

use super::vocabulary::*;

const CUBE: Row = vop3(F32, &[F32; 3]).with(LOOSE).with(DEFINES_NAN);

opcodes! {
    v_cubeid_f32 = CUBE => floats [x, y, z] _ {
        let face = |axis: Float<W>, first: u128| {
            let number = axis.bits.constant(7, first).concat(negative(axis));
            Format::F32.from_int(number, false)
        };
        by_major_axis([x, y, z], [face(x, 0), face(y, 1), face(z, 2)])
    }
    v_cubesc_f32 = CUBE => floats [x, y, z] inputs {
        let across = [z.negated().unless(negative(x), z), x, x.unless(negative(z), x.negated())];
        any_nan(by_major_axis([x, y, z], across), &inputs)
    }
    v_cubetc_f32 = CUBE => floats [x, y, z] inputs {
        let down = [y.negated(), z.unless(negative(y), z.negated()), y.negated()];
        any_nan(by_major_axis([x, y, z], down), &inputs)
    }
    v_cubema_f32 = CUBE.with(ORDINARY_MODES) => floats [x, y, z] inputs {
        let major = by_major_axis([x, y, z], [x, y, z]);
        any_nan(inputs.sum(major, major), &inputs)
    }
}

#[inline(always)]
fn negative<W: Word>(value: Float<W>) -> W {
    value.less(value.pattern(0))
}

#[inline(always)]
fn by_major_axis<W: Word>([x, y, z]: [Float<W>; 3], [on_x, on_y, on_z]: [Float<W>; 3]) -> Float<W> {
    const AT_LEAST: u8 = 6;
    let reaches = |a: Float<W>, b: Float<W>| a.abs().compare(b.abs(), AT_LEAST);
    on_x.unless(reaches(y, x), on_y).unless(reaches(z, x) & reaches(z, y), on_z)
}

/// Nothing says whether a NaN passes through as it is.
#[inline(always)]
fn any_nan<W: Word>(value: Float<W>, inputs: &Inputs<W>) -> Float<W> {
    value.with_nan(value.format.of(inputs.free.low(32)))
}
