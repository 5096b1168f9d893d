//! The numbers in a file's `.amdgpu_metadata`.

use yaml_rust2::{Yaml, YamlLoader};

/// Starts the name of a field of the metadata among a function's directives.
pub(super) const PREFIX: &str = "metadata";

/// Each kernel's name with its numbers, as `metadata.wavefront_size` or `metadata.args.0.offset`.
pub(super) fn kernels(text: &str) -> Result<Vec<(String, Vec<(String, String)>)>, String> {
    let documents = YamlLoader::load_from_str(text).map_err(|error| error.info().to_owned())?;
    let kernels = documents.iter().filter_map(|document| document["amdhsa.kernels"].as_vec()).flatten();
    let entry = |kernel: &Yaml| {
        let arguments = kernel[".args"].as_vec().into_iter().flatten().enumerate();
        let of_arguments = arguments.flat_map(|(index, argument)| numbers(argument, format!("{PREFIX}.args.{index}")));
        let name = kernel[".symbol"].as_str()?.strip_suffix(".kd")?;
        Some((name.to_owned(), numbers(kernel, PREFIX.into()).chain(of_arguments).collect()))
    };
    Ok(kernels.filter_map(entry).collect())
}

fn numbers(map: &Yaml, path: String) -> impl Iterator<Item = (String, String)> {
    let fields = map.as_hash().into_iter().flatten();
    fields.filter_map(move |(key, value)| Some((format!("{path}{}", key.as_str()?), value.as_i64()?.to_string())))
}
