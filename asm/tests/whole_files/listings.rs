//! Listings keep every byte, and descriptors and metadata are typed.

use super::read;
use lanesmith_asm::{Field, Hidden, Key, Metadata, Value, ValueKind};
use lanesmith_isa::{Class, Counter, Item, Opaque, Register, SourceLine, Target, Unit, Unnamed};

const KERNEL: &str = "\t.amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\r
\t.text
\t.p2align 8
\"a kernel\":   ; a comment \u{e9}
\ts_load_dwordx2 s[0:1], s[0:1], 0 // another
  v_mfma_f32_4x4x1_16b_f32 a[0:3], v0, v1, a[0:3]
\t?!

.L1: s_endpgm
\t.section .rodata,\"a\",@progbits
\t.amdhsa_kernel \"a kernel\"
\t\t.amdhsa_next_free_vgpr 0x10
\t\t.amdhsa_next_free_sgpr 2*4
\t.end_amdhsa_kernel
\t.amdgpu_metadata
amdhsa.kernels:
  - .symbol: 'a kernel.kd'
    .reqd_workgroup_size: [64, 2, 1]
    .args:
      - .offset: 8
        .value_kind: hidden_grid_dims
\t.end_amdgpu_metadata";

#[test]
fn a_listing_prints_back_wherever_it_is_cut() {
    for end in (0..=KERNEL.len()).filter(|&end| KERNEL.is_char_boundary(end)) {
        for text in [&KERNEL[..end], &KERNEL[end..]] {
            assert_eq!(read("gfx942", text).listing.to_string(), text);
        }
    }
}

#[test]
fn a_strange_line_costs_only_the_program() {
    let file = read("gfx942", KERNEL);
    let [kernel] = &file.functions[..] else { panic!("{} functions", file.functions.len()) };
    assert_eq!(kernel.name.as_deref(), Some("a kernel"));
    assert_eq!(kernel.program.as_ref().unwrap_err().line, 6);
    assert_eq!(file.graph(kernel).nodes.iter().map(|node| node.line).collect::<Vec<_>>(), [5, 6, 7, 9]);

    let descriptor = kernel.launch.descriptor.as_ref().unwrap();
    assert_eq!([Field::NextFreeVgpr, Field::NextFreeSgpr].map(|field| descriptor.get(field)), [Some(16), None]);
    let metadata = kernel.launch.metadata.as_ref().unwrap();
    assert_eq!(metadata.entries.get(Key::ReqdWorkgroupSize), Some(&Value::Numbers(vec![64, 2, 1])));
    assert_eq!(metadata.arguments[0].get(Key::ValueKind), Some(&Value::Kind(ValueKind::Hidden(Hidden::GridDims))));
    assert_eq!(metadata.arguments[0].line_of(Key::ValueKind), 21);
}

#[test]
fn printed_metadata_reads_back() {
    let mut metadata = Metadata::read("amdhsa.kernels: [{ .name: \"1: #\\n\", .args: [{ .size: 4 }] }]", 0).unwrap();
    metadata.printf_formats = Some(vec!["%d, \"x\"".into()]);
    let lines = metadata.lines();
    let yaml: String = lines[1..lines.len() - 1].iter().map(SourceLine::to_string).collect();
    let again = Metadata::read(&yaml, 0).unwrap();
    assert_eq!(again.kernels[0].entries.name(Key::Name), Some("1: #\n"));
    assert_eq!(again.kernels[0].arguments[0].number(Key::Size), Some(4));
    assert_eq!(again.printf_formats, metadata.printf_formats);
}

#[test]
fn hostile_metadata_is_an_error() {
    for yaml in ["a: &x [1]\nb: *x", "a: 1\na: 2", &"- ".repeat(100_000), "a: [1"] {
        assert!(Metadata::read(yaml, 0).is_err(), "{yaml:.20}");
    }
}

fn opaque(processor: &str, text: &str) -> Opaque {
    match SourceLine::read(text, 1, &Target::new(processor, "").unwrap()).item {
        Item::Opaque(opaque, _) => *opaque,
        other => panic!("`{text}` is read as {other:?}"),
    }
}

#[test]
fn an_opaque_instruction_bounds_its_registers() {
    // The registers that it must be allowed to read and to write, and some that it need not write.
    let cases = [
        ("v_add_co_u32_dpp v1, vcc, v2, v3 row_shl:lanes", "v1 v2 v3 exec", "v1 vcc", "v2 exec"),
        ("s_and_saveexec_b64 s[2:3], mask", "exec", "s2 s3 exec", ""),
        ("v_movreld_b32 v0, v1", "m0 v1", "v0 v200", ""),
        ("v_permlane32_swap_b32 v0, v1", "v0 v1", "v0 v1", "v2"),
        ("ds_add_rtn_u32 v3, v0, v2 gds", "v0 v2 m0", "v3", "v0"),
        ("image_sample v[0:3], [v4, v[8:9]], s[0:7], s[8:11] dmask:0xf", "v4 v9 s7 s11", "v0 v3", "v4"),
        ("v_mov_b32 v[base+1], 0", "", "v7", "s0"),
        ("some_macro 3", "v9 s9", "v9 s9 exec", ""),
    ];
    for (text, reads, writes, spared) in cases {
        let opaque = opaque("gfx900", text);
        let registers = |names: &'static str| names.split_whitespace().map(|name| name.parse::<Register>().unwrap());
        assert!(registers(reads).all(|register| opaque.reads.may_include(register)), "{text}");
        assert!(registers(writes).all(|register| opaque.writes.may_include(register)), "{text}");
        assert!(!registers(spared).any(|register| opaque.writes.may_include(register)), "{text}");
    }
    assert!(opaque("gfx900", "s_add_u32 s0, s1, step").writes.unnamed.contains(Unnamed::SCC));
}

#[test]
fn an_opaque_access_names_its_counters() {
    let cases: [(_, _, &[_]); 5] = [
        ("gfx900", "ds_gws_barrier v0 gds", &[Counter::Lgkm, Counter::Exp]),
        ("gfx1030", "image_atomic_add v0, v1, s[0:7] dmask:0x1 dim:1D", &[Counter::Vs]),
        ("gfx1030", "image_atomic_add v0, v1, s[0:7] dmask:0x1 dim:1D glc", &[Counter::Vm]),
        ("gfx1200", "image_sample v0, v4, s[0:7], s[8:11] dmask:0x1 dim:1D", &[Counter::Sample]),
        ("gfx1200", "ds_param_load v0, attr0.x", &[Counter::Exp]),
    ];
    for (processor, text, counters) in cases {
        assert_eq!(opaque(processor, text).counters, counters, "{text}");
    }
    assert_eq!(opaque("gfx900", "s_memtime s[clock:clock+1]").class, Class::Memory(Unit::Scalar));
}

#[test]
fn a_file_of_too_many_lines_is_kept_but_not_trusted() {
    let text = format!("f: s_endpgm{}.amdhsa_kernel f", "\n".repeat(4_000_100));
    let file = read("gfx900", &text);
    assert!(file.listing.to_string() == text);
    assert!(file.functions[0].program.as_ref().unwrap_err().message.contains("more than 4000000 lines"));
}
