//! Files that an earlier lenc wrote mean the same today.

use std::fs;

use lenc_recording::{ReadOptions, Recording};

use crate::kinds::{Kind, rmse};
use crate::support::{assert_truthful, missing};

#[test]
fn frozen_samples_encode_to_the_frozen_stream_which_decodes_to_its_recorded_error() {
    for kind in Kind::ALL {
        let model = kind.frozen();
        assert!(kind.describes(&model), "{kind:?}");
        let samples = Recording::read(&kind.frozen_path("npy"), &ReadOptions::default()).unwrap();
        let (values, stream) = (
            samples.values,
            fs::read(kind.frozen_path("stream")).unwrap(),
        );
        assert!(model.encode(&values).unwrap() == stream, "{kind:?}");

        let (decoded, report) = model.decode(&stream).unwrap();
        assert_eq!(missing(&values, &decoded), missing(&values, &values));
        assert_truthful(&model, &values, &decoded);
        assert!((1..report.windows / 2).contains(&report.plain_windows));
        let recorded = fs::read_to_string(kind.frozen_path("rmse")).unwrap();
        // The network's floats differ a little between processors.
        let ratio = rmse(&values, &decoded) / recorded.trim().parse::<f64>().unwrap();
        assert!((ratio - 1.0).abs() < 0.005, "{kind:?}: {ratio}");
    }
}
