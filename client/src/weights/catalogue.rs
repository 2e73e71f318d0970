//! The built-in models, each pinned from its source files to the GGUF that is made of them.

use cloister_protocol::{Digest, Hex};

use super::WeightsError;
use super::convert::Encoding;
use super::hub::HubFile;

const DEFAULT: &str = "smollm2-1.7b-instruct";

const SMOLLM2_TOKENIZER: Digest =
    pin("9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c");
const SMOLLM2_TOKENIZER_CONFIG: Digest =
    pin("4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df");

static MODELS: [BuiltIn; 2] = [
    BuiltIn {
        name: DEFAULT,
        repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        revision: "31b70e2e869a7173562077fd711b654946d38674",
        config: pin("994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea"),
        tokenizer: SMOLLM2_TOKENIZER,
        tokenizer_config: SMOLLM2_TOKENIZER_CONFIG,
        tensors: pin("f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"),
        matrices: Encoding::Q4_0,
        gguf: pin("3401a2a32b5f3f4a2040c856078a24077f04e12d786dcac8f62a53e07ce7764c"),
    },
    BuiltIn {
        name: "smollm2-135m-instruct",
        repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
        revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        config: pin("8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a"),
        tokenizer: SMOLLM2_TOKENIZER,
        tokenizer_config: SMOLLM2_TOKENIZER_CONFIG,
        tensors: pin("5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"),
        matrices: Encoding::Q8_0,
        gguf: pin("173e4d25ce3afc81afa244af2ec7de500a4025536293b272c4e890ad44119c1f"),
    },
];

/// A model that Cloister knows how to fetch and convert.
pub(super) struct BuiltIn {
    name: &'static str,
    repository: &'static str,
    revision: &'static str,
    config: Digest,
    tokenizer: Digest,
    tokenizer_config: Digest,
    tensors: Digest,
    /// How the matrices of its layers are stored.
    pub matrices: Encoding,
    /// The hash of the converted file. Manifest digests cover it, so the converter's output must
    /// not change unnoticed.
    pub gguf: Digest,
}

impl BuiltIn {
    /// The model of this name, or the default one.
    pub fn named(name: Option<&str>) -> Result<&'static Self, WeightsError> {
        let name = name.unwrap_or(DEFAULT);
        let found = MODELS.iter().find(|model| model.name == name);
        found.ok_or_else(|| WeightsError::UnknownModel(name.into()))
    }

    /// The files that it is made from.
    pub fn files(&self) -> [HubFile<'static>; 4] {
        let Self { repository, revision, .. } = *self;
        [
            ("config.json", self.config),
            ("tokenizer.json", self.tokenizer),
            ("tokenizer_config.json", self.tokenizer_config),
            ("model.safetensors", self.tensors),
        ]
        .map(|(path, sha256)| HubFile { repository, revision, path, sha256 })
    }
}

/// The names, for a message.
pub(super) fn names() -> String {
    MODELS.each_ref().map(|model| model.name).join(", ")
}

#[allow(clippy::indexing_slicing, reason = "it runs at compile time, where a bad pin is an error")]
const fn pin(hex: &str) -> Digest {
    assert!(hex.len() == 64);
    let (mut bytes, mut at) = ([0; 32], 0);
    while at < hex.len() {
        let digit = hex.as_bytes()[at];
        let value = if digit.is_ascii_digit() { digit - b'0' } else { digit - b'a' + 10 };
        bytes[at / 2] = bytes[at / 2] * 16 + value;
        at += 1;
    }
    Hex(bytes)
}
