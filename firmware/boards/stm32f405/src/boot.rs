//! The boot id.

use stm32f4xx_hal::pac::RNG;
use stm32f4xx_hal::rcc::{Enable, Rcc};

/// Some milliseconds, where the PLL locks in a fraction of one. QEMU has neither PLL nor generator.
const PATIENCE_POLLS: u32 = 10_000;

/// A byte from the random number generator, which runs on the PLL's 48 MHz.
pub fn random_id(rng: RNG, rcc: &mut Rcc) -> u8 {
    let pll_was_on = rcc.cr().read().pllon().bit();
    if !pll_was_on {
        // As after a reset, it makes 48 MHz from the internal oscillator.
        rcc.pllcfgr().reset();
        rcc.cr().modify(|_, w| w.pllon().set_bit());
    }
    (0..PATIENCE_POLLS).find(|_| rcc.cr().read().pllrdy().bit());
    RNG::enable(rcc);
    rng.cr().write(|w| w.rngen().set_bit());
    (0..PATIENCE_POLLS).find(|_| rng.sr().read().drdy().bit());
    let id = rng.dr().read().bits() as u8;
    rng.cr().reset();
    rcc.cr().modify(|_, w| w.pllon().bit(pll_was_on));
    id
}
