//! For tests: Azure's paravisor, played around a real `swtpm`. As OpenHCL does, it watches the
//! guest's commands and renews the report when a read of it begins. Its own commands go through
//! tpm2-tools, which share no code with the attester.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::AzureVtpm;
use crate::device::fixtures::{Server, ok};
use crate::reader::field;
use crate::simulator::Simulator;
use crate::{Hex, Register, Registers};

/// Azure's index has 2600 or 2900 bytes, which is more than swtpm allows. This too takes several
/// reads, of which the last is short.
const REPORT_LEN: usize = 2000;

pub struct Paravisor {
    pub vm: Simulator,
    modulus: Vec<u8>,
    folder: TempDir,
    swtpm: Mutex<Child>,
}

/// A command of the guest's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Asked {
    ReportFrom(u16),
    Quote,
    Pcrs,
    Other,
}

/// What is done with it.
pub enum Then {
    /// As on Azure, when the rate limit does not bite.
    Serve,
    /// Pass it to the TPM, and do not renew the report.
    Pass,
    /// Send these bytes in place of the TPM's response, and with `true` hang up.
    Answer(Vec<u8>, bool),
}

impl Paravisor {
    pub fn boot(vm: Simulator) -> Arc<Self> {
        let folder = tempfile::tempdir().unwrap();
        let options = "socket --tpm2 --tpmstate dir=. --flags not-need-init,startup-clear \
                       --server type=unixio,path=tpm --ctrl type=unixio,path=tpm.ctrl";
        let mut swtpm = Command::new("swtpm");
        swtpm.args(options.split(' ')).current_dir(&folder).stderr(Stdio::null());
        let swtpm = swtpm.stdout(Stdio::null()).spawn().expect("run scripts/setup --tests").into();
        let mut this = Self { vm, modulus: Vec::new(), folder, swtpm };
        while ["tpm", "tpm.ctrl"].iter().any(|name| UnixStream::connect(this.path(name)).is_err()) {
            assert_eq!(this.swtpm.lock().unwrap().try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(10));
        }

        this.tool(
            "createprimary -C e -G rsa2048:rsassa-sha256:null -c key \
             -a fixedtpm|fixedparent|sensitivedataorigin|userwithauth|noda|restricted|sign",
        );
        this.tool("evictcontrol -c key 0x81000003");
        this.tool("flushcontext -t");
        let public = String::from_utf8(this.tool("readpublic -c 0x81000003")).unwrap();
        let modulus = public.lines().find_map(|line| line.strip_prefix("rsa: "));
        this.modulus = hex::decode(modulus.unwrap()).unwrap();
        let attributes = "ppwrite|ownerread|platformcreate|no_da";
        this.tool(&format!("nvdefine -C p -s {REPORT_LEN} -a {attributes} 0x1400001"));
        this.publish(&[]);
        [4, 11, 23].into_iter().for_each(|pcr| this.extend(pcr));
        Arc::new(this)
    }

    /// An attester in the guest. `watch` sees each of its commands first.
    pub fn guest(
        self: &Arc<Self>,
        watch: impl FnMut(&Self, Asked) -> Then + Send + 'static,
    ) -> AzureVtpm {
        AzureVtpm::new(self.device(watch), &self.quote_service().url()).unwrap()
    }

    pub fn device(
        self: &Arc<Self>,
        mut watch: impl FnMut(&Self, Asked) -> Then + Send + 'static,
    ) -> PathBuf {
        let device = tempfile::tempdir_in(&self.folder).unwrap().keep().join("device");
        let (listener, this) = (UnixListener::bind(&device).unwrap(), Arc::downgrade(self));
        thread::spawn(move || {
            for mut guest in listener.incoming().map(Result::unwrap) {
                while let Some(command) = message(&mut guest) {
                    let (response, hangs_up) = this.upgrade().unwrap().answer(&command, &mut watch);
                    if guest.write_all(&response).is_err() || hangs_up {
                        break;
                    }
                }
            }
        });
        device
    }

    /// Quotes the TD report that was published last, and no other.
    pub fn quote_service(&self) -> Server {
        let (report, quote) = (self.path("report"), self.path("quote"));
        Server::start(move |request| {
            assert!(request.head.starts_with("POST /acc/tdquote "));
            assert!(request.head.contains("content-type: application/json\r\n"));
            let body: Value = serde_json::from_slice(&request.body).unwrap();
            let td_report = &fs::read(&report).unwrap()[32..][..1024];
            assert_eq!(body, json!({ "report": URL_SAFE_NO_PAD.encode(td_report) }));
            ok(json!({ "quote": URL_SAFE_NO_PAD.encode(fs::read(&quote).unwrap()) }))
        })
    }

    pub fn renew(&self) {
        self.publish(&self.tool("nvread -C o -s 64 0x1400002"));
    }

    pub fn extend(&self, pcr: u8) {
        self.tool(&format!("pcrextend {pcr}:sha256={}", Hex([pcr; 32])));
    }

    pub fn pcrs(&self) -> Registers {
        self.tool("pcrread sha256 -o pcrs");
        let values = fs::read(self.path("pcrs")).unwrap();
        (0..).map(Register::Pcr).zip(values.chunks(32).map(Into::into)).collect()
    }

    pub fn tool(&self, line: &str) -> Vec<u8> {
        let mut tool = Command::new("tpm2");
        tool.args(line.split(' ')).args(["--tcti", "swtpm:path=tpm"]).current_dir(&self.folder);
        let output = tool.output().expect("run scripts/setup --tests");
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn answer(
        &self,
        command: &[u8],
        watch: &mut impl FnMut(&Self, Asked) -> Then,
    ) -> (Vec<u8>, bool) {
        let asked = match u32::from_be_bytes(field(command, 6)) {
            0x14E => Asked::ReportFrom(u16::from_be_bytes(*command.last_chunk().unwrap())),
            0x158 => Asked::Quote,
            0x17E => Asked::Pcrs,
            _ => Asked::Other,
        };
        match watch(self, asked) {
            Then::Answer(response, hangs_up) => return (response, hangs_up),
            Then::Serve if asked == Asked::ReportFrom(0) => self.renew(),
            Then::Serve | Then::Pass => {}
        }
        // swtpm serves one connection at a time, and the tools need theirs.
        let mut tpm = UnixStream::connect(self.path("tpm")).unwrap();
        tpm.write_all(command).unwrap();
        (message(&mut tpm).unwrap(), false)
    }

    fn publish(&self, user_data: &[u8]) {
        let (report, evidence) =
            self.vm.hcl_report(&self.modulus, &Hex(field(user_data, 0))).unwrap();
        fs::write(self.path("report"), &report[..REPORT_LEN]).unwrap();
        fs::write(self.path("quote"), evidence.statement.report).unwrap();
        self.tool("nvwrite -C p -i report 0x1400001");
    }
}

impl Drop for Paravisor {
    fn drop(&mut self) {
        let swtpm = self.swtpm.get_mut().unwrap();
        let _ = swtpm.kill().and_then(|()| swtpm.wait());
    }
}

/// One command or response.
fn message(stream: &mut UnixStream) -> Option<Vec<u8>> {
    let mut message = vec![0; 6];
    stream.read_exact(&mut message).ok()?;
    message.resize(u32::from_be_bytes(field(&message, 2)) as usize, 0);
    stream.read_exact(&mut message[6..]).ok()?;
    Some(message)
}
