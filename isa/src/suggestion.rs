//! Suggestions for mistyped names.

/// The known name that a mistyped one most likely meant.
pub(crate) fn nearest<'n>(name: &str, known: impl IntoIterator<Item = &'n str>) -> Option<&'n str> {
    // The distance takes quadratic time, and nobody types a name this long.
    const MAX_BYTES: usize = 256;
    let near = known
        .into_iter()
        .filter(|candidate| name.len() <= MAX_BYTES && candidate.len().abs_diff(name.len()) <= 1 + name.len() / 4);
    let scored = near.map(|candidate| (strsim::damerau_levenshtein(name, candidate), candidate));
    scored
        .filter(|(distance, _)| *distance <= 1 + name.len() / 4)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// The end of a message about a mistyped name: the nearest known one, or nothing.
pub fn suggestion<'n>(name: &str, known: impl IntoIterator<Item = &'n str>) -> String {
    nearest(name, known).map_or(String::new(), |hint| format!("; did you mean `{hint}`?"))
}
