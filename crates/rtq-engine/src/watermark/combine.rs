//! The watermark of a stage that several senders feed.

use super::{NONE, Watermark};

#[derive(Debug)]
pub struct Combiner {
    by_sender: Vec<Watermark>,
    watermark: i64,
}

impl Combiner {
    /// `restored` is the floor: state that it evicted can't come back.
    pub fn new(senders: usize, restored: i64) -> Self {
        Self {
            by_sender: vec![Watermark::At(NONE); senders],
            watermark: restored,
        }
    }

    pub fn update(&mut self, sender: usize, watermark: Watermark) {
        self.by_sender[sender] = watermark;
        if let Watermark::At(time) = Watermark::earliest(self.by_sender.iter().copied()) {
            self.watermark = self.watermark.max(time);
        }
    }

    /// Never goes back.
    pub fn watermark(&self) -> i64 {
        self.watermark
    }

    /// What to tell the next stage, if rows may leave this one `watermark_delay` behind the watermark.
    pub fn downstream(&self, watermark_delay: i64) -> Watermark {
        match Watermark::earliest(self.by_sender.iter().copied()) {
            Watermark::Idle => Watermark::Idle,
            Watermark::At(_) => self.behind(watermark_delay),
        }
    }

    /// As `downstream`, from a stage that is not idle even if all its senders are.
    pub fn behind(&self, watermark_delay: i64) -> Watermark {
        Watermark::At(self.watermark.saturating_sub(watermark_delay))
    }
}
