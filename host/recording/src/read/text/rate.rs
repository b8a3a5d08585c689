//! The pace of a column of times.

/// How a clock advances, in its own unit.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// The mean step from row to row, without pauses and restarts.
    pub period: f64,
    /// The relative uncertainty of `period`.
    tolerance: f64,
    /// A longer step is a jump.
    pub longest_step: f64,
    /// The shares of the steps that go back, that stand still, and that are near `period`.
    pub falling: f64,
    pub still: f64,
    pub steady: f64,
    /// Whether all steps but the jumps are the same.
    pub is_even: bool,
    /// How much the usual step changes from the first half to the second, relative to it.
    pub drift: f64,
}

impl Pace {
    /// `None` if `times`, one for each row and NaN where unknown, never rise.
    pub fn of(times: &[f64]) -> Option<Self> {
        let mut ticks: Vec<_> = times
            .iter()
            .copied()
            .enumerate()
            .filter(|tick| tick.1.is_finite())
            .collect();
        let steps = ticks.len().saturating_sub(1) as f64;
        let rounding =
            4.0 * f64::EPSILON * ticks.iter().fold(0.0, |most, tick| tick.1.abs().max(most));
        // A coarse clock repeats itself. Only the rows where it changes are placed in time, and the
        // first row is not one of those.
        ticks.dedup_by_key(|tick| tick.1);
        let still = 1.0 - ticks.len().saturating_sub(1) as f64 / steps;
        let placed = &ticks[usize::from(still > 0.1 && ticks.len() > 2)..];
        let mut rises: Vec<_> = placed
            .windows(2)
            .map(|pair| ((pair[1].0 - pair[0].0) as f64, pair[1].1 - pair[0].1))
            .collect();
        let changes = rises.len();
        rises.retain(|rise| rise.1 > 0.0 && rise.1.is_finite());
        let in_order = rises.clone();
        rises.sort_by(|a, b| a.1.total_cmp(&b.1));

        let typical = rises.get(rises.len().saturating_sub(1) * 9 / 10)?.1;
        let (mut usual, long) =
            rises.split_at(rises.partition_point(|rise| rise.1 <= 1.5 * typical));
        let total = |rises: &[(f64, f64)]| rises.iter().map(|rise| rise.1).sum::<f64>();
        // Rows that arrive in bursts have long steps all along, and those are part of the pace.
        if long.len() >= 5 && 50 * long.len() > rises.len() && total(long) > total(usual) {
            usual = &rises;
        }
        let period = total(usual) / usual.iter().map(|rise| rise.0).sum::<f64>();
        let (shortest, longest) = (usual[0].1, usual[usual.len() - 1].1);
        let stretches = (1 + changes - usual.len()) as f64;
        let summing = f64::EPSILON * usual.len() as f64;
        let near = rises
            .iter()
            .filter(|rise| (rise.1 / rise.0 / period - 1.0).abs() <= 0.35)
            .count();
        let mean = |half: &[(f64, f64)]| {
            let steps = half.iter().filter(|rise| rise.1 <= longest);
            steps.clone().map(|rise| rise.1).sum::<f64>() / steps.count() as f64
        };
        let (early, late) = in_order.split_at(in_order.len() / 2);
        Some(Self {
            period,
            drift: (mean(late) / mean(early) - 1.0).abs(),
            tolerance: (stretches * (longest - shortest + rounding) / total(usual) + summing)
                .min(0.002),
            longest_step: (1.5 * typical).max(longest),
            falling: (changes - rises.len()) as f64 / steps,
            still,
            steady: near as f64 / steps,
            is_even: longest - shortest <= rounding,
        })
    }

    /// Rows per second, when the clock's unit is `seconds` long.
    pub fn rate(&self, seconds: f64) -> f64 {
        roundest(self.period * seconds, self.tolerance)
    }
}

/// The rate of a period that is exact but for binary rounding.
pub(super) fn of_period(period: f64) -> f64 {
    roundest(period, 0.0)
}

/// The rate within `tolerance` that takes the fewest digits, as a rate or as a period.
fn roundest(period: f64, tolerance: f64) -> f64 {
    let rate = period.recip();
    let round = |value: f64, digits: usize| format!("{value:.digits$e}").parse().unwrap_or(value);
    (0..15)
        .flat_map(|digits| [round(rate, digits), round(period, digits).recip()])
        .find(|rounded| (rounded / rate - 1.0).abs() <= tolerance + 4.0 * f64::EPSILON)
        .unwrap_or(rate)
}
