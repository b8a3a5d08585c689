//! The range coder spends what its tables say, and no more.

use fastrand::Rng;
use lenc_shared::Params;
use lenc_shared::quantiser::class_range;

use crate::support::*;

#[test]
fn the_payload_is_within_two_percent_of_its_ideal_length() {
    let random = &mut Rng::with_seed(1);
    for share in [0.99, 0.9, 0.6, 0.3] {
        let table = geometric(share);
        let words = identity(256, table, false);
        let params = Params::parse(&words).unwrap();
        let mut ideal_bits = 0.0;
        let mut sample = || {
            let draw = random.u16(..).max(table.above[22]);
            let class = table.above.iter().position(|&odds| odds <= draw).unwrap();
            let top = class
                .checked_sub(1)
                .map_or(65536.0, |c| table.above[c].into());
            let (least, open) = class_range(class);
            ideal_bits += (65536.0 / (top - f64::from(table.above[class]))).log2();
            ideal_bits += f64::from(open + u32::from(class > 0));
            let magnitude = (least + random.u32(..1 << open)) as i32;
            STEP * magnitude * [1, -1][random.usize(..2)]
        };
        let samples: Vec<i32> = (0..256 * 400).map(|_| sample()).collect();
        let packets = encode(params, FILLED, &samples);

        let latents = read(params, &packets).into_iter().flat_map(|(_, all)| all);
        assert!(latents.eq(samples.iter().map(|sample| sample * 64 / STEP)));
        let overhead = params.link().overhead();
        let payload: usize = packets.iter().map(|wire| wire.len() - overhead).sum();
        // Modes, and the ends of segments, count against the coder.
        let ratio = 8.0 * payload as f64 / ideal_bits;
        println!("{:.3} bits a symbol: {ratio:.4}", ideal_bits / 102_400.0);
        assert!((1.0..1.02).contains(&ratio), "{ratio}");
    }
}
