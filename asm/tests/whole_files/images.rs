//! Files laid out in memory. The expected numbers are those of `llvm-mc`.

use lanesmith_asm::{AssemblyFile, Block, Field, Image};
use lanesmith_isa::{Features, Item, Operand, Target};

fn read(processor: &str, text: &str) -> AssemblyFile {
    AssemblyFile::read_as_written(&text.replace(" | ", "\n"), &Target::new(processor, "").unwrap().into())
}

fn load(processor: &str, text: &str) -> Image {
    Image::load(&read(processor, text)).unwrap()
}

/// The constant that the instruction at this index reads.
fn constant(image: &Image, index: usize) -> u64 {
    let sources = &image.code[index].statement.as_ref().unwrap().instructions()[0].sources;
    sources.iter().find_map(|source| if let Operand::Constant(bits) = source { Some(*bits) } else { None }).unwrap()
}

fn bytes_at(image: &Image, address: u64) -> &[u8] {
    let section = image.data.iter().rfind(|section| section.address <= address).unwrap();
    &section.bytes[(address - section.address) as usize..]
}

fn error(image: &Image, index: usize) -> String {
    image.code[index].statement.as_ref().unwrap_err().to_string()
}

#[test]
fn expressions_have_the_assemblers_precedence() {
    for (expression, value) in [
        ("1+2|4", 7),
        ("2*3<<1+1", 13),
        ("-1>>60", 15),
        ("(1<2)+(2<>2)", -1),
        ("1||0&&0", 1),
        ("8!~1", 9),
        ("-7/2*10+-7%2", -31),
        ("'a'+0b11+010+0x10", 124),
        ("!0+max(1, /* two */ 5, 3)+or(1, 2)+alignto(5, 4)", 17),
        ("totalnumvgprs(3, 5)*10+extrasgprs(1, 0, 0)", 116),
        ("occupancy(8, 8, 512, 8, 8, 20, 100)", 4),
        (".amdgcn.gfx_generation_number*10+.amdgcn.gfx_generation_minor", 94),
    ] {
        assert_eq!(
            load("gfx942", &format!(".data | .quad {expression}")).data[0].bytes,
            i64::to_le_bytes(value),
            "{expression}"
        );
    }
}

#[test]
fn a_use_sees_the_last_assignment_or_else_the_first() {
    let image =
        load("gfx900", ".data | .byte a, b | .set b, a+1 | a = 2 | .byte a | a=a*5 | .equ c, a | a = 0 | .byte c");
    assert_eq!(image.data[0].bytes, [2, 3, 2, 10]);
    let chain: String = (0..20_000).map(|link| format!(".set s{link}, s{}+1\n", link + 1)).collect();
    assert_eq!(
        load("gfx900", &format!(".data | .short s0 | {chain}s20000 = 0")).data[0].bytes,
        20_000_u16.to_le_bytes()
    );
}

#[test]
fn a_wrong_directive_fails_the_file() {
    let deep = format!(".data | .long {}1", "(-".repeat(100_000));
    for (text, message) in [
        (".data | a = b | b = a | .long a", "line 4: the symbol `a` is defined by itself"),
        (".data | .long 1/0", "line 2: an expression divides by zero"),
        (".data | .zero end | end:", "line 2: the address of `end` is needed before it is known"),
        (".data | .fill 1<<62, 8, 1", "line 2: more than 1024 MiB of code and data"),
        ("f : s_endpgm | f: s_endpgm", "line 2: the label `f` is defined twice"),
        (".rept 2 | s_nop 0 | .endr", "line 1: the directive `.rept`"),
        (&deep, "line 2: an expression is nested more than 200 deep"),
    ] {
        assert_eq!(Image::load(&read("gfx900", text)).unwrap_err().to_string(), message);
    }
}

#[test]
fn data_lies_as_the_assembler_puts_it() {
    let image = load(
        "gfx900",
        r#".rodata | t: .ascii "a;\101" | .asciz "\n" | .p2align 3, 7 | .float 1.0 | .pushsection .data | .quad t+1, c
        .popsection | .fill 2, 2, 0x102 | .short .-t, .-t | .comm c, 6, 16 | .section .debug_info | .uleb128 1"#,
    );
    let [table, pointers, zeros] = &image.data[..] else { panic!("{:?}", image.data) };
    assert_eq!(table.bytes, [b'a', b';', b'A', 10, 0, 7, 7, 7, 0, 0, 0x80, 0x3f, 2, 1, 2, 1, 16, 0, 18, 0]);
    assert_eq!(pointers.bytes, [table.address + 1, zeros.address].map(u64::to_le_bytes).concat());
    assert_eq!((table.is_writable, pointers.is_writable, zeros.is_writable, zeros.bytes.len()), (false, true, true, 6));
}

