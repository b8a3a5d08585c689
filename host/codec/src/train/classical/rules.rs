//! Fits the rules that predict a classical matrix's latents, within the flash that is left.

use lenc_shared::params::{Neighbour, Tap};

use super::{Classical, Rules};
use crate::train::columns::Columns;
use crate::train::neighbours::Magnitudes;
use crate::train::taps::{self, Mean};
use crate::train::trace::{Keys, Products, Trace};

impl Classical {
    /// One round on the rules for key windows (0) or predicted ones (1). Returns what they then do.
    pub(super) fn fit_rules(
        &mut self,
        kind: usize,
        products: &Products,
        round: usize,
        fresh: bool,
        spare_bytes: usize,
    ) -> Trace {
        let (key, width) = (kind == 0, products.width);
        let run = |classical: &mut Self| {
            classical.write();
            Trace::new(
                &classical.draft.params(),
                products,
                if key { Keys::All } else { Keys::Restarts },
            )
        };
        let mut trace = run(self);
        let used: Vec<usize> = (0..trace.windows.len())
            .filter(|&w| trace.windows[w].key == key)
            .collect();
        if used.len() < 8 {
            // Too few windows follow another to learn from.
            self.rules[1] = self.rules[0].clone();
            return run(self);
        }
        let choose = round == 0 || (fresh && round == 1 && !key && self.restart_share > 0.0);
        if round < 2 {
            let exact = Columns::of(&std::mem::take(&mut trace.exact), width);
            if choose {
                self.rules[kind].tap_sources = taps::choose(&exact, width, &used, key, 4, 0.04);
            }
            let restored = Columns::of(&std::mem::take(&mut trace.restored), width);
            self.rules[kind].means =
                taps::weigh(&exact, &restored, &used, key, &self.rules[kind].tap_sources);
            self.trim_taps(kind, spare_bytes / 4);
            drop((exact, restored));
            trace = run(self);
        }
        let magnitudes = Magnitudes::new(trace, key);
        if choose {
            self.rules[kind].neighbour_sources = magnitudes.choose();
        }
        self.rules[kind].spreads = magnitudes.weigh(&self.rules[kind].neighbour_sources);
        let tap_bytes: usize = self
            .rules
            .iter()
            .flat_map(|r| &r.means)
            .map(|m| m.taps.len() * size_of::<Tap>())
            .sum();
        let share = if key { 0.3 } else { 0.7 };
        if self.trim_neighbours(
            kind,
            (spare_bytes.saturating_sub(tap_bytes) as f64 * share) as usize,
        ) {
            self.rules[kind].spreads = magnitudes.weigh(&self.rules[kind].neighbour_sources);
        }
        drop(magnitudes);
        run(self)
    }

    /// Keeps the taps of the strongest latents, as far as `bytes` go.
    fn trim_taps(&mut self, kind: usize, bytes: usize) {
        let mut room = bytes / size_of::<Tap>();
        for mean in &mut self.rules[kind].means {
            match room.checked_sub(mean.taps.len()) {
                Some(left) => room = left,
                None => *mean = Mean::default(),
            }
        }
    }

    /// Keeps the neighbours that account for the most, as far as `bytes` go. Tells if any went.
    fn trim_neighbours(&mut self, kind: usize, bytes: usize) -> bool {
        let Rules {
            spreads,
            neighbour_sources,
            ..
        } = &mut self.rules[kind];
        let mut worths: Vec<f32> = spreads
            .iter()
            .flat_map(|spread| &spread.neighbours)
            .map(|n| n.2)
            .collect();
        let room = bytes / size_of::<Neighbour>();
        if worths.len() <= room {
            return false;
        }
        let least = *worths.select_nth_unstable_by(room, |a, b| b.total_cmp(a)).1;
        for (sources, spread) in neighbour_sources.iter_mut().zip(spreads) {
            *sources = spread
                .neighbours
                .iter()
                .filter(|n| n.2 > least)
                .map(|n| n.0)
                .collect();
        }
        true
    }

    /// Finds the change from which a window is cheaper as a key window than predicted.
    pub(super) fn choose_restart(&mut self, products: &Products) {
        let [keyed, predicted] = [Keys::All, Keys::None]
            .map(|keys| Trace::new(&self.draft.params(), products, keys).windows);
        let pairs = predicted
            .iter()
            .zip(keyed)
            .filter(|(predicted, _)| !predicted.key);
        let mut savings: Vec<(u32, f32)> = pairs
            .map(|(p, k)| (p.change, p.bits - k.bits - 3.0))
            .collect();
        savings.sort_by_key(|&(change, _)| std::cmp::Reverse(change));
        let mut best = 0.005 * predicted.iter().map(|window| window.bits).sum::<f32>();
        (self.draft.header.restart_change, self.restart_share) = (u32::MAX, 0.0);
        let mut saved = 0.0;
        for (index, &(change, saving)) in savings.iter().enumerate().take(savings.len() / 4) {
            saved += saving;
            if saved > best {
                best = saved;
                self.draft.header.restart_change = change.saturating_sub(1);
                self.restart_share = (index + 1) as f64 / savings.len() as f64;
            }
        }
    }
}
