//! Long functions in the shapes that could make a data-flow analysis quadratic.

use crate::corpus::{Source, seconds_to_lint};

const PROCESSORS: [&str; 2] = ["gfx942", "gfx1100"];
const SHAPES: [&str; 6] = ["straight", "diamonds", "loops", "nested loops", "cold blocks", "no waits"];

/// Seven lines, or eight with their wait. The stores stay in flight, at more addresses than are kept apart.
fn work(number: usize, waits: bool) -> String {
    let (register, offset) = (8 + number % 100, 4 * (number % 200));
    format!(
        "global_load_dword v{register}, v1, s[4:5]
        ds_write_b32 v1, v2 offset:{offset}
        global_store_dword v1, v2, s[4:5]
        s_add_u32 s6, s6, {number}
        {}v_add_f32 v2, v2, v{register}
        v_lshlrev_b32 v3, 2, v2
        s_cmp_lt_u32 s6, s7\n",
        if waits { "s_waitcnt vmcnt(0)\n" } else { "" }
    )
}

fn kernel(shape: &str, processor: &str, lines: usize) -> String {
    let (mut body, mut tail) = (String::new(), Vec::new());
    for n in 0..lines / 10 {
        let work = work(n, shape != "no waits");
        body += &match shape {
            "straight" => format!("{work}s_nop 0\ns_nop 0\n"),
            "loops" => format!(".La{n}:\n{work}s_cbranch_scc1 .La{n}\n"),
            "nested loops" => format!(".La{n}: s_cbranch_scc0 .Lb{n}\n{work}"),
            "cold blocks" => format!("s_cbranch_scc0 .La{n}\n.Lb{n}: "),
            _ => format!("s_cbranch_scc0 .La{n}\n{work}.La{n}:\n"),
        };
        match shape {
            "nested loops" => tail.push(format!("s_branch .La{n}\n.Lb{n}: ")),
            "cold blocks" => tail.push(format!(".La{n}: {work}s_branch .Lb{n}\n")),
            _ => {}
        }
    }
    let tail: String = tail.into_iter().rev().collect();
    let (nested, cold) = if shape == "nested loops" { (&*tail, "") } else { ("", &*tail) };
    let accumulators = if processor == "gfx942" { ".amdhsa_accum_offset 128" } else { "" };
    format!(
        "; llc -mcpu={processor}
        k: s_load_dwordx4 s[4:7], s[0:1], 0
        v_lshlrev_b32 v1, 2, v0
        v_mov_b32 v2, 0
        s_waitcnt lgkmcnt(0)
        s_cmp_lt_u32 s6, s7
        {body}{nested}s_barrier
        ds_read_b32 v2, v1
        s_endpgm
        {cold}.amdhsa_kernel k
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_group_segment_fixed_size 65536
        .amdhsa_next_free_vgpr 128
        .amdhsa_next_free_sgpr 8
        {accumulators}
        .end_amdhsa_kernel\n"
    )
}

pub fn run(sizes: &[usize]) {
    println!("microseconds a line, at {sizes:?} lines");
    for (processor, shape) in PROCESSORS.iter().flat_map(|processor| SHAPES.map(|shape| (processor, shape))) {
        let time = |&lines: &usize| {
            let source = Source::new(shape.into(), kernel(shape, processor, lines)).expect("the processor is modelled");
            format!("{:8.1}", 1e6 * seconds_to_lint(&source) / source.text.lines().count() as f64)
        };
        println!("{processor:8} {shape:13}{}", sizes.iter().map(time).collect::<String>());
    }
}
