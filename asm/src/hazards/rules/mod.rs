//! The rules about two instructions.

mod errata;
mod matrix;
mod wait_states;

use super::rule::Rule;
use std::sync::LazyLock;

pub(super) static RULES: LazyLock<Vec<&Rule>> =
    LazyLock::new(|| wait_states::RULES.iter().chain(&matrix::RULES).chain(&errata::RULES).collect());

// The rules that apply to a function are the bits of one word.
const _: () = assert!(wait_states::RULES.len() + matrix::RULES.len() + errata::RULES.len() <= u64::BITS as usize);
