//! Binary numbers, as FITS and `.npy` store them.

/// A type of number and its size: 1 to 8 bytes for integers.
#[derive(Clone, Copy)]
pub enum Scalar {
    Signed(usize),
    Unsigned(usize),
    F32,
    F64,
}

#[derive(Clone, Copy)]
pub enum ByteOrder {
    Big,
    Little,
}

/// Integers stay exact, because catalogue ids need more than the 53 bits of a float.
#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Scalar {
    pub fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) => size,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The number at the start of `bytes`.
    pub fn decode(self, bytes: &[u8], order: ByteOrder) -> Number {
        let bytes = bytes[..self.size()].iter();
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits = match order {
            ByteOrder::Big => bytes.fold(0, append),
            ByteOrder::Little => bytes.rev().fold(0, append),
        };
        match self {
            Self::Signed(size) => {
                let unused = 64 - 8 * size;
                Number::Integer(((bits << unused) as i64 >> unused).into())
            }
            Self::Unsigned(_) => Number::Integer(bits.into()),
            Self::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Number::Float(f64::from_bits(bits)),
        }
    }
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// The number as an id; empty if it is missing.
    pub fn to_label(self) -> String {
        match self {
            Self::Integer(integer) => integer.to_string(),
            Self::Float(float) if float.is_nan() => String::new(),
            Self::Float(float) => float.to_string(),
        }
    }
}
