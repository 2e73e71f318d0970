//! The ACPI power button, with which a hypervisor asks its guest to stop.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::thread;

use crate::kernel;

/// The size of Linux's `input_event`.
const EVENT_LEN: usize = 24;

/// Calls `pressed` at the first press. No other input device is ever opened.
pub fn on_press(pressed: impl FnOnce() + Copy + Send + 'static) {
    let devices = kernel::list("/sys/class/input").unwrap_or_default();
    for mut button in devices.iter().filter_map(|device| open_button(device)) {
        thread::spawn(move || button.read_exact(&mut [0; EVENT_LEN]).map(|()| pressed()));
    }
}

fn open_button(device: &Path) -> Option<File> {
    let name = fs::read_to_string(device.join("device/name")).ok()?;
    let path = Path::new("/dev/input").join(device.file_name()?);
    (name == "Power Button\n").then(|| File::open(path).ok())?
}
