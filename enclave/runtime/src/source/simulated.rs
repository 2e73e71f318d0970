//! The simulator as a source of evidence. A production image is built without it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cloister_attestation::simulator::{self, Simulator};
use cloister_attestation::{Attester, Made, NoEvidence, ReportData};
use cloister_protocol::stored;

use super::HARDWARE;
use crate::StartError;

// The options conflict with the hardware's. To require `--simulator` would not do: clap waives that
// once another source is given.
#[derive(clap::Args)]
pub struct Simulated {
    /// Get evidence from this simulated chip.
    #[arg(long, value_name = "FILE", group = "source", conflicts_with = "quote_service")]
    simulator: Option<PathBuf>,
    /// Simulate a VM in debug mode, which every verifier refuses.
    #[arg(long, conflicts_with_all = HARDWARE)]
    simulate_debug: bool,
    /// Simulate hardware that takes this long over each report, such as 1s.
    #[arg(long, value_name = "TIME", conflicts_with_all = HARDWARE)]
    #[arg(value_parser = humantime::parse_duration)]
    simulate_report_time: Option<Duration>,
}

/// A simulator that takes as long as hardware.
struct Slow(Simulator, Duration);

impl Simulated {
    /// The simulator, if one is named.
    pub fn open(&self) -> Result<Option<Arc<dyn Attester>>, StartError> {
        let Some(chip) = &self.simulator else { return Ok(None) };
        let chip = fs::read(chip).map_err(|error| StartError::Io("read the chip", error))?;
        let program = File::open("/proc/self/exe")
            .and_then(simulator::measure)
            .map_err(|error| StartError::Io("measure this program", error))?;
        let chip = stored::decode(simulator::Chip::FORMAT, &chip)?;
        let simulator = Simulator { chip, program, debug: self.simulate_debug };
        Ok(Some(match self.simulate_report_time {
            Some(time) => Arc::new(Slow(simulator, time)),
            None => Arc::new(simulator),
        }))
    }
}

impl Attester for Slow {
    fn attest(&self, data: &ReportData) -> Result<Made, NoEvidence> {
        std::thread::sleep(self.1);
        self.0.attest(data)
    }
}
