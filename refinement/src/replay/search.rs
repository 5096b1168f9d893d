//! Tries one launch after another, the small ones first.

use super::draw::Draw;
use super::{call, dispatch};
use crate::text::Text;
use crate::{Judgement, Subject};
use lanesmith_asm::Image;
use lanesmith_emulator::Kernel;
use std::time::Instant;

const MAX_ROUNDS: u32 = 400;

/// `image` is that of the whole file, if it can be loaded.
pub(crate) fn refute(subject: Subject, text: &Text, image: Option<&Image>, deadline: Instant) -> Option<Judgement> {
    let mut draws = (0..MAX_ROUNDS).take_while(|_| Instant::now() < deadline).map(Draw::new);
    let name = subject.code().name.as_deref();
    match image.and_then(|image| Some((image, image.kernels.iter().find(|kernel| Some(kernel.name.as_str()) == name)?)))
    {
        Some((image, kernel)) => {
            let kernel = Kernel::new(image, kernel);
            draws.find_map(|draw| dispatch::refute(subject, &kernel, draw, deadline))
        }
        None => draws.find_map(|draw| call::refute(subject, text, draw, deadline)),
    }
}
