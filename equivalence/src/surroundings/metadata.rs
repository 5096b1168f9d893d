//! Compares the metadata of two files, with the keys that no crate knows.

use crate::objection::Objection;
use itertools::{EitherOrBoth, Itertools};
use lanesmith_asm::{AssemblyFile, Key, Metadata};
use lanesmith_isa::{Directive, Item, integer};
use std::collections::BTreeMap;
use yaml_rust2::{Yaml, YamlLoader};

/// The runtime launches by the descriptor's counts, so these only inform.
const COUNTS: [Key; 3] = [Key::SgprCount, Key::VgprCount, Key::AgprCount];

/// Each scalar by its path, such as `.args[1].offset`.
type Leaves = BTreeMap<String, String>;

/// The number of the line that opens each block, and the block's lines.
fn blocks(file: &AssemblyFile) -> Vec<(u32, Vec<&str>)> {
    let lines = &file.listing.lines;
    let starts = lines.iter().positions(|line| line.directive() == Some(&Directive::BeginMetadata));
    let block = |start: usize| lines[start + 1..].iter().take_while(|line| matches!(line.item, Item::Metadata));
    starts.map(|start| (start as u32 + 1, block(start).map(|line| line.code()).collect())).collect()
}

fn is_count(key: &str) -> bool {
    COUNTS.iter().any(|count| key.strip_prefix('.') == Some(count.name()))
}

fn without_count(line: &str) -> &str {
    let counted =
        |(key, value): &(&str, &str)| is_count(key.trim_start_matches([' ', '-'])) && integer(value.trim()).is_some();
    line.split_once(':').filter(counted).map_or(line, |(key, _)| key)
}

fn scalar(node: &Yaml) -> String {
    match node {
        Yaml::String(text) | Yaml::Real(text) => text.clone(),
        Yaml::Integer(number) => number.to_string(),
        other => format!("{other:?}"),
    }
}

fn flatten(node: &Yaml, path: String, leaves: &mut Leaves) {
    match node {
        Yaml::Array(items) if !items.is_empty() => {
            items.iter().enumerate().for_each(|(index, item)| flatten(item, format!("{path}[{index}]"), leaves));
        }
        Yaml::Hash(map) if !map.is_empty() => {
            map.iter().for_each(|(key, value)| flatten(value, path.clone() + &scalar(key), leaves));
        }
        _ if is_count(&path) => {}
        _ => *leaves.entry(path).or_default() += &(scalar(node) + "\n"),
    }
}

/// The leaves of each kernel by its descriptor's name. Those of the whole file have no name.
fn leaves(blocks: &[(u32, Vec<&str>)], side: usize) -> Result<BTreeMap<Option<String>, Leaves>, Objection> {
    let mut all = BTreeMap::<_, Leaves>::new();
    for (line, block) in blocks {
        let unread =
            |cause: String| Objection::unsupported(side, *line, format!("metadata that cannot be read: {cause}"));
        // The first reader refuses aliases and deep nests, which would make the second one's tree huge.
        let text = block.join("\n");
        Metadata::read(&text, *line).map_err(|error| unread(error.to_string()))?;
        for mut document in YamlLoader::load_from_str(&text).map_err(|error| unread(error.to_string()))? {
            let kernels = document.as_mut_hash().and_then(|map| map.remove(&Yaml::String("amdhsa.kernels".into())));
            for kernel in kernels.into_iter().flatten() {
                let name = kernel[".symbol"].as_str().and_then(|symbol| symbol.strip_suffix(".kd")).map(str::to_owned);
                flatten(&kernel, String::new(), all.entry(name).or_default());
            }
            flatten(&document, String::new(), all.entry(None).or_default());
        }
    }
    Ok(all)
}

/// The first difference for each kernel that has one, and under no name that of the rest.
pub(super) fn differences(files: [&AssemblyFile; 2]) -> Result<BTreeMap<Option<String>, Objection>, Objection> {
    let both = files.map(blocks);
    let [old, new] =
        both.each_ref().map(|blocks| blocks.iter().flat_map(|(_, lines)| lines).map(|line| without_count(line)));
    if old.eq(new) {
        return Ok(BTreeMap::new());
    }
    let lines = both.each_ref().map(|blocks| blocks.first().map(|(line, _)| *line));
    let (old, new) = (leaves(&both[0], 0)?, leaves(&both[1], 1)?);
    let difference = |entry: EitherOrBoth<(Option<String>, Leaves)>| {
        let name = entry.as_ref().reduce(|old, _| old).0.clone();
        let (old, new) = entry.map_any(|old| old.1, |new| new.1).or_default();
        let path = old.keys().chain(new.keys()).find(|&path| old.get(path) != new.get(path))?;
        Some((name, Objection::new(lines, format!("the metadata differs in `{path}`"))))
    };
    Ok(old.into_iter().merge_join_by(new, |old, new| old.0.cmp(&new.0)).filter_map(difference).collect())
}
