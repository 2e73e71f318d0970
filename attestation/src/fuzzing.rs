//! The parsers behind a signature, and those of a device's answers, for `fuzz/`.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;

use crate::azure::hcl::HclReport;
use crate::azure::tpm_quote::TpmQuote;
use crate::device::vtpm::response;
use crate::device::{agent, tsm, vtpm};
use crate::reader::field;
use crate::tdx::pck::{self, Machine};
use crate::tdx::quote::Quote;
use crate::tdx::tcb::{QeIdentity, TcbInfo};
use crate::x509::{self, Certificate};
use crate::{Collateral, Evidence, Hex, Made, Part, snp, tdx};

/// A number chooses among these.
#[derive(Clone, Copy, strum::FromRepr, strum::EnumCount)]
#[repr(u8)]
enum Parser {
    SnpReport,
    Quote,
    PckExtension,
    TcbInfo,
    QeIdentity,
    EventLog,
    HclReport,
    TpmQuote,
    CertificateTable,
    Agent,
    QuoteService,
    TpmResponse,
}

/// Gives the `parts` of an input to a parser. A panic is a fault.
pub fn parse(parser: u8, parts: &[&[u8]]) -> Option<()> {
    let bytes = *parts.first()?;
    match Parser::from_repr(parser % <Parser as strum::EnumCount>::COUNT as u8)? {
        Parser::SnpReport => {
            let (report, certificate) = bytes.split_at_checked(snp::report::LEN)?;
            let data = Hex(field(report, snp::report::at::DATA));
            Made::snp(report.into(), &[certificate], &data).ok().map(drop)
        }
        Parser::Quote => tdx::wanted(&Quote::parse(bytes).ok()?).ok().map(drop),
        Parser::PckExtension => Machine::parse(bytes).map(drop),
        Parser::TcbInfo => {
            let &[quote, machine, json] = parts else { return None };
            let (body, machine) = (Quote::parse(quote).ok()?.body, Machine::parse(machine)?);
            let info: TcbInfo = serde_json::from_slice(json).ok()?;
            info.rate(&machine, &body, body.field(0)).ok().map(drop)
        }
        Parser::QeIdentity => {
            let (report, json) = bytes.split_at_checked(tdx::quote::QE_REPORT_LEN)?;
            serde_json::from_slice::<QeIdentity>(json).ok()?.rate(report).ok().map(drop)
        }
        Parser::EventLog => tdx::event_log::replay(bytes, [[0; 48]; 4]).ok().map(drop),
        Parser::HclReport => {
            HclReport::parse(bytes).ok()?.claims().ok()?.attestation_key().ok().map(drop)
        }
        Parser::TpmQuote => TpmQuote::parse(bytes).ok().map(drop),
        Parser::CertificateTable => tsm::certificates::signing_keys(bytes).ok().map(drop),
        Parser::Agent => agent::answer::read(bytes, &Hex([0; 64])).ok().map(drop),
        Parser::QuoteService => vtpm::quote_service::read(bytes).ok().map(drop),
        Parser::TpmResponse => {
            let parameters = response::parameters(bytes).unwrap_or(bytes);
            let _ = (response::announced_len(bytes), response::nv_size(parameters));
            let _ = (response::nv_data(parameters, 4), response::quote(parameters));
            response::pcr_values(parameters, &[0]).ok().map(drop)
        }
    }
}

/// Well-formed inputs to start from, made of the parts of `evidence`.
pub fn seeds(evidence: &Evidence) -> Option<Vec<(u8, Vec<Vec<u8>>)>> {
    let (statement, mut seeds) = (&evidence.statement, Vec::new());
    let mut add = |parser: Parser, parts: &[&[u8]]| {
        seeds.push((parser as u8, parts.iter().map(|part| part.to_vec()).collect()));
    };
    add(Parser::TpmResponse, &[b"\x80\x02\0\0\0\x14\0\0\0\0\0\0\0\x06\0\x04data"]);
    match &evidence.collateral {
        Collateral::Amd(amd) => {
            let entry = [&[0x63; 16][..], &[48, 0, 0, 0, 4, 0, 0, 0], &[0; 24], b"cert"].concat();
            add(Parser::SnpReport, &[&[&statement.report[..], &amd.certificate].concat()]);
            add(Parser::CertificateTable, &[&entry]);
        }
        Collateral::Intel(intel) => {
            let (report, quote) = (&statement.report, Quote::parse(&statement.report).ok()?);
            let [certificate, _, _] = x509::chain(quote.pck_chain, Part::Pck).ok()?;
            let machine =
                Certificate::parse(&certificate, Part::Pck).ok()?.extension(&pck::EXTENSION)?;
            let answer = |quote: String| json!({ "quote": quote }).to_string();
            add(Parser::Quote, &[report]);
            add(Parser::PckExtension, &[machine]);
            add(Parser::TcbInfo, &[report, machine, intel.tcb_info.as_bytes()]);
            add(Parser::QeIdentity, &[&[quote.qe_report, intel.qe_identity.as_bytes()].concat()]);
            add(Parser::Agent, &[answer(STANDARD.encode(report)).as_bytes()]);
            add(Parser::QuoteService, &[answer(URL_SAFE_NO_PAD.encode(report)).as_bytes()]);
        }
    }
    statement.event_log.iter().for_each(|log| add(Parser::EventLog, &[log]));
    if let Some(vtpm) = &statement.vtpm {
        add(Parser::HclReport, &[&vtpm.hcl_report]);
        add(Parser::TpmQuote, &[&vtpm.quote]);
    }
    Some(seeds)
}