#[test]
fn literals_are_relocated() {
    let image = load(
        "gfx900",
        "n = 3 | f: s_add_u32 s0, s0, t@rel32@lo+4 | s_addc_u32 s1, s1, t@rel32@hi+12 | s_add_u32 s0, s0, t@gotpcrel32@lo+4
        s_mov_b32 s2, t@abs32@hi | v_add_u32_e64 v0, n * 2, v0 clamp | .La: s_mov_b32 s0, (.Lb-.La)&4294967295
        .Lb: s_mov_b32 s0, lit(1) | s_mov_b32 s0, l@abs32@lo | s_mov_b32 s0, gone@abs32@lo | s_mov_b32 s0, late
        .rodata | t: .long 77 | .amdgpu_lds first, 3 | .amdgpu_lds l, 4, 16 | late = 1",
    );
    let table = image.code[0].address + constant(&image, 0);
    assert_eq!((bytes_at(&image, table), constant(&image, 1)), (&[77, 0, 0, 0][..], 0));
    assert_eq!(bytes_at(&image, image.code[2].address + constant(&image, 2)), table.to_le_bytes());
    assert_eq!([3, 4, 5, 6, 7].map(|index| constant(&image, index)), [table >> 32, 6, 8, 1, 16]);
    assert_eq!(image.code[7].address - image.code[6].address, 8);
    assert_eq!(error(&image, 8), "line 10: the symbol `gone` is not defined");
    assert_eq!(
        error(&image, 9),
        "line 11: `late` is set only after this use, so the assembler takes it for an address"
    );
    assert_eq!(error(&image, 10), "line 11: the code runs past its last instruction");
}

#[test]
fn a_cleared_policy_bit_is_no_bit() {
    let image = load("gfx900", "global_load_dword v0, v[0:1], off noglc slc | global_load_dword v0, v[0:1], off slc");
    let [first, second] = [0, 1].map(|index| image.code[index].statement.as_ref().unwrap().access().unwrap());
    assert_eq!(first, second);
}

#[test]
fn branches_lead_to_labels_and_offsets() {
    let image = load(
        "gfx900",
        "f:
        1: s_cbranch_scc0 1f | s_mov_b32 s0, 0x12345 | 1: s_cbranch_scc1 1b | s_cbranch_vccz -5 | s_call_b64 s[0:1], g
        s_branch 1 | s_branch gone | s_branch -7 | s_branch 1 | s_new_b32 s0 | .p2align 6 | g: s_endpgm | .long 0",
    );
    let destinations: Vec<_> = image.code[..6].iter().map(|placed| placed.destination).collect();
    assert_eq!(destinations, [Some(2), None, Some(2), Some(0), Some(11), Some(7)]);
    assert_eq!(error(&image, 6), "line 8: the symbol `gone` is not defined");
    assert_eq!(error(&image, 7), "line 9: the branch does not lead to an instruction");
    assert_eq!(error(&image, 8), "line 10: a branch by an offset, past an instruction of unknown size");
    assert_eq!(error(&image, 12), "line 14: the code runs into data");
}

#[test]
fn the_graph_follows_offsets_and_numeric_labels() {
    let file = read("gfx900", "f: s_nop 0 | 1: s_cbranch_scc0 1f | s_cbranch_scc1 1 | 1: s_cbranch_vccz 1b | s_endpgm");
    let successors = |block: &Block| block.successors.iter().map(|next| next.0).collect();
    let found: Vec<Vec<_>> = file.graph(&file.functions[0]).blocks.iter().map(successors).collect();
    assert_eq!(found, [vec![1, 2], vec![2, 3], vec![2, 3], vec![]]);
}

#[test]
fn a_descriptor_is_evaluated_and_completed() {
    let text = "k: v_mov_b32 v9, s20 | .p2align 8 | s_endpgm | .amdhsa_kernel k | .amdhsa_accum_offset alignto(v, 4)
        .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr | .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr+1
        .amdhsa_user_sgpr_kernarg_segment_ptr 1 | .amdhsa_user_sgpr_kernarg_preload_length 3 | .end_amdhsa_kernel | v = 10";
    let image = load("gfx942", text);
    let (kernel, descriptor) = (&image.kernels[0], image.kernels[0].descriptor.as_ref().unwrap());
    let fields =
        [Field::AccumOffset, Field::NextFreeVgpr, Field::NextFreeSgpr, Field::UserSgprCount, Field::WorkgroupIdX];
    assert_eq!(fields.map(|field| descriptor.get(field)), [12, 10, 22, 5, 1].map(Some));
    assert_eq!(descriptor.get(Field::WavefrontSize32), None);
    assert_eq!(image.code[kernel.entry].address - image.code[0].address, 256);
    assert_eq!(read("gfx942", text).descriptors()[0], Some(kernel.descriptor.clone()));
    let refused = load("gfx900", text).kernels.remove(0).descriptor.unwrap_err();
    assert_eq!(refused.to_string(), "line 5: `.amdhsa_accum_offset`: gfx900 has no such field");
}

#[test]
fn each_function_is_read_in_its_wave_size_and_syntax() {
    let file = read(
        "gfx1100",
        "f: v_cmp_eq_u32 vcc, v0, v1 | v_add_f16 v0, v0, v1 | s_endpgm | g: v_cmp_eq_u32 vcc_lo, v0, v1
        v_add_f16 v0.l, v0.h, v1.l | s_endpgm | k: s_endpgm | .amdhsa_kernel k | .amdhsa_wavefront_size32 1-1
        .amdhsa_next_free_vgpr 1 | .amdhsa_next_free_sgpr 1 | .end_amdhsa_kernel",
    );
    let found =
        file.functions.iter().map(|function| (function.target.wave_size(), function.target.has(Features::TRUE16)));
    assert_eq!(found.collect::<Vec<_>>(), [(64, false), (32, true), (64, true)]);
    assert!(!file.listing.lines.iter().any(|line| matches!(line.item, Item::Opaque(..))));
}
