//! Checks of what it takes to run a confidential VM, and to be one.

use rustix::fs::{Access, access};

use super::{Finding, Machine};

const QEMU: &str = "qemu-system-x86_64";

/// A kind of confidential VM, as its host sees it.
struct Technology {
    name: &'static str,
    /// KVM's switch, under /sys/module.
    parameter: &'static str,
    /// The first QEMU that launches it.
    qemu: (u32, u32),
}

const TECHNOLOGIES: [Technology; 2] = [
    Technology { name: "SEV-SNP", parameter: "kvm_amd/parameters/sev_snp", qemu: (9, 1) },
    Technology { name: "TDX", parameter: "kvm_intel/parameters/tdx", qemu: (10, 1) },
];

pub async fn host(machine: &Machine) -> Vec<Finding> {
    let is_on = |it: &&Technology| {
        matches!(machine.read(format!("/sys/module/{}", it.parameter)).as_deref(), Some("Y" | "1"))
    };
    let technology = TECHNOLOGIES.iter().find(is_on);
    let switched_on = match technology {
        Some(it) => Finding::ok("confidential VMs", format_args!("KVM has {} on", it.name)),
        None => Finding::lacks(
            "confidential VMs",
            "KVM has neither SEV-SNP nor TDX on",
            "switch one on in the machine's firmware, and boot Linux 6.11 or later for SEV-SNP, or \
             6.16 with kvm_intel.tdx=1; beside a cloud's VM, check --for relay",
        ),
    };
    let kvm = "switch virtualisation on in the machine's firmware, and load kvm_amd or kvm_intel";
    let mut findings = vec![device(machine, "KVM", "/dev/kvm", kvm), switched_on];
    if technology.is_some_and(|it| it.name == "SEV-SNP") {
        findings.push(device(machine, "secure processor", "/dev/sev", "run `modprobe ccp`"));
    }
    findings.push(qemu(machine, technology).await);
    findings.push(device(machine, "vsock", "/dev/vhost-vsock", "run `modprobe vhost_vsock`"));
    findings
}

pub fn evidence(machine: &Machine) -> Finding {
    let driver = ["/dev/sev-guest", "/dev/tdx_guest"].into_iter().find(|it| machine.has(it));
    let is_hyper_v = machine.has("/sys/bus/vmbus") && machine.has("/dev/tpmrm0");
    match driver {
        Some(driver) if machine.has("/sys/kernel/config/tsm/report") => {
            Finding::ok("evidence", format_args!("configfs-tsm over {driver}; use --tsm"))
        }
        Some(driver) => Finding::lacks(
            "evidence",
            format_args!("there is {driver}, but no configfs-tsm"),
            "boot Linux 6.7 or later, and run `mount -t configfs none /sys/kernel/config`",
        ),
        None if is_hyper_v => Finding::note(
            "evidence",
            "a TPM under Hyper-V, which gives evidence only in a confidential VM",
            "on Azure, create the VM with the security type ConfidentialVM, and use --vtpm",
        ),
        None => Finding::lacks(
            "evidence",
            "there is no driver for SEV-SNP or TDX, and no TPM of Azure's",
            "in a confidential VM, run `modprobe sev-guest` or `modprobe tdx-guest`",
        ),
    }
}

/// It asks the kernel whether the device could be opened, and does not open it.
fn device(machine: &Machine, check: &'static str, path: &str, remedy: &str) -> Finding {
    match access(machine.at(path), Access::READ_OK | Access::WRITE_OK) {
        Ok(()) => Finding::ok(check, path),
        Err(_) if machine.has(path) => Finding::lacks(
            check,
            format_args!("this user may not use {path}"),
            "join the group that owns it, usually kvm",
        ),
        Err(_) => Finding::lacks(check, format_args!("there is no {path}"), remedy),
    }
}

async fn qemu(machine: &Machine, technology: Option<&Technology>) -> Finding {
    let Technology { name, qemu: oldest @ (major, minor), .. } =
        technology.unwrap_or(&TECHNOLOGIES[0]);
    let remedy =
        format!("{name} needs QEMU {major}.{minor} or later; Debian calls it qemu-system-x86");
    let Some(program) = machine.find(QEMU) else {
        return Finding::lacks("QEMU", format_args!("{QEMU} is not on the PATH"), remedy);
    };
    let version = machine.version(&program).await.unwrap_or("unknown".into());
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    match numbers.next().zip(numbers.next()).is_some_and(|found| found >= *oldest) {
        true => Finding::ok("QEMU", format_args!("version {version}")),
        false => Finding::lacks("QEMU", format_args!("its version is {version}"), remedy),
    }
}
