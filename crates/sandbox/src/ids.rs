//! Identifiers that repeat for one seed.

pub struct Ids(fastrand::Rng);

impl Ids {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    fn draw(&mut self, alphabet: &[u8], length: usize) -> String {
        (0..length).filter_map(|_| self.0.choice(alphabet)).map(|byte| char::from(*byte)).collect()
    }

    pub fn hex(&mut self, length: usize) -> String {
        self.draw(b"0123456789abcdef", length)
    }

    pub fn upper(&mut self, length: usize) -> String {
        self.draw(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", length)
    }

    pub fn digits(&mut self, length: usize) -> String {
        self.draw(b"0123456789", length)
    }

    pub fn uuid(&mut self) -> String {
        uuid::Builder::from_random_bytes(self.0.u128(..).to_be_bytes()).into_uuid().to_string()
    }

    /// An EC2 identifier, such as `vpc-0123456789abcdef0`.
    pub fn resource(&mut self, prefix: &str) -> String {
        format!("{prefix}-0{}", self.hex(16))
    }

    /// A number below `bound`, which must not be zero.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0.usize(..bound)
    }
}
