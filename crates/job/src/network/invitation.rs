//! What an agent needs in order to join, as the launcher passes it on in the environment.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::link::{self, Key, Receiver, Sender};
use super::messages::Hello;

/// The variables that hold it. Slurm and MPICH pass on all variables, and Open MPI those that start with `OMPI_`.
pub const VARIABLES: [&str; 2] = ["LANEDB_JOB", "OMPI_LANEDB_JOB"];

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CONNECTING: Duration = Duration::from_secs(10);

/// Where a console listens, and its job's secret.
#[derive(Serialize, Deserialize)]
pub struct Invitation {
    pub(super) key: Key,
    addresses: Vec<SocketAddr>,
    /// The console's [`network`].
    network: Option<String>,
}

impl Invitation {
    /// One with a new secret, for a console that listens at `listening`.
    pub(super) fn new(listening: SocketAddr) -> io::Result<Invitation> {
        let mut key = Key::default();
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        let is_served = |address: &IpAddr| address.is_ipv4() || listening.is_ipv6();
        let mut addresses = match listening.ip() {
            any if any.is_unspecified() => own_addresses()?.into_iter().filter(is_served).collect(),
            only => vec![only],
        };
        addresses.sort_by_key(|address| !address.is_loopback());
        let addresses = addresses.into_iter().map(|address| SocketAddr::new(address, listening.port())).collect();
        Ok(Invitation { key, addresses, network: network() })
    }

    pub(super) fn encode(&self) -> io::Result<String> {
        let bytes = postcard::to_extend(self, Vec::new()).map_err(io::Error::other)?;
        Ok(format!("{VERSION}/{}", URL_SAFE_NO_PAD.encode(bytes)))
    }

    /// Reads the value of one of the [`VARIABLES`].
    pub fn decode(text: &str) -> io::Result<Invitation> {
        let damaged = || io::Error::other(format!("{} is not what `lanedb --job` sets", VARIABLES[0]));
        let (version, rest) = text.split_once('/').ok_or_else(damaged)?;
        if version != VERSION {
            return Err(io::Error::other(format!("this is lanedb {VERSION}, and the job's console is {version}")));
        }
        let bytes = URL_SAFE_NO_PAD.decode(rest).map_err(|_| damaged())?;
        postcard::from_bytes(&bytes).map_err(|_| damaged())
    }

    /// Connects to the console.
    pub fn accept(&self, hello: &Hello) -> io::Result<(Sender, Receiver)> {
        // On another node, an address that both have, such as loopback's or Docker's, leads to something else.
        let own = if self.network.is_some() && self.network == network() { Vec::new() } else { own_addresses()? };
        let mut failures = Vec::new();
        for address in self.addresses.iter().filter(|address| !own.contains(&address.ip())) {
            match TcpStream::connect_timeout(address, CONNECTING).and_then(|socket| link::open(socket, &self.key, true))
            {
                Ok((mut sender, receiver)) => return sender.send(hello).map(|()| (sender, receiver)),
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    failures.push(format!("{address} refused this job's secret"));
                }
                Err(error) => failures.push(format!("{address}: {}", lanedb_engine::plain_words(error))),
            }
        }
        let reasons = if failures.is_empty() { "it has no address on a network".into() } else { failures.join("; ") };
        Err(io::Error::other(format!("can't reach the job's console: {reasons}")))
    }
}

fn own_addresses() -> io::Result<Vec<IpAddr>> {
    let interfaces = if_addrs::get_if_addrs()?.into_iter();
    Ok(interfaces.filter(|interface| !interface.is_link_local()).map(|interface| interface.ip()).collect())
}

/// Equal for two processes that have one loopback interface.
fn network() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {}", boot.trim(), std::fs::read_link("/proc/self/ns/net").ok()?.display()))
}
