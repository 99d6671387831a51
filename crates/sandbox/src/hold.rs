//! Stops the world at one write, so that a test can kill its client exactly there.

use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Moment {
    Before,
    After,
}

pub struct Hold {
    /// The write at which it stopped, once it has.
    pub caught: Option<Value>,
    pub released: CancellationToken,
    writes_to_pass: usize,
    moment: Moment,
}

impl Hold {
    /// At the `number`th write from now, counted from 1.
    pub fn at(number: std::num::NonZeroUsize, moment: Moment) -> Self {
        Self { caught: None, released: CancellationToken::new(), writes_to_pass: number.get() - 1, moment }
    }

    /// When to hold this write, if at all. No write after the chosen one takes effect.
    pub fn catches(&mut self, write: impl FnOnce() -> Value) -> Option<Moment> {
        if self.caught.is_some() {
            return Some(Moment::Before);
        }
        if self.writes_to_pass > 0 {
            self.writes_to_pass -= 1;
            return None;
        }
        self.caught = Some(write());
        Some(self.moment)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.released.cancel();
    }
}
