//! Gives the kernel what the enclave needs, and then takes away every way out but the link.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use rustix::io::Errno;
use rustix::mount::{MountFlags, mount_remount};
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::system::finit_module;
use rustix::termios::{self, ControlModes, LocalModes, OptionalActions};

use crate::{Failed, cannot};

const SETTINGS: [(&str, &str); 5] = [
    ("modules_disabled", "1"),
    ("kexec_load_disabled", "1"),
    ("io_uring_disabled", "2"),
    // A break on the serial line would otherwise print the registers.
    ("sysrq", "0"),
    // So would a crash. At level 0 not even a panic is shown.
    ("printk", "0"),
];

/// Mounts the kernel's own file systems.
pub fn mount() -> Result<(), Failed> {
    mount_at("/dev", "devtmpfs")?;
    mount_at("/proc", "proc")?;
    mount_at("/sys", "sysfs")?;
    mount_at("/sys/kernel/security", "securityfs")
}

/// Loads all that the image has, in the order of their names.
pub fn load_modules() -> Result<(), Failed> {
    let mut files = list("/")?;
    files.sort();
    for path in files.iter().filter(|path| path.extension().is_some_and(|end| end == "ko")) {
        let action = format!("load {}", path.display());
        match finit_module(File::open(path).map_err(cannot(&action))?, c"", 0) {
            // One image serves both SEV-SNP and TDX. The enclave tells if it has neither.
            Ok(()) | Err(Errno::NODEV) => {}
            Err(error) => return Err(cannot(action)(error)),
        }
    }
    let configfs = "/sys/kernel/config";
    if fs::exists(configfs).is_ok_and(|exists| exists) {
        mount_at(configfs, "configfs")?;
    }
    Ok(())
}

/// After this no code enters the kernel, the kernel prints nothing, and nothing can be stored.
pub fn shut_doors() -> Result<(), Failed> {
    for (name, value) in SETTINGS {
        fs::write(format!("/proc/sys/kernel/{name}"), value)
            .map_err(cannot(format!("set kernel.{name}")))?;
    }
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })
        .map_err(cannot("switch off core dumps"))?;
    mount_remount("/", MountFlags::RDONLY, "").map_err(cannot("make the root read-only"))?;
    if let Ok(mut console) = termios::tcgetattr(io::stderr()) {
        console.control_modes -= ControlModes::CREAD;
        console.local_modes -= LocalModes::ECHO | LocalModes::ISIG;
        termios::tcsetattr(io::stderr(), OptionalActions::Flush, &console)
            .map_err(cannot("switch off the console's input"))?;
    }

    // The command line sees to these two, but a kernel ignores a word that it does not know.
    let lockdown = fs::read_to_string("/sys/kernel/security/lockdown").unwrap_or_default();
    if !lockdown.contains("[confidentiality]") {
        return Err(cannot("start")("the kernel is not locked down"));
    }
    if !list("/sys/block")?.is_empty() {
        return Err(cannot("start")("the kernel has found a disk"));
    }
    Ok(())
}

fn mount_at(path: &str, kind: &str) -> Result<(), Failed> {
    let flags = MountFlags::NOEXEC | MountFlags::NOSUID;
    fs::create_dir_all(path)
        .and_then(|()| Ok(rustix::mount::mount(kind, path, kind, flags, None)?))
        .map_err(cannot(format!("mount {path}")))
}

pub fn list(folder: &str) -> Result<Vec<PathBuf>, Failed> {
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(cannot(format!("list {folder}")))
}
