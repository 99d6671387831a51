//! A cluster's public endpoint: a loopback port that leads to kube-apiserver only while it is open.

use std::io;
use std::net::Ipv4Addr;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

/// Dropping it frees the port.
pub(crate) struct Gate {
    pub port: u16,
    target: watch::Sender<Option<u16>>,
}

impl Gate {
    pub(crate) fn closed() -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let (target, watched) = watch::channel(None);
        tokio::spawn(accept(TcpListener::from_std(listener)?, watched));
        Ok(Self { port, target })
    }

    /// Leads to this loopback port, or with `None` hangs up on everyone. A change cuts open connections.
    pub(crate) fn lead_to(&self, port: Option<u16>) {
        self.target.send_if_modified(|target| std::mem::replace(target, port) != port);
    }
}

async fn accept(listener: TcpListener, mut target: watch::Receiver<Option<u16>>) {
    loop {
        tokio::select! {
            changed = target.changed() => if changed.is_err() { return },
            Ok((client, _)) = listener.accept() => drop(tokio::spawn(forward(client, target.clone()))),
        }
    }
}

async fn forward(mut client: TcpStream, mut target: watch::Receiver<Option<u16>>) -> io::Result<()> {
    let Some(port) = *target.borrow_and_update() else { return Ok(()) };
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::select! {
        copied = tokio::io::copy_bidirectional(&mut client, &mut server) => copied.map(drop),
        _ = target.changed() => Ok(()),
    }
}
