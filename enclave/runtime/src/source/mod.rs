//! Where the enclave's evidence comes from. A verifier sees which source it was, so the operator
//! gains nothing by choosing another.

#[cfg(feature = "simulator")]
mod simulated;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use clap::ArgGroup;
use cloister_attestation::device::{Agent, AzureVtpm, Tsm};
use cloister_attestation::{Attester, Hex, NoEvidence};

use crate::StartError;

const HARDWARE: [&str; 3] = ["tsm", "agent", "vtpm"];

/// Exactly one is named: a guess could fall back on a source that the owner did not mean.
#[derive(clap::Args)]
#[command(group = ArgGroup::new("source").required(true).args(HARDWARE))]
pub struct Source {
    /// Get evidence from the kernel, through configfs-tsm.
    #[arg(long)]
    tsm: bool,
    /// Get evidence from the attestation agent of Confidential Containers, at a loopback address
    /// (127.0.0.1:8006 if none is given).
    #[arg(long, value_name = "ADDR")]
    agent: Option<Option<SocketAddr>>,
    /// Get evidence from the virtual TPM of an Azure confidential VM.
    #[arg(long, value_name = "DEVICE", num_args = 0..=1, default_missing_value = AzureVtpm::DEVICE)]
    vtpm: Option<PathBuf>,
    /// With --vtpm on TDX, the instance metadata service that turns a report into a quote.
    #[arg(long, value_name = "URL", default_value = AzureVtpm::QUOTE_SERVICE)]
    #[arg(conflicts_with_all = ["tsm", "agent"])]
    quote_service: String,
    #[cfg(feature = "simulator")]
    #[command(flatten)]
    simulated: simulated::Simulated,
}

impl Source {
    /// The source, once it has shown that it works.
    pub fn open(&self) -> Result<Arc<dyn Attester>, StartError> {
        let attester = self.chosen()?;
        // No connection hashes to this, so the report is of use to nobody. Zeros would prove less:
        // the report that Azure's paravisor makes at boot has them already.
        tokio::task::block_in_place(|| attester.attest(&Hex([0xFF; 64])))?;
        Ok(attester)
    }

    /// Whether it is not hardware. Evidence cannot say so, since the host brings its certificates.
    pub fn is_simulated(&self) -> bool {
        !self.tsm && self.agent.is_none() && self.vtpm.is_none()
    }

    fn chosen(&self) -> Result<Arc<dyn Attester>, StartError> {
        #[cfg(feature = "simulator")]
        if let Some(simulator) = self.simulated.open()? {
            return Ok(simulator);
        }
        Ok(match self {
            Self { tsm: true, .. } => Arc::new(Tsm::new(Tsm::REPORTS, Tsm::EVENT_LOG)),
            Self { agent: Some(at), .. } => Arc::new(Agent::new(at.unwrap_or(Agent::ADDRESS))?),
            Self { vtpm: Some(tpm), .. } => Arc::new(AzureVtpm::new(tpm, &self.quote_service)?),
            _ => return Err(NoEvidence("no source is named".into()).into()),
        })
    }
}
