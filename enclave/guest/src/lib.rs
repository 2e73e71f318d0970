//! The start and the end of the guest image, in which the enclave is the only program.
//!
//! The kernel runs it as `/init`. That first process shuts the machine's doors, and runs the program
//! again to serve. It holds nothing private itself, so the DHCP client lives there, and it powers
//! the machine off however the other ends.

mod button;
mod command_line;
mod kernel;
#[cfg(feature = "dhcp")]
mod network;

use std::fmt::Display;
use std::process::{ExitStatus, Stdio};
use std::{env, io, process};

use rustix::process::{Pid, Signal, kill_process};
use rustix::system::{RebootCommand, reboot};
use tokio::process::Command;

use command_line::CommandLine;

const PROGRAM: &str = "/init";

/// Why the guest does not serve. It is shown on the console.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action}: {cause}")]
struct Failed {
    action: String,
    cause: String,
}

/// In the image's first process, runs the machine and never returns. Elsewhere it does nothing, also
/// in the first process of a container.
pub async fn boot() {
    if process::id() != 1 || env::args_os().next().is_none_or(|name| name != PROGRAM) {
        return;
    }
    match serve().await {
        Ok(status) => say(format_args!("the enclave has ended ({status})")),
        Err(failed) => say(format_args!("error: {failed}")),
    }
    let _ = rustix::termios::tcdrain(io::stderr());
    let _ = reboot(RebootCommand::PowerOff);
    // The kernel does not outlive its first process.
    process::exit(1)
}

async fn serve() -> Result<ExitStatus, Failed> {
    kernel::mount()?;
    let command_line = CommandLine::read()?;
    kernel::load_modules()?;
    kernel::shut_doors()?;
    if command_line.wants_dhcp() {
        #[cfg(feature = "dhcp")]
        network::start().await?;
        #[cfg(not(feature = "dhcp"))]
        Err(cannot("get an address")("this program was built without DHCP"))?;
    }

    let mut enclave = Command::new(PROGRAM);
    enclave.args(command_line.arguments()).env_clear().stdin(Stdio::null());
    let mut enclave = enclave.spawn().map_err(cannot("start the enclave"))?;
    if let Some(pid) = enclave.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
        button::on_press(move || _ = kill_process(pid, Signal::TERM));
    }
    enclave.wait().await.map_err(cannot("wait for the enclave"))
}

fn cannot<E: Display>(action: impl Display) -> impl FnOnce(E) -> Failed {
    move |cause| Failed { action: action.to_string(), cause: cause.to_string() }
}

/// Writes a line to the console. The host may have given the machine none.
fn say(line: impl Display) {
    let _ = io::Write::write_fmt(&mut io::stderr(), format_args!("guest: {line}\n"));
}
