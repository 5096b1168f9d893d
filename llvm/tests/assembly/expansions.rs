//! Text that `llvm-mc` expands.

use lanesmith_asm::{Field, Key};
use lanesmith_isa::Item;
use lanesmith_llvm::Assembly;

/// Opens the first of these files, in which ` | ` stands for a line break. The folder is left out of every name.
fn opened<T>(
    files: &[(&str, &str)],
    mcpu: &str,
    mattr: &str,
    look: impl Fn(&Assembly, &str) -> T,
) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text.replace(" | ", "\n")).unwrap());
    let prefix = format!("{}/", folder.path().display());
    let assembly = super::open(&folder.path().join(files[0].0), Some(mcpu), mattr);
    let first_line = |error: String| error.replace(&prefix, "").lines().next().unwrap().to_owned();
    assembly.map(|assembly| look(&assembly, &prefix)).map_err(|error| first_line(error.to_string()))
}

/// Each instruction with its place, and a `?` if it is opaque.
fn instructions(assembly: &Assembly, prefix: &str) -> Vec<String> {
    let lines = assembly.file.listing.lines.iter().zip(1..).filter(|(line, _)| line.is_instruction());
    let shown = lines.map(|(line, number)| {
        let mark = if matches!(line.item, Item::Opaque(..)) { "?" } else { "" };
        format!("{}: {mark}{}", assembly.place(number), line.code()).replace(prefix, "")
    });
    shown.collect()
}

fn expanded(text: &str, mcpu: &str) -> Result<Vec<String>, String> {
    opened(&[("k.s", text)], mcpu, "", instructions)
}

#[test]
fn each_line_leads_back_to_its_body_and_its_invocations() {
    let library =
        r".ifndef guard | guard = 1 | .include 'm.inc' | .macro put op, to | \op v[\to], 0 | .if \to | .exitm | .endif
        s_nop 1 | .endm | .endif"
            .replace('\'', "\"");
    let kernel = ".include \"m.inc\" | i = 0 | k: .rept 2 | put v_mov_b32, i | i = i + 1 | .endr | put v_new_b32, 7
        .irp n, 3 | s_waitcnt vmcnt(\\n+i) | .endr | s_endpgm";
    let expected = [
        "m.inc:5 from k.s:4 from k.s:3: v_mov_b32_e32 v0, 0",
        "m.inc:9 from k.s:4 from k.s:3: s_nop 1",
        "m.inc:5 from k.s:4 from k.s:3: v_mov_b32_e32 v1, 0",
        "m.inc:5 from k.s:7: ?v_new_b32 v[7], 0",
        "k.s:9 from k.s:8: s_waitcnt vmcnt(5)",
        "k.s:11: s_endpgm",
    ];
    assert_eq!(opened(&[("k.s", kernel), ("m.inc", &library)], "gfx900", "", instructions).unwrap(), expected);
}

#[test]
fn only_text_that_needs_it_is_respelled() {
    assert_eq!(expanded("n = 2 | v_mov_b32 v0, n", "gfx900").unwrap(), ["k.s:2: v_mov_b32 v0, n"]);
    assert_eq!(expanded("v_mov_b32 v[1+1], 0", "gfx900").unwrap(), ["k.s:1: v_mov_b32_e32 v2, 0"]);
    assert_eq!(
        expanded("n = 2 | v_cmp_eq_u32 vcc, v[n], v0", "gfx1030").unwrap(),
        ["k.s:2: v_cmp_eq_u32_e32 vcc, v2, v0"]
    );
    let words = "s_nop 0 | .long 0x7e0002ff, 1 | .long 0xffffffff | s_nop 0 | .long 0xbf81<<16 | table: .size table, 4 | .long 0";
    let expected = ["k.s:1: s_nop 0", "k.s:2: v_mov_b32_e32 v0, lit(0x1)", "k.s:4: s_nop 0", "k.s:5: s_endpgm"];
    assert_eq!(expanded(words, "gfx1030").unwrap(), expected);
}

#[test]
fn descriptors_and_metadata_survive() {
    let text = r".macro kernel name, size | .p2align 8 | \name: s_endpgm | .rodata | .p2align 6 | .amdhsa_kernel \name
        .amdhsa_next_free_vgpr later | .amdhsa_next_free_sgpr 1 | .amdhsa_group_segment_fixed_size \size*2 ; bytes
        .amdhsa_wavefront_size32 0 | .end_amdhsa_kernel | .amdgpu_metadata | --- | amdhsa.version: [1, 2] | amdhsa.kernels:
         - { .name: \name, .symbol: \name\().kd, .kernarg_segment_size: \size, .kernarg_segment_align: 4, .sgpr_count: 1,
             .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, .vgpr_count: 1,
             .max_flat_workgroup_size: 64 } | ... | .end_amdgpu_metadata | .endm | kernel k, 24 | later = 5";
    let check = |assembly: &Assembly, _: &str| {
        let kernel = assembly.image().unwrap().kernels.remove(0);
        let descriptor = kernel.descriptor.unwrap();
        let place = assembly.place(descriptor.line_of(Field::GroupSegmentFixedSize));
        assert_eq!((place.line, &*place.invoked_from[0].text), (9, "kernel k, 24"));
        assert_eq!(
            [Field::NextFreeVgpr, Field::GroupSegmentFixedSize].map(|field| descriptor.get(field)),
            [Some(5), Some(48)]
        );
        assert_eq!(kernel.metadata.unwrap().entries.number(Key::KernargSegmentSize), Some(24));
        kernel.target.wave_size()
    };
    assert_eq!(opened(&[("k.s", text)], "gfx1100", "", check), Ok(64));
}

#[test]
fn errors_name_the_users_line() {
    for (text, message) in [
        (
            ".macro m | v_mov_b32 v0, v1, v2 | .endm | m",
            "k.s:2:1: invalid operand for instruction (invoked from k.s:4)",
        ),
        (".include \"none.inc\"", "k.s:1:11: cannot find the file `none.inc`"),
        (".include \"k.s\"", "k.s:1:11: `k.s` includes itself, or inclusions are nested more than 100 deep"),
        (
            "s_nop 0 | .rept 1<<62 | s_nop 0 | .endr",
            "k.s:2:1: macros and repetitions make more than the limit of 1000000 lines",
        ),
        (".macro m | m | m | .endm | m", "k.s:1:1: macros are nested more than 100 deep (invoked from k.s:5)"),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx906\"", "k.s is for gfx906, but the options ask for gfx900"),
    ] {
        assert_eq!(expanded(text, "gfx900").unwrap_err(), message);
    }
    let refusal = |text, mcpu, mattr| opened(&[("k.s", text)], mcpu, mattr, instructions).unwrap_err();
    assert_eq!(
        refusal(".amdgcn_target \"amdgcn-amd-amdhsa--gfx900:xnack+\"", "gfx900", "-xnack"),
        "k.s is for gfx900:xnack+, but the options ask for gfx900:xnack-"
    );
    assert_eq!(
        refusal("k: s_endpgm | .amdhsa_kernel k | .amdhsa_wavefront_size32 1", "gfx1030", "+wavefrontsize64"),
        "k.s:3:1: the descriptor has another wave size than the 64 that --mattr asks for"
    );
}
