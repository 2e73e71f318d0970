//! Reports from real SEV-SNP machines go through the same checks as the simulator's.
#![cfg(test)]

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use cloister_attestation::{Evidence, Policy, Refusal};
use serde_json::Value;
use x509_parser::pem::Pem;

#[test]
#[ignore = "needs CLOISTER_EVIDENCE, a folder of reports from real machines"]
fn real_reports_pass_every_check_that_is_built() {
    let folder = PathBuf::from(std::env::var_os("CLOISTER_EVIDENCE").unwrap());
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(folder.join("cases.json")).unwrap()).unwrap();
    let cases: Vec<_> = cases.iter().filter(|case| case["signing_key"] == "vcek").collect();
    assert!(!cases.is_empty());

    for case in cases {
        let text = |key: &str| case[key].as_str().unwrap();
        let file = |name| std::fs::read(folder.join(text("name")).join(name)).unwrap();
        let chain: Vec<_> =
            Pem::iter_from_buffer(&file("chain.pem")).map(|pem| pem.unwrap().contents).collect();
        let [ask, ark] = chain.try_into().unwrap();
        let evidence =
            Evidence::Snp { report: file("report.bin"), vcek: file("vcek.der"), ask, ark };
        let policy = Policy { measurement: text("measurement").parse().unwrap(), simulator: None };
        let now = UNIX_EPOCH + Duration::from_secs(case["verify_at_unix"].as_u64().unwrap());

        let refused = policy.verify(&evidence, &text("report_data").parse().unwrap(), now);

        let mut expected = vec![Refusal::HardwareUnchecked];
        if case["debug"] == true {
            expected.insert(0, Refusal::Debug);
        }
        assert_eq!(refused.unwrap_err().reasons(), expected, "{}", text("name"));
    }
}
