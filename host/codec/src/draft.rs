//! An encoder's parameters in a form that training can change.

use lenc_shared::Params;
use lenc_shared::params::{
    Channel, FloatScale, Header, Latent, Neighbour, Rule, Stage, Strip, Table, Tap,
};

macro_rules! draft {
    ($($field:ident: $record:ty,)*) => {
        /// Owns what a [`Params`] borrows.
        #[derive(Clone, Default)]
        pub(crate) struct Draft {
            pub header: Header,
            $(pub $field: Vec<$record>,)*
        }

        impl Draft {
            pub fn params(&self) -> Params<'_> {
                Params { header: &self.header, $($field: &self.$field,)* }
            }
        }

        impl From<Params<'_>> for Draft {
            fn from(params: Params) -> Self {
                Self { header: *params.header, $($field: params.$field.to_vec(),)* }
            }
        }
    };
}

draft! {
    channels: Channel,
    gains: u32,
    floats: FloatScale,
    stages: Stage,
    strips: Strip,
    weights: u32,
    whitening: i32,
    latents: Latent,
    rules: Rule,
    taps: Tap,
    neighbours: Neighbour,
    hidden_start: i16,
    hidden_carry: i8,
    hidden_weights: i8,
    tables: Table,
}

impl Draft {
    /// The words for a device, with their id filled in.
    pub fn to_words(&self) -> Vec<u32> {
        let with_id = |id| {
            let header = &Header { id, ..self.header };
            let mut words = Vec::new();
            Params {
                header,
                ..self.params()
            }
            .write(|word| words.push(word));
            words
        };
        with_id(self.params().link().encoder_id(&with_id(0)))
    }
}
