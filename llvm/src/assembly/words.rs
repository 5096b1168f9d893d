//! Turns instructions that are given as `.long` into text.

use super::error::AssemblyError;
use super::tool::Tool;
use lanesmith_isa::integer;

/// An `s_nop` that no one writes, which parts the runs of words in the disassembler's output.
const SEPARATOR: &str = "[0x5a,0xa5,0x80,0xbf]";

/// Replaces the lines with these indices, which hold one word each. An instruction takes the line of its first word.
/// From a word that is no instruction to the end of its run, the lines stay as they are.
pub(super) fn disassemble(
    lines: &mut [String],
    encoded: &[usize],
    assembler: &Tool,
    flags: &[String],
) -> Result<(), AssemblyError> {
    let word = |&index: &usize| Some((index, integer(lines[index].split_whitespace().nth(1)?)? as u32));
    let words: Vec<_> = encoded.iter().filter_map(word).collect();
    let runs: Vec<_> = words.chunk_by(|(first, _), (second, _)| first + 1 == *second).collect();
    let block = |run: &&[(usize, u32)]| {
        let bytes: Vec<_> = run.iter().flat_map(|(_, word)| word.to_le_bytes()).collect();
        format!("{bytes:?}\n{SEPARATOR}\n")
    };
    let flags = [flags, &["--disassemble".into(), "--show-encoding".into()]].concat();
    let output = assembler.run(&flags, runs.iter().map(block).collect::<String>().as_bytes())?.stdout;
    let decoded: Vec<_> = output.lines().filter_map(|line| line.split_once("; encoding: ")).collect();
    let blocks: Vec<_> = decoded.split(|(_, encoding)| *encoding == SEPARATOR).collect();
    for (run, instructions) in runs.iter().zip(&blocks).filter(|_| blocks.len() == runs.len() + 1) {
        let mut run = *run;
        for (text, encoding) in *instructions {
            let Some([(first, _), others @ ..]) = run.split_off(..encoding.split(',').count() / 4) else { break };
            lines[*first] = (*text).into();
            others.iter().for_each(|&(index, _)| lines[index].clear());
        }
    }
    Ok(())
}
