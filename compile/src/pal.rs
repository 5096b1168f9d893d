//! The register counts in the metadata for PAL. The source is LLVM's AMDGPUUsage, "AMDPAL Code Object Metadata".

use crate::room::Counts;
use lanesmith_abi::extra_scalars;
use lanesmith_isa::{Features, Item, SourceLine, Target, integer};
use rustc_hash::FxHashMap;

/// One line of YAML.
#[derive(Clone, Copy)]
struct Entry<'f> {
    index: usize,
    key: &'f str,
    value: &'f str,
}

pub(crate) struct PalMetadata<'f> {
    /// The entries of each map by its key, which may be a hardware stage or a callable function.
    maps: FxHashMap<&'f str, Vec<Entry<'f>>>,
    /// The stage, such as `.ps`, that each shader enters.
    stages: FxHashMap<&'f str, &'f str>,
    /// The numbers that have risen, by the index of their line.
    pub raised: FxHashMap<usize, i64>,
}

impl<'f> PalMetadata<'f> {
    pub fn read(lines: &'f [SourceLine]) -> Self {
        let mut metadata =
            Self { maps: FxHashMap::default(), stages: FxHashMap::default(), raised: FxHashMap::default() };
        let mut open = Vec::<(usize, &str)>::new();
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| matches!(line.item, Item::Metadata)) {
            let text = line.code().trim_start_matches([' ', '-']);
            let Some((key, value)) = text.split_once(':') else { continue };
            let ([key, value], depth) =
                ([key, value].map(|it| it.trim().trim_matches('\'')), line.code().len() - text.len());
            open.truncate(open.partition_point(|&(outer, _)| outer < depth));
            let parent = open.last().map_or("", |&(_, key)| key);
            // Older releases of llc give the shader's name under the first key.
            if matches!(key, ".entry_point" | ".entry_point_symbol") {
                metadata.stages.insert(value, parent);
            }
            metadata.maps.entry(parent).or_default().push(Entry { index, key, value });
            open.push((depth, key));
        }
        metadata
    }

    /// Makes the counts for a shader or a function at least these.
    pub fn raise(&mut self, label: &str, counts: Counts, target: &Target) {
        let stage = self.stages.get(label).copied();
        let vgprs = i64::from(counts.vgprs);
        let sgprs = i64::from(counts.sgprs + extra_scalars(counts.uses_vcc, false, target));
        let resources = stage.map(|stage| match stage {
            ".cs" => "(COMPUTE_PGM_RSRC1)".to_owned(),
            _ => format!("(SPI_SHADER_PGM_RSRC1_{})", stage.trim_start_matches('.').to_uppercase()),
        });
        let maps = [stage.unwrap_or(label), ".registers"].into_iter().filter_map(|key| self.maps.get(key));
        for entry in maps.flatten() {
            let Some(old) = self.raised.get(&entry.index).copied().or(integer(entry.value)) else { continue };
            let new = match entry.key {
                ".vgpr_count" => old.max(vgprs),
                ".sgpr_count" => old.max(sgprs),
                key if resources.as_ref().is_some_and(|name| key.ends_with(name)) => {
                    with_blocks(old, vgprs, sgprs, target)
                }
                _ => old,
            };
            self.raised.extend((new != old).then_some((entry.index, new)));
        }
    }
}

/// The first resource register of a stage, with at least the blocks that hold these registers.
fn with_blocks(bits: i64, vgprs: i64, sgprs: i64, target: &Target) -> i64 {
    let granule = if target.has(Features::GFX90A) || target.wave_size() == 32 { 8 } else { 4 };
    let vector_blocks = (bits & 0x3f).max((vgprs - 1) / granule);
    let scalar_blocks = (bits >> 6 & 0xf).max(if target.has(Features::GFX8_9) { (sgprs - 1) / 8 } else { 0 });
    bits & !0x3ff | scalar_blocks << 6 | vector_blocks
}
