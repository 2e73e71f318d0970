//! The kernel's command line, which holds all of the guest's settings.

use std::fs;

use crate::{Failed, cannot};

/// OVMF adds this when it boots a kernel directly: at the start or at the end, by its version.
const FROM_FIRMWARE: &str = "initrd=initrd";

/// The command line that the image was built with, and that the kernel was started with.
pub struct CommandLine(String);

impl CommandLine {
    pub fn read() -> Result<Self, Failed> {
        let read = |path| fs::read_to_string(path).map_err(cannot(format!("read {path}")));
        Self::check(read("/cmdline")?, &read("/proc/cmdline")?)
    }

    /// Firmware lets the host replace the command line of a unified kernel image. The evidence
    /// would show that, but only to a client that checks the right register.
    fn check(built: String, given: &str) -> Result<Self, Failed> {
        let given = given.split_ascii_whitespace().filter(|&word| word != FROM_FIRMWARE);
        if !given.eq(built.split_ascii_whitespace()) {
            return Err(cannot("start")("the kernel's command line is not the image's own"));
        }
        Ok(Self(built))
    }

    pub fn wants_dhcp(&self) -> bool {
        self.0.split_ascii_whitespace().any(|word| word == "cloister.dhcp")
    }

    /// Those for the enclave.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace().skip_while(|&word| word != "--").skip(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUILT: &str = "quiet -- --tsm";

    #[test]
    fn what_the_firmware_adds_does_not_reach_the_enclave() {
        for given in
            ["quiet -- --tsm\n", "initrd=initrd quiet -- --tsm\n", "quiet -- --tsm initrd=initrd\n"]
        {
            let line = CommandLine::check(BUILT.into(), given).unwrap();
            assert_eq!(line.arguments().collect::<Vec<_>>(), ["--tsm"]);
        }
    }

    #[test]
    fn refuses_a_word_more_or_less() {
        for given in ["", "-- --tsm", "quiet A=1 -- --tsm", "quiet -- --tsm initrd=other"] {
            assert!(CommandLine::check(BUILT.into(), given).is_err(), "{given}");
        }
    }
}
