//! Runs many items on all cores, with a progress bar, and hands over the results in order.

use indicatif::{ProgressBar, ProgressStyle};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// Calls `finish` on each result as soon as all earlier items are done. The bar shows only on a terminal.
pub fn for_each_in_order<I: Sync, R: Send>(
    verb: &'static str,
    items: &[I],
    work: impl Fn(&I) -> R + Sync,
    finish: impl FnMut(R) + Send,
) {
    let style = ProgressStyle::with_template("{spinner} {msg} [{bar:30}] {pos}/{len}, {elapsed}")
        .expect("the template is valid");
    let bar = ProgressBar::new(items.len() as u64).with_style(style.progress_chars("=> ")).with_message(verb);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    let (started, queue) = (AtomicUsize::new(0), Mutex::new((BTreeMap::new(), 0, finish)));
    // One long job a thread: an item that waits for its own parallel work must not be handed
    // another item meanwhile, whose time would count against its limit.
    rayon::broadcast(|_| {
        loop {
            let index = started.fetch_add(1, Ordering::Relaxed);
            let Some(result) = items.get(index).map(&work) else { break };
            let (waiting, next, finish) = &mut *queue.lock().expect("a panic has already ended the run");
            waiting.insert(index, result);
            while let Some(result) = waiting.remove(next) {
                bar.suspend(|| finish(result));
                *next += 1;
            }
            bar.inc(1);
        }
    });
    bar.finish_and_clear();
}
