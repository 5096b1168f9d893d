//! The model of a whole wave against itself in another domain, against llc, and on cases from AMD's manuals.

mod compiled;
pub mod concrete;
mod examples;
pub mod page;
mod terms;

/// Every line that a template such as `v_mov_b32 v{0,1}, {s0,7}` stands for. `~` stands for a comma inside braces.
pub fn expand(template: &str) -> Vec<String> {
    let Some((before, rest)) = template.split_once('{') else { return vec![template.replace('~', ",")] };
    let (choices, after) = rest.split_once('}').expect("the brace is closed");
    choices.split(',').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}
