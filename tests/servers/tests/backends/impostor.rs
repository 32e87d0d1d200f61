//! A server that gives one fixed answer, which no real one would.

use std::io::{self, Read};
use std::net::TcpListener;
use std::thread;

/// Listens on 127.0.0.1, and returns the port. The first request gets `answer`, and then silence.
pub(crate) fn answering(mut answer: impl Read + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        let (mut client, _) = listener.accept()?;
        client.read_exact(&mut [0])?;
        io::copy(&mut answer, &mut client)?;
        io::copy(&mut client, &mut io::sink())
    });
    port
}
