//! What the firmware, systemd-stub and Linux measure when a unified kernel image boots from a disk.

use aws_lc_rs::digest::{Algorithm, Context as Hash, SHA256, SHA384};
use cloister_attestation::{HexBytes, Register, Registers};
use memchr::memmem;
use serde::Serialize;

use super::image::{self, COMMAND_LINE, DISK, INITRAMFS, Image, KERNEL, UKI};
use super::pe::Program;
use super::{Target, gpt};
use crate::exit::{Context, Exit};

/// The stub whose steps are written out here. Later ones add to the initramfs, measure into RTMR2
/// themselves, and from 258 on load the kernel without the firmware.
const STUB: &str = "systemd-stub 252";
/// The sections that it measures, in its order.
const SECTIONS: [&str; 6] = [".linux", ".osrel", ".cmdline", ".initrd", ".splash", ".dtb"];
/// It would add these to the initramfs.
const UNSUPPORTED: [&str; 2] = [".pcrsig", ".pcrpkey"];

/// One extension of a register.
#[derive(Serialize)]
pub struct Event {
    register: Register,
    what: String,
    digest: HexBytes,
}

/// The events so far, and the registers that they give.
struct Log {
    algorithm: &'static Algorithm,
    registers: Registers,
    events: Vec<Event>,
}

/// The parts of a unified kernel image.
struct Uki<'a> {
    stub: Program<'a>,
    kernel: Program<'a>,
    sections: Vec<(&'static str, &'a [u8])>,
    /// The command line in UTF-16, with its terminator.
    options: Vec<u8>,
    initramfs: &'a [u8],
}

/// Every register that holds the workload but for the firmware's, and the events that give them.
pub fn predict(image: &Image, platform: Target) -> Result<(Registers, Vec<Event>), Exit> {
    let bytes = image.read(UKI)?;
    let uki = Uki::parse(&bytes, image)?;
    let log = match platform {
        Target::Azure => azure(&uki),
        _ => {
            let disk = image.path(DISK);
            tdx(&uki, &gpt::event(&image::open(&disk, u64::MAX)?).context(disk.display())?)
        }
    };
    Ok((log.registers, log.events))
}

/// RTMR1 gets what a TPM has in PCRs 2 to 6, and RTMR2 what it has in 8 to 15. This stub knows only
/// TPMs, so it measures nothing here.
fn tdx(uki: &Uki, partitions: &[u8]) -> Log {
    let [boot, kernel, unused] = [1, 2, 3].map(Register::Rtmr);
    let mut log = Log::new(&SHA384, &[unused]);
    log.start(boot);
    log.add(boot, "partition table", &[partitions]);
    log.programs(boot, uki);
    log.arguments(kernel, uki);
    log.action(boot, "Exit Boot Services Invocation");
    log.action(boot, "Exit Boot Services Returned with Success");
    log
}

/// PCRs 8, 12 and 13 stay zero unless somebody hands the stub a command line, credentials or
/// extensions.
fn azure(uki: &Uki) -> Log {
    let [boot, kernel, stub] = [4, 9, 11].map(Register::Pcr);
    let mut log = Log::new(&SHA256, &[8, 12, 13].map(Register::Pcr));
    log.start(boot);
    log.programs(boot, uki);
    for (name, contents) in &uki.sections {
        log.add(stub, &format!("name of {name}"), &[name.as_bytes(), &[0]]);
        log.add(stub, name, &[contents]);
    }
    log.arguments(kernel, uki);
    log
}

impl Log {
    fn new(algorithm: &'static Algorithm, unused: &[Register]) -> Self {
        let zeros = unused.iter().map(|&it| (it, HexBytes(vec![0; algorithm.output_len()])));
        Self { algorithm, registers: zeros.collect(), events: Vec::new() }
    }

    /// The firmware turns to its first boot option.
    fn start(&mut self, register: Register) {
        self.action(register, "Calling EFI Application from Boot Option");
        self.add(register, "separator", &[&[0; 4]]);
    }

    /// The firmware loads the image, and then the kernel for the stub.
    fn programs(&mut self, register: Register, uki: &Uki) {
        self.add(register, UKI, &uki.stub.hashed);
        self.add(register, KERNEL, &uki.kernel.hashed);
    }

    /// Linux measures what it was given.
    fn arguments(&mut self, register: Register, uki: &Uki) {
        self.add(register, COMMAND_LINE, &[&uki.options]);
        self.add(register, INITRAMFS, &[uki.initramfs]);
    }

    fn action(&mut self, register: Register, text: &str) {
        self.add(register, text, &[text.as_bytes()]);
    }

    fn add(&mut self, register: Register, what: &str, parts: &[&[u8]]) {
        let digest = self.hash(parts);
        let zeros = vec![0; digest.0.len()];
        let before = self.registers.get(&register).map_or(&zeros, |value| &value.0);
        let after = self.hash(&[before, &digest.0]);
        self.registers.insert(register, after);
        self.events.push(Event { register, what: what.into(), digest });
    }

    fn hash(&self, parts: &[&[u8]]) -> HexBytes {
        let mut hash = Hash::new(self.algorithm);
        parts.iter().for_each(|part| hash.update(part));
        hash.finish().as_ref().into()
    }
}

impl<'a> Uki<'a> {
    /// It must hold the files that lie beside it, since those are what people look into.
    fn parse(bytes: &'a [u8], image: &Image) -> Result<Self, Exit> {
        let beside = (image.read(KERNEL)?, image.command_line()?, image.read(INITRAMFS)?);
        Self::read(bytes, beside).context(image.path(UKI).display())
    }

    fn read(bytes: &'a [u8], beside: (Vec<u8>, String, Vec<u8>)) -> Result<Self, String> {
        let stub = Program::parse(bytes)?;
        let name = stub.section(".sdmagic")?.unwrap_or_default();
        if ![".", " ", "-"]
            .iter()
            .any(|end| memmem::find(name, format!("{STUB}{end}").as_bytes()).is_some())
        {
            return Err(format!("it does not start with {STUB}, and no other's steps are known"));
        }
        for name in UNSUPPORTED {
            if stub.section(name)?.is_some() {
                return Err(format!("it has a section {name}, whose effect is not predicted"));
            }
        }
        let mut sections = Vec::new();
        for name in SECTIONS {
            sections.extend(stub.section(name)?.map(|contents| (name, contents)));
        }
        let needed = |name| stub.section(name)?.ok_or(format!("it has no section {name}"));
        let (kernel, initramfs) = (needed(".linux")?, needed(".initrd")?);
        let text = image::command_line(needed(".cmdline")?)?;
        let same = [kernel == beside.0, text == beside.1, initramfs == beside.2];
        if let Some((name, _)) = [KERNEL, COMMAND_LINE, INITRAMFS].iter().zip(same).find(|it| !it.1)
        {
            return Err(format!("it holds another {name} than the folder; build the image again"));
        }
        let kernel = Program::parse(kernel).map_err(|fault| format!("its kernel: {fault}"))?;
        let options = text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect();
        Ok(Self { stub, kernel, sections, options, initramfs })
    }
}
