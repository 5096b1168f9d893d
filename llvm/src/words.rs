//! Lists of names that are written as one string.

pub fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}
