//! Spark's generator of random numbers.

use super::hash;

/// What Scala's MurmurHash3 starts from for an array.
const ARRAY_SEED: u32 = 0x3c07_4a61;

/// The state of Spark's `XORShiftRandom`.
pub(crate) struct XorShift {
    state: u64,
    /// The second of the last pair of normal values, until it is used.
    spare_normal: Option<f64>,
}

impl XorShift {
    pub(crate) fn new(seed: i64) -> Self {
        let low = hash::bytes(&seed.to_be_bytes(), ARRAY_SEED);
        let high = hash::bytes(&seed.to_be_bytes(), low);
        Self {
            state: u64::from(high) << 32 | u64::from(low),
            spare_normal: None,
        }
    }

    /// A number of `count` random bits.
    pub(crate) fn bits(&mut self, count: u32) -> u64 {
        self.state ^= self.state << 21;
        self.state ^= self.state >> 35;
        self.state ^= self.state << 4;
        self.state & ((1 << count) - 1)
    }

    /// A number from 0 up to 1.
    pub(crate) fn fraction(&mut self) -> f64 {
        let high = self.bits(26);
        let low = self.bits(27);
        (high << 27 | low) as f64 / (1u64 << 53) as f64
    }

    /// A value of the standard normal distribution, by Marsaglia's polar method.
    pub(crate) fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare_normal.take() {
            return spare;
        }
        loop {
            let x = 2.0 * self.fraction() - 1.0;
            let y = 2.0 * self.fraction() - 1.0;
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                let scale = (-2.0 * libm::log(square) / square).sqrt();
                self.spare_normal = Some(y * scale);
                return x * scale;
            }
        }
    }
}
