//! What differs between AMD's processor generations.

use crate::Fingerprint;

/// AMD's certificate extensions lie under this object identifier.
pub(crate) const EXTENSIONS: [u64; 8] = [1, 3, 6, 1, 4, 1, 3704, 1];
pub(crate) const PRODUCT_NAME: &[u64] = &[2];
pub(crate) const HARDWARE_ID: &[u64] = &[4];

/// A generation with a root of its own. Siena and Bergamo count as Genoa.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Product {
    Milan,
    Genoa,
    Turin,
}

/// One separately versioned part of the firmware.
pub(crate) struct Component {
    /// The extension that certifies its level.
    pub extension: &'static [u64],
    byte: usize,
}

const BEFORE_TURIN: [Component; 4] = [
    Component { extension: &[3, 1], byte: 0 }, // boot loader
    Component { extension: &[3, 2], byte: 1 }, // TEE
    Component { extension: &[3, 3], byte: 6 }, // SNP
    Component { extension: &[3, 8], byte: 7 }, // microcode
];

const TURIN: [Component; 5] = [
    Component { extension: &[3, 9], byte: 0 }, // FMC
    Component { extension: &[3, 1], byte: 1 },
    Component { extension: &[3, 2], byte: 2 },
    Component { extension: &[3, 3], byte: 3 },
    Component { extension: &[3, 8], byte: 7 },
];

impl Product {
    /// What the simulator poses as.
    pub const SIMULATED: Self = Self::Milan;

    /// The product whose AMD root key certificate has this fingerprint.
    pub fn of_root(root: Fingerprint) -> Option<Self> {
        match root.to_string().as_str() {
            "69d063b45344d26a2e94e1f4210de49ef555308287d4c174445c95639a540bcd" => Some(Self::Milan),
            "4c6598d19c18719c5dfd4a7d335f674e5bfe1d8f800cea2cf270c10d103db2f1" => Some(Self::Genoa),
            "1f084161a44bb6d93778a904877d4819cafa5d05ef4193b2ded9dd9c73dd3f6a" => Some(Self::Turin),
            _ => None,
        }
    }

    pub fn of_cpuid(family_and_model: [u8; 2]) -> Option<Self> {
        match family_and_model {
            [0x19, 0x00..=0x0F] => Some(Self::Milan),
            [0x19, 0x10..=0x1F | 0xA0..=0xAF] => Some(Self::Genoa),
            [0x1A, 0x00..=0x1F] => Some(Self::Turin),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Milan => "Milan",
            Self::Genoa => "Genoa",
            Self::Turin => "Turin",
        }
    }

    pub fn components(self) -> &'static [Component] {
        match self {
            Self::Milan | Self::Genoa => &BEFORE_TURIN,
            Self::Turin => &TURIN,
        }
    }

    /// How many bytes of a report's chip id are in use.
    pub fn chip_id_len(self) -> usize {
        match self {
            Self::Milan | Self::Genoa => 64,
            Self::Turin => 8,
        }
    }
}

impl Component {
    pub fn level(&self, tcb: [u8; 8]) -> u8 {
        (u64::from_le_bytes(tcb) >> (8 * self.byte)) as u8
    }
}
