//! Finds a TCP port for a child's server, which may bind it hours later.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};

use anyhow::{Context, Result};

/// The ports are below those that the system hands out, so no connection takes one meanwhile.
const FIRST: u16 = 20000;
const COUNT: u16 = 1500;

/// A port that was free, and that no other Roll on this machine gives out while it is held.
#[derive(Debug)]
pub struct Port {
    number: u16,
    /// The UDP port `COUNT` above it. It is a lock that every user sees and that no kill leaves.
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        let claim = |number: u16| {
            let claim = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, number + COUNT))?;
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, number))?;
            std::io::Result::Ok(Self { number, _claim: claim })
        };
        // Each process starts elsewhere, away from the connections that the last one closed.
        let start = (std::process::id() % u32::from(COUNT)) as u16;
        let mut others = (1..COUNT).map(|step| FIRST + (start + step) % COUNT);
        claim(FIRST + start)
            .or_else(|error| others.find_map(|number| claim(number).ok()).ok_or(error))
            .context("cannot find a free port")
    }

    pub fn number(&self) -> u16 {
        self.number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_given_out_once_while_it_is_held_and_never_by_the_system() {
        let held = [(); 3].map(|()| Port::reserve().unwrap());
        let numbers = std::collections::BTreeSet::from(held.each_ref().map(Port::number));
        assert_eq!(numbers.len(), 3);
        assert!(numbers.iter().all(|number| (1024..32768).contains(number)), "{numbers:?}");
    }
}
