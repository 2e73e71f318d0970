//! A QEMU machine with OVMF, the simulator's chip, and its console in a file.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use cloister_tests::World;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

use super::image;

/// Only a hang takes this long.
pub const PATIENCE: Duration = Duration::from_secs(300);

pub enum Boot {
    /// The unified kernel image, from an NVMe disk, as in a cloud.
    Disk,
    /// The kernel and the initramfs with this command line, as on a host of one's own.
    Direct(String),
}

pub struct Vm {
    qemu: Child,
    console: PathBuf,
}

impl Vm {
    /// `network` is what QEMU takes after `-netdev`.
    pub fn start(world: &World, boot: Boot, network: &str) -> Self {
        let mut qemu = Command::new("qemu-system-x86_64");
        let machine = "-accel tcg -machine q35 -cpu max -m 1024 -nodefaults -no-reboot \
            -display none -monitor stdio -serial file:console -device virtio-net-pci,netdev=n,romfile= \
            -fw_cfg name=opt/cloister/chip,file=state/simulator/snp";
        qemu.args(machine.split_whitespace()).args(["-netdev", &format!("{network},id=n")]);
        qemu.arg("-bios").arg(std::env::var_os("OVMF").unwrap_or("/usr/share/ovmf/OVMF.fd".into()));
        match boot {
            Boot::Disk => {
                let disk = image("disk.raw").to_str().unwrap().replace(',', ",,");
                qemu.args(["-drive", &format!("file={disk},format=raw,readonly=on,if=none,id=d")]);
                qemu.args(["-device", "nvme,drive=d,serial=1"])
            }
            Boot::Direct(line) => {
                qemu.arg("-kernel").arg(image("vmlinuz")).arg("-initrd").arg(image("initramfs"));
                qemu.args(["-append", &line])
            }
        };
        qemu.current_dir(world.path("")).stdin(Stdio::piped()).stdout(Stdio::null());
        let qemu =
            qemu.kill_on_drop(true).spawn().expect("QEMU is missing; run scripts/setup --tests");
        Self { qemu, console: world.path("console") }
    }

    /// Waits until the console shows `text`.
    pub async fn until(&mut self, text: &str) {
        let end = Instant::now() + PATIENCE;
        loop {
            let is_running = self.qemu.try_wait().unwrap().is_none();
            if self.console().contains(text) {
                return;
            }
            assert!(is_running && Instant::now() < end, "no {text:?} in {}", self.console());
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// Gives QEMU's monitor a command.
    pub async fn command(&mut self, command: &str) {
        let monitor = self.qemu.stdin.as_mut().unwrap();
        monitor.write_all(format!("{command}\n").as_bytes()).await.unwrap();
    }

    /// Waits until the guest has powered off, and returns all that its console showed.
    pub async fn ended(mut self) -> String {
        let _monitor = self.qemu.stdin.take();
        let status = timeout(PATIENCE, self.qemu.wait()).await;
        assert!(status.is_ok_and(|it| it.unwrap().success()), "{}", self.console());
        self.console()
    }

    fn console(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.console).unwrap_or_default()).into()
    }
}
