//! The Cloister client: it verifies an enclave before it sends a byte, and then asks it questions.
//!
//! ```no_run
//! use cloister::{Ask, Client, Profile};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let profile = Profile::load("state/client.toml".as_ref())?;
//! let token = profile.token()?;
//! let client = Client::connect(profile).await?;
//!
//! let first = client.ask(&token, Ask::new("What did 13800138000 order?")).await?.finish().await?;
//! let next = Ask { conversation: Some(first.conversation), ..Ask::new("Has it shipped?") };
//! println!("{}", client.ask(&token, next).await?.finish().await?.text.expose());
//! # Ok(())
//! # }
//! ```
//!
//! [`Reply`] shows how to stream an answer, [`batch`] how to run many rows, and [`audit`] how to check
//! the log.

pub mod approvals;
pub mod audit;
pub mod batch;
mod client;
mod connection;
pub mod console;
mod error;
pub mod private_file;
mod profile;
pub mod proxy;
mod reply;
pub mod review;
pub mod store;
pub mod table;
pub mod text;
pub mod weights;

pub use client::{Ask, Client, Conversation};
pub use cloister_protocol::api::{
    Failure, Fault, Finish, History, Message, Options, Role, Sampling, Seen, Usage,
};
pub use cloister_protocol::channel::{Enclave, Trust, Untrusted};
pub use cloister_protocol::client_tools;
pub use cloister_protocol::receipt::{Call, Outcome, Receipt};
pub use cloister_protocol::token::{Token, User};
pub use connection::{probe, survey};
pub use error::Error;
pub use profile::{Also, Profile, ProfileError};
pub use reply::{Answer, Progress, Reply};
