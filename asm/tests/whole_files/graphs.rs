//! The blocks and edges of small functions.

use super::read;

/// Each block of the first function as its lines, and the indices of its successors.
fn shape(text: &str) -> String {
    let file = read("gfx900", text);
    let graph = file.graph(&file.functions[0]);
    let blocks = graph.blocks.iter().map(|block| {
        let lines: Vec<_> = graph.nodes_of(block).iter().map(|node| node.line).collect();
        format!("{lines:?}>{:?}", block.successors.iter().map(|id| id.0).collect::<Vec<_>>())
    });
    blocks.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_diamond_and_a_loop() {
    let diamond = "f: | s_cbranch_scc0 .La | s_nop 0 | s_branch .Lb | .La: s_nop 0 | .Lb: s_endpgm";
    assert_eq!(shape(diamond), "[2]>[1, 2] [3, 4]>[3] [5]>[3] [6]>[]");
    assert_eq!(
        shape("f: | s_nop 0 | again: s_nop 0 | s_cbranch_vccnz again | s_endpgm"),
        "[2]>[1] [3, 4]>[1, 2] [5]>[]"
    );
}

#[test]
fn a_branch_target_after_the_end_stays_in_its_function() {
    let text = "f: | s_cbranch_execz cold | s_endpgm | cold: s_nop 0 | tail: s_endpgm | g: | s_endpgm";
    assert_eq!(shape(text), "[2]>[1, 2] [3]>[] [4, 5]>[]");
    let names: Vec<_> = read("gfx900", text).functions.into_iter().map(|function| function.name.unwrap()).collect();
    assert_eq!(names, ["f", "g"]);
}

#[test]
fn a_long_jump_may_reach_each_label_whose_address_is_taken() {
    let text = "f: | s_getpc_b64 s[0:1] | s_add_u32 s0, s0, (.Lfar-.Lnear)&4294967295 | s_setpc_b64 s[0:1] | s_nop 0 \
                | .Lfar: s_swappc_b64 s[30:31], s[4:5] | s_endpgm";
    assert_eq!(shape(text), "[2, 3, 4]>[2] [5]>[2] [6, 7]>[]");
}

#[test]
fn data_among_the_code_is_a_node_and_a_trailing_label_is_a_block() {
    let text = "f: | .long 0xbf800000 | s_cbranch_scc1 .Lend | s_nop 0 | .Lend: | .size f, 12 | .long 0";
    assert_eq!(shape(text), "[2, 3]>[1, 2] [4]>[2] []>[]");
}

#[test]
fn a_branch_to_an_offset_is_unresolved() {
    let file = read("gfx900", "f: | s_cbranch_scc1 5 | s_endpgm");
    assert_eq!(file.graph(&file.functions[0]).unresolved, [2]);
}
