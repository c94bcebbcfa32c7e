//! A human pace: curved pointer paths, and uneven typing and scrolling, all from one seed.

use std::time::Duration;

use super::Visit;
use crate::lock::Lock;

type Point = (f64, f64);

pub struct Pace(fastrand::Rng);

impl Pace {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    fn ms(&mut self, range: std::ops::Range<u64>) -> Duration {
        Duration::from_millis(self.0.u64(range))
    }

    /// The points between two, on a curve that starts and ends slowly, each with the pause after it.
    pub fn path(&mut self, from: Point, to: Point) -> Vec<(Point, Duration)> {
        let (dx, dy) = (to.0 - from.0, to.1 - from.1);
        let bend = (0.1 + self.0.f64() * 0.2) * if self.0.bool() { 1.0 } else { -1.0 };
        let steps = (dx.hypot(dy) / 25.0).clamp(6.0, 30.0) as u32;
        let point = |step: u32| {
            let time = f64::from(step) / f64::from(steps);
            let share = time * time * (3.0 - 2.0 * time);
            let aside = 2.0 * bend * share * (1.0 - share);
            ((from.0 + dx * share - dy * aside).max(0.0), (from.1 + dy * share + dx * aside).max(0.0))
        };
        (1..steps).map(|step| (point(step), self.ms(12..24))).collect()
    }

    pub fn hold(&mut self) -> Duration {
        self.ms(45..120)
    }

    pub fn between_keys(&mut self) -> Duration {
        if self.0.u8(..12) == 0 { self.ms(200..450) } else { self.ms(45..160) }
    }

    /// Shares of a distance that add up to 1, each with the pause after it.
    pub fn scroll(&mut self, distance: f64) -> Vec<(f64, Duration)> {
        let turns: Vec<f64> = (0..(distance / 120.0).clamp(2.0, 40.0) as u32).map(|_| 0.5 + self.0.f64()).collect();
        let total: f64 = turns.iter().sum();
        turns.into_iter().map(|turn| (turn / total, self.ms(20..110))).collect()
    }
}

impl Visit {
    pub fn is_paced(&self) -> bool {
        self.pace.locked().is_some()
    }

    pub(super) fn paced<T>(&self, draw: impl FnOnce(&mut Pace) -> T) -> Option<T> {
        self.pace.locked().as_mut().map(draw)
    }

    /// Pauses for the script's `delay`, or else as the pace says. At full speed it does not even yield.
    pub(super) async fn linger(&self, delay_ms: u32, draw: impl FnOnce(&mut Pace) -> Duration) {
        let pause = if delay_ms > 0 { Some(Duration::from_millis(delay_ms.into())) } else { self.paced(draw) };
        if let Some(pause) = pause {
            tokio::time::sleep(pause).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_one_curved_path() {
        let path = |seed| Pace::new(seed).path((0.0, 300.0), (600.0, 300.0));
        assert_eq!(path(7), path(7));
        assert_ne!(path(7), path(8));
        assert!(path(7).iter().any(|((_, y), _)| (y - 300.0).abs() > 20.0));
    }
}
